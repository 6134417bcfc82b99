use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::Error;
use crate::geometry::Rle;
use crate::media::VideoOptions;
use crate::progress::Progress;

const SIZE: Size = Size::new(16, 12);

fn data_of(page: &str) -> Value {
    let (_, rest) = page.split_once("id=\"data\">").unwrap();
    serde_json::from_str(&rest[..rest.find('<').unwrap()]).unwrap()
}

fn shown(folder: &Path, video: Result<Video>) -> Value {
    data_of(&task_page(&Record::read(folder).unwrap(), video, &Placement::default()).unwrap())
}

fn lost() -> Result<Video> {
    Err(Error::input("it is gone"))
}

fn write_lines(path: PathBuf, lines: impl IntoIterator<Item = Value>) {
    write_atomic(&path, lines.into_iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
}

/// A result with one object, boxed on the frames `seen`.
fn finished(folder: &Path, frames: usize, seen: std::ops::Range<usize>) {
    let boxes: serde_json::Map<_, _> = seen.map(|frame| (frame.to_string(), json!([2, 2, 6, 5]))).collect();
    let video = json!({ "path": "/private/clip.mp4", "frames": frames, "width": SIZE.width, "height": SIZE.height, "fps": 25 });
    let objects = json!([{ "id": 1, "label": "goat", "boxes": boxes }]);
    let result = json!({ "format": 1, "task": "segment", "query": "a goat", "status": "found", "video": video, "objects": objects });
    write_lines(folder.join("result.json"), [result]);
}

#[test]
fn a_day_of_video_gives_a_small_page_that_dwells_on_the_object() {
    let folder = tempfile::tempdir().unwrap();
    finished(folder.path(), 2_160_000, 900_000..905_000);
    let windows: Vec<_> =
        (0..30_000).map(|at| json!({ "from_s": at, "to_s": at + 1, "score": -at })).collect();
    write_lines(
        folder.path().join("trace.jsonl"),
        [json!({ "type": "observation", "data": { "windows": windows } })],
    );
    let page = task_page(&Record::read(folder.path()).unwrap(), lost(), &Placement::default()).unwrap();
    assert!(page.len() < 300_000 && !page.contains("private"), "{}", page.len());
    let data = data_of(&page);
    let (frames, object) = (list(&data["player"]["frames"]), &data["player"]["objects"]["1"]);
    assert!(frames.len() <= 400 && frames[0] == 0 && frames[frames.len() - 1] == 2_159_999);
    assert!(object["masks"].as_object().unwrap().len() > 250);
    assert_eq!(object["spans"], json!([[36_000.0, 36_200.0]]));
    assert_eq!(list(&data["notices"]).len(), 2);
}

#[test]
fn the_clip_of_a_long_video_holds_just_the_chosen_frames() {
    let folder = tempfile::tempdir().unwrap();
    let (frames, progress) = (folder.path().join("frames"), Progress::default());
    fs::create_dir(&frames).unwrap();
    for at in 0..500_u32 {
        let grey = image::Rgb([(at / 2) as u8; 3]);
        image::RgbImage::from_pixel(SIZE.width, SIZE.height, grey)
            .save(frames.join(format!("{at}.bmp")))
            .unwrap();
    }
    finished(folder.path(), 500, 100..120);
    let player = &shown(folder.path(), Video::open(&frames, &VideoOptions::default(), &progress))["player"];
    let mp4 =
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, player["clip"]["mp4"].as_str().unwrap());
    fs::write(folder.path().join("clip.mp4"), mp4.unwrap()).unwrap();
    let clip = Video::open(&folder.path().join("clip.mp4"), &VideoOptions::default(), &progress).unwrap();
    assert_eq!(clip.frame_count(), list(&player["frames"]).len());
    for at in [0, 150, clip.frame_count() - 1] {
        assert!((clip.time_s(at) - player["clip"]["times"][at].as_f64().unwrap()).abs() < 1e-4);
        let grey = u64::from(clip.still(at).unwrap().image[(8, 6)][1]);
        assert!(grey.abs_diff(player["frames"][at].as_u64().unwrap() / 2) <= 6, "{at}: {grey}");
    }
}

#[test]
fn kept_masks_are_shown_and_boxes_stand_in_for_others() {
    let folder = tempfile::tempdir().unwrap();
    finished(folder.path(), 3, 1..2);
    let area = || {
        let rle = shown(folder.path(), lost())["player"]["objects"]["1"]["masks"]["1"].take();
        serde_json::from_value::<Rle>(rle).unwrap().decode().unwrap().area()
    };
    assert_eq!(area(), 12);
    let rle = Rle::encode(&Mask::from_fn(SIZE, |x, _| x < 2));
    write_lines(folder.path().join("masks.jsonl"), [json!({ "frame": 1, "id": 1, "rle": rle })]);
    assert_eq!(area(), 24);
}

#[test]
fn pictures_come_only_from_blobs_and_only_so_many() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["a", "b", "c"].map(|digit| digit.repeat(64));
    names
        .iter()
        .for_each(|name| write_atomic(&folder.path().join("blobs").join(name), vec![0; 3 << 20]).unwrap());
    let request: Vec<_> = ["../trace.jsonl", &names[0], &names[0], &names[1], &names[2]]
        .map(|name| json!({ "image": name }))
        .into();
    write_lines(folder.path().join("trace.jsonl"), [json!({ "type": "model_call", "request": request })]);
    let data = shown(folder.path(), lost());
    assert!(data["pictures"].as_object().unwrap().keys().eq(&names[..2]));
}

#[test]
fn a_trace_cut_anywhere_is_shown_up_to_the_cut() {
    let folder = tempfile::tempdir().unwrap();
    let trace = [
        json!({ "type": "start", "task": "segment", "query": "naïve" }),
        json!({ "type": "thought", "text": "Look.", "step": 1, "at_s": 0.1 }),
        json!({ "type": "end", "error": "no disk" }),
    ];
    let whole = trace.map(|line| line.to_string()).join("\n").into_bytes();
    fs::create_dir(folder.path().join(".partial")).unwrap();
    for end in 0..=whole.len() {
        fs::write(folder.path().join(".partial/trace.jsonl"), &whole[..end]).unwrap();
        let (record, ended) =
            (Record::read(folder.path()).unwrap(), whole[..end].iter().filter(|&&byte| byte == b'}').count());
        assert_eq!(
            (record.events.len(), record.status()),
            (ended, if ended < 3 { "unfinished" } else { "failed" })
        );
        assert_eq!(task_text(&record).contains("thought  Look."), ended > 1);
        assert!(record.page().ends_with(".partial/unfinished.html"));
    }
}

#[test]
fn failures_lead_a_run_and_losses_a_comparison() {
    let folder = tempfile::tempdir().unwrap();
    let run = |name: &str, scores: [f64; 3]| {
        let (folder, ids) = (folder.path().join(name), ["a", "b", "c"]);
        ids.iter().for_each(|id| finished(&folder.join(id), 3, 0..3));
        write_lines(folder.join("d.json"), [json!({ "error": "no video" })]);
        let item = |id: &str| RunItem {
            folder: folder.join(id),
            failures: folder.join(format!("{id}.json")),
            ..RunItem::default()
        };
        let items = ["a", "b", "c", "d"].map(|id| (id.to_owned(), item(id)));
        let scores: Vec<_> = ids
            .iter()
            .zip(scores)
            .map(|(id, score)| json!({ "id": id, "values": { "J": 1, "J&F": score } }))
            .collect();
        Run { folder, header: Value::Null, scores: json!({ "items": scores }), items: items.into() }
    };
    let (runs, truth) = ([run("first", [0.9, 0.2, 0.5]), run("second", [0.6, 0.3, 0.5])], HashMap::new());
    let order = |runs| Table::of(runs, &truth).rows.iter().map(|row| row.id).collect::<String>();
    assert_eq!([order(&runs[..1]), order(&runs)], ["dbca", "dacb"]);
    assert!(run_text(&Table::of(&runs, &truth)).lines().any(|line| line.starts_with("-0.300  0.900  found")));
}

/// Any JSON, with the keys that this room looks for.
fn anything() -> impl Strategy<Value = Value> {
    let key = "type|data|video|frames|width|height|range|start_frame|end_frame|objects|boxes|id|points|track|query|input|0|7";
    let leaf = prop_oneof![
        any::<u32>().prop_map(Value::from),
        (-2..9).prop_map(Value::from),
        key.prop_map(Value::from)
    ];
    leaf.prop_recursive(4, 60, 6, move |inner| {
        let record = prop::collection::vec((key, inner.clone()), 0..8).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..5).prop_map(Value::from), record]
    })
}

proptest! {
    #![proptest_config(crate::geometry::tests::seeded(64))]

    #[test]
    fn any_text_comes_through_whole(text in "(</script>|<!--|<script>|\\\\|\u{2028}|\\{data\\}|\\PC){0,12}") {
        let page = page::html(page::TASK, &json!(text));
        prop_assert_eq!((data_of(&page), page.matches("</script").count()), (json!(text), 2));
    }

    #[test]
    fn any_folder_gives_a_page(range in anything(), objects in anything(), points in anything(), event in anything(), frames in any::<u32>()) {
        let video = json!({ "frames": frames, "width": 8, "height": 8 });
        let result = json!({ "video": video, "range": range, "objects": objects, "points": points });
        let record = Record { folder: PathBuf::new(), result, events: vec![event], notices: Vec::new(), is_silent: false };
        prop_assert!(task_text(&record).contains("unfinished"));
        prop_assert!(list(&data_of(&task_page(&record, lost(), &Placement::default()).unwrap())["player"]["frames"]).len() <= 400);
    }
}

#[test]
fn pages_name_files_but_not_their_folders() {
    let folder = tempfile::tempdir().unwrap();
    let error = "cannot read /home/private/My private clips/pen 3.mp4: gone";
    let settings = json!({ "prompts": "private/words", "tracker": "/private/sam/", "model": "maker/large" });
    write_lines(
        folder.path().join("item/trace.jsonl"),
        [
            json!({ "type": "start", "query": "in/out: /a/b", "settings": settings }),
            json!({ "type": "observation", "text": "No sound: /private/a.wav: damaged" }),
            json!({ "type": "end", "error": error }),
        ],
    );
    write_lines(folder.path().join("failure.json"), [json!({ "error": "private clips/b.mp4: gone" })]);
    let record = Record::read(&folder.path().join("item")).unwrap();
    let task = task_page(&record, Err(Error::input(error)), &Placement::default()).unwrap();
    let item = RunItem {
        folder: folder.path().join("item"),
        failures: folder.path().join("failure.json"),
        ..RunItem::default()
    };
    let items = [("a".to_owned(), item)].into();
    let header = json!({ "settings": settings });
    let (runs, truth) =
        ([Run { folder: folder.path().into(), header, scores: Value::Null, items }], HashMap::new());
    let run = Table::of(&runs, &truth).page(&folder.path().join(PAGE), &|_| lost(), &Progress::default());
    for page in [task, run.unwrap()] {
        assert!(!page.contains("private"), "{}", data_of(&page));
        for kept in ["cannot read pen 3.mp4: gone", "maker/large", "\"sam\"", "in/out: /a/b"] {
            assert!(page.contains(kept), "{kept}: {}", data_of(&page));
        }
    }
}
