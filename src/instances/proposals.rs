//! Things that may be objects on one frame: a detector's boxes, outlined, and then told apart.

use serde::{Deserialize, Serialize};

use super::ownership::despeckled;
use super::{Models, Picture};
use crate::Result;
use crate::calibration::proposals::*;
use crate::geometry::{Mask, Point, Rect, Size};
use crate::vision::{Class, Tracker};

const PERSON: usize = 1;

#[derive(Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub rect: Rect,
    pub mask: Mask,
    /// The probability that it is a whole object.
    pub confidence: f32,
    /// `None` where no detector drew its box, which may then fit something else better than its mask.
    pub class: Option<Class>,
    /// Whether it should be tracked. Others only keep their pixels out of those that are.
    pub is_wanted: bool,
}

impl Proposal {
    /// A detection this confident is surely an object.
    pub const SURE: f32 = 0.8;

    /// Of an object that was found without a detector. It may as well be a wall or a part, so it is never sure.
    pub fn region(mask: Mask, clarity: f32) -> Option<Self> {
        let confidence = (Self::SURE - 0.01) * clarity.powf(0.25);
        Some(Self { rect: mask.bounds()?, mask, confidence, class: None, is_wanted: true })
    }

    pub fn is_person(&self) -> bool {
        self.class.is_some_and(|(class, probability)| class == PERSON && probability > 0.5)
    }

    /// How well `mask` fits it, from 0 to 1. A small thing's outline in the whole frame says less than its box.
    pub(super) fn fit(&self, mask: &Mask) -> f32 {
        let is_small = self.rect.length() < 0.1 * mask.size().rect().length();
        let by_box = mask.bounds().filter(|_| is_small).map_or(0.0, |bounds| 0.9 * bounds.iou(self.rect));
        by_box.max(if mask.is_empty() { 0.0 } else { self.mask.iou(mask) as f32 })
    }
}

/// Four views that overlap, in which small things are larger.
pub fn tiles(picture: Size) -> [Rect; 4] {
    let Rect { x2, y2, .. } = picture.rect();
    [(0.0, 0.0), (x2, 0.0), (0.0, y2), (x2, y2)]
        .map(|corner| Rect::around(corner, TILE * x2, TILE * y2).moved_into(picture))
}

impl<T: Tracker> Models<'_, T> {
    /// What the detector finds in the whole `picture` and in its `tiles`, each once, the most confident first.
    pub fn propose(&self, picture: &Picture, tiles: &[Rect]) -> Result<Vec<Proposal>> {
        let (size, whole) = (picture.size(), picture.size().rect());
        let mut detections = self.detector.detect(&picture.image, whole)?;
        for &tile in tiles {
            let is_whole = |rect: Rect| tile.holds(rect.grown(0.01 * tile.length()).intersection(whole));
            let found = self.detector.detect(&picture.image, tile)?.into_iter();
            detections.extend(
                found.filter(|found| is_whole(found.rect) && found.rect.length() < SMALL * tile.length()),
            );
        }
        detections.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        let (mut kept, mut features) = (Vec::<Proposal>::new(), None);
        for found in detections {
            self.progress.check()?;
            if kept.iter().any(|other| {
                other.rect.iou(found.rect) > SAME_BOX
                    && other.class.map(|class| class.0) == Some(found.class.0)
            }) {
                continue;
            }
            let features = match &features {
                Some(features) => features,
                None => features.insert(self.tracker.encode(&picture.image, whole, true)?),
            };
            let mask =
                despeckled(&self.tracker.outlines(features, Some(found.rect), &[])?[0].soft.to_mask(size));
            if !mask.is_empty() && kept.iter().all(|other| other.mask.iou(&mask) < SAME) {
                let (rect, confidence, class) = (found.rect, found.confidence, Some(found.class));
                kept.push(Proposal { rect, mask, confidence, class, is_wanted: false });
            }
        }
        Ok(kept)
    }

    /// The object in a box.
    pub fn outline(&self, picture: &Picture, rect: Rect) -> Result<Mask> {
        let features = self.tracker.encode(&picture.image, self.view(picture.size(), rect), true)?;
        Ok(self.tracker.outlines(&features, Some(rect), &[])?[0].soft.to_mask(picture.size()))
    }

    /// The part of a picture in which the tracker sees an `object` best.
    pub(super) fn view(&self, picture: Size, object: Rect) -> Rect {
        if self.tracker.is_exact() { picture.rect() } else { super::views::around(picture, object) }
    }

    /// The masks that a box and clicks may mean, each with how clear it is from 0 to 1.
    pub fn regions(
        &self,
        features: &T::Features,
        size: Size,
        rect: Option<Rect>,
        clicks: &[Point],
    ) -> Result<Vec<(Mask, f32)>> {
        let outlines = self.tracker.outlines(features, rect, clicks)?.into_iter();
        let judged =
            outlines.map(|outline| (outline.quality * outline.soft.stability(1.0).sqrt(), outline.soft));
        let clear = judged.filter(|(clarity, _)| *clarity >= LEAST_CLARITY);
        Ok(clear
            .map(|(clarity, soft)| (despeckled(&soft.to_mask(size)), clarity))
            .filter(|(mask, _)| !mask.is_empty())
            .collect())
    }
}

/// Whether `whole` is a box around several things of its sort that have boxes of their own.
fn is_lump(whole: &Proposal, all: &[Proposal]) -> bool {
    let (mut members, mut count) = (Mask::empty(whole.mask.size()), 0);
    for other in all
        .iter()
        .filter(|other| other.is_wanted == whole.is_wanted && other.is_person() == whole.is_person())
    {
        let share = whole.mask.share_in(&other.mask);
        if other.class.is_some()
            && other.confidence >= LEAST_MEMBER.0.max(whole.confidence - 0.3)
            && (LEAST_MEMBER.1..0.8).contains(&share)
            && other.mask.share_in(&whole.mask) > COVERED
            && other.mask.share_in(&members) < 0.3
        {
            (members, count) = (members.union(&other.mask), count + 1);
        }
    }
    count > 1 && whole.mask.share_in(&members) > COVERED
}

/// The wanted objects among one frame's proposals, which come most confident first: no two share a pixel.
pub fn separate(all: &[Proposal]) -> Vec<Proposal> {
    let mut kept: Vec<Proposal> = Vec::new();
    // What is not wanted matters only if it plainly is something else, as a rider is to a bicycle.
    let matters =
        |proposal: &&Proposal| proposal.is_wanted || (proposal.is_person() && proposal.confidence > PLAIN);
    for proposal in all.iter().filter(matters).filter(|proposal| !is_lump(proposal, all)) {
        // Two like boxes, one with more of a half-hidden object than the other, are not two objects.
        let is_less_of_it = |other: &Proposal| {
            other.class.map(|class| class.0) == proposal.class.map(|class| class.0)
                && other.rect.iou(proposal.rect) > LIKE_BOX
                && other.mask.share_in(&proposal.mask) > LESS_OF_IT
        };
        if kept.iter().any(is_less_of_it) {
            continue;
        }
        let mut own = proposal.clone();
        for other in kept.iter_mut().filter(|other| other.mask.overlap(&proposal.mask) > 0) {
            let is_within = proposal.mask.share_in(&other.mask) > COVERED
                && other.mask.share_in(&proposal.mask) < COVERED;
            let is_its_own = proposal.is_person() != other.is_person()
                || other.class.is_none()
                || (proposal.confidence > PLAIN
                    && proposal.class.map(|class| class.0) != other.class.map(|class| class.0));
            if (is_within && is_its_own) || (proposal.class.is_none() && !other.is_wanted) {
                other.mask = other.mask.without(&proposal.mask);
            } else {
                own.mask = own.mask.without(&other.mask);
            }
        }
        own.mask = despeckled(&own.mask);
        if proposal.mask.share_in(&own.mask) > 1.0 - COVERED {
            kept.push(own);
        }
    }
    kept.retain(|proposal| proposal.is_wanted);
    kept
}
