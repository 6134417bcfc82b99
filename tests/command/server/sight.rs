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
    let checked = frames_in(&requests(job, "verify")[0]);
    assert!(checked.len() >= 6 && SHOWN.iter().all(|frame| checked.contains(frame)), "{checked:?}");
    assert_eq!(
        Vec::from_iter(events(job, "thought").iter().map(|thought| thought["by"].clone())),
        ["policy"; 3]
    );
    assert!(console.contains("policy   The masks are ready.") && !console.contains("thought  "));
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
    assert!(words(&requests(job, "verify")[1]).contains("1 failed: It strays."));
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
        rules(1, "accept"),
    ];
    let frames = Vec::from_iter(replayed(job, script).await.0.objects[0].boxes.keys().copied());
    assert!(frames == [0, 1, 2, 3, 4, 5] || frames == [6, 7, 8, 9, 10, 11], "{frames:?}");
    assert!(words(&requests(job, "verify")[1]).contains("whether number 1 is the same object"));
}
