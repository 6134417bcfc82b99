//! Whether the best candidate is what the sentence describes, or merely the least bad thing in view.

use serde::Serialize;
use serde_json::json;

use super::Context;
use super::crops::Crops;
use crate::Result;
use crate::geometry::sigmoid;
use crate::instances::crop;
use crate::llm::{Content, Form, Model, Prompt, Role, Turn};
use crate::perception::{Candidates, Kind};
use crate::selectors::Target;

const CROP_SIDE: u32 = 512;

/// What speaks for a candidate being of a kind. Logits count only as differences, which a dark or grey picture
/// changes little.
#[derive(Serialize)]
pub struct Likeness {
    /// SigLIP: its kind against all other kinds.
    kind: f32,
    /// DETR: the probability of a category of that kind.
    vouched: f32,
    /// How sure it is that the candidate is a whole object. Among many scraps, one resembles anything.
    whole: f32,
}

impl Likeness {
    pub fn of(candidates: &Candidates, kind: &Kind, seen: &Crops) -> crate::Result<Self> {
        let candidate = &candidates[seen.candidate];
        Ok(Self {
            kind: seen.log_odds(candidates, kind)?,
            vouched: kind.vouched(candidate.class),
            whole: candidate.confidence,
        })
    }

    pub fn log_odds(&self) -> f32 {
        self.kind + 1.5 * (self.vouched + self.whole.ln()) + 2.2
    }
}

#[derive(Serialize)]
pub struct Presence {
    #[serde(flatten)]
    likeness: Likeness,
    /// SigLIP: what the words for its looks and doings add to the bare noun.
    words: f32,
    /// The language model: yes against no, asked whether its best picture shows what is described.
    asked: f32,
}

impl Presence {
    /// It must be the right kind of thing, and be as described. The language model is no judge of the first:
    /// it agrees to most nouns that are near the truth.
    pub fn score(&self) -> f32 {
        let as_described = self.asked + 0.5 * self.words.min(2.0) + 1.0;
        sigmoid(1.5 * self.likeness.log_odds().min(as_described))
    }
}

pub fn weigh(
    context: &Context,
    candidates: &Candidates,
    model: &dyn Model,
    target: &Target,
    kind: &Kind,
    seen: &Crops,
) -> Result<Presence> {
    let description = context.description(&kind.name, target);
    let described = context.kinds.describe(&description)?;
    let (sample, best) = seen
        .embeddings
        .iter()
        .max_by(|a, b| a.1.cosine(&described).total_cmp(&b.1.cosine(&described)))
        .unwrap_or(&seen.embeddings[0]);

    let picture = crop(&candidates.picture(sample.frame)?.image, &sample.mask, CROP_SIDE, 0.0);
    let question = context.client.prompts.render("is_shown", json!({ "thing": description }))?;
    let parts = [&Content::picture("", &picture)?[..], &[Content::Text(question)]].concat();
    let reply = context.client.ask(
        model,
        "presence",
        &Prompt::new(vec![Turn { role: Role::User, content: parts }], Form::YesNo, 4),
    )?;
    let asked = reply
        .yes_log_odds
        .ok_or_else(|| context.client.mistake("no_usable_reply", json!({ "cause": "" })))?;
    let words = best.logit(&described) - best.logit(&kind.embedding);
    Ok(Presence { likeness: Likeness::of(candidates, kind, seen)?, words, asked })
}
