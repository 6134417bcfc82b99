//! Follows points through a video to a fraction of a pixel, and tells when they are hidden. Uses no model.

mod look;
#[cfg(test)]
mod tests;
mod trail;

use std::ops::Range;

use rayon::prelude::*;

use self::look::Canvas;
use self::trail::Trail;
use crate::Result;
use crate::geometry::{Affine, Point, distance};
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::vision::flow::{Pyramid, grid};

/// The camera's motion is measured on a grid of this many points a side.
const CAMERA_GRID: usize = 12;

/// A point's x and y on one frame, and whether it is visible. The place of a hidden one is an estimate.
pub type Sighting = (f32, f32, bool);

/// The passage from one frame to the next.
struct Step<'a> {
    before: &'a Pyramid,
    after: &'a Pyramid,
    canvas: &'a Canvas,
    camera: Affine,
}

impl<'a> Step<'a> {
    fn new(before: &'a Pyramid, after: &'a Pyramid, canvas: &'a Canvas) -> Self {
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

/// Each of the points, given with its frame, on every one of `frames`. Two frames are held at a time.
pub fn follow(
    video: &Video,
    frames: Range<usize>,
    given: &[(usize, Point)],
    progress: &Progress,
) -> Result<Vec<Vec<Sighting>>> {
    let (size, working) = (video.size(), Canvas::size_for(video.size()));
    let scale = (working.width as f32 / size.width as f32, working.height as f32 / size.height as f32);
    let mut tracks: Vec<_> = given.iter().map(|&(_, (x, y))| vec![(x, y, true); frames.len()]).collect();
    let starts = || given.iter().map(|&(frame, _)| frame);
    let Some((first, last)) = starts().min().zip(starts().max()) else { return Ok(tracks) };
    let passes: [Vec<_>; 2] = [(first..frames.end).collect(), (frames.start..=last).rev().collect()];
    let mut stage = progress.stage("following points", Unit::Frames, passes.concat().len() as u64);
    for pass in passes {
        let (mut trails, mut before) = (Vec::<(usize, Trail)>::new(), None);
        for frame in video.read(pass) {
            let (frame, canvas) = frame.map(|frame| (frame.index, Canvas::new(&frame.image)))?;
            let after = Pyramid::new(canvas.picture());
            if let Some(before) = &before {
                let step = Step::new(before, &after, &canvas);
                trails.par_iter_mut().for_each(|(_, trail)| trail.advance(&step));
            }
            for (point, trail) in &trails {
                let (x, y) = trail.place;
                tracks[*point][frame - frames.start] = (x / scale.0, y / scale.1, trail.is_visible());
            }
            for (point, &(_, (x, y))) in given.iter().enumerate().filter(|(_, given)| given.0 == frame) {
                trails.push((point, Trail::new(&canvas, (x * scale.0, y * scale.1))));
            }
            before = Some(after);
            stage.advance(1)?;
        }
    }
    Ok(tracks)
}
