//! Masks for the picks on every frame, and their check.

mod check;
mod frames;
mod jobs;
mod make;

pub use check::check_masks;
pub use make::{make_masks, pick_masked};
