//! The embedded agent on real footage: the demo's, and drawn motion played both ways.

use super::*;

fn frames_of(object: &Value) -> Vec<usize> {
    let mut frames: Vec<usize> =
        object["boxes"].as_object().unwrap().keys().map(|frame| frame.parse().unwrap()).collect();
    frames.sort_unstable();
    frames
}

#[test]
#[ignore = "takes minutes; tools/full/command runs it"]
fn the_demo_masks_one_of_several_cars_throughout_its_shot() {
    let folder = tempfile::tempdir().unwrap();
    let result = answer(referent().args(["demo", "-o"]).arg(folder.path()));
    assert_eq!(result["objects"].as_array().unwrap().len(), 1);
    assert_eq!(frames_of(&result["objects"][0]), Vec::from_iter(137..187));
    // The black saloon, which ends right of the middle.
    let [left, _, right, _] =
        [0, 1, 2, 3].map(|at| result["objects"][0]["boxes"]["182"][at].as_u64().unwrap());
    assert!((left..right).contains(&440) && right < 520, "{left} to {right}");
    assert!(result["runners_up"].as_array().unwrap()[..3].iter().all(|rival| rival["label"] == "car"));
    let video = result["video"]["path"].as_str().unwrap();
    assert_eq!(
        answer(referent().args(["probe", video, "--shots"]))["shots"],
        serde_json::json!([0, 30, 76, 137, 187, 242])
    );
}

#[test]
fn what_is_not_there_is_absent_unless_the_user_insists() {
    let folder = tempfile::tempdir().unwrap();
    let giraffe = |flags: &[&str]| {
        answer(
            referent()
                .args(["segment", FRAMES, "the giraffe", "--to", "0.12", "-o"])
                .arg(folder.path())
                .args(flags),
        )
    };
    let result = giraffe(&[]);
    assert!(
        result["status"] == "absent"
            && result["presence"].as_f64().unwrap() < 0.5
            && result["objects"] == serde_json::json!([])
    );
    assert!(labels(&folder.path().join("masks/0.png")).0.iter().all(|&label| label == 0));
    let forced = giraffe(&["--assume-present"]);
    assert!(forced["status"] == "found" && forced["close_call"] == true, "{forced}");
    assert!(forced["confidence"].as_f64().unwrap() <= forced["presence"].as_f64().unwrap(), "{forced}");
    assert_eq!(giraffe(&["--threshold", "0"])["status"], "found");
}

#[test]
#[ignore = "takes minutes; tools/full/command runs it"]
fn reversing_a_clip_reverses_first_and_last() {
    let folder = tempfile::tempdir().unwrap();
    let drawn = image::open(format!("{FRAMES}/0.png")).unwrap().to_rgb8();
    let frame = |moment: u32| {
        let lifts = [moment.abs_diff(2), moment.abs_diff(7)].map(|away| 40_u32.saturating_sub(20 * away));
        image::RgbImage::from_fn(320, 180, |x, y| {
            let (x_in_sign, y_in_sign) = (x % 160 + 188, (y + lifts[x as usize / 160]).wrapping_sub(50));
            let is_sign = x_in_sign.abs_diff(268).pow(2) + y_in_sign.abs_diff(48).min(99).pow(2) < 38 * 38;
            if is_sign { drawn[(x_in_sign, y_in_sign)] } else { drawn[(0, y)] }
        })
    };
    for (name, is_reversed) in [("forwards", false), ("backwards", true)] {
        let frames = folder.path().join(name);
        std::fs::create_dir(&frames).unwrap();
        (0..10).for_each(|at| {
            frame(if is_reversed { 9 - at } else { at }).save(frames.join(format!("{at}.png"))).unwrap()
        });
        for (order, is_left) in [("first", !is_reversed), ("last", is_reversed)] {
            let result = answer(
                referent()
                    .arg("segment")
                    .arg(&frames)
                    .arg(format!("the stop sign that jumps {order}"))
                    .arg("-o")
                    .arg(folder.path().join("out")),
            );
            assert_eq!(
                result["objects"][0]["boxes"]["0"][0].as_u64().unwrap() < 160,
                is_left,
                "{name}, {order}: {result}"
            );
            assert_eq!(result["runners_up"][0]["reason"], format!("It fits this less well: jumps {order}."));
        }
    }
}
