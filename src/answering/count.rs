//! Counts things by tracking them, so that one which comes and goes is counted once.

use std::ops::Range;

use serde_json::{Value, json};

use super::{Approach, QuestionState};
use crate::Result;
use crate::grounding::{Context, identify, record};
use crate::ids::FrameIndex;
use crate::selectors::{Selector, words};

const NUMBERS: &str = "zero/no/none/never one/once/single two/twice/both three/thrice four five six seven eight nine ten \
    eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty";

/// How far `count` is from what an option allows: "3", "two or three", "more than five".
fn miss(option: &str, count: usize) -> Option<usize> {
    let words = words(&option.replace('-', " "));
    let number = |word: &String| {
        word.parse()
            .ok()
            .or_else(|| NUMBERS.split(' ').position(|names| names.split('/').any(|name| name == word)))
    };
    let numbers: Vec<usize> = words.iter().filter_map(number).collect();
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
        let misses = self.question.options.iter().map(|option| miss(option, count));
        self.add_scores(misses.map(|miss| -1.5 * miss.unwrap_or(3).min(50) as f32).collect());
        self.guess = Some(count.to_string());
    }
}

/// Counts what `selector` means in `span`, apart from the task's own candidates.
pub fn count(
    context: &Context,
    asked: &mut QuestionState,
    selector: &Selector,
    span: &Range<FrameIndex>,
) -> Result<Value> {
    let (context, mut candidates) =
        (&Context { threshold: Some(0.5), ..context.clone() }, context.candidates());
    let verdict = identify(context, &mut candidates, selector, span, Vec::new())?;
    let (picks, mut data) = (verdict.picks(), json!(record(context, &candidates, &verdict)?));
    let seen_s =
        || picks.iter().flat_map(|&pick| &candidates[pick].path.points).map(|point| f64::from(point.time_s));
    let times = seen_s().reduce(f64::min).zip(seen_s().reduce(f64::max));
    let times = times.unwrap_or(context.clip.times(&context.clip.range));
    (data["count"], data["from_s"], data["to_s"]) = (json!(picks.len()), json!(times.0), json!(times.1));
    asked.cite(
        times,
        context.client.prompts.render("observations/count", &data)?.lines().next().unwrap_or_default(),
    );
    if asked.approach() == Some(Approach::Count) {
        asked.score_by_number(picks.len());
    }
    Ok(data)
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
