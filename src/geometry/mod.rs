//! Sizes, boxes, masks and what can be measured from them. Nothing here touches a file or a model.

mod affine;
mod mask;
mod motion;
mod rect;
mod rle;
mod soft_mask;
mod statistics;
#[cfg(test)]
pub(crate) mod tests;
mod trajectory;

pub use affine::{Affine, Point, distance};
pub use mask::{Mask, Run};
pub use motion::{Heading, Occurrence};
pub use rect::{Rect, Size};
pub use rle::Rle;
pub use soft_mask::SoftMask;
pub use statistics::{highest, log_sum_exp, mean, median, sigmoid, spread};
pub use trajectory::{Period, TrackPoint, Trajectory, edges_touched};
