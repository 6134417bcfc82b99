//! Options that are numbers, or ranges of them.

use super::QuestionState;
use crate::calibration::answers::A_MISS;
use crate::selectors::words;

const NUMBERS: &str = "zero/no/none/never one/once/single two/twice/both three/thrice four five six seven eight nine ten \
    eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty";

/// In digits or as a word.
pub fn number(word: &str) -> Option<usize> {
    word.parse()
        .ok()
        .or_else(|| NUMBERS.split(' ').position(|names| names.split('/').any(|name| name == word)))
}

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

impl QuestionState {
    pub(super) fn score_by_number(&mut self, count: usize) {
        let misses = self.choices.iter().map(|option| miss(option, count));
        self.add_scores(misses.map(|miss| -A_MISS * miss.unwrap_or(3).min(50) as f32).collect());
    }

    /// A time is scored by its share of error, and only where options are times too.
    pub(super) fn score_by_seconds(&mut self, seconds: f64) {
        let error = |option: &String| {
            let unit = if words(option).iter().any(|word| word.starts_with("min")) { 60.0 } else { 1.0 };
            let (units, whole) = (seconds / unit, (seconds / unit).round());
            let miss =
                miss(option, whole as usize)? as f64 + if unit > 1.0 { (units - whole).abs() } else { 0.0 };
            Some((-10.0 * miss * unit / (seconds + 1.0)) as f32)
        };
        let errors = Vec::from_iter(self.choices.iter().map(error));
        if errors.iter().flatten().count() > 1 {
            self.add_scores(errors.into_iter().map(|error| error.unwrap_or(-5.0)).collect());
        }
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
