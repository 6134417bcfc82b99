//! The benchmarks as they are downloaded.

use super::challenges::{perfect, two_videos};
use super::runs::{five_videos, options, pretend};
use super::*;
use crate::Job;
use crate::datasets::Task;
use crate::runs::{Benchmark, Challenge, Options, Source};

const EXPRESSIONS: &str = "data/valid/meta_expressions.json";

fn mevis_valid(expression: Value) -> Case {
    let (case, video) =
        (Case::new(Dataset::Mevis), json!({ "frames": ["a"], "expressions": { "0": expression } }));
    case.write(EXPRESSIONS, json!({ "videos": { "v": video } }));
    case
}

/// `two_videos` in a file of another name, with an `edit` to each video.
fn renamed(dataset: Dataset, name: &str, edit: impl Fn(&mut Value)) -> Case {
    let case = two_videos(dataset);
    let mut videos = case.read("data/sample.json");
    videos.as_object_mut().unwrap().values_mut().for_each(edit);
    case.remove("data");
    case.write(&format!("data/{name}"), videos);
    case
}

#[test]
fn mevis_has_five_frames_a_second_unless_told_otherwise() {
    for (fps, expected) in [(None, 5.0), (Some(24.0), 24.0)] {
        let work = |job: &Job, text: &str| {
            assert_eq!(job.fps, Some(expected));
            pretend(job, text)
        };
        let (report, _) = five_videos().run("out", &Options { fps, ..options("0/1") }, &work).unwrap();
        assert_eq!(report.counts.finished, 10);
    }
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn only_benchmarks_that_promise_a_target_are_taken_to_have_one() {
    let is_present =
        |case: &Case| Benchmark::open(case.dataset, &case.path("data"), None).unwrap().targets_are_present();
    for (name, expected) in
        [("mevis-v1", true), ("mevis-v2", false), ("ref-davis17", true), ("ref-avs", false)]
    {
        assert!(is_present(&Case::golden(name)) == expected, "{name}");
    }
    let case = mevis_valid(json!({ "exp": "it" }));
    assert!(is_present(&case) && !is_present(&five_videos()));
    case.write("data/valid/JPEGImages.tar", "");
    assert!(!is_present(&case));
}

#[test]
fn mevis_v2_names_its_packed_frames_and_submits_a_valid_without_targets() {
    for expression in [json!({ "exp": "it" }), json!({ "exp": "it", "anno_id": [] })] {
        let case = mevis_valid(expression);
        case.write("data/valid/mask_dict.json", "{}");
        case.write("data/valid/JPEGImages.tar", "");
        let benchmark = Benchmark::open(case.dataset, &case.path("data"), None).unwrap();
        assert_refused(benchmark.with_frames(), "JPEGImages.tar: has not been unpacked");
        let (report, _) = case.run("out", &options("0/1"), &pretend).unwrap();
        assert!(report.conclusion.scores.is_none() && report.conclusion.notes[0].starts_with("Submission: "));
    }
}

#[test]
fn the_file_of_all_tasks_is_a_split_and_gives_way_to_a_tasks_own() {
    let case = renamed(Dataset::McQa, "all_valid.json", |_| ());
    assert_eq!(case.attend("out", "0/1", perfect).unwrap().0.conclusion.scores.unwrap().flat()["top1"], 1.0);
    assert!(case.path("out/predictions/mc_question_valid_results.json").exists());
    let split = |root: &str, wanted| {
        let opened =
            Challenge::open(Task::of(case.dataset).unwrap(), &case.path(root), wanted, None).unwrap();
        (opened.identity()["splits"][0].clone(), opened.entries().len())
    };
    assert_eq!(split("data/all_valid.json", None), (json!("valid"), 2));
    // The first release named the split so in its runs.
    assert_eq!(split("data/all_valid.json", Some("all_valid")), (json!("all_valid"), 2));
    case.write("data/mc_question_valid.json", json!({ "v1": case.read("data/all_valid.json")["v1"] }));
    assert_eq!(split("data", None), (json!("valid"), 1));
}

#[test]
fn the_test_split_starts_each_track_at_its_first_box() {
    for dataset in [Dataset::ObjectTracking, Dataset::McQa] {
        let case = renamed(dataset, "all_test.json", |video| {
            let first = json!([[0.0, 0.25, 0.5, 0.75]]);
            video["object_tracking"] =
                json!([{ "id": 3, "bounding_boxes": first, "frame_ids": [1], "timestamps": [5] }]);
            video["action_localisation"] = json!([{ "id": 0 }]);
        });
        let (report, asked) = case.attend("out", "0/1", perfect).unwrap();
        assert!(
            report.conclusion.scores.is_none() && report.conclusion.notes[0].ends_with("_test_results.json")
        );
        assert!(dataset == Dataset::McQa || asked[0].1["boxes"] == json!([[1, [0.0, 0.25, 0.5, 0.75]]]));
    }
}

#[test]
fn the_unified_track_is_found_with_its_videos() {
    let case = renamed(Dataset::McQa, "mc_vqa_unified_valid.json", |_| ());
    let video = "data/unified_vqa_valid_split/valid_split/v1.mp4";
    case.write(video, "");
    let (report, asked) = case.attend("out", "0/1", perfect).unwrap();
    assert_eq!((&asked[0].0.video, report.conclusion.scores.unwrap().missing()), (&case.path(video), 0));
    let scores =
        score(case.dataset, &case.path("data"), &case.path("out"), Some("valid"), &Progress::default());
    assert_eq!(scores.unwrap().splits, ["unified_valid"]);
}

#[test]
fn official_videos_are_not_run_uncut() {
    let case =
        renamed(Dataset::McQa, "mc_question_val.json", |video| video["metadata"]["is_cup_game"] = 1.into());
    case.write("data/videos/v1.mp4", "");
    let open =
        || Challenge::open(Task::of(case.dataset).unwrap(), &case.path("data"), None, None)?.with_videos();
    assert_refused(open(), "has no cut_frame_mapping_valid.json");
    case.write("cut_frame_mapping_valid.json", json!({ "v1": 2 }));
    assert!(open().unwrap().notices().is_empty());
    assert_eq!(case.attend("out", "0/1", perfect).unwrap().1[0].0.to_s, Some(0.75));

    let own = two_videos(Dataset::McQa);
    let opened = Challenge::open(Task::of(own.dataset).unwrap(), &own.path("data"), None, None).unwrap();
    assert!(opened.notices()[0].contains("no video is cut"));
}

#[test]
fn whole_numbers_count_however_they_are_written() {
    let case = two_videos(Dataset::McQa);
    let answers = |second: &str| {
        case.write("pred/a.json", format!(r#"{{"v1": [{{"id": 0.0, "answer_id": 1.0}}], "v2": {second}}}"#));
        case.score().unwrap().flat()["top1"].clone()
    };
    assert_eq!(answers(r#"{"0.0": {"answer_id": "1.00"}}"#), 1.0);
    assert_eq!(answers(r#"[{"id": 0, "answer_id": 1.5}]"#), 0.5);

    let case = two_videos(Dataset::ObjectTracking);
    let mut track = case.read("data/sample.json")["v1"]["object_tracking"].take();
    (track[0]["id"], track[0]["frame_ids"]) = (json!(3.0), json!([0.0, 1.0, 2.0]));
    case.write("pred/a.json", json!({ "v1": track, "v2": track }));
    assert_eq!(case.score().unwrap().flat()["IoU"], 1.0);
}
