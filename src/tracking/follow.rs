//! Follows objects from their anchors through a run of frames, forwards and backwards, giving every frame a mask.

use std::collections::BTreeMap;
use std::path::Path;

use super::job::{Anchor, Store, TrackJob, Tracked};
use super::pass::{Leg, Pass, Start};
use super::propagation::{Options, Propagation};
use super::{Masks, Models, Picture};
use crate::Result;
use crate::geometry::{Mask, Rect};
use crate::media::Video;
use crate::progress::Unit;
use crate::vision::Tracker;

/// The close views of one frame.
const MOST_VIEWS: usize = 4;

impl<T: Tracker> Models<'_, T> {
    /// Calls `emit` for each object on each frame of the job, in order. `scratch` is a folder for temporary files.
    pub fn follow(
        &self,
        video: &Video,
        job: &TrackJob,
        scratch: &Path,
        emit: &mut dyn FnMut(Tracked) -> Result<()>,
    ) -> Result<()> {
        let (frames, guarded) = (job.frames.len(), !self.tracker.is_exact());
        let options = Options { frames, most_views: MOST_VIEWS, guarded };
        let mut propagation = Propagation::new(self, options);
        let mut store = Store { masks: Masks::new(video.size(), scratch)?, qualities: BTreeMap::new() };
        let mut starts = mark(&mut propagation, video, job, &mut store)?;
        for (object, anchors) in job.objects.iter().enumerate() {
            for (&frame, anchor) in anchors {
                if let Anchor::Mask(mask) = anchor {
                    store.masks.put(object, frame, mask)?;
                    starts.extend((!mask.is_empty()).then_some(((object, frame), Start::Stored)));
                }
            }
        }

        let mut legs = legs(job, starts);
        let mut stage = self.progress.stage("tracking", Unit::Frames, frames as u64);
        for forwards in [true, false, true] {
            let (now, later) = legs.into_iter().partition(|leg| (leg.to > leg.from) == forwards);
            let pass = Pass {
                propagation: &mut propagation,
                video,
                job,
                store: &mut store,
                stage: &mut stage,
                forwards,
            };
            legs = later;
            legs.extend(pass.run(now)?);
        }
        for (frame, object) in
            job.frames.clone().flat_map(|frame| (0..job.objects.len()).map(move |at| (frame, at)))
        {
            let mask = store.masks.get(object, frame)?;
            let quality = store.qualities.get(&(object, frame)).copied().filter(|_| !mask.is_empty());
            emit(Tracked { object, frame, mask, quality })?;
        }
        Ok(())
    }
}

/// Outlines the job's boxes, and gives a start for each by its object and frame.
fn mark<T: Tracker>(
    propagation: &mut Propagation<T>,
    video: &Video,
    job: &TrackJob,
    store: &mut Store,
) -> Result<BTreeMap<(usize, usize), Start<T>>> {
    let mut boxes = BTreeMap::<usize, Vec<(usize, Rect)>>::new();
    for (object, anchors) in job.objects.iter().enumerate() {
        for (&frame, anchor) in anchors {
            if let Anchor::Box(rect) = anchor {
                boxes.entry(frame).or_default().push((object, *rect));
            }
        }
    }
    let mut starts = BTreeMap::new();
    for (frame, boxes) in video.read(boxes.keys().copied().collect()).zip(boxes.values()) {
        let picture = Picture::of(video, frame?);
        let marked: Vec<_> = propagation.mark(&picture, boxes)?.into_iter().flatten().collect();
        for target in &marked {
            let (mut target, mask) = (target.clone(), target.mask());
            // Whoever boxes a person and their hat wants both.
            let overlaps = |other: &Mask| mask.share_in(other).max(other.share_in(&mask)) > 0.5;
            target.shares =
                marked.iter().filter(|other| overlaps(&other.mask())).map(|other| other.id).collect();
            store.masks.put(target.id, picture.frame, &mask)?;
            store.qualities.insert((target.id, picture.frame), target.quality);
            starts.insert((target.id, picture.frame), Start::Marked(Box::new(target)));
        }
    }
    Ok(starts)
}

/// From each start onwards to the next anchor, and back as far as no earlier start reaches.
fn legs<T: Tracker>(job: &TrackJob, starts: BTreeMap<(usize, usize), Start<T>>) -> Vec<Leg<T>> {
    let mut legs = Vec::new();
    for (&(object, from), start) in &starts {
        let anchors = &job.objects[object];
        let leg = |anchor: Option<usize>, limit: usize| Leg {
            object,
            from,
            to: anchor.unwrap_or(limit),
            is_anchored: anchor.is_some(),
            awaits_returns: job.awaits_returns,
            start: start.clone(),
        };
        legs.push(leg(anchors.range(from + 1..).next().map(|(frame, _)| *frame), job.frames.end - 1));
        let before = anchors.range(..from).next_back().map(|(frame, _)| *frame);
        if before.is_none_or(|frame| !starts.contains_key(&(object, frame))) {
            legs.push(leg(before, job.frames.start));
        }
    }
    legs.retain(|leg| leg.from.abs_diff(leg.to) > usize::from(leg.is_anchored));
    legs
}
