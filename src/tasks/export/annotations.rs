//! Masks and boxes as text, written as they are read.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::json;

use super::Source;
use crate::Result;
use crate::geometry::{Mask, Rle};
use crate::store::FileContext;
use crate::tasks::outcome::corners;

/// Left, top, width and height.
fn extent(mask: &Mask) -> [u32; 4] {
    let [x1, y1, x2, y2] = mask.bounds().map(corners).unwrap_or_default();
    [x1, y1, x2 - x1, y2 - y1]
}

impl Source<'_> {
    pub(super) fn coco(&self, path: &Path) -> Result<()> {
        let (outcome, size) = (&self.recording.outcome, self.recording.size());
        // Only frames that are files have names of their own, so a video file need not be at hand.
        let folder =
            outcome.video.duration_s.is_none().then(|| self.recording.open(self.progress)).transpose()?;
        let mut labels: Vec<&String> = outcome
            .objects
            .iter()
            .filter(|object| self.is_wanted(object))
            .map(|object| &object.label)
            .collect();
        labels.sort();
        labels.dedup();
        let categories: Vec<_> =
            (1..).zip(&labels).map(|(id, name)| json!({ "id": id, "name": name })).collect();
        let mut file = BufWriter::new(File::create(path).writing(path)?);
        let mut put = |text: String| file.write_all(text.as_bytes()).writing(&self.export.output);
        let comma = |is_first: bool| if is_first { "" } else { "," };

        put(format!("{{\"info\":{{}},\"categories\":{},\n\"annotations\":[", json!(categories)))?;
        let mut id = 0;
        self.each_frame(|frame, masks| {
            masks.iter().try_for_each(|(object, mask)| {
                id += 1;
                let annotation = json!({
                    "id": id,
                    "image_id": frame,
                    "category_id": labels.partition_point(|label| **label <= object.label),
                    "track_id": object.id,
                    "segmentation": Rle::encode(mask),
                    "area": mask.area(),
                    "bbox": extent(mask),
                    "iscrowd": 0,
                    "score": object.score,
                });
                put(format!("{}\n{annotation}", comma(id == 1)))
            })
        })?;
        put("],\n\"images\":[".into())?;
        for (position, frame) in self.recording.frames().enumerate() {
            let own = folder.as_ref().and_then(|(video, _)| video.frame_file(frame)?.file_name());
            let name = own.map_or(format!("{frame:05}.png"), |name| name.to_string_lossy().into_owned());
            let image = json!({ "id": frame, "file_name": name, "width": size.width, "height": size.height });
            put(format!("{}\n{image}", comma(position == 0)))?;
        }
        put("]}\n".into())?;
        file.flush().writing(&self.export.output)
    }

    /// MOTChallenge counts frames and pixels from 1.
    pub(super) fn mot(&self, path: &Path) -> Result<()> {
        let mut file = BufWriter::new(File::create(path).writing(path)?);
        self.each_frame(|frame, masks| {
            masks.iter().try_for_each(|(object, mask)| {
                let ([left, top, width, height], id, score) = (extent(mask), object.id, object.score);
                writeln!(
                    file,
                    "{},{id},{},{},{width},{height},{score:.3},-1,-1,-1",
                    frame + 1,
                    left + 1,
                    top + 1
                )
                .writing(&self.export.output)
            })
        })?;
        file.flush().writing(&self.export.output)
    }
}
