//! Faces and plates on the demo's footage, with the real detectors.

use crate::runtime::Runtime;
use crate::tasks::{Engine, Job, Machine, Output, Servers, Settings};

/// Whether each of some points on a `frame` of the demo lies in the box of an object that lasts for three frames.
fn hidden<const N: usize>(sentence: &str, frame: usize, points: [[u32; 2]; N]) -> [bool; N] {
    let (folder, video) = (tempfile::tempdir().unwrap(), Runtime::for_tests().store.demo_video().unwrap());
    let [from_s, to_s] = [frame, frame + 3].map(|frame| Some(frame as f64 / 25.0));
    let job = Job { from_s, to_s, outputs: vec![Output::Rle], ..Job::new(video, folder.path()) };
    let engine = Engine::new(Settings::default(), &Servers::default(), &Machine::default()).unwrap();
    let objects = engine.segment(&job, sentence).unwrap().objects;
    points.map(|[x, y]| {
        let mut boxes =
            objects.iter().filter(|object| object.boxes.len() == 3).map(|object| object.boxes[&frame]);
        boxes.any(|[x1, y1, x2, y2]| (x1..x2).contains(&x) && (y1..y2).contains(&y))
    })
}

#[test]
fn a_face_in_shadow_or_in_profile_is_masked_and_the_chest_below_it_is_not() {
    assert_eq!(hidden("all faces", 32, [[317, 54], [300, 170]]), [true, false]);
    assert_eq!(hidden("everyone's faces", 80, [[433, 76], [455, 140]]), [true, false]);
}

#[test]
fn a_small_plate_is_masked_and_the_roof_above_it_is_not() {
    assert_eq!(hidden("all licence plates", 160, [[335, 146], [365, 105]]), [true, false]);
}
