//! Whether an object moves when a sound is heard. Tracks are too sparse for that, so frames are compared.

use image::imageops::grayscale;

use crate::Result;
use crate::audio::Sound;
use crate::geometry::{Mask, Size, mean, spread};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::media::{Filter, Video, resize};
use crate::store::Floats;

const STEPS_A_SECOND: f32 = 12.0;
const MOST_STEPS: usize = 240;
/// Change is kept in a grid of cells, each this many pixels across in a reduced picture.
const GRID: Size = Size::new(48, 32);
const CELL: u32 = 6;
/// A mouth opens, or a hand falls, a little before its sound.
const LEAD_S: f64 = 0.1;

/// For each step between two frames: its times, and the logarithm of how much more an object changed than the rest.
pub struct MotionEnergy(Vec<((f64, f64), f32)>);

fn changes(video: &Video, frames: Vec<FrameIndex>) -> Result<Vec<Floats>> {
    let (size, mut changes, mut last) = (Size::new(GRID.width * CELL, GRID.height * CELL), Vec::new(), None);
    for frame in video.read(frames) {
        let now = grayscale(&resize(&frame?.image, video.size().rect(), size, Filter::Bilinear));
        if let Some(before) = last.replace(now.clone()) {
            let mut cells = vec![0.0; GRID.pixels()];
            for (x, y, pixel) in now.enumerate_pixels() {
                let change = f32::from(pixel[0].abs_diff(before[(x, y)][0])) / (CELL * CELL) as f32;
                cells[(y / CELL * GRID.width + x / CELL) as usize] += change;
            }
            changes.push(Floats(cells));
        }
    }
    Ok(changes)
}

impl MotionEnergy {
    pub fn of(candidates: &Instances, candidate: CandidateId) -> Result<Self> {
        let (video, networks) = (&candidates.clip.video, &candidates.clip.networks);
        let mut steps = Vec::new();
        for position in candidates.windows_of(candidate) {
            let window = &candidates.windows[position];
            let last = window.frames.len() - 1;
            let count = ((window.times_s[last] - window.times_s[0]) * STEPS_A_SECOND) as usize;
            let frames = spread(window.span(), count.min(MOST_STEPS));
            let key = (env!("REFERENT_CODE_KINDS"), video.content_key()?, &frames);
            let changes = networks.cached("changes", key, || changes(video, frames.clone()))?;
            let samples = candidates.samples_in(candidate, position)?;
            let cells: Vec<Mask> = samples.iter().map(|sample| sample.mask.resized(GRID)).collect();
            let step = |(pair, change): (&[usize], &Floats)| {
                let next = window.frames.partition_point(|&frame| frame < pair[1]).min(last);
                let region = cells[next].union(&cells[next.saturating_sub(1)]);
                let own = mean(region.pixels().map(|(x, y)| change[(y * GRID.width + x) as usize]))?;
                // The median is the camera's share, whatever other objects do.
                let rest = crate::geometry::median(change.iter().copied());
                Some(((video.time_s(pair[0]), video.time_s(pair[1])), ((own + 1.0) / (rest + 1.0)).ln()))
            };
            steps.extend(frames.windows(2).zip(&changes).filter_map(step));
        }
        Ok(Self(steps))
    }

    /// In log-odds, how well it keeps time with a sound: moving while it lasts, and most at its onsets.
    pub fn keeps_time(&self, sound: &Sound) -> f32 {
        let sounding = |(from_s, to_s): (f64, f64)| {
            let heard: f64 =
                sound.bursts.iter().map(|burst| (burst.1.min(to_s) - burst.0.max(from_s)).max(0.0)).sum();
            let strikes = sound.onsets_s.iter().filter(|onset| (from_s..to_s + LEAD_S).contains(*onset));
            (heard / (to_s - from_s).max(1e-3)) as f32 + 0.5 * (strikes.count() as f32).sqrt()
        };
        let pairs: Vec<(f32, f32)> =
            self.0.iter().map(|&(times, energy)| (sounding(times), energy)).collect();
        let usual = |measure: &dyn Fn(&(f32, f32)) -> f32| mean(pairs.iter().map(measure)).unwrap_or(0.0);
        let (loud, energy) = (usual(&|pair| pair.0), usual(&|pair| pair.1));
        let together = usual(&|pair| (pair.0 - loud) * (pair.1 - energy));
        // The constants keep a still object, or an unchanging sound, from correlating by chance.
        let apart = (usual(&|pair| (pair.0 - loud).powi(2)) + 0.02)
            * (usual(&|pair| (pair.1 - energy).powi(2)) + 0.01);
        let moves = usual(&|pair| pair.0 * pair.1) / (loud + 1e-3);
        (0.4 * together / apart.sqrt() * (pairs.len().min(50) as f32).sqrt()).clamp(-2.0, 2.0)
            + 0.3 * moves.min(1.5)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn movement_at_a_sounds_onsets_keeps_time_with_it() {
        let sound =
            Sound { bursts: vec![(1.0, 1.3), (2.0, 2.3)], onsets_s: vec![1.0, 2.0], ..Sound::default() };
        let timing = |moves: &[usize]| {
            let step =
                |at: usize| ((at as f64 / 10.0, (at + 1) as f64 / 10.0), f32::from(moves.contains(&at)));
            MotionEnergy((0..40).map(step).collect()).keeps_time(&sound)
        };
        assert!(timing(&[10, 11, 20, 21]) > 1.5 && timing(&[]) == 0.0 && timing(&[4, 5, 30, 31]) < 0.0);
    }
}
