//! COCO's run-length encoding of masks: runs go down columns and alternate, beginning with unset pixels.

use serde::{Deserialize, Deserializer, Serialize};

use super::{Mask, Run, Size};

const LONGEST_SIDE: u32 = 8192;
/// A count is written in groups of five bits, each as a character from `0` on.
const PAYLOAD: u8 = 0x1f;
const SIGN: u8 = 0x10;
const MORE: u8 = 0x20;
/// Seven groups hold any signed difference of two 32-bit counts.
const MOST_BITS: u32 = 35;

/// A mask as COCO writes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rle {
    /// Height, then width.
    pub size: [u32; 2],
    /// Also read from COCO's uncompressed form, a list of counts.
    #[serde(deserialize_with = "text_or_list")]
    pub counts: String,
}

/// Why an [`Rle`] describes no mask.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RleError {
    #[error("the RLE's size is {0}, but each side must be 1 to {LONGEST_SIDE} pixels")]
    Size(Size),
    #[error("the RLE's counts are damaged at byte {0}")]
    Damaged(usize),
    #[error("the RLE's counts do not add up to its size, {0}")]
    Total(Size),
}

impl Rle {
    pub fn encode(mask: &Mask) -> Self {
        let size = mask.size();
        let mut start = 0;
        let counts = changes_down_columns(mask)
            .into_iter()
            .filter(|&change| change < size.pixels())
            .chain([size.pixels()])
            .map(|end| (end - std::mem::replace(&mut start, end)) as i64);
        Self { size: [size.height, size.width], counts: compress(&counts.collect::<Vec<_>>()) }
    }

    pub fn decode(&self) -> Result<Mask, RleError> {
        let size = self.mask_size();
        if !self.size.iter().all(|side| (1..=LONGEST_SIDE).contains(side)) {
            return Err(RleError::Size(size));
        }
        let counts = expand(&self.counts)?;
        if counts.iter().map(|&count| u64::from(count)).sum::<u64>() != size.pixels() as u64 {
            return Err(RleError::Total(size));
        }
        // The `(y, x)` of each place where a column enters or leaves the mask.
        let mut changes = Vec::new();
        let mut at = 0;
        for pair in counts.chunks_exact(2) {
            at += pair[0];
            let end = at + pair[1];
            while at < end {
                let (x, y) = (at / size.height, at % size.height);
                let length = (end - at).min(size.height - y);
                changes.extend([(y, x), (y + length, x)]);
                at += length;
            }
        }
        Ok(sweep_rows(size, changes))
    }

    pub fn mask_size(&self) -> Size {
        Size::new(self.size[1], self.size[0])
    }
}

/// The ascending column-major positions whose pixel differs from the one before.
fn changes_down_columns(mask: &Mask) -> Vec<usize> {
    // Each run's ends count in its own row and the next. Sorted, a row's ends pair up into the
    // spans where it differs from the row above.
    let mut ends: Vec<_> = (mask.runs().iter())
        .flat_map(|run| [run.y, run.y + 1].into_iter().flat_map(|y| [(y, run.start), (y, run.end)]))
        .collect();
    ends.sort_unstable();
    let height = mask.size().height as usize;
    let mut changes: Vec<_> = ends
        .chunks_exact(2)
        .flat_map(|span| (span[0].1..span[1].1).map(|x| x as usize * height + span[0].0 as usize))
        .collect();
    changes.sort_unstable();
    // Leaving at the foot of a column and entering at the head of the next is no change.
    changes.chunk_by(|a, b| a == b).filter(|same| same.len() == 1).map(|same| same[0]).collect()
}

/// The mask whose columns change at `changes`.
fn sweep_rows(size: Size, mut changes: Vec<(u32, u32)>) -> Mask {
    changes.sort_unstable_by_key(|&(y, x)| y * LONGEST_SIDE + x);
    // The ascending columns at which the current row's runs begin and end.
    let (mut ends, mut runs, mut row) = (Vec::<u32>::new(), Vec::new(), 0);
    for changed in changes.chunk_by(|a, b| a.0 == b.0 && a.1 + 1 == b.1) {
        let (next_row, first) = changed[0];
        for y in std::mem::replace(&mut row, next_row)..next_row {
            runs.extend(ends.chunks_exact(2).map(|pair| Run { y, start: pair[0], end: pair[1] }));
        }
        for end in [first, first + changed.len() as u32] {
            match ends.binary_search(&end) {
                Ok(at) => drop(ends.remove(at)),
                Err(at) => ends.insert(at, end),
            }
        }
    }
    Mask::from_runs(size, runs)
}

fn compress(counts: &[i64]) -> String {
    let mut text = String::new();
    for (index, &count) in counts.iter().enumerate() {
        let mut rest = if index > 2 { count - counts[index - 2] } else { count };
        loop {
            let group = rest as u8 & PAYLOAD;
            rest >>= 5;
            let is_last = rest == if group & SIGN == 0 { 0 } else { -1 };
            text.push(char::from(b'0' + if is_last { group } else { group | MORE }));
            if is_last {
                break;
            }
        }
    }
    text
}

fn expand(text: &str) -> Result<Vec<u32>, RleError> {
    let mut counts = Vec::new();
    let (mut value, mut bits) = (0_i64, 0);
    for (at, byte) in text.bytes().enumerate() {
        let group = byte.wrapping_sub(b'0');
        if group > (MORE | PAYLOAD) || bits == MOST_BITS {
            return Err(RleError::Damaged(at));
        }
        value |= i64::from(group & PAYLOAD) << bits;
        bits += 5;
        if group & MORE == 0 {
            if group & SIGN != 0 {
                value |= -1 << bits;
            }
            if counts.len() > 2 {
                value += i64::from(counts[counts.len() - 2]);
            }
            counts.push(u32::try_from(value).map_err(|_| RleError::Damaged(at))?);
            (value, bits) = (0, 0);
        }
    }
    if bits == 0 { Ok(counts) } else { Err(RleError::Damaged(text.len())) }
}

fn text_or_list<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "RLE counts must be a string or a list of whole numbers")]
    enum Counts {
        Text(String),
        List(Vec<u32>),
    }
    Ok(match Counts::deserialize(deserializer)? {
        Counts::Text(text) => text,
        Counts::List(list) => compress(&list.into_iter().map(i64::from).collect::<Vec<_>>()),
    })
}
