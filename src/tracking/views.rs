//! The parts of a frame that the fast tracker looks at.
//!
//! Its input has a quarter of SAM's pixels, so small objects get close views. Each view costs a run of the
//! encoder: neighbours share one, and views lie on a lattice so that cached features serve again.

use crate::geometry::{Rect, Size};

/// The sides that a view may have, as shares of the frame's longer one.
const SIDES: [f32; 4] = [0.2, 0.3, 0.45, 0.67];
/// The room wanted around an object on each side, in its own lengths.
const ROOM: f32 = 0.7;
/// The view moves once less than this room is left.
const LEAST_ROOM: f32 = 0.3;
/// A view that would hold more than this share of the frame is not worth its risk.
const WIDEST: f32 = 0.7;
/// Objects share a view unless it is wider than they need by this much, as a sum of logarithms.
const WORTH_A_VIEW: f32 = 0.25;

/// What one object needs of a view.
#[derive(Clone, Copy)]
pub struct Need {
    /// Where it is expected.
    pub rect: Rect,
    /// In a view with a longer side than this, it loses detail.
    pub widest: f32,
    /// The view that it was last seen in.
    pub current: Option<Rect>,
}

/// The smallest view that holds `wanted`.
fn holding(frame: Size, wanted: Rect) -> Rect {
    let (whole, wanted) = (frame.rect(), wanted.intersection(frame.rect()));
    let view = |share: f32| {
        let (side, (x, y)) = (share * whole.length(), wanted.centre());
        let snapped = |along: f32| (along * 6.0 / side).round() * side / 6.0;
        Rect::around((snapped(x), snapped(y)), side, side).moved_into(frame)
    };
    let fits = |view: &Rect| view.holds(wanted) && view.area() <= WIDEST * whole.area();
    SIDES.into_iter().map(view).find(fits).unwrap_or(whole)
}

fn with_room(object: Rect, room: f32) -> Rect {
    object.grown(room * object.length())
}

/// The view for one object alone.
pub fn around(frame: Size, object: Rect) -> Rect {
    holding(frame, with_room(object, ROOM))
}

/// Whether `object` touches an edge of `view` that is not the frame's own, and so may go on beyond it.
pub fn cuts(frame: Size, view: Rect, object: Rect) -> bool {
    !view.holds(object.intersection(frame.rect()))
}

struct Group {
    members: Vec<usize>,
    wanted: Rect,
}

/// A view for each need, with at most `most` different ones.
pub fn plan(frame: Size, needs: &[Need], most: usize) -> Vec<Rect> {
    let loss = |members: &[usize], wanted: Rect| -> f32 {
        let side = holding(frame, wanted).area().sqrt();
        members.iter().map(|&at| (side / needs[at].widest).ln().max(0.0)).sum()
    };
    let alone = |(at, need): (usize, &Need)| Group { members: vec![at], wanted: with_room(need.rect, ROOM) };
    let mut groups: Vec<Group> = needs.iter().enumerate().map(alone).collect();
    loop {
        let cost = |(a, b): (usize, usize)| {
            let both = groups[a].wanted.hull(groups[b].wanted);
            let added = |Group { members, wanted }: &Group| loss(members, both) - loss(members, *wanted);
            (added(&groups[a]) + added(&groups[b]), both.area(), a, b)
        };
        let pairs = (0..groups.len()).flat_map(|b| (0..b).map(move |a| (a, b))).map(cost);
        let Some((cost, _, a, b)) = pairs.min_by(|x, y| x.0.total_cmp(&y.0).then(x.1.total_cmp(&y.1))) else {
            break;
        };
        if groups.len() <= most && cost > WORTH_A_VIEW {
            break;
        }
        let Group { members, wanted } = groups.swap_remove(b);
        groups[a].members.extend(members);
        groups[a].wanted = groups[a].wanted.hull(wanted);
    }
    let mut views = vec![frame.rect(); needs.len()];
    for Group { members, wanted } in groups {
        let ideal = holding(frame, wanted);
        let serves = |view: &Rect| {
            view.area() < 2.4 * ideal.area()
                && members.iter().all(|&at| !cuts(frame, *view, with_room(needs[at].rect, LEAST_ROOM)))
        };
        let view = members.iter().filter_map(|&at| needs[at].current).find(serves).unwrap_or(ideal);
        members.into_iter().for_each(|at| views[at] = view);
    }
    views
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME: Size = Size::new(1280, 720);

    fn need(rect: Rect, current: Option<Rect>) -> Need {
        Need { rect, widest: 6.0 * rect.length(), current }
    }

    #[test]
    fn views_hold_their_objects_lie_in_the_frame_and_are_few() {
        let mut random = fastrand::Rng::with_seed(11);
        let mut current = None;
        for _ in 0..200 {
            let mut object = |_| {
                let [width, height] = [(); 2].map(|()| 4.0 + 300.0 * random.f32().powi(3));
                let rect = Rect::around((1280.0 * random.f32(), 720.0 * random.f32()), width, height);
                need(rect.intersection(FRAME.rect()), current)
            };
            let needs: Vec<Need> = (0..6).map(&mut object).collect();
            let views = plan(FRAME, &needs, 3);
            assert!(
                views
                    .iter()
                    .zip(&needs)
                    .all(|(view, need)| FRAME.rect().holds(*view) && view.holds(need.rect))
            );
            assert!((0..6).filter(|&at| !views[..at].contains(&views[at])).count() <= 3);
            current = Some(views[0]);
        }
    }

    #[test]
    fn far_small_objects_get_a_view_each_which_holds_still_while_they_stir() {
        let small = |x: f32, current| need(Rect::around((x, 300.0), 50.0, 40.0), current);
        let views = plan(FRAME, &[small(200.0, None), small(260.0, None), small(1000.0, None)], 3);
        assert!(
            views[0] == views[1] && views[1] != views[2] && views.iter().all(|view| view.width() == 256.0)
        );
        assert_eq!(plan(FRAME, &[small(1030.0, Some(views[2]))], 3), [views[2]]);
    }
}
