//! Several runs' scores side by side.

use super::scores::{one_line, value};
use super::{Scores, sheet};

const LABELS: [&str; 4] = ["run", "dataset", "version", "split"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    /// Has the breakdowns too, such as each annotator's scores.
    Csv,
    /// Has percentages, as papers do; Ref-AVS's S stays a fraction.
    Latex,
}

/// One row for each named run, ending in a newline.
pub fn table(runs: &[(String, Scores)], format: Format) -> String {
    let rows = rows(runs, format);
    let notes = runs.iter().flat_map(|(run, scores)| {
        scores.notes.iter().map(move |note| one_line(&format!("{run}: {note}")) + "\n")
    });
    match format {
        Format::Text => text(&rows) + &notes.collect::<String>(),
        Format::Csv => sheet::write(&rows, b','),
        Format::Latex => latex(&rows) + &notes.map(|note| format!("% {note}")).collect::<String>(),
    }
}

/// CSV with one row for each item of each named run.
pub fn items_table(runs: &[(String, Scores)]) -> String {
    let items = || runs.iter().flat_map(|(run, scores)| scores.items.iter().map(move |item| (run, item)));
    let mut names = Vec::new();
    for (name, _) in items().flat_map(|(_, item)| &item.values) {
        if !names.contains(&name.as_str()) {
            names.push(name.as_str());
        }
    }
    let header = [&["run", "item"], names.as_slice(), &["missing"]].concat();
    let mut rows: Vec<Vec<_>> = vec![header.into_iter().map(str::to_owned).collect()];
    for (run, item) in items() {
        let cell =
            |name: &&str| value(&item.values, name).map_or(String::new(), |value| format!("{value:.6}"));
        let cells = [run.clone(), item.id.clone()].into_iter().chain(names.iter().map(cell));
        rows.push(cells.chain([item.missing.clone().unwrap_or_default()]).collect());
    }
    sheet::write(&rows, b',')
}

fn rows(runs: &[(String, Scores)], format: Format) -> Vec<Vec<String>> {
    let mut headings = Vec::new();
    for (_, scores) in runs {
        for (name, _) in scores.columns() {
            let within_split =
                name.split_once('/').filter(|(split, _)| scores.splits.iter().any(|s| s == split));
            let is_breakdown = within_split.map_or(name.as_str(), |(_, rest)| rest).contains('/');
            if (format == Format::Csv || !is_breakdown) && !headings.contains(&name) {
                headings.push(name);
            }
        }
    }
    let header = LABELS.into_iter().chain(headings.iter().map(String::as_str)).chain(["items", "missing"]);
    let mut rows = vec![header.map(str::to_owned).collect()];
    for (run, scores) in runs {
        let columns = scores.columns();
        let mut row =
            vec![run.clone(), scores.dataset.to_string(), scores.version.clone(), scores.splits.join(" ")];
        row.extend(headings.iter().map(|heading| match (value(&columns, heading), format) {
            (None, _) => String::new(),
            (Some(value), Format::Text) => format!("{value:.4}"),
            (Some(value), Format::Csv) => format!("{value:.6}"),
            (Some(value), Format::Latex) if heading == "Null S" => format!("{value:.3}"),
            (Some(value), Format::Latex) => format!("{:.1}", 100.0 * value),
        }));
        row.extend([scores.items.len(), scores.missing()].map(|count| count.to_string()));
        rows.push(row);
    }
    rows
}

fn text(rows: &[Vec<String>]) -> String {
    let line = |row: &Vec<String>| {
        let cells = row.iter().map(|cell| one_line(cell)).enumerate().map(|(column, cell)| {
            let width = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
            let padding = " ".repeat(width - cell.chars().count());
            if column < LABELS.len() { cell + &padding } else { padding + &cell }
        });
        cells.collect::<Vec<_>>().join("  ") + "\n"
    };
    rows.iter().map(line).collect()
}

fn latex(rows: &[Vec<String>]) -> String {
    let line =
        |row: &Vec<String>| row.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" & ") + " \\\\\n";
    let alignment = "l".repeat(LABELS.len()) + &"r".repeat(rows[0].len() - LABELS.len());
    let (header, body) = (line(&rows[0]), rows[1..].iter().map(line).collect::<String>());
    format!("\\begin{{tabular}}{{{alignment}}}\n\\hline\n{header}\\hline\n{body}\\hline\n\\end{{tabular}}\n")
}

fn escaped(text: &str) -> String {
    let escape = |letter| match letter {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
        // At the start of a row these would be read as part of the line break before it.
        '[' | '*' => format!("{{{letter}}}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        _ => letter.to_string(),
    };
    one_line(text).chars().map(escape).collect()
}
