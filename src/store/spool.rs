//! Values kept in a nameless temporary file, so that memory does not grow with their number.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::FileContext;
use crate::Result;

pub struct Spool<K, T> {
    folder: PathBuf,
    file: Mutex<File>,
    /// Each value's offset and length.
    places: BTreeMap<K, (u64, usize)>,
    value: PhantomData<T>,
}

impl<K: Ord, T: Serialize + DeserializeOwned> Spool<K, T> {
    pub fn new(folder: &Path) -> Result<Self> {
        let file = Mutex::new(tempfile::tempfile_in(folder).writing(folder)?);
        Ok(Self { folder: folder.to_owned(), file, places: BTreeMap::new(), value: PhantomData })
    }

    pub fn put(&mut self, key: K, value: &T) -> Result<()> {
        let bytes = postcard::to_stdvec(value).writing(&self.folder)?;
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        let offset = file.seek(SeekFrom::End(0)).writing(&self.folder)?;
        file.write_all(&bytes).writing(&self.folder)?;
        self.places.insert(key, (offset, bytes.len()));
        Ok(())
    }

    pub fn get(&self, key: &K) -> Result<Option<T>> {
        let Some(&(offset, length)) = self.places.get(key) else { return Ok(None) };
        let (mut file, mut bytes) =
            (self.file.lock().unwrap_or_else(PoisonError::into_inner), vec![0; length]);
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).reading(&self.folder)?;
        postcard::from_bytes(&bytes).map(Some).reading(&self.folder)
    }
}
