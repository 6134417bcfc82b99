//! Shots.

use super::*;
use crate::media::shots;

fn cuts(video: &Video) -> Vec<usize> {
    let shots = shots(video, 0..video.frame_count(), &Progress::default(), |_, _| {}).unwrap();
    assert!(shots.iter().cloned().flatten().eq(0..video.frame_count()));
    shots[1..].iter().map(|shot| shot.start).collect()
}

#[test]
fn cuts_are_found_wherever_they_fall() {
    let workdir = Workdir::new();
    let inputs = format!("{PATTERN} -f lavfi -i smptebars=s=160x96:d=1 -f lavfi -i mandelbrot=s=160x96");
    let graph = "[0]trim=end_frame=30[a];[2]trim=end_frame=20[c];[a][1][c]concat=3";
    let video = open(&workdir.make(&format!("{inputs} -filter_complex {graph}"), "a.mp4")).unwrap();
    assert_eq!(cuts(&video), [30, 55]);
    let within = |range| shots(&video, range, &Progress::default(), |_, _| {}).unwrap();
    assert_eq!(within(29..56), [29..30, 30..55, 55..56]);
    assert_eq!(within(30..31).len(), 1);
}

#[test]
fn a_dissolve_is_cut_in_its_middle_and_a_change_of_light_is_not() {
    let workdir = Workdir::new();
    let inputs = "-f lavfi -i testsrc=s=160x96:d=3 -f lavfi -i smptehdbars=s=160x96:d=3,transpose,scale=160:96,setsar=1";
    let found = cuts(
        &open(&workdir.make(&format!("{inputs} -filter_complex xfade=duration=0.8:offset=1.6"), "a.mp4"))
            .unwrap(),
    );
    assert!(found.len() == 1 && found[0].abs_diff(50) <= 3, "{found:?}");
    let dusk = workdir.make(&format!("{PATTERN} -vf eq=brightness='-0.4*min(t,1)':eval=frame"), "b.mp4");
    assert_eq!(cuts(&open(&dusk).unwrap()), [0; 0]);
    let lamp = workdir.make(&format!("{PATTERN} -vf eq=brightness=-0.3:enable='gte(n,20)'"), "c.mp4");
    assert_eq!(cuts(&open(&lamp).unwrap()), [0; 0]);
}

#[test]
fn flashes_and_passing_occluders_are_not_cuts() {
    let workdir = Workdir::new();
    let flash = "eq=brightness=0.7:enable='between(n,20,22)+eq(n,40)'";
    let graph = format!("[0]{flash}[lit];[lit][1]overlay=x=(n-65)*40:shortest=1");
    let path =
        workdir.make(&format!("{PATTERN} -f lavfi -i color=black:200x96 -filter_complex {graph}"), "a.mp4");
    assert_eq!(cuts(&open(&path).unwrap()), [0; 0]);
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn real_single_shots_stay_whole_even_when_sparse() {
    let clips = shared("clips");
    for entry in
        ["dev/JPEGImages", "other/videos"].iter().flat_map(|folder| clips.join(folder).read_dir().unwrap())
    {
        let path = entry.unwrap().path();
        let video = open(&path).unwrap();
        assert_eq!(cuts(&video), [0; 0], "{}", path.display());
        if path.is_dir() {
            let stems: Vec<_> =
                (0..video.frame_count()).step_by(4).map(|frame| video.frame_name(frame)).collect();
            let options = VideoOptions { fps: Some(1.0), audio: None };
            let sparse = Video::open_frames(&path, &stems, &options, &Progress::default()).unwrap();
            assert_eq!(cuts(&sparse), [0; 0], "{}", path.display());
        }
    }
}
