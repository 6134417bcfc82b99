//! What `identify` is asked, and what it finds.

use serde_json::Value;

use crate::audio::SoundTimeline;
use crate::ids::CandidateId;
use crate::query::Selector;

/// What became of one candidate.
#[derive(Clone, Debug)]
pub struct Judged {
    pub candidate: CandidateId,
    pub label: String,
    pub picked: bool,
    pub score: f32,
    pub reason: String,
}

#[derive(Clone, Default)]
pub struct Verdict {
    /// Picks first, then the nearest misses.
    pub judged: Vec<Judged>,
    /// From 0 to 1: how sure it is that anything fits. A strong model gives none.
    pub presence: Option<f32>,
    /// The probability that the picks, or their lack, are right. A strong model gives none.
    pub confidence: Option<f32>,
    /// Parts of the sentence that nothing could check.
    pub unchecked: Vec<String>,
    /// The span was the whole input.
    pub whole: bool,
    pub ruled_out: Vec<CandidateId>,
    /// The measures behind the verdict, for the trace.
    pub evidence: Vec<Value>,
}

impl Verdict {
    pub fn picks(&self) -> Vec<CandidateId> {
        self.judged.iter().filter(|judged| judged.picked).map(|judged| judged.candidate).collect()
    }
}

/// What may not be picked.
#[derive(Clone, Default)]
pub struct Limits {
    pub ruled_out: Vec<CandidateId>,
    /// Only these are compared, unless there are none.
    pub among: Vec<CandidateId>,
    /// What a track shows an object not to do rules that object out, so that counts agree with each other.
    pub is_literal: bool,
}

/// Where to look, and what not to pick.
pub struct Scope<'a> {
    pub selector: &'a Selector,
    /// Their positions among the candidates' windows, in order of time.
    pub windows: Vec<usize>,
    pub ruled_out: Vec<CandidateId>,
    pub among: Vec<CandidateId>,
    pub is_literal: bool,
    /// What is heard, where the selector turns on it and there is sound that can be decoded.
    pub heard: Option<SoundTimeline>,
}
