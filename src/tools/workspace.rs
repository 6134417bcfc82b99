//! What the tools are given, and what they have found so far.

use std::ops::Range;
use std::path::Path;

use serde_json::json;

use super::{Segmented, Verdict};
use crate::Result;
use crate::agent::{Brief, Counsel, Failure};
use crate::instances::Window;
use crate::llm::LanguageModel;
use crate::media::Video;
use crate::perception::{Candidates, Embedding, Overheard, Overview, Perception, spread};
use crate::selectors::{Selector, Sight, Target, Test};

/// A longer shot is looked at in parts.
const LONGEST_WINDOW_S: f64 = 30.0;

/// The model that looks at pictures.
#[derive(Clone, Copy)]
pub enum Eyes<'a> {
    /// Can only say whether one thing is shown; selectors do the choosing.
    Small(&'a dyn LanguageModel),
    /// Chooses among outlined tracks itself.
    Strong(&'a dyn LanguageModel),
}

/// What stays the same throughout a task.
#[derive(Clone)]
pub struct Context<'a> {
    pub perception: &'a Perception,
    pub counsel: &'a Counsel<'a>,
    pub eyes: Eyes<'a>,
    pub video: &'a Video,
    pub range: Range<usize>,
    pub shots: Vec<Range<usize>>,
    pub sentence: &'a str,
    /// A folder for temporary files.
    pub scratch: &'a Path,
    /// The least presence score of a target that is there; `None` when the user says that it is.
    pub threshold: Option<f32>,
    pub every_frame: bool,
}

pub struct Workspace<'a> {
    pub context: &'a Context<'a>,
    pub selector: Selector,
    pub candidates: Candidates<'a>,
    /// Each search so far: its tool, and the frames that matched best if any did.
    pub searches: Vec<(&'static str, Option<Range<usize>>)>,
    /// Whether the `audio` tool has been used.
    pub has_listened: bool,
    pub verdict: Option<Verdict>,
    pub segmented: Option<Segmented>,
    /// Whether the objects were found, once the agent has finished.
    pub found: Option<bool>,
}

impl Context<'_> {
    /// What a planner is told of the input.
    pub fn brief(&self) -> Result<Brief> {
        let (from_s, to_s) = self.times(&self.range);
        let video = self
            .counsel
            .prompts
            .render("video", json!({ "duration_s": to_s - from_s, "shots": self.shots.len() }))?;
        let (sentence, has_parts) = (self.sentence.to_owned(), self.windows().len() > 1);
        Ok(Brief { sentence, video, from_s, to_s, has_parts, question: None })
    }

    /// The frames between two times; a missing one is that end of the range.
    pub fn span(&self, from_s: Option<f64>, to_s: Option<f64>) -> Result<Range<usize>, Failure> {
        let (start_s, end_s) = self.times(&self.range);
        let (from_s, to_s) = (from_s.unwrap_or(start_s).max(start_s), to_s.unwrap_or(end_s).min(end_s));
        // A single moment means the frame on show then.
        let frames = self
            .video
            .frames_between(Some(from_s), Some(if to_s == from_s { to_s + 1e-3 } else { to_s }))
            .ok();
        let frames = frames.map(|frames| frames.start.max(self.range.start)..frames.end.min(self.range.end));
        let outside = || self.counsel.mistake("span", json!({ "from_s": start_s, "to_s": end_s }));
        frames.filter(|frames| !frames.is_empty()).ok_or_else(outside)
    }

    /// The index of a long video, for the parts that hold `span`.
    pub fn overview(&self, span: &Range<usize>) -> Result<Overview> {
        self.counsel.trace.timed("indexing", || self.perception.overview(self.video, &self.range, span))
    }

    pub fn times(&self, frames: &Range<usize>) -> (f64, f64) {
        // To the microsecond, because models are shown them.
        [frames.start, frames.end].map(|frame| (self.video.time_s(frame) * 1e6).round() / 1e6).into()
    }

    pub fn seconds(&self, frames: &Range<usize>) -> f64 {
        let (from_s, to_s) = self.times(frames);
        to_s - from_s
    }

    /// The shots, with long ones cut into equal parts.
    pub fn windows(&self) -> Vec<Range<usize>> {
        let parts = |shot: &Range<usize>| {
            let count = (self.seconds(shot) / LONGEST_WINDOW_S).ceil().max(1.0) as usize;
            let edges = spread(shot.start..shot.end + 1, count + 1);
            edges.windows(2).map(|edge| edge[0]..edge[1]).collect::<Vec<_>>()
        };
        self.shots.iter().flat_map(parts).collect()
    }

    /// The samples for a part of a shot. They take in the frame after it, which links it to the next part.
    pub fn window(&self, frames: &Range<usize>) -> Result<Window> {
        let shot = self.shots.iter().find(|shot| shot.contains(&frames.start)).unwrap_or(frames);
        self.perception.window(self.video, &self.range, shot, frames.start..(frames.end + 1).min(shot.end))
    }

    /// The subject with the words of one of its cues, in the order that the sentence has them.
    pub fn qualified(&self, subject: &str, words: &str) -> String {
        let sentence = self.sentence.to_lowercase();
        let comes_first = match (sentence.find(words), sentence.rfind(subject.get(..3).unwrap_or(subject))) {
            (Some(words_at), Some(subject_at)) => words_at < subject_at,
            _ => !words.contains(' '),
        };
        if comes_first { format!("{words} {subject}") } else { format!("{subject} {words}") }
    }

    /// A `name` with all that can be seen of `target` in one picture.
    pub fn portrayal(&self, name: &str, target: &Target) -> String {
        let seen = target
            .cues
            .iter()
            .filter(|cue| !cue.negated && matches!(cue.test, Test::Sight(Sight::Looks | Sight::Doing, _)));
        let (before, after): (Vec<&str>, Vec<&str>) = seen
            .filter_map(|cue| cue.test.quoted())
            .partition(|words| self.qualified(name, words).starts_with(words));
        [before, vec![name], after].concat().join(" ")
    }

    /// The embedding of a description that a planner gave.
    pub fn description(&self, text: &str) -> Result<Embedding, Failure> {
        match text.trim() {
            "" => Err(self.counsel.mistake("description", json!({}))),
            text => Ok(self.perception.describe(text)?),
        }
    }
}

impl<'a> Workspace<'a> {
    pub fn new(context: &'a Context<'a>, selector: Selector) -> Self {
        Self {
            context,
            selector,
            candidates: Candidates::new(context.perception, context.video, context.scratch),
            searches: Vec::new(),
            has_listened: false,
            verdict: None,
            segmented: None,
            found: None,
        }
    }

    /// What to search for on behalf of a planner that cannot write a description.
    pub fn portrayal(&self) -> String {
        let each = self.selector.0.iter().map(|target| self.context.portrayal(&target.subject, target));
        each.collect::<Vec<_>>().join(", ")
    }

    /// Adds some of the context's windows to those of the candidates, and gives their positions there in order of time.
    pub fn open(&mut self, mut windows: Vec<Range<usize>>) -> Result<Vec<usize>> {
        windows.sort_by_key(|window| window.start);
        windows.iter().map(|window| Ok(self.candidates.add(self.context.window(window)?))).collect()
    }

    /// Whether a search by `tool` could still tell anything.
    pub fn may_search(&self, tool: &str) -> bool {
        self.verdict.is_none() && !self.should_listen() && self.searches.iter().all(|(used, _)| *used != tool)
    }

    fn can_use_sound(&self) -> bool {
        self.selector.speaks_of_sound() && self.context.perception.hears(self.context.video)
    }

    /// Whether the sentence turns on sound that has not been listened to yet.
    pub fn should_listen(&self) -> bool {
        self.can_use_sound() && !self.has_listened
    }

    pub fn needs_words(&self) -> bool {
        self.selector.cues().any(|cue| matches!(cue.test, Test::Says(_)))
    }

    /// What is heard in the whole input, if the selector turns on it: "first" and "loudest" speak of all of it.
    pub fn overheard(&self) -> Result<Option<Overheard>> {
        let Context { perception, video, range, .. } = self.context;
        if !self.can_use_sound() {
            return Ok(None);
        }
        let mut heard = perception.overhear(video, self.context.times(range), self.needs_words())?;
        if !heard.track.tagged {
            perception.guess(video, &mut heard.voices)?;
        }
        Ok(Some(heard))
    }

    /// The times of the latest search's best match, as a tool's arguments.
    pub fn lead(&self) -> (Option<f64>, Option<f64>) {
        self.searches
            .iter()
            .rev()
            .find_map(|(_, frames)| frames.as_ref())
            .map(|frames| self.context.times(frames))
            .unzip()
    }

    /// The position of the candidate that a model calls `number`.
    pub fn candidate(&self, number: usize) -> Result<usize, Failure> {
        let known = 1..=self.candidates.all.len();
        match known.contains(&number) {
            true => Ok(number - 1),
            false => Err(self
                .context
                .counsel
                .mistake("unknown_number", json!({ "number": number, "known": Vec::from_iter(known) }))),
        }
    }
}
