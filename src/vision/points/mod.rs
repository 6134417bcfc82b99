//! Follows points through a video to a fraction of a pixel, and tells when they are hidden. Uses no model.

mod follower;
mod step;
mod template;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rayon::prelude::*;

use self::follower::Follower;
use self::template::Canvas;
use crate::Result;
use crate::geometry::Point;
use crate::ids::FrameIndex;
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::vision::flow::Pyramid;
use step::Step;

/// A point's x and y on one frame, and whether it is visible. The place of a hidden one is an estimate.
pub type PointPosition = (f32, f32, bool);

/// Each of the points, given with its frame, on every one of `frames`. Two frames are held at a time.
pub fn follow(
    video: &Video,
    frames: Range<FrameIndex>,
    given: &[(usize, Point)],
    progress: &Progress,
) -> Result<Vec<Vec<PointPosition>>> {
    let (size, working) = (video.size(), Canvas::size_for(video.size()));
    let scale = (working.width as f32 / size.width as f32, working.height as f32 / size.height as f32);
    let mut tracks: Vec<_> = given.iter().map(|&(_, (x, y))| vec![(x, y, true); frames.len()]).collect();
    let starts = || given.iter().map(|&(frame, _)| frame);
    let Some((first, last)) = starts().min().zip(starts().max()) else { return Ok(tracks) };
    let passes: [Vec<_>; 2] = [(first..frames.end).collect(), (frames.start..=last).rev().collect()];
    let mut stage = progress.stage("following points", Unit::Frames, passes.concat().len() as u64);
    for pass in passes {
        let (mut followers, mut before) = (Vec::<(usize, Follower)>::new(), None);
        for frame in video.read(pass) {
            let (frame, canvas) = frame.map(|frame| (frame.index, Canvas::new(&frame.image)))?;
            let after = Pyramid::new(canvas.picture());
            if let Some(before) = &before {
                let step = Step::new(before, &after, &canvas);
                followers.par_iter_mut().for_each(|(_, follower)| follower.advance(&step));
            }
            for (point, follower) in &followers {
                let (x, y) = follower.place;
                tracks[*point][frame - frames.start] = (x / scale.0, y / scale.1, follower.is_visible());
            }
            for (point, &(_, (x, y))) in given.iter().enumerate().filter(|(_, given)| given.0 == frame) {
                followers.push((point, Follower::new(&canvas, (x * scale.0, y * scale.1))));
            }
            before = Some(after);
            stage.advance(1)?;
        }
    }
    Ok(tracks)
}
