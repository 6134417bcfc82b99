//! Two frames in a row, and how the camera moved between them.

use super::template::Canvas;
use crate::geometry::{Affine, distance};
use crate::vision::flow::{Pyramid, grid};

/// The camera's motion is measured on a grid of this many points a side.
pub(super) const CAMERA_GRID: usize = 12;

/// The passage from one frame to the next.
pub(super) struct Step<'a> {
    pub(super) before: &'a Pyramid,
    pub(super) after: &'a Pyramid,
    pub(super) canvas: &'a Canvas,
    pub(super) camera: Affine,
}

impl<'a> Step<'a> {
    pub(super) fn new(before: &'a Pyramid, after: &'a Pyramid, canvas: &'a Canvas) -> Self {
        let pairs = before.follow(after, grid(canvas.rect(), CAMERA_GRID));
        // Across a cut, the few points that seem to be followed agree on nothing.
        let is_agreed = |camera: &Affine| {
            pairs.iter().filter(|(from, to)| distance(camera.apply(*from), *to) < 2.0).count() >= CAMERA_GRID
        };
        Self {
            before,
            after,
            canvas,
            camera: Affine::fit(&pairs).filter(is_agreed).unwrap_or(Affine::IDENTITY),
        }
    }
}
