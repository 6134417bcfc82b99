//! Masks for the frames that the network skips, carried by motion from the frames on either side.

use crate::geometry::{Affine, Mask, Rect, Size, SoftMask};
use crate::vision::flow::{Pyramid, grid};

/// Confident logits would let the nearer side decide every pixel, so they are capped before they are mixed.
const SUREST: f32 = 6.0;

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
    /// `None` for what lay beyond the edge of the known frame.
    fn logit(&self, x: u32, y: u32, size: Size) -> Option<f32> {
        let (x, y) = self.back.apply((x as f32 + 0.5, y as f32 + 0.5));
        size.rect().contains((x, y)).then(|| self.mask.at(x, y).clamp(-SUREST, SUREST))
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
        let (before, after) = (before.logit(x, y, size), after.logit(x, y, size));
        let (was, will_be) = (before > Some(0.0), after > Some(0.0));
        both += u32::from(was && will_be);
        either += u32::from(was || will_be);
        // Of an object that comes in or goes out, one side alone has seen some part.
        before
            .zip(after)
            .map_or(was || will_be, |(before, after)| before * (1.0 - share) + after * share > 0.0)
    });
    Some((mask, if either == 0 { 1.0 } else { both as f32 / either as f32 }))
}

/// One mask turning into another as its box moves there. It needs no picture, so it suits many small objects.
pub struct Morph([SoftMask; 2]);

impl Morph {
    /// `None` if either is empty.
    pub fn new(from: &Mask, to: &Mask) -> Option<Self> {
        let (start, end) = (from.bounds()?.grown(1.0), to.bounds()?.grown(1.0));
        let side = (start.length() as usize).clamp(8, 96);
        Some(Self([SoftMask::of(from, start, side), SoftMask::of(to, end, side)]))
    }

    /// The mask at `share` of the way, enlarged from the `own` size of the two to `size`.
    pub fn at(&self, share: f32, own: Size, size: Size) -> Mask {
        let [from, to] = &self.0;
        let logits = from.logits.iter().zip(to.logits.iter()).map(|(a, b)| a + share * (b - a)).collect();
        let view = from.view.towards(to.view, share).rescaled(own, size);
        SoftMask { view, side: from.side, logits }.to_mask(size)
    }
}

#[cfg(test)]
mod tests {
    use image::{Rgb, RgbImage};

    use super::*;

    #[test]
    fn an_object_that_comes_in_at_the_edge_is_carried_whole() {
        let size = Size::new(320, 200);
        let mask = |right: f32| Mask::from_fn_within(size, Rect::new(0.0, 50.0, right, 150.0), |_, _| true);
        let picture = |right: f32| {
            Pyramid::new(&RgbImage::from_fn(size.width, size.height, |x, y| {
                let (x, y) = (x as f32 - right, y as f32);
                let waves = (x / 31.0).sin() * (y / 23.0).cos()
                    + (x / 11.0 + y / 17.0).sin()
                    + (x / 4.3).cos() * (y / 3.7).sin();
                Rgb([(128.0 + 40.0 * waves) as u8; 3])
            }))
        };
        let [before, after] =
            [90.0, 120.0].map(|right| (SoftMask::of(&mask(right), size.rect(), 160), picture(right)));
        let [before, after] = [&before, &after].map(|(mask, picture)| Known { mask, picture });
        let (carried, _) = between(&before, &after, &picture(100.0), 1.0 / 3.0, size).unwrap();
        assert!(carried.iou(&mask(100.0)) > 0.97, "{:?}", carried.bounds());
    }
}
