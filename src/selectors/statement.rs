//! Some words as a thing and what it does, as in "the second goat lies down".

use super::language::{Count, Cue, Event, Selector, Sight, Test};
use super::verbs::{Verb, Verbs};
use super::words;
use crate::Result;
use crate::geometry::Change;

/// Between a thing and its verb, these say nothing of either.
const AUXILIARIES: [&str; 17] = [
    "is", "are", "was", "were", "be", "been", "being", "can", "could", "will", "has", "have", "had", "ever",
    "still", "first", "actually",
];
/// Words that begin the phrase for one known thing, end a verb after its object, and begin a clause about a thing.
const DEFINITE: [&str; 5] = ["the", "he", "she", "this", "that"];
const PARTICLES: [&str; 5] = ["up", "down", "on", "off", "over"];
const RELATIVE: [&str; 3] = ["who", "that", "which"];
const CONDITIONS: [&str; 9] =
    ["before", "after", "while", "until", "when", "than", "twice", "again", "together"];

#[derive(Clone, Debug)]
pub struct Statement {
    /// What does it, or has it done to it. `None` where the words name no thing, as "pouring" does not.
    pub thing: Option<Selector>,
    /// The words for that thing.
    pub subject: String,
    pub verb: Option<Verb>,
    /// The words from the verb on.
    pub action: String,
}

impl Statement {
    /// `read` gives a noun phrase its selector.
    pub fn read(text: &str, verbs: &Verbs, read: &dyn Fn(&str) -> Result<Selector>) -> Result<Self> {
        let all = words(text);
        if all.is_empty() {
            return Ok(Self { thing: None, subject: String::new(), verb: None, action: String::new() });
        }
        let whole = read(&all.join(" "))?;
        let (name, mut found) = (words(&whole.0[0].subject), verbs.find(&all));
        // A "stop sign" stops nothing, and in "the hen that jumped" the verb only says which.
        found.retain(|(at, _)| {
            (!name.contains(&all[at.start])
                || name.len() > 1 && at.end == all.len() && all[at.start].ends_with('s'))
                && !all[..at.start].last().is_some_and(|word| RELATIVE.contains(&word.as_str()))
        });
        let telling = found.iter().rfind(|(_, verb)| !matches!(verb, Verb::Other | Verb::Own(Change::Shown)));
        let doing = || {
            let quoted =
                whole.cues().filter(|cue| matches!(cue.test, Test::Sight(Sight::Doing, _))).last()?;
            let quoted = words(quoted.test.quoted()?);
            let start = all.windows(quoted.len().max(1)).rposition(|run| run == quoted)?;
            Some((start..start + 1, &Verb::Other))
        };
        let (at, verb) = telling.or(found.last()).cloned().or_else(doing).unzip();
        let (mut subject, action) = all.split_at(at.as_ref().map_or(all.len(), |at| at.start));
        while let Some((_, rest)) =
            subject.split_last().filter(|(last, _)| at.is_some() && AUXILIARIES.contains(&last.as_str()))
        {
            subject = rest;
        }
        let (verb, object) = (verb.cloned(), &all[at.map_or(all.len(), |at| at.end)..]);
        // "The cup is picked up" has no object.
        if matches!(verb, Some(Verb::Caused(_) | Verb::Switch(_))) && !object.is_empty() {
            let particle = object.split_last().filter(|(last, _)| PARTICLES.contains(&last.as_str()));
            subject = particle.map_or(object, |(_, rest)| rest);
        }
        let mut thing = (!subject.is_empty()).then(|| read(&subject.join(" "))).transpose()?;
        for target in thing.iter_mut().flat_map(|thing| &mut thing.0) {
            // "A goat lies down" is true of any; only "the" with something to tell it by means one.
            let is_any = !DEFINITE.contains(&subject[0].as_str()) && !subject[0].ends_with("'s");
            if target.cues.is_empty() || (is_any && !target.cues.iter().any(Cue::singles_out)) {
                target.count = Count::All;
            }
        }
        Ok(Self { thing, subject: subject.join(" "), verb, action: action.join(" ") })
    }

    pub fn change(&self) -> Option<Change> {
        match self.verb {
            Some(Verb::Own(change) | Verb::Caused(change)) => Some(change),
            _ => None,
        }
    }

    /// Whether its action is tied to another, as in "leaves before the tram".
    pub fn is_conditional(&self) -> bool {
        self.action.split(' ').any(|word| CONDITIONS.contains(&word))
    }

    /// Whether only tracks can tell which thing is meant.
    pub fn singles_out(&self) -> bool {
        self.thing.iter().flat_map(Selector::cues).any(Cue::singles_out)
    }
}

impl Cue {
    fn singles_out(&self) -> bool {
        self.order.is_some() || matches!(self.test, Test::Rank(_) | Test::Event(Event::Goes(_)))
    }
}
