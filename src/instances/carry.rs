//! Masks for the frames that the network skips, carried by motion from the frames on either side.

use crate::calibration::carry::*;
use crate::geometry::{Affine, Mask, Rect, Size, SoftMask};
use crate::vision::flow::{Pyramid, grid};

/// A mask from a frame that the network saw.
pub struct Known<'a> {
    pub mask: &'a SoftMask,
    pub picture: &'a Pyramid,
}

/// A known mask as it lies on another frame.
struct Moved<'a> {
    mask: &'a SoftMask,
    /// From the other frame to the known one.
    back: Affine,
    bounds: Rect,
}

impl<'a> Known<'a> {
    fn onto(&self, picture: &Pyramid) -> Option<Moved<'a>> {
        let bounds = self.mask.bounds()?;
        let inside = grid(bounds, 10).filter(|&(x, y)| self.mask.at(x, y) > 0.0);
        let there = Affine::fit(&self.picture.follow(picture, inside))?;
        let corners =
            [(bounds.x1, bounds.y1), (bounds.x2, bounds.y1), (bounds.x1, bounds.y2), (bounds.x2, bounds.y2)];
        let bounds = corners
            .into_iter()
            .map(|corner| Rect::around(there.apply(corner), 2.0, 2.0))
            .reduce(Rect::hull)?;
        Some(Moved { mask: self.mask, back: there.inverse()?, bounds })
    }
}

impl Moved<'_> {
    fn logit(&self, x: u32, y: u32) -> f32 {
        let (x, y) = self.back.apply((x as f32 + 0.5, y as f32 + 0.5));
        self.mask.at(x, y).clamp(-SUREST, SUREST)
    }
}

/// The mask on `picture`, which lies `share` of the way from `before` to `after`, and the IoU of what
/// the two sides each make of it. `None` when motion cannot tell, as when the object is on one side only.
pub fn between(
    before: &Known,
    after: &Known,
    picture: &Pyramid,
    share: f32,
    size: Size,
) -> Option<(Mask, f32)> {
    if before.mask.bounds().is_none() && after.mask.bounds().is_none() {
        return Some((Mask::empty(size), 1.0));
    }
    let (before, after) = (before.onto(picture)?, after.onto(picture)?);
    let (mut both, mut either) = (0, 0);
    let mask = Mask::from_fn_within(size, before.bounds.hull(after.bounds), |x, y| {
        let (before, after) = (before.logit(x, y), after.logit(x, y));
        both += u32::from(before.min(after) > 0.0);
        either += u32::from(before.max(after) > 0.0);
        before * (1.0 - share) + after * share > 0.0
    });
    Some((mask, if either == 0 { 1.0 } else { both as f32 / either as f32 }))
}
