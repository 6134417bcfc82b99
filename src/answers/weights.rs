//! What each sign counts for in an answer. `tools/fit/answers.py` fits the weights.

use std::collections::BTreeMap;

use crate::runtime::Fitted;
use crate::{Error, Result};

pub struct Weights {
    by_sign: BTreeMap<String, f32>,
    pub identity: String,
}

impl Weights {
    pub fn open() -> Result<Self> {
        let (by_sign, identity) = Fitted::json("answers.json", include_bytes!("../../models/answers.json"))?;
        Ok(Self { by_sign, identity })
    }

    /// A sign such as `model/colour` counts as `model` does, unless it has a weight of its own.
    pub fn of(&self, sign: &str) -> Result<f32> {
        let weight = self.by_sign.get(sign).or_else(|| self.by_sign.get(sign.split('/').next()?));
        weight.copied().ok_or_else(|| Error::input(format!("answers.json has no weight for {sign}")))
    }
}
