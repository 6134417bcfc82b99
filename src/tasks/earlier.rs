//! The result that a folder already holds, and whether a new one may take its place.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use serde::Deserialize;

use super::outcome::Part;
use super::{Job, Outcome, Status};
use crate::geometry::{Rle, Size};
use crate::ids::FrameIndex;
use crate::store::{self, MANIFEST, Manifest, PARTIAL, RESULT, RLE_FILE, sha256_hex};
use crate::trace::BLOBS;
use crate::{Error, Result};

/// No mask is larger, so a file that says otherwise is not one of referent's.
const MOST_PIXELS: usize = 8192 * 8192;

/// The part of `result.json` that tells what would be lost.
#[derive(Deserialize)]
pub(super) struct Earlier {
    format: u32,
    task: String,
    status: Status,
    video: Shape,
    range: Option<Part>,
    seconds: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
struct Shape {
    frames: usize,
    width: u16,
    height: u16,
}

impl Earlier {
    pub fn read(folder: &Path) -> Option<Self> {
        let file = BufReader::new(File::open(folder.join(RESULT)).ok()?);
        serde_json::from_reader(file).ok().filter(|it: &Self| it.format > 0 && !it.task.is_empty())
    }

    /// Refuses a job that would discard corrections.
    pub fn check_job(&self, job: &Job) -> Result<()> {
        if job.force || job.keeps_corrections || !self.seconds.contains_key("fix") {
            return Ok(());
        }
        let cause = "holds corrections made with fix; choose another folder, or give --force to discard them";
        Err(Error::in_file(&job.folder, cause))
    }

    /// Fails if an answer would give way to none.
    pub fn check_outcome(&self, job: &Job, outcome: &Outcome) -> Result<()> {
        if job.force || outcome.status != Status::Undecided || self.status == Status::Undecided {
            return Ok(());
        }
        Err(Error::failed(format!(
            "undecided: {}; the earlier result is kept (--force replaces it), and this attempt is in {}",
            outcome.stopped.as_deref().unwrap_or("no answer was given"),
            job.folder.join(PARTIAL).display()
        )))
    }

    /// What referent wrote in `folder`. The first release kept no manifest, so there the files must speak
    /// for themselves: blobs by their names, and mask images by being those of `masks.jsonl`.
    pub fn manifest(earlier: Option<&Self>, folder: &Path) -> Result<Manifest> {
        let recorded = Manifest::read(&folder.join(MANIFEST));
        let Some(earlier) = earlier.filter(|_| recorded.is_none()) else {
            return Ok(recorded.unwrap_or_default());
        };
        let (mut manifest, mut images) = (Manifest::default(), Vec::new());
        for name in store::result_files(folder)? {
            let path = folder.join(&name);
            match name.parent().and_then(Path::to_str) {
                Some("masks") if name.extension().is_some_and(|it| it == "png") => images.push(name),
                Some(BLOBS) if store::file_hash(&path).is_some_and(|hash| name.ends_with(hash)) => {
                    manifest.record(folder, &name);
                }
                Some("") if name != Path::new(crate::report::PAGE) => manifest.record(folder, &name),
                _ => {}
            }
        }
        if images.is_empty() {
            return Ok(manifest);
        }
        // A copy's name is longer than its original's.
        images.sort_by_key(|name| name.as_os_str().len());
        let (mut due, mut others) = (earlier.label_hashes(folder), Vec::new());
        for name in images {
            let hash = label_hash(&folder.join(&name));
            match hash.and_then(|hash| due.as_mut()?.get_mut(&hash)).filter(|count| **count > 0) {
                Some(count) => {
                    *count -= 1;
                    manifest.record(folder, &name);
                }
                None => others.push(name),
            }
        }
        // While a frame lacks its image, any other may be that image, retouched.
        if due.is_none_or(|due| due.values().any(|&count| count > 0)) {
            others.iter().for_each(|name| manifest.record_unproven(name));
        }
        Ok(manifest)
    }

    /// How many frames of `masks.jsonl` give each image, by the hash of its pixels.
    fn label_hashes(&self, folder: &Path) -> Option<HashMap<String, usize>> {
        #[derive(Deserialize)]
        struct Row {
            frame: FrameIndex,
            id: u8,
            rle: Rle,
        }
        let size = Size::new(self.video.width.into(), self.video.height.into());
        if size.pixels() > MOST_PIXELS {
            return None;
        }
        let file = BufReader::new(File::open(folder.join(RLE_FILE)).ok()?);
        let mut rows = serde_json::Deserializer::from_reader(file).into_iter::<Row>().peekable();
        let mut left =
            self.range.as_ref().map_or(self.video.frames, |it| it.end_frame.saturating_sub(it.start_frame));
        let mut counts = HashMap::new();
        while let Some(first) = rows.next() {
            let (mut frame, mut labels) = (vec![first.ok()?], vec![0; size.pixels()]);
            while let Some(row) = rows.next_if(|row| row.as_ref().is_ok_and(|it| it.frame == frame[0].frame))
            {
                frame.push(row.ok()?);
            }
            for Row { id, rle, .. } in frame.iter().rev() {
                rle.decode().ok().filter(|mask| mask.size() == size)?.paint(&mut labels, *id);
            }
            *counts.entry(sha256_hex(labels)).or_default() += 1;
            left = left.checked_sub(1)?;
        }
        // A result without objects has no rows.
        *counts.entry(sha256_hex(vec![0; size.pixels()])).or_default() += left;
        Some(counts)
    }
}

/// The hash of a palette image's pixels.
fn label_hash(path: &Path) -> Option<String> {
    let mut reader = png::Decoder::new(BufReader::new(File::open(path).ok()?)).read_info().ok()?;
    let length = reader.output_buffer_size().filter(|&length| length <= MOST_PIXELS)?;
    let mut labels = vec![0; length];
    reader.next_frame(&mut labels).ok().map(|_| sha256_hex(labels))
}
