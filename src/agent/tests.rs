//! The embedded planner's translations, on its real weights.

use std::sync::Arc;

use super::*;
use crate::llm::{Budget, Embedded};
use crate::progress::Progress;
use crate::prompts::Prompts;
use crate::runtime::Runtime;
use crate::selectors::{Selector, words};
use crate::store::Cache;
use crate::trace::Trace;

const HELD_OUT: &str = include_str!("../../tests/data/held_out_plans.tsv");

fn translations(sentences: &[&str]) -> Vec<Option<Selector>> {
    let (prompts, folder) = (Arc::new(Prompts::load(None).unwrap()), tempfile::tempdir().unwrap());
    let trace = Trace::create(folder.path(), &Progress::default()).unwrap();
    let model = Arc::new(Embedded::new(&Runtime::for_tests(), &Cache::off(), 0.0, 0).unwrap());
    let examples = Examples::parse(prompts.source("plan_examples.tsv")).unwrap();
    let planner = EmbeddedPlanner::new(
        model,
        examples,
        crate::perception::head_words(prompts.source("nouns.txt")).unwrap(),
        Cache::off(),
    );
    let mut translations = Vec::new();
    for sentence in sentences {
        let client = ModelClient {
            trace: trace.clone(),
            prompts: prompts.clone(),
            budget: Budget { max_calls: u64::MAX, ..Budget::default() },
        };
        translations.push(planner.translate(&client, &words(sentence)).unwrap());
    }
    translations
}

#[test]
fn no_held_out_sentence_is_in_the_bank() {
    let examples = Examples::parse(Prompts::load(None).unwrap().source("plan_examples.tsv")).unwrap();
    let held_out = Examples::parse(HELD_OUT).unwrap();
    assert!(examples.examples().len() > 1000 && held_out.examples().len() == 150);
    assert!(
        held_out
            .examples()
            .iter()
            .all(|new| examples.examples().iter().all(|known| known.sentence != new.sentence))
    );
}

#[test]
fn sentences_get_plans_of_their_own() {
    let translated = translations(&["both weasels", "the leftmost gondola", "the wombat that jumps last"]);
    let written: Vec<String> = translated.into_iter().map(|selector| selector.unwrap().to_string()).collect();
    assert_eq!(written, ["two \"weasels\"", "one \"gondola\" | left", "one \"wombat\" | jumps last"]);
}

#[test]
#[ignore = "takes minutes; tools/full/planner runs it"]
fn held_out_sentences_are_mostly_translated_rightly() {
    let held_out = Examples::parse(HELD_OUT).unwrap();
    let examples = held_out.examples();
    let sentences: Vec<&str> = examples.iter().map(|example| example.sentence.as_str()).collect();
    let [mut whole, mut subjects, mut counts, mut shared, mut written, mut wanted] = [0.0; 6];
    for (example, ours) in examples.iter().zip(translations(&sentences)) {
        let (truth, ours) =
            (&example.selector, ours.unwrap_or_else(|| Selector::verbatim(&example.sentence)));
        let heads = |selector: &Selector| {
            selector.0.iter().map(|target| words(&target.subject).pop()).collect::<Vec<_>>()
        };
        let numbers = |selector: &Selector| selector.0.iter().map(|target| target.count).collect::<Vec<_>>();
        let cues = |selector: &Selector| {
            selector
                .cues()
                .map(|cue| format!("{:?}", (cue.negated, cue.test.keyword(), cue.order, cue.period)))
                .collect::<std::collections::BTreeSet<_>>()
        };
        let right =
            [heads(truth) == heads(&ours), numbers(truth) == numbers(&ours), cues(truth) == cues(&ours)];
        if right.contains(&false) {
            println!("{}\n    wanted {truth}\n    got    {ours}", example.sentence);
        }
        (whole, subjects, counts) = (
            whole + f64::from(!right.contains(&false)),
            subjects + f64::from(right[0]),
            counts + f64::from(right[1]),
        );
        shared += cues(truth).intersection(&cues(&ours)).count() as f64;
        (written, wanted) = (written + cues(&ours).len() as f64, wanted + cues(truth).len() as f64);
    }
    let [whole, subjects, counts] = [whole, subjects, counts].map(|right| right / examples.len() as f64);
    let (precision, recall) = (shared / written, shared / wanted);
    println!(
        "all right {whole:.2}, subjects {subjects:.2}, counts {counts:.2}, cue precision {precision:.2}, cue recall {recall:.2}"
    );
    assert!(subjects > 0.8 && counts > 0.8 && precision > 0.65 && recall > 0.65);
}
