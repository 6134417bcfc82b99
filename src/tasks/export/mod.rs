//! `export`: a finished result, written for other programs.

mod annotations;
mod pictures;

use std::fs;
use std::path::{Path, PathBuf};

use super::{Object, Recording};
use crate::geometry::Mask;
use crate::media::Coding;
use crate::progress::Progress;
use crate::store::{self, FileContext};
use crate::{Error, Result};

const MOST_FEATHER: f32 = 50.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// COCO-style JSON, with an image for each frame and masks as RLE
    Coco,
    /// MOTChallenge CSV of boxes
    Mot,
    /// White on black, as .mp4 (H.264) or .mov (ProRes)
    Matte,
    /// A folder of PNGs in which all but the objects is transparent
    Rgba,
    /// The same as one ProRes 4444 .mov
    Prores,
}

#[derive(clap::Args)]
pub struct Export {
    /// What to write
    #[arg(long, value_enum, ignore_case = true)]
    format: Form,
    /// The file to write; for rgba, the folder
    #[arg(long, short, value_name = "PATH")]
    pub output: PathBuf,
    /// The ids of the objects to include [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    objects: Vec<usize>,
    /// How soft edges are: the radius of their blur in pixels, 0 for hard ones
    #[arg(long, value_name = "PX", default_value_t = 1.5)]
    feather: f32,
    /// Replace the file if there is one
    #[arg(long)]
    force: bool,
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
            (Form::Matte, Some("mp4")) => Ok(Coding::Mp4),
            (Form::Matte, _) => Err(Error::in_file(&self.output, "a matte's name must end in .mp4 or .mov")),
            _ => Err(Error::in_file(&self.output, "a ProRes file's name must end in .mov")),
        }
    }

    /// Makes the folder in which the output will be, unless something would be lost.
    fn claim(&self, recording: &Recording) -> Result<PathBuf> {
        let (path, job) = (&self.output, &recording.job);
        let whole = std::path::absolute(path).map_err(|cause| Error::in_file(path, cause))?;
        let real = whole.ancestors().find_map(|part| part.canonicalize().ok()).unwrap_or_default();
        let holds = |input: &&PathBuf| input.canonicalize().is_ok_and(|input| real.starts_with(input));
        if let Some(input) = [&job.folder, &job.video].into_iter().chain(&job.audio).find(holds) {
            return Err(Error::in_file(
                path,
                format!("would change {}; export somewhere else", input.display()),
            ));
        }
        let is_empty_folder = path.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let objection = match self.format {
            _ if path.symlink_metadata().is_err() => None,
            Form::Rgba => (!is_empty_folder).then_some("is not a new or empty folder"),
            _ if !path.is_file() => Some("is not a plain file"),
            _ => (!self.force).then_some("is already there; --force replaces it"),
        };
        objection.map_or(Ok(()), |objection| Err(Error::in_file(path, objection)))?;
        let parent = whole.parent().unwrap_or(&whole);
        fs::create_dir_all(parent).map_err(|cause| Error::in_file(parent, cause))?;
        Ok(parent.to_owned())
    }

    /// The output appears whole or not at all. Gives what the user should know about it.
    pub fn write(&self, recording: &Recording, progress: &Progress) -> Result<Vec<String>> {
        if !(0.0..=MOST_FEATHER).contains(&self.feather) {
            return Err(Error::input(format!("--feather must be a number from 0 to {MOST_FEATHER}")));
        }
        self.objects.iter().try_for_each(|&id| recording.object(id).map(drop))?;
        let parent = self.claim(recording)?;
        let scratch = tempfile::Builder::new().prefix(".export-").tempdir_in(&parent).writing(&parent)?;
        let (draft, source): (&Path, _) =
            (&scratch.path().join("draft"), Source { export: self, recording, progress });
        let mut warnings = Vec::new();
        match self.format {
            Form::Coco => source.coco(draft)?,
            Form::Mot => source.mot(draft)?,
            Form::Rgba => source.images(draft)?,
            Form::Matte | Form::Prores => warnings = source.movie(draft, self.coding()?)?,
        }
        store::install(draft, &self.output)?;
        if recording.outcome.objects.is_empty() {
            warnings.push("the result has no objects".into());
        }
        Ok(warnings)
    }
}
