//! What exports hide, refuse and leave out. All begin from stored results, and none runs a network.

use std::fs;

use image::{GrayImage, Luma, Rgb, RgbImage};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::editing::{ffmpeg, lines};
use super::keeping::within;
use super::stored::{read, stored};
use super::*;

fn edit_result(folder: &Path, edit: impl FnOnce(&mut Value)) {
    let mut result = read(&folder.join("result.json"));
    edit(&mut result);
    fs::write(folder.join("result.json"), result.to_string()).unwrap();
}

/// Makes the result in `folder` one about a chequered video, on which any blur shows as grey.
fn chequer(folder: &Path) {
    let frames = folder.join("chequers");
    fs::create_dir_all(&frames).unwrap();
    let mut key = Sha256::new();
    for frame in 0..9 {
        let path = frames.join(format!("{frame}.png"));
        GrayImage::from_fn(320, 180, |x, y| Luma([255 * ((x / 2 + y / 2) % 2) as u8])).save(&path).unwrap();
        key.update(Sha256::digest(fs::read(path).unwrap()));
    }
    let mut trace = lines(&folder.join("trace.jsonl"));
    trace[0]["input"]["video"] = json!(frames);
    trace[0]["input"]["sha256"] = json!(hex::encode(key.finalize()));
    fs::write(folder.join("trace.jsonl"), String::from_iter(trace.iter().map(|it| format!("{it}\n"))))
        .unwrap();
}

/// Gives the objects in `folder` the masks that `holds(id, frame, x, y)` describes.
fn set_masks(folder: &Path, holds: impl Fn(usize, usize, usize, usize) -> bool) {
    let mut rows = lines(&folder.join("masks.jsonl"));
    edit_result(folder, |result| {
        for row in &mut rows {
            let [id, frame] = ["id", "frame"].map(|key| row[key].as_u64().unwrap() as usize);
            let (mut counts, mut bounds) = (vec![0], [320, 180, 0, 0]);
            for (x, y) in (0..320).flat_map(|x| (0..180).map(move |y| (x, y))) {
                if holds(id, frame, x, y) {
                    bounds = [bounds[0].min(x), bounds[1].min(y), x + 1, bounds[3].max(y + 1)];
                }
                if holds(id, frame, x, y) != counts.len().is_multiple_of(2) {
                    counts.push(0);
                }
                *counts.last_mut().unwrap() += 1;
            }
            let boxes = result["objects"][id - 1]["boxes"].as_object_mut().unwrap();
            boxes.remove(&frame.to_string());
            boxes.extend((counts.len() > 1).then(|| (frame.to_string(), json!(bounds))));
            row["rle"]["counts"] = json!(counts);
        }
    });
    fs::write(folder.join("masks.jsonl"), String::from_iter(rows.iter().map(|it| format!("{it}\n"))))
        .unwrap();
}

/// Blurs a chequered result, and tells for a frame, x and y whether that is hidden.
fn blurred(root: &Path, task: &str) -> impl Fn(usize, usize, usize) -> bool + use<> {
    answer(&mut within(root, &format!("export {task} --format blur -o blurred.mov")));
    let grey = ffmpeg("ffmpeg", "-i", &root.join("blurred.mov"), "-vf format=gray -f rawvideo -");
    move |frame, x, y| (96..160).contains(&grey[(frame * 180 + y) * 320 + x])
}

#[test]
fn the_filled_hull_is_hidden_with_a_margin_that_follows_its_size() {
    let stored = stored();
    let folder = stored.path().join("segment");
    chequer(&folder);
    // Hair on both sides of a face, in two pieces, and a speck far from it.
    set_masks(&folder, |_, _, x, y| {
        let is_head = (20..120).contains(&x) && (40..140).contains(&y);
        is_head && !(30..110).contains(&x) || (x, y) == (300, 90)
    });
    let is_hidden = blurred(stored.path(), "segment");
    assert!(is_hidden(4, 70, 130) && is_hidden(4, 132, 90) && is_hidden(4, 302, 90));
    assert!(!is_hidden(4, 145, 90) && !is_hidden(4, 288, 90));
}

#[test]
fn the_whole_of_a_drawn_box_is_hidden_wherever_its_object_goes() {
    let stored = stored();
    let folder = stored.path().join("track");
    chequer(&folder);
    // Only the top of each box is masked. The first is `track`'s, 231,11,306,86, and the second a fix's.
    set_masks(&folder, |id, frame, x, y| match id {
        1 => (240..300).contains(&(x + 20 * frame)) && (11..20).contains(&y),
        _ => (20 + 25 * frame..50 + 25 * frame).contains(&x) && (109..113).contains(&y),
    });
    let is_hidden = blurred(stored.path(), "track");
    for frame in 0..9 {
        assert!(is_hidden(frame, 231 - 20 * frame, 85) && is_hidden(frame, 305 - 20 * frame, 85), "{frame}");
        assert!(is_hidden(frame, 17 + 25 * frame, 147) && !is_hidden(frame, 17 + 25 * frame, 170), "{frame}");
    }
    assert!(!is_hidden(8, 280, 60));
}

#[test]
fn an_incomplete_result_is_hidden_only_by_force() {
    for (change, cause) in [
        (json!({ "status": "absent", "objects": [] }), "the result is absent"),
        (json!({ "status": "undecided", "objects": [] }), "the result is undecided"),
        (json!({ "status": "answered", "objects": [] }), "the result has no masks"),
        (json!({ "stopped": "out of time" }), "stopped (out of time)"),
    ] {
        let stored = stored();
        let root = stored.path();
        edit_result(&root.join("segment"), |result| {
            result.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        });
        if change["stopped"].is_string() {
            answer(&mut within(root, "fix segment --label 1=sign --force --video FRAMES"));
        }
        for format in ["blur", "pixelate"] {
            let words = format!("export segment --video FRAMES --format {format} -o {format}.mp4");
            refused(&mut within(root, &words), 2, cause);
            assert!(!root.join(format!("{format}.mp4")).exists());
            let output = within(root, &words).arg("--force").output().unwrap();
            assert!(output.status.success() && stderr(&output).contains(cause), "{}", stderr(&output));
        }
    }
}

#[test]
fn doubts_and_broken_tracks_are_told_on_stderr() {
    let stored = stored();
    let folder = stored.path().join("segment");
    set_masks(&folder, |_, frame, x, y| {
        (100..100 + [0, 40, 40, 5, 5, 40, 0, 40, 0][frame]).contains(&x) && (50..90).contains(&y)
    });
    edit_result(&folder, |result| {
        result["confidence"] = json!(0.4);
        result["close_call"] = json!(true);
        result["warnings"] = json!(["it was dark"]);
    });
    let words = "export segment --video FRAMES --format blur --bridge 0 --quiet -o copy.mp4";
    assert_eq!(
        stderr(&within(stored.path(), words).output().unwrap()).replace("referent: warning: ", ""),
        "the result is a close call, 40% sure\n\
         the task warned: it was dark\n\
         tracks that start late: object 1 on frame 1\n\
         tracks that end early: object 1 on frame 7\n\
         tracks with gaps: object 1 on frame 6 to 6\n\
         masks that collapse: object 1 on frame 3\n"
    );
}

#[test]
fn painted_masks_are_exported_and_taken_in_by_a_fix() {
    let stored = stored();
    let root = stored.path();
    let image = |frame: usize| root.join(format!("segment/masks/{frame}.png"));
    fs::create_dir(root.join("segment/masks")).unwrap();
    answer(&mut within(root, "fix segment --label 1=sign --force --video FRAMES"));
    // As an image editor saves it, without the palette.
    let paint = |frame: usize, [x1, y1, x2, y2]: [u32; 4], colour: [u8; 3]| {
        let mut picture = image::open(image(frame)).unwrap().to_rgb8();
        (x1..x2).for_each(|x| (y1..y2).for_each(|y| picture[(x, y)] = Rgb(colour)));
        picture.save(image(frame)).unwrap();
    };
    paint(1, [222, 40, 240, 50], [255, 45, 45]);
    paint(2, [0, 0, 320, 180], [0, 0, 0]);
    paint(3, [222, 40, 240, 50], [255, 255, 255]);
    paint(3, [10, 10, 20, 30], [255, 255, 255]);
    GrayImage::from_fn(320, 180, |x, y| Luma([u8::from(x < 5 && y < 6)])).save(image(4)).unwrap();

    let boxes = || {
        answer(&mut within(root, "export segment --format mot --force -o boxes.csv"));
        let text = fs::read_to_string(root.join("boxes.csv")).unwrap();
        Vec::from_iter(text.lines().take(5).map(|line| line.trim_end_matches(",1.000,-1,-1,-1").to_owned()))
    };
    let painted =
        ["1,1,233,13,73,73", "2,1,223,13,83,73", "4,1,223,13,83,73", "4,2,11,11,10,20", "5,1,1,1,5,6"];
    assert_eq!(boxes(), painted);
    let fixed = answer(&mut within(root, "fix segment --label 2=face"));
    assert_eq!(fixed["objects"][1]["boxes"], json!({ "3": [10, 10, 20, 30] }));
    assert_eq!(labels(&image(3)).0[15 * 320 + 15], 2);
    assert_eq!(boxes(), painted);

    RgbImage::new(32, 18).save(image(0)).unwrap();
    refused(&mut within(root, "export segment --format mot -o other.csv"), 2, "0.png: is 32x18");
}

#[test]
fn cut_outs_keep_nothing_of_what_is_cut_away() {
    let stored = stored();
    let root = stored.path();
    answer(&mut within(root, "export segment --video FRAMES --format rgba -o cut"));
    let cut = image::open(root.join("cut/0.png")).unwrap().to_rgba8();
    assert_eq!((cut[(36, 120)].0, cut[(268, 30)][3]), ([0; 4], 255));
    answer(&mut within(root, "export segment --video FRAMES --format prores -o cut.mov"));
    let colours =
        ffmpeg("ffmpeg", "-i", &root.join("cut.mov"), "-vf format=rgb24,crop=200:180:0:0 -f rawvideo -");
    assert!(colours.iter().max().unwrap() < &4);
}

#[test]
fn a_runs_dataset_has_only_its_sure_rows_and_is_split_by_video() {
    let stored = stored();
    let root = stored.path();
    let items = root.join("list/items");
    let names = ["sure", "other", "absent", "close", "deleted"];
    for name in names {
        fs::create_dir_all(items.join(name)).unwrap();
        let trace = fs::read_to_string(root.join("segment/trace.jsonl")).unwrap();
        let video = if name == "deleted" { "/gone" } else { FRAMES };
        fs::write(items.join(name).join("trace.jsonl"), trace.replace("/data/JPEGImages/road", video))
            .unwrap();
        for file in ["result.json", "masks.jsonl"] {
            fs::copy(root.join("segment").join(file), items.join(name).join(file)).unwrap();
        }
    }
    chequer(&items.join("other"));
    edit_result(&items.join("absent"), |it| (it["status"], it["objects"]) = (json!("absent"), json!([])));
    edit_result(&items.join("close"), |it| (it["close_call"], it["confidence"]) = (json!(true), json!(0.4)));
    fs::write(root.join("list/run.json"), r#"{ "format": 1, "dataset": "list" }"#).unwrap();
    let rows = names[..4].iter().map(|name| format!("a.mp4,{name},items/{name}\n"));
    fs::write(
        root.join("list/summary.csv"),
        format!("video,text,result_folder\n{}", String::from_iter(rows)),
    )
    .unwrap();

    let output = within(root, "export list --format yolo -o yolo").output().unwrap();
    for words in ["--with-absent): absent\n", "--with-close-calls): close\n", "not in the list: deleted\n"] {
        assert!(output.status.success() && stderr(&output).contains(words), "{}", stderr(&output));
    }
    assert!(fs::read_to_string(root.join("yolo/data.yaml")).unwrap().contains("val: images/val\n"));
    for (part, video) in [("images/train", "1-"), ("images/val", "2-"), ("labels/val", "2-")] {
        let files = files_under(&root.join("yolo").join(part));
        assert_eq!(files.len(), 9);
        assert!(files.iter().all(|file| file.file_name().unwrap().to_str().unwrap().starts_with(video)));
    }
    let all = answer(&mut within(root, "export list --format yolo --with-absent --with-close-calls -o all"));
    assert_eq!(all["left_out"]["not in the list"], json!(["deleted"]));
    assert!(!all["warnings"].to_string().contains("--with"), "{all}");

    edit_result(&items.join("other"), |it| it["stopped"] = json!("out of time"));
    let warnings = answer(&mut within(root, "export list --format yolo -o stopped"))["warnings"].to_string();
    assert!(warnings.contains("stopped early, so objects may be missing: other"), "{warnings}");
}

#[test]
fn one_video_is_split_by_time_whatever_is_configured_for_pictures() {
    let stored = stored();
    let root = stored.path();
    fs::write(root.join("config.toml"), "grow = 30").unwrap();
    let export = |flags: &str| {
        let mut command = within(root, &format!("export segment --video FRAMES --format {flags}"));
        answer(command.env("REFERENT_CONFIG", "config.toml").env("REFERENT_BRIDGE", "3"))
    };
    export("yolo -o yolo");
    let mut held_out = files_under(&root.join("yolo/images/val"));
    held_out.sort();
    assert_eq!(held_out, ["7.jpg", "8.jpg"].map(|name| root.join("yolo/images/val").join(name)));
    assert_eq!(files_under(&root.join("yolo/images/train")).len(), 7);
    export("rgba -o cut");
    assert_eq!(image::open(root.join("cut/0.png")).unwrap().to_rgba8()[(210, 48)][3], 255);
}
