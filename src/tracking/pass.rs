//! One direction of a tracking job. It steps over frames where motion can carry the masks instead.

use std::collections::{BTreeSet, VecDeque};

use rayon::prelude::*;

use super::Picture;
use super::carry::{self, Known};
use super::job::{Store, TrackJob};
use super::propagation::{Propagation, Step};
use super::target::Target;
use crate::Result;
use crate::geometry::{Mask, SoftMask};
use crate::media::Video;
use crate::progress::Stage;
use crate::vision::Tracker;
use crate::vision::flow::Pyramid;

/// Below this rate, frames are skipped only while the objects are steady.
const SKIPPING_RATE: f64 = 20.0;
/// Except between anchors, the network sees about this many frames a second: as a rule, and of steady objects.
const LEAST_NETWORK_RATES: [f64; 2] = [6.0, 2.5];
/// A steady object's outline agrees this well from one look to the next.
const STEADY: f64 = 0.85;
/// An object that is followed up to an anchor was on its way there if their outlines agree this well.
const SAME_OUTLINE: f64 = 0.6;
/// Carried masks stand only if the frames on both sides agree on them this well.
const LEAST_AGREEMENT: f32 = 0.75;
/// With this much agreement, the next gap is longer.
const GOOD_AGREEMENT: f32 = 0.85;

/// The frames that are stepped over wait in memory, up to this many pixels.
const MOST_WAITING_PIXELS: usize = 64 << 20;

pub(super) enum Start<T: Tracker> {
    Marked(Box<Target<T>>),
    /// From the mask in the store.
    Stored,
}

impl<T: Tracker> Clone for Start<T> {
    fn clone(&self) -> Self {
        if let Self::Marked(target) = self { Self::Marked(target.clone()) } else { Self::Stored }
    }
}

/// One object, from a frame where its mask is known to another, which is included.
pub(super) struct Leg<T: Tracker> {
    pub object: usize,
    pub from: usize,
    pub to: usize,
    /// Its mask on `to` is known too.
    pub is_anchored: bool,
    pub awaits_returns: bool,
    pub start: Start<T>,
}

/// The longest gaps that are tried between frames with known masks.
struct Gaps {
    usual: usize,
    /// While the objects change little.
    steady: usize,
    /// Between anchors, which needs no network.
    anchored: usize,
}

pub(super) struct Pass<'a, 'm, T: Tracker> {
    pub propagation: &'a mut Propagation<'m, T>,
    pub video: &'a Video,
    pub job: &'a TrackJob,
    pub store: &'a mut Store,
    pub stage: &'a mut Stage,
    pub forwards: bool,
}

impl<T: Tracker> Pass<'_, '_, T> {
    /// Gives the legs that lead back from where objects were recognised to where they came back.
    pub fn run(mut self, mut waiting: Vec<Leg<T>>) -> Result<Vec<Leg<T>>> {
        let mut returns = Vec::new();
        waiting.sort_by_key(|leg| if self.forwards { usize::MAX - leg.from } else { leg.from });
        while !waiting.is_empty() {
            self.read_on(&mut waiting, &mut returns)?;
        }
        Ok(returns)
    }

    fn longest_gaps(&self) -> Gaps {
        let (rate, room) = (self.video.rate(), (MOST_WAITING_PIXELS / self.video.size().pixels()).max(1));
        if self.propagation.models.tracker.is_exact()
            || self.job.every_frame
            || self.video.duration_s().is_none()
        {
            return Gaps { usual: 1, steady: 1, anchored: 1 };
        }
        let [usual, steady] =
            LEAST_NETWORK_RATES.map(|least| ((rate / least).round() as usize).clamp(1, 10).min(room));
        Gaps { usual: if rate < SKIPPING_RATE { 1 } else { usual }, steady, anchored: room }
    }

    /// Whether every target has kept its outline in a step, wherever it went.
    fn is_steady(&self, step: &Step<T>) -> bool {
        let mut pairs = self.propagation.targets.iter().zip(&step.found);
        pairs.all(|(target, found)| target.outline_agreement(&found.mask) >= STEADY)
    }

    /// Runs the `waiting` legs, the last first, until they are done or the rest of a leg has been given up.
    fn read_on(&mut self, waiting: &mut Vec<Leg<T>>, returns: &mut Vec<Leg<T>>) -> Result<()> {
        let covered: BTreeSet<usize> =
            waiting.iter().flat_map(|leg| leg.from.min(leg.to)..=leg.from.max(leg.to)).collect();
        let cuts = self.job.cuts.iter().flat_map(|&cut| [cut - 1, cut]);
        let stops: BTreeSet<usize> = waiting.iter().flat_map(|leg| [leg.from, leg.to]).chain(cuts).collect();
        let order =
            if self.forwards { covered.into_iter().collect() } else { covered.into_iter().rev().collect() };
        let (video, longest) = (self.video, self.longest_gaps());
        let mut frames = video.read(order).map(|frame| Ok::<_, crate::Error>(Picture::of(video, frame?)));
        let Some(mut latest) = frames.next().transpose()? else { return Ok(()) };
        let (mut live, mut ahead) = (Vec::<Leg<T>>::new(), VecDeque::<Picture>::new());
        // So many of the frames ahead go one by one, since they could not be carried.
        let (mut gap, mut careful) = (1, 0);
        // The targets that the network has just followed up to an anchor.
        let mut followed = Vec::new();
        loop {
            let is_fresh = live.is_empty();
            self.admit(&latest, waiting, &mut live, std::mem::take(&mut followed))?;
            let leaps = is_fresh && longest.anchored > 1 && live.iter().all(|leg| leg.is_anchored);
            let mut reach = if leaps {
                longest.anchored
            } else if careful > 0 || live.is_empty() {
                1
            } else {
                gap
            };
            while ahead.len() < reach && !ahead.back().is_some_and(|picture| stops.contains(&picture.frame)) {
                let Some(picture) = frames.next().transpose()? else { break };
                ahead.push_back(picture);
            }
            reach = reach.min(ahead.len());
            let Some(next) = reach.checked_sub(1).map(|at| ahead[at].clone()) else { return Ok(()) };
            if self.job.cuts.contains(&latest.frame.max(next.frame)) && reach == 1 {
                self.propagation.targets.iter_mut().for_each(|target| target.is_past_a_cut = true);
            }

            // Targets that have reached an anchor need no search, but come back if the step is not taken.
            let arrives = |id: usize| {
                live.iter().any(|leg| leg.object == id && leg.is_anchored && leg.to == next.frame)
            };
            let arrived: Vec<_> =
                self.propagation.targets.extract_if(.., |target| arrives(target.id)).collect();
            let step = self.look(&next)?;
            let skipped = Vec::from_iter(ahead.iter().take(reach - 1));
            let agreement = self.carry(&latest, &skipped, &step, &arrived)?;
            tracing::debug!(
                latest.frame,
                next.frame,
                sought = step.found.len(),
                agreement,
                "a step is tried"
            );
            if agreement < LEAST_AGREEMENT {
                self.propagation.targets.extend(arrived);
                // One look half-way is often all that two anchors lack.
                (gap, careful) = if leaps {
                    (reach.div_ceil(2).min(longest.steady), 0)
                } else {
                    (longest.usual.min(2), reach)
                };
                continue;
            }
            let may_grow = agreement >= GOOD_AGREEMENT && careful <= 1;
            let most = if self.is_steady(&step) {
                longest.steady
            } else if reach > 1 {
                reach.min(longest.steady).max(longest.usual)
            } else {
                longest.usual
            };
            returns.extend(self.commit(step)?);
            self.stage.advance(reach as u64)?;
            careful = careful.saturating_sub(1);
            gap = (gap + usize::from(may_grow)).min(most);
            ahead.drain(..reach);
            latest = next;
            followed = if leaps { Vec::new() } else { arrived };
            if self.retire(&latest, &mut live) && live.is_empty() {
                return Ok(());
            }
        }
    }

    fn admit(
        &mut self,
        picture: &Picture,
        waiting: &mut Vec<Leg<T>>,
        live: &mut Vec<Leg<T>>,
        followed: Vec<Target<T>>,
    ) -> Result<()> {
        while let Some(leg) = waiting.pop_if(|leg| leg.from == picture.frame) {
            let target = match &leg.start {
                Start::Marked(target) => Some((**target).clone()),
                Start::Stored => {
                    Target::new(leg.object, picture, self.store.masks.get(leg.object, picture.frame)?)
                }
            };
            if let Some(mut target) = target {
                // A memory that led to this very mask serves on, which spares a run of the encoder.
                let agrees = |before: &&Target<T>| {
                    before.id == leg.object
                        && before.last.bounds.meets(target.last.bounds)
                        && before.outline_agreement(&target.mask()) >= SAME_OUTLINE
                };
                if let Some(before) = followed.iter().find(agrees).filter(|_| target.memory.is_none()) {
                    (target.memory, target.view) = (before.memory.clone(), before.view);
                }
                self.propagation.targets.push(target);
                live.push(leg);
            }
        }
        Ok(())
    }

    /// Drops the legs that are over. Says whether one ended early.
    fn retire(&mut self, picture: &Picture, live: &mut Vec<Leg<T>>) -> bool {
        let targets = &mut self.propagation.targets;
        live.retain(|leg| leg.to != picture.frame);
        let count = live.len();
        live.retain(|leg| {
            leg.awaits_returns
                || !targets.iter().any(|target| target.id == leg.object && target.has_left(picture))
        });
        targets.retain(|target| live.iter().any(|leg| leg.object == target.id));
        live.len() < count
    }

    fn look(&mut self, picture: &Picture) -> Result<Step<T>> {
        let mut settled = Vec::new();
        for object in 0..self.job.objects.len() {
            if !self.propagation.targets.iter().any(|target| target.id == object) {
                let mask = self.store.masks.get(object, picture.frame)?;
                settled.extend((!mask.is_empty()).then_some((object, mask)));
            }
        }
        let anchors: Vec<_> = settled
            .iter()
            .filter(|(object, _)| self.job.objects[*object].contains_key(&picture.frame))
            .cloned()
            .collect();
        let mut step = self.propagation.look(picture, settled)?;
        // An anchor gives up nothing.
        step.settled.retain(|(object, _)| !anchors.iter().any(|(anchored, _)| anchored == object));
        for (target, found) in self.propagation.targets.iter().zip(&mut step.found) {
            let may_overlap =
                |object: &usize| !self.propagation.options.guarded || target.shares.contains(object);
            for (_, anchor) in anchors.iter().filter(|(object, _)| !may_overlap(object)) {
                found.yield_to(anchor);
            }
        }
        Ok(step)
    }

    /// Stores a step. Gives a leg back from each object that has returned: it was there before it was recognised.
    fn commit(&mut self, step: Step<T>) -> Result<Vec<Leg<T>>> {
        let (frame, mut returns) = (step.picture.frame, Vec::new());
        for (target, found) in self.propagation.targets.iter().zip(&step.found) {
            self.store.masks.put(target.id, frame, &found.mask)?;
            self.store.qualities.insert((target.id, frame), found.outline.quality);
            let (object, to) = (target.id, target.last.picture.frame);
            let was_checked = self.propagation.options.guarded || target.is_past_a_cut;
            if was_checked && !found.mask.is_empty() && target.missed > 0 && target.has_left(&step.picture) {
                returns.push(Leg {
                    object,
                    from: frame,
                    to,
                    is_anchored: true,
                    awaits_returns: false,
                    start: Start::Stored,
                });
            }
        }
        step.settled.iter().try_for_each(|(object, mask)| self.store.masks.put(*object, frame, mask))?;
        self.propagation.commit(step)?;
        Ok(returns)
    }

    /// Gives the least agreement over the `skipped` frames, and stores their masks if that is enough.
    fn carry(
        &mut self,
        before: &Picture,
        skipped: &[&Picture],
        step: &Step<T>,
        arrived: &[Target<T>],
    ) -> Result<f32> {
        if skipped.is_empty() {
            return Ok(1.0);
        }
        let (size, mut ends) = (self.video.size(), Vec::new());
        let soft = |mask: &Mask| {
            let view = mask.bounds().map_or(size.rect(), |bounds| bounds.grown(0.05 * bounds.length() + 2.0));
            SoftMask::of(mask, view, 128)
        };
        for (target, found) in self.propagation.targets.iter().zip(&step.found) {
            ends.push((target.id, soft(&target.mask()), found.outline.soft.clone()));
        }
        for target in arrived {
            ends.push((
                target.id,
                soft(&target.mask()),
                soft(&self.store.masks.get(target.id, step.picture.frame)?),
            ));
        }
        let (start, end) = (Pyramid::new(&before.image), Pyramid::new(&step.picture.image));
        let carry = |(position, picture): (usize, &&Picture)| {
            let (pyramid, share) =
                (Pyramid::new(&picture.image), (position + 1) as f32 / (skipped.len() + 1) as f32);
            let each = ends.iter().map(|(object, from, to)| {
                let (from, to) = (Known { mask: from, picture: &start }, Known { mask: to, picture: &end });
                let (mask, agreement) = carry::between(&from, &to, &pyramid, share, size)?;
                (agreement >= LEAST_AGREEMENT).then_some((*object, picture.frame, mask, agreement))
            });
            each.collect::<Option<Vec<_>>>()
        };
        let Some(carried) = skipped.par_iter().enumerate().map(carry).collect::<Option<Vec<_>>>() else {
            return Ok(0.0);
        };
        let mut least = 1.0_f32;
        for (object, frame, mask, agreement) in carried.into_iter().flatten() {
            self.store.masks.put(object, frame, &mask)?;
            least = least.min(agreement);
        }
        Ok(least)
    }
}
