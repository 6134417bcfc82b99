//! Mends one frame's mask by a person's box and clicks.
//!
//! Clicks add and remove whole regions. Given to the network beside a box, they are often outvoted by it.

use image::RgbImage;

use super::views;
use crate::Result;
use crate::geometry::{Mask, Point, Rect, Size};
use crate::vision::Tracker;

/// A removed region takes its doubtful rim along, so that no sliver of it stays.
const RIM_LOGIT: f32 = -2.0;
/// A mask that keeps less of itself than this is gone.
const LEAST_KEPT: f32 = 0.1;

/// What a person says of one object on one frame.
#[derive(Default)]
pub struct Correction {
    /// Replaces the mask.
    pub rect: Option<Rect>,
    pub include: Vec<Point>,
    pub exclude: Vec<Point>,
}

impl Correction {
    /// `mask` on `picture`, corrected. No excluded point is in it.
    pub fn apply(&self, tracker: &impl Tracker, picture: &RgbImage, mask: Mask) -> Result<Mask> {
        let (Self { rect, include, exclude }, size) = (self, Size::new(picture.width(), picture.height()));
        let clicks = include.iter().chain(exclude).map(|&point| Rect::around(point, 2.0, 2.0));
        // Clicks alone say nothing of an object's size, so they get the whole picture.
        let extent = rect.or(mask.bounds()).map(|known| clicks.fold(known, Rect::hull));
        let view =
            extent.filter(|_| !tracker.is_exact()).map_or(size.rect(), |extent| views::around(size, extent));
        let features = tracker.encode(picture, view)?;
        let holds = |mask: &Mask, &(x, y): &Point| mask.contains(x as u32, y as u32);
        // What a click may mean, the likeliest first.
        let regions = |point: Point, least_logit: f32| -> Result<Vec<Mask>> {
            let readings = tracker.outlines(&features, None, &[point])?;
            let regions = readings.iter().take(3).map(|reading| {
                let is_in = |x, y| reading.soft.at(x as f32 + 0.5, y as f32 + 0.5) > least_logit;
                Mask::from_fn_within(size, view, is_in)
            });
            Ok(regions.filter(|region| holds(region, &point)).collect())
        };
        let unclear = |(x, y): Point| {
            crate::Error::input(format!(
                "the tracker sees no region at {x},{y} that agrees with the other clicks"
            ))
        };

        let mut mask = match rect {
            Some(rect) => tracker.outlines(&features, Some(*rect), &[])?[0].soft.to_mask(size),
            None => mask,
        };
        for &point in include {
            if !holds(&mask, &point) {
                let mut regions = regions(point, 0.0)?;
                regions.sort_by_key(|region| exclude.iter().any(|other| holds(region, other)));
                mask = mask.union(regions.first().ok_or_else(|| unclear(point))?);
            }
        }
        for &point in exclude {
            let Some(bounds) = mask.bounds().filter(|_| holds(&mask, &point)) else { continue };
            let rest = |region: &Mask| {
                Mask::from_fn_within(size, bounds, |x, y| mask.contains(x, y) && !region.contains(x, y))
            };
            let mut rests: Vec<Mask> = regions(point, RIM_LOGIT)?.iter().map(rest).collect();
            rests.retain(|rest| include.iter().all(|other| holds(rest, other)));
            let stays =
                |rest: &Mask| !include.is_empty() || rest.area() as f32 >= LEAST_KEPT * mask.area() as f32;
            if rests.is_empty() {
                return Err(unclear(point));
            }
            // The likeliest region may hold a touching neighbour too, so all goes only if no reading spares any.
            mask = rests.into_iter().find(stays).unwrap_or(Mask::empty(size));
        }
        Ok(mask)
    }
}
