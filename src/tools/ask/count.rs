//! Counts things by tracking them, so that one which comes and goes is counted once.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Inquiry, identify};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};
use crate::selectors::words;
use crate::tools::Context;

const NUMBERS: &str = "zero/no/none/never one/once/single two/twice/both three/thrice four five six seven eight nine ten \
    eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty";

pub struct Count;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    description: String,
    selector: String,
    from_s: Option<f64>,
    to_s: Option<f64>,
}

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

impl Inquiry<'_> {
    pub(super) fn lean_to_number(&mut self, count: usize) {
        let misses = self.question.options.iter().map(|option| miss(option, count));
        self.lean(misses.map(|miss| -1.5 * miss.unwrap_or(3).min(50) as f32).collect());
        self.guess = Some(count.to_string());
    }
}

#[async_trait]
impl<'a> Tool<Inquiry<'a>> for Count {
    const NAME: &'static str = "count";
    type Arguments = Arguments;

    fn offer(&self, inquiry: &Inquiry<'a>) -> Option<Offer> {
        inquiry
            .offer(Self::NAME, json!({ "description": inquiry.topic(), "selector": inquiry.work.selector }))
    }

    async fn call(&self, arguments: Arguments, inquiry: &mut Inquiry<'a>) -> Result<Observation, Failure> {
        let shared = inquiry.begin(Self::NAME);
        let context = Context { sentence: &arguments.description, threshold: Some(0.5), ..shared.clone() };
        let (work, seen) =
            identify(&context, &arguments.selector, (arguments.from_s, arguments.to_s)).await?;
        let picks = work.verdict.as_ref().map(|verdict| verdict.picks()).unwrap_or_default();
        let seen_s = || {
            picks
                .iter()
                .flat_map(|&pick| &work.candidates.all[pick].path.spots)
                .map(|spot| f64::from(spot.time_s))
        };
        let times = seen_s().reduce(f64::min).zip(seen_s().reduce(f64::max));
        let (count, times) = (picks.len(), times.unwrap_or(context.times(&context.range)));
        let mut data = seen.data;
        (data["count"], data["from_s"], data["to_s"]) = (json!(count), json!(times.0), json!(times.1));
        let observation = Observation::of(context.counsel.prompts, Self::NAME, data)?;
        inquiry.cite(times, observation.text.lines().next().unwrap_or_default());
        if inquiry.approach() == Some(crate::agent::Approach::Count) {
            inquiry.lean_to_number(count);
        }
        Ok(observation)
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
