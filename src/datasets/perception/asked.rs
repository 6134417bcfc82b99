//! What an annotation file asks about each video. Of its truth, only whether there is any is kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::object_tracking::TrueTrack;
use super::{Task, files, point_tracking, videos};
use crate::datasets::json::{self, Number};
use crate::datasets::run::Request;
use crate::datasets::segmentation::names;
use crate::datasets::sheet::Sheet;
use crate::datasets::{Dataset, splits};
use crate::tasks::Job;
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
pub struct Agenda {
    pub split: String,
    pub asked: Vec<Asked>,
    pub classes: Classes,
    pub has_truth: bool,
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
    label: String,
    label_id: Number<u64>,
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
    pub fn agenda(&self, root: &Path, split: Option<&str>, classes: Option<Classes>) -> Result<Agenda> {
        let (split, source) = files::one(self.key, root, split)?;
        let videos = videos::<Video>(&source)?;
        let events = videos.iter().flat_map(|(_, video)| video.events(self.dataset));
        let classes =
            classes.unwrap_or_else(|| events.map(|event| (event.label_id.0, event.label.clone())).collect());
        if self.dataset.is_localisation() && classes.is_empty() {
            return Err(Error::in_file(&source, "names no classes; list them with --classes"));
        }
        let folders: Vec<_> = source
            .ancestors()
            .skip(1)
            .take(2)
            .flat_map(|at| [at.join(splits::plain(&split)), at.to_owned()])
            .collect();
        let cuts = files::beside(&folders, &[""], &format!("cut_frame_mapping_{split}.json"))
            .filter(|_| self.dataset == Dataset::McQa);
        let cuts: BTreeMap<String, Number<f64>> =
            cuts.map_or(Ok(BTreeMap::new()), |path| json::read(&path))?;
        let (mut asked, mut has_truth) = (Vec::new(), false);
        for (id, video) in &videos {
            names::check(&source, "video", id)?;
            let name = format!("{id}.mp4");
            let path = files::beside(&folders, &["videos", ""], &name);
            let mut job =
                Job::new(path.unwrap_or_else(|| source.with_file_name("videos").join(name)), PathBuf::new());
            job.audio = files::beside(&folders, &["audios", "videos", ""], &format!("{id}.wav"));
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
        Ok(Agenda { has_truth: has_truth && splits::plain(&split) != "test", split, asked, classes })
    }
}

/// A user's table with the columns `id` and `name`.
pub fn read_classes(path: &Path) -> Result<Classes> {
    let ((sheet, [id, name]), mut classes) = (Sheet::read(path, ["id", "name"])?, Classes::new());
    for (line, cells) in &sheet.rows {
        let id = cells[id].parse().ok().filter(|id| !classes.contains_key(id) && !cells[name].is_empty());
        let fault =
            || Error::in_file(path, format!("line {line} needs a name, and a whole number of its own as id"));
        classes.insert(id.ok_or_else(fault)?, cells[name].clone());
    }
    if classes.is_empty() { Err(Error::in_file(path, "has no rows below its header")) } else { Ok(classes) }
}
