use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::geometry::{Affine, Mask, Rect, Size, Trajectory};

const PICTURE: Size = Size::new(400, 240);
const SAMPLES: usize = 21;

/// An object whose centre and side are `place` of the time, which runs from 0 to 1, as the camera pans right.
fn filmed(pan: f32, place: impl Fn(f32) -> (f32, f32, f32)) -> Trajectory {
    let times: Vec<f32> = (0..SAMPLES).map(|sample| sample as f32 / (SAMPLES - 1) as f32).collect();
    let mask = |&time: &f32| {
        let (x, y, side) = place(time);
        Mask::from_fn_within(PICTURE, Rect::around((x - pan * time, y), side, side), |_, _| true)
    };
    let camera = vec![Affine::shift((-pan / (SAMPLES - 1) as f32, 0.0)); SAMPLES - 1];
    Trajectory::new(PICTURE, &times, &times.iter().map(mask).collect::<Vec<_>>(), &[true; SAMPLES], &camera)
}

fn standing(x: f32) -> Trajectory {
    filmed(0.0, |_| (x, 150.0, 40.0))
}

fn hopping(x: f32, when: f32) -> Trajectory {
    filmed(0.0, |time| (x, 150.0 - (40.0 - 300.0 * (time - when).abs()).max(0.0), 40.0))
}

fn judged<'a>(
    selector: &str,
    contenders: &[CandidateFacts<'a>],
    tree: Option<&Trajectory>,
) -> (Vec<usize>, Vec<Option<String>>, Vec<String>) {
    let selector: Selector = selector.parse().unwrap();
    let Choice { standings, unchecked, .. } =
        choose(&selector.0[0], contenders, &HashMap::from([("tree", Vec::from_iter(tree))]));
    let mut picks: Vec<usize> =
        standings.iter().filter(|standing| standing.picked).map(|standing| standing.position).collect();
    picks.sort_unstable();
    (picks, standings.into_iter().map(|standing| standing.lost_on).collect(), unchecked)
}

fn alike(paths: &[Trajectory]) -> Vec<CandidateFacts<'_>> {
    paths
        .iter()
        .map(|path| CandidateFacts {
            path,
            kind: 1.0,
            sort: None,
            gist: 0.0,
            sights: HashMap::new(),
            named: HashMap::new(),
            sounds: None,
        })
        .collect()
}

fn picks(selector: &str, paths: &[Trajectory]) -> Vec<usize> {
    judged(selector, &alike(paths), None).0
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
    for (one, (sort, suits)) in contenders.iter_mut().zip([(0.6, 0.0), (0.05, 2.5), (0.4, 0.0)]) {
        one.sort = Some(sort);
        one.sights.insert("waving", Sighting { added: vec![(0.5, suits)], ..Sighting::default() });
    }
    assert_eq!(judged(r#"all "women" | doing "waving""#, &contenders, None).0, [0, 2]);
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
fn movement_is_read_only_from_where_a_track_is_reliable() {
    let times: Vec<f32> = (0..SAMPLES).map(|sample| sample as f32).collect();
    let facts = |rect: &dyn Fn(usize) -> Rect, is_reliable: &dyn Fn(usize) -> bool| {
        let masks =
            Vec::from_iter((0..SAMPLES).map(|at| Mask::from_fn_within(PICTURE, rect(at), |_, _| true)));
        let reliable = Vec::from_iter((0..SAMPLES).map(is_reliable));
        let path = Trajectory::new(PICTURE, &times, &masks, &reliable, &[Affine::IDENTITY; SAMPLES - 1]);
        Vec::from_iter(events(&path).into_iter().map(|(name, _)| name))
    };
    let is_covered = |sample: usize| (6..15).contains(&sample);
    let parked = |sample| {
        if is_covered(sample) {
            Rect::new(100.0, 100.0, 130.0, 120.0)
        } else {
            Rect::new(100.0, 100.0, 200.0, 160.0)
        }
    };
    assert!(facts(&parked, &|_| true).contains(&"jumps"));
    assert_eq!(facts(&parked, &|sample| !is_covered(sample)), ["still"]);
    let lost = |sample| Rect::new(100.0, 100.0, if sample < 4 { 200.0 } else { 100.0 }, 160.0);
    assert!(!facts(&lost, &|_| true).contains(&"still"));
}

#[test]
fn rearing_and_landing_nearer_is_a_jump_but_coming_nearer_is_not() {
    // A camera at the level of the ground: feet keep their height in the picture.
    let grounded = |shape: fn(usize) -> (f32, f32)| {
        let mask = |sample| {
            let (width, height) = shape(sample);
            Mask::from_fn_within(
                PICTURE,
                Rect::around((200.0, 200.0 - height / 2.0), width, height),
                |_, _| true,
            )
        };
        let times: Vec<f32> = (0..SAMPLES).map(|sample| sample as f32).collect();
        Trajectory::new(
            PICTURE,
            &times,
            &Vec::from_iter((0..SAMPLES).map(mask)),
            &[true; SAMPLES],
            &[Affine::IDENTITY; SAMPLES - 1],
        )
    };
    let jumps = |shape| grounded(shape).jumping(crate::geometry::Period::Whole).happened();
    assert!(jumps(|sample| [(60.0, 50.0), (50.0, 110.0), (150.0, 90.0)][(sample / 4).min(2)]));
    assert!(!jumps(|sample| (60.0 + 5.0 * sample as f32, 50.0 + 4.0 * sample as f32)));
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

fn choice(selector: &str, candidates: &[CandidateFacts], other: Option<&Trajectory>) -> Choice {
    choose(
        &selector.parse::<Selector>().unwrap().0[0],
        candidates,
        &HashMap::from([("cart", Vec::from_iter(other))]),
    )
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
    assert!((vague.certainty - 0.5).abs() < 0.05 && clear.certainty > 0.9);
    let sum: f32 = clear.standings[1].terms.iter().map(|(_, value)| value).sum();
    assert!((sum - clear.standings[1].total).abs() < 1e-4);
}

#[test]
fn a_pick_that_fails_a_closer_look_yields_to_a_twin_that_passes_but_not_to_a_far_rival() {
    let (twins, passes) = ([120.0, 280.0].map(standing), [0.2, 0.95]);
    assert!(choice("one \"hen\" | left", &alike(&twins), None).passing(passes) < 0.3);
    let mut vague = choice("one \"hen\"", &alike(&twins), None);
    let rival = vague.standings[1].position;
    assert!(vague.passing(passes) > 0.5);
    vague.revise(None, passes);
    let [pick, other] = &vague.standings[..] else { panic!("two candidates") };
    assert!(pick.position == rival && pick.picked && !other.picked && other.lost_on.is_some());
    assert!(
        (vague.certainty - 0.95 / 1.15).abs() < 0.03
            && (pick.probability + other.probability - 1.0).abs() < 1e-4
    );
    assert!((other.terms.iter().map(|(_, value)| value).sum::<f32>() - other.total).abs() < 1e-4);
}

#[test]
fn only_a_plain_contradiction_fails_a_cue() {
    let (parked, walking) = ([standing(200.0)], [filmed(0.0, |time| (80.0 + 240.0 * time, 150.0, 40.0))]);
    let holds = |cue: &str, paths| {
        choice(&format!("one \"hen\" | {cue}"), &alike(paths), None).weakest.unwrap().1 > 0.5
    };
    assert_eq!(
        ["goes right", "jumps", "left 2nd", "still", "left"].map(|cue| holds(cue, &parked)),
        [false, false, false, true, true]
    );
    assert_eq!(
        ["goes left", "still", "goes right", "jumps"].map(|cue| holds(cue, &walking)),
        [false, false, true, true]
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
fn selectors_are_read_whatever_their_case_and_spacing() {
    let read = " 2 \"Hens\"|NOT left of \"a | b\"  2nd at end+all \"geese\"".parse::<Selector>().unwrap();
    assert_eq!(read.to_string(), "two \"hens\" | not left of \"a | b\" 2nd at end + all \"geese\"");
    for wrong in [
        "",
        "one hen",
        "one \"\"",
        "0 \"hen\"",
        "one \"hen\" | lefty",
        "one \"hen\" | near",
        "one \"hen\" left",
    ] {
        assert!(wrong.parse::<Selector>().is_err(), "{wrong}");
    }
}

/// Each hen's sounds: start, end, level, onsets a second, pitch and side. The third hen has none.
const CLUCKS: [&[[f32; 6]]; 3] = [
    &[[0.0, 0.1, -30.0, 6.0, 2000.0, 0.5], [0.4, 0.5, -30.0, 6.0, 2000.0, 0.5]],
    &[[0.45, 1.0, -15.0, 1.0, 500.0, -0.5]],
    &[],
];

fn clucking(paths: &[Trajectory]) -> Vec<CandidateFacts<'_>> {
    let mut hens = alike(paths);
    for (at, hen) in hens.iter_mut().enumerate() {
        let heard = |(maker, &[from_s, to_s, level_db, onset_rate, pitch_hz, side]): (usize, &[f32; 6])| {
            let (lead, side) = (if maker == at { 1.0 } else { 0.05 }, Some(side));
            let fits = HashMap::from([("crowing".into(), f32::from(maker == 1)), ("hello".into(), 0.0)]);
            Heard { from_s, to_s, level_db, onset_rate, pitch_hz, side, share: 0.9 * lead, lead, fits }
        };
        let all = CLUCKS.iter().enumerate().flat_map(|(maker, own)| own.iter().map(move |one| (maker, one)));
        hen.sounds = Some(all.map(heard).collect());
    }
    hens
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

#[test]
fn only_a_sound_that_is_needed_and_was_listened_for_can_be_missing() {
    let row = [60.0, 340.0, 200.0].map(standing);
    let heard = |cue: &str, hen: &CandidateFacts| {
        audibility(&format!("one \"hen\" | {cue}").parse::<Selector>().unwrap().0[0], hen)
    };
    let hens = clucking(&row);
    assert_eq!([heard("sounds", &hens[0]), heard("says \"hello\"", &hens[0])], [Some(0.9), Some(0.0)]);
    assert_eq!([heard("silent", &hens[0]), heard("sounds", &alike(&row)[0])], [None, None]);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_parses_is_written_back_to_the_same(
        text in r#"(one|all|7|é) "[a-zé|+ ]{0,5}"( ?[|+] ?(not )?(left|left of|goes up|looks|says|sound|sounds|sounds left|two|x)( "[aß ]{0,3}")?( 2nd| last)?( at end)?){0,3}"#
    ) {
        if let Ok(selector) = text.parse::<Selector>() {
            prop_assert_eq!(selector.to_string().parse::<Selector>(), Ok(selector));
        }
    }

    #[test]
    fn any_text_is_parsed_or_refused_and_has_a_verbatim_selector(text in "\\PC{0,30}") {
        let _ = text.parse::<Selector>();
        prop_assert_eq!(Selector::verbatim(&text).to_string().parse::<Selector>().is_ok(), !words(&text).is_empty());
    }
}
