//! Our own logic, with stand-ins for the networks that see coloured squares on black.

use std::collections::BTreeMap;

use image::{Rgb, RgbImage};

use super::ownership::{Claim, settle};
use super::*;
use crate::Result;
use crate::geometry::{Mask, Point, Rect, SoftMask, distance};
use crate::store::Floats;
use crate::vision::{Effort, Embedding, Outline};

pub const PICTURE: Size = Size::new(128, 64);
pub const RED: [u8; 3] = [250, 0, 0];
pub const BLUE: [u8; 3] = [0, 0, 250];

/// Like the real tracker, it settles on the nearest thing of its object's colour.
pub struct Squares;

pub fn blobs(picture: &RgbImage, view: Rect, colour: [u8; 3]) -> Vec<Mask> {
    Mask::from_fn_within(PICTURE, view, |x, y| picture[(x, y)].0 == colour).pieces()
}

fn outline(mask: &Mask, view: Rect) -> Outline {
    Outline { soft: SoftMask::of(mask, view, 128), quality: 0.9, token: [].into() }
}

impl Tracker for Squares {
    type Features = (RgbImage, Rect);
    type Memory = ([u8; 3], Point);

    fn is_exact(&self) -> bool {
        false
    }

    fn encode(&self, picture: &RgbImage, view: Rect) -> Result<Self::Features> {
        Ok((picture.clone(), view))
    }

    fn outlines(
        &self,
        (picture, view): &Self::Features,
        rect: Option<Rect>,
        _: &[Point],
    ) -> Result<Vec<Outline>> {
        let mask = Mask::from_fn_within(PICTURE, rect.unwrap(), |x, y| picture[(x, y)].0 != [0; 3]);
        Ok(vec![outline(&mask, *view)])
    }

    fn start(&self, (picture, _): &Self::Features, outline: &Outline, _: usize) -> Result<Self::Memory> {
        let (x, y) = outline.soft.bounds().unwrap().centre();
        Ok((picture[(x as u32, y as u32)].0, (x, y)))
    }

    fn find(
        &self,
        (picture, view): &Self::Features,
        (colour, place): &Self::Memory,
        _: Effort,
    ) -> Result<Outline> {
        let away = |blob: &Mask| distance(blob.centroid().unwrap(), *place) as u32;
        Ok(outline(
            &blobs(picture, *view, *colour).into_iter().min_by_key(away).unwrap_or(Mask::empty(PICTURE)),
            *view,
        ))
    }

    fn remember(&self, _: &Self::Features, outline: &Outline, memory: &mut Self::Memory) -> Result<()> {
        memory.1 = outline.soft.bounds().unwrap().centre();
        Ok(())
    }
}

impl Embedder for Squares {
    fn embed(&self, crop: &RgbImage) -> Result<Embedding> {
        Ok(Embedding(Floats(
            crop[(crop.width() / 2, crop.height() / 2)].0.map(|value| f32::from(value > 200)).into(),
        )))
    }

    fn same(&self, a: &Embedding, b: &Embedding) -> f32 {
        0.95 * a.cosine(b)
    }
}

fn square(x: f32, side: f32) -> Mask {
    Mask::from_fn_within(PICTURE, Rect::around((x, 32.0), side, side), |_, _| true)
}

pub struct Scene {
    folder: tempfile::TempDir,
    pub video: Video,
    pub progress: Progress,
}

impl Scene {
    /// Each thing is a colour and its place on each frame.
    pub fn of(things: &[([u8; 3], &[f32])]) -> Self {
        let (folder, progress) = (tempfile::tempdir().unwrap(), Progress::default());
        for frame in 0..things[0].1.len() {
            let mut picture = RgbImage::new(PICTURE.width, PICTURE.height);
            for (colour, places) in things {
                square(places[frame], 16.0).pixels().for_each(|at| picture[at] = Rgb(*colour));
            }
            picture.save(folder.path().join(format!("{frame}.png"))).unwrap();
        }
        Self { video: Video::open(folder.path(), &Default::default(), &progress).unwrap(), folder, progress }
    }

    pub fn models(&self) -> Models<'_, Squares> {
        Models { tracker: &Squares, embedder: &Squares, progress: &self.progress }
    }

    fn follow(&self, anchors: BTreeMap<usize, Anchor>, cuts: Vec<usize>) -> Vec<Option<u32>> {
        let frames = 0..self.video.frame_count();
        let (job, mut masks) = (
            TrackJob { frames, cuts, objects: vec![anchors], every_frame: true, awaits_returns: true },
            Vec::new(),
        );
        let mut keep = |found: Tracked| {
            masks.push(found.mask);
            Ok(())
        };
        self.models().follow(&self.video, &job, self.folder.path(), &mut keep).unwrap();
        lefts(&masks)
    }
}

pub fn lefts(masks: &[Mask]) -> Vec<Option<u32>> {
    masks.iter().map(|mask| mask.bounds().map(|bounds| bounds.x1 as u32)).collect()
}

pub fn expected(places: &[f32]) -> Vec<Option<u32>> {
    lefts(&Vec::from_iter(places.iter().map(|&x| square(x, 16.0))))
}

fn boxed(frame: usize, x: f32) -> BTreeMap<usize, Anchor> {
    [(frame, Anchor::Box(square(x, 16.0).bounds().unwrap()))].into()
}

pub const AWAY: f32 = 200.0;

#[test]
fn an_object_that_leaves_is_not_replaced_by_its_twin_and_is_found_again() {
    let own = [96.0, 110.0, 124.0, AWAY, AWAY, 124.0, 110.0];
    assert_eq!(Scene::of(&[(RED, &own), (RED, &[20.0; 7])]).follow(boxed(0, 96.0), vec![]), expected(&own));
}

#[test]
fn after_a_cut_an_object_is_followed_again_once_it_is_recognised() {
    let own = [40.0, 44.0, AWAY, AWAY, 100.0, 104.0];
    let scene = Scene::of(&[(RED, &own), (BLUE, &[AWAY, AWAY, 44.0, 44.0, AWAY, AWAY])]);
    assert_eq!(scene.follow(boxed(0, 40.0), vec![2, 4]), expected(&own));
    assert_eq!(scene.follow(boxed(5, 104.0), vec![2, 4]), expected(&own));
}

#[test]
fn masks_keep_to_their_anchors_exits_included() {
    let scene = Scene::of(&[(RED, &[20.0, 24.0, 28.0, 32.0, 36.0, 40.0, 44.0, 48.0])]);
    let anchors =
        [(0, 20.0), (2, AWAY), (5, AWAY), (7, 48.0)].map(|(frame, x)| (frame, Anchor::Mask(square(x, 16.0))));
    assert_eq!(
        scene.follow(anchors.into(), vec![]),
        expected(&[20.0, 24.0, AWAY, AWAY, AWAY, AWAY, 44.0, 48.0])
    );
}

#[test]
fn settled_masks_share_no_pixel_and_the_one_that_leapt_gives_way() {
    let claim = |id, mask: Mask, expected| Claim { id, mask, soft: None, expected, shares: &[] };
    let (here, there) = (square(40.0, 20.0), square(90.0, 20.0));
    let kept = settle(vec![claim(0, here.clone(), there), claim(1, here.clone(), here.clone())]);
    assert_eq!(kept, [Mask::empty(PICTURE), here]);
    for seed in 0..50 {
        let mask = |at: usize| crate::geometry::tests::random_mask(PICTURE, 10 * seed + at as u64);
        let kept = settle((0..4).map(|id| claim(id, mask(id), mask(id + 4))).collect());
        for (at, own) in kept.iter().enumerate() {
            assert!(
                own.without(&mask(at)).is_empty() && kept[..at].iter().all(|other| other.overlap(own) == 0)
            );
        }
    }
}

/// The frames on which the network saw a square with these `places`, in a movie of ten frames a second.
fn looked_at(places: &[f32], anchors: BTreeMap<usize, Anchor>) -> Vec<usize> {
    let scene = Scene::of(&[(RED, places)]);
    let status = std::process::Command::new("ffmpeg")
        .args("-v error -r 10 -i %d.png -c:v png movie.mov".split(' '))
        .current_dir(scene.folder.path())
        .status();
    assert!(status.unwrap().success());
    let video = Video::open(&scene.folder.path().join("movie.mov"), &Default::default(), &scene.progress);
    let (frames, objects, mut seen) = (0..places.len(), vec![anchors], Vec::new());
    let job = TrackJob { frames, cuts: Vec::new(), objects, every_frame: false, awaits_returns: true };
    let mut check = |Tracked { frame, mask, quality, .. }| {
        assert!(mask.iou(&square(places[frame], 16.0)) > 0.8, "frame {frame}");
        seen.extend(quality.map(|_| frame));
        Ok(())
    };
    scene.models().follow(&video.unwrap(), &job, scene.folder.path(), &mut check).unwrap();
    seen
}

#[test]
fn a_steady_object_needs_the_network_on_few_frames_of_a_slow_movie_and_a_blink_is_not_skipped() {
    let mut places = Vec::from_iter((0..30).map(|frame| 30.0 + frame as f32));
    let seen = looked_at(&places, boxed(0, 30.0));
    assert!(seen.len() <= 12, "{seen:?}");
    let skipped = (20..).find(|frame| !seen.contains(frame)).unwrap();
    places[skipped] = AWAY;
    assert!(looked_at(&places, boxed(0, 30.0)).len() > seen.len());
}
