//! Multiple-choice questions: top-1 accuracy, also by area and by kind of reasoning.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;

use super::{Submission, videos};
use crate::datasets::json::Number;
use crate::datasets::predictions::each;
use crate::datasets::scores::{ItemScore, Tally, means, named};
use crate::metrics::mean;
use crate::progress::Progress;
use crate::{Error, Result};

#[derive(Deserialize)]
struct Video {
    #[serde(default)]
    mc_question: Vec<Question>,
}

#[derive(Deserialize)]
struct Question {
    id: Number<u64>,
    options: Vec<String>,
    answer_id: Number<usize>,
    reasoning: Option<String>,
    #[serde(default)]
    tag: Vec<String>,
}

#[derive(Deserialize)]
struct Answer {
    answer_id: Number<usize>,
}

impl Question {
    fn option(&self, Number(id): Number<usize>) -> Result<usize, String> {
        let count = self.options.len();
        if id < count { Ok(id) } else { Err(format!("answer_id {id} is not one of the {count} options")) }
    }

    /// The keys of the breakdowns in which it counts.
    fn groups(&self) -> BTreeSet<String> {
        let areas = self.tag.iter().filter_map(|tag| area_of(tag)).map(|area| format!("area/{area}"));
        areas.chain(self.reasoning.iter().map(|kind| format!("reasoning/{}", kind.to_lowercase()))).collect()
    }
}

pub(super) fn score(source: &Path, submission: &Submission, progress: &Progress) -> Result<Tally> {
    let videos = videos::<Video>(source)?;
    let questions: Vec<_> = (videos.iter())
        .flat_map(|(id, video)| video.mc_question.iter().map(move |question| (id, question)))
        .collect();
    let scored = each(&questions, progress, |&(video, question)| {
        let id = format!("{video}/{}", question.id.0);
        let truth = question.option(question.answer_id);
        let truth = truth.map_err(|cause| Error::in_file(source, format!("{id:?}: {cause}")))?;
        let given =
            submission.entry(video, question.id.0).and_then(|given: Answer| question.option(given.answer_id));
        let right = f64::from(given == Ok(truth));
        Ok((ItemScore { id, values: named(["top1"], [right]), missing: given.err() }, right))
    })?;
    let mut groups = BTreeMap::<String, Vec<f64>>::new();
    for ((_, question), (_, right)) in questions.iter().zip(&scored) {
        question.groups().into_iter().for_each(|group| groups.entry(group).or_default().push(*right));
    }
    let items: Vec<_> = scored.into_iter().map(|(item, _)| item).collect();
    let mut values = means("", &["top1"], &items);
    values.extend(groups.into_iter().filter_map(|(group, rights)| Some((group, mean(rights)?))));
    Ok(Tally { values, items })
}

fn area_of(tag: &str) -> Option<&'static str> {
    Some(match tag.to_lowercase().as_str() {
        "action counting" | "event counting" | "feature matching" | "object counting"
        | "pattern breaking" | "pattern discovery" => "abstraction",
        "change detection" | "event recall" | "sequencing" | "visual discrimination" => "memory",
        "collision" | "conservation" | "containment" | "material" | "motion" | "object attributes"
        | "object permanence" | "occlusion" | "quantity" | "solidity" | "spatial relations" | "stability" => {
            "physics"
        }
        "action recognition" | "adversarial action" | "colour recognition" | "distractor action"
        | "distractor object" | "general knowledge" | "language" | "object recognition"
        | "part recognition" | "place recognition" | "state recognition" | "task completion" => "semantics",
        _ => return None,
    })
}
