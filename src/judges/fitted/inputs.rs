//! What the fitted model is given. `tools/fit/judge_model.py` names the same columns, and does all the weighing.

use serde::Serialize;

use crate::geometry::{Period, TrackPoint, Trajectory, mean};
use crate::query::{CandidateFacts, Count, Cue, Family, Landmarks, MeasuredCue, Target};

const FAMILIES: usize = Family::Sound as usize + 1;
/// Scores are clamped to so many logits, which is also what a missing one counts as.
const FURTHEST: f32 = 12.0;

/// What the table and SigLIP say of one candidate.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// That its crops show the subject's kind rather than another.
    pub kind_log_odds: f32,
    /// The detector's probability for the kind, for a person, and for its likeliest noun.
    pub detected: f32,
    pub person: f32,
    pub certainty: f32,
    pub confidence: f32,
    pub steadiness: f32,
    pub is_located: bool,
    /// Its crops' logits for the whole sentence, for the bare subject, and for the noun that suits them best.
    pub sentence: f32,
    pub subject: f32,
    pub best_noun: f32,
    /// Where the subject is a word such as "woman": its probability against the other words of its group.
    pub sort: Option<f32>,
}

/// What is known of the words.
#[derive(Default)]
pub struct Words {
    /// MiniLM's, of the whole sentence.
    pub embedding: Vec<f32>,
    pub is_listed: bool,
    pub has_label: bool,
    pub is_person: bool,
    pub is_anything: bool,
}

/// A target's candidates, with all that has been measured of them.
pub struct Contest<'a> {
    pub target: &'a Target,
    pub words: &'a Words,
    pub facts: &'a [CandidateFacts<'a>],
    pub evidence: &'a [Evidence],
    pub landmarks: &'a Landmarks<'a>,
}

#[derive(Serialize)]
pub struct Input {
    pub name: &'static str,
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

fn row(facts: &CandidateFacts, evidence: &Evidence, words: &Words) -> Vec<f32> {
    let path = facts.path;
    let usual = |edge: fn(&TrackPoint) -> f32, side: u32| {
        mean(path.points.iter().map(edge)).unwrap_or(0.0) / side as f32
    };
    vec![
        usual(|point| point.rect.x1, path.picture.width),
        usual(|point| point.rect.y1, path.picture.height),
        usual(|point| point.rect.x2, path.picture.width),
        usual(|point| point.rect.y2, path.picture.height),
        evidence.kind_log_odds.clamp(-FURTHEST, FURTHEST),
        evidence.detected,
        evidence.person,
        evidence.certainty,
        evidence.confidence,
        evidence.steadiness,
        f32::from(evidence.is_located),
        evidence.sentence,
        evidence.subject,
        evidence.best_noun,
        evidence.sort.unwrap_or(1.0),
        path.in_view(),
        path.pace(Period::Whole),
        f32::from(path.times_s.len() > 1),
        f32::from(words.is_listed),
        f32::from(words.has_label),
        f32::from(words.is_person),
        f32::from(words.is_anything),
    ]
}

/// The mean share of one's box that lies in another's.
fn share_in(own: &Trajectory, other: &Trajectory) -> f32 {
    let share =
        |point: &TrackPoint| other.at(point.time_s).map_or(0.0, |theirs| point.rect.share_in(theirs.rect));
    if std::ptr::eq(own, other) { 0.0 } else { mean(own.points.iter().map(share)).unwrap_or(0.0) }
}

fn sort_of(cue: &Cue, measured: &MeasuredCue) -> Vec<f32> {
    let family = (0..FAMILIES).map(|family| f32::from(family == measured.family as usize));
    family
        .chain([f32::from(cue.negated), f32::from(measured.ranking.is_some()), measured.skipped as f32])
        .collect()
}

/// The model's inputs for a `contest` with the `cues` that could be measured. A last cue is empty, since the model
/// needs one.
pub fn inputs(contest: &Contest, cues: &[(&Cue, MeasuredCue)]) -> Vec<Input> {
    let (facts, count) = (contest.facts, contest.facts.len());
    let rows = Vec::from_iter(
        facts.iter().zip(contest.evidence).flat_map(|(facts, evidence)| row(facts, evidence, contest.words)),
    );
    let inside =
        facts.iter().flat_map(|own| facts.iter().map(|other| share_in(own.path, other.path))).collect();
    let (mut sorts, mut measures, mut ahead) = (Vec::new(), Vec::new(), Vec::new());
    for (cue, measured) in cues {
        sorts.extend(sort_of(cue, measured));
        for (at, own) in measured.each.iter().enumerate() {
            let rivals = measured.ranking.as_ref().and_then(|ranking| ranking[at].clone());
            measures.extend([
                own.score.clamp(-FURTHEST, FURTHEST),
                own.contrast,
                own.holds,
                f32::from(rivals.is_some()),
                own.gap,
            ]);
            ahead.extend(rivals.unwrap_or_else(|| vec![0.0; count]));
        }
    }
    let wanted = match contest.target.count {
        Count::Exactly(wanted) => wanted as f32,
        Count::All => 0.0,
    };
    let input = |name, shape: &[usize], mut values: Vec<f32>| {
        values.resize(shape.iter().product(), 0.0);
        Input { name, shape: shape.to_vec(), values }
    };
    let slots = cues.len() + 1;
    vec![
        input("rows", &[count, rows.len() / count], rows),
        input("inside", &[count, count], inside),
        input("sorts", &[slots, FAMILIES + 3], sorts),
        input("measures", &[slots, count, 5], measures),
        input("ahead", &[slots, count, count], ahead),
        input("sentence", &[crate::kinds::Sentences::WIDTH], contest.words.embedding.clone()),
        input("wanted", &[1], vec![wanted]),
    ]
}
