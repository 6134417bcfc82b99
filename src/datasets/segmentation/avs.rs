//! Ref-AVS's layout: one table of expressions, and ten frames and a sound file for each clip.

use std::path::Path;

use super::{Item, Split, names};
use crate::datasets::Dataset;
use crate::datasets::sheet::Sheet;
use crate::{Error, Result};

/// The split whose sentences refer to nothing.
pub const NULL_SPLIT: &str = "test_n";
const SPLITS: [&str; 5] = ["train", "val", "test_s", "test_u", NULL_SPLIT];
const SOURCE: &str = "metadata.csv";
const COLUMNS: [&str; 4] = ["uid", "split", "fid", "exp"];
const FRAMES: usize = 10;

struct Row {
    uid: String,
    split: String,
    fid: String,
    text: String,
}

/// The file name of the true or predicted mask of a frame.
pub fn mask_name(frame: usize) -> String {
    format!("{frame:05}.png")
}

pub fn splits(root: &Path) -> Result<Vec<String>> {
    let rows = rows(&root.join(SOURCE))?;
    Ok(SPLITS
        .into_iter()
        .filter(|name| rows.iter().any(|row| row.split == *name))
        .map(str::to_owned)
        .collect())
}

pub fn read(root: &Path, name: &str) -> Result<Split> {
    let (source, truth) = (root.join(SOURCE), root.join("gt_mask"));
    let (mut items, mut ids) = (Vec::new(), names::Ids::default());
    for Row { uid, split, fid, text } in rows(&source)? {
        // Rows of every split claim a name, so that a repeated uid's does not depend on the splits read.
        let id = ids.claim(&uid);
        if split != name {
            continue;
        }
        let fault = |cause: &str| Error::in_file(&source, format!("the row with uid {uid:?} {cause}"));
        names::check(&source, "uid", &uid)?;
        let clip =
            uid.rsplitn(3, '_').nth(2).ok_or_else(|| fault("is not named <clip>_<object>_<number>"))?;
        names::check(&source, "clip", clip)?;
        let fid = fid.parse().map_err(|_| fault("has no whole number as its fid"))?;
        let media = root.join("media").join(clip);
        items.push(Item {
            prediction: id.clone(),
            id,
            video_id: clip.to_owned(),
            frames_folder: media.join("frames"),
            frame_stems: (0..FRAMES).map(|frame| frame.to_string()).collect(),
            audio: Some(media.join("audio.wav")),
            fps: Some(1.0),
            text,
            targets: Some(vec![fid]),
        });
    }
    let has_truth = name == NULL_SPLIT || truth.is_dir();
    Ok(Split {
        dataset: Dataset::RefAvs,
        name: name.to_owned(),
        version: "2024",
        has_truth,
        items,
        source,
        truth,
    })
}

fn rows(source: &Path) -> Result<Vec<Row>> {
    let (sheet, columns) = Sheet::read(source, COLUMNS)?;
    let row = |(line, cells): &(u64, Vec<String>)| {
        let [uid, split, fid, text] = columns.map(|at| cells[at].clone());
        let split = split.to_lowercase();
        if split != "todo" && !SPLITS.contains(&split.as_str()) {
            return Err(Error::in_file(source, format!("line {line} has the unknown split {split:?}")));
        }
        Ok(Row { uid, split, fid, text })
    };
    sheet.rows.iter().map(row).collect()
}
