//! The pictures that a strong vision model is shown: numbered frames, outlines and close views.

use image::RgbImage;
use serde_json::{Value, json};

use super::coordinates::{grid, shown_size};
use crate::context::Context;
use crate::geometry::{Mask, Rect, Size};
use crate::ids::{CandidateId, FrameIndex};
use crate::llm::{Content, Role, Turn};
use crate::media::{Filter, resize};
use crate::{Result, draw};

/// Close views are added only up to this many pictures, so that a server's usual limit leaves none out.
pub const MOST_PICTURES: usize = 30;
const CROP_SIDE: f32 = 320.0;
/// A piece of a mask with less than this share of its largest piece's area is a speck.
const SPECK: f32 = 0.02;
/// An object with less than this share of the picture is hard to judge on a whole frame.
const SMALL: f32 = 0.015;

/// The pictures of one request.
#[derive(Default)]
pub struct VisualPrompt {
    parts: Vec<Content>,
}

pub fn is_small(mask: &Mask) -> bool {
    (mask.area() as f32) < SMALL * mask.size().pixels() as f32
}

fn without_specks(mask: &Mask) -> Mask {
    let pieces = mask.pieces();
    let least = pieces.first().map_or(0.0, |largest| SPECK * largest.area() as f32);
    let kept = pieces.iter().take_while(|piece| piece.area() as f32 >= least);
    kept.fold(Mask::empty(mask.size()), |all, piece| all.union(piece))
}

/// What of `mask` lies in a `region` of a frame of size `whole`, when that region is shown at `size`.
fn within(mask: &Mask, whole: Size, region: Rect, size: Size) -> Mask {
    let (mask, region) = (without_specks(mask), region.rescaled(whole, mask.size()));
    let Some(bounds) = mask.bounds() else { return Mask::empty(size) };
    let (across, down) = (region.width() / size.width as f32, region.height() / size.height as f32);
    let [x1, x2] = [bounds.x1, bounds.x2].map(|x| (x - region.x1) / across);
    let [y1, y2] = [bounds.y1, bounds.y2].map(|y| (y - region.y1) / down);
    Mask::from_fn_within(size, Rect::new(x1, y1, x2, y2), |x, y| {
        mask.contains(
            (region.x1 + (x as f32 + 0.5) * across) as u32,
            (region.y1 + (y as f32 + 0.5) * down) as u32,
        )
    })
}

fn colour(number: CandidateId) -> [u8; 3] {
    draw::colour(((number.0 - 1) % 255 + 1) as u8)
}

impl VisualPrompt {
    /// Numbered frames with nothing outlined.
    pub fn of(context: &Context, frames: &[FrameIndex]) -> Result<Self> {
        Self::of_region(context, frames, None)
    }

    /// The same, with only a `region` of each, enlarged.
    pub fn of_region(context: &Context, frames: &[FrameIndex], region: Option<Rect>) -> Result<Self> {
        let (mut prompt, whole) = (Self::default(), context.clip.video.size());
        for frame in context.clip.video.read(frames.to_vec()) {
            let frame = frame?;
            let Some(region) = region.map(|region| region.moved_into(whole)) else {
                prompt.frame(context, frame.index, &frame.image, Some(&[]))?;
                continue;
            };
            let mut shown = resize(&frame.image, region, shown_size(region), Filter::Bicubic);
            draw::label(&mut shown, &format!("#{}", frame.index), &[]);
            let corners = <[f32; 4]>::from(region.rescaled(whole, grid(context))).map(|at| at.round() as u32);
            prompt.add(context, "region", frame.index, json!({ "region": corners }), &shown)?;
        }
        Ok(prompt)
    }

    pub fn count(&self) -> usize {
        self.parts.len() / 2
    }

    pub fn into_parts(self) -> Vec<Content> {
        self.parts
    }

    pub fn followed_by(&self, question: String) -> Turn {
        Turn {
            role: Role::User,
            content: self.parts.iter().cloned().chain([Content::Text(question)]).collect(),
        }
    }

    /// `case` is of `prompts/labels.txt`.
    fn add(
        &mut self,
        context: &Context,
        case: &str,
        frame: FrameIndex,
        mut values: Value,
        picture: &RgbImage,
    ) -> Result<()> {
        (values["frame"], values["time_s"]) = (frame.into(), context.clip.video.time_s(frame).into());
        self.parts.extend(Content::picture(context.client.phrase("labels", case, values)?, picture)?);
        Ok(())
    }

    /// Adds a frame with its own number, and each object's outline and number. Without `objects`, it is said to be
    /// one that nothing was tracked on.
    pub fn frame(
        &mut self,
        context: &Context,
        frame: FrameIndex,
        picture: &RgbImage,
        objects: Option<&[(CandidateId, &Mask)]>,
    ) -> Result<()> {
        let whole = context.clip.video.size();
        let size = shown_size(whole.rect());
        let mut shown = resize(picture, whole.rect(), size, Filter::Bicubic);
        let fitted =
            |(number, mask): &(CandidateId, &Mask)| (*number, within(mask, whole, whole.rect(), size));
        let masks = Vec::from_iter(objects.unwrap_or_default().iter().map(fitted));
        masks.iter().for_each(|(number, mask)| draw::outline(&mut shown, mask, colour(*number)));
        let labels = masks.iter().map(|(number, mask)| (number.to_string(), mask, colour(*number)));
        draw::label(&mut shown, &format!("#{frame}"), &Vec::from_iter(labels));
        self.add(context, if objects.is_some() { "frame" } else { "untracked" }, frame, json!({}), &shown)
    }

    /// Adds a close view of one object with its outline, from the frame at its full size.
    pub fn crop(
        &mut self,
        context: &Context,
        number: CandidateId,
        frame: FrameIndex,
        mask: &Mask,
    ) -> Result<()> {
        let whole = context.clip.video.size();
        let Some(bounds) = without_specks(mask).bounds() else { return Ok(()) };
        let bounds = bounds.rescaled(mask.size(), whole);
        // A small object is recognised by its surroundings too.
        let margin = bounds.length() * if is_small(mask) { 0.5 } else { 0.1 } + 4.0;
        let region = bounds.grown(margin).moved_into(whole);
        let side = |length: f32| ((length * CROP_SIDE / region.length()) as u32).max(1);
        let size = Size::new(side(region.width()), side(region.height()));
        let mut shown = resize(&context.clip.video.still(frame)?.image, region, size, Filter::Bicubic);
        draw::outline(&mut shown, &within(mask, whole, region, size), colour(number));
        self.add(context, "crop", frame, json!({ "number": number }), &shown)
    }
}
