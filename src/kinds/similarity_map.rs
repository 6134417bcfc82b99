//! Where in a picture a kind of thing is, by each patch's likeness to a noun or to an example. It finds what the
//! detector has no name for.

use std::collections::BTreeSet;

use image::imageops::{FilterType, blur, resize as smoothly_resized};
use image::{ImageBuffer, Luma};

use super::Kind;
use crate::Result;
use crate::geometry::{Mask, Point, Rect, Size, distance, highest, mean, median, sigmoid};
use crate::instances::Networks;
use crate::media::{Filter, resize};
use crate::tracking::Picture;
use crate::vision::flow::grid;
use crate::vision::{Embedding, Siglip, Tracker};

/// The closer views of a picture that are mapped, and the narrower kinds of a broad one.
const MOST_TILES: usize = 3;
const MOST_MEMBERS: usize = 4;
/// A patch's log-odds are noisier than a whole picture's.
const TRUST: f32 = 0.5;
/// In cells.
const BLUR: f32 = 0.9;
/// A cell this likely to show the kind is worth a closer look.
const PROMISING: f32 = 0.4;
/// A peak reaches as far as the similarity stays above this share of its peak.
const EDGE: f32 = 0.55;
/// The clicks in a peak, the peaks of a map, and the regions that are kept of them.
const CLICKS: usize = 3;
const MOST_PEAKS: usize = 5;
const MOST_REGIONS: usize = 8;
/// A region is at least this similar on average, as a share of the peak. A bare wall takes on some of a picture's theme.
const LEAST_SIMILARITY: f32 = 0.52;
/// The most confidence that a region has. It may as well be a wall, or a part of something.
const REGION: f32 = 0.75;

const CELLS: usize = 96 * 54;

/// A connected place where the kind is seen.
pub struct Peak {
    pub rect: Rect,
    /// Its best places that lie apart, the best first. One click would get only a part of a thing.
    pub clicks: Vec<Point>,
}

/// For each cell of a grid over the picture, the probability that it shows a kind of thing.
pub struct SimilarityMap {
    picture: Size,
    grid: Size,
    cells: Vec<f32>,
}

/// The whole picture, and unless it is nearly square, the squares that cover it: these show small things larger.
fn views(picture: Size) -> Vec<Rect> {
    let (whole, side) = (picture.rect(), picture.width.min(picture.height) as f32);
    let count = ((whole.area() / (side * side) - 0.2).ceil() as usize).min(MOST_TILES);
    let (width, height) = (side.max(whole.width() / count as f32), side.max(whole.height() / count as f32));
    let tile = |at: usize| {
        let along = at as f32 / (count - 1) as f32;
        let (x, y) = (along * (whole.width() - width), along * (whole.height() - height));
        Rect::new(x, y, x + width, y + height).intersection(whole)
    };
    [whole].into_iter().chain((0..count).filter(|_| count > 1).map(tile)).collect()
}

impl SimilarityMap {
    /// The mean of what some views, each as a square of patches, say of every cell. That drowns the stray
    /// patches in which the model keeps notes about the picture as a whole.
    fn of(picture: Size, views: &[(Rect, Vec<f32>)]) -> Self {
        let grid = picture.within(CELLS);
        let mut sums = vec![(0.0, 0.0_f32); grid.pixels()];
        for (view, patches) in views {
            let view = view.rescaled(picture, grid);
            let [x1, y1, x2, y2] = [view.x1, view.y1, view.x2, view.y2].map(|edge| edge.round() as u32);
            let side = patches.len().isqrt() as u32;
            let patches = ImageBuffer::from_fn(side, side, |x, y| Luma([patches[(y * side + x) as usize]]));
            for (x, y, value) in
                smoothly_resized(&patches, x2 - x1, y2 - y1, FilterType::Triangle).enumerate_pixels()
            {
                let (sum, count) = &mut sums[((y1 + y) * grid.width + x1 + x) as usize];
                (*sum, *count) = (*sum + value[0], *count + 1.0);
            }
        }
        let cells: Vec<f32> = sums.into_iter().map(|(sum, count)| sum / count.max(1.0)).collect();
        let cells = ImageBuffer::<Luma<f32>, _>::from_raw(grid.width, grid.height, cells).unwrap_or_default();
        Self { picture, grid, cells: blur(&cells, BLUR).into_raw() }
    }

    pub fn peak(&self) -> f32 {
        highest(self.cells.iter().copied())
    }

    /// Where the kind is worth a closer look.
    pub fn promising(&self) -> Mask {
        let is_promising = |x, y| self.cells[(y * self.grid.width + x) as usize] >= PROMISING;
        Mask::from_fn_within(self.grid, self.grid.rect(), is_promising).resized(self.picture)
    }

    /// The mean over a mask, from 0 to 1.
    pub fn under(&self, mask: &Mask) -> Option<f32> {
        mean(mask.resized(self.grid).pixels().map(|(x, y)| self.cells[(y * self.grid.width + x) as usize]))
    }

    /// The cells that are joined to `start` by ones at least as high as `level`.
    fn around(&self, start: usize, level: f32) -> BTreeSet<usize> {
        let (across, mut found, mut due) = (self.grid.width as usize, BTreeSet::new(), vec![start]);
        while let Some(cell) = due.pop() {
            if self.cells.get(cell).is_some_and(|&map| map >= level) && found.insert(cell) {
                due.extend(cell.checked_sub(across).into_iter().chain([cell + across]));
                due.extend((cell % across > 0).then(|| cell - 1));
                due.extend((cell % across + 1 < across).then_some(cell + 1));
            }
        }
        found
    }

    /// Up to `most` peaks, the highest first.
    pub fn peaks(&self, most: usize) -> Vec<Peak> {
        let mut by_value: Vec<usize> = (0..self.cells.len()).collect();
        by_value.sort_by(|&a, &b| self.cells[b].total_cmp(&self.cells[a]));
        let square = |cell: &usize| {
            let (x, y) = ((*cell as u32 % self.grid.width) as f32, (*cell as u32 / self.grid.width) as f32);
            Rect::new(x, y, x + 1.0, y + 1.0).rescaled(self.grid, self.picture)
        };
        let (mut taken, mut peaks) = (BTreeSet::new(), Vec::new());
        for &top in by_value.iter().take_while(|&&cell| self.cells[cell] >= PROMISING) {
            if peaks.len() == most || taken.contains(&top) {
                continue;
            }
            let cells = &self.around(top, EDGE * self.cells[top]) - &taken;
            let (rect, mut clicks) = (cells.iter().map(square).fold(square(&top), Rect::hull), Vec::new());
            let apart = rect.width().hypot(rect.height()) / 4.0;
            let higher =
                by_value.iter().filter(|cell| cells.contains(cell)).take((3 * cells.len()).div_ceil(5));
            for place in higher.map(|cell| square(cell).centre()) {
                if clicks.len() < CLICKS && clicks.iter().all(|&click| distance(click, place) > apart) {
                    clicks.push(place);
                }
            }
            // The fringe of a higher peak is no peak of its own.
            taken.extend(self.around(top, PROMISING.min(EDGE * self.cells[top])));
            peaks.push(Peak { rect, clicks });
        }
        peaks
    }
}

impl Networks {
    /// What SAM finds in the peaks of some `maps` beside what is `taken`, each with its confidence: the regions that
    /// are most similar, largest and clearest first.
    pub(super) fn similar_regions(
        &self,
        picture: &Picture,
        maps: &[SimilarityMap],
        taken: &[Mask],
    ) -> Result<Vec<(Mask, f32)>> {
        let peaks: Vec<_> = maps
            .iter()
            .flat_map(|map| map.peaks(MOST_PEAKS).into_iter().map(move |peak| (map, peak)))
            .collect();
        if peaks.is_empty() {
            return Ok(Vec::new());
        }
        let (size, mut found) = (picture.size(), Vec::new());
        self.with_models(|models| {
            let features = models.tracker.encode(&picture.image, size.rect())?;
            for (map, Peak { rect, clicks }) in &peaks {
                // A peak may be one thing, or several side by side.
                let singles = clicks.chunks(1).map(|click| (None, click));
                for (rect, clicks) in [(None, &clicks[..]), (Some(*rect), clicks)].into_iter().chain(singles)
                {
                    for (mask, clarity) in models.regions(&features, size, rect, clicks)? {
                        let is_sized = (0.001..0.6).contains(&(mask.area() as f32 / size.pixels() as f32));
                        let Some(similarity) = map
                            .under(&mask)
                            .filter(|&similarity| is_sized && similarity >= LEAST_SIMILARITY * map.peak())
                        else {
                            continue;
                        };
                        // One click mostly gets a part, which is more similar and clearer than its whole.
                        let wholeness = if clicks.len() > 1 { 1.35 } else { 1.0 };
                        let worth = wholeness * clarity.sqrt() * similarity * (mask.area() as f32).powf(0.35);
                        found.push((worth, mask, REGION * clarity.powf(0.25)));
                    }
                }
            }
            Ok(())
        })?;
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut kept: Vec<(Mask, f32)> = Vec::new();
        for (_, region, confidence) in found {
            let touches = |other: &Mask| other.share_in(&region).max(region.share_in(other)) > 0.5;
            if kept.len() < MOST_REGIONS && !kept.iter().map(|(better, _)| better).chain(taken).any(touches) {
                kept.push((region, confidence));
            }
        }
        Ok(kept)
    }

    /// Where DINOv2's patches are more like those of an `example` than like the picture's usual ones.
    pub(super) fn likeness_map(&self, picture: &Picture, example: &Mask) -> Result<SimilarityMap> {
        let (mut seen, mut own, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for view in views(picture.size()) {
            self.progress().check()?;
            let patches = self.dino.patches(&picture.image, view)?;
            for ((x, y), patch) in grid(view, patches.len().isqrt()).zip(&patches) {
                if example.contains(x as u32, y as u32) { &mut own } else { &mut rest }.push(patch.clone());
            }
            seen.push((view, patches));
        }
        let likeness = |patch: &Embedding| mean(own.iter().map(|own| own.cosine(patch))).unwrap_or(0.0);
        let (like, usual) = (median(own.iter().map(likeness)), median(rest.iter().map(likeness)));
        let share =
            |patch: &Embedding| ((likeness(patch) - usual) / (like - usual).max(1e-3)).clamp(0.0, 1.0);
        let views = seen.iter().map(|(view, patches)| (*view, patches.iter().map(share).collect()));
        Ok(SimilarityMap::of(picture.size(), &Vec::from_iter(views)))
    }

    /// One for a narrow kind. A broad one would match all over, so each of its members on show has its own.
    pub(super) fn similarity_maps(&self, picture: &Picture, kind: &Kind) -> Result<Vec<SimilarityMap>> {
        let seen = |view: Rect| {
            self.progress().check()?;
            let pixels = resize(&picture.image, view, Size::square(Siglip::SIDE), Filter::Bilinear);
            Ok((view, self.siglip.patches(&pixels)?))
        };
        let views = views(picture.size()).into_iter().map(seen).collect::<Result<Vec<_>>>()?;
        let map = |kind: &Kind| {
            let probability = |patch| sigmoid(TRUST * kind.log_odds(patch));
            let views =
                views.iter().map(|(view, patches)| (*view, patches.iter().map(probability).collect()));
            SimilarityMap::of(picture.size(), &Vec::from_iter(views))
        };
        let members =
            kind.members_among(&Vec::from_iter(views.iter().flat_map(|(_, patches)| patches)), MOST_MEMBERS);
        let promising: Vec<SimilarityMap> =
            members.iter().map(map).filter(|map| map.peak() >= PROMISING).collect();
        Ok(if promising.is_empty() { vec![map(kind)] } else { promising })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_shape_of_picture_is_covered_and_a_peak_is_found_where_it_is() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..100 {
            let picture = Size::new(random.u32(200..1400), random.u32(200..1400));
            let is_there = |(x, y): Point| x > 0.6 * picture.width as f32 && y < 0.3 * picture.height as f32;
            let seen = |view: Rect| {
                let patches = grid(view, 14);
                (view, patches.map(|place| f32::from(is_there(place))).collect())
            };
            let map = SimilarityMap::of(picture, &Vec::from_iter(views(picture).into_iter().map(seen)));
            let under =
                |there| map.under(&Mask::from_fn(picture, |x, y| is_there((x as f32, y as f32)) == there));
            assert!(under(true) > Some(0.8) && under(false) < Some(0.05), "{picture}");
            let [peak] = &map.peaks(4)[..] else { panic!("{picture} has one peak") };
            assert!(peak.clicks.len() > 1 && peak.clicks.iter().all(|&click| is_there(click)), "{picture}");
        }
        for picture in [Size::square(1), Size::new(8000, 2), Size::new(3, 900)] {
            let promising = views(picture).into_iter().map(|view| (view, vec![1.0; 196]));
            assert!(!SimilarityMap::of(picture, &Vec::from_iter(promising)).peaks(1).is_empty());
        }
    }
}
