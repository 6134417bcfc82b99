//! Every object gets its own track: drawn clips through `segment`, on the real models.

use image::{Rgb, RgbImage};

use super::*;

/// A road sign's centre and radius.
type Sign = (i32, i32, i32);

/// Draws the signs of each frame, on a field or at night, and segments `sentence`. Gives the id under each sign.
fn ids(frames: &[(bool, Vec<Sign>)], sentence: &str) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let (video, out) = (folder.path().join("frames"), folder.path().join("out"));
    std::fs::create_dir(&video).unwrap();
    let drawn = image::open(format!("{FRAMES}/0.png")).unwrap().to_rgb8();
    let source = image::imageops::crop_imm(&drawn, 228, 8, 80, 80).to_image();
    for (frame, (is_night, signs)) in frames.iter().enumerate() {
        let mut picture =
            RgbImage::from_fn(320, 180, |_, y| if *is_night { Rgb([20, 20, 50]) } else { drawn[(0, y)] });
        for &(x, y, radius) in signs {
            let side = 2 * radius as u32;
            let sign = image::imageops::resize(&source, side, side, image::imageops::FilterType::Triangle);
            for (across, down, pixel) in sign.enumerate_pixels() {
                let (across, down) = (across as i32 - radius, down as i32 - radius);
                let is_in = 10 * across.abs().max(down.abs()) < 9 * radius
                    && 10 * (across.abs() + down.abs()) < 13 * radius;
                if let Some(behind) =
                    picture.get_pixel_mut_checked((x + across) as u32, (y + down) as u32).filter(|_| is_in)
                {
                    *behind = *pixel;
                }
            }
        }
        picture.save(video.join(format!("{frame}.png"))).unwrap();
    }
    let result =
        answer(referent().arg("segment").arg(&video).args([sentence, "--outputs", "masks", "-o"]).arg(&out));
    let under = |(frame, (_, signs)): (usize, &(bool, Vec<Sign>))| {
        let (pixels, width) = labels(&out.join(format!("masks/{frame}.png")));
        assert!(!signs.is_empty() || pixels.iter().all(|&id| id == 0), "frame {frame} is empty");
        signs.iter().map(|&(x, y, _)| pixels[y as usize * width + x as usize]).collect()
    };
    let ids: Vec<Vec<u8>> = frames.iter().enumerate().map(under).collect();
    assert_eq!(
        result["objects"].as_array().unwrap().len(),
        usize::from(ids.concat().into_iter().max().unwrap()),
        "{ids:?}"
    );
    ids
}

#[test]
fn twins_that_touch_are_two_objects_throughout() {
    let frames =
        [24, 24, 26, 36, 54].map(|apart| (false, vec![(160 - apart, 70, 38), (160 + apart, 80, 38)]));
    let ids = ids(&frames, "all stop signs");
    assert!(ids.iter().all(|pair| *pair == ids[0]) && ids[0].iter().sum::<u8>() == 3, "{ids:?}");
}

#[test]
fn a_small_mover_is_followed_beside_a_large_thing_that_stays() {
    let frames =
        [0, 1, 2, 3, 4].map(|step| (false, vec![(60, 60, 38), (150 + 30 * step, 100 - 6 * step, 11)]));
    assert_eq!(ids(&frames, "the stop sign that moves to the right"), [[0, 1]; 5]);
}

#[test]
fn an_arrival_gets_its_own_track_from_its_first_frame() {
    let signs = |arrival: &[i32]| [60].iter().chain(arrival).map(|&x| (x, 70, 38)).collect();
    let frames = [&[][..], &[], &[312], &[272], &[232]].map(|arrival| (false, signs(arrival)));
    let ids = ids(&frames, "all stop signs");
    let (first, second) = (ids[0][0], 3 - ids[0][0]);
    assert_eq!(ids, [&[first][..], &[first], &[first, second], &[first, second], &[first, second]]);
}

#[test]
fn an_object_keeps_its_id_when_it_returns_after_a_cut() {
    let shots = [(false, vec![(80, 60, 38)]), (true, vec![]), (false, vec![(220, 80, 46)])];
    let frames: Vec<_> = shots.into_iter().flat_map(|shot| vec![shot; 12]).collect();
    assert_eq!(ids(&frames, "all stop signs").concat(), [1; 24]);
}
