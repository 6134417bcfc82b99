//! How long the rest of a run will take, from the items that it has done.

use std::collections::HashSet;
use std::time::Duration;

use indicatif::HumanDuration;

/// Items that take about as long as each other.
#[derive(Default)]
struct Group {
    left: usize,
    timed: usize,
    seconds: f64,
}

impl Group {
    fn mean_seconds(&self) -> Option<f64> {
        (self.timed > 0).then(|| self.seconds / self.timed as f64)
    }
}

/// A video's first item finds its objects, and later ones reuse them, so the two are timed apart.
pub struct Pace {
    first: Group,
    later: Group,
    begun_videos: HashSet<String>,
    jobs: usize,
}

impl Pace {
    pub fn new(videos: usize, items: usize, jobs: usize) -> Self {
        Self {
            first: Group { left: videos, ..Group::default() },
            later: Group { left: items - videos, ..Group::default() },
            begun_videos: HashSet::new(),
            jobs: jobs.min(videos).max(1),
        }
    }

    /// Counts an item. One that failed or needed no work has no `seconds`, since it says nothing of the others.
    pub fn count(&mut self, video: &str, seconds: Option<f64>) {
        let group =
            if self.begun_videos.insert(video.to_owned()) { &mut self.first } else { &mut self.later };
        group.left -= 1;
        if let Some(seconds) = seconds {
            group.timed += 1;
            group.seconds += seconds;
        }
    }

    /// Such as "about 2 hours left". Until a later item has been timed, each counts as a first one.
    pub fn time_left(&self) -> Option<String> {
        let (first, later) = (self.first.mean_seconds(), self.later.mean_seconds());
        let seconds = first.or(later)? * self.first.left as f64 + later.or(first)? * self.later.left as f64;
        let left = Duration::try_from_secs_f64(seconds / self.jobs as f64).ok()?;
        let word = if later.is_none() && self.later.left > 0 { "up to" } else { "about" };
        (left.as_secs() > 0).then(|| format!("{word} {} left", HumanDuration(left)))
    }
}

#[cfg(test)]
mod tests {
    use super::Pace;

    #[test]
    fn the_second_item_corrects_the_estimate_and_a_failure_does_not() {
        let mut pace = Pace::new(11, 112, 1);
        assert_eq!(pace.time_left(), None);
        pace.count("a", Some(100.0));
        assert_eq!(pace.time_left().unwrap(), "up to 3 hours left");
        pace.count("a", Some(2.0));
        assert_eq!(pace.time_left().unwrap(), "about 20 minutes left");
        pace.count("a", None);
        assert_eq!(pace.time_left().unwrap(), "about 20 minutes left");
    }
}
