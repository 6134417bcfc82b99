//! Tells apart things of a kind that the detector has no name for. It boxes them under wrong names, often several at
//! once, so SAM is asked what it sees within those boxes.

use super::{Kind, Kinds};
use crate::Result;
use crate::geometry::{Mask, Rect, highest};
use crate::tracking::Picture;
use crate::vision::Tracker;
use crate::vision::flow::grid;

/// Clicks along each side of the picture, wherever the kind may be.
const CLICKS: usize = 14;
/// SAM is this clear about one whole thing, and seldom about two that touch.
const CLEAR: f32 = 0.7;
/// As shares of the picture.
const SIZES: std::ops::Range<f32> = 0.002..0.5;
/// So many of a frame's regions are shown to SigLIP.
const MOST_LOOKED_AT: usize = 10;
/// The log-odds for the kind that a region needs, and how far it may be behind the best of its frame.
const PLAUSIBLE: f32 = -3.0;
const BEHIND_THE_BEST: f32 = 5.0;
/// The logits by which one thing suits its noun better than it suits a group of them.
const SINGLE: f32 = 2.4;

impl Kinds {
    /// What SAM clearly outlines in `boxes`, and under clicks where the kind is `likely`.
    fn clear_regions(&self, picture: &Picture, likely: &Mask, boxes: &[Rect]) -> Result<Vec<(Mask, f32)>> {
        let size = picture.size();
        let mut regions = self.networks.with_models(|models| {
            let (features, mut regions) = (models.tracker.encode(&picture.image, size.rect())?, Vec::new());
            for click in grid(size.rect(), CLICKS).filter(|&(x, y)| likely.contains(x as u32, y as u32)) {
                regions.extend(models.regions(&features, size, None, &[click])?);
            }
            for &rect in boxes {
                regions.extend(models.regions(&features, size, Some(rect), &[])?);
            }
            Ok(regions)
        })?;
        regions.retain(|(mask, clarity)| {
            *clarity >= CLEAR
                && mask.share_in(likely) > 0.6
                && SIZES.contains(&(mask.area() as f32 / size.pixels() as f32))
        });
        Ok(regions)
    }

    /// The single things of a `kind` in some `boxes` or where patches show it, each with its confidence.
    pub(super) fn members(&self, picture: &Picture, boxes: &[Rect], kind: &Kind) -> Result<Vec<(Mask, f32)>> {
        let (size, maps) = (picture.size(), self.networks.similarity_maps(picture, kind)?);
        let likely =
            boxes.iter().map(|&rect| Mask::of_rect(size, rect)).chain(maps.iter().map(|map| map.promising()));
        let mut regions = self.clear_regions(
            picture,
            &likely.fold(Mask::empty(size), |all, mask| all.union(&mask)),
            boxes,
        )?;
        let worth = |(mask, clarity): &(Mask, f32)| clarity.powi(2) * (mask.area() as f32).powf(0.3);
        regions.sort_by(|a, b| worth(b).total_cmp(&worth(a)));

        let several = self.group_of(kind)?;
        let (mut members, mut taken, mut seen) = (Vec::new(), Mask::empty(size), Vec::new());
        for (mask, clarity) in regions {
            if seen.len() == MOST_LOOKED_AT
                || mask.share_in(&taken) > 0.2
                || seen.iter().any(|other| mask.iou(other) > 0.7)
            {
                continue;
            }
            let look = self.networks.crop_embedding(&picture.image, &mask)?;
            let log_odds = kind.log_odds(&look);
            if log_odds >= PLAUSIBLE && look.logit(&kind.embedding) - look.logit(&several) >= SINGLE {
                taken = taken.union(&mask);
                members.push((log_odds, (mask.clone(), clarity.sqrt())));
            }
            seen.push(mask);
        }
        let least = highest(members.iter().map(|(log_odds, _)| *log_odds)) - BEHIND_THE_BEST;
        Ok(members.into_iter().filter(|(log_odds, _)| *log_odds >= least).map(|(_, member)| member).collect())
    }
}
