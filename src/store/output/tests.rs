use super::*;
use crate::store::write_atomic;

const OLD: [&str; 4] = ["masks/0.png", "masks/1.png", "overlay.mp4", RESULT];
const NEW: [&str; 3] = ["masks/0.png", RESULT, "trace.jsonl"];

fn content(run: &str) -> String {
    format!(r#"{{"format": 1, "task": "{run}"}}"#)
}

fn work(dir: &Path, run: &str, names: &[&str]) -> OutputFolder {
    let output = OutputFolder::begin(dir, &[]).unwrap();
    names.iter().for_each(|name| write_atomic(&output.partial().join(name), content(run)).unwrap());
    output
}

fn assert_holds(dir: &Path, run: &str, names: &[&str]) {
    for name in OLD.iter().chain(&NEW) {
        assert_eq!(
            fs::read_to_string(dir.join(name)).ok(),
            names.contains(name).then(|| content(run)),
            "{name}"
        );
    }
}

fn refusal(dir: &Path, inputs: &[&Path]) -> String {
    match OutputFolder::begin(dir, inputs) {
        Err(Error::Input(line)) => line,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

#[test]
fn a_rerun_replaces_the_whole_result() {
    let root = tempfile::tempdir().unwrap();
    let dir = root.path().join("new/out");
    work(&dir, "old", &OLD).install().unwrap();
    fs::write(dir.join(".DS_Store"), "").unwrap();
    work(&dir, "new", &NEW).install().unwrap();
    assert_holds(&dir, "new", &NEW);
    let left = fs::read_dir(&dir).unwrap().filter(|entry| entry.as_ref().unwrap().file_name() != LOCK);
    assert_eq!(left.count(), 4);
}

#[test]
fn a_failed_rerun_keeps_the_earlier_result_and_its_own_trace() {
    let root = tempfile::tempdir().unwrap();
    work(root.path(), "old", &OLD).install().unwrap();
    assert!(work(root.path(), "new", &["trace.jsonl"]).install().is_err());
    assert_holds(root.path(), "old", &OLD);
    assert_holds(&root.path().join(PARTIAL), "new", &["trace.jsonl"]);
    assert_holds(work(root.path(), "", &[]).partial(), "", &[]);
}

#[test]
fn an_install_killed_after_any_step_is_finished_by_the_next_run() {
    let mut steps = vec![(PARTIAL.to_owned(), READY.to_owned())];
    steps.extend([RESULT, "overlay.mp4", "masks"].map(|name| (name.into(), format!("{TRASH}/{name}"))));
    steps.push((READY.into(), PLACING.into()));
    steps.extend(["masks", "trace.jsonl", RESULT].map(|name| (format!("{PLACING}/{name}"), name.into())));
    for done in 1..=steps.len() {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path();
        work(dir, "old", &OLD).install().unwrap();
        drop(work(dir, "new", &NEW));
        fs::create_dir(dir.join(TRASH)).unwrap();
        steps[..done].iter().for_each(|(from, to)| fs::rename(dir.join(from), dir.join(to)).unwrap());
        drop(work(dir, "", &[]));
        assert_holds(dir, "new", &NEW);
    }
}

#[test]
fn a_users_files_are_refused_and_kept() {
    let alone =
        ["notes.txt", RESULT, "overlay.mp4", "masks/0.png", ".partial/film.mp4"].map(|name| (name, false));
    let among =
        ["notes.txt", "masks/notes.txt", "blobs/mine", "report.html/index.html"].map(|name| (name, true));
    for (name, among_a_result) in alone.into_iter().chain(among) {
        let root = tempfile::tempdir().unwrap();
        if among_a_result {
            work(root.path(), "old", &OLD).install().unwrap();
        }
        write_atomic(&root.path().join(name), r#"{"format": 1}"#).unwrap();
        assert!(refusal(root.path(), &[]).contains("not part of an earlier result"), "{name}");
        assert!(root.path().join(name).exists());
    }
}

#[test]
fn a_file_saved_during_the_work_is_kept() {
    let root = tempfile::tempdir().unwrap();
    let output = work(root.path(), "new", &NEW);
    fs::write(root.path().join("overlay.mp4"), "mine").unwrap();
    assert!(output.install().unwrap_err().to_string().contains("the new result is in"));
    assert_eq!(fs::read(root.path().join("overlay.mp4")).unwrap(), b"mine");
}

#[test]
fn busy_folders_files_and_inputs_inside_are_refused() {
    let root = tempfile::tempdir().unwrap();
    let first = work(root.path(), "old", &OLD);
    assert!(refusal(root.path(), &[]).contains("another process"));
    first.install().unwrap();
    let overlay = root.path().join("masks/../overlay.mp4");
    assert!(refusal(root.path(), &[&overlay]).contains("inside the output folder"));
    assert!(refusal(&overlay, &[]).contains("is not a folder"));
    assert_holds(root.path(), "old", &OLD);
}
