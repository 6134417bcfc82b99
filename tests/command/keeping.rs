//! No command loses a user's work. All begin from the first release's folders, and none runs a network.

use std::fs;

use sha2::{Digest, Sha256};

use super::stored::{read, stored};
use super::*;

/// The command with these words, in `folder`. `FRAMES` stands for the drawn frames.
pub fn within(folder: &Path, words: &str) -> Command {
    let mut command = referent();
    command
        .current_dir(folder)
        .args(words.split(' ').map(|word| if word == "FRAMES" { FRAMES } else { word }));
    command
}

/// A task that ends undecided before it asks any model.
const NO_TIME: &str = "segment FRAMES ball --max-seconds 0 --model none --base-url http://127.0.0.1:9";

/// Gives a result of the first release the list of its files, which later ones write.
fn list_files(folder: &Path) {
    let entry = |path: PathBuf| {
        let name = path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
        (name, hex::encode(Sha256::digest(fs::read(path).unwrap())))
    };
    let list = Value::from_iter(files_under(folder).into_iter().map(entry));
    fs::write(folder.join(".referent-files.json"), list.to_string()).unwrap();
}

#[test]
fn an_undecided_rerun_keeps_the_answer() {
    let stored = stored();
    let (root, result) = (stored.path(), stored.path().join("segment/result.json"));
    let earlier = read(&result);
    list_files(&root.join("segment"));
    refused(&mut within(root, &format!("{NO_TIME} -o segment")), 1, "the earlier result is kept");
    assert_eq!(read(&result), earlier);
    assert_eq!(read(&root.join("segment/.partial/result.json"))["status"], "undecided");
    for flags in ["--force -o segment", "-o segment"] {
        let output = within(root, &format!("{NO_TIME} {flags}")).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("results in"), "{}", stderr(&output));
        assert_eq!(read(&result)["status"], "undecided");
    }
}

#[test]
fn corrections_and_retouched_masks_outlast_fixes_and_reruns() {
    let stored = stored();
    let (root, at) = (stored.path(), |name: &str| stored.path().join("segment").join(name));
    list_files(&root.join("segment"));
    fs::create_dir(at("masks")).unwrap();
    ["masks/notes.txt", "blobs/notes.txt", "notes.txt"]
        .iter()
        .for_each(|it| fs::write(at(it), "mine").unwrap());
    answer(&mut within(root, "fix segment --drop 1 --video FRAMES"));
    refused(&mut within(root, &format!("{NO_TIME} -o segment")), 2, "corrections made with fix");
    refused(&mut within(root, "track FRAMES --box 0:1,1,9,9 -o segment"), 2, "--force");

    ["masks/0_retouched.png", "masks/1.png"].iter().for_each(|it| fs::write(at(it), "mine").unwrap());
    refused(
        &mut within(root, "fix segment --add 1 --video FRAMES"),
        2,
        "masks/1.png: cannot be read as a mask",
    );
    refused(&mut within(root, &format!("{NO_TIME} --force -o segment")), 1, "undecided");
    for name in ["masks/notes.txt", "blobs/notes.txt", "notes.txt", "masks/0_retouched.png"] {
        assert_eq!(fs::read(at(name)).unwrap(), b"mine", "{name}");
    }
    assert_eq!(labels(&at("masks/1.png")).1, 320);
}

#[test]
fn without_its_list_of_files_a_result_is_replaced_only_by_force() {
    let stored = stored();
    let (root, at) = (stored.path(), |name: &str| stored.path().join("segment").join(name));
    fs::create_dir(at("masks")).unwrap();
    ["overlay.mp4", "masks/0_retouched.png"].iter().for_each(|it| fs::write(at(it), "mine").unwrap());
    let fix = || within(root, "fix segment --label 1=sign --video FRAMES");
    refused(&mut fix(), 2, "--force");
    fs::write(at(".referent-files.json"), r#"{"overlay.mp4": "0a"#).unwrap();
    refused(&mut fix(), 2, "--force");
    assert_eq!(fs::read(at("overlay.mp4")).unwrap(), b"mine");

    answer(fix().arg("--force"));
    assert_ne!(fs::read(at("overlay.mp4")).unwrap(), b"mine");
    fs::remove_file(at(".referent-files.json")).unwrap();
    within(root, &format!("{NO_TIME} --outputs result --force -o segment")).output().unwrap();
    assert_eq!(files_under(&at("masks")), [at("masks/0_retouched.png")]);
}

#[test]
fn a_fix_remembers_where_the_video_has_moved() {
    let stored = stored();
    let root = stored.path();
    let mut fix = within(Path::new(FRAMES), "fix --label 1=sign --force --video .");
    answer(fix.arg(root.join("segment")));
    answer(&mut within(root, "fix segment --label 1=stop"));
    answer(&mut within(root, "export segment --format matte -o matte.mp4"));
    answer(&mut within(root, "view segment --no-open -o page.html"));
    assert!(fs::read_to_string(root.join("page.html")).unwrap().contains("\"mp4\""));
}

#[test]
fn named_outputs_replace_nothing_unasked() {
    let stored = stored();
    let root = stored.path();
    fs::create_dir(root.join("stills")).unwrap();
    for (words, name) in [
        ("view segment --no-open -o index.html", "index.html"),
        ("view run --no-open", "run/report.html"),
        ("score mevis data run --items new/../notes.csv", "notes.csv"),
        ("probe FRAMES --frames 0-2 -o stills", "stills/00002.png"),
        ("export segment --format mot -o new/../boxes.csv", "boxes.csv"),
    ] {
        fs::write(root.join(name), "mine").unwrap();
        let count = files_under(root).len();
        refused(
            within(root, words).args(["--pages", "0"].iter().filter(|_| words.starts_with("view"))),
            2,
            "--force",
        );
        assert_eq!((fs::read(root.join(name)).unwrap(), files_under(root).len()), (b"mine".into(), count));
        answer(within(root, words).arg("--force"));
        let written = fs::read(root.join(name)).unwrap();
        assert_ne!(written, b"mine");
        if !words.starts_with("export") {
            answer(&mut within(root, words));
        }
        fs::write(root.join(name), [b" ", &written[..]].concat()).unwrap();
        refused(&mut within(root, words), 2, "--force");
    }
    let page = fs::read_to_string(root.join("index.html")).unwrap();
    fs::write(root.join("index.html"), page.trim_start().replace("<body>", "<body>My note")).unwrap();
    refused(&mut within(root, "view segment --no-open -o index.html"), 2, "--force");
    refused(
        &mut within(root, "export segment --format mot --force -o new/../segment/result.json"),
        2,
        "would change",
    );
    refused(&mut within(root, "replay segment --video FRAMES -o new/../segment"), 2, "this is the recording");
}

#[test]
fn an_export_clears_up_after_a_killed_one() {
    let stored = stored();
    let (root, masks) = (stored.path(), stored.path().join("segment/masks.jsonl"));
    let hidden = || {
        root.read_dir()
            .unwrap()
            .flatten()
            .filter(|it| it.file_name().to_string_lossy().starts_with('.'))
            .count()
    };
    // An export waits for ever to read a pipe, by when it has begun its draft.
    fs::rename(&masks, root.join("rows")).unwrap();
    assert!(Command::new("mkfifo").arg(&masks).status().unwrap().success());
    let mut export = within(root, "export segment --format mot -o first.csv").spawn().unwrap();
    let _held = fs::File::options().write(true).open(&masks).unwrap();
    export.kill().and_then(|()| export.wait()).unwrap();
    assert_eq!(hidden(), 1);
    fs::rename(root.join("rows"), &masks).unwrap();
    answer(&mut within(root, "export segment --format mot -o second.csv"));
    assert_eq!(hidden(), 0);
}

#[test]
fn clearing_the_cache_takes_no_other_file() {
    let stored = stored();
    let root = stored.path();
    fs::create_dir(root.join("prepared")).unwrap();
    fs::write(root.join("prepared/train.csv"), "mine").unwrap();
    let count = files_under(root).len();
    answer(within(root, "cache clear --cache segment").env("REFERENT_HOME", root));
    assert_eq!(files_under(root).len(), count);
}

#[test]
fn probe_takes_ranges_and_all() {
    let folder = tempfile::tempdir().unwrap();
    for (out, flags, count) in [("a", "all", 9), ("b", "2-4,3,8", 4), ("c", "ALL --to 0.08", 2)] {
        answer(&mut within(folder.path(), &format!("probe FRAMES --frames {flags} -o {out}")));
        assert_eq!(files_under(&folder.path().join(out)).len(), count);
    }
    assert!(folder.path().join("b/00008.png").exists());
    refused(&mut within(folder.path(), "probe FRAMES --frames 0-99999999999 -o d"), 2, "the last is 8");
}

#[test]
fn the_first_releases_run_follows_a_fix() {
    let stored = stored();
    let (root, frames) = (stored.path(), stored.path().join("data/JPEGImages/road"));
    fs::create_dir_all(&frames).unwrap();
    for frame in files_under(Path::new(FRAMES)) {
        fs::copy(&frame, frames.join(frame.file_name().unwrap())).unwrap();
    }
    // A new run fails at once here, but shows its settings.
    within(root, "run mevis data --fps 1/100000 -o new").output().unwrap();
    let new = read(&root.join("new/run.json"));
    assert!(new["settings"]["assume_present"] == true && new["settings"]["fps"] == 0.00001, "{new}");
    let again = stderr(&within(root, "run mevis data -o run").output().unwrap());
    assert!(again.lines().count() == 1 && again.contains("was made with other settings"), "{again}");

    answer(&mut within(root, "fix run/items/road_0 --drop 1 --force --video data/JPEGImages/road"));
    // The ball is out of sight on one frame of the nine.
    assert_eq!(read(&root.join("run/scores.json"))["scores"]["J&F"], 1.0 / 9.0);

    let is_outdated =
        || answer(&mut within(root, "view run --text"))["text"].to_string().contains("have changed");
    fs::remove_dir_all(root.join("run/.receipts")).unwrap();
    assert!(is_outdated());
    answer(&mut within(root, "score mevis data run"));
    assert!(!is_outdated());
}
