//! Options that are numbers, or ranges of them.

use super::QuestionState;
use crate::Result;
use crate::query::{number, words};

/// How far `count` is from what an option allows: "3", "two or three", "more than five".
fn miss(option: &str, count: usize) -> Option<usize> {
    let words = words(&option.replace('-', " "));
    let numbers: Vec<usize> = words.iter().filter_map(|word| number(word)).collect();
    let (mut least, mut most) = (*numbers.iter().min()?, *numbers.iter().max()?);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let strictly = usize::from(has(&["than", "over", "under"]));
    if has(&["more", "over", "least"]) || option.contains('+') {
        (least, most) = (most.saturating_add(strictly), usize::MAX);
    } else if has(&["fewer", "less", "under", "most"]) {
        (least, most) = (0, most.saturating_sub(strictly));
    }
    Some(count.abs_diff(count.clamp(least, most)))
}

/// 0 for the measured number, and less for one that is `off` it, where errors have a `spread` and a long tail.
pub(super) fn closeness(off: usize, spread: f32) -> f32 {
    -1.5 * (off.min(50) as f32 / spread).ln_1p()
}

impl QuestionState {
    /// Weighs a measured `count`, which may well be off by a `spread`.
    pub(super) fn weigh_number(&mut self, sign: &str, count: usize, spread: f32) -> Result<()> {
        let misses = self.choices.iter().map(|option| miss(option, count));
        self.weigh(sign, misses.map(|miss| closeness(miss.unwrap_or(3), spread)).collect())
    }

    /// A time is scored by its share of error, and only where options are times too.
    pub(super) fn weigh_seconds(&mut self, seconds: f64) -> Result<()> {
        let error = |option: &String| {
            let unit = if words(option).iter().any(|word| word.starts_with("min")) { 60.0 } else { 1.0 };
            let (units, whole) = (seconds / unit, (seconds / unit).round());
            let miss =
                miss(option, whole as usize)? as f64 + if unit > 1.0 { (units - whole).abs() } else { 0.0 };
            Some((-5.0 * miss * unit / (seconds + 1.0)) as f32)
        };
        let errors = Vec::from_iter(self.choices.iter().map(error));
        if errors.iter().flatten().count() > 1 {
            self.weigh("number", errors.into_iter().map(|error| error.unwrap_or(-2.5)).collect())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::miss;

    #[test]
    fn options_are_read_as_numbers_and_ranges() {
        let options =
            ["3", "Two goats.", "none", "2-4", "more than three", "3 or more", "fewer than 3", "a lot"];
        let misses = [Some(0), Some(1), Some(3), Some(0), Some(1), Some(0), Some(1), None];
        assert_eq!(options.map(|option| miss(option, 3)), misses);
    }
}
