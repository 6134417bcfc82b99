//! Whether what the tracker has found is still its target. Once that is hidden, it tends to settle on something else.

use super::appearance::{Appearance, same};
use super::propagation::Propagation;
use super::target::Sighting;
use crate::Result;
use crate::geometry::{Rect, distance};
use crate::vision::{Effort, Tracker, knob};

/// Palettes that agree less than this are of different things.
const ALIKE: f32 = 0.4;
/// A mask has moved on when less than this share of it lies where the object last was.
const STAYED: f32 = 0.3;
/// No object that is wholly in view gains this many times its area from one look to the next.
const SWELLING: usize = 6;
/// How probably it must be the same object, by appearance: after it has left, and after a mere leap.
const RECOGNISED: f32 = 0.5;
const PLAUSIBLE: f32 = 0.02;

impl<T: Tracker> Propagation<'_, T> {
    /// Whether what is `seen` in `view` is the target at this position.
    pub(super) fn is_same(&mut self, at: usize, seen: &Sighting, view: Rect) -> Result<bool> {
        let target = &self.targets[at];
        let (last, clear) = (&target.last, &target.clear);
        if target.is_past_a_cut {
            return Ok(self.likeness(at, seen)? >= RECOGNISED);
        } else if knob("GUARD", 1.0) == 0.0 {
            return Ok(true);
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
        } else if has_left || has_swollen {
            self.likeness(at, seen)? >= RECOGNISED && (is_near || self.origin(at, seen, view)? != Some(false))
        } else if is_near {
            true
        } else {
            match self.origin(at, seen, view)? {
                Some(false) => false,
                Some(true) if is_fresh => true,
                _ => {
                    self.likeness(at, seen)?
                        >= if self.targets[at].last.mask.is_clipped() { RECOGNISED } else { PLAUSIBLE }
                }
            }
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

    fn likeness(&self, at: usize, seen: &Sighting) -> Result<f32> {
        let (embedder, target) = (self.models.embedder, &self.targets[at]);
        let appearance = |seen: &Sighting| -> Result<Appearance> {
            let known = seen.appearance.get().cloned();
            let made = known.map_or_else(|| Appearance::of(embedder, &seen.picture.image, &seen.mask), Ok)?;
            Ok(seen.appearance.get_or_init(|| made).clone())
        };
        Ok(same(embedder, &[appearance(&target.first)?, appearance(&target.clear)?], &[appearance(seen)?]))
    }

    /// Tracks what is `seen` back to the target's last clear frame, and says whether it was the target then.
    /// Two objects seen at once are never one. `None` when it is not found there.
    fn origin(&mut self, at: usize, seen: &Sighting, view: Rect) -> Result<Option<bool>> {
        let (clear, size) = (self.targets[at].clear.clone(), seen.mask.size());
        let memory = self.memorise(seen, view)?;
        let both = self.models.view(size, clear.bounds.hull(seen.bounds));
        let features = self.encode(&clear.picture, both)?;
        let then = self.models.tracker.find(&features, &memory, Effort::High)?.soft.to_mask(size);
        let Some(bounds) = then.bounds() else { return Ok(None) };
        let apart = |other: Rect| distance(other.centre(), seen.bounds.centre());
        Ok(if then.share_in(&clear.mask).max(clear.mask.share_in(&then)) > 0.5 {
            Some(true)
        } else {
            (apart(bounds) < apart(clear.bounds)).then_some(false)
        })
    }
}
