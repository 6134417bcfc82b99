use image::{Rgb, RgbImage};

use super::*;
use crate::geometry::Size;
use crate::geometry::{Affine, distance};
use crate::media::{Filter, VideoOptions, resize};

/// Smooth random colours that never repeat.
fn texture(seed: u64) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut noise = |side: u32| {
        let small = RgbImage::from_fn(side, side, |_, _| Rgb([0; 3].map(|_| random.u8(..128))));
        resize(&small, Size::square(side).rect(), Size::square(480), Filter::Bicubic)
    };
    let (coarse, fine) = (noise(20), noise(110));
    RgbImage::from_fn(480, 480, |x, y| {
        Rgb([0, 1, 2].map(|c| coarse[(x, y)][c].saturating_add(fine[(x, y)][c])))
    })
}

/// What `map` makes of the scene.
fn view(scene: &RgbImage, map: Affine) -> RgbImage {
    let back = map.inverse().unwrap();
    RgbImage::from_fn(240, 160, |x, y| {
        let (x, y) = back.apply((x as f32 + 0.5, y as f32 + 0.5));
        image::imageops::interpolate_bilinear(scene, x - 0.5, y - 0.5).unwrap()
    })
}

fn tracks(frames: impl Iterator<Item = RgbImage>, given: &[(usize, Point)]) -> Vec<Vec<PointPosition>> {
    let (folder, progress) = (tempfile::tempdir().unwrap(), Progress::default());
    frames.enumerate().for_each(|(at, frame)| frame.save(folder.path().join(format!("{at}.bmp"))).unwrap());
    let video = Video::open(folder.path(), &VideoOptions::default(), &progress).unwrap();
    follow(&video, 0..video.frame_count(), given, &progress).unwrap()
}

#[test]
fn a_point_does_not_drift_either_way_under_turning_and_zooming() {
    let camera = |frame: usize| {
        let (zoom, (sin, cos)) = (1.0 + 0.006 * frame as f32, (0.012 * frame as f32).sin_cos());
        let turn =
            Affine([[zoom * cos, -zoom * sin, 100.0 + 0.73 * frame as f32], [zoom * sin, zoom * cos, 80.0]]);
        Affine::shift((-240.0, -240.0)).then(turn)
    };
    let (scene, points) = (texture(1), [(0, (215.3, 250.6)), (20, (260.0, 221.2)), (49, (240.5, 240.5))]);
    let given = points.map(|(frame, point)| (frame, camera(frame).apply(point)));
    let found = tracks((0..50).map(|frame| view(&scene, camera(frame))), &given);
    for ((_, point), track) in points.iter().zip(found) {
        for (frame, (x, y, visible)) in track.into_iter().enumerate() {
            assert!(visible && distance((x, y), camera(frame).apply(*point)) < 0.25, "{frame}: {x}, {y}");
        }
    }
}

#[test]
fn a_point_is_hidden_by_what_passes_in_front_and_then_found_again() {
    let (scene, front) = (texture(2), texture(3));
    let frames = (0..30).map(|frame| {
        let mut picture = view(&scene, Affine::shift((-100.0 - 1.5 * frame as f32, -100.0)));
        let wall = image::imageops::crop_imm(&front, 0, 0, 60, 160).to_image();
        image::imageops::replace(&mut picture, &wall, 6 * frame, 0);
        picture
    });
    for (frame, &(x, y, visible)) in tracks(frames, &[(0, (140.0, 80.0))])[0].iter().enumerate() {
        let truth = (140.0 - 1.5 * frame as f32, 80.0);
        let depth = 30.0 - (truth.0 - 6.0 * frame as f32 - 30.0).abs();
        assert!(depth.abs() < 8.0 || visible == (depth < 0.0), "{frame}");
        assert!(depth > -8.0 || distance((x, y), truth) < 0.25, "{frame}: {x}, {y}");
    }
}

#[test]
fn a_point_is_absent_from_another_shot_and_found_wherever_its_scene_returns() {
    let shots = [(4, (-100.0, -100.0)), (5, (-100.0, -100.0)), (4, (-170.0, -60.0))];
    let frames =
        shots.into_iter().flat_map(|(seed, shift)| vec![view(&texture(seed), Affine::shift(shift)); 6]);
    let track = &tracks(frames, &[(0, (150.0, 60.0))])[0];
    assert!(track[..6].iter().all(|seen| seen.2) && track[6..12].iter().all(|seen| !seen.2), "{track:?}");
    assert!(
        track[15..].iter().all(|&(x, y, seen)| seen && distance((x, y), (80.0, 100.0)) < 0.25),
        "{track:?}"
    );
}

#[test]
fn blank_and_tiny_pictures_leave_a_point_where_it_is() {
    for (width, height) in [(1, 1), (2, 300), (9, 5), (64, 48)] {
        let track = &tracks(vec![RgbImage::new(width, height); 5].into_iter(), &[(2, (0.5, 0.5))])[0];
        assert!(track.iter().all(|&(x, y, _)| (x, y) == (0.5, 0.5)), "{track:?}");
    }
}
