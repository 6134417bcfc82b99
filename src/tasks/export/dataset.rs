//! One result or many as labelled images, in COCO's or YOLO's layout.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use image::codecs::jpeg::JpegEncoder;
use serde_json::json;

use super::Export;
use super::classes::class_name;
use super::polygon::polygon;
use super::regions::extent;
use crate::geometry::{Mask, Rle, Size};
use crate::media::Video;
use crate::progress::{Progress, Unit};
use crate::store::{self, FileContext};
use crate::tasks::{Object, Recording};
use crate::{Error, Result};

const JPEG_QUALITY: u8 = 95;
/// Masks of two results that overlap this much are of one object.
const SAME_OBJECT: f64 = 0.8;

/// One object on one image.
struct Annotation {
    /// Its position among the classes.
    class: usize,
    track: usize,
    score: f32,
    mask: Mask,
}

struct LabelledImage {
    id: usize,
    file_name: String,
    size: Size,
    annotations: Vec<Annotation>,
}

/// A label that a person gave stays as it was typed.
fn class_of(recording: &Recording, object: &Object) -> String {
    if recording.is_named_by_user(object) { object.label.clone() } else { class_name(&object.label) }
}

/// A dataset that is being written.
struct Labelling<'a> {
    export: &'a Export,
    recordings: &'a [Recording],
    progress: &'a Progress,
    /// In alphabetical order.
    classes: Vec<String>,
}

impl<'a> Labelling<'a> {
    fn new(export: &'a Export, recordings: &'a [Recording], progress: &'a Progress) -> Self {
        let names = recordings.iter().flat_map(|it| export.objects_of(it).map(|object| class_of(it, object)));
        Self { export, recordings, progress, classes: Vec::from_iter(BTreeSet::from_iter(names)) }
    }

    /// The results by video. A trainer takes what has no label for background, so they share their images.
    fn videos(&self) -> Vec<Vec<&Recording>> {
        let mut videos = BTreeMap::<_, Vec<_>>::new();
        self.recordings.iter().for_each(|it| videos.entry(&it.video_key).or_default().push(it));
        let mut videos = Vec::from_iter(videos.into_values());
        videos.sort_by_key(|results| &results[0].job.video);
        videos
    }

    fn frames(&self, results: &[&Recording]) -> Vec<usize> {
        let all = BTreeSet::from_iter(results.iter().flat_map(|it| it.frames()));
        all.into_iter().step_by(self.export.every).collect()
    }

    /// Gives each image to `take`, and saves it in `folder` if there is one.
    fn each_image(
        &self,
        folder: Option<&Path>,
        mut take: impl FnMut(LabelledImage) -> Result<()>,
    ) -> Result<()> {
        let (videos, is_one) = (self.videos(), self.recordings.len() == 1);
        let total: usize = videos.iter().map(|results| self.frames(results).len()).sum();
        let mut stage = self.progress.stage("exporting", Unit::Frames, total as u64);
        let (mut images, mut tracks) = (0, 0);
        folder.into_iter().try_for_each(|folder| fs::create_dir_all(folder).writing(folder))?;
        for (number, results) in (1..).zip(&videos) {
            let (first, frames) = (results[0], self.frames(results));
            // Only frames that are files have names of their own, so a video file need not be at hand.
            let is_needed = folder.is_some() || first.outcome.video.duration_s.is_none();
            let video = is_needed.then(|| first.open(self.progress)).transpose()?.map(|opened| opened.0);
            let mut pictures = folder.and(video.as_ref()).map(|video| video.read(frames.clone()));
            let stem = first.job.video.file_stem().unwrap_or_default().to_string_lossy();
            let prefix = if is_one { String::new() } else { format!("{number}-{stem:.40}-") };
            let mut readers = Vec::new();
            for recording in results {
                let class = |object| self.classes.binary_search(&class_of(recording, object)).ok();
                let wanted = self.export.objects_of(recording);
                let labels = wanted.filter_map(|it| Some((it.id, (class(it)?, tracks + it.id))));
                readers.push((recording.frames(), recording.masks()?, BTreeMap::from_iter(labels)));
                tracks += recording.outcome.objects.last().map_or(0, |object| object.id);
            }
            for frame in frames {
                let mut annotations = Vec::<Annotation>::new();
                for (_, rows, labels) in readers.iter_mut().filter(|reader| reader.0.contains(&frame)) {
                    let row = rows.find(|row| !row.as_ref().is_ok_and(|(at, _)| *at < frame)).transpose()?;
                    let of_others = annotations.len();
                    for (object, mask) in row.into_iter().flat_map(|(_, masks)| masks) {
                        let is_known =
                            annotations[..of_others].iter().any(|it| it.mask.iou(&mask) >= SAME_OBJECT);
                        if let Some(&(class, track)) =
                            labels.get(&object.id).filter(|_| !is_known && !mask.is_empty())
                        {
                            annotations.push(Annotation { class, track, score: object.score, mask });
                        }
                    }
                }
                let file_name = prefix.clone() + &file_name(video.as_ref(), frame, folder.is_some());
                if let (Some(folder), Some(pictures)) = (folder, &mut pictures) {
                    let picture = pictures.next().ok_or_else(|| Error::failed("no frame was decoded"))??;
                    let (output, mut jpeg) = (&self.export.output, Vec::new());
                    JpegEncoder::new_with_quality(&mut jpeg, JPEG_QUALITY)
                        .encode_image(&picture.image)
                        .writing(output)?;
                    fs::write(folder.join(&file_name), jpeg).writing(output)?;
                }
                images += 1;
                let id = if is_one { frame } else { images };
                take(LabelledImage { id, file_name, size: first.size(), annotations })?;
                stage.advance(1)?;
            }
        }
        Ok(())
    }
}

fn file_name(video: Option<&Video>, frame: usize, is_saved: bool) -> String {
    match video {
        Some(video) if is_saved => format!("{}.jpg", video.frame_name(frame)),
        _ => {
            let own = video.and_then(|video| video.frame_file(frame)?.file_name());
            own.map_or(format!("{frame:05}.png"), |name| name.to_string_lossy().into_owned())
        }
    }
}

/// In double quotes and ASCII, which every YAML reader takes as text.
fn yaml_text(text: &str) -> String {
    let escaped = |letter: char| match letter {
        ' '..='~' if !"\"\\".contains(letter) => letter.to_string(),
        _ => format!("\\U{:08x}", u32::from(letter)),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escaped)))
}

impl Export {
    /// One file, or with `images` the folder that CVAT imports.
    pub(super) fn coco(&self, recordings: &[Recording], draft: &Path, progress: &Progress) -> Result<()> {
        let labelling = Labelling::new(self, recordings, progress);
        let folder = self.images.then(|| draft.join("images/default"));
        let path = &if self.images { draft.join("annotations/instances_default.json") } else { draft.into() };
        fs::create_dir_all(path.with_file_name("")).writing(&self.output)?;
        let mut file = BufWriter::new(File::create(path).writing(&self.output)?);
        let mut put = |text: String| file.write_all(text.as_bytes()).writing(&self.output);

        let categories = (1..).zip(&labelling.classes).map(|(id, name)| json!({ "id": id, "name": name }));
        put(format!(
            "{{\"info\":{{}},\"categories\":{},\n\"annotations\":[",
            json!(Vec::from_iter(categories))
        ))?;
        let (mut id, mut images) = (0, Vec::new());
        labelling.each_image(folder.as_deref(), |image| {
            let (name, Size { width, height }) = (image.file_name, image.size);
            images.push(
                json!({ "id": image.id, "file_name": name, "width": width, "height": height }).to_string(),
            );
            image.annotations.iter().try_for_each(|Annotation { class, track, score, mask }| {
                id += 1;
                let annotation = json!({
                    "id": id,
                    "image_id": image.id,
                    "category_id": class + 1,
                    "track_id": track,
                    "segmentation": Rle::encode(mask),
                    "area": mask.area(),
                    "bbox": extent(mask),
                    "iscrowd": 0,
                    "score": score,
                });
                put(format!("{}\n{annotation}", if id == 1 { "" } else { "," }))
            })
        })?;
        put(format!("],\n\"images\":[\n{}]}}\n", images.join(",\n")))?;
        file.flush().writing(&self.output)
    }

    pub(super) fn yolo(&self, recordings: &[Recording], draft: &Path, progress: &Progress) -> Result<()> {
        let (labelling, labels) = (Labelling::new(self, recordings, progress), draft.join("labels/train"));
        fs::create_dir_all(&labels).writing(&self.output)?;
        labelling.each_image(Some(&draft.join("images/train")), |image| {
            let (width, height) = (image.size.width as f32, image.size.height as f32);
            let line = |Annotation { class, mask, .. }: &Annotation| {
                let corners =
                    polygon(mask).into_iter().map(|(x, y)| format!(" {:.6} {:.6}", x / width, y / height));
                format!("{class}{}\n", String::from_iter(corners))
            };
            let text = String::from_iter(image.annotations.iter().map(line));
            fs::write(labels.join(image.file_name).with_extension("txt"), text).writing(&self.output)
        })?;
        let names = Vec::from_iter(labelling.classes.iter().map(|name| yaml_text(name))).join(", ");
        let advice = "# Frames of one video are alike, so for honest scores point val at other videos.";
        let text = format!("train: images/train\n{advice}\nval: images/train\nnames: [{names}]\n");
        store::write_atomic(&draft.join("data.yaml"), text)
    }
}
