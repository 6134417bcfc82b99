//! A scripted model that sees, looks closer and corrects, with the real tracker. Every task is replayed.

use image::{Rgb, RgbImage};
use referent::{Outcome, Status};

use super::*;

const LENGTH: u32 = 6;
/// The frames of `video` that show the sign.
const SHOWN: [usize; 2] = [3, 4];

/// Three seconds of a field, in which a road sign stands for only a moment.
fn video(folder: &Path) -> &Path {
    let sign = image::open(format!("{FRAMES}/0.png")).unwrap().to_rgb8();
    let blank = RgbImage::from_fn(320, 180, |x, y| {
        if x < 220 { sign[(x, y)] } else { sign[(0, if y < 120 { 0 } else { 179 })] }
    });
    std::fs::create_dir_all(folder.join("frames")).unwrap();
    for frame in 0..12 {
        if SHOWN.contains(&frame) { &sign } else { &blank }
            .save(folder.join(format!("frames/{frame}.png")))
            .unwrap();
    }
    folder
}

fn act(tool: &str, arguments: Value) -> Value {
    json!({ "thought": format!("Now {tool}."), "action": { "tool": tool, "arguments": arguments } })
}

fn rules(number: usize, verdict: &str) -> Value {
    judging(&[(number, verdict)], json!({}))
}

/// Two like balls on a 320 by 180 field. They touch at first, and then the right one rolls away.
fn balls(folder: &Path) -> &Path {
    std::fs::create_dir_all(folder.join("frames")).unwrap();
    for frame in 0..LENGTH {
        let picture = RgbImage::from_fn(320, 180, |x, y| {
            let off = |centre: u32| (x.abs_diff(centre).pow(2) + y.abs_diff(90).pow(2)).isqrt();
            match off(80).min(off(right_ball(frame))) {
                near @ ..30 => Rgb([250 - 2 * near as u8, 120 - near as u8, 20]),
                _ => Rgb([60, 140, 70]),
            }
        });
        picture.save(folder.join(format!("frames/{frame}.png"))).unwrap();
    }
    folder
}

fn right_ball(frame: u32) -> u32 {
    136 + 10 * frame
}

/// The box around the balls with these centres, in thousandths.
fn around(left: u32, right: u32) -> Value {
    json!({ "x1": (left - 31) * 1000 / 320, "y1": 328, "x2": (right + 31) * 1000 / 320, "y2": 672 })
}

fn planning(tools: &[&str]) -> Value {
    json!({ "thought": "I see it.", "selector": "one \"stop sign\"", "tools": tools })
}

fn judging(votes: &[(usize, &str)], mut rest: Value) -> Value {
    let vote = |(number, verdict): &(usize, &str)| json!({ "number": number, "reason": "It strays.", "verdict": verdict });
    rest["verdicts"] = votes.iter().map(vote).collect();
    rest
}

/// The outcome of a script that must be used up, and the steps that the console showed.
async fn run(job: &Path, script: Vec<Value>) -> (Outcome, String) {
    let (calls, server) = (script.len(), serving(script.into_iter().map(says)).await);
    let mut command = referent();
    command.args([
        "segment",
        "frames",
        "the thing",
        "--fps",
        "4",
        "--outputs",
        "rle,trace",
        "-o",
        "out",
        "--json",
    ]);
    let output =
        command.args(["--model", "remote", "--base-url", &server.uri()]).current_dir(job).output().unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    let outcome: Outcome = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((events(job, "model_call").len(), &outcome.stopped), (calls, &None), "{}", stderr(&output));
    (outcome, stderr(&output))
}

/// The same, of a task that must replay to the same steps and masks.
async fn replayed(job: &Path, script: Vec<Value>) -> (Outcome, String) {
    let ran = run(job, script).await;
    answer(referent().args(["replay", "out", "-o", "again"]).current_dir(job));
    ran
}

fn events(job: &Path, kind: &str) -> Vec<Value> {
    let trace = std::fs::read_to_string(job.join("out/trace.jsonl")).unwrap();
    trace
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|event| event["type"] == kind)
        .collect()
}

/// What the model was shown in each call with this purpose.
fn requests(job: &Path, purpose: &str) -> Vec<Vec<Value>> {
    let calls = events(job, "model_call").into_iter().filter(|call| call["purpose"] == purpose);
    calls.map(|call| call["request"].as_array().unwrap().clone()).collect()
}

fn labels_in(request: &[Value]) -> impl Iterator<Item = &str> {
    request.iter().filter(|part| part["image"].is_string()).filter_map(|part| part["text"].as_str())
}

fn frames_in(request: &[Value]) -> Vec<usize> {
    labels_in(request)
        .filter_map(|label| label.strip_prefix("Frame ")?.split(',').next()?.parse().ok())
        .collect()
}

fn words(request: &[Value]) -> &str {
    request.last().unwrap()["text"].as_str().unwrap()
}

/// The left and right edge of the only object on a frame.
fn edges(outcome: &Outcome, frame: u32) -> [u32; 2] {
    assert_eq!(outcome.objects.len(), 1);
    let [x1, _, x2, _] = outcome.objects[0].boxes[&(frame as usize)];
    [x1, x2]
}

fn is_on_ball(outcome: &Outcome, frame: u32, centre: u32) -> bool {
    let [x1, x2] = edges(outcome, frame);
    x1.abs_diff(centre - 30) < 8 && x2.abs_diff(centre + 30) < 8
}

#[tokio::test]
async fn a_plain_sentence_costs_three_calls_and_stock_reasons_are_marked() {
    let folder = tempfile::tempdir().unwrap();
    let job = video(folder.path());
    let (outcome, console) =
        replayed(job, vec![planning(&["identify", "segment"]), rules(1, "accept"), rules(1, "accept")]).await;
    assert_eq!(outcome.status, Status::Found);
    assert_eq!(frames_in(&requests(job, "plan")[0]), [0, 4, 7, 11]);
    assert!(requests(job, "plan")[0].iter().any(|part| part["text"].to_string().contains("without sound")));
    let checked = frames_in(&requests(job, "verify")[0]);
    assert!(checked.len() >= 6 && SHOWN.iter().all(|frame| checked.contains(frame)), "{checked:?}");
    assert_eq!(
        Vec::from_iter(events(job, "thought").iter().map(|thought| thought["by"].clone())),
        ["policy"; 3]
    );
    assert!(
        console.contains("policy   ")
            && console.contains("The work is done.")
            && !console.contains("thought  ")
    );
}

#[tokio::test]
async fn a_merged_candidate_is_split() {
    let folder = tempfile::tempdir().unwrap();
    let job = balls(folder.path());
    let both = json!({ "corrections": [{ "frame": 0, "box": around(80, 136) }] });
    let split =
        json!({ "splits": [{ "number": 1, "frame": 5, "boxes": [around(80, 80), around(186, 186)] }] });
    let start = vec![planning(&[]), act("correct", both), act("segment", json!({ "numbers": [1] }))];
    let (merged, _) = run(job, [start.clone(), vec![rules(1, "accept")]].concat()).await;
    assert!(matches!(edges(&merged, 0), [0..60, 156..=320]), "{:?}", merged.objects);

    let looks = [judging(&[(1, "reject")], split), judging(&[(2, "reject"), (3, "accept")], json!({}))];
    let (outcome, _) = replayed(job, [start, looks.into()].concat()).await;
    assert!((0..LENGTH).all(|frame| is_on_ball(&outcome, frame, right_ball(frame))), "{:?}", outcome.objects);
    assert!(outcome.objects[0].candidate == Some(3) && outcome.warnings.is_empty());
}

#[tokio::test]
async fn a_drifting_mask_is_corrected_by_clicks_and_the_retry_says_what_failed() {
    let folder = tempfile::tempdir().unwrap();
    let job = balls(folder.path());
    let on_left = json!({ "corrections": [{ "frame": 2, "box": around(80, 80) }] });
    let drift =
        json!({ "corrections": [{ "number": 1, "frame": 5, "box": around(186, 186), "first_frame": 3 }] });
    let (left, right) = (json!({ "x": 250, "y": 500 }), json!({ "x": 550, "y": 500 }));
    let mend = json!({
        "corrections": [{ "number": 1, "frame": 4, "include": [left], "exclude": [right], "first_frame": 3 }],
        "absences": [{ "number": 1, "first_frame": 0, "last_frame": 0 }],
    });
    let start = vec![
        planning(&[]),
        act("correct", on_left),
        act("correct", drift),
        act("segment", json!({ "numbers": [1] })),
    ];
    let (drifted, _) = run(job, [start.clone(), vec![rules(1, "accept")]].concat()).await;
    assert!(is_on_ball(&drifted, 2, 80) && is_on_ball(&drifted, 4, 176), "{:?}", drifted.objects);

    let (outcome, _) =
        replayed(job, [start, vec![judging(&[(1, "reject")], mend), rules(1, "accept")]].concat()).await;
    assert!((1..LENGTH).all(|frame| is_on_ball(&outcome, frame, 80)), "{:?}", outcome.objects);
    assert!(!outcome.objects[0].boxes.contains_key(&0) && outcome.warnings.is_empty());
    let recheck = &requests(job, "verify")[1];
    assert!(words(recheck).contains("1 failed: It strays.") && frames_in(recheck).contains(&4));
}

#[tokio::test]
async fn a_brief_event_is_found_by_looking_closer() {
    let folder = tempfile::tempdir().unwrap();
    let (job, frames) = (video(folder.path()), folder.path().join("frames"));
    // Half a minute, in which the sign stands for one frame.
    std::fs::rename(frames.join("3.png"), frames.join("101.png")).unwrap();
    for frame in (1..120).filter(|frame| *frame != 101) {
        std::fs::copy(frames.join("0.png"), frames.join(format!("{frame}.png"))).unwrap();
    }
    let (sign, corner) = (
        json!({ "x1": 720, "y1": 60, "x2": 957, "y2": 480 }),
        json!({ "x1": 600, "y1": 0, "x2": 1000, "y2": 600 }),
    );
    let script = vec![
        planning(&["fine_search"]),
        act("fine_search", json!({ "description": "a stop sign", "look": true })),
        json!({ "frames": [101] }),
        act("inspect", json!({ "question": "What is it?", "from_s": 25.0, "to_s": 25.75, "region": corner })),
        json!({ "answer": "A stop sign, in frame 101." }),
        act(
            "correct",
            json!({ "corrections": [{ "frame": 101, "box": sign, "first_frame": 100, "last_frame": 102 }] }),
        ),
        act("segment", json!({ "numbers": [1] })),
        rules(1, "accept"),
    ];
    let (outcome, _) = replayed(job, script).await;
    assert_eq!(Vec::from_iter(outcome.objects[0].boxes.keys().copied()), [101]);
    assert!(!frames_in(&requests(job, "plan")[0]).contains(&101));
    assert_eq!(frames_in(&requests(job, "inspect")[0]), [100, 101, 102]);
    let after_looking = &requests(job, "action")[2];
    assert!(labels_in(after_looking).any(|label| label.contains("enlarged from x 600")));
    assert_eq!(events(job, "thought").iter().filter(|thought| thought["by"] == "model").count(), 4);
}

#[tokio::test]
async fn only_the_span_asked_for_is_shown_and_it_cannot_prove_an_absence() {
    let folder = tempfile::tempdir().unwrap();
    let job = video(folder.path());
    let absent = || act("finish", json!({ "status": "absent" }));
    let (part, whole) = (act("identify", json!({ "from_s": 0.5, "to_s": 1.5 })), act("identify", json!({})));
    let script = vec![planning(&[]), part, rules(1, "reject"), absent(), whole, rules(1, "reject"), absent()];
    assert_eq!(replayed(job, script).await.0.status, Status::Absent);
    assert_eq!(frames_in(&requests(job, "identify")[0]), [2, 3, 4, 5]);
    assert!(events(job, "observation")[1]["text"].to_string().contains("cannot be called absent"));
}

#[tokio::test]
async fn rivals_stay_in_view_and_an_unsure_candidate_goes_to_the_planner() {
    let folder = tempfile::tempdir().unwrap();
    let job = video(folder.path());
    let ball = json!({ "corrections": [{ "frame": 3, "box": { "bbox_2d": [50, 600, 175, 820] } }] });
    let script = vec![
        planning(&["identify", "segment"]),
        judging(&[(1, "accept")], ball),
        rules(2, "unsure"),
        act("segment", json!({ "numbers": [1, 2] })),
        judging(&[(1, "accept"), (2, "accept")], json!({})),
    ];
    assert_eq!(replayed(job, script).await.0.objects.len(), 2);
    assert!(words(&requests(job, "identify")[1]).contains("Shown for comparison: 1."));
    assert!(events(job, "observation")[0]["text"].to_string().contains("stayed unsure"));
}

#[tokio::test]
async fn after_a_cut_the_model_is_asked_whether_it_is_the_same_object() {
    let folder = tempfile::tempdir().unwrap();
    let (job, frames) = (video(folder.path()), folder.path().join("frames"));
    let sign = image::open(frames.join("3.png")).unwrap().to_rgb8();
    let stripe = |x: u32, y: u32| Rgb([if (x / 40 + y / 30).is_multiple_of(2) { 20 } else { 90 }; 3]);
    let elsewhere = RgbImage::from_fn(320, 180, |x, y| {
        if (80..180).contains(&x) && y < 100 { sign[(x + 140, y)] } else { stripe(x, y) }
    });
    for frame in 0..12 {
        if frame < 6 { &sign } else { &elsewhere }.save(frames.join(format!("{frame}.png"))).unwrap();
    }
    // Either shot may show it best, and the other is asked about.
    let other = |frame: usize| json!({ "number": 1, "frame": frame, "same_object": false });
    let script = vec![
        planning(&["identify", "segment"]),
        rules(1, "accept"),
        rules(1, "accept"),
        judging(&[(1, "accept")], json!({ "cuts": [other(2), other(8)] })),
    ];
    let frames = Vec::from_iter(replayed(job, script).await.0.objects[0].boxes.keys().copied());
    assert!(frames == [0, 1, 2, 3, 4, 5] || frames == [6, 7, 8, 9, 10, 11], "{frames:?}");
    assert!(words(&requests(job, "verify")[1]).contains("whether number 1 is the same object"));
}

fn result(job: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(job.join("out/result.json")).unwrap()).unwrap()
}

#[tokio::test]
async fn two_pieces_of_one_object_are_merged_and_a_small_mend_needs_no_other_look() {
    let folder = tempfile::tempdir().unwrap();
    let job = balls(folder.path());
    let pieces = json!({ "corrections": [
        { "frame": 2, "box": around(80, 80), "last_frame": 2 },
        { "frame": 4, "box": around(80, 80), "first_frame": 3 },
    ] });
    let mend = json!({
        "merges": [{ "number": 1, "absorbs": 2 }],
        "absences": [{ "number": 1, "first_frame": 0, "last_frame": 0 }],
        "confidence": 0.6,
    });
    let script = vec![
        planning(&[]),
        act("correct", pieces),
        act("segment", json!({ "numbers": [1, 2] })),
        judging(&[(1, "accept"), (2, "reject")], mend),
    ];
    let (outcome, _) = replayed(job, script).await;
    assert!((1..LENGTH).all(|frame| is_on_ball(&outcome, frame, 80)), "{:?}", outcome.objects);
    assert!(
        !outcome.objects[0].boxes.contains_key(&0) && outcome.warnings.is_empty() && outcome.is_close_call()
    );
}

#[tokio::test]
async fn a_mark_that_outlines_nothing_is_told_why() {
    let folder = tempfile::tempdir().unwrap();
    let job = balls(folder.path());
    let centre = json!({ "x": 250, "y": 500 });
    let contradiction =
        json!({ "corrections": [{ "number": 1, "frame": 4, "include": [centre], "exclude": [centre] }] });
    let script = vec![
        planning(&[]),
        act("correct", json!({ "corrections": [{ "frame": 4, "box": around(80, 80) }] })),
        act("segment", json!({ "numbers": [1] })),
        judging(&[(1, "accept")], contradiction),
        rules(1, "accept"),
    ];
    run(job, script).await;
    assert!(
        words(&requests(job, "verify")[1]).contains("frame 4 outlined nothing. A point lies on no region")
    );
}

#[tokio::test]
async fn a_sure_absence_ends_at_once_and_a_doubtful_one_goes_to_the_planner() {
    let folder = tempfile::tempdir().unwrap();
    let job = video(folder.path());
    for (confidence, planner_is_asked) in [(0.875, false), (0.5, true)] {
        let none = judging(&[(1, "reject")], json!({ "confidence": confidence, "runner_up": 1 }));
        let mut script = vec![planning(&["identify", "segment"]), none];
        script.extend(planner_is_asked.then(|| act("finish", json!({ "status": "absent" }))));
        let (outcome, _) = run(job, script).await;
        assert_eq!((outcome.status, outcome.is_close_call()), (Status::Absent, planner_is_asked));
        assert_eq!((&result(job)["confidence"], &result(job)["runner_up"]), (&json!(confidence), &json!(1)));
    }
}

#[tokio::test]
async fn a_crowd_is_judged_only_until_the_model_has_all_that_is_meant() {
    let folder = tempfile::tempdir().unwrap();
    let job = folder.path();
    let sign = image::open(format!("{FRAMES}/0.png")).unwrap().to_rgb8();
    std::fs::create_dir(job.join("frames")).unwrap();
    let signs = RgbImage::from_fn(400, 300, |x, y| sign[(220 + x % 100, y % 100)]);
    signs.save(job.join("frames/0.png")).unwrap();
    let server = MockServer::start().await;
    let respond = |request: &wiremock::Request| {
        let body: Value = request.body_json().unwrap();
        let fields = &body["response_format"]["json_schema"]["schema"]["properties"];
        let Some(numbers) = fields["verdicts"]["items"]["properties"]["number"]["enum"].as_array() else {
            return says(json!({ "selector": "all \"stop sign\"", "tools": ["identify", "segment"] }));
        };
        let vote = |number: &Value| json!({ "number": number, "verdict": if *number == numbers[0] { "accept" } else { "reject" } });
        let verdicts = Vec::from_iter(numbers.iter().map(vote));
        says(json!({ "verdicts": verdicts, "complete": true, "runner_up": numbers.last() }))
    };
    Mock::given(any()).respond_with(respond).mount(&server).await;
    let mut command = referent();
    command.args([
        "segment",
        "frames",
        "the thing",
        "-o",
        "out",
        "--model",
        "remote",
        "--base-url",
        &server.uri(),
    ]);
    let result = answer(command.current_dir(job));
    let others = result["runners_up"].as_array().unwrap();
    assert!(others.len() >= 10 && result["usage"]["calls"] == 3, "{result}");
    assert!(others.last().unwrap()["reason"].to_string().contains("Not judged"), "{result}");
    let last_judged = others[..9].iter().filter_map(|other| other["candidate"].as_u64()).max();
    assert_eq!(result["runner_up"].as_u64(), last_judged);
}

/// A model that sees an event on the `happens` frames, but not on those that are `hidden`. At first it notices only
/// the last frame that shows it.
async fn witness(happens: std::ops::Range<u64>, hidden: std::ops::Range<u64>) -> MockServer {
    let server = MockServer::start().await;
    let respond = move |request: &wiremock::Request| {
        let body = String::from_utf8_lossy(&request.body);
        let shown: Vec<u64> =
            body.split("Frame ").filter_map(|rest| rest.split(',').next()?.parse().ok()).collect();
        let seen =
            Vec::from_iter(shown.iter().copied().filter(|at| happens.contains(at) && !hidden.contains(at)));
        let (first, last) = (seen.first(), seen.last());
        if body.contains("occurrences") {
            let noticed =
                last.map(|last| json!({ "first_frame": last, "last_frame": last, "confidence": 0.3 }));
            return says(json!({ "occurrences": Vec::from_iter(noticed) }));
        }
        let start = match shown.iter().rfind(|at| Some(*at) < first) {
            None => "under_way",
            Some(before) if hidden.contains(before) => "hidden",
            Some(_) => "seen",
        };
        let end = if last == shown.last() { "goes_on" } else { "seen" };
        says(
            json!({ "first_frame": first, "last_frame": last, "start": start, "end": end, "confidence": 0.875 }),
        )
    };
    Mock::given(any()).respond_with(respond).mount(&server).await;
    server
}

#[tokio::test]
async fn locate_looks_over_all_of_the_range_and_grows_a_span_to_its_true_edges() {
    let folder = tempfile::tempdir().unwrap();
    let job = folder.path();
    std::fs::create_dir(job.join("frames")).unwrap();
    (0..300).for_each(|frame| RgbImage::new(32, 18).save(job.join(format!("frames/{frame}.png"))).unwrap());
    let locate = |server: &MockServer, fps: &str| {
        let mut command = referent();
        command
            .args(["locate", "frames", "a wave", "--fps", fps, "-o", "out", "--json", "--model", "remote"]);
        command.args(["--force", "--base-url", &server.uri()]).current_dir(job).output().unwrap();
        result(job)
    };
    for (happens, hidden) in [(231..262, 0..0), (272..300, 0..0), (231..262, 240..250)] {
        let found = locate(&witness(happens.clone(), hidden).await, "10");
        let [span] = &found["segments"].as_array().unwrap()[..] else { panic!("{found}") };
        let is_near = |key: &str, frame: u64| (10.0 * span[key].as_f64().unwrap() - frame as f64).abs() < 1.5;
        assert!(
            is_near("start_s", happens.start) && is_near("end_s", happens.end) && span["score"] == 0.875,
            "{found}"
        );
    }
    answer(referent().args(["replay", "out", "-o", "again"]).current_dir(job));

    // At 2 frames a second it takes several overviews, and at one in two seconds they are too sparse for "absent".
    let blind = witness(0..0, 0..0).await;
    assert_eq!(locate(&blind, "2")["status"], "absent");
    let shown = Vec::from_iter(requests(job, "overview").iter().flat_map(|request| frames_in(request)));
    assert!(shown[0] == 0 && shown.ends_with(&[299]) && shown.windows(2).all(|pair| pair[1] - pair[0] <= 4));
    assert_eq!(locate(&blind, "0.5")["status"], "undecided");
}
