//! `segment`: masks of what a sentence refers to.

use serde_json::json;

use super::agent_task::{check_text, run_agent};
use super::folder::run_task;
use super::settings::EMBEDDED;
use super::{Engine, Job, Outcome, sound_warnings};
use crate::Result;
use crate::kinds::Sentences;
use crate::llm::PlannerModel;
use crate::vision::{Detr, Dino, Siglip};

impl Engine {
    /// Notes the models that `segment` is sure to need, so that their download is announced as one.
    pub(crate) fn expect_segmenting(&self) {
        let planning =
            [PlannerModel::MODEL, Sentences::MODEL].into_iter().filter(|_| self.settings.model == EMBEDDED);
        let models = [Detr::MODEL, Dino::MODEL, Siglip::MODEL].into_iter().chain(planning);
        self.networks.expect_tracking(&Vec::from_iter(models));
    }

    /// Finds what `sentence` refers to, and masks it on every frame.
    pub fn segment(&self, job: &Job, sentence: &str) -> Result<Outcome> {
        check_text(sentence, "the sentence", "say in words what to segment")?;
        self.expect_segmenting();
        run_task(self, job, job.open(&self.progress)?, ("segment", json!(sentence)), |task| {
            let (mut result, footage) = run_agent(self, self.context(task, sentence)?, None)?;
            result.warnings.extend(sound_warnings::about_selector(&footage.context, &footage.state())?);
            Ok(result)
        })
    }
}
