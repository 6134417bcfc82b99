mod faults;
mod fuzz;
pub mod goldens;
mod tables;
mod writing;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::segmentation::Split;
use super::{Dataset, Scores};
use crate::Result;
use crate::geometry::{Mask, Rle, Size};
use crate::progress::Progress;
use crate::runs::score;

/// A dataset in `data/` and predictions in `pred/`, free to be changed.
pub struct Case {
    pub dataset: Dataset,
    pub folder: TempDir,
}

impl Case {
    pub fn new(dataset: Dataset) -> Self {
        Self { dataset, folder: TempDir::new().unwrap() }
    }

    pub fn golden(name: &str) -> Self {
        let source = shared(&format!("goldens/{name}"));
        let case = Self::new(name.trim_end_matches("-v1").trim_end_matches("-v2").parse().unwrap());
        copy(&source, case.folder.path());
        case
    }

    /// MeViS with one video of two frames, a target, a no-target expression and perfect predictions.
    pub fn tiny(video: &str) -> Self {
        let case = Self::new(Dataset::Mevis);
        let expressions =
            json!({ "0": { "exp": "it", "anno_id": ["7"] }, "1": { "exp": "none", "anno_id": [] } });
        let videos = json!({ "videos": { video: { "frames": ["a", "b"], "expressions": expressions } } });
        case.write("data/dev/meta_expressions.json", videos);
        case.write("data/dev/mask_dict.json", json!({ "7": [Rle::encode(&corner()), null] }));
        if let Ok(splits) = case.open(None) {
            let empty = Mask::empty(corner().size());
            for (item, first) in splits[0].items.iter().zip([corner(), empty.clone()]) {
                let masks = [first, empty.clone()].into_iter().map(Ok);
                splits[0].write_prediction(&case.path("pred"), item, masks).unwrap();
            }
        }
        case
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> Value {
        super::json::read(&self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content.to_string()).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_dir_all(self.path(name)).unwrap();
    }

    pub fn open(&self, split: Option<&str>) -> Result<Vec<Split>> {
        Split::open(self.dataset, &self.path("data"), split)
    }

    pub fn score(&self) -> Result<Scores> {
        self.score_at("data", "pred")
    }

    pub fn score_at(&self, root: &str, predictions: &str) -> Result<Scores> {
        score(self.dataset, &self.path(root), &self.path(predictions), None, &Progress::default())
    }
}

pub fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        return fs::write(to, fs::read(from).unwrap()).unwrap();
    }
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        copy(&entry.path(), &to.join(entry.file_name()));
    }
}

pub fn corner() -> Mask {
    Mask::from_fn(Size::new(8, 6), |x, y| x < 4 && y < 3)
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, words: &str) {
    match result {
        Err(crate::Error::Input(message)) => {
            assert!(message.contains(words) && !message.contains('\n'), "{message}")
        }
        other => panic!("expected a refusal with {words:?}, not {:?}", other.err()),
    }
}

pub fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name)
}
