//! A strong vision model's verdicts on outlined objects, with its corrections to them.

use std::cell::Cell;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value, json};

use super::edits::{Edits, MOST_EDITS};
use super::visual_prompt::VisualPrompt;
use crate::context::Context;
use crate::ids::{CandidateId, FrameIndex};
use crate::llm::{ATTEMPTS, Model, schema_of};
use crate::trace::NO_ANSWER;
use crate::{Error, Result};

/// The `error` of a reply, which must be empty: beside an error, "nothing" is no finding.
#[derive(Default)]
pub struct NoError;

impl<'de> Deserialize<'de> for NoError {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Null | Value::Bool(false) => Ok(Self),
            Value::String(text) if text.trim().is_empty() => Ok(Self),
            error => Err(D::Error::custom(format!("it reports the error {:.200}", error.to_string()))),
        }
    }
}

/// What the user is told when a model's last reply, too, was the `mistake`.
pub fn no_usable_reply(mistake: &str) -> String {
    format!("{NO_ANSWER}: no usable reply about the pictures ({})", mistake.trim())
}

#[derive(Deserialize, JsonSchema)]
pub struct Judgement {
    pub verdicts: Vec<Vote>,
    #[serde(default)]
    cuts: Vec<AcrossCut>,
    #[serde(flatten)]
    pub edits: Edits,
    /// None of the candidates that have yet to be shown can be meant.
    #[serde(default)]
    pub complete: bool,
    /// The rejected candidate that came nearest, or null.
    pub runner_up: Option<CandidateId>,
    /// From 0 to 1.
    #[schemars(with = "f32", range(min = 0, max = 1))]
    pub confidence: Option<f32>,
    #[serde(default, rename = "error")]
    #[schemars(skip)]
    _error: NoError,
}

#[derive(Deserialize, JsonSchema)]
pub struct Vote {
    pub number: CandidateId,
    #[serde(default)]
    #[schemars(length(max = 300))]
    pub reason: String,
    pub verdict: Decision,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Accept,
    Reject,
    Unsure,
}

#[derive(Deserialize, JsonSchema)]
struct AcrossCut {
    number: CandidateId,
    frame: FrameIndex,
    same_object: bool,
}

/// What a vision model is asked about some pictures.
pub struct Consultation<'a> {
    pub purpose: &'a str,
    pub question: String,
    /// Each of these needs a verdict.
    pub open: &'a [CandidateId],
    /// These are shown too, and may get a new one.
    pub rivals: &'a [CandidateId],
    /// Candidates on frames across a cut, of each of which it must say whether it is the same object.
    pub cuts: &'a [(CandidateId, FrameIndex)],
    pub may_edit: bool,
    /// Which of `complete` and `runner_up` it is asked for.
    pub also_asked: &'a [&'a str],
}

impl Consultation<'_> {
    fn schema(&self, shown: &[CandidateId]) -> Value {
        let mut schema = schema_of::<Judgement>();
        let properties = &mut schema["properties"];
        let edits = if self.may_edit { MOST_EDITS } else { 0 };
        let lengths = [
            ("verdicts", self.open.len(), shown.len()),
            ("cuts", self.cuts.len(), self.cuts.len()),
            ("corrections", 0, edits),
            ("splits", 0, edits.min(shown.len())),
            ("merges", 0, edits.min(shown.len().saturating_sub(1))),
            ("absences", 0, if shown.is_empty() { 0 } else { edits }),
        ];
        if !shown.is_empty() {
            properties["verdicts"]["items"]["properties"]["number"] =
                json!({ "type": "integer", "enum": shown });
        }
        let mut asked = Map::new();
        for (name, least, most) in
            lengths.into_iter().filter(|&(name, _, most)| most > 0 || name == "verdicts")
        {
            let mut list = properties[name].take();
            list["minItems"] = least.into();
            list["maxItems"] = most.into();
            asked.insert(name.into(), list);
        }
        for &name in self.also_asked.iter().chain(&["confidence"]) {
            asked.insert(name.into(), properties[name].take());
        }
        schema["required"] = asked.keys().cloned().collect();
        schema["properties"] = asked.into();
        schema
    }

    /// Asks after the `pictures`, and insists on a whole answer. "Not the same object" becomes an absence.
    pub fn ask(self, context: &Context, model: &dyn Model, pictures: &VisualPrompt) -> Result<Judgement> {
        let (client, shown, attempts) = (&context.client, [self.open, self.rivals].concat(), Cell::new(0));
        let check = |mut judgement: Judgement| {
            attempts.set(attempts.get() + 1);
            let Judgement { verdicts, cuts, edits, confidence, .. } = &mut judgement;
            let is_judged = |number: &&CandidateId| verdicts.iter().any(|vote| vote.number == **number);
            let missing = Vec::from_iter(self.open.iter().filter(|number| !is_judged(number)));
            if let Some(vote) = verdicts.iter().find(|vote| !shown.contains(&vote.number)) {
                return Err(
                    client.mistake("unknown_number", json!({ "number": vote.number, "known": shown }))
                );
            } else if !missing.is_empty() {
                return Err(client.mistake("unjudged", json!({ "missing": missing })));
            } else if confidence.is_some_and(|confidence| !(0.0..=1.0).contains(&confidence)) {
                return Err(client.mistake("bad_confidence", json!({})));
            }
            // What it accepts is worth keeping, even if it never manages to write a box.
            let can_do_without =
                attempts.get() >= ATTEMPTS && verdicts.iter().any(|vote| vote.verdict == Decision::Accept);
            *edits = match std::mem::take(edits).checked(context, &shown) {
                _ if !self.may_edit => Edits::default(),
                Err(Error::Mistake(_)) if can_do_without => Edits::default(),
                checked => checked?,
            };
            for &(number, frame) in self.cuts {
                match cuts.iter().find(|cut| (cut.number, cut.frame) == (number, frame)) {
                    Some(AcrossCut { same_object: true, .. }) => {}
                    Some(_) => edits.remove_from_shot(context, number, frame),
                    None => {
                        return Err(
                            client.mistake("unanswered_cut", json!({ "number": number, "frame": frame }))
                        );
                    }
                }
            }
            Ok(judgement)
        };
        let asked = vec![pictures.followed_by(self.question.clone())];
        match client.insist(model, self.purpose, asked, self.schema(&shown), check) {
            Err(Error::Mistake(cause)) => Err(client.mistake("no_usable_reply", json!({ "cause": cause }))),
            settled => settled,
        }
    }
}
