//! The data of a task's page, bounded however long the video is.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Map, Value, json};

use super::paths::hide_folders;
use super::record::place;
use super::{Expected, Placement, Record, list, page, some_of};
use crate::geometry::spread;
use crate::geometry::{Rle, Size};
use crate::media::{Video, preview};
use crate::trace::CandidateTrack;
use crate::{Error, Result};

const FRAMES: Range<usize> = 24..400;
/// A crowd gets fewer frames.
const MOST_MASKS: usize = 3200;
const FRAMES_A_SPAN: usize = 16;
const MOST_PICTURE_BYTES: usize = 8 << 20;
const MOST_TRACK_BYTES: usize = 2 << 20;
const LONGEST_LIST: usize = 2000;
const LONGEST_TEXT: usize = 50_000;

fn clearest(track: &CandidateTrack) -> Option<usize> {
    let area = |rle: &Rle| rle.decode().map_or(0, |mask| mask.area());
    Some(*track.frames.iter().zip(&track.masks).max_by_key(|(_, rle)| area(rle))?.0)
}

/// The blobs that `names` name, each once, as far as they fit into `room` bytes.
fn blobs<'a>(
    record: &Record,
    names: impl Iterator<Item = &'a Value>,
    mut room: usize,
) -> Vec<(String, Vec<u8>)> {
    let mut seen = BTreeSet::new();
    let fitting = |name: &str| {
        let bytes = record.blob(name)?;
        room = room.checked_sub(bytes.len())?;
        Some((name.to_owned(), bytes))
    };
    names.filter_map(Value::as_str).filter(|name| seen.insert(*name)).filter_map(fitting).collect()
}

fn tracks(record: &Record) -> Vec<(String, CandidateTrack)> {
    let candidates = record.events("observation").flat_map(|event| list(&event["data"]["candidates"]));
    let found = blobs(record, candidates.map(|candidate| &candidate["track"]), MOST_TRACK_BYTES);
    found.into_iter().filter_map(|(name, bytes)| Some((name, serde_json::from_slice(&bytes).ok()?))).collect()
}

fn pictures(record: &Record) -> Map<String, Value> {
    let parts = record.events("model_call").flat_map(|event| list(&event["request"]));
    let found = blobs(record, parts.map(|part| &part["image"]), MOST_PICTURE_BYTES);
    found.into_iter().map(|(name, jpeg)| (name, page::jpeg_url(&jpeg).into())).collect()
}

/// The video's frames and their times, from the video itself or else from the result.
struct FrameTimes<'a> {
    video: Option<&'a Video>,
    size: Size,
    rate: f64,
    range: Range<usize>,
}

impl<'a> FrameTimes<'a> {
    fn of(record: &Record, video: Option<&'a Video>) -> Option<Self> {
        let (size, count) = video.map(|video| (video.size(), video.frame_count())).or(record.shape())?;
        let (input, rate) = (record.input(), record.result["video"]["fps"].as_f64().filter(|&fps| fps > 0.0));
        let asked = video.filter(|_| !record.is_finished());
        let asked = asked
            .and_then(|video| video.frames_between(input["from_s"].as_f64(), input["to_s"].as_f64()).ok());
        Some(Self { video, size, rate: rate.unwrap_or(25.0), range: asked.unwrap_or(record.range(count)) })
    }

    fn time_s(&self, frame: usize) -> f64 {
        self.video.map_or(frame as f64 / self.rate, |video| video.time_s(frame))
    }

    /// All frames of a short range. Of a long one, an overview, and more of wherever something was found.
    fn chosen(
        &self,
        record: &Record,
        tracks: &[(String, CandidateTrack)],
        expected: Option<&Expected>,
    ) -> Vec<usize> {
        let sightings = record.sightings();
        let followed = sightings.len() + list(&record.result["points"]).len() / 8;
        let most = (MOST_MASKS / followed.max(1)).clamp(FRAMES.start, FRAMES.end);
        if self.range.len() <= most {
            return self.range.clone().collect();
        }
        let inside = |span: &Value| {
            let frame = |key: &str| Some(self.video?.frame_at(span[key].as_f64()?));
            Some(spread(frame("start_s")?..frame("end_s")? + 1, FRAMES_A_SPAN))
        };
        let spans = ["evidence", "segments"].into_iter().flat_map(|key| list(&record.result[key]));
        let mut notable: BTreeSet<usize> = spans.filter_map(inside).flatten().collect();
        notable.extend(sightings.into_iter().flat_map(|(_, frames)| frames));
        let mut chosen = BTreeSet::from_iter(some_of(&Vec::from_iter(notable), most * 2 / 3));
        chosen.extend(tracks.iter().filter_map(|(_, track)| clearest(track)).take(most / 8));
        chosen.extend(
            expected.and_then(|it| it.frames.as_ref()).into_iter().flat_map(|all| some_of(all, most / 8)),
        );
        chosen.retain(|frame| self.range.contains(frame));
        chosen.extend(spread(self.range.clone(), most - chosen.len()));
        chosen.into_iter().collect()
    }

    /// The stretches of time that the ascending `frames` cover.
    fn spans(&self, frames: &[usize]) -> Vec<[f64; 2]> {
        // Gaps too narrow to be drawn are closed, which bounds the count.
        let runs = frames.chunk_by(|a, b| b - a <= 1 + self.range.len() / LONGEST_LIST);
        runs.map(|run| [run[0], run[run.len() - 1].saturating_add(1)].map(|at| self.time_s(at))).collect()
    }

    fn player(&self, record: &Record, frames: &[usize], expected: Option<&Expected>) -> Value {
        let masks = record.masks(frames, self.size);
        let object = |(id, seen): (u64, Vec<usize>)| {
            (
                id.to_string(),
                json!({ "masks": masks.get(&id), "spans": self.spans(&seen), "frames": seen.len() }),
            )
        };
        let point = |point: &Value| {
            let places: Vec<_> = frames.iter().map(|&frame| place(point, frame)).collect();
            json!({ "id": point["id"], "places": places })
        };
        let true_mask = |&frame: &usize| {
            let known = expected.filter(|it| it.frames.as_ref().is_none_or(|all| all.contains(&frame)))?;
            Some((frame.to_string(), json!(Rle::encode(&known.mask.as_ref()?(frame, self.size).ok()?))))
        };
        json!({
            "size": self.size,
            "count": self.range.len(),
            "frames": frames,
            "times": frames.iter().chain([&self.range.end]).map(|&at| self.time_s(at)).collect::<Vec<_>>(),
            "objects": record.sightings().into_iter().map(object).collect::<Map<_, _>>(),
            "points": list(&record.result["points"]).iter().map(point).collect::<Vec<_>>(),
            "truth": frames.iter().filter_map(true_mask).collect::<Map<_, _>>(),
        })
    }
}

/// A copy without what the player holds or nobody reads, and with long lists and texts cut.
fn abridged(value: &Value, is_cut: &mut bool) -> Value {
    match value {
        Value::Array(all) => {
            *is_cut |= all.len() > LONGEST_LIST;
            all.iter().take(LONGEST_LIST).map(|one| abridged(one, is_cut)).collect()
        }
        Value::Object(all) => {
            let is_bulk = |key: &str, one: &Value| match key {
                "boxes" => one.is_object(),
                "track" => one.is_array(),
                // Where the video lies is nothing to pass on with a page.
                "path" => all.contains_key("frames"),
                "input" => all.contains_key("hashes"),
                _ => false,
            };
            let kept = all.iter().filter(|(key, one)| !is_bulk(key, one));
            kept.map(|(key, one)| (key.clone(), abridged(one, is_cut))).collect()
        }
        Value::String(text) if text.len() > LONGEST_TEXT => {
            *is_cut = true;
            format!("{}…", &text[..text.floor_char_boundary(LONGEST_TEXT)]).into()
        }
        other => other.clone(),
    }
}

/// The page of a task. A `video` that could not be opened costs it only the moving picture.
pub fn task_page(record: &Record, video: Result<Video>, placement: &Placement) -> Result<String> {
    let expected = placement.expected;
    let (tracks, mut notices, mut is_cut) = (tracks(record), record.notices.clone(), false);
    let mut lacking = |error: &Error| {
        notices.push(format!("The video is not shown ({error})."));
    };
    let video = match video {
        Err(Error::Interrupted) => return Err(Error::Interrupted),
        opened => opened.inspect_err(&mut lacking).ok(),
    };
    let mut player = Value::Null;
    if let Some(reel) = FrameTimes::of(record, video.as_ref()) {
        let frames = reel.chosen(record, &tracks, expected);
        player = reel.player(record, &frames, expected);
        match reel.video.map(|video| preview(video, &frames, reel.range.end, !record.is_silent)) {
            Some(Ok(clip)) => {
                let mp4 = BASE64_STANDARD.encode(clip.mp4);
                player["clip"] = json!({ "times": clip.times_s, "has_sound": clip.has_sound, "mp4": mp4 });
            }
            Some(Err(Error::Interrupted)) => return Err(Error::Interrupted),
            Some(Err(error)) => lacking(&error),
            None => {}
        }
    }
    let events: Vec<_> = record.events.iter().map(|event| abridged(event, &mut is_cut)).collect();
    let result = abridged(&record.result, &mut is_cut);
    notices
        .extend(is_cut.then(|| "Very long lists and texts are cut here; the folder has them whole.".into()));
    let input = record.input();
    let mut data = json!({
        "name": input["video"].as_str().and_then(|path| Path::new(path).file_name()?.to_str()),
        "task": record.fact("task", "start"),
        "question": record.question(),
        "status": record.status(),
        "answer": record.answer(),
        "notices": notices,
        "expected": expected,
        "item": placement.item,
        "placement": placement.digest(),
        "result": result,
        "events": events,
        "player": player,
        "tracks": tracks.into_iter().map(|(name, track)| (name, json!(track))).collect::<Map<_, _>>(),
        "pictures": pictures(record),
    });
    hide_folders(&mut data);
    Ok(page::html(page::TASK, &data))
}
