//! Questions and events that only the tracks of one continuous shot can settle, on the real models.

use super::signs::draw;
use super::*;

/// For 12 s at 2 fps. One sign comes in at 1 s, waits from 3 s, and has gone by 8 s. A smaller one comes at 9 s, and stays.
fn comings_and_goings(video: &Path) {
    let signs = |frame: i32| match frame {
        2..=16 => vec![(40 * (frame.min(6) - 2 + (frame - 12).max(0)), 60, 40)],
        18.. => vec![(320 - 30 * (frame - 18), 140, 22)],
        _ => Vec::new(),
    };
    draw(video, &Vec::from_iter((0..24).map(|frame| (false, signs(frame)))));
}

#[test]
fn counts_times_and_denials_come_from_tracks_that_are_made_once() {
    let folder = tempfile::tempdir().unwrap();
    let video = folder.path().join("frames");
    comings_and_goings(&video);
    let command = |task: &str, text: &str| {
        let mut command = referent();
        command
            .arg(task)
            .arg(&video)
            .args([text, "--fps", "2", "--force", "-o"])
            .arg(folder.path().join("out"));
        command.arg("--cache").arg(folder.path().join("cache"));
        command
    };
    let tracks = |question: &str| {
        let output = command("ask", question).env("REFERENT_LOG", "referent::timing=debug").output().unwrap();
        (
            stderr(&output).contains("detr"),
            String::from_utf8_lossy(&output.stdout).lines().next().unwrap().to_owned(),
        )
    };
    assert_eq!(tracks("How many stop signs came in?"), (true, "2".into()));
    assert_eq!(tracks("How many stop signs are on show at once?"), (false, "1".into()));
    assert_eq!(tracks("Which way does the last stop sign go?"), (false, "to the left".into()));
    assert_eq!(tracks("When does a stop sign fall?"), (false, "never".into()));
    assert_eq!(tracks("Are there ever two stop signs at once?"), (false, "no".into()));
    assert_eq!(tracks("Where does the first stop sign come in?").1, "on the left");
    assert_eq!(tracks("Are there fewer than two stop signs?"), (false, "no".into()));
    let counts = ["go to the left", "do not go to the left"]
        .map(|verb| tracks(&format!("How many stop signs {verb}?")).1);
    assert_eq!(counts, ["1", "1"]);
    let counted = &answer(&mut command("ask", "How many stop signs are there?"))["counted"];
    assert!(
        counted[0]["direction"] == "goes right" && counted[1]["start_s"].as_f64() > Some(8.0),
        "{counted}"
    );
    assert_eq!(tracks("Does a stop sign leave?"), (false, "yes".into()));

    let stay = answer(&mut command("ask", "How long did the first stop sign stay?"));
    let seconds: f64 = stay["answer"].as_str().unwrap().trim_end_matches(" s").parse().unwrap();
    assert!((6.0..8.0).contains(&seconds) && stay["evidence"][0]["end_s"].as_f64() < Some(8.6), "{stay}");
    assert!(stay["confidence"].as_f64() > Some(0.0), "{stay}");

    let starts = |name| {
        let found = answer(&mut command("locate", name));
        Vec::from_iter(
            found["segments"]
                .as_array()
                .unwrap()
                .iter()
                .map(|span| span["start_s"].as_f64().unwrap().round()),
        )
    };
    assert_eq!(
        ["a stop sign enters", "a stop sign halts", "a stop sign jumps"].map(starts),
        [&[1.0, 9.0][..], &[3.0], &[]]
    );

    let mut forced = command("ask", "When does a stop sign fall?");
    let forced = answer(forced.args(["--option", "at first", "--option", "at last"]));
    assert!(forced["option"].is_u64() && forced["guess"] == true && forced["close_call"] == true, "{forced}");
}

#[test]
fn what_is_not_there_has_no_colour_and_no_masks() {
    let folder = tempfile::tempdir().unwrap();
    let ask = ["ask", FRAMES, "What colour is the giraffe?", "--ground", "--to", "0.12", "-o"];
    let result = answer(referent().args(ask).arg(folder.path()));
    assert!(result["answer"] == "none" && result["objects"][0].is_null(), "{result}");
}

#[test]
fn an_empty_search_is_undecided_and_no_guess() {
    let folder = tempfile::tempdir().unwrap();
    let ask = ["ask", FRAMES, "What is in the field?", "--without", "inspect", "-o"];
    let output = referent().args(ask).arg(folder.path()).output().unwrap();
    assert!(
        output.status.code() == Some(1) && stderr(&output).contains("cannot be told"),
        "{}",
        stderr(&output)
    );
}
