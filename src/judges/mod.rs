//! Which instances a selector means: by a fitted model, or by a dialogue with a server's vision model.

mod crops;
mod facts;
mod fitted;
mod identify;
mod listening;
mod picked;
mod server;
pub mod sound_sources;

pub use crops::Crops;
pub use fitted::{FittedJudge, shades};
pub use identify::{identify, record};
pub use listening::{listen, said_about};
pub use picked::Picked;
pub use server::{ServerJudge, is_unsure};
