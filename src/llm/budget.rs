//! Limits on one task's work.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Content, Prompt, Response};
use crate::trace::Trace;
use crate::{Error, Result};

/// Each field is the flag of its name. The defaults count only steps, calls and tokens, so a result
/// does not depend on the machine's speed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Budget {
    pub max_steps: usize,
    pub max_calls: u64,
    pub max_tokens: u64,
    pub max_cost: Option<f64>,
    pub max_seconds: Option<f64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { max_steps: 12, max_calls: 60, max_tokens: 500_000, max_cost: None, max_seconds: None }
    }
}

/// What a call takes from the budget: the counts that were reported, and an estimate for those that were not.
pub(super) fn tokens_of(request: &Prompt, reply: &Response) -> u64 {
    const BYTES_A_TOKEN: usize = 4;
    const TOKENS_A_PICTURE: usize = 600;
    const SOUND_BYTES_A_TOKEN: usize = 1000;
    let read = request.turns.iter().flat_map(|turn| &turn.content).map(|part| match part {
        Content::Text(text) => text.len().div_ceil(BYTES_A_TOKEN),
        Content::Jpeg(_) => TOKENS_A_PICTURE,
        Content::Wav(wav) => wav.len() / SOUND_BYTES_A_TOKEN,
    });
    let schema = request.schema.as_ref().map_or(0, |schema| schema.to_string().len() / BYTES_A_TOKEN);
    let written =
        (reply.text.len() + reply.reasoning.as_ref().map_or(0, String::len)).div_ceil(BYTES_A_TOKEN);
    let written = (written as u64).saturating_add(reply.uncounted_tokens.unwrap_or(0));
    let read = reply.prompt_tokens.unwrap_or((read.sum::<usize>() + schema) as u64);
    read.saturating_add(reply.completion_tokens.unwrap_or(written))
}

fn spent(what: String) -> Error {
    Error::Stopped(format!("the budget of {what} is spent"))
}

impl Budget {
    pub(crate) fn allow_step(&self, trace: &Trace) -> Result<()> {
        if trace.step() >= self.max_steps {
            return Err(spent(format!("{} steps", self.max_steps)));
        }
        self.time_left(trace).map(drop)
    }

    /// How long the next call may take, if it may be made at all.
    pub(super) fn allow_call(&self, trace: &Trace) -> Result<Duration> {
        let (usage, tokens) = (trace.usage(), trace.budgeted_tokens());
        match (self.max_cost, usage.cost_usd) {
            _ if usage.calls >= self.max_calls => Err(spent(format!("{} model calls", self.max_calls))),
            _ if tokens >= self.max_tokens => Err(spent(format!("{} tokens", self.max_tokens))),
            (Some(most), Some(cost)) if cost >= most => Err(spent(format!("${most}"))),
            (Some(_), None) => {
                Err(Error::Stopped("the server reports no cost, so --max-cost needs --prices".into()))
            }
            _ => self.time_left(trace),
        }
    }

    fn time_left(&self, trace: &Trace) -> Result<Duration> {
        match self.max_seconds {
            Some(most) if trace.seconds() >= most => Err(self.out_of_time()),
            most => Ok(most
                .and_then(|most| Duration::try_from_secs_f64(most - trace.seconds()).ok())
                .unwrap_or(Duration::MAX)),
        }
    }

    pub(super) fn out_of_time(&self) -> Error {
        spent(format!("{} seconds", self.max_seconds.unwrap_or_default()))
    }
}
