//! The selectors that could translate one sentence, as a Lark grammar for constrained decoding.

use std::collections::BTreeSet;

use super::language::{COUNTS, Cue, ORDERS, PERIODS, Sight, Test, Words};

const LONGEST_SUBJECT: usize = 3;
const LONGEST_QUOTATION: usize = 8;

/// The lower-case words of a text, without the punctuation around them.
pub fn words(text: &str) -> Vec<String> {
    let is_inside = |letter: char| letter.is_alphanumeric() || "-'’".contains(letter);
    let words = text
        .split(|letter| !is_inside(letter))
        .map(|word| word.trim_matches(|letter: char| !letter.is_alphanumeric()));
    words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn either(options: impl IntoIterator<Item = String>) -> String {
    let literals: BTreeSet<_> =
        options.into_iter().map(|option| serde_json::Value::from(option).to_string()).collect();
    format!("({})", Vec::from_iter(literals).join(" | "))
}

fn keywords<T>(table: Words<T>, before: &str) -> String {
    either(table.iter().map(|(word, _)| format!("{before}{word}")))
}

/// Quotations are runs of the sentence's `words`; those that name a thing have only words that `can_name`.
/// Tests are those of the `precedents`.
pub fn grammar<'a>(
    words: &[String],
    can_name: impl Fn(&str) -> bool,
    precedents: impl Iterator<Item = &'a Cue>,
) -> String {
    let runs = |longest: usize| (1..=longest).flat_map(|length| words.windows(length));
    let quoted = |runs: Vec<&[String]>| either(runs.iter().map(|run| format!(" \"{}\"", run.join(" "))));
    let names = |longest: usize| {
        let names: Vec<_> = runs(longest).filter(|run| run.iter().all(|word| can_name(word))).collect();
        quoted(if names.is_empty() { runs(longest).collect() } else { names })
    };
    let test = |cue: &Cue| {
        let quotation = match cue.test {
            Test::Relation(..) => " THING",
            Test::Sight(..) | Test::Sound(_) => " WORDS",
            Test::Rank(_) | Test::Event(_) => "",
        };
        let modifiers = if matches!(cue.test, Test::Sight(Sight::Looks | Sight::Where, _)) {
            ""
        } else {
            " ORDER? PERIOD?"
        };
        format!("\" {}\"{quotation}{modifiers}", cue.test.keyword())
    };
    let tests: BTreeSet<String> = precedents.map(test).chain(["\" looks\" WORDS".to_owned()]).collect();
    [
        "start: SELECTOR".to_owned(),
        "SELECTOR: TARGET (\" + \" TARGET){0,2}".to_owned(),
        format!("TARGET: {} SUBJECT (\" |\" \" not\"? TEST){{0,5}}", keywords(COUNTS, "")),
        format!("TEST: {}", Vec::from_iter(tests).join(" | ")),
        format!("SUBJECT: {}", names(LONGEST_SUBJECT)),
        format!("THING: {}", names(LONGEST_SUBJECT + 1)),
        format!("WORDS: {}", quoted(runs(LONGEST_QUOTATION).collect())),
        format!("ORDER: {}", keywords(ORDERS, " ")),
        format!("PERIOD: {}", keywords(PERIODS, " ")),
    ]
    .join("\n")
}
