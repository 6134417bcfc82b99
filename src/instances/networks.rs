//! The networks that see, each loaded when it is first needed, behind the cache of what they have computed.

use std::path::Path;
use std::sync::Arc;

use image::RgbImage;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::association;
use crate::Result;
use crate::geometry::Mask;
use crate::media::Video;
use crate::progress::Progress;
use crate::runtime::{Lazy, Runtime};
use crate::store::Cache;
use crate::tracking::{Models, Picture, TrackJob, Tracked, crop};
use crate::vision::{
    BlazeFace, Detector, Dino, Embedding, PartLocator, Preset, Sam, Siglip, Tracker, Weights, detector,
};

/// How far an object's surroundings are dimmed in its crop. They help to recognise it, but a stretch of ground would
/// pass for whatever stands on it.
const AROUND_A_BOX: f32 = 0.6;
const AROUND_A_MASK: f32 = 0.9;
const MOST_CACHED_MASKS: usize = 1000;

pub struct Networks {
    runtime: Runtime,
    pub(super) cache: Cache,
    tracker: (Weights, Preset),
    sam: Lazy<Sam>,
    pub detector: Box<dyn Detector>,
    pub(super) faces: BlazeFace,
    pub(super) locator: PartLocator,
    pub(super) weights: association::Weights,
    pub dino: Dino,
    pub siglip: Siglip,
}

impl Networks {
    pub fn new(runtime: &Runtime, cache: &Cache, tracker: (Weights, Preset)) -> Result<Self> {
        Ok(Self {
            runtime: runtime.clone(),
            cache: cache.of_code(env!("REFERENT_CODE_INSTANCES")),
            tracker,
            sam: Lazy::default(),
            detector: detector(runtime, cache),
            faces: BlazeFace::new(runtime),
            locator: PartLocator::new(runtime)?,
            weights: association::Weights::open()?,
            dino: Dino::new(runtime, cache),
            siglip: Siglip::new(runtime, cache),
        })
    }

    /// Changes whenever the association or the locator of parts is fitted anew.
    pub fn fitted(&self) -> [&str; 2] {
        [&self.weights.identity, &self.locator.fitted.identity]
    }

    /// Notes that the tracker will be needed, and these `others`.
    pub fn expect_tracking(&self, others: &[&str]) {
        self.runtime.expect(others);
        if let Weights::Published(size) = self.tracker.0 {
            self.runtime.expect(&[&format!("sam2.1-{size}")]);
        }
    }

    pub fn sam(&self) -> Result<Arc<Sam>> {
        self.sam.get(|| Sam::new(&self.runtime, &self.tracker.0, self.tracker.1))
    }

    pub fn with_models<T>(&self, work: impl FnOnce(&Models<Sam>) -> Result<T>) -> Result<T> {
        work(&Models { tracker: &*self.sam()?, embedder: &self.dino, progress: self.progress() })
    }

    /// The tracker's identity, for which published weights need not be fetched.
    pub fn tracker_identity(&self) -> Result<String> {
        match &self.tracker {
            (Weights::Published(size), preset) => {
                Ok(preset.identity(&self.runtime.identity(&format!("sam2.1-{size}"))?))
            }
            _ => Ok(self.sam()?.identity()),
        }
    }

    /// The weights behind proposals and embeddings.
    pub fn identities(&self) -> Result<[String; 2]> {
        let [siglip, dino] = [Siglip::MODEL, Dino::MODEL].map(|model| self.runtime.identity(model));
        Ok([self.detector.identity()?, format!("{}+{}", siglip?, dino?)])
    }

    pub fn progress(&self) -> &Progress {
        &self.runtime.progress
    }

    /// The start of every key in the cache.
    pub(super) fn key(&self) -> Result<(String, [String; 2])> {
        Ok((self.runtime.arithmetic(), self.identities()?))
    }

    pub fn cached<T>(&self, kind: &str, key: impl Serialize, compute: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        self.progress().check()?;
        let (arithmetic, weights) = self.key()?;
        self.cache.get_or(kind, &(arithmetic, weights, key), compute)
    }

    /// The object in the bounds of a `mask`.
    pub fn outline(&self, picture: &Picture, mask: &Mask) -> Result<Mask> {
        self.with_models(|models| {
            let features = models.tracker.encode(&picture.image, picture.size().rect())?;
            Ok(models.tracker.outlines(&features, mask.bounds(), &[])?[0].soft.to_mask(picture.size()))
        })
    }

    /// The embedding of the object under `mask`.
    pub fn crop_embedding(&self, picture: &RgbImage, mask: &Mask) -> Result<Embedding> {
        self.progress().check()?;
        let is_box = mask.bounds().is_some_and(|bounds| mask.area() as f32 >= bounds.area());
        self.siglip.picture(&crop(
            picture,
            mask,
            Siglip::SIDE,
            if is_box { AROUND_A_BOX } else { AROUND_A_MASK },
        ))
    }

    /// Like [`Models::follow`], but a short job is cached: sentences about one video often pick the same object.
    pub fn follow(
        &self,
        video: &Video,
        job: &TrackJob,
        scratch: &Path,
        emit: &mut dyn FnMut(Tracked) -> Result<()>,
    ) -> Result<()> {
        if job.frames.len() * job.objects.len() > MOST_CACHED_MASKS {
            return self.with_models(|models| models.follow(video, job, scratch, emit));
        }
        let key = (self.key()?, video.content_key()?, video.rate(), self.tracker_identity()?, job);
        let all = self.cache.of_code(env!("REFERENT_CODE_TRACKING")).get_or("final-tracks", &key, || {
            let mut all = Vec::new();
            let mut keep = |found| {
                all.push(found);
                Ok(())
            };
            self.with_models(|models| models.follow(video, job, scratch, &mut keep)).map(|()| all)
        })?;
        all.into_iter().try_for_each(emit)
    }
}
