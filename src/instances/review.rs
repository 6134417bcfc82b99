//! Judges finished tracks by the detections along them: pieces of one object are joined, and phantoms dropped.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::halves::{are_halves, touch};
use super::proposals::Proposal;
use crate::calibration::review::*;
use crate::geometry::{Mask, highest, mean, median};
use crate::ids::SampleIndex;
use crate::vision::Class;

type Proposals = BTreeMap<usize, Vec<Proposal>>;

/// A track in the making.
pub(super) struct Draft {
    pub masks: Vec<Mask>,
    /// The tracker's estimate of each mask.
    pub qualities: Vec<f32>,
    /// The sample and the proposal that it began from.
    pub origin: (usize, Proposal),
    /// The track that it was split from.
    pub parent: Option<usize>,
    /// It was not followed further, for want of a second detection.
    pub was_given_up: bool,
}

impl Draft {
    /// Whether a detection other than its first fits it.
    pub fn is_confirmed(&self, proposals: &Proposals) -> bool {
        let mut others = proposals.iter().filter(|(sample, _)| **sample != self.origin.0);
        others.any(|(&sample, all)| confirmation(&self.masks[sample], all).is_some())
    }
}

/// One object through one window.
#[derive(Clone, Serialize, Deserialize)]
pub struct Track {
    /// One for each sample.
    pub masks: Vec<Mask>,
    /// Whether each mask is good enough to measure movement by.
    pub reliable: Vec<bool>,
    /// From 0 to 1: how well each sample shows the object.
    pub clarity: Vec<f32>,
    /// What the detector mostly took it for.
    pub class: Option<Class>,
    /// The probability that it is a whole object.
    pub confidence: f32,
}

impl Track {
    /// Whether both are seen on some sample.
    pub fn meets(&self, other: &Self) -> bool {
        self.masks.iter().zip(&other.masks).any(|(ours, theirs)| !ours.is_empty() && !theirs.is_empty())
    }

    /// Its last mask, as a proposal for the window that begins there.
    pub fn onward(&self) -> Option<Proposal> {
        let (mask, confidence) = (self.masks.last()?.clone(), self.confidence.min(Proposal::SURE));
        Some(Proposal { rect: mask.bounds()?, mask, confidence, class: self.class, is_wanted: true })
    }

    /// The clearest sample in each of up to `count` parts of the time that it is well in view.
    pub fn clearest(clarity: &[f32], count: usize) -> Vec<usize> {
        let best = highest(clarity.iter().copied());
        let good: Vec<usize> =
            (0..clarity.len()).filter(|&at| clarity[at] > 0.0 && clarity[at] >= 0.3 * best).collect();
        let parts = (0..count).map(|part| &good[part * good.len() / count..(part + 1) * good.len() / count]);
        parts
            .filter_map(|part| part.iter().copied().max_by(|&a, &b| clarity[a].total_cmp(&clarity[b])))
            .collect()
    }
}

fn confirmation<'a>(mask: &Mask, proposals: &'a [Proposal]) -> Option<&'a Proposal> {
    let best =
        proposals.iter().map(|proposal| (proposal.fit(mask), proposal)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(fit, _)| *fit >= CONFIRMS).map(|(_, proposal)| proposal)
}

/// Whether two tracks never part, and the detector sees them as one far more often than as two.
fn are_pieces(a: &Draft, b: &Draft, objects: &Proposals) -> bool {
    let both =
        || a.masks.iter().zip(&b.masks).enumerate().filter(|(_, (a, b))| !a.is_empty() && !b.is_empty());
    let (mut one, mut two) = (0, 0);
    for (objects, ours, theirs) in both().filter_map(|(sample, (a, b))| Some((objects.get(&sample)?, a, b))) {
        let union = ours.union(theirs);
        let is_whole = |whole: &Proposal| {
            whole.fit(&union) > FITS
                && [ours, theirs].iter().all(|piece| piece.share_in(&whole.mask) > INSIDE)
        };
        let is_alone = |piece: &Mask| confirmation(piece, objects).is_some_and(|own| own.fit(piece) > FITS);
        let is_one = objects.iter().any(is_whole);
        (one, two) =
            (one + usize::from(is_one), two + usize::from(!is_one && (is_alone(ours) || is_alone(theirs))));
    }
    let apart = || both().filter(|(_, (a, b))| !touch(a, b)).count();
    one > (MOSTLY * two).max(1) && apart() * MOSTLY <= both().count()
}

fn judged(draft: Draft, objects: &Proposals, proposals: &Proposals) -> Option<Track> {
    let Draft { masks, qualities, origin: (_, origin), was_given_up, .. } = draft;
    let seen = || proposals.iter().filter(|(sample, _)| !masks[**sample].is_empty());
    let confirmations: BTreeMap<usize, &Proposal> = seen()
        .filter_map(|(&sample, all)| {
            Some((
                sample,
                confirmation(&masks[sample], &objects[&sample]).or(confirmation(&masks[sample], all))?,
            ))
        })
        .collect();
    let (is_detected, keys) = (origin.class.is_some(), seen().count());
    let is_phantom = is_detected
        && confirmations.len() < 2
        && (keys >= 4 || was_given_up)
        && origin.confidence < NEEDS_NO_SECOND;
    if is_phantom || masks.iter().all(Mask::is_empty) {
        return None;
    }
    let mut votes = BTreeMap::<usize, f32>::new();
    let classes =
        || confirmations.values().filter_map(|proposal| Some((proposal.class?, proposal.confidence)));
    classes().for_each(|((class, probability), confidence)| {
        *votes.entry(class).or_default() += probability * confidence
    });
    let all: f32 = classes().map(|(_, confidence)| confidence).sum();
    let class =
        votes.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(class, votes)| (class, votes / all));
    // A thing that is missed on most key samples is less surely one, however confident its best box.
    let best = highest(confirmations.values().map(|proposal| proposal.confidence)).max(origin.confidence);
    let steadiness = if is_detected {
        (3.0 * confirmations.len().max(1) as f32 / keys.max(1) as f32).min(1.0).sqrt()
    } else {
        1.0
    };

    let areas: Vec<f32> = masks.iter().map(|mask| mask.area() as f32).collect();
    let usual = median(areas.iter().copied().filter(|&area| area > 0.0));
    let clarity = |sample: SampleIndex| {
        let confirmed = confirmations.get(&sample).map_or(0.7, |proposal| 0.7 + 0.3 * proposal.confidence);
        let whole = if masks[sample].is_clipped() { 0.6 } else { 1.0 };
        (areas[sample] / (2.0 * usual)).min(1.0).sqrt() * qualities[sample].max(0.05) * confirmed * whole
    };
    let is_reliable = |sample: SampleIndex| {
        let neighbours =
            [sample.checked_sub(1), Some(sample + 1)].into_iter().filter_map(|at| areas.get(at?));
        let around = mean(neighbours.filter(|area| **area > 0.0).map(|area| area.ln()));
        qualities[sample] >= RELIABLE
            && around.is_some_and(|around| (areas[sample].ln() - around).abs() < STEADY_AREA)
    };
    let (clarity, reliable) =
        ((0..masks.len()).map(clarity).collect(), (0..masks.len()).map(is_reliable).collect());
    Some(Track { reliable, clarity, class: class.or(origin.class), confidence: best * steadiness, masks })
}

/// `objects` are the `proposals` of each key sample once they have been told apart.
pub(super) fn review(mut drafts: Vec<Draft>, objects: &Proposals, proposals: &Proposals) -> Vec<Track> {
    let pairs = |count: usize| (0..count).flat_map(|b| (0..b).map(move |a| (a, b)));
    let are_one = |a: &Draft, b: &Draft| {
        let class = |draft: &Draft| draft.origin.1.class.map(|(class, _)| class);
        are_pieces(a, b, objects) || (class(a) == class(b) && are_halves(&a.masks, &b.masks, proposals))
    };
    while let Some((a, b)) = pairs(drafts.len()).find(|&(a, b)| are_one(&drafts[a], &drafts[b])) {
        tracing::debug!(a, b, "two tracks are pieces of one object");
        let piece = drafts.remove(b);
        drafts[a].masks.iter_mut().zip(piece.masks).for_each(|(own, theirs)| *own = own.union(&theirs));
    }
    drafts.into_iter().filter_map(|draft| judged(draft, objects, proposals)).collect()
}
