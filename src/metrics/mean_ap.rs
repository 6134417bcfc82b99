//! Mean average precision of labelled spans of time.

use std::collections::BTreeMap;

use super::{mean, share};

/// The official thresholds come from a linear spacing, whose third step is not exactly 0.3.
pub const THRESHOLDS: [f64; 5] = [0.1, 0.2, 0.30000000000000004, 0.4, 0.5];

#[derive(Clone, Copy)]
pub struct Segment {
    pub video: usize,
    pub label: i64,
    pub start: f64,
    pub end: f64,
}

/// The mean over the truth's labels at each threshold, or `None` with no truth.
/// `predicted` pairs each segment with its score; equal scores keep their order.
pub fn mean_ap(predicted: &[(Segment, f64)], truth: &[Segment]) -> Option<Vec<f64>> {
    let mut classes = BTreeMap::<i64, Class>::new();
    for &segment in truth {
        classes.entry(segment.label).or_default().truth.entry(segment.video).or_default().push(segment);
    }
    let mut ranked = predicted.to_vec();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (segment, _) in ranked {
        classes.entry(segment.label).and_modify(|class| class.ranked.push(segment));
    }
    let at = |threshold| mean(classes.values().map(|class| class.average_precision(threshold)));
    THRESHOLDS.into_iter().map(at).collect()
}

#[derive(Default)]
struct Class {
    /// By video.
    truth: BTreeMap<usize, Vec<Segment>>,
    ranked: Vec<Segment>,
}

impl Class {
    fn average_precision(&self, threshold: f64) -> f64 {
        let mut unclaimed = self.truth.clone();
        let mut precision_at_hits = Vec::new();
        for (rank, segment) in self.ranked.iter().enumerate() {
            let Some(candidates) = unclaimed.get_mut(&segment.video) else { continue };
            let ious = candidates.iter().map(|truth| temporal_iou(segment, truth)).enumerate();
            if let Some((best, _)) =
                ious.filter(|(_, iou)| *iou >= threshold).max_by(|a, b| a.1.total_cmp(&b.1))
            {
                candidates.remove(best);
                precision_at_hits.push((precision_at_hits.len() + 1) as f64 / (rank + 1) as f64);
            }
        }
        let (mut sum, mut best_later) = (0.0, 0.0);
        for precision in precision_at_hits.into_iter().rev() {
            best_later = precision.max(best_later);
            sum += best_later;
        }
        sum / self.truth.values().map(Vec::len).sum::<usize>() as f64
    }
}

fn temporal_iou(a: &Segment, b: &Segment) -> f64 {
    let both = (a.end.min(b.end) - a.start.max(b.start)).max(0.0);
    share(both, (a.end - a.start) + (b.end - b.start) - both)
}
