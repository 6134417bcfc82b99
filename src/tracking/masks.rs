//! The masks of a task's objects on every frame, kept on disk.

use std::path::Path;

use crate::Result;
use crate::geometry::{Mask, Size};
use crate::ids::FrameIndex;
use crate::store::Spool;

/// A palette image has no more values.
pub const MOST_OBJECTS: usize = 255;

pub struct Masks {
    size: Size,
    spool: Spool<(usize, usize), Mask>,
}

impl Masks {
    pub fn new(size: Size, scratch: &Path) -> Result<Self> {
        Ok(Self { size, spool: Spool::new(scratch)? })
    }

    /// Objects count from 0.
    pub fn put(&mut self, object: usize, frame: FrameIndex, mask: &Mask) -> Result<()> {
        self.spool.put((object, frame), mask)
    }

    /// Empty where nothing was put.
    pub fn get(&self, object: usize, frame: FrameIndex) -> Result<Mask> {
        Ok(self.spool.get(&(object, frame))?.unwrap_or_else(|| Mask::empty(self.size)))
    }
}
