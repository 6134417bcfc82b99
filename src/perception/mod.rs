//! What can be seen in a video: objects, their tracks, and how well they match words.

mod candidates;
mod groups;
mod hearing;
mod heat;
mod nouns;
mod overview;
#[cfg(test)]
mod parity;
mod parts;
pub mod points;
mod search;

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

pub use candidates::{Candidates, Sample};
pub use hearing::{Ears, Overheard, Sound, Utterance, Voice};
pub use nouns::{Kind, head_words};
pub use overview::Overview;

use crate::Result;
use crate::geometry::Trajectory;
pub use crate::geometry::spread;
use crate::instances::{Flow, Models, TrackJob, Tracked, Window};
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::prompts::Prompts;
use crate::runtime::{Lazy, Runtime};
use crate::store::Cache;
pub use crate::vision::Embedding;
use crate::vision::{Detr, Dino, Preset, Sam, Siglip, Weights};
use nouns::Nouns;

const MOST_CACHED_MASKS: usize = 1000;

/// The vision models, each loaded when it is first needed, behind the cache of what they have computed.
pub struct Perception {
    runtime: Runtime,
    cache: Cache,
    prompts: Arc<Prompts>,
    tracker: (Weights, Preset),
    sam: Lazy<Sam>,
    detr: Detr,
    dino: Dino,
    siglip: Siglip,
    nouns: Lazy<Nouns>,
    part_nouns: Lazy<Nouns>,
    hearing: hearing::Hearing,
}

impl Perception {
    pub fn new(runtime: &Runtime, cache: &Cache, prompts: Arc<Prompts>, tracker: (Weights, Preset)) -> Self {
        let (sam, nouns, part_nouns, hearing) = Default::default();
        let (runtime, cache) = (runtime.clone(), cache.clone());
        Self {
            detr: Detr::new(&runtime, &cache),
            dino: Dino::new(&runtime, &cache),
            siglip: Siglip::new(&runtime, &cache),
            runtime,
            cache,
            prompts,
            tracker,
            sam,
            nouns,
            part_nouns,
            hearing,
        }
    }

    pub fn sam(&self) -> Result<Arc<Sam>> {
        self.sam.get(|| Sam::new(&self.runtime, &self.cache, &self.tracker.0, self.tracker.1))
    }

    fn with_models<T>(&self, work: impl FnOnce(&Models<Sam>) -> Result<T>) -> Result<T> {
        work(&Models {
            detector: &self.detr,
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
        let [detr, siglip, dino] =
            [Detr::MODEL, Siglip::MODEL, Dino::MODEL].map(|model| self.runtime.identity(model));
        Ok([detr?, format!("{}+{}", siglip?, dino?)])
    }

    fn progress(&self) -> &Progress {
        &self.runtime.progress
    }

    fn cached<T>(&self, kind: &str, key: impl Serialize, compute: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
    {
        self.progress().check()?;
        self.cache.get_or(kind, &(self.runtime.arithmetic(), self.identities()?, key), compute)
    }

    fn caption(&self, thing: &str) -> Result<String> {
        let articles = ["a ", "an ", "the ", "A ", "An ", "The "];
        let bare = articles.iter().find_map(|article| thing.strip_prefix(article)).unwrap_or(thing);
        self.prompts.render("caption", json!({ "thing": bare.trim_end_matches('.') }))
    }

    /// The embedding of a caption for `thing`.
    pub fn describe(&self, thing: &str) -> Result<Embedding> {
        let caption = self.caption(thing)?;
        self.cached("text-embeddings", &caption, || self.siglip.text(&caption))
    }

    fn embedded_nouns(&self, table: &str) -> Result<Nouns> {
        Nouns::new(table, |names| {
            self.siglip.texts(&names.iter().map(|name| self.caption(name)).collect::<Result<Vec<_>>>()?)
        })
    }

    /// What it takes to tell whether a picture shows a `subject`.
    pub fn kind(&self, subject: &str) -> Result<Kind> {
        let nouns = self.nouns.get(|| self.embedded_nouns(self.prompts.source("nouns.txt")))?;
        let (parts, table) = parts::parse(self.prompts.source("parts.txt"))?;
        let Some((before, mut part)) =
            parts.into_iter().find_map(|part| Some((part.qualifier(subject)?, part)))
        else {
            return Kind::new(nouns, subject, |name| self.describe(name));
        };
        // In "a goat's head" the words before the part name its whole.
        if let Some((_, whole)) = nouns.find(before.trim_end_matches("'s").trim_end_matches('\'')) {
            part.wholes = vec![whole];
        }
        let mut kind = Kind::new(self.part_nouns.get(|| self.embedded_nouns(&table))?, subject, |name| {
            self.describe(name)
        })?;
        kind.part = Some(part);
        Ok(kind)
    }

    /// The embeddings of whole frames, given in rising order. Only those not in the cache are decoded.
    pub fn index(&self, video: &Video, frames: &[usize]) -> Result<Vec<Embedding>> {
        let base = (self.runtime.arithmetic(), self.identities()?, video.content_key()?);
        let known: Vec<Option<Embedding>> =
            frames.iter().map(|frame| self.cache.get("frame-embeddings", &(&base, frame))).collect();
        let missing: Vec<usize> =
            frames.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(frame, _)| *frame).collect();
        let mut stage = self.progress().stage("indexing", Unit::Frames, missing.len() as u64);
        let mut fresh = video.read(missing).map(|frame| {
            let frame = frame?;
            let embedding = self.siglip.picture(&frame.image)?;
            self.cache.put("frame-embeddings", &(&base, frame.index), &embedding);
            stage.advance(1).map(|()| embedding)
        });
        known.into_iter().filter_map(|known| known.map(Ok).or_else(|| fresh.next())).collect()
    }

    /// The camera's own trajectory through a window.
    pub fn camera(&self, video: &Video, window: &Window) -> Result<Trajectory> {
        Ok(window.camera(&Flow::of(&Window::read(video, &window.frames)?)))
    }

    /// See [`Models::follow`].
    pub fn follow_afresh(
        &self,
        video: &Video,
        job: &TrackJob,
        scratch: &Path,
        emit: &mut dyn FnMut(Tracked) -> Result<()>,
    ) -> Result<()> {
        self.with_models(|models| models.follow(video, job, scratch, emit))
    }

    /// Like [`follow_afresh`](Self::follow_afresh), but a short job is cached: sentences about one video often pick the same object.
    pub fn follow(
        &self,
        video: &Video,
        job: &TrackJob,
        scratch: &Path,
        emit: &mut dyn FnMut(Tracked) -> Result<()>,
    ) -> Result<()> {
        if job.frames.len() * job.objects.len() > MOST_CACHED_MASKS {
            return self.follow_afresh(video, job, scratch, emit);
        }
        let all = self.cached(
            "final-tracks",
            (video.content_key()?, video.rate(), self.tracker_identity()?, job),
            || {
                let mut all = Vec::new();
                let mut keep = |found| {
                    all.push(found);
                    Ok(())
                };
                self.follow_afresh(video, job, scratch, &mut keep).map(|()| all)
            },
        )?;
        all.into_iter().try_for_each(emit)
    }
}
