//! The presets and sizes of SAM 2.1.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The trade between the tracker's speed and its faithfulness to SAM 2.1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Preset {
    /// Half the resolution, spent where the objects are; sparse memory; 8-bit products.
    #[default]
    Fast,
    /// The function that SAM 2.1 computes, on every frame.
    Exact,
}

impl Preset {
    /// Names the function that some weights compute under this preset.
    pub(crate) fn identity(self, weights: &str) -> String {
        format!("{weights}-{self:?}")
    }
}

/// Which SAM 2.1 weights to track with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Weights {
    /// One of [`SIZES`].
    Published(&'static str),
    Folder(PathBuf),
}

/// Each size of SAM 2.1 with the number of blocks in its encoder.
pub(super) const SIZES: [(&str, usize); 4] = [("tiny", 12), ("small", 16), ("base-plus", 24), ("large", 48)];

impl Weights {
    /// A size's name, or else a folder.
    pub fn named(name: &str) -> Self {
        let size = SIZES.iter().find(|(size, _)| size.eq_ignore_ascii_case(&name.replace('_', "-")));
        size.map_or_else(|| Self::Folder(name.into()), |(size, _)| Self::Published(size))
    }
}
