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
use crate::store::FileContext;
use crate::tasks::{Object, Recording};
use crate::{Error, Result};

const JPEG_QUALITY: u8 = 95;
/// Masks of two results that overlap this much are of one object.
const SAME_OBJECT: f64 = 0.8;
/// One in this many videos, or of the only video's frames, is kept for validation.
const HELD_OUT: usize = 5;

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
    /// Whether it is for validation.
    is_held_out: bool,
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

    /// Gives each image to `take`, with its JPEG file if the export has images.
    fn each_image(&self, mut take: impl FnMut(LabelledImage, Option<Vec<u8>>) -> Result<()>) -> Result<()> {
        let is_saved = self.export.has_images();
        let (videos, is_one) = (self.videos(), self.recordings.len() == 1);
        let total: usize = videos.iter().map(|results| self.frames(results).len()).sum();
        let mut stage = self.progress.stage("exporting", Unit::Frames, total as u64);
        let (mut images, mut tracks) = (0, 0);
        for (number, results) in (1..).zip(&videos) {
            let (first, frames) = (results[0], self.frames(results));
            // Only frames that are files have names of their own, so a video file need not be at hand.
            let is_needed = is_saved || first.outcome.video.duration_s.is_none();
            let video = is_needed.then(|| first.open(self.progress)).transpose()?.map(|opened| opened.0);
            let mut pictures = video.as_ref().filter(|_| is_saved).map(|video| video.read(frames.clone()));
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
            // Neighbouring frames are near copies, so none is held out from among those that are trained on.
            let first_held_out = match videos.len() {
                1 => (frames.len() - frames.len().div_ceil(HELD_OUT)).max(1),
                count if (count - number).is_multiple_of(HELD_OUT) => 0,
                _ => frames.len(),
            };
            for (position, frame) in frames.into_iter().enumerate() {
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
                let file_name = prefix.clone() + &file_name(video.as_ref(), frame, is_saved);
                let mut jpeg = None;
                if let Some(pictures) = &mut pictures {
                    let picture = pictures.next().ok_or_else(|| Error::failed("no frame was decoded"))??;
                    JpegEncoder::new_with_quality(jpeg.insert(Vec::new()), JPEG_QUALITY)
                        .encode_image(&picture.image)
                        .writing(&self.export.output)?;
                }
                images += 1;
                let id = if is_one { frame } else { images };
                let is_held_out = position >= first_held_out;
                take(LabelledImage { id, file_name, size: first.size(), is_held_out, annotations }, jpeg)?;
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
    /// Writes one file of the draft, and makes its folder.
    fn save(&self, path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
        fs::create_dir_all(path.with_file_name(""))
            .and_then(|()| fs::write(path, bytes))
            .writing(&self.output)
    }

    /// One file, or with `images` the folder that CVAT imports.
    pub(super) fn coco(&self, recordings: &[Recording], draft: &Path, progress: &Progress) -> Result<()> {
        let labelling = Labelling::new(self, recordings, progress);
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
        labelling.each_image(|image, jpeg| {
            if let Some(jpeg) = jpeg {
                self.save(&draft.join("images/default").join(&image.file_name), jpeg)?;
            }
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

    /// Gives a warning if there is too little to split.
    pub(super) fn yolo(
        &self,
        recordings: &[Recording],
        draft: &Path,
        progress: &Progress,
    ) -> Result<Option<String>> {
        let labelling = Labelling::new(self, recordings, progress);
        let mut is_split = false;
        labelling.each_image(|image, jpeg| {
            is_split |= image.is_held_out;
            let part = Path::new(if image.is_held_out { "val" } else { "train" }).join(&image.file_name);
            self.save(&draft.join("images").join(&part), jpeg.unwrap_or_default())?;
            let (width, height) = (image.size.width as f32, image.size.height as f32);
            let line = |Annotation { class, mask, .. }: &Annotation| {
                let corners =
                    polygon(mask).into_iter().map(|(x, y)| format!(" {:.6} {:.6}", x / width, y / height));
                format!("{class}{}\n", String::from_iter(corners))
            };
            let text = String::from_iter(image.annotations.iter().map(line));
            self.save(&draft.join("labels").join(part).with_extension("txt"), text)
        })?;
        let names = Vec::from_iter(labelling.classes.iter().map(|name| yaml_text(name))).join(", ");
        let val = if is_split { "val" } else { "train" };
        self.save(
            &draft.join("data.yaml"),
            format!("train: images/train\nval: images/{val}\nnames: [{names}]\n"),
        )?;
        Ok((!is_split).then(|| "there is only one image, so val is the same as train".into()))
    }
}
