//! What a task's folder holds, however far the task got.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Opener, PAGE, list};
use crate::geometry::{Mask, Rect, Rle, Size};
use crate::media::Video;
use crate::store::{PARTIAL, RESULT, RLE_FILE, is_sha256};
use crate::trace::{self, FORMAT};
use crate::{Error, Result};

/// Not `report.html`, which a task that is still at work would install beside its result.
const UNFINISHED_PAGE: &str = "unfinished.html";

pub struct Record {
    pub folder: PathBuf,
    /// Null if the task did not finish.
    pub result: Value,
    pub events: Vec<Value>,
    /// What a reader should know about the record itself.
    pub notices: Vec<String>,
    /// Its page is to hold no sound.
    pub is_silent: bool,
}

pub fn read_json(path: &Path) -> Result<Value> {
    let bytes = fs::read(path).map_err(|cause| Error::in_file(path, cause))?;
    let value: Value = serde_json::from_slice(&bytes).map_err(|cause| Error::in_file(path, cause))?;
    match value["format"].as_u64() {
        _ if !value.is_object() => Err(Error::in_file(path, "is not a JSON object")),
        Some(format) if format > FORMAT.into() => {
            Err(Error::in_file(path, format!("its format, {format}, is from a later release")))
        }
        _ => Ok(value),
    }
}

fn whole(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}

/// A followed point's `[x, y, visible]` on a frame.
pub fn place(point: &Value, frame: usize) -> &Value {
    let first = whole(&point["start_frame"]).unwrap_or(0) as usize;
    frame.checked_sub(first).map_or(&Value::Null, |at| &point["track"][at])
}

impl Record {
    /// Reads the result in `dir`, or else the attempt that did not finish.
    pub fn read(dir: &Path) -> Result<Self> {
        dir.read_dir().map_err(|cause| Error::in_file(dir, cause))?;
        let (is_finished, is_traced) =
            (dir.join(RESULT).is_file(), |folder: &Path| folder.join(trace::FILE_NAME).is_file());
        let folder = [dir.to_owned(), dir.join(PARTIAL)].into_iter().find(|at| is_finished || is_traced(at));
        let folder = folder.ok_or_else(|| Error::in_file(dir, "holds no result, no trace and no run"))?;
        let result = if is_finished { read_json(&dir.join(RESULT))? } else { Value::Null };
        if is_finished && !result["task"].is_string() {
            return Err(Error::in_file(&dir.join(RESULT), "names no task"));
        }
        let (events, damaged) =
            if is_traced(&folder) { trace::salvage(&folder)? } else { Default::default() };
        let notice = |line| format!("Line {line} of the trace is cut short or damaged, and is left out.");
        let is_silent = events.first().is_some_and(|start| start["settings"]["no_audio"] == true);
        Ok(Self {
            folder,
            result,
            events,
            notices: damaged.into_iter().take(3).map(notice).collect(),
            is_silent,
        })
    }

    pub fn is_finished(&self) -> bool {
        !self.result.is_null()
    }

    pub(super) fn is_corrected(&self) -> bool {
        self.result["seconds"]["fix"].is_number()
    }

    /// Where its page belongs.
    pub fn page(&self) -> PathBuf {
        self.folder.join(if self.is_finished() { PAGE } else { UNFINISHED_PAGE })
    }

    pub(super) fn events(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.events.iter().filter(move |event| event["type"] == kind)
    }

    /// A key of the result, or else of the last event of a `kind`.
    pub(super) fn fact(&self, key: &str, kind: &str) -> &Value {
        self.result.get(key).or_else(|| self.events(kind).last()?.get(key)).unwrap_or(&Value::Null)
    }

    /// The result's status, `failed`, `interrupted`, or `unfinished` for a task that was killed or still runs.
    pub fn status(&self) -> &str {
        match (self.result["status"].as_str(), self.fact("error", "end").as_str()) {
            (Some(status), _) => status,
            (None, Some(error)) if error == Error::Interrupted.to_string() => "interrupted",
            (None, Some(_)) => "failed",
            (None, None) => "unfinished",
        }
    }

    /// What was asked, in one phrase.
    pub(super) fn question(&self) -> String {
        let query = self.fact("query", "start");
        let names: Vec<_> = list(&query["names"]).iter().filter_map(Value::as_str).collect();
        let counted = |(key, one): (&str, &str)| match list(&query[key]).len() {
            0 => None,
            1 => Some(format!("1 {one}")),
            count => Some(format!("{count} {key}")),
        };
        let marks: Vec<_> = [("boxes", "box"), ("points", "point")].into_iter().filter_map(counted).collect();
        match query.as_str().or(query["text"].as_str()) {
            Some(text) => text.to_owned(),
            None if !names.is_empty() => names.join(", "),
            None if !marks.is_empty() => format!("Follow {}", marks.join(" and ")),
            None if query.is_null() => String::new(),
            None => query.to_string(),
        }
    }

    /// The answer in words, or a count of what was found.
    pub(super) fn answer(&self) -> Option<String> {
        let counted = |key: &str| match list(&self.result[key]).len() {
            0 => None,
            count => Some(format!("{count} {}", if count == 1 { key.trim_end_matches('s') } else { key })),
        };
        let counts: Vec<_> = ["objects", "points", "segments"].into_iter().filter_map(counted).collect();
        let words = self.result["answer"].as_str().map(str::to_owned);
        words.or_else(|| (!counts.is_empty()).then(|| counts.join(", ")))
    }

    /// The input as the trace has it, or as far as the result tells.
    pub fn input(&self) -> Value {
        let (traced, video) = (self.fact("input", "start"), &self.result["video"]);
        if traced.is_object() {
            traced.clone()
        } else {
            json!({ "video": video["path"], "fps": video["fps"] })
        }
    }

    /// Opens `input`, and refuses a video that has another shape than the result's.
    pub fn open(&self, input: &Value, open: Opener) -> Result<Video> {
        let video = open(input)?;
        video.check_recorded(None, self.shape())?;
        Ok(video)
    }

    /// The size of the video, and how many frames it has.
    pub(super) fn shape(&self) -> Option<(Size, usize)> {
        let fact = |key: &str| whole(&self.result["video"][key]).filter(|&value| value > 0);
        Some((Size::new(fact("width")?.min(8192), fact("height")?.min(8192)), fact("frames")? as usize))
    }

    /// The frames that were worked on, out of `count`.
    pub(super) fn range(&self, count: usize) -> Range<usize> {
        let bound = |key: &str| whole(&self.result["range"][key]).map(|frame| frame as usize);
        let start = bound("start_frame").unwrap_or(0).min(count - 1);
        start..bound("end_frame").unwrap_or(count).clamp(start + 1, count)
    }

    /// Each object's id, with the ascending frames on which it is seen.
    pub(super) fn sightings(&self) -> Vec<(u64, Vec<usize>)> {
        let sighting = |object: &Value| {
            let boxes = object["boxes"].as_object()?;
            let mut frames: Vec<usize> = boxes.keys().filter_map(|frame| frame.parse().ok()).collect();
            frames.sort_unstable();
            Some((object["id"].as_u64()?, frames))
        };
        list(&self.result["objects"]).iter().filter_map(sighting).collect()
    }

    /// Each object's masks on the ascending `frames`. Where no masks were kept, its boxes stand in.
    pub(super) fn masks(&self, frames: &[usize], size: Size) -> BTreeMap<u64, BTreeMap<usize, Rle>> {
        #[derive(Deserialize)]
        struct Line {
            frame: usize,
            id: u64,
            rle: Rle,
        }
        let mut masks = BTreeMap::<_, BTreeMap<_, _>>::new();
        let lines = File::open(self.folder.join(RLE_FILE)).into_iter().flat_map(|file| {
            BufReader::new(file).lines().map_while(Result::ok).map(|line| serde_json::from_str(&line))
        });
        for Line { frame, id, rle } in lines.flatten() {
            if frames.binary_search(&frame).is_ok() && rle.mask_size() == size {
                masks.entry(id).or_default().insert(frame, rle);
            }
        }
        for object in list(&self.result["objects"]) {
            let boxed = |&frame: &usize| {
                let rect = Rect::from(<[f32; 4]>::deserialize(&object["boxes"][frame.to_string()]).ok()?);
                Some((frame, Rle::encode(&Mask::from_fn_within(size, rect, |_, _| true))))
            };
            let id = object["id"].as_u64().unwrap_or(0);
            masks.entry(id).or_insert_with(|| frames.iter().filter_map(boxed).collect());
        }
        masks
    }

    /// The mean IoU of all that it and `other` mask, over the frames on which either masks something.
    pub(super) fn overlap(&self, other: &Self) -> Option<f64> {
        let both = [self, other];
        let has_masks = |record: &&Self| record.folder.join(RLE_FILE).is_file();
        let (size, _) =
            self.shape().filter(|&shape| other.shape() == Some(shape) && both.iter().all(has_masks))?;
        let seen = both.iter().flat_map(|record| record.sightings()).flat_map(|(_, frames)| frames);
        let frames = Vec::from_iter(BTreeSet::from_iter(seen));
        let masks = both.map(|record| record.masks(&frames, size));
        let iou = |frame: &usize| {
            let [first, second] = masks.each_ref().map(|objects| {
                let own = objects.values().filter_map(|masks| masks.get(frame)?.decode().ok());
                own.fold(Mask::empty(size), |all, mask| all.union(&mask))
            });
            first.iou(&second)
        };
        Some(if frames.is_empty() { 1.0 } else { frames.iter().map(iou).sum::<f64>() / frames.len() as f64 })
    }

    /// Only a hash can name a blob, so a trace cannot lead to any other file.
    pub(super) fn blob(&self, name: &str) -> Option<Vec<u8>> {
        is_sha256(name).then(|| fs::read(self.folder.join(trace::BLOBS).join(name)).ok())?
    }
}
