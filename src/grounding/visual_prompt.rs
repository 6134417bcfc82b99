//! Showing outlined objects to a strong vision model, and reading its verdicts on them.

use image::RgbImage;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::Context;
use crate::geometry::{Mask, Rect, Size};
use crate::ids::{CandidateId, FrameIndex};
use crate::llm::{Content, Model, Role, Turn, schema_of};
use crate::media::{Filter, resize};
use crate::{Error, Result, draw};

/// Frames are shown at about this many pixels, enlarged if need be so that numbers stay legible.
const SHOWN_PIXELS: f32 = 896.0 * 504.0;
const BOX_SCALE: u32 = 1000;

/// The `error` of a reply, which must be empty: beside an error, "nothing" is no finding.
#[derive(Default)]
pub struct NoError;

impl<'de> Deserialize<'de> for NoError {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Null | Value::Bool(false) => Ok(Self),
            Value::String(text) if text.trim().is_empty() => Ok(Self),
            error => Err(D::Error::custom(format!("it reports the error {:.200}", error.to_string()))),
        }
    }
}

/// What the user is told when a model's last reply, too, was the `mistake`.
pub fn no_usable_reply(mistake: &str) -> String {
    format!("the vision model gave no usable reply ({})", mistake.trim())
}

#[derive(Deserialize, JsonSchema)]
pub struct Judgement {
    pub verdicts: Vec<Vote>,
    #[serde(default)]
    pub missed: Vec<Missed>,
    #[serde(default, rename = "error")]
    #[schemars(skip)]
    _error: NoError,
}

#[derive(Deserialize, JsonSchema)]
pub struct Vote {
    pub number: CandidateId,
    #[serde(default)]
    pub reason: String,
    pub verdict: Decision,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Accept,
    Reject,
    Unsure,
}

/// Named corners, because model families disagree on the order of a box's numbers.
#[derive(Deserialize, JsonSchema)]
pub struct Missed {
    pub frame: FrameIndex,
    x1: f32,
    y1: f32,
    x2: f32,
    y2: f32,
}

impl Missed {
    /// The box in a picture of `size`, if it is one.
    pub fn rect(&self, size: Size) -> Option<Rect> {
        let (rect, scale) = (Rect::new(self.x1, self.y1, self.x2, self.y2), Size::square(BOX_SCALE));
        (rect.area() >= 4.0 && rect.intersection(scale.rect()) == rect).then(|| rect.rescaled(scale, size))
    }
}

/// The pictures of one request.
#[derive(Default)]
pub struct VisualPrompt {
    parts: Vec<Content>,
    frames: Vec<FrameIndex>,
}

impl VisualPrompt {
    /// Numbered frames with nothing outlined.
    pub fn of(context: &Context, frames: &[FrameIndex]) -> Result<Self> {
        let mut prompt = Self::default();
        for frame in context.clip.video.read(frames.to_vec()) {
            let frame = frame?;
            prompt.frame(context, frame.index, &frame.image, &[])?;
        }
        Ok(prompt)
    }

    pub fn followed_by(&self, question: String) -> Turn {
        Turn {
            role: Role::User,
            content: self.parts.iter().cloned().chain([Content::Text(question)]).collect(),
        }
    }

    /// Adds a frame with its own number, and each object's outline and number.
    pub fn frame(
        &mut self,
        context: &Context,
        frame: FrameIndex,
        picture: &RgbImage,
        objects: &[(CandidateId, &Mask)],
    ) -> Result<()> {
        let size = Size::new(picture.width(), picture.height());
        let scale = (SHOWN_PIXELS / size.pixels() as f32).sqrt();
        let [width, height] = [size.width, size.height].map(|side| ((side as f32 * scale) as u32).max(1));
        let mut shown = resize(picture, size.rect(), Size::new(width, height), Filter::Bicubic);
        let colour = |number: CandidateId| draw::colour(((number.0 - 1) % 255 + 1) as u8);
        objects.iter().for_each(|(number, mask)| draw::outline(&mut shown, mask, colour(*number)));
        for (number, mask) in objects {
            // Above the object's highest point, where it hides nothing of a small one.
            if let Some(top) = mask.runs().first() {
                let at = ((top.start + top.end) as f32 / 2.0 * scale - 10.0, top.y as f32 * scale - 2.0);
                draw::tag(&mut shown, at, &number.to_string(), colour(*number));
            }
        }
        draw::tag(&mut shown, (width as f32, height as f32), &format!("#{frame}"), [0; 3]);
        let label = context.client.phrase(
            "labels",
            "frame",
            json!({ "frame": frame, "time_s": context.clip.video.time_s(frame) }),
        )?;
        self.parts.extend(Content::picture(label, &shown)?);
        self.frames.push(frame);
        Ok(())
    }

    pub fn crop(
        &mut self,
        context: &Context,
        number: CandidateId,
        frame: FrameIndex,
        picture: RgbImage,
    ) -> Result<()> {
        let label = context.client.phrase("labels", "crop", json!({ "number": number, "frame": frame }))?;
        self.parts.extend(Content::picture(label, &picture)?);
        Ok(())
    }

    /// Asks `question` after the pictures, and insists on one verdict for each of `numbers` and no other.
    /// The model may box up to `most_missed` objects that have no outline.
    pub fn ask(
        self,
        context: &Context,
        model: &dyn Model,
        purpose: &str,
        question: String,
        numbers: &[CandidateId],
        most_missed: usize,
    ) -> Result<Judgement> {
        let client = &context.client;
        let mut schema = schema_of::<Judgement>();
        let (verdicts, count) = (&mut schema["properties"]["verdicts"], numbers.len());
        (verdicts["minItems"], verdicts["maxItems"]) = (count.into(), count.into());
        if count > 0 {
            verdicts["items"]["properties"]["number"] = json!({ "type": "integer", "enum": numbers });
        }
        schema["properties"]["missed"]["maxItems"] = most_missed.into();
        let check =
            |mut judgement: Judgement| {
                // Small models fill the list with a box of zeros, to say that it is empty.
                judgement.missed.retain(|missed| [missed.x1, missed.y1, missed.x2, missed.y2] != [0.0; 4]);
                judgement.missed.truncate(most_missed);
                let is_judged =
                    |number: &CandidateId| judgement.verdicts.iter().any(|vote| vote.number == *number);
                let missing: Vec<_> = numbers.iter().filter(|number| !is_judged(number)).collect();
                if let Some(vote) = judgement.verdicts.iter().find(|vote| !numbers.contains(&vote.number)) {
                    Err(client.mistake("unknown_number", json!({ "number": vote.number, "known": numbers })))
                } else if !missing.is_empty() {
                    Err(client.mistake("unjudged", json!({ "missing": missing })))
                } else if judgement.missed.iter().any(|missed| {
                    !self.frames.contains(&missed.frame) || missed.rect(Size::square(1)).is_none()
                }) {
                    Err(client.mistake("bad_box", json!({ "frames": self.frames })))
                } else {
                    Ok(judgement)
                }
            };
        match client.insist(model, purpose, vec![self.followed_by(question)], schema, check) {
            Err(Error::Mistake(cause)) => Err(client.mistake("no_usable_reply", json!({ "cause": cause }))),
            settled => settled,
        }
    }
}
