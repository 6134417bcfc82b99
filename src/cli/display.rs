//! Progress and messages on stderr: one bar on a terminal, a few plain lines elsewhere.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::tally::Tally;
use crate::progress::{Unit, Watcher};

/// Without a terminal, progress is reported this often.
const PLAIN_INTERVAL: Duration = Duration::from_secs(10);

/// Shared by the whole process, since every message has to make way for it.
static BAR: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn bar() -> MutexGuard<'static, Option<ProgressBar>> {
    BAR.lock().unwrap_or_else(PoisonError::into_inner)
}

fn new_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:24} {elapsed:>3} {wide_msg}");
    let bar = ProgressBar::new(100).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.enable_steady_tick(Duration::from_secs(1));
    bar
}

pub fn clear_bar() {
    bar().take().inspect(|bar| bar.finish_and_clear());
}

/// Text with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    text.replace(|letter: char| letter.is_control() && letter != '\n', " ")
}

fn print(line: &str) {
    // A closed stderr is no reason to stop working.
    let write = || drop(writeln!(std::io::stderr(), "{}", printable(line)));
    bar().as_ref().map_or_else(write, |bar| bar.suspend(write));
}

pub fn complain(message: &str) {
    print(&format!("referent: {}", message.replace('\n', " ")));
}

#[derive(Default)]
pub struct Terminal(Mutex<Shown>);

#[derive(Default)]
struct Shown {
    tally: Tally,
    last_plain_line: Option<Instant>,
}

impl Terminal {
    fn shown(&self) -> MutexGuard<'_, Shown> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Draws the bar, and tells whether anyone can see it.
fn draw(percent: u64, line: &str) -> bool {
    let mut bar = bar();
    let bar = bar.get_or_insert_with(new_bar);
    bar.set_position(percent);
    bar.set_message(printable(line));
    !bar.is_hidden()
}

impl Watcher for Terminal {
    fn advanced(&self, label: &str, unit: Unit, done: u64, total: u64) {
        let (mut shown, now) = (self.shown(), Instant::now());
        shown.tally.advance(label, unit, done, total);
        let line = shown.tally.line(now);
        let is_due = now - *shown.last_plain_line.get_or_insert(now) >= PLAIN_INTERVAL;
        if !draw(shown.tally.percent(), &line) && is_due {
            shown.last_plain_line = Some(now);
            print(&line);
        }
    }

    fn ended(&self, label: &str) {
        let mut shown = self.shown();
        shown.tally.end(label);
        if shown.tally.is_idle() {
            clear_bar();
        } else {
            draw(shown.tally.percent(), &shown.tally.line(Instant::now()));
        }
    }

    fn said(&self, line: &str) {
        print(line);
    }
}
