//! Counts things by tracking them, so that one which comes and goes is counted once.

use std::ops::Range;

use serde_json::{Value, json};

use super::numbers::closeness;
use super::{Counted, QuestionState};
use crate::Result;
use crate::context::{Context, Limits};
use crate::geometry::highest;
use crate::ids::FrameIndex;
use crate::instances::Instances;
use crate::judges::{Picked, record};
use crate::moments::Span;
use crate::query::{Ask, Count, Moment, Selector, direction, stays};

/// Stays must overlap for longer to be at the same time.
const INSTANT_S: f64 = 0.01;
/// What each counted thing adds to the variance of the count, since it may be two or half of one.
const EACH: f32 = 0.1;
/// A free count's confidence is its share among the numbers up to so many beyond it.
const RIVAL_COUNTS: usize = 4;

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

/// Counts what `selector` means in `span`. `words` describe those things.
pub fn count(
    context: &Context,
    table: &mut Instances,
    asked: &mut QuestionState,
    selector: &Selector,
    words: &str,
    span: &Range<FrameIndex>,
) -> Result<Value> {
    let context = &Context { threshold: context.threshold.or(Some(0.5)), ..context.clone() };
    let (mut all, within) = (selector.clone(), context.clip.times(span));
    all.0.iter_mut().for_each(|target| target.count = Count::All);
    let picked =
        Picked::of(context, table, &all, words, span, Limits { is_literal: true, ..Limits::default() })?;
    let spans = |pick| {
        Vec::from_iter(stays(&table[pick].path).into_iter().filter_map(|stay| Span::of(stay, within, 1.0)))
    };
    let mut picks = picked.verdict.picks();
    picks.retain(|&pick| !spans(pick).is_empty());
    picks.sort_by(|&a, &b| spans(a)[0].start_s.total_cmp(&spans(b)[0].start_s));
    let stays = Vec::from_iter(picks.iter().map(|&pick| spans(pick)));
    let mut data = json!(record(context, table, &picked.verdict)?);
    let moments = [Moment::InAll, Moment::AtOnce, Moment::AtStart, Moment::AtEnd];
    for (key, moment) in ["count", "at_once", "at_start", "at_end"].into_iter().zip(moments) {
        data[key] = json!(counted(&stays, moment, within).len());
    }
    (data["from_s"], data["to_s"]) = (json!(within.0), json!(within.1));

    let members = counted(&stays, asked.query.moment, within);
    asked.counted.clear();
    for (number, &at) in (1..).zip(&members) {
        let (row, label) = (&table[picks[at]], picked.name(table, picks[at])?.to_owned());
        let (start_s, end_s) = (stays[at][0].start_s, stays[at][stays[at].len() - 1].end_s);
        let direction = direction(&row.path).to_owned();
        asked.cite((start_s, end_s), format!("{number}: {label}, {direction}"));
        asked.counted.push(Counted { instance: row.id.clone(), label, start_s, end_s, direction });
    }
    if *selector != asked.query.subject {
        return Ok(data);
    }
    if members.is_empty() {
        asked.is_denied = true;
        asked.cite(within, asked.note(context, "none")?);
    }
    let best = highest(picked.verdict.judged.iter().map(|judged| judged.score)).max(1e-3);
    let doubts = picked.verdict.judged.iter().map(|judged| judged.score / best * (1.0 - judged.score / best));
    let unboxed = f32::from(!picked.kind.is_boxed()) + 1.0
        - picked.verdict.presence.map_or(1.0, |p| (2.0 * p - 1.0).abs());
    let spread = (doubts.sum::<f32>() + EACH * (1 + members.len()) as f32 + 2.0 * unboxed).sqrt();
    match asked.query.ask {
        Ask::Compare(comparison, number) => {
            let holds = |count: usize| comparison.holds(count, number);
            // How many more or fewer it would take to give the other answer.
            let others = [number.saturating_sub(1), number, number.saturating_add(1), members.len() + 1]
                .into_iter()
                .filter(|count| holds(*count) != holds(members.len()));
            let margin = others.map(|count| count.abs_diff(members.len())).min().unwrap_or(usize::MAX);
            let sign = if holds(members.len()) { 1.0 } else { -1.0 };
            asked.affirm("count", -sign * closeness(margin, spread))?;
        }
        Ask::Count => {
            asked.weigh_number("count", members.len(), spread)?;
            if asked.query.moment == Moment::InAll {
                asked.weigh_number("count at once", counted(&stays, Moment::AtOnce, within).len(), spread)?;
            }
            let weight = asked.weights.of("count")?;
            let odds = |other: usize| (weight * closeness(other.abs_diff(members.len()), spread)).exp();
            asked.propose(
                members.len().to_string(),
                1.0 / (0..members.len() + RIVAL_COUNTS).map(odds).sum::<f32>(),
            );
        }
        _ => {}
    }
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
