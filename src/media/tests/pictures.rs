//! Orientation, colour, resizing and mask files.

use image::Rgb;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::geometry::{Rect, Size};
use crate::media::{Filter, resize, write_mask_png};

#[test]
fn all_eight_display_matrices_are_applied() {
    let workdir = Workdir::new();
    let path = workdir.make(&format!("{PATTERN} -frames:v 1 -movflags +faststart"), "a.mp4");
    let (stored, mut bytes) = (open(&path).unwrap().still(0).unwrap().image, std::fs::read(&path).unwrap());
    let matrix = bytes.windows(4).position(|name| name == b"tkhd").unwrap() + 44;
    for (p, q) in [(1, 1), (1, -1), (-1, 1), (-1, -1_i32)] {
        for [a, b, c, d] in [[p, 0, 0, q], [0, p, q, 0]] {
            for (at, value) in [(0, a), (4, b), (12, c), (16, d)] {
                bytes[matrix + at..][..4].copy_from_slice(&(value << 16).to_be_bytes());
            }
            let shown = open(&workdir.write("b.mp4", &bytes)).unwrap().still(0).unwrap().image;
            let place = |p: i32, q: i32, x: u32, y: u32| {
                (p * x as i32 + q * y as i32 - p.min(0) * 159 - q.min(0) * 95) as u32
            };
            let mut pixels = stored.enumerate_pixels();
            assert!(
                pixels.all(|(x, y, pixel)| shown[(place(a, c, x, y), place(b, d, x, y))] == *pixel),
                "{a} {b} {c} {d}"
            );
        }
    }
}

#[test]
fn tagged_colours_come_back() {
    let workdir = Workdir::new();
    for (matrix, range) in [("bt709", "tv"), ("bt709", "pc"), ("smpte170m", "tv")] {
        let convert =
            format!("format=rgb24,scale=out_color_matrix={matrix}:out_range={range},format=yuv420p");
        let tags = format!("-colorspace {matrix} -color_range {range}");
        let path =
            workdir.make(&format!("-f lavfi -i color=0x1ec85a:64x64:d=0.1 -vf {convert} {tags}"), "a.mp4");
        let pixel = open(&path).unwrap().still(0).unwrap().image[(9, 9)];
        assert!(mean_difference(&pixel.0, &[30, 200, 90]) < 3.0, "{matrix} {range}: {pixel:?}");
    }
}

#[test]
fn hdr_paper_white_is_bright_and_leaves_room_for_highlights() {
    let workdir = Workdir::new();
    // BT.2408's signal levels for a grey card and for paper white, then the peak.
    for (transfer, levels) in [("smpte2084", [0.38, 0.58, 1.0]), ("arib-std-b67", [0.38, 0.75, 1.0])] {
        let [grey, white, peak] = levels.map(|level: f32| {
            let fill = format!("format=yuv420p10le,geq={}:512:512", (64.0 + 876.0 * level).round());
            let tags = format!("setparams=colorspace=bt2020nc:color_primaries=bt2020:color_trc={transfer}");
            let path = workdir.make(&format!("-f lavfi -i color=s=64x64:d=0.04 -vf {fill},{tags}"), "a.mkv");
            open(&path).unwrap().still(0).unwrap().image[(9, 9)][1]
        });
        assert!(
            (90..120).contains(&grey) && (220..240).contains(&white) && peak > 245,
            "{grey} {white} {peak}"
        );
    }
}

#[test]
fn shrinking_averages_and_cropping_selects() {
    let stripes = RgbImage::from_fn(64, 64, |x, y| Rgb([255 * (x % 2) as u8, 4 * y as u8, 0]));
    for filter in [Filter::Bilinear, Filter::Bicubic] {
        assert!(
            resize(&stripes, Size::square(64).rect(), Size::square(7), filter)[(3, 3)][0].abs_diff(128) < 4
        );
        assert_eq!(
            resize(&stripes, Rect::new(1.0, 10.0, 9.0, 18.0), Size::square(8), filter)[(0, 0)].0,
            [255, 40, 0]
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_region_gives_pixels_of_the_picture(
        corners in prop::array::uniform4(prop_oneof![4 => -5.0_f32..25.0, 1 => prop::num::f32::ANY]),
        sides in prop::array::uniform4(1_u32..20),
    ) {
        let image = RgbImage::from_pixel(sides[0], sides[1], Rgb([9, 99, 199]));
        let resized = resize(&image, corners.into(), Size::new(sides[2], sides[3]), Filter::Bicubic);
        prop_assert_eq!(resized, RgbImage::from_pixel(sides[2], sides[3], Rgb([9, 99, 199])));
    }
}

#[test]
fn mask_files_keep_numbers_and_show_colours() {
    let (workdir, labels) = (Workdir::new(), [0, 1, 2, 255, 0, 7]);
    let path = workdir.path("mask.png");
    write_mask_png(&path, Size::new(3, 2), &labels).unwrap();
    let mut stored = [9; 6];
    let file = std::io::Cursor::new(std::fs::read(&path).unwrap());
    png::Decoder::new(file).read_info().unwrap().next_frame(&mut stored).unwrap();
    assert_eq!(stored, labels);
    assert_eq!(image::open(&path).unwrap().into_rgb8().into_raw(), labels.map(crate::draw::colour).concat());
}
