//! COCO's run-length encoding of masks.

use serde::{Deserialize, Serialize};

/// A mask as COCO writes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rle {
    /// Height, then width.
    pub size: [u32; 2],
    pub counts: String,
}
