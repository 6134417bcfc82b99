//! Files that survive crashes and rival processes: atomic writes, locks, downloads and the cache.

mod atomic;
mod cache;
mod destination;
mod download;
mod fingerprint;
mod floats;
mod http;
mod lock;
mod manifest;
#[cfg(test)]
pub mod mock;
mod output;
mod page;
mod scratch;
mod spool;

use std::path::{Path, PathBuf};

use anyhow::Context;

pub use atomic::{build_atomic, install, remove, write_atomic, write_json};
pub use cache::{Cache, CacheUse, clear_prepared};
pub use destination::{check_destination, holds, resolve, write_output, write_page};
pub use download::download;
pub use fingerprint::{Checker, Fingerprint, sha256_hex};
pub use floats::Floats;
pub use http::{Http, Request};
pub use lock::Lock;
pub use manifest::{Manifest, file_hash};
pub use output::{MANIFEST, OutputFolder, PARTIAL, RESULT, RLE_FILE, is_clutter, result_files};
pub use page::{is_own_page, signed_page};
pub use scratch::Scratch;
pub use spool::Spool;

use crate::{Error, Result};

/// The folder that holds models and the cache.
pub fn home() -> Result<PathBuf> {
    match std::env::var_os("REFERENT_HOME").filter(|home| !home.is_empty()) {
        Some(home) => Ok(expand_home(home)),
        None => dirs::cache_dir()
            .map(|cache| cache.join("referent"))
            .ok_or_else(|| Error::failed("this user has no cache folder; set REFERENT_HOME to one")),
    }
}

/// Reads a leading `~` as a shell does.
pub fn expand_home(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    path.strip_prefix("~")
        .ok()
        .zip(dirs::home_dir())
        .map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

/// Names the file that a failed call was about.
pub trait FileContext<T> {
    fn reading(self, path: &Path) -> Result<T>;
    fn writing(self, path: &Path) -> Result<T>;
}

impl<T, E: std::error::Error + Send + Sync + 'static> FileContext<T> for Result<T, E> {
    fn reading(self, path: &Path) -> Result<T> {
        Ok(self.with_context(|| format!("cannot read {}", path.display()))?)
    }

    fn writing(self, path: &Path) -> Result<T> {
        Ok(self.with_context(|| format!("cannot write {}", path.display()))?)
    }
}

/// A hidden name beside `path`. It keeps the extension, by which some writers choose a format.
pub fn beside(path: &Path, role: &str) -> PathBuf {
    let mut name = std::ffi::OsString::from(format!(".{role}-"));
    name.push(path.file_name().unwrap_or_default());
    path.with_file_name(name)
}

pub fn is_sha256(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}
