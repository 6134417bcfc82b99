//! A safetensors file, mapped rather than read.

use std::fs::File;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use memmap2::Mmap;
use ndarray::Array2;
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};

use crate::store::sha256_hex;
use crate::{Error, Result};

pub const FILE_NAME: &str = "model.safetensors";
/// The header follows its own length, a 64-bit number.
const HEADER_START: usize = 8;

pub struct Checkpoint {
    path: PathBuf,
    identity: String,
    bytes: Mmap,
    data_start: usize,
    header: Metadata,
    /// A safetensors file with further tensors, and with factors `NAME.up` and `NAME.down` whose product is added.
    adapter: Option<SafeTensors<'static>>,
}

fn floats(dtype: Dtype, bytes: &[u8]) -> Option<Vec<f32>> {
    Some(match dtype {
        Dtype::F32 => bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b)).collect(),
        Dtype::F16 => bytes.as_chunks().0.iter().map(|&b| f16::from_le_bytes(b).to_f32()).collect(),
        Dtype::BF16 => bytes.as_chunks().0.iter().map(|&b| bf16::from_le_bytes(b).to_f32()).collect(),
        _ => return None,
    })
}

impl Checkpoint {
    pub(super) fn open(path: &Path, identity: String) -> Result<Self> {
        let file = File::open(path).map_err(|cause| Error::in_file(path, cause))?;
        // SAFETY: model files are installed by rename and never written in place.
        let bytes = unsafe { Mmap::map(&file) }.map_err(|cause| Error::in_file(path, cause))?;
        let (length, header) = SafeTensors::read_metadata(&bytes)
            .map_err(|cause| Error::in_file(path, format!("not a whole safetensors file ({cause})")))?;
        Ok(Self {
            path: path.to_owned(),
            identity,
            bytes,
            data_start: HEADER_START + length,
            header,
            adapter: None,
        })
    }

    /// The weights that transformers' `save_pretrained` left in a user's folder.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let mut checkpoint = Self::open(&folder.join(FILE_NAME), String::new())?;
        checkpoint.identity = format!("own@{}", sha256_hex(&checkpoint.bytes[..]));
        Ok(checkpoint)
    }

    pub fn adapted(self, adapter: &'static [u8]) -> Result<Self> {
        let identity = format!("{}+{}", self.identity, sha256_hex(adapter));
        Ok(Self {
            identity,
            adapter: Some(SafeTensors::deserialize(adapter).map_err(Error::failed)?),
            ..self
        })
    }

    fn in_adapter(&self, tensor: &str) -> Option<Array2<f32>> {
        let view = self.adapter.as_ref()?.tensor(tensor).ok()?;
        let (values, rows) = (floats(view.dtype(), view.data())?, view.shape()[0]);
        Array2::from_shape_vec((rows, values.len() / rows), values).ok()
    }

    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// An error that names this file.
    pub fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(&self.path, cause)
    }

    pub fn has(&self, tensor: &str) -> bool {
        self.header.info(tensor).is_some()
    }

    /// A whole tensor, which must hold `count` values.
    pub fn values(&self, tensor: &str, count: usize) -> Result<Vec<f32>> {
        let mut values = match self.in_adapter(tensor) {
            Some(own) => own.into_raw_vec_and_offset().0,
            None => {
                self.info(tensor).and_then(|info| self.read(tensor, info, 0, info.shape.iter().product()))?
            }
        };
        if values.len() != count {
            return Err(self.fault(format!("{tensor} has {} values, not {count}", values.len())));
        }
        if let [Some(up), Some(down)] =
            ["up", "down"].map(|factor| self.in_adapter(&format!("{tensor}.{factor}")))
        {
            values.iter_mut().zip(&up.dot(&down)).for_each(|(value, change)| *value += change);
        }
        Ok(values)
    }

    /// Some rows of a table, one after another.
    pub fn rows(&self, tensor: &str, rows: &[u32]) -> Result<Vec<f32>> {
        let info = self.info(tensor)?;
        let width = info.shape.iter().skip(1).product();
        let rows = rows.iter().map(|&row| self.read(tensor, info, row as usize * width, width));
        Ok(rows.collect::<Result<Vec<_>>>()?.concat())
    }

    fn info(&self, tensor: &str) -> Result<&TensorInfo> {
        self.header.info(tensor).ok_or_else(|| self.fault(format!("has no tensor {tensor}")))
    }

    fn read(&self, tensor: &str, info: &TensorInfo, start: usize, count: usize) -> Result<Vec<f32>> {
        let (from, to) = info.data_offsets;
        let width = info.dtype.bitsize() / 8;
        let bytes = self.bytes[self.data_start + from..self.data_start + to]
            .get(start * width..(start + count) * width)
            .ok_or_else(|| self.fault(format!("{tensor} is too short")))?;
        floats(info.dtype, bytes)
            .ok_or_else(|| self.fault(format!("{tensor} is {}, not floating point", info.dtype)))
    }
}
