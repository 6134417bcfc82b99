//! What the tracker remembers of one object: the frame where it was marked, and the latest few.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Preset;
use super::cells::Sample;
use super::colours::{Colours, Palette};
use crate::geometry::SoftMask;

pub const MEMORY_WIDTH: usize = 64;
const POINTERS: usize = 16;
const TOKENS_A_POINTER: usize = 4;
/// The row of SAM's table of ages that marks the prompted frame.
const PROMPTED_AGE: i64 = 6;

/// One object on one past frame.
pub struct Recollection {
    pub values: Vec<f32>,
    pub kept: Sample,
    pub pointer: Arc<[f32]>,
    pub mask: SoftMask,
    pub palette: Option<Palette>,
}

/// Cheap to clone, so that tracking can branch or step back.
#[derive(Clone)]
pub struct Memory {
    prompted: Arc<Recollection>,
    /// The latest frame on which it was not hidden.
    shown: Arc<Recollection>,
    /// Latest first, as are the pointers.
    recent: VecDeque<Arc<Recollection>>,
    pointers: VecDeque<Arc<[f32]>>,
    depth: usize,
    /// The age that counts as 1 for pointers. SAM shortens it for videos of few frames.
    horizon: usize,
    steps: usize,
}

/// A memory laid out for attention.
#[derive(Default)]
pub struct Bank {
    pub values: Vec<f32>,
    pub places: Vec<i64>,
    pub ages: Vec<i64>,
    pub bias: Vec<f32>,
    pub pointers: Vec<f32>,
    pub pointer_ages: Vec<f32>,
}

impl Memory {
    pub(super) fn new(prompted: Recollection, preset: Preset, frames: usize) -> Self {
        let depth = if preset == Preset::Fast { 3 } else { 6 };
        let horizon = frames.clamp(2, POINTERS) - 1;
        let prompted = Arc::new(prompted);
        Self {
            shown: prompted.clone(),
            prompted,
            recent: VecDeque::new(),
            pointers: VecDeque::new(),
            depth,
            horizon,
            steps: 0,
        }
    }

    pub(super) fn push(&mut self, latest: Recollection) {
        self.pointers.push_front(latest.pointer.clone());
        self.pointers.truncate(self.horizon);
        let latest = Arc::new(latest);
        if latest.palette.is_some() {
            self.shown = latest.clone();
        }
        self.recent.push_front(latest);
        self.recent.truncate(self.depth);
        self.steps += 1;
    }

    /// The object's mask on the latest frame, which may be empty.
    pub(super) fn last_seen(&self) -> &SoftMask {
        &self.recent.front().unwrap_or(&self.prompted).mask
    }

    /// Whether `mask` is surely of another thing.
    pub(super) fn disowns(&self, mask: &SoftMask, colours: &Colours) -> bool {
        colours.is_stranger(
            mask,
            &self.shown.mask,
            [&self.prompted, &self.shown].map(|past| past.palette.as_ref()),
        )
    }

    pub(super) fn bank(&self) -> Bank {
        let mut bank = Bank::default();
        for (age, past) in [(PROMPTED_AGE, &self.prompted)].into_iter().chain((0..).zip(&self.recent)) {
            bank.values.extend(&past.values);
            bank.places.extend(&past.kept.places);
            bank.bias.extend(&past.kept.bias);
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
