//! Parts, such as faces and wheels, which are found in a close view of their whole.

use super::Kind;
use super::part_names::Part;
use super::search::{Found, Search};
use crate::Result;
use crate::geometry::{Mask, Point, Rect, Size, highest, mean, sigmoid};
use crate::instances::{Networks, TrackId};
use crate::media::{Filter, resize};
use crate::tracking::Picture;
use crate::vision::flow::grid;
use crate::vision::{LocatedPart, Siglip, Tracker};

/// On so many samples of each whole its parts are looked for.
const SAMPLES: usize = 2;
/// So many of the patches that look most like the part are clicked, and so many of the regions are looked at.
const CLICKS: usize = 12;
const MOST_LOOKED_AT: usize = 6;
/// As a share of the whole.
const SMALLEST: f32 = 0.005;
/// A less confident whole is not looked into.
const SURE_WHOLE: f32 = 0.8;
/// A whole with a shorter side, in pixels, shows no parts.
const SMALLEST_WHOLE: f32 = 32.0;
/// A part has this share of itself in its whole.
const INSIDE: f32 = 0.7;
/// A region with this share of itself in a likelier one is a piece of that.
const PIECE: f32 = 0.8;
/// How far a part's log-odds may be behind the best region's, and below 0.
const PLAUSIBLE: (f32, f32) = (3.0, 0.5);

/// A region's log-odds of being the part, its mask, and how clear that is.
type Judged = (f32, Mask, f32);

/// Up to `most` regions that lie apart and are plausibly whole parts, each with its confidence.
fn best_regions(mut judged: Vec<Judged>, most: usize) -> Vec<(Mask, f32)> {
    // A piece of a part often looks as much like it as all of it does, and has the clearer outline.
    let worth =
        |(log_odds, mask, clarity): &Judged| sigmoid(*log_odds) * clarity * (mask.area() as f32).powf(0.25);
    let best = highest(judged.iter().map(|(log_odds, ..)| *log_odds));
    judged.retain(|(log_odds, ..)| *log_odds > (best - PLAUSIBLE.0).max(-PLAUSIBLE.1));
    judged.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
    let mut kept: Vec<(Mask, f32)> = Vec::new();
    for (log_odds, mask, clarity) in &judged {
        let is_piece =
            judged.iter().any(|(likelier, around, _)| likelier > log_odds && mask.share_in(around) > PIECE);
        let is_apart = kept.iter().all(|(other, _)| mask.share_in(other).max(other.share_in(mask)) < 0.2);
        if kept.len() < most && is_apart && !is_piece {
            kept.push((mask.clone(), clarity.powf(0.25)));
        }
    }
    kept
}

impl Networks {
    /// The regions within `whole` that show a `part`, whose `kind` it is.
    fn parts_within(
        &self,
        picture: &Picture,
        whole: &Mask,
        part: &Part,
        kind: &Kind,
    ) -> Result<Vec<(Mask, f32)>> {
        let Some(bounds) = whole.bounds().filter(|bounds| bounds.length() >= SMALLEST_WHOLE) else {
            return Ok(Vec::new());
        };
        let (size, side) = (picture.size(), 1.1 * bounds.length());
        let view =
            Rect::around(bounds.centre(), side.min(2.0 * bounds.width()), side.min(2.0 * bounds.height()))
                .moved_into(size);
        let patches = self.siglip.patches(&resize(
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
        self.with_models(|models| {
            let features = models.tracker.encode(&picture.image, view)?;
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
                let look = self.crop_embedding(&picture.image, &mask)?;
                judged.push((kind.log_odds(&look), mask, clarity));
            }
        }
        Ok(best_regions(judged, part.most))
    }
}

impl Search<'_> {
    /// The regions that show a `part` within one of a window's `wholes`.
    fn parts_of(&mut self, window: usize, whole: TrackId, part: &Part) -> Result<Vec<TrackId>> {
        let (networks, kind, size) = (&self.kinds.networks, self.kind, self.table.windows[window].size);
        let mut found = Vec::new();
        for sample in self.table.tracks(&[whole])?.iter().flat_map(|whole| whole.clearest(SAMPLES, size)) {
            let key = (self.kinds.identity(), &kind.name, &sample.mask);
            found.extend(self.table.regions(window, &[sample.frame], key, |picture| {
                networks.parts_within(picture, &networks.outline(picture, &sample.mask)?, part, kind)
            })?);
        }
        Ok(found)
    }

    /// The tracks of a `part` within each of its wholes. `None` if there are none, and it may be there by itself.
    pub(super) fn parts(&mut self, part: &Part) -> Result<Option<Found>> {
        let (mut found, mut is_settled) = (Found::new(), false);
        for name in &part.wholes {
            let whole = self.kinds.kind(name)?;
            let located =
                part.located(&self.kind.name).filter(|part| *part == LocatedPart::Plate || whole.is_person());
            let (mut wholes, _) = Search { kind: &whole, table: self.table, ..*self }.detected()?;
            for (&window, wholes) in &mut wholes {
                let own = found.entry(window).or_default();
                if let Some(located) = located {
                    own.extend(self.table.parts(window, located, wholes)?);
                    continue;
                }
                for (&id, track) in wholes.iter().zip(self.table.tracks(wholes)?) {
                    own.extend(if track.confidence() >= SURE_WHOLE {
                        self.parts_of(window, id, part)?
                    } else {
                        Vec::new()
                    });
                }
            }
            // Faces are people's, unless there are none. Any other region that passed for one would be no better.
            is_settled |= located.is_some();
            if is_settled && found.values().any(|ids| !ids.is_empty()) {
                break;
            }
        }
        self.mend(&mut found)?;
        Ok((is_settled || found.values().any(|ids| !ids.is_empty())).then_some(found))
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
        assert!(kept.len() == 1 && kept[0].0 == head);
    }
}
