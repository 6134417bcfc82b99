//! Higher Order Tracking Accuracy of a set of box tracks.

use ndarray::{Array2, Axis};

use super::box_iou::{self, UnitBox};
use super::{best_assignment, share};

/// The IoU thresholds are 0.05, 0.10 and so on to 0.95.
const THRESHOLDS: u32 = 19;

/// A box or none for each scored frame. All tracks have one length.
pub type Track = Vec<Option<UnitBox>>;

/// HOTA, DetA, AssA and LocA, each averaged over the thresholds.
pub fn hota(predicted: &[Track], truth: &[Track]) -> [f64; 4] {
    let lengths = |tracks: &[Track]| -> Vec<f64> {
        tracks.iter().map(|track| track.iter().flatten().count() as f64).collect()
    };
    let (true_lengths, predicted_lengths) = (lengths(truth), lengths(predicted));
    let boxes: f64 = true_lengths.iter().chain(&predicted_lengths).sum();
    let agreement =
        |(t, p): (usize, usize), both: f64| share(both, true_lengths[t] + predicted_lengths[p] - both);

    let shape = (truth.len(), predicted.len());
    let frames: Vec<_> = (0..truth.first().map_or(0, Vec::len))
        .map(|frame| {
            Array2::from_shape_fn(shape, |(t, p)| match (truth[t][frame], predicted[p][frame]) {
                (Some(a), Some(b)) => box_iou::continuous(a, b),
                _ => 0.0,
            })
        })
        .collect();
    let together = soft_match_counts(&frames, shape);
    let assigned: Vec<_> = (frames.iter())
        .flat_map(|ious| {
            let gain = |t, p| agreement((t, p), together[(t, p)]) * ious[(t, p)];
            best_assignment(shape.0, shape.1, gain).into_iter().map(|pair| (pair, ious[pair]))
        })
        .collect();

    let mut sums = [0.0; 4];
    for step in 0..THRESHOLDS {
        let threshold = 0.05 + 0.05 * f64::from(step) - f64::EPSILON;
        let (mut matches, mut iou_sum) = (Array2::<f64>::zeros(shape), 0.0);
        for &(pair, iou) in assigned.iter().filter(|(_, iou)| *iou >= threshold) {
            matches[pair] += 1.0;
            iou_sum += iou;
        }
        let found = matches.sum();
        let detection = share(found, boxes - found);
        let linked = matches.indexed_iter().map(|(pair, &count)| count * agreement(pair, count)).sum();
        let association = share(linked, found);
        let location = if found > 0.0 { iou_sum / found } else { 1.0 };
        let scores = [(detection * association).sqrt(), detection, association, location];
        sums.iter_mut().zip(scores).for_each(|(sum, score)| *sum += score);
    }
    sums.map(|sum| sum / f64::from(THRESHOLDS))
}

/// For each pair of tracks, the frames that they share, each weighed against the pair's rivals there.
fn soft_match_counts(frames: &[Array2<f64>], shape: (usize, usize)) -> Array2<f64> {
    let mut counts = Array2::zeros(shape);
    for ious in frames {
        let (rows, columns) = (ious.sum_axis(Axis(1)), ious.sum_axis(Axis(0)));
        for ((t, p), &iou) in ious.indexed_iter() {
            let rivals = rows[t] + columns[p] - iou;
            if rivals > f64::EPSILON {
                counts[(t, p)] += iou / rivals;
            }
        }
    }
    counts
}
