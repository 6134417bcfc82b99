//! Bad input and failing machinery each give one line and the right exit code.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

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

fn track(out: &Path) -> Command {
    let mut command = referent();
    command.args(["track", FRAMES, "--box", "0:231,11,306,86", "--to", "0.08", "-o"]).arg(out);
    command
}

/// `command`, under a limit that the shell's `ulimit` sets.
fn limited(limit: &str, command: &Command) -> Command {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("trap '' XFSZ; ulimit {limit}; exec \"$@\""), "sh"])
        .arg(command.get_program());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    shell.args(command.get_args());
    shell
}

/// Every file of a result, with its content.
fn snapshot(out: &Path) -> std::collections::BTreeMap<PathBuf, Vec<u8>> {
    let files = files_under(out).into_iter().filter(|path| !path.starts_with(out.join(".partial")));
    files.map(|path| (path.clone(), std::fs::read(path).unwrap())).collect()
}

#[test]
fn an_interrupt_and_a_full_disk_leave_the_earlier_result_whole() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    answer(&mut track(&out));
    let earlier = snapshot(&out);

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = segment(FRAMES, "a ball", folder.path());
    command.args(["--model", "silent", "--base-url", &silent.local_addr().unwrap().to_string()]);
    let mut waiting = command.stderr(Stdio::null()).spawn().unwrap();
    let _held = silent.accept().unwrap();
    refused(&mut track(&out), 2, "another process is writing");
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", waiting.id())]).status().unwrap().success()
    );
    assert_eq!(waiting.wait().unwrap().code(), Some(130));
    let trace = std::fs::read_to_string(out.join(".partial/trace.jsonl")).unwrap();
    assert_eq!(serde_json::from_str::<Value>(trace.lines().last().unwrap()).unwrap()["error"], "interrupted");

    // A limit on the size of files fails writes as a full disk does, at the trace, the masks or the overlay.
    for blocks in [0, 3, 8] {
        refused(&mut limited(&format!("-f {blocks}"), &track(&out)), 1, "File too large");
    }
    assert_eq!(snapshot(&out), earlier);
}

#[test]
fn a_hangup_interrupts_unless_it_is_ignored_as_under_nohup() {
    for (handling, code) in [(libc::SIG_DFL, 130), (libc::SIG_IGN, 1)] {
        let folder = tempfile::tempdir().unwrap();
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut command = segment(FRAMES, "a ball", folder.path());
        command.args(["--model", "silent", "--timeout", "2", "--base-url"]);
        command.arg(silent.local_addr().unwrap().to_string()).stderr(Stdio::null());
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGHUP, handling);
                Ok(())
            })
        };
        let mut waiting = command.spawn().unwrap();
        let _held = silent.accept().unwrap();
        // SAFETY: the process is this test's own child.
        assert_eq!(unsafe { libc::kill(waiting.id() as i32, libc::SIGHUP) }, 0);
        // One that carries on fails by itself, as its server never answers.
        assert_eq!(waiting.wait().unwrap().code(), Some(code));
    }
}

#[test]
fn a_read_only_folder_is_refused() {
    const NOBODY: u32 = 65534;
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    std::fs::copy(format!("{FRAMES}/0.png"), at("0.png")).unwrap();
    let mut command = referent();
    // Nothing is read-only to root, and another user may not reach the checkout.
    if folder.path().metadata().unwrap().uid() == 0 {
        assert!(
            Command::new("cp").arg(command.get_program()).arg(at("referent")).status().unwrap().success()
        );
        command = Command::new(at("referent"));
        command.uid(NOBODY).env("REFERENT_CONFIG", "/dev/null");
    }
    let set_mode = |mode| std::fs::set_permissions(&folder, PermissionsExt::from_mode(mode)).unwrap();
    set_mode(0o555);
    refused(
        command.arg("track").arg(at("0.png")).args(["--box", "0:1,1,9,9", "-o"]).arg(at("out")),
        2,
        "cannot write here",
    );
    set_mode(0o700);
}

#[test]
fn closed_pipes_cost_no_result() {
    let (folder, (reader, writer)) = (tempfile::tempdir().unwrap(), std::io::pipe().unwrap());
    drop(reader);
    assert!(
        track(folder.path()).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success()
    );
    assert!(folder.path().join("result.json").exists());
    if let Ok(full) = std::fs::File::options().write(true).open("/dev/full") {
        refused(referent().args(["probe", FRAMES]).stdout(full), 1, "cannot print the answer");
    }
}

#[test]
fn damaged_weights_are_named_or_prepared_again() {
    let (models, home) = (answer(referent().arg("models")), tempfile::tempdir().unwrap());
    let run = || {
        let mut command = track(&home.path().join("out"));
        command.env("REFERENT_HOME", home.path()).args(["--models", models["folder"].as_str().unwrap()]);
        command
    };
    let first = answer(&mut run());
    for weights in files_under(&home.path().join("prepared"))
        .iter()
        .filter(|path| path.extension().is_some_and(|end| end == "weights"))
    {
        std::fs::File::options().write(true).open(weights).unwrap().set_len(1000).unwrap();
    }
    refused(&mut run(), 1, "`referent cache clear`");
    answer(referent().args(["cache", "clear"]).env("REFERENT_HOME", home.path()));
    assert_eq!(answer(&mut run())["objects"], first["objects"]);

    std::fs::write(home.path().join("model.safetensors"), "damaged").unwrap();
    refused(run().arg("--tracker").arg(home.path()), 2, "model.safetensors");
}

#[test]
fn two_processes_share_one_cache() {
    let folder = tempfile::tempdir().unwrap();
    let run = |name: &str| {
        let mut command = segment(format!("{FRAMES}/0.png"), "the stop sign", &folder.path().join(name));
        answer(command.args(["--threads", "1", "--cache"]).arg(folder.path().join("cache")))["objects"]
            .clone()
    };
    let [first, second] = std::thread::scope(|scope| {
        ["a", "b"].map(|name| scope.spawn(move || run(name))).map(|done| done.join().unwrap())
    });
    assert!(first == second && first[0]["id"] == 1, "{first} {second}");
}

#[cfg(target_os = "linux")]
#[test]
fn input_past_each_limit_is_refused_within_two_gigabytes() {
    let folder = tempfile::tempdir().unwrap();
    let capped = |command: &Command, cause: &str| refused(&mut limited("-v 2097152", command), 2, cause);
    image::GrayImage::new(8193, 8).save(folder.path().join("wide.png")).unwrap();
    capped(&segment(folder.path().join("wide.png"), "it", folder.path()), "too large");
    capped(segment(FRAMES, "it", folder.path()).args(["--fps", "0.0001"]), "too long");
    capped(&segment(FRAMES, &"a".repeat(8001), folder.path()), "8000");
    capped(track(folder.path()).args(["--box", "0:1,1,9,9"].repeat(255)), "255");
}
