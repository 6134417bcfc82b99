//! Masks on demand: for the instances that are picked, or that a judge must see outlined.

use super::following::{FEW, MOST_VIEWS, follow, most_at_once};
use super::table::Instances;
use super::track::{Outlines, Sighting, Track};
use super::window::{Window, pictures};
use crate::Result;
use crate::geometry::{Mask, Rect};
use crate::ids::CandidateId;
use crate::media::Video;
use crate::progress::Unit;
use crate::tracking::{Models, Options, Propagation, despeckled};
use crate::vision::Tracker;

/// The `tracks` with a mask for each box, from one pass of the encoder that they all share.
fn prompt<T: Tracker>(
    models: &Models<T>,
    video: &Video,
    window: &Window,
    tracks: &[Track],
) -> Result<Vec<Track>> {
    let mut frames = window.frames.clone();
    frames.retain(|frame| tracks.iter().any(|track| track.sightings.contains_key(frame)));
    let mut stage = models.progress.stage("outlining", Unit::Frames, frames.len() as u64);
    let options = Options { frames: frames.len(), most_views: MOST_VIEWS, guarded: true };
    let (mut propagation, mut outlined) = (Propagation::new(models, options), tracks.to_vec());
    for picture in pictures(video, frames) {
        let picture = picture?;
        let mut seen: Vec<&mut Sighting> =
            outlined.iter_mut().filter_map(|track| track.sightings.get_mut(&picture.frame)).collect();
        // What stands lower is nearer, and keeps its pixels. A box that was only inferred gets what is left.
        seen.sort_by(|a, b| {
            (a.confidence == 0.0).cmp(&(b.confidence == 0.0)).then(b.rect.y2.total_cmp(&a.rect.y2))
        });
        let boxes: Vec<Rect> = seen.iter().map(|one| one.rect).collect();
        let mut taken = Mask::empty(window.size);
        for (one, (_, outline)) in seen.into_iter().zip(propagation.outline(&picture, &boxes)?) {
            let room = Mask::of_rect(window.size, one.rect.grown(0.03 * one.rect.length()));
            let mask = despeckled(&outline.soft.to_mask(window.size).intersection(&room).without(&taken));
            taken = taken.union(&mask);
            one.mask = Some(mask);
        }
        stage.advance(1)?;
    }
    outlined.iter_mut().for_each(|track| track.outlines = Outlines::Prompted);
    Ok(outlined)
}

impl Instances {
    /// Whether so few of some candidates are seen together in a window that SAM's memory pays.
    pub fn are_few(&self, candidates: &[CandidateId], window: usize) -> Result<bool> {
        let tracks = candidates.iter().map(|&one| self.track_in(one, window)).collect::<Result<Vec<_>>>()?;
        Ok(most_at_once(tracks.iter(), self.windows[window].frames.iter()) <= FEW)
    }

    /// Gives some candidates masks on their samples: by SAM's memory if they are few, and else from their boxes.
    pub fn outline(&mut self, candidates: &[CandidateId]) -> Result<()> {
        for window in 0..self.windows.len() {
            let own = candidates.iter().flat_map(|&candidate| &self[candidate].tracks);
            let mut ids = Vec::from_iter(own.copied().filter(|id| id.window == window));
            ids.sort();
            ids.dedup();
            let (all, place) = (self.tracks(&ids)?, &self.windows[window]);
            let has_memory = place.frames.len() > 1 && self.are_few(candidates, window)?;
            let wanted = if has_memory { Outlines::Followed } else { Outlines::Prompted };
            let (ids, tracks): (Vec<_>, Vec<_>) =
                ids.into_iter().zip(all).filter(|(_, track)| track.outlines < wanted).unzip();
            if tracks.is_empty() {
                continue;
            }
            let (video, networks) = (&self.clip.video, &self.clip.networks);
            let outlined = self.cached("instance-masks", window, (wanted, &tracks), || {
                networks.with_models(|models| match has_memory {
                    true => follow(models, video, place, &Vec::from_iter(&tracks)),
                    false => prompt(models, video, place, &tracks),
                })
            })?;
            ids.into_iter().zip(outlined).try_for_each(|(id, track)| self.put_track(id, Some(&track)))?;
        }
        Ok(())
    }
}
