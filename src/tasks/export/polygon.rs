//! A mask as one polygon, which is all that a YOLO label can hold.

use std::collections::BTreeMap;

use crate::geometry::{Mask, Point, distance};

/// Corners lie this far inside the pixels' edges, so that a reader which cuts coordinates down to whole
/// pixels gets the same mask as one which measures area.
const INSET: f32 = 0.05;
/// The search for the shortest join tries this many corners of each outline.
const MOST_TRIED: usize = 500;

type Pair = (i32, i32);

/// The outlines of a connected piece and its holes. Each has the mask on its right.
fn outlines(piece: &Mask) -> Vec<Vec<Point>> {
    // The directions in which an edge leaves each corner of a pixel.
    let mut edges = BTreeMap::<Pair, Vec<Pair>>::new();
    let mut add = |x: u32, y: u32, heading| edges.entry((x as i32, y as i32)).or_default().push(heading);
    for run in piece.runs() {
        add(run.start, run.y + 1, (0, -1));
        add(run.end, run.y, (0, 1));
    }
    let (tops, bottoms) = [1.0, -1.0].map(|down| piece.without(&piece.shifted((0.0, down)))).into();
    tops.pixels().for_each(|(x, y)| add(x, y, (1, 0)));
    bottoms.pixels().for_each(|(x, y)| add(x + 1, y + 1, (-1, 0)));

    let mut all = Vec::new();
    while let Some(mut at) = edges.keys().next().copied() {
        let (mut steps, mut last): (Vec<(Pair, Pair)>, Pair) = (Vec::new(), (0, 0));
        while let Some(ways) = edges.get_mut(&at) {
            // Where pixels touch only at a corner, turning right keeps the outline inside its own.
            last = ways.swap_remove(ways.iter().position(|&way| way == (-last.1, last.0)).unwrap_or(0));
            if ways.is_empty() {
                edges.remove(&at);
            }
            steps.push((at, last));
            at = (at.0 + last.0, at.1 + last.1);
        }
        let arrivals = [last].into_iter().chain(steps.iter().map(|step| step.1));
        let turns = steps.iter().zip(arrivals).filter(|(step, arrival)| step.1 != *arrival);
        let corner = |(&((x, y), leaves), arrives): (&(Pair, Pair), Pair)| {
            let inwards = (-(leaves.1 + arrives.1), leaves.0 + arrives.0);
            (x as f32 + INSET * inwards.0 as f32, y as f32 + INSET * inwards.1 as f32)
        };
        all.push(turns.map(corner).collect());
    }
    all
}

/// Makes `other` part of `whole` by a way there and back, unless that would be longer than `longest`.
fn join(whole: &mut Vec<Point>, other: &[Point], longest: f32) {
    let tried = |outline: &[Point]| (0..outline.len()).step_by(outline.len().div_ceil(MOST_TRIED).max(1));
    let pairs = tried(whole).flat_map(|from| tried(other).map(move |to| (from, to)));
    let ways = pairs.map(|(from, to)| (distance(whole[from], other[to]), from, to));
    match ways.min_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((length, from, to)) if length <= longest => {
            let detour = [&whole[from..=from], &other[to..], &other[..=to]].concat();
            whole.splice(from..from, detour);
        }
        Some(_) => {}
        None => whole.extend(other),
    }
}

/// Holes and further pieces hang on lines of no width. Some readers draw those lines, so a speck that has
/// fewer pixels than its line would is left out.
pub fn polygon(mask: &Mask) -> Vec<Point> {
    let mut whole = Vec::new();
    for piece in mask.pieces() {
        let mut own = Vec::new();
        outlines(&piece).iter().for_each(|outline| join(&mut own, outline, f32::INFINITY));
        join(&mut whole, &own, piece.area() as f32);
    }
    whole
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::Size;

    fn filled(corners: &[Point], size: Size) -> Mask {
        Mask::from_fn(size, |x, y| {
            let (x, y) = (x as f32 + 0.5003, y as f32 + 0.5007);
            let sides = corners.iter().zip(corners.iter().cycle().skip(1));
            let crossed = sides
                .filter(|(a, b)| (a.1 > y) != (b.1 > y) && x < a.0 + (y - a.1) / (b.1 - a.1) * (b.0 - a.0));
            crossed.count() % 2 == 1
        })
    }

    #[test]
    fn holes_pieces_and_the_pictures_edges_survive() {
        let (size, mut random) = (Size::new(24, 16), fastrand::Rng::with_seed(1));
        let ring_and_bar =
            |x: u32, y: u32| (9..49).contains(&(x.abs_diff(6).pow(2) + y.abs_diff(8).pow(2))) || x > 19;
        let noise = (0..50).map(|_| Mask::from_fn(size, |_, _| random.f32() < 0.6).pieces().remove(0));
        for mask in noise.chain([Mask::from_fn(size, ring_and_bar), Mask::from_fn(size, |_, _| true)]) {
            let corners = polygon(&mask);
            assert_eq!(filled(&corners, size), mask);
            assert!(corners.iter().all(|&(x, y)| mask.contains(x as u32, y as u32)));
        }
        let with_speck = Mask::from_fn(size, |x, y| x < 4 || (x, y) == (20, 8));
        assert_eq!(filled(&polygon(&with_speck), size), Mask::from_fn(size, |x, _| x < 4));
    }
}
