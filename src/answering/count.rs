//! Counts things by tracking them, so that one which comes and goes is counted once.

use std::ops::Range;

use serde_json::{Value, json};

use super::{Approach, Moment, QuestionState};
use crate::Result;
use crate::calibration::answers::DENIED;
use crate::calibration::count::*;
use crate::geometry::{Change, highest};
use crate::grounding::{Context, Picked, Span, record};
use crate::ids::FrameIndex;
use crate::selectors::Selector;

/// Those of the `stays` that are counted at a `moment` of the span `within`.
fn counted(stays: &[Vec<Span>], moment: Moment, within: (f64, f64)) -> Vec<usize> {
    let at = |time_s: f64| {
        let is_there =
            |one: &usize| stays[*one].iter().any(|stay| (stay.start_s..stay.end_s).contains(&time_s));
        Vec::from_iter((0..stays.len()).filter(is_there))
    };
    match moment {
        Moment::InAll => (0..stays.len()).collect(),
        Moment::AtStart => at(within.0 + INSTANT_S),
        Moment::AtEnd => at(within.1 - INSTANT_S),
        Moment::AtOnce => {
            let each = stays.iter().flatten().map(|stay| at(stay.start_s + INSTANT_S));
            each.max_by_key(Vec::len).unwrap_or_default()
        }
    }
}

/// Counts what `selector` means in `span`. `words` are those that it was read from.
pub fn count(
    context: &Context,
    asked: &mut QuestionState,
    (selector, words): (&Selector, &str),
    span: &Range<FrameIndex>,
) -> Result<Value> {
    let context = &Context { threshold: context.threshold.or(Some(0.5)), ..context.clone() };
    let (picked, within) = (Picked::of(context, selector, words, span)?, context.clip.times(span));
    let query = asked.query.as_ref().filter(|query| query.approach == Approach::Count);
    let (change, moment) = (query.and_then(|query| query.change), query.map(|query| query.moment));
    let (mut fitting, mut sure) = (Vec::new(), 1.0_f32);
    let best = highest(picked.verdict.judged.iter().map(|judged| judged.score)).max(1e-3);
    for judged in &picked.verdict.judged {
        let spans = picked.spans_of(judged.candidate, change.unwrap_or(Change::Shown));
        let happens = change.map_or(1.0, |_| highest(spans.iter().map(|span| span.score)).max(0.0));
        let counts = judged.score / best * happens;
        sure *= if picked.verdict.picks().is_empty() { 1.0 } else { counts.max(1.0 - counts) };
        if judged.picked && happens >= 0.5 {
            fitting.push((picked.spans_of(judged.candidate, Change::Shown), judged.candidate));
        }
    }
    fitting.retain(|(stays, _)| !stays.is_empty());
    fitting.sort_by(|a, b| a.0[0].start_s.total_cmp(&b.0[0].start_s));
    let (stays, numbers): (Vec<_>, Vec<_>) = fitting.into_iter().unzip();
    let mut data = json!(record(context, &picked.candidates, &picked.verdict)?);
    let moments = [Moment::InAll, Moment::AtOnce, Moment::AtStart, Moment::AtEnd];
    for (key, moment) in ["count", "at_once", "at_start", "at_end"].into_iter().zip(moments) {
        data[key] = json!(counted(&stays, moment, within).len());
    }
    (data["from_s"], data["to_s"]) = (json!(within.0), json!(within.1));

    let members = counted(&stays, moment.unwrap_or_default(), within);
    for (number, &at) in (1..).zip(&members) {
        let times = (stays[at][0].start_s, stays[at][stays[at].len() - 1].end_s);
        asked.cite(times, format!("{number}: {}", picked.name(numbers[at])?));
    }
    let note = context.client.phrase("ask/notes", "none", json!({ "words": asked.topic() }))?;
    if moment.is_none() {
        return Ok(data);
    } else if picked.verdict.picks().is_empty() {
        asked.rest_on(picked.confidence());
    }
    // Doubts about those that are not there at the moment hardly matter.
    let share = members.len().max(1) as f32 / stays.len().max(1) as f32;
    asked.rest_on(
        if picked.kind.is_boxed() { SUREST } else { UNBOXED }
            * sure.powf(share)
            * EACH.powi(members.len() as i32),
    );
    if members.is_empty() {
        asked.is_denied = true;
        asked.cite(within, note);
    }
    match asked.query.as_ref().filter(|_| asked.is_yes_or_no()) {
        Some(query) => asked.affirm(if members.len() >= query.least { DENIED } else { -DENIED }),
        None => asked.score_by_number(members.len()),
    }
    asked.propose(members.len().to_string(), 1.0);
    Ok(data)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_in_all_at_once_and_at_either_end_differ() {
        let stay = |&(start_s, end_s): &(f64, f64)| Span { start_s, end_s, score: 1.0, heard: false };
        let stays: [&[_]; 4] = [&[(0.0, 3.0), (7.0, 8.0)], &[(3.0, 9.0)], &[(5.0, 7.5)], &[(9.0, 9.5)]];
        let stays = stays.map(|spans| Vec::from_iter(spans.iter().map(stay)));
        let moments = [Moment::InAll, Moment::AtOnce, Moment::AtStart, Moment::AtEnd];
        assert_eq!(moments.map(|moment| counted(&stays, moment, (0.0, 10.0)).len()), [4, 3, 1, 0]);
    }
}
