//! Makes the final masks for chosen candidates: on every frame, anchored to their tracks.

use serde_json::json;

use super::jobs;
use crate::Result;
use crate::context::{Context, Judged, Segmented, Verdict};
use crate::ids::CandidateId;
use crate::instances::{Instances, Outlines};
use crate::query::Selector;
use crate::tracking::{MOST_OBJECTS, Masks};

/// Makes the `masked` candidates the verdict's picks, in their order. New ones are called `label`.
pub fn pick_masked(
    context: &Context,
    verdict: &mut Verdict,
    masked: &[CandidateId],
    label: &str,
) -> Result<()> {
    let reason = context.client.phrase("labels", "marked", json!({}))?;
    for &candidate in masked {
        if verdict.judged.iter().all(|judged| judged.candidate != candidate) {
            let (label, reason) = (label.to_owned(), reason.clone());
            verdict.judged.push(Judged { candidate, label, picked: true, score: 1.0, reason });
        }
    }
    verdict.judged.iter_mut().for_each(|judged| judged.picked = masked.contains(&judged.candidate));
    let place = |judged: &Judged| masked.iter().position(|&at| at == judged.candidate).unwrap_or(usize::MAX);
    verdict.judged.sort_by_key(place);
    Ok(())
}

/// The masks of the `picks`, unchecked. No language model is asked.
pub fn make_masks(
    context: &Context,
    candidates: &mut Instances,
    selector: &Selector,
    picks: &[CandidateId],
) -> Result<Segmented> {
    let video = &context.clip.video;
    let unsearched = jobs::search_further(context, candidates, selector, picks)?;
    candidates.outline(picks)?;
    let numbered = &picks[..picks.len().min(MOST_OBJECTS)];
    let (masks, seen) = (Masks::new(video.size(), &context.scratch)?, vec![Vec::new(); numbered.len()]);
    let revisions = numbered.iter().map(|&at| candidates.revision(at)).collect();
    let mut segmented = Segmented {
        candidates: numbered.to_vec(),
        masks,
        seen,
        doubts: Vec::new(),
        unsearched,
        confidence: None,
        revisions,
    };
    for window in 0..candidates.windows.len() {
        let (is_tracked, mut followed) =
            (context.every_frame || candidates.are_few(picks, window)?, Vec::new());
        for object in
            (0..picks.len()).filter(|&object| candidates.windows_of(picks[object]).contains(&window))
        {
            let track = candidates.track_in(picks[object], window)?;
            if track.outlines != Outlines::Drawn && is_tracked {
                followed.push(object);
            } else {
                jobs::morphed(&track, video.size(), |frame, mask| segmented.put(object, frame, mask))?;
            }
        }
        if !followed.is_empty() {
            let job =
                jobs::of(context, candidates, &Vec::from_iter(followed.iter().map(|&at| picks[at])), window)?;
            context.networks.follow(video, &job, &context.scratch, &mut |found| {
                segmented.put(followed[found.object], found.frame, &found.mask)
            })?;
        }
    }
    for frames in &mut segmented.seen {
        frames.sort_unstable();
        frames.dedup();
    }
    Ok(segmented)
}
