//! Hearing on made sounds, and its networks against outputs that `tools/bench/references.py` wrote.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, from_value, json};

use super::whisper::Past;
use super::*;
use crate::Error;
use crate::media::VideoOptions;
use crate::progress::Progress;
use crate::prompts::Prompts;
use crate::runtime::Runtime;
use crate::store::Cache;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn with_tagger(tagger: &Path) -> Result<Hearing> {
    let settings = HearingSettings { tagger: tagger.to_string_lossy().into(), ..HearingSettings::default() };
    Hearing::new(&Runtime::for_tests(), &Cache::off(), Arc::new(Prompts::load(None)?), settings)
}

/// The small tagger of the tests, treated as the default is, whose weights are too large for them.
pub fn with_stand_in_for_the_default() -> Hearing {
    let hearing = with_tagger(Path::new(tagger::MODEL)).unwrap();
    let folder = in_project("tests/data/pitch_tagger");
    let mut tagger = Tagger::open(&hearing.runtime, folder.to_str().unwrap()).unwrap().unwrap();
    tagger.is_transformer = true;
    hearing.tagger.get(|| Ok(Ok(tagger))).unwrap();
    hearing
}

fn untagged() -> Hearing {
    with_tagger(Path::new("none")).unwrap()
}

/// Nine frames that last for `seconds`, with a sound file.
fn dubbed(audio: PathBuf, seconds: f64) -> Video {
    let options = VideoOptions { fps: Some(9.0 / seconds), audio: Some(audio) };
    Video::open(&in_project("tests/data/references/frames"), &options, &Progress::default()).unwrap()
}

fn spoken() -> (Video, Vec<f32>) {
    let video = dubbed(in_project("tests/data/references/speech.flac"), 10.0);
    // The decoder spreads one channel over two at equal power.
    let samples = mono(&Samples::of(&video, 0.0, RATE as u32).unwrap().read(10 * RATE), 0.5);
    (video, samples.iter().map(|sample| sample * 2_f32.sqrt()).collect())
}

fn ffmpeg(folder: &Path, arguments: &str, name: &str) -> PathBuf {
    let mut command = Command::new("ffmpeg");
    assert!(
        command
            .args(["-v", "error"])
            .args(arguments.split(' '))
            .arg(folder.join(name))
            .status()
            .unwrap()
            .success()
    );
    folder.join(name)
}

/// A file of `seconds` whose channels are FFmpeg's expressions of the time.
fn synthesised(folder: &Path, channels: &str, seconds: u32) -> PathBuf {
    ffmpeg(folder, &format!("-y -f lavfi -i aevalsrc='{channels}':d={seconds}:s=22050"), "made.wav")
}

fn assert_spans(found: impl IntoIterator<Item = (f64, f64)>, wanted: &[(f64, f64)], within_s: f64) {
    let found: Vec<_> = found.into_iter().collect();
    let is_near = |(a, b): (&(f64, f64), &(f64, f64))| (a.0 - b.0).abs().max((a.1 - b.1).abs()) <= within_s;
    assert!(
        found.len() == wanted.len() && found.iter().zip(wanted).all(is_near),
        "{found:?}, not {wanted:?}"
    );
}

fn spans(track: &Soundtrack) -> Vec<(f64, f64)> {
    track.sounds.iter().map(|sound| (sound.from_s, sound.to_s)).collect()
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn the_shared_tones_are_heard_on_time_and_on_their_side() {
    let (script, folder) = (in_project("../shared/media/make.sh"), tempfile::tempdir().unwrap());
    assert!(Command::new(script).arg(folder.path()).output().unwrap().status.success());
    let cases = read_json(&folder.path().join("expected.json"));
    let cases: Vec<_> = cases.as_array().unwrap().iter().filter(|case| case["tone"].is_object()).collect();
    assert!(cases.len() >= 8);
    for case in cases {
        let (path, tone) =
            (|key: &str| case[key].as_str().map(|name| folder.path().join(name)), &case["tone"]);
        let options = VideoOptions { fps: None, audio: path("audio_path") };
        let video = Video::open(&path("path").unwrap(), &options, &Progress::default()).unwrap();
        let track = untagged().listen(&video, 0.0, 1.0).unwrap();
        println!("{}: {:?}", case["path"], spans(&track));
        assert_spans(spans(&track), &[from_value(json!([tone["start_s"], tone["end_s"]])).unwrap()], 0.05);
        let side = track.sounds[0].side.map_or(0.0, f32::round);
        let wanted = if tone["channels"] == 2 { 2.0 * f32::from(tone["channel"] == 1) - 1.0 } else { 0.0 };
        assert!(side == wanted && (track.sounds[0].pitch_hz - 1000.0).abs() < 150.0, "{track:?}");
    }
}

#[test]
fn sounds_are_parted_by_pitch_level_and_side_and_measured() {
    let (folder, hearing) = (tempfile::tempdir().unwrap(), untagged());
    let heard = |channels: &str| {
        hearing.listen(&dubbed(synthesised(folder.path(), channels, 8), 8.0), 0.0, 8.0).unwrap()
    };
    let track =
        heard("(between(t,1,3)*sin(2000*t)+between(t,3,5)*sin(15000*t)+between(t,5,7)*sin(15000*t)/10)/2");
    assert_spans(spans(&track), &[(1.0, 3.0), (3.0, 5.0), (5.0, 7.0)], 0.05);
    let [low, high, soft] = &track.sounds[..] else { unreachable!() };
    assert!(
        high.pitch_hz > 5.0 * low.pitch_hz && (high.level_db - soft.level_db - 20.0).abs() < 2.0,
        "{track:?}"
    );
    assert_eq!((low.side, track.tagged), (None, false));

    // Both at once: four knocks a second on the left, and a hum on the right.
    let track = heard("between(t,1,5)*(random(0)-0.5)*exp(-40*mod(t,0.25))|between(t,2,7)*sin(1500*t)/9");
    let side = |sign: f32| track.sounds.iter().filter(move |sound| sound.side.unwrap() * sign > 0.9);
    assert_spans(side(1.0).map(|sound| (sound.from_s, sound.to_s)), &[(2.0, 7.0)], 0.05);
    let knocks: Vec<_> = side(-1.0).collect();
    assert!(knocks.len() == 1 && (knocks[0].onset_rate - 4.0).abs() < 0.3, "{track:?}");
    assert!(heard("random(0)-0.5").sounds.iter().all(|noise| noise.onset_rate < 0.6));
}

#[test]
fn long_sound_keeps_the_whole_inputs_times() {
    let folder = tempfile::tempdir().unwrap();
    let video =
        dubbed(synthesised(folder.path(), "(between(t,29,31)+between(t,64,65))*sin(3000*t)/2", 70), 70.0);
    assert_spans(spans(&untagged().listen(&video, 0.0, 70.0).unwrap()), &[(29.0, 31.0), (64.0, 65.0)], 0.05);
    assert_spans(spans(&untagged().listen(&video, 40.0, 900.0).unwrap()), &[(64.0, 65.0)], 0.05);
}

#[test]
fn silence_a_short_track_and_a_corrupt_one_are_told_apart() {
    let (folder, hearing) = (tempfile::tempdir().unwrap(), untagged());
    let silent =
        hearing.timeline(&dubbed(synthesised(folder.path(), "0", 5), 5.0), (0.0, 5.0), true).unwrap();
    assert!(silent.track.sounds.is_empty() && silent.voices.is_empty() && !silent.track.has_gaps);
    let short = hearing
        .timeline(&dubbed(synthesised(folder.path(), "sin(5000*t)/2", 2), 9.0), (0.0, 9.0), true)
        .unwrap();
    assert_spans(spans(&short.track), &[(0.0, 2.0)], 0.05);
    assert!(short.speech.is_empty() && !short.track.has_gaps);

    let whole = std::fs::read(ffmpeg(
        folder.path(),
        "-f lavfi -i testsrc2=s=64x48 -f lavfi -i sine -t 1 -c:a ac3",
        "a.mkv",
    ))
    .unwrap();
    let at = whole.windows(5).position(|bytes| bytes == b"A_AC3").unwrap();
    for codec in [b"A_XYZ", b"A_DTS"] {
        let path = folder.path().join("b.mkv");
        std::fs::write(&path, [&whole[..at], codec, &whole[at + 5..]].concat()).unwrap();
        let video = Video::open(&path, &VideoOptions::default(), &Progress::default()).unwrap();
        let track = hearing.listen(&video, 0.0, 1.0).unwrap();
        assert!(track.has_gaps && track.sounds.is_empty());
    }
}

#[test]
fn spoken_words_are_found_at_their_times() {
    let said = untagged().speech(&spoken().0, 0.0, 10.0).unwrap();
    let texts: Vec<&str> = said.iter().map(|said| said.text.as_str()).collect();
    assert_eq!(texts.join(" "), read_json(&in_project("tests/data/references/whisper.json"))["text"]);
    assert!(texts[0].contains("red door") && texts[1].contains("cold today"), "{said:?}");
    assert_spans(said.iter().map(|said| (said.from_s, said.to_s)), &[(1.0, 2.6), (6.0, 7.6)], 0.2);
}

/// Our logits for the next token, and the peer's highest ones, best first.
type BothLogits = (Vec<f32>, Vec<(usize, f32)>);

fn whisper_steps(runtime: &Runtime) -> Vec<BothLogits> {
    let reference = read_json(&in_project("tests/data/references/whisper.json"));
    let whisper = Whisper::load(runtime).unwrap();
    let (heard, mut past) = (whisper.hear(&spoken().1).unwrap(), Past::default());
    let step = |(step, token): (usize, u32)| {
        let (tokens, logits): (Vec<usize>, Vec<f32>) =
            from_value(json!([reference["tokens"][step], reference["logits"][step]])).unwrap();
        let ours = whisper.read(&heard, &mut past, &[token]).unwrap().logits.to_vec();
        (ours, tokens.into_iter().zip(logits).collect())
    };
    from_value::<Vec<u32>>(reference["read"].clone()).unwrap().into_iter().enumerate().map(step).collect()
}

#[test]
fn whisper_unquantised_gives_the_peers_logits() {
    for (ours, theirs) in whisper_steps(&Runtime { cuda_graphs: true, ..Runtime::for_tests() }) {
        for (token, logit) in theirs {
            assert!((ours[token] - logit).abs() < 0.01, "token {token}: {} for {logit}", ours[token]);
        }
    }
}

/// Each kind of CPU rounds 8-bit products in its own way, so the logits themselves have no fixed bound.
#[test]
fn whisper_in_8_bits_chooses_the_peers_tokens() {
    for (step, (ours, theirs)) in whisper_steps(&Runtime::for_tests()).into_iter().enumerate() {
        let chosen = (0..ours.len()).max_by(|&a, &b| ours[a].total_cmp(&ours[b]));
        assert_eq!(chosen, Some(theirs[0].0), "step {step}");
    }
}

/// Writes the tagger that `tools/bench/sound_references.py` makes up.
fn make_up_tagger(folder: &Path) {
    let tensor = |entry: &Value| {
        let (name, shape): (String, Vec<usize>) =
            from_value(json!([entry["tensor"], entry["shape"]])).unwrap();
        let (seed, is_scale) =
            (crc32fast::hash(name.as_bytes()), name.contains("layernorm") && name.ends_with("weight"));
        let value = |at: u32| {
            let x = at.wrapping_add(seed).wrapping_mul(0x9E37_79B1);
            (((x ^ (x >> 15)).wrapping_mul(0x85EB_CA6B) >> 8) as f32 / (1 << 24) as f32 - 0.5) / 8.0
                + f32::from(is_scale)
        };
        (name, (0..shape.iter().product::<usize>() as u32).map(value).collect::<Vec<f32>>())
    };
    let tensors: Vec<_> =
        read_json(&in_project("models/graphs/ast.json")).as_array().unwrap().iter().map(tensor).collect();
    let views = tensors.iter().map(|(name, values)| {
        (
            name,
            safetensors::tensor::TensorView::new(
                safetensors::Dtype::F32,
                vec![values.len()],
                bytemuck::cast_slice(values),
            )
            .unwrap(),
        )
    });
    safetensors::serialize_to_file(views, None, &folder.join("model.safetensors")).unwrap();
    let labels: serde_json::Map<_, _> =
        (0..527).map(|at| (at.to_string(), json!(format!("sound {at}")))).collect();
    std::fs::write(folder.join("config.json"), json!({ "id2label": labels }).to_string()).unwrap();
}

#[test]
fn the_tagger_gives_the_peers_features_and_scores_on_made_up_weights() {
    let (folder, reference) =
        (tempfile::tempdir().unwrap(), read_json(&in_project("tests/data/references/ast.json")));
    make_up_tagger(folder.path());
    let runtime = Runtime { prepared: folder.path().join("prepared"), ..Runtime::for_tests() };
    let tagger = Tagger::open(&runtime, folder.path().to_str().unwrap()).unwrap().unwrap();
    assert!(tagger.is_transformer);
    let mut outputs = tagger.run(&runtime, &spoken().1[..8 * RATE]).unwrap();
    for (name, step, within) in [("features", 131, 5e-3), ("scores", 1, 5e-4)] {
        let (ours, theirs) =
            (outputs.take(name).unwrap(), from_value::<Vec<f32>>(reference[name].clone()).unwrap());
        let worst =
            crate::geometry::highest(ours.iter().step_by(step).zip(&theirs).map(|(a, b)| (a - b).abs()));
        println!("{name} differ by at most {worst}");
        assert!(ours.len().div_ceil(step) == theirs.len() && worst < within);
    }
}

#[test]
fn a_users_graph_names_sounds_and_words_find_them() {
    let (folder, hearing) =
        (tempfile::tempdir().unwrap(), with_tagger(&in_project("tests/data/pitch_tagger")).unwrap());
    let sounds = "((between(t,1,1.5)+between(t,2,2.5))*sin(15000*t)+between(t,5,7)*sin(1500*t))/2";
    let video = dubbed(synthesised(folder.path(), sounds, 8), 8.0);
    let found = |words: &str| {
        Some(hearing.sound_spans(&video, 0.0, 8.0, words).unwrap()?.into_iter().map(|span| (span.0, span.1)))
    };
    assert_spans(found("a dog barking").unwrap(), &[(1.0, 1.5), (2.0, 2.5)], 0.05);
    assert_spans(found("The cow's noise").unwrap(), &[(5.0, 7.0)], 0.05);
    assert!(
        found("thunder").is_none() && untagged().sound_spans(&video, 0.0, 8.0, "barking").unwrap().is_none()
    );
}

#[test]
fn the_default_tagger_hears_the_ten_seconds_around_each_sound() {
    let (folder, hearing) = (tempfile::tempdir().unwrap(), with_stand_in_for_the_default());
    let sounds = "(between(t,3,4)*sin(15000*t)+(between(t,7,9)+between(t,28,29))*sin(1500*t))/2";
    let video = dubbed(synthesised(folder.path(), sounds, 30), 30.0);
    let tagger = hearing.tagger().unwrap();
    let tags_from = |from_s: f64| {
        let samples = Samples::of(&video, from_s, RATE as u32).unwrap().read(10 * RATE);
        tagger.as_ref().as_ref().unwrap().tag(&hearing.runtime, &mono(&samples, 0.5)).unwrap()
    };
    assert_eq!(hearing.listen(&video, 2.5, 4.5).unwrap().sounds[0].labels, tags_from(0.0));
    assert_eq!(hearing.listen(&video, 27.0, 30.0).unwrap().sounds[0].labels, tags_from(20.0));
}

#[test]
fn a_faulty_tagger_of_the_users_own_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |file: &str| match with_tagger(folder.path())
        .and_then(|hearing| hearing.listen(&spoken().0, 0.0, 3.0))
    {
        Err(Error::Input(message)) => assert!(message.contains(file) && !message.contains('\n'), "{message}"),
        other => panic!("{other:?}"),
    };
    refusal("model.safetensors");
    std::fs::write(folder.path().join("model.onnx"), "not a graph").unwrap();
    refusal("config.json");
    std::fs::write(
        folder.path().join("config.json"),
        r#"{"id2label": {"0": "Bark", "1": "Moo", "2": "Meow"}}"#,
    )
    .unwrap();
    refusal("model.onnx");
    std::fs::copy(in_project("tests/data/pitch_tagger/model.onnx"), folder.path().join("model.onnx"))
        .unwrap();
    refusal("3 labels");
}

#[test]
fn labels_lead_to_the_most_particular_maker() {
    let glossary = untagged().glossary().unwrap();
    let makers = |labels: &[(&str, f32)]| {
        let labels: Vec<_> = labels.iter().map(|&(label, score)| (label.to_owned(), score)).collect();
        glossary.makers(&labels).into_iter().map(|maker| maker.things[0].clone()).collect::<Vec<_>>()
    };
    assert_eq!(makers(&[("Animal", 0.9), ("Dog", 0.6), ("Bark", 0.5), ("Inside, small room", 0.3)]), ["dog"]);
    assert_eq!(makers(&[("Music", 0.9), ("Speech", 0.5), ("Violin, fiddle", 0.2)]), ["violin", "person"]);
    assert_eq!(makers(&[("Music", 0.9), ("Banjo", 0.03)]), ["banjo", "musical instrument"]);
    let labels =
        ["Clapping", "Bark", "Dog", "Baby cry, infant cry", "Children playing", "Guitar"].map(String::from);
    for (words, label) in
        [("someone claps", 0), ("the dog barks", 1), ("a baby cries", 3), ("playing the guitar", 5)]
    {
        assert_eq!(glossary.named(words, &labels), [labels[label].clone()]);
    }
}
