//! A `llama-server` of this process's own: started at the first request, and stopped however the process ends.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::log::{BETTER_BUILDS, Log, read_log};
use super::points_in_pixels;
use crate::progress::Progress;
use crate::runtime::fetch;
use crate::store::{Fingerprint, sha256_hex};
use crate::{Error, Result};

/// The open model that `--serve` takes when it is given none.
pub const RECOMMENDED: &str = "unsloth/Qwen3.5-4B-GGUF:Q4_K_M";

const PROGRAM: &str = "llama-server";
/// llama.cpp's settings, where the user has not set them. Its own would take gigabytes to keep earlier prompts,
/// which our requests do not repeat.
const DEFAULTS: [(&str, &str); 4] = [
    ("LLAMA_ARG_CTX_SIZE", "32768"),
    ("LLAMA_ARG_N_PARALLEL", "1"),
    ("LLAMA_ARG_CACHE_RAM", "0"),
    ("LLAMA_ARG_CTX_CHECKPOINTS", "0"),
];
/// 144 of Qwen's image tokens. On a CPU, reading pictures takes most of a call's time.
const IMAGE_PIXELS: usize = 512 * 288;
const POLL: Duration = Duration::from_millis(200);
const REPORT_INTERVAL: Duration = Duration::from_secs(5);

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
    process: Option<Process>,
}

/// The guard, with what the server under it has printed.
#[derive(Debug)]
struct Process {
    guard: Child,
    log: Arc<Mutex<Log>>,
    log_reader: JoinHandle<()>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Process {
    fn stop(&mut self) {
        // Waiting closes its input first.
        self.guard.wait().ok();
    }

    /// The server's last words, if it has ended.
    fn ended(&mut self) -> Option<String> {
        if matches!(self.guard.try_wait(), Ok(None)) {
            return None;
        }
        self.stop();
        // They may still be in the pipe, which a stray child of the server could hold open for ever.
        let stopped = Instant::now();
        while !self.log_reader.is_finished() && stopped.elapsed() < 10 * POLL {
            std::thread::sleep(POLL / 10);
        }
        Some(locked(&self.log).last_words())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop();
    }
}

fn program() -> Result<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&folders).map(|folder| folder.join(PROGRAM)).find(|path| path.is_file());
    found.ok_or_else(|| Error::failed(format!("--serve needs {PROGRAM} on the PATH; {BETTER_BUILDS}")))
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

/// The files of a model: itself, or all its parts if it is named as `NAME-00001-of-00003.gguf`.
fn parts(model: &Path) -> Vec<PathBuf> {
    let path = model.to_string_lossy();
    let Some((name, ending)) = path.rsplit_once("-00001-of-") else { return vec![model.to_owned()] };
    let count: u16 = ending.trim_end_matches(".gguf").parse().unwrap_or(1);
    (1..=count).map(|part| format!("{name}-{part:05}-of-{ending}").into()).collect()
}

/// The size of all that lies under `path`. The links in a hub's cache are not followed.
fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(facts) if facts.is_dir() => {
            path.read_dir().into_iter().flatten().flatten().map(|entry| bytes_under(&entry.path())).sum()
        }
        facts => facts.map_or(0, |facts| facts.len()),
    }
}

impl LocalServer {
    /// Takes a free loopback port. Nothing is started yet.
    pub fn reserve(model: &str, threads: Option<u16>) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let state = Mutex::new(State { reserved: Some(listener), process: None });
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

    /// Pictures are scaled down to this, unless the user has told llama.cpp how many tokens one is to take.
    pub(super) fn max_image_pixels(&self) -> Option<usize> {
        let limits = ["LLAMA_ARG_IMAGE_MIN_TOKENS", "LLAMA_ARG_IMAGE_MAX_TOKENS"];
        let is_chosen = limits.iter().any(|name| std::env::var_os(name).is_some());
        (!is_chosen && !points_in_pixels(&self.name())).then_some(IMAGE_PIXELS)
    }

    /// How much of a hub's model is on disk. llama-server tells a pipe nothing of its download.
    fn bytes_downloaded(&self) -> u64 {
        let repository = self.model.split(':').next().unwrap_or_default().replace('/', "--");
        let cache = std::env::var_os("LLAMA_CACHE").map(PathBuf::from);
        let cache = cache.or_else(|| fetch::Settings::from_environment().hub.cache);
        cache.map_or(0, |cache| bytes_under(&cache.join(format!("models--{repository}"))))
    }

    /// A hash of the model's files with its projector, since a file's name does not tell which model it holds.
    /// `None` for a hub's model.
    pub fn weights_hash(&self, progress: &Progress) -> Result<Option<String>> {
        if !self.is_file() {
            return Ok(None);
        }
        let model = std::path::absolute(&self.model)
            .map_err(|cause| Error::in_file(Path::new(&self.model), cause))?;
        let mut hashes = String::new();
        for file in parts(&model).into_iter().chain(projector(&model)) {
            hashes += &Fingerprint::of(&file, &self.name(), progress)?.sha256;
        }
        Ok(Some(sha256_hex(hashes)))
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
            words.extend(fetch::Settings::from_environment().hub.offline.then(|| "--offline".into()));
        } else {
            return Err(Error::input(format!(
                "--serve takes a GGUF file or a hub name such as {RECOMMENDED}, not {:?}",
                self.model
            )));
        }
        let (host, port) = (self.address.ip().to_string(), self.address.port().to_string());
        words.extend(["--host", &host, "--port", &port, "--jinja"].map(OsString::from));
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

    fn spawn(&self) -> Result<Process> {
        let failed = |cause| Error::failed(format!("cannot start {PROGRAM}: {cause}"));
        let (output, writer) = std::io::pipe().map_err(failed)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", GUARD, "sh"]).args(self.command_line()?);
        command.stdin(Stdio::piped()).stdout(writer.try_clone().map_err(failed)?).stderr(writer);
        command.envs(DEFAULTS.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()));
        // The group that the guard kills must hold nothing else.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let guard = command.spawn().map_err(failed)?;
        let log = Arc::<Mutex<Log>>::default();
        let shared = Arc::clone(&log);
        Ok(Process { guard, log, log_reader: std::thread::spawn(move || read_log(output, &shared)) })
    }

    /// Fails with the server's last words if it has ended. Nothing else would ever answer at its port.
    pub fn check_alive(&self) -> Result<()> {
        // The lock is held for long only by another call that is starting it again.
        let Ok(mut state) = self.state.try_lock() else { return Ok(()) };
        match state.process.as_mut().and_then(Process::ended) {
            Some(words) => Err(Error::failed(format!("{PROGRAM} ended while it was in use{words}"))),
            None => Ok(()),
        }
    }

    /// Returns once the server answers, which may take `timeout`. One that has ended is started again.
    pub fn start(&self, timeout: Duration, progress: &Progress) -> Result<()> {
        let mut state = locked(&self.state);
        if let Some(process) = &mut state.process {
            let Some(words) = process.ended() else {
                locked(&process.log).complaint = None;
                return Ok(());
            };
            progress.say(&format!("{PROGRAM} has ended{words}"));
        }
        state.reserved = None;
        let download = match (self.is_file(), fetch::Settings::from_environment().hub.offline) {
            (true, _) => "",
            (false, true) => ", which must be in the cache since HF_HUB_OFFLINE is set",
            (false, false) => ", which it downloads on first use",
        };
        progress.say(&format!("starting {PROGRAM} with {}{download}", self.name()));
        let process = state.process.insert(self.spawn()?);
        self.wait_until_ready(process, timeout, progress).inspect_err(|_| process.stop())
    }

    fn wait_until_ready(&self, process: &mut Process, timeout: Duration, progress: &Progress) -> Result<()> {
        let started = Instant::now();
        let mut reported = started;
        let mut bytes_reported = self.bytes_downloaded();
        while !self.is_ready() {
            progress.check()?;
            let seconds = started.elapsed().as_secs();
            if let Some(words) = process.ended() {
                return Err(Error::failed(format!("{PROGRAM} ended before it was ready{words}")));
            } else if started.elapsed() >= timeout {
                let words = locked(&process.log).last_words();
                return Err(Error::failed(format!(
                    "{PROGRAM} was not ready after {seconds} s{words}; raise --timeout to wait longer"
                )));
            } else if reported.elapsed() >= REPORT_INTERVAL {
                reported = Instant::now();
                let bytes = self.bytes_downloaded();
                let news = match bytes > std::mem::replace(&mut bytes_reported, bytes) {
                    true => format!("{} MB downloaded", bytes / 1_000_000),
                    false => locked(&process.log).latest.clone(),
                };
                progress.say(&format!("{PROGRAM}, {seconds} s: {news}"));
            }
            std::thread::sleep(POLL);
        }
        progress.say(&format!("{PROGRAM} is ready after {} s", started.elapsed().as_secs()));
        let mut log = locked(&process.log);
        log.complaint = None;
        if log.leaves_vectors_unused {
            progress.say(&format!(
                "this {PROGRAM} was built without AVX2, which this CPU has, so it is many times slower than it could be; {BETTER_BUILDS}"
            ));
        }
        Ok(())
    }
}
