//! The table: the tracks of each window that has been searched, and the instances that they make up.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, Range};
use std::path::PathBuf;

use image::RgbImage;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Clip;
use super::association::Colours;
use super::detection::Scan;
use super::linking::{Appearance, Piece, link};
use super::track::{Outlines, Sample, Track};
use super::window::{Window, reduced};
use crate::geometry::{Mask, Rect, Trajectory};
use crate::ids::{CandidateId, FrameIndex};
use crate::store::Spool;
use crate::tracking::{Picture, crop};
use crate::vision::{Embedder, Labels};
use crate::{Error, Result};

/// A track's looks are taken from so many crops.
const APPEARANCES: usize = 2;

/// A track, by the position of its window and its own among all tracks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrackId {
    pub window: usize,
    index: usize,
}

/// One object, from its first appearance to its last.
pub struct Instance {
    /// Its first track's window, source and place there. Every task about this part of the video gives it the same.
    pub id: String,
    /// What was looked for when it was found.
    pub subject: String,
    /// The windows in which it was looked for.
    pub(super) searched: BTreeSet<usize>,
    pub(super) tracks: Vec<TrackId>,
    /// Its tracks before any correction, by which a later search recognises it.
    pub(super) found_as: Vec<TrackId>,
    pub path: Trajectory,
    /// Its clearest frame, and its box there in the video's pixels.
    pub clearest: (usize, Rect),
    pub labels: Labels,
    /// The mean confidence of its detections, and the share of its time that the detector saw it, if it ever did.
    pub confidence: f32,
    pub steadiness: f32,
    /// It is a face or a plate, by a network that finds nothing else.
    pub is_located: bool,
}

/// What stays in memory of a track.
struct Entry {
    id: TrackId,
    source: String,
    place: usize,
    /// It has turned out to be part of another.
    is_absorbed: bool,
}

/// What waits on disk: tracks by their index, and each window's scan.
struct Spools {
    tracks: Spool<usize, Track>,
    scans: Spool<usize, Scan>,
}

pub struct Instances {
    pub clip: Clip,
    pub(super) scratch: PathBuf,
    /// These only grow, so positions are stable names.
    pub windows: Vec<Window>,
    entries: Vec<Entry>,
    pub(super) rows: Vec<Instance>,
    /// The sources that have been searched, by window.
    searched: BTreeSet<(usize, String)>,
    spools: Option<Spools>,
    /// For each candidate that a model has marked: its masks on the marked frames, at the video's size.
    pub(super) pins: BTreeMap<CandidateId, BTreeMap<FrameIndex, Mask>>,
    /// Those that were split, and so are no object any more.
    pub(super) split: BTreeSet<CandidateId>,
    /// Why a candidate's masks failed their check.
    pub failures: BTreeMap<CandidateId, String>,
    /// The frames that a vision model is to be shown, when they are not whole windows.
    pub focus: Option<Range<FrameIndex>>,
}

impl Index<CandidateId> for Instances {
    type Output = Instance;

    fn index(&self, id: CandidateId) -> &Instance {
        &self.rows[id.0 - 1]
    }
}

impl TrackId {
    /// Rises with each track that is added.
    pub(super) fn serial(self) -> usize {
        self.index
    }
}

impl Instances {
    /// `scratch` is a folder for temporary files.
    pub fn new(clip: Clip, scratch: PathBuf) -> Self {
        Self {
            clip,
            scratch,
            windows: Vec::new(),
            entries: Vec::new(),
            rows: Vec::new(),
            searched: BTreeSet::new(),
            spools: None,
            pins: BTreeMap::new(),
            split: BTreeSet::new(),
            failures: BTreeMap::new(),
            focus: None,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = CandidateId> + use<> {
        (1..=self.rows.len()).map(CandidateId)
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

    /// A frame at the size of the windows.
    pub fn picture(&self, frame: FrameIndex) -> Result<Picture> {
        Ok(reduced(&self.clip.video, self.clip.video.still(frame)?))
    }

    /// What `compute` gives for a window and a `key`.
    pub fn cached<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        window: usize,
        key: impl Serialize,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Clip { video, networks, .. } = &self.clip;
        let samples = (video.content_key()?, video.rate(), &self.windows[window].frames);
        networks.cached(kind, (samples, networks.tracker_identity()?, &networks.fitted(), key), compute)
    }

    fn spools(&mut self) -> Result<&mut Spools> {
        match &mut self.spools {
            Some(spools) => Ok(spools),
            none => {
                Ok(none
                    .insert(Spools { tracks: Spool::new(&self.scratch)?, scans: Spool::new(&self.scratch)? }))
            }
        }
    }

    pub(super) fn put_scan(&mut self, window: usize, scan: &Scan) -> Result<()> {
        self.spools()?.scans.put(window, scan)
    }

    /// Of a window in which all has been detected.
    pub(super) fn scan(&self, window: usize) -> Result<Scan> {
        let stored = self.spools.as_ref().map(|spools| spools.scans.get(&window)).transpose()?;
        stored.flatten().ok_or_else(|| Error::failed("a window has not been scanned"))
    }

    /// The tracks that a `source` gave in a window, if it has been searched.
    pub(super) fn tracks_from(&self, window: usize, source: &str) -> Option<Vec<TrackId>> {
        let own = self.entries.iter().filter(|entry| entry.id.window == window && entry.source == source);
        let ids = own.filter(|entry| !entry.is_absorbed).map(|entry| entry.id);
        self.searched.contains(&(window, source.to_owned())).then(|| ids.collect())
    }

    pub(super) fn add_tracks(
        &mut self,
        window: usize,
        source: &str,
        tracks: &[Track],
    ) -> Result<Vec<TrackId>> {
        self.searched.insert((window, source.to_owned()));
        let add = |(place, track)| {
            let id = TrackId { window, index: self.entries.len() };
            self.entries.push(Entry { id, source: source.to_owned(), place, is_absorbed: false });
            self.put_track(id, Some(track)).map(|()| id)
        };
        tracks.iter().enumerate().map(add).collect()
    }

    /// Replaces a track, or with `None` notes that another has absorbed it.
    pub(super) fn put_track(&mut self, id: TrackId, track: Option<&Track>) -> Result<()> {
        self.entries[id.index].is_absorbed = track.is_none();
        track.map_or(Ok(()), |track| self.spools()?.tracks.put(id.index, track))
    }

    pub fn tracks(&self, ids: &[TrackId]) -> Result<Vec<Track>> {
        let stored = ids.iter().filter_map(|id| self.spools.as_ref()?.tracks.get(&id.index).transpose());
        stored.collect()
    }

    /// What `see` makes of each of some `samples`, given the full-size frame and the mask at that size.
    /// Only the frames of those that are not in the cache are decoded, and each once.
    pub(super) fn views<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        samples: &[&Sample],
        see: impl Fn(&RgbImage, &Mask) -> Result<T>,
    ) -> Result<Vec<T>> {
        let Clip { video, networks, .. } = &self.clip;
        let base = (networks.key()?, video.content_key()?);
        let key = |at: usize| (&base, samples[at].frame, &samples[at].mask);
        let mut all: Vec<Option<T>> =
            (0..samples.len()).map(|at| networks.cache.get(kind, &key(at))).collect();
        let missing = Vec::from_iter((0..samples.len()).filter(|&at| all[at].is_none()));
        let frames = BTreeSet::from_iter(missing.iter().map(|&at| samples[at].frame));
        for frame in video.read(frames.into_iter().collect()) {
            let frame = frame?;
            for &at in missing.iter().filter(|&&at| samples[at].frame == frame.index) {
                networks.progress().check()?;
                let seen = all[at].insert(see(&frame.image, &samples[at].mask.resized(video.size()))?);
                networks.cache.put(kind, &key(at), seen);
            }
        }
        Ok(all.into_iter().flatten().collect())
    }

    fn pieces(&self, ids: &[TrackId]) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for same in ids.chunk_by(|a, b| a.window == b.window) {
            let (window, flow) = (&self.windows[same[0].window], self.scan(same[0].window)?.flow);
            pieces.extend(self.tracks(same)?.iter().map(|track| Piece::of(window, &flow, track)));
        }
        let may_link = |own: &Piece| pieces.iter().any(|other| own.may_link(other) || other.may_link(own));
        let (mut owners, mut samples) = (Vec::new(), Vec::new());
        for at in (0..ids.len()).filter(|&at| may_link(&pieces[at])) {
            let (track, size) = (self.tracks(&[ids[at]])?.swap_remove(0), self.windows[ids[at].window].size);
            for Sample { frame, clarity, .. } in track.clearest(APPEARANCES, size) {
                // The cost was fitted on boxes.
                samples.push(Sample {
                    frame,
                    clarity,
                    mask: Mask::of_rect(size, track.sightings[&frame].rect),
                });
                owners.push(at);
            }
        }
        let appearances = self.views("appearances", &Vec::from_iter(&samples), |image, mask| {
            let embedding = self.clip.networks.dino.embed(&crop(image, mask, 224, 1.0))?;
            Ok(Appearance {
                embedding,
                colours: Colours::of(image, mask.bounds().unwrap_or(mask.size().rect())),
            })
        })?;
        owners
            .into_iter()
            .zip(appearances)
            .for_each(|(at, appearance)| pieces[at].appearances.push(appearance));
        Ok(pieces)
    }

    /// The instances that some tracks make up, which were found in a search of `windows` for a `subject`.
    /// One that is known keeps its number, and its tracks unless these reach further.
    pub fn enter(&mut self, ids: &[TrackId], subject: &str, windows: &[usize]) -> Result<Vec<CandidateId>> {
        let (mut numbers, mut backdrop) = (BTreeSet::new(), None);
        for group in link(&self.clip.networks.weights, &self.pieces(ids)?) {
            let tracks = Vec::from_iter(group.into_iter().map(|at| ids[at]));
            let is_known = |at: &CandidateId| self[*at].found_as.iter().any(|track| tracks.contains(track));
            let number = match self.ids().find(is_known) {
                Some(known)
                    if self.pins.contains_key(&known) || self[known].searched.len() >= windows.len() =>
                {
                    known
                }
                known => self.put_row(known, self.joined(subject, windows, tracks, &mut backdrop)?),
            };
            numbers.insert(number);
        }
        Ok(numbers.into_iter().collect())
    }

    /// Replaces a `known` row, or adds one.
    pub(super) fn put_row(&mut self, known: Option<CandidateId>, row: Instance) -> CandidateId {
        match known {
            Some(known) => self.rows[known.0 - 1] = row,
            None => self.rows.push(row),
        }
        known.unwrap_or(CandidateId(self.rows.len()))
    }

    /// The trajectory of some `pieces`, over the samples of the windows that were `searched`.
    pub fn trajectory(&self, searched: &[usize], pieces: &[Trajectory]) -> Trajectory {
        let windows = || searched.iter().map(|&window| &self.windows[window]);
        let time_s = |frame| self.clip.video.time_s(frame) as f32;
        let mut shots_s =
            Vec::from_iter(windows().map(|window| time_s(window.shot.start)..time_s(window.shot.end)));
        shots_s.dedup();
        let times_s = windows().flat_map(|window| window.times_s.iter().copied()).collect();
        Trajectory::joined(pieces[0].picture, times_s, shots_s, &Vec::from_iter(pieces))
    }

    /// The instance of some tracks, of which there is at least one. `backdrop` keeps the last window's scan.
    pub(super) fn joined(
        &self,
        subject: &str,
        searched: &[usize],
        ids: Vec<TrackId>,
        backdrop: &mut Option<(usize, Scan)>,
    ) -> Result<Instance> {
        let (tracks, size) = (self.tracks(&ids)?, self.windows[ids[0].window].size);
        let path = |(id, track): (&TrackId, &Track)| {
            let kept = backdrop.take().filter(|(window, _)| *window == id.window);
            let mut scan = kept.map_or_else(|| self.scan(id.window), |(_, scan)| Ok(scan))?;
            // A box around most of the picture, such as a table's, would leave no background.
            scan.tracks.retain(|other| {
                other.sightings.values().all(|seen| 2.0 * seen.rect.area() < size.rect().area())
            });
            let path = self.windows[id.window].trajectory(&scan.flow, track, &scan.tracks);
            *backdrop = Some((id.window, scan));
            Ok(path)
        };
        let paths = ids.iter().zip(&tracks).map(path).collect::<Result<Vec<_>>>()?;
        let worth = |sample: &Sample| sample.clarity * sample.mask.area() as f32;
        let best = tracks
            .iter()
            .flat_map(|track| track.clearest(1, size))
            .max_by(|a, b| worth(a).total_cmp(&worth(b)));
        let clearest = best
            .and_then(|best| Some((best.frame, best.mask.bounds()?)))
            .unwrap_or((tracks[0].first(), size.rect()));
        let sightings = || tracks.iter().flat_map(|track| track.sightings.values());
        let detected = sightings().filter(|seen| seen.confidence > 0.0).count() as f32;
        let labels = Labels::mean(tracks.iter().map(|track| (&track.labels, track.support())));
        let Entry { source, place, .. } = &self.entries[ids[0].index];
        Ok(Instance {
            id: format!("{}/{source}/{place}", self.windows[ids[0].window].frames[0]),
            subject: subject.to_owned(),
            searched: searched.iter().copied().collect(),
            path: self.trajectory(searched, &paths),
            clearest: (clearest.0, clearest.1.rescaled(size, self.clip.video.size())),
            confidence: tracks.iter().map(Track::support).sum::<f32>() / detected.max(1.0),
            steadiness: if labels.certainty() > 0.0 { detected / sightings().count() as f32 } else { 1.0 },
            labels,
            is_located: tracks[0].outlines == Outlines::Drawn,
            found_as: ids.clone(),
            tracks: ids,
        })
    }
}
