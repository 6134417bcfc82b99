//! Frames and sound in; overlays and masks out. A video is read as a player shows it.
//!
//! - **Rotation.** The display matrix or EXIF orientation is applied, mirrors included, to the nearest
//!   quarter turn. Non-square pixels are stretched sideways. A stream that changes size is fitted into
//!   its first frame's size.
//! - **Variable rate.** Every displayed frame counts once and keeps its own time. Counts come from the
//!   packets, never from a header; frames that an edit list hides do not count.
//! - **HDR.** PQ and HLG are tone-mapped to 8-bit BT.709 by one fixed curve; mastering and Dolby Vision
//!   metadata are ignored. Untagged video is taken as BT.709 above 576 lines and BT.601 otherwise.
//! - **Depth.** Samples of more than 8 bits that use little of their range are stretched, alike on all frames.
//! - Interlaced fields stay woven. Models see no transparency; exports keep it.

mod audio;
mod container;
mod convert;
mod cursor;
mod decode;
mod facts;
mod folder;
mod frames;
mod hdr;
mod image_file;
mod images;
mod index;
mod levels;
mod limits;
mod mask_png;
mod movie;
mod overlay;
mod resize;
mod shots;
mod soundtrack;
mod source;
mod still;
#[cfg(test)]
pub mod tests;
mod tiff_pages;
mod timecode;
mod video;
mod webp;

pub use audio::{Samples, Stereo};
pub use facts::VideoFacts;
pub use frames::Frame;
pub use mask_png::write_mask_png;
pub use overlay::{Coding, OverlayWriter, about_ffmpeg, preview};
pub use resize::{Filter, resize};
pub use shots::shots;
pub use video::{Video, VideoOptions};
