//! Tests on files that the `ffmpeg` command makes, and what they share.

pub mod cases;
mod cuts;
mod exports;
mod guards;
mod image_files;
mod pictures;
mod streams;

use std::path::{Path, PathBuf};
use std::process::Command;

use image::RgbImage;
use tempfile::TempDir;

use super::{OverlayWriter, Video, VideoOptions};
use crate::progress::Progress;
use crate::{Error, Result};

/// 100 frames that all differ.
const PATTERN: &str = "-f lavfi -i testsrc2=s=160x96:r=25:d=4";

/// A folder in which `ffmpeg` runs.
struct Workdir(TempDir);

impl Workdir {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn make(&self, arguments: &str, name: &str) -> PathBuf {
        run(ffmpeg().current_dir(&self.0).args(arguments.split_whitespace()).arg(name));
        self.path(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }
}

fn ffmpeg() -> Command {
    let mut command = Command::new("ffmpeg");
    command.args(["-v", "error", "-y", "-nostdin"]);
    command
}

fn run(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// 100 frames with a key frame every 25, the third of which is partly overwritten.
pub fn damaged_at_frame_50(folder: &Path) -> PathBuf {
    let path = folder.join("damaged.mp4");
    let arguments = format!("{PATTERN} -c:v libx264 -g 25 -bf 0 -sc_threshold 0");
    run(ffmpeg().args(arguments.split(' ')).arg(&path));
    let listing = "-v error -of csv=p=0 -show_entries packet=pos".split(' ');
    let positions = String::from_utf8(run(Command::new("ffprobe").args(listing).arg(&path))).unwrap();
    let start: usize = positions.lines().nth(50).unwrap().parse().unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[start + 300..start + 1000].fill(0);
    std::fs::write(&path, bytes).unwrap();
    path
}

fn open(path: &Path) -> Result<Video> {
    Video::open(path, &VideoOptions::default(), &Progress::default())
}

fn refusal<T>(result: Result<T>) -> String {
    match result {
        Err(Error::Input(message)) if !message.contains('\n') => message,
        Err(other) => panic!("not a one-line input error: {other}"),
        Ok(_) => panic!("not refused"),
    }
}

fn images(video: &Video, frames: impl IntoIterator<Item = usize>) -> Vec<RgbImage> {
    let asked: Vec<_> = frames.into_iter().collect();
    let (given, images): (Vec<_>, _) =
        video.read(asked.clone()).map(|frame| frame.unwrap()).map(|frame| (frame.index, frame.image)).unzip();
    assert_eq!(given, asked);
    images
}

/// Backwards, shuffled and single reads of the first frames equal one read from the start.
fn assert_seeks_exactly(video: &Video) {
    let count = video.frame_count().min(300);
    let straight = images(video, 0..count);
    let mut random = fastrand::Rng::with_seed(7);
    let shuffled = (0..count.min(24)).map(|_| random.usize(..count)).collect();
    for order in [(0..count).rev().collect::<Vec<_>>(), shuffled, vec![count / 2], vec![0, count - 1]] {
        for (frame, image) in order.iter().zip(images(video, order.clone())) {
            assert!(image == straight[*frame], "{}: frame {frame} of {order:?}", video.path().display());
        }
    }
}

fn write_overlay(path: &Path, video: &Video, range: std::ops::Range<usize>) -> Vec<String> {
    let mut writer = OverlayWriter::create(path, video, range.clone()).unwrap();
    video.read(range.collect()).for_each(|frame| writer.push(&frame.unwrap().image).unwrap());
    writer.finish().unwrap()
}

/// When each side is first and last loud, as the `ffmpeg` command hears it.
fn loud_spans(path: &Path) -> [Option<(f64, f64)>; 2] {
    let bytes =
        run(ffmpeg().arg("-i").arg(path).args("-af aresample=8000:first_pts=0 -ac 2 -f s16le -".split(' ')));
    let samples: Vec<[i16; 2]> = bytes.chunks(4).map(bytemuck::pod_read_unaligned).collect();
    [0, 1].map(|side| {
        let is_loud = |sample: &[i16; 2]| sample[side].unsigned_abs() > 2000;
        Some((
            samples.iter().position(is_loud)? as f64 / 8000.0,
            samples.iter().rposition(is_loud)? as f64 / 8000.0,
        ))
    })
}

fn assert_span(found: Option<(f64, f64)>, (start_s, end_s): (f64, f64), what: &str) {
    let is_near = found.is_some_and(|(from, to)| (from - start_s).abs() < 0.03 && (to - end_s).abs() < 0.03);
    assert!(is_near, "{what}: sound at {found:?}, not from {start_s} to {end_s}");
}

fn mean_difference(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

pub fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name)
}
