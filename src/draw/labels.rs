//! Numbers on objects, placed so that none hides another.

use image::{Rgb, RgbImage};

use super::text::plate;
use crate::geometry::{Mask, Point, Rect, Size, distance};

/// An object with less than this many plates of area gets its label beside it, where it hides nothing.
const PLATES_TO_HOLD_ONE: f32 = 16.0;
/// A label keeps this many pixels from a small object, so that its outline can be told from the label's edge.
const CLEARANCE: f32 = 6.0;
/// How many steps of half a plate a label may move.
const REACH: i32 = 12;

/// A point of `piece` near its middle, well away from its sides.
fn inner_point(piece: &Mask) -> Option<Point> {
    let (_, middle) = piece.centroid()?;
    let depth = |y: u32, length: u32| length as f32 - 2.0 * (y as f32 - middle).abs();
    let runs = piece.runs().iter();
    let run = runs.max_by(|a, b| depth(a.y, a.end - a.start).total_cmp(&depth(b.y, b.end - b.start)))?;
    Some(((run.start + run.end) as f32 / 2.0, run.y as f32 + 0.5))
}

fn line(image: &mut RgbImage, from: Point, to: Point, colour: [u8; 3]) {
    let steps = distance(from, to).ceil().max(1.0);
    for share in (0..=steps as u32).map(|step| step as f32 / steps) {
        let (x, y) = ((from.0 + share * (to.0 - from.0)) as u32, (from.1 + share * (to.1 - from.1)) as u32);
        for (x, y) in [(x, y), (x + 1, y), (x, y + 1)] {
            if let Some(pixel) = image.get_pixel_mut_checked(x, y) {
                *pixel = Rgb(colour);
            }
        }
    }
}

/// Writes `caption` in a corner, and each object's text on the largest piece of its mask, which has
/// the picture's size. A label that has to stand off is tied to its piece by a line. Gives the places, the caption's first.
pub fn label(image: &mut RgbImage, caption: &str, objects: &[(String, &Mask, [u8; 3])]) -> Vec<Rect> {
    let size = Size::new(image.width(), image.height());
    let place = |plate: &RgbImage, centre: Point| {
        Rect::around(centre, plate.width() as f32, plate.height() as f32).moved_into(size)
    };
    let pieces = Vec::from_iter(objects.iter().map(|(_, mask, _)| mask.pieces().into_iter().next()));
    let least = PLATES_TO_HOLD_ONE * plate(image, "0", [0; 3]).len() as f32 / 3.0;
    let is_small = |piece: &&Mask| (piece.area() as f32) < least;
    let small = pieces.iter().flatten().filter(is_small).filter_map(Mask::bounds);
    let small = Vec::from_iter(small.map(|bounds| bounds.grown(CLEARANCE)));
    let caption = plate(image, caption, [0; 3]);
    let Rect { x2: right, y2: bottom, .. } = size.rect();
    let corners = [(right, bottom), (0.0, bottom), (right, 0.0), (0.0, 0.0)].map(|at| place(&caption, at));
    let free = corners.into_iter().find(|corner| !small.iter().any(|bounds| bounds.meets(*corner)));
    let mut placed = vec![(free.unwrap_or(corners[0]), caption)];
    for ((text, _, colour), piece) in objects.iter().zip(&pieces) {
        let Some((piece, inner)) = piece.as_ref().and_then(|piece| Some((piece, inner_point(piece)?))) else {
            continue;
        };
        let plate = plate(image, text, *colour);
        let step = plate.height() as f32 / 2.0;
        let is_on = |rect: &Rect| piece.contains(rect.centre().0 as u32, rect.centre().1 as u32);
        // In order of harm: hiding a label or a small object, leaving its own, lying on another, and standing far off.
        let harm = |rect: &Rect| {
            let hides_label = placed.iter().any(|(other, _)| other.grown(1.0).meets(*rect));
            let hides_object = small.iter().any(|bounds| bounds.meets(*rect));
            let points = [
                rect.centre(),
                (rect.x1, rect.y1),
                (rect.x2, rect.y1),
                (rect.x1, rect.y2),
                (rect.x2, rect.y2),
            ];
            let lies_on = |mask: &Mask| points.iter().any(|&(x, y)| mask.contains(x as u32, y as u32));
            let misleads = !is_on(rect) && objects.iter().any(|(_, mask, _)| lies_on(mask));
            (hides_label, hides_object, !is_on(rect), misleads, distance(rect.centre(), inner) as u32)
        };
        let offsets = (-REACH..=REACH).flat_map(|down| (-REACH..=REACH).map(move |across| (across, down)));
        let places =
            offsets.map(|(x, y)| place(&plate, (inner.0 + step * x as f32, inner.1 + step * y as f32)));
        let Some(best) = places.min_by_key(harm) else { continue };
        if !is_on(&best) {
            // The line ends where the object begins, so that it covers none of it.
            let nearest = piece.pixels().map(|(x, y)| (x as f32, y as f32));
            let end = nearest.min_by_key(|&point| distance(point, best.centre()) as u32);
            line(image, best.centre(), end.unwrap_or(inner), *colour);
        }
        placed.push((best, plate));
    }
    for (rect, plate) in &placed {
        image::imageops::replace(image, plate, rect.x1 as i64, rect.y1 as i64);
    }
    placed.into_iter().map(|(rect, _)| rect).collect()
}
