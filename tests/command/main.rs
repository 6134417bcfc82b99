//! The `referent` command as its users run it, on the real models.

mod cut_outs;
mod editing;
mod events;
mod exports;
mod faults;
mod footage;
mod instances;
mod keeping;
mod mcp;
mod questions;
mod server;
mod settings;
mod setup;
mod signs;
mod stored;
mod tracking;
mod vision_faults;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

const FRAMES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/references/frames");

/// The command, with none of the user's own settings.
fn referent() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_referent"));
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("REFERENT_") && name != "REFERENT_HOME")
    {
        command.env_remove(name);
    }
    // Tests run side by side, one on each core.
    command.env("REFERENT_CONFIG", "/dev/null").env("REFERENT_THREADS", "1");
    command
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// The JSON answer of a command that must succeed.
fn answer(command: &mut Command) -> Value {
    let output = command.arg("--json").output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Checks that a command fails with `code` and one line that holds `cause`.
#[track_caller]
fn refused(command: &mut Command, code: i32, cause: &str) {
    let output = command.arg("--quiet").output().unwrap();
    let message = stderr(&output);
    assert_eq!((output.status.code(), message.lines().count()), (Some(code), 1), "{message}");
    assert!(message.contains(cause), "{message}");
}

/// The value of each pixel of a mask image, and its width.
fn labels(path: &Path) -> (Vec<u8>, usize) {
    let mut reader =
        png::Decoder::new(std::io::BufReader::new(std::fs::File::open(path).unwrap())).read_info().unwrap();
    assert_eq!(reader.info().color_type, png::ColorType::Indexed);
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    (pixels, width)
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}
