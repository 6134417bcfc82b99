use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::geometry::{Affine, Mask, Rect, Size, Trajectory};

const PICTURE: Size = Size::new(400, 240);
const SAMPLES: usize = 21;

/// An object whose centre and side are `place` of the time, which runs from 0 to 1, as the camera pans right.
pub fn filmed(pan: f32, place: impl Fn(f32) -> (f32, f32, f32)) -> Trajectory {
    let times: Vec<f32> = (0..SAMPLES).map(|sample| sample as f32 / (SAMPLES - 1) as f32).collect();
    let mask = |&time: &f32| {
        let (x, y, side) = place(time);
        Mask::from_fn_within(PICTURE, Rect::around((x - pan * time, y), side, side), |_, _| true)
    };
    let camera = vec![Affine::shift((-pan / (SAMPLES - 1) as f32, 0.0)); SAMPLES - 1];
    Trajectory::new(PICTURE, &times, &times.iter().map(mask).collect::<Vec<_>>(), &[true; SAMPLES], &camera)
}

pub fn standing(x: f32) -> Trajectory {
    filmed(0.0, |_| (x, 150.0, 40.0))
}

pub fn alike(paths: &[Trajectory]) -> Vec<CandidateFacts<'_>> {
    paths
        .iter()
        .map(|path| CandidateFacts {
            path,
            kind: 1.0,
            sights: HashMap::new(),
            named: HashMap::new(),
            sounds: None,
        })
        .collect()
}

#[test]
fn movement_is_read_only_from_where_a_track_is_reliable() {
    let times: Vec<f32> = (0..SAMPLES).map(|sample| sample as f32 / 6.0).collect();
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
        let times: Vec<f32> = (0..SAMPLES).map(|sample| sample as f32 / 6.0).collect();
        Trajectory::new(
            PICTURE,
            &times,
            &Vec::from_iter((0..SAMPLES).map(mask)),
            &[true; SAMPLES],
            &[Affine::IDENTITY; SAMPLES - 1],
        )
    };
    let jumps = |shape| episodes(Event::Jumps, &grounded(shape)).iter().any(|one| one.strength >= 1.0);
    assert!(jumps(|sample| [(60.0, 50.0), (50.0, 110.0), (150.0, 90.0)][(sample / 4).min(2)]));
    assert!(!jumps(|sample| (60.0 + 5.0 * sample as f32, 50.0 + 4.0 * sample as f32)));
}

#[test]
fn passing_a_thing_takes_going_from_one_side_of_it_to_the_other() {
    let (post, cue) =
        (standing(200.0), &"one \"hen\" | passes \"post\"".parse::<Selector>().unwrap().0[0].cues[0]);
    let passes = |from: f32, to: f32| {
        let path = filmed(0.0, |time| (from + (to - from) * time, 150.0, 30.0));
        cue.agreement(&path, &HashMap::from([("post", vec![&post])])) > Some(0.0)
    };
    assert_eq!([passes(60.0, 340.0), passes(340.0, 60.0), passes(40.0, 180.0)], [true, true, false]);
}

#[test]
fn what_is_half_in_view_at_first_enters_for_a_cue_only_if_it_has_an_episode_of_entering() {
    let cue = &"one \"hen\" | enters".parse::<Selector>().unwrap().0[0].cues[0];
    for (x, has_entered) in [(-18.0, true), (0.0, false), (100.0, false)] {
        let path = filmed(0.0, |time| (x + 150.0 * time, 150.0, 40.0));
        let has_episode = episodes(Event::Enters, &path).iter().any(|one| one.strength >= 1.0);
        assert_eq!(
            [cue.agreement(&path, &HashMap::new()) >= Some(0.0), has_episode],
            [has_entered; 2],
            "{x}"
        );
    }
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

pub fn clucking(paths: &[Trajectory]) -> Vec<CandidateFacts<'_>> {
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
    fn a_query_is_written_back_to_the_same_and_its_head_alone_is_unfinished(
        head in r#"(count|way|fewer than (3|"two")|colour( "hat")?)( at once| at end)?( until "it rains")?( or "a" or "b")?"#
    ) {
        let query = format!("{head}: all \"hens\" | not stops").parse::<Query>().unwrap();
        prop_assert_eq!(query.to_string().parse::<Query>(), Ok(query));
        prop_assert!(head.parse::<Query>().is_err_and(|fault| fault.is_unfinished()));
    }

    #[test]
    fn any_text_is_parsed_or_refused_and_has_a_verbatim_selector(text in "\\PC{0,30}") {
        let _ = text.parse::<Selector>();
        prop_assert_eq!(Selector::verbatim(&text).to_string().parse::<Selector>().is_ok(), !words(&text).is_empty());
    }
}
