//! What was measured of a track, in words.

use serde_json::{Value, json};

use crate::Result;
use crate::context::Context;
use crate::geometry::{TrackPoint, Trajectory};
use crate::query::events;

pub fn facts(context: &Context, path: &Trajectory) -> Result<String> {
    let (Some(first), Some(last)) = (path.points.first(), path.points.last()) else {
        return Ok(String::new());
    };
    let place = |point: &TrackPoint| {
        [point.centre.0 / path.picture.width as f32, point.centre.1 / path.picture.height as f32]
            .map(|share| (100.0 * share) as u32)
    };
    // A moving camera or a passer-by can make a parked car seem to move. A model that sees the frames is not told.
    let events = if context.judge.viewer().is_some() { Vec::new() } else { events(path) };
    let events: Vec<Value> =
        events.into_iter().map(|(name, time_s)| json!({ "name": name, "time_s": time_s })).collect();
    let percent = 100.0 * path.share_of_picture();
    let values = json!({ "from_s": first.time_s, "to_s": last.time_s, "percent": percent, "start": place(first), "end": place(last), "events": events });
    context.client.prompts.render("facts", values)
}
