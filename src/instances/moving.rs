//! Proposals for things that move against their background, whether or not a detector has a name for them.

use image::RgbImage;

use super::{Flow, Models, Picture, Proposal};
use crate::Result;
use crate::calibration::moving::*;
use crate::geometry::{Affine, Mask, Size, median};
use crate::ids::SampleIndex;
use crate::media::{Filter, resize};
use crate::vision::Tracker;

/// The pixels of `now` that are not where `camera` says that they should be in `other`.
fn changed(now: &RgbImage, other: &RgbImage, camera: impl Fn((f32, f32)) -> (f32, f32)) -> Mask {
    let size = Size::new(now.width(), now.height());
    let difference = |x: u32, y: u32| {
        let (u, v) = camera((x as f32 + 0.5, y as f32 + 0.5));
        let around =
            (-1..=1).flat_map(|down| (-1..=1).map(move |across| (u + across as f32, v + down as f32)));
        let each = around.map(|(u, v)| {
            let theirs = size.rect().contains((u, v)).then(|| other[(u as u32, v as u32)].0);
            theirs.map_or(0, |theirs| {
                now[(x, y)].0.iter().zip(theirs).map(|(a, b)| a.abs_diff(b)).fold(0, u8::max)
            })
        });
        f32::from(each.fold(u8::MAX, u8::min))
    };
    let differences: Vec<f32> = now.enumerate_pixels().map(|(x, y, _)| difference(x, y)).collect();
    let least = CHANGED + 2.0 * median(differences.iter().copied().step_by(7));
    Mask::from_fn_within(size, size.rect(), |x, y| differences[(y * size.width + x) as usize] > least)
}

/// What differs from the samples on both sides: the place that a thing has left differs from only one.
fn movement(pictures: &[Picture], flow: &Flow, sample: SampleIndex) -> Option<Mask> {
    let (before, after, whole) =
        (pictures.get(sample.checked_sub(1)?)?, pictures.get(sample + 1)?, pictures[sample].size());
    let size = whole.within(WORKING_PIXELS);
    let [before, now, after] = [before, &pictures[sample], after]
        .map(|picture| resize(&picture.image, whole.rect(), size, Filter::Bilinear));
    let scale = whole.width as f32 / size.width as f32;
    let scaled = |map: Affine| {
        move |(x, y): (f32, f32)| {
            let (x, y) = map.apply((x * scale, y * scale));
            (x / scale, y / scale)
        }
    };
    let camera = |step: usize| Affine::fit(&flow.0[step]).unwrap_or(Affine::IDENTITY);
    let both = changed(&now, &before, scaled(camera(sample - 1).inverse()?)).intersection(&changed(
        &now,
        &after,
        scaled(camera(sample)),
    ));
    ((both.area() as f32) < MOST_CHANGED * size.pixels() as f32).then(|| both.resized(whole))
}

impl<T: Tracker> Models<'_, T> {
    /// The things that move on a `sample`, and are none of the `known` proposals.
    pub fn moving(
        &self,
        pictures: &[Picture],
        flow: &Flow,
        sample: SampleIndex,
        known: &[Proposal],
    ) -> Result<Vec<Proposal>> {
        let Some(movement) = movement(pictures, flow, sample) else { return Ok(Vec::new()) };
        let (size, mut found) = (movement.size(), Vec::<Proposal>::new());
        let is_sized = |mask: &Mask| SHARES.contains(&(mask.area() as f32 / size.pixels() as f32));
        let is_new = |blob: &Mask| known.iter().map(|other| blob.share_in(&other.mask)).sum::<f32>() < 0.5;
        for blob in movement
            .pieces()
            .into_iter()
            .filter(|blob| is_sized(blob) && is_new(blob) && !blob.is_clipped())
            .take(MOST_BLOBS)
        {
            let Some((bounds, (x, y))) = blob.bounds().zip(blob.pixels().nth(blob.area() / 2)) else {
                continue;
            };
            if found.iter().any(|other| blob.share_in(&other.mask) > 0.5) {
                continue;
            }
            let view = self.view(size, bounds);
            let features = self.tracker.encode(&pictures[sample].image, view, true)?;
            let mut regions = self.regions(&features, size, Some(bounds), &[])?;
            regions.extend(self.regions(&features, size, None, &[(x as f32, y as f32)])?);
            // A plain thing changes only at its edges, but a wall that it passes before changes hardly at all.
            regions.retain(|(mask, clarity)| {
                *clarity > CLEAR
                    && is_sized(mask)
                    && !mask.is_clipped()
                    && blob.share_in(mask) > CLEAR
                    && mask.share_in(&movement) > LEAST_CHANGED
            });
            let best = regions.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
            found.extend(best.and_then(|(mask, clarity)| Proposal::region(mask, clarity)));
        }
        Ok(found)
    }
}
