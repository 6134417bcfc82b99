//! Gives each pixel one owner.

use crate::geometry::{Mask, SoftMask, mean};

/// The logit of a mask that was settled earlier.
const SETTLED: f32 = 5.0;
/// The logits that a claim gains where its object was expected, and if it has stayed there and would lose all.
const EXPECTED: f32 = 4.0;
const AT_STAKE: f32 = 8.0;
/// A dispute over more than this share of the smaller mask is about an object, not a border, and has one winner.
const WHOLESALE: f32 = 0.3;
/// A mask that keeps less of itself than this was on another object, and its own is hidden.
const LEAST_KEPT: f32 = 0.15;

/// What one object would have of a frame.
pub struct Claim<'a> {
    pub id: usize,
    pub mask: Mask,
    /// `None` for a mask that was settled earlier.
    pub soft: Option<&'a SoftMask>,
    /// Where it was expected.
    pub expected: Mask,
    /// Objects that the user marked as overlapping it.
    pub shares: &'a [usize],
}

impl Claim<'_> {
    fn strength(&self, (x, y): (u32, u32)) -> f32 {
        let logit =
            self.soft.map_or(SETTLED, |soft| soft.at(x as f32 + 0.5, y as f32 + 0.5).min(2.0 * SETTLED));
        logit + EXPECTED * f32::from(self.expected.contains(x, y))
    }
}

/// The part of `disputed` that `a` gets.
fn award(a: &Claim, b: &Claim, disputed: &Mask) -> Mask {
    let lead = |pixel| a.strength(pixel) - b.strength(pixel);
    let all = |wins: bool| if wins { disputed.clone() } else { Mask::empty(disputed.size()) };
    if disputed.area() as f32 > WHOLESALE * a.mask.area().min(b.mask.area()) as f32 {
        // A track takes in its neighbour far more often than it settles on a piece of one.
        let stake = |claim: &Claim| {
            claim.mask.share_in(disputed) * (3.0 * claim.mask.share_in(&claim.expected)).min(1.0)
        };
        let stakes = AT_STAKE * (stake(a) - stake(b));
        all(mean(disputed.pixels().step_by(1 + disputed.area() / 2000).map(lead)) >= Some(-stakes))
    } else {
        let bounds = disputed.bounds().unwrap_or(disputed.size().rect());
        Mask::from_fn_within(disputed.size(), bounds, |x, y| disputed.contains(x, y) && lead((x, y)) >= 0.0)
    }
}

/// What each claim keeps.
pub fn settle(mut claims: Vec<Claim>) -> Vec<Mask> {
    let areas: Vec<usize> = claims.iter().map(|claim| claim.mask.area()).collect();
    for (a, b) in (0..claims.len()).flat_map(|b| (0..b).map(move |a| (a, b))) {
        let (first, second) = (&claims[a], &claims[b]);
        if first.shares.contains(&second.id)
            || second.shares.contains(&first.id)
            || first.mask.overlap(&second.mask) == 0
        {
            continue;
        }
        let disputed = first.mask.intersection(&second.mask);
        let won = award(first, second, &disputed);
        for (at, lost) in [(a, disputed.without(&won)), (b, won)] {
            let kept = claims[at].mask.without(&lost);
            let is_gone = (kept.area() as f32) < LEAST_KEPT * areas[at] as f32;
            claims[at].mask = if is_gone { Mask::empty(kept.size()) } else { kept };
        }
    }
    let tidied = |(claim, area): (Claim, usize)| {
        if claim.mask.area() < area { despeckled(&claim.mask) } else { claim.mask }
    };
    claims.into_iter().zip(areas).map(tidied).collect()
}

/// Without the crumbs that a dispute or the network leaves far from the object.
pub fn despeckled(mask: &Mask) -> Mask {
    let pieces = mask.pieces();
    let Some(bounds) = pieces.first().and_then(Mask::bounds) else { return mask.clone() };
    let (near, largest) = (bounds.grown(0.25 * bounds.length()), pieces[0].area());
    let counts = |piece: &&Mask| {
        let is_near = piece.bounds().is_some_and(|bounds| bounds.meets(near));
        piece.area() * if is_near { 200 } else { 8 } >= largest
    };
    pieces.iter().filter(counts).fold(Mask::empty(mask.size()), |all, piece| all.union(piece))
}
