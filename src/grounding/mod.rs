//! Ties words to a video: when they hold, which candidates they mean, and those candidates' masks.

mod by_selector;
mod by_sight;
mod confirm;
mod context;
mod crops;
mod facts;
mod identify;
mod listening;
mod mask_check;
mod mask_jobs;
mod masks;
mod sightings;
mod sound_sources;
mod spans;
pub mod temporal_search;
mod verdict;
mod visual_prompt;

pub use confirm::confirm;
pub use context::{Context, VisionBackend};
pub use identify::{identify, record};
pub use listening::{listen, said_about};
pub use mask_check::doubts;
pub use masks::{Segmented, make_masks};
pub use sightings::Span;
pub use spans::{Sense, located, spans};
pub use verdict::{Judged, Verdict};
pub use visual_prompt::{VisualPrompt, no_usable_reply};
