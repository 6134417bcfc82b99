//! What is to be followed, and the masks so far.

use super::Masks;
use crate::geometry::{Mask, Rect};
use crate::ids::FrameIndex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

/// What is known of an object on one frame.
#[derive(Clone, Serialize)]
pub enum Anchor {
    Box(Rect),
    /// An empty one says that it is not there.
    Mask(Mask),
}

#[derive(Serialize)]
pub struct TrackJob {
    pub frames: Range<FrameIndex>,
    /// The first frame of each shot but the first.
    pub cuts: Vec<usize>,
    /// Each object's anchors, by frame. It is followed from each to the next.
    pub objects: Vec<BTreeMap<usize, Anchor>>,
    /// Run the network on every frame, however little changes.
    pub every_frame: bool,
    /// Keep looking for an object that has left, in case it comes back.
    pub awaits_returns: bool,
}

/// One object on one frame.
#[derive(Serialize, Deserialize)]
pub struct Tracked {
    /// The object's position in the job.
    pub object: usize,
    pub frame: FrameIndex,
    pub mask: Mask,
    /// The network's own estimate of the mask; `None` where it was given, carried or hidden.
    pub quality: Option<f32>,
}

/// The masks and qualities so far. Later passes read them, and may take pixels from them.
pub(super) struct Store {
    pub masks: Masks,
    pub qualities: BTreeMap<(usize, usize), f32>,
}
