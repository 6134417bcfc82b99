//! GET requests that can be cancelled, with errors that never hold a password.
//!
//! Each runs on a thread of its own: the blocking client panics on a thread of tokio's, and a
//! stalled read would keep the caller from seeing that the work was cancelled.

use std::io::Read;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use reqwest::blocking::Client;
use reqwest::header::{ACCEPT, RANGE};
use reqwest::{Certificate, Proxy, StatusCode, Url};

use crate::progress::Progress;
use crate::{Error, Result};

const POLL: Duration = Duration::from_millis(50);
const TRIES: u32 = 5;
const LARGEST_PAGE: usize = 64 << 20;

/// How to reach servers. The usual proxy variables apply unless `proxy` is set.
#[derive(Clone)]
pub struct Http {
    /// A PEM file of certificates to trust besides the system's.
    pub certificates: Option<PathBuf>,
    pub proxy: Option<String>,
    /// The longest silence to put up with.
    pub stall: Duration,
    /// The pause after a first failure, which doubles with each one after it.
    pub pause: Duration,
}

impl Default for Http {
    fn default() -> Self {
        Self {
            certificates: None,
            proxy: None,
            stall: Duration::from_secs(60),
            pause: Duration::from_millis(500),
        }
    }
}

/// Credentials, in the address or as a token, are dropped on a redirect to another server.
#[derive(Clone)]
pub struct Request {
    pub url: Url,
    pub token: Option<String>,
}

/// Why one try failed.
pub(super) enum Fault {
    /// Trying again may help.
    Passing(anyhow::Error),
    Lasting(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

/// A successful reply, whose body is still arriving.
pub(super) struct Reply {
    /// Whether the body starts at the byte asked for, rather than at the first.
    pub resumed: bool,
    url: Url,
    chunks: Receiver<Result<Vec<u8>, Fault>>,
}

impl Reply {
    pub fn next_chunk(&self, progress: &Progress) -> Result<Option<Vec<u8>>, Fault> {
        Ok(Some(receive(&self.chunks, progress)?).filter(|chunk| !chunk.is_empty()))
    }
}

impl Http {
    /// A page's text, and its address after redirects.
    pub fn page(&self, request: &Request, progress: &Progress) -> Result<(String, Url)> {
        self.retry(progress, |_| {
            let reply = self.get(request, 0, progress)?;
            let mut body = Vec::new();
            while let Some(chunk) = reply.next_chunk(progress)? {
                body.extend(chunk);
                if body.len() > LARGEST_PAGE {
                    return Err(Error::failed(format!("{} sent an endless page", host(&request.url))).into());
                }
            }
            Ok((String::from_utf8_lossy(&body).into_owned(), reply.url))
        })
    }

    /// Repeats `attempt` through passing faults. One that sets its flag got further than any
    /// before it, and starts the count afresh.
    pub(super) fn retry<T>(
        &self,
        progress: &Progress,
        mut attempt: impl FnMut(&mut bool) -> Result<T, Fault>,
    ) -> Result<T> {
        let mut failures = 0;
        loop {
            let mut advanced = false;
            let cause = match attempt(&mut advanced) {
                Ok(value) => return Ok(value),
                Err(Fault::Lasting(error)) => return Err(error),
                Err(Fault::Passing(cause)) => cause,
            };
            failures = if advanced { 1 } else { failures + 1 };
            if failures == TRIES {
                return Err(cause.into());
            }
            tracing::debug!("trying again after: {cause:#}");
            let until = Instant::now() + self.pause * (1 << (failures - 1));
            while Instant::now() < until {
                progress.check()?;
                std::thread::sleep(POLL.min(self.pause));
            }
        }
    }

    /// Asks for the body from byte `from` on.
    pub(super) fn get(&self, request: &Request, from: u64, progress: &Progress) -> Result<Reply, Fault> {
        let (http, request) = (self.clone(), request.clone());
        let (sender, receiver) = mpsc::sync_channel(1);
        std::thread::spawn(move || {
            if let Err(fault) = http.exchange(&request, from, &sender) {
                sender.send(Err(fault)).ok();
            }
        });
        receive(&receiver, progress)
    }

    fn exchange(
        &self,
        request: &Request,
        from: u64,
        replies: &SyncSender<Result<Reply, Fault>>,
    ) -> Result<(), Fault> {
        let host = host(&request.url);
        let client = self.client().map_err(Error::from)?;
        let mut call = client.get(request.url.clone()).header(ACCEPT, "text/html, */*;q=0.1");
        if let Some(token) = &request.token {
            call = call.bearer_auth(token);
        }
        if from > 0 {
            call = call.header(RANGE, format!("bytes={from}-"));
        }
        let mut response =
            call.send().map_err(|error| broken(format!("cannot reach {host}"), error.without_url()))?;
        let status = response.status();
        if !status.is_success() {
            let cause = anyhow!("{host} answered {status}");
            let passing = status.is_server_error()
                || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
            return Err(if passing { Fault::Passing(cause) } else { Fault::Lasting(cause.into()) });
        }
        let (sender, chunks) = mpsc::sync_channel(16);
        let resumed = status == StatusCode::PARTIAL_CONTENT;
        replies.send(Ok(Reply { resumed, url: response.url().clone(), chunks })).ok();
        let mut buffer = vec![0; 256 << 10];
        loop {
            let chunk = response.read(&mut buffer).map(|count| buffer[..count].to_vec());
            let last = !chunk.as_ref().is_ok_and(|chunk| !chunk.is_empty());
            let chunk = chunk.map_err(|error| broken(format!("the connection to {host} broke"), error));
            if sender.send(chunk).is_err() || last {
                return Ok(());
            }
        }
    }

    fn client(&self) -> anyhow::Result<Client> {
        let agent = concat!("referent/", env!("CARGO_PKG_VERSION"));
        // The blocking client's time-out applies to each read, not to the whole body.
        let mut builder = Client::builder().user_agent(agent).timeout(self.stall).referer(false);
        if let Some(path) = &self.certificates {
            let context = || format!("cannot read the certificates in {}", path.display());
            let pem = std::fs::read(path).with_context(context)?;
            builder = builder.tls_certs_merge(Certificate::from_pem_bundle(&pem).with_context(context)?);
        }
        if let Some(proxy) = &self.proxy {
            builder = builder.proxy(Proxy::all(proxy).ok().context("the proxy's address is not valid")?);
        }
        Ok(builder.build()?)
    }
}

/// The only part of an address that is safe to show.
pub(super) fn host(url: &Url) -> &str {
    url.host_str().unwrap_or("the server")
}

fn broken(what: String, error: impl Into<anyhow::Error>) -> Fault {
    Fault::Passing(anyhow!("{what} ({})", error.into().root_cause()))
}

fn receive<T>(receiver: &Receiver<Result<T, Fault>>, progress: &Progress) -> Result<T, Fault> {
    loop {
        progress.check()?;
        match receiver.recv_timeout(POLL) {
            Ok(message) => return message,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::failed("the request's thread ended").into());
            }
        }
    }
}
