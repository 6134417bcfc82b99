//! Makes and mends candidates by boxes and clicks on any frame.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::Serialize;

use super::table::Instances;
use super::track::{Outlines, Sighting, Track};
use crate::geometry::{Mask, Rect};
use crate::ids::{CandidateId, FrameIndex};
use crate::tracking::{Anchor, Correction, TrackJob};
use crate::{Error, Result};

/// One object's masks by frame, at the video's size.
type Found = BTreeMap<FrameIndex, Mask>;

/// A given box that agrees this well with a known candidate's is that candidate.
const KNOWN: f32 = 0.7;

/// Why a mark outlined nothing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkFailure {
    /// The tracker sees no object there.
    NoObject,
    /// A point lies on no region that agrees with the other points.
    PointsDisagree,
    /// The excluded points took all of the outline away.
    AllExcluded,
}

impl Instances {
    /// A candidate's masks on the frames where it was marked. An empty one says that it is not there.
    pub fn pins(&self, candidate: CandidateId) -> impl Iterator<Item = (FrameIndex, &Mask)> {
        self.pins.get(&candidate).into_iter().flatten().map(|(frame, mask)| (*frame, mask))
    }

    /// The candidates that were made or mended by marks.
    pub fn marked(&self) -> impl Iterator<Item = CandidateId> {
        self.pins.keys().copied()
    }

    /// Rises whenever a candidate is corrected or split.
    pub fn revision(&self, candidate: CandidateId) -> usize {
        // A correction stores its tracks anew, and keys only rise.
        let latest = self[candidate].tracks.iter().map(|track| track.serial() + 1).max().unwrap_or(0);
        usize::from(self.was_split(candidate)) + if self.pins.contains_key(&candidate) { latest } else { 0 }
    }

    /// Whether other candidates have taken its place: its parts, or one that it was merged into.
    pub fn was_split(&self, candidate: CandidateId) -> bool {
        self.split.contains(&candidate)
    }

    /// A candidate on every frame on which it was tracked or marked. The masks differ in size.
    pub fn known_masks(&self, candidate: CandidateId) -> Result<BTreeMap<FrameIndex, Mask>> {
        let samples = self.samples(candidate)?.into_iter().map(|sample| (sample.frame, sample.mask));
        Ok(samples.chain(self.pins(candidate).map(|(frame, mask)| (frame, mask.clone()))).collect())
    }

    /// Applies a `correction` to the `current` mask on `frame`, and tracks from there through `frames`, which lie in
    /// one shot. Without a `candidate`, that makes a new one.
    pub fn mark(
        &mut self,
        candidate: Option<CandidateId>,
        (frame, frames): (FrameIndex, Range<FrameIndex>),
        correction: &Correction,
        current: Mask,
    ) -> Result<Result<CandidateId, MarkFailure>> {
        let anchor = match correction.rect {
            Some(rect) if correction.include.is_empty() && correction.exclude.is_empty() => Anchor::Box(rect),
            _ => {
                let picture = self.clip.video.still(frame)?.image;
                match correction.apply(&*self.clip.networks.sam()?, &picture, current) {
                    Err(Error::Input(_)) => return Ok(Err(MarkFailure::PointsDisagree)),
                    Ok(mask) if mask.is_empty() && !correction.exclude.is_empty() => {
                        return Ok(Err(MarkFailure::AllExcluded));
                    }
                    mask => Anchor::Mask(mask?),
                }
            }
        };
        match self.follow(frame, &frames, vec![anchor])?.pop().flatten() {
            Some(found) => self.rewrite(candidate, &frames, found, &[frame]).map(Ok),
            None => Ok(Err(MarkFailure::NoObject)),
        }
    }

    /// The candidate for an object that someone else has boxed, in the video's pixels; `None` if nothing is there.
    pub fn adopt(&mut self, frame: FrameIndex, rect: Rect) -> Result<Option<CandidateId>> {
        let Some(&window) = self.windows_over(&(frame..frame + 1))?.first() else { return Ok(None) };
        let (size, place) = (self.clip.video.size(), &self.windows[window]);
        for known in self.ids() {
            let own = self.track_in(known, window)?.rect_at(frame);
            if own.is_some_and(|own| own.rescaled(place.size, size).iou(rect) >= KNOWN) {
                return Ok(Some(known));
            }
        }
        let correction = Correction { rect: Some(rect), ..Correction::default() };
        self.mark(None, (frame, place.span()), &correction, Mask::empty(size)).map(Result::ok)
    }

    /// Tracks each of the `boxes` on `frame` together through `frames`, as new candidates in the place of `merged`.
    pub fn split(
        &mut self,
        merged: CandidateId,
        (frame, frames): (FrameIndex, Range<FrameIndex>),
        boxes: &[Rect],
    ) -> Result<Vec<CandidateId>> {
        let found = self.follow(frame, &frames, boxes.iter().copied().map(Anchor::Box).collect())?;
        let parts = found.into_iter().flatten().map(|found| self.rewrite(None, &frames, found, &[frame]));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        self.split.extend((!parts.is_empty()).then_some(merged));
        Ok(parts)
    }

    /// Adds the masks of `absorbed` to those of `kept`, which takes its place.
    pub fn merge(&mut self, kept: CandidateId, absorbed: CandidateId) -> Result<()> {
        self.outline(&[kept, absorbed])?;
        self.split.insert(absorbed);
        let mut added = self.known_masks(absorbed)?;
        added.retain(|_, mask| !mask.is_empty());
        let Some((first, last)) = added.keys().next().zip(added.keys().next_back()) else { return Ok(()) };
        let (frames, size) = (*first..last + 1, self.clip.video.size());
        let mut joined = Found::new();
        for (frame, mask) in self.known_masks(kept)?.range(frames.clone()).chain(&added) {
            let union = joined.entry(*frame).or_insert_with(|| Mask::empty(size));
            *union = union.union(&mask.resized(size));
        }
        let pins = self.pins(kept).chain(self.pins(absorbed));
        let pinned = Vec::from_iter(pins.map(|(frame, _)| frame).filter(|frame| frames.contains(frame)));
        self.rewrite(Some(kept), &frames, joined, &pinned).map(drop)
    }

    /// Removes a candidate from `frames`.
    pub fn clear(&mut self, candidate: CandidateId, frames: Range<FrameIndex>) -> Result<()> {
        self.rewrite(Some(candidate), &frames, Found::new(), &[frames.start, frames.end - 1]).map(drop)
    }

    fn windows_over(&mut self, frames: &Range<FrameIndex>) -> Result<Vec<usize>> {
        let mut spans = self.clip.windows();
        spans.retain(|span| span.start < frames.end && frames.start < span.end);
        self.open(spans)
    }

    /// For each of the `anchors` on `frame` that outlines anything, its masks there and on the samples of `frames`.
    fn follow(
        &mut self,
        frame: FrameIndex,
        frames: &Range<FrameIndex>,
        anchors: Vec<Anchor>,
    ) -> Result<Vec<Option<Found>>> {
        let windows = self.windows_over(frames)?;
        let kept: BTreeSet<FrameIndex> =
            windows.iter().flat_map(|&window| self.windows[window].frames.clone()).chain([frame]).collect();
        let mut all = vec![Found::new(); anchors.len()];
        let objects = anchors.into_iter().map(|anchor| [(frame, anchor)].into()).collect();
        let job = TrackJob {
            frames: frames.clone(),
            cuts: Vec::new(),
            objects,
            every_frame: false,
            awaits_returns: false,
        };
        self.clip.networks.follow(&self.clip.video, &job, &self.scratch, &mut |found| {
            if kept.contains(&found.frame) && !found.mask.is_empty() {
                all[found.object].insert(found.frame, found.mask);
            }
            Ok(())
        })?;
        Ok(all.into_iter().map(|found| found.contains_key(&frame).then_some(found)).collect())
    }

    /// Gives a candidate, or a new one, the masks that were `found` in the place of its own on `frames`.
    fn rewrite(
        &mut self,
        known: Option<CandidateId>,
        frames: &Range<FrameIndex>,
        found: Found,
        pinned: &[FrameIndex],
    ) -> Result<CandidateId> {
        let touched = if found.is_empty() { Vec::new() } else { self.windows_over(frames)? };
        let in_order = |others: Vec<usize>| {
            let mut windows = [others, touched.clone()].concat();
            windows.sort_by_key(|&window| (self.windows[window].frames[0], window));
            windows.dedup();
            windows
        };
        let windows = in_order(known.map(|at| self.windows_of(at)).unwrap_or_default());
        let searched = in_order(known.iter().flat_map(|&at| self[at].searched.iter().copied()).collect());
        let mut ids = Vec::new();
        for window in windows {
            self.detected(window)?;
            let mut track = known.map_or(Ok(Track::default()), |at| self.track_in(at, window))?;
            track.sightings.retain(|frame, _| !frames.contains(frame));
            let (samples, size) = (&self.windows[window].frames, self.windows[window].size);
            let sighting = |frame: &FrameIndex| {
                Some((*frame, Sighting::outlined(found.get(frame)?.resized(size), 1.0)?))
            };
            track.sightings.extend(samples.iter().filter_map(sighting));
            // Whatever was marked is not followed anew.
            track.outlines = Outlines::Followed;
            ids.extend(self.add_tracks(window, "marks", &[track])?);
        }
        if ids.is_empty() {
            return Err(Error::failed("a marked frame lies in no window"));
        }
        let mut candidate =
            self.joined(known.map_or("", |at| &self[at].subject), &searched, ids, &mut None)?;
        candidate.found_as = known.map_or(Vec::new(), |at| self[at].found_as.clone());
        let marked = pinned.iter().find_map(|frame| Some((*frame, found.get(frame)?.bounds()?)));
        candidate.clearest = marked.unwrap_or(candidate.clearest);
        let id = self.put_row(known, candidate);
        let (pins, empty) = (self.pins.entry(id).or_default(), Mask::empty(self.clip.video.size()));
        pins.retain(|frame, _| !frames.contains(frame));
        pins.extend(pinned.iter().map(|frame| (*frame, found.get(frame).unwrap_or(&empty).clone())));
        Ok(id)
    }
}
