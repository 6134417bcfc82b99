//! `track`: masks for objects that the user has boxed.

use serde_json::json;

use super::job::Sitting;
use super::outcome::Findings;
use super::{Engine, Job, Object, Outcome, Status};
use crate::geometry::{Rect, Size};
use crate::perception::tracker::{Course, Seed};
use crate::tools::{MOST_OBJECTS, Masks};
use crate::{Error, Result};

pub(super) fn seed(
    &(frame, corners): &(usize, [f32; 4]),
    size: Size,
    frames: &std::ops::Range<usize>,
) -> Result<Seed> {
    let (given, [x1, y1, x2, y2]) = (Rect::from(corners), corners);
    let fault = |cause: String| Err(Error::input(format!("the box {frame}:{x1},{y1},{x2},{y2} {cause}")));
    if !frames.contains(&frame) {
        fault(format!("is not on one of the frames {} to {}", frames.start, frames.end - 1))
    } else if !(corners.iter().all(|corner| corner.is_finite()) && x1 < x2 && y1 < y2) {
        fault("needs X1 < X2 and Y1 < Y2".into())
    } else if given.intersection(size.rect()).area() < 1.0 {
        fault(format!("covers no pixel of the {size} picture"))
    } else {
        Ok(Seed { frame, rect: given.intersection(size.rect()) })
    }
}

impl Engine {
    /// Follows each box, given as a frame number and `[x1, y1, x2, y2]`, forwards and backwards.
    pub fn track(&self, job: &Job, boxes: &[(usize, [f32; 4])]) -> Result<Outcome> {
        if !(1..=MOST_OBJECTS).contains(&boxes.len()) {
            return Err(Error::input(format!("give from 1 to {MOST_OBJECTS} boxes, not {}", boxes.len())));
        }
        let (video, range) = job.open(&self.progress)?;
        let seeds =
            boxes.iter().map(|given| seed(given, video.size(), &range)).collect::<Result<Vec<_>>>()?;
        let query = json!({ "boxes": boxes.iter().map(|(frame, corners)| json!({ "frame": frame, "box": corners })).collect::<Vec<_>>() });
        self.sit(job, (video, range), ("track", query), |sitting| {
            sitting.trace.timed("tracking", || self.follow(sitting, &seeds))
        })
    }

    fn follow(&self, sitting: &Sitting, seeds: &[Seed]) -> Result<Findings> {
        let (mut masks, mut qualities) =
            (Masks::new(sitting.video.size(), sitting.folder)?, vec![(0.0, 0.0_f32); seeds.len()]);
        let course = Course {
            video: sitting.video,
            frames: sitting.range.clone(),
            every_frame: self.settings.every_frame,
            rivals: &[],
        };
        self.perception.sam()?.follow(&course, seeds, &self.progress, &mut |found| {
            if let Some(quality) = found.quality {
                let (sum, count) = &mut qualities[found.seed];
                (*sum, *count) = (*sum + quality, *count + 1.0);
            }
            masks.put(found.seed, found.frame, &found.mask)
        })?;
        let object = |(id, (sum, count)): (usize, (f32, f32))| Object {
            id,
            label: "object".into(),
            score: sum / count.max(1.0),
            candidate: None,
            boxes: Default::default(),
        };
        let unseen = (1..).zip(&qualities).filter(|(_, (_, count))| *count == 0.0);
        let warnings = unseen.map(|(id, _)| format!("the tracker saw no object in box {id}")).collect();
        let objects = (1..).zip(qualities).map(object).collect();
        Ok(Findings { warnings, objects, ..Findings::new(Status::Found, masks) })
    }
}
