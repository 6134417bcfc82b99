//! Following a box: mean IoU over frames, then tracks, then videos.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::{Metadata, Submission, by_camera, by_frame, videos};
use crate::datasets::json::{self, Flag, Number};
use crate::datasets::predictions::each;
use crate::datasets::scores::{ItemScore, Tally, named, value};
use crate::geometry::Size;
use crate::metrics::box_iou::{self, UnitBox};
use crate::metrics::mean;
use crate::progress::Progress;
use crate::{Error, Result};

#[derive(Deserialize)]
struct Video {
    metadata: Metadata,
    #[serde(default)]
    object_tracking: Vec<TrueTrack>,
}

#[derive(Deserialize)]
pub struct TrueTrack {
    pub id: Number<u64>,
    #[serde(deserialize_with = "json::frames")]
    frame_ids: Vec<u32>,
    bounding_boxes: Vec<UnitBox>,
    /// The test split has none, and starts at its first box.
    initial_tracking_box: Option<Vec<Flag>>,
}

impl TrueTrack {
    /// The boxes by frame, from the one at which tracking starts.
    pub fn boxes(&self, source: &Path, video: &str) -> Result<BTreeMap<u32, UnitBox>> {
        let fault = |cause: &str| Error::in_file(source, format!("track {} of {video:?} {cause}", self.id.0));
        let (frames, start) = match &self.initial_tracking_box {
            Some(flags) => {
                let marked = self.frame_ids.iter().zip(flags).find(|(_, flag)| flag.is_set());
                (&self.frame_ids[..], marked.map(|(frame, _)| frame))
            }
            // Frames may be listed whose boxes are withheld.
            None => {
                let boxed = &self.frame_ids[..self.frame_ids.len().min(self.bounding_boxes.len())];
                (boxed, boxed.first())
            }
        };
        let mut boxes = by_frame(frames, self.bounding_boxes.iter().copied()).map_err(|c| fault(&c))?;
        Ok(boxes.split_off(start.ok_or_else(|| fault("marks no initial box"))?))
    }
}

#[derive(Deserialize)]
pub struct PredictedTrack {
    #[serde(deserialize_with = "json::frames")]
    frame_ids: Vec<u32>,
    bounding_boxes: Vec<UnitBox>,
}

impl PredictedTrack {
    /// The box at each of `frames`, all of which it must cover.
    pub fn at<'a>(&self, frames: impl IntoIterator<Item = &'a u32>) -> Result<Vec<UnitBox>, String> {
        let boxes = by_frame(&self.frame_ids, self.bounding_boxes.iter().copied())?;
        let at = |frame| boxes.get(frame).copied().ok_or_else(|| format!("has no box for frame {frame}"));
        frames.into_iter().map(at).collect()
    }
}

pub(super) fn score(source: &Path, submission: &Submission, progress: &Progress) -> Result<Tally> {
    let scored = each(&videos::<Video>(source)?, progress, |(id, video)| {
        let size = Size::new(video.metadata.resolution[1], video.metadata.resolution[0]);
        if size.pixels() == 0 {
            return Err(Error::in_file(source, format!("{id:?} has the resolution {size}")));
        }
        let mut items = Vec::new();
        for track in &video.object_tracking {
            let mut truth = track.boxes(source, id)?;
            truth.pop_first();
            if truth.is_empty() {
                continue;
            }
            let boxes =
                submission.entry(id, track.id.0).and_then(|found: PredictedTrack| found.at(truth.keys()));
            let ious =
                boxes.iter().flatten().zip(truth.values()).map(|(&a, &b)| box_iou::in_pixels(a, b, size));
            let values = named(["IoU"], [mean(ious).unwrap_or(0.0)]);
            items.push(ItemScore { id: format!("{id}/{}", track.id.0), values, missing: boxes.err() });
        }
        let iou = mean(items.iter().filter_map(|item| value(&item.values, "IoU")));
        Ok((iou.map(|iou| (video.metadata.is_camera_moving, iou)), items))
    })?;
    let videos: Vec<_> = scored.iter().filter_map(|video| video.0).collect();
    Ok(Tally {
        values: by_camera("IoU", &videos),
        items: scored.into_iter().flat_map(|video| video.1).collect(),
    })
}
