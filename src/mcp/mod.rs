//! The tasks as MCP tools on stdin and stdout. One engine serves every call, so its models stay loaded.

mod calls;
mod folders;
mod jobs;
mod summary;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use self::calls::{Call, Input, Probe, Task, ToolSpec, Wait};
use self::folders::Folders;
use self::jobs::{Handle, Jobs};
use crate::tasks::{Engine, Job, Outcome};
use crate::{Error, Result};

/// Clients commonly give up on a call after a minute.
const USUAL_WAIT: Duration = Duration::from_secs(45);
const BETWEEN_NOTIFICATIONS: Duration = Duration::from_millis(250);
/// Cancelled jobs get this long to close their traces.
const GRACE: Duration = Duration::from_millis(1500);

type Context = RequestContext<RoleServer>;

struct Server {
    engine: Arc<Engine>,
    folders: Folders,
    manual: ToolSpec,
    jobs: Jobs,
}

fn patience(wait_s: Option<f64>) -> Result<Duration> {
    wait_s
        .map_or(Ok(USUAL_WAIT), Duration::try_from_secs_f64)
        .map_err(|_| Error::input("wait_s must be 0 or more seconds"))
}

/// The job's result, or how it stands when `patience` is out or the client withdraws the call.
async fn await_job(handle: &Handle, patience: Duration, context: &Context) -> CallToolResult {
    let (mut news, token) = (handle.state.clone(), context.meta.get_progress_token());
    let notify = async {
        // Stages start again from nothing, but a call's progress must rise.
        for count in 1_u32.. {
            let Some(token) = token.clone() else { break };
            let doing = news.borrow_and_update().doing.clone();
            context
                .peer
                .notify_progress(ProgressNotificationParam::new(token, count.into()).with_message(doing))
                .await
                .ok();
            tokio::time::sleep(BETWEEN_NOTIFICATIONS).await;
            news.changed().await.ok();
        }
        std::future::pending::<()>().await
    };
    tokio::select! {
        () = handle.ended() => {}
        () = tokio::time::sleep(patience) => {}
        () = context.ct.cancelled() => {}
        () = notify => {}
    }
    handle.report()
}

impl Server {
    fn job(&self, input: &Input) -> Result<Job> {
        let audio = input.audio.as_deref().map(|path| self.folders.admit(path)).transpose()?;
        Ok(Job { audio, fps: input.fps, ..Job::new(self.folders.admit(&input.video)?, "") })
    }

    async fn start<T: Send + 'static>(
        &self,
        task: Task<T>,
        context: &Context,
        work: impl FnOnce(&Engine, &Job, T) -> Result<Outcome> + Send + 'static,
    ) -> Result<CallToolResult> {
        let Task { input, own, output, from_s, to_s, wait_s } = task;
        let (id, patience) = (format!("{:012x}", fastrand::u64(..1 << 48)), patience(wait_s)?);
        let folder =
            self.folders.admit(&output.unwrap_or_else(|| format!("referent-results/{id}").into()))?;
        let (job, engine) = (Job { folder, from_s, to_s, ..self.job(&input)? }, self.engine.clone());
        let handle = self.jobs.start(id, move |watch| {
            let job = Job { watch, ..job };
            summary::of_outcome(&work(&engine, &job, own)?, &job, &engine.progress)
        })?;
        let report = await_job(&handle, patience, context).await;
        // Its client will never learn its id.
        if context.ct.is_cancelled() {
            handle.watch.cancel();
        }
        Ok(report)
    }

    async fn call(&self, call: Call, context: &Context) -> Result<CallToolResult> {
        match call {
            Call::Segment(task) => {
                self.start(task, context, |engine, job, own| engine.segment(job, &own.text)).await
            }
            Call::Track(task) => {
                self.start(task, context, |engine, job, own| engine.track_marks(job, &own)).await
            }
            Call::Ask(task) => self.start(task, context, |engine, job, own| own.run(engine, job)).await,
            Call::Locate(task) => {
                self.start(task, context, |engine, job, own| engine.locate(job, &own.names, own.sense)).await
            }
            Call::Probe(Probe { input, frame }) => {
                let (job, progress) = (self.job(&input)?, self.engine.progress.clone());
                let probe = move || summary::of_video(&job.open(&progress)?.0, frame);
                Ok(self.engine.progress.aside(probe).await?.into_picture_result())
            }
            Call::Wait(Wait { job, wait_s }) => {
                Ok(await_job(&self.jobs.find(&job)?, patience(wait_s)?, context).await)
            }
            Call::Cancel(which) => {
                let handle = self.jobs.find(&which.job)?;
                handle.watch.cancel();
                Ok(await_job(&handle, USUAL_WAIT, context).await)
            }
        }
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("referent", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{} {}", self.manual.instructions, self.folders))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Context,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.manual.tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let CallToolRequestParams { name, arguments, .. } = request;
        let Some(tool) = self.manual.tools().into_iter().find(|tool| tool.name == name) else {
            return Err(ErrorData::invalid_params(format!("there is no tool {name}"), None));
        };
        let (arguments, known) = (arguments.unwrap_or_default(), &tool.input_schema["properties"]);
        let attempt = async {
            if let Some(key) = arguments.keys().find(|key| known.get(key).is_none()) {
                return Err(Error::input(format!("{name} has no argument {key}")));
            }
            let call =
                serde_json::from_value::<Call>(Value::from_iter([(name.to_string(), json!(arguments))]));
            self.call(call.map_err(Error::input)?, &context).await
        };
        let refusal = |error: Error| CallToolResult::error(vec![ContentBlock::text(error.to_string())]);
        Ok(attempt.await.unwrap_or_else(refusal).into())
    }
}

/// Serves until the client closes stdin, which cancels what is still running.
pub fn serve(engine: Engine, roots: &[PathBuf]) -> Result<()> {
    let (folders, manual, progress) =
        (Folders::new(roots)?, ToolSpec::read(&engine.prompts)?, engine.progress.clone());
    let server = Server { engine: Arc::new(engine), folders, manual, jobs: Jobs::default() };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::failed)?;
    let served = runtime.block_on(async {
        match server.serve(rmcp::transport::stdio()).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Error::failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(Error::failed(cause)),
        }
    });
    progress.cancel();
    runtime.shutdown_timeout(GRACE);
    served
}
