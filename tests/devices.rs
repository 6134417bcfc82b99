//! Two engines in one process. The file is a process of its own, since the first engine decides for it.

use referent::{Device, Engine, Error, Job, Settings};

const FRAME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/references/frames/0.png");

#[test]
fn an_engine_never_runs_on_the_device_of_an_earlier_one() {
    if std::env::var_os("ORT_DYLIB_PATH").is_some() {
        return eprintln!("skipped: ORT_DYLIB_PATH may serve both devices");
    }
    let engine = |device: Device| {
        let mut settings = Settings::default();
        settings.device = device;
        Engine::new(settings, &Default::default(), &Default::default())
    };
    let track = |engine: Engine| {
        let folder = tempfile::tempdir().unwrap();
        engine.track(&Job::new(FRAME, folder.path()), &[(0, [231.0, 11.0, 306.0, 86.0])])
    };
    let made_early = engine(Device::Cuda).unwrap();
    track(engine(Device::Cpu).unwrap()).unwrap();
    for refusal in [engine(Device::Cuda).err(), track(made_early).err()] {
        assert!(matches!(&refusal, Some(Error::Input(why)) if why.contains("CPU build")), "{refusal:?}");
    }
    assert!(engine(Device::Cpu).is_ok());
}
