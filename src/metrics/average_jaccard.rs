//! Average Jaccard of point tracks as the Perception Test computes it: every frame is predicted visible.

use super::share;

/// Distances are measured in a square picture with this side.
const SIDE: f64 = 256.0;
const THRESHOLDS: [f64; 5] = [1.0, 2.0, 4.0, 8.0, 16.0];

/// How one track did on all frames but its query.
pub struct Tally {
    frames: f64,
    visible: f64,
    within: [f64; THRESHOLDS.len()],
}

impl Tally {
    /// `visible` has the true and predicted position, in 0..1, for each of `frames` that shows the point.
    /// No prediction is the worst case.
    pub fn new(frames: u32, visible: impl Iterator<Item = ([f64; 2], Option<[f64; 2]>)>) -> Self {
        let mut tally = Self { frames: frames.into(), visible: 0.0, within: Default::default() };
        for (truth, predicted) in visible {
            tally.visible += 1.0;
            let Some(predicted) = predicted else { continue };
            let squared: f64 = (0..2).map(|axis| ((truth[axis] - predicted[axis]) * SIDE).powi(2)).sum();
            for (count, threshold) in tally.within.iter_mut().zip(THRESHOLDS) {
                *count += f64::from(squared < threshold * threshold);
            }
        }
        tally
    }
}

/// The score of `tracks` pooled, as those of one video are.
pub fn average_jaccard(tracks: &[Tally]) -> f64 {
    let true_and_predicted: f64 = tracks.iter().map(|track| track.visible + track.frames).sum();
    let jaccard = |threshold: usize| {
        let right = tracks.iter().map(|track| track.within[threshold]).sum();
        share(right, true_and_predicted - right)
    };
    (0..THRESHOLDS.len()).map(jaccard).sum::<f64>() / THRESHOLDS.len() as f64
}
