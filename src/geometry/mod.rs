//! Sizes, boxes, masks and what can be measured from them. Nothing here touches a file or a model.

mod mask;
mod rect;
mod rle;
#[cfg(test)]
pub(crate) mod tests;

pub use mask::Mask;
pub use rect::{Rect, Size};
pub use rle::Rle;
