//! Puts a question to a small model, in the one form that it answers well.

use std::collections::BTreeSet;

use serde_json::json;

use crate::Result;
use crate::llm::{Content, Form, Model, ModelClient, Prompt, Response, Role, Turn};
use crate::query::words;

/// The probability of a free answer that none, one or both halves of the pictures give too.
const AGREED: [f32; 3] = [0.3, 0.55, 0.8];

/// With more options, each cannot have its turn in every place.
pub(super) const MOST_LETTERED: usize = 8;
const ANSWER_TOKENS: u32 = 48;
/// What of a question or an option fits the model's context.
const MOST_CHARACTERS: usize = 600;

pub struct Poll<'a> {
    pub client: &'a ModelClient,
    pub model: &'a dyn Model,
    /// What the model sees before the question, picture by picture.
    pub shown: &'a [Vec<Content>],
    pub question: &'a str,
    /// What is said in that part of the video.
    pub speech: String,
}

impl Poll<'_> {
    fn ask(&self, options: &[&String], form: Form) -> Result<Response> {
        let cut = |text: &str| text.chars().take(MOST_CHARACTERS).collect::<String>();
        let options: Vec<_> = ('A'..).zip(options).map(|(letter, text)| (letter, cut(text))).collect();
        let values =
            json!({ "question": cut(self.question), "options": options, "speech": cut(&self.speech) });
        let question = Content::Text(self.client.prompts.render("ask/small_question", values)?);
        let parts = self.shown.iter().flatten().cloned().chain([question]).collect();
        let request = Prompt::new(vec![Turn { role: Role::User, content: parts }], form, ANSWER_TOKENS);
        self.client.ask(self.model, "inspect", &request)
    }

    fn free(&self) -> Result<String> {
        Ok(self.ask(&[], Form::Text)?.text.trim_end_matches('.').to_owned())
    }

    /// The free answer, and the probability that it is right, by whether each half of the pictures gives it too.
    pub fn checked(&self) -> Result<(String, f32)> {
        let (answer, asked) = (self.free()?, words(self.question));
        let telling = |text: &str| {
            let is_telling = |word: &String| {
                !asked.contains(word) && (word.len() > 2 || !text.contains(' ')) && word != "the"
            };
            BTreeSet::from_iter(words(text).into_iter().filter(is_telling))
        };
        let mut agreeing = 0;
        for shown in self
            .shown
            .chunks(self.shown.len().div_ceil(2).max(1))
            .filter(|half| half.len() < self.shown.len())
        {
            let (ours, theirs) =
                (telling(&answer), telling(&Poll { shown, speech: self.speech.clone(), ..*self }.free()?));
            agreeing +=
                usize::from(2 * ours.intersection(&theirs).count() >= ours.len().max(theirs.len()).max(1));
        }
        Ok((answer, AGREED[agreeing]))
    }

    /// The log-odds of yes.
    pub fn affirms(&self) -> Result<f32> {
        Ok(self.ask(&[], Form::YesNo)?.yes_log_odds.unwrap_or(0.0))
    }

    /// The one of many `options` that it writes out.
    pub fn named(&self, options: &[String]) -> Result<String> {
        Ok(self.ask(&[], Form::OneOf(options.iter().map(|text| (text.clone(), 0.0)).collect()))?.text)
    }

    /// The log-odds of each option. The model favours some letters, so every option gets each letter once.
    pub fn odds(&self, options: &[String]) -> Result<Vec<f32>> {
        let count = options.len();
        let reply =
            |letter| Ok((self.client.prompts.render("ask/letter", json!({ "letter": letter }))?, 0.0));
        let (replies, mut odds) =
            (('A'..).take(count).map(reply).collect::<Result<Vec<_>>>()?, vec![0.0; count]);
        for turn in 0..count {
            let listed: Vec<&String> = options.iter().cycle().skip(turn).take(count).collect();
            let logits = self.ask(&listed, Form::OneOf(replies.clone()))?.option_logits;
            let mean = logits.iter().sum::<f32>() / count as f32;
            (turn..).zip(logits).for_each(|(at, logit)| odds[at % count] += (logit - mean) / count as f32);
        }
        Ok(odds)
    }
}
