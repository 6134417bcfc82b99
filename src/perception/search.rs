//! Decides which of a window's proposals may be of a kind, and has them tracked. The test is lenient: a kind is
//! judged on whole tracks, afterwards.

use std::collections::BTreeMap;

use super::similarity_map::{SimilarityMap, with_similarity};
use super::{Kind, Kinds, Networks};
use crate::Result;
use crate::calibration::search::*;
use crate::geometry::{highest, sigmoid};
use crate::ids::SampleIndex;
use crate::instances::{Flow, Picture, Proposal, Track, Window, tiles};
use crate::media::Video;
use crate::progress::Unit;
use crate::vision::Class;

/// For each key sample, the most confident first.
pub(super) type Proposals = BTreeMap<usize, Vec<Proposal>>;

/// One window with its pictures.
pub(super) struct Search<'a> {
    pub networks: &'a Networks,
    pub kinds: &'a Kinds,
    pub video: &'a Video,
    pub window: &'a Window,
    pub pictures: &'a [Picture],
}

/// SigLIP's word, which DETR can strengthen: it knows small, blurred examples of its categories better.
pub(super) fn likelihood(kind: &Kind, log_odds: f32, class: Option<Class>) -> f32 {
    if is_ruled_out(kind, class) { 0.0 } else { sigmoid(log_odds + VOUCHED * kind.vouched(class)) }
}

/// To SigLIP, a drummer is much like a drum.
fn is_ruled_out(kind: &Kind, class: Option<Class>) -> bool {
    class.is_some_and(|(class, probability)| probability > RULES_OUT && kind.excludes(class))
}

fn prominence(proposal: &Proposal) -> f32 {
    proposal.confidence.powi(4) * (proposal.mask.area() as f32).powf(0.35)
}

fn admit_prominent(proposals: &mut Proposals) {
    for all in proposals.values_mut() {
        let mut ranks: Vec<f32> = all.iter().map(prominence).collect();
        ranks.sort_by(|a, b| b.total_cmp(a));
        let least =
            ranks.get(MOST_PROMINENT - 1).copied().unwrap_or(0.0).max(LEAST_PROMINENCE * highest(ranks));
        all.iter_mut().for_each(|proposal| proposal.is_wanted |= prominence(proposal) >= least);
    }
}

impl Search<'_> {
    pub(super) fn cached<T>(
        &self,
        kind: &str,
        key: impl serde::Serialize,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T>
    where
        T: serde::Serialize + serde::de::DeserializeOwned,
    {
        let (video, tracker) =
            ((self.video.content_key()?, self.video.rate()), self.networks.tracker_identity()?);
        self.networks.cached(kind, (video, tracker, key), compute)
    }

    pub fn flow(&self) -> Result<Flow> {
        self.cached("camera-flow", &self.window.frames, || Ok(Flow::of(self.pictures)))
    }

    fn detections(&self, tiled: &[usize]) -> Result<Proposals> {
        let keys = self.window.keys();
        let mut stage = self.networks.progress().stage("detecting", Unit::Frames, keys.len() as u64);
        let detect = |sample: SampleIndex| {
            let (picture, all) = (&self.pictures[sample], tiles(self.window.size));
            let tiles = if tiled.contains(&sample) { &all[..] } else { &[] };
            let propose = || self.networks.with_models(|models| models.propose(picture, tiles));
            let found = self.cached("proposals", (picture.frame, tiles), propose)?;
            stage.advance(1).map(|()| (sample, found))
        };
        keys.into_iter().map(detect).collect()
    }

    /// `count` key samples from the inside of the window, where there are enough.
    fn inner_keys(&self, count: usize) -> Vec<usize> {
        let keys = self.window.keys();
        let mut chosen: Vec<usize> =
            (0..count).map(|part| keys[(2 * part + 1) * keys.len() / (2 * count)]).collect();
        chosen.dedup();
        chosen
    }

    /// Marks the classes that may be of a `kind`, or with `insists` the likeliest anyway. Says whether one of
    /// the proposals plainly is of the kind, by DETR's own name for it.
    fn admit(&self, proposals: &mut Proposals, kind: &Kind, insists: bool) -> Result<bool> {
        let mut classes = BTreeMap::<usize, Vec<(usize, &Proposal)>>::new();
        for (&sample, proposal) in
            proposals.iter().flat_map(|(sample, all)| all.iter().map(move |one| (sample, one)))
        {
            if let Some((class, _)) = proposal.class.filter(|_| !is_ruled_out(kind, proposal.class)) {
                classes.entry(class).or_default().push((sample, proposal));
            }
        }
        let (mut odds, mut is_plain) = (BTreeMap::new(), false);
        let mut classes = Vec::from_iter(classes);
        classes.sort_by_key(|(class, _)| !kind.includes(*class));
        for (class, mut members) in classes {
            if is_plain && kind.excludes(class) {
                continue;
            }
            members.sort_by(|a, b| prominence(b.1).total_cmp(&prominence(a.1)));
            // Frames with the same object on them would only repeat the first look.
            let best = members[0].1;
            members[1..].sort_by_key(|(_, other)| other.rect.iou(best.rect) > 0.5);
            let mut most = if kind.includes(class) { 0.0 } else { f32::NEG_INFINITY };
            for (sample, proposal) in members.into_iter().take(LOOKS_A_CLASS) {
                if most >= PLAUSIBLE && (is_plain || !kind.includes(class)) {
                    break;
                }
                let log_odds = kind.log_odds(&self.networks.crop_embedding(
                    &self.pictures[sample],
                    &proposal.mask,
                    proposal.confidence,
                )?);
                is_plain |= kind.includes(class)
                    && likelihood(kind, log_odds, proposal.class) * proposal.confidence >= 0.5;
                most = most.max(log_odds);
            }
            odds.insert(class, most);
        }
        tracing::debug!(kind.name, ?odds, is_plain, "classes");
        let least = if insists { PLAUSIBLE.min(highest(odds.values().copied())) } else { PLAUSIBLE };
        for proposal in proposals.values_mut().flatten() {
            let odds = proposal.class.and_then(|(class, _)| odds.get(&class));
            proposal.is_wanted =
                odds.is_some_and(|&odds| odds >= least) && !is_ruled_out(kind, proposal.class);
        }
        Ok(is_plain)
    }

    /// Whether DETR plainly sees a `kind`, and knows it for what it is.
    pub fn detects(&self, kind: &Kind) -> Result<bool> {
        Ok(kind.is_anything() || self.admit(&mut self.detections(&[])?, kind, false)?)
    }

    /// DETR's proposals, with those that may be of a `kind` marked.
    pub fn detected(&self, kind: &Kind, insists: bool) -> Result<Proposals> {
        let mut proposals = self.detections(&[])?;
        if kind.is_anything() {
            admit_prominent(&mut proposals);
            return Ok(proposals);
        }
        self.admit(&mut proposals, kind, insists)?;
        let is_large = |proposal: &Proposal| {
            proposal.is_wanted
                && proposal.confidence >= Proposal::SURE
                && proposal.rect.length() >= LARGE * self.window.size.rect().length()
        };
        if !proposals.values().flatten().any(is_large) {
            proposals = self.detections(&self.inner_keys(MOST_TILED))?;
            self.admit(&mut proposals, kind, insists)?;
        }
        // A word that is not listed, and that nothing looks like, may name no kind at all.
        if insists && !kind.is_listed() && !self.is_boxed(&proposals, kind)? {
            admit_prominent(&mut proposals);
        }
        Ok(proposals)
    }

    /// Whether DETR has sure boxes of things that look like a `kind`, under whatever name.
    fn is_boxed(&self, proposals: &Proposals, kind: &Kind) -> Result<bool> {
        let log_odds = |(&sample, all): (&usize, &Vec<Proposal>)| {
            let best = all.iter().find(|one| one.is_wanted && one.confidence >= Proposal::SURE)?;
            Some(
                self.networks
                    .crop_embedding(&self.pictures[sample], &best.mask, best.confidence)
                    .map(|look| kind.log_odds(&look)),
            )
        };
        Ok(highest(proposals.iter().filter_map(log_odds).take(MOST_MAPPED).collect::<Result<Vec<_>>>()?)
            > 0.0)
    }

    /// Adds what moves, and what SigLIP's patches show of a `kind`. Gives the maps of the samples searched so.
    pub fn add_undetected(
        &self,
        proposals: &mut Proposals,
        kind: &Kind,
    ) -> Result<BTreeMap<usize, Vec<SimilarityMap>>> {
        let (networks, flow, mut maps) = (self.networks, self.flow()?, BTreeMap::new());
        for sample in self.inner_keys(MOST_MAPPED).into_iter().filter(|_| !kind.is_anything()) {
            maps.insert(sample, networks.similarity_maps(&self.pictures[sample], kind)?);
        }
        let (is_boxed, mut found) = (!kind.is_anything() && self.is_boxed(proposals, kind)?, Vec::new());
        for (&sample, known) in proposals.iter_mut() {
            let moving = |known: &[Proposal]| {
                let compute =
                    || networks.with_models(|models| models.moving(self.pictures, &flow, sample, known));
                self.cached("proposals", (&self.window.frames, sample, known), compute)
            };
            let taken = known.iter().filter(|known| known.is_wanted || is_ruled_out(kind, known.class));
            let mut regions = if is_boxed { Vec::new() } else { moving(&Vec::from_iter(taken.cloned()))? };
            let map = maps.get(&sample).map_or(&[][..], Vec::as_slice);
            if is_boxed && !map.is_empty() {
                let boxed = Vec::from_iter(known.iter().filter(|known| known.is_wanted));
                let members = self.members(&self.pictures[sample], &boxed, map, kind)?;
                // A box stands where it agrees with them, or holds something else.
                known.retain(|known| {
                    let is_same = members.iter().any(|member| member.mask.iou(&known.mask) > 0.8);
                    !known.is_wanted
                        || is_same
                        || members.iter().all(|member| member.mask.share_in(&known.mask) < 0.5)
                });
                known.extend(members);
            } else {
                let (picture, key) = (&self.pictures[sample], (self.window.frames[sample], map));
                regions.extend(self.cached("proposals", key, || networks.similar_regions(picture, map))?);
            }
            for region in regions {
                let look =
                    || networks.crop_embedding(&self.pictures[sample], &region.mask, region.confidence);
                let log_odds = if kind.is_anything() { 0.0 } else { kind.log_odds(&look()?) };
                found.push((
                    sigmoid(with_similarity(log_odds, map, &region.mask).unwrap_or(log_odds)),
                    sample,
                    region,
                ));
            }
        }
        let best = highest(found.iter().map(|(likelihood, ..)| *likelihood));
        let has_others = proposals.values().flatten().any(|proposal| proposal.is_wanted);
        let least = (LEAST_LIKELIHOOD * best).max(if has_others {
            sigmoid(PLAUSIBLE)
        } else {
            sigmoid(PLAUSIBLE).min(best)
        });
        for (_, sample, region) in found.into_iter().filter(|(likelihood, ..)| *likelihood >= least) {
            proposals.entry(sample).or_default().push(region);
        }
        Ok(maps)
    }

    pub fn track(&self, mut proposals: Proposals) -> Result<Vec<Track>> {
        let sure =
            proposals.values().flatten().filter(|one| one.is_wanted && one.confidence >= Proposal::SURE);
        let least = sure.map(|proposal| proposal.mask.area()).max().unwrap_or(0) / DWARFED;
        for all in proposals.values_mut() {
            all.iter_mut().for_each(|proposal| proposal.is_wanted &= proposal.mask.area() >= least);
            all.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        }
        let discover = || self.networks.with_models(|models| models.discover(self.pictures, &proposals));
        self.cached("candidate-tracks", (&self.window.frames, &proposals), discover)
    }
}
