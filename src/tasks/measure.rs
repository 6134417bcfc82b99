//! `measure`: a sentence's candidates and the choice among them, without masks. The fitting scripts train on it.

use serde_json::{Value, json};

use super::job::TaskContext;
use super::{Engine, Job};
use crate::context::Limits;
use crate::ids::CandidateId;
use crate::instances::Instances;
use crate::judges::identify;
use crate::trace::Trace;
use crate::{Error, Result};

/// For each of some candidates, its boxes by frame in the video's pixels.
fn boxes(table: &Instances, numbers: impl Iterator<Item = CandidateId>) -> Result<Value> {
    let mut boxes = json!({});
    for number in numbers {
        let samples = table.samples(number)?.into_iter().filter_map(|sample| {
            let rect = sample.mask.bounds()?.rescaled(sample.mask.size(), table.clip.video.size());
            Some((sample.frame.to_string(), json!([rect.x1, rect.y1, rect.x2, rect.y2])))
        });
        boxes[number.to_string()] = Value::Object(samples.collect());
    }
    Ok(boxes)
}

/// All that the detector finds, associated and linked.
fn whole_table(mut table: Instances) -> Result<Value> {
    let windows = table.open(table.clip.windows())?;
    let tracks = windows.iter().map(|&window| table.detected(window)).collect::<Result<Vec<_>>>()?;
    let numbers = table.enter(&tracks.concat(), "", &windows)?;
    let rows =
        Vec::from_iter(numbers.iter().map(|&number| json!([table[number].labels, table[number].confidence])));
    Ok(json!({ "rows": rows, "boxes": boxes(&table, numbers.into_iter())? }))
}

impl Engine {
    /// A sentence's selector, picks and candidates. For an empty one, the whole table.
    pub(crate) fn measure(&self, job: &Job, sentence: &str) -> Result<Value> {
        let ((video, range), folder) =
            (job.open(&self.progress)?, tempfile::tempdir().map_err(Error::failed)?);
        let trace = Trace::create(folder.path(), &self.progress)?;
        let context = self
            .context(&TaskContext { video: &video, range, trace: &trace, folder: folder.path() }, sentence)?;
        let mut table = context.candidates();
        if sentence.is_empty() {
            return whole_table(table);
        }
        let selector = context.read(sentence)?;
        let verdict = identify(&context, &mut table, &selector, &context.clip.range, Limits::default())?;
        let boxes = boxes(&table, verdict.judged.iter().map(|judged| judged.candidate))?;
        Ok(
            json!({ "selector": selector, "picks": verdict.picks(), "confidence": verdict.confidence, "boxes": boxes }),
        )
    }
}
