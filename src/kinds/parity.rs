//! Each network on its real weights, against outputs of transformers that `tools/bench/references.py` wrote.

use std::path::{Path, PathBuf};

use image::RgbImage;
use serde_json::{Value, from_value};

use super::Sentences;
use crate::geometry::{Mask, Rect, Rle, mean};
use crate::instances::Networks;
use crate::media::Video;
use crate::progress::Progress;
use crate::runtime::Runtime;
use crate::store::{Cache, Floats};
use crate::tracking::{Anchor, TrackJob};
use crate::vision::{Detector, Detr, Dino, Embedder, Embedding, Preset, Siglip, Weights};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/references")
}

fn reference(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(folder().join(format!("{name}.json"))).unwrap()).unwrap()
}

fn picture() -> RgbImage {
    image::open(folder().join("frames/0.png")).unwrap().to_rgb8()
}

/// The IoU with the peer on each frame, for a ball boxed on frame `marked`.
fn agreement(runtime: &Runtime, weights: &str, preset: Preset, marked: usize) -> Vec<f64> {
    let (reference, progress) = (reference("sam"), Progress::default());
    let expected: Vec<Mask> = from_value::<Vec<Rle>>(reference["masks"].clone())
        .unwrap()
        .iter()
        .map(|rle| rle.decode().unwrap())
        .collect();
    assert!(expected.iter().any(Mask::is_empty), "the reference must hold an occlusion");
    let rect = if marked == 0 {
        from_value(reference["box"].clone()).unwrap()
    } else {
        expected[marked].bounds().unwrap()
    };
    let video = Video::open(&folder().join("frames"), &Default::default(), &progress).unwrap();
    let objects = vec![[(marked, Anchor::Box(rect))].into()];
    let job = TrackJob {
        frames: 0..expected.len(),
        cuts: Vec::new(),
        objects,
        every_frame: true,
        awaits_returns: true,
    };
    let mut agreement = vec![f64::NAN; expected.len()];
    Networks::new(runtime, &Cache::off(), (Weights::named(weights), preset))
        .unwrap()
        .follow(&video, &job, &std::env::temp_dir(), &mut |found| {
            agreement[found.frame] = found.mask.iou(&expected[found.frame]);
            Ok(())
        })
        .unwrap();
    agreement
}

#[test]
fn the_exact_tracker_gives_the_peers_masks_through_an_occlusion() {
    let agreement = agreement(&Runtime::for_tests(), "tiny", Preset::Exact, 0);
    assert!(agreement.iter().all(|&iou| iou >= 0.98), "{agreement:?}");
}

#[test]
fn the_fast_tracker_finds_the_ball_again_after_the_wall_in_either_direction() {
    for marked in [0, 8] {
        let agreement = agreement(&Runtime::for_tests(), "tiny", Preset::Fast, marked);
        // On frames 3 and 5 the wall hides half of the ball, and on 4 all of it.
        let mut in_the_open = agreement[..3].iter().chain(&agreement[6..]);
        assert!(in_the_open.all(|&iou| iou >= 0.88), "from frame {marked}: {agreement:?}");
        assert!(agreement[3..6].iter().all(|&iou| iou >= 0.75), "from frame {marked}: {agreement:?}");
    }
}

fn check_detr(runtime: &Runtime, least_iou: f32, tolerance: f64) {
    let (found, reference) = (
        Detr::new(runtime, &Cache::off()).detect(&picture(), Rect::new(0.0, 0.0, 320.0, 180.0)).unwrap(),
        reference("detr"),
    );
    let confident = found.iter().filter(|found| found.confidence * found.labels.certainty() > 0.5).count();
    assert!(confident > 0 && confident == reference.as_array().unwrap().len(), "{found:?}");
    for expected in reference.as_array().unwrap() {
        let rect: Rect = from_value(expected["box"].clone()).unwrap();
        let same = found.iter().find(|found| found.rect.iou(rect) > least_iou).expect("a like box");
        // The reference has COCO's id for it.
        assert!(expected["class"] == 13 && same.labels.probability("road sign") > 0.5);
        let error =
            f64::from(same.confidence * same.labels.certainty()) - expected["score"].as_f64().unwrap();
        assert!(error.abs() < tolerance, "{error}");
    }
}

#[test]
fn detr_finds_the_peers_boxes() {
    check_detr(&Runtime::for_tests(), 0.97, 0.03);
}

fn check_dino(runtime: &Runtime, least_cosine: f32) {
    let seen = Dino::new(runtime, &Cache::off()).embed(&picture()).unwrap();
    let cosine = seen.cosine(&Embedding(Floats(from_value(reference("dino")).unwrap())));
    assert!(cosine > least_cosine, "{cosine}");
}

#[test]
fn dino_gives_the_peers_embedding() {
    // As for SigLIP 2, flat colours are the worst case for 8 bits.
    check_dino(&Runtime::for_tests(), 0.96);
}

#[test]
fn minilm_gives_the_peers_states() {
    let words = ["the", "drowsy", "wombat"].map(String::from);
    let states = Sentences::new(&Runtime::for_tests(), Default::default()).states(&words).unwrap();
    let theirs: Vec<f32> = from_value(reference("minilm")).unwrap();
    let error = mean(states.row(3).iter().zip(theirs).map(|(ours, theirs)| (ours - theirs).abs())).unwrap();
    assert!(error < 0.002, "{error}");
}

fn check_siglip(runtime: &Runtime, least_cosine: f32) {
    let (embedder, reference) = (Siglip::new(runtime, &Cache::off()), reference("siglip"));
    let stored = |values: &Value| Embedding(Floats(from_value(values.clone()).unwrap()));
    let seen = embedder.picture(&picture()).unwrap();
    assert!(
        seen.cosine(&stored(&reference["picture"])) > least_cosine,
        "{}",
        seen.cosine(&stored(&reference["picture"]))
    );
    for ((text, expected), logit) in
        reference["texts"].as_object().unwrap().iter().zip(reference["logits"].as_array().unwrap())
    {
        let read = embedder.text(text).unwrap();
        assert!(read.cosine(&stored(expected)) > 0.995, "{text}");
        assert!(
            (f64::from(seen.logit(&read)) - logit.as_f64().unwrap()).abs() < 0.8,
            "{text}: {}",
            seen.logit(&read)
        );
    }
}

#[test]
fn siglip_gives_the_peers_embeddings() {
    let runtime = Runtime::for_tests();
    // Flat colours are the worst case for 8-bit products: photographs give 0.995.
    check_siglip(&runtime, 0.97);
    let value = |name: &str| runtime.checkpoint(Siglip::MODEL).unwrap().values(name, 1).unwrap()[0];
    assert!(
        (value("logit_scale").exp() - Siglip::CALIBRATION.0).abs() < 1e-3
            && value("logit_bias") == Siglip::CALIBRATION.1
    );
}

/// `tolerance` is a share of how much the patches differ among themselves.
fn check_patches(runtime: &Runtime, tolerance: f32) {
    let (embedder, reference) = (Siglip::new(runtime, &Cache::off()), reference("siglip"));
    let text = embedder.text(reference["texts"].as_object().unwrap().keys().next().unwrap()).unwrap();
    let expected: Vec<f32> = from_value(reference["patch_cosines"].clone()).unwrap();
    let patches = embedder.patches(&picture()).unwrap();
    assert_eq!(patches.len(), expected.len());
    let (errors, middle) = (patches.iter().zip(&expected), mean(expected.iter().copied()).unwrap());
    let error = mean(errors.map(|(patch, expected)| (patch.cosine(&text) - expected).abs())).unwrap();
    let spread = mean(expected.iter().map(|expected| (expected - middle).abs())).unwrap();
    assert!(error < tolerance * spread, "{error} against a spread of {spread}");
}

#[test]
fn siglip_gives_the_peers_view_of_each_patch() {
    // The 8-bit tower costs up to a third. The test of the 16-bit graphs holds the same head to far less.
    check_patches(&Runtime::for_tests(), 0.5);
}

#[test]
#[ignore = "slow on a CPU; tools/full/graphs runs it"]
fn the_graphs_for_cuda_compute_the_same_on_a_cpu() {
    let runtime = Runtime { cuda_graphs: true, ..Runtime::for_tests() };
    check_detr(&runtime, 0.97, 0.03);
    check_dino(&runtime, 0.995);
    check_siglip(&runtime, 0.999);
    check_patches(&runtime, 0.05);
    assert!(agreement(&runtime, "tiny", Preset::Fast, 0).iter().sum::<f64>() / 9.0 >= 0.88);
}

#[test]
#[ignore = "fetches 1.4 GB; tools/full/trackers runs it"]
fn the_larger_sizes_follow_the_ball_too() {
    let runtime = Runtime::for_tests();
    let own = runtime.store.folder().join("sam2.1-small");
    for weights in ["small", "base-plus", "large", own.to_str().unwrap()] {
        // The reference is of `tiny`, with which the peer's other sizes agree to 0.99 on this clip.
        let exact = agreement(&runtime, weights, Preset::Exact, 0);
        assert!(exact.iter().all(|&iou| iou >= 0.97), "{weights}: {exact:?}");
        let mut fast = agreement(&runtime, weights, Preset::Fast, 0);
        if weights == "large" {
            // It is slow to find the ball after the wall: see docs/tracker.md.
            fast.drain(5..8);
        }
        assert!(fast.iter().all(|&iou| iou >= 0.88), "{weights}: {fast:?}");
    }
}
