//! Turns a window's proposals into tracks. Tracking starts where most objects stand apart, and detections
//! correct it on the way: one that no track explains starts a track, and two inside one track split it.

use std::collections::BTreeMap;

use super::ownership::despeckled;
use super::propagation::{Options, Propagation, Step};
use super::proposals::{Proposal, separate};
use super::review::{Draft, Track, review};
use super::target::Target;
use super::{MOST_OBJECTS, Models, Picture};
use crate::Result;
use crate::calibration::discovery::*;
use crate::geometry::Mask;
use crate::ids::SampleIndex;
use crate::progress::{Stage, Unit};
use crate::vision::Tracker;

struct Discovery<'a, T: Tracker> {
    pictures: &'a [Picture],
    proposals: &'a BTreeMap<usize, Vec<Proposal>>,
    /// For each key sample, its objects that have not started a track.
    objects: BTreeMap<usize, Vec<Proposal>>,
    drafts: Vec<Draft>,
    /// The tracks that have yet to be followed, each from a sample: backwards, and forwards.
    due: [Vec<(usize, SampleIndex)>; 2],
    /// Likewise, those that go on only if a second detection turns up.
    halted: [Vec<(usize, SampleIndex)>; 2],
    propagation: Propagation<'a, T>,
    stage: Stage,
}

impl<T: Tracker> Models<'_, T> {
    /// The tracks of the wanted `proposals`, which are given for some of the `pictures`, the most confident first.
    pub fn discover(
        &self,
        pictures: &[Picture],
        proposals: &BTreeMap<usize, Vec<Proposal>>,
    ) -> Result<Vec<Track>> {
        let objects: BTreeMap<_, _> =
            proposals.iter().map(|(&sample, all)| (sample, separate(all))).collect();
        let options = Options { frames: pictures.len(), most_views: MOST_VIEWS, keep: true, guarded: true };
        let mut discovery = Discovery {
            pictures,
            proposals,
            objects: objects.clone(),
            drafts: Vec::new(),
            due: Default::default(),
            halted: Default::default(),
            propagation: Propagation::new(self, options),
            stage: self.progress.stage("tracking candidates", Unit::Frames, pictures.len() as u64),
        };
        while let Some(sample) = discovery.clearest() {
            let fresh = discovery.take(sample, |_| true);
            discovery.start(sample, fresh.into_iter().map(|proposal| (proposal, None)).collect())?;
            while let Some(direction) = discovery.due.iter().rposition(|due| !due.is_empty()) {
                discovery.sweep(direction == 1)?;
                discovery.resume();
            }
        }
        Ok(review(discovery.drafts, &objects, proposals))
    }
}

impl<T: Tracker> Discovery<'_, T> {
    fn is_new(&self, sample: SampleIndex, proposal: &Proposal) -> bool {
        let masks = || self.drafts.iter().map(|draft| &draft.masks[sample]);
        let has_sure = || self.drafts.iter().any(|draft| draft.origin.1.confidence >= CLEAR);
        (proposal.confidence >= LIKELY || self.drafts.len() < FEW)
            && (proposal.confidence >= FAINT || !has_sure())
            && masks().all(|mask| proposal.fit(mask) < EXPLAINED)
            && masks().map(|mask| proposal.mask.share_in(mask)).sum::<f32>() < EXPLAINED
    }

    /// The key sample that shows the most objects without a track, whole and apart.
    fn clearest(&self) -> Option<usize> {
        let worth = |(&sample, objects): (&usize, &Vec<Proposal>)| {
            let each = objects.iter().filter(|proposal| self.is_new(sample, proposal)).map(|proposal| {
                let crowding =
                    objects.iter().map(|other| other.rect.intersection(proposal.rect).area()).sum::<f32>();
                let whole = if proposal.mask.is_clipped() { CLIPPED } else { 1.0 };
                let size = (proposal.mask.area() as f32).powf(0.25);
                proposal.confidence.powi(3)
                    * whole
                    * size
                    * (proposal.rect.area() / crowding.max(1.0)).powf(0.3)
            });
            Some((each.reduce(|a, b| a + b)?, sample))
        };
        let best = self.objects.iter().filter_map(worth).max_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, sample)| sample).filter(|_| self.drafts.len() < MOST_OBJECTS)
    }

    /// Removes the new objects of a sample that are `chosen`.
    fn take(&mut self, sample: SampleIndex, chosen: impl Fn(&Proposal) -> bool) -> Vec<Proposal> {
        let all = self.objects.remove(&sample).unwrap_or_default();
        let (mut taken, mut left) = (Vec::new(), Vec::new());
        for proposal in all {
            let has_room = proposal.confidence >= LIKELY || self.drafts.len() + taken.len() < FEW;
            if has_room && self.is_new(sample, &proposal) && chosen(&proposal) {
                &mut taken
            } else {
                &mut left
            }
            .push(proposal);
        }
        self.objects.insert(sample, left);
        taken
    }

    /// The masks of some proposals, outlined again in close views.
    fn refined(&mut self, sample: SampleIndex, proposals: &[&Proposal]) -> Result<Vec<(Mask, f32)>> {
        let picture = &self.pictures[sample];
        let outlined = self
            .propagation
            .outline(picture, &Vec::from_iter(proposals.iter().map(|proposal| proposal.rect)))?;
        let refined = proposals.iter().zip(outlined).map(|(proposal, (_, outlines))| {
            let readings = outlines
                .iter()
                .map(|outline| (despeckled(&outline.soft.to_mask(picture.size())), outline.quality));
            let agreeing = |(mask, _): &(Mask, f32)| {
                mask.iou(&proposal.mask) > if proposal.class.is_some() { AGREES.0 } else { AGREES.1 }
            };
            let is_close = outlines[0].soft.view != picture.size().rect();
            readings
                .filter(|_| is_close)
                .find(agreeing)
                .unwrap_or((proposal.mask.clone(), outlines[0].quality))
        });
        Ok(refined.collect())
    }

    /// Starts a track from each proposal, with the track that it is split from, if any.
    fn start(&mut self, sample: SampleIndex, proposals: Vec<(Proposal, Option<usize>)>) -> Result<()> {
        let masks = self.refined(sample, &Vec::from_iter(proposals.iter().map(|(proposal, _)| proposal)))?;
        for ((proposal, parent), (mask, quality)) in proposals.into_iter().zip(masks) {
            let others = self.drafts.iter().enumerate().filter(|(id, _)| Some(*id) != parent);
            let mask = despeckled(&others.fold(mask, |mask, (_, other)| mask.without(&other.masks[sample])));
            if mask.is_empty() || self.drafts.len() == MOST_OBJECTS {
                continue;
            }
            if let Some(parent) = parent {
                self.drafts[parent].masks[sample] =
                    despeckled(&self.drafts[parent].masks[sample].without(&mask));
            }
            tracing::debug!(id = self.drafts.len(), sample, parent, proposal.confidence, class = ?proposal.class, rect = ?proposal.rect, "a track starts");
            let (mut masks, qualities) =
                (vec![Mask::empty(mask.size()); self.pictures.len()], vec![quality; self.pictures.len()]);
            masks[sample] = mask;
            self.due.iter_mut().for_each(|due| due.push((self.drafts.len(), sample)));
            self.drafts.push(Draft {
                masks,
                qualities,
                origin: (sample, proposal),
                parent,
                was_given_up: false,
            });
        }
        Ok(())
    }

    /// Follows all tracks that are due in one direction, together.
    fn sweep(&mut self, forwards: bool) -> Result<()> {
        let count = self.pictures.len();
        for sample in (0..count).map(|at| if forwards { at } else { count - 1 - at }) {
            let picture = &self.pictures[sample];
            self.propagation.targets.retain(|target| {
                let patience = if target.was_leaving() { PATIENCE.1 } else { PATIENCE.0 };
                !target.has_left(picture) && target.missed < patience
            });
            if !self.propagation.targets.is_empty() {
                self.advance(sample)?;
                self.give_up(sample, forwards);
            }
            let drafts = &self.drafts;
            for (id, _) in self.due[usize::from(forwards)].extract_if(.., |(_, from)| *from == sample) {
                let mut target = Target::new(id, picture, drafts[id].masks[sample].clone());
                target.iter_mut().for_each(|target| target.inside = drafts[id].parent);
                self.propagation.targets.extend(target);
            }
        }
        self.propagation.targets.clear();
        Ok(())
    }

    /// Ends the live tracks that began from a weak detection, and that none has confirmed on the keys since.
    fn give_up(&mut self, sample: SampleIndex, forwards: bool) {
        let (drafts, proposals) = (&mut self.drafts, self.proposals);
        self.propagation.targets.retain(|target| {
            let draft = &mut drafts[target.id];
            let (origin, first) = &draft.origin;
            let keys = proposals.range(sample.min(*origin)..=sample.max(*origin)).count();
            let is_lost = first.class.is_some()
                && first.confidence < LIKELY
                && keys > KEYS_TO_CONFIRM
                && !draft.is_confirmed(proposals);
            if is_lost {
                let last = self.pictures.partition_point(|picture| picture.frame < target.last.picture.frame);
                self.halted[usize::from(forwards)].push((target.id, last));
                draft.was_given_up = true;
            }
            !is_lost
        });
    }

    /// Takes up the tracks that were ended on one side, and have since been confirmed on the other.
    fn resume(&mut self) {
        for (halted, due) in self.halted.iter_mut().zip(&mut self.due) {
            due.extend(halted.extract_if(.., |(id, _)| self.drafts[*id].is_confirmed(self.proposals)));
        }
    }

    fn advance(&mut self, sample: SampleIndex) -> Result<()> {
        let live: Vec<usize> = self.propagation.targets.iter().map(|target| target.id).collect();
        let settled = self.drafts.iter().map(|draft| &draft.masks[sample]).enumerate();
        let settled = settled
            .filter(|(id, mask)| !live.contains(id) && !mask.is_empty())
            .map(|(id, mask)| (id, mask.clone()));
        let mut step = self.propagation.look(&self.pictures[sample], settled.collect())?;
        for (id, mask) in step.settled.drain(..) {
            self.drafts[id].masks[sample] = mask;
        }
        for (&id, found) in live.iter().zip(&step.found) {
            (self.drafts[id].masks[sample], self.drafts[id].qualities[sample]) =
                (found.mask.clone(), found.outline.quality);
        }
        if self.objects.contains_key(&sample) {
            self.correct(sample, &live, &mut step)?;
        }
        self.propagation.commit(step)?;
        self.stage.advance(1)
    }

    /// Lets a key sample's detections correct the `live` tracks.
    fn correct(&mut self, sample: SampleIndex, live: &[usize], step: &mut Step<T>) -> Result<()> {
        let mut fresh = Vec::new();
        for &id in live {
            let (is_person, is_child) =
                (self.drafts[id].origin.1.is_person(), self.drafts[id].parent.is_some());
            // What a person wears or carries is no second person, and a piece is not split again.
            let may_split = |proposal: &Proposal| {
                !is_child && proposal.class.is_some() && (proposal.is_person() || !is_person)
            };
            let (own, objects) =
                (self.drafts[id].masks[sample].clone(), self.objects.entry(sample).or_default());
            let is_inside = |proposal: &Proposal| {
                may_split(proposal)
                    && proposal.confidence >= SPLITS
                    && proposal.mask.share_in(&own) > INSIDE
                    && own.share_in(&proposal.mask)
                        > if proposal.confidence >= LIKELY { LEAST_PIECE.0 } else { LEAST_PIECE.1 }
            };
            // One box is enough if it is sure, and plainly drawn around only a share of the track.
            let is_apart = |proposal: &Proposal| {
                is_inside(proposal)
                    && proposal.confidence >= Proposal::SURE
                    && A_SHARE.contains(&own.share_in(&proposal.mask))
                    && proposal.mask.bounds().is_some_and(|bounds| bounds.iou(proposal.rect) > FITS_ITS_MASK)
                    && own.bounds().is_some_and(|bounds| bounds.iou(proposal.rect) < FITS_THE_TRACK)
            };
            let count = objects.iter().filter(|proposal| is_inside(proposal)).count();
            if let Some(at) = objects.iter().position(is_apart).filter(|_| count == 1) {
                fresh.push((objects.remove(at), Some(id)));
            } else if count > 1 {
                let mut inside: Vec<Proposal> =
                    objects.extract_if(.., |proposal| is_inside(proposal)).collect();
                // The track stays with the one that is most like what it was a moment ago, and like its origin.
                let before = self.propagation.targets.iter().find(|target| target.id == id).map(Target::mask);
                let likeness = |proposal: &Proposal| {
                    before.as_ref().map_or(0.0, |before| proposal.fit(before))
                        + f32::from(proposal.is_person() == is_person)
                };
                inside.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
                fresh.extend(inside.into_iter().skip(1).map(|proposal| (proposal, Some(id))));
            } else if let Some(whole) = self.completion(sample, id) {
                let mask = self.refined(sample, &[&whole])?.swap_remove(0).0;
                let others = self.drafts.iter().enumerate().filter(|(other, _)| *other != id);
                tracing::debug!(id, sample, "a track is anchored anew");
                self.drafts[id].masks[sample] =
                    others.fold(mask, |mask, (_, other)| mask.without(&other.masks[sample]));
            }
        }
        let clear = self.take(sample, |proposal| proposal.confidence >= CLEAR && !proposal.mask.is_clipped());
        fresh.extend(clear.into_iter().map(|proposal| (proposal, None)));
        self.start(sample, fresh)?;
        for (&id, found) in live.iter().zip(&mut step.found) {
            if found.mask != self.drafts[id].masks[sample] {
                found.replace(self.drafts[id].masks[sample].clone());
            }
        }
        Ok(())
    }

    /// A clear detection of which a track holds only a part, and no other track any.
    fn completion(&self, sample: SampleIndex, id: usize) -> Option<Proposal> {
        let Draft { masks, origin: (first, _), .. } = &self.drafts[id];
        // Unless it began cut off, a box that is far larger than it ever was holds a neighbour too.
        let (own, largest) = (&masks[sample], masks.iter().map(Mask::area).max().unwrap_or(0));
        let most = if masks[*first].is_clipped() && own.area() > masks[*first].area() {
            usize::MAX
        } else {
            largest * 3 / 2
        };
        let completes = |proposal: &&Proposal| {
            let shared: f32 =
                self.drafts.iter().map(|draft| proposal.mask.share_in(&draft.masks[sample])).sum();
            let held = proposal.mask.share_in(own);
            proposal.confidence >= CLEAR
                && proposal.is_person() == self.drafts[id].origin.1.is_person()
                && own.share_in(&proposal.mask) > COMPLETES
                && held < COMPLETES
                && proposal.mask.area() <= most
                && shared - held < OTHERS_HOLD
        };
        self.objects[&sample].iter().find(completes).cloned()
    }
}
