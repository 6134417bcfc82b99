//! How a candidate compares with words for its looks, its doings and its place.

use std::collections::HashMap;

use crate::Result;
use crate::calibration::looks::*;
use crate::geometry::{Mask, Rect, log_sum_exp, mean, spread};
use crate::grounding::Context;
use crate::grounding::crops::Crops;
use crate::ids::CandidateId;
use crate::perception::{Alternative, Candidates, Contrast, Kind};
use crate::selectors::{Sight, Sighting};
use crate::vision::Embedding;

type Band = Option<(f32, f32)>;

/// The part of a mask between two shares of its height.
pub fn within(mask: &Mask, band: Band) -> Mask {
    let Some((bounds, (from, to))) = mask.bounds().zip(band) else { return mask.clone() };
    let rows =
        Rect { y1: bounds.y1 + from * bounds.height(), y2: bounds.y1 + to * bounds.height(), ..bounds };
    let part = Mask::from_fn_within(mask.size(), rows, |_, _| true).intersection(mask);
    // Bands are those of someone upright, and whole in the picture.
    if part.is_empty() || bounds.height() < UPRIGHT * bounds.width() { mask.clone() } else { part }
}

/// One candidate's crops, and the isolated views that have been made of them.
pub struct Views<'a> {
    context: &'a Context,
    candidates: &'a Candidates,
    kind: &'a Kind,
    crops: &'a Crops,
    isolated: HashMap<String, Vec<(f32, Embedding)>>,
}

impl<'a> Views<'a> {
    pub fn new(context: &'a Context, candidates: &'a Candidates, kind: &'a Kind, crops: &'a Crops) -> Self {
        Self { context, candidates, kind, crops, isolated: HashMap::new() }
    }

    fn time_s(&self, frame: usize) -> f32 {
        self.context.clip.video.time_s(frame) as f32
    }

    fn isolated(&mut self, band: Band) -> Result<&[(f32, Embedding)]> {
        let (band, all) = (band.filter(|_| self.kind.is_person()), &self.crops.embeddings);
        let key = format!("{band:?}");
        if !self.isolated.contains_key(&key) {
            let view = |at: usize| {
                let (sample, picture) = (&all[at].0, self.candidates.picture(all[at].0.frame)?);
                Ok((
                    self.time_s(sample.frame),
                    self.context.networks.isolated_embedding(&picture, &within(&sample.mask, band))?,
                ))
            };
            let views = spread(0..all.len(), ISOLATED_VIEWS).into_iter().map(view).collect::<Result<_>>()?;
            self.isolated.insert(key.clone(), views);
        }
        Ok(&self.isolated[&key])
    }

    /// Each option's logit, on the views that isolate what the contrast is about.
    pub fn logits<'c>(&mut self, contrast: &'c Contrast) -> Result<Vec<(&'c Alternative, f32)>> {
        let (kinds, views) = (&self.context.kinds, self.isolated(contrast.band)?);
        let logit = |option: &'c Alternative| {
            let text = kinds.describe(&option.text)?;
            Ok((option, mean(views.iter().map(|(_, view)| view.logit(&text))).unwrap_or(0.0)))
        };
        contrast.options.iter().map(logit).collect()
    }

    fn probability(&mut self, contrast: &Contrast) -> Result<f32> {
        let logits = self.logits(contrast)?;
        let all = log_sum_exp(logits.iter().map(|(_, logit)| CONTRAST_TRUST * logit));
        let credit = |option: &Alternative| match (option.is_meant, option.is_contrary) {
            (true, _) => 1.0,
            (_, true) => 0.0,
            _ => ALIKE,
        };
        Ok(logits.iter().map(|(option, logit)| credit(option) * (CONTRAST_TRUST * logit - all).exp()).sum())
    }

    /// The probability of the `subject` against the other words of its group, if it has one.
    pub fn sort(&mut self, subject: &str) -> Result<Option<f32>> {
        self.context.kinds.looks.of_subject(subject).map(|contrast| self.probability(&contrast)).transpose()
    }

    pub fn sighting(&mut self, sight: Sight, words: &str, is_timed: bool) -> Result<Sighting> {
        let (context, kind) = (self.context, self.kind);
        let phrase = context.qualified(&kind.name, words);
        let described = context.kinds.describe(&phrase)?;
        let gain = |view: &Embedding| view.logit(&described) - view.logit(&kind.embedding);
        let mut added = Vec::from_iter(
            self.crops.embeddings.iter().map(|(sample, view)| (self.time_s(sample.frame), gain(view))),
        );
        let mut contrasts = Vec::new();
        if sight == Sight::Looks {
            // What it holds lies outside its mask, and a neighbour's colours lie in its surroundings, so both views count.
            if !is_timed {
                added.extend(self.isolated(None)?.iter().map(|(time_s, view)| (*time_s, gain(view))));
            }
            for contrast in context.kinds.looks.contrasts(&phrase, &kind.name) {
                contrasts.push(self.probability(&contrast)?.ln());
            }
        }
        Ok(Sighting {
            added,
            contrast: mean(contrasts.into_iter()).map(f32::exp),
            is_rest: context.kinds.looks.is_rest(words),
        })
    }
}

/// The logit of each colour for a `thing`: a candidate of some `kind`, or what it wears.
pub fn shades(
    context: &Context,
    (candidates, candidate): (&Candidates, CandidateId),
    kind: &Kind,
    thing: &str,
) -> Result<Vec<(String, f32)>> {
    let (crops, contrast) =
        (Crops::of(candidates, candidate, ISOLATED_VIEWS)?, context.kinds.looks.shades(thing));
    let logits = Views::new(context, candidates, kind, &crops).logits(&contrast)?;
    Ok(logits.into_iter().map(|(colour, logit)| (colour.word.clone(), logit)).collect())
}
