//! A model that gives the replies of a recorded trace, in order.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use async_trait::async_trait;

use super::{LanguageModel, Reply, Request};
use crate::{Error, Result};

pub struct Replay(Mutex<VecDeque<Reply>>);

impl Replay {
    pub fn new(replies: impl IntoIterator<Item = Reply>) -> Self {
        Self(Mutex::new(replies.into_iter().collect()))
    }
}

#[async_trait]
impl LanguageModel for Replay {
    fn name(&self) -> &str {
        "replay"
    }

    async fn reply(&self, _: &Request) -> Result<Reply> {
        let next = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop_front();
        next.ok_or_else(|| Error::failed("the recording has no more replies"))
    }
}
