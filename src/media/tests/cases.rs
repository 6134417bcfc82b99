//! The 40 cases of `../shared/media`.

use std::sync::OnceLock;

use serde::Deserialize;

use super::*;
use crate::geometry::{Mask, Size};

#[derive(Deserialize)]
struct Case {
    path: String,
    frames: Option<usize>,
    width: Option<u32>,
    height: Option<u32>,
    duration_s: Option<f64>,
    has_audio: Option<bool>,
    square: Option<[[f32; 4]; 3]>,
    tone: Option<Tone>,
    audio_path: Option<String>,
    cause: Option<String>,
}

#[derive(Deserialize)]
struct Tone {
    start_s: f64,
    end_s: f64,
    channel: usize,
    channels: usize,
}

/// The folder of cases, made once and kept between runs.
pub fn folder() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    let make = || {
        let script = shared("media/make.sh");
        let target = Path::new(env!("CARGO_MANIFEST_DIR")).join("target");
        let folder = target.join("media-cases");
        if !folder.exists() {
            std::fs::create_dir_all(&target).unwrap();
            let partial = TempDir::new_in(target).unwrap();
            run(Command::new("bash").arg(script).arg(partial.path()));
            std::fs::rename(partial.path(), &folder).unwrap();
        }
        folder
    };
    FOLDER.get_or_init(make)
}

fn each_case(is_refused: bool, check: impl Fn(&Case, Result<Video>)) {
    let folder = folder();
    let cases: Vec<Case> =
        serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
    assert_eq!(cases.len(), 40);
    for case in cases.iter().filter(|case| case.cause.is_some() == is_refused) {
        let options =
            VideoOptions { fps: None, audio: case.audio_path.as_ref().map(|name| folder.join(name)) };
        check(case, Video::open(&folder.join(&case.path), &options, &Progress::default()));
    }
}

fn assert_square(image: &RgbImage, [x, y, width, height]: [f32; 4], what: &str) {
    let bright = Mask::from_fn(Size::new(image.width(), image.height()), |x, y| image[(x, y)][1] > 132);
    let found: [f32; 4] = bright.bounds().expect(what).into();
    let is_near = found.iter().zip([x, y, x + width, y + height]).all(|(a, b)| (a - b).abs() <= 1.0);
    assert!(is_near, "{what}: the square is at {found:?}, not at {x},{y}");
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn readable_cases_show_what_a_player_shows() {
    each_case(false, |case, video| {
        let (video, name, count) = (video.unwrap(), &case.path, case.frames.unwrap());
        assert_eq!(video.frame_count(), count, "{name}");
        assert_eq!(video.first_damaged(0..count).unwrap(), None, "{name}");
        assert_eq!(video.size(), Size::new(case.width.unwrap(), case.height.unwrap()), "{name}");
        assert_eq!(Some(video.has_audio()), case.has_audio, "{name}");
        let centiseconds = |seconds: Option<f64>| seconds.map(|seconds| (seconds * 100.0).round());
        assert_eq!(centiseconds(video.duration_s()), centiseconds(case.duration_s), "{name}");
        assert!((0..count).all(|frame| video.frame_at(video.time_s(frame)) == frame), "{name}");
        for (image, square) in images(&video, [0, count / 2, count - 1]).iter().zip(case.square.unwrap()) {
            assert_square(image, square, name);
        }
    });
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn seeking_equals_reading_on() {
    each_case(false, |_, video| assert_seeks_exactly(&video.unwrap()));
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn refusals_name_the_file_and_the_cause() {
    each_case(true, |case, video| {
        let message = refusal(video);
        let culprit = match case.path.as_str() {
            "frames_mixed_sizes" => "00004.png",
            "frames_one_empty" => "00007.jpg",
            name => name,
        };
        assert!(message.contains(culprit) && message.contains(case.cause.as_ref().unwrap()), "{message}");
    });
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn overlays_keep_timing_and_sound() {
    let workdir = Workdir::new();
    let path = workdir.path("a:b %d.mp4");
    each_case(false, |case, video| {
        let (video, name) = (video.unwrap(), &case.path);
        let end = video.frame_count().min(70);
        for start in [0, 3.min(end - 1)] {
            assert_eq!(write_overlay(&path, &video, start..end), [""; 0], "{name}");
            let (overlay, start_s) = (open(&path).unwrap(), video.time_s(start));
            assert_eq!(
                (overlay.frame_count(), overlay.has_audio()),
                (end - start, video.has_audio()),
                "{name}"
            );
            for frame in start..=end {
                let drift_s = overlay.time_s(frame - start) + start_s - video.time_s(frame);
                assert!(drift_s.abs() < 0.001, "{name}: frame {frame} is off by {drift_s} s");
            }
            if start == 0 {
                assert_square(&overlay.still(0).unwrap().image, case.square.unwrap()[0], name);
            }
            let Some(tone) = &case.tone else { continue };
            for (side, span) in loud_spans(&path).into_iter().enumerate() {
                if tone.channels == 2 && side != tone.channel {
                    assert_eq!(span, None, "{name}");
                } else {
                    assert_span(span, (tone.start_s - start_s, tone.end_s - start_s), name);
                }
            }
        }
    });
}
