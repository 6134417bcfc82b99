//! Whether a picture shows a kind of thing, judged against the other kinds that it might show.
//!
//! SigLIP's own probabilities sink on dark, grey or blurred pictures. The lead of one noun over its
//! rivals does not, so that is what is measured.

use std::collections::HashSet;
use std::sync::Arc;

use super::part_names::Part;
use crate::geometry::{highest, log_sum_exp};
use crate::vision::{Embedding, Labels};
use crate::{Error, Result};

/// The log-odds that a noun gains if it is not listed.
const UNLISTED: f32 = 1.5;

/// The log-odds that a detector adds by naming the kind. It knows small, blurred examples better than SigLIP does.
const DETECTED: f32 = 3.0;
const PERSON: &str = "person";
const BOXED: [&str; 2] = ["animal", "vehicle"];

struct Noun {
    /// The first is the one that is embedded.
    names: Vec<String>,
    /// Those of them that only point at it.
    pronouns: Vec<String>,
    parent: Option<usize>,
    /// The one of its names that the detector has too.
    label: Option<String>,
    children_overlap: bool,
}

pub struct Nouns {
    nouns: Vec<Noun>,
    embeddings: Vec<Embedding>,
}

fn parse(table: &str) -> Result<Vec<Noun>> {
    let mut nouns: Vec<Noun> = Vec::new();
    let noun = |entry: &str, parent| {
        let names = entry.split('/').map(|name| name.trim().to_lowercase());
        let pronouns = names.clone().filter_map(|name| Some(name.strip_prefix('*')?.to_owned())).collect();
        let names = names.map(|name| name.trim_start_matches('*').to_owned()).collect();
        Noun { names, pronouns, parent, label: None, children_overlap: false }
    };
    for (number, line) in
        (1..).zip(table.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let (head, children) = line
            .split_once(':')
            .filter(|_| !line.contains('='))
            .ok_or_else(|| Error::input(format!("nouns.txt, line {number}: expected a colon, and no =")))?;
        let named = noun(head.trim_end_matches('~'), None);
        let parent = nouns.iter().position(|known| known.names[0] == named.names[0]).unwrap_or_else(|| {
            nouns.push(named);
            nouns.len() - 1
        });
        nouns[parent].children_overlap = head.ends_with('~');
        nouns.extend(children.split(',').map(|child| noun(child, Some(parent))));
    }
    Ok(nouns)
}

/// The last word of every name in a table of nouns.
pub fn head_words(table: &str) -> Result<HashSet<String>> {
    Ok(parse(table)?
        .iter()
        .flat_map(|noun| &noun.names)
        .filter_map(|name| name.rsplit(' ').next())
        .map(str::to_owned)
        .collect())
}

impl Nouns {
    /// `labels` are the nouns that the detector knows.
    pub fn new(
        table: &str,
        labels: &[&str],
        embed: impl FnOnce(&[&str]) -> Result<Vec<Embedding>>,
    ) -> Result<Self> {
        let mut nouns = parse(table)?;
        for noun in &mut nouns {
            noun.label = noun.names.iter().find(|name| labels.contains(&name.as_str())).cloned();
        }
        let embeddings = embed(&nouns.iter().map(|noun| noun.names[0].as_str()).collect::<Vec<_>>())?;
        Ok(Self { nouns, embeddings })
    }

    /// The noun and its ancestors.
    fn line(&self, noun: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(Some(noun), |&noun| self.nouns[noun].parent)
    }

    /// The noun that `subject` ends with, and the subject with that noun in the singular.
    pub(super) fn find(&self, subject: &str) -> Option<(usize, String)> {
        let endings = [("", ""), ("s", ""), ("es", ""), ("ies", "y")];
        let singulars = || {
            endings
                .iter()
                .filter_map(|(plural, singular)| Some(format!("{}{singular}", subject.strip_suffix(plural)?)))
        };
        let starts = [0].into_iter().chain(subject.match_indices(' ').map(|(space, _)| space + 1));
        starts.flat_map(|start| singulars().map(move |singular| (start, singular))).find_map(
            |(start, singular)| {
                let head = singular.get(start..)?;
                let noun = self.nouns.iter().position(|noun| noun.names.iter().any(|name| name == head))?;
                Some((noun, singular))
            },
        )
    }
}

/// How one noun bears on the subject.
#[derive(Clone, Copy, PartialEq)]
enum Bearing {
    For,
    Against,
    /// An ancestor: "an animal" neither makes it a goat nor denies it.
    Neutral,
}

/// A kind of thing that a sentence names.
pub struct Kind {
    /// The subject in the singular.
    pub name: String,
    pub embedding: Embedding,
    /// Set where it is a part of something.
    pub(super) part: Option<Part>,
    nouns: Arc<Nouns>,
    noun: Option<usize>,
    is_listed: bool,
    bearings: Vec<Bearing>,
}

impl Kind {
    pub(super) fn new(
        nouns: Arc<Nouns>,
        subject: &str,
        describe: impl FnOnce(&str) -> Result<Embedding>,
    ) -> Result<Self> {
        let (noun, name) =
            nouns.find(subject).map_or((None, subject.to_owned()), |(noun, name)| (Some(noun), name));
        // Words such as "it" and "everyone" show SigLIP nothing.
        let is_pronoun = |noun: &usize| nouns.nouns[*noun].pronouns.contains(&name);
        let name = noun.filter(is_pronoun).map_or(name.clone(), |noun| nouns.nouns[noun].names[0].clone());
        let embedding = describe(&name)?;
        // People go by more words than can be listed. One that means a person takes that noun's place in the tree.
        let person = nouns.find(PERSON).filter(|_| noun.is_none());
        let person =
            person.map(|(person, _)| Self::of(nouns.clone(), Some(person), embedding.clone(), name.clone()));
        Ok(match person.filter(|person| person.means(&embedding)) {
            Some(person) => Self { is_listed: false, ..person },
            None => Self::of(nouns, noun, embedding, name),
        })
    }

    fn of(nouns: Arc<Nouns>, noun: Option<usize>, embedding: Embedding, name: String) -> Self {
        let family = noun.map(|noun| {
            nouns.nouns[noun].parent.filter(|&parent| nouns.nouns[parent].children_overlap).unwrap_or(noun)
        });
        let bearing = |other: usize| match family {
            Some(family) if nouns.line(other).any(|above| above == family) => Bearing::For,
            Some(family) if nouns.line(family).any(|above| above == other) => Bearing::Neutral,
            // Whatever an unlisted noun is, it belongs to one of the broad kinds.
            None if nouns.line(other).count() <= 2 && nouns.line(other).last() == Some(0) => Bearing::Neutral,
            _ => Bearing::Against,
        };
        let bearings = (0..nouns.nouns.len()).map(bearing).collect();
        Self { embedding, name, part: None, nouns, noun, is_listed: noun.is_some(), bearings }
    }

    /// Whether the listed noun that is nearest to a `word` is of this kind.
    fn means(&self, word: &Embedding) -> bool {
        highest(self.weight(word, Bearing::For))
            > highest(self.weight(word, Bearing::Against)).max(highest(self.weight(word, Bearing::Neutral)))
    }

    /// Up to `most` narrower kinds that many of the `pictures` show. None if it has no distinct ones.
    pub(super) fn members_among(&self, pictures: &[&Embedding], most: usize) -> Vec<Self> {
        let Nouns { nouns, embeddings } = &*self.nouns;
        let is_member = |at: &usize| {
            let is_distinct = nouns[*at].parent.is_some_and(|parent| !nouns[parent].children_overlap);
            is_distinct
                && self.bearings[*at] == Bearing::For
                && !nouns.iter().any(|noun| noun.parent == Some(*at))
        };
        let mut members: Vec<(usize, usize)> = (0..nouns.len()).filter(is_member).map(|at| (0, at)).collect();
        if members.len() < 2 {
            return Vec::new();
        }
        for picture in pictures {
            let cosines: Vec<f32> = embeddings.iter().map(|noun| picture.cosine(noun)).collect();
            let best = highest(cosines.iter().copied());
            members.iter_mut().for_each(|(votes, at)| *votes += usize::from(cosines[*at] == best));
        }
        members.sort_by(|a, b| b.cmp(a));
        let kind = |(_, at): (usize, usize)| {
            Self::of(self.nouns.clone(), Some(at), embeddings[at].clone(), nouns[at].names[0].clone())
        };
        members.into_iter().take(most).filter(|(votes, _)| *votes > 0).map(kind).collect()
    }

    fn weight(&self, picture: &Embedding, bearing: Bearing) -> impl Iterator<Item = f32> {
        let nouns = self.nouns.embeddings.iter().zip(&self.bearings);
        nouns.filter(move |(_, its)| **its == bearing).map(|(noun, _)| picture.logit(noun))
    }

    /// The log-odds that `picture` shows this kind of thing rather than another.
    pub fn log_odds(&self, picture: &Embedding) -> f32 {
        let support = self.weight(picture, Bearing::For).chain([picture.logit(&self.embedding)]);
        // A noun that is not listed may have a synonym among its rivals.
        let doubt = if self.noun.is_none() { UNLISTED } else { 0.0 };
        log_sum_exp(support) - log_sum_exp(self.weight(picture, Bearing::Against)) + doubt
    }

    /// The detector's nouns for this kind.
    fn labels(&self) -> impl Iterator<Item = &str> {
        let own =
            self.nouns.nouns.iter().zip(&self.bearings).filter(|(_, bearing)| **bearing == Bearing::For);
        own.filter_map(|(noun, _)| noun.label.as_deref())
    }

    pub fn has_label(&self) -> bool {
        self.labels().next().is_some()
    }

    /// The probability that the detector gives to this kind.
    pub fn detected(&self, labels: &Labels) -> f32 {
        self.labels().map(|label| labels.probability(label)).sum()
    }

    /// Whether the detector settles that a thing is not of this kind. It is dependable only on what is a person.
    pub fn excludes(&self, labels: &Labels) -> bool {
        let is_other = labels.certainty() > 0.0 && self.detected(labels) < 0.3;
        self.noun.is_some() && is_other && (self.is_person() || labels.probability(PERSON) > 0.9)
    }

    /// SigLIP's `log_odds` for this kind, with the detector's `labels` weighed in.
    pub fn with_labels(&self, log_odds: f32, labels: &Labels) -> f32 {
        if self.excludes(labels) { f32::NEG_INFINITY } else { log_odds + DETECTED * self.detected(labels) }
    }

    pub fn is_part(&self) -> bool {
        self.part.is_some()
    }

    /// The listed noun that suits `picture` best.
    pub fn likeliest(&self, picture: &Embedding) -> &str {
        let nouns =
            self.nouns.nouns.iter().zip(&self.nouns.embeddings).filter(|(noun, _)| noun.parent.is_some());
        let best = nouns.max_by(|a, b| picture.cosine(a.1).total_cmp(&picture.cosine(b.1)));
        best.map_or(&self.name, |(noun, _)| &noun.names[0])
    }

    /// The same among the nouns of this kind, or else the kind itself.
    pub fn likeliest_member(&self, picture: &Embedding) -> &str {
        let Nouns { nouns, embeddings } = &*self.nouns;
        let is_member = |at: &usize| {
            self.noun.is_some_and(|noun| self.nouns.line(*at).skip(1).any(|above| above == noun))
        };
        let best = (0..nouns.len())
            .filter(is_member)
            .max_by(|&a, &b| picture.cosine(&embeddings[a]).total_cmp(&picture.cosine(&embeddings[b])));
        best.or(self.noun).map_or(&self.name, |at| &nouns[at].names[0])
    }

    /// The logit of the listed noun that suits `picture` best.
    pub fn best_logit(&self, picture: &Embedding) -> f32 {
        highest(self.nouns.embeddings.iter().map(|noun| picture.logit(noun)))
    }

    /// Whether it is the kind that takes in all objects, as "thing" and "one" name it.
    pub fn is_anything(&self) -> bool {
        self.noun == Some(0)
    }

    pub fn is_person(&self) -> bool {
        self.noun
            .is_some_and(|noun| self.nouns.line(noun).any(|above| self.nouns.nouns[above].names[0] == PERSON))
    }

    /// The first name of its listed noun, which all of that noun's names share.
    pub(super) fn listed_name(&self) -> &str {
        self.noun.map_or(&self.name, |noun| &self.nouns.nouns[noun].names[0])
    }

    pub fn is_listed(&self) -> bool {
        self.is_listed
    }

    /// Whether the detector boxes it: under its own name or, as with most animals, under that of a sibling.
    pub fn is_boxed(&self) -> bool {
        let Nouns { nouns, .. } = &*self.nouns;
        self.noun.is_some_and(|noun| {
            self.nouns
                .line(noun)
                .any(|above| nouns[above].label.is_some() || BOXED.contains(&nouns[above].names[0].as_str()))
        })
    }

    /// Whether it is listed as no object, as ground and sky are.
    pub fn is_scenery(&self) -> bool {
        self.noun.is_some_and(|noun| self.nouns.line(noun).last() != Some(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Floats;

    const TABLE: &str =
        "object: person, animal\n\nperson~: man, woman/women\nanimal: pony, bird\nbird: hen, guinea fowl";
    const NAMES: [&str; 9] =
        ["object", "person", "animal", "man", "woman", "pony", "bird", "hen", "guinea fowl"];

    fn only(name: &str) -> Embedding {
        crate::vision::Embedding(Floats(
            NAMES.iter().map(|listed| if *listed == name { 0.3 } else { 0.0 }).collect(),
        ))
    }

    fn kind(subject: &str) -> Kind {
        let nouns =
            Nouns::new(TABLE, &["person", "pony"], |names| Ok(names.iter().map(|name| only(name)).collect()))
                .unwrap();
        Kind::new(Arc::new(nouns), subject, |name| Ok(only(name))).unwrap()
    }

    #[test]
    fn a_kind_takes_in_its_descendants_and_not_its_siblings() {
        assert!(kind("animals").log_odds(&only("hen")) > 5.0);
        assert!(kind("ponies").log_odds(&only("hen")) < -5.0);
        assert!(kind("women").log_odds(&only("man")) > 5.0);
        assert!(kind("hen").log_odds(&only("bird")) > -2.0);
    }

    #[test]
    fn a_broad_kind_is_split_into_the_members_on_show() {
        let (hen, pony, man) = (only("hen"), only("pony"), only("man"));
        let members = |subject| {
            kind(subject).members_among(&[&pony, &man, &hen, &hen], 3).into_iter().map(|kind| kind.name)
        };
        assert_eq!(Vec::from_iter(members("animals")), ["hen", "pony"]);
        assert_eq!(members("hen").count() + members("person").count(), 0);
    }

    #[test]
    fn plurals_and_compounds_find_their_noun() {
        assert_eq!(kind("shetland ponies").name, "shetland pony");
        assert!(kind("shetland ponies").has_label());
        assert_eq!(kind("guinea fowls").noun, Some(8));
        assert_eq!(kind("été s").noun, None);
    }

    #[test]
    fn only_the_person_class_rules_things_out() {
        let excludes = |subject, label| kind(subject).excludes(&Labels::of([(label, 1.0)].into_iter()));
        assert!(excludes("hen", "person") && excludes("man", "pony"));
        assert!(
            !excludes("hen", "pony") && !excludes("object", "person") && !excludes("gondolier", "person")
        );
    }
}
