//! Tracks the candidates in a span and picks those that a selector means.

use std::ops::Range;

use serde_json::json;

use super::facts::facts;
use super::sound_sources;
use crate::Result;
use crate::calibration::identify::*;
use crate::context::{Context, Judged, Limits, Scope, Verdict, temporal_search};
use crate::geometry::Rle;
use crate::ids::FrameIndex;
use crate::instances::Instances;
use crate::query::Selector;
use crate::trace::{CandidateRecord, CandidateTrack, IdentifyRecord};

/// Adds what it finds in `span` to `candidates`, and picks within some `limits`.
pub fn identify(
    context: &Context,
    candidates: &mut Instances,
    selector: &Selector,
    span: &Range<FrameIndex>,
    limits: Limits,
) -> Result<Verdict> {
    let Limits { ruled_out, among, is_literal } = limits;
    let mut windows = context.clip.windows();
    let all = windows.len();
    windows.retain(|window| window.start < span.end && span.start < window.end);
    let heard = context
        .sounds_for(selector)?
        .filter(|heard| !(heard.track.has_gaps && heard.track.sounds.is_empty()));
    let mut scope = Scope { selector, windows: Vec::new(), ruled_out, among, is_literal, heard };
    let (whole, mut verdict) = (windows.len() == all, Verdict::default());
    if windows.len() > MOST_WINDOWS && !selector.speaks_of_all() {
        let wanted = context.kinds.describe(&context.describe_all(selector))?;
        let mut ranked = temporal_search::rank(context, windows.clone(), &wanted)?;
        let needed = sound_sources::needed_times(context, &scope)?;
        ranked.sort_by_key(|(window, _)| {
            let (from_s, to_s) = context.clip.times(window);
            !needed.iter().any(|sound| sound.0 < to_s && from_s < sound.1)
        });
        scope.windows =
            candidates.open(ranked.into_iter().take(MOST_WINDOWS).map(|(window, _)| window).collect())?;
        verdict = context.judge.choose(context, candidates, &scope)?;
    }
    // That nothing fits can only be said once every window has been looked into.
    if verdict.picks().is_empty() {
        scope.windows = candidates.open(windows)?;
        verdict = context.judge.choose(context, candidates, &scope)?;
    }
    Ok(Verdict { whole, ruled_out: scope.ruled_out, ..verdict })
}

/// A verdict as the trace keeps it, with the candidates' masks in blobs.
pub fn record(context: &Context, candidates: &Instances, verdict: &Verdict) -> Result<IdentifyRecord> {
    let (picks, Verdict { judged, presence, unchecked, whole, evidence, .. }) =
        (verdict.picks(), verdict.clone());
    let entry = |Judged { candidate, label, picked, score, reason }| {
        let samples = candidates.samples(candidate)?;
        let (frames, masks) = samples.iter().map(|sample| (sample.frame, Rle::encode(&sample.mask))).unzip();
        let track =
            context.client.trace.store(json!(CandidateTrack { frames, masks }).to_string().as_bytes())?;
        let instance = candidates[candidate].id.clone();
        let facts = facts(context, &candidates[candidate].path)?;
        Ok(CandidateRecord { label, picked, score, reason, number: candidate, instance, facts, track })
    };
    let candidates = judged.into_iter().map(entry).collect::<Result<_>>()?;
    Ok(IdentifyRecord { picks, candidates, presence, unchecked, whole, evidence })
}
