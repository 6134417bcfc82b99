//! The two ways of choosing among candidates: a fitted model, and a dialogue with a server's vision model.

mod fitted;

pub use fitted::{FittedJudge, shades};
