//! Parts, such as faces and wheels, which are found in a close view of their whole.

use super::search::{Proposals, Search};
use super::{Kind, Perception};
use crate::geometry::{Mask, Point, Rect, Size, highest, mean, sigmoid};
use crate::instances::{Picture, Proposal, Track, crop};
use crate::media::{Filter, resize};
use crate::vision::flow::grid;
use crate::vision::{Siglip, Tracker};
use crate::{Error, Result};

/// On so many samples of each whole its parts are looked for.
const SAMPLES: usize = 2;
/// So many of the patches that look most like the part are clicked, and so many of the regions are looked at.
const CLICKS: usize = 12;
const MOST_LOOKED_AT: usize = 6;
/// As a share of the whole.
const SMALLEST: f32 = 0.005;
/// A whole with a shorter side, in pixels, shows no parts.
const SMALLEST_WHOLE: f32 = 32.0;

#[derive(Clone)]
pub struct Part {
    names: Vec<String>,
    pub wholes: Vec<String>,
    /// How many of them a whole may show.
    most: usize,
    /// As a share of the whole's area.
    largest: f32,
}

/// The parts of `parts.txt`, and a table of nouns with them and their rivals.
pub(super) fn parse(table: &str) -> Result<(Vec<Part>, String)> {
    let (mut parts, mut nouns) = (Vec::new(), Vec::new());
    let list =
        |text: &str, comma| Vec::from_iter(text.split(comma).map(|name: &str| name.trim().to_lowercase()));
    for (number, line) in
        (1..).zip(table.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let fault =
            || Error::input(format!("parts.txt, line {number}: expected names: wholes: count: share"));
        match line.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            ["others", others] => nouns.push(others),
            [names, wholes, most, largest] => {
                let (most, largest) = most.parse().ok().zip(largest.parse().ok()).ok_or_else(fault)?;
                parts.push(Part { names: list(names, '/'), wholes: list(wholes, ','), most, largest });
                nouns.push(names);
            }
            _ => return Err(fault()),
        }
    }
    Ok((parts, format!("part of something: {}", nouns.join(", "))))
}

impl Part {
    /// The words of `subject` before this part's name, if it ends with one.
    pub(super) fn qualifier<'a>(&self, subject: &'a str) -> Option<&'a str> {
        let singular = subject.strip_suffix('s').unwrap_or(subject);
        let mut before = self.names.iter().filter_map(|name| singular.strip_suffix(name.as_str()));
        before.find(|words| words.is_empty() || words.ends_with(' ')).map(str::trim)
    }
}

impl Perception {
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
            let features = models.tracker.encode(&picture.image, view, true)?;
            for &(click, _) in places.iter().take(CLICKS) {
                for (mask, clarity) in models.regions(&features, size, None, &[click])? {
                    let heat =
                        mean(places.iter().filter(|(place, _)| is_in(&mask, *place)).map(|(_, heat)| *heat));
                    if let Some(heat) = heat.filter(|_| {
                        mask.share_in(whole) > 0.7
                            && (SMALLEST..=part.largest).contains(&whole.share_in(&mask))
                    }) {
                        regions.push((
                            heat + 2.0 * clarity.ln() + 0.5 * (mask.area() as f32).ln(),
                            mask,
                            clarity,
                        ));
                    }
                }
            }
            Ok(())
        })?;
        regions.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut judged: Vec<(f32, Mask, f32)> = Vec::new();
        for (_, mask, clarity) in regions {
            if judged.len() < MOST_LOOKED_AT + part.most
                && judged.iter().all(|(_, other, _)| other.iou(&mask) < 0.7)
            {
                let look = self.siglip.picture(&crop(&picture.image, &mask, Siglip::SIDE, 0.7))?;
                judged.push((kind.log_odds(&look), mask, clarity));
            }
        }
        // A piece of a part often looks as much like it as all of it does.
        let worth = |(log_odds, mask, clarity): &(f32, Mask, f32)| {
            sigmoid(*log_odds) * clarity * (mask.area() as f32).powf(0.25)
        };
        let best = highest(judged.iter().map(|(log_odds, ..)| *log_odds));
        judged.retain(|(log_odds, ..)| *log_odds > (best - 3.0).max(-0.5));
        judged.sort_by(|a, b| worth(b).total_cmp(&worth(a)));
        let mut kept: Vec<Proposal> = Vec::new();
        for (_, mask, clarity) in judged {
            if kept.len() < part.most
                && kept.iter().all(|other| mask.share_in(&other.mask).max(other.mask.share_in(&mask)) < 0.2)
            {
                kept.extend(Proposal::region(mask, clarity));
            }
        }
        Ok(kept)
    }
}

impl Search<'_> {
    /// Proposals for a `part`, whose `kind` it is, within each of its wholes.
    pub fn parts(&self, part: &Part, kind: &Kind) -> Result<Proposals> {
        let mut proposals = Proposals::new();
        for name in &part.wholes {
            let whole = self.perception.kind(name)?;
            let tracks = self.track(self.detected(&whole, false)?)?;
            for track in tracks.iter().filter(|track| track.confidence >= Proposal::SURE) {
                for sample in Track::clearest(&track.clarity, SAMPLES) {
                    let found = self.perception.parts_within(
                        &self.pictures[sample],
                        &track.masks[sample],
                        part,
                        kind,
                    )?;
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
    fn a_subject_names_a_part_by_its_last_words_only() {
        let (parts, _) = parse(include_str!("../../prompts/parts.txt")).unwrap();
        let qualifier = |subject| parts.iter().find_map(|part| part.qualifier(subject));
        let subjects = ["wheels", "goat's head", "number plates", "plate", "surface", "hand dryer"];
        assert_eq!(subjects.map(qualifier), [Some(""), Some("goat's"), Some(""), None, None, None]);
        assert!(parse("fin: fish: many: 0.2").is_err_and(|error| error.to_string().contains("line 1")));
    }
}
