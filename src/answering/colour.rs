//! The colour of one instance or of what it wears, by SigLIP on its pixels alone and by the small model.

use super::state::best_of;
use super::{Poll, QuestionState};
use crate::Result;
use crate::calibration::answers::SUREST;
use crate::calibration::colour::*;
use crate::geometry::{log_sum_exp, mean};
use crate::grounding::{Context, Picked};
use crate::ids::CandidateId;
use crate::judges::shades;
use crate::selectors::words;

/// A longer reply is a sentence, and only its colour is kept.
const MOST_WORDS: usize = 4;

pub(super) fn colour(
    context: &Context,
    asked: &mut QuestionState,
    poll: &Poll,
    (picked, pick): (&Picked, CandidateId),
) -> Result<()> {
    let (kind, looks) = (&picked.kind, &context.kinds.looks);
    let part = asked.query.as_ref().and_then(|query| query.noun.as_deref());
    let thing = part.unwrap_or(if kind.is_person() { "clothes" } else { &kind.name });
    let shades = shades(context, &picked.candidates, pick, kind, thing)?;
    // A part cannot be cut out unless it is known where it lies, so the whole's colours then say less.
    let trust = if part.is_none() || looks.band(&Vec::from_iter(thing.split(' '))).is_some() {
        TRUST
    } else {
        PART_TRUST
    };
    let names = |text: &str, colour: &str| words(text).iter().any(|word| looks.colour(word) == Some(colour));
    if !asked.choices.is_empty() {
        let usual = mean(shades.iter().map(|(_, logit)| *logit)).unwrap_or(0.0);
        let odds = |choice: &String| {
            trust
                * mean(shades.iter().filter(|(colour, _)| names(choice, colour)).map(|(_, logit)| *logit))
                    .unwrap_or(usual)
        };
        asked.add_scores(asked.choices.iter().map(odds).collect());
        asked.add_scores(poll.odds(&asked.choices)?);
        return Ok(());
    }
    let said = poll.free()?;
    let odds = Vec::from_iter(
        shades.iter().map(|(colour, logit)| trust * logit + SAID * f32::from(names(&said, colour))),
    );
    let Some(best) = best_of(&odds) else { return Ok(()) };
    let is_quoted = names(&said, &shades[best].0) && words(&said).len() <= MOST_WORDS;
    let answer = if is_quoted { said.to_lowercase() } else { shades[best].0.clone() };
    let named =
        odds.iter().zip(&shades).filter(|(_, (colour, _))| names(&answer, colour)).map(|(odds, _)| *odds);
    asked.propose(&answer, SUREST * (log_sum_exp(named) - log_sum_exp(odds.iter().copied())).exp());
    Ok(())
}
