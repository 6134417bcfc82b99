use proptest::prelude::*;

use super::average_jaccard::{Tally, average_jaccard};
use super::j_and_f::{Shape, j_and_f};
use super::mean_ap::{Segment, mean_ap};
use super::{box_iou, hota::hota, ref_avs};
use crate::geometry::tests::{mask_pairs, seeded};
use crate::geometry::{Mask, Size};

fn plain_boundary(mask: &Mask) -> Mask {
    let Size { width, height } = mask.size();
    Mask::from_fn(mask.size(), |x, y| {
        let differs = |(a, b)| a < width && b < height && mask.contains(a, b) != mask.contains(x, y);
        [(x + 1, y), (x, y + 1), (x + 1, y + 1)].into_iter().any(differs)
    })
}

fn plain_f(a: &Mask, b: &Mask) -> f64 {
    let radius = (0.008 * f64::from(a.size().width).hypot(a.size().height.into())).ceil() as i32;
    let (a, b) = (plain_boundary(a), plain_boundary(b));
    if a.is_empty() || b.is_empty() {
        return f64::from(a.is_empty() && b.is_empty());
    }
    let disk: Vec<_> = (-radius..=radius)
        .flat_map(|dx| (-radius..=radius).map(move |dy| (dx, dy)))
        .filter(|(dx, dy)| dx * dx + dy * dy <= radius * radius)
        .collect();
    let matched = |from: &Mask, to: &Mask| {
        let near = |&(x, y): &(u32, u32)| {
            disk.iter().any(|&(dx, dy)| to.contains(x.wrapping_add_signed(dx), y.wrapping_add_signed(dy)))
        };
        from.pixels().filter(near).count() as f64 / from.area() as f64
    };
    let (precision, recall) = (matched(&a, &b), matched(&b, &a));
    if precision + recall == 0.0 { 0.0 } else { 2.0 * precision * recall / (precision + recall) }
}

fn fast_f(a: &Mask, b: &Mask) -> f64 {
    j_and_f(&Shape::new(a.clone()), &Shape::new(b.clone()))[1]
}

fn tracks() -> impl Strategy<Value = Vec<super::hota::Track>> {
    let boxes = (0.0..0.5, 0.0..0.5, 0.1..0.5).prop_map(|(x, y, side)| Some([x, y, x + side, y + side]));
    prop::collection::vec(prop::collection::vec(boxes, 4), 1..4)
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn f_matches_brute_force_on_tiny_masks((a, b) in mask_pairs(9)) {
        prop_assert_eq!(fast_f(&a, &b), plain_f(&a, &b));
    }

    #[test]
    fn hota_is_bounded_and_ignores_track_order(truth in tracks(), mut predicted in tracks()) {
        prop_assert!(hota(&truth, &truth).iter().all(|score| (score - 1.0).abs() < 1e-9));
        let scores = hota(&predicted, &truth);
        predicted.reverse();
        for (score, reordered) in scores.into_iter().zip(hota(&predicted, &truth)) {
            prop_assert!((0.0..=1.0).contains(&score) && (score - reordered).abs() < 1e-9);
        }
        prop_assert_eq!(hota(&[], &truth), [0.0, 0.0, 0.0, 1.0]);
    }

    #[test]
    fn any_boxes_have_an_iou(a in any::<[f64; 4]>(), b in any::<[f64; 4]>()) {
        prop_assert!((0.0..=1.0).contains(&box_iou::in_pixels(a, b, Size::new(1920, 1080))));
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn f_matches_brute_force_with_a_wide_disk((a, b) in mask_pairs(600)) {
        prop_assert_eq!(fast_f(&a, &b), plain_f(&a, &b));
    }
}

#[test]
fn pixel_iou_keeps_the_toolkits_quirks() {
    let iou = |a, b| box_iou::in_pixels(a, b, Size::square(10));
    assert_eq!(iou([0.0, 0.0, 0.4, 0.4], [0.2, 0.0, 0.6, 0.4]), 2.0 / 6.0);
    assert_eq!(iou([0.0, 0.0, 0.1, 0.2], [0.0, 0.7, 0.1, 0.9]), 1.0);
    assert_eq!(iou([-0.2, 0.0, 0.4, 0.4], [0.0, 0.0, 0.6, 0.4]), 4.0 / 6.0);
}

#[test]
fn precision_is_the_best_at_or_after_each_hit() {
    let at = |start| Segment { video: 0, label: 3, start, end: start + 1.0 };
    let predicted = [(at(9.0), 0.9), (at(0.0), 0.8), (at(2.0), 0.7), (at(0.0), 0.6)];
    assert_eq!(mean_ap(&predicted, &[at(0.0), at(2.0)]), Some(vec![2.0 / 3.0; 5]));
    assert_eq!(mean_ap(&predicted, &[]), None);
}

#[test]
fn no_prediction_is_the_worst_case() {
    let full = Mask::from_fn(ref_avs::SIZE, |_, _| true);
    let batch = [&full, &Mask::empty(ref_avs::SIZE)].map(|truth| ref_avs::Frame::new(None, truth));
    assert_eq!(
        [ref_avs::mean_iou(&batch), ref_avs::region_f(&batch), ref_avs::null_s(&batch)],
        [0.0, 0.0, 1.0]
    );
    assert_eq!(average_jaccard(&[Tally::new(1, [([0.0; 2], None)].into_iter())]), 0.0);
}
