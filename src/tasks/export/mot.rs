//! Boxes in MOTChallenge's CSV, written as they are read.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::Source;
use super::regions::extent;
use crate::Result;
use crate::store::FileContext;

impl Source<'_> {
    /// MOTChallenge counts frames and pixels from 1.
    pub(super) fn mot(&self, path: &Path) -> Result<()> {
        let mut file = BufWriter::new(File::create(path).writing(path)?);
        self.each_frame("exporting", |frame, masks| {
            let mut seen = masks.iter().filter(|(_, mask)| !mask.is_empty());
            seen.try_for_each(|(object, mask)| {
                let ([left, top, width, height], id, score) = (extent(mask), object.id, object.score);
                let (frame, left, top) = (frame + 1, left + 1, top + 1);
                writeln!(file, "{frame},{id},{left},{top},{width},{height},{score:.3},-1,-1,-1")
                    .writing(&self.export.output)
            })
        })?;
        file.flush().writing(&self.export.output)
    }
}
