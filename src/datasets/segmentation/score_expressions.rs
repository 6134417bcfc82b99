//! Scoring MeViS and Ref-YouTube-VOS: J and F over each expression's frames, then over expressions.

use std::collections::HashMap;
use std::path::Path;

use super::picture::Picture;
use super::{Item, Split};
use crate::datasets::predictions::each;
use crate::datasets::scores::{ItemScore, Tally, Values, means, named, value};
use crate::datasets::{Dataset, json};
use crate::geometry::{Mask, Rle, Size};
use crate::metrics::j_and_f::{Shape, j_and_f};
use crate::progress::Progress;
use crate::{Error, Result};

pub const J_AND_F: [&str; 3] = ["J", "F", "J&F"];

/// MeViS's masks: for each id, one or none a frame.
pub type MaskDict = HashMap<u64, Vec<Option<Rle>>>;

pub fn with_mean([j, f]: [f64; 2]) -> Values {
    named(J_AND_F, [j, f, (j + f) / 2.0])
}

pub fn score(split: &Split, predictions: &Path, progress: &Progress) -> Result<Tally> {
    let dict: Option<MaskDict> =
        (split.dataset == Dataset::Mevis).then(|| json::read(&split.truth)).transpose()?;
    let has_no_target = split.items.iter().any(|item| item.targets.as_ref().is_some_and(Vec::is_empty));
    let items = each(&split.items, progress, |item| {
        let truth = Truth::of(split, item, dict.as_ref())?;
        let outcome = compare(&truth, &predictions.join(&item.prediction))?;
        let mut values = with_mean(outcome.as_ref().map_or([0.0; 2], |outcome| outcome.j_and_f));
        if has_no_target {
            let is_right = outcome.as_ref().is_ok_and(|outcome| outcome.is_empty == truth.ids.is_empty());
            values.extend(named([if truth.ids.is_empty() { "N-acc" } else { "T-acc" }], [is_right.into()]));
        }
        Ok(ItemScore { id: item.id.clone(), values, missing: outcome.err() })
    })?;
    let mut values = means("", &["J", "F", "J&F", "N-acc", "T-acc"], &items);
    if let [Some(a), Some(b), Some(c)] = ["J&F", "N-acc", "T-acc"].map(|name| value(&values, name)) {
        values.extend(named(["Final"], [(a + b + c) / 3.0]));
    }
    Ok(Tally { values, items })
}

struct Outcome {
    j_and_f: [f64; 2],
    is_empty: bool,
}

/// A fault in the truth is the outer error; a fault in the prediction is the inner one.
fn compare(truth: &Truth, folder: &Path) -> Result<Result<Outcome, String>> {
    let names = truth.split.mask_names(truth.item);
    let mut outcome = Outcome { j_and_f: [0.0; 2], is_empty: true };
    for (frame, name) in names.iter().enumerate() {
        let (path, true_mask) = (folder.join(name), truth.mask(frame, name)?);
        let picture = Picture::grey(&path).and_then(|picture| match &true_mask {
            Some(mask) => picture.sized(mask.size(), &path),
            None => Ok(picture),
        });
        let predicted = match picture {
            Ok(picture) => picture.foreground(),
            Err(fault) => return Ok(Err(fault.to_string())),
        };
        outcome.is_empty &= predicted.is_empty();
        let true_mask = true_mask.unwrap_or_else(|| Mask::empty(predicted.size()));
        let scores = j_and_f(&Shape::new(predicted), &Shape::new(true_mask));
        outcome.j_and_f.iter_mut().zip(scores).for_each(|(sum, score)| *sum += score);
    }
    outcome.j_and_f = outcome.j_and_f.map(|sum| sum / names.len() as f64);
    Ok(Ok(outcome))
}

/// The true masks of one item.
pub struct Truth<'a> {
    split: &'a Split,
    item: &'a Item,
    ids: &'a [u64],
    /// MeViS's masks of each id; Ref-YouTube-VOS keeps its own in pictures.
    tracks: Option<Vec<&'a [Option<Rle>]>>,
    size: Option<Size>,
}

impl<'a> Truth<'a> {
    pub fn of(split: &'a Split, item: &'a Item, dict: Option<&'a MaskDict>) -> Result<Self> {
        let ids = item.targets.as_deref().ok_or_else(|| {
            let key = if dict.is_some() { "anno_id" } else { "obj_id" };
            Error::in_file(&split.source, format!("the expression {} has no {key}", item.prediction))
        })?;
        let Some(dict) = dict else { return Ok(Self { split, item, ids, tracks: None, size: None }) };
        let frames = item.frame_stems.len();
        let track = |id| match dict.get(id) {
            Some(masks) if masks.len() == frames => Ok(masks.as_slice()),
            Some(masks) => {
                Err(format!("id {id} has {} masks, but {} has {frames} frames", masks.len(), item.video_id))
            }
            None => Err(format!("lacks id {id}, which the expression {} refers to", item.prediction)),
        };
        let tracks: Vec<_> = ids
            .iter()
            .map(track)
            .collect::<Result<_, _>>()
            .map_err(|cause| Error::in_file(&split.truth, cause))?;
        let size = tracks.iter().copied().flatten().flatten().next().map(Rle::mask_size).or_else(|| {
            let first = item.frames_folder.join(format!("{}.jpg", item.frame_stems[0]));
            image::image_dimensions(first).ok().map(|(width, height)| Size::new(width, height))
        });
        Ok(Self { split, item, ids, tracks: Some(tracks), size })
    }

    /// `None` is an empty mask whose size neither a mask nor a photograph tells.
    pub fn mask(&self, frame: usize, name: &str) -> Result<Option<Mask>> {
        let Some(tracks) = &self.tracks else {
            let picture = Picture::indexed(&self.split.truth.join(&self.item.video_id).join(name))?;
            let indices = self.ids.iter().filter_map(|&id| u8::try_from(id).ok());
            let objects = indices.map(|index| picture.mask_where(|value| value == index));
            return Ok(Some(objects.fold(Mask::empty(picture.size), |all, object| all.union(&object))));
        };
        let mut all = None::<Mask>;
        for (id, track) in self.ids.iter().zip(tracks) {
            let Some(rle) = &track[frame] else { continue };
            let fault =
                |cause: String| Error::in_file(&self.split.truth, format!("id {id}, frame {frame}: {cause}"));
            let mask = rle.decode().map_err(|cause| fault(cause.to_string()))?;
            if let Some(size) = self.size.filter(|&size| size != mask.size()) {
                return Err(fault(format!("the mask is {}, but the video's others are {size}", mask.size())));
            }
            all = Some(all.map(|all| all.union(&mask)).unwrap_or(mask));
        }
        Ok(all.or_else(|| self.size.map(Mask::empty)))
    }
}
