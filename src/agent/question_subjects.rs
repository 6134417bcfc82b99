//! The things that a question is about, for each approach.

use super::question_clause::Clause;
use crate::Result;
use crate::answering::{Approach, CAMERA, HEARING, Moment, Query, Question, number};
use crate::geometry::Change;
use crate::perception::Kinds;
use crate::selectors::{Count, Event, Selector, Sight, Statement, Test, Verb, words};

const HIDING: [&str; 4] = ["hide", "cover", "hold", "contain"];

pub(super) struct Subjects<'a> {
    pub kinds: &'a Kinds,
    /// Gives a noun phrase its selector.
    pub read: &'a dyn Fn(&str) -> Result<Selector>,
    pub clause: &'a Clause,
    pub question: &'a Question,
}

impl Subjects<'_> {
    fn statement(&self, words: &[String]) -> Result<Statement> {
        Statement::read(&words.join(" "), &self.kinds.verbs, self.read)
    }

    /// The clause's statement, as it would stand alone.
    fn words(&self) -> Vec<String> {
        let Clause { statement, has_plain_verb, .. } = self.clause;
        if *has_plain_verb { self.kinds.verbs.in_progress(statement) } else { statement.clone() }
    }

    /// The reader takes "the camera" for no thing, as in "towards the camera".
    fn selector(&self, text: &str) -> Result<Selector> {
        let Some(rest) =
            text.strip_prefix("the camera").filter(|rest| !rest.starts_with(char::is_alphabetic))
        else {
            return (self.read)(text);
        };
        let mut selector = (self.read)(&format!("the object{rest}"))?;
        selector.0[0].subject = CAMERA.into();
        Ok(selector)
    }

    /// Adds them to a `query` that has only its approach and topic.
    pub fn fill(&self, mut query: Query) -> Result<Query> {
        let said = self.statement(&self.words())?;
        let crosses = matches!(said.change(), Some(Change::Enters | Change::Leaves));
        if crosses && self.clause.fronts("where") && self.question.options.is_empty() {
            query.approach = Approach::Place;
        }
        match query.approach {
            Approach::Count => self.counted(&mut query)?,
            // Without masks to point with, it takes words to say where.
            Approach::Which if self.clause.fronts("where") && !self.question.ground => {
                query.approach = Approach::Look;
                self.looked_at(&mut query, said)?
            }
            Approach::First
                if self.clause.fronts("order")
                    && self.question.options.is_empty()
                    && said.change().is_some()
                    && said.thing.is_some() =>
            {
                (query.approach, query.change) = (Approach::Which, said.change());
                (query.topic, query.thing) = (said.subject, said.thing);
            }
            Approach::After | Approach::Before => {
                let anchor = self.clause.statement.rsplit(|word| *word == query.approach.name()).next();
                if let Some(anchor) =
                    anchor.filter(|anchor| (1..self.clause.statement.len()).contains(&anchor.len()))
                {
                    query.topic = anchor.join(" ");
                }
            }
            Approach::Which => {
                query.topic = self.clause.stem.join(" ");
                query.thing = Some(self.selector(&query.topic)?);
            }
            Approach::Hidden => self.hidden(&mut query, said)?,
            Approach::Direction | Approach::Place => {
                (query.change, query.topic) =
                    (said.change(), if said.thing.is_some() { said.subject } else { query.topic });
                query.thing = Some(self.selector(&query.topic)?);
            }
            Approach::Whether => self.whether(&mut query, said)?,
            Approach::Times | Approach::When | Approach::Duration => self.timed(&mut query, said),
            Approach::Look | Approach::Property | Approach::Colour => self.looked_at(&mut query, said)?,
            _ => {}
        }
        Ok(query)
    }

    fn counted(&self, query: &mut Query) -> Result<()> {
        let counted;
        (counted, query.moment) = self.clause.counted();
        let said = self.statement(&counted)?;
        query.topic = counted.join(" ");
        query.change = said.change().filter(|change| *change != Change::Shown && said.thing.is_some());
        let mut thing = match said.thing {
            Some(thing) if said.change().is_some() => thing,
            _ => (self.read)(&query.topic)?,
        };
        thing.0.iter_mut().for_each(|target| target.count = Count::All);
        query.thing = Some(thing);
        Ok(())
    }

    fn hidden(&self, query: &mut Query, said: Statement) -> Result<()> {
        let hides = |word: &String| HIDING.iter().any(|verb| self.kinds.verbs.is_form(word, verb));
        let Clause { fronted, stem, .. } = self.clause;
        let after_which = fronted.iter().skip_while(|word| *word != "which").skip(1);
        let noun = Vec::from_iter(after_which.take_while(|word| !hides(word)).cloned()).join(" ");
        if !noun.is_empty() {
            let kind = self.kinds.kind(&noun)?;
            query.noun = (!kind.is_anything()).then_some(kind.name);
        }
        // In "which cup hides the bead" it comes after the verb.
        let after_verb = stem.iter().skip_while(|word| !hides(word)).skip(1);
        let named = if fronted.iter().any(hides) || said.thing.is_none() {
            after_verb.cloned().collect()
        } else {
            words(&said.subject)
        };
        let thing = (self.read)(&named.join(" "))?;
        query.topic = thing.0[0].subject.clone();
        query.thing = Some(format!("one \"{}\" | leaves", query.topic).parse().unwrap_or(thing));
        Ok(())
    }

    /// The topic becomes the statement whose spans answer the question.
    fn timed(&self, query: &mut Query, said: Statement) {
        if said.thing.is_none() || self.clause.statement.iter().any(|word| HEARING.contains(&word.as_str())) {
            return;
        }
        let is_bare = said.verb.is_none()
            && (self.clause.is_existential || query.approach == Approach::Duration || said.singles_out());
        query.topic = self.words().join(" ") + if is_bare { " shown" } else { "" };
        if query.approach == Approach::Duration && said.change() == Some(Change::Stops) {
            query.topic = format!("{} is waiting", said.subject);
        }
        query.thing = said.thing;
    }

    /// A question for yes or no is about a movement, about whether something happens or is there, or about looks.
    fn whether(&self, query: &mut Query, said: Statement) -> Result<()> {
        let text = self.words().join(" ");
        let mut whole = self.selector(&text)?;
        let moves = |test: &Test| matches!(test, Test::Event(Event::Moving | Event::Still | Event::Goes(_)));
        let is_heard = self.clause.statement.iter().any(|word| HEARING.contains(&word.as_str()));
        // "Is the gate open" asks for a state.
        let switches = matches!(said.verb, Some(Verb::Switch(_)))
            && said.action.split(' ').any(|word| word.ends_with("ing"));
        let is_measured = said.change().is_some() || switches;
        let is_definite = whole.0[0].count != Count::All && text.starts_with("the ");
        let number = words(&said.subject)
            .iter()
            .find_map(|word| number(word))
            .filter(|number| *number > 1 || self.clause.has(&["more"]));
        if !is_definite
            && !is_heard
            && (number.is_some() || self.clause.counted().1 != Moment::InAll)
            && (self.clause.is_existential || said.verb.is_none())
        {
            (query.approach, query.least) =
                (Approach::Count, number.unwrap_or(1) + usize::from(self.clause.has(&["more"])));
            self.counted(query)?;
        } else if let Some(cue) =
            whole.0[0].cues.pop_if(|cue| moves(&cue.test) && is_definite && !is_measured)
        {
            let mut claim = Selector::verbatim("it");
            claim.0[0].cues.push(cue);
            (query.approach, query.topic) =
                (Approach::Direction, if said.verb.is_some() { said.subject } else { text });
            (query.claims, query.thing) = (vec![("yes".into(), claim)], Some(whole));
        } else if is_heard {
            query.topic = Vec::from_iter(
                text.split(' ').filter(|word| !HEARING.contains(word) && !["you", "be"].contains(word)),
            )
            .join(" ");
        } else if is_measured || self.clause.is_existential {
            query.topic = text;
            self.timed(query, said);
        } else {
            query.approach = Approach::Property;
            if is_definite {
                self.looked_at(query, said)?;
            }
        }
        Ok(())
    }

    /// Tracks say which thing to look at, and when; where options leave no doubt of that, whole frames do.
    fn looked_at(&self, query: &mut Query, said: Statement) -> Result<()> {
        let mut name = said.subject.clone();
        // In "the colour of the van" the thing comes after the property.
        if let Some((_, rest)) =
            ["colour of ", "color of ", "shape of "].iter().find_map(|lead| name.split_once(lead))
        {
            name = rest.to_owned();
        }
        if name.is_empty() {
            return Ok(());
        }
        let mut part = self.clause.after(&["colour", "color"]).map(str::to_owned);
        if let Some((owner, owned)) = name.rsplit_once("'s ") {
            (part, name) = (Some(owned.to_owned()), owner.to_owned());
        }
        let mut as_read = self.selector(&name)?;
        if let Some(whole) = as_read.0[0].whole().map(|whole| format!("the {whole}")) {
            part = Some(as_read.0[0].subject.clone());
            (as_read, name) = (self.selector(&whole)?, whole);
        }
        let said = self.statement(&words(&name))?;
        let (kind, is_singled_out) = (self.kinds.kind(&as_read.0[0].subject)?, said.singles_out());
        let is_tracked = is_singled_out || (kind.is_boxed() && self.question.options.is_empty());
        if is_tracked && !kind.is_scenery() && !kind.is_anything() && as_read.0[0].subject != CAMERA {
            // What it does is what is asked, not a way to tell which it is.
            as_read.0[0].cues.retain(|cue| {
                !matches!(cue.test, Test::Sight(Sight::Doing, _)) || query.approach == Approach::Colour
            });
            (query.thing, query.topic, query.noun) = (Some(as_read), name, part);
        }
        Ok(())
    }
}
