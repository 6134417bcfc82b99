//! A small model's plan for a question: it chooses an approach, shown the examples nearest to the question.

use std::collections::BTreeMap;

use serde_json::json;

use super::{EXAMPLES, Guided, MOST_WORDS, READER_TRUST};
use crate::Result;
use crate::agent::question::Examples;
use crate::agent::{Approach, Brief, Counsel, Failure, Plan, Question, Reading};
use crate::llm::{Form, Message, Request, Role};
use crate::selectors::{Count, Selector, words};

/// An option less like any example than this claims nothing that a track can show.
const LEAST_LIKENESS: f32 = 0.15;
const MOST_OPTIONS_READ: usize = 8;

fn examples(counsel: &Counsel, file: &str) -> Result<Examples> {
    Examples::parse(file, counsel.prompts.source(file))
}

/// What each option says of a thing's way or place. Without options, every answer that can be measured.
fn measurable(counsel: &Counsel, approach: Approach, options: &[String]) -> Result<Vec<(String, Selector)>> {
    let mut known = examples(counsel, "ask/options.tsv")?;
    known.0.retain(|example| example.approach == approach);
    let claim = |text: &str, cue: &str| {
        (text.to_owned(), format!("one \"it\" | {cue}").parse().unwrap_or_else(|_| Selector::verbatim(text)))
    };
    if options.is_empty() {
        known.0.dedup_by(|next, first| next.meaning == first.meaning);
        return Ok(known.0.iter().map(|example| claim(&example.text, &example.meaning)).collect());
    }
    let read = |option: &String| {
        let nearest = known.nearest(option, |example| example.meaning.clone());
        let nearest = nearest.first().filter(|(_, likeness)| *likeness >= LEAST_LIKENESS);
        claim(option, nearest.map_or("", |(example, _)| &example.meaning))
    };
    Ok(options.iter().map(read).collect())
}

impl Guided {
    async fn approach(
        &self,
        counsel: &Counsel<'_>,
        known: &Examples,
        asked: String,
    ) -> Result<Approach, Failure> {
        let mut nearest = known.nearest(&asked, |example| example.approach);
        nearest.truncate(EXAMPLES / 2);
        // Looking can answer anything, so it is what is left when no example is near.
        let mut votes = BTreeMap::from([(Approach::Look, 0.01)]);
        let mut messages = vec![Message::text(Role::User, asked)];
        for (example, likeness) in nearest {
            *votes.entry(example.approach).or_default() += likeness.powi(3) + 1e-6;
            let turns = [(Role::User, example.text.clone()), (Role::Assistant, example.approach.name())];
            messages.splice(..0, turns.map(|(role, text)| Message::text(role, text)));
        }
        let offered = votes.iter().map(|(approach, votes)| (approach.name(), READER_TRUST * votes.ln()));
        let request = Request::new(messages, Form::OneOf(offered.collect()), 8);
        let reply = counsel.ask(&*self.model, "approach", &request).await?;
        Ok(votes.into_keys().find(|approach| approach.name() == reply.text).unwrap_or(Approach::Look))
    }

    async fn selector(&self, counsel: &Counsel<'_>, text: &str) -> Result<Selector, Failure> {
        let mut words = words(text);
        words.truncate(MOST_WORDS);
        let translated = if words.is_empty() { None } else { self.translate(counsel, &words).await? };
        Ok(translated.unwrap_or_else(|| Selector::verbatim(if words.is_empty() { "object" } else { text })))
    }

    pub(super) async fn plan_answer(
        &self,
        counsel: &Counsel<'_>,
        brief: &Brief,
        Question { text, options, ground }: &Question,
    ) -> Result<Plan, Failure> {
        use Approach::{After, Before, Direction, First, Last, Listen, Look, Place, Times, When, Which};
        let (known, (asked, warnings)) = (examples(counsel, "ask/questions.tsv")?, self.readable(text));
        let shown =
            options.iter().take(MOST_OPTIONS_READ).map(|option| words(option).into_iter().take(12).collect());
        let shown: Vec<String> =
            [asked.clone()].into_iter().chain(shown).map(|words: Vec<_>| words.join(" ")).collect();
        let approach = self.approach(counsel, &known, shown.join("|")).await?;
        let topic = known.topic(&asked, approach);

        let is_tracked = matches!(approach, Approach::Count | Direction | Place | Which);
        let mut selector = match is_tracked {
            true => self.selector(counsel, &topic).await?,
            false => Selector::verbatim(if topic.is_empty() { "object" } else { &topic }),
        };
        if approach == Approach::Count {
            selector.0.iter_mut().for_each(|target| target.count = Count::All);
        }
        let mut claims = Vec::new();
        if matches!(approach, Direction | Place) {
            claims = measurable(counsel, approach, options)?;
        } else if approach == Which && options.len() <= MOST_OPTIONS_READ {
            for option in options {
                claims.push((option.clone(), self.selector(counsel, option).await?));
            }
        }

        let measures: &[&str] = match approach {
            Look => &["inspect"],
            Listen => &["audio", "locate", "inspect"],
            Approach::Count => &["count"],
            Which if *ground && options.is_empty() => &[],
            Direction | Place | Which => &["compare"],
            Times | When | First | Last | After | Before => &["locate"],
        };
        let searches =
            brief.has_parts && (is_tracked || approach == Look) && !(topic.is_empty() && options.is_empty());
        let search = searches.then_some("coarse_search").into_iter();
        let grounding = ["identify", "segment"].into_iter().filter(|_| *ground);
        let tools = search.chain(measures.iter().copied()).chain(grounding).map(str::to_owned).collect();
        let thought = counsel.phrase("ask/approaches", &approach.name(), json!({ "topic": topic }))?;
        let reading = Some(Reading { approach, topic, claims });
        Ok(Plan { selector, tools, thought: Some(thought), warnings, dropped: Vec::new(), reading })
    }
}
