//! When a thing goes from one state to another, so that opening differs from closing, and from being open.

use super::sought::Sought;
use super::{Context, Span};
use crate::Result;
use crate::calibration::switches::*;
use crate::geometry::{mean, sigmoid, spread};

/// The steps between samples at which `states` rise most, each with its rise, the greatest first.
fn rises(states: &[f32]) -> Vec<(usize, f32)> {
    let level = |part: &[f32]| mean(part.iter().copied()).unwrap_or(0.0);
    let rise = |at: usize| {
        (at, level(&states[at..(at + SIDE).min(states.len())]) - level(&states[at.saturating_sub(SIDE)..at]))
    };
    let (mut all, mut kept) = (Vec::from_iter((1..states.len()).map(rise)), Vec::<(usize, f32)>::new());
    all.sort_by(|a, b| b.1.total_cmp(&a.1));
    for (at, rise) in all {
        if (kept.is_empty() || rise > FAINT) && kept.iter().all(|(other, _)| other.abs_diff(at) > SIDE) {
            kept.push((at, rise));
        }
    }
    kept
}

/// The changes of state in and around the spans that have the thing `shown`, best first.
pub(super) fn switches(context: &Context, sought: &Sought, shown: &[Span]) -> Result<Vec<Span>> {
    let (clip, mut found) = (&context.clip, Vec::<Span>::new());
    for span in shown {
        // In one of its states it may not be recognised at all.
        let near = context.span(Some(span.start_s - MARGIN_S), Some(span.end_s + MARGIN_S))?;
        let middle = clip.video.frame_at(span.start_s.midpoint(span.end_s));
        let shot = clip.shots.iter().find(|shot| shot.contains(&middle)).unwrap_or(&near);
        let near = near.start.max(shot.start)..near.end.min(shot.end);
        let count = (clip.seconds(&near) / STEP_S) as usize;
        let frames = spread(near, count.clamp(*SAMPLES.start(), *SAMPLES.end()));
        let mut states =
            Vec::from_iter(clip.embeddings(&frames)?.iter().map(|picture| sought.state(picture)));
        if sought.brightens != 0.0 {
            for (state, frame) in states.iter_mut().zip(clip.video.read(frames.clone())) {
                let brightness = mean(frame?.image.iter().step_by(97).map(|&value| f32::from(value)));
                *state += sought.brightens * LIGHT * brightness.unwrap_or(0.0).ln_1p();
            }
        }
        for (at, rise) in rises(&states) {
            let (start_s, end_s) = clip.times(&(frames[at - 1]..frames[at] + 1));
            // A small thing hardly shows in a whole frame, but a great change of its state makes up for that.
            let score = sigmoid(SHARPNESS * (rise - A_SWITCH) + span.score.max(1e-9).ln());
            if found.iter().all(|other| other.end_s < start_s || end_s < other.start_s) {
                found.push(Span { start_s, end_s, score, heard: false });
            }
        }
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_rise_is_a_switch() {
        assert_eq!(rises(&[0.0, 0.0, 0.0, 4.0, 4.0, 4.0, 0.0, 0.0, 0.0, 3.0, 3.0]), [(3, 4.0), (9, 3.0)]);
        assert!(
            rises(&[4.0, 4.0, 4.0, 0.0, 0.0]).iter().chain(&rises(&[4.0; 6])).all(|(_, rise)| *rise <= 0.0)
        );
    }
}
