//! `meta_expressions.json`, which MeViS, Ref-YouTube-VOS and the converted Ref-DAVIS share.

use std::fmt;
use std::marker::PhantomData;
use std::path::Path;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Item, names};
use crate::datasets::json::{self, Number};
use crate::{Error, Result};

#[derive(Deserialize)]
struct File {
    videos: InOrder<Video>,
}

#[derive(Deserialize)]
struct Video {
    frames: Vec<String>,
    expressions: InOrder<Expression>,
}

#[derive(Deserialize)]
pub struct Expression {
    exp: String,
    pub obj_id: Option<Ids>,
    pub anno_id: Option<Ids>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a numeric id or a list of them")]
pub enum Ids {
    One(Number<u64>),
    Many(Vec<Number<u64>>),
}

/// The items in `source`, whose videos are folders in `frames`. `targets` picks the ids of the truth.
pub fn read(
    source: &Path,
    frames: &Path,
    fps: Option<f64>,
    targets: fn(&Expression) -> &Option<Ids>,
) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for (video_id, video) in json::read::<File>(source)?.videos.0 {
        names::check(source, "video id", &video_id)?;
        video.frames.iter().try_for_each(|stem| names::check(source, "frame", stem))?;
        if video.frames.is_empty() {
            return Err(Error::in_file(source, format!("the video {video_id:?} has no frames")));
        }
        for (id, expression) in video.expressions.0 {
            names::check(source, "expression id", &id)?;
            items.push(Item {
                id: format!("{video_id}_{id}"),
                video_id: video_id.clone(),
                frames_folder: frames.join(&video_id),
                frame_stems: video.frames.clone(),
                audio: None,
                fps,
                prediction: format!("{video_id}/{id}"),
                targets: targets(&expression).as_ref().map(|ids| match ids {
                    Ids::One(id) => vec![id.0],
                    Ids::Many(ids) => ids.iter().map(|id| id.0).collect(),
                }),
                text: expression.exp,
            });
        }
    }
    Ok(items)
}

/// A JSON object's entries in the file's order. A repeated key is refused: two items would share files.
struct InOrder<T>(Vec<(String, T)>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for InOrder<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(PhantomData))
    }
}

struct Entries<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = InOrder<T>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("an object keyed by id")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let (mut entries, mut seen) = (Vec::new(), std::collections::HashSet::new());
        while let Some((key, value)) = map.next_entry::<String, T>()? {
            if !seen.insert(key.clone()) {
                return Err(serde::de::Error::custom(format!("the id {key:?} occurs twice")));
            }
            entries.push((key, value));
        }
        Ok(InOrder(entries))
    }
}
