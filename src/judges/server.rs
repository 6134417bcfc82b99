//! Choosing with a strong vision model: it sees the numbered tracks, and accepts, rejects, corrects or looks again.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use serde_json::{Value, json};

use super::crops::Crops;
use super::facts::facts;
use super::{listening, sound_sources};
use crate::Result;
use crate::context::{Context, Judge, Judged, Scope, Sight, Verdict};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::kinds::Wanted;
use crate::llm::Model;
use crate::query::Count;
use crate::sight::{Consultation, Decision, Judgement, Tracks, View, Vote, grid, windows_of};

/// More candidates than this are judged in turns.
const JUDGED_AT_ONCE: usize = 10;
/// With their rivals, no more than this are outlined.
const SHOWN_AT_ONCE: usize = 14;
/// The frames shown in each round. Later ones ask about the candidates that were left open, made or corrected.
const FRAMES: [usize; 3] = [8, 12, 12];
const MOST_SOUNDS: usize = 12;
/// The score of a candidate that the model could neither accept nor reject.
const UNSURE: f32 = 0.5;

/// Whether a strong vision model left a candidate in doubt.
pub fn is_unsure(judged: &Judged) -> bool {
    !judged.picked && judged.score == UNSURE
}

/// The rounds of one choice.
struct Rounds<'a> {
    context: &'a Context,
    model: &'a dyn Model,
    scope: &'a Scope<'a>,
    span: Range<FrameIndex>,
    /// The latest on each candidate.
    votes: BTreeMap<CandidateId, Vote>,
    /// The frames that the last round's edits were on, and why any of its marks outlined nothing.
    mended: BTreeSet<FrameIndex>,
    failed: BTreeMap<FrameIndex, String>,
    /// The model's latest word on the choice as a whole.
    confidence: Option<f32>,
    runner_up: Option<CandidateId>,
}

impl Rounds<'_> {
    fn with(&self, decision: Decision) -> impl Iterator<Item = CandidateId> {
        self.votes.values().filter(move |vote| vote.verdict == decision).map(|vote| vote.number)
    }

    /// What is known of each of the `shown` candidates, and what is heard.
    fn describe(
        &self,
        candidates: &Instances,
        shown: &[CandidateId],
    ) -> Result<(Vec<Value>, Option<String>)> {
        let (context, mut sounds, mut heard) = (self.context, vec![Vec::new(); shown.len()], None);
        if let Some(timeline) = &self.scope.heard {
            let seen = Crops::all(candidates, shown, 1)?;
            sounds = sound_sources::attribute(context, candidates, timeline, &seen, &[])?.0;
            let account = listening::account(context, timeline, None);
            heard = Some(context.client.prompts.render("observations/audio", account)?);
        }
        let described = shown.iter().zip(&sounds).map(|(&at, sounds)| {
            let own = sounds.iter().filter(|sound| sound.is_its_own()).take(MOST_SOUNDS);
            let earlier =
                self.votes.get(&at).map(|vote| json!({ "verdict": vote.verdict, "reason": vote.reason }));
            Ok(json!({
                "number": at,
                "facts": facts(context, &candidates[at].path)?,
                "sounds": Vec::from_iter(own.map(|sound| [sound.from_s, sound.to_s])),
                "earlier": earlier,
                "is_marked": candidates.pins(at).next().is_some(),
                "failure": candidates.failures.get(&at),
            }))
        });
        Ok((described.collect::<Result<_>>()?, heard))
    }

    /// Asks about the `open` candidates, while so many more are `waiting` for their turn.
    fn consult(
        &self,
        candidates: &Instances,
        open: &[CandidateId],
        waiting: usize,
        round: usize,
    ) -> Result<Judgement> {
        // "The larger" and "the first" can only be judged beside the others.
        let losers = self.with(Decision::Unsure).chain(self.with(Decision::Reject)).filter(|_| round > 0);
        let rivals = self.with(Decision::Accept).chain(losers);
        let rivals = rivals.filter(|at| !open.contains(at) && !candidates.was_split(*at));
        let rivals = Vec::from_iter(rivals.take(SHOWN_AT_ONCE - open.len()));
        let (context, shown) = (self.context, [open, &rivals].concat());
        let windows = if round == 0 || open.is_empty() {
            self.scope.windows.clone()
        } else {
            windows_of(candidates, open)
        };
        let tracks = Tracks::of(candidates, &shown)?;
        let view = View {
            windows: &windows,
            span: &self.span,
            count: FRAMES[round],
            open: open.len(),
            mended: &self.mended,
        };
        let mut pictures = tracks.frames(context, candidates, &view)?;
        tracks.crops(context, candidates, &view, &mut pictures)?;

        let (described, heard) = self.describe(candidates, &shown)?;
        let may_edit = round + 1 < FRAMES.len();
        let values = json!({
            "candidates": described, "heard": heard, "sentence": context.sentence, "open": open, "rivals": rivals,
            "may_defer": round == 0, "may_add": may_edit, "grid": grid(context), "failed": self.failed,
            "waiting": waiting, "is_silent": self.scope.selector.speaks_of_sound() && !context.hears(),
        });
        let question = context.client.prompts.render("choose", values)?;
        let also_asked: &[&str] = if waiting > 0 { &["complete", "runner_up"] } else { &["runner_up"] };
        Consultation { purpose: "identify", question, open, rivals: &rivals, cuts: &[], may_edit, also_asked }
            .ask(context, self.model, &pictures)
    }

    /// Asks about the `open` candidates in turns, until the model has all that it needs. Gives those for the next round.
    fn round(
        &mut self,
        candidates: &mut Instances,
        open: &[CandidateId],
        round: usize,
    ) -> Result<Vec<CandidateId>> {
        let mut next = BTreeSet::new();
        let mut mended = BTreeSet::new();
        let mut failed = BTreeMap::new();
        let mut waiting = open.to_vec();
        // The likeliest come first, so that a crowd behind them need not be judged.
        waiting.sort_by(|&a, &b| prominence(candidates, b).total_cmp(&prominence(candidates, a)));
        loop {
            let mut asked = Vec::from_iter(waiting.drain(..waiting.len().min(JUDGED_AT_ONCE)));
            asked.sort();
            let Judgement { verdicts, edits, complete, runner_up, confidence, .. } =
                self.consult(candidates, &asked, waiting.len(), round)?;
            self.confidence = confidence.or(self.confidence);
            self.runner_up = runner_up.or(self.runner_up);
            self.votes.extend(verdicts.into_iter().map(|vote| (vote.number, vote)));
            // Its marks are tracked and shown back to it, unless they only touch up what it has accepted.
            let edited = edits.apply(self.context, candidates, None)?;
            // Where several are wanted, one that was missed suggests more like it.
            let several = self.scope.selector.0.iter().find(|target| target.count == Count::All);
            if let Some((target, &example)) = several.zip(edited.added.first()) {
                let kinds = &self.context.kinds;
                next.extend(kinds.more_like(candidates, example, &kinds.kind(&target.subject)?)?);
            }
            let is_settled = |at: &CandidateId| self.with(Decision::Accept).any(|accepted| accepted == *at);
            next.extend(edited.changed.into_iter().filter(|at| !is_settled(at)).chain(edited.added));
            mended.extend(edited.frames);
            failed.extend(edited.failed);
            // That nothing fits can only be said of all of them.
            if waiting.is_empty() || (complete && self.with(Decision::Accept).next().is_some()) {
                break;
            }
        }
        self.mended = mended;
        self.failed = failed;
        next.extend(self.with(Decision::Unsure).filter(|_| round == 0));
        Ok(next.into_iter().filter(|at| !candidates.was_split(*at)).collect())
    }
}

/// How likely a candidate is to be meant, whatever the sentence.
fn prominence(candidates: &Instances, number: CandidateId) -> f32 {
    candidates[number].path.prominence() + candidates[number].confidence.ln()
}

/// Each candidate that the scope offers in `span`, with the name of its kind.
fn gather(
    context: &Context,
    candidates: &mut Instances,
    scope: &Scope,
    span: &Range<FrameIndex>,
) -> Result<BTreeMap<CandidateId, String>> {
    let mut labels = BTreeMap::new();
    for target in &scope.selector.0 {
        let kind = sound_sources::kind(context, target)?;
        let mut found = context.kinds.gather(candidates, &scope.windows, &kind, Wanted::of(target.count))?;
        sound_sources::gather(context, candidates, scope, &kind, &mut found)?;
        for at in found.into_iter().chain(candidates.marked()) {
            labels.entry(at).or_insert_with(|| kind.name.clone());
        }
    }
    let mut offered = BTreeMap::new();
    for (at, label) in labels {
        // The samples on either side count, since a short span may hold none.
        let masks = candidates.known_masks(at)?;
        let beside = masks.range(..span.start).next_back().into_iter().chain(masks.range(span.end..).next());
        let is_near = masks.range(span.clone()).chain(beside).any(|(_, mask)| !mask.is_empty());
        if is_near && !scope.ruled_out.contains(&at) && !candidates.was_split(at) {
            offered.insert(at, label);
        }
    }
    Ok(offered)
}

/// A server's vision model.
pub struct ServerJudge(pub Arc<dyn Model>);

impl Judge for ServerJudge {
    fn identity(&self) -> String {
        self.0.name().to_owned()
    }

    fn sight(&self) -> Sight<'_> {
        Sight::Full(&*self.0)
    }

    fn choose(&self, context: &Context, table: &mut Instances, scope: &Scope) -> Result<Verdict> {
        judge(context, table, &*self.0, scope)
    }
}

fn judge(context: &Context, candidates: &mut Instances, model: &dyn Model, scope: &Scope) -> Result<Verdict> {
    let spans = || scope.windows.iter().map(|&window| candidates.windows[window].span());
    let searched =
        spans().map(|span| span.start).min().unwrap_or(0)..spans().map(|span| span.end).max().unwrap_or(0);
    let span = candidates.focus.clone().unwrap_or(searched);
    let labels = gather(context, candidates, scope, &span)?;
    candidates.outline(&Vec::from_iter(labels.keys().copied()))?;
    let mut rounds = Rounds {
        context,
        model,
        scope,
        span,
        votes: BTreeMap::new(),
        mended: BTreeSet::new(),
        failed: BTreeMap::new(),
        confidence: None,
        runner_up: None,
    };
    let mut open = Vec::from_iter(labels.keys().copied());
    let mut last_failure = None;
    for round in 0..FRAMES.len() {
        open = rounds.round(candidates, &open, round)?;
        last_failure = rounds.failed.values().next().cloned().or(last_failure);
        if open.is_empty() && rounds.failed.is_empty() {
            break;
        }
    }
    let unjudged = Vec::from_iter(labels.keys().copied().filter(|number| !rounds.votes.contains_key(number)));
    for &number in &unjudged {
        let reason = context.client.phrase("labels", "unjudged", json!({}))?;
        rounds.votes.insert(number, Vote { number, reason, verdict: Decision::Reject });
    }
    let judged = |Vote { number: candidate, reason, verdict }| {
        let label = labels.get(&candidate).unwrap_or(&scope.selector.0[0].subject).clone();
        let (picked, score, reason) = match verdict {
            _ if candidates.was_split(candidate) => (false, 0.0, reason),
            Decision::Unsure => {
                (false, UNSURE, context.client.phrase("labels", "unsure", json!({ "reason": reason }))?)
            }
            verdict => (verdict == Decision::Accept, f32::from(verdict == Decision::Accept), reason),
        };
        Ok(Judged { candidate, label, picked, score, reason })
    };
    let mut verdict = Verdict {
        judged: rounds.votes.into_values().map(judged).collect::<Result<_>>()?,
        confidence: rounds.confidence,
        ..Verdict::default()
    };
    if context.threshold.is_none() && verdict.picks().is_empty() {
        // The user says that it is there: one left in doubt is the best guess, and then the most prominent.
        let prominence = |number: CandidateId| prominence(candidates, number);
        let whole = verdict.judged.iter_mut().filter(|judged| !candidates.was_split(judged.candidate));
        let best = whole.max_by(|a, b| {
            a.score.total_cmp(&b.score).then(prominence(a.candidate).total_cmp(&prominence(b.candidate)))
        });
        if let Some(best) = best {
            (best.picked, best.score) = (true, 0.0);
            best.reason = context.client.phrase("reasons", "assumed", json!({}))?;
            verdict.confidence = Some(0.0);
        }
    }
    let unsure = verdict.judged.iter().filter(|judged| is_unsure(judged)).map(|judged| judged.candidate);
    let unsure = Vec::from_iter(unsure.chain(unjudged.iter().copied()));
    // Neither doubt nor an object that could not be outlined is an absence.
    if verdict.picks().is_empty() && !unsure.is_empty() {
        return Err(context.client.mistake("unsure", json!({ "numbers": unsure })));
    } else if let Some(why) = last_failure.filter(|_| verdict.picks().is_empty()) {
        return Err(context.client.mistake("not_outlined", json!({ "why": why })));
    }
    verdict.judged.sort_by_key(|judged| {
        let is_out = candidates.was_split(judged.candidate) || unjudged.contains(&judged.candidate);
        (!judged.picked, is_out, Some(judged.candidate) != rounds.runner_up, !is_unsure(judged))
    });
    Ok(verdict)
}
