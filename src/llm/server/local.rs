//! A `llama-server` of this process's own: started at the first request, and stopped however the process ends.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::progress::Progress;
use crate::{Error, Result};

/// The open model that `--serve` takes when it is given none.
pub const RECOMMENDED: &str = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M";

const PROGRAM: &str = "llama-server";
/// The largest request, with room to reason.
const CONTEXT: (&str, &str) = ("LLAMA_ARG_CTX_SIZE", "65536");
const POLL: Duration = Duration::from_millis(200);
const REPORT_INTERVAL: Duration = Duration::from_secs(5);
const LONGEST_LINE: usize = 200;

/// Runs its arguments, and kills its process group once its input closes. The system closes that pipe however
/// this process ends, even by SIGKILL, when none of our own code runs.
const GUARD: &str = r#"exec 3<&0
"$@" </dev/null 3<&- &
server=$!
{ read -r _ <&3; kill -s KILL 0; } >/dev/null 2>&1 &
wait "$server""#;

#[derive(Debug)]
pub struct LocalServer {
    /// A GGUF file or a hub name.
    model: String,
    threads: Option<u16>,
    address: SocketAddr,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    /// Keeps the port free until the server takes it.
    reserved: Option<TcpListener>,
    running: Option<Guard>,
}

#[derive(Debug)]
struct Guard(Child);

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.0.wait().ok();
    }
}

fn program() -> Result<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&folders).map(|folder| folder.join(PROGRAM)).find(|path| path.is_file());
    found.ok_or_else(|| {
        Error::failed(format!(
            "--serve needs {PROGRAM} on the PATH; install llama.cpp with `brew install llama.cpp` or `conda install -c conda-forge llama.cpp`"
        ))
    })
}

/// The file beside `model` that lets it see. Of several, the one whose name begins most like the model's.
fn projector(model: &Path) -> Option<PathBuf> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let files = model.parent()?.read_dir().ok()?.flatten().map(|entry| entry.path());
    let likeness = |path: &Path| {
        let (ours, theirs) = (name(model), name(path).replace("mmproj-", ""));
        ours.chars().zip(theirs.chars()).take_while(|(a, b)| a == b).count()
    };
    files
        .filter(|path| name(path).contains("mmproj") && name(path).ends_with(".gguf"))
        .max_by_key(|path| (likeness(path), path.clone()))
}

/// The lines of a log, for as long as anyone listens. It is read to its end, or the server would block on it.
fn lines_of(log: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = sync_channel(64);
    std::thread::spawn(move || {
        let (mut log, mut pending) = (BufReader::new(log), Vec::new());
        while let Some(bytes) = log.fill_buf().ok().filter(|bytes| !bytes.is_empty()) {
            for &byte in bytes {
                // A bar of progress ends its lines with a carriage return.
                if byte == b'\n' || byte == b'\r' {
                    sender
                        .send(String::from_utf8_lossy(&std::mem::take(&mut pending)).trim().to_owned())
                        .ok();
                } else if pending.len() < LONGEST_LINE {
                    pending.push(byte);
                }
            }
            let count = bytes.len();
            log.consume(count);
        }
    });
    receiver
}

impl LocalServer {
    /// Takes a free loopback port. Nothing is started yet.
    pub fn reserve(model: &str, threads: Option<u16>) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let state = Mutex::new(State { reserved: Some(listener), running: None });
        Ok(Self { model: model.to_owned(), threads, address, state })
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    fn is_file(&self) -> bool {
        self.model.to_lowercase().ends_with(".gguf") || Path::new(&self.model).is_file()
    }

    /// What traces call the model: never a path.
    pub fn name(&self) -> String {
        let stem = Path::new(&self.model).file_stem().filter(|_| self.is_file());
        stem.map_or(self.model.clone(), |stem| stem.to_string_lossy().into_owned())
    }

    /// The program and its arguments. Fails if either the program or the model is plainly not to be had.
    pub fn command_line(&self) -> Result<Vec<OsString>> {
        let is_word = |word: &str| {
            word.starts_with(char::is_alphanumeric)
                && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-:".contains(letter))
        };
        let mut words: Vec<OsString> = Vec::new();
        if self.is_file() {
            let given = Path::new(&self.model);
            let file = given.metadata().and_then(|_| std::path::absolute(given));
            let file = file.map_err(|cause| Error::in_file(given, cause))?;
            words.extend(projector(&file).into_iter().flat_map(|path| ["--mmproj".into(), path.into()]));
            words.extend(["-m".into(), file.into()]);
        } else if self.model.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name)) {
            words.extend(["-hf", &self.model].map(OsString::from));
        } else {
            return Err(Error::input(format!(
                "--serve takes a GGUF file or a hub name such as {RECOMMENDED}, not {:?}",
                self.model
            )));
        }
        let (host, port) = (self.address.ip().to_string(), self.address.port().to_string());
        words.extend(["--host", &host, "--port", &port, "--jinja"].map(OsString::from));
        if self.name().to_lowercase().contains("qwen") {
            // With fewer, its boxes are poor.
            words.extend(["--image-min-tokens", "1024"].map(OsString::from));
        }
        words.extend(
            self.threads.into_iter().flat_map(|count| ["--threads".into(), count.to_string().into()]),
        );
        words.insert(0, program()?.into());
        Ok(words)
    }

    fn is_ready(&self) -> bool {
        let status = || -> std::io::Result<[u8; 12]> {
            let (mut stream, mut start) = (TcpStream::connect_timeout(&self.address, POLL)?, [0; 12]);
            stream.set_read_timeout(Some(5 * POLL))?;
            stream.write_all(b"GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n")?;
            stream.read_exact(&mut start).map(|()| start)
        };
        status().is_ok_and(|start| start.ends_with(b" 200"))
    }

    fn spawn(&self) -> Result<(Guard, Receiver<String>)> {
        let failed = |cause| Error::failed(format!("cannot start {PROGRAM}: {cause}"));
        let (log, writer) = std::io::pipe().map_err(failed)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", GUARD, "sh"]).args(self.command_line()?);
        command.stdin(Stdio::piped()).stdout(writer.try_clone().map_err(failed)?).stderr(writer);
        if std::env::var_os(CONTEXT.0).is_none() {
            command.env(CONTEXT.0, CONTEXT.1);
        }
        // The group that the guard kills must hold nothing else.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok((Guard(command.spawn().map_err(failed)?), lines_of(log)))
    }

    /// Returns once the server answers. One that has died is started again.
    pub fn start(&self, progress: &Progress) -> Result<()> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.running.as_mut().is_some_and(|guard| matches!(guard.0.try_wait(), Ok(None))) {
            return Ok(());
        }
        (state.reserved, state.running) = (None, None);
        let download = if self.is_file() { "" } else { ", which it downloads on first use" };
        progress.say(&format!("starting {PROGRAM} with {}{download}", self.name()));
        let ((mut guard, log), started) = (self.spawn()?, Instant::now());
        let (mut latest, mut complaint, mut reported) = (String::new(), None, started);
        loop {
            progress.check()?;
            match log.recv_timeout(POLL) {
                Ok(line) if line.is_empty() => {}
                Ok(line) => {
                    let is_complaint =
                        ["error", "failed"].iter().any(|word| line.to_lowercase().contains(word));
                    complaint = complaint.or(is_complaint.then(|| line.clone()));
                    latest = line;
                }
                Err(RecvTimeoutError::Timeout) if matches!(guard.0.try_wait(), Ok(None)) => {}
                Err(_) => {
                    let cause = complaint.filter(|first| *first != latest).map(|first| first + "; ");
                    let cause = cause.unwrap_or_default() + &latest;
                    return Err(Error::failed(format!("{PROGRAM} ended before it was ready ({cause})")));
                }
            }
            if self.is_ready() {
                progress.say(&format!("{PROGRAM} is ready after {} s", started.elapsed().as_secs()));
                state.running = Some(guard);
                return Ok(());
            } else if reported.elapsed() >= REPORT_INTERVAL {
                reported = Instant::now();
                progress.say(&format!("{PROGRAM}, {} s: {latest}", started.elapsed().as_secs()));
            }
        }
    }
}
