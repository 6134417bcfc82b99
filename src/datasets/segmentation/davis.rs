//! Ref-DAVIS17's two layouts: DAVIS with four annotators' sentences, or a copy shaped like Ref-YouTube-VOS.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Item, Split, names, with_name, youtube_vos};
use crate::datasets::splits::{entries, name_of};
use crate::datasets::{Dataset, json};
use crate::{Error, Result};

pub const EXPECTED: &str =
    "DAVIS/ImageSets/2017/val.txt and davis_text_annotations/, or valid/ and meta_expressions/valid/";
pub const ANNOTATORS: [&str; 4] = ["annot1", "annot1_full_video", "annot2", "annot2_full_video"];
/// Beside a sequence's pictures, lists the objects that they lack because their items did not finish.
pub const UNFINISHED: &str = "unfinished.json";
const VERSION: &str = "2017";
const FPS: f64 = 24.0;
const LISTS: [(&str, &str); 2] = [("train", "ImageSets/2017/train.txt"), ("valid", "ImageSets/2017/val.txt")];

/// The folder of one annotator's pictures of a sequence, among the predictions.
pub fn prediction_folder(annotator: usize, sequence: &str) -> String {
    format!("anno_{annotator}/{sequence}")
}

/// The DAVIS folder and the folder of sentences, if `root` is laid out as released.
fn as_released(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let davis = [root.join("DAVIS"), root.to_owned()].into_iter().find(|at| at.join("ImageSets").is_dir())?;
    let name = "davis_text_annotations";
    let places = [davis.join(name), with_name(&davis).ok()?.with_file_name(name)];
    Some((davis, places.into_iter().find(|at| at.is_dir())?))
}

pub fn splits(root: &Path) -> Result<Vec<String>> {
    let Some((davis, _)) = as_released(root) else { return youtube_vos::splits(root) };
    Ok(LISTS
        .iter()
        .filter(|(_, list)| davis.join(list).is_file())
        .map(|&(name, _)| name.to_owned())
        .collect())
}

pub fn read(root: &Path, name: &str) -> Result<Split> {
    match as_released(root).zip(LISTS.into_iter().find(|list| list.0 == name)) {
        Some(((davis, texts), (_, list))) => read_released(&davis, &texts, name, davis.join(list)),
        None => read_converted(root, name),
    }
}

fn read_converted(root: &Path, name: &str) -> Result<Split> {
    let mut split = youtube_vos::read_listed(root, name, FPS)?;
    for item in &mut split.items {
        let id = name_of(Path::new(&item.prediction));
        let number: u16 = id.parse().map_err(|_| {
            Error::in_file(
                &split.source,
                format!("the expression id {id:?} is not 4 × object position + annotator"),
            )
        })?;
        item.prediction = prediction_folder(usize::from(number) % ANNOTATORS.len(), &item.video_id);
        item.targets.get_or_insert_with(|| vec![u64::from(number) / ANNOTATORS.len() as u64 + 1]);
    }
    Ok(Split { dataset: Dataset::RefDavis17, version: VERSION, has_truth: split.truth.is_dir(), ..split })
}

fn read_released(davis: &Path, texts: &Path, name: &str, source: PathBuf) -> Result<Split> {
    let files = ANNOTATORS.map(|annotator| texts.join(format!("Davis17_{annotator}.txt")));
    let mut sentences = BTreeMap::<String, BTreeMap<(u64, usize), String>>::new();
    for (annotator, file) in files.iter().enumerate() {
        for (sequence, object, text) in read_sentences(file, annotator >= 2)? {
            sentences.entry(sequence).or_default().insert((object, annotator), text);
        }
    }
    let truth = davis.join("Annotations_unsupervised/480p");
    let mut items = Vec::new();
    for sequence in json::read_text(&source)?.lines().map(str::trim).filter(|line| !line.is_empty()) {
        names::check(&source, "sequence", sequence)?;
        let sentences = sentences.remove(sequence).ok_or_else(|| {
            Error::in_file(&source, format!("{sequence:?} is listed twice, or no annotator describes it"))
        })?;
        let frames_folder = davis.join("JPEGImages/480p").join(sequence);
        // Scoring needs no photographs, so the masks can name the frames too.
        let masks = truth.join(sequence);
        let frame_stems =
            stems(if !frames_folder.is_dir() && masks.is_dir() { &masks } else { &frames_folder })?;
        let mut objects: Vec<_> = sentences.keys().map(|key| key.0).collect();
        objects.dedup();
        items.extend(sentences.into_iter().map(|((object, annotator), text)| Item {
            id: format!(
                "{sequence}_{}",
                ANNOTATORS.len() * objects.partition_point(|&o| o < object) + annotator
            ),
            video_id: sequence.to_owned(),
            frames_folder: frames_folder.clone(),
            frame_stems: frame_stems.clone(),
            audio: None,
            fps: Some(FPS),
            text,
            prediction: prediction_folder(annotator, sequence),
            targets: Some(vec![object]),
        }));
    }
    let (dataset, has_truth) = (Dataset::RefDavis17, truth.is_dir());
    Ok(Split { dataset, name: name.to_owned(), version: VERSION, has_truth, items, source, truth })
}

/// Each line's sequence, object and sentence.
fn read_sentences(file: &Path, is_latin_1: bool) -> Result<Vec<(String, u64, String)>> {
    let text: String = if is_latin_1 {
        std::fs::read(file)
            .map_err(|cause| Error::in_file(file, cause))?
            .into_iter()
            .map(char::from)
            .collect()
    } else {
        json::read_text(file)?
    };
    let parse = |line: &str| {
        let (sequence, rest) = line.trim().split_once(char::is_whitespace)?;
        let (object, sentence) = rest.trim().split_once(char::is_whitespace)?;
        let sequence = match sequence {
            "clasic-car" => "classic-car",
            "dog-scale" => "dogs-scale",
            "motor-bike" => "motorbike",
            spelt_right => spelt_right,
        };
        Some((sequence.to_owned(), object.parse().ok()?, sentence.trim().trim_matches('"').trim().to_owned()))
    };
    let fault =
        |at: usize| Error::in_file(file, format!("line {} is not: sequence number \"sentence\"", at + 1));
    let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    lines.map(|(at, line)| parse(line).ok_or_else(|| fault(at))).collect()
}

fn stems(folder: &Path) -> Result<Vec<String>> {
    let is_picture = |path: &PathBuf| {
        path.extension()
            .is_some_and(|found| ["jpg", "png"].iter().any(|kind| found.eq_ignore_ascii_case(kind)))
    };
    let pictures = entries(folder)?.into_iter().filter(is_picture);
    let stems: Vec<_> = pictures.map(|path| name_of(&path.with_extension(""))).collect();
    if stems.is_empty() { Err(Error::in_file(folder, "holds no frames")) } else { Ok(stems) }
}
