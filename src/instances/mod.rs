//! One table of a video's objects, which does not depend on any sentence: boxes first, and masks on demand.
//!
//! A [`Clip`] is cut into windows. On a [`Window`]'s samples everything is detected, and `association` makes
//! [`Track`]s of the boxes. The `sources` that look harder add more. SAM follows those whose boxes fail, and
//! `linking` joins the tracks of one object into an [`Instance`].

mod association;
mod clip;
mod detection;
mod following;
mod linking;
mod marks;
mod moving;
mod networks;
mod outlines;
mod parts;
mod signatures;
mod sources;
mod table;
#[cfg(test)]
mod tests;
mod track;
mod views;
mod window;

pub use clip::{Clip, VideoIndex};
pub use marks::MarkFailure;
pub use networks::Networks;
pub use table::{Instances, TrackId};
pub use track::{Outlines, Sample, Track};
