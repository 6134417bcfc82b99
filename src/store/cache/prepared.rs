//! Clearing the folder of prepared graphs, in which a user may keep things too.

use std::fs;
use std::path::Path;

use super::Cache;
use crate::Result;
use crate::store::{is_clutter, remove};

/// Whether `folder` is `<graph>-<key>`, built or being built, with nothing in it but that graph's files.
fn is_prepared_graph(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let Some((graph, key)) = name.trim_start_matches(".building-").rsplit_once('-') else { return false };
    let is_part = |file: fs::DirEntry| {
        let name = file.file_name().to_string_lossy().into_owned();
        name == "graph.onnx" || name == format!("{graph}.weights") || is_clutter(&name)
    };
    key.len() == 16
        && key.bytes().all(|byte| byte.is_ascii_hexdigit())
        && fs::read_dir(folder).is_ok_and(|mut files| files.all(|file| file.is_ok_and(is_part)))
}

/// Deletes the prepared graphs and the lasting cache entries under `root`, and nothing else.
pub fn clear_prepared(root: &Path) -> Result<()> {
    Cache::open(root, 0).clear()?;
    let folders = fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path());
    folders.filter(|folder| is_prepared_graph(folder)).try_for_each(|folder| remove(&folder))
}
