//! What can be seen in a video: objects, their tracks, and how well they match words.

mod candidate;
mod detector;
mod embedder;
mod flow;
mod hearing;
mod heat;
mod nouns;
mod overview;
#[cfg(test)]
mod parity;
mod pieces;
pub mod points;
mod proposals;
mod scene;
mod survey;
pub mod tracker;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

pub use embedder::Embedding;
pub use hearing::{Ears, Overheard, Sound, Utterance, Voice};
pub use nouns::{Kind, head_words};
pub use overview::Overview;
pub use scene::{Scene, crop, spread};
pub use survey::Survey;

use crate::Result;
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::prompts::Prompts;
use crate::runtime::{Lazy, Runtime};
use crate::store::Cache;
use detector::Detector;
use embedder::Embedder;
use nouns::Nouns;
use tracker::{Course, Preset, Sam, Seed, Tracked, Weights};

const MOST_CACHED_MASKS: usize = 1000;

/// The vision models, each loaded when it is first needed, behind the cache of what they have computed.
pub struct Perception {
    runtime: Runtime,
    cache: Cache,
    prompts: Arc<Prompts>,
    tracker: (Weights, Preset),
    sam: Lazy<Sam>,
    detector: Lazy<Detector>,
    embedder: Embedder,
    nouns: Lazy<Nouns>,
    hearing: hearing::Hearing,
}

impl Perception {
    pub fn new(runtime: &Runtime, cache: &Cache, prompts: Arc<Prompts>, tracker: (Weights, Preset)) -> Self {
        let (sam, detector, nouns, hearing) = Default::default();
        let (runtime, cache) = (runtime.clone(), cache.clone());
        Self {
            embedder: Embedder::new(&runtime),
            runtime,
            cache,
            prompts,
            tracker,
            sam,
            detector,
            nouns,
            hearing,
        }
    }

    pub fn sam(&self) -> Result<Arc<Sam>> {
        self.sam.get(|| Sam::new(&self.runtime, &self.tracker.0, self.tracker.1))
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
        Ok([self.runtime.identity(detector::MODEL)?, self.runtime.identity(embedder::MODEL)?])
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
        self.cached("text-embeddings", &caption, || self.embedder.text(&caption))
    }

    /// What it takes to tell whether a picture shows a `subject`.
    pub fn kind(&self, subject: &str) -> Result<Kind> {
        let nouns = self.nouns.get(|| {
            Nouns::new(self.prompts.source("nouns.txt"), |names| {
                let captions = names.iter().map(|name| self.caption(name)).collect::<Result<Vec<_>>>()?;
                let key = (self.runtime.arithmetic(), self.identities()?, &captions);
                self.runtime.lasting().get_or("nouns", &key, || {
                    let mut stage =
                        self.progress().stage("preparing nouns", Unit::Items, captions.len() as u64);
                    captions
                        .iter()
                        .map(|caption| stage.advance(1).and_then(|()| self.embedder.text(caption)))
                        .collect()
                })
            })
        })?;
        Kind::new(nouns, subject, |name| self.describe(name))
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
            let embedding = self.embedder.picture(&frame.image)?;
            self.cache.put("frame-embeddings", &(&base, frame.index), &embedding);
            stage.advance(1).map(|()| embedding)
        });
        known.into_iter().filter_map(|known| known.map(Ok).or_else(|| fresh.next())).collect()
    }

    /// Like [`Sam::follow`], but a short course is cached: sentences about one video often pick the same object.
    pub fn follow(
        &self,
        course: &Course,
        seeds: &[Seed],
        emit: &mut dyn FnMut(Tracked) -> Result<()>,
    ) -> Result<()> {
        let sam = self.sam()?;
        if course.frames.len() * seeds.len() > MOST_CACHED_MASKS {
            return sam.follow(course, seeds, self.progress(), emit);
        }
        let Course { video, frames, every_frame, rivals } = course;
        let key = (video.content_key()?, video.rate(), sam.identity(), frames, every_frame, rivals, seeds);
        let all = self.cached("final-tracks", key, || {
            let mut all = Vec::new();
            sam.follow(course, seeds, self.progress(), &mut |found| {
                all.push(found);
                Ok(())
            })?;
            Ok(all)
        })?;
        all.into_iter().try_for_each(emit)
    }
}
