//! The pictures that the small model is shown with a question.

use std::ops::Range;

use crate::Result;
use crate::context::Context;
use crate::geometry::{Rect, Size};
use crate::ids::{CandidateId, FrameIndex};
use crate::instances::{Instances, Sample};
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

/// Close views of a pick on its clearest samples in a `span`, or else on any.
pub(super) fn views_of(
    table: &Instances,
    pick: CandidateId,
    span: &Range<FrameIndex>,
    count: usize,
) -> Result<Views> {
    let mut samples = table.samples(pick)?;
    samples.retain(|sample| span.contains(&sample.frame));
    samples = Sample::clearest(samples, count);
    if samples.is_empty() {
        samples = table.clearest_samples(pick, count)?;
    }
    let picture = |sample: &Sample| {
        let view = crop(&table.picture(sample.frame)?.image, &sample.mask, CLOSE_SIDE, 0.0);
        Ok(Content::picture("", &view)?.to_vec())
    };
    let pictures = samples.iter().map(picture).collect::<Result<_>>()?;
    Ok(Views { pictures, frames: samples.iter().map(|sample| sample.frame).collect() })
}
