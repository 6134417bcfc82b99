//! Ties words to a video: when they hold, which candidates they mean, and those candidates' masks.

mod by_sight;
mod context;
mod coordinates;
mod crops;
mod edits;
mod evidence;
mod facts;
mod identify;
mod judgement;
mod listening;
mod mask_check;
mod mask_frames;
mod mask_jobs;
mod masks;
mod picked;
mod search_by_sight;
pub mod sound_sources;
pub mod temporal_search;
mod verdict;
mod visual_prompt;

pub use by_sight::{ServerJudge, is_unsure};
pub use context::{Context, Judge, Sight};
pub use coordinates::{Corners, grid};
pub use crops::Crops;
pub use edits::Edits;
pub use evidence::show_candidates;
pub use identify::{identify, record};
pub use judgement::{NoError, no_usable_reply};
pub use listening::{listen, said_about};
pub use mask_check::check_masks;
pub use masks::{Segmented, make_masks, pick_masked};
pub use picked::Picked;
pub use search_by_sight::{frames_showing, telling_frames};
pub use verdict::{Judged, Limits, Scope, Verdict};
pub use visual_prompt::VisualPrompt;
