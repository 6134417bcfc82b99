//! The fitted model on drawn tracks, with no sentence to go by but its selector.

use std::collections::HashMap;

use super::inputs::{Contest, Evidence, Words};
use super::scorer::{Choice, Scorer};
use crate::geometry::Trajectory;
use crate::query::tests::{alike, clucking, filmed, standing};
use crate::query::{CandidateFacts, Selector, Sighting};
use crate::runtime::Runtime;

fn hopping(x: f32, when: f32) -> Trajectory {
    filmed(0.0, |time| (x, 150.0 - (40.0 - 300.0 * (time - when).abs()).max(0.0), 40.0))
}

/// What the detector and SigLIP would say of a thing that is this likely of its kind.
fn evidence(facts: &CandidateFacts) -> Evidence {
    Evidence {
        kind_log_odds: 8.0 * facts.kind - 4.0,
        detected: facts.kind,
        certainty: 1.0,
        confidence: 0.99,
        steadiness: 1.0,
        sentence: -2.0,
        subject: -3.0,
        best_noun: -3.0,
        ..Evidence::default()
    }
}

fn weighed(
    selector: &str,
    facts: &[CandidateFacts],
    evidence: &[Evidence],
    other: Option<&Trajectory>,
) -> Choice {
    let (target, words) = (
        &selector.parse::<Selector>().unwrap().0[0],
        &Words { is_listed: true, has_label: true, ..Words::default() },
    );
    let landmarks = &HashMap::from(["tree", "cart"].map(|name| (name, Vec::from_iter(other))));
    Scorer::new(&Runtime::for_tests())
        .unwrap()
        .choose(&Contest { target, words, facts, evidence, landmarks })
        .unwrap()
}

fn choice(selector: &str, facts: &[CandidateFacts], other: Option<&Trajectory>) -> Choice {
    weighed(selector, facts, &Vec::from_iter(facts.iter().map(evidence)), other)
}

fn picked(choice: &Choice) -> Vec<usize> {
    let mut picks = Vec::from_iter(choice.standings.iter().filter(|one| one.picked).map(|one| one.position));
    picks.sort_unstable();
    picks
}

/// The picks, what each lost on, and the cues that went unchecked.
fn judged(
    selector: &str,
    facts: &[CandidateFacts],
    tree: Option<&Trajectory>,
) -> (Vec<usize>, Vec<Option<String>>, Vec<String>) {
    let choice = choice(selector, facts, tree);
    (
        picked(&choice),
        choice.standings.into_iter().map(|standing| standing.lost_on).collect(),
        choice.unchecked,
    )
}

fn picks(selector: &str, paths: &[Trajectory]) -> Vec<usize> {
    picked(&choice(selector, &alike(paths), None))
}

#[test]
fn all_takes_a_sure_thing_however_small_it_is() {
    let paths = [(120.0, 160.0), (300.0, 12.0)].map(|(x, side)| filmed(0.0, |_| (x, 120.0, side)));
    assert_eq!(picks("all \"hens\"", &paths), [0, 1]);
}

#[test]
fn every_face_is_picked_however_faint_or_unlike_a_face() {
    let row = [60.0, 200.0, 340.0].map(standing);
    let facts = alike(&row);
    let mut faces = Vec::from_iter(facts.iter().map(|one| Evidence { is_located: true, ..evidence(one) }));
    faces[1] = Evidence {
        is_located: true,
        kind_log_odds: -10.0,
        sentence: -15.0,
        confidence: 0.03,
        ..Evidence::default()
    };
    let choice = weighed("all \"faces\"", &facts, &faces, None);
    assert!(picked(&choice) == [0, 1, 2] && choice.presence > 0.5);
}

#[test]
fn a_doubtful_thing_takes_no_place_in_a_ranking() {
    let paths = [40.0, 100.0, 200.0, 300.0].map(standing);
    let mut contenders = alike(&paths);
    contenders[0].kind = 0.2;
    assert_eq!(judged(r#"one "goat" | left 2nd"#, &contenders, None).0, [2]);
}

#[test]
fn a_man_is_none_of_the_women_however_well_the_rest_suits_him() {
    let paths = [40.0, 150.0, 300.0].map(standing);
    let mut contenders = alike(&paths);
    for (one, suits) in contenders.iter_mut().zip([0.0, 2.5, 0.0]) {
        one.sights.insert("waving", Sighting { added: vec![(0.5, suits)], ..Sighting::default() });
    }
    let sorts = contenders
        .iter()
        .zip([0.9, 0.01, 0.8])
        .map(|(one, sort)| Evidence { sort: Some(sort), ..evidence(one) });
    assert_eq!(
        picked(&weighed(r#"all "women" | doing "waving""#, &contenders, &Vec::from_iter(sorts), None)),
        [0, 2]
    );
}

#[test]
fn places_rank_and_count() {
    let row = [200.0, 60.0, 340.0, 270.0].map(standing);
    assert_eq!(picks("one \"hen\" | left", &row), [1]);
    assert_eq!(picks("one \"hen\" | right 2nd", &row), [3]);
    assert_eq!(picks("two \"hens\" | right", &row), [2, 3]);
    assert_eq!(picks("all \"hens\"", &row), [0, 1, 2, 3]);
    assert_eq!(picks("one \"hen\" | middle", &[30.0, 90.0, 190.0].map(standing)), [1]);
}

#[test]
fn start_and_end_tell_apart_two_that_cross() {
    let crossing = [
        filmed(0.0, |time| (60.0 + 280.0 * time, 150.0, 40.0)),
        filmed(0.0, |time| (340.0 - 280.0 * time, 150.0, 40.0)),
    ];
    assert_eq!(picks("one \"hen\" | left at start", &crossing), [0]);
    assert_eq!(picks("one \"hen\" | left at end", &crossing), [1]);
    assert_eq!(picks("one \"hen\" | goes left", &crossing), [1]);
}

#[test]
fn the_cameras_own_movement_is_removed() {
    let (followed, parked) =
        (filmed(150.0, |time| (200.0 + 150.0 * time, 150.0, 40.0)), filmed(150.0, |_| (300.0, 80.0, 40.0)));
    for (selector, wanted) in
        [("moving", 0), ("still", 1), ("not moving", 1), ("goes right", 0), ("followed", 0), ("fast", 0)]
    {
        assert_eq!(
            picks(&format!("one \"van\" | {selector}"), &[followed.clone(), parked.clone()]),
            [wanted],
            "{selector}"
        );
    }
}

#[test]
fn reversing_time_reverses_first_and_last() {
    for (times, first, last) in [([0.25, 0.75], 0, 1), ([0.75, 0.25], 1, 0)] {
        let hens = [hopping(100.0, times[0]), hopping(300.0, times[1]), standing(200.0)];
        assert_eq!(picks("one \"hen\" | jumps first", &hens), [first]);
        assert_eq!(picks("one \"hen\" | jumps last", &hens), [last]);
        assert_eq!(picks("all \"hens\" | jumps", &hens), [0, 1]);
        assert_eq!(picks("one \"hen\" | not jumps", &hens), [2]);
    }
}

#[test]
fn each_event_picks_the_object_that_does_it() {
    let paths = [
        filmed(0.0, |time| (200.0 - 200.0 * (0.5 - (time - 0.5).abs()), 60.0, 30.0)),
        filmed(0.0, |time| (300.0 + 250.0 * time, 60.0, 30.0)),
        filmed(0.0, |time| (-80.0 + 160.0 * time, 120.0, 30.0)),
        filmed(0.0, |time| (200.0, 150.0, 20.0 + 30.0 * time)),
        filmed(0.0, |time| (250.0 + 200.0 * time.min(0.5), 200.0, 30.0)),
    ];
    for (wanted, event) in ["turns", "leaves", "enters", "goes closer", "stops"].into_iter().enumerate() {
        assert_eq!(picks(&format!("one \"hen\" | {event}"), &paths), [wanted], "{event}");
    }
}

#[test]
fn rankings_compare_only_those_that_pass_the_filters_and_losers_say_why() {
    let row = [60.0, 200.0, 340.0].map(standing);
    let mut hens = alike(&row);
    for (hen, logits) in hens.iter_mut().zip([-4.0, 2.0, 2.0]) {
        hen.sights.insert("red", Sighting { added: vec![(0.5, logits)], ..Sighting::default() });
    }
    let (picks, reasons, _) = judged("one \"hen\" | left | looks \"red\"", &hens, None);
    assert_eq!(picks, [1]);
    assert!(reasons.contains(&Some("looks \"red\"".into())) && reasons.contains(&Some("left".into())));
}

#[test]
fn a_relation_needs_its_other_thing_and_says_so_when_it_is_missing() {
    let (row, tree) = ([60.0, 200.0, 340.0].map(standing), standing(290.0));
    assert_eq!(judged("one \"hen\" | near \"tree\"", &alike(&row), Some(&tree)).0, [2]);
    assert_eq!(judged("one \"hen\" | left of \"tree\"", &alike(&row), Some(&tree)).0, [1]);
    assert_eq!(
        judged("one \"hen\" | near \"tree\" | sound \"clucking\"", &alike(&row), None).2,
        ["near \"tree\"", "sound \"clucking\""]
    );
}

#[test]
fn movement_is_compared_with_that_of_another_thing() {
    let going = |x: f32, y: f32, by: f32| filmed(0.0, move |time| (x + by * time, y, 30.0));
    let cart = going(150.0, 150.0, 120.0);
    let hens = [
        going(70.0, 150.0, 120.0),
        going(230.0, 150.0, 120.0),
        going(150.0, 125.0, 120.0),
        going(330.0, 60.0, -200.0),
    ];
    for (hen, relation) in ["follows", "followed by", "rides", "goes against"].into_iter().enumerate() {
        let standings =
            choice(&format!("one \"hen\" | {relation} \"cart\""), &alike(&hens), Some(&cart)).standings;
        assert_eq!(standings[0].position, hen, "{relation}");
    }
    assert_eq!(picks("one \"hen\" | travels", &hens), [3]);
    assert_eq!(picks("one \"hen\" | leads", &hens[..3]), [1]);
    assert_eq!(picks("one \"hen\" | leads 2nd", &hens[..3]), [2]);
    assert_eq!(picks("all \"hens\" | not left", &hens[..3]), [1, 2]);
}

#[test]
fn the_leader_is_the_far_one_when_both_go_away() {
    let leaving = |side: f32, x: f32| {
        filmed(0.0, move |time| (x, 100.0 + side * (1.0 - 0.4 * time), side * (1.0 - 0.4 * time)))
    };
    assert_eq!(picks("one \"hen\" | leads", &[leaving(80.0, 180.0), leaving(45.0, 260.0)]), [1]);
}

#[test]
fn twins_are_a_close_call_until_a_cue_parts_them() {
    let twins = [120.0, 280.0].map(standing);
    let (vague, clear) =
        (choice("one \"hen\"", &alike(&twins), None), choice("one \"hen\" | left", &alike(&twins), None));
    assert!(
        (vague.standings[0].probability - 0.5).abs() < 0.05 && vague.if_found < 0.7 && clear.if_found > 0.7
    );
    let sum: f32 = clear.standings[1].terms.iter().map(|(_, value)| value).sum();
    assert!((sum - clear.standings[1].total).abs() < 1e-4);
}

#[test]
fn only_a_plain_contradiction_fails_a_cue() {
    let (parked, walking) = ([standing(200.0)], [filmed(0.0, |time| (80.0 + 240.0 * time, 150.0, 40.0))]);
    let holds =
        |cue: &str, paths| choice(&format!("one \"hen\" | {cue}"), &alike(paths), None).presence > 0.5;
    assert_eq!(
        ["goes right", "jumps", "left 2nd", "still", "left"].map(|cue| holds(cue, &parked)),
        [false, false, false, true, true]
    );
    assert_eq!(
        ["goes left", "still", "goes right", "jumps"].map(|cue| holds(cue, &walking)),
        [false, false, true, false]
    );
}

#[test]
fn a_doubtful_shape_is_not_one_of_all() {
    let row = [60.0, 200.0, 340.0].map(standing);
    let mut things = alike(&row);
    (things[1].kind, things[2].kind) = (0.6, 0.2);
    assert_eq!(judged("all \"hens\"", &things, None).0, [0, 1]);
}

#[test]
fn a_number_is_not_made_up_with_another_kind_of_thing() {
    let row = [60.0, 200.0].map(standing);
    let mut things = alike(&row);
    things[1].kind = 0.01;
    assert_eq!(judged("two \"hens\"", &things, None).0, [0]);
}

#[test]
fn each_cue_about_sound_picks_its_maker_and_not_the_most_prominent() {
    let row = [60.0, 340.0, 200.0].map(standing);
    let wanted = [
        "sounds first,sounds quiet,sounds brief,sounds fast,sounds high,sounds right,sounds at start",
        "sounds last,sounds 2nd,sounds loud,sounds long,sounds slow,sounds low,sounds left,sound \"crowing\"",
        "silent,not sounds",
    ];
    for (hen, cues) in wanted.into_iter().enumerate() {
        for cue in cues.split(',') {
            assert_eq!(judged(&format!("one \"hen\" | {cue}"), &clucking(&row), None).0, [hen], "{cue}");
        }
    }
    assert_eq!(judged("all \"hens\" | sounds", &clucking(&row), None).0, [0, 1]);
    assert_eq!(judged("all \"hens\" | silent at end", &clucking(&row), None).0, [0, 2]);
    let mut hens = clucking(&row);
    hens[1].named.insert("cock", 1.0);
    assert_eq!(judged("one \"hen\" | sounds loud | other than \"cock\"", &hens, None).0, [0]);
}
