//! Finds the objects of a kind in some scenes and tracks them, so that they can be told apart by what they do.

use super::proposals::Proposal;
use super::scene::Track;
use super::tracker::Seed;
use super::{Embedding, Kind, Scene, spread};
use crate::Result;
use crate::geometry::{Mask, Rect, Trajectory, distance, sigmoid};

/// How many proposals of one moment are looked at closely.
const MOST_LOOKED_AT: usize = 12;
/// Less likely proposals than this are not worth tracking, and with no likelier one the grid is tried.
const PLAUSIBLE: f32 = 0.15;
const CONVINCING: f32 = 0.5;

/// One tracked object.
pub struct Candidate {
    pub scene: usize,
    /// The moment and the box that tracking began from.
    pub origin: (usize, Rect),
    pub masks: Vec<Mask>,
    pub qualities: Vec<f32>,
    pub confidence: f32,
    class: Option<(usize, f32)>,
    /// The embedding of the proposal that it came from.
    first_look: Embedding,
}

impl Candidate {
    /// Whether DETR's `class` for some proposal leaves open that it is this object.
    pub fn may_be(&self, class: Option<(usize, f32)>) -> bool {
        self.class.zip(class).is_none_or(|(own, theirs)| own.0 == theirs.0 || own.1.min(theirs.1) < 0.9)
    }
}

/// The scenes looked at so far and the candidates in them. Both only grow, so positions are stable names.
#[derive(Default)]
pub struct Survey<'a> {
    pub scenes: Vec<Scene<'a>>,
    pub candidates: Vec<Candidate>,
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
    let vouched =
        class.filter(|(class, _)| kind.includes(*class)).map_or(0.0, |(_, probability)| probability);
    sigmoid(log_odds + 3.0 * vouched)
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
            leads.extend(self.leads(scene, moment, proposals, kind, wanted)?);
        }
        if leads.iter().all(|lead| lead.likelihood < CONVINCING) {
            for &(scene, moment) in places.iter().take(2) {
                leads.extend(self.leads(scene, moment, self.scenes[scene].regions(moment)?, kind, wanted)?);
            }
        }
        leads.sort_by(|a, b| b.worth.total_cmp(&a.worth));

        let best = leads.iter().map(|lead| lead.likelihood).fold(0.0, f32::max);
        let mut gathered = Vec::new();
        for lead in leads.into_iter().filter(|lead| lead.likelihood >= PLAUSIBLE.min(0.9 * best)) {
            if gathered.len() < most && !self.explains(&gathered, &lead) {
                let candidate = self.follow(lead.scene, lead.moment, lead.proposal, lead.look)?;
                if !gathered.iter().any(|&known| self.repeats(candidate, known)) {
                    gathered.push(candidate);
                }
            }
        }
        Ok(gathered)
    }

    /// The candidate for an object that someone else has boxed.
    pub fn adopt(&mut self, scene: usize, moment: usize, rect: Rect) -> Result<usize> {
        let view = &self.scenes[scene];
        let mask = view.track(moment, rect)?.swap_remove(moment).0;
        let look = view.look(moment, &mask)?;
        self.follow(scene, moment, Proposal { rect, mask, confidence: 1.0, class: None }, look)
    }

    fn leads(
        &self,
        scene: usize,
        moment: usize,
        proposals: Vec<Proposal>,
        kind: &Kind,
        wanted: &Embedding,
    ) -> Result<Vec<Lead>> {
        let view = &self.scenes[scene];
        let lead = |proposal: Proposal| {
            let look = view.look(moment, &proposal.mask)?;
            let likelihood = likelihood(kind, kind.log_odds(&look), proposal.class);
            let suits = look.logit(wanted) - look.logit(&kind.embedding);
            let is_cut = view.size.rect().grown(-2.0).hull(proposal.rect) != view.size.rect().grown(-2.0);
            let size = 0.35 * (proposal.mask.area() as f32).ln() - if is_cut { 0.5 } else { 0.0 };
            let worth = likelihood.ln() + 2.0 * proposal.confidence.ln() + size + 0.2 * suits;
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

    /// Whether `candidate` mostly lies on `known` over time.
    fn repeats(&self, candidate: usize, known: usize) -> bool {
        let (candidate, known) = (&self.candidates[candidate], &self.candidates[known]);
        let shares = candidate.masks.iter().zip(&known.masks).filter(|(own, _)| !own.is_empty());
        let shares: Vec<f32> =
            shares.map(|(own, theirs)| own.overlap(theirs) as f32 / own.area() as f32).collect();
        candidate.scene == known.scene && shares.iter().sum::<f32>() >= 0.7 * shares.len() as f32
    }

    fn follow(
        &mut self,
        scene: usize,
        moment: usize,
        proposal: Proposal,
        first_look: Embedding,
    ) -> Result<usize> {
        let is_same =
            |known: &Candidate| known.scene == scene && known.masks[moment].iou(&proposal.mask) > 0.7;
        if let Some(known) = self.candidates.iter().position(is_same) {
            return Ok(known);
        }
        let mut track = self.scenes[scene].track(moment, proposal.rect)?;
        end_at_leaps(&mut track, moment);
        let (masks, qualities) = track.into_iter().unzip();
        let Proposal { rect, confidence, class, .. } = proposal;
        self.candidates.push(Candidate {
            scene,
            origin: (moment, rect),
            masks,
            qualities,
            confidence,
            class,
            first_look,
        });
        Ok(self.candidates.len() - 1)
    }

    /// A candidate's embeddings at `count` moments spread over the time that it is well in view.
    pub fn looks(&self, candidate: usize, count: usize) -> Result<Vec<(usize, Embedding)>> {
        let Candidate { scene, masks, origin, first_look, .. } = &self.candidates[candidate];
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
                self.scenes[*scene].look(moment, &masks[moment])
            }
        };
        moments.into_iter().map(|moment| Ok((moment, look(moment)?))).collect()
    }

    /// The probability that a candidate with these mean `log_odds` by SigLIP is of a `kind`.
    pub fn likelihood(&self, candidate: usize, kind: &Kind, log_odds: f32) -> f32 {
        likelihood(kind, log_odds, self.candidates[candidate].class)
    }

    /// Where full-rate tracking of a candidate starts.
    pub fn seed(&self, candidate: usize) -> Seed {
        let Candidate { scene, origin: (moment, rect), .. } = self.candidates[candidate];
        self.scenes[scene].seed(moment, rect)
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

/// Once its object has left the picture, the tracker tends to settle on a look-alike. So a track ends, in
/// either direction from its `origin`, where it leaps away from the edge at which it was last seen.
fn end_at_leaps(track: &mut Track, origin: usize) {
    let (before, after) = track.split_at_mut(origin);
    let Some(((start, _), after)) = after.split_first_mut() else { return };
    for side in [before.iter_mut().rev().collect::<Vec<_>>(), after.iter_mut().collect()] {
        let (mut last, size) = (start.bounds(), start.size());
        let inner = size.rect().grown(-0.03 * size.width as f32);
        for (mask, _) in side {
            let (Some(from), Some(to)) = (last, mask.bounds()) else { continue };
            let reach = 0.5 * (from.width().max(from.height()) + to.width().max(to.height()));
            if inner.hull(from) != inner
                && inner.hull(to) == inner
                && from.iou(to) == 0.0
                && distance(from.centre(), to.centre()) > reach
            {
                *mask = Mask::empty(size);
            } else {
                last = Some(to);
            }
        }
    }
}
