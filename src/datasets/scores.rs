//! What scoring finds: totals, and each item's part in them.

use std::fmt;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::Dataset;
use crate::metrics::mean;

/// How many missing items the readable table names.
const FAULTS_SHOWN: usize = 5;

/// Named scores, in the order in which they are shown.
pub type Values = Vec<(String, f64)>;

pub(super) fn named<const N: usize>(names: [&str; N], values: [f64; N]) -> Values {
    names.into_iter().map(str::to_owned).zip(values).collect()
}

/// The mean over `items` of each of `names` that any of them has, as `prefix` and that name.
pub(super) fn means<'a>(
    prefix: &str,
    names: &[&str],
    items: impl IntoIterator<Item = &'a ItemScore> + Clone,
) -> Values {
    let mean_of = |name: &&str| mean(items.clone().into_iter().filter_map(|item| value(&item.values, name)));
    names.iter().filter_map(|name| Some((format!("{prefix}{name}"), mean_of(name)?))).collect()
}

pub(super) fn value(values: &Values, name: &str) -> Option<f64> {
    values.iter().find(|(key, _)| key == name).map(|&(_, value)| value)
}

#[derive(Clone, Debug, Serialize)]
pub struct ItemScore {
    pub id: String,
    #[serde(serialize_with = "as_map")]
    pub values: Values,
    /// Why the item has no usable prediction, and so scores as the worst case.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<String>,
}

fn as_map<S: Serializer>(values: &Values, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(values.iter().map(|(name, value)| (name, value)))
}

/// The scores of one split.
pub(super) struct Tally {
    pub values: Values,
    pub items: Vec<ItemScore>,
}

#[derive(Clone, Debug)]
pub struct Scores {
    pub dataset: Dataset,
    pub version: String,
    pub splits: Vec<String>,
    pub items: Vec<ItemScore>,
    /// What a reader must know to trust the numbers.
    pub notes: Vec<String>,
    pub values: Values,
}

impl Scores {
    /// Joins `(split, version, tally)`s. Keys begin with their split where several could occur.
    pub(super) fn new(dataset: Dataset, parts: Vec<(String, &str, Tally)>) -> Self {
        let mut versions: Vec<_> = parts.iter().map(|part| part.1).collect();
        versions.dedup();
        let by_split = parts.len() > 1 || dataset == Dataset::RefAvs;
        let (mut splits, mut values, mut items) = (Vec::new(), Vec::new(), Vec::new());
        for (split, _, tally) in parts {
            let prefix = if by_split { format!("{split}/") } else { String::new() };
            values.extend(tally.values.into_iter().map(|(name, value)| (format!("{prefix}{name}"), value)));
            items.extend(tally.items);
            splits.push(split);
        }
        Self { dataset, version: versions.join(", "), splits, items, notes: Vec::new(), values }
    }

    pub fn missing(&self) -> usize {
        self.items.iter().filter(|item| item.missing.is_some()).count()
    }

    /// Every total by its key, then the counts `items` and `missing`.
    pub fn flat(&self) -> Map<String, Value> {
        let totals = self.values.iter().map(|(name, value)| (name.clone(), Value::from(*value)));
        let counts = [("items", self.items.len()), ("missing", self.missing())];
        totals.chain(counts.map(|(name, count)| (name.to_owned(), count.into()))).collect()
    }

    /// The totals under the headings that papers use.
    pub(super) fn columns(&self) -> Values {
        if self.dataset != Dataset::RefAvs {
            return self.values.clone();
        }
        let of = |split: &str, name: &str| value(&self.values, &format!("{split}/{name}"));
        let groups: [(&str, &[&str]); 4] = [
            ("Seen", &["test_s"]),
            ("Unseen", &["test_u"]),
            ("Mix", &["test_s", "test_u"]),
            ("Null", &["test_n"]),
        ];
        let mut columns = Values::new();
        for (heading, splits) in groups {
            for name in ["mIoU", "F", "S"] {
                let parts: Option<Vec<_>> = splits.iter().map(|split| of(split, name)).collect();
                columns.extend(parts.and_then(mean).map(|value| (format!("{heading} {name}"), value)));
            }
        }
        columns.extend(self.values.iter().filter(|(name, _)| !name.starts_with("test_")).cloned());
        columns
    }
}

impl fmt::Display for Scores {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{} ({}), split {}", self.dataset, self.version, one_line(&self.splits.join(", ")))?;
        let columns = self.columns();
        let width = columns.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        for (name, value) in &columns {
            writeln!(out, "  {:width$}  {value:.4}", one_line(name))?;
        }
        let missing = self.missing();
        write!(out, "Items: {}. Missing, and scored as the worst case: {missing}.", self.items.len())?;
        let faults = self.items.iter().filter_map(|item| Some((&item.id, item.missing.as_ref()?)));
        for (id, fault) in faults.take(FAULTS_SHOWN) {
            write!(out, "\n  {}: {}", one_line(id), one_line(fault))?;
        }
        if missing > FAULTS_SHOWN {
            write!(out, "\n  and {} more", missing - FAULTS_SHOWN)?;
        }
        self.notes.iter().try_for_each(|note| write!(out, "\n{}", one_line(note)))
    }
}

/// `text` with nothing that would break a line or steer a terminal.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
