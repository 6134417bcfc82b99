//! Ref-AVS's mIoU, region F and null score S, each of one batch of binary masks.

use super::{mean, share};
use crate::geometry::{Mask, Size};

/// Masks are compared at this size.
pub const SIZE: Size = Size::square(256);
/// The evaluator scores this many expressions at once, then weighs batches equally.
pub const BATCH: usize = 4;
const PIXELS: f64 = SIZE.pixels() as f64;
const BETA_SQUARED: f64 = 0.3;

/// The pixel counts of one frame.
#[derive(Clone, Copy)]
pub struct Frame {
    truth: f64,
    /// Predicted pixels, and those of them that are true. `None` scores as the worst case.
    predicted: Option<(f64, f64)>,
}

impl Frame {
    pub fn new(predicted: Option<&Mask>, truth: &Mask) -> Self {
        let predicted = predicted.map(|mask| (mask.area() as f64, mask.overlap(truth) as f64));
        Self { truth: truth.area() as f64, predicted }
    }
}

/// A frame whose truth is empty scores the share of its pixels predicted as background.
pub fn mean_iou(batch: &[Frame]) -> f64 {
    let iou = |frame: &Frame| match frame.predicted {
        None => 0.0,
        Some((predicted, _)) if frame.truth == 0.0 => 1.0 - predicted / PIXELS,
        Some((predicted, right)) => right / (predicted + frame.truth - right),
    };
    mean(batch.iter().map(iou)).unwrap_or(0.0)
}

/// The best F over thresholds. Binary masks have two outcomes: as predicted, and all foreground at 0.
pub fn region_f(batch: &[Frame]) -> f64 {
    let outcome = |all_foreground: bool| {
        let scores = batch.iter().filter(|frame| frame.truth > 0.0).map(|frame| {
            let Some(counts) = frame.predicted else { return 0.0 };
            let (predicted, right) = if all_foreground { (PIXELS, frame.truth) } else { counts };
            let (precision, recall) = (share(right, predicted), right / frame.truth);
            share((1.0 + BETA_SQUARED) * precision * recall, BETA_SQUARED * precision + recall)
        });
        mean(scores).unwrap_or(0.0)
    };
    outcome(false).max(outcome(true))
}

/// The root of the share of pixels predicted where nothing should be. Lower is better.
pub fn null_s(batch: &[Frame]) -> f64 {
    let predicted = |frame: &Frame| frame.predicted.map_or(1.0, |(predicted, _)| predicted / PIXELS);
    mean(batch.iter().map(predicted)).unwrap_or(0.0).sqrt()
}

/// One 8-bit channel at [`SIZE`], rounded as by OpenCV's bilinear resize, which sets the truth's edges.
pub fn resize_channel(from: Size, sample: impl Fn(usize, usize) -> u8) -> Vec<u8> {
    let columns = taps(from.width, SIZE.width);
    let mut resized = Vec::with_capacity(SIZE.pixels());
    for rows in taps(from.height, SIZE.height) {
        resized.extend(columns.iter().map(|columns| {
            let [upper, lower] = rows.map(|(y, row_weight)| {
                let across: u32 = columns.iter().map(|&(x, weight)| weight * u32::from(sample(x, y))).sum();
                (row_weight * (across >> 4)) >> 16
            });
            ((upper + lower + 2) >> 2) as u8
        }));
    }
    resized
}

/// For each output position, its two source positions and their weights out of 2048.
fn taps(from: u32, to: u32) -> Vec<[(usize, u32); 2]> {
    let tap = |at: f32, weight: f32| {
        ((at as usize).min(from as usize - 1), (2048.0 * weight).round_ties_even() as u32)
    };
    (0..to)
        .map(|at| ((f64::from(at) + 0.5) * f64::from(from) / f64::from(to) - 0.5) as f32)
        .map(|source| (source.floor(), source - source.floor()))
        .map(|(before, fraction)| [tap(before, 1.0 - fraction), tap(before + 1.0, fraction)])
        .collect()
}
