//! An action's score over time, from whole frames and close views, and the spans that stand out in it.
//! `tools/fit/moments.py` fits the weights. The measures share one, since a few videos cannot tell them apart.

use std::ops::Range;

use serde::Deserialize;
use serde_json::json;

use super::Span;
use crate::Result;
use crate::context::Context;
use crate::geometry::{Mask, Rect, log_sum_exp, mean, sigmoid, spread};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::{Instances, Sample};
use crate::runtime::Fitted;

const SAMPLES_A_SECOND: f64 = 2.0;
const LEAST_SAMPLES: usize = 8;
/// No longer span is weighed. A longer action is found as several.
const LONGEST_S: f64 = 30.0;
/// What an action has brought about shows for so long after it.
const AFTERMATH_S: f64 = 1.0;
const MOST_SPANS: usize = 12;
/// Spans with this IoU are the same answer.
const ALIKE: f64 = 0.5;
/// The best span is sought among so many of the likeliest stretches.
const MOST_CONTENDERS: usize = 500;

#[derive(Deserialize)]
pub struct Weights {
    /// For how well a span's edges suit the action, among the spans of one curve.
    edges: Vec<f32>,
    /// For the log-odds that the action happens in a span.
    happens: Vec<f32>,
    #[serde(skip)]
    pub identity: String,
}

impl Weights {
    pub fn open() -> Result<Self> {
        let (weights, identity) = Fitted::json("moments.json", include_bytes!("../../models/moments.json"))?;
        Ok(Self { identity, ..weights })
    }
}

fn dot(weights: &[f32], features: &[f32]) -> f32 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

/// The values in standard deviations from their mean. A curve that hardly varies stays flat.
fn standardised(values: &[f32]) -> Vec<f32> {
    let usual = mean(values.iter().copied()).unwrap_or(0.0);
    let spread = mean(values.iter().map(|value| (value - usual).powi(2))).unwrap_or(0.0).sqrt();
    values.iter().map(|value| (value - usual) / (spread + 0.1)).collect()
}

/// For each of the `stretches` that is the same answer as a `span`: their IoU, and its probability.
fn alike(span: &Span, stretches: &[(Span, f32)]) -> impl Iterator<Item = (f32, f32)> {
    let each = stretches.iter().map(|(other, probability)| (other.iou(span), *probability));
    each.filter(|(iou, _)| *iou >= ALIKE).map(|(iou, probability)| (iou as f32, probability))
}

/// The stretch that is both likely itself and like the other likely ones. The likeliest alone may be a lone peak.
fn central(stretches: &[(Span, f32)]) -> Option<&Span> {
    let agreement = |span| alike(span, stretches).map(|(iou, probability)| iou * probability).sum::<f32>();
    let contenders = stretches.iter().take(MOST_CONTENDERS);
    let worths = contenders.map(|(span, probability)| (span, probability * agreement(span).powi(2)));
    worths.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(span, _)| span)
}

/// How far a `part` of a `curve`, whose mean is 0, stands out against the noise within it and outside it.
fn prominence(curve: &[f32], part: Range<usize>) -> f32 {
    let (inside, outside) = (part.len() as f32, (curve.len() - part.len()).max(1) as f32);
    let total: f32 = curve[part].iter().sum();
    let squares: f32 = curve.iter().map(|value| value * value).sum();
    let noise = (squares - total * total / inside - total * total / outside).max(0.0) / curve.len() as f32;
    total / (inside * (noise + 0.1)).sqrt()
}

/// Measures on each sample. Logits are SigLIP's, for the action.
pub struct Curve {
    /// Each sample stands for the time from its own edge to the next.
    edges_s: Vec<f64>,
    shots: Vec<usize>,
    /// How far the whole frame's logit leads that of the bare subject, and that of the best plain noun.
    lead: Vec<f32>,
    over_nouns: Vec<f32>,
    /// The first of these in a close view of the subject, where it is tracked.
    close_lead: Vec<f32>,
    /// The logarithm of how much the frame differs from the one before.
    change: Vec<f32>,
}

/// A square around the largest of the `subjects` on a frame.
fn close_view(
    context: &Context,
    table: &Instances,
    subjects: &[CandidateId],
    frame: FrameIndex,
) -> Option<Sample> {
    let time_s = context.clip.video.time_s(frame) as f32;
    let seen = |&subject: &CandidateId| {
        let path = &table[subject].path;
        let sample =
            path.times_s.iter().min_by(|a, b| (*a - time_s).abs().total_cmp(&(*b - time_s).abs()))?;
        Some((path.at(*sample)?.rect, path.picture))
    };
    let (rect, size) = subjects.iter().filter_map(seen).max_by(|a, b| a.0.area().total_cmp(&b.0.area()))?;
    let square = Rect::around(rect.centre(), rect.length(), rect.length()).intersection(size.rect());
    Some(Sample { frame, mask: Mask::of_rect(size, square), clarity: 1.0 })
}

impl Curve {
    /// For an `action`, which is a caption of the `subject` doing it, `within` some frames.
    pub fn of(
        context: &Context,
        table: &Instances,
        subjects: &[CandidateId],
        within: &Range<FrameIndex>,
        action: &str,
        subject: &str,
    ) -> Result<Self> {
        let (clip, kinds) = (&context.clip, &context.kinds);
        let (action, subject, anything) =
            (kinds.describe(action)?, kinds.describe(subject)?, kinds.kind("object")?);
        let frames =
            spread(within.clone(), ((clip.seconds(within) * SAMPLES_A_SECOND) as usize).max(LEAST_SAMPLES));
        let pictures = clip.embeddings(&frames)?;
        let lead = Vec::from_iter(pictures.iter().map(|seen| seen.logit(&action) - seen.logit(&subject)));

        let views = Vec::from_iter(frames.iter().map(|&frame| close_view(context, table, subjects, frame)));
        let mut close = table.embeddings(&Vec::from_iter(views.iter().flatten()))?.into_iter();
        let close_lead = |(view, whole): (&Option<Sample>, &f32)| {
            let seen = view.as_ref().and_then(|_| close.next());
            seen.map_or(*whole, |seen| seen.logit(&action) - seen.logit(&subject))
        };

        let shots =
            Vec::from_iter(frames.iter().map(|frame| clip.shots.partition_point(|shot| shot.end <= *frame)));
        let edge = |at: usize| match shots[at - 1] == shots[at] {
            true => (frames[at - 1] + frames[at]).div_ceil(2),
            false => clip.shots[shots[at]].start,
        };
        let edges = [within.start].into_iter().chain((1..frames.len()).map(edge)).chain([within.end]);
        let change = |at: usize| {
            let before = if at == 0 { 1.min(pictures.len() - 1) } else { at - 1 };
            (1.01 - pictures[at].cosine(&pictures[before])).ln()
        };
        Ok(Self {
            edges_s: edges.map(|frame| clip.times(&(frame..frame)).0).collect(),
            over_nouns: pictures.iter().map(|seen| seen.logit(&action) - anything.best_logit(seen)).collect(),
            close_lead: views.iter().zip(&lead).map(close_lead).collect(),
            change: (0..frames.len()).map(change).collect(),
            lead,
            shots,
        })
    }

    /// The mean of some of the curve's `values` in a `span` and its aftermath.
    fn usual(&self, values: &[f32], span: &Span) -> f32 {
        let first = self.edges_s.partition_point(|edge| *edge <= span.start_s).clamp(1, self.lead.len()) - 1;
        let end = self
            .edges_s
            .partition_point(|edge| *edge < span.end_s + AFTERMATH_S)
            .clamp(first + 1, self.lead.len());
        mean(values[first..end].iter().copied()).unwrap_or(0.0)
    }

    /// The probability that the action happens in a `span`. Where tracks can show it, theirs is `tracked`.
    pub fn score(&self, weights: &Weights, span: &Span, tracked: Option<f32>) -> f32 {
        sigmoid(self.log_odds(weights, span, tracked))
    }

    fn log_odds(&self, weights: &Weights, span: &Span, tracked: Option<f32>) -> f32 {
        let scaled = |values: &[f32]| self.usual(values, span).clamp(-12.0, 12.0) / 4.0;
        let features = [
            1.0,
            scaled(&self.lead) + scaled(&self.close_lead) + scaled(&self.over_nouns),
            f32::from(tracked.is_some()),
            tracked.map_or(0.0, |probability| 2.0 * probability - 1.0),
        ];
        tracing::trace!(target: "referent::moments", "{}", json!({ "happens": features, "span": span }));
        dot(&weights.happens, &features)
    }

    /// Every stretch of samples that crosses no cut, with the probability that it is the action's. Likeliest first.
    fn stretches(&self, weights: &Weights) -> Vec<(Span, f32)> {
        let curves = [&self.lead, &self.close_lead, &self.change].map(|values| standardised(values));
        let joined =
            Vec::from_iter((0..self.lead.len()).map(|at| curves.iter().map(|curve| curve[at]).sum()));
        let mut all = Vec::new();
        for first in 0..self.lead.len() {
            for last in (first..self.lead.len()).take_while(|last| self.shots[*last] == self.shots[first]) {
                let (start_s, end_s) = (self.edges_s[first], self.edges_s[last + 1]);
                let length = ((end_s - start_s) as f32).ln();
                let features = [prominence(&joined, first..last + 1), length, length * length];
                all.extend((end_s - start_s <= LONGEST_S).then_some(((start_s, end_s), features)));
            }
        }
        tracing::trace!(target: "referent::moments", "{}", json!({ "edges": all }));
        let mut all = Vec::from_iter(all.into_iter().map(|((start_s, end_s), features)| {
            (Span { start_s, end_s, score: 0.0, heard: false }, dot(&weights.edges, &features))
        }));
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        let total = log_sum_exp(all.iter().map(|(_, log_odds)| *log_odds));
        all.into_iter().map(|(span, log_odds)| (span, (log_odds - total).exp())).collect()
    }

    /// The spans that stand out most, which do not overlap. None is scored above a better one.
    /// With them comes the probability that the best has about the right edges, if the action happens at all.
    pub fn spans(&self, weights: &Weights, tracked: Option<f32>) -> (Vec<Span>, f32) {
        let (stretches, mut spans) = (self.stretches(weights), Vec::<Span>::new());
        let Some(best) = central(&stretches) else { return (spans, 0.0) };
        for span in [best].into_iter().chain(stretches.iter().map(|(span, _)| span)) {
            if spans.len() < MOST_SPANS && spans.iter().all(|other| other.iou(span) == 0.0) {
                let most = spans.last().map_or(1.0, |better| better.score.next_down());
                // The weights are fitted to best spans. A lesser one also loses the logits by which it is behind.
                let best_lead = self.usual(&self.lead, spans.first().unwrap_or(span));
                let behind = (best_lead - self.usual(&self.lead, span)).max(0.0);
                let score = sigmoid(self.log_odds(weights, span, tracked) - behind);
                spans.push(Span { score: score.min(most), ..span.clone() });
            }
        }
        (spans, alike(best, &stretches).map(|(_, probability)| probability).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The spans of half a minute in which some samples suit the action, with a cut before one.
    fn spans(suited: Range<usize>, cut: usize) -> (Vec<Span>, f32) {
        let lead = Vec::from_iter((0..60).map(|at| if suited.contains(&at) { 7.0 } else { -2.0 }));
        let curve = Curve {
            edges_s: (0..=60).map(|at| f64::from(at) / 2.0).collect(),
            shots: (0..60).map(|at| usize::from(at >= cut)).collect(),
            over_nouns: lead.clone(),
            close_lead: lead.clone(),
            change: vec![-3.0; 60],
            lead,
        };
        curve.spans(&Weights::open().unwrap(), None)
    }

    #[test]
    fn where_every_frame_suits_the_action_its_time_is_in_doubt() {
        let (everywhere, placed) = spans(0..60, 60);
        assert!(everywhere[0].score > 0.9 && placed < 0.3, "{everywhere:?} {placed}");
        let (_, placed) = spans(30..44, 60);
        assert!(placed > 0.5, "{placed}");
    }

    #[test]
    fn the_best_span_is_where_the_action_stands_out_and_ends_at_a_cut() {
        let [whole, edited] = [60, 40].map(|cut| spans(30..44, cut).0);
        // The fitted taste for a usual length may trim a sample.
        assert!(whole[0].start_s == 15.0 && (21.5..=22.0).contains(&whole[0].end_s), "{whole:?}");
        assert_eq!((edited[0].start_s, edited[0].end_s), (15.0, 20.0));
        assert!(whole[0].score > 0.7 && whole[1].score < 0.3, "{whole:?}");
    }
}
