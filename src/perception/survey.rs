//! Finds the objects of a kind in some scenes and tracks them, so that they can be told apart by what they do.

use std::collections::BTreeMap;
use std::ops::Range;

use super::candidate::{Candidate, end_at_leaps};
use super::heat::Heat;
use super::proposals::{Proposal, SURE};
use super::tracker::Seed;
use super::{Embedding, Kind, Scene, spread};
use crate::Result;
use crate::geometry::{Mask, Rect, Trajectory, highest, mean, sigmoid};

/// How many proposals of one moment are looked at closely.
const MOST_LOOKED_AT: usize = 12;
/// Less likely proposals than this are not worth tracking.
const PLAUSIBLE: f32 = 0.15;
const CONVINCING: f32 = 0.5;
/// A detection of another category must be this confident to be more than a part of what is wanted.
const WHOLE: f32 = 0.98;
/// At how many moments a kind that DETR misses is looked for patch by patch.
const MOST_HEATED: usize = 3;
/// The logits that a mask gains for each unit of heat under it.
const GLOW: f32 = 10.0;

/// The scenes looked at so far and the candidates in them. Both only grow, so positions are stable names.
#[derive(Default)]
pub struct Survey<'a> {
    pub scenes: Vec<Scene<'a>>,
    pub candidates: Vec<Candidate>,
    /// For each kind that no detection looked like, where it is seen at some scenes and moments.
    heats: BTreeMap<String, BTreeMap<(usize, usize), Vec<Heat>>>,
}

struct Lead {
    scene: usize,
    moment: usize,
    proposal: Proposal,
    look: Embedding,
    likelihood: f32,
    worth: f32,
}

/// SigLIP's word, which DETR can strengthen: it knows small, blurred examples of its categories better.
fn likelihood(kind: &Kind, log_odds: f32, class: Option<(usize, f32)>) -> f32 {
    if is_ruled_out(kind, class) { 0.0 } else { sigmoid(log_odds + 3.0 * kind.vouched(class)) }
}

/// To SigLIP, a drummer is much like a drum.
fn is_ruled_out(kind: &Kind, class: Option<(usize, f32)>) -> bool {
    class.is_some_and(|(class, probability)| probability > 0.9 && kind.excludes(class))
}

impl<'a> Survey<'a> {
    /// The position of a scene with these moments, which is added unless it is there.
    pub fn add(&mut self, scene: Scene<'a>) -> usize {
        self.scenes.iter().position(|known| known.frames == scene.frames).unwrap_or_else(|| {
            self.scenes.push(scene);
            self.scenes.len() - 1
        })
    }

    /// Up to `most` candidates of a `kind`, proposed at the given scenes and moments. Those like `wanted` go first.
    pub fn gather(
        &mut self,
        places: &[(usize, usize)],
        kind: &Kind,
        wanted: &Embedding,
        most: usize,
    ) -> Result<Vec<usize>> {
        let mut leads = Vec::new();
        for &(scene, moment) in places {
            let mut proposals = self.scenes[scene].detections(moment)?;
            let promise = |proposal: &Proposal| match proposal.class {
                class if is_ruled_out(kind, class) => 0.0,
                Some((class, _)) if kind.includes(class) => {
                    10.0 * proposal.confidence.powi(2) * proposal.rect.area().sqrt()
                }
                _ => proposal.confidence.powi(2) * proposal.rect.area().sqrt(),
            };
            proposals.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
            proposals.retain(|proposal| promise(proposal) > 0.0);
            proposals.truncate(MOST_LOOKED_AT);
            leads.extend(self.leads(scene, moment, proposals, kind)?);
        }
        let is_whole =
            |proposal: &Proposal| kind.vouched(proposal.class) > 0.0 || proposal.confidence >= WHOLE;
        if !leads.iter().any(|lead| lead.likelihood >= CONVINCING && is_whole(&lead.proposal)) {
            let heated = &places[..places.len().min(MOST_HEATED)];
            let detected = std::mem::take(&mut leads);
            for &(scene, moment) in heated {
                let heats = self.scenes[scene].heats(moment, kind)?;
                let mut proposals = self.scenes[scene].regions(moment, &heats)?;
                let here = detected.iter().filter(|lead| (lead.scene, lead.moment) == (scene, moment));
                proposals.extend(here.map(|lead| lead.proposal.clone()));
                self.heats.entry(kind.name.clone()).or_default().insert((scene, moment), heats);
                leads.extend(self.leads(scene, moment, proposals, kind)?);
            }
            leads.extend(detected.into_iter().filter(|lead| !heated.contains(&(lead.scene, lead.moment))));
        }
        // The words count only when not all can be tracked, so that other sentences find the same tracks cached.
        let is_crowded =
            leads.iter().filter(|lead| lead.likelihood >= PLAUSIBLE).count() > most * places.len() / 2;
        let worth = |lead: &Lead| lead.worth + if is_crowded { 0.2 * lead.look.logit(wanted) } else { 0.0 };
        leads.sort_by(|a, b| worth(b).total_cmp(&worth(a)));

        let best = highest(leads.iter().map(|lead| lead.likelihood));
        leads.retain(|lead| lead.likelihood >= (0.3 * best).max(PLAUSIBLE.min(0.9 * best)));
        let mut gathered = Vec::new();
        for lead in leads {
            if gathered.len() < most && !self.explains(&gathered, &lead) {
                let candidate = self.follow(lead.scene, lead.moment, lead.proposal, lead.look, &gathered)?;
                if !gathered.contains(&candidate) {
                    gathered.push(candidate);
                }
            }
        }
        Ok(gathered)
    }

    /// The candidate for an object that someone else has boxed.
    pub fn adopt(&mut self, scene: usize, moment: usize, rect: Rect) -> Result<usize> {
        let view = &self.scenes[scene];
        let mask = view.track(&Seed::boxed(moment, rect), &[])?.swap_remove(moment);
        let look = view.look(moment, &mask, true)?;
        self.follow(scene, moment, Proposal { rect, mask, confidence: 1.0, class: None }, look, &[])
    }

    fn leads(&self, scene: usize, moment: usize, proposals: Vec<Proposal>, kind: &Kind) -> Result<Vec<Lead>> {
        let view = &self.scenes[scene];
        let lead = |proposal: Proposal| {
            let look = view.look(moment, &proposal.mask, proposal.confidence >= SURE)?;
            let mask = |at| (at == moment).then_some(&proposal.mask);
            let log_odds = self.with_heat(kind, kind.log_odds(&look), scene, mask);
            let likelihood = likelihood(kind, log_odds, proposal.class) * proposal.confidence;
            let is_cut = view.size.rect().grown(-2.0).hull(proposal.rect) != view.size.rect().grown(-2.0);
            let size = 0.35 * (proposal.mask.area() as f32).ln() - if is_cut { 0.5 } else { 0.0 };
            let worth = likelihood.min(CONVINCING).ln() + proposal.confidence.ln() + size;
            Ok(Lead { scene, moment, proposal, look, likelihood, worth })
        };
        proposals.into_iter().map(lead).collect()
    }

    /// Whether a proposal is one of the `known` candidates, a part of one, or a lump of several.
    fn explains(&self, known: &[usize], lead: &Lead) -> bool {
        let here =
            known.iter().map(|&known| &self.candidates[known]).filter(|known| known.scene == lead.scene);
        let covered: usize = here.map(|known| known.masks[lead.moment].overlap(&lead.proposal.mask)).sum();
        covered as f32 > 0.55 * lead.proposal.mask.area() as f32
    }

    /// The candidate that a proposal becomes: a new one, or one of `rivals` that turns out to be the same object.
    fn follow(
        &mut self,
        scene: usize,
        moment: usize,
        proposal: Proposal,
        first_look: Embedding,
        rivals: &[usize],
    ) -> Result<usize> {
        let is_same =
            |known: &Candidate| known.scene == scene && known.masks[moment].iou(&proposal.mask) > 0.7;
        if let Some(known) = self.candidates.iter().position(is_same) {
            return Ok(known);
        }
        let rivals: Vec<usize> =
            rivals.iter().copied().filter(|&rival| self.candidates[rival].scene == scene).collect();
        let tracks: Vec<&[Mask]> = rivals.iter().map(|&rival| &self.candidates[rival].masks[..]).collect();
        let shape = proposal.class.is_none().then(|| proposal.mask.clone());
        let mut masks =
            self.scenes[scene].track(&Seed { frame: moment, rect: proposal.rect, shape }, &tracks)?;
        end_at_leaps(&mut masks, moment);
        let (origin, class) = ((moment, proposal.rect), proposal.class);
        for &rival in &rivals {
            if self.candidates[rival].absorb(origin, &masks) {
                return Ok(rival);
            }
        }
        rivals.into_iter().for_each(|rival| self.candidates[rival].give_back(moment, &masks));
        self.candidates.push(Candidate {
            scene,
            origin,
            restarts: Vec::new(),
            masks,
            class,
            confidence: proposal.confidence,
            first_look,
        });
        Ok(self.candidates.len() - 1)
    }

    /// A candidate's embeddings at `count` moments spread over the time that it is well in view.
    pub fn looks(&self, candidate: usize, count: usize) -> Result<Vec<(usize, Embedding)>> {
        let Candidate { scene, masks, origin, first_look, confidence, .. } = &self.candidates[candidate];
        let largest = masks.iter().map(Mask::area).max().unwrap_or(0);
        let clear: Vec<usize> =
            (0..masks.len()).filter(|&moment| masks[moment].area() > largest / 6).collect();
        let mut moments: Vec<usize> = spread(0..clear.len(), count).into_iter().map(|at| clear[at]).collect();
        // The look that it already has stands in for the nearest moment.
        match moments.iter_mut().min_by_key(|moment| moment.abs_diff(origin.0)) {
            Some(nearest) => *nearest = origin.0,
            None => moments.push(origin.0),
        }
        let look = |moment: usize| {
            if moment == origin.0 {
                Ok(first_look.clone())
            } else {
                self.scenes[*scene].look(moment, &masks[moment], *confidence >= SURE)
            }
        };
        moments.into_iter().map(|moment| Ok((moment, look(moment)?))).collect()
    }

    /// Weighs in the heat under an object's `mask` at each moment, where there is any for this `kind`. Cut out of
    /// its surroundings, a thing may pass for anything although the frame plainly shows what it is.
    fn with_heat<'m>(
        &self,
        kind: &Kind,
        log_odds: f32,
        scene: usize,
        mask: impl Fn(usize) -> Option<&'m Mask>,
    ) -> f32 {
        let heats = self.heats.get(&kind.name).into_iter().flatten().filter(|((its, _), _)| *its == scene);
        let by = |heat: &Heat, mask: &Mask| {
            let under = heat.under(mask)?;
            // A thing too small for patches is cold wherever it is, so cold counts only beside something hot.
            let with_crop = log_odds + (GLOW * (under - 0.5 * heat.peak())).max(-2.0);
            Some(if under > 0.3 { with_crop.max(GLOW * (under - 0.5)) } else { with_crop })
        };
        let weighed = heats.filter_map(|((_, moment), heats)| {
            heats.iter().filter_map(|heat| by(heat, mask(*moment)?)).reduce(f32::max)
        });
        mean(weighed).unwrap_or(log_odds)
    }

    /// The log-odds that a candidate is of a `kind`, given their mean by SigLIP on its crops.
    pub fn log_odds(&self, candidate: usize, kind: &Kind, of_crops: f32) -> f32 {
        let Candidate { scene, masks, .. } = &self.candidates[candidate];
        self.with_heat(kind, of_crops, *scene, |moment| masks.get(moment))
    }

    /// The probability that a candidate with these mean `log_odds` by SigLIP is of a `kind`.
    pub fn likelihood(&self, candidate: usize, kind: &Kind, log_odds: f32) -> f32 {
        let Candidate { class, confidence, .. } = self.candidates[candidate];
        likelihood(kind, self.log_odds(candidate, kind, log_odds), class) * confidence
    }

    /// Where full-rate tracking of a candidate starts.
    pub fn seed(&self, candidate: usize) -> Seed {
        let candidate = &self.candidates[candidate];
        self.scenes[candidate.scene].seed(&candidate.start(candidate.origin))
    }

    /// Each seed of a candidate, with the frames of its shot that are to be tracked from it.
    pub fn courses(&self, candidate: usize) -> Vec<(Seed, Range<usize>)> {
        let (candidate, scene) =
            (&self.candidates[candidate], &self.scenes[self.candidates[candidate].scene]);
        let frame = |moment: usize| {
            if moment == 0 { scene.shot.start } else { *scene.frames.get(moment).unwrap_or(&scene.shot.end) }
        };
        let course = |(start, moments): (_, Range<usize>)| {
            (scene.seed(&candidate.start(start)), frame(moments.start)..frame(moments.end))
        };
        candidate.pieces().into_iter().map(course).collect()
    }

    /// On each frame that was looked at, the pixels of other objects than `candidate`.
    pub fn rivals(&self, candidate: usize) -> BTreeMap<usize, Mask> {
        let own = &self.candidates[candidate];
        let scene = &self.scenes[own.scene];
        let taken = |moment: usize| {
            let others = self
                .candidates
                .iter()
                .filter(|other| other.scene == own.scene)
                .map(|other| &other.masks[moment]);
            // One that shares much with it is itself, a part of it, or in dispute.
            let apart = others.filter(|mask| {
                mask.overlap(&own.masks[moment]) * 5 < mask.area().min(own.masks[moment].area()).max(1)
            });
            apart.fold(Mask::empty(scene.size), |all, mask| all.union(mask))
        };
        scene.frames.iter().copied().zip((0..).map(taken)).filter(|(_, mask)| !mask.is_empty()).collect()
    }

    /// The trajectory of every candidate, in order.
    pub fn trajectories(&self) -> Result<Vec<Trajectory>> {
        let mut all = Vec::new();
        for (position, scene) in self.scenes.iter().enumerate() {
            let here =
                self.candidates.iter().enumerate().filter(|(_, candidate)| candidate.scene == position);
            let (positions, masks): (Vec<usize>, Vec<&[Mask]>) =
                here.map(|(at, candidate)| (at, &candidate.masks[..])).unzip();
            if !masks.is_empty() {
                all.extend(positions.into_iter().zip(scene.trajectories(&masks)?));
            }
        }
        all.sort_by_key(|(position, _)| *position);
        Ok(all.into_iter().map(|(_, trajectory)| trajectory).collect())
    }
}
