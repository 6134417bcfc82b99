//! Finding a split's videos, their sound and the frames at which they are cut.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::files;
use crate::Result;
use crate::datasets::json::{self, Number};
use crate::tasks::Job;

pub(super) struct Media {
    /// The annotation file's folder and the one above it, each after its folder for the split.
    folders: Vec<PathBuf>,
    /// Where, in one of those, videos may be.
    video_folders: Vec<String>,
    source: PathBuf,
}

impl Media {
    pub fn around(source: &Path, split: &str) -> Self {
        let own = std::path::absolute(source).unwrap_or_else(|_| source.to_owned()).with_file_name("");
        let above = own.file_name().and(own.parent()).map_or_else(|| own.join(".."), Path::to_owned);
        let part = files::part(split);
        let folders = [own, above].into_iter().flat_map(|at| [at.join(&part), at]).collect();
        let mut video_folders = vec!["videos".to_owned(), String::new()];
        if files::is_unified(split) {
            let (split, videos) = (format!("{part}_split"), format!("unified_vqa_{part}_videos"));
            video_folders.splice(
                0..0,
                [format!("unified_vqa_{split}/{split}"), format!("{videos}/{videos}"), split, videos],
            );
        }
        Self { folders, video_folders, source: source.to_owned() }
    }

    /// The first file of this `name` in one of the `inner` folders of one of the split's.
    fn find(&self, inner: &[impl AsRef<Path>], name: &str) -> Option<PathBuf> {
        let mut paths =
            self.folders.iter().flat_map(|at| inner.iter().map(|inner| at.join(inner).join(name)));
        paths.find(|path| path.is_file())
    }

    pub fn job(&self, id: &str) -> Job {
        let name = format!("{id}.mp4");
        let video = self.find(&self.video_folders, &name);
        let video = video.unwrap_or_else(|| self.source.with_file_name("videos").join(name));
        Job { audio: self.find(&["audios", "videos", ""], &format!("{id}.wav")), ..Job::new(video, "") }
    }

    /// Each video's first frame to leave out, if the file that tells is there.
    pub fn cuts(&self, split: &str) -> Result<Option<BTreeMap<String, Number<f64>>>> {
        let found = [cuts_name(split), format!("cut_frame_mapping_{split}.json")]
            .iter()
            .find_map(|name| self.find(&["", "annotations", "misc"], name));
        found.map(|path| json::read(&path)).transpose()
    }
}

pub(super) fn cuts_name(split: &str) -> String {
    format!("cut_frame_mapping_{}.json", files::part(split))
}
