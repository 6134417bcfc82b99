//! Feeds each of our parsers damaged copies of sound input. A refusal is fine; a panic is not.
//!
//! A few seeded rounds by default; `tools/full/fuzz` sets `FUZZ_SECONDS` and `FUZZ_SEED`.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::Instant;

use fastrand::Rng;
use regex::bytes::Regex;

use super::goldens::GOLDENS;
use super::*;
use crate::query::Selector;
use crate::{llm, trace};

const ROUNDS: u64 = 300;
const NUMBERS: &str =
    "0 -1 1 2 0.5 255 8192 8193 4294967295 4294967296 18446744073709551615 1e30 -1e30 1e308 null";
const PIECES: &str = r#"" \ { } [ ] , : [] {} "" null é 视 \ud800 ``` <think> </think> ( ) ; ../ ooooooo"#;

fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"-?[0-9][0-9.]*").unwrap());
    static LIST: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\[[^\[\]]*\]").unwrap());
    let start = rng.usize(..=bytes.len());
    let span = start..bytes.len().min(start + rng.usize(..24));
    let next = |pattern: &Regex| pattern.find_at(bytes, start).map_or(span.clone(), |found| found.range());
    let any = |words: &str, rng: &mut Rng| {
        rng.choice(Vec::from_iter(words.split(' '))).unwrap().as_bytes().to_vec()
    };
    // Most damage keeps JSON well formed, so that it gets past serde to our own code.
    let (place, new) = match rng.u8(..10) {
        0..4 => (next(&NUMBER), any(NUMBERS, rng)),
        4 => (next(&LIST), any("[] [0] [1,1] [[]] [9,9,0,0] null", rng)),
        5 => (start..start, any(PIECES, rng)),
        6 => (start..start, bytes[span].to_vec()),
        7 => (span, Vec::new()),
        _ => (
            start..bytes.len().min(start + 1),
            vec![if rng.bool() { rng.u8(b'0'..b'p') } else { rng.u8(..) }],
        ),
    };
    bytes.splice(place, new);
}

/// `parse` is given a sample's position and its damaged bytes, and says whether it accepted them.
fn fuzz(name: &str, samples: &[Vec<u8>], mut parse: impl FnMut(usize, &[u8]) -> bool) {
    let setting = |name: &str| std::env::var(name).ok().map(|value| value.parse::<u64>().unwrap());
    let (seconds, mut rng) = (setting("FUZZ_SECONDS"), Rng::with_seed(setting("FUZZ_SEED").unwrap_or(1)));
    let (started, mut rounds, mut accepted) = (Instant::now(), 0, 0);
    while rounds < ROUNDS || seconds.is_some_and(|seconds| started.elapsed().as_secs() < seconds) {
        let sample = rng.usize(..samples.len());
        let mut bytes = samples[sample].clone();
        (0..rng.usize(1..4)).for_each(|_| damage(&mut bytes, &mut rng));
        let parsed = catch_unwind(AssertUnwindSafe(|| parse(sample, &bytes)));
        accepted += u64::from(
            parsed.unwrap_or_else(|_| panic!("sample {sample} as {}", String::from_utf8_lossy(&bytes))),
        );
        rounds += 1;
    }
    println!("{name}: {rounds} inputs, of which {accepted} were accepted, and no panic");
    assert!(0 < accepted && accepted < rounds, "the damage must be neither always fatal nor always harmless");
}

fn bytes(value: Value) -> Vec<u8> {
    value.to_string().into_bytes()
}

#[test]
fn rle() {
    let checks = Mask::from_fn(Size::new(40, 30), |x, y| (x / 7 + y / 3) % 2 == 0);
    let listed = json!({ "size": [6, 8], "counts": [0, 3, 0, 0, 40, 5] });
    fuzz(
        "RLE",
        &[json!(Rle::encode(&corner())), json!(Rle::encode(&checks)), listed].map(bytes),
        |_, bytes| {
            let mask = serde_json::from_slice::<Rle>(bytes).ok().and_then(|rle| rle.decode().ok());
            mask.inspect(|mask| assert_eq!(Rle::encode(mask).decode().as_ref(), Ok(mask))).is_some()
        },
    );
}

#[test]
fn traces() {
    let usage = trace::Usage::default();
    let events = [
        json!({ "type": "start", "format": 1, "task": "segment", "query": "it", "input": {}, "settings": {}, "hashes": {} }),
        json!({ "type": "plan", "selector": "one \"ball\"", "targets": [], "tools": ["identify"], "thought": null }),
        json!({ "type": "model_call", "purpose": "plan", "model": "m", "request": [{ "role": "user", "text": "é" }], "reply": {}, "usage": usage }),
        json!({ "type": "action", "tool": "segment", "arguments": { "numbers": [1] } }),
        json!({ "type": "observation", "tool": null, "text": "", "mistake": false, "data": null, "usage": usage, "seconds": 0.5 }),
        json!({ "type": "end", "status": "found", "stopped": null, "error": null, "usage": usage }),
    ];
    let line = |mut event: Value| {
        (event["step"], event["at_s"]) = (json!(1), json!(0.5));
        format!("{event}\n")
    };
    let folder = TempDir::new().unwrap();
    fuzz("traces", &[events.map(line).concat().into_bytes()], |_, bytes| {
        fs::write(folder.path().join(trace::FILE_NAME), bytes).unwrap();
        trace::read(folder.path()).is_ok()
    });
}

#[test]
fn replies() {
    let prompts = crate::prompts::Prompts::load(None).unwrap();
    let selectors = prompts
        .source("plan_examples.tsv")
        .lines()
        .filter_map(|line| line.split('\t').find(|cell| cell.parse::<Selector>().is_ok()));
    let usage = json!({ "prompt_tokens": 9, "completion_tokens": 3, "total_tokens": 20, "cost": 0.1 });
    let completion = |selector: &str| {
        let content = format!("<think>é {{</think>```json\n{}\n```", json!({ "selector": selector }));
        json!({ "choices": [{ "message": { "content": content }, "finish_reason": "stop" }], "usage": usage })
    };
    let refusals = [
        "At most 4 images may be provided.",
        "maximum context length is 8192 tokens, you requested 9000",
        "max_tokens is too large: 4096",
    ];
    let refusal =
        |message: &str| json!({ "error": { "message": message, "details": [{ "retryDelay": "2.5s" }] } });
    let samples: Vec<_> =
        selectors.step_by(100).map(completion).chain(refusals.map(refusal)).map(bytes).collect();
    fuzz("model replies", &samples, |_, bytes| {
        let text = String::from_utf8_lossy(bytes);
        let reply = llm::read_response(&serde_json::from_str(&text).unwrap_or_else(|_| json!(text)));
        let plan = llm::json_in(reply.as_ref().map_or(&text, |reply| &reply.text));
        let plan: Value = serde_json::from_str(plan.unwrap_or_default()).unwrap_or_default();
        plan["selector"].as_str().is_some_and(|selector| {
            selector.parse::<Selector>().is_ok_and(|read| !read.to_string().is_empty())
        })
    });
}

fn texts_under(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let mut all: Vec<_> =
            path.read_dir().unwrap().flat_map(|entry| texts_under(&entry.unwrap().path())).collect();
        all.sort();
        return all;
    }
    let is_text =
        path.extension().is_some_and(|end| ["json", "csv", "txt"].iter().any(|known| end == *known));
    Vec::from_iter((is_text && !path.ends_with("expected.json")).then(|| path.to_owned()))
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn annotations() {
    let cases: Vec<Case> = GOLDENS.into_iter().map(Case::golden).chain([Case::tiny("v")]).collect();
    let files: Vec<_> = cases
        .iter()
        .flat_map(|case| texts_under(case.folder.path()).into_iter().map(move |file| (case, file)))
        .collect();
    let samples: Vec<_> = files.iter().map(|(_, file)| fs::read(file).unwrap()).collect();
    fuzz("annotations and predictions", &samples, |sample, bytes| {
        let (case, file) = &files[sample];
        fs::write(file, bytes).unwrap();
        let scored = case.score().map(|scores| scores.to_string());
        fs::write(file, &samples[sample]).unwrap();
        scored.is_ok()
    });
}
