//! Ref-AVS's layout: one table of expressions, and ten frames and a sound file for each clip.

use std::path::Path;

use csv::StringRecord;

use super::{Item, Split, names};
use crate::datasets::{Dataset, json};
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

/// The table's rows, also after a spreadsheet has changed its separator or added a title and empty rows.
fn rows(source: &Path) -> Result<Vec<Row>> {
    let text = json::read_text(source)?;
    for separator in *b",;\t" {
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let records: Result<Vec<_>, _> = reader.from_reader(text.as_bytes()).into_records().collect();
        let mut records = records.map_err(|cause| Error::in_file(source, cause))?.into_iter();
        if let Some((columns, width)) = records.find_map(|header| Some((columns_in(&header)?, header.len())))
        {
            let filled = records.filter(|record| record.iter().any(|cell| !cell.is_empty()));
            return filled.map(|record| row(source, &record, columns, width)).collect();
        }
    }
    Err(Error::in_file(source, format!("has no header row with the columns {}", COLUMNS.join(", "))))
}

fn columns_in(header: &StringRecord) -> Option<[usize; 4]> {
    let [uid, split, fid, text] =
        COLUMNS.map(|name| header.iter().position(|cell| cell.eq_ignore_ascii_case(name)));
    Some([uid?, split?, fid?, text?])
}

fn row(source: &Path, record: &StringRecord, columns: [usize; 4], width: usize) -> Result<Row> {
    let fault = |cause: String| {
        Error::in_file(source, format!("line {} {cause}", record.position().map_or(0, csv::Position::line)))
    };
    if columns.iter().any(|&at| at >= record.len()) || record.iter().skip(width).any(|cell| !cell.is_empty())
    {
        return Err(fault(format!("has {} cells, but the header has {width}", record.len())));
    }
    let [uid, split, fid, text] = columns.map(|at| record[at].to_owned());
    let split = split.to_lowercase();
    if split != "todo" && !SPLITS.contains(&split.as_str()) {
        return Err(fault(format!("has the unknown split {split:?}")));
    }
    Ok(Row { uid, split, fid, text })
}
