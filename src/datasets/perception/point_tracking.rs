//! Following a point: Average Jaccard of each video's tracks together, then over videos.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::{Metadata, Submission, by_camera, by_frame, videos};
use crate::datasets::json::{self, Number};
use crate::datasets::predictions::each;
use crate::datasets::scores::{ItemScore, Tally, named};
use crate::metrics::average_jaccard::{self, average_jaccard};
use crate::progress::Progress;
use crate::{Error, Result};

#[derive(Deserialize)]
struct Video {
    metadata: Metadata,
    #[serde(default)]
    point_tracking: Vec<Track>,
}

#[derive(Deserialize)]
pub struct Track {
    pub id: Number<u64>,
    #[serde(deserialize_with = "json::frames")]
    frame_ids: Vec<u32>,
    points: Vec<Vec<f64>>,
}

/// y, then x, by frame.
type Positions = BTreeMap<u32, [f64; 2]>;

impl Track {
    /// The first listed frame with its point, and the points on the others.
    pub fn query_and_truth(&self, source: &Path, video: &str) -> Result<((u32, [f64; 2]), Positions)> {
        let mut truth = self.positions().map_err(|cause| self.fault(source, video, &cause))?;
        let query = self.frame_ids.first().and_then(|frame| truth.remove_entry(frame));
        Ok((query.ok_or_else(|| self.fault(source, video, "has no query frame"))?, truth))
    }

    fn fault(&self, source: &Path, video: &str, cause: &str) -> Error {
        Error::in_file(source, format!("track {} of {video:?} {cause}", self.id.0))
    }

    fn positions(&self) -> Result<Positions, String> {
        match self.points.as_slice() {
            [ys, xs] if ys.len() == xs.len() => {
                by_frame(&self.frame_ids, ys.iter().zip(xs).map(|(&y, &x)| [y, x]))
            }
            _ => Err("must give its points as two lists of one length: all y, then all x".to_owned()),
        }
    }
}

pub(super) fn score(source: &Path, submission: &Submission, progress: &Progress) -> Result<Tally> {
    let scored = each(&videos::<Video>(source)?, progress, |(id, video)| {
        let frames = video.metadata.num_frames;
        let (mut items, mut tallies) = (Vec::new(), Vec::new());
        for track in &video.point_tracking {
            let ((query, _), truth) = track.query_and_truth(source, id)?;
            if let Some(frame) = truth.keys().chain([&query]).find(|&&frame| frame >= frames) {
                let cause = format!("names frame {frame}, but the video has {frames} frames");
                return Err(track.fault(source, id, &cause));
            }
            let predicted = submission.entry(id, track.id.0).and_then(|found: Track| found.positions());
            // The official scorer puts a track at the origin on frames that it does not list.
            let at =
                |frame| predicted.as_ref().ok().map(|found| found.get(frame).copied().unwrap_or_default());
            let tally = average_jaccard::Tally::new(
                frames - 1,
                truth.iter().map(|(frame, &point)| (point, at(frame))),
            );
            let values = named(["AJ"], [average_jaccard(std::slice::from_ref(&tally))]);
            items.push(ItemScore { id: format!("{id}/{}", track.id.0), values, missing: predicted.err() });
            tallies.push(tally);
        }
        Ok((
            (!tallies.is_empty()).then(|| (video.metadata.is_camera_moving, average_jaccard(&tallies))),
            items,
        ))
    })?;
    let videos: Vec<_> = scored.iter().filter_map(|video| video.0).collect();
    Ok(Tally {
        values: by_camera("AJ", &videos),
        items: scored.into_iter().flat_map(|video| video.1).collect(),
    })
}
