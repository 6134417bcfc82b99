//! The instances that a selector means.

use std::ops::Range;

use super::identify::identify;
use crate::Result;
use crate::context::{Context, Limits, Verdict};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Instances;
use crate::kinds::Kind;
use crate::query::Selector;

/// What a selector means in a span, apart from the verdict that masks are made for.
pub struct Picked {
    pub verdict: Verdict,
    pub kind: Kind,
}

impl Picked {
    /// `words` describe the things as a whole.
    pub fn of(
        context: &Context,
        table: &mut Instances,
        selector: &Selector,
        words: &str,
        span: &Range<FrameIndex>,
        limits: Limits,
    ) -> Result<Self> {
        let context = &Context { sentence: words.to_owned(), ..context.clone() };
        let verdict = identify(context, table, selector, span, limits)?;
        Ok(Self { verdict, kind: context.kinds.kind(&selector.0[0].subject)? })
    }

    /// The noun of its kind that suits a candidate best.
    pub fn name(&self, table: &Instances, candidate: CandidateId) -> Result<&str> {
        let crops = table.crop_embeddings(candidate, 1)?;
        Ok(crops.first().map_or(&self.kind.name, |(_, crop)| self.kind.likeliest_member(crop)))
    }

    /// The probability that the picks, or their lack, are right.
    pub fn confidence(&self) -> f32 {
        self.verdict.confidence.unwrap_or(1.0)
    }
}
