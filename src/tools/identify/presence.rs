//! Whether the best candidate is what the sentence describes, or merely the least bad thing in view.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;

use super::by_selector::{Seen, log_odds};
use crate::agent::Failure;
use crate::geometry::sigmoid;
use crate::instances::crop;
use crate::llm::{Form, LanguageModel, Message, Part, Request, Role};
use crate::perception::Kind;
use crate::selectors::Target;
use crate::tools::Workspace;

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
    pub fn of(work: &Workspace, kind: &Kind, seen: &Seen) -> crate::Result<Self> {
        let candidate = &work.candidates.all[seen.candidate];
        Ok(Self {
            kind: log_odds(work, kind, seen)?,
            vouched: kind.vouched(candidate.class),
            whole: candidate.confidence,
        })
    }

    pub fn log_odds(&self) -> f32 {
        self.kind + 1.5 * (self.vouched + self.whole.ln()) + 2.2
    }
}

#[derive(Serialize)]
pub struct Evidence {
    #[serde(flatten)]
    likeness: Likeness,
    /// SigLIP: what the words for its looks and doings add to the bare noun.
    words: f32,
    /// The language model: yes against no, asked whether its best picture shows what is described.
    asked: f32,
}

impl Evidence {
    /// It must be the right kind of thing, and be as described. The language model is no judge of the first:
    /// it agrees to most nouns that are near the truth.
    pub fn score(&self) -> f32 {
        let as_described = self.asked + 0.5 * self.words.min(2.0) + 1.0;
        sigmoid(1.5 * self.likeness.log_odds().min(as_described))
    }
}

pub async fn weigh(
    work: &Workspace<'_>,
    model: &dyn LanguageModel,
    target: &Target,
    kind: &Kind,
    seen: &Seen,
) -> Result<Evidence, Failure> {
    let context = work.context;
    let portrayal = context.portrayal(&kind.name, target);
    let described = context.perception.describe(&portrayal)?;
    let (sample, best) = seen
        .looks
        .iter()
        .max_by(|a, b| a.1.cosine(&described).total_cmp(&b.1.cosine(&described)))
        .unwrap_or(&seen.looks[0]);

    let picture = crop(&work.candidates.picture(sample.frame)?.image, &sample.mask, CROP_SIDE, 0.0);
    let question = context.counsel.prompts.render("is_shown", json!({ "thing": portrayal }))?;
    let parts = vec![Part::Image { label: String::new(), picture: Arc::new(picture) }, Part::Text(question)];
    let reply = context
        .counsel
        .ask(model, "presence", &Request::new(vec![Message { role: Role::User, parts }], Form::YesNo, 4))
        .await?;
    let asked = reply
        .yes_log_odds
        .ok_or_else(|| context.counsel.mistake("no_usable_reply", json!({ "cause": "" })))?;
    let words = best.logit(&described) - best.logit(&kind.embedding);
    Ok(Evidence { likeness: Likeness::of(work, kind, seen)?, words, asked })
}
