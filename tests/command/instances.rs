//! Every object gets its own track: drawn clips through `segment`, on the real models.

use super::signs::{Sign, draw};
use super::*;

/// Draws the `frames`, and segments `sentence`. Gives the id under each sign.
fn ids(frames: &[(bool, Vec<Sign>)], sentence: &str) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let (video, out) = (folder.path().join("frames"), folder.path().join("out"));
    draw(&video, frames);
    let result =
        answer(referent().arg("segment").arg(&video).args([sentence, "--outputs", "masks", "-o"]).arg(&out));
    let under = |(frame, (_, signs)): (usize, &(bool, Vec<Sign>))| {
        let (pixels, width) = labels(&out.join(format!("masks/{frame}.png")));
        assert!(!signs.is_empty() || pixels.iter().all(|&id| id == 0), "frame {frame} is empty");
        signs.iter().map(|&(x, y, _)| pixels[y as usize * width + x as usize]).collect()
    };
    let ids: Vec<Vec<u8>> = frames.iter().enumerate().map(under).collect();
    assert_eq!(
        result["objects"].as_array().unwrap().len(),
        usize::from(ids.concat().into_iter().max().unwrap()),
        "{ids:?}"
    );
    ids
}

#[test]
fn a_later_sentence_finds_the_same_instances_and_detects_nothing_again() {
    let folder = tempfile::tempdir().unwrap();
    let (video, cache) = (folder.path().join("frames"), folder.path().join("cache"));
    draw(&video, &[0, 1, 2].map(|step| (false, vec![(70 + 5 * step, 70, 38), (240, 80, 38)])));
    let segment = |sentence: &str| {
        let out = folder.path().join(sentence);
        let mut command = referent();
        command.env("REFERENT_LOG", "referent::pairs=trace,referent::timing=debug").env("NO_COLOR", "1");
        command.arg("segment").arg(&video).args([sentence, "--cache"]).arg(&cache).arg("-o").arg(&out);
        let log = stderr(&command.output().unwrap());
        let trace = std::fs::read_to_string(out.join("trace.jsonl")).unwrap();
        let has_both = ["0/frames/0", "0/frames/1"].iter().all(|id| trace.contains(id));
        (has_both, log.contains("graph=\"detr\""), log.contains("referent::pairs"))
    };
    assert_eq!(segment("the stop sign on the left"), (true, true, true));
    assert_eq!(segment("all road signs"), (true, false, false));
}

#[test]
fn twins_that_touch_are_two_objects_throughout() {
    let frames =
        [24, 24, 26, 36, 54].map(|apart| (false, vec![(160 - apart, 70, 38), (160 + apart, 80, 38)]));
    let ids = ids(&frames, "all stop signs");
    assert!(ids.iter().all(|pair| *pair == ids[0]) && ids[0].iter().sum::<u8>() == 3, "{ids:?}");
}

#[test]
fn a_small_mover_is_followed_beside_a_large_thing_that_stays() {
    let frames =
        [0, 1, 2, 3, 4].map(|step| (false, vec![(60, 60, 38), (150 + 30 * step, 100 - 6 * step, 11)]));
    assert_eq!(ids(&frames, "the stop sign that moves to the right"), [[0, 1]; 5]);
}

#[test]
fn an_arrival_gets_its_own_track_from_its_first_frame() {
    let signs = |arrival: &[i32]| [60].iter().chain(arrival).map(|&x| (x, 70, 38)).collect();
    let frames = [&[][..], &[], &[312], &[272], &[232]].map(|arrival| (false, signs(arrival)));
    let ids = ids(&frames, "all stop signs");
    let (first, second) = (ids[0][0], 3 - ids[0][0]);
    assert_eq!(ids, [&[first][..], &[first], &[first, second], &[first, second], &[first, second]]);
}

#[test]
fn an_object_keeps_its_id_when_it_returns_after_a_cut() {
    let shots = [(false, vec![(80, 60, 38)]), (true, vec![]), (false, vec![(220, 80, 46)])];
    let frames: Vec<_> = shots.into_iter().flat_map(|shot| vec![shot; 12]).collect();
    assert_eq!(ids(&frames, "all stop signs").concat(), [1; 24]);
}

#[test]
fn one_box_finds_the_other_things_like_it() {
    let folder = tempfile::tempdir().unwrap();
    let (video, out) = (folder.path().join("frames"), folder.path().join("out"));
    let signs = vec![(60, 60, 30), (160, 110, 30), (260, 60, 30)];
    draw(&video, &[(false, signs.clone()), (false, signs.clone())]);
    let marks = ["--box", "0:32,32,88,88", "--label", "sign", "--more-like", "-o"];
    let result = answer(referent().arg("track").arg(&video).args(marks).arg(&out));
    let (pixels, width) = labels(&out.join("masks/1.png"));
    let mut ids = Vec::from_iter(signs.iter().map(|&(x, y, _)| pixels[y as usize * width + x as usize]));
    ids.sort_unstable();
    assert!(
        ids == [1, 2, 3] && result["objects"][2]["label"] == "sign" && result["objects"][3].is_null(),
        "{result}"
    );
}
