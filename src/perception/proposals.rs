//! Things that may be objects at one moment: DETR's boxes, or what SAM finds under clicks where SigLIP 2 sees the kind.

use serde::{Deserialize, Serialize};

use super::Scene;
use super::detector::Detector;
use super::heat::{Heat, Spot};
use super::tracker::{Hint, Outline};
use crate::Result;
use crate::geometry::{Mask, Point, Rect};

const MOST_DETECTIONS: usize = 40;
const MOST_SPOTS: usize = 5;
const MOST_REGIONS: usize = 8;
const LEAST_CLARITY: f32 = 0.3;
/// A region is at least this hot on average, as a share of the peak. A bare wall takes on some of a picture's theme.
const LEAST_GLOW: f32 = 0.52;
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
const REGION: f32 = 0.79;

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

    /// What SAM finds in the spots of some `heats`: the regions that are hottest, largest and clearest first.
    pub(super) fn regions(&self, moment: usize, heats: &[Heat]) -> Result<Vec<Proposal>> {
        let mut found = Vec::new();
        let spots =
            heats.iter().flat_map(|heat| heat.spots(MOST_SPOTS).into_iter().map(move |spot| (heat, spot)));
        for (heat, Spot { rect, clicks }) in spots {
            // A spot may be one thing, or several side by side.
            let singles = clicks.chunks(1).map(|click| (None, click));
            for marks in [(None, &clicks[..]), (Some(rect), &clicks)].into_iter().chain(singles) {
                for (mask, clarity) in self.marked(moment, marks)? {
                    let glow = heat.under(&mask).filter(|&glow| glow >= LEAST_GLOW * heat.peak());
                    let (Some(rect), Some(glow)) = (mask.bounds(), glow) else { continue };
                    // One click mostly gets a part, which is hotter and clearer than its whole.
                    let wholeness = if marks.1.len() > 1 { 1.35 } else { 1.0 };
                    let worth = wholeness * clarity.sqrt() * glow * (mask.area() as f32).powf(0.35);
                    found.push((
                        worth,
                        Proposal { rect, mask, confidence: REGION * clarity.powf(0.25), class: None },
                    ));
                }
            }
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut kept: Vec<Proposal> = Vec::new();
        for (_, region) in found {
            let touches = |better: &Proposal| {
                2 * better.mask.overlap(&region.mask) > better.mask.area().min(region.mask.area())
            };
            if kept.len() < MOST_REGIONS && !kept.iter().any(touches) {
                kept.push(region);
            }
        }
        Ok(kept)
    }

    /// The masks that a box and clicks may mean, each with how clear it is from 0 to 1.
    fn marked(&self, moment: usize, (rect, clicks): (Option<Rect>, &[Point])) -> Result<Vec<(Mask, f32)>> {
        self.cached("proposals", ("marks", self.frames[moment], rect, clicks), || {
            let (single, others) =
                self.perception.sam()?.readings_of(&*self.features(moment)?, rect, clicks)?;
            let judged = others.into_iter().chain([single]).map(|Outline { soft, quality, .. }| {
                (soft.to_mask(self.size), quality * soft.stability(1.0).sqrt())
            });
            let is_object = |(mask, clarity): &(Mask, f32)| {
                *clarity >= LEAST_CLARITY
                    && (0.001..0.6).contains(&(mask.area() as f32 / self.size.pixels() as f32))
            };
            Ok(judged.filter(is_object).collect())
        })
    }
}
