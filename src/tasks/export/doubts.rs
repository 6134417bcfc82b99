//! What may be wrong with a result, said again when it is exported.

use super::Source;
use crate::tasks::Status;
use crate::{Error, Result};

const MOST_NAMED: usize = 10;
/// A mask has collapsed when it has under half the area that it had within this many frames before.
const COLLAPSE_FRAMES: usize = 5;

/// One line that names the first of the `cases`, if there are any.
pub fn listing(heading: &str, cases: &[String]) -> Option<String> {
    let (named, rest) = cases.split_at(cases.len().min(MOST_NAMED));
    let more = if rest.is_empty() { String::new() } else { format!("; and {} more", rest.len()) };
    (!cases.is_empty()).then(|| format!("{heading}: {}{more}", named.join("; ")))
}

/// One object on one frame.
struct Sighting {
    frame: usize,
    area: usize,
    is_at_edge: bool,
}

impl Source<'_> {
    /// Why the result may lack what was asked for altogether.
    fn incompleteness(&self) -> Option<String> {
        let outcome = &self.recording.outcome;
        if let Some(reason) = &outcome.stopped {
            Some(format!("the task was stopped ({reason})"))
        } else if matches!(outcome.status, Status::Absent | Status::Undecided) {
            Some(format!("the result is {}", outcome.status))
        } else if self.export.objects_of(self.recording).all(|object| object.boxes.is_empty()) {
            Some("the result has no masks".into())
        } else {
            None
        }
    }

    /// A copy that is taken for redacted and is not does more harm than no copy.
    pub(super) fn refuse_incomplete_hiding(&self) -> Result<()> {
        match self.incompleteness() {
            Some(cause) if self.hides() && !self.export.force => Err(Error::in_file(
                &self.recording.job.folder,
                format!("{cause}, so the copy may show what it should hide; --force writes it anyway"),
            )),
            _ => Ok(()),
        }
    }

    /// A line for each kind of doubt.
    pub(super) fn doubts(&self) -> Result<Vec<String>> {
        let outcome = &self.recording.outcome;
        let mut lines = Vec::from_iter(self.incompleteness());
        if let Some(confidence) = outcome.confidence().filter(|_| outcome.is_close_call()) {
            lines.push(format!("the result is a close call, {:.0}% sure", 100.0 * confidence));
        }
        lines.extend(outcome.reasoning.as_ref().and_then(|it| listing("not checked", &it.unchecked)));
        lines.extend(listing("the task warned", &outcome.warnings));
        if self.hides_objects() {
            lines.extend(self.broken_tracks()?);
        }
        Ok(lines)
    }

    /// Where a redaction may have left something clear.
    fn broken_tracks(&self) -> Result<Vec<String>> {
        let objects = Vec::from_iter(self.export.objects_of(self.recording));
        let mut tracks = Vec::from_iter(objects.iter().map(|_| Vec::new()));
        self.each_frame("checking tracks", |frame, masks| {
            for (track, (_, mask)) in tracks.iter_mut().zip(masks).filter(|(_, (_, mask))| !mask.is_empty()) {
                track.push(Sighting { frame, area: mask.area(), is_at_edge: mask.is_clipped() });
            }
            Ok(())
        })?;

        let frames = self.recording.frames();
        let [mut late, mut early, mut gaps, mut collapses]: [Vec<String>; 4] = Default::default();
        for (object, track) in objects.iter().zip(&tracks) {
            let on = |frame: usize| format!("object {} on frame {frame}", object.id);
            late.extend(track.first().filter(|it| it.frame > frames.start).map(|it| on(it.frame)));
            early.extend(track.last().filter(|it| it.frame + 1 < frames.end).map(|it| on(it.frame)));
            let mut was_collapsed = false;
            for (at, now) in track.iter().enumerate().skip(1) {
                let first_unseen = track[at - 1].frame + 1;
                if now.frame - first_unseen > self.longest_bridge() {
                    gaps.push(format!("{} to {}", on(first_unseen), now.frame - 1));
                }
                // What leaves the picture shrinks too.
                let recent = &track[at.saturating_sub(COLLAPSE_FRAMES)..at];
                let is_collapsed = !now.is_at_edge && recent.iter().any(|then| then.area > 2 * now.area);
                if is_collapsed && !was_collapsed {
                    collapses.push(on(now.frame));
                }
                was_collapsed = is_collapsed;
            }
        }
        let lines = [
            listing("tracks that start late", &late),
            listing("tracks that end early", &early),
            listing("tracks with gaps", &gaps),
            listing("masks that collapse", &collapses),
        ];
        Ok(lines.into_iter().flatten().collect())
    }
}
