//! Reads a query or a selector as a model or a person writes it.

use std::str::FromStr;

use super::ask::{ASKS, Ask, Attribute, MOMENTS, Query, SEQUENCES};
use super::selector::{COUNTS, Count, Cue, ORDERS, PERIODS, Selector, TESTS, Target, Words};
use super::words::number;
use crate::geometry::Period;

const MOST_OBJECTS: usize = 255;
const END: &str = "the end";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected {expected} at: {rest}")]
pub struct ParseError {
    expected: &'static str,
    rest: String,
}

impl ParseError {
    /// Whether the text is right as far as it goes.
    pub fn is_unfinished(&self) -> bool {
        self.rest == END
    }
}

struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn fault(&self, expected: &'static str) -> ParseError {
        let rest = if self.0.is_empty() { END.to_owned() } else { self.0.chars().take(40).collect() };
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

    fn digits(&mut self) -> Option<usize> {
        let digits: String = self.0.chars().take_while(char::is_ascii_digit).collect();
        digits.parse().ok().filter(|_| self.take(&digits))
    }

    /// In digits, or as a quoted word.
    fn number(&mut self) -> Result<usize, ParseError> {
        let fault = self.fault("a number");
        self.digits().or_else(|| number(&self.quoted().ok()?)).ok_or(fault)
    }

    fn count(&mut self) -> Result<Count, ParseError> {
        if let Some(count) = self.one_of(COUNTS) {
            return Ok(count);
        }
        let count = self.digits().filter(|count| (1..=MOST_OBJECTS).contains(count));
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

    fn selector(&mut self) -> Result<Selector, ParseError> {
        let mut targets = vec![self.target()?];
        while self.take("+") {
            let target = self.target()?;
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
        if self.0.is_empty() { Ok(Selector(targets)) } else { Err(self.fault("| or +")) }
    }

    fn query(&mut self) -> Result<Query, ParseError> {
        let Some(mut ask) = self.one_of(ASKS) else { return Ok(Query::new(Ask::Masks, self.selector()?)) };
        match &mut ask {
            Ask::Compare(_, number) => *number = self.number()?,
            Ask::Describe(Attribute::Colour(noun) | Attribute::Holder(noun)) => *noun = self.quoted().ok(),
            _ => {}
        }
        let moment = self.one_of(MOMENTS).unwrap_or_default();
        let anchor = match self.one_of(SEQUENCES) {
            Some(sequence) => Some((sequence, self.quoted()?)),
            None => None,
        };
        let mut alternatives = Vec::new();
        while self.take("or") {
            alternatives.push(self.quoted()?);
        }
        if !self.take(":") {
            return Err(self.fault("a colon"));
        }
        Ok(Query { ask, moment, anchor, alternatives, subject: self.selector()? })
    }
}

impl FromStr for Selector {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Parser(text.to_lowercase().trim()).selector()
    }
}

impl FromStr for Query {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Parser(text.to_lowercase().trim()).query()
    }
}
