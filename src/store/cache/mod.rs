//! A bounded disk cache of computed values, shared by every process of one user.
//!
//! An entry is the file `<kind>/<hash of the key>`: a signature, the value in postcard, and the value's
//! CRC-32. Its modification time is its last use. A tally of bytes spares most writes a scan of the folder.

mod prepared;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use prepared::clear_prepared;

use super::atomic::{draft, is_draft};
use super::{FileContext, is_sha256, remove, sha256_hex};
use crate::Result;

const TALLY: &str = ".referent-tally";
/// Tells an entry from any other file that is named by a hash.
const SIGNATURE: &[u8] = b"referent cache\0";

/// These do not depend on the video, so nearly every command finds them.
const ABOUT_WORDS: [&str; 3] = ["text-embeddings", "prompt-prefixes", "pieces"];

static FIRST_OPENED: LazyLock<SystemTime> = LazyLock::new(SystemTime::now);
static INHERITED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Debug)]
pub struct Cache {
    folder: Option<PathBuf>,
    limit_bytes: u64,
    /// The digest of the code that computes the values, which is part of every key.
    code: &'static str,
}

/// How much of the cache one kind of value takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CacheUse {
    pub kind: String,
    pub entries: usize,
    pub bytes: u64,
}

impl Cache {
    /// Nothing is written until the first [`put`](Self::put).
    pub fn open(folder: impl Into<PathBuf>, limit_bytes: u64) -> Self {
        LazyLock::force(&FIRST_OPENED);
        Self { folder: Some(folder.into()), limit_bytes, code: env!("REFERENT_CODE") }
    }

    /// A cache that keeps nothing.
    pub fn off() -> Self {
        Self { folder: None, limit_bytes: 0, code: "" }
    }

    /// The same cache, for values that depend only on the code with this digest. `build.rs` makes the digests.
    pub fn of_code(&self, code: &'static str) -> Self {
        Self { code, ..self.clone() }
    }

    /// How many values about videos this process has taken from the work of earlier ones.
    pub fn inherited() -> usize {
        INHERITED.load(Ordering::Relaxed)
    }

    /// The stored value, unless it is missing or damaged.
    pub fn get<T: DeserializeOwned>(&self, kind: &str, key: &impl Serialize) -> Option<T> {
        let path = entry_path(self.folder.as_ref()?, kind, &(self.code, key)).ok()?;
        let value = decode(fs::read(&path).ok()?.strip_prefix(SIGNATURE)?)?;
        let last_used = path.metadata().and_then(|found| found.modified());
        if last_used.is_ok_and(|used| used < *FIRST_OPENED) && !ABOUT_WORDS.contains(&kind) {
            INHERITED.fetch_add(1, Ordering::Relaxed);
        }
        File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now())).ok();
        Some(value)
    }

    /// Stores a value if it can; a full or read-only disk is only logged.
    pub fn put<T: Serialize + ?Sized>(&self, kind: &str, key: &impl Serialize, value: &T) {
        if let Some(folder) = self.folder.as_ref().filter(|_| self.limit_bytes > 0)
            && let Err(error) = self.write(folder, kind, key, value)
        {
            tracing::debug!("cannot cache {kind} in {}: {error:#}", folder.display());
        }
    }

    pub fn get_or<T: Serialize + DeserializeOwned>(
        &self,
        kind: &str,
        key: &impl Serialize,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        match self.get(kind, key) {
            Some(value) => Ok(value),
            None => compute().inspect(|value| self.put(kind, key, value)),
        }
    }

    /// What is stored, by kind in name order.
    pub fn list(&self) -> Result<Vec<CacheUse>> {
        let Some(folder) = &self.folder else { return Ok(Vec::new()) };
        let mut kinds = BTreeMap::new();
        for Entry { kind, bytes, .. } in scan(folder).reading(folder)? {
            let used = kinds.entry(kind.clone()).or_insert(CacheUse { kind, entries: 0, bytes: 0 });
            used.entries += 1;
            used.bytes += bytes;
        }
        Ok(kinds.into_values().collect())
    }

    /// Deletes every entry, and nothing else that the folder holds.
    pub fn clear(&self) -> Result<()> {
        let Some(folder) = &self.folder else { return Ok(()) };
        for entry in scan(folder).reading(folder)? {
            remove(&entry.path)?;
            // This fails unless the folder is empty.
            fs::remove_dir(folder.join(entry.kind)).ok();
        }
        remove(&folder.join(TALLY))
    }

    fn write<T: Serialize + ?Sized>(
        &self,
        folder: &Path,
        kind: &str,
        key: &impl Serialize,
        value: &T,
    ) -> anyhow::Result<()> {
        // A value may be megabytes, which a growing buffer would copy several times.
        let length = postcard::experimental::serialized_size(value)?;
        let mut bytes = Vec::with_capacity(SIGNATURE.len() + length + size_of::<u32>());
        bytes.extend(SIGNATURE);
        let mut bytes = postcard::to_extend(value, bytes)?;
        bytes.extend(crc32fast::hash(&bytes[SIGNATURE.len()..]).to_le_bytes());
        let size = bytes.len() as u64;
        anyhow::ensure!(size <= self.limit_bytes, "the value is larger than the cache");
        let path = entry_path(folder, kind, &(self.code, key))?;
        // No sync: the checksum catches whatever a power cut leaves behind.
        draft(&path, &bytes)?.persist(&path)?;
        Ok(self.count(folder, size)?)
    }

    /// Adds to the tally. It may run high, which only brings the next scan forward.
    fn count(&self, folder: &Path, added: u64) -> io::Result<()> {
        let mut tally =
            File::options().create(true).truncate(false).read(true).write(true).open(folder.join(TALLY))?;
        tally.lock()?;
        let mut stored = [0; 8];
        let total = tally.read_exact(&mut stored).map(|()| u64::from_le_bytes(stored).saturating_add(added));
        let total = match total {
            Ok(total) if total <= self.limit_bytes => total,
            _ => evict(folder, self.limit_bytes - self.limit_bytes / 10)?,
        };
        tally.rewind()?;
        tally.write_all(&total.to_le_bytes())
    }
}

fn entry_path(folder: &Path, kind: &str, key: &impl Serialize) -> serde_json::Result<PathBuf> {
    let key = serde_json::to_vec(key)?;
    Ok(folder.join(kind).join(sha256_hex(key)))
}

/// What comes before a right checksum.
fn checked(bytes: &[u8]) -> Option<&[u8]> {
    let (body, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then_some(body)
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (value, rest) = postcard::take_from_bytes(checked(bytes)?).ok()?;
    rest.is_empty().then_some(value)
}

/// Whether referent wrote this file. The first release's entries have only their checksum to show it.
fn is_entry(path: &Path, length: u64) -> bool {
    const LARGEST_UNSIGNED: u64 = 1 << 28;
    let mut start = [0; SIGNATURE.len()];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == SIGNATURE
        || (5..=LARGEST_UNSIGNED).contains(&length) && fs::read(path).is_ok_and(|all| checked(&all).is_some())
}

struct Entry {
    kind: String,
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

/// Deletes entries down to `target` bytes, and returns how many are left. Those go first that have held the most
/// room unused: one frame's features are as large as the tracks of a hundred clips, and far cheaper.
fn evict(folder: &Path, target: u64) -> io::Result<u64> {
    let mut entries = scan(folder)?;
    let now = SystemTime::now();
    let unused = |entry: &Entry| now.duration_since(entry.used).unwrap_or_default().as_nanos();
    entries.sort_by_key(|entry| std::cmp::Reverse(unused(entry) * u128::from(entry.bytes)));
    let mut total = entries.iter().map(|entry| entry.bytes).sum();
    for entry in entries {
        if total > target && fs::remove_file(&entry.path).is_ok() {
            total -= entry.bytes;
        }
    }
    Ok(total)
}

/// Every entry, with the drafts of killed writers so that those age out too.
fn scan(folder: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    if !folder.exists() {
        return Ok(entries);
    }
    for kind in fs::read_dir(folder)? {
        let kind = kind?;
        if !kind.file_type().is_ok_and(|found| found.is_dir()) {
            continue;
        }
        // A folder that cannot be listed is somebody else's, or has just been cleared.
        for file in fs::read_dir(kind.path()).into_iter().flatten() {
            let file = file?;
            // Another process may have evicted it since the listing.
            if file.file_name().to_str().is_some_and(|name| is_sha256(name) || is_draft(name))
                && let Ok(found) = file.metadata()
                && found.is_file()
                && is_entry(&file.path(), found.len())
            {
                let kind = kind.file_name().to_string_lossy().into_owned();
                entries.push(Entry { kind, path: file.path(), bytes: found.len(), used: found.modified()? });
            }
        }
    }
    Ok(entries)
}
