//! `locate`: when each of some named actions or sounds happens.

use serde_json::json;

use super::engine::block_on;
use super::job::Sitting;
use super::outcome::{Findings, Told};
use super::segment::{check_text, ending};
use super::{Engine, Job, Outcome, Segment, Status, unheard};
use crate::tools::{Masks, Sense, Span, confirm, report, spans};
use crate::{Error, Result};

/// Of a name that is found at all, spans down to this share of the threshold are given, since scores rank them.
const ALSO: f32 = 0.5;

impl Engine {
    /// Finds the spans in which each of `names` is seen or heard.
    pub fn locate(&self, job: &Job, names: &[String], sense: Sense) -> Result<Outcome> {
        names.iter().try_for_each(|name| check_text(name, "a name", "say in words what to locate"))?;
        check_text(&names.join(" "), "the list of names", "say in words what to locate")?;
        let job = &job.without_masks();
        let opened = job.open(&self.progress)?;
        if sense == Sense::Sound && !self.perception.hears(&opened.0) {
            return Err(Error::in_file(
                &job.video,
                "sounds cannot be located: there is no sound to listen to",
            ));
        }
        self.sit(job, opened, ("locate", json!({ "names": names, "sense": sense })), |sitting| {
            block_on(self.time(sitting, names, sense))
        })
    }

    /// A warning for each name that the tagger has no label for. Such a sound is not thereby absent.
    fn unknown_sounds(&self, names: &[String]) -> Result<Vec<String>> {
        if let Some(reason) = self.perception.why_untagged()? {
            return Err(Error::failed(format!("sounds cannot be named: {reason}")));
        }
        let mut warnings = Vec::new();
        for name in names {
            if self.perception.labels_for(name)?.is_none() {
                warnings
                    .push(format!("the tagger knows no sound like \"{name}\", so it was not listened for"));
            }
        }
        if warnings.len() == names.len() { Err(Error::input(&warnings[0])) } else { Ok(warnings) }
    }

    fn names_a_sound(&self, names: &[String]) -> Result<bool> {
        names.iter().try_fold(false, |any, name| Ok(any || self.perception.may_be_heard(name)?))
    }

    async fn time(&self, sitting: &Sitting<'_>, names: &[String], sense: Sense) -> Result<Findings> {
        let (counsel, trace) = (self.counsel(sitting), sitting.trace);
        let (context, tool) = (self.context(sitting, &counsel, "")?, "locate");
        let started = trace.act(tool, json!({ "descriptions": names, "sense": sense }))?;
        let mut warnings = if sense == Sense::Sound { self.unknown_sounds(names)? } else { Vec::new() };
        let mut found = spans(&context, &sitting.range, names, sense)?;
        let mut stopped = ending(confirm(&context, names, &mut found).await)?;
        let seen = report(&context, names, &found)?;
        trace.observe(tool, started, seen.text, seen.data)?;
        if sense != Sense::Sight && self.perception.hears(sitting.video) && self.names_a_sound(names)? {
            warnings.extend(unheard::hindrances(&context)?);
        }

        let mut segments = Vec::new();
        for (name, spans) in names.iter().zip(found) {
            let best = spans.iter().map(|span| span.score).fold(0.0, f32::max);
            let least = ALSO * context.threshold.unwrap_or(best);
            let is_there = context.threshold.is_none_or(|threshold| best >= threshold);
            let segment =
                |Span { start_s, end_s, score, .. }| Segment { label: name.clone(), start_s, end_s, score };
            segments.extend(spans.into_iter().filter(|span| is_there && span.score >= least).map(segment));
        }
        segments.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        if segments.is_empty() && warnings.iter().any(|warning| warning == unheard::DAMAGED) {
            stopped.get_or_insert_with(|| unheard::DAMAGED.into());
        }
        let status = match (segments.is_empty(), &stopped) {
            (false, _) => Status::Found,
            (true, None) => Status::Absent,
            (true, Some(_)) => Status::Undecided,
        };
        let told = Told { segments, ..Told::default() };
        Ok(Findings {
            stopped,
            warnings,
            told,
            ..Findings::new(status, Masks::new(sitting.video.size(), sitting.folder)?)
        })
    }
}
