//! A finished task's folder, read back.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::BufReader;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;

use super::job::FILES;
use super::start::Start;
use super::{Job, Object, Outcome, Settings};
use crate::geometry::{Mask, Rle, Size};
use crate::ids::{FrameIndex, ObjectId};
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::store::{RESULT, RLE_FILE, sha256_hex};
use crate::trace::{self, Event, Line};
use crate::{Error, Result};

type FrameMasks<'a> = (FrameIndex, Vec<(&'a Object, Mask)>);

pub struct Recording {
    /// The task's job, with the outputs that its folder holds.
    pub(super) job: Job,
    pub settings: Settings,
    pub outcome: Outcome,
    pub(super) lines: Vec<Line>,
    pub(super) video_key: String,
    /// Of `result.json` as it was read.
    result_hash: String,
    /// The objects that `masks.jsonl` holds. Painting can add others.
    pub(super) stored_ids: Vec<ObjectId>,
    /// The masks that take the place of stored ones.
    pub(super) painted: BTreeMap<ObjectId, BTreeMap<FrameIndex, Mask>>,
}

impl Recording {
    /// `video` is where the input is now, if it has moved.
    pub fn read(folder: &Path, video: Option<&Path>) -> Result<Self> {
        let path = folder.join(RESULT);
        let bytes = fs::read(&path).map_err(|cause| Error::in_file(&path, cause))?;
        let outcome: Outcome =
            serde_json::from_slice(&bytes).map_err(|cause| Error::in_file(&path, cause))?;
        let stored_ids = Vec::from_iter(outcome.objects.iter().map(|object| object.id));
        if !(stored_ids.is_sorted_by(|a, b| a < b)
            && stored_ids.iter().all(|id| (1..=crate::tracking::MOST_OBJECTS).contains(id)))
        {
            return Err(Error::in_file(&path, "the objects' ids must rise, from 1 to at most 255"));
        }
        if let Some(name) = [trace::FILE_NAME, RLE_FILE].iter().find(|name| !folder.join(name).exists()) {
            return Err(Error::in_file(
                folder,
                format!("has no {name}: its task must make masks, with rle and trace in --outputs"),
            ));
        }
        let lines = trace::read(folder)?;
        let Start { mut job, settings, video_key, .. } = Start::read(folder, &lines)?;
        job.outputs =
            FILES.iter().filter(|(_, name)| folder.join(name).exists()).map(|(output, _)| *output).collect();
        (job.video, job.folder) = (video.unwrap_or(&job.video).to_owned(), folder.to_owned());
        job.keeps_corrections = true;
        let result_hash = sha256_hex(bytes);
        Ok(Self {
            job,
            settings,
            outcome,
            lines,
            video_key,
            result_hash,
            stored_ids,
            painted: BTreeMap::new(),
        })
    }

    /// Whether the folder still holds the result that was read.
    pub(super) fn is_current(&self) -> bool {
        fs::read(self.job.folder.join(RESULT)).is_ok_and(|bytes| sha256_hex(bytes) == self.result_hash)
    }

    /// With `force`, a fix also replaces files that were changed by hand.
    pub fn forced(mut self, force: bool) -> Self {
        self.job.force = force;
        self
    }

    /// Looks for the video under `root`, to which it has been moved.
    pub fn under(mut self, root: Option<&Path>) -> Self {
        self.job = self.job.under(root);
        self
    }

    /// Keeps only the actions of the trace, since a run may have thousands of results.
    pub fn without_steps(mut self) -> Self {
        self.lines.retain(|line| matches!(line.event, Event::Action { .. }));
        self.lines.shrink_to_fit();
        self
    }

    pub fn has_video(&self) -> bool {
        self.job.video.exists()
    }

    pub(super) fn open(&self, progress: &Progress) -> Result<(Video, Range<usize>)> {
        if !self.has_video() {
            return Err(Error::in_file(
                &self.job.video,
                "the video is gone; say where it is now with --video, or for a run with --root",
            ));
        }
        let mut opened = self.job.open(progress)?;
        opened.1.end = opened.1.end.min(self.outcome.video.frames);
        opened.0.check_recorded(Some(&self.video_key), Some((self.size(), self.outcome.video.frames)))?;
        if opened.1 != self.frames() {
            return Err(Error::in_file(&self.job.folder, "its result and its trace cover different frames"));
        }
        Ok(opened)
    }

    pub(super) fn size(&self) -> Size {
        Size::new(self.outcome.video.width, self.outcome.video.height)
    }

    pub(super) fn frames(&self) -> Range<usize> {
        self.outcome
            .range
            .as_ref()
            .map_or(0..self.outcome.video.frames, |part| part.start_frame..part.end_frame)
    }

    /// The result's object `id`.
    pub(super) fn object(&self, id: ObjectId) -> Result<&Object> {
        let objects = &self.outcome.objects;
        objects.iter().find(|object| object.id == id).ok_or_else(|| {
            let known: Vec<usize> = objects.iter().map(|object| object.id).collect();
            Error::in_file(&self.job.folder, format!("has no object {id}; its objects are {known:?}"))
        })
    }

    /// Each frame's number in order, with a mask for each of the result's objects.
    pub(super) fn masks(&self) -> Result<impl Iterator<Item = Result<FrameMasks<'_>>>> {
        #[derive(Deserialize)]
        struct Row {
            frame: FrameIndex,
            id: ObjectId,
            rle: Rle,
        }
        let path = self.job.folder.join(RLE_FILE);
        let file = File::open(&path).map_err(|cause| Error::in_file(&path, cause))?;
        let mut rows = serde_json::Deserializer::from_reader(BufReader::new(file)).into_iter::<Row>();
        Ok(self.frames().map(move |frame| {
            let mut mask =
                |id: ObjectId| match rows.next().transpose().map_err(|cause| Error::in_file(&path, cause))? {
                    Some(row) if (row.frame, row.id, row.rle.mask_size()) == (frame, id, self.size()) => {
                        row.rle.decode().map_err(|cause| Error::in_file(&path, cause))
                    }
                    _ => {
                        Err(Error::in_file(&path, format!("lacks the mask of object {id} on frame {frame}")))
                    }
                };
            let mut masks = Vec::new();
            for object in &self.outcome.objects {
                let stored = self.stored_ids.contains(&object.id).then(|| mask(object.id)).transpose()?;
                let painted = self.painted.get(&object.id).and_then(|masks| masks.get(&frame)).cloned();
                masks.push((object, painted.or(stored).unwrap_or_else(|| Mask::empty(self.size()))));
            }
            Ok((frame, masks))
        }))
    }

    /// Gives [`masks`](Self::masks) to `take`, as a stage of the work.
    pub(super) fn each_frame(
        &self,
        stage: &str,
        progress: &Progress,
        mut take: impl FnMut(usize, Vec<(&Object, Mask)>) -> Result<()>,
    ) -> Result<()> {
        let mut stage = progress.stage(stage, Unit::Frames, self.frames().len() as u64);
        self.masks()?.try_for_each(|row| {
            let (frame, masks) = row?;
            take(frame, masks).and_then(|()| stage.advance(1))
        })
    }
}
