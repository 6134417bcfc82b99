//! Keeping the few files that we need from a wheel, which is a zip archive.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::pins::WheelPin;
use super::{BLAZEFACE, CUDA_RUNTIME, ModelStore, RUNTIME, explain};
use crate::progress::Progress;
use crate::store::{self, FileContext, Fingerprint, Lock};
use crate::{Error, Result};

/// Records what was extracted, so that later damage is noticed.
const CONTENTS: &str = "contents.json";
const ANOTHER_SOURCE: &str =
    "set PIP_INDEX_URL to an index that has it, or PIP_FIND_LINKS to a folder that does";
type Contents = BTreeMap<String, Fingerprint>;

/// A wheel and what is wanted from it.
struct Wheel<'a> {
    name: &'a str,
    pin: &'a WheelPin,
    /// How the name of the main file begins.
    main: &'a [&'a str],
    /// How the names of files that must lie beside it begin.
    companions: &'a [&'a str],
    advice: &'a str,
}

impl ModelStore {
    /// The path of ONNX Runtime's library.
    pub fn onnx_runtime(&self, cuda: bool) -> Result<PathBuf> {
        match &self.settings.own_runtime {
            Some(path) if path.is_file() => Ok(path.clone()),
            Some(path) => Err(Error::in_file(path, "ORT_DYLIB_PATH must name ONNX Runtime's library file")),
            None => self.unpacked(&Wheel {
                name: if cuda { CUDA_RUNTIME } else { RUNTIME },
                pin: self.runtime_pin(cuda)?,
                main: &["libonnxruntime.", "onnxruntime.dll"],
                companions: &["libonnxruntime_providers_", "onnxruntime_providers_"],
                advice: "set PIP_INDEX_URL to an index that has it, or ORT_DYLIB_PATH to ONNX Runtime 1.23 or later",
            }),
        }
    }

    pub fn demo_video(&self) -> Result<PathBuf> {
        self.unpacked(&Wheel {
            name: "the demo",
            pin: self.wheel_pin("demo")?,
            main: &["bikes.mp4"],
            companions: &[],
            advice: ANOTHER_SOURCE,
        })
    }

    /// The path of the face detector's TFLite file.
    pub fn blazeface(&self) -> Result<PathBuf> {
        self.unpacked(&Wheel {
            name: BLAZEFACE,
            pin: self.wheel_pin(BLAZEFACE)?,
            main: &["face_detection_full_range_sparse.tflite"],
            companions: &[],
            advice: ANOTHER_SOURCE,
        })
    }

    pub fn wheel_pin(&self, name: &str) -> Result<&WheelPin> {
        self.pins.wheels.get(name).ok_or_else(|| Error::failed(format!("{name} is not pinned")))
    }

    /// The path of the wheel's main file, fetched and extracted if need be.
    fn unpacked(&self, wheel: &Wheel) -> Result<PathBuf> {
        let folder = self.wheel_folder(wheel.pin);
        if let Some(main) = self.sound_main(&folder, wheel)? {
            return Ok(main);
        }
        self.unpack(&folder, wheel).map_err(|error| explain(error, &wheel.pin.file, wheel.advice))
    }

    pub(super) fn is_unpacked(&self, pin: &WheelPin) -> bool {
        let folder = self.wheel_folder(pin);
        contents(&folder)
            .is_some_and(|files| files.iter().all(|(name, wanted)| wanted.fits(&folder.join(name))))
    }

    /// Named after the whole wheel, as machines of several platforms may share one store.
    fn wheel_folder(&self, pin: &WheelPin) -> PathBuf {
        self.folder.join(pin.file.trim_end_matches(".whl"))
    }

    fn sound_main(&self, folder: &Path, wheel: &Wheel) -> Result<Option<PathBuf>> {
        let files = contents(folder).unwrap_or_default();
        for (name, wanted) in &files {
            if !self.checker.check(&folder.join(name), wanted, name, &self.progress)? {
                return Ok(None);
            }
        }
        Ok(files.keys().find(|name| starts_with_any(name, wheel.main)).map(|name| folder.join(name)))
    }

    fn unpack(&self, folder: &Path, wheel: &Wheel) -> Result<PathBuf> {
        let download = self.folder.join(&wheel.pin.file);
        let _lock = Lock::on(&download, &self.progress)?;
        if let Some(main) = self.sound_main(folder, wheel)? {
            return Ok(main);
        }
        let archive = if wheel.pin.fingerprint.matches(&download, &wheel.pin.release(), &self.progress)? {
            download.clone()
        } else {
            self.announce(wheel.name, wheel.pin.fingerprint.size);
            self.settings.pip.fetch(wheel.pin, &download, &self.progress)?
        };
        store::remove(folder)?;
        store::build_atomic(folder, &self.progress, |into| extract(&archive, wheel, into, &self.progress))?;
        store::remove(&download)?;
        self.sound_main(folder, wheel)?.ok_or_else(|| Error::failed("it lacks the file that is needed"))
    }
}

fn contents(folder: &Path) -> Option<Contents> {
    serde_json::from_slice(&fs::read(folder.join(CONTENTS)).ok()?).ok()
}

fn extract(archive: &Path, wheel: &Wheel, into: &Path, progress: &Progress) -> Result<()> {
    let mut zip = ZipArchive::new(BufReader::new(File::open(archive).reading(archive)?)).reading(archive)?;
    fs::create_dir(into).writing(into)?;
    let mut files = Contents::new();
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index).reading(archive)?;
        let name = entry.name().reading(archive)?.rsplit('/').next().unwrap_or_default().to_owned();
        if starts_with_any(&name, wheel.main) || starts_with_any(&name, wheel.companions) {
            let path = into.join(&name);
            File::create(&path).and_then(|mut file| io::copy(&mut entry, &mut file)).writing(&path)?;
            let found = Fingerprint::of(&path, &name, progress)?;
            files.insert(name, found);
        }
    }
    store::write_json(&into.join(CONTENTS), &files)
}

fn starts_with_any(name: &str, beginnings: &[&str]) -> bool {
    beginnings.iter().any(|beginning| name.starts_with(beginning))
}
