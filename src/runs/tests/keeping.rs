//! Runs keep what users put in their folders, and follow changes to their videos and items.

use std::sync::Mutex;

use super::challenges::{perfect, two_videos};
use super::runs::{five_videos, options, pretend};
use super::*;
use crate::runs::{List, Request, RunFolder, Selection, complete, run, update_run};
use crate::{Error, Job};

impl Case {
    /// Runs a list into `out`. A video's content is its status. Tells how many items were worked on.
    fn run_list(&self, list: &str) -> usize {
        let (path, worked) = (self.path(list), Mutex::new(0));
        let work = |job: &Job, _: &Request| {
            *worked.lock().unwrap() += 1;
            let file = if job.video.is_dir() { job.video.join("0.png") } else { job.video.clone() };
            pretend(job, &fs::read_to_string(&file).map_err(|cause| Error::in_file(&file, cause))?)
        };
        let folder = RunFolder::at(&self.path("out"), &path).unwrap();
        run(&List::read(&path).unwrap(), &folder, &options("0/1"), &work, &Progress::default()).unwrap();
        worked.into_inner().unwrap()
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Leaves the item in `folder` as `fix` does when it drops every object.
    fn drop_objects(&self, folder: &str) {
        let mut result = self.read(&format!("{folder}/result.json"));
        (result["status"], result["objects"], result["seconds"]["fix"]) =
            (json!("absent"), json!([]), json!(1));
        self.write(&format!("{folder}/result.json"), result);
        self.write(&format!("{folder}/masks.jsonl"), "");
    }

    fn item_of(&self, video: &str) -> String {
        let name = self.files("out/items").into_keys().find(|name| name.starts_with(video)).unwrap();
        format!("out/items/{}", name.split_once('/').unwrap().0)
    }
}

#[test]
fn a_lists_answer_is_about_the_video_that_is_there_now() {
    for (video, file) in [("a.mp4", "a.mp4"), ("a", "a/0.png")] {
        let case = Case::new(Dataset::Mevis);
        let turn = |day: &str| {
            case.write(&format!("{day}/l.csv"), format!("video,text\n{video},a dog"));
            let worked = case.run_list(&format!("{day}/l.csv"));
            (
                worked,
                case.text("out/summary.csv").lines().nth(1).unwrap().split(',').nth(2).unwrap().to_owned(),
            )
        };
        case.write(&format!("day1/{file}"), "found");
        assert_eq!([turn("day1"), turn("day1")], [(1, "found".into()), (0, "found".into())]);
        assert_eq!(turn("empty"), (0, "failed".into()));
        case.write(&format!("moved/{file}"), "found");
        assert_eq!(turn("moved"), (0, "found".into()));
        assert!(!case.path("out/kept").exists());
        case.write(&format!("day2/{file}"), "absent");
        assert_eq!(turn("day2"), (1, "absent".into()));
        case.write(&format!("day2/{file}"), "replaced");
        assert_eq!(turn("day2"), (1, "found".into()));
        assert_eq!(case.files("out/kept").keys().filter(|name| name.ends_with("result.json")).count(), 2);
        assert_eq!(case.read("out/ledger.json")["usage"]["calls"], 3);
    }
}

#[test]
fn a_benchmarks_changed_frames_take_their_predictions_with_them() {
    let case = five_videos();
    case.write("data/dev/JPEGImages/b/a.jpg", "first");
    case.run("out", &options("0/1"), &pretend).unwrap();
    case.write("data/dev/JPEGImages/b/a.jpg", "second");
    let (report, worked) = case.run("out", &options("0/1"), &|_, _| Err(Error::input("damaged"))).unwrap();
    assert_eq!((worked, report.conclusion.scores.unwrap().missing()), (vec!["b_0".into(), "b_1".into()], 2));
    case.run("out", &options("0/1"), &pretend).unwrap();
    case.remove("data/dev/JPEGImages");
    assert!(case.run("out", &options("0/1"), &pretend).unwrap().1.is_empty());
}

#[test]
fn repeating_a_run_loses_no_file_of_the_users() {
    let case = five_videos();
    case.run("out", &options("0/1"), &pretend).unwrap();
    let (added, changed) = (
        ["submission_sent.zip", "submission-dev.zip", "notes.txt", "predictions/b/0/mine.png"],
        ["submission.zip", "scores.json", "ledger.json", "predictions/b/0/a.png"],
    );
    for round in ["first", "second"] {
        added.iter().chain(&changed).for_each(|name| case.write(&format!("out/{name}"), round));
        case.remove("out/items/b_0");
        let (report, _) = case.run("out", &options("0/1"), &pretend).unwrap();
        assert!(report.conclusion.notes.last().unwrap().contains("(4)"), "{:?}", report.conclusion.notes);
        assert_eq!(case.read("out/scores.json")["scores"]["Final"], 1.0);
        assert_eq!(added.map(|name| case.text(&format!("out/{name}"))), [round; 4]);
    }
    assert_eq!(changed.map(|name| case.text(&format!("out/kept/{name}"))), ["first"; 4]);
    assert_eq!(case.text("out/kept/submission~2.zip"), "second");
    assert_refused(case.run("new/../data", &options("0/1"), &pretend), "--force");
}

#[test]
fn a_column_added_to_the_summary_stays_with_its_rows() {
    let case = Case::new(Dataset::Mevis);
    ["a", "b", "c"].iter().for_each(|video| case.write(video, "found"));
    case.write("l.csv", "video,text\na,=dog\nb,cat");
    case.run_list("l.csv");
    let summary = case.text("out/summary.csv").replace(',', ";");
    let rows: Vec<_> = summary.trim_start_matches('\u{feff}').lines().collect();
    let edited = format!("checked;{}\r\nwrong;{}\r\nright;{}\r\n", rows[0], rows[2], rows[1]);
    case.write("out/summary.csv", &edited);
    case.write("l.csv", "video,text\nc,hen\na,=dog\nb,cat");
    for _ in 0..2 {
        case.run_list("l.csv");
        let summary = case.text("out/summary.csv");
        let last = Vec::from_iter(summary.lines().map(|row| row.rsplit(',').next().unwrap()));
        assert_eq!(last, ["checked", "", "right", "wrong"]);
    }
    assert_eq!(Vec::from_iter(case.files("out/kept").into_values()), [edited.into_bytes()]);
}

#[test]
fn a_note_that_loses_its_place_in_the_summary_is_kept() {
    for changed_list in ["video,text\na,dog", "video,text\na,cat\na,hen", "video,text,note\na,dgo,"] {
        let case = Case::new(Dataset::Mevis);
        case.write("a", "found");
        case.write("l.csv", "video,text\na,dgo");
        case.run_list("l.csv");
        // Saved just as the run would write it.
        let summary = case.text("out/summary.csv");
        let (header, row) = summary.trim_end().split_once('\n').unwrap();
        let noted = format!("{header},note\n{row},limps\n");
        case.write("out/summary.csv", &noted);
        case.run_list("l.csv");
        assert!(case.text("out/summary.csv") == noted && !case.path("out/kept").exists());
        case.write("l.csv", changed_list);
        case.run_list("l.csv");
        assert_eq!(case.text("out/kept/summary.csv"), noted);
    }
}

#[test]
fn a_row_deleted_from_the_list_is_left_out_of_an_export_at_once() {
    let case = Case::new(Dataset::Mevis);
    ["a", "b"].iter().for_each(|video| case.write(video, "found"));
    case.write("l.csv", "video,text\na,dog\nb,cat");
    case.run_list("l.csv");
    // Without masks nothing can be exported, and the refusal gives each item's reason.
    ["a", "b"]
        .iter()
        .for_each(|video| fs::remove_file(case.path(&case.item_of(video)).join("masks.jsonl")).unwrap());
    let refusal_with = |list: &str| {
        case.write("l.csv", list);
        let selection = Selection { root: None, with_absent: false, with_close_calls: false };
        let selected =
            RunFolder::holding(&case.path("out")).unwrap().recordings(&selection, &Progress::default());
        selected.err().unwrap().to_string()
    };
    assert!(refusal_with("video,text\na,dog").contains("not in the list: b_cat"));
    assert!(!refusal_with("video,text\nc,of another run").contains("not in the list"));
}

#[test]
fn a_fix_reaches_the_summary() {
    let case = Case::new(Dataset::Mevis);
    [("a", "found"), ("b", "found"), ("c", "undecided")].iter().for_each(|(video, is)| case.write(video, is));
    case.write("l.csv", "video,text\na,dog\nb,cat\nc,hen");
    case.run_list("l.csv");
    for item in ["b", "c"].map(|video| case.item_of(video)) {
        case.drop_objects(&item);
        update_run(&case.path(&item), &Progress::default()).unwrap();
    }
    let summary = case.text("out/summary.csv");
    let rows = ["a,dog,found,1,", "b,cat,absent,0,", "c,hen,absent,0,items/c"];
    assert!(rows.iter().all(|row| summary.contains(row)), "{summary}");
    assert_eq!((case.run_list("l.csv"), case.text("out/summary.csv")), (0, summary));
}

#[test]
fn a_fix_reaches_predictions_scores_and_the_archive_whichever_command_comes_next() {
    let commands: [fn(&Case); 3] = [
        |case| drop(update_run(&case.path("out/items/b_0"), &Progress::default()).unwrap()),
        |case| complete(case.dataset, &case.path("data"), &case.path("out"), &Progress::default()).unwrap(),
        |case| assert!(case.run("out", &options("0/1"), &pretend).unwrap().1.is_empty()),
    ];
    for command in commands {
        let case = five_videos();
        case.run("out", &options("0/1"), &pretend).unwrap();
        let before = case.files("out");
        case.drop_objects("out/items/b_0");
        command(&case);
        let after = case.files("out");
        assert!(["submission.zip", "predictions/b/0/a.png"].iter().all(|name| before[*name] != after[*name]));
        assert_eq!(case.read("out/scores.json")["scores"]["T-acc"], 0.8);
        assert!(!case.path("out/kept").exists());
    }
}

#[test]
fn a_fix_without_its_dataset_leaves_no_old_scores() {
    let case = five_videos();
    case.run("out", &options("0/1"), &pretend).unwrap();
    fs::rename(case.path("data"), case.path("moved")).unwrap();
    case.drop_objects("out/items/b_0");
    assert!(update_run(&case.path("out/items/b_0"), &Progress::default()).unwrap()[0].contains("not found"));
    assert!(!case.path("out/scores.json").exists() && !case.path("out/submission.zip").exists());
    complete(case.dataset, &case.path("moved"), &case.path("out"), &Progress::default()).unwrap();
    assert_eq!(case.read("out/scores.json")["scores"]["T-acc"], 0.8);
}

#[test]
fn a_dropped_track_does_not_pass_its_id_to_the_next() {
    let case = two_videos(Dataset::ObjectTracking);
    let mut data = case.read("data/sample.json");
    let mut second = data["v1"]["object_tracking"][0].clone();
    second["id"] = 8.into();
    data["v1"]["object_tracking"].as_array_mut().unwrap().push(second);
    case.write("data/sample.json", data);
    case.attend("out", "0/1", perfect).unwrap();
    let mut result = case.read("out/items/v1/result.json");
    result["objects"][0]["id"] = 2.into();
    case.write("out/items/v1/result.json", result);
    update_run(&case.path("out/items/v1"), &Progress::default()).unwrap();
    assert_eq!(case.read("out/predictions/object_tracking_sample_results.json")["v1"][0]["id"], 8);
    assert_eq!(case.read("out/scores.json")["items"][0]["values"]["IoU"], 0.0);
}
