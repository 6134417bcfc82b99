//! Bad input and failing machinery each give one line and the right exit code.

use super::*;

fn segment(video: impl AsRef<Path>, text: &str, folder: &Path) -> Command {
    let mut command = referent();
    command.arg("segment").arg(video.as_ref()).arg(text).arg("-o").arg(folder.join("out"));
    command
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    std::fs::write(folder.join("notes.mp4"), "not a film").unwrap();
    refused(&mut segment(folder.join("gone.mp4"), "a ball", folder), 2, "gone.mp4");
    refused(&mut segment(folder.join("notes.mp4"), "a ball", folder), 2, "notes.mp4");
    for empty in ["", "  ", "?!"] {
        refused(&mut segment(FRAMES, empty, folder), 2, "the sentence is empty");
    }
    refused(&mut segment(FRAMES, &"ball ".repeat(1601), folder), 2, "8000 characters");
    let flags: [(&[&str], &str); 7] = [
        (&["--from", "5"], "5"),
        (&["--threshold", "2"], "--threshold"),
        (&["--without", "identify"], "cannot do without identify"),
        (&["--model", "large"], "needs --base-url"),
        (&["--base-url", "http://127.0.0.1:9"], "needs --model"),
        (&["--preset", "quick"], "fast, exact"),
        (&["--tracker", "huge"], "tiny, small"),
    ];
    for (flags, cause) in flags {
        refused(segment(FRAMES, "a ball", folder).args(flags), 2, cause);
    }
    for (given, cause) in [
        ("9:1,1,9,9", "frames 0 to 8"),
        ("0:9,1,1,9", "X1 < X2"),
        ("0:400,1,500,9", "320x180"),
        ("0:1,1,nan,9", "X1 < X2"),
    ] {
        refused(referent().args(["track", FRAMES, "--box", given, "-o"]).arg(folder.join("out")), 2, cause);
    }
    assert!(!folder.join("out").exists());
}

#[tokio::test]
async fn a_failed_download_is_not_the_inputs_fault() {
    let (hub, folder) = (wiremock::MockServer::start().await, tempfile::tempdir().unwrap());
    let mut command = segment(FRAMES, "a ball", folder.path());
    command.env("REFERENT_HOME", folder.path()).env("HF_HOME", folder.path()).env("HF_ENDPOINT", hub.uri());
    refused(command.env_remove("HF_HUB_CACHE").env_remove("HF_HUB_OFFLINE"), 1, "404");
    assert!(!folder.path().join("out/result.json").exists());
}

#[test]
fn cuda_that_cannot_be_used_is_an_error_not_the_cpu() {
    let (models, folder) =
        (answer(referent().args(["models", "pull", "onnxruntime"])), tempfile::tempdir().unwrap());
    let is_library = |path: &&PathBuf| {
        path.file_name().unwrap().to_string_lossy().starts_with("libonnxruntime.")
            && !path.to_string_lossy().contains("gpu")
    };
    let files = files_under(Path::new(models["folder"].as_str().unwrap()));
    let mut command = referent();
    command.args(["track", FRAMES, "--box", "0:17,109,56,148", "--device", "cuda", "-o"]).arg(folder.path());
    refused(command.env("ORT_DYLIB_PATH", files.iter().find(is_library).unwrap()), 1, "CUDA cannot be used");
}

#[test]
fn flags_win_over_the_environment_which_wins_over_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("config.toml");
    std::fs::write(&config, "Model = \"filed\"\nmax_steps = 3\nassume-present = true\n").unwrap();
    let command = || {
        let mut command = segment(FRAMES, "a ball", folder.path());
        command.env("REFERENT_CONFIG", &config);
        command
    };
    refused(&mut command(), 2, "the model filed needs");
    refused(command().env("REFERENT_MODEL", "set"), 2, "the model set needs");
    refused(command().env("REFERENT_MODEL", "set").args(["--model", "given"]), 2, "the model given needs");
    std::fs::write(&config, "api-key = \"sk-secret\"\n").unwrap();
    refused(&mut command(), 2, "config.toml: api-key is no flag");
}
