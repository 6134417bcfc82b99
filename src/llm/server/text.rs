//! Finds the answer in what a model wrote.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::IgnoredAny;

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("patterns are constants")
}

/// The first JSON object in `text` that is not empty, or else an empty one.
///
/// An object inside a broken or unfinished one is never taken for the whole.
pub fn json_in(text: &str) -> Option<&str> {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| pattern(r#"\{\s*(["'}]|\w+\s*:)"#));
    let mut empty = None;
    let mut rest = text;
    while let Some(opening) = OPENING.find(rest) {
        rest = &rest[opening.start()..];
        let (candidate, after) = rest.split_at(bracketed_length(rest)?);
        if is_json(candidate) {
            if candidate.contains('"') {
                return Some(candidate);
            }
            empty = Some(candidate);
        }
        rest = after;
    }
    empty
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// The length up to the brace that closes the one with which `text` starts.
fn bracketed_length(text: &str) -> Option<usize> {
    let (mut depth, mut in_string, mut escaped) = (0_usize, false, false);
    for (index, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            b'{' if !in_string => depth += 1,
            b'}' if !in_string && depth == 1 => return Some(index + 1),
            b'}' if !in_string => depth -= 1,
            _ => {}
        }
    }
    None
}

/// The thoughts in `content`, and its answer without code fences.
pub fn split_thoughts(content: &str) -> (Vec<&str>, String) {
    static OPEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*<(think|thinking|thought)>"));
    static CLOSE: LazyLock<Regex> = LazyLock::new(|| pattern(r"</(think|thinking|thought)>"));
    let mut thoughts = Vec::new();
    let mut rest = content;
    loop {
        let opened = OPEN.find(rest).map(|tag| tag.end());
        // Some chat templates write the opening tag themselves, so a closing one alone ends a
        // thought too, unless a JSON answer merely quotes it.
        if opened.is_none() && (!thoughts.is_empty() || is_json(&without_fences(rest))) {
            break;
        }
        let (end, next) = match CLOSE.find(rest) {
            Some(tag) => (tag.start(), tag.end()),
            None if opened.is_some() => (rest.len(), rest.len()),
            None => break,
        };
        thoughts.push(&rest[opened.unwrap_or(0)..end]);
        rest = &rest[next..];
    }
    (thoughts, without_fences(rest))
}

fn without_fences(text: &str) -> String {
    static FENCE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?mi)^[ \t]*```([a-z]*[ \t]*\r?\n|json)?|```[ \t\r]*$"));
    FENCE.replace_all(text, "").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn the_object_is_found_among_other_braces() {
        for (text, object) in [
            (r#"Of {1, 2} or {} I pick {"a":1}, then {"a":2}"#, Some(r#"{"a":1}"#)),
            (r#"Like {"a": ...}: {"a":1}"#, Some(r#"{"a":1}"#)),
            ("Here: { }", Some("{ }")),
            (r#"{"a": oops, "b": {"c":1}}"#, None),
            (r#"{a: {"c":1}}"#, None),
            ("no object [1]", None),
        ] {
            assert_eq!(json_in(text), object, "{text}");
        }
    }

    #[test]
    fn thoughts_and_fences_are_taken_off() {
        for (content, thoughts, answer) in [
            ("<think>a</think>\n```json\n{}\n```", &["a"][..], "{}"),
            ("a</think>Yes", &["a"], "Yes"),
            ("<thought>a</thought> <think>b</think>Yes", &["a", "b"], "Yes"),
            (r#"<think>maybe {"a":1}"#, &[r#"maybe {"a":1}"#], ""),
            (r#"{"a":"</think> ```"}"#, &[], r#"{"a":"</think> ```"}"#),
            ("```json{}```", &[], "{}"),
            ("```Yes```", &[], "Yes"),
            ("So:\r\n```JSON\r\n{}\r\n```\r\n", &[], "So:\r\n{}"),
        ] {
            assert_eq!(split_thoughts(content), (thoughts.to_vec(), answer.to_owned()), "{content}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_object_is_found_whole_or_not_at_all(
            before in "[^{]{0,20}", key in ".{0,6}", value in r#"[{}"\\aé]{0,8}"#, after in ".{0,20}",
        ) {
            let object = json!({ "inner": { key: value }, "list": [{}] }).to_string();
            let text = format!("{before}{object}{after}");
            prop_assert_eq!(json_in(&text), Some(object.as_str()));
            for (cut, _) in object.char_indices() {
                prop_assert_eq!(json_in(&text[..before.len() + cut]), None);
            }
        }

        #[test]
        fn any_text_gives_an_object_or_nothing(text in r#"([{}":,\\1é ]|</?think>|```){0,16}"#) {
            if let Some(found) = json_in(&split_thoughts(&text).1) {
                prop_assert!(serde_json::from_str::<serde_json::Value>(found).unwrap().is_object());
            }
        }
    }
}
