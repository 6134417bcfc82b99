//! The table's own logic, with stand-ins for the networks that see coloured squares on black.

use image::RgbImage;

use super::association::{Association, Colours, Weights};
use super::detection::{Scan, Scanner, tiles};
use super::following::{failing, mend};
use super::linking::{Appearance, Piece, link};
use super::track::Track;
use super::window::{Flow, Window, pictures, sample};
use crate::Result;
use crate::geometry::{Affine, Rect, Size};
use crate::tracking::Picture;
use crate::tracking::tests::{AWAY, BLUE, PICTURE, RED, Scene, Squares, blobs, expected, lefts};
use crate::vision::{Detection, Detector, Embedder, Labels};

/// It is blind to what lies right of `reach`, and gives the first of two nouns this `certainty`.
struct Blobs {
    reach: f32,
    certainty: f32,
}

const PERFECT: Blobs = Blobs { reach: 1e3, certainty: 1.0 };

impl Detector for Blobs {
    fn identity(&self) -> Result<String> {
        Ok("blobs".into())
    }

    fn names(&self) -> Vec<&'static str> {
        vec!["box", "crate"]
    }

    fn detect(&self, picture: &RgbImage, view: Rect) -> Result<Vec<Detection>> {
        let labels = Labels::of(self.names().into_iter().zip([self.certainty, 1.0 - self.certainty]));
        let boxes = [RED, BLUE]
            .into_iter()
            .flat_map(|colour| blobs(picture, view, colour))
            .filter_map(|blob| blob.bounds());
        let seen = boxes.filter(|rect| rect.x1 < self.reach);
        Ok(seen.map(|rect| Detection { rect, confidence: 0.95, labels: labels.clone() }).collect())
    }
}

fn scan(scene: &Scene, frames: std::ops::Range<usize>, detector: &Blobs) -> (Window, Scan) {
    let (window, weights) =
        (Window::new(&scene.video, frames.clone(), frames.collect()), Weights::open().unwrap());
    let scanner = Scanner {
        detector,
        weights: &weights,
        progress: &scene.progress,
        video: &scene.video,
        window: &window,
    };
    let scan = scanner.whole_frames().unwrap();
    (window, scan)
}

fn places(window: &Window, track: &Track) -> Vec<Option<u32>> {
    lefts(&Vec::from_iter(track.samples(&window.frames, PICTURE).into_iter().map(|sample| sample.mask)))
}

#[test]
fn a_late_arrival_gets_a_track_from_its_first_frame_and_needs_no_mending() {
    let (first, late) = ([20.0; 9], [AWAY, AWAY, AWAY, 124.0, 118.0, 110.0, 100.0, 90.0, 80.0]);
    let (window, Scan { tracks, .. }) = scan(&Scene::of(&[(RED, &first), (RED, &late)]), 0..9, &PERFECT);
    assert_eq!(
        Vec::from_iter(tracks.iter().map(|track| places(&window, track))),
        [expected(&first), expected(&late)]
    );
    assert!(failing(&tracks, &window).is_empty());
}

#[test]
fn twins_that_pass_each_other_and_miss_a_detection_keep_their_tracks() {
    let (weights, image) = (Weights::open().unwrap(), std::sync::Arc::new(RgbImage::new(400, 100)));
    let mut association = Association::new(&weights);
    let rect = |twin: usize, frame: usize| {
        let along = 130.0 + 12.0 * frame as f32;
        Rect::around(([along, 400.0 - along][twin], 50.0), 30.0, 60.0)
    };
    for frame in 0..12 {
        let seen = (0..2).filter(|&twin| (twin, frame) != (1, 6));
        let labels = Labels::of([("box", 1.0)].into_iter());
        let detections =
            seen.map(|twin| Detection { rect: rect(twin, frame), confidence: 0.95, labels: labels.clone() });
        let picture = Picture { frame, time_s: frame as f32 / 4.0, image: image.clone() };
        association.advance(&picture, Affine::IDENTITY, &Vec::from_iter(detections));
    }
    let tracks = association.finish(&Vec::from_iter(0..12));
    assert_eq!(tracks.len(), 2);
    for track in tracks {
        let twin = usize::from(track.sightings[&0].rect.x1 > 200.0);
        assert!((0..12).all(|frame| track.sightings[&frame].rect.iou(rect(twin, frame)) > 0.99));
    }
}

#[test]
fn sam_follows_what_the_detector_loses_or_has_no_steady_name_for() {
    let own = [20.0, 28.0, 36.0, 44.0, 52.0, 60.0, 68.0, 76.0];
    let scene = Scene::of(&[(RED, &own)]);
    for detector in [Blobs { reach: 40.0, ..PERFECT }, Blobs { certainty: 0.6, ..PERFECT }] {
        let (window, Scan { tracks, .. }) = scan(&scene, 0..8, &detector);
        assert_eq!(failing(&tracks, &window), [0]);
        let mended = mend(&scene.models(), &scene.video, &window, &tracks).unwrap().swap_remove(0).unwrap();
        assert_eq!(places(&window, &mended), expected(&own));
        assert!(mended.sightings.values().all(|seen| seen.mask.is_some()));
    }
}

#[test]
fn two_tracks_that_sam_finds_to_be_one_object_become_one() {
    let scene = Scene::of(&[(RED, &[20.0, 28.0, 36.0, 44.0, 52.0, 60.0])]);
    let (window, Scan { mut tracks, .. }) = scan(&scene, 0..6, &PERFECT);
    let later = Track { sightings: tracks[0].sightings.split_off(&3), ..tracks[0].clone() };
    tracks.push(later);
    let mended =
        Vec::from_iter(mend(&scene.models(), &scene.video, &window, &tracks).unwrap().into_iter().flatten());
    assert!(
        mended.len() == 1 && mended[0].sightings.values().filter(|seen| seen.confidence > 0.9).count() == 6
    );
}

/// A track with its looks on its first frame.
fn seen_piece(scene: &Scene, window: &Window, flow: &Flow, track: &Track) -> Piece {
    let image = pictures(&scene.video, vec![track.first()]).next().unwrap().unwrap().image;
    let (rect, mut piece) = (track.sightings[&track.first()].rect, Piece::of(window, flow, track));
    let crop = crate::media::resize(&image, rect, Size::square(8), crate::media::Filter::Bilinear);
    piece.appearances =
        vec![Appearance { embedding: Squares.embed(&crop).unwrap(), colours: Colours::of(&image, rect) }];
    piece
}

#[test]
fn an_object_keeps_its_id_across_cuts_and_twins_seen_together_keep_theirs() {
    let (red, blue) = ([30.0, 30.0, AWAY, AWAY, 90.0, 90.0], [AWAY, AWAY, 30.0, 30.0, AWAY, AWAY]);
    let (scene, mut pieces) =
        (Scene::of(&[(RED, &red), (BLUE, &blue), (RED, &[AWAY, AWAY, AWAY, AWAY, 40.0, 40.0])]), Vec::new());
    for shot in [0..2, 2..4, 4..6] {
        let (window, Scan { flow, tracks }) = scan(&scene, shot.clone(), &PERFECT);
        pieces.extend(tracks.iter().map(|track| seen_piece(&scene, &window, &flow, track)));
    }
    let instances = link(&Weights::open().unwrap(), &pieces);
    assert_eq!(Vec::from_iter(instances.iter().map(Vec::len)), [2, 1, 1]);
    assert_eq!(instances[1], [1]);
}

#[test]
fn a_glimpse_is_joined_to_the_track_that_begins_beside_it() {
    let scene = Scene::of(&[(RED, &[20.0, 28.0, 36.0, 44.0])]);
    let (window, Scan { flow, mut tracks }) = scan(&scene, 0..4, &PERFECT);
    let rest = Track { sightings: tracks[0].sightings.split_off(&1), ..tracks[0].clone() };
    let pieces = [&tracks[0], &rest].map(|track| seen_piece(&scene, &window, &flow, track));
    assert_eq!(link(&Weights::open().unwrap(), &pieces), [[0, 1]]);
}

#[test]
fn tiles_cover_any_picture_and_a_larger_one_has_more() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..100 {
        let picture = Size::new(random.u32(16..5000), random.u32(16..5000));
        let (all, point) =
            (tiles(picture), (random.f32() * picture.width as f32, random.f32() * picture.height as f32));
        assert!(
            all.iter().any(|tile| tile.contains(point))
                && all.iter().all(|tile| picture.rect().grown(0.01).holds(*tile))
        );
    }
    assert_eq!([Size::new(854, 480), Size::new(3840, 2160)].map(|size| tiles(size).len()), [4, 9]);
}

#[test]
fn samples_span_the_window_and_crowd_where_the_picture_changes() {
    let changes = Vec::from_iter((0..600).map(|frame| if (300..400).contains(&frame) { 5.0 } else { 0.0 }));
    let samples = sample(1000..1600, &changes, Some(25.0));
    assert_eq!((samples[0], samples[samples.len() - 1]), (1000, 1599));
    assert!(2 * samples.iter().filter(|frame| (1300..1400).contains(*frame)).count() > samples.len());
    assert!(samples.windows(2).all(|pair| (1..=50).contains(&(pair[1] - pair[0]))));
    for length in 1..14 {
        assert!(sample(0..length, &vec![0.0; length], Some(25.0)).len() >= length.min(11));
    }
}
