//! The tools of `segment`, at work on a question.

use async_trait::async_trait;
use serde_json::json;

use super::Inquiry;
use crate::Result;
use crate::agent::{Approach, Failure, Observation, Offer, Tool};
use crate::selectors::Selector;
use crate::tools::Workspace;
use crate::tools::audio::{AUDIO, Audio};
use crate::tools::coarse_search::CoarseSearch;
use crate::tools::fine_search::FineSearch;
use crate::tools::identify::Identify;
use crate::tools::segment::Segment;

pub struct Borrowed<T>(pub T);

/// When and how a tool is offered for a question.
pub trait Lent {
    fn offer_for(&self, inquiry: &Inquiry) -> Option<Offer>;
}

/// A search is for the topic, or else for the options.
fn search<'a, T: Tool<Workspace<'a>>>(tool: &T, inquiry: &Inquiry<'a>) -> Option<Offer> {
    let mut offer = tool.offer(&inquiry.work).filter(|_| inquiry.due() == Some(T::NAME))?;
    let options = inquiry.question.options.join(", ");
    offer.arguments["description"] =
        json!(if inquiry.topic().is_empty() { &options } else { inquiry.topic() });
    Some(offer)
}

impl Lent for Audio {
    fn offer_for(&self, inquiry: &Inquiry) -> Option<Offer> {
        inquiry.offer(AUDIO, json!({}))
    }
}

impl Lent for CoarseSearch {
    fn offer_for(&self, inquiry: &Inquiry) -> Option<Offer> {
        search(self, inquiry)
    }
}

impl Lent for FineSearch {
    fn offer_for(&self, inquiry: &Inquiry) -> Option<Offer> {
        search(self, inquiry)
    }
}

impl Lent for Identify {
    fn offer_for(&self, inquiry: &Inquiry) -> Option<Offer> {
        let mut offer = self.offer(&inquiry.work).filter(|_| inquiry.due().is_none())?;
        // Where the question does not describe the thing, its answer names it.
        let is_described =
            inquiry.approach().is_none_or(|approach| (Approach::Count..=Approach::Which).contains(&approach));
        if let Some((answer, _)) = inquiry.best().filter(|_| !is_described) {
            offer.arguments["selector"] = json!(Selector::verbatim(&answer));
        }
        Some(offer)
    }
}

impl Lent for Segment {
    fn offer_for(&self, inquiry: &Inquiry) -> Option<Offer> {
        self.offer(&inquiry.work).filter(|_| inquiry.due().is_none())
    }
}

#[async_trait]
impl<'a, T: Tool<Workspace<'a>> + Lent> Tool<Inquiry<'a>> for Borrowed<T> {
    const NAME: &'static str = T::NAME;
    type Arguments = T::Arguments;

    fn offer(&self, inquiry: &Inquiry<'a>) -> Option<Offer> {
        self.0.offer_for(inquiry)
    }

    async fn call(&self, arguments: T::Arguments, inquiry: &mut Inquiry<'a>) -> Result<Observation, Failure> {
        inquiry.begin(T::NAME);
        self.0.call(arguments, &mut inquiry.work).await
    }
}
