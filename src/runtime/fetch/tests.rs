use std::fs;
use std::io::{Cursor, Write};
use std::time::{Duration, SystemTime};

use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::store::mock::{MockReply, Server, Transcript};
use crate::store::{beside, sha256_hex, write_atomic};

const WHEEL: &str = "some_runtime-1.0-any.whl";
const GPU_WHEEL: &str = "some_runtime_gpu-1.0-any.whl";

fn weights() -> Vec<u8> {
    (0..100_000u32).flat_map(u32::to_le_bytes).collect()
}

fn wheel() -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in ["libonnxruntime.so.1", "libonnxruntime_providers_shared.so", "bikes.mp4", "other.py"] {
        let options = zip::write::SimpleFileOptions::default().last_modified_time(zip::DateTime::default());
        zip.start_file(format!("package/{name}"), options).unwrap();
        zip.write_all(name.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

struct Fixture {
    root: TempDir,
    store: ModelStore,
    transcript: Arc<Transcript>,
    path: PathBuf,
}

impl Fixture {
    /// A store that knows one model and one wheel, and is offline unless given an endpoint.
    fn new(variables: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let lookup =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        let mut settings = Settings::read(&lookup, &[]);
        settings.pip.indexes.retain(|_| lookup("PIP_INDEX_URL").is_some());
        settings.hub.cache = Some(root.path().join("hub"));
        settings.hub.offline |= lookup("HF_ENDPOINT").is_none();
        for http in [&mut settings.hub.http, &mut settings.pip.http] {
            (http.pause, http.stall) = (Duration::from_millis(1), Duration::from_secs(2));
        }
        let wheel = json!({"file": WHEEL, "size": wheel().len(), "sha256": sha256_hex(wheel())});
        let mut gpu_wheel = wheel.clone();
        gpu_wheel["file"] = GPU_WHEEL.into();
        let pins = json!({
            "models": {"m": {"job": "", "repository": "maker/m", "revision": "r1", "licence": "",
                "files": {"w": {"size": weights().len(), "sha256": sha256_hex(weights())}}}},
            "wheels": {"demo": wheel, format!("{RUNTIME}-{OS}-{ARCH}"): wheel, format!("{RUNTIME}-{OS}-{ARCH}-cuda12"): gpu_wheel},
        });
        let (transcript, progress) = Transcript::start();
        let store = ModelStore {
            folder: root.path().join("models"),
            progress,
            pins: Box::leak(serde_json::from_value(pins).unwrap()),
            settings: Arc::new(settings),
            checker: Checker { spare_folder: Some(root.path().join("checked")) },
            downloads: Arc::default(),
        };
        Self { path: store.folder().join("m/w"), root, store, transcript }
    }

    fn with_hub(answer: impl Fn(usize, &str) -> MockReply + Send + 'static) -> (Self, Server) {
        let server = Server::start(answer);
        (Self::new(&[("HF_ENDPOINT", &server.url), ("HF_TOKEN", "secret")]), server)
    }

    fn assert_fetches(&self) {
        assert!(fs::read(self.store.file("m", "w").unwrap()).unwrap() == weights());
    }
}

#[test]
fn pulling_the_defaults_goes_on_only_without_a_dispensable_model() {
    for dispensable in [true, false] {
        let mut store = Fixture::new(&[]).store;
        let model = json!({"job": "", "repository": "maker/m", "revision": "r1", "licence": "",
            "dispensable": dispensable, "files": {"w": {"size": 1, "sha256": ""}}});
        store.pins =
            Box::leak(serde_json::from_value(json!({"models": {"m": model}, "wheels": {}})).unwrap());
        assert_eq!(store.pull_defaults(false).is_ok(), dispensable);
        assert!(store.pull("m").is_err());
    }
}

fn assert_fails(outcome: Result<PathBuf>, cause: &str) {
    let Err(error @ Error::Failed(_)) = outcome else { panic!("expected a failure, got {outcome:?}") };
    let line = error.to_string();
    assert!(line.contains(cause) && !line.contains('\n') && !line.contains("secret"), "{line}");
}

#[test]
fn the_shipped_pins_are_whole() {
    let wheels = PINS.wheels.values().map(|pin| &pin.fingerprint);
    for file in PINS.models.values().flat_map(|pin| pin.files.values()).chain(wheels) {
        assert!(file.size > 0 && hex::decode(&file.sha256).unwrap().len() == 32);
    }
    assert!(PINS.models.values().all(|pin| pin.revision.len() == 40));
    assert_eq!(PINS.wheels["demo"].release(), "scikit-video-1.1.11");
}

#[tokio::test]
async fn a_file_is_fetched_and_hashed_once_even_under_tokio() {
    let (fixture, server) = Fixture::with_hub(|_, _| MockReply::File(weights()));
    assert!(!fixture.store.list()[1].present);
    fixture.store.pull("m").unwrap();
    fixture.assert_fetches();
    assert!(fixture.store.list()[1].present);
    assert!(server.requests()[0].starts_with("GET /maker/m/resolve/r1/w "));
    assert_eq!((server.requests().len(), fixture.transcript.count("checking")), (1, 1));
    assert!(matches!(fixture.store.pull("unknown"), Err(Error::Input(_))));
}

#[test]
fn what_is_expected_is_announced_once_with_its_total_and_only_when_missing() {
    let links = tempfile::tempdir().unwrap();
    fs::write(links.path().join(WHEEL), wheel()).unwrap();
    let server = Server::start(|_, _| MockReply::File(weights()));
    let fixture =
        Fixture::new(&[("HF_ENDPOINT", &server.url), ("PIP_FIND_LINKS", links.path().to_str().unwrap())]);
    fixture.store.expect([RUNTIME, "m"]);
    assert_eq!(fixture.transcript.count("downloading"), 0);
    fixture.assert_fetches();
    fixture.store.pull(RUNTIME).unwrap();
    let total = indicatif::DecimalBytes((weights().len() + wheel().len()) as u64);
    assert_eq!(fixture.transcript.count(&format!("downloading m, {RUNTIME}: {total} in all")), 1);
    assert_eq!(fixture.transcript.count("downloading"), 1);
}

#[test]
fn cuts_stalls_and_server_errors_are_resumed() {
    let (fixture, server) = Fixture::with_hub(|number, _| match number {
        0 => MockReply::Stall(weights(), 1000),
        1 => MockReply::Status(503),
        _ => MockReply::Cut(weights(), 50_000),
    });
    fixture.assert_fetches();
    assert!(server.requests()[2].contains("range: bytes=1000-"));
}

#[test]
fn an_earlier_runs_part_is_continued_or_replaced() {
    for (part, ranges, requests) in
        [(&weights()[..999], true, 1), (&[7; 999], true, 2), (&[7; 999], false, 1)]
    {
        let (fixture, server) =
            Fixture::with_hub(
                move |_, _| if ranges { MockReply::File(weights()) } else { MockReply::Whole(weights()) },
            );
        write_atomic(&beside(&fixture.path, "part"), part).unwrap();
        fixture.assert_fetches();
        assert!(server.requests()[0].contains("range: bytes=999-"));
        assert_eq!(server.requests().len(), requests);
    }
}

#[test]
fn failed_downloads_give_one_line_and_no_file() {
    let cases: [(fn() -> MockReply, _, _); 4] = [
        (|| MockReply::Status(404), "404 Not Found", 1),
        (|| MockReply::Status(500), "500", 5),
        (|| MockReply::File(vec![0; weights().len()]), "wrong sha256", 1),
        (|| MockReply::Cut(weights(), 0), "broke", 5),
    ];
    for (answer, cause, requests) in cases {
        let (fixture, server) = Fixture::with_hub(move |_, _| answer());
        assert_fails(fixture.store.file("m", "w"), cause);
        assert!(!fixture.path.exists());
        assert_eq!(server.requests().len(), requests);
    }
}

#[test]
fn two_at_once_download_once() {
    let (fixture, server) = Fixture::with_hub(|_, _| MockReply::File(weights()));
    std::thread::scope(|scope| {
        scope.spawn(|| fixture.assert_fetches());
        fixture.assert_fetches();
    });
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_silent_download_can_be_cancelled() {
    let (fixture, server) = Fixture::with_hub(|_, _| MockReply::Stall(weights(), 0));
    std::thread::scope(|scope| {
        let fetch = scope.spawn(|| fixture.store.file("m", "w"));
        while server.requests().is_empty() && !fetch.is_finished() {
            std::thread::yield_now();
        }
        fixture.store.progress.cancel();
        assert!(matches!(fetch.join().unwrap(), Err(Error::Interrupted)));
    });
}

#[test]
fn the_token_goes_only_to_the_endpoint() {
    let files = Server::start(|_, _| MockReply::File(weights()));
    let address = files.url.clone();
    let (fixture, hub) = Fixture::with_hub(move |_, _| MockReply::Redirect(address.clone()));
    fixture.assert_fetches();
    assert!(hub.requests()[0].contains("Bearer secret") && !files.requests()[0].contains("secret"));
}

#[test]
fn a_damaged_file_is_fetched_again_or_reported_offline() {
    let damage = |path: &Path| {
        let mut file = fs::File::options().write(true).open(path).unwrap();
        file.write_all(b"damage").and_then(|()| file.set_modified(SystemTime::UNIX_EPOCH)).unwrap();
    };
    let (fixture, _server) = Fixture::with_hub(|_, _| MockReply::File(weights()));
    fixture.assert_fetches();
    damage(&fixture.path);
    fixture.assert_fetches();

    let offline = Fixture::new(&[("HF_ENDPOINT", "unused"), ("HF_HUB_OFFLINE", "1")]);
    assert_fails(offline.store.file("m", "w"), "missing and HF_HUB_OFFLINE");
    write_atomic(&offline.path, weights()).unwrap();
    damage(&offline.path);
    assert_fails(offline.store.file("m", "w"), "damaged and HF_HUB_OFFLINE");
}

#[test]
fn a_file_placed_by_hand_is_hashed_once_where_nothing_can_be_written() {
    let fixture = Fixture::new(&[]);
    write_atomic(&fixture.path, weights()).unwrap();
    // Folders in the way stop even root, whom permissions do not.
    ["checked", "lock"].iter().for_each(|role| fs::create_dir(beside(&fixture.path, role)).unwrap());
    fixture.assert_fetches();
    fixture.assert_fetches();
    assert_eq!(fixture.transcript.count("checking"), 1);
}

#[test]
fn only_a_sound_file_is_taken_from_the_hubs_cache() {
    let fixture = Fixture::new(&[]);
    let cached = fixture.root.path().join("hub/models--maker--m/snapshots/r1/w");
    write_atomic(&cached, vec![0; weights().len()]).unwrap();
    assert_fails(fixture.store.file("m", "w"), "missing");
    write_atomic(&cached, weights()).unwrap();
    fixture.assert_fetches();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::nlink(&cached.metadata().unwrap()), 2);
}

#[test]
fn a_wheel_comes_from_a_private_index_and_again_once_damaged() {
    let server = Server::start(|_, head| match head.split(' ').nth(1).unwrap() {
        _ if !head.contains("Basic bWU6c2VjcmV0") => MockReply::Status(401),
        "/simple/some-runtime/" => MockReply::File(format!("<a href='../../{WHEEL}#sha256=0'>").into()),
        _ => MockReply::File(wheel()),
    });
    let index = |user: &str| format!("{}/simple", server.url.replace("//", &format!("//{user}:secret@")));
    let fixture = Fixture::new(&[("PIP_INDEX_URL", &index("me"))]);
    let library = fixture.store.onnx_runtime(false).unwrap();
    assert!(library.with_file_name("libonnxruntime_providers_shared.so").exists());
    assert!(!library.with_file_name("other.py").exists() && fixture.store.list()[0].present);
    fixture.store.pull(RUNTIME).unwrap();
    assert_eq!(server.requests().len(), 2);

    fs::write(&library, "damaged").unwrap();
    assert_eq!(fs::read(fixture.store.onnx_runtime(false).unwrap()).unwrap(), b"libonnxruntime.so.1");
    assert_fails(Fixture::new(&[("PIP_INDEX_URL", &index("stranger"))]).store.demo_video(), "401");
}

#[test]
fn without_an_index_wheels_come_from_folders_or_the_user_is_advised() {
    let links = tempfile::tempdir().unwrap();
    let fixture = Fixture::new(&[("PIP_FIND_LINKS", links.path().to_str().unwrap())]);
    assert_fails(fixture.store.onnx_runtime(false), "ORT_DYLIB_PATH");
    assert_fails(fixture.store.onnx_runtime(true), "cuda13");
    let path = links.path().join(WHEEL);
    fs::write(&path, "something else").unwrap();
    assert_fails(fixture.store.demo_video(), "wrong sha256");
    fs::write(&path, wheel()).unwrap();
    assert_eq!(fs::read(fixture.store.demo_video().unwrap()).unwrap(), b"bikes.mp4");

    let own = Fixture::new(&[("ORT_DYLIB_PATH", path.to_str().unwrap())]);
    assert_eq!(own.store.onnx_runtime(true).unwrap(), path);
}

#[test]
fn the_gpu_runtime_is_pulled_ahead_and_then_needs_no_source() {
    let links = tempfile::tempdir().unwrap();
    let fixture =
        Fixture::new(&[("PIP_FIND_LINKS", links.path().to_str().unwrap()), ("REFERENT_CUDA", "12")]);
    let status = || fixture.store.list().into_iter().find(|model| model.name == CUDA_RUNTIME).unwrap();
    assert!(status().optional && !status().present);
    fs::write(links.path().join(GPU_WHEEL), wheel()).unwrap();
    fixture.store.pull(CUDA_RUNTIME).unwrap();
    drop(links);
    assert!(status().present && !fixture.store.has_onnx_runtime(false).unwrap());
    assert_eq!(fs::read(fixture.store.onnx_runtime(true).unwrap()).unwrap(), b"libonnxruntime.so.1");
}
