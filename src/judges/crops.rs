//! A candidate as SigLIP sees it on some of its samples.

use crate::Result;
use crate::geometry::{mean, sigmoid};
use crate::ids::CandidateId;
use crate::instances::{Instances, Sample};
use crate::kinds::Kind;
use crate::vision::Embedding;

/// In a crowd, all but so many of the most prominent get a single crop.
const WELL_SEEN: usize = 12;

pub struct Crops {
    pub candidate: CandidateId,
    pub embeddings: Vec<(Sample, Embedding)>,
}

impl Crops {
    /// Up to `count` of each of the `candidates`, from one pass over the video.
    pub fn all(table: &Instances, candidates: &[CandidateId], count: usize) -> Result<Vec<Self>> {
        let prominence = |&one: &CandidateId| table[one].path.prominence() + 3.0 * table[one].confidence.ln();
        let prominences = Vec::from_iter(candidates.iter().map(prominence));
        let samples = |(&one, own): (&CandidateId, &f32)| {
            let ahead = prominences.iter().filter(|other| *other > own).count();
            table.clearest_samples(one, if ahead < WELL_SEEN { count } else { 1 })
        };
        let samples = candidates.iter().zip(&prominences).map(samples).collect::<Result<Vec<_>>>()?;
        let mut embeddings = table.embeddings(&Vec::from_iter(samples.iter().flatten()))?.into_iter();
        let crops = |(&candidate, samples): (_, Vec<Sample>)| Self {
            candidate,
            embeddings: samples.into_iter().zip(&mut embeddings).collect(),
        };
        Ok(candidates.iter().zip(samples).map(crops).collect())
    }

    pub fn mean(&self, measure: impl Fn(&Embedding) -> f32) -> f32 {
        mean(self.embeddings.iter().map(|(_, crop)| measure(crop))).unwrap_or(0.0)
    }

    /// Roughly, the probability that it is a whole object of a `kind`.
    pub fn likelihood(&self, table: &Instances, kind: &Kind) -> f32 {
        let instance = &table[self.candidate];
        sigmoid(kind.with_labels(self.mean(|crop| kind.log_odds(crop)), &instance.labels))
            * instance.confidence
    }
}
