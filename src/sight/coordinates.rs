//! Boxes and points as a vision model writes them.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::context::Context;
use crate::geometry::{Point, Rect, Size};
use crate::llm::points_in_pixels;

/// Frames are shown at about this many pixels, enlarged if need be so that numbers stay legible.
const SHOWN_PIXELS: f32 = 896.0 * 504.0;
/// A longer side would be scaled down on its way to a server.
const LONGEST_SIDE: f32 = 1024.0;
const THOUSANDTHS: Size = Size::square(1000);
/// By this share of the picture a box may pass its edge, as an estimate does.
const OVERHANG: f32 = 0.02;

/// The size at which a `region` of a frame is shown.
pub fn shown_size(region: Rect) -> Size {
    let scale = (SHOWN_PIXELS / region.area()).sqrt().min(LONGEST_SIDE / region.length());
    let [width, height] = [region.width(), region.height()].map(|side| ((side * scale) as u32).max(1));
    Size::new(width, height)
}

/// The size of a whole frame in the units that the vision model is asked to use.
pub fn grid(context: &Context) -> Size {
    match context.judge.viewer() {
        Some(model) if points_in_pixels(model.name()) => shown_size(context.clip.video.size().rect()),
        _ => THOUSANDTHS,
    }
}

// The corners are named, because model families disagree on the order of a box's numbers.
#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
pub struct Corners {
    x1: f32,
    y1: f32,
    x2: f32,
    y2: f32,
}

/// A model that no schema holds may fall back on its family's own form.
impl<'de> Deserialize<'de> for Corners {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "a box needs the numbers x1, y1, x2 and y2")]
        enum Written {
            Named { x1: f32, y1: f32, x2: f32, y2: f32 },
            Gemini { box_2d: [f32; 4] },
            Qwen { bbox_2d: [f32; 4] },
        }
        let (Written::Named { x1, y1, x2, y2 }
        | Written::Gemini { box_2d: [y1, x1, y2, x2] }
        | Written::Qwen { bbox_2d: [x1, y1, x2, y2] }) = Written::deserialize(deserializer)?;
        Ok(Self { x1, y1, x2, y2 })
    }
}

impl Corners {
    pub fn is_zero(self) -> bool {
        [self.x1, self.y1, self.x2, self.y2] == [0.0; 4]
    }

    /// The box in the video's pixels, if it is one.
    pub fn rect(self, context: &Context) -> Option<Rect> {
        let (rect, grid) = (Rect::new(self.x1, self.y1, self.x2, self.y2), grid(context));
        let (inside, room) =
            (rect.intersection(grid.rect()), grid.rect().grown(OVERHANG * grid.rect().length()));
        (inside.area() >= 4.0 && room.holds(rect)).then(|| inside.rescaled(grid, context.clip.video.size()))
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub struct Click {
    x: f32,
    y: f32,
}

impl Click {
    /// The point in the video's pixels, if it is in the picture.
    pub fn point(self, context: &Context) -> Option<Point> {
        let (grid, size) = (grid(context), context.clip.video.size());
        let along = |at: f32, from: u32, to: u32| {
            (0.0..=from as f32).contains(&at).then(|| (at * to as f32 / from as f32).min(to as f32 - 0.5))
        };
        along(self.x, grid.width, size.width).zip(along(self.y, grid.height, size.height))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn each_familys_box_is_read_and_bare_numbers_are_not_guessed_at() {
        let named = json!({ "x1": 1, "y1": 2, "x2": 3, "y2": 4 });
        for written in [named, json!({ "box_2d": [2, 1, 4, 3] }), json!({ "bbox_2d": [1, 2, 3, 4] })] {
            assert_eq!(
                from_value::<Corners>(written).unwrap(),
                Corners { x1: 1.0, y1: 2.0, x2: 3.0, y2: 4.0 }
            );
        }
        assert!(from_value::<Corners>(json!([1, 2, 3, 4])).is_err());
    }
}
