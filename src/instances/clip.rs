//! The part of a video that a task works on, and one cheap pass over it: its cuts, and the few frames that stand
//! for all the others.
//!
//! Frames are chosen for being unlike those chosen so far, not by the clock, so a brief event gets one of its
//! own. The pass is cached in parts, so an interrupted one goes on where it stopped.

use std::ops::Range;
use std::sync::Arc;

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::Networks;
use super::signatures::{Signature, groups};
use super::window::{Window, sample};
use crate::Result;
use crate::calibration::identify::MOST_WINDOWS;
use crate::geometry::spread;
use crate::media::{Video, shots};
use crate::progress::Unit;
use crate::vision::Embedding;

/// A longer shot is looked at in parts.
const LONGEST_WINDOW_S: f64 = 30.0;
/// The index has a key frame for so many seconds, and at least so many in each part.
const SECONDS_A_KEY: f64 = 7.0;
const LEAST_KEYS: usize = 8;
/// In levels of a thumbnail.
const NOISE: u8 = 2;

const PART_S: f64 = 300.0;
/// Finding a cut needs this many frames on either side of it.
const MARGIN: usize = 64;

#[derive(Serialize, Deserialize)]
struct Part {
    frames: Range<usize>,
    /// The first frame of each shot that begins in it.
    cuts: Vec<usize>,
    signatures: Vec<Signature>,
    /// How much each frame differs from the one before, beyond noise, in levels.
    changes: Vec<f32>,
}

fn change(before: &RgbImage, now: &RgbImage) -> f32 {
    let beyond_noise =
        before.iter().zip(now.iter()).map(|(a, b)| u32::from(a.abs_diff(*b).saturating_sub(NOISE)));
    beyond_noise.sum::<u32>() as f32 / now.len() as f32
}

/// A video in runs of frames that look alike.
#[derive(Default)]
pub struct VideoIndex {
    /// Frames that stand for others, with their embeddings.
    pub keys: Vec<(usize, Embedding)>,
    /// Runs that cover the video in order, each with the position of its key.
    pub runs: Vec<(Range<usize>, usize)>,
}

#[derive(Clone)]
pub struct Clip {
    pub networks: Arc<Networks>,
    pub video: Video,
    pub range: Range<usize>,
    pub shots: Vec<Range<usize>>,
}

impl Clip {
    /// Finds the shots of `range`.
    pub fn new(networks: Arc<Networks>, video: Video, range: Range<usize>) -> Result<Self> {
        let (clip, mut edges) = (Self { networks, video, range, shots: Vec::new() }, Vec::new());
        for part in clip.parts(&clip.range) {
            edges.extend(part?.cuts);
        }
        edges.push(clip.range.end);
        Ok(Self { shots: edges.windows(2).map(|pair| pair[0]..pair[1]).collect(), ..clip })
    }

    pub fn times(&self, frames: &Range<usize>) -> (f64, f64) {
        // To the microsecond, because models are shown them.
        [frames.start, frames.end].map(|frame| (self.video.time_s(frame) * 1e6).round() / 1e6).into()
    }

    pub fn seconds(&self, frames: &Range<usize>) -> f64 {
        let (from_s, to_s) = self.times(frames);
        to_s - from_s
    }

    /// The shots, with long ones cut into equal parts.
    pub fn windows(&self) -> Vec<Range<usize>> {
        let parts = |shot: &Range<usize>| {
            let count = (self.seconds(shot) / LONGEST_WINDOW_S).ceil().max(1.0) as usize;
            let edges = spread(shot.start..shot.end + 1, count + 1);
            edges.windows(2).map(|edge| edge[0]..edge[1]).collect::<Vec<_>>()
        };
        self.shots.iter().flat_map(parts).collect()
    }

    /// Whether it is one shot, short enough to be tracked whole.
    pub fn is_one_scene(&self) -> bool {
        self.shots.len() == 1 && self.windows().len() <= MOST_WINDOWS
    }

    /// The parts of the pass that hold any of `wanted`.
    fn parts(&self, wanted: &Range<usize>) -> impl Iterator<Item = Result<Part>> {
        let Self { networks, video, range, .. } = self;
        let length = ((PART_S * video.rate()) as usize).clamp(4 * MARGIN, 20_000);
        let parts = range.clone().step_by(length).map(move |start| start..(start + length).min(range.end));
        parts.filter(|frames| frames.start < wanted.end && wanted.start < frames.end).map(move |frames| {
            let read =
                frames.start.saturating_sub(MARGIN).max(range.start)..(frames.end + MARGIN).min(range.end);
            networks.cache.get_or("shots", &(video.content_key()?, video.rate(), &frames, &read), || {
                let (mut signatures, mut changes, mut before) = (Vec::new(), Vec::new(), None);
                let shots = shots(video, read.clone(), networks.progress(), |frame, thumbnail| {
                    let before = before.replace(thumbnail.clone());
                    if frames.contains(&frame) {
                        signatures.push(Signature::of(thumbnail));
                        changes.push(before.map_or(0.0, |before| change(&before, thumbnail)));
                    }
                })?;
                let cuts = shots.into_iter().map(|shot| shot.start).filter(|cut| frames.contains(cut));
                Ok(Part { frames: frames.clone(), cuts: cuts.collect(), signatures, changes })
            })
        })
    }

    /// The samples for a part of a shot. They take in the frame after it, which links it to the next part.
    pub fn window(&self, frames: &Range<usize>) -> Result<Window> {
        let shot = self.shots.iter().find(|shot| shot.contains(&frames.start)).unwrap_or(frames);
        let (video, span) = (&self.video, frames.start..(frames.end + 1).min(shot.end));
        let mut all = Vec::new();
        for part in self.parts(&span) {
            let Part { frames, changes, .. } = part?;
            all.extend(
                frames.zip(changes).filter(|(frame, _)| span.contains(frame)).map(|(_, change)| change),
            );
        }
        // A folder's rate is often a guess, and too high.
        Ok(Window::new(video, shot.clone(), sample(span, &all, video.duration_s().map(|_| video.rate()))))
    }

    /// Up to `most` frames, in order, that between them show the most of `span`.
    pub fn key_frames(&self, span: &Range<usize>, most: usize) -> Result<Vec<usize>> {
        let mut kept: Vec<(usize, Signature)> = Vec::new();
        for part in self.parts(span) {
            let Part { frames, signatures, .. } = part?;
            kept.extend(frames.zip(signatures).filter(|(frame, _)| span.contains(frame)));
            let (frames, signatures): (Vec<_>, Vec<_>) = kept.into_iter().unzip();
            kept = groups(&signatures, most)
                .1
                .into_iter()
                .map(|at| (frames[at], signatures[at].clone()))
                .collect();
        }
        kept.sort_by_key(|(frame, _)| *frame);
        Ok(kept.into_iter().map(|(frame, _)| frame).collect())
    }

    /// The embeddings of whole frames, given in rising order. Only those not in the cache are decoded.
    pub fn embeddings(&self, frames: &[usize]) -> Result<Vec<Embedding>> {
        let Self { networks, video, .. } = self;
        let base = (networks.key()?, video.content_key()?);
        let known: Vec<Option<Embedding>> =
            frames.iter().map(|frame| networks.cache.get("frame-embeddings", &(&base, frame))).collect();
        let missing: Vec<usize> =
            frames.iter().zip(&known).filter(|(_, known)| known.is_none()).map(|(frame, _)| *frame).collect();
        let mut stage = networks.progress().stage("indexing", Unit::Frames, missing.len() as u64);
        let mut fresh = video.read(missing).map(|frame| {
            let frame = frame?;
            let embedding = networks.siglip.picture(&frame.image)?;
            networks.cache.put("frame-embeddings", &(&base, frame.index), &embedding);
            stage.advance(1).map(|()| embedding)
        });
        known.into_iter().filter_map(|known| known.map(Ok).or_else(|| fresh.next())).collect()
    }

    /// The index of a long video, for the parts that hold `span`.
    pub fn index(&self, span: &Range<usize>) -> Result<VideoIndex> {
        let mut index = VideoIndex::default();
        for part in self.parts(span) {
            let Part { frames, cuts, signatures, .. } = part?;
            let seconds = self.video.time_s(frames.end) - self.video.time_s(frames.start);
            let (group_of, typical) =
                groups(&signatures, ((seconds / SECONDS_A_KEY) as usize).max(LEAST_KEYS));
            let mut keys: Vec<usize> = typical.iter().map(|at| frames.start + at).collect();
            keys.sort_unstable();
            for (frame, group) in frames.clone().zip(group_of).filter(|(frame, _)| span.contains(frame)) {
                let key = index.keys.len() + keys.partition_point(|&key| key < frames.start + typical[group]);
                match index.runs.last_mut() {
                    Some((run, same)) if *same == key && cuts.binary_search(&frame).is_err() => run.end += 1,
                    _ => index.runs.push((frame..frame + 1, key)),
                }
            }
            index.keys.extend(keys.iter().copied().zip(self.embeddings(&keys)?));
        }
        Ok(index)
    }
}
