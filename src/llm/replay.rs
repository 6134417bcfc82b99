//! A model that gives the replies of a recorded trace, in order.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Model, Prompt, Response};
use crate::{Error, Result};

pub struct Replay {
    name: String,
    replies: Arc<Mutex<VecDeque<Response>>>,
}

impl Replay {
    pub fn new(replies: impl IntoIterator<Item = Response>) -> Self {
        Self { name: "replay".into(), replies: Arc::new(Mutex::new(replies.into_iter().collect())) }
    }

    /// Draws on the same replies in the place of `model`, whose name decides how it is asked.
    pub fn in_place_of(&self, model: &str) -> Self {
        Self { name: format!("replay of {model}"), replies: self.replies.clone() }
    }
}

impl Model for Replay {
    fn name(&self) -> &str {
        &self.name
    }

    fn reply(&self, _: &Prompt) -> Result<Response> {
        let next = self.replies.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
        next.ok_or_else(|| Error::failed("the recording has no more replies"))
    }
}
