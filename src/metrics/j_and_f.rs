//! DAVIS's region similarity J and boundary accuracy F, at a cost that follows the masks' outlines.

use std::ops::Range;

use super::share;
use crate::geometry::Mask;

/// How near two boundaries must be to match, as a share of the picture's diagonal.
const TOLERANCE: f64 = 0.008;

/// A mask with its boundary, which is found once however many masks it is compared with.
pub struct Shape {
    mask: Mask,
    /// The boundary's spans of columns, in reading order.
    spans: Vec<Range<u32>>,
    /// Where each row begins in `spans`, and where the last one ends.
    row_starts: Vec<usize>,
    /// For each row, the [`strips`] that its spans touch.
    row_strips: Vec<u64>,
}

/// One bit for each of 64 upright strips of a picture, set for those that `span` touches.
fn strips(span: Range<u32>, width: u32) -> u64 {
    let shift = width.div_ceil(64).next_power_of_two().ilog2();
    u64::MAX << (span.start >> shift) & u64::MAX >> (63 - ((span.end.min(width) - 1) >> shift))
}

impl Shape {
    /// A pixel is on the boundary when it differs from its right, lower or lower-right neighbour.
    pub fn new(mask: Mask) -> Self {
        let size = mask.size();
        let (mut spans, mut row_starts, mut ends) = (Vec::<Range<u32>>::new(), vec![0], Vec::new());
        let (mut runs, mut row_strips) = (mask.runs(), Vec::new());
        for y in 0..size.height {
            runs = &runs[runs.iter().take_while(|run| run.y < y).count()..];
            ends.clear();
            for run in runs.iter().take_while(|run| run.y <= y + 1) {
                ends.extend([run.start, run.end]);
            }
            if y + 1 == size.height {
                // Standing in for the row below, the last row differs from it nowhere.
                ends.extend_from_within(..);
            }
            ends.sort();
            // The two rows differ between each pair of ends; the pixel left of an end is boundary too.
            let first = spans.len();
            for pair in ends.chunks_exact(2).filter(|pair| pair[0] < size.width && pair[1] > 0) {
                let span = pair[0].saturating_sub(1)..pair[1];
                match spans[first..].last_mut() {
                    Some(last) if span.start <= last.end => last.end = span.end,
                    _ => spans.push(span),
                }
            }
            row_starts.push(spans.len());
            row_strips
                .push(spans[first..].iter().fold(0, |all, span| all | strips(span.clone(), size.width)));
        }
        Self { mask, spans, row_starts, row_strips }
    }

    fn row(&self, y: usize) -> &[Range<u32>] {
        self.row_starts.get(y..y + 2).map_or(&[], |ends| &self.spans[ends[0]..ends[1]])
    }

    /// The share of this boundary within a disk of `other`'s. `reach[dy]` is the disk's half-width.
    fn share_near(&self, other: &Self, reach: &[u32]) -> f64 {
        let (mut near, mut all, mut pieces) = (0, 0, Vec::new());
        for y in 0..self.mask.size().height as usize {
            for span in self.row(y) {
                near += other.count_near(y, span, reach, &mut pieces);
                all += span.len();
            }
        }
        share(near as f64, all as f64)
    }

    /// How many pixels of `span` in row `y` are near this boundary. `pieces` is scratch space.
    fn count_near(&self, y: usize, span: &Range<u32>, reach: &[u32], pieces: &mut Vec<Range<u32>>) -> usize {
        let (radius, width) = (reach[0], self.mask.size().width);
        let wanted = strips(span.start.saturating_sub(radius)..span.end + radius, width);
        let rows = y.saturating_sub(radius as usize)..self.row_strips.len().min(y + reach.len());
        if self.row_strips[rows].iter().fold(0, |all, strips| all | strips) & wanted == 0 {
            return 0;
        }
        pieces.clear();
        for (dy, &dx) in reach.iter().enumerate() {
            for row in y.checked_sub(dy).into_iter().chain((dy > 0).then_some(y + dy)) {
                let row = self.row(row);
                let first = row.partition_point(|mine| mine.end + dx <= span.start);
                for mine in row[first..].iter().take_while(|mine| mine.start < span.end + dx) {
                    let piece = mine.start.saturating_sub(dx).max(span.start)..(mine.end + dx).min(span.end);
                    if piece == *span {
                        return span.len();
                    }
                    pieces.push(piece);
                }
            }
        }
        pieces.sort_unstable_by_key(|piece| piece.start);
        let (mut count, mut counted_to) = (0, 0);
        for piece in pieces.iter() {
            count += (piece.start.max(counted_to)..piece.end).len();
            counted_to = counted_to.max(piece.end);
        }
        count
    }
}

/// J and F of one frame. Both shapes have one size.
pub fn j_and_f(predicted: &Shape, truth: &Shape) -> [f64; 2] {
    [predicted.mask.iou(&truth.mask), boundary_f(predicted, truth)]
}

fn boundary_f(predicted: &Shape, truth: &Shape) -> f64 {
    if predicted.spans.is_empty() || truth.spans.is_empty() {
        return f64::from(predicted.spans.len() == truth.spans.len());
    }
    let size = truth.mask.size();
    let diagonal = (f64::from(size.width).powi(2) + f64::from(size.height).powi(2)).sqrt();
    let radius = (TOLERANCE * diagonal).ceil() as u32;
    let reach: Vec<_> = (0..=radius).map(|dy| (radius * radius - dy * dy).isqrt()).collect();
    let (precision, recall) = (predicted.share_near(truth, &reach), truth.share_near(predicted, &reach));
    share(2.0 * precision * recall, precision + recall)
}
