//! Makes tracks of the boxes on successive frames, by one fitted cost and the Hungarian method.

use image::RgbImage;
use serde::{Deserialize, Serialize};

use super::track::{Sighting, Track};
use crate::Result;
use crate::geometry::{Affine, Point, Rect, distance};
use crate::ids::FrameIndex;
use crate::metrics::best_pairs;
use crate::runtime::Fitted;
use crate::tracking::{Palette, Picture};
use crate::vision::flow::grid;
use crate::vision::{Detection, Labels};

/// A weaker box may continue a track that no stronger one has, but starts none.
pub const STARTS: f32 = 0.5;
/// A track is given up after missing so many samples.
const PATIENCE: usize = 8;
/// A pair's log-odds take no account of its having no rival, so the bar lies under even odds.
const LEAST_LOG_ODDS: f32 = -2.0;

/// What `tools/fit/association.py` fits: a weight for each feature of a pair.
#[derive(Deserialize)]
pub struct Weights {
    /// For a track and a box on a later sample.
    step: Vec<f32>,
    /// For two tracks of one shot.
    pub link: Vec<f32>,
    /// For two tracks by their looks alone, where one object is as likely as two beforehand.
    pub looks: Vec<f32>,
    #[serde(skip)]
    pub identity: String,
}

impl Weights {
    pub fn open() -> Result<Self> {
        let (weights, identity) =
            Fitted::json("association.json", include_bytes!("../../models/association.json"))?;
        Ok(Self { identity, ..weights })
    }
}

/// A box on a frame, by which the fitting script looks up the truth.
pub type Place = (FrameIndex, Rect);

/// The log-odds that a pair is one object.
pub fn log_odds(weights: &[f32], model: &str, pair: [Place; 2], features: &[f32]) -> f32 {
    tracing::trace!(target: "referent::pairs", "{}", serde_json::json!({ "model": model, "pair": pair, "features": features }));
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

/// The colours down the middle of a box: at its top, its middle and its bottom.
#[derive(Clone, Serialize, Deserialize)]
pub struct Colours([Palette; 3]);

impl Colours {
    pub fn of(picture: &RgbImage, rect: Rect) -> Self {
        let pixel =
            |(x, y): Point| ((x as u32).min(picture.width() - 1), (y as u32).min(picture.height() - 1));
        Self([0.2, 0.5, 0.8].map(|down| {
            let centre = (rect.centre().0, rect.y1 + down * rect.height());
            Palette::at(
                picture,
                grid(Rect::around(centre, 0.55 * rect.width(), 0.3 * rect.height()), 12).map(pixel),
            )
        }))
    }

    /// A logarithm, which falls as they agree better.
    pub fn distance(&self, other: &Self) -> f32 {
        let agreement: f32 = self.0.iter().zip(&other.0).map(|(ours, theirs)| ours.agreement(theirs)).sum();
        (1.01 - agreement / 3.0).ln()
    }
}

/// How far apart two boxes are in their own lengths, as a logarithm.
pub fn separation(a: Rect, b: Rect) -> f32 {
    (0.1 + distance(a.centre(), b.centre()) / (a.area() * b.area()).powf(0.25).max(1.0)).ln()
}

/// A `rect` as the `camera`'s movement carries it.
pub fn carried(rect: Rect, camera: Affine) -> Rect {
    let scale = camera.log_scale().exp();
    Rect::around(camera.apply(rect.centre()), scale * rect.width(), scale * rect.height())
}

/// A detection with what association needs of its pixels.
struct Observed {
    detection: Detection,
    colours: Colours,
    overlap: f32,
    /// How many other things of its kind the picture shows.
    rivals: usize,
}

/// A track that may still go on.
struct Live {
    track: Track,
    /// Its last box, where the camera's movement has taken it since.
    rect: Rect,
    seen_s: f32,
    missed: usize,
    /// Over the ground, in pixels a second.
    velocity: Point,
    /// Its latest colours, and those of its latest box that little covered.
    colours: [Colours; 2],
}

impl Live {
    fn new(picture: &Picture, seen: &Observed) -> Self {
        let colours = [seen.colours.clone(), seen.colours.clone()];
        let (rect, seen_s) = (seen.detection.rect, picture.time_s);
        let mut live =
            Self { track: Track::default(), rect, seen_s, missed: 0, velocity: (0.0, 0.0), colours };
        live.see(picture, seen);
        live
    }

    fn features(&self, picture: &Picture, seen: &Observed) -> [f32; 14] {
        let (rect, seconds) = (seen.detection.rect, picture.time_s - self.seen_s);
        let (x, y) = self.rect.centre();
        let onward = (x + seconds * self.velocity.0, y + seconds * self.velocity.1);
        let predicted = Rect::around(onward, self.rect.width(), self.rect.height());
        let (gap, inner) = ((self.missed as f32).ln_1p(), picture.size().rect().grown(-2.0));
        // What comes in or goes out changes its size at once, and lies within what it was or will be.
        let is_cut = self.missed == 0 && !inner.holds(rect) && !inner.holds(self.rect);
        let overlap =
            |own: Rect| if is_cut { own.share_in(rect).max(rect.share_in(own)) } else { own.iou(rect) };
        let growth = |now: f32, before: f32| if is_cut { 0.0 } else { (now / before).ln().abs() };
        [
            1.0,
            overlap(predicted),
            overlap(self.rect),
            separation(predicted, rect),
            growth(rect.height(), self.rect.height()),
            growth(rect.width(), self.rect.width()),
            self.colours[0].distance(&seen.colours),
            self.colours[1].distance(&seen.colours),
            self.track.labels.agreement(&seen.detection.labels),
            gap,
            gap * f32::from(!inner.holds(predicted)),
            gap * separation(predicted, rect),
            // Among few, a poor match is likelier than that one vanished and another appeared.
            (seen.rivals as f32).ln_1p(),
            (seen.rivals as f32).ln_1p() * separation(predicted, rect),
        ]
    }

    fn see(&mut self, picture: &Picture, seen: &Observed) {
        let Detection { rect, confidence, labels } = &seen.detection;
        let (from, to, seconds) =
            (self.rect.centre(), rect.centre(), (picture.time_s - self.seen_s).max(1e-3));
        let share = if self.track.sightings.len() > 1 { 0.5 } else { 1.0 };
        let mix = |known: f32, moved: f32| known + share * (moved / seconds - known);
        self.velocity = (mix(self.velocity.0, to.0 - from.0), mix(self.velocity.1, to.1 - from.1));
        self.colours[0] = seen.colours.clone();
        if seen.overlap < 0.2 {
            self.colours[1] = seen.colours.clone();
        }
        self.track.labels =
            Labels::mean([(&self.track.labels, self.track.support()), (labels, *confidence)].into_iter());
        let sighting = Sighting { overlap: seen.overlap, ..Sighting::boxed(*rect, *confidence) };
        self.track.sightings.insert(picture.frame, sighting);
        (self.rect, self.seen_s, self.missed) = (*rect, picture.time_s, 0);
    }
}

pub struct Association<'a> {
    weights: &'a Weights,
    live: Vec<Live>,
    ended: Vec<Track>,
}

impl<'a> Association<'a> {
    pub fn new(weights: &'a Weights) -> Self {
        Self { weights, live: Vec::new(), ended: Vec::new() }
    }

    /// Takes in the `detections` on the next picture, to which `camera` takes the background of the last.
    pub fn advance(&mut self, picture: &Picture, camera: Affine, detections: &[Detection]) {
        self.live.iter_mut().for_each(|live| live.rect = carried(live.rect, camera));
        let observed = |own: &Detection| {
            let is_rival = |other: &&Detection| {
                !std::ptr::eq(*other, own)
                    && other.confidence >= STARTS
                    && other.labels.agreement(&own.labels) > 0.5
            };
            let rivals = detections.iter().filter(is_rival);
            Observed {
                detection: own.clone(),
                colours: Colours::of(&picture.image, own.rect),
                overlap: rivals.clone().map(|other| own.rect.share_in(other.rect)).fold(0.0, f32::max),
                rivals: rivals.count(),
            }
        };
        let (strong, weak): (Vec<_>, Vec<_>) =
            detections.iter().map(observed).partition(|seen| seen.detection.confidence >= STARTS);
        let unclaimed = self.assign(picture, strong);
        self.assign(picture, weak);
        for live in self.live.iter_mut().filter(|live| live.track.last() != picture.frame) {
            live.missed += 1;
        }
        self.ended.extend(self.live.extract_if(.., |live| live.missed > PATIENCE).map(|live| live.track));
        self.live.extend(unclaimed.iter().map(|seen| Live::new(picture, seen)));
    }

    /// Gives the boxes to the tracks that have none on this picture yet, and returns the rest.
    fn assign(&mut self, picture: &Picture, boxes: Vec<Observed>) -> Vec<Observed> {
        let mut open = Vec::from_iter(self.live.iter_mut().filter(|live| live.track.last() != picture.frame));
        let pairs = best_pairs(open.len(), boxes.len(), |row, column| {
            let (live, seen) = (&open[row], &boxes[column]);
            let last = live.track.last();
            let pair = [(last, live.track.sightings[&last].rect), (picture.frame, seen.detection.rect)];
            let log_odds = log_odds(&self.weights.step, "step", pair, &live.features(picture, seen));
            f64::from(log_odds - LEAST_LOG_ODDS).max(0.0)
        });
        let mut boxes = Vec::from_iter(boxes.into_iter().map(Some));
        for (row, column) in pairs {
            boxes[column].take().iter().for_each(|seen| open[row].see(picture, seen));
        }
        boxes.into_iter().flatten().collect()
    }

    /// The tracks in the order of their start, with their gaps filled on the `frames` that were looked at.
    pub fn finish(self, frames: &[FrameIndex]) -> Vec<Track> {
        let mut tracks = self.ended;
        tracks.extend(self.live.into_iter().map(|live| live.track));
        tracks.iter_mut().for_each(|track| track.fill_gaps(frames));
        tracks.sort_by(|a, b| a.first().cmp(&b.first()).then(b.support().total_cmp(&a.support())));
        tracks
    }
}
