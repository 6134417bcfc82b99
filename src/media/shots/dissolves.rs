//! Finds dissolves and fades: runs of frames that are blends of two unlike pictures.

use std::collections::VecDeque;

use crate::ids::FrameIndex;
use image::RgbImage;

/// The frames on either side of a dissolve's middle that are tried as its ends.
const REACHES: [usize; 7] = [2, 3, 4, 6, 10, 16, 24];
const LONGEST_REACH_S: f64 = 1.0;
/// The structure of the ends differs by this many levels on average, and correlates less than this. Light that
/// merely changes leaves it alone.
const LEAST_DIFFERENCE: f32 = 22.0;
const MOST_CORRELATION: f32 = 0.5;
/// What a blend of the ends leaves unexplained, as a share of their difference. Movement leaves half or more.
const MOST_UNEXPLAINED: f32 = 0.36;

pub(super) struct Dissolves {
    reach: usize,
    recent: VecDeque<Vec<f32>>,
    /// The frames that may be the middle of one, each with how clearly and how far it reaches.
    middles: Vec<(usize, f32, usize)>,
}

fn mean_of(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

/// Each value less its channel's mean.
fn structure(picture: &RgbImage) -> Vec<f32> {
    let means = [0, 1, 2].map(|channel| mean_of(picture.pixels().map(|pixel| f32::from(pixel[channel]))));
    picture.iter().enumerate().map(|(at, &value)| f32::from(value) - means[at % 3]).collect()
}

/// Whether two thumbnails show different things, and not one thing in different light.
pub(super) fn are_unlike(a: &RgbImage, b: &RgbImage) -> bool {
    correlation(&structure(a), &structure(b)) < MOST_CORRELATION
}

fn correlation(a: &[f32], b: &[f32]) -> f32 {
    let product = |a: &[f32], b: &[f32]| mean_of(a.iter().zip(b).map(|(a, b)| a * b));
    // The added levels make a blank picture unlike any other.
    product(a, b) / ((product(a, a) + 4.0) * (product(b, b) + 4.0)).sqrt()
}

impl Dissolves {
    pub fn new(rate: f64) -> Self {
        let reach = ((LONGEST_REACH_S * rate) as usize).clamp(REACHES[2], REACHES[REACHES.len() - 1]);
        Self { reach, recent: VecDeque::new(), middles: Vec::new() }
    }

    /// Takes the thumbnails of frames in order.
    pub fn see(&mut self, frame: FrameIndex, thumbnail: &RgbImage) {
        self.recent.push_front(structure(thumbnail));
        self.recent.truncate(2 * self.reach + 1);
        for reach in REACHES.into_iter().filter(|reach| 2 * reach < self.recent.len()) {
            let (last, first) = (&self.recent[0], &self.recent[2 * reach]);
            let ends = || last.iter().zip(first.iter());
            let difference = mean_of(ends().map(|(a, b)| (a - b).abs()));
            let unexplained = |back: usize| {
                let share = back as f32 / (2 * reach) as f32;
                let misses =
                    ends().zip(self.recent[back].iter()).map(|((a, b), seen)| a + share * (b - a) - seen);
                mean_of(misses.map(f32::abs)) / difference
            };
            if difference >= LEAST_DIFFERENCE
                && [reach, reach / 2, reach + reach.div_ceil(2)]
                    .into_iter()
                    .all(|back| unexplained(back) < MOST_UNEXPLAINED)
                && correlation(last, first) < MOST_CORRELATION
            {
                self.middles.push((frame - reach, difference * (0.5 - unexplained(reach)), reach));
            }
        }
    }

    /// The middle of each dissolve.
    pub fn middles(mut self) -> Vec<usize> {
        self.middles.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut kept: Vec<(usize, usize)> = Vec::new();
        for (frame, _, reach) in self.middles {
            if kept.iter().all(|(other, theirs)| other.abs_diff(frame) > reach + theirs) {
                kept.push((frame, reach));
            }
        }
        kept.into_iter().map(|(frame, _)| frame).collect()
    }
}
