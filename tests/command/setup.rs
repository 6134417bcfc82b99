//! `doctor`, `models`, completions and help.

use wiremock::matchers::any;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::*;

#[tokio::test]
async fn the_doctor_fetches_nothing_and_tells_a_sound_server_from_a_refusing_one() {
    let (server, home) = (MockServer::start().await, tempfile::tempdir().unwrap());
    let yes = ResponseTemplate::new(200)
        .set_body_json(serde_json::json!({ "choices": [{ "message": { "content": "Yes" } }] }));
    Mock::given(any()).respond_with(yes).up_to_n_times(1).mount(&server).await;
    Mock::given(any()).respond_with(ResponseTemplate::new(401)).mount(&server).await;
    let doctor = || {
        let mut command = referent();
        command
            .args(["doctor", "--model", "remote", "--base-url", &server.uri()])
            .env_remove("ORT_DYLIB_PATH");
        command.env("REFERENT_HOME", home.path()).env("REFERENT_API_KEY", "sk-never-to-be-shown");
        command
    };
    let report = answer(&mut doctor()).to_string();
    assert!(
        report.contains("not here yet") && report.contains("with a key") && !report.contains("sk-never"),
        "{report}"
    );
    assert!(files_under(home.path()).is_empty());
    refused(&mut doctor(), 1, "at fault: planner");
    refused(
        referent().arg("doctor").env("ORT_DYLIB_PATH", format!("{FRAMES}/0.png")),
        1,
        "at fault: onnxruntime",
    );
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = answer(referent().args(["completions", "bash"]))["script"].as_str().unwrap().to_owned();
    let complete =
        "COMP_WORDS=(referent fix --ex) COMP_CWORD=2; _referent referent --ex fix; echo ${COMPREPLY[@]}";
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("try"), format!("{script}\n{complete}")).unwrap();
    assert_eq!(Command::new("bash").arg(folder.path().join("try")).output().unwrap().stdout, b"--exclude\n");
    let help = referent().args(["fix", "--help"]).output().unwrap().stdout;
    assert!(String::from_utf8(help).unwrap().contains("Examples:\n  referent fix"));
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn pulling_for_cuda_looks_for_the_gpu_runtime() {
    let (folder, mut command) = (tempfile::tempdir().unwrap(), referent());
    command.args(["models", "pull", "--device", "cuda", "--models"]).arg(folder.path());
    command.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", folder.path()).env("HF_HUB_OFFLINE", "1");
    refused(command.env_remove("ORT_DYLIB_PATH"), 1, "cannot fetch onnxruntime_gpu");
}
