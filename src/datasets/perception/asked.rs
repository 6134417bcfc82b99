//! What an annotation file asks about each video. Of its truth, only whether there is any is kept.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::media::{self, Media};
use super::object_tracking::TrueTrack;
use super::{Task, files, point_tracking, videos};
use crate::datasets::Dataset;
use crate::datasets::json::{Flag, Number};
use crate::datasets::segmentation::names;
use crate::datasets::sheet::Sheet;
use crate::tasks::Job;
use crate::tasks::Request;
use crate::{Error, Result, Sense};

/// The names of actions or sounds, by their ids.
pub type Classes = BTreeMap<u64, String>;

/// One task on one video.
pub struct Asked {
    pub video: String,
    /// Of the question, or of each track or class, in the request's order.
    pub ids: Vec<u64>,
    pub request: Request,
    pub job: Job,
}

/// One split of one task.
pub struct TaskSplit {
    pub split: String,
    pub asked: Vec<Asked>,
    pub classes: Classes,
    pub has_truth: bool,
    pub uncut: Option<MissingCuts>,
}

/// The file of cuts that was not found.
pub struct MissingCuts {
    pub file: String,
    /// Whether these are official videos, of which some give their answers away.
    pub is_needed: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Video {
    metadata: Metadata,
    mc_question: Vec<Question>,
    grounded_question: Vec<Question>,
    object_tracking: Vec<TrueTrack>,
    point_tracking: Vec<point_tracking::Track>,
    action_localisation: Vec<Event>,
    sound_localisation: Vec<Event>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    frame_rate: Option<f64>,
    is_cup_game: Option<Flag>,
}

#[derive(Deserialize)]
struct Question {
    id: Number<u64>,
    question: String,
    #[serde(default)]
    options: Vec<String>,
    #[serde(alias = "answers")]
    answer_id: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Event {
    label: Option<String>,
    label_id: Option<Number<u64>>,
}

impl Video {
    fn events(&self, dataset: Dataset) -> &[Event] {
        match dataset {
            Dataset::ActionLocalisation => &self.action_localisation,
            Dataset::SoundLocalisation => &self.sound_localisation,
            _ => &[],
        }
    }

    /// The ids and the request of each item, and whether it has truth.
    fn items(
        &self,
        dataset: Dataset,
        classes: &Classes,
        source: &Path,
        id: &str,
    ) -> Result<Vec<(Vec<u64>, Request, bool)>> {
        let ask = |question: &Question| {
            let (text, options) = (question.question.clone(), question.options.clone());
            let request =
                Request::Ask(crate::Question { text, options, ground: dataset == Dataset::GroundedQa });
            (vec![question.id.0], request, question.answer_id.is_some())
        };
        let (mut ids, mut boxes, mut points, mut has_truth) = (Vec::new(), Vec::new(), Vec::new(), false);
        match dataset {
            Dataset::McQa => return Ok(self.mc_question.iter().map(ask).collect()),
            Dataset::GroundedQa => return Ok(self.grounded_question.iter().map(ask).collect()),
            Dataset::ObjectTracking => {
                for track in &self.object_tracking {
                    let truth = track.boxes(source, id)?;
                    ids.push(track.id.0);
                    boxes.extend(
                        truth
                            .first_key_value()
                            .map(|(&frame, corners)| (frame as usize, corners.map(|at| at as f32))),
                    );
                    has_truth |= truth.len() > 1;
                }
            }
            Dataset::PointTracking => {
                for track in &self.point_tracking {
                    let ((frame, [y, x]), truth) = track.query_and_truth(source, id)?;
                    ids.push(track.id.0);
                    points.push((frame as usize, [x as f32, y as f32]));
                    has_truth |= !truth.is_empty();
                }
            }
            _ => {
                let sense = if dataset == Dataset::SoundLocalisation { Sense::Sound } else { Sense::Sight };
                let request = Request::Locate { names: classes.values().cloned().collect(), sense };
                return Ok(vec![(
                    classes.keys().copied().collect(),
                    request,
                    !self.events(dataset).is_empty(),
                )]);
            }
        }
        // A video's tracks are followed together, so that each frame is read and encoded once.
        Ok(Vec::from_iter((!ids.is_empty()).then_some((ids, Request::Track { boxes, points }, has_truth))))
    }
}

impl Task {
    /// `classes` stand in for those that the whole file names.
    pub fn agenda(&self, root: &Path, split: Option<&str>, classes: Option<Classes>) -> Result<TaskSplit> {
        let (split, source) = files::one(self.key, root, split)?;
        let videos = videos::<Video>(&source)?;
        let events = videos.iter().flat_map(|(_, video)| video.events(self.dataset));
        let class = |event: &Event| Some((event.label_id?.0, event.label.clone()?));
        let classes = classes.unwrap_or_else(|| events.filter_map(class).collect());
        if self.dataset.is_localisation() && classes.is_empty() {
            return Err(Error::in_file(&source, "names no classes; list them with --classes"));
        }
        let (media, part) = (Media::around(&source, &split), files::part(&split));
        let cuts = if self.dataset == Dataset::McQa { media.cuts(&split)? } else { Some(BTreeMap::new()) };
        let is_cup_game = |(_, video): &(_, Video)| video.metadata.is_cup_game.is_some_and(Flag::is_set);
        let has_cut_file = ["train", "valid"].contains(&part.as_str()) && !files::is_unified(&split);
        let is_needed = has_cut_file && videos.iter().any(is_cup_game);
        let uncut = (cuts.is_none() && part != "test")
            .then(|| MissingCuts { file: media::cuts_name(&split), is_needed });
        let cuts = cuts.unwrap_or_default();
        let (mut asked, mut has_truth) = (Vec::new(), false);
        for (id, video) in &videos {
            names::check(&source, "video", id)?;
            let mut job = media.job(id);
            if let Some(Number(frame)) = cuts.get(id).filter(|cut| cut.0 > 0.0) {
                let rate = video.metadata.frame_rate.filter(|&rate| rate > 0.0);
                let rate = rate.ok_or_else(|| {
                    Error::in_file(&source, format!("{id:?} has no frame_rate to be cut by"))
                })?;
                job.to_s = Some((frame - 0.5) / rate);
            }
            for (ids, request, is_answered) in video.items(self.dataset, &classes, &source, id)? {
                asked.push(Asked { video: id.clone(), ids, request, job: job.clone() });
                has_truth |= is_answered;
            }
        }
        if asked.is_empty() {
            return Err(Error::in_file(&source, format!("has no {} items", self.key)));
        }
        Ok(TaskSplit { has_truth: has_truth && part != "test", split, asked, classes, uncut })
    }
}

/// A user's table with the columns `id` and `name`.
pub fn read_classes(path: &Path) -> Result<Classes> {
    let ((sheet, [id, name]), mut classes) = (Sheet::read(path, ["id", "name"])?, Classes::new());
    sheet.check_whole(path, name)?;
    for (line, cells) in &sheet.rows {
        let id = cells[id]
            .parse()
            .ok()
            .map(|Number(id)| id)
            .filter(|id| !classes.contains_key(id) && !cells[name].is_empty());
        let fault =
            || Error::in_file(path, format!("line {line} needs a name, and a whole number of its own as id"));
        classes.insert(id.ok_or_else(fault)?, cells[name].clone());
    }
    if classes.is_empty() { Err(Error::in_file(path, "has no rows below its header")) } else { Ok(classes) }
}
