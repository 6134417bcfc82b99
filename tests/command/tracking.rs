//! `track`, `probe`, `replay` and `cache` on drawn frames.

use super::*;

#[test]
fn two_boxes_are_followed_both_ways_into_every_output() {
    let folder = tempfile::tempdir().unwrap();
    let (out, again) = (folder.path().join("out"), folder.path().join("again"));
    let result = answer(
        referent()
            .args([
                "track",
                FRAMES,
                "--box",
                "7:164,109,203,148",
                "--box",
                "2:231,11,306,86",
                "--from",
                "0.04",
                "-o",
            ])
            .arg(&out),
    );
    assert_eq!(
        result,
        serde_json::from_slice::<Value>(&std::fs::read(out.join("result.json")).unwrap()).unwrap()
    );
    assert_eq!(
        (&result["format"], &result["status"], &result["range"]["start_frame"]),
        (&1.into(), &"found".into(), &1.into())
    );
    assert_eq!(out.join("masks").read_dir().unwrap().count(), 8);
    for frame in [1, 8] {
        let (pixels, width) = labels(&out.join(format!("masks/{frame}.png")));
        assert_eq!([pixels[128 * width + 36 + 21 * frame], pixels[30 * width + 268], pixels[0]], [1, 2, 0]);
    }
    assert!(result["objects"][0]["boxes"].get("4").is_none(), "the ball is behind the wall");
    assert_eq!(std::fs::read_to_string(out.join("masks.jsonl")).unwrap().lines().count(), 16);
    assert_eq!(answer(referent().arg("probe").arg(out.join("overlay.mp4")))["frames"], 8);
    assert_eq!(answer(referent().arg("replay").arg(&out).arg("-o").arg(again))["objects"], result["objects"]);
}

#[test]
fn points_are_followed_drawn_and_replayed_without_any_model() {
    let folder = tempfile::tempdir().unwrap();
    let [home, out, again] = ["home", "out", "again"].map(|name| folder.path().join(name));
    let command = |arguments: &[&str], out: &Path| {
        let mut command = referent();
        command.env("REFERENT_HOME", &home).args(arguments).arg("-o").arg(out);
        command
    };
    let marks = ["track", FRAMES, "--point", "2:262.5,46", "--point", "1:57,128", "--from", "0.04"];
    let result = answer(&mut command(&marks, &out));
    let (sign, ball) = (result["points"][0]["track"].as_array().unwrap(), &result["points"][1]);
    assert_eq!((&ball["id"], &ball["start_frame"], sign.len()), (&2.into(), &1.into(), 8));
    let is_still = |seen: &Value| seen[2] == true && (seen[0].as_f64().unwrap() - 262.5).abs() < 0.2;
    assert!(sign.iter().all(is_still), "{sign:?}");
    assert_eq!(ball["track"][0], serde_json::json!([57.0, 128.0, true]));
    assert_eq!(ball["track"][3][2], false, "the ball is behind the wall");
    assert!(!home.join("models").exists() && !out.join("masks").exists());

    answer(&mut command(&["probe", out.join("overlay.mp4").to_str().unwrap(), "--frames", "0"], &again));
    let [red, green, _] = image::open(again.join("00000.png")).unwrap().into_rgb8()[(57, 128)].0;
    assert!(red < 90 && green > 180, "the second point is green");
    let replayed = answer(&mut command(&["replay", out.to_str().unwrap()], &folder.path().join("replayed")));
    assert_eq!(replayed["points"], result["points"]);
}

#[test]
fn a_point_must_be_in_the_picture_and_on_a_frame() {
    let folder = tempfile::tempdir().unwrap();
    for (point, cause) in [
        ("0:320,10", "the point 0:320,10 is outside the 320x"),
        ("0:-0.5,10", "is outside"),
        ("0:nan,10", "is outside"),
        ("9:5,5", "is not on one of the frames 0 to 8"),
        ("0:5", "two pixel coordinates"),
        ("5,5", "two pixel coordinates"),
    ] {
        refused(referent().args(["track", FRAMES, "--point", point, "-o"]).arg(folder.path()), 2, cause);
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn masks_are_carried_over_the_frames_that_the_network_skips() {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join("pan.mp4");
    let mut ffmpeg = Command::new("ffmpeg");
    ffmpeg.args([
        "-v",
        "error",
        "-loop",
        "1",
        "-r",
        "30",
        "-i",
        &format!("{FRAMES}/0.png"),
        "-frames:v",
        "24",
    ]);
    assert!(
        ffmpeg
            .args(["-vf", "scale=640:360,crop=480:360:160-2*n:0,format=yuv420p"])
            .arg(&video)
            .status()
            .unwrap()
            .success()
    );
    let mut command = referent();
    command
        .arg("track")
        .arg(&video)
        .args(["--box", "0:303,23,451,171", "--to", "0.45", "--json", "-o"])
        .arg(folder.path().join("out"));
    let output = command.env("REFERENT_LOG", "referent::timing=debug").output().unwrap();
    let boxes = &serde_json::from_slice::<Value>(&output.stdout).unwrap()["objects"][0]["boxes"];
    for frame in 0..14 {
        assert!(boxes[frame.to_string()][0].as_u64().unwrap().abs_diff(304 + 2 * frame) <= 3, "{boxes}");
    }
    assert!((3..10).contains(&stderr(&output).matches("sam-attention").count()), "{}", stderr(&output));
}

#[test]
fn probe_saves_frames_by_their_number() {
    let folder = tempfile::tempdir().unwrap();
    let facts = answer(referent().args(["probe", FRAMES, "--frames", "7,0", "-o"]).arg(folder.path()));
    assert_eq!(
        [&facts["frames"], &facts["width"], &facts["duration_s"], &facts["has_audio"]],
        [&9.into(), &320.into(), &Value::Null, &false.into()]
    );
    assert_eq!(
        image::open(folder.path().join("00007.png")).unwrap(),
        image::open(format!("{FRAMES}/7.png")).unwrap()
    );
    refused(referent().args(["probe", FRAMES, "--frames", "9", "-o"]).arg(folder.path()), 2, "the last is 8");
}

#[test]
#[ignore = "takes minutes; tools/full/command runs it"]
fn a_result_is_the_same_from_an_empty_a_full_and_a_damaged_cache() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, out) = (folder.path().join("cache"), folder.path().join("out"));
    let masks = || {
        let result = answer(
            referent()
                .args(["segment", FRAMES, "the stop sign", "--to", "0.12", "--cache"])
                .arg(&cache)
                .arg("-o")
                .arg(&out),
        );
        (
            result["status"].clone(),
            result["presence"].clone(),
            std::fs::read(out.join("masks.jsonl")).unwrap(),
        )
    };
    let first = masks();
    assert_eq!((&first.0, &masks()), (&"found".into(), &first));
    files_under(&cache).iter().for_each(|entry| std::fs::write(entry, "damaged").unwrap());
    assert_eq!(masks(), first);

    let cache_command =
        |action: &str| answer(referent().args(["cache", action]).env("REFERENT_HOME", folder.path()));
    assert!(
        cache_command("list")["kinds"]
            .as_array()
            .unwrap()
            .iter()
            .any(|used| used["kind"] == "candidate-tracks")
    );
    assert_eq!(cache_command("clear")["bytes"], 0);
}
