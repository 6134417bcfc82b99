//! What was measured of a candidate.

use std::collections::HashMap;

use crate::calibration::heard::*;
use crate::geometry::Trajectory;

/// One sound, as it bears on one object.
#[derive(Clone, Debug, Default)]
pub struct Heard {
    pub from_s: f32,
    pub to_s: f32,
    pub level_db: f32,
    pub onset_rate: f32,
    pub pitch_hz: f32,
    pub side: Option<f32>,
    /// The probability that it is a real sound and this object's.
    pub share: f32,
    /// That share against the likeliest object's, up to 1.
    pub lead: f32,
    /// How well it fits the words that a cue quotes. Words that nothing could check are not here.
    pub fits: HashMap<String, f32>,
}

impl Heard {
    pub fn is_its_own(&self) -> bool {
        self.share >= CREDIBLE && self.lead >= RIVALLED
    }
}

/// How a candidate compares with the words that a cue quotes.
#[derive(Clone, Default)]
pub struct Sighting {
    /// At some times, the logits that those words add to the bare subject's.
    pub added: Vec<(f32, f32)>,
    /// Where they hold a word such as a colour: its probability against the other words of its group.
    pub contrast: Option<f32>,
}

/// One tracked object, and what was measured of it.
#[derive(Clone)]
pub struct CandidateFacts<'a> {
    pub path: &'a Trajectory,
    /// The probability that it is of the subject's kind.
    pub kind: f32,
    pub sights: HashMap<&'a str, Sighting>,
    /// For each thing that it should be `other than`, the probability that it is that thing.
    pub named: HashMap<&'a str, f32>,
    /// Every sound, with how likely it is this object's; `None` if there was nothing to listen to.
    pub sounds: Option<Vec<Heard>>,
}

/// The things that relations name.
pub type Landmarks<'a> = HashMap<&'a str, Vec<&'a Trajectory>>;
