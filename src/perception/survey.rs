//! Finds the objects of a kind in some scenes and tracks them, so that they can be told apart by what they do.

use std::collections::BTreeMap;
use std::ops::Range;

use super::candidate::{Candidate, end_at_leaps};
use super::proposals::{Proposal, SURE};
use super::tracker::Seed;
use super::{Embedding, Kind, Scene, spread};
use crate::Result;
use crate::geometry::{Mask, Rect, Trajectory, highest, sigmoid};

/// How many proposals of one moment are looked at closely.
const MOST_LOOKED_AT: usize = 12;
/// Less likely proposals than this are not worth tracking, and with no likelier one the grid is tried.
const PLAUSIBLE: f32 = 0.15;
const CONVINCING: f32 = 0.5;
const MOST_HINT: f32 = 3.0;

/// The scenes looked at so far and the candidates in them. Both only grow, so positions are stable names.
#[derive(Default)]
pub struct Survey<'a> {
    pub scenes: Vec<Scene<'a>>,
    pub candidates: Vec<Candidate>,
    /// For kinds that no proposal looked like, the logits by which a whole frame says that one is there.
    hints: BTreeMap<String, f32>,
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
    sigmoid(log_odds + 3.0 * kind.vouched(class))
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
                Some((class, probability)) if probability > 0.9 && kind.excludes(class) => 0.0,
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
        if leads.iter().all(|lead| lead.likelihood < CONVINCING) {
            // Cut out of its surroundings, a thing may pass for anything although the frame plainly shows it.
            let frames = places.iter().take(2).map(|&(scene, moment)| self.scenes[scene].whole_look(moment));
            let odds = highest(frames.collect::<Result<Vec<_>>>()?.iter().map(|frame| kind.log_odds(frame)));
            self.hints.insert(kind.name.clone(), (1.5 * odds).clamp(0.0, MOST_HINT));
            for Lead { scene, moment, proposal, .. } in std::mem::take(&mut leads) {
                leads.extend(self.leads(scene, moment, vec![proposal], kind)?);
            }
            for &(scene, moment) in places.iter().take(2) {
                leads.extend(self.leads(scene, moment, self.scenes[scene].regions(moment)?, kind)?);
            }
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
        let mask = view.track(moment, rect, &[])?.swap_remove(moment);
        let look = view.look(moment, &mask, true)?;
        self.follow(scene, moment, Proposal { rect, mask, confidence: 1.0, class: None }, look, &[])
    }

    fn leads(&self, scene: usize, moment: usize, proposals: Vec<Proposal>, kind: &Kind) -> Result<Vec<Lead>> {
        let view = &self.scenes[scene];
        let lead = |proposal: Proposal| {
            let look = view.look(moment, &proposal.mask, proposal.confidence >= SURE)?;
            let likelihood = likelihood(kind, kind.log_odds(&look) + self.hint(kind), proposal.class)
                * proposal.confidence;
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
        let mut masks = self.scenes[scene].track(moment, proposal.rect, &tracks)?;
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

    /// What whole frames add to the log-odds that a candidate is of a `kind`.
    pub fn hint(&self, kind: &Kind) -> f32 {
        self.hints.get(&kind.name).copied().unwrap_or(0.0)
    }

    /// The probability that a candidate with these mean `log_odds` by SigLIP is of a `kind`.
    pub fn likelihood(&self, candidate: usize, kind: &Kind, log_odds: f32) -> f32 {
        let Candidate { class, confidence, .. } = self.candidates[candidate];
        likelihood(kind, log_odds + self.hint(kind), class) * confidence
    }

    /// Where full-rate tracking of a candidate starts.
    pub fn seed(&self, candidate: usize) -> Seed {
        let Candidate { scene, origin: (moment, rect), .. } = self.candidates[candidate];
        self.scenes[scene].seed(moment, rect)
    }

    /// Each seed of a candidate, with the frames of its shot that are to be tracked from it.
    pub fn courses(&self, candidate: usize) -> Vec<(Seed, Range<usize>)> {
        let (candidate, scene) =
            (&self.candidates[candidate], &self.scenes[self.candidates[candidate].scene]);
        let frame = |moment: usize| {
            if moment == 0 { scene.shot.start } else { *scene.frames.get(moment).unwrap_or(&scene.shot.end) }
        };
        let course = |((moment, rect), moments): ((usize, Rect), Range<usize>)| {
            (scene.seed(moment, rect), frame(moments.start)..frame(moments.end))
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
