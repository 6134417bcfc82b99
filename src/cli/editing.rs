//! `fix` and `export`: what can be done with a finished result.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgGroup, ArgMatches, Args};
use serde_json::json;

use super::tasks::{answer, parse_box, parse_mark};
use super::{Printout, display, moved, view};
use crate::progress::Progress;
use crate::runs::{RunFolder, Selected, Selection, update_run};
use crate::runtime::Device;
use crate::tasks::{Engine, Export, ExportFormat, Fix, Recording, Servers, Settings};
use crate::{Error, Result};

super::flags::enum_values! {
    ExportFormat {
        Coco "coco" "COCO-style JSON, with an image for each frame and masks as RLE",
        Yolo "yolo" "A folder of images, polygon labels and data.yaml, for Ultralytics",
        Mot "mot" "MOTChallenge CSV of boxes",
        Blur "blur" "The video with the objects blurred, as .mp4 (H.264) or .mov (ProRes)",
        Pixelate "pixelate" "The same with large pixels",
        Matte "matte" "White on black, as .mp4 (H.264) or .mov (ProRes)",
        Rgba "rgba" "A folder of PNGs in which all but the objects is transparent",
        Prores "prores" "The same as one ProRes 4444 .mov",
    }
}

type Click = (usize, usize, [f32; 2]);

#[derive(Args)]
struct Earlier {
    /// The folder of an earlier task
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Where the video is now, if it has moved
    #[arg(long, value_name = "VIDEO")]
    video: Option<PathBuf>,
}

impl Earlier {
    fn read(&self) -> Result<Recording> {
        let recording = Recording::read(&self.folder, self.video.as_deref())?;
        match moved::recall(&self.folder).filter(|_| self.video.is_none() && !recording.has_video()) {
            Some(video) => Recording::read(&self.folder, Some(&video)),
            None => Ok(recording),
        }
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("fixes").required(true).multiple(true))]
pub struct Fixes {
    #[command(flatten)]
    earlier: Earlier,
    /// Make an object of the result another candidate of the trace
    #[arg(long, group = "fixes", value_name = "OBJECT=CANDIDATE", value_parser = parse_pick)]
    pick: Vec<Fix>,
    /// Add a candidate of the trace as a new object
    #[arg(long, group = "fixes", value_name = "CANDIDATE")]
    add: Vec<usize>,
    /// Remove an object; the others keep their ids
    #[arg(long, group = "fixes", value_name = "OBJECT")]
    drop: Vec<usize>,
    /// Say where an object is on a frame; without OBJECT, add a new one
    #[arg(long = "box", group = "fixes", value_name = "[OBJECT=]FRAME:X1,Y1,X2,Y2", value_parser = parse_boxed)]
    boxes: Vec<Fix>,
    /// Add the region at a point to an object
    #[arg(long, group = "fixes", value_name = "OBJECT=FRAME:X,Y", value_parser = parse_click)]
    include: Vec<Click>,
    /// Take the region at a point from an object
    #[arg(long, group = "fixes", value_name = "OBJECT=FRAME:X,Y", value_parser = parse_click)]
    exclude: Vec<Click>,
    /// Name an object; without OBJECT, those that this fix adds
    #[arg(long, group = "fixes", value_name = "[OBJECT=]NAME")]
    label: Vec<String>,
    /// Also replace files of the result that were changed by hand
    #[arg(long)]
    force: bool,
    /// Where networks run
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = "Machine")]
    device: Device,
    #[command(flatten)]
    machine: super::flags::MachineFlags,
}

/// The number before `mark`, and the text after it.
fn numbered(text: &str, mark: char) -> Option<(usize, &str)> {
    let (number, rest) = text.split_once(mark)?;
    Some((number.trim().parse().ok()?, rest))
}

fn parse_pick(text: &str) -> Result<Fix, &'static str> {
    let parsed = numbered(text, '=')
        .and_then(|(object, rest)| Some(Fix::Pick { object, candidate: rest.trim().parse().ok()? }));
    parsed.ok_or("expected an object's id and a candidate's number, such as 1=3")
}

fn parse_boxed(text: &str) -> Result<Fix, &'static str> {
    let (object, rest) = numbered(text, '=').map_or((None, text), |(object, rest)| (Some(object), rest));
    parse_box(rest).map(|(frame, corners)| Fix::Box { object, frame, corners })
}

fn labelled(text: &str) -> Fix {
    let (object, label) = numbered(text, '=').map_or((None, text), |(object, rest)| (Some(object), rest));
    Fix::Label { object, label: label.to_owned() }
}

fn parse_click(text: &str) -> Result<Click, &'static str> {
    let parsed = numbered(text, '=')
        .and_then(|(object, rest)| parse_mark(rest).map(|(frame, point)| (object, frame, point)));
    parsed.ok_or("expected an object's id, a frame number and a pixel, such as 1=12:210,140")
}

impl Fixes {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let mut fixes = self.pick;
        fixes.extend(self.drop.into_iter().map(|object| Fix::Drop { object }));
        fixes.extend(self.add.into_iter().map(|candidate| Fix::Add { candidate }));
        fixes.extend(self.boxes);
        fixes.extend(self.include.into_iter().map(|(object, frame, point)| Fix::Include {
            object,
            frame,
            point,
        }));
        fixes.extend(self.exclude.into_iter().map(|(object, frame, point)| Fix::Exclude {
            object,
            frame,
            point,
        }));
        fixes.extend(self.label.iter().map(|text| labelled(text)));
        let recording = self.earlier.read()?.forced(self.force).with_painted(&progress)?;
        // The tracker is the task's own, and no language model is needed.
        let Settings { preset, tracker, every_frame, .. } = recording.settings.clone();
        let settings = Settings { preset, tracker, every_frame, device: self.device, ..Settings::default() };
        let engine = Engine::watched(settings, &Servers::default(), &self.machine.into(), progress.clone())?;
        let mut answer = answer(&engine.fix(&recording, &fixes)?, &self.earlier.folder)?;
        match update_run(&self.earlier.folder, &progress) {
            Ok(notes) => {
                answer.text.extend(notes.iter().map(|note| format!("\n{note}")));
                if let Err(error) = view::renew_item_page(&self.earlier.folder, &progress) {
                    answer.text += &format!("\nwarning: the page lacks its truth and score: {error}");
                }
            }
            Err(error) => {
                let advice = "the fix is saved, but its run is not up to date; repeat the run's command";
                answer.failure = Some(format!("{advice}: {error}"));
            }
        }
        Ok(answer)
    }
}

#[derive(Args)]
pub struct Exporting {
    #[command(flatten)]
    earlier: Earlier,
    /// What to write
    #[arg(long, value_enum, ignore_case = true)]
    format: ExportFormat,
    /// The file to write; for rgba, yolo and coco with images, the folder
    #[arg(long, short, value_name = "PATH")]
    output: PathBuf,
    /// The ids of the objects to include [default: all]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    objects: Vec<usize>,
    /// How soft edges are: the radius of their blur in pixels, 0 for hard ones
    #[arg(long, value_name = "PX", default_value_t = 1.5)]
    feather: f32,
    /// Grow masks by this many pixels [default: 15% of an object's size where it is hidden, else 0]
    #[arg(long, value_name = "PX")]
    grow: Option<u32>,
    /// Fill gaps of up to this many frames in a mask [default: 5 where objects are hidden, else 0]
    #[arg(long, value_name = "FRAMES")]
    bridge: Option<usize>,
    /// Take everything but the objects
    #[arg(long)]
    invert: bool,
    /// Leave the sound out of a movie
    #[arg(long)]
    no_audio: bool,
    /// Write coco as a folder that holds the images too
    #[arg(long)]
    images: bool,
    /// Keep only every Nth frame in coco and yolo
    #[arg(long, value_name = "N", default_value_t = 1)]
    every: usize,
    /// The folder to which a run's videos have moved
    #[arg(long, value_name = "ROOT")]
    root: Option<PathBuf>,
    /// Also take a run's absent items, as pictures with no objects
    #[arg(long)]
    with_absent: bool,
    /// Also take a run's close calls
    #[arg(long)]
    with_close_calls: bool,
    /// Replace the file if there is one; blur or pixelate even an absent, stopped or undecided result
    #[arg(long)]
    force: bool,
}

impl Exporting {
    pub fn run(self, matches: &ArgMatches, progress: Progress) -> Result<Printout> {
        // A standing setting is for the formats that it suits, while a typed flag that does nothing is a mistake.
        let applies = |flag: &str| {
            let source = matches.subcommand().and_then(|(_, own)| own.value_source(flag));
            !self.format.is_labels() || source == Some(ValueSource::CommandLine)
        };
        let export = Export {
            format: self.format,
            output: self.output,
            objects: self.objects,
            feather: self.feather,
            grow: self.grow.filter(|_| applies("grow")),
            bridge: self.bridge.filter(|_| applies("bridge")),
            invert: self.invert,
            no_audio: self.no_audio,
            images: self.images,
            every: self.every,
            force: self.force,
        };
        let run = RunFolder::holding(&self.earlier.folder);
        export.check(run.is_some())?;
        let root = self.root.as_deref().filter(|_| self.earlier.video.is_none());
        let selected = match run {
            Some(_) if self.earlier.video.is_some() => {
                return Err(Error::input("--video is for one task; a run takes --root"));
            }
            Some(run) => {
                let Self { with_absent, with_close_calls, .. } = self;
                run.recordings(&Selection { root, with_absent, with_close_calls }, &progress)?
            }
            None => {
                let recording = self.earlier.read()?.under(root).with_painted(&progress)?;
                Selected { recordings: vec![recording], ..Selected::default() }
            }
        };
        let mut warnings = export.write(&selected.recordings, &progress)?;
        warnings.extend(selected.warnings());
        warnings.iter().for_each(|warning| display::complain(&format!("warning: {warning}")));
        let path = export.output.to_string_lossy();
        let json = json!({ "path": path, "warnings": warnings, "left_out": selected.left_out });
        Printout::new(format!("wrote {path}"), json)
    }
}
