//! How well a claim about one known object agrees with its track.

use super::language::{Cue, Rank, Target, Test};
use super::measure;
use crate::geometry::{Trajectory, mean};

fn agreement(cue: &Cue, path: &Trajectory) -> Option<f32> {
    let place = |axis: usize, expected: f32| {
        let shares = path.during(cue.period).iter().map(|point| {
            [point.centre.0 / path.picture.width as f32, point.centre.1 / path.picture.height as f32][axis]
        });
        // Further towards an edge is only more on that side.
        let off = mean(shares)? - expected;
        Some(1.5 - 10.0 * if expected == 0.5 { off.abs() } else { off * (0.5 - expected).signum() })
    };
    let agreement = match cue.test {
        Test::Event(event) => Some(measure::event(event, path, cue.period).log_strength()),
        Test::Rank(Rank::Left) => place(0, 0.22),
        Test::Rank(Rank::Middle) => place(0, 0.5),
        Test::Rank(Rank::Right) => place(0, 0.78),
        Test::Rank(Rank::Top) => place(1, 0.22),
        Test::Rank(Rank::Bottom) => place(1, 0.78),
        _ => None,
    }?;
    Some(if cue.negated { -agreement } else { agreement })
}

impl Target {
    /// The place that it claims, from 0 for the left to 1 for the right.
    pub fn side(&self) -> Option<f32> {
        let sides = [Rank::Left, Rank::Middle, Rank::Right].map(Test::Rank);
        self.cues
            .iter()
            .find_map(|cue| sides.iter().position(|side| *side == cue.test))
            .map(|at| at as f32 / 2.0)
    }

    /// Above 0 when its cues hold of `path`; `None` when none can be told from one track alone.
    pub fn agreement(&self, path: &Trajectory) -> Option<f32> {
        self.cues.iter().filter_map(|cue| agreement(cue, path)).reduce(f32::min)
    }
}
