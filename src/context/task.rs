//! What stays the same throughout a task.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;

use super::verdict::{Scope, Verdict};
use crate::Result;
use crate::audio::{Hearing, SoundTimeline};
use crate::ids::FrameIndex;
use crate::instances::{Clip, Instances, Networks, VideoIndex};
use crate::kinds::{Kinds, Sentences};
use crate::llm::{Model, ModelClient, PlannerModel, Text};
use crate::query::{self, Selector, Target, Test};
use crate::vision::Embedding;

/// What a judge's model can be asked about pictures.
#[derive(Clone, Copy)]
pub enum Sight<'a> {
    /// A short question about a few of them.
    Simple(&'a dyn Model),
    /// Anything, also about outlined and numbered frames.
    Full(&'a dyn Model),
}

/// Chooses the candidates that a selector means.
pub trait Judge: Send + Sync {
    /// Changes whenever it could choose otherwise.
    fn identity(&self) -> String;

    fn sight(&self) -> Sight<'_>;

    /// Adds what it finds in the `scope` to the `table`.
    fn choose(&self, context: &Context, table: &mut Instances, scope: &Scope) -> Result<Verdict>;

    /// The model that can be shown anything, if it has one.
    fn viewer(&self) -> Option<&dyn Model> {
        if let Sight::Full(model) = self.sight() { Some(model) } else { None }
    }
}

#[derive(Clone)]
pub struct Context {
    pub clip: Clip,
    pub networks: Arc<Networks>,
    pub kinds: Arc<Kinds>,
    pub sentences: Arc<Sentences>,
    pub planner: Arc<PlannerModel>,
    pub hearing: Arc<Hearing>,
    pub client: ModelClient,
    pub judge: Arc<dyn Judge>,
    pub sentence: String,
    /// A folder for temporary files.
    pub scratch: PathBuf,
    /// The least presence score of a target that is there; `None` when the user says that it is.
    pub threshold: Option<f32>,
    pub every_frame: bool,
}

impl Context {
    /// A set with no candidates yet.
    pub fn candidates(&self) -> Instances {
        Instances::new(self.clip.clone(), self.scratch.clone())
    }

    /// The frames between two times; a missing one is that end of the range.
    pub fn span(&self, from_s: Option<f64>, to_s: Option<f64>) -> Result<Range<usize>> {
        let (start_s, end_s) = self.clip.times(&self.clip.range);
        let (from_s, to_s) = (from_s.unwrap_or(start_s).max(start_s), to_s.unwrap_or(end_s).min(end_s));
        // A single moment means the frame on show then.
        let frames = self
            .clip
            .video
            .frames_between(Some(from_s), Some(if to_s == from_s { to_s + 1e-3 } else { to_s }))
            .ok();
        let frames =
            frames.map(|frames| frames.start.max(self.clip.range.start)..frames.end.min(self.clip.range.end));
        let outside = || self.client.mistake("span", json!({ "from_s": start_s, "to_s": end_s }));
        frames.filter(|frames| !frames.is_empty()).ok_or_else(outside)
    }

    /// The index of a long video, for the parts that hold `span`.
    pub fn index(&self, span: &Range<FrameIndex>) -> Result<VideoIndex> {
        self.client.trace.timed("indexing", || self.clip.index(span))
    }

    /// The subject with the words of one of its cues, in the order that the sentence has them.
    pub fn qualified(&self, subject: &str, words: &str) -> String {
        let sentence = self.sentence.to_lowercase();
        let comes_first = match (sentence.find(words), sentence.rfind(subject.get(..3).unwrap_or(subject))) {
            (Some(words_at), Some(subject_at)) => words_at < subject_at,
            _ => !words.contains(' '),
        };
        let is_a_thing = ["a ", "an ", "the ", "any "].iter().any(|article| words.starts_with(article));
        if is_a_thing {
            format!("{subject} with {words}")
        } else if comes_first {
            format!("{words} {subject}")
        } else {
            format!("{subject} {words}")
        }
    }

    /// A `name` with all that can be seen of `target` in one picture.
    pub fn description(&self, name: &str, target: &Target) -> String {
        let seen = target.cues.iter().filter(|cue| {
            !cue.negated && matches!(cue.test, Test::Sight(query::Sight::Looks | query::Sight::Doing, _))
        });
        let (before, after): (Vec<&str>, Vec<&str>) = seen
            .filter_map(|cue| cue.test.quoted())
            .partition(|words| self.qualified(name, words).starts_with(words));
        [before, vec![name], after].concat().join(" ")
    }

    /// All that can be seen in one picture of each of a selector's targets.
    pub fn describe_all(&self, selector: &Selector) -> String {
        Vec::from_iter(selector.0.iter().map(|target| self.description(&target.subject, target))).join(", ")
    }

    /// The embedding of a description that a planner gave.
    pub fn embedding(&self, text: &str) -> Result<Embedding> {
        match text.trim() {
            "" => Err(self.client.mistake("description", json!({}))),
            text => self.kinds.describe(text),
        }
    }

    /// A selector that a planner gave.
    pub fn selector(&self, text: &str) -> Result<Selector> {
        text.parse::<Selector>()
            .map_err(|cause| self.client.mistake("selector", json!({ "cause": cause.to_string() })))
    }

    /// The selector for a part of the input, such as the name of a landmark, by the embedded planner.
    pub fn read(&self, words: &str) -> Result<Selector> {
        self.sentences
            .respelt_selector(self.planner.read(Text::Sentence(words))?.swap_remove(0).query.subject)
    }

    pub fn hears(&self) -> bool {
        self.hearing.hears(&self.clip.video)
    }

    /// What is heard in the whole input, if `selector` turns on it: "first" and "loudest" speak of all of it.
    pub fn sounds_for(&self, selector: &Selector) -> Result<Option<SoundTimeline>> {
        if !(selector.speaks_of_sound() && self.hears()) {
            return Ok(None);
        }
        let Clip { video, range, .. } = &self.clip;
        let mut heard = self.hearing.timeline(video, self.clip.times(range), selector.quotes_speech())?;
        if !heard.track.tagged {
            self.hearing.guess(video, &mut heard.voices)?;
        }
        Ok(Some(heard))
    }
}
