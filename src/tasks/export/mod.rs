//! `export`: finished results, written for other programs.

mod classes;
mod dataset;
mod doubts;
mod mot;
mod pictures;
mod polygon;
mod regions;

use std::fs;
use std::path::PathBuf;

pub use self::doubts::listing;
use super::{Object, Recording};
use crate::geometry::Mask;
use crate::ids::ObjectId;
use crate::media::Coding;
use crate::progress::Progress;
use crate::store::{self, Scratch};
use crate::{Error, Result};

const MOST_FEATHER: f32 = 50.0;
const MOST_GROWTH: u32 = 500;
const LONGEST_BRIDGE: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum ExportFormat {
    Coco,
    Yolo,
    Mot,
    Blur,
    Pixelate,
    Matte,
    Rgba,
    Prores,
}

impl ExportFormat {
    pub fn is_labels(self) -> bool {
        matches!(self, Self::Coco | Self::Yolo | Self::Mot)
    }
}

/// Each field is the flag of its name.
pub struct Export {
    pub format: ExportFormat,
    pub output: PathBuf,
    pub objects: Vec<ObjectId>,
    pub feather: f32,
    pub grow: Option<u32>,
    pub bridge: Option<usize>,
    pub invert: bool,
    pub no_audio: bool,
    pub images: bool,
    pub every: usize,
    pub force: bool,
}

/// An export of one result under way.
struct Source<'a> {
    export: &'a Export,
    recording: &'a Recording,
    progress: &'a Progress,
}

impl Source<'_> {
    /// Each frame, with the masks of the wanted objects.
    fn each_frame(
        &self,
        stage: &str,
        mut take: impl FnMut(usize, Vec<(&Object, Mask)>) -> Result<()>,
    ) -> Result<()> {
        self.recording.each_frame(stage, self.progress, |frame, mut masks| {
            masks.retain(|(object, _)| self.export.is_wanted(object));
            take(frame, masks)
        })
    }
}

impl Export {
    fn is_wanted(&self, object: &Object) -> bool {
        self.objects.is_empty() || self.objects.contains(&object.id)
    }

    fn objects_of<'a>(&'a self, recording: &'a Recording) -> impl Iterator<Item = &'a Object> {
        recording.outcome.objects.iter().filter(|object| self.is_wanted(object))
    }

    fn has_images(&self) -> bool {
        self.format == ExportFormat::Yolo || self.images
    }

    fn coding(&self) -> Result<Coding> {
        match (self.format, self.output.extension().unwrap_or_default().to_ascii_lowercase().to_str()) {
            (_, Some("mov")) => Ok(Coding::ProRes),
            (ExportFormat::Prores, _) => {
                Err(Error::in_file(&self.output, "a ProRes file's name must end in .mov"))
            }
            (_, Some("mp4")) => Ok(Coding::Mp4),
            _ => Err(Error::in_file(&self.output, "a movie's name must end in .mp4 or .mov")),
        }
    }

    /// Refuses flags that are out of range, or that would do nothing.
    pub fn check(&self, is_run: bool) -> Result<()> {
        let is_dataset = matches!(self.format, ExportFormat::Coco | ExportFormat::Yolo);
        let reshapes = self.grow.is_some() || self.bridge.is_some() || self.invert;
        Err(Error::input(if !(0.0..=MOST_FEATHER).contains(&self.feather) {
            format!("--feather must be a number from 0 to {MOST_FEATHER}")
        } else if self.grow > Some(MOST_GROWTH) {
            format!("--grow must be at most {MOST_GROWTH}")
        } else if self.bridge > Some(LONGEST_BRIDGE) {
            format!("--bridge must be at most {LONGEST_BRIDGE}")
        } else if self.every == 0 {
            "--every must be at least 1".into()
        } else if !is_dataset && (self.every > 1 || self.images) {
            "--every and --images are for coco and yolo".into()
        } else if reshapes && self.format.is_labels() {
            "--grow, --bridge and --invert are for pictures, not for labels".into()
        } else if is_run && !self.has_images() {
            "a run is exported as yolo, or as coco with --images; for the rest, name one of its items".into()
        } else if is_run && !self.objects.is_empty() {
            "--objects is for one result, not for a run".into()
        } else {
            return Ok(());
        }))
    }

    /// Where the output really goes, unless something would be lost there.
    fn destination(&self, recordings: &[Recording]) -> Result<PathBuf> {
        let (path, real) = (&self.output, store::resolve(&self.output));
        let holds = |input: &&PathBuf| input.canonicalize().is_ok_and(|input| real.starts_with(input));
        let jobs = recordings.iter().map(|recording| &recording.job);
        if let Some(input) =
            jobs.flat_map(|job| [&job.folder, &job.video].into_iter().chain(&job.audio)).find(holds)
        {
            return Err(Error::in_file(
                path,
                format!("would change {}; export somewhere else", input.display()),
            ));
        }
        let is_empty_folder = real.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if self.format != ExportFormat::Rgba && !self.has_images() {
            store::check_destination(path, self.force, |_| false)?;
        } else if real.symlink_metadata().is_ok() && !is_empty_folder {
            return Err(Error::in_file(path, "is not a new or empty folder"));
        }
        Ok(real)
    }

    /// Writes one result, or the items of a run, once [`check`](Self::check) has passed. The output appears
    /// whole or not at all. Gives what the user should know about it.
    pub fn write(&self, recordings: &[Recording], progress: &Progress) -> Result<Vec<String>> {
        let recording = recordings.first().ok_or_else(|| Error::input("there is no result to export"))?;
        self.objects.iter().try_for_each(|&id| recording.object(id).map(drop))?;
        let source = Source { export: self, recording, progress };
        source.refuse_incomplete_hiding()?;
        let parent = self.destination(recordings)?.with_file_name("");
        fs::create_dir_all(&parent).map_err(|cause| Error::in_file(&parent, cause))?;
        let scratch = Scratch::inside(&parent)?;
        let draft = &scratch.path().join("draft");
        let mut warnings = if recordings.len() == 1 { source.doubts()? } else { Vec::new() };
        match self.format {
            ExportFormat::Coco => self.coco(recordings, draft, progress)?,
            ExportFormat::Yolo => warnings.extend(self.yolo(recordings, draft, progress)?),
            ExportFormat::Mot => source.mot(draft)?,
            ExportFormat::Rgba => source.images(draft)?,
            ExportFormat::Blur | ExportFormat::Pixelate | ExportFormat::Matte | ExportFormat::Prores => {
                warnings.extend(source.movie(draft, self.coding()?)?)
            }
        }
        // Asked again, since a long export leaves time to save something there.
        store::install(draft, &self.destination(recordings)?)?;
        Ok(warnings)
    }
}
