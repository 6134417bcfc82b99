//! A task or a run in plain text.

use serde::Deserialize;
use serde_json::Value;

use super::run::Row;
use super::{Record, Table, list};
use crate::trace::{Event, Line, Usage};

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Later lines are indented, so that a model's text cannot pass for an event.
fn labelled(label: &str, text: &str) -> String {
    format!("{label:9}{}", text.trim_end().replace('\n', "\n         "))
}

fn tokens(usage: &Usage) -> String {
    let known = usage.prompt_tokens.zip(usage.completion_tokens);
    known.map_or("tokens unknown".into(), |(read, written)| format!("{read} + {written} tokens"))
}

fn event_lines(raw: &Value) -> Vec<String> {
    let event = Line::deserialize(raw).map_or(Event::Unknown, |line| line.event);
    let more = match &event {
        Event::ModelCall { purpose, request, reply, usage, .. } => {
            let pictures = request.iter().filter(|part| part.image.is_some()).count();
            let call = format!("{purpose} (pictures: {pictures}, {})", tokens(usage));
            Some(labelled("model", &format!("{call}: {}", plain(&reply["text"]))))
        }
        Event::Observation { usage, seconds, .. } => {
            Some(labelled("took", &format!("{seconds:.1} s, {}", tokens(usage))))
        }
        Event::Unknown => Some(labelled("event", &format!("{:.200}", raw.to_string()))),
        _ => None,
    };
    event.for_people().into_iter().chain(more).collect()
}

pub fn task_text(record: &Record) -> String {
    let (result, task) = (&record.result, record.fact("task", "start").as_str().unwrap_or("task"));
    let mut lines = vec![labelled(task, &record.question()), labelled("status", record.status())];
    lines.extend(record.answer().map(|answer| labelled("answer", &answer)));
    if record.is_corrected() {
        lines.push(labelled("notice", "corrected by the user"));
    } else if result["guess"] == true {
        lines.push(labelled("notice", "a guess"));
    } else if result["close_call"] == true {
        let other =
            result["runner_up"].as_u64().map(|number| format!("; the runner-up is candidate {number}"));
        lines.push(labelled("notice", &format!("a close call{}", other.unwrap_or_default())));
    }
    for object in list(&result["objects"]) {
        let frames = object["boxes"].as_object().map_or(0, |boxes| boxes.len());
        lines.push(labelled(
            "object",
            &format!("{} {}, on {frames} frames", object["id"], plain(&object["label"])),
        ));
    }
    for (key, label, words) in [("evidence", "evidence", "note"), ("segments", "segment", "label")] {
        for span in list(&result[key]) {
            let [from, to] = ["start_s", "end_s"].map(|key| span[key].as_f64().unwrap_or(0.0));
            lines.push(labelled(label, &format!("{from:.2} to {to:.2} s: {}", plain(&span[words]))));
        }
    }
    let troubles = [("error", record.fact("error", "end")), ("stopped", record.fact("stopped", "end"))];
    let troubles = troubles.into_iter().chain(list(&result["warnings"]).iter().map(|text| ("warning", text)));
    lines.extend(troubles.filter_map(|(label, text)| Some(labelled(label, text.as_str()?))));
    lines.extend(record.notices.iter().map(|notice| labelled("notice", notice)));
    for step in record.events.chunk_by(|a, b| a["step"] == b["step"]) {
        let told: Vec<_> = step.iter().flat_map(event_lines).collect();
        lines.extend((!told.is_empty()).then(|| format!("\nstep {}\n{}", step[0]["step"], told.join("\n"))));
    }
    lines.join("\n")
}

pub fn run_text(table: &Table) -> String {
    let figure =
        |value: Option<f64>, digits: usize| value.map_or("-".into(), |value| format!("{value:.digits$}"));
    let mut lines = Vec::new();
    for run in table.runs {
        let totals =
            run.scores["scores"].as_object().into_iter().flatten().filter(|(_, total)| total.is_f64());
        let totals: String =
            totals.map(|(name, total)| format!(", {name} {}", figure(total.as_f64(), 4))).collect();
        let (folder, dataset) = (run.folder.display(), plain(&run.header["dataset"]));
        lines.push(format!("{folder}: {dataset}, {} items{totals}", run.items.len()));
    }
    lines.extend(table.notices.iter().cloned().chain([String::new()]));
    let is_pair = table.runs.len() > 1;
    let has_overlaps = table.rows.iter().any(|row| row.overlap.is_some());
    let cells = |row: &Row| {
        let attempts = row.attempts.iter().map(Option::as_ref).flat_map(|attempt| {
            let Some(attempt) = attempt else { return ["-"; 4].map(str::to_owned) };
            let mut status = attempt.status.clone();
            status.extend(attempt.close_call.then_some(", close call"));
            status.extend(attempt.is_corrected.then_some(", corrected"));
            [figure(attempt.score, 3), status, figure(attempt.confidence, 2), figure(attempt.seconds, 1)]
        });
        let change = is_pair.then(|| row.change().map_or("-".into(), |change| format!("{change:+.3}")));
        let words = [&row.kind, row.id, &row.text].map(|text| text.replace('\n', " "));
        change
            .into_iter()
            .chain(has_overlaps.then(|| figure(row.overlap, 3)))
            .chain(attempts)
            .chain(words)
            .collect::<Vec<_>>()
    };
    let each = ["score", "status", "confidence", "seconds"].repeat(table.runs.len());
    let headings = is_pair
        .then_some("change")
        .into_iter()
        .chain(has_overlaps.then_some("overlap"))
        .chain(each)
        .chain(["kind", "item", "text"]);
    let mut rows = vec![headings.map(str::to_owned).collect::<Vec<_>>()];
    rows.extend(table.rows.iter().map(cells));
    // Not wider, lest one long cell pad every row.
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(60);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    for row in &rows {
        let padded: String =
            row.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}  ")).collect();
        lines.push(padded.trim_end().to_owned());
    }
    lines.join("\n")
}
