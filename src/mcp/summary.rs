//! What a client's model is given of a result: its size does not grow with the video's length.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::{Map, Value, json};

use crate::Result;
use crate::geometry::Size;
use crate::llm::jpeg;
use crate::media::VideoFacts;
use crate::media::{Filter, Video, resize};
use crate::progress::Progress;
use crate::store::FileContext;
use crate::tasks::{Job, Object, Outcome};

const PREVIEW: Size = Size::new(1024, 576);
const MOST_SEGMENTS: usize = 100;

#[derive(Clone)]
pub struct Summary {
    pub facts: Value,
    /// A JPEG in base 64.
    preview: Option<String>,
}

impl Summary {
    pub fn into_result(self) -> CallToolResult {
        let mut result = CallToolResult::structured(self.facts);
        result.content.extend(self.preview.map(|jpeg| ContentBlock::image(jpeg, "image/jpeg")));
        result
    }

    /// Some clients pass on nothing but the structured content where there is any, and so would drop the picture.
    /// The facts are in the text too.
    pub fn into_picture_result(self) -> CallToolResult {
        let mut result = self.into_result();
        result.structured_content = None;
        result
    }
}

fn preview(video: &Video, frame: usize) -> Result<String> {
    let (picture, size) = (video.still(frame)?.image, video.size());
    Ok(BASE64_STANDARD.encode(jpeg(&resize(
        &picture,
        size.rect(),
        size.within(PREVIEW.pixels()),
        Filter::Bilinear,
    ))?))
}

pub fn of_video(video: &Video, frame: usize) -> Result<Summary> {
    Ok(Summary { facts: json!(VideoFacts::of(video)), preview: Some(preview(video, frame)?) })
}

/// The frame on which most objects are seen, and seen largest.
fn clearest(objects: &[Object]) -> Option<usize> {
    let worth = |frame: &usize| {
        let areas = objects
            .iter()
            .filter_map(|object| object.boxes.get(frame))
            .map(|[x1, y1, x2, y2]| u64::from((x2 - x1) * (y2 - y1)));
        (areas.clone().count(), areas.sum::<u64>())
    };
    objects
        .iter()
        .flat_map(|object| object.boxes.keys().copied())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .max_by_key(worth)
}

pub fn of_outcome(outcome: &Outcome, job: &Job, progress: &Progress) -> Result<Summary> {
    let (mut facts, folder) = (json!(outcome), &job.folder);
    let start = outcome.range.as_ref().map_or(0, |part| part.start_frame);
    let (shown, overlay) = (clearest(&outcome.objects), folder.join("overlay.mp4"));
    let object = |Object { id, label, score, boxes, .. }: &Object| {
        let (first, last, on_preview) =
            (boxes.keys().next(), boxes.keys().next_back(), shown.and_then(|frame| boxes.get(&frame)));
        json!({ "id": id, "label": label, "score": score, "frames": boxes.len(), "first_frame": first, "last_frame": last, "box": on_preview })
    };
    facts["objects"] = outcome.objects.iter().map(object).collect();
    if let Some(points) = facts.get_mut("points").and_then(Value::as_array_mut) {
        points.iter_mut().filter_map(Value::as_object_mut).for_each(|point| drop(point.remove("track")));
    }
    if outcome.segments.len() > MOST_SEGMENTS {
        facts["segments"] = json!(outcome.segments[..MOST_SEGMENTS]);
        facts["segments_left_out"] = json!(outcome.segments.len() - MOST_SEGMENTS);
    }
    let entries = folder.read_dir().reading(folder)?.flatten();
    let named = entries.map(|entry| {
        (entry.file_name().to_string_lossy().into_owned(), json!(entry.path().to_string_lossy()))
    });
    facts["files"] = named.filter(|(name, _)| !name.starts_with('.')).collect::<Map<_, _>>().into();
    facts["folder"] = folder.to_string_lossy().into();
    // An overlay begins at the range's first frame.
    let (video, first) = match overlay.exists() {
        true => (Video::open(&overlay, &Default::default(), progress)?, start),
        false => (job.open(progress)?.0, 0),
    };
    let best = outcome.segments.iter().max_by(|a, b| a.score.total_cmp(&b.score));
    let cited = outcome.evidence.first().map(|cited| (cited.start_s, cited.end_s));
    let span = best.map(|found| (found.start_s, found.end_s)).or(cited).filter(|_| !overlay.exists());
    let frame =
        shown.or(span.map(|(start_s, end_s)| video.frame_at(start_s.midpoint(end_s)))).unwrap_or(start);
    facts["preview_frame"] = frame.into();
    Ok(Summary { facts, preview: Some(preview(&video, frame - first)?) })
}
