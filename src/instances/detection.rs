//! Detects everything on a window's samples, in whole frames or in tiles, and has it associated.

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::association::{Association, Weights};
use super::track::{SAME_BOX, SURE, Sighting, Track};
use super::window::{Flow, Window, reduced};
use crate::Result;
use crate::geometry::{Rect, Size};
use crate::ids::FrameIndex;
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::vision::flow::grid;
use crate::vision::{Detection, Detector};

/// Like boxes that agree this well are one detection.
const DUPLICATE: f32 = 0.7;
/// On some sample of a video, a real object is detected this confidently.
const CONFIRMED: f32 = 0.75;
/// A tile is at most about this many of the video's pixels long, and overlaps its neighbours by a share of that.
const TILE_LENGTH: f32 = 1400.0;
const TILE_OVERLAP: f32 = 0.2;

/// All that the detector finds in a window's whole frames.
#[derive(Serialize, Deserialize)]
pub struct Scan {
    pub flow: Flow,
    pub tracks: Vec<Track>,
}

/// Views that overlap, in which small things are larger. A larger picture has more.
pub fn tiles(picture: Size) -> Vec<Rect> {
    let whole = picture.rect();
    let count = (whole.length() / TILE_LENGTH).ceil().max(2.0);
    let [width, height] = [whole.width(), whole.height()].map(|side| side * (1.0 + TILE_OVERLAP) / count);
    grid(whole, count as usize)
        .map(|centre| Rect::around(centre, width, height).moved_into(picture))
        .collect()
}

/// The most confident box of each object. A thing that the detector has no name for gets several labels.
fn distinct(mut all: Vec<Detection>) -> Vec<Detection> {
    all.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    let mut kept = Vec::<Detection>::new();
    for own in all {
        let is_same = |other: &Detection| {
            let are_distinct = other.labels.agreement(&own.labels) < 0.5
                && other.labels.certainty().min(own.labels.certainty()) >= SURE;
            other.rect.iou(own.rect) > DUPLICATE && !are_distinct
        };
        if !kept.iter().any(is_same) {
            kept.push(own);
        }
    }
    kept
}

/// A window, and what it is searched with.
pub struct Scanner<'a> {
    pub detector: &'a dyn Detector,
    pub weights: &'a Weights,
    pub progress: &'a Progress,
    pub video: &'a Video,
    pub window: &'a Window,
}

impl Scanner<'_> {
    /// The tracks that have more than a stray box to show for them.
    fn finish(&self, association: Association) -> Vec<Track> {
        let mut tracks = association.finish(&self.window.frames);
        tracks.retain(|track| {
            track.peak() >= CONFIRMED && track.support() >= SURE || self.window.frames.len() <= 2
        });
        tracks
    }

    pub fn whole_frames(&self) -> Result<Scan> {
        let (frames, whole) = (&self.window.frames, self.window.size.rect());
        let mut stage = self.progress.stage("detecting", Unit::Frames, frames.len() as u64);
        let mut association = Association::new(self.weights);
        let flow = self.window.flow(self.video, |picture, camera| {
            association.advance(picture, camera, &distinct(self.detector.detect(&picture.image, whole)?));
            stage.advance(1)
        })?;
        Ok(Scan { flow, tracks: self.finish(association) })
    }

    /// What some `tiles` of a full-size `image` show whole, and no `known` track has.
    fn in_tiles(
        &self,
        frame: FrameIndex,
        image: &RgbImage,
        tiles: &[Rect],
        known: &[Track],
    ) -> Result<Vec<Detection>> {
        let (size, mut all) = (self.video.size(), Vec::new());
        for &tile in tiles {
            self.progress.check()?;
            for found in self.detector.detect(image, tile)? {
                let rect = found.rect.rescaled(size, self.window.size);
                let is_known = |track: &Track| {
                    // A closer look may make a faint track sure.
                    let is_like = track.labels.agreement(&found.labels) > 0.5;
                    track.rect_at(frame).filter(|_| track.peak() >= SURE).is_some_and(|own| {
                        own.iou(rect) > SAME_BOX || is_like && rect.share_in(own) > DUPLICATE
                    })
                };
                let is_whole = tile.holds(found.rect.grown(0.01 * tile.length()).intersection(size.rect()));
                if is_whole && !known.iter().any(is_known) {
                    all.push(Detection { rect, ..found });
                }
            }
        }
        Ok(distinct(all))
    }

    /// What each tile adds on one frame, as tracks of one box.
    pub fn probe_tiles(&self, frame: FrameIndex, known: &[Track]) -> Result<Vec<(Rect, Track)>> {
        let (image, mut all) = (self.video.still(frame)?.image, Vec::new());
        for tile in tiles(self.video.size()) {
            let found = self.in_tiles(frame, &image, &[tile], known)?.into_iter();
            all.extend(found.map(|Detection { rect, confidence, labels }| {
                (tile, Track { labels, ..Track::seed(frame, Sighting::boxed(rect, confidence)) })
            }));
        }
        Ok(all)
    }

    /// The tracks that some `tiles` add to a `scan`.
    pub fn tiles(&self, tiles: &[Rect], scan: &Scan) -> Result<Vec<Track>> {
        let frames = &self.window.frames;
        let mut stage = self.progress.stage("looking closer", Unit::Frames, frames.len() as u64);
        let mut association = Association::new(self.weights);
        for (sample, frame) in self.video.read(frames.clone()).enumerate() {
            let frame = frame?;
            let detections = self.in_tiles(frame.index, &frame.image, tiles, &scan.tracks)?;
            let camera = scan.flow.camera(sample.saturating_sub(1), sample);
            association.advance(&reduced(self.video, frame), camera, &detections);
            stage.advance(1)?;
        }
        Ok(self.finish(association))
    }
}
