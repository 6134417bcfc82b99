//! Tells of downloads once: what a task is sure to need is named together, with its total.

use std::collections::BTreeSet;
use std::sync::PoisonError;

use indicatif::DecimalBytes;

use super::ModelStore;

#[derive(Default)]
pub struct Downloads {
    expected: BTreeSet<String>,
    announced: BTreeSet<String>,
}

impl ModelStore {
    /// Notes what will be needed, by its name in [`list`](Self::list). Nothing is fetched or said yet.
    pub fn expect(&self, names: impl IntoIterator<Item = impl Into<String>>) {
        let mut downloads = self.downloads.lock().unwrap_or_else(PoisonError::into_inner);
        downloads.expected.extend(names.into_iter().map(Into::into));
    }

    /// Says that `name` is about to be fetched, with all else that is expected and missing.
    pub(super) fn announce(&self, name: &str, bytes: u64) {
        let mut downloads = self.downloads.lock().unwrap_or_else(PoisonError::into_inner);
        if !downloads.announced.insert(name.to_owned()) {
            return;
        }
        let (mut names, mut total) = (vec![name.to_owned()], bytes);
        for other in self.list().into_iter().filter(|other| !other.present) {
            if downloads.expected.contains(&other.name) && downloads.announced.insert(other.name.clone()) {
                total += other.bytes;
                names.push(other.name);
            }
        }
        self.progress.say(&format!("downloading {}: {} in all", names.join(", "), DecimalBytes(total)));
    }
}
