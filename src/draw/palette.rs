//! One colour for each object number.

/// The first objects' colours, far enough apart to be told by name.
const FIRST: [[u8; 3]; 10] = [
    [255, 45, 45],
    [30, 220, 60],
    [40, 110, 255],
    [255, 225, 0],
    [255, 50, 230],
    [0, 230, 240],
    [255, 140, 0],
    [150, 60, 255],
    [180, 255, 90],
    [255, 150, 180],
];

/// The colour of object `id`, which no other object has. The background, 0, is black.
pub fn colour(id: u8) -> [u8; 3] {
    let Some(at) = usize::from(id).checked_sub(1) else { return [0; 3] };
    FIRST.get(at).copied().unwrap_or_else(|| {
        // Steps of the golden ratio keep any run of hues spread around the circle.
        let hue = (at as f32 * 0.618_034).fract() * 6.0;
        let (low, high) = [(0.0, 255.0), (0.0, 185.0), (90.0, 255.0)][at % 3];
        [5.0, 3.0, 1.0].map(|offset: f32| {
            let sector = (offset + hue) % 6.0;
            (high - (high - low) * sector.min(4.0 - sector).clamp(0.0, 1.0)).round() as u8
        })
    })
}
