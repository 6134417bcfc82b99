//! Knowing a file by its size and hash, without reading it on every run.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{FileContext, beside, write_atomic};
use crate::Result;
use crate::progress::{Progress, Unit};

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// What a file must hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub size: u64,
    pub sha256: String,
}

impl Fingerprint {
    /// Reads the whole file, shown as the checking of `label`.
    pub fn of(path: &Path, label: &str, progress: &Progress) -> Result<Self> {
        let mut file = File::open(path).reading(path)?;
        let size = file.metadata().reading(path)?.len();
        let mut stage = progress.stage(format!("checking {label}"), Unit::Bytes, size);
        let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
        loop {
            let count = file.read(&mut buffer).reading(path)?;
            if count == 0 {
                return Ok(Self { size, sha256: hex::encode(hasher.finalize()) });
            }
            hasher.update(&buffer[..count]);
            stage.advance(count as u64)?;
        }
    }

    /// Whether `path` is a file of the right size.
    pub fn fits(&self, path: &Path) -> bool {
        path.metadata().is_ok_and(|found| found.is_file() && found.len() == self.size)
    }

    /// Whether `path` has the right size and hash.
    pub fn matches(&self, path: &Path, label: &str, progress: &Progress) -> Result<bool> {
        Ok(self.fits(path) && Self::of(path, label, progress)? == *self)
    }
}

/// Hashes a file once, and trusts it for as long as its size and modification time stay the same.
#[derive(Clone, Default)]
pub struct Checker {
    /// Where to keep the receipts of files in read-only folders.
    pub spare_folder: Option<PathBuf>,
}

impl Checker {
    pub fn check(&self, path: &Path, wanted: &Fingerprint, label: &str, progress: &Progress) -> Result<bool> {
        let Some(receipt) = receipt(path, wanted) else { return Ok(false) };
        if self.places(path).any(|place| fs::read_to_string(place).is_ok_and(|kept| kept == receipt)) {
            return Ok(true);
        }
        let sound = wanted.matches(path, label, progress)?;
        if sound {
            self.keep(path, &receipt);
        }
        Ok(sound)
    }

    /// Records that the caller has just hashed `path` itself.
    pub fn vouch(&self, path: &Path, found: &Fingerprint) {
        if let Some(receipt) = receipt(path, found) {
            self.keep(path, &receipt);
        }
    }

    fn keep(&self, path: &Path, receipt: &str) {
        if !self.places(path).any(|place| write_atomic(&place, receipt).is_ok()) {
            tracing::debug!("{} will be hashed again, as its receipt cannot be written", path.display());
        }
    }

    fn places(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let spare = self.spare_folder.as_ref().zip(path.canonicalize().ok());
        let spare = spare.map(|(folder, real)| folder.join(sha256_hex(real.as_os_str().as_encoded_bytes())));
        std::iter::once(beside(path, "checked")).chain(spare)
    }
}

fn receipt(path: &Path, wanted: &Fingerprint) -> Option<String> {
    let found = path.metadata().ok()?;
    let modified = found.modified().ok()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some(format!("{} {} {}\n", wanted.sha256, found.len(), modified.as_nanos()))
}
