//! Ends the work, once the evidence for the claim is there.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Workspace;
use crate::Result;
use crate::agent::{Failure, Observation, Offer, Tool};

pub struct Finish;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    status: Claim,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Claim {
    Found,
    Absent,
}

/// The case of `prompts/mistakes.txt` that stands against a claim.
fn objection(claim: Claim, work: &Workspace) -> Option<&'static str> {
    match claim {
        Claim::Found => (!work.segmented.as_ref().is_some_and(|segmented| segmented.shows_anything()))
            .then_some("no_masks"),
        Claim::Absent if work.context.threshold.is_none() => Some("assumed_present"),
        Claim::Absent => {
            (!work.verdict.as_ref().is_some_and(|verdict| verdict.whole && verdict.picks().is_empty()))
                .then_some("not_absent")
        }
    }
}

#[async_trait]
impl<'a> Tool<Workspace<'a>> for Finish {
    const NAME: &'static str = "finish";
    type Arguments = Arguments;

    fn offer(&self, work: &Workspace<'a>) -> Option<Offer> {
        // Masks that were merely doubtful still beat none, if a second choice finds nothing better.
        let claims = [(Claim::Found, "found"), (Claim::Absent, "absent")];
        let (_, status) = claims
            .into_iter()
            .find(|(claim, _)| objection(*claim, work).is_none() && work.unsegmented().is_none())?;
        Some(Offer { reason: status, arguments: json!({ "status": status }) })
    }

    async fn call(
        &self,
        Arguments { status }: Arguments,
        work: &mut Workspace<'a>,
    ) -> Result<Observation, Failure> {
        if let Some(case) = objection(status, work) {
            return Err(work.context.counsel.mistake(case, json!({})));
        }
        work.found = Some(status == Claim::Found);
        Ok(Observation { text: String::new(), data: Value::Null, ends: true })
    }
}
