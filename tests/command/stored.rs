//! Folders that releases wrote about the drawn frames. They must never be written anew.

use std::fs;

use serde_json::json;

use super::*;

const RELEASES: [&str; 2] = ["format-1", "format-1-d725fe1"];

/// A copy of the first release's folders.
pub fn stored() -> tempfile::TempDir {
    copy_of(RELEASES[0])
}

fn copy_of(release: &str) -> tempfile::TempDir {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(release);
    let copy = tempfile::tempdir().unwrap();
    for file in files_under(&source) {
        let path = copy.path().join(file.strip_prefix(&source).unwrap());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(file, path).unwrap();
    }
    copy
}

pub fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn as_text(folder: &Path) -> String {
    let output = referent().arg("view").arg(folder).arg("--text").output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_task_is_read_whole_and_shown() {
    let (copies, pages) = (RELEASES.map(copy_of), tempfile::tempdir().unwrap());
    let files = copies.iter().flat_map(|copy| files_under(copy.path()));
    let results = Vec::from_iter(files.filter(|path| path.ends_with("result.json")));
    assert_eq!(results.len(), 5 + 7);
    for result in results {
        let (folder, written) = (result.parent().unwrap(), read(&result));
        let again = json!(serde_json::from_value::<referent::Outcome>(written.clone()).unwrap());
        for (key, value) in written.as_object().unwrap() {
            assert_eq!(&again[key], value, "{}: {key}", folder.display());
        }

        let (text, page) = (as_text(folder), pages.path().join("page.html"));
        answer(referent().arg("view").arg(folder).args(["--no-open", "--video", FRAMES, "-o"]).arg(&page));
        let page = fs::read_to_string(page).unwrap();
        assert!(page.contains("\"mp4\""), "{} has no clip", folder.display());
        for line in fs::read_to_string(folder.join("trace.jsonl")).unwrap().lines() {
            let event: Value = serde_json::from_str(line).unwrap();
            assert!(page.contains(&format!("\"at_s\":{}", event["at_s"])), "{line}");
            assert!(event["tool"].as_str().is_none_or(|tool| text.contains(tool)), "{line}");
        }
    }
}

#[test]
fn masks_are_exported_and_candidates_can_still_be_picked() {
    for stored in RELEASES.map(copy_of) {
        let (folder, coco) = (stored.path().join("segment"), stored.path().join("coco.json"));
        answer(
            referent()
                .arg("export")
                .arg(&folder)
                .args(["--format", "coco", "--video", FRAMES, "-o"])
                .arg(&coco),
        );
        let (rows, coco) = (fs::read_to_string(folder.join("masks.jsonl")).unwrap(), read(&coco));
        assert_eq!(rows.lines().count(), 9);
        for (at, row) in rows.lines().enumerate() {
            assert_eq!(
                coco["annotations"][at]["segmentation"],
                serde_json::from_str::<Value>(row).unwrap()["rle"]
            );
        }
        let fixed = answer(
            referent()
                .arg("fix")
                .arg(&folder)
                .args(["--drop", "1", "--add", "1", "--force", "--video", FRAMES]),
        );
        assert_eq!(fixed["objects"][0]["boxes"].as_object().unwrap().len(), 9);
    }
}

#[test]
fn a_run_is_scored_as_it_was_and_shown() {
    for stored in RELEASES.map(copy_of) {
        let [data, run] = ["data", "run"].map(|name| stored.path().join(name));
        let (recorded, scored) =
            (read(&run.join("scores.json")), answer(referent().args(["score", "mevis"]).args([&data, &run])));
        assert!(scored["J&F"].as_f64() > Some(0.5) && scored["J&F"] == recorded["scores"]["J&F"], "{scored}");
        assert!(as_text(&run).contains("the basketball"));
    }
}

#[test]
fn a_fixed_result_keeps_its_corrections_through_another_fix() {
    let stored = copy_of(RELEASES[1]);
    let folder = stored.path().join("fixed");
    let before = read(&folder.join("result.json"));
    let after = answer(referent().arg("fix").arg(&folder).args(["--drop", "1", "--video", FRAMES]));
    assert_eq!(before["objects"][1]["label"], "ball");
    assert_eq!(after["objects"], json!([before["objects"][1]]));
}

#[test]
fn a_lists_run_is_shown() {
    assert!(as_text(&copy_of(RELEASES[1]).path().join("list")).contains("the stop sign"));
}
