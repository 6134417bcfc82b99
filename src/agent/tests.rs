//! The embedded planner's readings, on its real weights.

use std::collections::BTreeSet;

use crate::llm::{PlannerModel, Text};
use crate::query::{Query, Selector, words};
use crate::runtime::Runtime;

fn read(planner: &PlannerModel, text: Text) -> Query {
    planner.read(text).unwrap().swap_remove(0).query
}

fn planner() -> PlannerModel {
    PlannerModel::new(&Runtime::for_tests()).unwrap()
}

/// All of a selector but its articles and the order of its cues.
fn meaning(selector: &Selector) -> Vec<BTreeSet<String>> {
    let bare = |text: String| {
        let kept = words(&text).into_iter().filter(|word| !["a", "an", "the"].contains(&word.as_str()));
        Vec::from_iter(kept).join(" ")
    };
    let parts = |target: &crate::query::Target| {
        target.to_string().split(" | ").map(|part| bare(part.into())).collect()
    };
    selector.0.iter().map(parts).collect()
}

/// The share of a table's lines that are read wholly right, quoted words included.
fn share_right(table: &str) -> f32 {
    let (planner, mut right) = (planner(), Vec::new());
    for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (sentence, truth) = line.split_once('\t').unwrap();
        let ours = read(&planner, Text::Sentence(sentence)).subject;
        right.push(f32::from(meaning(&ours) == meaning(&truth.parse().unwrap())));
        println!("{}\t{line}\t{ours}", right[right.len() - 1]);
    }
    crate::geometry::mean(right.into_iter()).unwrap()
}

#[test]
fn sentences_that_it_was_not_trained_on_are_mostly_read_wholly_right() {
    assert!(share_right(include_str!("../../tests/data/held_out_plans.tsv")) > 0.8);
    assert!(share_right(include_str!("../../tests/data/held_out_sound_plans.tsv")) > 0.7);
}

#[test]
#[ignore = "a measurement, of the table that the variable SENTENCES names"]
fn a_table_of_sentences_is_read() {
    let share = share_right(&std::fs::read_to_string(std::env::var("SENTENCES").unwrap()).unwrap());
    println!("wholly right: {share:.3}");
    assert!(share > 0.5);
}

#[test]
fn each_way_of_putting_it_is_read() {
    let planner = planner();
    for (sentence, selector) in [
        ("both weasels", r#"two "weasels""#),
        ("the wombat that jumps last", r#"one "wombat" | jumps last"#),
        ("gondola, heron", r#"one "gondola" + one "heron""#),
        ("everybody except the postman", r#"all "everybody" | other than "postman""#),
        ("the bird that is not a puffin", r#"one "bird" | other than "puffin""#),
        ("the ostrich's neck", r#"one "neck" | part of "ostrich""#),
        ("the monk without an umbrella", r#"one "monk" | not looks "an umbrella""#),
        ("going to the right", r#"one "object" | goes right"#),
        ("the fourth ferry", r#"one "ferry" | enters 4th"#),
        ("the last heron", r#"one "heron" | enters last"#),
    ] {
        assert_eq!(read(&planner, Text::Sentence(sentence)).to_string(), selector);
    }
    for odd in [",", "'s", "\u{200b}é 视", &"goat ".repeat(300)] {
        assert!(read(&planner, Text::Sentence(odd)).to_string().parse::<Selector>().is_ok(), "{odd}");
    }
}

#[test]
fn questions_are_read_as_queries() {
    let planner = planner();
    for (question, query) in [
        ("Are there less than 4 wombats?", r#"fewer than 4: all "wombats""#),
        ("How many herons never turn around?", r#"count: all "herons" | not turns"#),
        ("How many skiers go past the hut?", r#"count: all "skiers" | passes "hut""#),
        ("How many gondolas are left at the end?", r#"count at end: all "gondolas""#),
        ("What colour is the monk's sash?", r#"colour "sash": one "monk""#),
        ("What happens after the raft sinks?", r#"look after "the raft sinks": one "object""#),
    ] {
        assert_eq!(read(&planner, Text::Question(question)).to_string(), query);
    }
    assert_eq!(read(&planner, Text::Way("from right to left")).to_string(), r#"one "object" | goes left"#);
}
