//! Replies that ran out of room while the model was still reasoning.

use super::dialect::{Dialect, Sent};
use crate::llm::Response;

/// Whether reasoning left too little room for the answer.
pub fn was_spent_on_reasoning(reply: &Response) -> bool {
    reply.truncated && reply.failure.is_none() && (reply.text.is_empty() || reply.reasoning.is_some())
}

/// The dialect with more room for such a reply, or else why there is none.
pub fn grown(
    reply: &Response,
    dialect: Dialect,
    sent: &Sent,
    is_users_limit: bool,
) -> Result<Dialect, String> {
    let room = sent.room;
    if let Some(written) = reply.completion_tokens.filter(|&written| written < u64::from(room) * 9 / 10) {
        return Err(format!(
            "the server cut its reasoning off after {written} tokens; give the server a larger context, or lower --reasoning-effort"
        ));
    }
    let advice = if is_users_limit { "raise --max-output-tokens or lower" } else { "lower" };
    let spent = || format!("it spent all {room} tokens on reasoning; {advice} --reasoning-effort");
    dialect.with_more_reasoning().ok_or_else(spent)
}

/// `reply`, charged also with what an `earlier` attempt used.
pub fn charged(reply: Response, earlier: Option<Response>) -> Response {
    let Some(earlier) = earlier else { return reply };
    let sum = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
    Response {
        prompt_tokens: sum(reply.prompt_tokens, earlier.prompt_tokens),
        completion_tokens: sum(reply.completion_tokens, earlier.completion_tokens),
        uncounted_tokens: sum(reply.uncounted_tokens.or(Some(0)), earlier.uncounted_tokens)
            .or(reply.uncounted_tokens),
        cost_usd: reply.cost_usd.zip(earlier.cost_usd).map(|(a, b)| a + b),
        ..reply
    }
}
