//! A network's raw outputs for a picture, cached by that picture's pixels, so that they serve whatever asks next.

use image::RgbImage;

use crate::Result;
use crate::runtime::{Network, Runtime};
use crate::store::{Cache, Floats, sha256_hex};

#[derive(Clone)]
pub struct Memo {
    cache: Cache,
    arithmetic: String,
}

pub fn run<const N: usize>(network: &Network, pixels: &RgbImage, outputs: [&str; N]) -> Result<[Floats; N]> {
    let shape = [pixels.height() as usize, pixels.width() as usize, 3];
    let mut all = network.call().shaped("pixels", &shape, pixels.as_raw()).run()?;
    let mut taken = std::array::from_fn(|_| Floats::default());
    for (name, taken) in outputs.iter().zip(&mut taken) {
        taken.0 = all.take(name)?.to_vec();
    }
    Ok(taken)
}

impl Memo {
    /// `source` is the code that computes the outputs, so that only a change to it makes them stale.
    pub fn new(runtime: &Runtime, cache: &Cache, source: &'static str) -> Self {
        Self { cache: cache.of_code(source), arithmetic: runtime.arithmetic() }
    }

    /// What `compute` gives for `pixels` with these `weights`.
    pub fn get<T: serde::Serialize + serde::de::DeserializeOwned>(
        &self,
        kind: &str,
        weights: &str,
        pixels: &RgbImage,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.keyed(kind, &(weights, pixels.dimensions(), sha256_hex(pixels.as_raw())), compute)
    }

    /// The same for any other input. The `key` names it and the weights.
    pub fn keyed<T: serde::Serialize + serde::de::DeserializeOwned>(
        &self,
        kind: &str,
        key: &impl serde::Serialize,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.cache.get_or(kind, &(&self.arithmetic, key), compute)
    }
}
