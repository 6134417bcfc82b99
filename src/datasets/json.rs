//! Reading the benchmarks' JSON, which spells one kind of value in several ways.

use std::path::Path;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = read_text(path)?;
    serde_json::from_str(&text).map_err(|cause| Error::in_file(path, cause))
}

/// A file in UTF-8, or in the encoding that its byte order mark names.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|cause| Error::in_file(path, cause))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(Error::in_file(path, "is not UTF-8 text; save it as UTF-8")),
    }
}

/// A number that may be written in quotes and, if it is whole, as `3.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Spelling<T>", bound = "T: Deserialize<'de> + FromStr")]
pub struct Number<T>(pub T);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an id or a score")]
enum Spelling<T> {
    Bare(T),
    Float(f64),
    Quoted(String),
}

impl<T: FromStr> TryFrom<Spelling<T>> for Number<T> {
    type Error = String;

    fn try_from(spelling: Spelling<T>) -> Result<Self, String> {
        match spelling {
            Spelling::Bare(number) => Ok(Self(number)),
            Spelling::Float(number) => number.to_string().parse(),
            Spelling::Quoted(text) => text.parse(),
        }
    }
}

impl<T: FromStr> FromStr for Number<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let whole = text.trim().split_once('.').filter(|(_, fraction)| fraction.bytes().all(|it| it == b'0'));
        let number = whole.map_or(text.trim(), |(whole, _)| whole).parse();
        number.map(Self).map_err(|_| format!("{:?} is not a valid id or score", format!("{text:.40}")))
    }
}

/// A list of frame numbers, each spelled in any way that a [`Number`] may be.
pub fn frames<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Vec<u32>, D::Error> {
    Ok(Vec::<Number<u32>>::deserialize(from)?.into_iter().map(|frame| frame.0).collect())
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "expected 0, 1, true or false")]
pub enum Flag {
    Bool(bool),
    Number(f64),
}

impl Flag {
    pub fn is_set(self) -> bool {
        match self {
            Self::Bool(flag) => flag,
            Self::Number(flag) => flag != 0.0,
        }
    }
}
