//! The dialogue with a strong vision model: the pictures that it is shown, and its replies.

mod coordinates;
mod edits;
mod evidence;
mod judgement;
mod search;
mod visual_prompt;

pub use coordinates::{Corners, grid};
pub use edits::{Edited, Edits, MOST_EDITS};
pub use evidence::{
    Tracks, View, add_unless_near, near_copy_gap, show_candidates, show_frames, some_of, windows_of,
};
pub use judgement::{Consultation, Decision, Judgement, NoError, Vote, no_usable_reply};
pub use search::{frames_showing, telling_frames};
pub use visual_prompt::{MOST_PICTURES, VisualPrompt, is_small};
