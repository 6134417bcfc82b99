//! Getting a model's file from Hugging Face: from its cache on disk, else from the hub.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use reqwest::Url;

use super::pins::ModelPin;
use super::settings::Hub;
use crate::progress::{Progress, Unit};
use crate::store::{self, FileContext, Fingerprint, Request};
use crate::{Error, Result};

/// One pinned file, and where it belongs.
pub struct ModelFile<'a> {
    pub pin: &'a ModelPin,
    pub name: &'a str,
    pub fingerprint: &'a Fingerprint,
    pub path: &'a Path,
    pub label: &'a str,
}

impl Hub {
    pub fn fetch(&self, file: &ModelFile, progress: &Progress, announce: impl FnOnce()) -> Result<()> {
        if self.adopt_cached(file, progress)? {
            return Ok(());
        }
        if self.offline {
            let state = if file.path.exists() { "damaged" } else { "missing" };
            return Err(Error::failed(format!("it is {state} and HF_HUB_OFFLINE is set")));
        }
        let (endpoint, ModelPin { repository, revision, .. }) =
            (self.endpoint.trim_end_matches('/'), file.pin);
        let url = Url::parse(&format!("{endpoint}/{repository}/resolve/{revision}/{}", file.name))
            .map_err(|_| Error::failed("HF_ENDPOINT is not a valid address"))?;
        let request = Request { url, token: self.token.clone() };
        announce();
        store::download(&self.http, &request, file.fingerprint, file.path, file.label, progress)
    }

    /// Takes the file from the cache of Hugging Face's clients, if a sound one is there.
    fn adopt_cached(&self, file: &ModelFile, progress: &Progress) -> Result<bool> {
        let Some(cache) = &self.cache else { return Ok(false) };
        let repository = cache.join(format!("models--{}", file.pin.repository.replace('/', "--")));
        let places = [
            repository.join("snapshots").join(&file.pin.revision).join(file.name),
            repository.join("blobs").join(&file.fingerprint.sha256),
        ];
        let usable = |place: &&Path| file.fingerprint.fits(place) && File::open(place).is_ok();
        let Some(cached) = places.iter().map(|place| place.as_path()).find(usable) else { return Ok(false) };
        if !file.fingerprint.matches(cached, file.label, progress)? {
            return Ok(false);
        }
        // Not a symbolic link: ONNX Runtime refuses weights that lie outside their graph's folder.
        let temporary = store::beside(file.path, "linking");
        store::remove(&temporary)?;
        if cached.canonicalize().and_then(|real| fs::hard_link(real, &temporary)).is_err() {
            copy(cached, &temporary, file, progress).inspect_err(|_| drop(fs::remove_file(&temporary)))?;
        }
        store::install(&temporary, file.path)?;
        Ok(true)
    }
}

/// Copies in steps, so that gigabytes show progress and can be cancelled.
fn copy(from: &Path, to: &Path, file: &ModelFile, progress: &Progress) -> Result<()> {
    let (source, mut target) = (File::open(from).reading(from)?, File::create_new(to).writing(to)?);
    let mut stage = progress.stage(format!("copying {}", file.label), Unit::Bytes, file.fingerprint.size);
    loop {
        match io::copy(&mut (&source).take(8 << 20), &mut target).writing(to)? {
            0 => return Ok(()),
            count => stage.advance(count)?,
        }
    }
}
