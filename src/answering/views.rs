//! The pictures that the small model is shown with a question.

use crate::Result;
use crate::geometry::{Rect, Size};
use crate::grounding::{Context, Picked};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::Sample;
use crate::llm::Content;
use crate::media::{Filter, Frame, resize};
use crate::tracking::crop;

const CLOSE_SIDE: u32 = 512;
const SMALL_PIXELS: usize = 768 * 432;

/// Some frames, and what is shown of each.
pub(super) struct Views {
    pub frames: Vec<FrameIndex>,
    pub pictures: Vec<Vec<Content>>,
}

pub(super) fn whole_views(context: &Context, frames: Vec<FrameIndex>, region: Option<Rect>) -> Result<Views> {
    let whole = context.clip.video.size();
    let region = region.map_or(whole.rect(), |region| region.moved_into(whole));
    let size = Size::new(region.width() as u32, region.height() as u32).within(SMALL_PIXELS);
    let picture = |frame: Result<Frame>| {
        Ok(Content::picture("", &resize(&frame?.image, region, size, Filter::Bicubic))?.to_vec())
    };
    Ok(Views {
        pictures: context.clip.video.read(frames.clone()).map(picture).collect::<Result<_>>()?,
        frames,
    })
}

/// A pick on its clearest samples: close, or else with the whole frame around it.
pub(super) fn views_of(
    context: &Context,
    picked: &Picked,
    pick: CandidateId,
    count: usize,
    is_close: bool,
) -> Result<Views> {
    let samples = picked.candidates.clearest_samples(pick, count)?;
    let frames = Vec::from_iter(samples.iter().map(|sample| sample.frame));
    if !is_close {
        return whole_views(context, frames, None);
    }
    let picture = |sample: &Sample| {
        let view = crop(&picked.candidates.picture(sample.frame)?.image, &sample.mask, CLOSE_SIDE, 0.0);
        Ok(Content::picture("", &view)?.to_vec())
    };
    Ok(Views { pictures: samples.iter().map(picture).collect::<Result<_>>()?, frames })
}
