//! One point from frame to frame.
//!
//! Flow says where to template, and a remembered template says whether the point is there and exactly where. The
//! oldest template that still fits decides, so that errors do not add up.

use std::iter::once_with;

use super::step::Step;
use super::template::{Canvas, Fit, Template};
use crate::geometry::{Affine, Point, Rect, distance};
use crate::vision::flow::grid;

/// The whole frame is searched for a hidden point once in this many frames.
const SEARCH_EVERY: usize = 3;
/// A hidden point is looked for within at most so many pixels of where it is expected.
const MOST_DOUBT: f32 = 10.0;
/// The worth below which a visible point is lost, and that which a hidden one needs to return.
const KEPT: f32 = -0.32;
const RETURNED: f32 = -0.25;

/// The ages of a point's templates: as it was given, as last seen clearly, and as last seen at all.
const GIVEN: usize = 0;
const CLEAR: usize = 1;
const LATEST: usize = 2;

/// A template's age, and its fit.
type Match = (usize, Fit);

pub struct Follower {
    templates: [Template; 3],
    /// The wider views that go with the two older templates.
    surroundings: [Template; 2],
    pub place: Point,
    /// What it moves by itself in a frame, apart from the camera.
    velocity: Point,
    /// How far from the expected place it has lately been found.
    doubt: f32,
    /// Crisp footage sets a high standard, and a blurred or bending thing a low one.
    usual_likeness: f32,
    frames_hidden: usize,
    frames: usize,
}

impl Follower {
    pub fn new(canvas: &Canvas, place: Point) -> Self {
        let template = Template::closest(canvas, place);
        let wider = template.wider(canvas);
        let (templates, surroundings) =
            ([template.clone(), template.clone(), template], [wider.clone(), wider]);
        let (velocity, frames_hidden, frames) = Default::default();
        Self {
            templates,
            surroundings,
            place,
            velocity,
            doubt: 8.0,
            usual_likeness: 0.8,
            frames_hidden,
            frames,
        }
    }

    pub fn is_visible(&self) -> bool {
        self.frames_hidden == 0
    }

    pub fn advance(&mut self, step: &Step) {
        self.frames += 1;
        for template in self.templates.iter_mut().chain(&mut self.surroundings) {
            template.pose.map = template.pose.map.then(step.camera);
        }
        let (carried, (across, down)) = (step.camera.apply(self.place), self.velocity);
        let expected = (carried.0 + across, carried.1 + down);
        let Some((age, Fit { pose, likeness })) = self.find(step, expected) else {
            // A camera that drives on and on would carry the estimate to infinity.
            let Rect { x2: width, y2: height, .. } = step.canvas.rect();
            self.place = (expected.0.clamp(-width, 2.0 * width), expected.1.clamp(-height, 2.0 * height));
            self.velocity = (0.95 * across, 0.95 * down);
            self.doubt = (self.doubt + 0.1 + 0.2 * across.hypot(down)).min(MOST_DOUBT);
            self.frames_hidden += 1;
            return;
        };
        let (place, missed) = (pose.place(), distance(pose.place(), expected));
        if self.is_visible() && missed < 4.0 * MOST_DOUBT {
            self.velocity = (across + 0.7 * (place.0 - expected.0), down + 0.7 * (place.1 - expected.1));
        }
        self.doubt += 0.4 * ((missed + 0.3).min(MOST_DOUBT) - self.doubt);
        self.usual_likeness += 0.15 * (likeness - self.usual_likeness);
        (self.place, self.frames_hidden, self.templates[age].pose) = (place, 0, pose);
        self.templates[LATEST] = Template::closest(step.canvas, place);
        // A template that is renewed from itself would drift.
        if age != CLEAR && likeness >= self.usual_likeness - 0.03 {
            self.templates[CLEAR] = self.templates[LATEST].clone();
            self.surroundings[CLEAR] = self.templates[CLEAR].wider(step.canvas);
        }
    }

    /// 0 for a match as good as usual. A newer template is more alike as a matter of course, and a surprising
    /// move may be that of something in front, so both count against it.
    fn worth(&self, &(age, fit): &Match, expected: Point) -> f32 {
        let surprise = (distance(expected, fit.pose.place()) / self.doubt - 1.0).max(0.0);
        fit.likeness - self.usual_likeness - 0.08 * age as f32 - (0.04 * surprise).min(0.15)
    }

    fn find(&self, step: &Step, expected: Point) -> Option<Match> {
        let (canvas, worth) = (step.canvas, |found: &Match| self.worth(found, expected));
        let better = |best: Option<Match>, age: usize, guess: Point| {
            let found = self.templates[age].fit(canvas, guess, self.doubt).map(|fit| (age, fit));
            found.into_iter().chain(best).max_by(|a, b| worth(a).total_cmp(&worth(b)))
        };
        let (mut best, mut tried) = (None, Vec::new());
        for guess in self.guesses(step, expected) {
            if tried.iter().all(|&other| distance(other, guess) > 1.0) {
                best = better(best, GIVEN, guess);
                tried.push(guess);
            }
            if best.is_some_and(|found| worth(&found) >= -0.05 && found.1.likeness >= 0.7) {
                return best;
            }
        }
        for age in CLEAR..=if self.frames_hidden > 1 { CLEAR } else { LATEST } {
            best = tried.iter().fold(best, |best, &guess| better(best, age, guess));
        }
        let least = if self.is_visible() { KEPT } else { RETURNED };
        let near = best.filter(|found| worth(found) >= least && found.1.likeness >= 0.5);
        // A newer template may have been taken of what hid the point, and have gone off with it.
        let older = GIVEN..near.map_or(LATEST, |(age, _)| age.min(CLEAR));
        let mut far = older.filter_map(|age| Some((age, self.find_elsewhere(canvas, age)?)));
        far.find(|far| near.is_none_or(|near| far.1.likeness >= near.1.likeness - 0.05)).or(near)
    }

    /// Places to template at, each worked out only if those before it have not settled the matter.
    fn guesses(&self, step: &Step, expected: Point) -> impl Iterator<Item = Point> {
        let flow =
            move |side| step.before.follow(step.after, grid(Rect::around(self.place, 32.0, 32.0), side));
        let own = once_with(move || flow(1).pop().map(|(_, to)| to));
        let around = once_with(move || Affine::fit(&flow(3)).map(|motion| motion.apply(self.place)));
        let by_flow = self.is_visible().then_some(own.chain(around).flatten()).into_iter().flatten();
        let reach = 16.0 + 6.0 * self.doubt;
        let sought = once_with(move || {
            self.templates[CLEAR].seek(step.canvas, Rect::around(expected, reach, reach), 2)
        });
        let dependable = (self.doubt < 1.0).then_some(expected);
        dependable.into_iter().chain(by_flow).chain([expected]).chain(sought.flatten())
    }

    /// Where a template was last matched; or anywhere, if its surroundings agree and no other place is as good.
    fn find_elsewhere(&self, canvas: &Canvas, age: usize) -> Option<Fit> {
        let (template, surroundings) = (&self.templates[age], &self.surroundings[age]);
        let least = (self.usual_likeness - 0.1).max(0.75);
        let sure_at = |guess: Point| template.fit(canvas, guess, 2.0).filter(|fit| fit.likeness >= least);
        let anywhere = || {
            let guesses = surroundings.seek(canvas, canvas.rect(), 3).into_iter();
            let fits: Vec<_> =
                guesses.filter_map(|guess| surroundings.fit(canvas, guess, MOST_DOUBT)).collect();
            let Fit { pose, likeness } = *fits.iter().max_by(|a, b| a.likeness.total_cmp(&b.likeness))?;
            let is_rival = |other: &Fit| {
                other.likeness > likeness - 0.08 && distance(other.pose.place(), pose.place()) > 3.0
            };
            (likeness >= 0.65 && !fits.iter().any(is_rival)).then(|| sure_at(pose.place()))?
        };
        let is_due = self.frames.is_multiple_of(SEARCH_EVERY * if self.is_visible() { 2 } else { 1 });
        sure_at(template.pose.place()).or_else(|| is_due.then(anywhere)?)
    }
}
