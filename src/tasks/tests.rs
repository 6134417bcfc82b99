//! The agent and its real tools, driven by a scripted model over a drawn video.

use std::path::Path;
use std::sync::Arc;

use image::RgbImage;
use serde_json::{Value, json};

#[cfg(target_os = "linux")]
mod memory;
mod redaction;
mod sound;

use super::*;
use crate::llm::{Model, Replay, Response};
use crate::progress::Progress;
use crate::trace::{self, Event, Line};
use crate::{Budget, Error, Planning, Result};

const SENTENCE: &str = "the stop sign";
/// The frames that show the sign: between those that a coarse search samples.
const SHOWN: [usize; 2] = [3, 4];

/// Three seconds of a field, in which a road sign stands for only a moment.
fn video(folder: &Path) -> Job {
    let sign = image::open(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/references/frames/0.png"))
        .unwrap()
        .to_rgb8();
    let blank = RgbImage::from_fn(320, 180, |x, y| {
        if x < 220 { sign[(x, y)] } else { sign[(0, if y < 120 { 0 } else { 179 })] }
    });
    std::fs::create_dir_all(folder.join("frames")).unwrap();
    for frame in 0..12 {
        let picture = if SHOWN.contains(&frame) { &sign } else { &blank };
        picture.save(folder.join(format!("frames/{frame}.png"))).unwrap();
    }
    Job { fps: Some(4.0), ..Job::new(folder.join("frames"), folder.join("out")) }
}

fn says(json: Value) -> Response {
    Response {
        text: json.to_string(),
        prompt_tokens: Some(90),
        completion_tokens: Some(10),
        cost_usd: Some(0.01),
        ..Response::default()
    }
}

fn plan() -> Response {
    says(
        json!({ "thought": "A sign.", "selector": "one \"stop sign\"", "tools": ["coarse_search", "identify", "segment"] }),
    )
}

fn act(tool: &str, arguments: Value) -> Response {
    says(json!({ "thought": format!("Now {tool}."), "action": { "tool": tool, "arguments": arguments } }))
}

fn rules(number: usize, verdict: &str) -> Response {
    says(json!({ "verdicts": [{ "number": number, "reason": "By its shape.", "verdict": verdict }] }))
}

fn run(job: &Job, settings: Settings, script: Vec<Response>) -> Result<Outcome> {
    let model: Arc<dyn Model> = Arc::new(Replay::new(script));
    let settings = Settings { model: "scripted".into(), ..settings };
    Engine::with_models(settings, &Machine::default(), Progress::default(), |_| Ok([model.clone(), model]))?
        .segment(job, SENTENCE)
}

fn budget(budget: Budget) -> Settings {
    Settings { budget, ..Settings::default() }
}

/// Each observation's tool, text and whether it was a mistake.
fn observations(folder: &Path) -> Vec<(String, String, bool)> {
    let observation = |line: Line| match line.event {
        Event::Observation { tool, text, mistake, .. } => Some((tool.unwrap_or_default(), text, mistake)),
        _ => None,
    };
    trace::read(folder).unwrap().into_iter().filter_map(observation).collect()
}

fn straight() -> Vec<Response> {
    let identify = act("identify", json!({ "from_s": 0.5, "to_s": 1.5 }));
    vec![plan(), identify, rules(1, "accept"), rules(1, "accept")]
}

#[test]
fn a_coarse_miss_is_recovered_from_and_replays_exactly() {
    let folder = tempfile::tempdir().unwrap();
    let (job, mut script) = (video(folder.path()), straight());
    let description = json!({ "description": "a red stop sign" });
    let searches = [
        act("coarse_search", description.clone()),
        act("finish", json!({ "status": "absent" })),
        act("fine_search", description),
    ];
    script.splice(1..1, searches);
    let outcome = run(&job, Settings::default(), script).unwrap();

    let seen = observations(&job.folder);
    assert_eq!(seen[0].1, "No match in the sampled frames.");
    assert!(seen[1].2 && seen[1].1.contains("cannot be called absent"));
    assert!(seen[2].1.starts_with("Frames 3 to 4 match."), "{seen:?}");
    assert!(seen[3].1.starts_with("Picked 1.") && seen[4].1.starts_with("The masks passed"), "{seen:?}");
    assert_eq!(
        (outcome.status, outcome.usage.calls, outcome.usage.prompt_tokens),
        (Status::Found, 7, Some(630))
    );
    let [x1, y1, x2, _] = outcome.objects[0].boxes[&3];
    assert!(
        x1.abs_diff(232) < 6 && y1.abs_diff(12) < 6 && x2.abs_diff(305) < 6,
        "{:?}",
        outcome.objects[0].boxes
    );
    assert_eq!(Vec::from_iter(outcome.objects[0].boxes.keys().copied()), [3, 4]);

    let again = |into: &str| {
        replay(
            &job.folder,
            (&folder.path().join(into), false),
            None,
            &Machine::default(),
            Progress::default(),
        )
    };
    assert_eq!(again("same").unwrap().1, None);
    let recording = job.folder.join(trace::FILE_NAME);
    std::fs::write(
        &recording,
        std::fs::read_to_string(&recording).unwrap().replacen("Frames 3 to 4", "Frames 5 to 6", 1),
    )
    .unwrap();
    assert_eq!(again("other").unwrap().1.unwrap(), "step 3 differs from the recording in the observation");
}

#[test]
fn each_mistake_of_the_model_becomes_an_observation() {
    let folder = tempfile::tempdir().unwrap();
    let (job, mut script) = (video(folder.path()), straight());
    let mistakes = [
        (
            Response { text: "{\"thought\": \"I wi".into(), truncated: true, ..Response::default() },
            "cut short",
        ),
        (Response { text: "No target here.".into(), ..Response::default() }, "not the JSON object"),
        (act("teleport", json!({})), "There is no tool teleport"),
        (act("fine_search", json!({ "description": "a sign", "from_s": 42 })), "runs from 0.0 to 3.0 s"),
        (act("fine_search", json!({ "what": 1 })), "do not fit fine_search"),
        (act("identify", json!({ "selector": "the sign" })), "selector cannot be read"),
        (act("segment", json!({ "numbers": [7] })), "no candidate 7"),
        (act("segment", json!({ "numbers": [7] })), "just done that"),
        (act("finish", json!({ "status": "found" })), "no masks yet"),
    ];
    script.insert(2, rules(9, "accept"));
    script.splice(1..1, mistakes.iter().map(|(reply, _)| reply.clone()));
    assert_eq!(run(&job, Settings::default(), script).unwrap().status, Status::Found);
    for ((_, text, is_mistake), (_, expected)) in observations(&job.folder).iter().zip(&mistakes) {
        assert!(*is_mistake && text.contains(expected), "{text}");
    }
    assert!(
        std::fs::read_to_string(job.folder.join(trace::FILE_NAME))
            .unwrap()
            .contains("There is no candidate 9")
    );
}

#[test]
fn a_model_that_never_gets_anywhere_ends_undecided_not_absent() {
    let folder = tempfile::tempdir().unwrap();
    let (job, absent) = (video(folder.path()), act("finish", json!({ "status": "absent" })));
    let outcome =
        run(&job, Settings::default(), [vec![plan()], vec![Response::default(); 20]].concat()).unwrap();
    assert!(outcome.stopped.unwrap().contains("3 replies in a row could not be read"));
    assert_eq!((outcome.status, outcome.usage.calls), (Status::Undecided, 4));

    let babble =
        [vec![plan(), act("identify", json!({}))], vec![Response::default(); 3], vec![absent; 20]].concat();
    let outcome = run(&job, Settings::default(), babble).unwrap();
    assert_eq!(
        (outcome.status, outcome.stopped.unwrap().as_str()),
        (Status::Undecided, "the budget of 12 steps is spent")
    );
}

#[test]
fn a_budget_stops_the_work_with_the_best_answer_so_far() {
    let folder = tempfile::tempdir().unwrap();
    let (job, usual) = (video(folder.path()), Budget::default());
    let budgets = [
        (Budget { max_steps: 1, ..usual }, "1 steps"),
        (Budget { max_calls: 3, ..usual }, "3 model calls"),
        (Budget { max_tokens: 300, ..usual }, "300 tokens"),
        (Budget { max_cost: Some(0.025), ..usual }, "$0.025"),
    ];
    for (limits, named) in budgets {
        let outcome = run(&job, budget(limits), straight()).unwrap();
        assert!(outcome.stopped.unwrap().contains(named));
        assert_eq!((outcome.status, outcome.objects[0].boxes.len()), (Status::Found, 2));
    }
    let uncounted = straight().into_iter().map(|reply| Response::new(reply.text)).collect();
    let job = Job { force: true, ..job };
    let outcome = run(&job, budget(Budget { max_tokens: 4000, ..usual }), uncounted).unwrap();
    assert!(outcome.stopped.unwrap().contains("4000 tokens") && outcome.usage.prompt_tokens.is_none());
    let outcome = run(&job, budget(Budget { max_seconds: Some(0.0), ..usual }), straight()).unwrap();
    assert_eq!((outcome.status, outcome.usage.calls), (Status::Undecided, 0));
}

#[test]
fn the_model_can_look_again_box_what_was_missed_and_reject_the_final_masks() {
    let folder = tempfile::tempdir().unwrap();
    let (job, mut script) = (video(folder.path()), straight());
    let vote = |number: usize, verdict: &str| json!({ "number": number, "reason": "So it looks.", "verdict": verdict });
    let ball = json!({ "frame": 0, "box": { "x1": 50, "y1": 600, "x2": 175, "y2": 820 } });
    let looks = [
        json!({ "verdicts": [vote(1, "unsure")], "corrections": [ball] }),
        json!({ "verdicts": [vote(1, "reject"), vote(2, "accept")] }),
    ];
    script.splice(
        2..,
        looks.map(says).into_iter().chain([rules(2, "reject"), act("finish", json!({ "status": "found" }))]),
    );
    let outcome = run(&job, Settings::default(), script).unwrap();
    assert_eq!((outcome.objects[0].candidate, outcome.objects[0].boxes.len()), (Some(2), 12));
    assert!(outcome.objects[0].boxes[&11][2].abs_diff(56) < 4);
    assert_eq!(outcome.warnings, ["the masks of object 1 failed their check: By its shape."]);
    assert_eq!(outcome.reasoning.unwrap().runners_up[0].reason, "So it looks.");
}

#[test]
fn nothing_is_absent_from_damaged_frames_whether_or_not_they_are_in_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let video = crate::media::tests::damaged_at_frame_50(folder.path());
    let engine = Engine::new(Settings::default(), &Servers::default(), &Machine::default()).unwrap();
    let job = |name: &str, from_s: f64| Job {
        from_s: Some(from_s),
        to_s: Some(from_s + 0.08),
        ..Job::new(&video, folder.path().join(name))
    };
    assert_eq!(engine.segment(&job("whole", 1.2), "the giraffe").unwrap().status, Status::Absent);
    for name in ["first", "cached"] {
        let outcome = engine.segment(&job(name, 2.2), "the giraffe").unwrap();
        assert_eq!((outcome.status, outcome.reasoning.unwrap().confidence), (Status::Undecided, None));
        assert!(outcome.stopped.unwrap().contains("damaged at frame 50"));
    }
    let asked =
        engine.ask(&job("asked", 2.2), &crate::Question::new("How many giraffes are there?")).unwrap();
    assert_eq!((asked.status, asked.answer), (Status::Undecided, None));
}

#[test]
fn a_failed_rerun_is_an_error_and_leaves_the_earlier_result_whole() {
    let folder = tempfile::tempdir().unwrap();
    let job = video(folder.path());
    let rejection = vec![
        plan(),
        act("identify", json!({})),
        rules(1, "reject"),
        act("finish", json!({ "status": "absent" })),
    ];
    assert_eq!(run(&job, Settings::default(), rejection).unwrap().status, Status::Absent);
    let earlier = std::fs::read(job.folder.join("result.json")).unwrap();
    assert!(matches!(run(&job, Settings::default(), vec![plan()]), Err(Error::Failed(_))));
    assert_eq!(std::fs::read(job.folder.join("result.json")).unwrap(), earlier);
    let last = trace::read(&job.folder.join(".partial")).unwrap().pop().unwrap();
    assert!(matches!(last.event, Event::End { status: None, error: Some(_), .. }));
}

#[test]
fn ablations_change_what_the_model_is_told_and_are_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let (job, prompts) = (video(folder.path()), folder.path().join("prompts"));
    std::fs::create_dir_all(prompts.join("tools")).unwrap();
    std::fs::write(prompts.join("tools/finish.txt"), "calls it a day").unwrap();
    let (without, stop) =
        (vec!["coarse_search".to_owned()], budget(Budget { max_steps: 1, ..Budget::default() }));
    let search = || act("coarse_search", json!({ "description": "a sign" }));

    run(
        &job,
        Settings { plan: Planning::Fixed, without, prompts: Some(prompts), seed: Some(7), ..stop.clone() },
        vec![plan(), search()],
    )
    .unwrap();
    let events = trace::read(&job.folder).unwrap();
    let Event::Start { settings, hashes, .. } = &events[0].event else { panic!("no start") };
    assert_eq!(
        (&settings["plan"], &settings["without"], &settings["seed"]),
        (&json!("fixed"), &json!(["coarse_search"]), &json!(7))
    );
    assert_ne!(hashes["prompts"], crate::prompts::Prompts::load(None).unwrap().digest());
    assert!(
        matches!(&events[1].event, Event::ModelCall { request, .. } if request[0].text.contains("finish: calls it a day"))
    );
    assert!(
        matches!(&events[2].event, Event::Plan { tools, .. } if tools == &["fine_search", "identify", "segment"])
    );
    assert!(observations(&job.folder)[0].1.contains("There is no tool coarse_search"));

    run(&job, Settings { plan: Planning::None, ..stop }, vec![search()]).unwrap();
    assert!(!trace::read(&job.folder).unwrap().iter().any(|line| matches!(line.event, Event::Plan { .. })));
}

#[test]
fn arguments_keep_their_descriptions_in_the_schema() {
    for question in [None, Some(crate::Question::new("Why?"))] {
        for tool in
            crate::tools::toolbox(&crate::prompts::Prompts::load(None).unwrap(), question.as_ref(), &[])
                .unwrap()
        {
            for (name, property) in tool.schema()["properties"].as_object().unwrap() {
                assert!(property["description"].is_string(), "{} has no words for {name}", tool.name());
            }
        }
    }
}
