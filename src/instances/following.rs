//! SAM where boxes fail, or masks are wanted: it follows tracks through their window with its memory.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::track::{Outlines, SAME_BOX, SURE, Sighting, Track};
use super::window::{Window, pictures};
use crate::Result;
use crate::geometry::{Mask, Rect, edges_touched, mean};
use crate::ids::FrameIndex;
use crate::media::Video;
use crate::progress::{Stage, Unit};
use crate::tracking::{Models, Options, Picture, Propagation, Target};
use crate::vision::{Labels, Tracker};

/// So many objects at once are worth SAM's memory, whose cost grows with each.
pub const FEW: usize = 4;
/// The most that are followed together, of those whose boxes fail.
const MOST_TOGETHER: usize = 12;
/// Mending follows objects through a window at most about so many times.
const MOST_PASSES: usize = 2;
/// The close views of one sample.
pub const MOST_VIEWS: usize = 2;
/// A hidden object is looked for on so many samples.
const PATIENCE: usize = 6;
/// A box is clear of its neighbours' if they cover less of it than this.
const CLEAR: f32 = 0.3;

/// Some tracks as they are followed together.
struct Sweep<'a, T: Tracker> {
    video: &'a Video,
    window: &'a Window,
    boxes: &'a [&'a Track],
    /// The frame that each begins on, and its target there once it has been made.
    starts: Vec<(FrameIndex, Option<Target<T>>)>,
    masks: Vec<BTreeMap<FrameIndex, Mask>>,
    propagation: Propagation<'a, T>,
    stage: Stage,
}

impl<T: Tracker> Sweep<'_, T> {
    /// A sure box that stands clear, which SAM is held to.
    fn sure_box(&self, track: usize, frame: FrameIndex) -> Option<Rect> {
        let seen = self.boxes[track].sightings.get(&frame)?;
        (seen.confidence >= SURE && seen.overlap < CLEAR).then_some(seen.rect)
    }

    /// The sure box of a track that SAM has lost, or holds only a piece of, and that no other has taken.
    fn lost_box(&self, track: usize, frame: FrameIndex) -> Option<Rect> {
        let rect = self.sure_box(track, frame)?;
        let bounds = |other: usize| self.masks[other].get(&frame)?.bounds();
        let is_taken = (0..self.masks.len()).filter_map(bounds).any(|theirs| theirs.iou(rect) >= SAME_BOX);
        let is_elsewhere = bounds(track).is_some_and(|own| own.share_in(rect) < 0.8);
        (!is_taken && !is_elsewhere).then_some(rect)
    }

    fn step(&mut self, picture: &Picture) -> Result<()> {
        let live = Vec::from_iter(self.propagation.targets.iter().map(|target| target.id));
        let others = self.masks.iter().enumerate().filter(|(id, _)| !live.contains(id));
        let settled = others.filter_map(|(id, masks)| Some((id, masks.get(&picture.frame)?.clone())));
        let step = self.propagation.look(picture, settled.collect())?;
        let found = live.into_iter().zip(step.found.iter().map(|found| found.mask.clone()));
        for (id, mask) in found.chain(step.settled.clone()) {
            self.masks[id].insert(picture.frame, mask);
        }
        self.propagation.commit(step)
    }

    /// Makes targets of the tracks that begin on a `picture`, and anew of those that are lost there.
    fn start(&mut self, picture: &Picture, has_begun: impl Fn(FrameIndex) -> bool) -> Result<()> {
        let (frame, mut fresh, mut boxes) = (picture.frame, Vec::new(), Vec::new());
        for (id, (start, known)) in self.starts.iter().enumerate().filter(|(_, (start, _))| has_begun(*start))
        {
            match (known, self.boxes[id].sightings.get(&frame)) {
                _ if *start != frame => boxes.extend(self.lost_box(id, frame).map(|rect| (id, rect))),
                (Some(target), _) => fresh.push(target.clone()),
                (_, Some(Sighting { mask: Some(mask), .. })) => {
                    fresh.extend(Target::new(id, picture, mask.clone()))
                }
                (_, seen) => boxes.extend(seen.map(|seen| (id, seen.rect))),
            }
        }
        fresh.extend(self.propagation.mark(picture, &boxes)?.into_iter().flatten());
        for target in fresh {
            self.masks[target.id].insert(frame, target.mask());
            self.starts[target.id].1.get_or_insert_with(|| target.clone());
            self.propagation.targets.retain(|other| other.id != target.id);
            self.propagation.targets.push(target);
        }
        Ok(())
    }

    fn run(&mut self, forwards: bool) -> Result<()> {
        let is_reached =
            |start: FrameIndex, frame: FrameIndex| if forwards { start <= frame } else { start >= frame };
        let mut frames = self.window.frames.clone();
        if !forwards {
            frames.reverse();
        }
        let is_due = |&frame: &FrameIndex| {
            let is_due = |(id, (start, _)): (usize, &(FrameIndex, _))| {
                *start == frame || is_reached(*start, frame) && self.sure_box(id, frame).is_some()
            };
            self.starts.iter().enumerate().any(is_due)
        };
        let (first, last) = (frames.iter().position(is_due), frames.iter().rposition(is_due));
        let (first, last) = (first.unwrap_or(0), last.unwrap_or(0));
        for (at, picture) in (first..).zip(pictures(self.video, frames[first..].to_vec())) {
            let picture = picture?;
            let is_near = |target: &Target<T>| {
                let patience = if target.was_leaving() { 2 } else { PATIENCE };
                !target.has_left(&picture) && target.missed < patience
            };
            self.propagation.targets.retain(is_near);
            if !self.propagation.targets.is_empty() {
                self.step(&picture)?;
            } else if at > last {
                break;
            }
            self.start(&picture, |start| is_reached(start, picture.frame))?;
            self.stage.advance(1)?;
        }
        self.propagation.targets.clear();
        Ok(())
    }
}

/// Each of the `tracks` as SAM follows it both ways from its clearest sample. It keeps its boxes if SAM sees nothing.
pub fn follow<T: Tracker>(
    models: &Models<T>,
    video: &Video,
    window: &Window,
    tracks: &[&Track],
) -> Result<Vec<Track>> {
    let start = |track: &&Track| {
        (track.clearest(1, window.size).first().map_or(track.first(), |best| best.frame), None)
    };
    let frames = window.frames.len();
    let mut sweep = Sweep {
        video,
        window,
        boxes: tracks,
        starts: tracks.iter().map(start).collect(),
        masks: vec![BTreeMap::new(); tracks.len()],
        propagation: Propagation::new(models, Options { frames, most_views: MOST_VIEWS, guarded: true }),
        stage: models.progress.stage("following", Unit::Frames, frames as u64),
    };
    sweep.run(true)?;
    sweep.run(false)?;
    let followed = |(boxes, masks): (&&Track, BTreeMap<FrameIndex, Mask>)| {
        let sighting = |(frame, mask)| {
            let own = Sighting::outlined(mask, 0.0)?;
            let detected = boxes.sightings.get(&frame).filter(|seen| seen.rect.iou(own.rect) >= CLEAR);
            let (confidence, overlap) = detected.map_or((0.0, 0.0), |seen| (seen.confidence, seen.overlap));
            Some((frame, Sighting { confidence, overlap, ..own }))
        };
        let sightings = BTreeMap::from_iter(masks.into_iter().filter_map(sighting));
        let sightings = if sightings.is_empty() { boxes.sightings.clone() } else { sightings };
        Track { sightings, labels: boxes.labels.clone(), outlines: Outlines::Followed }
    };
    Ok(tracks.iter().zip(sweep.masks).map(followed).collect())
}

/// The most of some `tracks` that are seen together on any of the `frames`.
pub fn most_at_once<'a>(
    tracks: impl Iterator<Item = &'a Track> + Clone,
    frames: impl Iterator<Item = &'a FrameIndex>,
) -> usize {
    let count = |frame| tracks.clone().filter(|track| track.sightings.contains_key(frame)).count();
    frames.map(count).max().unwrap_or(0)
}

/// The tracks that the detector cannot be left to follow: it has no steady name for the thing, or loses a sure one in
/// mid-picture. In a crowd of things that it does know, those are only stray boxes and occlusions.
pub fn failing(tracks: &[Track], window: &Window) -> Vec<usize> {
    let fails = |track: &Track| {
        let is_lost = |frame: FrameIndex, limit: FrameIndex| {
            frame != limit && !edges_touched(track.sightings[&frame].rect, window.size).contains(&true)
        };
        // A faint box that wavers between names is mostly no object at all.
        let is_unnamed =
            track.labels.certainty() < SURE && (track.peak() >= SURE || track.labels.certainty() == 0.0);
        let is_cut_short =
            is_lost(track.first(), window.frames[0]) || is_lost(track.last(), window.span().end - 1);
        (is_unnamed || is_cut_short && track.is_named())
            && track.outlines < Outlines::Followed
            && most_at_once(tracks.iter().filter(|track| track.is_named()), track.sightings.keys()) <= FEW
    };
    (0..tracks.len()).filter(|&at| window.frames.len() > 1 && fails(&tracks[at])).collect()
}

/// Whether two tracks are plainly of two objects.
fn are_apart(a: &Track, b: &Track) -> bool {
    let overlap = |(frame, ours): (&FrameIndex, &Sighting)| {
        let theirs = b.sightings.get(frame)?.rect;
        Some(ours.rect.share_in(theirs).max(theirs.share_in(ours.rect)))
    };
    mean(a.sightings.iter().filter_map(overlap)).is_some_and(|overlap| overlap < 0.7)
}

/// Gives a followed track the detections of another, which has turned out to be of the same object.
fn absorb(followed: &mut Track, other: &Track) {
    followed.labels = Labels::mean([&*followed, other].map(|one| (&one.labels, one.support())).into_iter());
    for (frame, own) in &mut followed.sightings {
        let theirs = other.sightings.get(frame).filter(|seen| seen.rect.iou(own.rect) >= SAME_BOX);
        own.confidence = own.confidence.max(theirs.map_or(0.0, |seen| seen.confidence));
    }
}

/// The `tracks`, with those whose boxes fail followed by SAM. `None` for one that has become part of another.
pub fn mend<T: Tracker>(
    models: &Models<T>,
    video: &Video,
    window: &Window,
    tracks: &[Track],
) -> Result<Vec<Option<Track>>> {
    let mut due = failing(tracks, window);
    due.sort_by_key(|&at| Reverse((1e3 * tracks[at].support()) as u32));
    let (mut all, mut samples_followed) = (Vec::from_iter(tracks.iter().cloned().map(Some)), 0);
    while !due.is_empty() && samples_followed < MOST_PASSES * window.frames.len() {
        let mut batch = Vec::<usize>::new();
        for &at in &due {
            if batch.len() < MOST_TOGETHER
                && batch.iter().all(|&other| are_apart(&tracks[at], &tracks[other]))
            {
                batch.push(at);
            }
        }
        let followed = follow(models, video, window, &Vec::from_iter(batch.iter().map(|&at| &tracks[at])))?;
        samples_followed += followed.iter().map(|track| track.sightings.len() + PATIENCE).max().unwrap_or(0);
        batch.iter().zip(followed).for_each(|(&at, track)| all[at] = Some(track));
        for &at in &batch {
            let Some(mut own) = all[at].take() else { continue };
            let is_earlier =
                |other: &&mut Track| other.outlines == Outlines::Followed && own.share_in(other) >= 0.5;
            if let Some(earlier) = all.iter_mut().flatten().find(is_earlier) {
                absorb(earlier, &own);
                continue;
            }
            for other in &mut all {
                other
                    .take_if(|other| other.share_in(&own) >= 0.5)
                    .iter()
                    .for_each(|other| absorb(&mut own, other));
            }
            all[at] = Some(own);
        }
        due.retain(|at| !batch.contains(at) && all[*at].is_some());
    }
    // SAM can slip to a neighbour, and what the detector was sure of must not be lost with it.
    for (at, boxes) in tracks.iter().enumerate().filter(|(_, boxes)| boxes.is_named()) {
        if all[at].is_none() && all.iter().flatten().map(|kept| boxes.share_in(kept)).sum::<f32>() < 0.5 {
            all[at] = Some(boxes.clone());
        }
    }
    Ok(all)
}
