//! The part of the frame that the fast tracker looks at.
//!
//! Its input has a quarter of SAM's pixels, so it spends them on a view around the objects. The view
//! holds still for as long as it can, because memory attention matches places between frames.

use crate::geometry::{Rect, Size};

/// The room left around the objects on each side, in lengths of the largest.
const ROOM: f32 = 1.0;
/// The view moves once less than this room is left.
const LEAST_ROOM: f32 = 0.35;
/// No view is narrower than this share of the frame's longer side: a fast object would jump out of it.
const NARROWEST: f32 = 0.2;
/// A view that would hold more than this share of the frame is not worth its risk.
const WIDEST: f32 = 0.7;

fn reach(objects: &[Rect], room: f32) -> Option<Rect> {
    let longest = objects.iter().map(|object| object.width().max(object.height())).reduce(f32::max)?;
    Some(objects.iter().copied().reduce(Rect::hull)?.grown(room * longest))
}

/// The view for objects last seen at `objects`, given the view that they were seen in.
pub fn aim(frame: Size, objects: &[Rect], current: Option<Rect>) -> Rect {
    let whole = frame.rect();
    let (Some(wanted), Some(needed)) = (reach(objects, ROOM), reach(objects, LEAST_ROOM)) else {
        return whole;
    };
    let side = wanted.width().max(wanted.height()).max(NARROWEST * whole.width().max(whole.height()));
    let ideal = Rect::around(wanted.centre(), side, side).moved_into(frame);
    let ideal = if ideal.area() > WIDEST * whole.area() { whole } else { ideal };
    let serves =
        |view: &Rect| view.hull(needed.intersection(whole)) == *view && view.area() < 2.5 * ideal.area();
    current.filter(serves).unwrap_or(ideal)
}

/// Whether `object` touches an edge of `view` that is not the frame's own, and so may go on beyond it.
pub fn cuts(frame: Size, view: Rect, object: Rect) -> bool {
    view.hull(object.intersection(frame.rect())) != view
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME: Size = Size::new(1280, 720);

    #[test]
    fn the_view_always_holds_the_objects_and_lies_in_the_frame() {
        let mut random = fastrand::Rng::with_seed(11);
        let mut view = None;
        for _ in 0..500 {
            let mut object = || {
                let (width, height) =
                    (4.0 + 300.0 * random.f32().powi(3), 4.0 + 300.0 * random.f32().powi(3));
                Rect::around((1280.0 * random.f32(), 720.0 * random.f32()), width, height)
                    .intersection(FRAME.rect())
            };
            let objects = [object(), object()];
            let aimed = aim(FRAME, &objects, view);
            assert_eq!(aimed.intersection(FRAME.rect()), aimed);
            assert!(objects.iter().all(|&object| !cuts(FRAME, aimed, object)));
            view = Some(aimed);
        }
    }

    #[test]
    fn the_view_closes_in_on_a_small_object_and_holds_still_while_it_stirs() {
        let view = aim(FRAME, &[Rect::around((900.0, 300.0), 60.0, 40.0)], None);
        assert_eq!((view.width(), view.height()), (256.0, 256.0));
        assert_eq!(aim(FRAME, &[Rect::around((920.0, 310.0), 64.0, 40.0)], Some(view)), view);
        assert_eq!(aim(FRAME, &[], Some(view)), FRAME.rect());
    }
}
