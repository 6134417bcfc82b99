//! The networks that see, each loaded when it is first needed, behind the cache of what they have computed.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Result;
use crate::calibration::networks::*;
use crate::geometry::Mask;
use crate::instances::{Models, Picture, Proposal, TrackJob, Tracked, crop};
use crate::media::Video;
use crate::progress::Progress;
use crate::runtime::{Lazy, Runtime};
use crate::store::Cache;
use crate::vision::{Detector, Dino, Embedding, Preset, Sam, Siglip, Weights, detector};

const MOST_CACHED_MASKS: usize = 1000;

pub struct Networks {
    runtime: Runtime,
    pub(super) cache: Cache,
    tracker: (Weights, Preset),
    sam: Lazy<Sam>,
    detector: Box<dyn Detector>,
    pub(super) dino: Dino,
    pub(super) siglip: Siglip,
}

impl Networks {
    pub fn new(runtime: &Runtime, cache: &Cache, tracker: (Weights, Preset)) -> Self {
        let (dino, siglip) = (Dino::new(runtime, cache), Siglip::new(runtime, cache));
        let (detector, sam) = (detector(runtime, cache), Lazy::default());
        Self { runtime: runtime.clone(), cache: cache.clone(), tracker, sam, detector, dino, siglip }
    }

    /// Notes that the tracker will be needed, and these `others`.
    pub fn expect_tracking(&self, others: &[&str]) {
        self.runtime.expect(others);
        if let Weights::Published(size) = self.tracker.0 {
            self.runtime.expect(&[&format!("sam2.1-{size}")]);
        }
    }

    pub fn sam(&self) -> Result<Arc<Sam>> {
        self.sam.get(|| Sam::new(&self.runtime, &self.cache, &self.tracker.0, self.tracker.1))
    }

    pub fn with_models<T>(&self, work: impl FnOnce(&Models<Sam>) -> Result<T>) -> Result<T> {
        work(&Models {
            detector: &*self.detector,
            tracker: &*self.sam()?,
            embedder: &self.dino,
            progress: self.progress(),
        })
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

    pub(super) fn progress(&self) -> &Progress {
        &self.runtime.progress
    }

    /// The start of every key in the cache.
    pub(super) fn key(&self) -> Result<(String, [String; 2])> {
        Ok((self.runtime.arithmetic(), self.identities()?))
    }

    pub(super) fn cached<T>(
        &self,
        kind: &str,
        key: impl Serialize,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        self.progress().check()?;
        let (arithmetic, weights) = self.key()?;
        self.cache.get_or(kind, &(arithmetic, weights, key), compute)
    }

    /// The embedding of the object under `mask`. Surroundings help to recognise one that is surely an object;
    /// a doubtful one is shown almost alone, or a wall would pass for whatever stands before it.
    pub(super) fn crop_embedding(
        &self,
        picture: &Picture,
        mask: &Mask,
        confidence: f32,
    ) -> Result<Embedding> {
        self.progress().check()?;
        let dim = if confidence >= Proposal::SURE { DIMMED.0 } else { DIMMED.1 };
        self.siglip.picture(&crop(&picture.image, mask, Siglip::SIDE, dim))
    }

    /// The embedding of what is under `mask`, with nothing around it.
    pub fn isolated_embedding(&self, picture: &Picture, mask: &Mask) -> Result<Embedding> {
        self.progress().check()?;
        self.siglip.picture(&crop(&picture.image, mask, Siglip::SIDE, ISOLATED))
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
        let key = (video.content_key()?, video.rate(), self.tracker_identity()?, job);
        let all = self.cached("final-tracks", key, || {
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
