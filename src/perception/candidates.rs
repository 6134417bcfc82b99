//! The instances that have been found for a task, each under a number that never changes.

mod marks;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, Range};
use std::path::PathBuf;
use std::sync::Arc;

use super::search::{Search, likelihood};
use super::similarity_map::{SimilarityMap, with_similarity};
use super::{Clip, Kind, Kinds};
use crate::Result;
use crate::calibration::candidates::*;
use crate::geometry::{Mask, Rect, TrackPoint, Trajectory, highest, mean};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::{Anchor, Picture, Piece, Proposal, Track, TrackJob, Window, link};
use crate::store::Spool;
use crate::vision::{Class, Embedding};

/// One object, from its first appearance to its last.
pub struct Candidate {
    /// What was looked for when it was found.
    pub subject: String,
    /// The windows in which it was looked for.
    searched: BTreeSet<usize>,
    /// Each of its tracks: the window, and the key in the spool.
    tracks: Vec<(usize, usize)>,
    pub path: Trajectory,
    /// Its clearest frame, and its box there in the video's pixels.
    pub clearest: (usize, Rect),
    pub class: Option<Class>,
    /// The probability that it is a whole object.
    pub confidence: f32,
}

/// A candidate on one sample frame.
pub struct Sample {
    pub frame: FrameIndex,
    pub mask: Mask,
    clarity: f32,
}

/// One of a search's tracks, which itself waits on disk.
struct Stored {
    place: (usize, usize),
    path: Trajectory,
    clearest: (f32, usize, Rect),
    class: Option<Class>,
    confidence: f32,
}

pub struct Candidates {
    pub(super) clip: Clip,
    kinds: Arc<Kinds>,
    scratch: PathBuf,
    /// Both only grow, so positions are stable names.
    pub windows: Vec<Window>,
    all: Vec<Candidate>,
    tracks: Option<Spool<usize, Track>>,
    stored: usize,
    /// For each kind that DETR missed, where it is seen on some frames.
    maps: BTreeMap<String, BTreeMap<usize, Vec<SimilarityMap>>>,
    /// Those of the window that was searched last.
    pictures: Vec<Picture>,
    /// For each candidate that a model has marked: its masks on the marked frames, at the video's size.
    pins: BTreeMap<CandidateId, BTreeMap<FrameIndex, Mask>>,
    /// Those that were split, and so are no object any more.
    split: BTreeSet<CandidateId>,
    /// Why a candidate's masks failed their check.
    pub failures: BTreeMap<CandidateId, String>,
    /// The frames that a vision model is to be shown, when they are not whole windows.
    pub focus: Option<Range<FrameIndex>>,
}

impl Index<CandidateId> for Candidates {
    type Output = Candidate;

    fn index(&self, id: CandidateId) -> &Candidate {
        &self.all[id.0 - 1]
    }
}

impl Candidates {
    /// `scratch` is a folder for temporary files.
    pub fn new(clip: Clip, kinds: Arc<Kinds>, scratch: PathBuf) -> Self {
        let (windows, all, maps, pictures, pins, split, failures, focus) = Default::default();
        Self {
            clip,
            kinds,
            scratch,
            windows,
            all,
            tracks: None,
            stored: 0,
            maps,
            pictures,
            pins,
            split,
            failures,
            focus,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = CandidateId> + use<> {
        (1..=self.all.len()).map(CandidateId)
    }

    /// Adds some of the clip's windows unless they are there, and gives their positions in order of time.
    pub fn open(&mut self, mut spans: Vec<Range<usize>>) -> Result<Vec<usize>> {
        spans.sort_by_key(|span| span.start);
        let add = |span: &Range<FrameIndex>| {
            let window = self.clip.window(span)?;
            Ok(self.windows.iter().position(|known| *known == window).unwrap_or_else(|| {
                self.windows.push(window);
                self.windows.len() - 1
            }))
        };
        spans.iter().map(add).collect()
    }

    /// The camera's own trajectory through a part of a shot.
    pub fn camera(&mut self, span: Range<FrameIndex>) -> Result<Trajectory> {
        let window = self.open(vec![span])?[0];
        let search = self.search(window)?;
        Ok(search.window.camera(&search.flow()?))
    }

    /// Frees the pictures; they are read again if they are needed.
    pub fn release(&mut self) {
        self.pictures = Vec::new();
    }

    fn search(&mut self, window: usize) -> Result<Search<'_>> {
        let window = &self.windows[window];
        if !self.pictures.iter().map(|picture| &picture.frame).eq(&window.frames) {
            self.pictures.clear();
            self.pictures = Window::read(&self.clip.video, &window.frames)?;
        }
        Ok(Search {
            networks: &self.clip.networks,
            kinds: &self.kinds,
            video: &self.clip.video,
            window,
            pictures: &self.pictures,
        })
    }

    /// A frame at the size of the candidates' masks.
    pub fn picture(&self, frame: FrameIndex) -> Result<Picture> {
        match self.pictures.iter().find(|picture| picture.frame == frame) {
            Some(picture) => Ok(picture.clone()),
            None => Ok(Window::read(&self.clip.video, &[frame])?.swap_remove(0)),
        }
    }

    /// The candidates for everything in some `windows`, which are in order, that may be of a `kind`.
    pub fn gather(&mut self, windows: &[usize], kind: &Kind) -> Result<Vec<CandidateId>> {
        let found = self.find(windows, kind)?.into_iter();
        found.map(|candidate| self.enter(candidate)).collect::<Result<BTreeSet<_>>>().map(Vec::from_iter)
    }

    /// Looks for some known candidates in more `windows`, which take in those that they were found in.
    pub fn extend(&mut self, candidates: &[CandidateId], windows: &[usize]) -> Result<()> {
        let is_unfinished =
            |at: &&CandidateId| !windows.iter().all(|window| self[**at].searched.contains(window));
        let subjects: BTreeSet<String> =
            candidates.iter().filter(is_unfinished).map(|&at| self[at].subject.clone()).collect();
        for subject in subjects.into_iter().filter(|subject| !subject.is_empty()) {
            for longer in self.find(windows, &self.kinds.kind(&subject)?)? {
                if self.known_as(&longer)?.is_some_and(|known| candidates.contains(&known)) {
                    self.enter(longer)?;
                }
            }
        }
        Ok(())
    }

    /// The candidate for an object that someone else has boxed, in the video's pixels; `None` if nothing is there.
    pub fn adopt(&mut self, frame: FrameIndex, rect: Rect) -> Result<Option<CandidateId>> {
        let spans = self.clip.windows().into_iter().filter(|span| span.contains(&frame)).collect();
        let Some(&window) = self.open(spans)?.first() else { return Ok(None) };
        let (picture, Window { frames, size, .. }) = (self.picture(frame)?, &self.windows[window]);
        let sample = (0..frames.len()).min_by_key(|&sample| frames[sample].abs_diff(frame)).unwrap_or(0);
        let (nearest, networks) = (frames[sample], &self.clip.networks);
        let mut mask = Mask::empty(*size);
        if nearest == frame {
            mask = networks.with_models(|models| {
                models.outline(&picture, rect.rescaled(self.clip.video.size(), *size))
            })?;
        } else {
            let (frames, objects) =
                (nearest.min(frame)..nearest.max(frame) + 1, vec![[(frame, Anchor::Box(rect))].into()]);
            let job =
                TrackJob { frames, cuts: Vec::new(), objects, every_frame: false, awaits_returns: false };
            networks.follow(&self.clip.video, &job, &self.scratch, &mut |found| {
                if found.frame == nearest {
                    mask = found.mask.resized(*size);
                }
                Ok(())
            })?;
        }
        let (search, Some(rect)) = (self.search(window)?, mask.bounds()) else { return Ok(None) };
        let proposal = Proposal { rect, mask, confidence: 1.0, class: None, is_wanted: true };
        let tracks = search.track([(sample, vec![proposal])].into())?;
        let stored = self.store(window, tracks)?;
        self.joined("", &[window], Vec::from_iter(&stored)).map(|candidate| self.enter(candidate)).transpose()
    }

    fn find(&mut self, windows: &[usize], kind: &Kind) -> Result<Vec<Candidate>> {
        let mut is_detected = false;
        for &window in windows.iter().filter(|_| kind.part.is_none()) {
            is_detected = is_detected || self.search(window)?.detects(kind)?;
        }
        let (mut stored, mut pieces, mut carried) = (Vec::new(), Vec::new(), (usize::MAX, Vec::new()));
        for &window in windows {
            let (search, mut maps) = (self.search(window)?, BTreeMap::new());
            let mut proposals =
                kind.part.as_ref().map_or(Ok(BTreeMap::new()), |part| search.parts(part, kind))?;
            if proposals.is_empty() {
                proposals = search.detected(kind, !is_detected)?;
                if !is_detected || kind.is_anything() {
                    maps = search.add_undetected(&mut proposals, kind)?;
                }
            }
            let frames = &search.window.frames;
            if carried.0 == frames[0] {
                proposals.entry(0).or_default().append(&mut carried.1);
            }
            let tracks = search.track(proposals)?;
            carried = (frames[frames.len() - 1], tracks.iter().filter_map(Track::onward).collect());
            for track in &tracks {
                let may_link = windows.len() > 1 || tracks.iter().any(|other| !track.meets(other));
                pieces.push(Piece::of(
                    &search.networks.dino,
                    search.window,
                    search.pictures,
                    track,
                    may_link,
                )?);
            }
            let maps: Vec<_> = maps.into_iter().map(|(sample, maps)| (frames[sample], maps)).collect();
            self.maps.entry(kind.name.clone()).or_default().extend(maps);
            stored.extend(self.store(window, tracks)?);
        }
        let instances = link(&self.clip.networks.dino, &pieces).into_iter();
        Ok(instances
            .filter_map(|tracks| {
                self.joined(&kind.name, windows, tracks.iter().map(|&at| &stored[at]).collect())
            })
            .collect())
    }

    fn store(&mut self, window: usize, tracks: Vec<Track>) -> Result<Vec<Stored>> {
        let flow = self.search(window)?.flow()?;
        let (position, window, mut stored) = (window, &self.windows[window], Vec::new());
        let objects: Vec<&[Mask]> = tracks.iter().map(|track| &track.masks[..]).collect();
        for track in &tracks {
            let spool = match &mut self.tracks {
                Some(spool) => spool,
                none => none.insert(Spool::new(&self.scratch)?),
            };
            spool.put(self.stored, track)?;
            let sample = Track::clearest(&track.clarity, 1).first().copied().unwrap_or(0);
            let rect = track.masks[sample]
                .bounds()
                .unwrap_or(window.size.rect())
                .rescaled(window.size, self.clip.video.size());
            stored.push(Stored {
                place: (position, self.stored),
                path: window.trajectory(&flow, &track.masks, &track.reliable, &objects),
                clearest: (
                    track.clarity[sample] * track.masks[sample].area() as f32,
                    window.frames[sample],
                    rect,
                ),
                class: track.class,
                confidence: track.confidence,
            });
            self.stored += 1;
        }
        Ok(stored)
    }

    fn joined(&self, subject: &str, searched: &[usize], tracks: Vec<&Stored>) -> Option<Candidate> {
        let best = tracks
            .iter()
            .max_by(|a, b| (a.confidence * a.clearest.0).total_cmp(&(b.confidence * b.clearest.0)))?;
        let times_s = searched.iter().flat_map(|&window| self.windows[window].times_s.iter().copied());
        Some(Candidate {
            subject: subject.to_owned(),
            searched: searched.iter().copied().collect(),
            tracks: tracks.iter().map(|track| track.place).collect(),
            path: Trajectory::joined(
                best.path.picture,
                times_s.collect(),
                &Vec::from_iter(tracks.iter().map(|track| &track.path)),
            ),
            clearest: (best.clearest.1, best.clearest.2),
            class: best.class,
            confidence: highest(tracks.iter().map(|track| track.confidence)),
        })
    }

    /// The known candidate that is the same object, in the windows where both were looked for.
    fn known_as(&self, new: &Candidate) -> Result<Option<CandidateId>> {
        for (at, known) in self.ids().zip(&self.all) {
            let meets = |point: &TrackPoint| {
                known.path.at(point.time_s).is_some_and(|theirs| theirs.rect.iou(point.rect) > 0.5)
            };
            if !new.path.points.iter().any(meets) {
                continue;
            }
            let mut agreements = Vec::new();
            for &window in new.searched.intersection(&known.searched) {
                let pairs = self.samples_of(new, window)?.into_iter().zip(self.samples_of(known, window)?);
                let seen = pairs.filter(|(ours, theirs)| !(ours.mask.is_empty() && theirs.mask.is_empty()));
                agreements.extend(seen.map(|(ours, theirs)| ours.mask.iou(&theirs.mask) as f32));
            }
            if mean(agreements.into_iter()) >= Some(SAME) {
                return Ok(Some(at));
            }
        }
        Ok(None)
    }

    /// The number of a candidate. One that is known keeps its own, and its tracks unless these reach further.
    fn enter(&mut self, candidate: Candidate) -> Result<CandidateId> {
        let Some(at) = self.known_as(&candidate)? else {
            self.all.push(candidate);
            return Ok(CandidateId(self.all.len()));
        };
        if candidate.searched.len() > self[at].searched.len()
            && candidate.searched.is_superset(&self[at].searched)
            && !self.pins.contains_key(&at)
        {
            self.all[at.0 - 1] = candidate;
        }
        Ok(at)
    }

    fn samples_of(&self, candidate: &Candidate, window: usize) -> Result<Vec<Sample>> {
        let Window { frames, size, .. } = &self.windows[window];
        let mut samples: Vec<Sample> =
            frames.iter().map(|&frame| Sample { frame, mask: Mask::empty(*size), clarity: 0.0 }).collect();
        for (_, key) in candidate.tracks.iter().filter(|(its, _)| *its == window) {
            let Some(track) = self.tracks.as_ref().map(|spool| spool.get(key)).transpose()?.flatten() else {
                continue;
            };
            for ((sample, mask), clarity) in samples.iter_mut().zip(track.masks).zip(track.clarity) {
                if !mask.is_empty() {
                    (sample.mask, sample.clarity) = (mask, clarity);
                }
            }
        }
        Ok(samples)
    }

    /// A candidate on each sample of one window.
    pub fn samples_in(&self, candidate: CandidateId, window: usize) -> Result<Vec<Sample>> {
        self.samples_of(&self[candidate], window)
    }

    /// The windows in which a candidate is seen, in order.
    pub fn windows_of(&self, candidate: CandidateId) -> Vec<usize> {
        let mut windows: Vec<usize> = self[candidate].tracks.iter().map(|(window, _)| *window).collect();
        windows.sort_by_key(|&window| self.windows[window].frames[0]);
        windows.dedup();
        windows
    }

    pub fn was_sought_in(&self, candidate: CandidateId, window: usize) -> bool {
        self[candidate].searched.contains(&window)
    }

    /// A candidate on each sample of the windows in which it is seen.
    pub fn samples(&self, candidate: CandidateId) -> Result<Vec<Sample>> {
        let mut all = Vec::<Sample>::new();
        for window in self.windows_of(candidate) {
            let samples = self.samples_in(candidate, window)?;
            all.pop_if(|last| last.frame == samples[0].frame);
            all.extend(samples);
        }
        Ok(all)
    }

    /// Up to `count` samples of a candidate, spread over the time that it is well in view.
    pub fn clearest_samples(&self, candidate: CandidateId, count: usize) -> Result<Vec<Sample>> {
        let samples = self.samples(candidate)?;
        let chosen = Track::clearest(&Vec::from_iter(samples.iter().map(|sample| sample.clarity)), count);
        Ok(samples
            .into_iter()
            .enumerate()
            .filter(|(at, _)| chosen.contains(at))
            .map(|(_, sample)| sample)
            .collect())
    }

    /// The frames of those samples, and the part of the video's picture that holds it on all of them.
    pub fn close_up(&self, candidate: CandidateId, count: usize) -> Result<(Vec<FrameIndex>, Option<Rect>)> {
        let (samples, size) = (self.clearest_samples(candidate, count)?, self.clip.video.size());
        let bounds = samples
            .iter()
            .filter_map(|sample| Some(sample.mask.bounds()?.rescaled(sample.mask.size(), size)));
        let region = bounds
            .reduce(|a, b| a.hull(b))
            .map(|hull| hull.grown(0.1 * hull.length()).intersection(size.rect()));
        Ok((samples.iter().map(|sample| sample.frame).collect(), region))
    }

    /// A candidate's embeddings on those samples.
    pub fn crop_embeddings(&self, candidate: CandidateId, count: usize) -> Result<Vec<(Sample, Embedding)>> {
        let confidence = self[candidate].confidence;
        let look = |sample: Sample| {
            let key = (self.clip.video.content_key()?, sample.frame, &sample.mask, confidence);
            let see =
                || self.clip.networks.crop_embedding(&self.picture(sample.frame)?, &sample.mask, confidence);
            let embedding = self.clip.networks.cached("object-embeddings", key, see)?;
            Ok((sample, embedding))
        };
        self.clearest_samples(candidate, count)?.into_iter().map(look).collect()
    }

    /// The listed noun that suits a candidate best.
    pub fn name(&self, candidate: CandidateId) -> Result<String> {
        let (kind, crops) = (self.kinds.kind("object")?, self.crop_embeddings(candidate, 1)?);
        Ok(crops.first().map_or("object", |(_, crop)| kind.likeliest(crop)).to_owned())
    }

    /// The log-odds that a candidate is of a `kind`, given their mean by SigLIP on its crops.
    pub fn log_odds(&self, candidate: CandidateId, kind: &Kind, of_crops: f32) -> Result<f32> {
        let Some(maps) = self.maps.get(&kind.name).filter(|maps| !maps.is_empty()) else {
            return Ok(of_crops);
        };
        let weighed = |sample: Sample| with_similarity(of_crops, maps.get(&sample.frame)?, &sample.mask);
        Ok(mean(self.samples(candidate)?.into_iter().filter_map(weighed)).unwrap_or(of_crops))
    }

    /// The probability that a candidate with these `log_odds` is of a `kind`.
    pub fn likelihood(&self, candidate: CandidateId, kind: &Kind, log_odds: f32) -> f32 {
        let Candidate { class, confidence, .. } = self[candidate];
        // DETR is all but certain of what it has a name for, so its doubts about such a thing weigh more.
        likelihood(kind, log_odds, class) * confidence.powf(1.0 + 3.0 * kind.vouched(class))
    }
}
