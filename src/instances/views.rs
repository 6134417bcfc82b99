//! Reading the table: an instance's windows, samples and crops.

use super::table::Instances;
use super::track::{Sample, Track};
use crate::Result;
use crate::geometry::{Rect, Trajectory};
use crate::ids::{CandidateId, FrameIndex};
use crate::vision::Embedding;

impl Instances {
    /// The camera's own trajectory through some `windows`, of which there is at least one.
    pub fn camera(&self, windows: &[usize]) -> Result<Trajectory> {
        let path = |&window: &usize| {
            let flow = || self.windows[window].flow(&self.clip.video, |_, _| Ok(()));
            Ok(self.windows[window].camera(&self.cached("camera-flow", window, (), flow)?))
        };
        Ok(self.trajectory(windows, &windows.iter().map(path).collect::<Result<Vec<_>>>()?))
    }

    /// The windows in which a candidate is seen, in order.
    pub fn windows_of(&self, candidate: CandidateId) -> Vec<usize> {
        let mut windows: Vec<usize> = self[candidate].tracks.iter().map(|track| track.window).collect();
        windows.sort_by_key(|&window| self.windows[window].frames[0]);
        windows.dedup();
        windows
    }

    pub fn was_sought_in(&self, candidate: CandidateId, window: usize) -> bool {
        self[candidate].searched.contains(&window)
    }

    /// All that is known of a candidate in one window, as one track.
    pub fn track_in(&self, candidate: CandidateId, window: usize) -> Result<Track> {
        let own =
            Vec::from_iter(self[candidate].tracks.iter().copied().filter(|track| track.window == window));
        let joined = self.tracks(&own)?.into_iter().reduce(|mut all, next| {
            all.sightings.extend(next.sightings);
            Track { outlines: all.outlines.min(next.outlines), ..all }
        });
        Ok(joined.unwrap_or_default())
    }

    /// A candidate on each sample of one window.
    pub fn samples_in(&self, candidate: CandidateId, window: usize) -> Result<Vec<Sample>> {
        let place = &self.windows[window];
        Ok(self.track_in(candidate, window)?.samples(&place.frames, place.size))
    }

    /// A candidate on each sample of the windows in which it is seen.
    pub fn samples(&self, candidate: CandidateId) -> Result<Vec<Sample>> {
        let mut all = Vec::<Sample>::new();
        for window in self.windows_of(candidate) {
            let samples = self.samples_in(candidate, window)?;
            all.pop_if(|last| last.frame == samples[0].frame);
            all.extend(samples);
        }
        Ok(all)
    }

    /// Up to `count` samples of a candidate, spread over the time that it is well in view.
    pub fn clearest_samples(&self, candidate: CandidateId, count: usize) -> Result<Vec<Sample>> {
        let mut all = Vec::new();
        for window in self.windows_of(candidate) {
            // Of one window, this is the answer. Of several, it spares holding every sample of each.
            all.extend(self.track_in(candidate, window)?.clearest(count, self.windows[window].size));
        }
        Ok(if all.len() > count { Sample::clearest(all, count) } else { all })
    }

    /// The frames of those samples, and the part of the video's picture that holds it on all of them.
    pub fn close_up(&self, candidate: CandidateId, count: usize) -> Result<(Vec<FrameIndex>, Option<Rect>)> {
        let (samples, size) = (self.clearest_samples(candidate, count)?, self.clip.video.size());
        let bounds = samples
            .iter()
            .filter_map(|sample| Some(sample.mask.bounds()?.rescaled(sample.mask.size(), size)));
        let region = bounds
            .reduce(|a, b| a.hull(b))
            .map(|hull| hull.grown(0.1 * hull.length()).intersection(size.rect()));
        Ok((samples.iter().map(|sample| sample.frame).collect(), region))
    }

    /// The embedding of a crop around each of some `samples`.
    pub fn embeddings(&self, samples: &[&Sample]) -> Result<Vec<Embedding>> {
        self.views("object-embeddings", samples, |image, mask| self.clip.networks.crop_embedding(image, mask))
    }

    /// A candidate's embeddings on up to `count` of its clearest samples.
    pub fn crop_embeddings(&self, candidate: CandidateId, count: usize) -> Result<Vec<(Sample, Embedding)>> {
        let samples = self.clearest_samples(candidate, count)?;
        let embeddings = self.embeddings(&Vec::from_iter(&samples))?;
        Ok(samples.into_iter().zip(embeddings).collect())
    }
}
