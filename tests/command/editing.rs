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

fn lines(path: &Path) -> Vec<Value> {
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

fn ffmpeg(program: &str, before: &str, path: &Path, after: &str) -> Vec<u8> {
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
