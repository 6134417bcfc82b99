//! Tells apart things of a kind that DETR has no name for. It boxes them under wrong names, often several at once.

use super::Kind;
use super::search::Search;
use super::similarity_map::SimilarityMap;
use crate::Result;
use crate::calibration::groups::*;
use crate::geometry::{Mask, Rect, highest};
use crate::instances::{Picture, Proposal};
use crate::vision::Tracker;
use crate::vision::flow::grid;

impl Search<'_> {
    /// What the tracker clearly outlines in `boxes`, and under clicks where the kind is `likely`.
    fn clear_regions(&self, picture: &Picture, likely: &Mask, boxes: &[Rect]) -> Result<Vec<(Mask, f32)>> {
        let size = picture.size();
        let mut regions = self.networks.with_models(|models| {
            let (features, mut regions) =
                (models.tracker.encode(&picture.image, size.rect(), true)?, Vec::new());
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
                && SIZES.contains(&(mask.area() as f32 / size.pixels() as f32))
                && mask.share_in(likely) > 0.15
        });
        Ok(regions)
    }

    /// The single things of a `kind` under clicks within `boxed` proposals, or where the `maps` show it.
    pub(super) fn members(
        &self,
        picture: &Picture,
        boxed: &[&Proposal],
        maps: &[SimilarityMap],
        kind: &Kind,
    ) -> Result<Vec<Proposal>> {
        let size = picture.size();
        let likely = boxed
            .iter()
            .map(|proposal| proposal.mask.clone())
            .chain(maps.iter().map(SimilarityMap::promising));
        let likely = likely.fold(Mask::empty(size), |all, mask| all.union(&mask));
        let boxes = Vec::from_iter(boxed.iter().map(|proposal| proposal.rect));
        let key = (picture.frame, &likely, &boxes);
        let mut regions = self.cached("regions", key, || self.clear_regions(picture, &likely, &boxes))?;
        let worth = |(mask, clarity): &(Mask, f32)| clarity.powi(2) * (mask.area() as f32).powf(0.3);
        regions.sort_by(|a, b| worth(b).total_cmp(&worth(a)));

        let several = self.kinds.group_of(kind)?;
        let (mut members, mut taken, mut seen) = (Vec::new(), Mask::empty(size), Vec::new());
        for (mask, clarity) in regions {
            if seen.len() == MOST_LOOKED_AT
                || mask.share_in(&taken) > 0.2
                || seen.iter().any(|other| mask.iou(other) > 0.7)
            {
                continue;
            }
            let look = self.networks.crop_embedding(picture, &mask, 0.0)?;
            let log_odds = kind.log_odds(&look);
            if log_odds >= PLAUSIBLE.0 && look.logit(&kind.embedding) - look.logit(&several) >= SINGLE {
                let around = boxed.iter().find(|proposal| mask.share_in(&proposal.mask) > 0.7);
                // Two models that see it make it sure.
                let backed = |member: Proposal| match around {
                    Some(around) => Proposal { class: around.class, confidence: clarity.sqrt(), ..member },
                    None => member,
                };
                members
                    .extend(Proposal::region(mask.clone(), clarity).map(|member| (log_odds, backed(member))));
                taken = taken.union(&mask);
            }
            seen.push(mask);
        }
        let least = highest(members.iter().map(|(log_odds, _)| *log_odds)) - PLAUSIBLE.1;
        Ok(members.into_iter().filter(|(log_odds, _)| *log_odds >= least).map(|(_, member)| member).collect())
    }
}
