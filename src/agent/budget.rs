//! Limits on one task's work.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Failure;
use crate::trace::Trace;

/// The defaults count only steps, calls and tokens, so a result does not depend on the machine's speed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[non_exhaustive]
pub struct Budget {
    /// Stop after this many actions
    #[arg(long, value_name = "N", default_value_t = Self::default().max_steps)]
    pub max_steps: usize,
    /// Stop after this many model calls
    #[arg(long, value_name = "N", default_value_t = Self::default().max_calls)]
    pub max_calls: u64,
    /// Stop once this many tokens are used
    #[arg(long, value_name = "N", default_value_t = Self::default().max_tokens)]
    pub max_tokens: u64,
    /// Stop once this many US dollars are spent
    #[arg(long, value_name = "USD")]
    pub max_cost: Option<f64>,
    /// Start no new step or model call after this long
    #[arg(long, value_name = "S")]
    pub max_seconds: Option<f64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { max_steps: 12, max_calls: 60, max_tokens: 500_000, max_cost: None, max_seconds: None }
    }
}

fn spent(what: String) -> Failure {
    Failure::Stopped(format!("the budget of {what} is spent"))
}

impl Budget {
    pub(super) fn allow_step(&self, trace: &Trace) -> Result<(), Failure> {
        if trace.step() >= self.max_steps {
            return Err(spent(format!("{} steps", self.max_steps)));
        }
        self.time_left(trace).map(drop)
    }

    /// How long the next call may take, if it may be made at all.
    pub(super) fn allow_call(&self, trace: &Trace) -> Result<Duration, Failure> {
        let usage = trace.usage();
        let tokens = usage.prompt_tokens.unwrap_or(0).saturating_add(usage.completion_tokens.unwrap_or(0));
        match (self.max_cost, usage.cost_usd) {
            _ if usage.calls >= self.max_calls => Err(spent(format!("{} model calls", self.max_calls))),
            _ if tokens >= self.max_tokens => Err(spent(format!("{} tokens", self.max_tokens))),
            (Some(most), Some(cost)) if cost >= most => Err(spent(format!("${most}"))),
            (Some(_), None) => {
                Err(Failure::Stopped("the server reports no cost, so --max-cost needs --prices".into()))
            }
            _ => self.time_left(trace),
        }
    }

    fn time_left(&self, trace: &Trace) -> Result<Duration, Failure> {
        match self.max_seconds {
            Some(most) if trace.seconds() >= most => Err(self.out_of_time()),
            most => Ok(most
                .and_then(|most| Duration::try_from_secs_f64(most - trace.seconds()).ok())
                .unwrap_or(Duration::MAX)),
        }
    }

    pub(super) fn out_of_time(&self) -> Failure {
        spent(format!("{} seconds", self.max_seconds.unwrap_or_default()))
    }
}
