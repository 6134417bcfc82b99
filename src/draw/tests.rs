use std::collections::HashSet;

use image::{Rgb, RgbImage};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::geometry::{Mask, Rect, Size};

const GROUND: Rgb<u8> = Rgb([100; 3]);
const RED: [u8; 3] = [200, 0, 0];

fn changed(image: &RgbImage) -> Mask {
    Mask::from_fn(Size::new(image.width(), image.height()), |x, y| image[(x, y)] != GROUND)
}

#[test]
fn every_object_has_its_own_vivid_colour() {
    assert_eq!(colour(0), [0; 3]);
    assert_eq!((0..=255).map(colour).collect::<HashSet<_>>().len(), 256);
    assert!((1..=255).map(colour).all(|rgb| rgb.iter().max().unwrap() - rgb.iter().min().unwrap() > 100));
}

#[test]
fn a_tint_shows_through_and_scales_to_the_picture() {
    let mut image = RgbImage::from_pixel(20, 20, GROUND);
    tint(&mut image, &Mask::from_fn(Size::square(10), |x, _| x < 5), RED);
    assert_eq!([image[(5, 5)], image[(9, 5)], image[(10, 5)]], [Rgb([140, 60, 60]), Rgb(RED), GROUND]);
}

#[test]
fn a_tag_moves_inside_and_contrasts_with_its_plate() {
    for (plate, ink) in [(RED, [255; 3]), ([255, 225, 0], [0; 3])] {
        let mut image = RgbImage::from_pixel(100, 50, GROUND);
        tag(&mut image, (500.0, -9.0), "a视", plate);
        let bounds = changed(&image).bounds().unwrap();
        assert!(bounds.x1 > 70.0 && (bounds.y1, bounds.x2, bounds.y2) == (0.0, 100.0, 12.0), "{bounds:?}");
        let is_ink = |pixel: &Rgb<u8>| pixel.0.iter().zip(ink).all(|(ours, ink)| ours.abs_diff(ink) < 40);
        assert!(image.pixels().any(is_ink) && image.pixels().any(|pixel| pixel.0 == plate));
    }
}

#[test]
fn labels_never_overlap_and_sit_on_the_largest_piece() {
    let (size, mut image) = (Size::new(896, 504), RgbImage::from_pixel(896, 504, GROUND));
    let block = |rect: Rect| Mask::from_fn_within(size, rect, |_, _| true);
    let (body, dot) = (Rect::new(300.0, 200.0, 600.0, 400.0), Rect::new(880.0, 490.0, 890.0, 500.0));
    let (large, small) = (block(body).union(&block(Rect::new(10.0, 10.0, 30.0, 30.0))), block(dot));
    let objects =
        Vec::from_iter((0..14).map(|at| (at.to_string(), if at < 7 { &large } else { &small }, RED)));
    let places = label(&mut image, "#120", &objects);
    assert_eq!(places.len(), 15);
    for (at, place) in places.iter().enumerate() {
        assert!(places[..at].iter().all(|other| !other.meets(*place)), "{places:?}");
    }
    assert!(places[1..8].iter().all(|place| body.contains(place.centre())));
    assert!(places[8..].iter().all(|place| !place.meets(dot.grown(4.0))));

    let cornered = Rect::around((1e4, 1e4), 12.0, 12.0).moved_into(large.size());
    let places = label(&mut image, "#120", &[("1".into(), &block(cornered), RED)]);
    assert!(places.iter().all(|place| !place.meets(cornered)), "{places:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_outline_is_the_pixels_next_to_the_outside(bits in prop::collection::vec(0_u8..5, 144)) {
        let mask = Mask::from_bytes(Size::square(12), &bits);
        let mut image = RgbImage::from_pixel(12, 12, GROUND);
        outline(&mut image, &mask, RED);
        let is_edge = |x: u32, y: u32| {
            let around = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
            mask.contains(x, y) && around.iter().any(|&(x, y)| !mask.contains(x, y))
        };
        prop_assert_eq!(changed(&image), Mask::from_fn(mask.size(), is_edge));
    }

    #[test]
    fn any_text_anywhere_is_one_whole_plate(
        text in ".{1,30}", x in prop::num::f32::ANY, y in -9.0_f32..99.0, width in 1_u32..90, height in 1_u32..40,
    ) {
        let mut image = RgbImage::from_pixel(width, height, GROUND);
        tag(&mut image, (x, y), &text, RED);
        let plate = changed(&image);
        prop_assert!(!plate.is_empty());
        prop_assert_eq!(plate.area() as f32, plate.bounds().map_or(0.0, Rect::area));
    }
}
