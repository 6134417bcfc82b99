use std::collections::BTreeMap;
use std::sync::Mutex;

use super::*;
use crate::runs::{Benchmark, Counts, Options, Report, Request, RunFolder, complete, run};
use crate::trace::Usage;
use crate::{Error, Job, store};

pub fn options(shard: &str) -> Options {
    Options {
        shard: shard.parse().unwrap(),
        limit: None,
        jobs: 1,
        outputs: Vec::new(),
        fps: None,
        force: false,
        max_cost_usd: None,
        settings: json!({ "threshold": 0.3_f32 }),
        hashes: json!({ "prompts": "a" }),
    }
}

type Work<'a> = &'a (dyn Fn(&Job, &str) -> Result<()> + Sync);

pub fn sentence(request: &Request) -> &str {
    let Request::Segment(text) = request else { panic!("{request:?}") };
    text
}

/// Writes a result that costs a dollar. Its one object is `corner()`, unless the text gives another status.
pub fn pretend(job: &Job, text: &str) -> Result<()> {
    let status = if ["absent", "undecided"].contains(&text) { text } else { "found" };
    let (frames, objects) = (job.stems.as_ref().map_or(1, Vec::len), usize::from(status == "found"));
    let line = |frame| format!("{}\n", json!({ "frame": frame, "id": 1, "rle": Rle::encode(&corner()) }));
    store::write_atomic(
        &job.folder.join("masks.jsonl"),
        (0..frames * objects).map(line).collect::<String>(),
    )?;
    let result = json!({
        "status": status,
        "warnings": [],
        "confidence": 0.4,
        "close_call": true,
        "objects": vec![0; objects],
        "video": { "frames": frames, "width": 8, "height": 6 },
        "usage": Usage { calls: 1, cost_usd: Some(1.0), ..Usage::default() },
        "seconds": { "total": 2.0 },
    });
    store::write_json(&job.folder.join("result.json"), &result)
}

/// MeViS with a target and a no-target sentence in each of five videos.
pub fn five_videos() -> Case {
    let case = Case::new(Dataset::Mevis);
    let expressions =
        json!({ "0": { "exp": "it", "anno_id": [7] }, "1": { "exp": "absent", "anno_id": [] } });
    let video = |id: &str| (id.to_owned(), json!({ "frames": ["a", "b"], "expressions": expressions }));
    let videos: Value = ["-abc", "b", "c", "d", "e"].into_iter().map(video).collect();
    case.write("data/dev/meta_expressions.json", json!({ "videos": videos }));
    case.write("data/dev/mask_dict.json", json!({ "7": vec![Rle::encode(&corner()); 2] }));
    case
}

impl Case {
    /// The report, and the ids of the items that were worked on.
    pub fn run(&self, folder: &str, options: &Options, work: Work) -> Result<(Report, Vec<String>)> {
        let (root, worked) = (self.path("data"), Mutex::new(Vec::new()));
        let watched = |job: &Job, request: &Request| {
            worked.lock().unwrap().push(job.folder.file_name().unwrap().to_string_lossy().into_owned());
            work(job, sentence(request))
        };
        let (source, folder) =
            (Benchmark::open(self.dataset, &root, None)?, RunFolder::at(&self.path(folder), &root)?);
        let report = run(&source, &folder, options, &watched, &Progress::default())?;
        Ok((report, worked.into_inner().unwrap()))
    }

    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            if entry.path().is_dir() {
                let inner = self.files(&format!("{folder}/{name}"));
                files.extend(inner.into_iter().map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
            } else {
                files.insert(name, fs::read(entry.path()).unwrap());
            }
        }
        files
    }
}

#[test]
fn a_run_ends_with_scores_an_archive_and_a_ledger_inside_its_folder() {
    let case = five_videos();
    let data = case.files("data");
    let (report, worked) = case.run("out", &options("0/1"), &pretend).unwrap();
    assert_eq!((worked.len(), &*worked[0]), (10, "-abc_0"));
    assert_eq!(report.conclusion.scores.unwrap().flat()["Final"], 1.0);
    assert_eq!(case.read("out/scores.json")["items"][0]["id"], "-abc_0");
    assert_eq!(
        json!([case.read("out/ledger.json")["seconds"], report.ledger.usage.calls]),
        json!([20.0, 10])
    );
    assert_eq!(
        zip::ZipArchive::new(fs::File::open(case.path("out/submission.zip")).unwrap()).unwrap().len(),
        20
    );
    assert_eq!((fs::read_dir(case.path("")).unwrap().count(), case.files("data")), (2, data));
}

#[test]
fn shards_at_once_give_the_unsharded_result() {
    let case = five_videos();
    case.run("whole", &options("0/1"), &pretend).unwrap();
    let (first, worked) = case.run("parts", &options("1/3"), &pretend).unwrap();
    assert_eq!(worked, ["b_0", "b_1", "e_0", "e_1"]);
    assert!(first.conclusion.scores.is_none() && !case.path("parts/submission.zip").exists());
    let shard = |shard| case.run("parts", &Options { jobs: 2, ..options(shard) }, &pretend).unwrap().1.len();
    let counts = std::thread::scope(|scope| {
        ["0/3", "0/3", "2/3"].map(|name| scope.spawn(move || shard(name))).map(|done| done.join().unwrap())
    });
    assert_eq!(counts.iter().sum::<usize>(), 6);
    assert_eq!(case.files("parts/predictions"), case.files("whole/predictions"));
    assert_eq!(case.read("parts/scores.json"), case.read("whole/scores.json"));
}

#[test]
fn jobs_wait_together() {
    let (case, (sender, receiver)) = (five_videos(), std::sync::mpsc::channel());
    let receiver = Mutex::new(receiver);
    let work = |job: &Job, text: &str| {
        if job.folder.ends_with("-abc_0") {
            receiver
                .lock()
                .unwrap()
                .recv_timeout(std::time::Duration::from_secs(60))
                .map_err(Error::failed)?;
        }
        sender.send(()).unwrap();
        pretend(job, text)
    };
    assert_eq!(case.run("out", &Options { jobs: 2, ..options("0/1") }, &work).unwrap().0.counts.finished, 10);
}

#[test]
fn whatever_a_kill_leaves_is_finished_without_redoing_an_item() {
    let (case, mut random) = (five_videos(), fastrand::Rng::with_seed(6));
    case.run("whole", &options("0/1"), &pretend).unwrap();
    for round in 0..4 {
        let (out, mut lost) = (format!("out{round}"), Vec::new());
        copy(&case.path("whole"), &case.path(&out));
        for (video, id) in ["-abc", "b", "c", "d", "e"].into_iter().flat_map(|video| [(video, 0), (video, 1)])
        {
            let (stage, masks) = (random.u8(..3), format!("{out}/predictions/{video}/{id}"));
            if stage < 2 {
                fs::rename(
                    case.path(&format!("{masks}/b.png")),
                    case.path(&format!("{masks}/.b.png.partial")),
                )
                .unwrap();
            }
            if stage < 1 {
                fs::remove_file(case.path(&format!("{out}/items/{video}_{id}/result.json"))).unwrap();
                lost.push(format!("{video}_{id}"));
            }
        }
        assert_eq!(case.run(&out, &options("0/1"), &pretend).unwrap().1, lost);
        assert_eq!(case.files(&out), case.files("whole"));
    }
}

#[test]
fn failed_and_undecided_items_count_as_missing_and_are_retried() {
    let case = five_videos();
    let work = |job: &Job, text: &str| match job.folder.file_name().unwrap().to_str().unwrap() {
        "b_1" => Err(Error::input("a frame is damaged")),
        "c_1" => pretend(job, "undecided"),
        "d_0" => panic!("on purpose"),
        _ => pretend(job, text),
    };
    let (report, _) = case.run("out", &options("0/1"), &work).unwrap();
    assert_eq!(report.failures[0], ("b_1".into(), "a frame is damaged".into()));
    let scores = report.conclusion.scores.unwrap();
    assert_eq!(json!([scores.missing(), scores.flat()["N-acc"]]), json!([3, 0.6]));
    let (report, worked) = case.run("out", &options("0/1"), &pretend).unwrap();
    assert_eq!(worked, ["b_1", "c_1", "d_0"]);
    assert_eq!((report.failures.len(), report.ledger.usage.cost_usd), (0, Some(11.0)));
}

#[test]
fn broken_machinery_stops_the_run_and_untried_items_come_first_next_time() {
    let case = five_videos();
    let (report, worked) = case.run("out", &options("0/1"), &|_, _| Err(Error::failed("no key"))).unwrap();
    assert!(worked.len() == 5 && report.stopped.unwrap().ends_with("no key"));
    assert_eq!(report.counts, Counts { finished: 0, failed: 5, pending: 5 });
    assert_eq!(case.run("out", &options("0/1"), &pretend).unwrap().1[..3], ["c_1", "c_0", "d_0"]);
}

#[test]
fn an_interrupt_is_no_failure() {
    let (case, progress) = (five_videos(), Progress::default());
    let source = Benchmark::open(case.dataset, &case.path("data"), None).unwrap();
    let folder = RunFolder::at(&case.path("out"), &case.path("data")).unwrap();
    let work = |_: &Job, _: &Request| {
        progress.cancel();
        progress.check()
    };
    assert!(matches!(run(&source, &folder, &options("0/1"), &work, &progress), Err(Error::Interrupted)));
    assert_eq!(case.run("out", &options("1/2"), &pretend).unwrap().0.counts.failed, 0);
}

#[test]
fn the_cost_limit_counts_earlier_turns_and_is_shared_among_shards() {
    let case = five_videos();
    let within = |most, shard| {
        let (report, worked) =
            case.run("out", &Options { max_cost_usd: Some(most), ..options(shard) }, &pretend).unwrap();
        (worked.len(), report.stopped.is_some())
    };
    assert_eq!(
        [within(3.0, "0/1"), within(3.0, "0/1"), within(4.0, "1/2")],
        [(3, true), (0, true), (1, true)]
    );
    assert_eq!(within(10.0, "0/1"), (6, false));
}

#[test]
fn other_settings_and_other_peoples_folders_are_refused() {
    let case = five_videos();
    let limited = || Options { limit: Some(3), ..options("0/1") };
    assert_eq!(case.run("out", &limited(), &pretend).unwrap().0.conclusion.scores.unwrap().missing(), 7);
    let before = case.files("out");
    assert_refused(case.run("out", &options("0/1"), &pretend), "(limit was 3 and is now null)");
    let other = Options { hashes: json!({ "prompts": "b" }), ..limited() };
    assert_refused(case.run("out", &other, &pretend), r#"hashes.prompts was "a" and is now "b""#);
    let edited = case.read("data/dev/meta_expressions.json").to_string().replace("absent", "none");
    case.write("data/dev/meta_expressions.json", edited);
    assert_refused(case.run("out", &limited(), &pretend), "(sentences was");
    assert_eq!(case.files("out"), before);
    for name in ["notes.txt", ".git/HEAD", "run.json", "items/mine"] {
        case.write(&format!("mine/{name}"), "{}");
        assert_refused(case.run("mine", &limited(), &pretend), "not part of a run");
        assert_eq!(case.files("mine").len(), 1);
        case.remove("mine");
    }
}

#[test]
fn davis_is_assembled_by_each_shard_or_else_by_scoring() {
    let case = Case::new(Dataset::RefDavis17);
    let expressions: Value = (0..4).map(|id| (id.to_string(), json!({ "exp": "it", "obj_id": 1 }))).collect();
    let video = json!({ "frames": ["0"], "expressions": expressions });
    case.write(
        "data/meta_expressions/valid/meta_expressions.json",
        json!({ "videos": { "v": video, "w": video } }),
    );
    for video in ["v", "w"] {
        let folder = case.path(&format!("data/valid/Annotations/{video}"));
        fs::create_dir_all(&folder).unwrap();
        let truth = image::GrayImage::from_fn(8, 6, |x, y| [corner().contains(x, y).into()].into());
        truth.save(folder.join("0.png")).unwrap();
    }
    let score = || {
        complete(case.dataset, &case.path("data"), &case.path("out"), &Progress::default()).unwrap();
        (
            case.score_at("data", "out").unwrap().flat()["J&F"].as_f64(),
            case.path("out/submission.zip").exists(),
        )
    };
    case.run("out", &options("0/2"), &pretend).unwrap();
    assert_eq!(score(), (Some(0.5), false));
    case.run("out", &options("1/2"), &pretend).unwrap();
    case.remove("out/predictions");
    fs::remove_file(case.path("out/submission.zip")).unwrap();
    assert_eq!(score(), (Some(1.0), true));
}
