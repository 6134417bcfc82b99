//! Things that may be objects at one moment: DETR's boxes, or what SAM finds under a grid of clicks.

use serde::{Deserialize, Serialize};

use super::Scene;
use super::detector::Detector;
use super::flow::grid;
use super::tracker::Hint;
use crate::Result;
use crate::geometry::{Mask, Rect};

const MOST_DETECTIONS: usize = 40;
const GRID_SIDE: usize = 10;
const MOST_FROM_GRID: usize = 24;
/// Proposals whose masks agree this well are one.
const SAME: f64 = 0.7;

#[derive(Clone, Serialize, Deserialize)]
pub struct Proposal {
    pub rect: Rect,
    pub mask: Mask,
    pub confidence: f32,
    /// DETR's category and its probability.
    pub class: Option<(usize, f32)>,
}

/// A detection this confident is surely an object.
pub const SURE: f32 = 0.8;
/// The most confidence that a region under a click gets: it may as well be a wall or a part.
const REGION: f32 = 0.6;

/// Keeps the first of each set of duplicates.
fn distinct(proposals: Vec<Proposal>) -> Vec<Proposal> {
    let mut kept: Vec<Proposal> = Vec::new();
    for proposal in proposals {
        if !proposal.mask.is_empty() && kept.iter().all(|other| other.mask.iou(&proposal.mask) < SAME) {
            kept.push(proposal);
        }
    }
    kept
}

impl Scene<'_> {
    pub fn detections(&self, moment: usize) -> Result<Vec<Proposal>> {
        self.cached("proposals", ("detections", self.frames[moment]), || {
            let detector = self.perception.detector.get(|| Detector::load(&self.perception.runtime))?;
            let (sam, features) = (self.perception.sam()?, self.features(moment)?);
            let outlined =
                detector.detect(&self.pictures()?[moment])?.into_iter().take(MOST_DETECTIONS).map(|found| {
                    let mask = sam.outline(&features, Hint::Box(found.rect))?.soft.to_mask(self.size);
                    Ok(Proposal {
                        rect: found.rect,
                        mask,
                        confidence: found.confidence,
                        class: Some(found.class),
                    })
                });
            Ok(distinct(outlined.collect::<Result<_>>()?))
        })
    }

    pub(super) fn regions(&self, moment: usize) -> Result<Vec<Proposal>> {
        self.cached("proposals", ("regions", self.frames[moment]), || {
            let (sam, features) = (self.perception.sam()?, self.features(moment)?);
            let mut found = Vec::new();
            for point in grid(self.size.rect(), GRID_SIDE) {
                for outline in sam.readings(&features, Hint::Click(point))?.1 {
                    let confidence = outline.quality * outline.soft.stability(1.0);
                    let share = outline.soft.inside().count() as f32 / outline.soft.logits.len() as f32;
                    if confidence >= 0.5 && (0.002..0.5).contains(&share) {
                        let mask = outline.soft.to_mask(self.size);
                        found.extend(mask.bounds().map(|rect| Proposal {
                            rect,
                            mask,
                            confidence: REGION * confidence,
                            class: None,
                        }));
                    }
                }
            }
            let worth = |proposal: &Proposal| proposal.confidence * (proposal.mask.area() as f32).powf(0.15);
            found.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
            Ok(distinct(found).into_iter().take(MOST_FROM_GRID).collect())
        })
    }
}
