use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::rle::RleError;
use super::{Mask, Rect, Rle, Size};

pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

/// Boxes that may leave the picture, sometimes inverted or speckled; empty and full masks occur too.
pub fn random_mask(size: Size, seed: u64) -> Mask {
    let mut rng = fastrand::Rng::with_seed(seed);
    let count = rng.usize(0..4);
    let mut span = |side: u32| {
        let start = rng.i64(-2..i64::from(side));
        start..start + rng.i64(1..i64::from(side) + 4)
    };
    let boxes: Vec<_> = (0..count).map(|_| (span(size.width), span(size.height))).collect();
    let (inverted, noise) = (rng.u8(0..5) == 0, [0.0, 0.0, 0.002, 0.3][rng.usize(0..4)]);
    Mask::from_fn(size, |x, y| {
        let inside = boxes.iter().any(|(xs, ys)| xs.contains(&x.into()) && ys.contains(&y.into()));
        inside ^ inverted ^ (rng.f32() < noise)
    })
}

pub fn mask_pairs(longest_side: u32) -> impl Strategy<Value = (Mask, Mask)> {
    (1..=longest_side, 1..=longest_side, any::<[u64; 2]>()).prop_map(|(width, height, [a, b])| {
        let size = Size::new(width, height);
        (random_mask(size, a), random_mask(size, b))
    })
}

fn rects() -> impl Strategy<Value = Rect> {
    prop::array::uniform4(-5_i8..30).prop_map(|corners| corners.map(f32::from).into())
}

fn plain_counts(mask: &Mask) -> Vec<u32> {
    let mut counts = vec![0];
    for (x, y) in (0..mask.size().width).flat_map(|x| (0..mask.size().height).map(move |y| (x, y))) {
        if mask.contains(x, y) != (counts.len() % 2 == 0) {
            counts.push(0);
        }
        *counts.last_mut().unwrap() += 1;
    }
    counts
}

fn listed(size: [u32; 2], counts: &[u32]) -> Rle {
    serde_json::from_value(serde_json::json!({ "size": size, "counts": counts })).unwrap()
}

#[test]
fn rle_runs_go_down_columns() {
    let mask = Mask::from_bytes(Size::square(2), &[0, 1, 1, 0]);
    assert_eq!(Rle::encode(&mask), Rle { size: [2, 2], counts: "121".into() });
    assert_eq!(listed([2, 2], &[1, 1, 0, 1, 1]).decode(), Ok(mask));
}

#[test]
fn bad_rle_names_its_fault() {
    let fault = |size, counts: &str| Rle { size, counts: counts.into() }.decode().unwrap_err();
    assert_eq!(fault([u32::MAX; 2], "1"), RleError::Size(Size::square(u32::MAX)));
    assert_eq!(fault([0, 2], "0"), RleError::Size(Size::new(2, 0)));
    assert_eq!(fault([2, 2], "12"), RleError::Total(Size::square(2)));
    assert_eq!(fault([2, 2], "1 1"), RleError::Damaged(1));
    assert_eq!(fault([2, 2], "4o"), RleError::Damaged(2));
    assert_eq!(fault([2, 2], "O"), RleError::Damaged(0));
    assert_eq!(fault([2, 2], &"o".repeat(99)), RleError::Damaged(7));
    assert_eq!(listed([2, 2], &[u32::MAX, 5]).decode(), Err(RleError::Total(Size::square(2))));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn rle_matches_plain_counting_and_round_trips((mask, _) in mask_pairs(50)) {
        let rle = Rle::encode(&mask);
        prop_assert_eq!(&rle, &listed(rle.size, &plain_counts(&mask)));
        prop_assert_eq!(rle.decode(), Ok(mask));
    }

    #[test]
    fn garbage_rle_is_refused_or_is_a_mask(size in [0_u32..5, 0_u32..5], counts in "[0-4]{0,7}|[0-o]{0,20}|.{0,9}") {
        let rle = Rle { size, counts };
        if let Ok(mask) = rle.decode() {
            prop_assert_eq!(mask.size(), rle.mask_size());
            prop_assert_eq!(Rle::encode(&mask).decode(), Ok(mask));
        }
    }

    #[test]
    fn mask_algebra_matches_pixels((a, b) in mask_pairs(30)) {
        let both = a.pixels().filter(|&(x, y)| b.contains(x, y)).count();
        let either = Mask::from_fn(a.size(), |x, y| a.contains(x, y) || b.contains(x, y));
        prop_assert_eq!(a.overlap(&b), both);
        prop_assert_eq!(a.iou(&b), if either.is_empty() { 1.0 } else { both as f64 / either.area() as f64 });
        prop_assert_eq!(a.union(&b), either);
        prop_assert_eq!(Mask::from_bytes(a.size(), &a.to_bytes()), a);
    }

    #[test]
    fn bounds_hold_the_mask_and_its_centroid((mask, _) in mask_pairs(30)) {
        prop_assert_eq!(mask.bounds().is_none(), mask.is_empty());
        if let (Some(bounds), Some((x, y))) = (mask.bounds(), mask.centroid()) {
            prop_assert!(bounds.x1 < x && x < bounds.x2 && bounds.y1 < y && y < bounds.y2);
            prop_assert_eq!(&Mask::from_fn_within(mask.size(), bounds, |x, y| mask.contains(x, y)), &mask);
        }
    }

    #[test]
    fn resizing_takes_the_nearest_pixel((mask, _) in mask_pairs(30), width in 1_u32..70, height in 1_u32..70) {
        let (from, to) = (mask.size(), Size::new(width, height));
        let plain = Mask::from_fn(to, |x, y| {
            mask.contains((2 * x + 1) * from.width / (2 * width), (2 * y + 1) * from.height / (2 * height))
        });
        prop_assert_eq!(mask.resized(to), plain);
    }

    #[test]
    fn box_iou_matches_pixels(a in rects(), b in rects()) {
        let size = Size::square(30);
        let (a, b) = (a.intersection(size.rect()), b.intersection(size.rect()));
        let [filled_a, filled_b] = [a, b].map(|rect| Mask::from_fn_within(size, rect, |_, _| true));
        prop_assert_eq!(a.area(), filled_a.area() as f32);
        let expected = if filled_a.is_empty() { 0.0 } else { filled_a.iou(&filled_b) };
        prop_assert!((f64::from(a.iou(b)) - expected).abs() < 1e-6);
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn differences_and_shifts_agree_with_pixels((a, b) in mask_pairs(24), across in -30_i32..30, down in -30_i32..30) {
        let size = a.size();
        prop_assert_eq!(a.without(&b), Mask::from_fn(size, |x, y| a.contains(x, y) && !b.contains(x, y)));
        prop_assert_eq!(a.intersection(&b).area(), a.overlap(&b));
        let moved = Mask::from_fn(size, |x, y| a.contains(x.wrapping_add_signed(-across), y.wrapping_add_signed(-down)));
        prop_assert_eq!(a.shifted((across as f32, down as f32)), moved);
    }

    #[test]
    fn pieces_make_up_the_mask_and_never_touch((mask, _) in mask_pairs(16)) {
        let pieces = mask.pieces();
        prop_assert_eq!(&pieces.iter().fold(Mask::empty(mask.size()), |all, piece| all.union(piece)), &mask);
        for (at, piece) in pieces.iter().enumerate() {
            let around = (0..9).map(|step| piece.shifted(((step % 3 - 1) as f32, (step / 3 - 1) as f32)));
            prop_assert!(around.into_iter().all(|moved| pieces[..at].iter().all(|other| other.overlap(&moved) == 0)));
        }
    }
}

#[test]
fn a_hull_fills_a_hollow_and_leaves_the_corners() {
    let size = Size::square(60);
    let radius = |x: u32, y: u32| (x as f32 - 30.0).hypot(y as f32 - 30.0);
    let arch = Mask::from_fn(size, |x, y| (20.0..25.0).contains(&radius(x, y)) && y < 45);
    assert!(arch.hull().iou(&Mask::from_fn(size, |x, y| radius(x, y) < 25.0 && y < 45)) > 0.97);
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_hull_holds_its_mask_within_the_same_bounds_and_is_its_own((mask, _) in mask_pairs(40)) {
        let hull = mask.hull();
        prop_assert!(mask.without(&hull).is_empty());
        prop_assert_eq!(hull.bounds(), mask.bounds());
        prop_assert!(hull.hull().iou(&hull) > 0.98);
    }
}
