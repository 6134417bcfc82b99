//! Answering with box tracks: HOTA, averaged over questions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;

use super::object_tracking::{PredictedTrack, TrueTrack};
use super::{Submission, videos};
use crate::datasets::json::Number;
use crate::datasets::predictions::each;
use crate::datasets::scores::{ItemScore, Tally, means, named};
use crate::metrics::box_iou::UnitBox;
use crate::metrics::hota::{Track, hota};
use crate::progress::Progress;
use crate::{Error, Result};

const NAMES: [&str; 4] = ["HOTA", "DetA", "AssA", "LocA"];
const MOST_TRACKS: usize = 10;

#[derive(Deserialize)]
struct Video {
    #[serde(default)]
    object_tracking: Vec<TrueTrack>,
    #[serde(default)]
    grounded_question: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    id: Number<u64>,
    answers: Vec<Number<u64>>,
}

#[derive(Deserialize)]
struct Candidate {
    score: Number<f64>,
    #[serde(flatten)]
    track: PredictedTrack,
}

pub(super) fn score(source: &Path, submission: &Submission, progress: &Progress) -> Result<Tally> {
    let videos = videos::<Video>(source)?;
    let questions: Vec<_> = (videos.iter())
        .flat_map(|(id, video)| video.grounded_question.iter().map(move |question| (id, video, question)))
        .collect();
    let items = each(&questions, progress, |&(id, video, question)| {
        let answer =
            |answer: &Number<u64>| match video.object_tracking.iter().find(|track| track.id == *answer) {
                Some(track) => track.boxes(source, id),
                None => Err(Error::in_file(
                    source,
                    format!("{id:?} lacks track {}, which is an answer", answer.0),
                )),
            };
        let truth = question.answers.iter().map(answer).collect::<Result<Vec<_>>>()?;
        let scores = submission.entry(id, question.id.0).and_then(|candidates| compare(candidates, &truth));
        let values = named(NAMES, scores.clone().unwrap_or_default());
        Ok(ItemScore { id: format!("{id}/{}", question.id.0), values, missing: scores.err() })
    })?;
    Ok(Tally { values: means("", &NAMES, &items), items })
}

fn compare(mut candidates: Vec<Candidate>, truth: &[BTreeMap<u32, UnitBox>]) -> Result<[f64; 4], String> {
    let frames: BTreeSet<u32> = truth.iter().flat_map(|track| track.keys().copied()).collect();
    candidates.sort_by(|a, b| b.score.0.total_cmp(&a.score.0));
    let mut predicted = Vec::<Track>::new();
    for candidate in candidates.iter().take(MOST_TRACKS) {
        let boxes = candidate.track.at(&frames)?;
        predicted.push(boxes.into_iter().map(|found| Some(found.map(|edge| edge.clamp(0.0, 1.0)))).collect());
    }
    let truth: Vec<Track> =
        truth.iter().map(|track| frames.iter().map(|frame| track.get(frame).copied()).collect()).collect();
    Ok(hota(&predicted, &truth))
}
