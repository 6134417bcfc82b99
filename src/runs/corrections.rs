//! What items scored before the user corrected them, so that corrections cannot pass for the program's work.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use super::RunFolder;
use super::item::ItemResult;
use crate::datasets::{Scores, json};
use crate::metrics::mean;
use crate::report::MEASURES;
use crate::tasks::listing;

/// Holds the item's entries of `scores.json` as they were before its first correction.
pub fn receipt(folder: &RunFolder, id: &str) -> PathBuf {
    folder.receipt("uncorrected", id)
}

pub fn is_corrected(folder: &RunFolder, id: &str) -> bool {
    ItemResult::read(&folder.item(id)).is_ok_and(|result| result.is_corrected())
}

/// Empty where they were not recorded.
pub fn earlier_scores(folder: &RunFolder, id: &str) -> Vec<Value> {
    json::read(&receipt(folder, id)).unwrap_or_default()
}

/// Names the run's corrected items in `scores`, and adds the mean of the main measure without the corrections.
pub fn disclose(folder: &RunFolder, scores: &mut Scores) {
    let mut corrected = folder.item_ids();
    corrected.retain(|id| is_corrected(folder, id));
    let Some(note) = listing("These scores include the user's corrections to", &corrected) else { return };
    scores.notes.push(note);

    let earlier = Vec::from_iter(corrected.iter().map(|id| earlier_scores(folder, id)));
    if earlier.iter().any(Vec::is_empty) {
        scores.notes.push("The score without the corrections was not recorded.".into());
        return;
    }
    let earlier: HashMap<&str, &Value> = earlier
        .iter()
        .flatten()
        .filter_map(|entry| Some((entry["id"].as_str()?, &entry["values"])))
        .collect();
    let uncorrected_mean = |measure: &str| {
        mean(scores.items.iter().filter_map(|item| match earlier.get(item.id.as_str()) {
            Some(values) => values[measure].as_f64(),
            None => item.values.iter().find(|(name, _)| name == measure).map(|(_, value)| *value),
        }))
    };
    let total =
        MEASURES.iter().find_map(|name| Some((format!("uncorrected {name}"), uncorrected_mean(name)?)));
    scores.values.extend(total);
}
