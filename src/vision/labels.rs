//! What a detector takes an object for.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Less likely nouns are left out.
const LEAST_SHARE: f32 = 0.01;

/// The probability of each noun, given that there is an object. Empty where no detector has seen it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Labels(BTreeMap<String, f32>);

impl Labels {
    /// From weights, which are added up by noun.
    pub fn of<'a>(weights: impl Iterator<Item = (&'a str, f32)> + Clone) -> Self {
        let total: f32 = weights.clone().map(|(_, weight)| weight).sum();
        let mut shares = BTreeMap::<&str, f32>::new();
        for (name, weight) in weights {
            *shares.entry(name).or_default() += weight / total;
        }
        let likely = shares.into_iter().filter(|(_, share)| *share >= LEAST_SHARE);
        Self(likely.map(|(name, share)| (name.to_owned(), share)).collect())
    }

    /// The weighted mean of several.
    pub fn mean<'a>(all: impl Iterator<Item = (&'a Self, f32)> + Clone) -> Self {
        Self::of(
            all.flat_map(|(labels, weight)| labels.iter().map(move |(name, share)| (name, weight * share))),
        )
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, f32)> + Clone {
        self.0.iter().map(|(name, share)| (name.as_str(), *share))
    }

    pub fn probability(&self, noun: &str) -> f32 {
        self.0.get(noun).copied().unwrap_or(0.0)
    }

    /// The probability of the likeliest noun.
    pub fn certainty(&self) -> f32 {
        self.0.values().copied().fold(0.0, f32::max)
    }

    /// From 0, when they share no noun, to 1.
    pub fn agreement(&self, other: &Self) -> f32 {
        self.iter().map(|(name, share)| (share * other.probability(name)).sqrt()).sum()
    }
}
