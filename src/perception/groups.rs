//! Splits a proposal that shows several things of a kind. DETR does not count what it has no name for.

use serde_json::json;

use super::{Kind, Perception};
use crate::Result;
use crate::geometry::Mask;
use crate::instances::{Picture, Proposal};
use crate::vision::Tracker;
use crate::vision::flow::grid;

/// Clicks along each side of the group's box.
const CLICKS: usize = 6;
/// The share of a group that one member may be.
const MEMBER: std::ops::Range<f32> = 0.1..0.7;
const MOST_LOOKED_AT: usize = 8;

impl Perception {
    /// The log-odds that `mask` shows several things of a `kind` rather than one, and that it shows that kind.
    fn plurality(&self, picture: &Picture, mask: &Mask, confidence: f32, kind: &Kind) -> Result<(f32, f32)> {
        let several = self.describe(&self.prompts.render("group", json!({ "thing": kind.name }))?)?;
        let look = self.look(picture, mask, confidence)?;
        Ok((look.logit(&several) - look.logit(&kind.embedding), kind.log_odds(&look)))
    }

    /// The things that a proposal holds. That is itself, with less confidence if it is a group that cannot be split.
    pub(super) fn members(&self, picture: &Picture, group: Proposal, kind: &Kind) -> Result<Vec<Proposal>> {
        let plurality = self.plurality(picture, &group.mask, 0.0, kind)?.0;
        tracing::debug!(picture.frame, plurality, ?group.rect, "group?");
        if plurality < crate::vision::knob("PLURAL", 0.0) {
            return Ok(vec![group]);
        }
        let mut regions = self.with_models(|models| {
            let features =
                models.tracker.encode(&picture.image, models.view(picture.size(), group.rect), true)?;
            let mut regions = Vec::new();
            for click in grid(group.rect, CLICKS).filter(|&(x, y)| group.mask.contains(x as u32, y as u32)) {
                regions.extend(models.regions(&features, picture.size(), None, &[click])?);
            }
            Ok(regions)
        })?;
        regions.retain(|(mask, _)| {
            mask.share_in(&group.mask) > 0.7 && MEMBER.contains(&group.mask.share_in(mask))
        });
        let worth = |(mask, clarity): &(Mask, f32)| clarity * (mask.area() as f32).powf(0.3);
        regions.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        let (mut members, mut taken, mut refused) = (Vec::new(), Mask::empty(picture.size()), Vec::new());
        for (mask, clarity) in regions {
            if mask.share_in(&taken) > 0.25
                || refused.len() == MOST_LOOKED_AT
                || refused.iter().any(|other| mask.iou(other) > 0.8)
            {
                continue;
            }
            let (own, log_odds) = self.plurality(picture, &mask, 0.0, kind)?;
            tracing::debug!(own, log_odds, clarity, bounds = ?mask.bounds(), "member?");
            if own < 0.0 && log_odds > -2.0 {
                members.extend(Proposal::region(mask.without(&taken), clarity));
                taken = taken.union(&mask);
            } else {
                refused.push(mask);
            }
        }
        if members.len() < 2 || group.mask.share_in(&taken) < 0.5 {
            return Ok(vec![Proposal { confidence: 0.3 * group.confidence, ..group }]);
        }
        Ok(members
            .into_iter()
            .map(|member| Proposal {
                class: group.class,
                confidence: member.confidence.max(group.confidence),
                ..member
            })
            .collect())
    }
}
