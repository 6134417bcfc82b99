//! Boxes around things that move against their background, whether or not a detector has a name for them.

use image::RgbImage;

use super::detection::Scan;
use super::track::{Sighting, Track};
use super::window::{Window, pictures};
use crate::Result;
use crate::geometry::{Affine, Mask, Size, median};
use crate::ids::FrameIndex;
use crate::media::{Filter, Video, resize};

/// Frames are compared at this size, or that share of a larger video's, with those so many samples before and after.
const WORKING_PIXELS: usize = 640 * 360;
const WORKING_SHARE: usize = 9;
const REACH: usize = 3;
/// A pixel has changed when it differs by this many levels more than most do, from all pixels next to its old place.
const CHANGED: f32 = 28.0;
/// With more than this share changed, the camera's movement has not been taken out.
const MOST_CHANGED: f32 = 0.1;
/// In pixels of that size. Fewer are noise.
const SMALLEST: usize = 6;
const MOST_THINGS: usize = 12;
/// A change may as well be a shadow or a leaf.
const CONFIDENCE: f32 = 0.5;

/// The pixels of `now` that are not where `camera` says that they should be in `other`. It works at a larger `scale`.
fn changed(now: &RgbImage, other: &RgbImage, camera: Affine, scale: f32) -> Mask {
    let size = Size::new(now.width(), now.height());
    let difference = |x: u32, y: u32| {
        let (u, v) = camera.apply(((x as f32 + 0.5) * scale, (y as f32 + 0.5) * scale));
        let around = (-1..=1).flat_map(|down| {
            (-1..=1).map(move |across| (u / scale + across as f32, v / scale + down as f32))
        });
        let each = around.map(|(u, v)| {
            let theirs = size.rect().contains((u, v)).then(|| other[(u as u32, v as u32)].0);
            theirs.map_or(0, |theirs| {
                now[(x, y)].0.iter().zip(theirs).map(|(a, b)| a.abs_diff(b)).fold(0, u8::max)
            })
        });
        f32::from(each.fold(u8::MAX, u8::min))
    };
    let differences: Vec<f32> = now.enumerate_pixels().map(|(x, y, _)| difference(x, y)).collect();
    let least = CHANGED + 2.0 * median(differences.iter().copied().step_by(7));
    Mask::from_fn_within(size, size.rect(), |x, y| differences[(y * size.width + x) as usize] > least)
}

/// What moves on a `frame` outside the boxes of a `scan`. It differs from the samples on both sides, while the place
/// that a thing has left differs from only one.
pub fn moving(video: &Video, window: &Window, scan: &Scan, frame: FrameIndex) -> Result<Vec<Track>> {
    let sample = window.sample_at(frame);
    let size = window.size.within(WORKING_PIXELS.max(video.size().pixels() / WORKING_SHARE));
    let (earlier, later) = (sample.saturating_sub(REACH), (sample + REACH).min(window.frames.len() - 1));
    let Some(back) =
        scan.flow.camera(earlier, sample).inverse().filter(|_| earlier < sample && sample < later)
    else {
        return Ok(Vec::new());
    };
    let small = pictures(video, [earlier, sample, later].map(|at| window.frames[at]).into())
        .map(|picture| Ok(resize(&picture?.image, window.size.rect(), size, Filter::Bilinear)))
        .collect::<Result<Vec<_>>>()?;
    let scale = window.size.width as f32 / size.width as f32;
    let movement = changed(&small[1], &small[0], back, scale).intersection(&changed(
        &small[1],
        &small[2],
        scan.flow.camera(sample, later),
        scale,
    ));
    if movement.area() as f32 > MOST_CHANGED * size.pixels() as f32 {
        return Ok(Vec::new());
    }
    let blobs = movement.pieces().into_iter().filter(|blob| blob.area() >= SMALLEST && !blob.is_clipped());
    let boxes = blobs.filter_map(|blob| Some(blob.bounds()?.grown(1.0).rescaled(size, window.size)));
    // A detector's box around a whole room explains nothing that moves in it.
    let known = scan.tracks.iter().filter_map(|track| track.rect_at(frame));
    let known = Vec::from_iter(known.filter(|rect| 2.0 * rect.area() < window.size.rect().area()));
    let fresh = boxes.filter(|rect| known.iter().all(|other| rect.share_in(*other) < 0.5));
    Ok(fresh.take(MOST_THINGS).map(|rect| Track::seed(frame, Sighting::boxed(rect, CONFIDENCE))).collect())
}
