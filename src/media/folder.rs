//! Which files of a folder are its frames, and in what order.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

const EXTENSIONS: [&str; 7] = ["jpg", "jpeg", "png", "tif", "tiff", "bmp", "webp"];

/// Every image in `folder`, in natural order.
pub fn all_frames(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut frames: Vec<_> = images_by_stem(folder)?.into_iter().collect();
    frames.sort_by(|(a, _), (b, _)| natural_order(a, b));
    frames.iter().map(|(_, files)| only_one(folder, files)).collect()
}

/// The images named `stems`, in that order.
pub fn listed_frames(folder: &Path, stems: &[String]) -> Result<Vec<PathBuf>> {
    let images = images_by_stem(folder)?;
    let file = |stem: &String| match images.get(stem) {
        Some(files) => only_one(folder, files),
        None => Err(Error::in_file(folder, format!("no frame is named {stem:?}"))),
    };
    stems.iter().map(file).collect()
}

pub fn has_image_name(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Compares numbers by value whatever their padding, and letters whatever their case.
fn natural_order(a: &str, b: &str) -> std::cmp::Ordering {
    // `natord` reads digits after a leading zero as a fraction, which would put 010 before 9.
    fn unpadded(name: &str) -> impl Iterator<Item = char> {
        let mut in_number = false;
        let next_is_digit = name.chars().skip(1).map(|next| next.is_ascii_digit()).chain([false]);
        name.chars().zip(next_is_digit).filter_map(move |(this, next_is_digit)| {
            let is_padding = this == '0' && !in_number && next_is_digit;
            in_number = this.is_ascii_digit() && !is_padding;
            (!is_padding).then_some(this.to_ascii_lowercase())
        })
    }
    natord::compare_iter(
        unpadded(a),
        unpadded(b),
        |_| false,
        char::cmp,
        |c| c.to_digit(10).map(|d| d as isize),
    )
    .then_with(|| a.cmp(b))
}

fn images_by_stem(folder: &Path) -> Result<HashMap<String, Vec<PathBuf>>> {
    let mut images = HashMap::<_, Vec<_>>::new();
    for entry in folder.read_dir().map_err(|cause| Error::in_file(folder, cause))? {
        let path = entry.map_err(|cause| Error::in_file(folder, cause))?.path();
        let stem = stem(&path);
        if has_image_name(&path) && !stem.starts_with('.') && !path.is_dir() {
            images.entry(stem).or_default().push(path);
        }
    }
    Ok(images)
}

/// Masks are named by stem, so two frames cannot share one.
fn only_one(folder: &Path, files: &[PathBuf]) -> Result<PathBuf> {
    if let [file] = files {
        return Ok(file.clone());
    }
    let mut names: Vec<_> =
        files.iter().filter_map(|file| file.file_name()).map(|name| name.to_string_lossy()).collect();
    names.sort();
    Err(Error::in_file(folder, format!("frames share one name: {}", names.join(" and "))))
}
