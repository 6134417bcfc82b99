//! One cheap pass over a video: its cuts, and the few frames that stand for all the others.
//!
//! Frames are chosen for being unlike those chosen so far, not by the clock, so a brief event gets one of its
//! own. The pass is cached in parts, so an interrupted one goes on where it stopped.

use std::ops::Range;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::{Embedding, Perception};
use crate::Result;
use crate::instances::{Window, sample};
use crate::media::{Video, shots};

const PART_S: f64 = 300.0;
/// Finding a cut needs this many frames on either side of it.
const MARGIN: usize = 64;
const SECONDS_A_KEY: f64 = 7.0;
const LEAST_KEYS: usize = 8;
/// Sketches nearer than this differ only by noise.
const SAME: u32 = 400;
const CELL: u32 = 8;
/// In levels of a thumbnail.
const NOISE: u8 = 2;

/// Where a frame's colours are, and how much there is of each wherever it is.
#[derive(Clone, Serialize, Deserialize)]
struct Sketch(Vec<u8>);

impl Sketch {
    fn of(thumbnail: &RgbImage) -> Self {
        let across = thumbnail.width() / CELL;
        let (mut cells, mut colours) =
            (vec![0; (3 * across * thumbnail.height() / CELL) as usize], [0.0_f32; 64]);
        for (x, y, pixel) in thumbnail.enumerate_pixels() {
            let cell = 3 * (y / CELL * across + x / CELL) as usize;
            cells[cell..cell + 3].iter_mut().zip(pixel.0).for_each(|(sum, value)| *sum += u32::from(value));
            colours[pixel.0.iter().fold(0, |bin, value| 4 * bin + usize::from(value >> 6))] += 3.0;
        }
        let shares = colours.map(|count| (255.0 * (count / thumbnail.len() as f32).sqrt()) as u8);
        Self(cells.into_iter().map(|sum| (sum / (CELL * CELL)) as u8).chain(shares).collect())
    }

    fn distance(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| u32::from(a.abs_diff(*b)).pow(2)).sum()
    }

    fn mean<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let (count, length) = (all.clone().count().max(1), all.clone().next().map_or(0, |one| one.0.len()));
        let mean = |at: usize| all.clone().map(|one| usize::from(one.0[at])).sum::<usize>() / count;
        Self((0..length).map(|at| mean(at) as u8).collect())
    }
}

/// Sorts sketches into at most `most` groups. Gives each one's group, and the most typical member of each group.
fn groups(sketches: &[Sketch], most: usize) -> (Vec<usize>, Vec<usize>) {
    let (mut nearest, mut count) = (vec![(u32::MAX, 0); sketches.len()], 0);
    while let Some(odd) = (0..sketches.len()).max_by_key(|&at| nearest[at].0)
        && count < most
        && nearest[odd].0 > SAME
    {
        for (nearest, sketch) in nearest.iter_mut().zip(sketches) {
            *nearest = (*nearest).min((sketch.distance(&sketches[odd]), count));
        }
        count += 1;
    }
    let typical = |group: usize| {
        let members: Vec<usize> = (0..sketches.len()).filter(|&at| nearest[at].1 == group).collect();
        let mean = Sketch::mean(members.iter().map(|&at| &sketches[at]));
        members.into_iter().min_by_key(|&at| sketches[at].distance(&mean))
    };
    (nearest.iter().map(|(_, group)| *group).collect(), (0..count).filter_map(typical).collect())
}

#[derive(Serialize, Deserialize)]
struct Part {
    frames: Range<usize>,
    /// The first frame of each shot that begins in it.
    cuts: Vec<usize>,
    sketches: Vec<Sketch>,
    /// How much each frame differs from the one before, beyond noise, in levels.
    changes: Vec<f32>,
}

fn change(before: &RgbImage, now: &RgbImage) -> f32 {
    let beyond_noise =
        before.iter().zip(now.iter()).map(|(a, b)| u32::from(a.abs_diff(*b).saturating_sub(NOISE)));
    beyond_noise.sum::<u32>() as f32 / now.len() as f32
}

/// A video in runs of frames that look alike.
#[derive(Default)]
pub struct Overview {
    /// Frames that stand for others, with their embeddings.
    pub keys: Vec<(usize, Embedding)>,
    /// Runs that cover the video in order, each with the position of its key.
    pub runs: Vec<(Range<usize>, usize)>,
}

impl Perception {
    /// The parts of `range` that hold any of `wanted`.
    fn parts(
        &self,
        video: &Video,
        range: &Range<usize>,
        wanted: &Range<usize>,
    ) -> impl Iterator<Item = Result<Part>> {
        let length = ((PART_S * video.rate()) as usize).clamp(4 * MARGIN, 20_000);
        let parts = range.clone().step_by(length).map(move |start| start..(start + length).min(range.end));
        parts.filter(|frames| frames.start < wanted.end && wanted.start < frames.end).map(move |frames| {
            let read =
                frames.start.saturating_sub(MARGIN).max(range.start)..(frames.end + MARGIN).min(range.end);
            self.cache.get_or("shots", &(video.content_key()?, video.rate(), &frames, &read), || {
                let (mut sketches, mut changes, mut before) = (Vec::new(), Vec::new(), None);
                let shots = shots(video, read.clone(), self.progress(), |frame, thumbnail| {
                    let before = before.replace(thumbnail.clone());
                    if frames.contains(&frame) {
                        sketches.push(Sketch::of(thumbnail));
                        changes.push(before.map_or(0.0, |before| change(&before, thumbnail)));
                    }
                })?;
                let cuts = shots.into_iter().map(|shot| shot.start).filter(|cut| frames.contains(cut));
                Ok(Part { frames: frames.clone(), cuts: cuts.collect(), sketches, changes })
            })
        })
    }

    /// The video's shots within `range`.
    pub fn shots(&self, video: &Video, range: Range<usize>) -> Result<Vec<Range<usize>>> {
        let mut edges = Vec::new();
        for part in self.parts(video, &range, &range) {
            edges.extend(part?.cuts);
        }
        edges.push(range.end);
        Ok(edges.windows(2).map(|pair| pair[0]..pair[1]).collect())
    }

    /// The samples for `span`, a part of a `shot` in `range`.
    pub fn window(
        &self,
        video: &Video,
        range: &Range<usize>,
        shot: &Range<usize>,
        span: Range<usize>,
    ) -> Result<Window> {
        let mut all = Vec::new();
        for part in self.parts(video, range, &span) {
            let Part { frames, changes, .. } = part?;
            all.extend(
                frames.zip(changes).filter(|(frame, _)| span.contains(frame)).map(|(_, change)| change),
            );
        }
        // A folder's rate is often a guess, and too high.
        Ok(Window::new(video, shot.clone(), sample(span, &all, video.duration_s().map(|_| video.rate()))))
    }

    /// Up to `most` frames, in order, that between them show the most of `span`, a part of `range`.
    pub fn key_frames(
        &self,
        video: &Video,
        (range, span): (&Range<usize>, &Range<usize>),
        most: usize,
    ) -> Result<Vec<usize>> {
        let mut kept: Vec<(usize, Sketch)> = Vec::new();
        for part in self.parts(video, range, span) {
            let Part { frames, sketches, .. } = part?;
            kept.extend(frames.zip(sketches).filter(|(frame, _)| span.contains(frame)));
            let (frames, sketches): (Vec<_>, Vec<_>) = kept.into_iter().unzip();
            kept =
                groups(&sketches, most).1.into_iter().map(|at| (frames[at], sketches[at].clone())).collect();
        }
        kept.sort_by_key(|(frame, _)| *frame);
        Ok(kept.into_iter().map(|(frame, _)| frame).collect())
    }

    /// The index of a long video, for the parts of `range` that hold `span`.
    pub fn overview(&self, video: &Video, range: &Range<usize>, span: &Range<usize>) -> Result<Overview> {
        let mut overview = Overview::default();
        for part in self.parts(video, range, span) {
            let Part { frames, cuts, sketches, .. } = part?;
            let seconds = video.time_s(frames.end) - video.time_s(frames.start);
            let (group_of, typical) = groups(&sketches, ((seconds / SECONDS_A_KEY) as usize).max(LEAST_KEYS));
            let mut keys: Vec<usize> = typical.iter().map(|at| frames.start + at).collect();
            keys.sort_unstable();
            for (frame, group) in frames.clone().zip(group_of).filter(|(frame, _)| span.contains(frame)) {
                let key =
                    overview.keys.len() + keys.partition_point(|&key| key < frames.start + typical[group]);
                match overview.runs.last_mut() {
                    Some((run, same)) if *same == key && cuts.binary_search(&frame).is_err() => run.end += 1,
                    _ => overview.runs.push((frame..frame + 1, key)),
                }
            }
            overview.keys.extend(keys.iter().copied().zip(self.index(video, &keys)?));
        }
        Ok(overview)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_odd_frame_among_thousands_gets_a_key_of_its_own() {
        let drift =
            |frame: u32| RgbImage::from_fn(48, 32, |x, _| image::Rgb([(x + frame / 40) as u8, 90, 30]));
        let mut sketches: Vec<Sketch> = (0..2000).map(|frame| Sketch::of(&drift(frame))).collect();
        sketches[777] = Sketch::of(&RgbImage::from_pixel(48, 32, image::Rgb([250; 3])));
        let (group_of, typical) = groups(&sketches, 4);
        assert!(typical.len() == 4 && typical.contains(&777));
        assert_eq!(group_of.iter().filter(|&&group| group == group_of[777]).count(), 1);
        assert_eq!(groups(&sketches[..30], 4).1.len(), 1);
    }
}
