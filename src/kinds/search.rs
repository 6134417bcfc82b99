//! Which of the table's objects may be of a kind, and where to look harder for more. The test is lenient: the judge
//! decides afterwards.

use std::collections::BTreeMap;

use super::{Kind, Kinds};
use crate::Result;
use crate::geometry::{Mask, Rect};
use crate::ids::CandidateId;
use crate::instances::{Instances, Track, TrackId};
use crate::query::Count;

/// The log-odds for the kind that a track needs to be a candidate.
const PLAUSIBLE: f32 = -2.0;
/// A thing that is detected this confidently, and looks like the kind, makes looking harder needless.
const PLAIN: f32 = 0.8;
/// Where several things are wanted, a picture with more pixels is searched in tiles: the detector sees it reduced.
const LARGE_PICTURE: usize = 2 * 854 * 480;
/// Where no kind is named or none is plain, so many of a window's most prominent things are candidates too.
const MOST_PROMINENT: usize = 8;
/// On so many samples of a window, patches are compared.
const PATCH_FRAMES: usize = 2;

/// What a search is for, which says how hard it looks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// A thing that another is placed by. A box or one sighting will do.
    Landmark,
    One,
    Several,
}

impl Wanted {
    pub fn of(count: Count) -> Self {
        if count == Count::Exactly(1) { Self::One } else { Self::Several }
    }
}

/// One search of some windows for one kind.
pub(super) struct Search<'a> {
    pub kinds: &'a Kinds,
    pub table: &'a mut Instances,
    pub windows: &'a [usize],
    pub kind: &'a Kind,
    pub wanted: Wanted,
}

/// By window.
pub(super) type Found = BTreeMap<usize, Vec<TrackId>>;

impl Search<'_> {
    /// The log-odds that each of a window's `tracks` is of the kind. SigLIP looks where the detector leaves doubt.
    fn rate(&self, window: usize, tracks: &[Track]) -> Result<Vec<f32>> {
        let (kind, size) = (self.kind, self.table.windows[window].size);
        let is_open = |track: &&Track| kind.detected(&track.labels) < 0.5 && !kind.excludes(&track.labels);
        let samples = Vec::from_iter(tracks.iter().filter(is_open).flat_map(|track| track.clearest(1, size)));
        let mut looks = self.table.embeddings(&Vec::from_iter(&samples))?.into_iter();
        let rating = |track: &Track| {
            let seen =
                is_open(&track).then(|| looks.next()).flatten().map_or(0.0, |look| kind.log_odds(&look));
            kind.with_labels(seen, &track.labels)
        };
        Ok(tracks.iter().map(rating).collect())
    }

    /// Those of some tracks that may be of the kind, and whether one plainly is. What no detector vouches for costs
    /// much to follow, so it must be likelier than not.
    fn admit(&self, window: usize, ids: Vec<TrackId>) -> Result<(Vec<TrackId>, bool)> {
        let (tracks, mut admitted, mut is_plain) = (self.table.tracks(&ids)?, Vec::new(), false);
        for ((id, track), rating) in ids.into_iter().zip(&tracks).zip(self.rate(window, &tracks)?) {
            admitted.extend(
                (rating >= if track.labels.certainty() > 0.0 { PLAUSIBLE } else { 0.0 }).then_some(id),
            );
            is_plain |= rating > 0.0 && track.confidence() >= PLAIN;
        }
        Ok((admitted, is_plain))
    }

    /// The detector's tracks in those tiles that show more of the kind.
    fn in_tiles(&mut self, window: usize) -> Result<Vec<TrackId>> {
        let mut probes = self.table.probe_tiles(window)?;
        probes.retain(|(_, track)| track.confidence() >= PLAIN);
        let (tiles, tracks): (Vec<Rect>, Vec<Track>) = probes.into_iter().unzip();
        let mut chosen = Vec::new();
        for (tile, rating) in tiles.into_iter().zip(self.rate(window, &tracks)?) {
            chosen.extend((rating > 0.0 && !chosen.contains(&tile)).then_some(tile));
        }
        if chosen.is_empty() { Ok(Vec::new()) } else { self.table.in_tiles(window, &chosen) }
    }

    /// The regions in which SigLIP's patches show the kind.
    fn by_patches(&mut self, window: usize) -> Result<Vec<TrackId>> {
        let (networks, kind) = (&self.kinds.networks, self.kind);
        let (frames, key) =
            (self.table.windows[window].keys(PATCH_FRAMES), (self.kinds.identity(), &kind.name));
        self.table.regions(window, &frames, key, |picture| {
            networks.similar_regions(picture, &networks.similarity_maps(picture, kind)?, &[])
        })
    }

    /// What SAM sees in the `boxed` tracks of a kind that the detector misnames, and those tracks in which it sees none.
    fn members(&mut self, window: usize, boxed: &[TrackId]) -> Result<Vec<TrackId>> {
        let (kinds, tracks) = (self.kinds, self.table.tracks(boxed)?);
        let kind = &kinds.kind(self.kind.listed_name())?;
        let frames = self.table.windows[window].keys(PATCH_FRAMES);
        let mut ids =
            self.table.regions(window, &frames, (kinds.identity(), &kind.name, &tracks), |picture| {
                kinds.members(
                    picture,
                    &Vec::from_iter(tracks.iter().filter_map(|track| track.rect_at(picture.frame))),
                    kind,
                )
            })?;
        let members = self.table.tracks(&ids)?;
        let holds = |track: &Track, member: &Track| {
            let boxes = member.rect_at(member.first()).zip(track.rect_at(member.first()));
            boxes.is_some_and(|(own, around)| own.share_in(around) > 0.5)
        };
        let is_unexplained =
            |track: &Track| track.confidence() >= PLAIN && !members.iter().any(|member| holds(track, member));
        ids.extend(
            boxed
                .iter()
                .zip(&tracks)
                .filter(|(_, track)| members.is_empty() || is_unexplained(track))
                .map(|(id, _)| *id),
        );
        Ok(ids)
    }

    /// More things like an `example`, beside the `known` ones, on its clearest frame.
    fn like(&mut self, window: usize, example: &Track, known: &[Track]) -> Result<Vec<TrackId>> {
        let (networks, size) = (&self.kinds.networks, self.table.windows[window].size);
        let Some(example) = example.clearest(1, size).pop() else { return Ok(Vec::new()) };
        let taken: Vec<Mask> =
            known.iter().map(|track| track.samples(&[example.frame], size).swap_remove(0).mask).collect();
        self.table.regions(window, &[example.frame], (&example.mask, &taken), |picture| {
            networks.similar_regions(picture, &[networks.likeness_map(picture, &example.mask)?], &taken)
        })
    }

    /// More things like the best supported of some `known` ones.
    fn like_the_best(&mut self, window: usize, known: &[TrackId]) -> Result<Vec<TrackId>> {
        let tracks = self.table.tracks(known)?;
        let best = tracks.iter().max_by(|a, b| a.support().total_cmp(&b.support()));
        best.map_or(Ok(Vec::new()), |best| self.like(window, best, &tracks))
    }

    /// A window's largest and surest things, of whatever kind.
    fn prominent(&mut self, window: usize) -> Result<Vec<TrackId>> {
        let ids = self.table.detected(window)?;
        let prominence = |track: &Track| -> f32 {
            track.sightings.values().map(|seen| seen.confidence.powi(3) * seen.rect.area().sqrt()).sum()
        };
        let mut all = Vec::from_iter(self.table.tracks(&ids)?.iter().map(prominence).zip(ids));
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let count = if self.wanted == Wanted::Several && self.kind.is_anything() {
            all.len()
        } else {
            MOST_PROMINENT
        };
        Ok(all.into_iter().take(count).map(|(_, id)| id).collect())
    }

    /// Adds to `found` what a `source` gives in each window. Says whether any of it is plainly of the kind.
    fn add(
        &mut self,
        found: &mut Found,
        source: impl Fn(&mut Self, usize) -> Result<Vec<TrackId>>,
    ) -> Result<bool> {
        let mut is_plain = false;
        for &window in self.windows {
            let ids = source(self, window)?;
            let (admitted, has_plain) = self.admit(window, ids)?;
            found.entry(window).or_default().extend(admitted);
            is_plain |= has_plain;
        }
        Ok(is_plain)
    }

    /// What the detector has of the kind, and whether any of it is plain.
    pub(super) fn detected(&mut self) -> Result<(Found, bool)> {
        let mut found = Found::new();
        let mut is_plain = self.add(&mut found, |search, window| search.table.detected(window))?;
        if !is_plain && self.wanted != Wanted::Landmark
            || self.wanted == Wanted::Several && self.table.clip.video.size().pixels() > LARGE_PICTURE
        {
            is_plain |= self.add(&mut found, Self::in_tiles)?;
        }
        Ok((found, is_plain))
    }

    pub(super) fn mend(&mut self, found: &mut Found) -> Result<()> {
        found.iter_mut().try_for_each(|(&window, ids)| self.table.mend(window, ids).map(|kept| *ids = kept))
    }

    /// Where the detector is sure of nothing, whatever moves may be meant, however little it resembles the kind.
    fn add_movers(&mut self, found: &mut Found) -> Result<()> {
        for &window in self.windows {
            let detected = self.table.detected(window)?;
            let half = self.table.windows[window].size.rect().area() / 2.0;
            // A box around most of the picture is the scene itself, such as a tank that is taken for a bowl.
            let is_familiar = |track: &Track| {
                track.confidence() * track.labels.certainty() >= PLAIN
                    && track.sightings.values().any(|seen| seen.rect.area() < half)
            };
            let is_unfamiliar = !self.table.tracks(&detected)?.iter().any(is_familiar);
            if is_unfamiliar || !self.kind.is_anything() {
                let moving = self.table.moving(window)?;
                found.entry(window).or_default().extend(if is_unfamiliar {
                    moving
                } else {
                    self.admit(window, moving)?.0
                });
            }
        }
        Ok(())
    }

    /// The tracks of whole things that may be of the kind.
    fn things(&mut self) -> Result<Found> {
        let kind = self.kind;
        let (mut found, is_plain) = if kind.is_anything() { (Found::new(), false) } else { self.detected()? };
        if !is_plain && !kind.is_anything() {
            self.add(&mut found, Self::by_patches)?;
        }
        if self.wanted == Wanted::Landmark {
            return Ok(found);
        } else if !is_plain {
            self.add_movers(&mut found)?;
        } else if kind.is_boxed() && !kind.has_label() {
            for (&window, ids) in found.iter_mut().filter(|(_, ids)| !ids.is_empty()) {
                *ids = self.members(window, ids)?;
            }
        }
        self.mend(&mut found)?;
        if self.wanted == Wanted::Several && !kind.has_label() {
            let known = found.clone();
            self.add(&mut found, |search, window| search.like_the_best(window, &known[&window]))?;
            self.mend(&mut found)?;
        }
        // The subject may be misread, or name no kind at all.
        for &window in self.windows.iter().filter(|_| !is_plain) {
            found.entry(window).or_default().extend(self.prominent(window)?);
        }
        // The judge cannot weigh what it is never shown, so the nearest likeness is better than no candidate.
        if found.values().all(Vec::is_empty) && !kind.is_anything() {
            for &window in self.windows {
                found.insert(window, self.by_patches(window)?);
            }
            self.mend(&mut found)?;
        }
        Ok(found)
    }
}

impl Kinds {
    /// The candidates for more things of a `kind` that look like an `example`, which someone has marked.
    pub fn more_like(
        &self,
        table: &mut Instances,
        example: CandidateId,
        kind: &Kind,
    ) -> Result<Vec<CandidateId>> {
        let windows = &table.windows_of(example);
        let mut search = Search { kinds: self, table, windows, kind, wanted: Wanted::Several };
        let mut found = Found::new();
        for &window in windows {
            let track = search.table.track_in(example, window)?;
            let known = search
                .table
                .ids()
                .map(|known| search.table.track_in(known, window))
                .collect::<Result<Vec<_>>>()?;
            found.insert(window, search.like(window, &track, &known)?);
        }
        search.mend(&mut found)?;
        table.enter(&Vec::from_iter(found.into_values().flatten()), "", windows)
    }

    /// The candidates for everything in some `windows`, which are in order, that may be of a `kind`.
    pub fn gather(
        &self,
        table: &mut Instances,
        windows: &[usize],
        kind: &Kind,
        wanted: Wanted,
    ) -> Result<Vec<CandidateId>> {
        let mut search = Search { kinds: self, table, windows, kind, wanted };
        let found = match &kind.part {
            Some(part) => search.parts(part)?,
            None => None,
        };
        let mut ids = Vec::from_iter(found.map_or_else(|| search.things(), Ok)?.into_values().flatten());
        ids.sort();
        ids.dedup();
        table.enter(&ids, &kind.name, windows)
    }
}
