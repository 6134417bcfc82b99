//! Picture sizes and boxes.

use serde::{Deserialize, Serialize};

/// A picture's size in pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}

impl Size {
    pub const fn new(width: u32, height: u32) -> Self {
        Self { width, height }
    }

    pub const fn square(side: u32) -> Self {
        Self::new(side, side)
    }

    pub const fn pixels(self) -> usize {
        self.width as usize * self.height as usize
    }

    /// The same shape with at most `pixels` pixels; never larger than `self`.
    pub fn within(self, pixels: usize) -> Self {
        let scale = (pixels as f32 / self.pixels() as f32).sqrt().min(1.0);
        let side = |length: u32| ((length as f32 * scale).round() as u32).max(1);
        Self::new(side(self.width), side(self.height))
    }

    /// The box that covers the whole picture.
    pub fn rect(self) -> Rect {
        Rect::new(0.0, 0.0, self.width as f32, self.height as f32)
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}x{}", self.width, self.height)
    }
}

/// A box in pixels; `x2` and `y2` are exclusive. Stored as `[x1, y1, x2, y2]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f32; 4]", into = "[f32; 4]")]
pub struct Rect {
    pub x1: f32,
    pub y1: f32,
    pub x2: f32,
    pub y2: f32,
}

impl Rect {
    pub const fn new(x1: f32, y1: f32, x2: f32, y2: f32) -> Self {
        Self { x1, y1, x2, y2 }
    }

    pub fn around((x, y): (f32, f32), width: f32, height: f32) -> Self {
        Self::new(x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0)
    }

    pub fn width(self) -> f32 {
        (self.x2 - self.x1).max(0.0)
    }

    pub fn height(self) -> f32 {
        (self.y2 - self.y1).max(0.0)
    }

    pub fn area(self) -> f32 {
        self.width() * self.height()
    }

    /// The longer of its sides.
    pub fn length(self) -> f32 {
        self.width().max(self.height())
    }

    pub fn holds(self, other: Self) -> bool {
        self.hull(other) == self
    }

    pub fn meets(self, other: Self) -> bool {
        self.intersection(other).area() > 0.0
    }

    pub fn centre(self) -> (f32, f32) {
        ((self.x1 + self.x2) / 2.0, (self.y1 + self.y2) / 2.0)
    }

    /// The part shared with `other`; its area is 0 when there is none.
    pub fn intersection(self, other: Self) -> Self {
        Self::new(self.x1.max(other.x1), self.y1.max(other.y1), self.x2.min(other.x2), self.y2.min(other.y2))
    }

    /// The smallest box that holds both.
    pub fn hull(self, other: Self) -> Self {
        Self::new(self.x1.min(other.x1), self.y1.min(other.y1), self.x2.max(other.x2), self.y2.max(other.y2))
    }

    pub fn contains(self, (x, y): (f32, f32)) -> bool {
        (self.x1..self.x2).contains(&x) && (self.y1..self.y2).contains(&y)
    }

    /// The box with `margin` added on every side.
    pub fn grown(self, margin: f32) -> Self {
        Self::new(self.x1 - margin, self.y1 - margin, self.x2 + margin, self.y2 + margin)
    }

    /// The box moved, and cut only where it is larger, to lie on whole pixels inside a picture.
    pub fn moved_into(self, picture: Size) -> Self {
        let fit = |start: f32, length: f32, room: u32| {
            let length = length.round().clamp(1.0, room as f32);
            let start = start.round().clamp(0.0, room as f32 - length);
            (start, start + length)
        };
        let ((x1, x2), (y1, y2)) =
            (fit(self.x1, self.width(), picture.width), fit(self.y1, self.height(), picture.height));
        Self::new(x1, y1, x2, y2)
    }

    /// The share of its area that lies in `other`.
    pub fn share_in(self, other: Self) -> f32 {
        self.intersection(other).area() / self.area().max(f32::MIN_POSITIVE)
    }

    /// The box at `share` of the way to `other`.
    pub fn towards(self, other: Self, share: f32) -> Self {
        let mix = |from: f32, to: f32| from + share * (to - from);
        Self::new(
            mix(self.x1, other.x1),
            mix(self.y1, other.y1),
            mix(self.x2, other.x2),
            mix(self.y2, other.y2),
        )
    }

    pub fn iou(self, other: Self) -> f32 {
        let shared = self.intersection(other).area();
        if shared > 0.0 { shared / (self.area() + other.area() - shared) } else { 0.0 }
    }

    /// The same region of a picture resized from `from` to `to`.
    pub fn rescaled(self, from: Size, to: Size) -> Self {
        let (x, y) = (to.width as f32 / from.width as f32, to.height as f32 / from.height as f32);
        Self::new(self.x1 * x, self.y1 * y, self.x2 * x, self.y2 * y)
    }
}

impl From<[f32; 4]> for Rect {
    fn from([x1, y1, x2, y2]: [f32; 4]) -> Self {
        Self::new(x1, y1, x2, y2)
    }
}

impl From<Rect> for [f32; 4] {
    fn from(rect: Rect) -> Self {
        [rect.x1, rect.y1, rect.x2, rect.y2]
    }
}
