//! Whether what the tracker has found is still its target. Once that is hidden, it tends to settle on something else.

use super::appearance::{AFTER_A_CUT, Appearance, likeness, likeness_to_return};
use super::propagation::Propagation;
use super::target::Sighting;
use crate::Result;
use crate::geometry::{Rect, distance};
use crate::vision::{Effort, Tracker};

/// Palettes that agree less than this are of different things.
const ALIKE: f32 = 0.45;
/// A mask has moved on when less than this share of it lies where the object last was.
const STAYED: f32 = 0.3;
/// No object that is wholly in view gains this many times its area from one look to the next.
const SWELLING: usize = 6;
/// The likeness that is enough for what is found far from where an object was hidden.
const PLAUSIBLE: f32 = -2.0;

impl<T: Tracker> Propagation<'_, T> {
    /// Whether what is `seen` in `view` is the target at this position.
    pub(super) fn is_same(&mut self, at: usize, seen: &Sighting, view: Rect) -> Result<bool> {
        let target = &self.targets[at];
        let (last, clear) = (&target.last, &target.clear);
        if target.is_past_a_cut {
            return self.resembles(at, seen, Some(AFTER_A_CUT));
        }
        let has_its_colours =
            [&target.first, clear, last].iter().any(|known| known.palette.agreement(&seen.palette) >= ALIKE);
        let has_swollen = !clear.mask.is_clipped() && seen.mask.area() > SWELLING * clear.mask.area();
        let (usual, has_left) = (target.whereabouts(&seen.picture), target.has_left(&seen.picture));
        let is_near = seen.bounds.meets(usual.grown(0.25 * usual.length()));
        let is_fresh = target.missed == 0;
        let verdict = if is_fresh && seen.mask.share_in(&last.mask) >= STAYED {
            true
        } else if !has_its_colours {
            false
        } else if is_near && !has_left && !has_swollen {
            true
        } else if !is_near && self.was_another(at, seen, view)? {
            false
        } else if has_swollen {
            self.resembles(at, seen, Some(AFTER_A_CUT))?
        } else if has_left || (self.targets[at].last.mask.is_clipped() && !is_fresh) {
            self.resembles(at, seen, None)?
        } else {
            self.resembles(at, seen, Some(PLAUSIBLE))?
        };
        if !verdict {
            tracing::debug!(
                id = self.targets[at].id,
                frame = seen.picture.frame,
                has_its_colours,
                has_swollen,
                has_left,
                is_near,
                "refused"
            );
        }
        Ok(verdict)
    }

    /// Whether it has the `needed` likeness to the target; by default, what a return needs.
    fn resembles(&self, at: usize, seen: &Sighting, needed: Option<f32>) -> Result<bool> {
        let (embedder, target) = (self.models.embedder, &self.targets[at]);
        let appearance = |seen: &Sighting| -> Result<Appearance> {
            let known = seen.appearance.get().cloned();
            let made = known.map_or_else(|| Appearance::of(embedder, &seen.picture.image, &seen.mask), Ok)?;
            Ok(seen.appearance.get_or_init(|| made).clone())
        };
        let own = [appearance(&target.first)?, appearance(&target.clear)?];
        let (alike, needed) = (
            likeness(embedder, &own, &[appearance(seen)?]),
            needed.unwrap_or_else(|| likeness_to_return(embedder, &own)),
        );
        tracing::debug!(target.id, seen.picture.frame, alike, needed, "a sighting is compared");
        Ok(alike >= needed)
    }

    /// Tracks what is `seen` back to the target's last clear frame, and says whether it stood there beside the target.
    /// Two objects seen at once are never one.
    fn was_another(&mut self, at: usize, seen: &Sighting, view: Rect) -> Result<bool> {
        let (clear, size) = (self.targets[at].clear.clone(), seen.mask.size());
        let memory = self.memorise(seen, view)?;
        let both = self.models.view(size, clear.bounds.hull(seen.bounds));
        let features = self.encode(&clear.picture, both)?;
        let then = self.models.tracker.find(&features, &memory, Effort::High)?.soft.to_mask(size);
        let Some(bounds) = then.bounds() else { return Ok(false) };
        let apart = |other: Rect| distance(other.centre(), seen.bounds.centre());
        Ok(then.share_in(&clear.mask).max(clear.mask.share_in(&then)) < 0.5
            && apart(bounds) < apart(clear.bounds))
    }
}
