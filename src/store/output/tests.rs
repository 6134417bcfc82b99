use super::*;
use crate::store::write_atomic;

const OLD: [&str; 4] = ["masks/0.png", "masks/1.png", "overlay.mp4", RESULT];
const NEW: [&str; 3] = ["masks/0.png", RESULT, "trace.jsonl"];

fn content(run: &str) -> String {
    format!(r#"{{"format": 1, "task": "{run}"}}"#)
}

fn begin(dir: &Path, inputs: &[&Path], force: bool) -> Result<OutputFolder> {
    OutputFolder::claim(dir, inputs)?.begin(Manifest::read(&dir.join(MANIFEST)).unwrap_or_default(), force)
}

fn work(dir: &Path, run: &str, names: &[&str]) -> OutputFolder {
    fill(begin(dir, &[], false).unwrap(), run, names)
}

fn fill(output: OutputFolder, run: &str, names: &[&str]) -> OutputFolder {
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
    match begin(dir, inputs, false) {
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
    assert_eq!(left.count(), 5);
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
    steps.extend(
        [RESULT, MANIFEST, "overlay.mp4", "masks"].map(|name| (name.into(), format!("{TRASH}/{name}"))),
    );
    steps.push((READY.into(), PLACING.into()));
    steps.extend(
        ["masks", "trace.jsonl", MANIFEST, RESULT].map(|name| (format!("{PLACING}/{name}"), name.into())),
    );
    for done in 1..=steps.len() {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path();
        work(dir, "old", &OLD).install().unwrap();
        drop(work(dir, "new", &NEW));
        let (mut manifest, partial) = (Manifest::default(), dir.join(PARTIAL));
        NEW.iter().for_each(|name| manifest.record(&partial, Path::new(name)));
        manifest.write(&partial.join(MANIFEST)).unwrap();
        fs::create_dir(dir.join(TRASH)).unwrap();
        steps[..done].iter().for_each(|(from, to)| fs::rename(dir.join(from), dir.join(to)).unwrap());
        drop(work(dir, "", &[]));
        assert_holds(dir, "new", &NEW);
    }
}

#[test]
fn a_users_own_folder_is_refused() {
    for name in ["notes.txt", RESULT, "overlay.mp4", "masks/0.png", ".partial/film.mp4", ".draft-notes"] {
        let root = tempfile::tempdir().unwrap();
        write_atomic(&root.path().join(name), content("mine")).unwrap();
        assert!(refusal(root.path(), &[]).contains("not part of an earlier result"), "{name}");
        assert!(root.path().join(name).exists());
    }
}

#[test]
fn files_added_to_a_result_outlast_it_even_by_force() {
    let root = tempfile::tempdir().unwrap();
    let blob = format!("blobs/{}", "a".repeat(64));
    let added = ["notes.txt", "masks/0_retouched.png", "masks/old/0.png", &blob];
    work(root.path(), "old", &OLD).install().unwrap();
    added.iter().for_each(|name| write_atomic(&root.path().join(name), name).unwrap());
    for force in [false, true, false] {
        fill(begin(root.path(), &[], force).unwrap(), "new", &NEW).install().unwrap();
        assert_holds(root.path(), "new", &NEW);
        assert_eq!(added.map(|name| fs::read_to_string(root.path().join(name)).unwrap()), added);
    }
    let in_the_way = work(root.path(), "new", &[RESULT, added[1]]).install().unwrap_err().to_string();
    assert!(in_the_way.contains("0_retouched.png") && in_the_way.contains("--force"), "{in_the_way}");
}

#[test]
fn a_changed_file_is_replaced_only_by_force() {
    for name in ["masks/1.png", RESULT, "overlay.mp4", "report.html", "report.html/index.html"] {
        let root = tempfile::tempdir().unwrap();
        work(root.path(), "old", &OLD).install().unwrap();
        write_atomic(&root.path().join(name), content("own")).unwrap();
        let refusal = refusal(root.path(), &[]);
        assert!(refusal.contains(name) && refusal.contains("--force"), "{refusal}");
        assert_eq!(fs::read_to_string(root.path().join(name)).unwrap(), content("own"));
        fill(begin(root.path(), &[], true).unwrap(), "new", &NEW).install().unwrap();
        assert_holds(root.path(), "new", &NEW);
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
    assert!(refusal(&root.path().join("new/.."), &[&overlay]).contains("inside the output folder"));
    assert!(refusal(&overlay, &[]).contains("is not a folder"));
    assert_holds(root.path(), "old", &OLD);
}
