//! Runs of the Perception Test, with results that stand in for the engine's.

use std::sync::Mutex;

use super::runs::options;
use super::*;
use crate::datasets::{Joint, Task, read_classes};
use crate::runs::{Challenge, List, Report, Request, RunFolder, complete, run};
use crate::trace::Usage;
use crate::{Error, Job, store};

/// Two videos with every task. The object moves right by a tenth a frame, and the point stays.
pub fn two_videos(dataset: Dataset) -> Case {
    let case = Case::new(dataset);
    let boxes = [[0.0, 0.2, 0.2, 0.6], [0.1, 0.2, 0.3, 0.6], [0.2, 0.2, 0.4, 0.6]];
    let video = |label_id: u64, label: &str| {
        let events = json!([{ "label": label, "label_id": label_id, "timestamps": [500000, 2000000] }]);
        json!({
            "metadata": { "frame_rate": 2, "num_frames": 3, "resolution": [50, 100], "is_camera_moving": 0 },
            "mc_question": [{ "id": 0, "question": "Which?", "options": ["a", "b", "c"], "answer_id": 1 }],
            "grounded_question": [{ "id": 5, "question": "Track it.", "answers": [3] }],
            "object_tracking": [{ "id": 3, "frame_ids": [0, 1, 2], "bounding_boxes": boxes, "initial_tracking_box": [1, 0, 0] }],
            "point_tracking": [{ "id": 0, "frame_ids": [0, 1, 2], "points": [[0.2, 0.2, 0.2], [0.7, 0.7, 0.7]] }],
            "action_localisation": events,
            "sound_localisation": events,
        })
    };
    case.write("data/sample.json", json!({ "v1": video(4, "v1"), "v2": video(9, "v2") }));
    case
}

/// A right answer to anything, in which the object is hidden on its middle frame.
pub fn perfect(job: &Job, _: &Request) -> Result<()> {
    let result = json!({
        "status": "found",
        "warnings": [],
        "video": { "path": "", "frames": 3, "width": 100, "height": 50, "fps": 2, "has_audio": false },
        "usage": Usage::default(),
        "seconds": { "total": 1.0 },
        "option": 1,
        "objects": [{ "id": 1, "label": "", "score": 0.5, "boxes": { "0": [0, 10, 20, 30], "2": [20, 10, 40, 30] } }],
        "points": [{ "id": 1, "start_frame": 0, "track": vec![(70.0, 10.0, true); 3] }],
        "segments": [{ "label": job.video.file_stem().unwrap().to_str(), "start_s": 0.5, "end_s": 2.0, "score": 0.5 }],
    });
    store::write_json(&job.folder.join("result.json"), &result)
}

impl Case {
    /// The report, and what was asked.
    pub fn attend(
        &self,
        out: &str,
        shard: &str,
        work: fn(&Job, &Request) -> Result<()>,
    ) -> Result<(Report, Vec<(Job, Value)>)> {
        let (root, asked) = (self.path("data"), Mutex::new(Vec::new()));
        let classes = Some(self.path("classes.csv")).filter(|path| path.exists());
        let classes = classes.as_deref().map(read_classes).transpose()?;
        let source = Challenge::open(Task::of(self.dataset).unwrap(), &root, None, classes)?;
        let watched = |job: &Job, request: &Request| {
            asked.lock().unwrap().push((job.clone(), json!(request)));
            work(job, request)
        };
        let folder = RunFolder::at(&self.path(out), &root)?;
        Ok((
            run(&source, &folder, &options(shard), &watched, &Progress::default())?,
            asked.into_inner().unwrap(),
        ))
    }
}

#[test]
fn right_results_become_official_files_with_full_marks() {
    let track = json!({ "id": 3, "score": 0.5, "frame_ids": [0, 1, 2], "bounding_boxes": [[0.0, 0.2, 0.2, 0.6], [0.1, 0.2, 0.3, 0.6], [0.2, 0.2, 0.4, 0.6]] });
    let span = json!({ "label": "4", "score": "0.5", "timestamps": [0.5, 2.0] });
    for (dataset, key, score, pointer, expected) in [
        ("mc-qa", "mc_question", "top1", "/0", json!({ "id": 0, "answer_id": 1, "answer": "b" })),
        ("grounded-qa", "grounded_question", "HOTA", "/grounded_question/5/0/frame_ids", json!([0, 1, 2])),
        ("object-tracking", "object_tracking", "IoU", "/0", track),
        ("point-tracking", "point_tracking", "AJ", "/point_tracking/0/points/1", json!([0.7, 0.7, 0.7])),
        ("action-localisation", "action_localisation", "mAP", "/action_localisation/0", span.clone()),
        ("sound-localisation", "sound_localisation", "mAP", "/sound_localisation/0", span),
    ] {
        let case = two_videos(dataset.parse().unwrap());
        assert_eq!(
            case.attend("out", "0/1", perfect).unwrap().0.conclusion.scores.unwrap().flat()[score],
            1.0
        );
        let file = case.read(&format!("out/predictions/{key}_sample_results.json"));
        assert_eq!(file["v1"].pointer(pointer), Some(&expected), "{dataset}");
        assert!(case.attend("out", "0/1", perfect).unwrap().1.is_empty());
    }
}

#[test]
fn nothing_of_a_videos_own_truth_is_asked() {
    let asked = |dataset| two_videos(dataset).attend("out", "0/1", perfect).unwrap().1.remove(0).1;
    assert_eq!(asked(Dataset::ActionLocalisation), json!({ "names": ["v1", "v2"], "sense": "sight" }));
    assert_eq!(
        asked(Dataset::McQa),
        json!({ "text": "Which?", "options": ["a", "b", "c"], "ground": false })
    );
    assert_eq!(asked(Dataset::PointTracking), json!({ "boxes": [], "points": [[0, [0.7_f32, 0.2_f32]]] }));
}

#[test]
fn shards_and_failures_are_scored_as_far_as_they_go() {
    let case = two_videos(Dataset::McQa);
    let top1 = || {
        complete(case.dataset, &case.path("data"), &case.path("out"), &Progress::default()).unwrap();
        case.score_at("data", "out").unwrap().flat()["top1"].clone()
    };
    assert!(case.attend("out", "1/2", perfect).unwrap().0.conclusion.notes.is_empty());
    assert_eq!(top1(), 0.5);
    let (report, _) = case.attend("out", "0/2", |_, _| Err(Error::input("damaged"))).unwrap();
    assert_eq!((&*report.failures[0].0, report.conclusion.scores.unwrap().missing()), ("v1_0", 1));
    assert_eq!(case.attend("out", "0/1", perfect).unwrap().1.len(), 1);
    case.remove("out/predictions");
    assert_eq!(top1(), 1.0);
}

#[test]
fn a_split_without_truth_needs_its_classes_listed() {
    let case = Case::new(Dataset::SoundLocalisation);
    case.write("data/test/challenge_sound_localisation_test.json", json!({ "v2": { "metadata": {} } }));
    case.write("data/test/audios/v2.wav", "");
    assert_refused(case.attend("out", "0/1", perfect), "list them with --classes");
    case.write("classes.csv", "id,name\n7,v2\n7,other");
    assert_refused(case.attend("out", "0/1", perfect), "line 3 needs");
    case.write("classes.csv", "id,name\n7,v2");
    let (report, asked) = case.attend("out", "0/1", perfect).unwrap();
    assert!(report.conclusion.scores.is_none());
    assert_eq!(asked[0].0.audio, Some(case.path("data/test/audios/v2.wav")));
    let file = case.read("out/predictions/sound_localisation_test_results.json");
    assert_eq!(file["v2"]["sound_localisation"][0]["label"], "7");
}

#[test]
fn videos_are_cut_where_their_ending_gives_the_answer_away() {
    let case = two_videos(Dataset::McQa);
    case.write("data/cut_frame_mapping_sample.json", json!({ "v1": -1, "v2": 2 }));
    let (_, asked) = case.attend("out", "0/1", perfect).unwrap();
    assert_eq!([asked[0].0.to_s, asked[1].0.to_s], [None, Some(0.75)]);
    case.write("data/sample.json", json!({ "../v": { "mc_question": [] } }));
    assert_refused(case.attend("other", "0/1", perfect), "cannot be the name of a file");
}

#[test]
fn a_joint_score_is_the_mean_of_its_two_tasks() {
    let mut case = two_videos(Dataset::ObjectTracking);
    case.attend("boxes", "0/1", perfect).unwrap();
    case.dataset = Dataset::PointTracking;
    case.attend("points", "0/1", |_, _| Err(Error::input("damaged"))).unwrap();
    let joint = |runs: &[&str]| {
        let score = |dataset, run: &&str| {
            score(dataset, &case.path("data"), &case.path(run), None, &Progress::default())
        };
        Joint::named("joint-tracking").unwrap().score(runs, score).map(|scores| scores.flat())
    };
    let flat = joint(&["boxes", "points"]).unwrap();
    assert_eq!([&flat["object-tracking/IoU"], &flat["point-tracking/AJ"], &flat["mean"]], [1.0, 0.0, 0.5]);
    assert_refused(joint(&["points", "boxes"]), "is a run of point-tracking");
}

#[test]
fn a_list_asks_and_locates() {
    let case = Case::new(Dataset::McQa);
    case.write(
        "list.csv",
        "video,text,task,options\nhop.mp4,Who?,Ask,a | b\nhop.mp4,Who?,,c|d\nhop.mp4,hop|skip,locate,\n",
    );
    let (path, asked) = (case.path("list.csv"), Mutex::new(Vec::new()));
    let work = |job: &Job, request: &Request| {
        asked.lock().unwrap().push(json!(request));
        perfect(job, request)
    };
    let folder = RunFolder::at(&case.path("out"), &path).unwrap();
    run(&List::read(&path).unwrap(), &folder, &options("0/1"), &work, &Progress::default()).unwrap();
    let expected = [
        json!({ "text": "Who?", "options": ["a", "b"], "ground": false }),
        json!({ "text": "Who?", "options": ["c", "d"], "ground": false }),
        json!({ "names": ["hop", "skip"], "sense": "auto" }),
    ];
    assert_eq!(*asked.lock().unwrap(), expected);
    assert!(
        fs::read_to_string(case.path("out/summary.csv")).unwrap().ends_with(",hop: 0.5 to 2.0 s,,no,no\n")
    );
}
