//! Sound as power in a few bands, a hundred times a second: where it is audible, and where it strikes.

use std::ops::Range;

use realfft::RealFftPlanner;

use crate::geometry::{highest, median};
use crate::media::Stereo;

/// Sound is read and cut into pieces this many samples at a time, which is also what Whisper takes.
pub const BLOCK: usize = 30 * RATE;
pub const RATE: usize = 16_000;
/// Steps a second.
pub const STEPS: usize = 100;
pub const BANDS: usize = 20;
const HOP: usize = RATE / STEPS;
const WINDOW: usize = 512;
/// Sound is audible above this level, and within this much of the loudest moment.
const SILENCE_DB: f32 = -65.0;
const RANGE_DB: f32 = 35.0;
/// Shorter pauses, in steps, do not end a burst.
const PAUSE: usize = 12;
/// The mean rise of the bands at an onset, and the fewest steps between two.
const ONSET_DB: f32 = 1.5;
const ONSET_GAP: usize = 7;
/// The bands from about 250 Hz to 3.5 kHz.
const VOICE: Range<usize> = 2..14;

/// The power in each band, and in each channel.
#[derive(Clone, Copy, Default)]
pub struct Power {
    pub bands: [f32; BANDS],
    pub channels: Stereo,
}

pub struct Spectrum(pub Vec<Power>);

pub fn decibels(power: f32) -> f32 {
    10.0 * (power + 1e-12).log10()
}

/// Bands are even on the mel scale; `band` may be a fraction.
pub fn hertz(band: f32) -> f32 {
    700.0 * (1.0 + RATE as f32 / 1400.0).powf(band / BANDS as f32) - 700.0
}

impl Power {
    pub fn total(&self) -> f32 {
        self.channels[0] + self.channels[1]
    }

    /// From -1, all on the left, to 1.
    pub fn side(&self) -> f32 {
        (self.channels[1] - self.channels[0]) / (self.total() + 1e-20)
    }

    pub fn plus(mut self, other: &Self) -> Self {
        let own = self.bands.iter_mut().chain(&mut self.channels);
        own.zip(other.bands.iter().chain(&other.channels)).for_each(|(own, theirs)| *own += theirs);
        self
    }
}

/// Where to end a block so as not to cut a word: the quietest tenth of a second in its last sixth.
pub fn quiet_end(block: &[Stereo]) -> usize {
    let power = |end: &usize| block[end - RATE / 10..*end].as_flattened().iter().map(|x| x * x).sum::<f32>();
    let ends = (block.len() * 5 / 6..=block.len()).rev().step_by(RATE / 20);
    ends.min_by(|a, b| power(a).total_cmp(&power(b))).map_or(block.len(), |end| end - RATE / 20)
}

impl Spectrum {
    /// The frequencies that are louder on the left, those louder on the right, and the share of all the
    /// power that is clearly on one side.
    pub fn by_side(samples: &[Stereo]) -> ([Self; 2], f32) {
        let transform = RealFftPlanner::<f32>::new().plan_fft_forward(WINDOW);
        let hann = |at: usize| (std::f32::consts::PI * at as f32 / WINDOW as f32).sin().powi(2);
        let window: Vec<f32> = (0..WINDOW).map(hann).collect();
        let band = |bin: usize| {
            (1..BANDS).filter(|&edge| hertz(edge as f32) <= (bin * RATE / WINDOW) as f32).count()
        };
        let bands: Vec<usize> = (0..=WINDOW / 2).map(band).collect();
        // So that the two channels add up to the mean square of the samples.
        let scale = 8.0 / (3 * WINDOW * WINDOW) as f32;
        let (mut input, mut bins) =
            (transform.make_input_vec(), [(); 2].map(|()| transform.make_output_vec()));
        let (mut sides, mut clear, mut all) = ([(); 2].map(|()| Self(Vec::new())), 0.0, 1e-20);
        for step in 0..samples.len() / HOP {
            for (channel, bins) in bins.iter_mut().enumerate() {
                for (at, value) in input.iter_mut().enumerate() {
                    let sample = samples.get((step * HOP + HOP / 2 + at).wrapping_sub(WINDOW / 2));
                    *value = sample.map_or(0.0, |sample| sample[channel] * window[at]);
                }
                transform.process(&mut input, bins).expect("the buffers are the transform's own");
            }
            let mut powers = [Power::default(); 2];
            // The first two bins hold the recorder's offset, which nobody hears.
            for bin in 2..bands.len() {
                let [left, right] = [0, 1].map(|channel| scale * bins[channel][bin].norm_sqr());
                let power = &mut powers[usize::from(right > left)];
                power.bands[bands[bin]] += left + right;
                power.channels = [power.channels[0] + left, power.channels[1] + right];
                all += f64::from(left + right);
                clear += f64::from(if left.max(right) > 3.0 * left.min(right) { left + right } else { 0.0 });
            }
            sides.iter_mut().zip(powers).for_each(|(side, power)| side.0.push(power));
        }
        (sides, (clear / all) as f32)
    }

    pub fn joined([left, right]: &[Self; 2]) -> Self {
        Self(left.0.iter().zip(&right.0).map(|(left, right)| left.plus(right)).collect())
    }

    pub fn whole(samples: &[Stereo]) -> Self {
        Self::joined(&Self::by_side(samples).0)
    }

    pub fn sum(&self, steps: Range<usize>) -> Power {
        self.0[steps].iter().fold(Power::default(), Power::plus)
    }

    /// The level below which a step counts as a pause.
    pub fn floor_db(&self) -> f32 {
        (decibels(highest(self.0.iter().map(Power::total))) - RANGE_DB).max(SILENCE_DB)
    }

    /// The runs of `steps` that are louder than `floor_db`.
    pub fn bursts(&self, steps: Range<usize>, floor_db: f32) -> Vec<Range<usize>> {
        let mut bursts: Vec<Range<usize>> = Vec::new();
        for step in steps.filter(|&step| decibels(self.0[step].total()) > floor_db) {
            match bursts.last_mut().filter(|burst| step - burst.end < PAUSE) {
                Some(burst) => burst.end = step + 1,
                None => bursts.push(step..step + 1),
            }
        }
        bursts
    }

    /// The steps at which the bands rise most sharply.
    pub fn onsets(&self, floor_db: f32) -> Vec<usize> {
        let levels: Vec<_> =
            self.0.iter().map(|power| power.bands.map(|band| decibels(band).max(floor_db))).collect();
        // Against the highest of several steps before, which the flicker of steady noise seldom passes.
        let rise = |step: usize| {
            let before = &levels[step.saturating_sub(6)..step.saturating_sub(1)];
            let band =
                |band: usize| levels[step][band] - highest(before.iter().map(|l| l[band])).max(floor_db);
            (0..BANDS).map(|at| band(at).max(0.0)).sum::<f32>() / BANDS as f32
        };
        let rises: Vec<f32> = (0..levels.len()).map(rise).collect();
        let is_peak = |&step: &usize| {
            let near = step.saturating_sub(ONSET_GAP)..(step + ONSET_GAP).min(rises.len());
            rises[step] > ONSET_DB
                && near.into_iter().all(|other| (rises[other], step) <= (rises[step], other))
        };
        (0..rises.len()).filter(is_peak).collect()
    }

    /// Whether the pitch of voices is audible, spread over several bands, and rises and falls within a second.
    pub fn has_syllables(&self) -> bool {
        let is_spread = |power: &Power| {
            let least = (highest(power.bands) * 1e-3).max(1e-8);
            power.bands[VOICE].iter().filter(|&&band| band > least).count() >= 3
        };
        self.0.chunks(STEPS).any(|second| {
            let level = |steps: &[Power]| decibels(steps.iter().flat_map(|power| &power.bands[VOICE]).sum());
            let levels: Vec<f32> = second.windows(5).map(level).collect();
            let (top, middle) = (highest(levels.iter().copied()), median(levels.iter().copied()));
            let low = median(levels.iter().copied().filter(|&level| level <= middle));
            top - low > 5.0 && second.iter().filter(|power| is_spread(power)).count() >= 10
        })
    }
}
