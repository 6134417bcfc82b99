//! A candidate as SigLIP sees it on some of its samples.

use crate::Result;
use crate::calibration::presence::{DETECTED, PRIOR};
use crate::geometry::mean;
use crate::ids::CandidateId;
use crate::perception::{Candidates, Kind, Sample};
use crate::vision::Embedding;

pub struct Crops {
    pub candidate: CandidateId,
    pub embeddings: Vec<(Sample, Embedding)>,
}

impl Crops {
    pub fn of(candidates: &Candidates, candidate: CandidateId, count: usize) -> Result<Self> {
        Ok(Self { candidate, embeddings: candidates.crop_embeddings(candidate, count)? })
    }

    pub fn mean(&self, measure: impl Fn(&Embedding) -> f32) -> f32 {
        mean(self.embeddings.iter().map(|(_, crop)| measure(crop))).unwrap_or(0.0)
    }

    /// That it is of a `kind`.
    pub fn log_odds(&self, candidates: &Candidates, kind: &Kind) -> Result<f32> {
        candidates.log_odds(self.candidate, kind, self.mean(|crop| kind.log_odds(crop)))
    }

    /// That it is of a `kind` rather than merely the least bad thing in view. Among many scraps, one resembles
    /// anything, so DETR's label and its being a whole object count too.
    pub fn presence_log_odds(&self, candidates: &Candidates, kind: &Kind) -> Result<f32> {
        let candidate = &candidates[self.candidate];
        Ok(self.log_odds(candidates, kind)?
            + DETECTED * (kind.vouched(candidate.class) + candidate.confidence.ln())
            + PRIOR)
    }

    /// The probability that it is a whole object of a `kind`.
    pub fn likelihood(&self, candidates: &Candidates, kind: &Kind) -> Result<f32> {
        Ok(candidates.likelihood(self.candidate, kind, self.log_odds(candidates, kind)?))
    }
}
