//! Parts, such as faces and wheels, which are found in a close view of their whole.

use super::Kind;
use super::part_names::Part;
use super::search::{Proposals, Search};
use crate::Result;
use crate::calibration::parts::*;
use crate::geometry::{Mask, Point, Rect, Size, highest, mean, sigmoid};
use crate::instances::{Picture, Proposal, Track, crop};
use crate::media::{Filter, resize};
use crate::vision::flow::grid;
use crate::vision::{Siglip, Tracker};

/// A region's log-odds of being the part, its mask, and how clear that is.
type Judged = (f32, Mask, f32);

/// Up to `most` regions that lie apart, and are plausibly whole parts.
fn best_regions(mut judged: Vec<Judged>, most: usize) -> Vec<Proposal> {
    // A piece of a part often looks as much like it as all of it does, and has the clearer outline.
    let worth =
        |(log_odds, mask, clarity): &Judged| sigmoid(*log_odds) * clarity * (mask.area() as f32).powf(0.25);
    let best = highest(judged.iter().map(|(log_odds, ..)| *log_odds));
    judged.retain(|(log_odds, ..)| *log_odds > (best - PLAUSIBLE.0).max(-PLAUSIBLE.1));
    judged.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    let mut kept: Vec<Proposal> = Vec::new();
    for (log_odds, mask, clarity) in &judged {
        let is_piece =
            judged.iter().any(|(likelier, around, _)| likelier > log_odds && mask.share_in(around) > PIECE);
        let is_apart =
            kept.iter().all(|other| mask.share_in(&other.mask).max(other.mask.share_in(mask)) < 0.2);
        if kept.len() < most && is_apart && !is_piece {
            // Within a sure whole it is no stretch of wall, so it may be judged with its surroundings.
            let sure = |region| Proposal { confidence: Proposal::SURE + 0.1 * clarity, ..region };
            kept.extend(Proposal::region(mask.clone(), *clarity).map(sure));
        }
    }
    kept
}

impl Search<'_> {
    /// The regions within `whole` that show a `part`, whose `kind` it is.
    fn parts_within(
        &self,
        picture: &Picture,
        whole: &Mask,
        part: &Part,
        kind: &Kind,
    ) -> Result<Vec<Proposal>> {
        let Some(bounds) = whole.bounds().filter(|bounds| bounds.length() >= SMALLEST_WHOLE) else {
            return Ok(Vec::new());
        };
        let (size, side) = (picture.size(), 1.1 * bounds.length());
        let view =
            Rect::around(bounds.centre(), side.min(2.0 * bounds.width()), side.min(2.0 * bounds.height()))
                .moved_into(size);
        let patches = self.networks.siglip.patches(&resize(
            &picture.image,
            view,
            Size::square(Siglip::SIDE),
            Filter::Bilinear,
        ))?;
        let mut places: Vec<(Point, f32)> = grid(view, Siglip::PATCHES as usize)
            .zip(patches.iter().map(|patch| kind.log_odds(patch)))
            .collect();
        let is_in = |mask: &Mask, (x, y): Point| mask.contains(x as u32, y as u32);
        places.retain(|(place, _)| is_in(whole, *place));
        places.sort_by(|a, b| b.1.total_cmp(&a.1));

        let mut regions: Vec<(f32, Mask, f32)> = Vec::new();
        self.networks.with_models(|models| {
            let features = models.tracker.encode(&picture.image, view, true)?;
            for &(click, _) in places.iter().take(CLICKS) {
                for (mask, clarity) in models.regions(&features, size, None, &[click])? {
                    // A close view of hair shows the face between, as one of a tyre shows the hub.
                    let mask = mask.union(&mask.hull().intersection(whole));
                    let map =
                        mean(places.iter().filter(|(place, _)| is_in(&mask, *place)).map(|(_, map)| *map));
                    if let Some(map) = map.filter(|_| {
                        mask.share_in(whole) > INSIDE
                            && (SMALLEST..=part.largest).contains(&whole.share_in(&mask))
                    }) {
                        regions.push((
                            map + 2.0 * clarity.ln() + 0.5 * (mask.area() as f32).ln(),
                            mask,
                            clarity,
                        ));
                    }
                }
            }
            Ok(())
        })?;
        regions.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut judged: Vec<Judged> = Vec::new();
        for (_, mask, clarity) in regions {
            if judged.len() < MOST_LOOKED_AT + part.most
                && judged.iter().all(|(_, other, _)| other.iou(&mask) < 0.7)
            {
                let look = self.networks.siglip.picture(&crop(&picture.image, &mask, Siglip::SIDE, 0.7))?;
                judged.push((kind.log_odds(&look), mask, clarity));
            }
        }
        Ok(best_regions(judged, part.most))
    }

    /// Proposals for a `part`, whose `kind` it is, within each of its wholes.
    pub fn parts(&self, part: &Part, kind: &Kind) -> Result<Proposals> {
        let mut proposals = Proposals::new();
        for name in &part.wholes {
            let whole = self.kinds.kind(name)?;
            let tracks = self.track(self.detected(&whole, false)?)?;
            for track in tracks.iter().filter(|track| track.confidence >= Proposal::SURE) {
                for sample in Track::clearest(&track.clarity, SAMPLES) {
                    let found =
                        self.parts_within(&self.pictures[sample], &track.masks[sample], part, kind)?;
                    proposals.entry(sample).or_default().extend(found);
                }
            }
        }
        proposals.retain(|_, found| !found.is_empty());
        Ok(proposals)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clear_piece_gives_way_to_a_likelier_region_around_it_but_not_to_a_less_likely_one() {
        let down_to =
            |y: f32| Mask::from_fn_within(Size::square(100), Rect::new(30.0, 0.0, 70.0, y), |_, _| true);
        let (hair, head, bust) = (down_to(20.0), down_to(45.0), down_to(90.0));
        let kept = best_regions(vec![(0.2, hair, 0.95), (0.8, head.clone(), 0.4), (-0.4, bust, 0.4)], 1);
        assert!(kept.len() == 1 && kept[0].mask == head && kept[0].confidence >= Proposal::SURE);
    }
}
