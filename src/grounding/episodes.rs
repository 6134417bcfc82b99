//! The instances that a selector means, and when something happens to each, by their tracks.

use std::ops::Range;

use super::{Context, Span, Verdict, identify};
use crate::Result;
use crate::calibration::episodes::*;
use crate::geometry::{Change, Episode, sigmoid};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::perception::Kind;
use crate::selectors::Selector;

/// What a selector means in a span, apart from the task's own candidates.
pub struct Picked {
    pub candidates: Instances,
    pub verdict: Verdict,
    shots_s: Vec<Range<f32>>,
    within_s: (f64, f64),
    pub kind: Kind,
}

impl Picked {
    /// `words` are those that the selector was read from.
    pub fn of(context: &Context, selector: &Selector, words: &str, span: &Range<FrameIndex>) -> Result<Self> {
        let context = &Context { sentence: words.to_owned(), ..context.clone() };
        let (clip, mut candidates) = (&context.clip, context.candidates());
        let verdict = identify(context, &mut candidates, selector, span, Vec::new())?;
        let kind = context.kinds.kind(&selector.0[0].subject)?;
        let time_s = |frame| clip.video.time_s(frame) as f32;
        Ok(Self {
            candidates,
            verdict,
            shots_s: clip.shots.iter().map(|shot| time_s(shot.start)..time_s(shot.end)).collect(),
            within_s: clip.times(span),
            kind,
        })
    }

    /// Each time that a `change` may have happened to a candidate, in order.
    pub fn spans_of(&self, candidate: CandidateId, change: Change) -> Vec<Span> {
        let path = &self.candidates[candidate].path;
        let span = |Episode { from_s, to_s, strength }| {
            let [start_s, end_s] = [from_s, to_s].map(|time_s| (f64::from(time_s) * 1e3).round() / 1e3);
            let (start_s, end_s) = (start_s.max(self.within_s.0), end_s.min(self.within_s.1));
            let score = sigmoid(SHARPNESS * strength.ln());
            (start_s < end_s).then_some(Span { start_s, end_s, score, heard: false })
        };
        let mut all = path.episodes(change, &self.shots_s, self.kind.is_person());
        // What was not seen may have happened while the track was poor.
        if all.iter().all(|one| one.strength < 1.0) {
            let strength = UNSEEN * (1.0 - path.coverage());
            let stays = path.episodes(Change::Shown, &self.shots_s, self.kind.is_person());
            all.extend(stays.into_iter().map(|stay| Episode { strength, ..stay }));
        }
        all.into_iter().filter_map(span).collect()
    }

    /// The same for all picks, best first. Those of a more doubtful pick count for less.
    pub fn spans(&self, change: Change) -> Vec<Span> {
        let best = self.verdict.judged.first().map_or(1.0, |best| best.score.max(1e-3));
        let mut all = Vec::new();
        for judged in self.verdict.judged.iter().filter(|judged| judged.picked) {
            let meant = (judged.score / best).min(1.0);
            let spans = self.spans_of(judged.candidate, change).into_iter();
            all.extend(spans.map(|span| Span { score: span.score * meant, ..span }));
        }
        all.sort_by(|a, b| b.score.total_cmp(&a.score));
        all
    }

    /// The noun of its kind that suits a candidate best.
    pub fn name(&self, candidate: CandidateId) -> Result<&str> {
        let crops = self.candidates.crop_embeddings(candidate, 1)?;
        Ok(crops.first().map_or(&self.kind.name, |(_, crop)| self.kind.likeliest_member(crop)))
    }

    /// The probability that the picks, or their lack, are right.
    pub fn confidence(&self) -> f32 {
        self.verdict.confidence.unwrap_or(1.0)
    }
}
