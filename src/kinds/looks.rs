//! The table of words that are judged by contrast, in `prompts/looks.txt`.

use crate::{Error, Result};

/// Alternatives, each with its words.
type Group = Vec<Vec<String>>;

#[derive(Default)]
pub struct Looks {
    colours: Group,
    groups: Vec<Group>,
    subjects: Group,
    alike: Group,
    worn: Vec<((f32, f32), Vec<String>)>,
}

/// A text, with one of its words in turn replaced by each of that word's group.
pub struct Contrast {
    pub options: Vec<Alternative>,
    /// Where on a person it is seen, as shares of their height.
    pub band: Option<(f32, f32)>,
}

pub struct Alternative {
    pub word: String,
    pub text: String,
    pub is_meant: bool,
    /// It is so unlike what is meant that seeing it would rule that out.
    pub is_contrary: bool,
}

impl Looks {
    pub fn parse(table: &str) -> Result<Self> {
        let mut looks = Self::default();
        for (number, line) in
            (1..).zip(table.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            let fault =
                || Error::input(format!("looks.txt, line {number}: expected a known heading and a colon"));
            let (heading, list) = line.split_once(':').ok_or_else(fault)?;
            let group: Group = list
                .split(',')
                .map(|words| words.trim().split(['/', ' ']).map(str::to_lowercase).collect())
                .collect();
            match heading.split_whitespace().collect::<Vec<_>>()[..] {
                ["colours"] => looks.colours = group,
                ["group"] => looks.groups.push(group),
                ["subjects"] => looks.subjects = group,
                ["alike"] => looks.alike = group,
                ["worn", from, to] => looks
                    .worn
                    .push((from.parse().ok().zip(to.parse().ok()).ok_or_else(fault)?, group.concat())),
                _ => return Err(fault()),
            }
        }
        Ok(looks)
    }

    fn options(
        &self,
        group: &Group,
        word: &str,
        said: &[&str],
        text: impl Fn(&str) -> String,
    ) -> Option<Vec<Alternative>> {
        let has = |words: &[String], word: &str| words.iter().any(|own| own == word);
        let meant = &group.iter().find(|words| has(words, word))?[0];
        // In "black and white", neither speaks against the other.
        let open =
            group.iter().filter(|words| has(words, word) || !said.iter().any(|other| has(words, other)));
        let option = |words: &Vec<String>| {
            let (is_meant, is_alike) =
                (has(words, word), self.alike.iter().any(|pair| has(pair, meant) && has(pair, &words[0])));
            Alternative {
                word: words[0].clone(),
                text: text(&words[0]),
                is_meant,
                is_contrary: !is_meant && !is_alike,
            }
        };
        Some(open.map(option).collect())
    }

    /// "Woman" against "man", "girl" and so on.
    pub fn of_subject(&self, subject: &str) -> Option<Contrast> {
        let options = self.options(&self.subjects, subject.rsplit(' ').next()?, &[], str::to_owned)?;
        Some(Contrast { options, band: None })
    }

    /// Every colour of a `thing`.
    pub fn shades(&self, thing: &str) -> Contrast {
        let option = |words: &Vec<String>| Alternative {
            word: words[0].clone(),
            text: format!("{} {thing}", words[0]),
            is_meant: false,
            is_contrary: false,
        };
        let band = self.band(&Vec::from_iter(thing.split(' ')));
        Contrast { options: self.colours.iter().map(option).collect(), band }
    }

    /// The listed name of the colour that a `word` is, if any.
    pub fn colour(&self, word: &str) -> Option<&str> {
        self.colours.iter().find(|names| names.iter().any(|name| name == word)).map(|names| &*names[0])
    }

    /// Where on a person the things that some `words` name are worn.
    pub fn band(&self, words: &[&str]) -> Option<(f32, f32)> {
        let worn =
            self.worn.iter().filter(|(_, things)| things.iter().any(|thing| words.contains(&thing.as_str())));
        worn.map(|(band, _)| *band).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    /// A contrast for each word of `phrase` that has a group. The phrase holds the `subject`.
    pub fn contrasts(&self, phrase: &str, subject: &str) -> Vec<Contrast> {
        let words: Vec<&str> = phrase.split(' ').collect();
        let contrast = |at: usize| {
            let garment = words[at..].iter().take(4).find_map(|word| Some((*word, self.band(&[word])?)));
            let is_before_subject = words[at..].join(" ").ends_with(subject);
            let text = |other: &str| match garment {
                Some((garment, _)) => format!("{other} {garment}"),
                None => format!(
                    "{other} {}",
                    words.get(at + 1).filter(|_| !is_before_subject).unwrap_or(&subject)
                ),
            };
            let neighbours = &words[at.saturating_sub(2)..(at + 3).min(words.len())];
            let options = |group| self.options(group, words[at], neighbours, text);
            let (colours, band) = (options(&self.colours), garment.map(|(_, band)| band));
            Some(Contrast { options: colours.or_else(|| self.groups.iter().find_map(options))?, band })
        };
        (0..words.len())
            .filter(|&at| !subject.split(' ').any(|own| own == words[at]))
            .filter_map(contrast)
            .take(3)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_colour_is_set_against_the_others_on_the_thing_that_has_it() {
        let looks = Looks::parse(include_str!("../../prompts/looks.txt")).unwrap();
        let [coat] = &looks.contrasts("vet in a navy wool coat", "vet")[..] else { panic!("one contrast") };
        let texts = |is: fn(&Alternative) -> bool| {
            Vec::from_iter(coat.options.iter().filter(|one| is(one)).map(|one| one.text.as_str()))
        };
        assert_eq!((texts(|one| one.is_meant), coat.band), (vec!["blue coat"], Some((0.12, 0.6))));
        assert!(
            texts(|one| one.is_contrary).contains(&"red coat")
                && !texts(|one| one.is_contrary).contains(&"purple coat")
        );
        let piebald = looks.contrasts("black and white goat", "goat");
        assert!(piebald.len() == 2 && piebald[0].options.iter().all(|one| one.word != "white"));
        assert!(looks.contrasts("ripe orange", "orange").is_empty() && Looks::parse("worn: hat").is_err());
    }
}
