//! What the tracker remembers of one object: the frame where it was marked, and the latest few.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Preset;
use super::cells::{Cells, Sample};
use crate::geometry::{Rect, SoftMask};

pub const MEMORY_WIDTH: usize = 64;
const POINTERS: usize = 16;
const TOKENS_A_POINTER: usize = 4;
/// The row of SAM's table of ages that marks the prompted frame.
const PROMPTED_AGE: i64 = 6;

/// One object on one past frame.
pub struct MemoryEntry {
    /// A row for every cell.
    pub values: Vec<f32>,
    pub cells: Cells,
    pub pointer: Arc<[f32]>,
    pub mask: SoftMask,
}

#[derive(Clone)]
pub struct Memory {
    prompted: Arc<MemoryEntry>,
    /// Latest first, as are the pointers.
    recent: VecDeque<Arc<MemoryEntry>>,
    pointers: VecDeque<Arc<[f32]>>,
    depth: usize,
    /// The age that counts as 1 for pointers. SAM shortens it for videos of few frames.
    horizon: usize,
    steps: usize,
}

/// A memory laid out for attention.
#[derive(Default)]
pub struct MemoryBank {
    pub values: Vec<f32>,
    pub places: Vec<i64>,
    pub ages: Vec<i64>,
    pub bias: Vec<f32>,
    pub pointers: Vec<f32>,
    pub pointer_ages: Vec<f32>,
}

impl Memory {
    pub(super) fn new(prompted: MemoryEntry, preset: Preset, frames: usize) -> Self {
        let depth = if preset == Preset::Fast { 3 } else { 6 };
        let horizon = frames.clamp(2, POINTERS) - 1;
        let prompted = Arc::new(prompted);
        Self { prompted, recent: VecDeque::new(), pointers: VecDeque::new(), depth, horizon, steps: 0 }
    }

    pub(super) fn push(&mut self, latest: MemoryEntry) {
        self.pointers.push_front(latest.pointer.clone());
        self.pointers.truncate(self.horizon);
        self.recent.push_front(Arc::new(latest));
        self.recent.truncate(self.depth);
        self.steps += 1;
    }

    /// The object's mask on the latest frame, which may be empty.
    pub(super) fn last_seen(&self) -> &SoftMask {
        &self.recent.front().unwrap_or(&self.prompted).mask
    }

    /// The cells that `keys` chooses of each memory, for a frame that is seen through `view`.
    pub(super) fn bank(&self, view: Rect, keys: impl Fn(&Cells) -> Sample) -> MemoryBank {
        let mut bank = MemoryBank::default();
        for (age, past) in [(PROMPTED_AGE, &self.prompted)].into_iter().chain((0..).zip(&self.recent)) {
            let kept = keys(&past.cells);
            // Attention matches places, so recent cells are put where they lie in the present view.
            let moves = age != PROMPTED_AGE || self.recent.is_empty();
            let view = if moves { view } else { past.mask.view };
            for &cell in &kept.places {
                bank.values.extend(&past.values[cell as usize * MEMORY_WIDTH..][..MEMORY_WIDTH]);
                bank.places.push(past.cells.moved(cell, past.mask.view, view));
            }
            bank.bias.extend(&kept.bias);
            bank.ages.resize(bank.places.len(), age);
        }
        for (age, pointer) in
            [(self.steps + 1, &self.prompted.pointer)].into_iter().chain((1..).zip(&self.pointers))
        {
            bank.pointers.extend(pointer.iter());
            bank.pointer_ages.push(age as f32 / self.horizon as f32);
            bank.bias.extend([0.0; TOKENS_A_POINTER]);
        }
        bank
    }
}
