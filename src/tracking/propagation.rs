//! The one step of tracking: finds all targets on the next frame together, and remembers them.

use std::collections::VecDeque;
use std::sync::Arc;

use super::ownership::{Claim, despeckled, settle};
use super::target::{Sighting, Target};
use super::views::{self, Need};
use super::{Models, Picture};
use crate::Result;
use crate::geometry::{Mask, Rect, SoftMask, highest};
use crate::vision::{Effort, Outline, Tracker};

/// Below this estimate of its IoU, a mask is in doubt.
const DOUBTFUL: f32 = 0.7;
/// So many targets cost little beside the encoder, and may touch look-alikes that nothing tracks.
const FEW: usize = 2;
/// A target that has been missed more often than this is taken to be hidden by what it settles on.
const SECOND_LOOKS: usize = 4;
/// A loose piece of a mask stays only if some logit in it is above this.
const FIRM: f32 = 2.0;

/// So many views' features stay in memory, for steps that are taken again and looks back.
const RECENT_FEATURES: usize = 8;

/// How a propagation is run.
#[derive(Clone, Copy)]
pub struct Options {
    /// How many frames there are in all.
    pub frames: usize,
    pub most_views: usize,
    /// Give each pixel one owner, and refuse masks that have moved to another object.
    pub guarded: bool,
}

pub struct Propagation<'a, T: Tracker> {
    pub(super) models: &'a Models<'a, T>,
    pub(super) options: Options,
    pub targets: Vec<Target<T>>,
    recent: VecDeque<(usize, Rect, Arc<T::Features>)>,
}

/// The features that a box was seen in, and the object in it.
type Outlined<T> = (Arc<<T as Tracker>::Features>, Outline);

/// One target on the frame of a step.
pub struct Found<T: Tracker> {
    features: Arc<T::Features>,
    pub outline: Outline,
    pub mask: Mask,
}

/// What was found on one frame, and is not yet remembered.
pub struct Step<T: Tracker> {
    pub picture: Picture,
    /// In the order of the targets.
    pub found: Vec<Found<T>>,
    /// What is left of each mask that was given as settled.
    pub settled: Vec<(usize, Mask)>,
}

impl<T: Tracker> Found<T> {
    /// Gives up the pixels of another object.
    pub fn yield_to(&mut self, taken: &Mask) {
        if self.mask.overlap(taken) > 0 {
            self.narrow(despeckled(&self.mask.without(taken)));
        }
    }

    fn narrow(&mut self, kept: Mask) {
        if kept.is_empty() {
            self.outline.soft = self.outline.soft.emptied();
        } else if kept != self.mask {
            self.outline.soft = self.outline.soft.without(&self.mask.without(&kept));
        }
        self.mask = kept;
    }
}

impl<'a, T: Tracker> Propagation<'a, T> {
    pub fn new(models: &'a Models<'a, T>, options: Options) -> Self {
        Self { models, options, targets: Vec::new(), recent: VecDeque::new() }
    }

    pub(super) fn encode(&mut self, picture: &Picture, view: Rect) -> Result<Arc<T::Features>> {
        if let Some((.., features)) =
            self.recent.iter().find(|known| (known.0, known.1) == (picture.frame, view))
        {
            return Ok(features.clone());
        }
        let features = Arc::new(self.models.tracker.encode(&picture.image, view)?);
        self.recent.push_front((picture.frame, view, features.clone()));
        self.recent.truncate(RECENT_FEATURES);
        Ok(features)
    }

    pub(super) fn views(&self, picture: &Picture, needs: &[Need]) -> Vec<Rect> {
        if self.models.tracker.is_exact() {
            vec![picture.size().rect(); needs.len()]
        } else {
            views::plan(picture.size(), needs, self.options.most_views)
        }
    }

    /// Outlines each box in a view that suits it.
    pub fn outline(&mut self, picture: &Picture, boxes: &[Rect]) -> Result<Vec<Outlined<T>>> {
        let need = |&rect: &Rect| Need { rect, widest: 5.0 * rect.area().sqrt(), current: None };
        let views = self.views(picture, &Vec::from_iter(boxes.iter().map(need)));
        let outlined = boxes.iter().zip(views).map(|(&rect, view)| {
            let features = self.encode(picture, view)?;
            let mut outlines = self.models.tracker.outlines(&features, Some(rect), &[])?;
            // A box is tight. With fewer pixels, the network is often surest of a piece that does not fill it.
            let fills = |outline: &Outline| outline.soft.bounds().map_or(0.0, |bounds| bounds.iou(rect));
            let best = highest(outlines.iter().filter(|outline| outline.quality > 0.5).map(fills));
            let suits = |outline: &Outline| self.models.tracker.is_exact() || fills(outline) >= best - 0.2;
            Ok((features, outlines.swap_remove(outlines.iter().position(suits).unwrap_or(0))))
        });
        outlined.collect()
    }

    /// The target that each box marks; `None` where the tracker sees no object.
    pub fn mark(&mut self, picture: &Picture, boxes: &[(usize, Rect)]) -> Result<Vec<Option<Target<T>>>> {
        let outlined = self.outline(picture, &Vec::from_iter(boxes.iter().map(|(_, rect)| *rect)))?;
        let target = |(&(id, _), (features, outline)): (_, Outlined<T>)| {
            let Some(mut target) = Target::new(id, picture, outline.soft.to_mask(picture.size())) else {
                return Ok(None);
            };
            target.memory = Some(self.models.tracker.start(&features, &outline, self.options.frames)?);
            (target.view, target.quality) = (Some(outline.soft.view), outline.quality);
            Ok(Some(target))
        };
        boxes.iter().zip(outlined).map(target).collect()
    }

    /// The memory of an object whose mask is known.
    pub(super) fn memorise(&mut self, seen: &Sighting, view: Rect) -> Result<T::Memory> {
        let (tracker, features) = (self.models.tracker, self.encode(&seen.picture, view)?);
        // The reading that is most like the mask has the best token for the object.
        let mut readings = tracker.outlines(&features, Some(seen.bounds), &[])?;
        let fit = |reading: &Outline| (1e6 * reading.soft.to_mask(seen.mask.size()).iou(&seen.mask)) as u32;
        readings.sort_by_cached_key(|reading| std::cmp::Reverse(fit(reading)));
        let soft = SoftMask::of(&seen.mask, view, readings[0].soft.side);
        tracker.start(&features, &Outline { soft, ..readings.swap_remove(0) }, self.options.frames)
    }

    fn find(&mut self, at: usize, picture: &Picture, view: Rect, effort: Effort) -> Result<Found<T>> {
        let memory = match self.targets[at].memory.clone() {
            Some(memory) => memory,
            None => self.memorise(&self.targets[at].first.clone(), view)?,
        };
        let features = self.encode(picture, view)?;
        let outline = self.models.tracker.find(&features, &memory, effort)?;
        self.targets[at].memory = Some(memory);
        let mut found = Found { features, mask: outline.soft.to_mask(picture.size()), outline };
        if self.options.guarded && !found.mask.is_empty() {
            let is_firm = |piece: &Mask| {
                piece.pixels().any(|(x, y)| found.outline.soft.at(x as f32 + 0.5, y as f32 + 0.5) > FIRM)
            };
            let pieces = despeckled(&found.mask)
                .pieces()
                .into_iter()
                .enumerate()
                .filter(|(at, piece)| *at == 0 || is_firm(piece));
            found.narrow(pieces.fold(Mask::empty(picture.size()), |all, (_, piece)| all.union(&piece)));
        }
        Ok(found)
    }

    /// Whether each target is hidden, unsure, or touches another object.
    fn doubts(&self, settled: &[(usize, Mask)]) -> Vec<bool> {
        let shown = self
            .targets
            .iter()
            .filter(|target| target.missed == 0)
            .map(|target| (target.id, target.last.bounds));
        let others: Vec<(usize, Rect)> =
            shown.chain(settled.iter().filter_map(|(id, mask)| Some((*id, mask.bounds()?)))).collect();
        let doubt = |target: &Target<T>| {
            let near = target.last.bounds.grown(0.1 * target.last.bounds.length());
            let touches = others.iter().any(|(id, bounds)| *id != target.id && bounds.meets(near));
            touches || target.missed > 0 || target.quality < DOUBTFUL
        };
        self.targets.iter().map(doubt).collect()
    }

    /// Finds every target on `picture`, among other objects whose masks there are `settled`.
    pub fn look(&mut self, picture: &Picture, settled: Vec<(usize, Mask)>) -> Result<Step<T>> {
        let (size, doubts) = (picture.size(), self.doubts(&settled));
        let need = |(target, &is_in_doubt): (&Target<T>, _)| match target.is_long_gone(picture) {
            true => Need { rect: size.rect(), widest: size.rect().length(), current: None },
            false => target.need(picture, is_in_doubt),
        };
        let views = self.views(picture, &Vec::from_iter(self.targets.iter().zip(&doubts).map(need)));
        let mut all = Vec::new();
        for (at, view) in views.into_iter().enumerate() {
            let effort = if doubts[at] || doubts.len() <= FEW { Effort::High } else { Effort::Usual };
            let mut found = self.find(at, picture, view, effort)?;
            match found.outline.soft.bounds() {
                _ if view == size.rect() => {}
                None if self.targets[at].missed == 0 => {
                    found = self.find(at, picture, size.rect(), Effort::High)?
                }
                Some(bounds) if views::cuts(size, view, bounds) => {
                    let wider = views::around(size, bounds.hull(self.targets[at].last.bounds));
                    let again = self.find(at, picture, wider, Effort::High)?;
                    found = if again.mask.is_empty() { found } else { again };
                }
                _ => {}
            }
            // What comes out of hiding is outlined in a view of its own, not in the one that it was sought in.
            if let Some(bounds) =
                found.mask.bounds().filter(|_| (1..SECOND_LOOKS).contains(&self.targets[at].missed))
            {
                let close = self.models.view(size, bounds);
                if close.area() < 0.5 * found.outline.soft.view.area() {
                    let again = self.find(at, picture, close, Effort::High)?;
                    found = if again.mask.iou(&found.mask) > 0.5 { again } else { found };
                }
            }
            all.push(found);
        }
        let mut step = Step { picture: picture.clone(), found: all, settled };
        let claimed: Vec<Mask> = step.found.iter().map(|found| found.mask.clone()).collect();
        self.guard(&mut step)?;
        let was_misled = |&at: &usize| {
            let others =
                step.found.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, found)| &found.mask);
            let taken: f32 = others
                .chain(step.settled.iter().map(|(_, mask)| mask))
                .map(|mask| claimed[at].share_in(mask))
                .sum();
            taken > 0.5
                && claimed[at].share_in(&step.found[at].mask) < 0.5
                && self.targets[at].missed < SECOND_LOOKS
        };
        // A second look costs a run of the encoder, so only the largest that was misled gets one.
        let misled =
            (0..claimed.len()).filter(was_misled).max_by_key(|&at| self.targets[at].clear.mask.area());
        if let Some(at) = misled.filter(|_| self.options.guarded) {
            self.look_again(at, &mut step)?;
        }
        Ok(step)
    }

    /// Looks for a target that had settled on another object, with all others painted out.
    fn look_again(&mut self, at: usize, step: &mut Step<T>) -> Result<()> {
        let (picture, view) = (&step.picture, step.found[at].outline.soft.view);
        let others =
            step.found.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, found)| &found.mask);
        let taken = others
            .chain(step.settled.iter().map(|(_, mask)| mask))
            .fold(Mask::empty(picture.size()), |all, mask| all.union(mask));
        let mut painted = (*picture.image).clone();
        taken.pixels().for_each(|at| painted[at].0 = [128; 3]);
        let Some(memory) = &self.targets[at].memory else { return Ok(()) };
        let features = self.models.tracker.encode(&painted, view)?;
        let outline = self.models.tracker.find(&features, memory, Effort::High)?;
        let claimed = outline.soft.to_mask(picture.size());
        let mut found = Found { features: step.found[at].features.clone(), mask: claimed.clone(), outline };
        found.narrow(despeckled(&claimed.without(&taken)));
        if let Some(seen) = Sighting::new(picture, found.mask.clone())
            && claimed.share_in(&taken) < 0.5
            && self.is_same(at, &seen, view)?
        {
            step.found[at] = found;
        }
        Ok(())
    }

    fn guard(&mut self, step: &mut Step<T>) -> Result<()> {
        let Step { picture, found, settled } = step;
        for (at, found) in found.iter_mut().enumerate() {
            if (self.options.guarded || self.targets[at].is_past_a_cut)
                && let Some(seen) = Sighting::new(picture, found.mask.clone())
                && !self.is_same(at, &seen, found.outline.soft.view)?
            {
                found.narrow(Mask::empty(picture.size()));
            }
        }
        if !self.options.guarded {
            return Ok(());
        }
        let live = self.targets.iter().zip(found.iter()).map(|(target, found)| Claim {
            id: target.id,
            mask: found.mask.clone(),
            soft: Some(&found.outline.soft),
            expected: target.expected(picture),
            shares: &target.shares,
        });
        let earlier = settled.iter().map(|(id, mask)| Claim {
            id: *id,
            mask: mask.clone(),
            soft: None,
            expected: mask.clone(),
            shares: &[],
        });
        let mut kept = settle(live.chain(earlier).collect()).into_iter();
        found.iter_mut().zip(&mut kept).for_each(|(found, kept)| found.narrow(kept));
        settled.iter_mut().zip(kept).for_each(|((_, mask), kept)| *mask = kept);
        Ok(())
    }

    /// Makes a step part of each target's past.
    pub fn commit(&mut self, Step { picture, found, .. }: Step<T>) -> Result<()> {
        for (target, Found { features, outline, mask }) in self.targets.iter_mut().zip(found) {
            let seen = Sighting::new(&picture, mask);
            // Empty frames would soon push every view of the object out of a short memory.
            if let Some(memory) = &mut target.memory
                && (seen.is_some() || self.models.tracker.is_exact())
            {
                self.models.tracker.remember(&features, &outline, memory)?;
            }
            match seen {
                Some(seen) => {
                    target.see(seen, outline.quality);
                    target.view = Some(outline.soft.view);
                }
                None => target.missed += 1,
            }
        }
        Ok(())
    }
}
