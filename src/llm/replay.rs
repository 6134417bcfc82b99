//! A model that gives the replies of a recorded trace, in order.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use super::{Model, Prompt, Response};
use crate::{Error, Result};

pub struct Replay(Mutex<VecDeque<Response>>);

impl Replay {
    pub fn new(replies: impl IntoIterator<Item = Response>) -> Self {
        Self(Mutex::new(replies.into_iter().collect()))
    }
}

impl Model for Replay {
    fn name(&self) -> &str {
        "replay"
    }

    fn reply(&self, _: &Prompt) -> Result<Response> {
        let next = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
        next.ok_or_else(|| Error::failed("the recording has no more replies"))
    }
}
