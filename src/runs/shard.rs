//! One process's part of a run.

use std::collections::HashMap;
use std::str::FromStr;

use super::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: usize,
    pub count: usize,
}

impl Shard {
    /// The positions of the entries of each of this shard's videos. Videos are dealt out in turn.
    pub(super) fn videos(self, entries: &[Entry]) -> Vec<Vec<usize>> {
        let (mut videos, mut known) = (Vec::<Vec<usize>>::new(), HashMap::new());
        for (position, entry) in entries.iter().enumerate() {
            let video = *known.entry(&entry.video).or_insert(videos.len());
            videos.resize(known.len(), Vec::new());
            videos[video].push(position);
        }
        videos.into_iter().skip(self.index).step_by(self.count).collect()
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text.split_once('/').map(|(index, count)| (index.trim().parse(), count.trim().parse()));
        match numbers {
            Some((Ok(index), Ok(count))) if index < count => Ok(Self { index, count }),
            _ => Err("expected I/N with I from 0 to N-1, such as 0/8"),
        }
    }
}
