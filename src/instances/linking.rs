//! Joins the tracks of one object: on the sample that two windows share, and by a fitted cost after a gap or a cut.

use serde::{Deserialize, Serialize};

use super::association::{Colours, Place, Weights, carried, log_odds, separation};
use super::track::{Outlines, SAME_BOX, SURE, Track};
use super::window::{Flow, Window};
use crate::geometry::{Rect, edges_touched, mean};
use crate::vision::{Embedding, Labels};

/// The log-odds beforehand that two tracks are of one object. An edit mostly shows the same things again, while
/// strangers in one place and light look much alike.
const AFTER_A_CUT: f32 = -0.5;
const AFTER_AN_EXIT: f32 = -5.0;

/// An object on one of its clearest samples.
#[derive(Clone, Serialize, Deserialize)]
pub struct Appearance {
    pub embedding: Embedding,
    pub colours: Colours,
}

/// The mean cosine of two objects' embeddings, and the mean distance of their colours.
fn likeness(ours: &[Appearance], theirs: &[Appearance]) -> [f32; 2] {
    let pairs = || ours.iter().flat_map(|ours| theirs.iter().map(move |theirs| (ours, theirs)));
    let cosine = mean(pairs().map(|(ours, theirs)| ours.embedding.cosine(&theirs.embedding)));
    let colours = mean(pairs().map(|(ours, theirs)| ours.colours.distance(&theirs.colours)));
    [cosine, colours].map(|mean| mean.unwrap_or(0.0))
}

#[derive(Clone, Copy)]
struct End {
    place: Place,
    time_s: f32,
    /// Its box as the camera would have shown it on the window's first sample.
    on_ground: Rect,
    is_at_edge: bool,
}

/// As much of a track as linking needs.
pub struct Piece {
    shot: usize,
    window: usize,
    first: End,
    last: End,
    labels: Labels,
    /// A faint track is not worth comparing by its looks.
    is_sure: bool,
    /// Needed only if it [may link](Self::may_link) with another.
    pub appearances: Vec<Appearance>,
}

impl Piece {
    pub fn of(window: &Window, flow: &Flow, track: &Track) -> Self {
        let end = |frame| {
            let (sample, rect) = (window.sample_at(frame), track.sightings[&frame].rect);
            let on_ground = flow.camera(0, sample).inverse().map_or(rect, |back| carried(rect, back));
            End {
                place: (frame, rect),
                time_s: window.times_s[sample],
                on_ground,
                is_at_edge: edges_touched(rect, window.size).contains(&true),
            }
        };
        Self {
            shot: window.shot.start,
            window: window.frames[0],
            first: end(track.first()),
            last: end(track.last()),
            labels: track.labels.clone(),
            is_sure: track.peak() >= SURE || track.outlines != Outlines::None,
            appearances: Vec::new(),
        }
    }

    fn continues_as(&self, next: &Self) -> bool {
        let ((end, ours), (start, theirs)) = (self.last.place, next.first.place);
        self.window != next.window && end == start && ours.iou(theirs) >= SAME_BOX
    }

    /// Whether it ends before the other begins, and is not surely another kind of thing.
    pub fn may_link(&self, later: &Self) -> bool {
        let certainty = self.labels.certainty() * later.labels.certainty();
        self.is_sure
            && later.is_sure
            && self.last.place.0 < later.first.place.0
            && self.labels.agreement(&later.labels) >= certainty - 0.5
    }

    /// Two objects seen at once are never one.
    fn excludes(&self, other: &Self) -> bool {
        let is_before = |a: &Self, b: &Self| a.last.place.0 < b.first.place.0 || a.continues_as(b);
        !is_before(self, other) && !is_before(other, self)
    }

    /// The log-odds that a `later` track is of the same object.
    fn log_odds(&self, later: &Self, weights: &Weights) -> f32 {
        let (from, to) = (self.last, later.first);
        let [cosine, colours] = likeness(&self.appearances, &later.appearances);
        let by_looks = log_odds(&weights.looks, "looks", [from.place, to.place], &[1.0, cosine, colours]);
        if self.shot != later.shot {
            return by_looks + AFTER_A_CUT;
        }
        // What comes back must be as like the object as each of the two is like itself.
        let to_itself = |piece: &Self| {
            let (first, rest) = piece.appearances.split_at(piece.appearances.len().min(1));
            let [cosine, colours] = likeness(first, rest);
            weights.looks[0] + weights.looks[1] * cosine + weights.looks[2] * colours
        };
        let returns = by_looks + AFTER_AN_EXIT.min(-(to_itself(self) + to_itself(later)) / 2.0);
        if from.is_at_edge && to.is_at_edge {
            return returns;
        }
        let (ours, theirs) = if self.window == later.window {
            (from.on_ground, to.on_ground)
        } else {
            (from.place.1, to.place.1)
        };
        let (apart, growth) = (separation(ours, theirs), (theirs.height() / ours.height()).ln().abs());
        // As time passes, it is less likely to be merely hidden, and where it was last seen says less.
        let recency = 1.0 / (1.0 + (to.time_s - from.time_s) / 3.0);
        let features = [1.0, cosine, colours, recency.ln(), recency * apart, recency * growth];
        log_odds(&weights.link, "link", [from.place, to.place], &features).max(returns)
    }
}

/// Sorts `pieces` into instances, each a list of positions. Both levels are in the order of first appearance.
pub fn link(weights: &Weights, pieces: &[Piece]) -> Vec<Vec<usize>> {
    let mut joins = Vec::new();
    for (b, later) in pieces.iter().enumerate() {
        for (a, earlier) in pieces.iter().enumerate() {
            if earlier.continues_as(later) {
                // These come before all others, and the best fitting first.
                joins.push((1e3 + earlier.last.place.1.iou(later.first.place.1), a, b));
            } else if earlier.may_link(later) {
                joins.push((earlier.log_odds(later, weights), a, b));
            }
        }
    }
    joins.retain(|(log_odds, ..)| *log_odds > 0.0);
    joins.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut instances: Vec<Vec<usize>> = (0..pieces.len()).map(|at| vec![at]).collect();
    let mut owners: Vec<usize> = (0..pieces.len()).collect();
    for (_, a, b) in joins {
        let (a, b) = (owners[a], owners[b]);
        let clash = |&ours: &usize| instances[b].iter().any(|&theirs| pieces[ours].excludes(&pieces[theirs]));
        if a != b && !instances[a].iter().any(clash) {
            let moved = std::mem::take(&mut instances[b]);
            moved.iter().for_each(|&at| owners[at] = a);
            instances[a].extend(moved);
        }
    }
    instances.retain(|instance| !instance.is_empty());
    instances.iter_mut().for_each(|instance| instance.sort_by_key(|&at| pieces[at].first.place.0));
    instances.sort_by_key(|instance| pieces[instance[0]].first.place.0);
    instances
}
