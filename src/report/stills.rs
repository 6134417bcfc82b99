//! A few small frames of each item of a run, with its true and predicted masks.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};

use image::codecs::jpeg::JpegEncoder;
use rayon::prelude::*;
use serde_json::{Map, Value, json};

use super::record::place;
use super::run::Row;
use super::{Opener, Record, list, page, some_of};
use crate::Result;
use crate::geometry::spread;
use crate::geometry::{Mask, Rle, Size};
use crate::media::{Filter, Video, resize};
use crate::progress::{Progress, Unit};

/// Only the items of so many videos, taken worst first, get pictures.
const MOST_VIDEOS: usize = 400;
/// A video's items choose among the same few frames, and so share their pictures.
const CHOICES: usize = 6;
/// Up to so many items have three frames each, and more have one.
const FEW_ITEMS: usize = 600;
const MOST_PIXELS: usize = 320 * 180;

/// One frame of an item.
struct Still {
    frame: usize,
    truth: Option<Mask>,
    /// One for each run.
    predicted: Vec<Option<Mask>>,
}

impl Still {
    /// How much there is to see: above all, pixels that are wrong or that two runs differ on.
    fn interest(&self) -> usize {
        if let (None, [Some(first), Some(second)]) = (&self.truth, &self.predicted[..]) {
            return 8 * (first.area() + second.area() - 2 * first.overlap(second)) + first.area();
        }
        let each = self.predicted.iter().flatten().map(|mask| match &self.truth {
            Some(truth) => 8 * (mask.area() + truth.area() - 2 * mask.overlap(truth)) + truth.area(),
            None => mask.area(),
        });
        each.sum()
    }
}

/// All that a result marks on each of `frames`, at the size `small`.
fn predicted(record: &Record, frames: &[usize], size: Size, small: Size) -> Vec<Mask> {
    let objects = record.masks(frames, size);
    let on_frame = |&frame: &usize| {
        let masks = objects.values().filter_map(|masks| masks.get(&frame)?.decode().ok());
        let dot = |point| {
            let place = place(point, frame);
            (place[2] == true)
                .then_some(super::dot(size, (place[0].as_f64()? as f32, place[1].as_f64()? as f32)))
        };
        let all = masks.chain(list(&record.result["points"]).iter().filter_map(dot));
        all.fold(Mask::empty(size), |all, mask| all.union(&mask)).resized(small)
    };
    frames.iter().map(on_frame).collect()
}

fn of_row(row: &Row, video: &Video, small: Size, count: usize) -> Vec<Still> {
    let records: Vec<_> = row.attempts.iter().map(|it| Record::read(&it.as_ref()?.folder).ok()).collect();
    let Some(first) = records.iter().flatten().next() else { return Vec::new() };
    let range = first.range(video.frame_count());
    let mut frames = row.expected.and_then(|expected| expected.frames.clone()).unwrap_or_default();
    frames.retain(|frame| range.contains(frame));
    let frames = if frames.is_empty() { spread(range, CHOICES) } else { some_of(&frames, CHOICES) };
    let finished = records.iter().map(|record| record.as_ref().filter(|record| record.is_finished()));
    let runs: Vec<_> =
        finished.map(|record| Some(predicted(record?, &frames, video.size(), small))).collect();
    let still = |(at, &frame): (usize, &usize)| {
        let truth = row.expected.and_then(|expected| expected.mask.as_ref()?(frame, video.size()).ok());
        let predicted = runs.iter().map(|masks| Some(masks.as_ref()?[at].clone())).collect();
        Still { frame, truth: truth.map(|mask| mask.resized(small)), predicted }
    };
    let mut stills: Vec<_> = frames.iter().enumerate().map(still).collect();
    stills.sort_by_cached_key(|still| std::cmp::Reverse(still.interest()));
    stills.truncate(count);
    stills
}

/// Data URLs by name.
type Pictures = Map<String, Value>;
/// The stills of some rows by their position, and the pictures that those name.
type Share = (Vec<(usize, Vec<Value>)>, Pictures);

fn of_video(number: usize, own: &[usize], rows: &[Row], open: Opener) -> Option<Share> {
    let mut attempts = own.iter().flat_map(|&at| rows[at].attempts.iter().flatten());
    let record = attempts.find_map(|attempt| Record::read(&attempt.folder).ok())?;
    let video = record.open(&record.input(), open).ok()?;
    let (small, count) = (video.size().within(MOST_PIXELS), if rows.len() > FEW_ITEMS { 1 } else { 3 });
    let mut names = BTreeMap::new();
    let mut entry = |Still { frame, truth, predicted }: Still| {
        let name = names.entry(frame).or_insert_with(|| format!("{number}-{frame}")).clone();
        let masks: Vec<_> = predicted.iter().map(|mask| mask.as_ref().map(Rle::encode)).collect();
        json!({ "frame": frame, "picture": name, "truth": truth.as_ref().map(Rle::encode), "masks": masks })
    };
    let of_one =
        |&at: &usize| (at, of_row(&rows[at], &video, small, count).into_iter().map(&mut entry).collect());
    let stills = own.iter().map(of_one).collect();
    let picture = |frame: Result<crate::media::Frame>| {
        let (frame, mut jpeg) = (frame.ok()?, Vec::new());
        let image = resize(&frame.image, video.size().rect(), small, Filter::Bilinear);
        JpegEncoder::new_with_quality(&mut jpeg, 65).encode_image(&image).ok()?;
        Some((names[&frame.index].clone(), page::jpeg_url(&jpeg).into()))
    };
    Some((stills, video.read(names.keys().copied().collect()).map(picture).collect::<Option<_>>()?))
}

/// The stills of each row, and their pictures by name. A video that cannot be read gives none.
pub(super) fn of(rows: &[Row], open: Opener, progress: &Progress) -> Result<(Vec<Vec<Value>>, Pictures)> {
    let mut videos = HashMap::<&str, Vec<usize>>::new();
    for (at, row) in rows.iter().enumerate() {
        if let Some(attempt) = row.attempts.iter().flatten().find(|attempt| !attempt.video.is_empty()) {
            videos.entry(&attempt.video).or_default().push(at);
        }
    }
    let mut videos = Vec::from_iter(videos.into_values());
    videos.sort();
    videos.truncate(MOST_VIDEOS);
    let stage = Mutex::new(progress.stage("drawing the items", Unit::Items, videos.len() as u64));
    let share = |(number, own): (usize, &Vec<usize>)| {
        let share = of_video(number, own, rows, open);
        stage.lock().unwrap_or_else(PoisonError::into_inner).advance(1).map(|()| share)
    };
    let (mut stills, mut pictures) = (vec![Vec::new(); rows.len()], Map::new());
    for (own, named) in
        videos.par_iter().enumerate().map(share).collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        own.into_iter().for_each(|(at, own)| stills[at] = own);
        pictures.extend(named);
    }
    Ok((stills, pictures))
}
