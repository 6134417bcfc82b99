//! What the cues about sound measure, over the sounds that an object may have made.

use super::facts::{CandidateFacts, Heard};
use super::measure::{self, Series};
use super::selector::{Cue, Manner, Order, Rank, Target, Test};
use crate::calibration::heard::CREDIBLE;
use crate::geometry::{Period, highest};

/// The sounds that bear on a cue, each with the probability that it is this object's and as the cue says.
fn bearing<'a>(cue: &'a Cue, contender: &'a CandidateFacts) -> impl Iterator<Item = (&'a Heard, f32)> {
    let is_during = move |heard: &&Heard| {
        // A sound that only just reaches into the period does not count.
        let inset = (heard.to_s - heard.from_s) / 4.0;
        let edge = if cue.period == Period::Start { heard.from_s + inset } else { heard.to_s - inset };
        contender.path.is_during(edge, cue.period)
    };
    let fit =
        |heard: &Heard| cue.test.quoted().and_then(|words| heard.fits.get(words).copied()).unwrap_or(1.0);
    contender.sounds.iter().flatten().filter(is_during).map(move |heard| (heard, heard.share * fit(heard)))
}

/// Its own sounds: those that fit about as well as its best.
fn credited<'a>(cue: &'a Cue, contender: &'a CandidateFacts) -> Vec<&'a Heard> {
    let least = CREDIBLE.max(0.4 * sounding(cue, contender));
    let own = bearing(cue, contender).filter(|(heard, fit)| *fit >= least && heard.is_its_own());
    own.map(|(heard, _)| heard).collect()
}

/// The probability that an object makes the sound that a cue speaks of.
fn sounding(cue: &Cue, contender: &CandidateFacts) -> f32 {
    highest(bearing(cue, contender).map(|(_, fit)| fit)).max(0.0)
}

/// For how long it is credited with that sound.
pub(super) fn seconds(cue: &Cue, contender: &CandidateFacts) -> f32 {
    credited(cue, contender).iter().map(|heard| heard.to_s - heard.from_s).sum()
}

/// The probability that a cue's demand for sound, or for silence, is met.
pub(super) fn holds(cue: &Cue, contender: &CandidateFacts) -> f32 {
    match (cue.needs_sound(), is_ranking(cue)) {
        (true, _) => sounding(cue, contender),
        (false, true) => 1.0,
        (false, false) => 1.0 - sounding(cue, contender),
    }
}

pub(super) fn is_ranking(cue: &Cue) -> bool {
    matches!(cue.test, Test::Sounds(Some(_))) || (cue.order.is_some() && cue.test != Test::Silent)
}

/// The probability that an object makes every sound that a target must; `None` if it need not or nothing was heard.
pub fn audibility(target: &Target, contender: &CandidateFacts) -> Option<f32> {
    let needed = target.cues.iter().filter(|cue| cue.needs_sound() && contender.sounds.is_some());
    needed.map(|cue| sounding(cue, contender)).reduce(f32::min)
}

/// The measure that a cue ranks by, which an object without sounds of its own lacks.
pub(super) fn series(cue: &Cue, contender: &CandidateFacts) -> Series {
    let own = credited(cue, contender);
    if own.is_empty() {
        return Series::default();
    }
    let length_s = seconds(cue, contender).max(0.01);
    let usual = |measure: &dyn Fn(&Heard) -> f32| {
        own.iter().map(|heard| measure(heard) * (heard.to_s - heard.from_s)).sum::<f32>() / length_s
    };
    let start_s = -highest(own.iter().map(|heard| -heard.from_s));
    let Test::Sounds(Some(manner)) = cue.test else {
        // Of two that sound until the end, the last is the one that began later.
        let end_s = highest(own.iter().map(|heard| heard.to_s)) + 0.2 * start_s;
        return Series(vec![(0.0, -10.0 * if cue.order == Some(Order::Last) { end_s } else { start_s })]);
    };
    let measure = match manner {
        Manner::Loud | Manner::Quiet => 10.0 * usual(&|heard| 10_f32.powf(heard.level_db / 10.0)).log10(),
        Manner::Long | Manner::Brief => length_s.ln() / 0.1,
        Manner::Fast | Manner::Slow => (usual(&|heard| heard.onset_rate) + 0.3).ln() / 0.1,
        Manner::High | Manner::Low => usual(&|heard| heard.pitch_hz.ln()) / 0.08,
        // Where the channels do not tell, a sound comes from where its source is.
        Manner::Right | Manner::Left => {
            let place = measure::rank(Rank::Right, contender.path, cue.period, &[]).mean().unwrap_or(0.0);
            usual(&|heard| heard.side.unwrap_or(0.0)) / 0.1 + 0.1 * place
        }
    };
    let is_least =
        matches!(manner, Manner::Quiet | Manner::Brief | Manner::Slow | Manner::Low | Manner::Left);
    Series(vec![(0.0, if is_least { -measure } else { measure })])
}
