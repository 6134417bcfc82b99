//! Sentences about sound, over a drawn picture of two signs.

use std::path::PathBuf;

use super::*;

/// Two signs for four seconds, with FFmpeg's expressions of the time as the channels of their sound.
fn signs(folder: &Path, channels: &str) -> Job {
    let picture = in_project("tests/data/references/frames/0.png");
    let sign = image::open(picture).unwrap().to_rgb8();
    let both = RgbImage::from_fn(320, 180, |x, y| sign[(if x % 160 < 50 { 200 } else { 160 + x % 160 }, y)]);
    std::fs::create_dir_all(folder.join("frames")).unwrap();
    (0..2).for_each(|frame| both.save(folder.join(format!("frames/{frame}.png"))).unwrap());
    let (source, audio) = (format!("aevalsrc='{channels}':d=4"), folder.join("sound.wav"));
    let mut ffmpeg = std::process::Command::new("ffmpeg");
    assert!(
        ffmpeg
            .args(["-v", "error", "-y", "-f", "lavfi", "-i", &source])
            .arg(&audio)
            .status()
            .unwrap()
            .success()
    );
    Job {
        audio: Some(audio),
        outputs: vec![Output::Trace],
        ..Job::new(folder.join("frames"), folder.join("out"))
    }
}

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn tagged_by(tagger: &str) -> Settings {
    Settings { sound_tagger: tagger.into(), ..Settings::default() }
}

const EARLY: &str = "between(t,0.2,1.2)*sin(15000*t)/2";
const LATE: &str = "between(t,2.5,3.5)*sin(15000*t)/2";

#[test]
fn the_sound_decides_between_two_alike_and_silence_makes_them_absent() {
    let folder = tempfile::tempdir().unwrap();
    let engine = Engine::new(tagged_by("none"), &Servers::default(), &Machine::default()).unwrap();
    let segment = |job: &Job| engine.segment(job, "the stop sign that makes a sound first").unwrap();
    for (channels, is_left) in [(format!("{EARLY}|{LATE}"), true), (format!("{LATE}|{EARLY}"), false)] {
        let job = signs(folder.path(), &channels);
        let outcome = segment(&job);
        assert_eq!(outcome.objects[0].boxes[&0][0] < 160, is_left);
        assert_eq!(outcome.warnings, ["there is no sound tagger: --sound-tagger is none"]);
        assert!(observations(&job.folder)[0].1.starts_with("Heard 2 sounds.\nThere is no sound tagger"));
    }
    let silent = signs(folder.path(), "0");
    assert_eq!(segment(&silent).status, Status::Absent);
    let unheard = segment(&Job { audio: None, ..silent });
    assert_eq!(unheard.warnings, ["the sentence speaks of sound, and the video has none"]);
    assert_eq!(
        (unheard.status, unheard.reasoning.unwrap().unchecked),
        (Status::Found, vec!["sounds first".into()])
    );
}

#[test]
fn a_named_sound_whose_maker_is_out_of_sight_is_absent() {
    let folder = tempfile::tempdir().unwrap();
    let settings = tagged_by(in_project("tests/data/pitch_tagger").to_str().unwrap());
    let engine = Engine::new(settings, &Servers::default(), &Machine::default()).unwrap();
    let outcome = engine.segment(&signs(folder.path(), EARLY), "the stop sign making a sound").unwrap();
    assert_eq!(outcome.status, Status::Absent);
    assert!(outcome.reasoning.unwrap().runners_up[0].reason.contains("no such sound"));
}

#[test]
fn the_default_tagger_denies_nothing_that_silence_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let mut engine = Engine::new(Settings::default(), &Servers::default(), &Machine::default()).unwrap();
    engine.hearing = Arc::new(crate::audio::tests::with_stand_in_for_the_default());
    let job = Job { force: true, ..signs(folder.path(), EARLY) };
    let locate = |name: &str, sense| engine.locate(&job, &[name.into()], sense).unwrap().status;
    assert_eq!(engine.segment(&job, "the stop sign making a sound").unwrap().status, Status::Found);
    assert_eq!(locate("a dog barking", crate::Sense::Sound), Status::Found);
    assert_eq!(locate("a cow mooing", crate::Sense::Sound), Status::Undecided);
    assert_eq!(locate("a cow mooing", crate::Sense::Auto), Status::Undecided);
    assert_eq!(locate("a cow", crate::Sense::Auto), Status::Absent);
    let asked = engine.ask(&job, &crate::Question::new("When does the cow moo?")).unwrap();
    assert_eq!((asked.status, asked.answer), (Status::Undecided, None));

    signs(folder.path(), "0");
    assert_eq!(locate("a cow mooing", crate::Sense::Sound), Status::Absent);
}

#[test]
fn a_model_that_hears_is_played_the_sound_and_others_are_not() {
    let folder = tempfile::tempdir().unwrap();
    let job = signs(folder.path(), &format!("{EARLY}|0"));
    for model_hears in [false, true] {
        let settings = Settings {
            model_hears,
            budget: Budget { max_steps: 1, ..Budget::default() },
            ..tagged_by("none")
        };
        run(&job, settings, vec![plan(), act("audio", json!({})), says(json!({ "heard": "A beep." }))])
            .unwrap();
        let seen = &observations(&job.folder)[0].1;
        assert!(seen.contains("on the left") && seen.ends_with("says: A beep.") == model_hears, "{seen}");
    }
}

#[test]
fn a_sound_on_a_track_that_cannot_be_decoded_is_not_absent() {
    let folder = tempfile::tempdir().unwrap();
    let (good, bad) = (folder.path().join("good.mkv"), folder.path().join("bad.mkv"));
    let arguments = "-v error -f lavfi -i testsrc2=s=64x48 -f lavfi -i anullsrc -t 1 -c:a ac3".split(' ');
    assert!(std::process::Command::new("ffmpeg").args(arguments).arg(&good).status().unwrap().success());
    let mut bytes = std::fs::read(&good).unwrap();
    let codec = bytes.windows(5).position(|bytes| bytes == b"A_AC3").unwrap();
    bytes[codec..codec + 5].copy_from_slice(b"A_XYZ");
    std::fs::write(&bad, bytes).unwrap();

    let settings = tagged_by(in_project("tests/data/pitch_tagger").to_str().unwrap());
    let engine = Engine::new(settings, &Servers::default(), &Machine::default()).unwrap();
    let locate = |video: &Path, sense| {
        engine
            .locate(&Job::new(video, video.with_extension("out")), &["a dog barking".into()], sense)
            .unwrap()
    };
    assert_eq!(locate(&good, crate::Sense::Sound).status, Status::Absent);
    for sense in [crate::Sense::Sound, crate::Sense::Auto] {
        let outcome = locate(&bad, sense);
        assert_eq!(
            (outcome.status, outcome.stopped.as_deref()),
            (Status::Undecided, Some(sound_warnings::DAMAGED))
        );
    }
}
