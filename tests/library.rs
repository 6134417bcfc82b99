//! The crate as another program uses it.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Barrier, Mutex, OnceLock};

use referent::{
    Content, Engine, Error, Event, Footage, Job, Model, Prompt, Response, Result, Settings, Tool, Watch,
};
use serde_json::{Value, json};

const FRAMES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/references/frames");
const SIGN: [(usize, [f32; 4]); 1] = [(0, [231.0, 11.0, 306.0, 86.0])];

fn job(folder: &Path) -> Job {
    let mut job = Job::new(FRAMES, folder);
    job.to_s = Some(0.12);
    job
}

fn embedded() -> Engine {
    Engine::new(Settings::default(), &Default::default(), &Default::default()).unwrap()
}

#[test]
fn cancelling_one_of_two_tasks_spares_the_other_and_the_engine() {
    let (engine, folder) = (embedded(), tempfile::tempdir().unwrap());
    let [mut doomed, mut spared] = ["doomed", "spared"].map(|name| job(&folder.path().join(name)));
    let (both_begun, own_watch, traced) =
        (Arc::new(Barrier::new(2)), Arc::new(OnceLock::<Watch>::new()), Arc::new(Mutex::new(String::new())));
    let (barrier, watch) = (both_begun.clone(), own_watch.clone());
    doomed.watch = Watch::new(move |event| {
        if let Event::Advanced { stage: "tracking", done: 0, .. } = event {
            watch.get().unwrap().cancel();
            barrier.wait();
        }
    });
    own_watch.set(doomed.watch.clone()).unwrap();
    let heard = traced.clone();
    spared.watch = Watch::new(move |event| match event {
        Event::Advanced { stage: "tracking", done: 0, .. } => drop(both_begun.wait()),
        Event::Traced(line) => heard.lock().unwrap().push_str(&format!("{line}\n")),
        _ => {}
    });
    std::thread::scope(|scope| {
        scope.spawn(|| assert!(matches!(engine.track(&doomed, &SIGN), Err(Error::Interrupted))));
        assert_eq!(engine.track(&spared, &SIGN).unwrap().objects[0].boxes.len(), 3);
    });
    assert_eq!(*traced.lock().unwrap(), std::fs::read_to_string(spared.folder.join("trace.jsonl")).unwrap());
    assert!(!doomed.folder.join("result.json").exists());
    assert!(engine.track(&job(&doomed.folder), &SIGN).is_ok());
}

#[derive(Default)]
struct Script {
    replies: Mutex<VecDeque<Value>>,
    asked: Arc<Mutex<Vec<Prompt>>>,
    /// Cancelled once the replies are used up; the model then hangs.
    watch: Watch,
}

impl Model for Script {
    fn name(&self) -> &str {
        "script"
    }

    fn reply(&self, prompt: &Prompt) -> Result<Response> {
        self.asked.lock().unwrap().push(prompt.clone());
        let Some(reply) = self.replies.lock().unwrap().pop_front() else {
            self.watch.cancel();
            loop {
                std::thread::park();
            }
        };
        Ok(Response::new(format!("<think>Hm.</think>```json\n{reply}\n```")))
    }
}

struct Red;

impl Tool for Red {
    fn name(&self) -> &'static str {
        "red"
    }

    fn description(&self) -> String {
        "the red of a frame's sign".into()
    }

    fn schema(&self) -> Value {
        json!({ "type": "object", "properties": { "frame": { "type": "integer" } } })
    }

    fn call(&self, arguments: &Value, footage: &Footage) -> Result<String> {
        let pixels = footage.pixels(arguments["frame"].as_u64().unwrap() as usize)?;
        Ok(format!("{} of {:?}", pixels[3 * (20 * footage.facts().width as usize + 268)], footage.frames()))
    }
}

#[test]
fn a_model_of_ones_own_calls_a_tool_of_ones_own_and_can_be_cancelled_while_it_hangs() {
    let act = |tool: &str, arguments: Value| json!({ "tool": tool, "arguments": arguments });
    let replies = [
        json!({ "selector": "one \"stop sign\"" }),
        act("red", json!({ "frame": 99 })),
        act("red", json!({ "frame": 1 })),
        act("identify", json!({})),
    ];
    let (script, folder) =
        (Script { replies: Mutex::new(replies.into()), ..Script::default() }, tempfile::tempdir().unwrap());
    let (asked, mut job) = (script.asked.clone(), job(folder.path()));
    job.watch = script.watch.clone();
    let mut engine =
        Engine::with_model(script, Settings::default(), &Default::default(), &Default::default()).unwrap();
    engine.add_tool(Red).unwrap();
    assert!(matches!(engine.segment(&job, "the stop sign"), Err(Error::Interrupted)));

    let (asked, red) =
        (asked.lock().unwrap(), image::open(format!("{FRAMES}/1.png")).unwrap().to_rgb8()[(268, 20)][0]);
    let conversation = format!("{:?}", asked[3]);
    for words in
        ["red: the red of a frame's sign", "there is no frame 99", &format!("{red} of 0..3"), "JSON Schema"]
    {
        assert!(conversation.contains(words), "{words} in {conversation}");
    }
    let mut shown = asked[4].turns.iter().flat_map(|turn| &turn.content);
    assert!(
        shown
            .any(|content| matches!(content, Content::Jpeg(bytes) if image::load_from_memory(bytes).is_ok()))
    );

    engine.add_tool(Red).unwrap();
    assert!(matches!(engine.segment(&Job::new(FRAMES, folder.path()), "it"), Err(Error::Input(_))));
    assert!(matches!(embedded().add_tool(Red), Err(Error::Input(_))));
}

struct Outline;

impl Tool for Outline {
    fn name(&self) -> &'static str {
        "outline"
    }

    fn description(&self) -> String {
        "masks the sign".into()
    }

    fn schema(&self) -> Value {
        json!({ "type": "object" })
    }

    fn call(&self, _: &Value, footage: &Footage) -> Result<String> {
        let number = footage.add_candidate(SIGN[0].0, SIGN[0].1)?;
        let (_, masked) = footage.call("segment", &json!({ "numbers": [number] }))?;
        footage.record(json!({ "of": footage.sentence(), "frames": masked["objects"][0]["frames"] }));
        footage.call("finish", &json!({ "status": "found" })).map(|(text, _)| text)
    }
}

#[test]
fn a_tool_of_ones_own_can_make_masks_and_end_the_task() {
    let replies = [json!({ "selector": "one \"sign\"" }), json!({ "tool": "outline" })];
    let (script, folder) =
        (Script { replies: Mutex::new(replies.into()), ..Script::default() }, tempfile::tempdir().unwrap());
    let mut settings = Settings::default();
    settings.vision_model = Some("embedded".into());
    let mut engine = Engine::with_model(script, settings, &Default::default(), &Default::default()).unwrap();
    engine.add_tool(Outline).unwrap();
    let outcome = engine.segment(&job(folder.path()), "the sign").unwrap();
    assert!(outcome.objects[0].boxes.len() == 3 && outcome.objects[0].boxes[&2][0].abs_diff(232) < 6);
    let trace = std::fs::read_to_string(folder.path().join("trace.jsonl")).unwrap();
    assert!(trace.contains(r#""data":{"of":"the sign","frames":3}"#));
}
