//! The small files that the scripts in `tools/fit` write, which are compiled in.

use std::borrow::Cow;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::store::sha256_hex;
use crate::{Error, Result};

pub struct Fitted {
    pub bytes: Cow<'static, [u8]>,
    /// Changes whenever it is fitted anew.
    pub identity: String,
}

impl Fitted {
    /// The file `name` in the folder that `REFERENT_FITTED` names, if it is there, and otherwise the `built_in` one.
    pub fn open(name: &str, built_in: &'static [u8]) -> Result<Self> {
        let own = std::env::var_os("REFERENT_FITTED").map(|folder| Path::new(&folder).join(name));
        let bytes = match own.filter(|path| path.exists()) {
            Some(path) => Cow::Owned(std::fs::read(&path).map_err(|cause| Error::in_file(&path, cause))?),
            None => Cow::Borrowed(built_in),
        };
        Ok(Self { identity: sha256_hex(&bytes), bytes })
    }

    /// The content of such a file of JSON, and its identity.
    pub fn json<T: DeserializeOwned>(name: &str, built_in: &'static [u8]) -> Result<(T, String)> {
        let Self { bytes, identity } = Self::open(name, built_in)?;
        Ok((
            serde_json::from_slice(&bytes).map_err(|cause| Error::input(format!("{name}: {cause}")))?,
            identity,
        ))
    }
}
