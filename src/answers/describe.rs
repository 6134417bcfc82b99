//! Which one a thing is, which way it goes, where it is and what colour it has: each choice is a claim about it.

use std::ops::Range;

use serde_json::{Value, json};

use super::QuestionState;
use super::claims::{agreement, on_the_ground};
use super::hidden::hidden;
use crate::Result;
use crate::context::{Context, Judged, Limits};
use crate::geometry::{Period, Trajectory, mean};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::judges::shades;
use crate::judges::{Picked, record};
use crate::query::{Ask, Attribute, Count, Moment, Selector, Target, events, words};

const CAMERA: &str = "camera";
/// So many of the likeliest candidates may be what an option names.
const RIVALS: usize = 2;

/// A few words that tell a pick from its rivals.
fn description(context: &Context, table: &Instances, picked: &Picked, pick: CandidateId) -> Result<String> {
    let name = picked.name(table, pick)?;
    let kind = context.kinds.kind(name)?;
    let (part, case) = if kind.is_person() { ("top", "person") } else { (name, "thing") };
    let colour = shades(context, table, pick, &kind, part)?.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    context.client.phrase(
        "ask/notes",
        case,
        json!({ "name": name, "colour": colour.map(|(colour, _)| colour) }),
    )
}

impl QuestionState {
    /// What a `selector` means in `span`, or its denial. Options force a pick.
    pub(super) fn things(
        &mut self,
        context: &Context,
        table: &mut Instances,
        selector: &Selector,
        span: &Range<FrameIndex>,
    ) -> Result<Picked> {
        let is_forced = !self.question.options.is_empty() && !self.is_yes_or_no();
        let context = &Context { threshold: context.threshold.filter(|_| !is_forced), ..context.clone() };
        let words =
            if *selector == self.query.subject { self.topic.clone() } else { context.describe_all(selector) };
        let mut picked = Picked::of(context, table, selector, &words, span, Limits::default())?;
        // A search has only narrowed the span, and what is not in it may be elsewhere.
        if picked.verdict.picks().is_empty() && !picked.verdict.whole {
            picked = Picked::of(context, table, selector, &words, &context.clip.range, Limits::default())?;
        }
        if picked.verdict.picks().is_empty() {
            let times = context.clip.times(&context.clip.range);
            self.deny("none", picked.confidence(), times, self.note(context, "none")?)?;
        }
        self.is_guess |= is_forced && picked.verdict.presence.is_some_and(|presence| presence < 0.5);
        Ok(picked)
    }

    /// Finds what each claim names, and then which of those the subject is.
    fn weigh_identities(
        &mut self,
        context: &Context,
        table: &mut Instances,
        span: &Range<FrameIndex>,
    ) -> Result<()> {
        let (context, subject) = (&Context { threshold: None, ..context.clone() }, &self.query.subject.0[0]);
        let mut named = Vec::new();
        for (claim, choice) in self.claims.iter().zip(&self.choices) {
            let mut target = Target { count: Count::Exactly(1), ..claim.0[0].clone() };
            if context.kinds.kind(&target.subject)?.is_anything() {
                target.subject.clone_from(&subject.subject);
            }
            let picked =
                Picked::of(context, table, &Selector(vec![target]), choice, span, Limits::default())?;
            named.push(Vec::from_iter(picked.verdict.judged.into_iter().take(RIVALS)));
        }
        let likely = named.iter().flat_map(|own| own.iter().filter(|one| 3.0 * one.score >= own[0].score));
        let mut among = Vec::from_iter(likely.map(|one| one.candidate));
        among.sort();
        among.dedup();
        let selector = Selector(vec![Target { count: Count::Exactly(1), ..subject.clone() }]);
        let meant =
            Picked::of(context, table, &selector, &self.topic, span, Limits { among, ..Limits::default() })?;
        let share = |all: &[Judged], candidate: CandidateId| {
            let own = all.iter().find(|one| one.candidate == candidate).map_or(0.0, |one| one.score);
            own / all.iter().map(|one| one.score).sum::<f32>().max(1e-6)
        };
        let overlap = |own: &Vec<Judged>| {
            let each =
                own.iter().map(|one| share(own, one.candidate) * share(&meant.verdict.judged, one.candidate));
            (each.sum::<f32>() + 0.03).ln()
        };
        self.weigh("which", named.iter().map(overlap).collect())
    }

    fn weigh_colours(
        &mut self,
        context: &Context,
        table: &Instances,
        picked: &Picked,
        pick: CandidateId,
    ) -> Result<()> {
        let (kind, looks, part) = (&picked.kind, &context.kinds.looks, self.query.ask.noun());
        let thing = part.unwrap_or(if kind.is_person() { "clothes" } else { &kind.name });
        let shades = shades(context, table, pick, kind, thing)?;
        let usual = mean(shades.iter().map(|(_, logit)| *logit)).unwrap_or(0.0);
        let logit = |choice: &String| {
            let is_named = |colour: &str| words(choice).iter().any(|word| looks.colour(word) == Some(colour));
            mean(shades.iter().filter(|(colour, _)| is_named(colour)).map(|(_, logit)| *logit))
                .unwrap_or(usual)
        };
        // A part cannot be cut out unless it is known where it lies, so the whole's colours then say less.
        let is_cut_out = part.is_none() || looks.band(&Vec::from_iter(thing.split(' '))).is_some();
        self.weigh(
            if is_cut_out { "colour" } else { "colour/part" },
            self.choices.iter().map(logit).collect(),
        )
    }
}

/// The track of each candidate over its own time in view, with how much it counts: for one thing by the probability
/// that it is meant, and for several by their size.
fn weighed_paths(table: &Instances, picked: &Picked, is_one: bool) -> Vec<(Trajectory, f32)> {
    let judged = picked.verdict.judged.iter().filter(|judged| judged.picked || is_one && judged.score > 0.02);
    let weighed = judged.filter_map(|judged| {
        let path = &table[judged.candidate].path;
        let size = if is_one { 1.0 } else { path.share_of_picture().sqrt() * path.in_view() };
        Some((
            path.between(path.points.first()?.time_s, path.points.last()?.time_s),
            size * judged.score.max(1e-3),
        ))
    });
    weighed.collect()
}

/// Tracks what a `selector` means in `span`, or the camera, and tests `claims` about it.
pub fn describe(
    context: &Context,
    table: &mut Instances,
    asked: &mut QuestionState,
    selector: &Selector,
    claims: &[Selector],
    span: &Range<FrameIndex>,
) -> Result<Value> {
    let (mut data, mut name) = (json!({ "candidates": [] }), CAMERA.to_owned());
    let is_asked = *selector == asked.query.subject && claims == asked.claims;
    let attribute = if let (Ask::Describe(attribute), true) = (&asked.query.ask, is_asked) {
        Some(attribute.clone())
    } else {
        None
    };
    let paths = if selector.0[0].subject == CAMERA {
        let mut windows = context.clip.windows();
        windows.retain(|window| window.start < span.end && span.start < window.end);
        let windows = table.open(windows)?;
        vec![(table.camera(&windows)?, 1.0)]
    } else {
        let picked = asked.things(context, table, selector, span)?;
        data = json!(record(context, table, &picked.verdict)?);
        let Some(&pick) = picked.verdict.picks().first() else {
            return Ok(context.client.prompts.render("observations/identify", data)?.into());
        };
        name = picked.name(table, pick)?.to_owned();
        match &attribute {
            Some(Attribute::Holder(_)) => return hidden(context, table, asked, pick, span),
            Some(Attribute::Colour(_)) => asked.weigh_colours(context, table, &picked, pick)?,
            Some(Attribute::Identity) if !claims.is_empty() => {
                asked.weigh_identities(context, table, span)?
            }
            Some(Attribute::Identity) => {
                let each =
                    picked.verdict.picks().into_iter().map(|pick| description(context, table, &picked, pick));
                asked.propose(each.collect::<Result<Vec<_>>>()?.join(", "), picked.confidence());
            }
            _ => {}
        }
        weighed_paths(table, &picked, selector.0[0].count == Count::Exactly(1))
    };

    let period = match asked.query.moment {
        Moment::AtStart => Period::Start,
        Moment::AtEnd => Period::End,
        Moment::InAll | Moment::AtOnce => Period::Whole,
    };
    let total: f32 = paths.iter().map(|(_, weight)| weight).sum();
    let overall = |claim: &Selector| {
        let each =
            paths.iter().filter_map(|(path, weight)| Some(agreement(claim, path, period)? * weight / total));
        each.reduce(|sum, next| sum + next)
    };
    let values = |claims: &[Selector]| claims.iter().map(|claim| overall(claim).unwrap_or(0.0)).collect();
    match attribute {
        Some(Attribute::Way) => {
            asked.weigh("way", values(claims))?;
            // Among all ways, "down" would be as good an answer as "closer".
            if !asked.question.options.is_empty() {
                asked
                    .weigh("way on the ground", values(&Vec::from_iter(claims.iter().map(on_the_ground))))?;
            }
        }
        Some(Attribute::Side) => asked.weigh("side", values(claims))?,
        _ => {}
    }
    let mut happened = Vec::new();
    if let Some((path, _)) = paths.first() {
        happened.extend(events(path).into_iter().map(|(event, _)| event));
        let times_s = || path.points.iter().map(|point| f64::from(point.time_s));
        let note = format!("{name}: {}", happened.join(", "));
        asked.cite(
            times_s().next().zip(times_s().next_back()).unwrap_or_default(),
            note.trim_end_matches([':', ' ']),
        );
    }
    data["claims"] =
        claims.iter().map(|claim| json!({ "claim": claim, "log_odds": overall(claim) })).collect();
    (data["name"], data["events"]) = (json!(name), json!(happened));
    Ok(data)
}
