//! How far a whole command has got, estimated from its stages.
//!
//! The agent decides what to do as it goes, so the stages are not known beforehand. Each therefore takes a share of
//! what is left. The estimate never falls, and never reaches 100%.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, HumanDuration};

use crate::progress::Unit;

/// A stage's time left is given once it has run for this long, and while it has this long to go.
const WORTH_TELLING: Duration = Duration::from_secs(3);

/// The share of the remaining time that a stage usually takes.
fn usual_share(label: &str, unit: Unit) -> f64 {
    match label {
        _ if unit == Unit::Bytes => 0.0,
        _ if label.starts_with("preparing") => 0.0,
        "counting frames" | "finding cuts" | "reading masks" | "checking tracks" => 0.03,
        "writing masks" | "writing the worst items' pages" => 0.4,
        "tracking" | "following points" | "writing the overlay" => 0.7,
        "exporting" | "scoring" | "drawing the items" | "saving frames" => 0.9,
        _ => 0.2,
    }
}

struct Stage {
    label: String,
    unit: Unit,
    done: u64,
    total: u64,
    /// When it began, and how much was done already, as of a resumed download.
    started: Instant,
    done_at_start: u64,
    /// The part of the whole that it stands for.
    weight: f64,
}

impl Stage {
    fn time_left(&self, now: Instant) -> Option<Duration> {
        let elapsed = now.saturating_duration_since(self.started);
        let timed = self.done.checked_sub(self.done_at_start).filter(|&timed| timed > 0)?;
        let left = elapsed.mul_f64((self.total - self.done) as f64 / timed as f64);
        (elapsed.min(left) >= WORTH_TELLING).then_some(left)
    }
}

#[derive(Default)]
pub struct Tally {
    /// From 0 to 1.
    done: f64,
    /// The stages under way, the innermost last.
    open: Vec<Stage>,
    /// How often each stage has begun.
    turns: HashMap<String, u32>,
}

impl Tally {
    pub fn advance(&mut self, label: &str, unit: Unit, done: u64, total: u64) {
        if let Some(stage) = self.open.iter_mut().rfind(|stage| stage.label == label) {
            self.done += stage.weight * done.saturating_sub(stage.done) as f64 / total.max(1) as f64;
            (stage.done, stage.total) = (done, total);
            return;
        }
        let turn = self.turns.entry(label.to_owned()).or_default();
        *turn += 1;
        // A long video repeats its stages for each part, which must leave room for the later ones.
        let share = usual_share(label, unit) / f64::from(*turn).powi(2);
        let promised: f64 =
            self.open.iter().map(|it| it.weight * (it.total - it.done) as f64 / it.total.max(1) as f64).sum();
        let weight = share * (1.0 - self.done - promised);
        let started = Instant::now();
        self.open.push(Stage {
            label: label.to_owned(),
            unit,
            done,
            total,
            started,
            done_at_start: done,
            weight,
        });
    }

    pub fn end(&mut self, label: &str) {
        self.open.retain(|stage| stage.label != label);
    }

    /// Whether nothing has been counted but downloads and preparations, and those have ended.
    pub fn is_idle(&self) -> bool {
        self.open.is_empty() && self.done == 0.0
    }

    /// Before the work itself has begun, that of the download or preparation under way.
    pub fn percent(&self) -> u64 {
        let preparing = self.open.last().filter(|stage| self.done + stage.weight == 0.0);
        preparing.map_or((100.0 * self.done) as u64, |stage| 100 * stage.done / stage.total.max(1)).min(99)
    }

    /// Such as "34%: detecting 12/40, about 8 seconds more".
    pub fn line(&self, now: Instant) -> String {
        let mut line = format!("{}%", self.percent());
        let Some(stage @ Stage { label, done, total, .. }) = self.open.last() else { return line };
        line += &match stage.unit {
            // A stage may run on past the total that it expected.
            _ if done >= total => format!(": {label}"),
            Unit::Bytes => format!(": {label} {}/{}", DecimalBytes(*done), DecimalBytes(*total)),
            Unit::Frames | Unit::Items => format!(": {label} {done}/{total}"),
        };
        line.extend(stage.time_left(now).map(|left| format!(", about {} more", HumanDuration(left))));
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_and_nested_stages_make_one_rising_figure_that_leaves_room_for_the_rest() {
        let (mut tally, mut percents) = (Tally::default(), Vec::new());
        let later = Instant::now() + Duration::from_secs(3600);
        tally.advance("following", Unit::Frames, 0, 12);
        for part in 1..=12 {
            for done in 0..=4 {
                tally.advance("detecting", Unit::Frames, done, 4);
                percents.push(tally.percent());
            }
            assert!(tally.line(later).ends_with("%: detecting"), "{}", tally.line(later));
            tally.end("detecting");
            tally.advance("following", Unit::Frames, part, 12);
        }
        tally.end("following");
        assert!(percents.is_sorted() && (20..60).contains(&tally.percent()), "{percents:?}");
        tally.advance("tracking", Unit::Frames, 0, 40);
        tally.advance("tracking", Unit::Frames, 10, 40);
        assert!(
            tally.line(later).ends_with("%: tracking 10/40, about 3 hours more"),
            "{}",
            tally.line(later)
        );
    }

    #[test]
    fn a_download_shows_its_own_progress_and_leaves_no_bar() {
        let mut tally = Tally::default();
        tally.advance("fetching detr", Unit::Bytes, 500, 2000);
        assert_eq!(tally.line(Instant::now()), "25%: fetching detr 500 B/2.00 kB");
        tally.end("fetching detr");
        assert!(tally.is_idle());
    }
}
