//! The ledger of model calls.

use serde::{Deserialize, Serialize};

/// What some model calls used. A sum is `None` when a call did not report its part: unknown is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    pub calls: u64,
    pub prompt_tokens: Option<u64>,
    pub completion_tokens: Option<u64>,
    pub cost_usd: Option<f64>,
    /// Time spent waiting for replies.
    pub seconds: f64,
}

impl Default for Usage {
    fn default() -> Self {
        Self {
            calls: 0,
            prompt_tokens: Some(0),
            completion_tokens: Some(0),
            cost_usd: Some(0.0),
            seconds: 0.0,
        }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        let tokens = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
        *self = Self {
            calls: self.calls + other.calls,
            prompt_tokens: tokens(self.prompt_tokens, other.prompt_tokens),
            completion_tokens: tokens(self.completion_tokens, other.completion_tokens),
            cost_usd: self.cost_usd.zip(other.cost_usd).map(|(a, b)| a + b),
            seconds: self.seconds + other.seconds,
        };
    }
}
