//! Frames reduced to a few bytes, and sorted into groups that look alike.

use image::RgbImage;
use serde::{Deserialize, Serialize};

/// Signatures nearer than this differ only by noise.
const SAME: u32 = 400;
const CELL: u32 = 8;

/// Where a frame's colours are, and how much there is of each wherever it is.
#[derive(Clone, Serialize, Deserialize)]
pub struct Signature(Vec<u8>);

impl Signature {
    pub fn of(thumbnail: &RgbImage) -> Self {
        let across = thumbnail.width() / CELL;
        let (mut cells, mut colours) =
            (vec![0; (3 * across * thumbnail.height() / CELL) as usize], [0.0_f32; 64]);
        for (x, y, pixel) in thumbnail.enumerate_pixels() {
            let cell = 3 * (y / CELL * across + x / CELL) as usize;
            cells[cell..cell + 3].iter_mut().zip(pixel.0).for_each(|(sum, value)| *sum += u32::from(value));
            colours[pixel.0.iter().fold(0, |bin, value| 4 * bin + usize::from(value >> 6))] += 3.0;
        }
        let shares = colours.map(|count| (255.0 * (count / thumbnail.len() as f32).sqrt()) as u8);
        Self(cells.into_iter().map(|sum| (sum / (CELL * CELL)) as u8).chain(shares).collect())
    }

    fn distance(&self, other: &Self) -> u32 {
        self.0.iter().zip(&other.0).map(|(a, b)| u32::from(a.abs_diff(*b)).pow(2)).sum()
    }

    fn mean<'a>(all: impl Iterator<Item = &'a Self> + Clone) -> Self {
        let (count, length) = (all.clone().count().max(1), all.clone().next().map_or(0, |one| one.0.len()));
        let mean = |at: usize| all.clone().map(|one| usize::from(one.0[at])).sum::<usize>() / count;
        Self((0..length).map(|at| mean(at) as u8).collect())
    }
}

/// Sorts signatures into at most `most` groups. Gives each one's group, and the most typical member of each group.
pub fn groups(signatures: &[Signature], most: usize) -> (Vec<usize>, Vec<usize>) {
    let (mut nearest, mut count) = (vec![(u32::MAX, 0); signatures.len()], 0);
    while let Some(odd) = (0..signatures.len()).max_by_key(|&at| nearest[at].0)
        && count < most
        && nearest[odd].0 > SAME
    {
        for (nearest, signature) in nearest.iter_mut().zip(signatures) {
            *nearest = (*nearest).min((signature.distance(&signatures[odd]), count));
        }
        count += 1;
    }
    let typical = |group: usize| {
        let members: Vec<usize> = (0..signatures.len()).filter(|&at| nearest[at].1 == group).collect();
        let mean = Signature::mean(members.iter().map(|&at| &signatures[at]));
        members.into_iter().min_by_key(|&at| signatures[at].distance(&mean))
    };
    (nearest.iter().map(|(_, group)| *group).collect(), (0..count).filter_map(typical).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_odd_frame_among_thousands_gets_a_key_of_its_own() {
        let drift =
            |frame: u32| RgbImage::from_fn(48, 32, |x, _| image::Rgb([(x + frame / 40) as u8, 90, 30]));
        let mut signatures: Vec<Signature> = (0..2000).map(|frame| Signature::of(&drift(frame))).collect();
        signatures[777] = Signature::of(&RgbImage::from_pixel(48, 32, image::Rgb([250; 3])));
        let (group_of, typical) = groups(&signatures, 4);
        assert!(typical.len() == 4 && typical.contains(&777));
        assert_eq!(group_of.iter().filter(|&&group| group == group_of[777]).count(), 1);
        assert_eq!(groups(&signatures[..30], 4).1.len(), 1);
    }
}
