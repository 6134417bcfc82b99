//! Whether the best candidate is what the sentence describes, or merely the least bad thing in view.
//!
//! SigLIP judges first. The language model, which is slow, is asked only where SigLIP has doubts: a description
//! fails only if both think so.

use serde_json::json;

use super::looks::{Views, within};
use super::measured::Measured;
use crate::Result;
use crate::calibration::presence::*;
use crate::geometry::{Mask, highest, mean, sigmoid};
use crate::grounding::Context;
use crate::grounding::crops::Crops;
use crate::instances::crop;
use crate::llm::{Content, Form, Model, Prompt, Response, Role, Turn};
use crate::perception::{Candidates, Contrast, Kind, Sample};
use crate::selectors::{Count, Sight, Target, Test};

const CROP_SIDE: u32 = 512;
/// These come before the name of a thing that is had, or lacked.
const HAVING: [&str; 5] = ["in", "with", "wearing", "holding", "carrying"];
const LACKING: [&str; 2] = ["without", "no"];

/// What is checked, as a case of `prompts/reasons.txt` and a cue, with the probability that it holds.
#[derive(Clone)]
pub struct Check {
    pub case: &'static str,
    pub cue: String,
    pub probability: f32,
}

struct Judge<'a> {
    context: &'a Context,
    candidates: &'a Candidates,
    model: &'a dyn Model,
    kind: &'a Kind,
    crops: &'a Crops,
}

impl Judge<'_> {
    fn ask(&self, sample: &Sample, mask: &Mask, question: String, form: Form) -> Result<Response> {
        let picture = crop(&self.candidates.picture(sample.frame)?.image, mask, CROP_SIDE, 0.0);
        let content = [&Content::picture("", &picture)?[..], &[Content::Text(question)]].concat();
        self.context.client.ask(
            self.model,
            "presence",
            &Prompt::new(vec![Turn { role: Role::User, content }], form, 4),
        )
    }

    /// The model's log-odds for the first of two answers.
    fn prefers(&self, band: Option<(f32, f32)>, question: String, answers: [&str; 2]) -> Result<f32> {
        let Some((sample, _)) = self.crops.embeddings.iter().max_by_key(|(sample, _)| sample.mask.area())
        else {
            return Ok(0.0);
        };
        let capital = |word: &str| (word[..1].to_uppercase() + &word[1..], 0.0);
        let mask = within(&sample.mask, band.filter(|_| self.kind.is_person()));
        let logits =
            self.ask(sample, &mask, question, Form::OneOf(answers.map(capital).to_vec()))?.option_logits;
        Ok(logits.first().zip(logits.get(1)).map_or(0.0, |(first, second)| first - second))
    }

    /// The log-odds that the words for its looks and doings suit it.
    fn described(&self, target: &Target) -> Result<f32> {
        // A few still pictures cannot show that something happens at no moment.
        let mut lasting = target.clone();
        lasting.cues.retain(|cue| !cue.is_timed());
        let description = self.context.description(&self.kind.name, &lasting);
        let text = self.context.kinds.describe(&description)?;
        let best =
            self.crops.embeddings.iter().max_by(|a, b| a.1.cosine(&text).total_cmp(&b.1.cosine(&text)));
        let Some((sample, view)) = best.filter(|_| description != self.kind.name) else {
            return Ok(f32::INFINITY);
        };
        let added = view.logit(&text) - view.logit(&self.kind.embedding);
        if added >= WORDS_SUIT {
            return Ok(f32::INFINITY);
        }
        let question = self.context.client.prompts.render("is_shown", json!({ "thing": description }))?;
        let asked = self.ask(sample, &sample.mask, question, Form::YesNo)?.yes_log_odds;
        let asked =
            asked.ok_or_else(|| self.context.client.mistake("no_usable_reply", json!({ "cause": "" })))?;
        tracing::debug!(description, added, asked, "words");
        Ok(asked + WORDS_TRUST * added + WORDS_PRIOR)
    }

    /// The log-odds that it has a colour rather than a contrary one, or with `negated` the reverse.
    fn coloured(&self, views: &mut Views, contrast: &Contrast, thing: &str, negated: bool) -> Result<f32> {
        let mut logits = views.logits(contrast)?;
        logits.sort_by(|a, b| b.1.total_cmp(&a.1));
        let (meant, contrary) =
            (logits.iter().find(|(one, _)| one.is_meant), logits.iter().find(|(one, _)| one.is_contrary));
        let Some(((meant, own), (contrary, theirs))) = meant.zip(contrary) else { return Ok(f32::INFINITY) };
        let like = highest(logits.iter().filter(|(one, _)| !one.is_contrary).map(|(_, logit)| *logit));
        let lead = if negated {
            highest(logits.iter().filter(|(one, _)| !one.is_meant).map(|(_, logit)| *logit)) - own
        } else {
            (own + like) / 2.0 - theirs
        };
        tracing::debug!(thing, meant.word, contrary.word, lead, "colour");
        if lead >= -DOUBTED {
            return Ok(f32::INFINITY);
        }
        let question = self.context.client.phrase("which", "colour", json!({ "thing": thing }))?;
        let asked = self.prefers(contrast.band, question, [&meant.word, &contrary.word])?;
        tracing::debug!(asked, "colour");
        Ok(lead.max(if negated { -asked } else { asked }) + DOUBTED)
    }

    /// The log-odds that it lacks what `words` name.
    fn lacks(&self, views: &mut Views, words: &str) -> Result<f32> {
        let name = Vec::from_iter(words.split(' ').skip_while(|word| HAVING.contains(word))).join(" ");
        let sentence = self.context.sentence.to_lowercase();
        // Only a thing can be asked about.
        if name == words && !LACKING.iter().any(|word| sentence.contains(&format!("{word} {words}"))) {
            return Ok(f32::INFINITY);
        }
        let seen = views.sighting(Sight::Looks, words, false)?.added;
        let added = mean(seen.into_iter().map(|(_, logits)| logits)).unwrap_or(0.0).max(-WORDS_COST);
        let question = json!({ "thing": self.kind.name, "words": name });
        let asked =
            self.prefers(None, self.context.client.phrase("which", "with", question)?, ["without", "with"])?;
        tracing::debug!(words, added, asked, "lack");
        Ok(asked - WORDS_TRUST * added + LACK_PRIOR)
    }

    /// The slow checks: of its description, its colours and what it should lack.
    fn by_sight(&self, target: &Target) -> Result<Vec<Check>> {
        let Self { context, candidates, kind, crops, .. } = *self;
        let mut views = Views::new(context, candidates, kind, crops);
        let mut checks = vec![Check::new("not_described", "", self.described(target)?)];
        for cue in &target.cues {
            let Test::Sight(Sight::Looks, words) = &cue.test else { continue };
            let contrasts = context.kinds.looks.contrasts(&context.qualified(&kind.name, words), &kind.name);
            let colours =
                contrasts.iter().filter_map(|contrast| Some((contrast, contrast.coloured.as_ref()?)));
            let odds =
                colours.map(|(contrast, thing)| self.coloured(&mut views, contrast, thing, cue.negated));
            // Of several colours, people often get one wrong.
            match odds.collect::<Result<Vec<_>>>()?.into_iter().reduce(f32::max) {
                Some(log_odds) => checks.push(Check::new("fails", &cue.to_string(), log_odds)),
                None if cue.negated && contrasts.is_empty() => {
                    checks.push(Check::new("fails", &cue.to_string(), self.lacks(&mut views, words)?))
                }
                None => {}
            }
        }
        Ok(checks)
    }
}

impl Check {
    fn new(case: &'static str, cue: &str, log_odds: f32) -> Self {
        Self { case, cue: cue.to_owned(), probability: sigmoid(SHARPNESS * log_odds) }
    }
}

pub fn weakest(checks: &[Check]) -> Option<&Check> {
    checks.iter().min_by(|a, b| a.probability.total_cmp(&b.probability))
}

/// Each check of the best candidate. Where it fails by sight and a close rival passes, the choice is revised.
pub fn checks(
    context: &Context,
    candidates: &Candidates,
    model: &dyn Model,
    target: &Target,
    measured: &mut Measured,
) -> Result<Vec<Check>> {
    let Measured { kind, crops, choice, audible, .. } = measured;
    let Some(best) = choice.standings.first() else {
        return Ok(vec![Check::new("not_it", "", f32::NEG_INFINITY)]);
    };
    let judge = |position: usize| Judge { context, candidates, model, kind, crops: &crops[position] };
    let is_one = |position: usize| crops[position].presence_log_odds(candidates, kind);
    let mut checks = vec![Check::new("not_it", "", is_one(best.position)?)];
    checks.extend(choice.weakest.clone().map(|(cue, probability)| Check { case: "fails", cue, probability }));
    checks.extend(audible.map(|audible| Check {
        case: "not_heard",
        cue: String::new(),
        probability: audible / (audible + AUDIBLE),
    }));
    // Where the user says that it is there, or it plainly is not, the slow checks could change nothing.
    let is_open = |&threshold: &f32| checks.iter().all(|check| check.probability >= threshold);
    let Some(threshold) = context.threshold.filter(is_open) else { return Ok(checks) };
    let mut seen = judge(best.position).by_sight(target)?;
    if let Some(failed) = weakest(&seen).filter(|check| check.probability < threshold)
        && let Some(rival) = choice.standings.get(1).filter(|rival| rival.probability >= CLOSE_RIVAL)
        && target.count == Count::Exactly(1)
        && is_one(rival.position)? > 0.0
    {
        let theirs = judge(rival.position).by_sight(target)?;
        let passes = [failed.probability, weakest(&theirs).map_or(1.0, |check| check.probability)];
        let probability = choice.passing(passes);
        if probability >= threshold {
            choice.revise(Some(failed.cue.as_str()).filter(|cue| !cue.is_empty()), passes);
            seen = vec![Check { probability, ..failed.clone() }];
        }
    }
    checks.extend(seen);
    Ok(checks)
}
