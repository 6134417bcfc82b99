//! A split's truth, for showing beside predictions.

use std::sync::Arc;

use serde_json::Value;

use super::picture::Picture;
use super::score_expressions::{MaskDict, Truth};
use super::{Item, Split};
use crate::Result;
use crate::datasets::{Dataset, json};
use crate::geometry::Mask;
use crate::report::{Expected, TrueMask};

fn true_mask(split: &Split, item: &Item, dict: Option<&MaskDict>, frame: usize) -> Result<Option<Mask>> {
    let Some(name) = split.mask_names(item).into_iter().nth(frame) else { return Ok(None) };
    match (split.dataset, item.targets.as_deref()) {
        (Dataset::RefAvs, Some([fid])) if split.name != super::avs::NULL_SPLIT => {
            let path = split.truth.join(&item.video_id).join(format!("fid_{fid}")).join(name);
            Ok(Some(Picture::grey(&path)?.foreground()))
        }
        (Dataset::RefAvs, _) => Ok(None),
        _ => Truth::of(split, item, dict)?.mask(frame, &name),
    }
}

impl Split {
    /// What is expected of each item, with its id.
    pub fn expected(self) -> Result<Vec<(String, Expected)>> {
        let has_dict = self.has_truth && self.dataset == Dataset::Mevis;
        let dict: Option<MaskDict> = has_dict.then(|| json::read(&self.truth)).transpose()?;
        // No benchmark names kinds of expression, but a copy in their layout may.
        let listed: Value = json::read(&self.source).unwrap_or_default();
        let shared = Arc::new((self, dict));
        let split = &shared.0;
        let expected = |(at, item): (usize, &Item)| {
            let own = item.prediction.rsplit('/').next().unwrap_or_default();
            let targets = item.targets.as_deref().filter(|_| split.has_truth);
            let is_absent = targets.is_some_and(<[_]>::is_empty) || split.name == super::avs::NULL_SPLIT;
            let kind = listed["videos"][&item.video_id]["expressions"][own]["kind"].as_str();
            let kind = kind.or((split.dataset == Dataset::RefAvs).then_some(&split.name));
            let objects = targets.into_iter().flatten().filter(|_| split.dataset == Dataset::RefDavis17);
            let shared = Arc::clone(&shared);
            let mask: TrueMask = Box::new(move |frame, size| {
                let (split, dict) = &*shared;
                let mask = true_mask(split, &split.items[at], dict.as_ref(), frame)?;
                Ok(mask.map_or(Mask::empty(size), |it| if it.size() == size { it } else { it.resized(size) }))
            });
            let expected = Expected {
                text: Some(item.text.clone()),
                kind: kind.map(str::to_owned),
                answer: is_absent.then(|| "absent".into()),
                score_ids: objects.map(|object| format!("{}/{object}", item.prediction)).collect(),
                mask: split.has_truth.then_some(mask),
                ..Expected::default()
            };
            (item.id.clone(), expected)
        };
        Ok(split.items.iter().enumerate().map(expected).collect())
    }
}
