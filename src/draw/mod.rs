//! Draws masks and labels on frames, for people and for models to look at.

mod labels;
mod masks;
mod palette;
mod points;
#[cfg(test)]
mod tests;
mod text;

pub use labels::label;
pub use masks::{outline, tint};
pub use palette::colour;
pub use points::dot;
pub use text::tag;
