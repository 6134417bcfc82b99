//! Cuts sound where its timbre, level or side changes, and measures each piece.

use std::ops::Range;

use super::Sound;
use super::spectrum::{Power, STEPS, Spectrum, decibels, hertz};
use crate::calibration::sounds::*;
use crate::geometry::{highest, mean};
use crate::media::Stereo;

/// Lengths in steps: of the grains that pieces grow from, of a piece, and of a pause inside one.
const GRAIN: usize = 20;
const LONGEST: usize = 10 * STEPS;
const LONGEST_PAUSE: usize = STEPS;
/// Each piece costs a run of the tagger, so busy sound is merged until its pieces average this many steps.
const MEAN_LENGTH: usize = 2 * STEPS;

struct Piece {
    steps: Range<usize>,
    /// How many of them are audible, and their summed power.
    audible: usize,
    power: Power,
}

impl Piece {
    /// Ward's cost of merging, over levels in decibels; infinite where the two must stay apart.
    fn difference(&self, next: &Self) -> f32 {
        if next.steps.start - self.steps.end > LONGEST_PAUSE || next.steps.end - self.steps.start > LONGEST {
            return f32::INFINITY;
        }
        let [a, b] =
            [self, next].map(|piece| piece.power.bands.map(|band| decibels(band / piece.audible as f32)));
        let floor = highest(a.into_iter().chain(b)) - 30.0;
        let heard = a.iter().zip(b).filter(|(a, b)| a.max(*b) > floor);
        let timbre = mean(heard.map(|(a, b)| (a.max(floor) - b.max(floor)).powi(2))).unwrap_or(0.0);
        let side = SIDE_DB * (self.power.side() - next.power.side());
        let seconds = (self.audible * next.audible) as f32 / ((self.audible + next.audible) * STEPS) as f32;
        let pause_s = (next.steps.start - self.steps.end) as f32 / STEPS as f32;
        let (short, long) = if self.audible < next.audible { (self, next) } else { (next, self) };
        // A brief piece that touches another and does not stand out from it is its attack or its echo.
        let is_edge =
            pause_s == 0.0 && short.audible <= 2 * GRAIN && short.level_db() < long.level_db() + 6.0;
        (if is_edge { 0.2 } else { 1.0 + 2.0 * pause_s }) * seconds * (timbre + side * side)
    }

    fn level_db(&self) -> f32 {
        decibels(self.power.total() / self.audible as f32)
    }
}

fn pieces(spectrum: &Spectrum, floor_db: f32, onsets: &[usize]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for burst in spectrum.bursts(0..spectrum.0.len(), floor_db) {
        let mut start = burst.start;
        while start < burst.end {
            let onset = onsets.iter().map(|onset| onset.saturating_sub(1)).find(|&onset| onset > start + 3);
            let end = onset.unwrap_or(usize::MAX).min(start + GRAIN).min(burst.end);
            let has_fallen = |&step: &usize| spectrum.0[step].total() < FALL * spectrum.0[step - 3].total();
            let end = (start + 3..end).find(has_fallen).unwrap_or(end);
            pieces.push(Piece { steps: start..end, audible: end - start, power: spectrum.sum(start..end) });
            start = end;
        }
    }
    let most = spectrum.0.len().div_ceil(MEAN_LENGTH).max(4);
    let mut costs: Vec<f32> = pieces.windows(2).map(|pair| pair[0].difference(&pair[1])).collect();
    while let Some(at) = (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b]))
        && (costs[at] < CHANGE || (pieces.len() > most && costs[at].is_finite()))
    {
        let (next, _) = (pieces.remove(at + 1), costs.remove(at));
        let piece = &mut pieces[at];
        (piece.steps.end, piece.power) = (next.steps.end, piece.power.plus(&next.power));
        piece.audible += next.audible;
        for near in at.saturating_sub(1)..(at + 1).min(costs.len()) {
            costs[near] = pieces[near].difference(&pieces[near + 1]);
        }
    }
    pieces.retain(|piece| piece.audible > 2);
    pieces
}

/// The sounds of a block, by their start, each with the right channel's share in the mix that suits it best.
pub fn sounds(block: &[Stereo], start_s: f64) -> Vec<(Sound, f32)> {
    let (sides, panned) = Spectrum::by_side(block);
    let whole = Spectrum::joined(&sides);
    let (floor_db, all) = (whole.floor_db(), 0..whole.0.len());
    let is_stereo = block.iter().any(|[left, right]| (left - right).abs() > 1e-3);
    let is_source = |side: &Spectrum| side.sum(all.clone()).side().abs() > 0.5;
    let streams = match sides {
        [left, right] if panned > PANNED && is_source(&left) && is_source(&right) => {
            vec![(left, 0.0), (right, 1.0)]
        }
        _ => vec![(whole, 0.5)],
    };
    let (time_s, mut sounds) = (|step: usize| start_s + step as f64 / STEPS as f64, Vec::new());
    for (spectrum, right_share) in streams {
        let onsets = spectrum.onsets(floor_db - 10.0);
        for piece in pieces(&spectrum, floor_db, &onsets) {
            let Piece { steps, power, .. } = &piece;
            let onsets_s: Vec<f64> =
                onsets.iter().filter(|at| steps.contains(at)).map(|&at| time_s(at)).collect();
            let middle = power.bands.iter().enumerate().map(|(band, power)| (band as f32 + 0.5) * power);
            let peak_db = decibels(highest(spectrum.0[steps.clone()].iter().map(Power::total)));
            let bursts = spectrum.bursts(steps.clone(), floor_db.max(peak_db - 25.0));
            let sound = Sound {
                from_s: time_s(steps.start),
                to_s: time_s(steps.end),
                labels: Vec::new(),
                level_db: piece.level_db(),
                onset_rate: (onsets_s.len() * STEPS) as f32 / steps.len().max(STEPS) as f32,
                side: is_stereo.then(|| power.side()),
                pitch_hz: hertz(middle.sum::<f32>() / power.total()),
                bursts: bursts.iter().map(|burst| (time_s(burst.start), time_s(burst.end))).collect(),
                onsets_s,
            };
            sounds.push((sound, right_share));
        }
    }
    sounds.sort_by(|a, b| a.0.from_s.total_cmp(&b.0.from_s));
    sounds
}
