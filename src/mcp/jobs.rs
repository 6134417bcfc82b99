//! Tasks that outlive the call that began them. They take turns, since each uses every core.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::CallToolResult;
use serde_json::json;
use tokio::sync::watch;

use super::summary::Summary;
use crate::progress::{Event, Progress, Watch};
use crate::{Error, Result};

/// Beyond this, the oldest that has ended is forgotten. Its folder stays.
const MOST_JOBS: usize = 100;

pub struct State {
    pub doing: String,
    end: Option<Result<Summary>>,
}

#[derive(Clone)]
pub struct Handle {
    id: String,
    pub watch: Watch,
    pub state: watch::Receiver<State>,
}

#[derive(Default)]
pub struct Jobs {
    known: Mutex<VecDeque<Handle>>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl Handle {
    pub async fn ended(&self) {
        self.state.clone().wait_for(|state| state.end.is_some()).await.map(drop).ok();
    }

    pub fn report(&self) -> CallToolResult {
        let (state, job) = (self.state.borrow(), &self.id);
        match &state.end {
            None => {
                CallToolResult::structured(json!({ "job": job, "state": "running", "doing": state.doing }))
            }
            Some(Err(Error::Interrupted)) => {
                CallToolResult::structured(json!({ "job": job, "state": "cancelled" }))
            }
            Some(Err(error)) => CallToolResult::structured_error(
                json!({ "job": job, "state": "failed", "error": error.to_string() }),
            ),
            Some(Ok(summary)) => {
                let mut summary = summary.clone();
                (summary.facts["job"], summary.facts["state"]) = (json!(job), json!("done"));
                summary.into_result()
            }
        }
    }
}

impl Jobs {
    pub fn start(
        &self,
        id: String,
        work: impl FnOnce(Watch) -> Result<Summary> + Send + 'static,
    ) -> Result<Handle> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() == MOST_JOBS {
            let ended = known.iter().position(|handle| handle.state.borrow().end.is_some());
            known
                .remove(ended.ok_or_else(|| Error::failed(format!("{MOST_JOBS} jobs are already waiting")))?);
        }
        let (sender, state) = watch::channel(State { doing: "waiting for its turn".into(), end: None });
        let news = sender.clone();
        let watch = Watch::new(move |event| match event {
            Event::Advanced { stage, done, total } => {
                news.send_modify(|state| state.doing = format!("{stage}: {done} of {total}"))
            }
            Event::Said(line) => news.send_modify(|state| state.doing = line.to_owned()),
            Event::Traced(_) => {}
        });
        let (handle, turn) = (Handle { id, watch: watch.clone(), state }, self.turn.clone());
        tokio::spawn(async move {
            let attempt = async {
                let _turn = Progress::default()
                    .watched_by(&watch)
                    .unless_cancelled(async { Ok(turn.lock().await) })
                    .await?;
                sender.send_modify(|state| state.doing = "starting".into());
                tokio::task::spawn_blocking(move || work(watch)).await.map_err(Error::failed)?
            };
            let end = attempt.await;
            sender.send_modify(|state| state.end = Some(end));
        });
        known.push_back(handle.clone());
        Ok(handle)
    }

    pub fn find(&self, id: &str) -> Result<Handle> {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known
            .iter()
            .find(|handle| handle.id == id)
            .cloned()
            .ok_or_else(|| Error::input(format!("there is no job {id}")))
    }
}
