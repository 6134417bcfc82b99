//! Finding a dataset's splits, and reading them.

use std::path::Path;

use super::{Split, avs, davis, mevis, names, youtube_vos};
use crate::datasets::{Dataset, splits};
use crate::{Error, Result};

/// A dataset's folder, before any split is read.
pub struct Layout<'a> {
    dataset: Dataset,
    pub root: &'a Path,
    pub names: Vec<String>,
    read_split: fn(&Path, &str) -> Result<Split>,
}

impl<'a> Layout<'a> {
    pub fn find(dataset: Dataset, root: &'a Path) -> Result<Self> {
        splits::entries(root)?;
        let (names, read_split, expected): (_, fn(&Path, &str) -> _, _) = match dataset {
            Dataset::Mevis => (mevis::splits(root)?, mevis::read, "<split>/meta_expressions.json"),
            Dataset::RefYoutubeVos => (youtube_vos::splits(root)?, youtube_vos::read, youtube_vos::EXPECTED),
            Dataset::RefDavis17 => (davis::splits(root)?, davis::read, davis::EXPECTED),
            Dataset::RefAvs => (avs::splits(root)?, avs::read, "rows in metadata.csv"),
            _ => return Err(Error::input(format!("{dataset} is not a segmentation dataset"))),
        };
        if names.is_empty() {
            return Err(Error::in_file(root, format!("holds no split of {dataset}: expected {expected}")));
        }
        Ok(Self { dataset, root, names, read_split })
    }

    /// The splits meant when none is named; empty if the user must choose.
    pub fn usual(&self) -> Vec<String> {
        let is_usual = |name: &&String| match self.dataset {
            _ if self.names.len() == 1 => true,
            Dataset::RefAvs => name.starts_with("test_"),
            Dataset::RefDavis17 => *name == "valid",
            _ => false,
        };
        self.names.iter().filter(is_usual).cloned().collect()
    }

    pub fn read(&self, names: &[String]) -> Result<Vec<Split>> {
        let mut ids = names::Ids::default();
        let read = |name: &String| {
            let mut split = (self.read_split)(self.root, name)?;
            if split.items.is_empty() {
                return Err(Error::in_file(&split.source, format!("lists no expressions for {name}")));
            }
            split.items.iter_mut().for_each(|item| item.id = ids.claim(&names::portable(&item.id)));
            Ok(split)
        };
        names.iter().map(read).collect()
    }
}

impl Split {
    /// Reads the splits that `split` names, with commas between them. With none named, that is the only
    /// split, Ref-AVS's test splits or Ref-DAVIS's validation split.
    pub fn open(dataset: Dataset, root: &Path, split: Option<&str>) -> Result<Vec<Self>> {
        let layout = Layout::find(dataset, root)?;
        let names = match split {
            Some(wanted) => splits::named(root, &layout.names, wanted)?,
            None => layout.usual(),
        };
        if names.is_empty() {
            return Err(splits::choice_needed(root, &layout.names));
        }
        layout.read(&names)
    }
}
