//! Reads a selector as a model or a person writes it.

use std::str::FromStr;

use super::language::{COUNTS, Count, Cue, ORDERS, PERIODS, Selector, TESTS, Target, Words};
use crate::geometry::Period;

const MOST_OBJECTS: usize = 255;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} at: {rest}")]
pub struct ParseError {
    expected: &'static str,
    rest: String,
}

struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn fault(&self, expected: &'static str) -> ParseError {
        let rest = if self.0.is_empty() { "the end".to_owned() } else { self.0.chars().take(40).collect() };
        ParseError { expected, rest }
    }

    fn take(&mut self, word: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(word) else { return false };
        let splits_a_word = word.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric);
        if !splits_a_word {
            self.0 = rest.trim_start();
        }
        !splits_a_word
    }

    fn one_of<T: Clone>(&mut self, table: Words<T>) -> Option<T> {
        let mut fitting = Vec::from_iter(table.iter().filter(|(word, _)| self.0.starts_with(word)));
        fitting.sort_by_key(|(word, _)| std::cmp::Reverse(word.len()));
        fitting.into_iter().find(|(word, _)| self.take(word)).map(|(_, value)| value.clone())
    }

    fn quoted(&mut self) -> Result<String, ParseError> {
        let inside = self.0.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let (words, rest) =
            inside.filter(|(words, _)| !words.trim().is_empty()).ok_or_else(|| self.fault("quoted words"))?;
        self.0 = rest.trim_start();
        Ok(words.trim().to_owned())
    }

    fn count(&mut self) -> Result<Count, ParseError> {
        if let Some(count) = self.one_of(COUNTS) {
            return Ok(count);
        }
        let digits: String = self.0.chars().take_while(char::is_ascii_digit).collect();
        let count =
            digits.parse().ok().filter(|count| (1..=MOST_OBJECTS).contains(count) && self.take(&digits));
        count.map(Count::Exactly).ok_or_else(|| self.fault("a count"))
    }

    fn cue(&mut self) -> Result<Cue, ParseError> {
        let negated = self.take("not");
        let mut test = self.one_of(TESTS).ok_or_else(|| self.fault("a test"))?;
        if test.quoted().is_some() {
            test = test.quoting(&self.quoted()?);
        }
        Ok(Cue {
            test,
            negated,
            order: self.one_of(ORDERS),
            period: self.one_of(PERIODS).unwrap_or(Period::Whole),
        })
    }

    fn target(&mut self) -> Result<Target, ParseError> {
        let mut target = Target { count: self.count()?, subject: self.quoted()?, cues: Vec::new() };
        while self.take("|") {
            let cue = self.cue()?;
            if !target.cues.contains(&cue) {
                target.cues.push(cue);
            }
        }
        Ok(target)
    }
}

impl FromStr for Selector {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.to_lowercase();
        let mut parser = Parser(text.trim());
        let mut targets = vec![parser.target()?];
        while parser.take("+") {
            let target = parser.target()?;
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        if parser.0.is_empty() { Ok(Self(targets)) } else { Err(parser.fault("| or +")) }
    }
}
