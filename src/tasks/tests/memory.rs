//! Memory over a long video, with a stand-in for the tracker. `tools/full/memory` uses the real one.

use std::process::Command;

use serde_json::Value;

use crate::geometry::{Mask, Rect};
use crate::tasks::folder::run_task;
use crate::tasks::outcome::TaskResult;
use crate::tasks::{Engine, Job, Object, Settings, Status};
use crate::tracking::Masks;

const VIDEO: &str = "TEN_MINUTES";
/// Its frames take 6,800 MB, and its masks 2,300 MB as bytes or 37 MB as runs.
const MOST_GROWTH_KB: u64 = 32_000;

fn peak_kb() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).unwrap().parse().unwrap()
}

/// The peak of memory after a task over the video's first `to_s` seconds, and the frames that it masked.
fn peak_after(video: &str, to_s: f64) -> (u64, usize) {
    let engine = Engine::new(Settings::default(), &Default::default(), &Default::default()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let job = Job { to_s: Some(to_s), ..Job::new(video, folder.path()) };
    let outcome =
        run_task(&engine, &job, job.open(&engine.progress).unwrap(), ("track", Value::Null), |task| {
            let (size, mut masks) = (task.video.size(), Masks::new(task.video.size(), task.folder)?);
            for frame in task.video.read(task.range.clone().collect()) {
                let index = frame?.index;
                let place = Rect::around((20.0 + (index % 400) as f32, 144.0), 20.0, 200.0);
                masks.put(0, index, &Mask::from_fn_within(size, place, |_, _| true))?;
            }
            let objects = vec![Object {
                id: 1,
                label: "bar".into(),
                score: 1.0,
                candidate: None,
                boxes: Default::default(),
            }];
            Ok(TaskResult { objects, ..TaskResult::new(Status::Found, masks) })
        });
    (peak_kb(), outcome.unwrap().objects[0].boxes.len())
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn memory_is_flat_over_ten_minutes() {
    if let Ok(video) = std::env::var(VIDEO) {
        let ((short, _), (long, frames)) = (peak_after(&video, 20.0), peak_after(&video, 1e3));
        println!("peak: {short} kB after 20 s, {long} kB after {frames} frames");
        assert!(frames == 15_360 && long - short < MOST_GROWTH_KB);
    } else {
        let cases = crate::media::tests::cases::folder();
        // Alone in a process, since other tests' memory would count too.
        let mut alone = Command::new(std::env::current_exe().unwrap());
        alone
            .args(["memory_is_flat_over_ten_minutes", "--nocapture"])
            .env(VIDEO, cases.join("ten_minutes.mp4"));
        assert!(alone.status().unwrap().success());
    }
}
