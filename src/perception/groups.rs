//! Tells apart things of a kind that DETR has no name for. It boxes them under wrong names, often several at once.

use serde_json::json;

use super::heat::Heat;
use super::{Kind, Perception};
use crate::Result;
use crate::geometry::{Mask, highest};
use crate::instances::{Picture, Proposal};
use crate::vision::Tracker;
use crate::vision::flow::grid;

/// Clicks along each side of the picture, wherever the kind may be.
const CLICKS: usize = 14;
/// SAM is this clear about one whole thing, and seldom about two that touch.
const CLEAR: f32 = 0.7;
/// As shares of the picture.
const SIZES: std::ops::Range<f32> = 0.002..0.5;
const MOST_LOOKED_AT: usize = 10;
/// The log-odds for the kind that a region needs, and how far it may be behind the best of its frame.
const PLAUSIBLE: (f32, f32) = (-3.0, 5.0);
/// The logits by which one thing suits its noun better than it suits a group of them.
const SINGLE: f32 = 2.4;

impl Perception {
    /// The single things of a `kind` under clicks within `boxed` proposals, or where the `heats` show it.
    pub(super) fn members(
        &self,
        picture: &Picture,
        boxed: &[&Proposal],
        heats: &[Heat],
        kind: &Kind,
    ) -> Result<Vec<Proposal>> {
        let size = picture.size();
        let likely = boxed.iter().map(|proposal| proposal.mask.clone()).chain(heats.iter().map(Heat::warm));
        let likely = likely.fold(Mask::empty(size), |all, mask| all.union(&mask));
        let mut regions = self.with_models(|models| {
            let (features, mut regions) =
                (models.tracker.encode(&picture.image, size.rect(), true)?, Vec::new());
            for click in grid(size.rect(), CLICKS).filter(|&(x, y)| likely.contains(x as u32, y as u32)) {
                regions.extend(models.regions(&features, size, None, &[click])?);
            }
            for proposal in boxed {
                regions.extend(models.regions(&features, size, Some(proposal.rect), &[])?);
            }
            Ok(regions)
        })?;
        regions.retain(|(mask, clarity)| {
            *clarity >= CLEAR
                && SIZES.contains(&(mask.area() as f32 / size.pixels() as f32))
                && mask.share_in(&likely) > 0.15
        });
        let worth = |(mask, clarity): &(Mask, f32)| clarity.powi(2) * (mask.area() as f32).powf(0.3);
        regions.sort_by(|a, b| worth(b).total_cmp(&worth(a)));

        let several = self.describe(&self.prompts.render("group", json!({ "thing": kind.name }))?)?;
        let (mut members, mut taken, mut seen) = (Vec::new(), Mask::empty(size), Vec::new());
        for (mask, clarity) in regions {
            if seen.len() == MOST_LOOKED_AT
                || mask.share_in(&taken) > 0.2
                || seen.iter().any(|other| mask.iou(other) > 0.7)
            {
                continue;
            }
            let look = self.look(picture, &mask, 0.0)?;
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
