//! Puts a question to a small model, in the one form that it answers well.

use serde_json::json;

use crate::Result;
use crate::agent::{Counsel, Failure};
use crate::llm::{Form, LanguageModel, Message, Part, Request, Role};

/// With more options, each cannot have its turn in every place.
const MOST_LETTERED: usize = 8;
const ANSWER_TOKENS: u32 = 48;
/// What of a question or an option fits the model's context.
const MOST_CHARACTERS: usize = 600;

pub struct Poll<'a> {
    pub counsel: &'a Counsel<'a>,
    pub model: &'a dyn LanguageModel,
    /// What the model sees before the question.
    pub shown: Vec<Part>,
    pub question: &'a str,
    /// What is said in that part of the video.
    pub speech: String,
}

impl Poll<'_> {
    async fn ask(&self, options: &[&String], form: Form) -> Result<crate::llm::Reply, Failure> {
        let cut = |text: &str| text.chars().take(MOST_CHARACTERS).collect::<String>();
        let options: Vec<_> = ('A'..).zip(options).map(|(letter, text)| (letter, cut(text))).collect();
        let values =
            json!({ "question": cut(self.question), "options": options, "speech": cut(&self.speech) });
        let question = Part::Text(self.counsel.prompts.render("ask/small_question", values)?);
        let parts = self.shown.iter().cloned().chain([question]).collect();
        let request = Request::new(vec![Message { role: Role::User, parts }], form, ANSWER_TOKENS);
        self.counsel.ask(self.model, "inspect", &request).await
    }

    pub async fn free(&self) -> Result<String, Failure> {
        Ok(self.ask(&[], Form::Text).await?.text.trim_end_matches('.').to_owned())
    }

    /// The log-odds of each option. The model favours some letters, so every option gets each letter once.
    pub async fn odds(&self, options: &[String]) -> Result<Vec<f32>, Failure> {
        let count = options.len();
        if count > MOST_LETTERED {
            let reply =
                self.ask(&[], Form::OneOf(options.iter().map(|text| (text.clone(), 0.0)).collect())).await?;
            return Ok(options.iter().map(|option| f32::from(*option == reply.text)).collect());
        }
        let reply =
            |letter| Ok((self.counsel.prompts.render("ask/letter", json!({ "letter": letter }))?, 0.0));
        let (replies, mut odds) =
            (('A'..).take(count).map(reply).collect::<Result<Vec<_>>>()?, vec![0.0; count]);
        for turn in 0..count {
            let listed: Vec<&String> = options.iter().cycle().skip(turn).take(count).collect();
            let logits = self.ask(&listed, Form::OneOf(replies.clone())).await?.option_logits;
            let mean = logits.iter().sum::<f32>() / count as f32;
            (turn..).zip(logits).for_each(|(at, logit)| odds[at % count] += (logit - mean) / count as f32);
        }
        Ok(odds)
    }
}
