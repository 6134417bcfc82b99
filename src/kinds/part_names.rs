//! The table of parts, such as faces and wheels, with their wholes.

use crate::vision::LocatedPart;
use crate::{Error, Result};

#[derive(Clone)]
pub struct Part {
    names: Vec<String>,
    pub wholes: Vec<String>,
    /// How many of them a whole may show.
    pub most: usize,
    /// As a share of the whole's area.
    pub largest: f32,
}

/// The parts of `parts.txt`, and a table of nouns with them and their rivals.
pub(super) fn parse(table: &str) -> Result<(Vec<Part>, String)> {
    let (mut parts, mut nouns) = (Vec::new(), Vec::new());
    let list =
        |text: &str, comma| Vec::from_iter(text.split(comma).map(|name: &str| name.trim().to_lowercase()));
    for (number, line) in
        (1..).zip(table.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let fault =
            || Error::input(format!("parts.txt, line {number}: expected names: wholes: count: share"));
        match line.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            ["others", others] => nouns.push(others),
            [names, wholes, most, largest] => {
                let (most, largest) = most.parse().ok().zip(largest.parse().ok()).ok_or_else(fault)?;
                parts.push(Part { names: list(names, '/'), wholes: list(wholes, ','), most, largest });
                nouns.push(names);
            }
            _ => return Err(fault()),
        }
    }
    Ok((parts, format!("part of something: {}", nouns.join(", "))))
}

impl Part {
    /// Which network's part it is, if any, where a `subject` names it.
    pub(super) fn located(&self, subject: &str) -> Option<LocatedPart> {
        let is_plate = self.names.iter().any(|name| name == "licence plate");
        is_plate
            .then_some(LocatedPart::Plate)
            .or(subject.trim_end_matches('s').ends_with("face").then_some(LocatedPart::Face))
    }

    /// The words of `subject` before this part's name, if it ends with one.
    pub(super) fn qualifier<'a>(&self, subject: &'a str) -> Option<&'a str> {
        let singular = subject.strip_suffix('s').unwrap_or(subject);
        let mut before = self.names.iter().filter_map(|name| singular.strip_suffix(name.as_str()));
        before.find(|words| words.is_empty() || words.ends_with(' ')).map(str::trim)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_names_a_part_by_its_last_words_only() {
        let (parts, _) = parse(include_str!("../../prompts/parts.txt")).unwrap();
        let qualifier = |subject| parts.iter().find_map(|part| part.qualifier(subject));
        let subjects = ["wheels", "goat's head", "number plates", "plate", "surface", "hand dryer"];
        assert_eq!(subjects.map(qualifier), [Some(""), Some("goat's"), Some(""), None, None, None]);
        assert!(parse("fin: fish: many: 0.2").is_err_and(|error| error.to_string().contains("line 1")));
    }
}
