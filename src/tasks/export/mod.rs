//! `export`: a finished result, written for other programs.

mod annotations;
mod pictures;

use std::fs;
use std::path::{Path, PathBuf};

use super::{Object, Recording};
use crate::geometry::Mask;
use crate::ids::ObjectId;
use crate::media::Coding;
use crate::progress::Progress;
use crate::store::{self, Scratch};
use crate::{Error, Result};

const MOST_FEATHER: f32 = 50.0;

#[derive(Clone, Copy, PartialEq)]
pub enum ExportFormat {
    Coco,
    Mot,
    Matte,
    Rgba,
    Prores,
}

/// Each field is the flag of its name.
pub struct Export {
    pub format: ExportFormat,
    pub output: PathBuf,
    pub objects: Vec<ObjectId>,
    pub feather: f32,
    pub force: bool,
}

/// An export under way.
struct Source<'a> {
    export: &'a Export,
    recording: &'a Recording,
    progress: &'a Progress,
}

impl Source<'_> {
    fn is_wanted(&self, object: &Object) -> bool {
        self.export.objects.is_empty() || self.export.objects.contains(&object.id)
    }

    /// Each frame, with the wanted objects that are seen on it.
    fn each_frame(&self, mut take: impl FnMut(usize, Vec<(&Object, Mask)>) -> Result<()>) -> Result<()> {
        self.recording.each_frame("exporting", self.progress, |frame, mut masks| {
            masks.retain(|(object, mask)| self.is_wanted(object) && !mask.is_empty());
            take(frame, masks)
        })
    }
}

impl Export {
    fn coding(&self) -> Result<Coding> {
        match (self.format, self.output.extension().unwrap_or_default().to_ascii_lowercase().to_str()) {
            (_, Some("mov")) => Ok(Coding::ProRes),
            (ExportFormat::Matte, Some("mp4")) => Ok(Coding::Mp4),
            (ExportFormat::Matte, _) => {
                Err(Error::in_file(&self.output, "a matte's name must end in .mp4 or .mov"))
            }
            _ => Err(Error::in_file(&self.output, "a ProRes file's name must end in .mov")),
        }
    }

    /// Where the output really goes, unless something would be lost there.
    fn destination(&self, recording: &Recording) -> Result<PathBuf> {
        let (path, real, job) = (&self.output, store::resolve(&self.output), &recording.job);
        let holds = |input: &&PathBuf| input.canonicalize().is_ok_and(|input| real.starts_with(input));
        if let Some(input) = [&job.folder, &job.video].into_iter().chain(&job.audio).find(holds) {
            return Err(Error::in_file(
                path,
                format!("would change {}; export somewhere else", input.display()),
            ));
        }
        let is_empty_folder = real.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if self.format != ExportFormat::Rgba {
            store::check_destination(path, self.force, |_| false)?;
        } else if real.symlink_metadata().is_ok() && !is_empty_folder {
            return Err(Error::in_file(path, "is not a new or empty folder"));
        }
        Ok(real)
    }

    /// The output appears whole or not at all. Gives what the user should know about it.
    pub fn write(&self, recording: &Recording, progress: &Progress) -> Result<Vec<String>> {
        if !(0.0..=MOST_FEATHER).contains(&self.feather) {
            return Err(Error::input(format!("--feather must be a number from 0 to {MOST_FEATHER}")));
        }
        self.objects.iter().try_for_each(|&id| recording.object(id).map(drop))?;
        let parent = self.destination(recording)?.with_file_name("");
        fs::create_dir_all(&parent).map_err(|cause| Error::in_file(&parent, cause))?;
        let scratch = Scratch::inside(&parent)?;
        let (draft, source): (&Path, _) =
            (&scratch.path().join("draft"), Source { export: self, recording, progress });
        let mut warnings = Vec::new();
        match self.format {
            ExportFormat::Coco => source.coco(draft)?,
            ExportFormat::Mot => source.mot(draft)?,
            ExportFormat::Rgba => source.images(draft)?,
            ExportFormat::Matte | ExportFormat::Prores => warnings = source.movie(draft, self.coding()?)?,
        }
        // Asked again, since a long export leaves time to save something there.
        store::install(draft, &self.destination(recording)?)?;
        if recording.outcome.objects.is_empty() {
            warnings.push("the result has no objects".into());
        }
        Ok(warnings)
    }
}
