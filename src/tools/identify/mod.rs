//! Tracks the candidates in a span and picks those that the sentence means.

mod by_selector;
mod by_sight;
mod presence;
mod sources;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Context, Eyes, Workspace, coarse_search};
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};
use crate::geometry::{Rle, Spot, Trajectory};
use crate::perception::Overheard;
use crate::selectors::{Selector, events};
use crate::trace::CandidateTrack;

/// With more windows in the span, one object is first looked for in those that match best.
const MOST_WINDOWS: usize = 8;

pub struct Identify;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    from_s: Option<f64>,
    to_s: Option<f64>,
    selector: Option<String>,
    #[serde(default)]
    rule_out: Vec<usize>,
}

/// What became of one candidate.
#[derive(Clone, Debug, Serialize)]
pub struct Judged {
    #[serde(skip)]
    pub candidate: usize,
    pub label: String,
    pub picked: bool,
    pub score: f32,
    pub reason: String,
}

#[derive(Clone, Default)]
pub struct Verdict {
    /// Picks first, then the nearest misses.
    pub judged: Vec<Judged>,
    /// From 0 to 1: how sure it is that anything fits. A strong model gives none.
    pub presence: Option<f32>,
    /// Parts of the sentence that nothing could check.
    pub unchecked: Vec<String>,
    /// The span was the whole input.
    pub whole: bool,
    pub ruled_out: Vec<usize>,
    /// The measures behind the verdict, for the trace.
    evidence: Vec<Value>,
}

impl Verdict {
    pub fn picks(&self) -> Vec<usize> {
        self.judged.iter().filter(|judged| judged.picked).map(|judged| judged.candidate).collect()
    }
}

/// Where to look, and what not to pick.
struct Scope {
    /// Their positions among the candidates' windows, in order of time.
    windows: Vec<usize>,
    ruled_out: Vec<usize>,
    /// What is heard, where the selector turns on it and there is sound that can be decoded.
    heard: Option<Overheard>,
}

/// What was measured of a track, in words.
fn facts(context: &Context, path: &Trajectory) -> Result<String> {
    let (Some(first), Some(last)) = (path.spots.first(), path.spots.last()) else { return Ok(String::new()) };
    let place = |spot: &Spot| {
        [spot.centre.0 / path.picture.width as f32, spot.centre.1 / path.picture.height as f32]
            .map(|share| (100.0 * share) as u32)
    };
    let events: Vec<Value> =
        events(path).into_iter().map(|(name, time_s)| json!({ "name": name, "time_s": time_s })).collect();
    let percent = 100.0 * path.share_of_picture();
    let values = json!({ "from_s": first.time_s, "to_s": last.time_s, "percent": percent, "start": place(first), "end": place(last), "events": events });
    context.counsel.prompts.render("facts", values)
}

fn report(work: &Workspace, verdict: &Verdict) -> Result<Value> {
    let context = work.context;
    let entry = |judged: &Judged| {
        let samples = work.candidates.samples(judged.candidate)?;
        let (frames, masks) = samples.iter().map(|sample| (sample.frame, Rle::encode(&sample.mask))).unzip();
        let track = json!(CandidateTrack { frames, masks });
        let mut entry = json!(judged);
        entry["number"] = json!(judged.candidate + 1);
        entry["facts"] = json!(facts(context, &work.candidates.all[judged.candidate].path)?);
        entry["track"] = json!(context.counsel.trace.store(track.to_string().as_bytes())?);
        Ok(entry)
    };
    let candidates = verdict.judged.iter().map(entry).collect::<Result<Vec<_>>>()?;
    let picks: Vec<usize> = verdict.picks().iter().map(|candidate| candidate + 1).collect();
    let Verdict { presence, unchecked, whole, evidence, .. } = verdict;
    Ok(
        json!({ "picks": picks, "candidates": candidates, "presence": presence, "unchecked": unchecked, "whole": whole, "evidence": evidence }),
    )
}

async fn judge(work: &mut Workspace<'_>, scope: &Scope) -> Result<Verdict, Failure> {
    match work.context.eyes {
        Eyes::Small(model) => by_selector::judge(work, model, scope).await,
        Eyes::Strong(model) => by_sight::judge(work, model, scope).await,
    }
}

#[async_trait]
impl<'a> Tool<Workspace<'a>> for Identify {
    const NAME: &'static str = "identify";
    type Arguments = Arguments;

    fn offer(&self, work: &Workspace<'a>) -> Option<Offer> {
        let (from_s, to_s) = if work.selector.speaks_of_all() { (None, None) } else { work.lead() };
        let doubted = work.segmented.as_ref().map(|segmented| segmented.doubted());
        let (reason, arguments) = match (&work.verdict, doubted) {
            _ if work.should_listen() && work.verdict.is_none() => return None,
            (None, _) => (Self::NAME, json!({ "from_s": from_s, "to_s": to_s })),
            (Some(verdict), _) if !verdict.whole && verdict.picks().is_empty() => {
                ("identify_wider", json!({}))
            }
            (Some(verdict), Some(doubted)) if verdict.ruled_out.is_empty() && !doubted.is_empty() => {
                ("identify_again", json!({ "from_s": from_s, "to_s": to_s, "rule_out": doubted }))
            }
            _ => return None,
        };
        Some(Offer { reason, arguments })
    }

    async fn call(&self, arguments: Arguments, work: &mut Workspace<'a>) -> Result<Observation, Failure> {
        let context = work.context;
        let span = context.span(arguments.from_s, arguments.to_s)?;
        let ruled_out =
            arguments.rule_out.iter().map(|&number| work.candidate(number)).collect::<Result<Vec<_>, _>>()?;
        if let Some(text) = arguments.selector.filter(|text| !text.trim().is_empty()) {
            let selector = text.parse::<Selector>();
            work.selector = selector.map_err(|cause| {
                context.counsel.mistake("selector", json!({ "cause": cause.to_string() }))
            })?;
        }
        let mut windows = context.windows();
        let all = windows.len();
        windows.retain(|window| window.start < span.end && span.start < window.end);
        let heard =
            work.overheard()?.filter(|heard| !(heard.track.has_gaps && heard.track.sounds.is_empty()));
        let mut scope = Scope { windows: Vec::new(), ruled_out, heard };
        let mut verdict = None;
        if windows.len() > MOST_WINDOWS && !work.selector.speaks_of_all() {
            let wanted = context.perception.describe(&work.portrayal())?;
            let mut ranked = coarse_search::rank(context, windows.clone(), &wanted)?;
            let needed = sources::needed_times(work, scope.heard.as_ref())?;
            ranked.sort_by_key(|(window, _)| {
                let (from_s, to_s) = context.times(window);
                !needed.iter().any(|sound| sound.0 < to_s && from_s < sound.1)
            });
            scope.windows =
                work.open(ranked.into_iter().take(MOST_WINDOWS).map(|(window, _)| window).collect())?;
            verdict = Some(judge(work, &scope).await?).filter(|verdict| !verdict.picks().is_empty());
        }
        // That nothing fits can only be said once every window has been looked into.
        let (whole, verdict) = (
            windows.len() == all,
            match verdict {
                Some(verdict) => verdict,
                None => {
                    scope.windows = work.open(windows)?;
                    judge(work, &scope).await?
                }
            },
        );
        let verdict = Verdict { whole, ruled_out: scope.ruled_out, ..verdict };
        let data = report(work, &verdict)?;
        work.candidates.release();
        work.verdict = Some(verdict);
        Ok(Observation::of(context.counsel.prompts, Self::NAME, data)?)
    }
}
