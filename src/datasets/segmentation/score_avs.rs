//! Scoring Ref-AVS: rows in file order, a batch at a time.

use std::path::{Path, PathBuf};

use super::picture::Picture;
use super::{Item, Split, avs};
use crate::Result;
use crate::datasets::predictions::each;
use crate::datasets::scores::{ItemScore, Tally, Values};
use crate::geometry::Mask;
use crate::metrics::mean;
use crate::metrics::ref_avs::{self, Frame};
use crate::progress::Progress;

type Measure = (&'static str, fn(&[Frame]) -> f64);

pub fn score(split: &Split, predictions: &Path, of_run: bool, progress: &Progress) -> Result<Tally> {
    let is_null = split.name == avs::NULL_SPLIT;
    let measures: &[Measure] = if is_null {
        &[("S", ref_avs::null_s)]
    } else {
        &[("mIoU", ref_avs::mean_iou), ("F", ref_avs::region_f)]
    };
    let over_batches = |batches: &[Vec<Frame>]| -> Values {
        let of =
            |(name, measure): &Measure| Some((name.to_string(), mean(batches.iter().map(|b| measure(b)))?));
        measures.iter().filter_map(of).collect()
    };
    let scored = each(&split.items, progress, |item| {
        let (folder, names) = (folder_of(item, predictions, of_run), split.mask_names(item));
        let predicted: Result<Vec<_>> =
            names.iter().map(|name| read_prediction(&folder.join(name))).collect();
        let mut frames = Vec::new();
        for (frame, name) in names.iter().enumerate() {
            let truth = match item.targets.as_deref() {
                Some([fid]) if !is_null => {
                    let path = split.truth.join(&item.video_id).join(format!("fid_{fid}")).join(name);
                    Picture::grey_for_ref_avs(&path)?.foreground()
                }
                _ => Mask::empty(ref_avs::SIZE),
            };
            frames.push(Frame::new(predicted.as_ref().ok().map(|masks| &masks[frame]), &truth));
        }
        let (values, missing) = (over_batches(std::slice::from_ref(&frames)), predicted.err());
        Ok((
            ItemScore { id: item.id.clone(), values, missing: missing.map(|fault| fault.to_string()) },
            frames,
        ))
    })?;
    let (items, frames): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
    let batches: Vec<_> = frames.chunks(ref_avs::BATCH).map(<[_]>::concat).collect();
    Ok(Tally { values: over_batches(&batches), items })
}

/// A run gives a repeated uid's later rows folders of their own; other programs' rows share one.
fn folder_of(item: &Item, predictions: &Path, of_run: bool) -> PathBuf {
    let own = predictions.join(&item.prediction);
    match item.prediction.rsplit_once('~') {
        Some((uid, repeat)) if !of_run && !own.is_dir() && repeat.parse::<u32>().is_ok() => {
            predictions.join(uid)
        }
        _ => own,
    }
}

fn read_prediction(path: &Path) -> Result<Mask> {
    Ok(Picture::grey(path)?.sized(ref_avs::SIZE, path)?.foreground())
}
