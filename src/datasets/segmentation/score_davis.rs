//! Scoring Ref-DAVIS17 in DAVIS's unsupervised mode: each true object takes its best proposal.

use std::path::Path;

use super::picture::Picture;
use super::score_expressions::{J_AND_F, with_mean};
use super::{Item, Split, davis};
use crate::datasets::json;
use crate::datasets::predictions::each;
use crate::datasets::scores::{ItemScore, Tally, means};
use crate::geometry::Mask;
use crate::metrics::best_assignment;
use crate::metrics::j_and_f::{Shape, j_and_f};
use crate::progress::Progress;
use crate::{Error, Result};

const VOID: u8 = 255;
const MOST_PROPOSALS: u8 = 20;

struct TrueFrame {
    name: String,
    void: Mask,
    objects: Vec<Shape>,
}

pub fn score(split: &Split, predictions: &Path, progress: &Progress) -> Result<Tally> {
    let sequences: Vec<_> =
        split.items.chunk_by(|a, b| a.video_id == b.video_id).map(|items| &items[0]).collect();
    let by_sequence = each(&sequences, progress, |first| {
        let truth = read_truth(split, first)?;
        Ok(std::array::from_fn::<_, { davis::ANNOTATORS.len() }, _>(|annotator| {
            score_objects(&truth, predictions, &davis::prediction_folder(annotator, &first.video_id))
        }))
    })?;
    // Every annotator has the same objects, so the mean of all is the mean of the annotators' means.
    let mut values = means("", &J_AND_F, by_sequence.iter().flatten().flatten());
    for annotator in 0..davis::ANNOTATORS.len() {
        let objects = by_sequence.iter().flat_map(|annotators| &annotators[annotator]);
        values.extend(means(&format!("anno_{annotator}/"), &J_AND_F, objects));
    }
    Ok(Tally { values, items: by_sequence.into_iter().flatten().flatten().collect() })
}

fn read_truth(split: &Split, item: &Item) -> Result<Vec<TrueFrame>> {
    let (folder, names) = (split.truth.join(&item.video_id), split.mask_names(item));
    let first = Picture::indexed(&folder.join(&names[0]))?;
    let count = first.bytes.iter().copied().filter(|&index| index != VOID).max().unwrap_or(0);
    if count == 0 {
        return Err(Error::in_file(&folder.join(&names[0]), "a sequence's first mask must show its objects"));
    }
    let read = |name: String| {
        let path = folder.join(&name);
        let picture = Picture::indexed(&path)?.sized(first.size, &path)?;
        let objects = (1..=count).map(|index| shape_of(&picture, index)).collect();
        Ok(TrueFrame { name, void: picture.mask_where(|value| value == VOID), objects })
    };
    names.into_iter().map(read).collect()
}

fn shape_of(picture: &Picture, index: u8) -> Shape {
    Shape::new(picture.mask_where(|value| value == index))
}

fn score_objects(truth: &[TrueFrame], predictions: &Path, folder: &str) -> Vec<ItemScore> {
    let matched = match_objects(truth, &predictions.join(folder));
    let score = |object: usize| {
        let (scores, missing) = match matched.as_ref().map(|matched| matched[object]) {
            Ok(Some(scores)) => (scores, None),
            Ok(None) => ([0.0; 2], Some("its item did not finish".to_owned())),
            Err(fault) => ([0.0; 2], Some(fault.to_string())),
        };
        ItemScore { id: format!("{folder}/{}", object + 1), values: with_mean(scores), missing }
    };
    (0..truth[0].objects.len()).map(score).collect()
}

/// J and F of each true object with its proposal; `None` for one whose item did not finish.
fn match_objects(truth: &[TrueFrame], folder: &Path) -> Result<Vec<Option<[f64; 2]>>> {
    let list = folder.join(davis::UNFINISHED);
    let unfinished: Vec<usize> = if list.exists() { json::read(&list)? } else { Vec::new() };
    let pairs = score_pairs(truth, folder)?;
    let mut matched = vec![None; truth[0].objects.len()];
    let objects: Vec<_> = (0..matched.len()).filter(|object| !unfinished.contains(&(object + 1))).collect();
    let gain = |proposal: usize, at: usize| pairs[proposal][objects[at]].iter().sum();
    for (proposal, at) in best_assignment(pairs.len(), objects.len(), gain) {
        matched[objects[at]] = Some(pairs[proposal][objects[at]]);
    }
    Ok(matched)
}

/// Mean J and F by proposal, then by object. Empty proposals make up any shortfall.
fn score_pairs(truth: &[TrueFrame], folder: &Path) -> Result<Vec<Vec<[f64; 2]>>> {
    let (size, objects) = (truth[0].void.size(), truth[0].objects.len());
    let empty = Shape::new(Mask::empty(size));
    let mut pairs = vec![vec![[0.0; 2]; objects]; objects.max(MOST_PROPOSALS.into())];
    let mut proposals = objects;
    for frame in truth {
        let path = folder.join(&frame.name);
        let mut picture = Picture::indexed(&path)?.sized(size, &path)?;
        let highest = picture.bytes.iter().fold(0, |highest, &index| index.max(highest));
        if highest > MOST_PROPOSALS {
            let cause = format!("holds the value {highest}, but objects are numbered 1 to {MOST_PROPOSALS}");
            return Err(Error::in_file(&path, cause));
        }
        proposals = proposals.max(highest.into());
        frame.void.paint(&mut picture.bytes, 0);
        let shapes: Vec<_> = (1..=highest).map(|index| shape_of(&picture, index)).collect();
        for (row, proposal) in pairs.iter_mut().zip(shapes.iter().chain(std::iter::repeat(&empty))) {
            for (sums, object) in row.iter_mut().zip(&frame.objects) {
                sums.iter_mut().zip(j_and_f(proposal, object)).for_each(|(sum, score)| *sum += score);
            }
        }
    }
    pairs.truncate(proposals);
    pairs.iter_mut().flatten().flatten().for_each(|sum| *sum /= truth.len() as f64);
    Ok(pairs)
}
