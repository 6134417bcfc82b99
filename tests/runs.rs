//! `score` and `run` as a user types them. `tools/full/resume` and `tools/full/slurm` add real models.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

/// The exit code, stdout and stderr.
fn referent(folder: &Path, arguments: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_referent"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

/// MeViS without truth in `data/`, whose one video is an empty folder.
fn mevis(video: &str, frame: &str, expression: &str) -> TempDir {
    let root = TempDir::new().unwrap();
    fs::create_dir_all(root.path().join("data/JPEGImages/-abc")).unwrap();
    let videos = json!({ video: { "frames": [frame], "expressions": { expression: { "exp": "a dog" } } } });
    fs::write(root.path().join("data/meta_expressions.json"), json!({ "videos": videos }).to_string())
        .unwrap();
    root
}

#[track_caller]
fn assert_refused(folder: &Path, arguments: &str, words: &str) {
    let (code, stdout, stderr) = referent(folder, arguments);
    assert_eq!((code, &*stdout, stderr.lines().count()), (2, "", 1), "{stderr}");
    assert!(stderr.contains(words), "{stderr}");
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn all_ten_goldens_match() {
    let goldens = goldens();
    let cases =
        fs::read_dir(goldens).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let cases: Vec<_> = cases.collect();
    assert_eq!(cases.len(), 10);
    for case in cases {
        let name =
            case.file_name().unwrap().to_str().unwrap().trim_end_matches("-v1").trim_end_matches("-v2");
        let (code, stdout, stderr) = referent(&case, &format!("score {name} data pred --json"));
        assert_eq!(code, 0, "{stderr}");
        let found: Value = serde_json::from_str(&stdout).unwrap();
        let expected: Value = serde_json::from_slice(&fs::read(case.join("expected.json")).unwrap()).unwrap();
        for (key, expected) in expected.as_object().unwrap() {
            let error = (found[key].as_f64().unwrap() - expected.as_f64().unwrap()).abs();
            assert!(error < if name == "ref-avs" { 1e-4 } else { 1e-6 }, "{name}: {key} is off by {error}");
        }
    }
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn several_predictions_are_tabled_with_their_items() {
    let (goldens, scratch) = (goldens(), TempDir::new().unwrap());
    let (case, items) = (goldens.join("ref-avs"), scratch.path().join("items.csv"));
    let arguments = format!("score ref-avs data pred ./pred --table csv --items {}", items.display());
    let table = referent(&case, &arguments).1;
    let rows: Vec<_> = table.lines().collect();
    assert!(rows[0].contains("Seen mIoU,Seen F,Unseen mIoU,Unseen F,Mix mIoU,Mix F,Null S"), "{table}");
    assert_eq!(rows[1..], [rows[1], &format!("./{}", rows[1])]);
    let count: usize = rows[1].rsplit(',').nth(1).unwrap().parse().unwrap();
    let items = fs::read_to_string(items).unwrap();
    assert_eq!(
        (items.lines().next(), items.lines().count()),
        (Some("run,item,mIoU,F,S,missing"), 1 + 2 * count)
    );
}

#[test]
fn bad_annotations_and_arguments_are_refused_with_nothing_written() {
    for [video, frame, id] in
        [["../x", "0", "0"], ["-abc", "../../x", "0"], ["-abc", "0", "/x"], ["..", "0", "0"]]
    {
        let root = mevis(video, frame, id);
        assert_refused(root.path(), "run mevis data -o out", "cannot be the name of a file");
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }
    let root = mevis("gone", "0", "0");
    assert_refused(root.path(), "run mevis data -o out", "is missing, as are all");
    assert_refused(root.path(), "run mc-qa data -o out", "holds no [challenge_]mc_question_");
    assert_refused(root.path(), "run mevis data --classes c.csv -o out", "--classes is for");
    assert_refused(root.path(), "run mevis data --shard 2/2 -o out", "from 0 to N-1");
    assert_refused(root.path(), "score list data data", "no truth");
    fs::write(root.path().join("data/meta_expressions.json"), "{\"videos\": [").unwrap();
    assert_refused(root.path(), "run mevis data -o out", "meta_expressions.json");
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
}

#[test]
fn a_failed_item_is_recorded_and_the_folder_keeps_its_settings() {
    let root = mevis("-abc", "0", "0");
    let (code, stdout, stderr) = referent(root.path(), "run mevis data -o out");
    assert!(stderr.contains("has no truth") && stderr.contains("[1/1] -abc_0"), "{stderr}");
    assert!(code == 1 && stdout.contains("0 finished, 1 failed") && stdout.contains("lacks 1"), "{stdout}");
    assert!(fs::read_to_string(root.path().join("out/failures/-abc_0.json")).unwrap().contains("no frame"));
    assert_refused(root.path(), "run mevis data --max-steps 3 -o out", "max_steps was ");
    assert_refused(root.path(), "run mevis data -o data", "not part of a run");
    assert_refused(root.path(), "score ref-avs data out", "is a run of mevis");
}

#[test]
fn boxes_and_points_are_tracked_into_a_joint_score() {
    let (root, frames) =
        (TempDir::new().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/references/frames"));
    fs::create_dir_all(root.path().join("data/videos")).unwrap();
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args(["-v", "error", "-i", &format!("{frames}/%d.png"), "-frames:v", "3", "-pix_fmt", "yuv420p"]);
    assert!(ffmpeg.arg(root.path().join("data/videos/v.mp4")).status().unwrap().success());
    // The sign stands still. The metadata is of a larger copy, and the second box is thinner than a pixel.
    let track = |id: u32, corners: [f64; 4]| json!({ "id": id, "frame_ids": [0, 2], "bounding_boxes": [corners, corners], "initial_tracking_box": [1, 0] });
    let video = json!({
        "metadata": { "num_frames": 3, "resolution": [720, 1280], "is_camera_moving": 0 },
        "object_tracking": [track(0, [0.722, 0.061, 0.956, 0.478]), track(1, [1.0, 0.5, 1.001, 0.5])],
        "point_tracking": [{ "id": 0, "frame_ids": [0, 1, 2], "points": [[0.25, 0.25, 0.25], [0.82, 0.82, 0.82]] }],
    });
    fs::write(root.path().join("data/sample.json"), json!({ "v": video }).to_string()).unwrap();
    for dataset in ["object-tracking", "point-tracking"] {
        let (code, _, stderr) = referent(root.path(), &format!("run {dataset} data -o {dataset}"));
        assert_eq!(code, 0, "{stderr}");
    }
    let stdout = referent(root.path(), "score joint-tracking data object-tracking point-tracking --json").1;
    let scores: Value = serde_json::from_str(&stdout).unwrap();
    assert!(scores["point-tracking/AJ"] == 1.0 && scores["mean"].as_f64().unwrap() > 0.72, "{scores}");
}

fn goldens() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/goldens")
}
