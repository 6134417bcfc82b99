//! Follows the container that an object went out of sight in, to where that ends up.

use std::ops::Range;

use serde_json::{Value, json};

use super::QuestionState;
use super::claims::nearness;
use crate::Result;
use crate::context::{Context, Limits};
use crate::geometry::{Trajectory, highest};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::judges::{Picked, record};
use crate::query::{Count, Selector};

/// A container hides an object if it covers this share of the object's last box, within so many samples.
const LEAST_COVER: f32 = 0.3;
const SAMPLES: usize = 3;

/// The container that covers the last place of the `object` once that is gone, and the share that it covers.
fn holder(object: &Trajectory, containers: &[&Trajectory]) -> Option<(usize, f32)> {
    let last = object.points.last()?;
    let cover = |container: &&Trajectory| {
        let later = container.points.iter().filter(|point| point.time_s > last.time_s).take(SAMPLES);
        highest(later.map(|point| point.rect.intersection(last.rect).area() / last.rect.area().max(1.0)))
    };
    containers
        .iter()
        .map(cover)
        .enumerate()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .filter(|(_, cover)| *cover >= LEAST_COVER)
}

/// From 0 for the leftmost of the `containers` at their ends to 1 for the rightmost.
fn place(containers: &[&Trajectory], own: usize) -> f32 {
    let end = |path: &Trajectory| path.points.last().map_or(0.0, |point| point.centre.0);
    let to_the_left = containers.iter().filter(|other| end(other) < end(containers[own])).count();
    if containers.len() == 1 {
        return end(containers[own]) / containers[own].picture.width as f32;
    }
    to_the_left as f32 / (containers.len() - 1) as f32
}

/// Tests the claims about the place of the container that hides a `pick`.
pub(super) fn hidden(
    context: &Context,
    table: &mut Instances,
    asked: &mut QuestionState,
    pick: CandidateId,
    span: &Range<FrameIndex>,
) -> Result<Value> {
    let noun = asked.query.ask.noun().unwrap_or("container").to_owned();
    let mut selector = Selector::verbatim(&noun);
    selector.0[0].count = Count::All;
    let picked = Picked::of(context, table, &selector, &noun, span, Limits::default())?;
    let (object, containers) =
        (&table[pick].path, Vec::from_iter(picked.verdict.picks().into_iter().map(|one| &table[one].path)));
    let mut data = json!(record(context, table, &picked.verdict)?);
    (data["name"], data["events"], data["claims"]) = (json!(noun), json!([]), json!([]));
    let note = |case, words: &str| context.client.phrase("ask/notes", case, json!({ "words": words }));
    let Some((own, cover)) = holder(object, &containers) else {
        asked.give_up(context.clip.times(span), note("unclear", &asked.question.text)?);
        return Ok(data);
    };
    let last_moment = |path: &Trajectory| {
        let frame =
            context.clip.video.frame_at(path.points.last().map_or(0.0, |point| f64::from(point.time_s)));
        context.clip.times(&(frame..frame + 1))
    };
    asked.cite(last_moment(object), note("hides", &asked.topic)?);
    asked.cite(last_moment(containers[own]), note("holder", &noun)?);
    let (trust, place) = (cover.sqrt() * containers[own].coverage(), place(&containers, own));
    let value = |claim: &Selector| trust * nearness(claim, [place, 0.5]).unwrap_or(0.0);
    asked.weigh("side", asked.claims.iter().map(value).collect())?;
    Ok(data)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::{Affine, Mask, Rect, Size};

    fn track(side: f32, xs: [Option<f32>; 6]) -> Trajectory {
        let size = Size::new(400, 200);
        let square = |x| Mask::from_fn_within(size, Rect::around((x, 100.0), side, side), |_, _| true);
        let masks = xs.map(|x| x.map_or(Mask::empty(size), square));
        Trajectory::new(size, &[0.0, 1.0, 2.0, 3.0, 4.0, 5.0], &masks, &[true; 6], &[Affine::IDENTITY; 5])
    }

    #[test]
    fn the_cup_that_covered_a_bead_is_followed_through_a_swap() {
        let cups =
            [[40.0, 40.0, 90.0, 90.0, 250.0, 340.0], [200.0; 6], [340.0, 340.0, 340.0, 340.0, 150.0, 60.0]];
        let cups = cups.map(|xs| track(60.0, xs.map(Some)));
        let (cups, bead) =
            (Vec::from_iter(&cups), track(12.0, [Some(90.0), Some(90.0), None, None, None, None]));
        assert_eq!((holder(&bead, &cups), place(&cups, 0)), (Some((0, 1.0)), 1.0));
        assert_eq!(holder(&track(12.0, [Some(90.0); 6]), &cups), None);
    }
}
