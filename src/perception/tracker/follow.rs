//! Follows marked objects through a run of frames, forwards and backwards, giving every frame a mask.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;

use super::carry::{self, Known};
use super::{Features, Hint, Memory, Outline, Preset, Sam, lens};
use crate::Result;
use crate::geometry::{Mask, Rect};
use crate::media::{Frame, Video};
use crate::perception::flow::Pyramid;
use crate::progress::{Progress, Stage, Unit};

/// Below this rate, frames differ too much for any to be skipped.
const SKIPPING_RATE: f64 = 20.0;
/// The network sees at least this many frames a second.
const LEAST_NETWORK_RATE: f64 = 6.0;
/// Carried masks stand only if the frames on both sides agree on them this well.
const LEAST_AGREEMENT: f32 = 0.75;
/// With this much agreement, the next gap is longer.
const GOOD_AGREEMENT: f32 = 0.85;

/// An object, as the box around it on one frame.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Seed {
    pub frame: usize,
    pub rect: Rect,
    /// Its mask, where the box might mean something else: the box around a guitar is mostly its player.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Mask>,
}

impl Seed {
    pub fn boxed(frame: usize, rect: Rect) -> Self {
        Self { frame, rect, shape: None }
    }
}

/// The frames to follow objects through.
pub struct Course<'a> {
    pub video: &'a Video,
    pub frames: Range<usize>,
    /// Run the network on every frame, however little changes.
    pub every_frame: bool,
    /// For the first seeds, on some frames, pixels known to be of other objects. Their size may be any.
    pub rivals: &'a [BTreeMap<usize, Mask>],
}

/// One object on one frame.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Tracked {
    /// The position of the object's seed.
    pub seed: usize,
    pub frame: usize,
    pub mask: Mask,
    /// The network's own estimate of the mask; `None` where it was carried or the object is hidden.
    pub quality: Option<f32>,
}

#[derive(Clone)]
struct Object {
    seed: usize,
    memory: Memory,
    outline: Outline,
}

/// One direction of tracking.
struct Pass<'a> {
    sam: &'a Sam,
    video: &'a Video,
    rivals: &'a [BTreeMap<usize, Mask>],
    /// Objects that have been marked but whose frame has not come yet.
    waiting: &'a [(Seed, Object)],
    objects: Vec<Object>,
    view: Option<Rect>,
    stage: &'a mut Stage,
    emit: &'a mut dyn FnMut(Tracked) -> Result<()>,
}

impl Sam {
    /// Calls `emit` once for each seed on each frame of the course, in no particular order.
    pub fn follow(
        &self,
        course: &Course,
        seeds: &[Seed],
        progress: &Progress,
        emit: &mut dyn FnMut(Tracked) -> Result<()>,
    ) -> Result<()> {
        let waiting = self.mark(course, seeds)?;
        let Course { video, frames, .. } = course;
        let marked = waiting.iter().map(|(seed, _)| seed.frame);
        let (Some(first), Some(last)) = (marked.clone().min(), marked.max()) else { return Ok(()) };
        let (forwards, backwards) =
            ((first..frames.end).collect::<Vec<_>>(), (frames.start..=last).rev().collect::<Vec<_>>());
        let mut stage =
            progress.stage("tracking", Unit::Frames, (forwards.len() + backwards.len() - 2) as u64);

        for (seed, object) in &waiting {
            emit(object.tracked(seed.frame, video))?;
        }
        let is_ordinary_video = video.duration_s().is_some() && video.rate() >= SKIPPING_RATE;
        let may_skip = self.preset == Preset::Fast && !course.every_frame && is_ordinary_video;
        let longest_gap = if may_skip { (video.rate() / LEAST_NETWORK_RATE).min(10.0) as usize } else { 1 };
        for order in [forwards, backwards].into_iter().filter(|order| order.len() > 1) {
            let pass = Pass {
                sam: self,
                video,
                rivals: course.rivals,
                waiting: &waiting,
                objects: Vec::new(),
                view: None,
                stage: &mut stage,
                emit,
            };
            pass.run(order, longest_gap)?;
        }
        Ok(())
    }

    /// Like [`follow`](Self::follow), for one object whose `mask` on `frame` is known. An empty one is not followed.
    pub fn follow_mask(
        &self,
        course: &Course,
        (frame, mask): (usize, &Mask),
        progress: &Progress,
        emit: &mut dyn FnMut(Tracked) -> Result<()>,
    ) -> Result<()> {
        let Some(rect) = mask.bounds() else { return Ok(()) };
        let seed = Seed { frame, rect, shape: Some(mask.clone()) };
        self.follow(course, &[seed], progress, &mut |found| {
            emit(if found.frame == frame { Tracked { mask: mask.clone(), ..found } } else { found })
        })
    }

    pub(super) fn aim(&self, video: &Video, objects: &[Rect], current: Option<Rect>) -> Rect {
        if self.preset == Preset::Fast {
            lens::aim(video.size(), objects, current)
        } else {
            video.size().rect()
        }
    }

    /// Whether following `objects` would look closer than the whole frame.
    pub fn zooms(&self, video: &Video, objects: &[Rect]) -> bool {
        self.aim(video, objects, None) != video.size().rect()
    }

    /// The object of a `seed`, on the features of its frame.
    pub fn outline_seed(&self, features: &Features, seed: &Seed) -> Result<Outline> {
        let Some(shape) = &seed.shape else { return self.outline(features, Hint::Box(seed.rect)) };
        // The reading that is most like the mask has the best pointer to the object.
        let (single, others) = self.readings(features, Hint::Box(seed.rect))?;
        let fit = |reading: &Outline| reading.soft.to_mask(shape.size()).iou(shape);
        let nearest = others
            .into_iter()
            .fold(single, |best, other| if fit(&other) > fit(&best) { other } else { best });
        Ok(nearest.shaped_as(shape))
    }

    fn mark(&self, course: &Course, seeds: &[Seed]) -> Result<Vec<(Seed, Object)>> {
        let view = self.aim(course.video, &seeds.iter().map(|seed| seed.rect).collect::<Vec<_>>(), None);
        let frames: BTreeSet<usize> = seeds.iter().map(|seed| seed.frame).collect();
        let mut marked = Vec::new();
        for frame in course.video.read(frames.into_iter().collect()) {
            let frame = frame?;
            let features = self.encode(&frame.image, view)?;
            for (position, seed) in seeds.iter().enumerate().filter(|(_, seed)| seed.frame == frame.index) {
                let outline = self.outline_seed(&features, seed)?;
                let memory = self.start(&features, &outline, course.frames.len())?;
                marked.push((seed.clone(), Object { seed: position, memory, outline }));
            }
        }
        Ok(marked)
    }
}

impl Object {
    fn tracked(&self, frame: usize, video: &Video) -> Tracked {
        let Outline { soft, quality, visible, .. } = &self.outline;
        Tracked {
            seed: self.seed,
            frame,
            mask: soft.to_mask(video.size()),
            quality: visible.then_some(*quality),
        }
    }
}

impl Pass<'_> {
    fn run(mut self, order: Vec<usize>, longest_gap: usize) -> Result<()> {
        let mut frames = self.video.read(order);
        let Some(mut latest) = frames.next().transpose()? else { return Ok(()) };
        let (mut ahead, mut gap) = (VecDeque::<Frame>::new(), 1);
        loop {
            self.admit(latest.index);
            while ahead.len() < gap && !ahead.back().is_some_and(|frame| self.is_marked(frame.index)) {
                let Some(frame) = frames.next().transpose()? else { break };
                ahead.push_back(frame);
            }
            let Some(next) = ahead.pop_back() else { return Ok(()) };
            let skipped = Vec::from(std::mem::take(&mut ahead));
            let (features, outlines) = self.look(&next, None)?;
            let agreement = self.carry(&latest, &skipped, &next, &outlines)?;
            if agreement >= LEAST_AGREEMENT {
                self.accept(next.index, &features, outlines)?;
            } else {
                for frame in &skipped {
                    let (features, outlines) = self.look(frame, None)?;
                    self.accept(frame.index, &features, outlines)?;
                }
                let (features, outlines) = self.look(&next, Some(features))?;
                self.accept(next.index, &features, outlines)?;
            }
            gap = match agreement {
                GOOD_AGREEMENT.. => gap + 1,
                LEAST_AGREEMENT.. => gap,
                _ => 2,
            }
            .min(longest_gap);
            latest = next;
        }
    }

    /// Whether something is known of the frame, so that the network must not skip it.
    fn is_marked(&self, frame: usize) -> bool {
        self.waiting.iter().any(|(seed, _)| seed.frame == frame)
            || self.rivals.iter().any(|rivals| rivals.contains_key(&frame))
    }

    fn admit(&mut self, frame: usize) {
        let due = self.waiting.iter().filter(|(seed, _)| seed.frame == frame);
        self.objects.extend(due.map(|(_, object)| object.clone()));
        self.view = self.view.or(self.objects.first().map(|object| object.outline.soft.view));
    }

    /// Finds every object on `frame` without committing to it. `encoded` is used if its view still serves.
    fn look(&self, frame: &Frame, encoded: Option<Features>) -> Result<(Features, Vec<Outline>)> {
        let size = self.video.size();
        let places: Option<Vec<Rect>> =
            self.objects.iter().map(|object| object.outline.soft.bounds()).collect();
        let places = places.unwrap_or_default();
        let view =
            self.sam.aim(self.video, &places, encoded.as_ref().map(|features| features.view).or(self.view));
        let find_all = |features: Features| -> Result<_> {
            let found = self.objects.iter().map(|object| {
                let mut outline = self.sam.find(&features, &object.memory)?;
                if let Some(taken) = self.rivals.get(object.seed).and_then(|rivals| rivals.get(&frame.index))
                {
                    outline.yield_to(taken, size);
                }
                Ok(outline)
            });
            let found = found.collect::<Result<Vec<_>>>()?;
            Ok((features, found))
        };
        let encoded = encoded.filter(|features| features.view == view);
        let (features, outlines) =
            find_all(encoded.map_or_else(|| self.sam.encode(&frame.image, view), Ok)?)?;
        let escaped =
            |outline: &Outline| outline.soft.bounds().is_none_or(|bounds| lens::cuts(size, view, bounds));
        if view != size.rect() && outlines.iter().any(escaped) {
            return find_all(self.sam.encode(&frame.image, size.rect())?);
        }
        Ok((features, outlines))
    }

    fn accept(&mut self, frame: usize, features: &Features, outlines: Vec<Outline>) -> Result<()> {
        for (object, outline) in self.objects.iter_mut().zip(outlines) {
            self.sam.remember(features, &outline, &mut object.memory)?;
            object.outline = outline;
            (self.emit)(object.tracked(frame, self.video))?;
        }
        self.view = Some(features.view);
        self.stage.advance(1)
    }

    /// Gives the least agreement over the skipped frames, and emits their masks if that is enough.
    fn carry(
        &mut self,
        before: &Frame,
        skipped: &[Frame],
        after: &Frame,
        outlines: &[Outline],
    ) -> Result<f32> {
        if skipped.is_empty() {
            return Ok(1.0);
        }
        let (start, end) = (Pyramid::new(&before.image), Pyramid::new(&after.image));
        let (mut carried, mut least) = (Vec::new(), 1.0_f32);
        for (step, frame) in skipped.iter().enumerate() {
            let (picture, share) =
                (Pyramid::new(&frame.image), (step + 1) as f32 / (skipped.len() + 1) as f32);
            for (object, outline) in self.objects.iter().zip(outlines) {
                let from = Known { mask: &object.outline.soft, picture: &start };
                let to = Known { mask: &outline.soft, picture: &end };
                match carry::between(&from, &to, &picture, share, self.video.size()) {
                    Some((mask, agreement)) if agreement >= LEAST_AGREEMENT => {
                        least = least.min(agreement);
                        carried.push(Tracked { seed: object.seed, frame: frame.index, mask, quality: None });
                    }
                    _ => return Ok(0.0),
                }
            }
        }
        carried.into_iter().try_for_each(&mut *self.emit)?;
        self.stage.advance(skipped.len() as u64)?;
        Ok(least)
    }
}
