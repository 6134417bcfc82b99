//! Where a description is found: its subject's tracks and the frames give spans, and so does the sound.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::curve::Curve;
use super::sightings::sightings;
use super::{Span, Weights};
use crate::Result;
use crate::calibration::identify::MOST_WINDOWS;
use crate::context::{Context, Limits};
use crate::geometry::{Trajectory, highest, sigmoid};
use crate::ids::FrameIndex;
use crate::instances::Instances;
use crate::judges::Picked;
use crate::query::{Count, Cue, Episode, Event, Selector, Sight, Test, episodes, stays};

/// A description whose best score is under the threshold, but reaches this share of it, is in doubt and not absent.
pub const DOUBTFUL: f32 = 0.6;
/// The log-odds for each unit of the logarithm of an episode's strength.
const SHARPNESS: f32 = 3.0;
/// The strength of an event that was not seen, on a track that is nowhere reliable.
const UNSEEN: f32 = 0.9;
/// With this score, whole frames show a sign of a thing.
const A_SIGN: f32 = 0.1;
/// In a long video, an action is weighed in so many of the spans whose frames match it best.
const MOST_SIGHTED: usize = 8;
/// So many seconds of each are looked at.
const WEIGHED_S: f64 = 8.0;

/// How `locate` looks for a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Sense {
    /// By sound where the name is of a sound that is heard, otherwise by sight
    #[default]
    Auto,
    /// In the pictures
    Sight,
    /// In the sound
    Sound,
}

/// Some words as a subject and what happens to it.
pub struct Description {
    /// As it was written.
    pub(super) given: String,
    /// As a caption would put it.
    pub words: String,
    subject: Selector,
    /// What tracks can show of it, and in which period.
    event: Option<Cue>,
    /// The words for what it does that only frames can show.
    action: Option<String>,
    /// It names a sound.
    is_heard: bool,
}

impl Description {
    /// Of a `text` in words, or of a selector.
    pub fn read(context: &Context, text: &str) -> Result<Self> {
        let (mut subject, mut words) = match text.parse::<Selector>() {
            Ok(selector) => (selector.clone(), context.describe_all(&selector)),
            Err(_) => (context.read(text)?, text.to_owned()),
        };
        subject.0.truncate(1);
        let target = &mut subject.0[0];
        let event =
            target.cues.iter().rposition(|cue| cue.event().is_some()).map(|at| target.cues.remove(at));
        let mut quoted = |is_wanted: fn(&Test) -> bool| {
            let cues =
                target.cues.extract_if(.., |cue| is_wanted(&cue.test) && !cue.negated && cue.order.is_none());
            cues.filter_map(|cue| cue.test.quoted().map(String::from))
                .reduce(|all, next| format!("{all} {next}"))
        };
        let action = quoted(|test| matches!(test, Test::Sight(Sight::Doing, _)));
        let sound = quoted(|test| matches!(test, Test::Sound(_)));
        // "A goat" and "the goat" are any goat, unless a cue singles one out.
        if target.cues.iter().all(|cue| matches!(cue.test, Test::Sight(..)) && cue.order.is_none()) {
            target.count = Count::All;
        }
        // What has no subject, as "opening a door", is done by someone.
        let has_subject = !context.kinds.kind(&target.subject)?.is_anything();
        if action.is_some() && !has_subject {
            target.subject = "person".into();
            words = format!("person {}", words.trim_start_matches("object "));
        }
        let is_heard = sound.is_some();
        // That a thing is in view does not show that it makes a sound, so frames weigh that as an action.
        let action = action.or(sound.clone().filter(|_| has_subject));
        let words = sound.filter(|_| !words.contains(' ')).unwrap_or(words);
        Ok(Self { given: text.into(), words, subject, event, action, is_heard })
    }

    fn event(&self) -> Option<Event> {
        self.event.as_ref()?.event()
    }

    /// Whether it may be a sound `within` some frames that the tagger cannot rule out. Sight alone can tell that there
    /// is no dog, or that none jumps, but not that none barks or that there is no music.
    pub fn may_be_unheard(
        &self,
        context: &Context,
        within: &Range<FrameIndex>,
        sense: Sense,
    ) -> Result<bool> {
        let Context { hearing, clip, kinds, .. } = context;
        if sense == Sense::Sight || !context.hears() {
            return Ok(false);
        }
        let is_sound = match &self.action {
            _ if sense == Sense::Sound || self.is_heard => true,
            _ if self.event.is_some() => false,
            Some(action) => hearing.may_be_heard(action)?,
            None => hearing.may_be_heard(&self.words)? && !kinds.kind(&self.subject.0[0].subject)?.is_boxed(),
        };
        if !is_sound {
            return Ok(false);
        }
        let (from_s, to_s) = clip.times(within);
        Ok(hearing.labels_for(&self.words)?.is_none()
            || !hearing.listen(&clip.video, from_s, to_s)?.can_deny())
    }

    fn singles_out(&self) -> bool {
        self.subject.0[0].count != Count::All
    }

    /// When its subject is in view, or its event may have happened to it.
    fn episodes(&self, path: &Trajectory) -> Vec<Episode> {
        let (Some(cue), Some(event)) = (&self.event, self.event()) else { return stays(path) };
        let mut all = episodes(event, path);
        all.retain(|one| path.is_during(one.from_s, cue.period) || path.is_during(one.to_s, cue.period));
        // What was not seen may have happened while the track was poor.
        if self.action.is_none() && all.iter().all(|one| one.strength < 1.0) {
            let strength = UNSEEN * (1.0 - path.coverage());
            all.extend(stays(path).into_iter().map(|stay| Episode { strength, ..stay }));
        }
        all
    }
}

/// What decided a span's score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Frames,
    Tracks,
    Action,
    Sound,
    VisionModel,
}

/// Where a description was found.
#[derive(Clone)]
pub struct Located {
    /// Best first. The best may be poor.
    pub spans: Vec<Span>,
    /// The probability that they are of the thing that is named.
    pub premise: f32,
    /// The probability that the best has about the right edges, if it happens at all.
    pub placed: f32,
    pub source: Source,
    /// Why finding nothing does not show that it never happens, if the look was partial.
    pub incomplete: Option<String>,
}

impl Located {
    pub(super) fn new(source: Source, mut spans: Vec<Span>) -> Self {
        spans.sort_by(|a, b| b.score.total_cmp(&a.score));
        Self { spans, premise: 1.0, placed: 1.0, source, incomplete: None }
    }

    pub fn best(&self) -> f32 {
        self.spans.first().map_or(0.0, |span| span.score)
    }
}

struct Search<'a> {
    context: &'a Context,
    weights: &'a Weights,
    table: &'a mut Instances,
    within: &'a Range<FrameIndex>,
}

impl Search<'_> {
    /// The stretches in which to track a subject. Every window of a long video would take hours, so those are left
    /// out whose frames show no sign of it.
    fn parts(&self, wanted: &Description) -> Result<Vec<Range<FrameIndex>>> {
        let (Self { context, within, .. }, windows) = (self, self.context.clip.windows());
        if windows.len() <= MOST_WINDOWS || wanted.singles_out() {
            return Ok(vec![(*within).clone()]);
        }
        let name = context.kinds.kind(&wanted.subject.0[0].subject)?.name;
        let (sighted, mut parts) =
            (sightings(context, within, &[&name])?.concat(), Vec::<Range<FrameIndex>>::new());
        for window in windows {
            let (from_s, to_s) = context.clip.times(&window);
            if sighted.iter().any(|span| span.score >= A_SIGN && span.start_s < to_s && from_s < span.end_s) {
                let start =
                    parts.pop_if(|last| last.end == window.start).map_or(window.start, |last| last.start);
                parts.push(start.max(within.start)..window.end.min(within.end));
            }
        }
        Ok(parts)
    }

    fn by_tracks(&mut self, wanted: &Description) -> Result<Located> {
        let (context, parts) = (self.context, self.parts(wanted)?);
        let subject = context.describe_all(&wanted.subject);
        let (mut spans, mut premise, mut placed) = (Vec::new(), 0.0_f32, 1.0_f32);
        for part in &parts {
            let picked = Picked::of(context, self.table, &wanted.subject, &subject, part, Limits::default())?;
            let (picks, times) = (picked.verdict.picks(), context.clip.times(part));
            let best = highest(picked.verdict.judged.iter().map(|judged| judged.score)).max(1e-3);
            let curve = wanted
                .action
                .as_ref()
                .map(|_| Curve::of(context, self.table, &picks, part, &wanted.words, &subject));
            let (curve, known) = (curve.transpose()?, spans.len());
            for judged in picked.verdict.judged.iter().filter(|judged| judged.picked) {
                let all = wanted.episodes(&self.table[judged.candidate].path);
                for episode in all.into_iter().filter(|_| curve.is_none() || wanted.event.is_some()) {
                    let Some(span) = Span::of(episode, times, sigmoid(SHARPNESS * episode.strength.ln()))
                    else {
                        continue;
                    };
                    let score = curve
                        .as_ref()
                        .map_or(span.score, |curve| curve.score(self.weights, &span, Some(span.score)));
                    // Those of a more doubtful pick count for less.
                    spans.push(Span { score: score * judged.score / best, ..span });
                }
            }
            if let Some(curve) = curve.filter(|_| spans.len() == known) {
                // Tracks that show no such event speak against it, and no tracks do not.
                let tracked = wanted.event().and(picks.first()).map(|_| 0.0);
                let (own, is_placed) = curve.spans(self.weights, tracked);
                spans.extend(own);
                placed = placed.min(is_placed);
            }
            let presence = picked.verdict.presence.filter(|_| !picks.is_empty() && !wanted.singles_out());
            premise = premise.max(presence.unwrap_or(picked.confidence()));
        }
        let source = if wanted.action.is_some() { Source::Action } else { Source::Tracks };
        let incomplete = (parts != [self.within.clone()])
            .then(|| format!("\"{}\" was not found, but not all of the video was tracked", wanted.words));
        Ok(Located { premise, placed, incomplete, ..Located::new(source, spans) })
    }

    /// An action, by whole frames alone, where they were `sighted` to match it.
    fn by_frames(&self, wanted: &Description, sighted: Vec<Span>) -> Result<Located> {
        let (context, subject) = (self.context, self.context.describe_all(&wanted.subject));
        let weighed = |span: Span| {
            let frames = context.span(Some(span.start_s), Some(span.end_s))?;
            let near =
                frames.start..frames.end.min(context.clip.video.frame_at(span.start_s + WEIGHED_S) + 1);
            let curve = Curve::of(context, self.table, &[], &near, &wanted.words, &subject)?;
            Ok(Span { score: curve.score(self.weights, &span, None).min(span.score), ..span })
        };
        Ok(Located::new(
            Source::Action,
            sighted.into_iter().take(MOST_SIGHTED).map(weighed).collect::<Result<_>>()?,
        ))
    }

    fn is_tracked(&self, wanted: &Description) -> Result<bool> {
        let kind = self.context.kinds.kind(&wanted.subject.0[0].subject)?;
        // Where there are cuts or hours, whole frames tell what they can, and far sooner.
        let is_cheap = self.context.clip.is_one_scene() && (kind.is_boxed() || wanted.action.is_some());
        Ok(!kind.is_scenery() && (wanted.event.is_some() || wanted.singles_out() || is_cheap))
    }

    fn seen(&mut self, all: &[&Description]) -> Result<Vec<Located>> {
        let are_tracked = all.iter().map(|wanted| self.is_tracked(wanted)).collect::<Result<Vec<_>>>()?;
        let untracked = all.iter().zip(&are_tracked).filter(|(_, is_tracked)| !**is_tracked);
        let words = Vec::from_iter(untracked.map(|(wanted, _)| wanted.words.as_str()));
        let mut sighted = sightings(self.context, self.within, &words)?.into_iter();
        let one = |(wanted, is_tracked): (&Description, bool)| match (is_tracked, &wanted.action) {
            (true, _) => self.by_tracks(wanted),
            (false, Some(_)) => self.by_frames(wanted, sighted.next().unwrap_or_default()),
            (false, None) => Ok(Located::new(Source::Frames, sighted.next().unwrap_or_default())),
        };
        all.iter().copied().zip(are_tracked).map(one).collect()
    }
}

/// Where it is heard `within` some frames, if the tagger knows such a sound.
fn listen(context: &Context, wanted: &Description, within: &Range<FrameIndex>) -> Result<Option<Located>> {
    let (from_s, to_s) = context.clip.times(within);
    let heard = context.hearing.sound_spans(&context.clip.video, from_s, to_s, &wanted.words)?;
    // A tagger shares its belief among related labels, so a quarter of it is already a match.
    let span =
        |(start_s, end_s, score): (f64, f64, f32)| Span { start_s, end_s, score: score.sqrt(), heard: true };
    Ok(heard.map(|heard| Located::new(Source::Sound, heard.into_iter().map(span).collect())))
}

/// Listens first, and then `look`s for the descriptions that sound does not decide. The better score counts.
pub(super) fn listen_and_look(
    context: &Context,
    within: &Range<FrameIndex>,
    all: &[Description],
    sense: Sense,
    look: impl FnOnce(&[&Description]) -> Result<Vec<Located>>,
) -> Result<Vec<Located>> {
    let listens = sense != Sense::Sight && context.hears();
    let (mut found, mut open) = (Vec::new(), Vec::new());
    for (at, wanted) in all.iter().enumerate() {
        let heard = if listens { listen(context, wanted, within)? } else { None };
        let is_decided = sense == Sense::Sound || wanted.is_heard && heard.is_some();
        open.extend((!is_decided).then_some(at));
        found.push(heard.unwrap_or(Located::new(Source::Sound, Vec::new())));
    }
    let seen = look(&Vec::from_iter(open.iter().map(|&at| &all[at])))?;
    for (at, seen) in open.into_iter().zip(seen) {
        if seen.best() >= found[at].best() {
            found[at] = seen;
        } else {
            // A faint sound does not make up for a partial look.
            found[at].incomplete = seen.incomplete;
        }
    }
    Ok(found)
}

/// For each description, its spans `within` some frames; none for a sound that cannot be named.
pub fn locate(
    context: &Context,
    table: &mut Instances,
    within: &Range<FrameIndex>,
    all: &[Description],
    sense: Sense,
) -> Result<Vec<Located>> {
    let mut search = Search { context, weights: &Weights::open()?, table, within };
    listen_and_look(context, within, all, sense, |open| search.seen(open))
}

/// The data of an observation of `locate`.
pub fn located(all: &[Description], found: &[Located]) -> Value {
    let found =
        all.iter().zip(found).map(|(wanted, found)| json!({ "name": wanted.words, "spans": found.spans }));
    json!({ "located": Vec::from_iter(found) })
}
