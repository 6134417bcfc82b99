//! Progress and messages on stderr: bars on a terminal, a few plain lines elsewhere.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use crate::progress::{Unit, Watcher};

/// Without a terminal, a stage reports this often.
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);

/// Text with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', " ")
}

/// A closed stderr is no reason to stop working.
fn print(line: &str) {
    writeln!(std::io::stderr(), "{}", printable(line)).ok();
}

pub fn complain(message: &str) {
    print(&format!("referent: {}", message.replace('\n', " ")));
}

#[derive(Default)]
pub struct Terminal {
    all: MultiProgress,
    /// Each stage's bar, and when it last printed a plain line.
    stages: Mutex<HashMap<String, (ProgressBar, Instant)>>,
}

impl Terminal {
    fn bar(&self, label: &str, unit: Unit, total: u64) -> ProgressBar {
        let count = if unit == Unit::Bytes { "{bytes}/{total_bytes}" } else { "{pos}/{len}" };
        let style = ProgressStyle::with_template(&format!("{{msg:24}} {{bar:30}} {count}, {{eta}} left"));
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        self.all.add(ProgressBar::new(total).with_style(style).with_message(printable(label)))
    }
}

impl Watcher for Terminal {
    fn advanced(&self, label: &str, unit: Unit, done: u64, total: u64) {
        let mut stages = self.stages.lock().unwrap_or_else(PoisonError::into_inner);
        let (bar, printed) =
            stages.entry(label.to_owned()).or_insert_with(|| (self.bar(label, unit, total), Instant::now()));
        bar.set_position(done);
        if self.all.is_hidden() && printed.elapsed() >= PLAIN_INTERVAL {
            *printed = Instant::now();
            print(&format!(
                "{label}: {}%, about {} left",
                100 * done / total.max(1),
                HumanDuration(bar.eta())
            ));
        }
    }

    fn ended(&self, label: &str) {
        if let Some((bar, _)) = self.stages.lock().unwrap_or_else(PoisonError::into_inner).remove(label) {
            bar.finish_and_clear();
            self.all.remove(&bar);
        }
    }

    fn said(&self, line: &str) {
        self.all.suspend(|| print(line));
    }
}
