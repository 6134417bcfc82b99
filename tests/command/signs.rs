//! Clips of road signs, drawn wherever a test wants them.

use image::{Rgb, RgbImage};

use super::*;

/// A road sign's centre and radius.
pub type Sign = (i32, i32, i32);

/// Writes the signs of each frame, on a field or at night, into a new folder.
pub fn draw(video: &Path, frames: &[(bool, Vec<Sign>)]) {
    std::fs::create_dir(video).unwrap();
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
}
