//! `fix` and `export` on drawn frames.

use serde_json::json;

use super::*;

const SIGN: &str = "0:231,11,306,86";
const BALL: &str = "0:17,109,56,148";

fn on(verb: &str, out: &Path, flags: &str) -> Command {
    let mut command = referent();
    command.arg(verb).arg(out).args(flags.split(' '));
    command
}

fn tracked(video: impl AsRef<Path>, boxes: &[&str], out: &Path) -> Value {
    let mut command = referent();
    command.arg("track").arg(video.as_ref()).args(boxes.iter().flat_map(|given| ["--box", given]));
    answer(command.args(["--to", "0.12", "-o"]).arg(out))
}

pub fn lines(path: &Path) -> Vec<Value> {
    std::fs::read_to_string(path).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The ids at the sign and at the ball on a frame.
fn ids(out: &Path, frame: usize) -> [u8; 2] {
    let (pixels, width) = labels(&out.join(format!("masks/{frame}.png")));
    [pixels[20 * width + 268], pixels[128 * width + 36 + 21 * frame]]
}

#[test]
fn fixes_accumulate_touch_only_their_objects_and_replay() {
    let folder = tempfile::tempdir().unwrap();
    let out = &folder.path().join("out");
    tracked(FRAMES, &[SIGN], out);
    let masks_of =
        |id: u8| Vec::from_iter(lines(&out.join("masks.jsonl")).into_iter().filter(|row| row["id"] == id));
    let (sign, trace) = (masks_of(1), lines(&out.join("trace.jsonl")));
    let fix = |flags: &str| answer(&mut on("fix", out, flags));

    fix(&format!("--box {BALL}"));
    assert_eq!((ids(out, 2), masks_of(1)), ([1, 2], sign));
    let longer = lines(&out.join("trace.jsonl"));
    let (kept, added) = longer.split_at(trace.len());
    assert_eq!((kept, &added[0]["tool"]), (&trace[..], &json!("fix")));
    assert_eq!(Vec::from_iter(added.iter().map(|line| &line["type"])), ["action", "observation", "end"]);

    let result = fix("--drop 1 --include 2=1:268,20");
    assert_eq!((&result["objects"][0]["id"], [ids(out, 1), ids(out, 2)]), (&json!(2), [[2, 2]; 2]));
    fix("--exclude 2=1:57,128");
    assert_eq!([0, 1, 2].map(|frame| ids(out, frame)), [[0, 2], [2, 0], [2, 0]], "frame 0 has its own mark");
    answer(on("replay", out, "-o").arg(folder.path().join("again")));

    let before = std::fs::read(out.join("result.json")).unwrap();
    for (flags, cause) in [
        ("--json", "required"),
        ("--drop 1", "has no object 1"),
        ("--add 1", "has no candidate 1"),
        ("--pick 2", "such as 1=3"),
        ("--box 2=3:1,1,9,9", "frames 0 to 2"),
        ("--include 2=0:320,5", "outside the 320x180"),
        ("--exclude 2=0:nan,5", "outside"),
        ("--drop 2 --include 2=0:5,5", "both dropped and corrected"),
        (&format!("--drop 2 --video {FRAMES}/0.png"), "0.png"),
    ] {
        refused(&mut on("fix", out, flags), 2, cause);
    }
    refused(
        on("fix", out, "--include 2=0:5,5").env("ORT_DYLIB_PATH", out.join("result.json")),
        1,
        "cannot load",
    );
    assert_eq!(std::fs::read(out.join("result.json")).unwrap(), before);
    assert_eq!(fix("--drop 2")["status"], "absent");
}

#[test]
fn another_candidate_can_be_picked_and_the_first_added_back() {
    let folder = tempfile::tempdir().unwrap();
    let (frames, out) = (folder.path().join("frames"), &folder.path().join("out"));
    let drawn = image::open(format!("{FRAMES}/0.png")).unwrap().to_rgb8();
    let twins = image::RgbImage::from_fn(320, 180, |x, y| {
        drawn[(if y < 100 && x % 160 > 40 { x % 160 + 160 } else { 0 }, y)]
    });
    std::fs::create_dir(&frames).unwrap();
    (0..2).for_each(|frame| twins.save(frames.join(format!("{frame}.png"))).unwrap());
    let first =
        answer(referent().arg("segment").arg(&frames).args(["the stop sign on the left", "-o"]).arg(out));
    let (left, right) = (&first["objects"][0]["candidate"], &first["runners_up"][0]["candidate"]);
    let is_left =
        |result: &Value, object: usize| result["objects"][object]["boxes"]["1"][0].as_u64().unwrap() < 160;

    let picked = answer(&mut on("fix", out, &format!("--pick 1={right}")));
    assert!(is_left(&first, 0) && !is_left(&picked, 0), "{picked}");
    assert!(picked["runners_up"].as_array().unwrap().iter().any(|other| other["candidate"] == *left));
    refused(&mut on("fix", out, &format!("--add {right}")), 2, "already an object");
    let both = answer(&mut on("fix", out, &format!("--add {left}")));
    assert!(
        is_left(&both, 1) && both["objects"][0] == picked["objects"][0] && both["usage"] == first["usage"]
    );
}

#[test]
fn a_click_beside_a_pick_reaches_the_whole_shot() {
    let stored = stored::stored();
    let out = &stored.path().join("segment");
    let result = answer(on("fix", out, "--pick 1=1 --include 1=0:268,110 --force --video").arg(FRAMES));
    for frame in 0..9 {
        let bottom = result["objects"][0]["boxes"][frame.to_string()][3].as_u64().unwrap();
        assert!(bottom > 110, "the sign lacks its post on frame {frame}: {result}");
    }
}

pub fn ffmpeg(program: &str, before: &str, path: &Path, after: &str) -> Vec<u8> {
    let output = Command::new(program)
        .args(["-v", "error"])
        .args(before.split(' '))
        .arg(path)
        .args(after.split_whitespace())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", stderr(&output));
    output.stdout
}

#[test]
fn exports_hold_the_masks_with_the_sources_size_and_timing() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let uneven =
        format!("-i {FRAMES}/%d.png -frames:v 3 -vf crop=319:179:0:0,setpts=N*N -fps_mode vfr -c:v png");
    ffmpeg("ffmpeg", &uneven, &at("in.mov"), "");
    let result = answer(
        referent().arg("track").arg(at("in.mov")).args(["--box", SIGN, "--box", BALL, "-o"]).arg(at("out")),
    );
    let export = |flags: &str, name: &str| {
        let mut command = on("export", &at("out"), &format!("--format {flags} -o"));
        command.arg(at(name));
        command
    };
    let [x1, y1, x2, y2]: [u32; 4] =
        serde_json::from_value(result["objects"][1]["boxes"]["2"].clone()).unwrap();

    answer(&mut export("coco", "new/coco.json"));
    let coco: Value = serde_json::from_slice(&std::fs::read(at("new/coco.json")).unwrap()).unwrap();
    let last = &coco["annotations"][5];
    assert_eq!(last["segmentation"], lines(&at("out/masks.jsonl"))[5]["rle"]);
    assert_eq!(
        json!([last["bbox"], last["track_id"], last["image_id"]]),
        json!([[x1, y1, x2 - x1, y2 - y1], 2, 2])
    );
    assert_eq!(
        (&coco["images"][2]["width"], &last["category_id"]),
        (&json!(319), &coco["categories"][0]["id"])
    );

    answer(&mut export("mot --objects 2", "mot.csv"));
    let mot = std::fs::read_to_string(at("mot.csv")).unwrap();
    assert!(
        mot.lines().nth(2).unwrap().starts_with(&format!("3,2,{},{},{},", x1 + 1, y1 + 1, x2 - x1)),
        "{mot}"
    );

    answer(&mut export("rgba --objects 1", "cut"));
    let (cut, drawn) = (
        image::open(at("cut/00002.png")).unwrap().to_rgba8(),
        image::open(format!("{FRAMES}/2.png")).unwrap().to_rgba8(),
    );
    assert_eq!((cut[(268, 20)], cut[(78, 128)][3]), (drawn[(268, 20)], 0));
    assert!(cut.pixels().filter(|pixel| (30..225).contains(&pixel[3])).count() > 200, "the edge is soft");
    assert!(std::fs::read_to_string(at("cut/times.csv")).unwrap().contains("00001.png,0.040000,0.120000"));

    for (flags, name, channel) in
        [("matte", "matte.mp4", 0), ("matte", "matte.MOV", 0), ("prores", "cut.mov", 3)]
    {
        answer(&mut export(flags, name));
        let times = ffmpeg("ffprobe", "-of csv=p=0 -show_entries packet=pts_time", &at(name), "");
        assert_eq!(String::from_utf8(times).unwrap(), "0.000000\n0.040000\n0.160000\n", "{name}");
        let pixels =
            ffmpeg("ffmpeg", "-i", &at(name), "-frames:v 1 -vf format=rgba,crop=319:179:0:0 -f rawvideo -");
        let pixel = |x: usize, y: usize| &pixels[4 * (319 * y + x)..][..4];
        assert!(pixel(268, 40)[channel] > 250 && pixel(150, 20)[channel] < 5, "{name}");
        assert!(
            channel == 0
                || pixel(268, 20)
                    .iter()
                    .zip(drawn[(268, 20)].0)
                    .all(|(ours, theirs)| ours.abs_diff(theirs) < 6)
        );
    }
    assert_eq!(
        ffmpeg("ffprobe", "-of csv=p=0 -show_entries stream=profile,width", &at("cut.mov"), ""),
        b"4444,319\n"
    );

    for (flags, name, cause) in [
        ("mot", "mot.csv", "--force replaces it"),
        ("prores --force", "in.mov", "would change"),
        ("mot", "out/mot.csv", "would change"),
        ("rgba --force", "cut", "new or empty folder"),
        ("prores", "cut.mp4", "must end in .mov"),
        ("mot --objects 3", "other.csv", "has no object 3"),
        ("matte --feather nan", "other.mp4", "--feather"),
    ] {
        refused(&mut export(flags, name), 2, cause);
    }
    std::fs::write(at("out/masks.jsonl"), "").unwrap();
    refused(&mut export("mot --force", "mot.csv"), 2, "lacks the mask of object 1 on frame 0");
    assert_eq!(std::fs::read_to_string(at("mot.csv")).unwrap(), mot);
}

#[test]
fn no_frame_of_a_redacted_video_keeps_the_objects_detail() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let with_tone =
        format!("-i {FRAMES}/%d.png -f lavfi -i sine=440:d=0.24:r=48000 -t 0.24 -c:v png -c:a pcm_s16le");
    ffmpeg("ffmpeg", &with_tone, &at("in.mov"), "");
    let result = answer(referent().arg("track").arg(at("in.mov")).args(["--box", SIGN, "-o"]).arg(at("out")));
    // As if the tracker had lost the sign for two frames.
    let mut rows = lines(&at("out/masks.jsonl"));
    (2..4).for_each(|frame| rows[frame]["rle"]["counts"] = json!([320 * 180]));
    std::fs::write(at("out/masks.jsonl"), String::from_iter(rows.iter().map(|row| format!("{row}\n"))))
        .unwrap();

    let export = |flags: &str, name: &str| {
        answer(on("export", &at("out"), &format!("--format {flags} -o")).arg(at(name)))
    };
    let grey = |name: &str| ffmpeg("ffmpeg", "-i", &at(name), "-vf format=gray -f rawvideo -");
    let source = grey("in.mov");
    // On each frame, how much of the source's fine detail is left around the sign's letters: the slope of
    // the copy's second differences on the source's.
    let detail = |name: &str| {
        let copy = grey(name);
        assert_eq!(copy.len(), source.len(), "{name}");
        Vec::from_iter((0..6).map(|frame| {
            let [x1, y1, x2, y2]: [usize; 4] =
                serde_json::from_value(result["objects"][0]["boxes"][frame.to_string()].clone()).unwrap();
            let inside =
                (y1 + 12..y2 - 12).flat_map(|y| (x1 + 12..x2 - 12).map(move |x| (frame * 180 + y) * 320 + x));
            let bend = |all: &[u8], at: usize| {
                2.0 * f64::from(all[at]) - f64::from(all[at - 2]) - f64::from(all[at + 2])
            };
            let with =
                |other: &[u8]| inside.clone().map(|at| bend(&source, at) * bend(other, at)).sum::<f64>();
            with(&copy) / with(&source)
        }))
    };
    for (flags, name, clear) in [
        ("blur", "blur.mp4", 0..0),
        ("pixelate", "pixels.mov", 0..0),
        ("blur --bridge 0", "gaps.mp4", 2..4),
        ("blur --invert --bridge 2", "inverse.mp4", 0..6),
    ] {
        export(flags, name);
        let left = detail(name);
        assert!(
            (0..6).all(|at| if clear.contains(&at) { left[at] > 0.8 } else { left[at].abs() < 0.05 }),
            "{name} {left:?}"
        );
    }
    let change_at_ball = |name: &str| {
        let (copy, row) = (grey(name), 128 * 320..128 * 320 + 80);
        row.map(|at| copy[at].abs_diff(source[at])).max().unwrap()
    };
    assert!(change_at_ball("blur.mp4") < 16 && change_at_ball("inverse.mp4") > 16);

    let times = |name: &str| {
        ffmpeg(
            "ffprobe",
            "-of csv=p=0 -select_streams v -show_entries packet=pts_time,duration_time",
            &at(name),
            "",
        )
    };
    assert_eq!(times("blur.mp4"), times("in.mov"));
    let [ours, theirs] = ["blur.mp4", "in.mov"].map(|name| {
        let bytes = ffmpeg("ffmpeg", "-i", &at(name), "-ac 1 -f f32le -");
        Vec::from_iter(bytes.chunks(4).map(|sample| f32::from_le_bytes(sample.try_into().unwrap())))
    });
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    // AAC is decoded in whole blocks.
    assert!(ours.len().abs_diff(theirs.len()) < 1024, "{} {}", ours.len(), theirs.len());
    assert!(dot(&ours, &theirs) > 0.98 * (dot(&ours, &ours) * dot(&theirs, &theirs)).sqrt());

    export("blur --no-audio", "silent.mp4");
    assert_eq!(
        ffmpeg("ffprobe", "-of csv=p=0 -show_entries stream=codec_type", &at("silent.mp4"), ""),
        b"video\n"
    );

    let white = |flags: &str, name: &str| {
        export(&format!("matte --feather 0{flags}"), name);
        grey(name)[..320 * 180].iter().filter(|&&value| value > 128).count()
    };
    let (plain, grown) = (white("", "plain.mov"), white(" --grow 5", "grown.mov"));
    assert!((plain + 1000..plain + 1600).contains(&grown), "{plain} {grown}");
    assert_eq!(white(" --grow 5 --invert", "rest.mov"), 320 * 180 - grown);
}

#[test]
fn track_names_all_its_boxes_or_each() {
    let folder = tempfile::tempdir().unwrap();
    let track = |labels: &[&str]| {
        let mut command = referent();
        command
            .args(["track", FRAMES, "--box", SIGN, "--box", BALL, "--to", "0.04", "-o"])
            .arg(folder.path());
        command.args(labels.iter().flat_map(|label| ["--label", label]));
        command
    };
    for (labels, named) in [(&["toy"][..], ["toy", "toy"]), (&["sign", "ball"], ["sign", "ball"])] {
        let result = answer(&mut track(labels));
        assert!([0, 1].iter().all(|&at| result["objects"][at]["label"] == named[at]), "{result}");
    }
    refused(&mut track(&["sign", "ball", "kite"]), 2, "label");
}

#[test]
fn named_objects_are_exported_as_datasets_with_their_images() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    tracked(FRAMES, &[SIGN], &at("out"));
    refused(&mut on("fix", &at("out"), "--label ball"), 2, "nothing is added");
    refused(&mut on("fix", &at("out"), "--label 2=ball"), 2, "has no object 2");
    refused(&mut on("fix", &at("out"), "--label 1="), 2, "one line");
    answer(&mut on("fix", &at("out"), &format!("--box {BALL} --label balls --label 1=no:\"x\"")));
    let export = |source: &str, flags: &str, name: &str| {
        let mut command = on("export", &at(source), &format!("--format {flags} -o"));
        command.arg(at(name));
        command
    };
    let text = |name: &str| std::fs::read_to_string(at(name)).unwrap();
    let classes = |name: &str| String::from_iter(text(name).lines().map(|line| &line[..1]));

    answer(&mut export("out", "yolo --every 2", "yolo"));
    assert!(text("yolo/data.yaml").contains(r#"names: ["balls", "no:\U00000022x\U00000022"]"#));
    assert_eq!((files_under(&at("yolo")).len(), classes("yolo/labels/val/2.txt")), (5, "10".into()));
    assert_eq!(image::image_dimensions(at("yolo/images/val/2.jpg")).unwrap(), (320, 180));
    answer(&mut export("out", "coco --images --every 2", "coco"));
    let coco: Value = serde_json::from_str(&text("coco/annotations/instances_default.json")).unwrap();
    assert_eq!(
        json!([coco["images"][1]["file_name"], coco["annotations"][3]["image_id"]]),
        json!(["2.jpg", 2])
    );
    assert!(at("coco/images/default/2.jpg").exists());

    // Two items of one video that both have the sign, and one that failed.
    std::fs::create_dir_all(at("run/items/failed")).unwrap();
    std::fs::write(at("run/run.json"), r#"{ "format": 1, "dataset": "list" }"#).unwrap();
    tracked(FRAMES, &[SIGN], &at("run/items/a"));
    std::fs::rename(at("out"), at("run/items/b")).unwrap();
    let warnings = &answer(&mut export("run", "yolo", "all"))["warnings"];
    assert!(warnings[0].as_str().unwrap().contains("without masks: failed"));
    assert_eq!((files_under(&at("all")).len(), classes("all/labels/train/1-frames-1.txt")), (7, "20".into()));

    for (source, flags, cause) in [
        ("run", "coco", "with --images"),
        ("run", "yolo --objects 1", "one result"),
        ("run/items/a", "yolo --every 0", "at least 1"),
        ("run/items/a", "yolo --grow 2", "for pictures"),
        ("run/items/a", "blur --every 2", "for coco and yolo"),
        ("run/items/a", "blur", ".mp4 or .mov"),
    ] {
        refused(&mut export(source, flags, "other"), 2, cause);
    }
    refused(&mut export("run", "yolo --force", "all"), 2, "new or empty folder");
}
