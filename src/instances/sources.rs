//! The calls that add tracks to the table: the detector on whole frames, and the ways of looking harder.

use serde::Serialize;

use super::detection::Scanner;
use super::following::{failing, mend};
use super::moving::moving;
use super::parts::parts;
use super::table::{Instances, TrackId};
use super::track::{Sighting, Track};
use crate::Result;
use crate::geometry::{Mask, Rect};
use crate::ids::FrameIndex;
use crate::store::sha256_hex;
use crate::tracking::Picture;
use crate::vision::LocatedPart;

/// On so many samples of a window, tiles and movement are tried.
const PROBES: usize = 2;

impl Instances {
    fn scanner(&self, window: usize) -> Scanner<'_> {
        let (networks, video) = (&self.clip.networks, &self.clip.video);
        let (detector, weights) = (&*networks.detector, &networks.weights);
        Scanner { detector, weights, progress: networks.progress(), video, window: &self.windows[window] }
    }

    /// The tracks that `find` gives in a window, which are found once for each `source` and `key`.
    fn add(
        &mut self,
        window: usize,
        source: &str,
        key: impl Serialize,
        find: impl FnOnce(&Self) -> Result<Vec<Track>>,
    ) -> Result<Vec<TrackId>> {
        let digest = sha256_hex(serde_json::json!(key).to_string());
        let name = format!("{source}-{}", &digest[..6]);
        if let Some(known) = self.tracks_from(window, &name) {
            return Ok(known);
        }
        let tracks = self.cached("instances", window, (source, digest), || find(self))?;
        self.add_tracks(window, &name, &tracks)
    }

    /// All that the detector finds in the whole frames of a window.
    pub fn detected(&mut self, window: usize) -> Result<Vec<TrackId>> {
        if let Some(known) = self.tracks_from(window, "frames") {
            return Ok(known);
        }
        let scan = self.cached("instances", window, "frames", || self.scanner(window).whole_frames())?;
        self.put_scan(window, &scan)?;
        self.add_tracks(window, "frames", &scan.tracks)
    }

    /// What else it finds in each tile of a few frames, as tracks of one box.
    pub fn probe_tiles(&self, window: usize) -> Result<Vec<(Rect, Track)>> {
        self.cached("instances", window, "probes", || {
            let (known, mut all) = (self.scan(window)?.tracks, Vec::new());
            for frame in self.windows[window].keys(PROBES) {
                all.extend(self.scanner(window).probe_tiles(frame, &known)?);
            }
            Ok(all)
        })
    }

    /// What else it finds in some `tiles` of every sample.
    pub fn in_tiles(&mut self, window: usize, tiles: &[Rect]) -> Result<Vec<TrackId>> {
        self.add(window, "tiles", tiles, |table| table.scanner(window).tiles(tiles, &table.scan(window)?))
    }

    /// What moves outside the detector's boxes.
    pub fn moving(&mut self, window: usize) -> Result<Vec<TrackId>> {
        self.add(window, "moving", (), |table| {
            let (scan, window) = (table.scan(window)?, &table.windows[window]);
            let each =
                window.keys(PROBES).into_iter().map(|frame| moving(&table.clip.video, window, &scan, frame));
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        })
    }

    /// The faces or plates of some `wholes`, and any other faces.
    pub fn parts(&mut self, window: usize, part: LocatedPart, wholes: &[TrackId]) -> Result<Vec<TrackId>> {
        let wholes = self.tracks(wholes)?;
        self.add(window, "parts", (part, &wholes), |table| {
            parts(&table.clip.networks, &table.clip.video, &table.windows[window], part, &wholes)
        })
    }

    /// The regions that `find` outlines on some `frames`, each with its confidence. The `key` says what it seeks.
    pub fn regions(
        &mut self,
        window: usize,
        frames: &[FrameIndex],
        key: impl Serialize,
        find: impl Fn(&Picture) -> Result<Vec<(Mask, f32)>>,
    ) -> Result<Vec<TrackId>> {
        // The caller's code bears on these too.
        let key = (env!("REFERENT_CODE_KINDS"), frames, key);
        self.add(window, "regions", key, |table| {
            let mut tracks = Vec::new();
            for &frame in frames {
                let found = find(&table.picture(frame)?)?.into_iter();
                let sightings = found.filter_map(|(mask, confidence)| Sighting::outlined(mask, confidence));
                tracks.extend(sightings.map(|sighting| Track::seed(frame, sighting)));
            }
            Ok(tracks)
        })
    }

    /// Has SAM follow those of a window's tracks whose boxes fail. Gives the ones that remain objects of their own.
    pub fn mend(&mut self, window: usize, ids: &[TrackId]) -> Result<Vec<TrackId>> {
        let (tracks, place) = (self.tracks(ids)?, &self.windows[window]);
        if failing(&tracks, place).is_empty() {
            return Ok(ids.to_vec());
        }
        let mended = self.cached("instance-masks", window, ("mended", &tracks), || {
            self.clip.networks.with_models(|models| mend(models, &self.clip.video, place, &tracks))
        })?;
        ids.iter().zip(&mended).try_for_each(|(id, track)| self.put_track(*id, track.as_ref()))?;
        Ok(ids.iter().zip(mended).filter_map(|(id, track)| track.map(|_| *id)).collect())
    }
}
