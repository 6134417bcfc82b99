//! Flags and the configuration file, as people type them.

use super::*;

fn configured(home: &Path, text: impl AsRef<[u8]>) -> Command {
    std::fs::write(home.join("config.toml"), text).unwrap();
    let mut command = referent();
    command.current_dir(home).env("HOME", home).env("REFERENT_CONFIG", "~/config.toml");
    command.env("REFERENT_HOME", "~/referent").env_remove("ORT_DYLIB_PATH");
    command
}

#[test]
fn a_tilde_is_the_home_folder_wherever_a_path_is_given() {
    let home = tempfile::tempdir().unwrap();
    let at = |name: &str| home.path().join(name).to_str().unwrap().to_owned();
    let models = |command: &mut Command| answer(command)["folder"].as_str().unwrap().to_owned();
    let listing = |text: &str| {
        let mut command = configured(home.path(), text);
        command.arg("models");
        command
    };
    assert_eq!(models(&mut listing("")), at("referent/models"));
    assert_eq!(models(&mut listing("models = '~/a'")), at("a"));
    assert_eq!(models(listing("").env("REFERENT_MODELS", "~/b")), at("b"));
    assert_eq!(models(listing("").arg("--models=~/c")), at("c"));
    assert_eq!(models(&mut listing("models = '~d/~'")), "~d/~");
    refused(configured(home.path(), "tracker = '~/tuned'").arg("doctor"), 2, &at("tuned"));
}

#[test]
fn a_file_from_windows_is_read_and_its_paths_get_advice() {
    let home = tempfile::tempdir().unwrap();
    for line in [r#"models = "C:\Users\me""#, r#"models = "C:\temp\new""#, r"models = C:\models"] {
        refused(
            configured(home.path(), format!("threads = 1\r\n{line}\r\n")).arg("models"),
            2,
            "in single quotes",
        );
    }
    let text = "\u{feff}models = 'C:\\temp'\r\n";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        assert_eq!(answer(configured(home.path(), bytes).arg("models"))["folder"], r"C:\temp");
    }
}

#[tokio::test]
async fn the_embedded_model_can_be_chosen_beside_a_configured_server() {
    let (home, server) = (tempfile::tempdir().unwrap(), server::serving([]).await);
    let doctor = |model: &str| {
        let mut command = configured(home.path(), format!("base-url = '{}'\n{model}", server.uri()));
        command.arg("doctor");
        command
    };
    let is_embedded = |command: &mut Command| answer(command).to_string().contains("no server is contacted");
    assert!(is_embedded(doctor("model = 'remote'").args(["--model", "embedded"])));
    assert!(is_embedded(doctor("model = 'remote'").env("REFERENT_MODEL", "embedded")));
    assert!(is_embedded(&mut doctor("model = 'embedded'")));
    refused(&mut doctor(""), 2, "--base-url needs --model");
    assert!(server.received_requests().await.unwrap().is_empty());
}

#[test]
fn times_rates_and_boxes_are_taken_as_other_programs_print_them() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = referent();
    command.args(["track", FRAMES, "--fps", "30000/1001", "--from", "0:00.18", "--to", "0.2s"]);
    let result =
        answer(command.args(["--box", "\"5\": [\n  231,\n  11,\n  306,\n  86\n],", "-o"]).arg(folder.path()));
    assert_eq!(result["video"]["fps"], 30000.0 / 1001.0);
    assert_eq!(Vec::from_iter(result["objects"][0]["boxes"].as_object().unwrap().keys()), ["5"]);
}
