//! A task or a run as one page that needs nothing else, or as text.
//!
//! Folders are read as plain JSON, so that tasks, tools and keys that this room does not know still show.
//! A page is its data and the script in `page/`, which sets every word as text.

mod page;
mod paths;
mod record;
mod run;
mod stills;
mod task;
#[cfg(test)]
mod tests;
mod text;

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

pub use paths::without_folders;
pub use record::Record;
pub use run::{MEASURES, Placement, Run, RunItem, Table, TableItem};
pub use task::task_page;
pub use text::{run_text, task_text};

use crate::Result;
use crate::geometry::{Mask, Rect, Size};
use crate::media::Video;
use crate::store::write_atomic;

pub const PAGE: &str = "report.html";
/// Two runs side by side, in the folder of the first.
pub const COMPARISON: &str = "comparison.html";

/// Opens the `input` of a trace's first event.
pub type Opener<'a> = &'a (dyn Fn(&Value) -> Result<Video> + Sync);
/// The true mask of a frame, given the video's size.
pub type TrueMask = Box<dyn Fn(usize, Size) -> Result<Mask> + Send + Sync>;

/// What a dataset says of one item.
#[derive(Default, Serialize)]
pub struct Expected {
    pub text: Option<String>,
    pub kind: Option<String>,
    pub answer: Option<String>,
    /// Each with `label`, `start_s` and `end_s`.
    pub segments: Vec<Value>,
    /// The entries of `scores.json` that judge the item, where they are not named as it is.
    #[serde(skip)]
    pub score_ids: Vec<String>,
    /// The ascending frames that have a true mask, where not all do.
    #[serde(skip)]
    pub frames: Option<Vec<usize>>,
    #[serde(skip)]
    pub mask: Option<TrueMask>,
}

/// Writes the page of the task that has just finished in `folder`.
pub fn write(folder: &Path, video: &Video) -> Result<()> {
    let record = Record::read(folder)?;
    write_atomic(&record.page(), task_page(&record, Ok(video.clone()), &Placement::default())?)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// At most `count` of `all`, evenly spaced.
fn some_of(all: &[usize], count: usize) -> Vec<usize> {
    crate::geometry::spread(0..all.len(), count).into_iter().map(|at| all[at]).collect()
}

/// A point as a mask that can be seen in a small picture.
pub fn dot(size: Size, centre: (f32, f32)) -> Mask {
    let radius = size.width.max(size.height) as f32 / 80.0;
    let square = Rect::around(centre, 2.0 * radius, 2.0 * radius);
    Mask::from_fn_within(size, square, |x, y| (x as f32 - centre.0).hypot(y as f32 - centre.1) < radius)
}
