//! Writes a graph's weights, once, in the form that the graph reads: transposed, halved or quantised.
//!
//! One tensor is in memory at a time, and a later load only maps the result.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use half::f16;
use include_dir::{Dir, include_dir};
use serde::Deserialize;

use super::Checkpoint;
use crate::progress::{Progress, Unit};
use crate::store::{CacheUse, build_atomic, sha256_hex};
use crate::{Error, Result};

static GRAPHS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/models/graphs");
const BLOCK: usize = 64;

/// One line of a graph's recipe; `tools/export/graph.py` writes these.
#[derive(Deserialize)]
struct Entry {
    tensor: String,
    shape: Vec<usize>,
    form: Form,
    offset: u64,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Form {
    Plain,
    Transposed,
    /// Transposed, as 16-bit floats.
    Half,
    /// Transposed signed bytes, then a scale for each output.
    Int8,
    /// The same, not transposed.
    Filters,
    /// Bytes centred on 128, then a scale for each block of them.
    Blocks,
}

pub fn exists(graph: &str) -> bool {
    GRAPHS.contains(format!("{graph}.onnx"))
}

/// A hash of every graph that is compiled in.
pub const GRAPHS_DIGEST: &str = env!("REFERENT_GRAPHS");

/// The largest quantised weight. Without VNNI, x86 adds pairs of byte products in 16 bits, which a full byte overflows.
pub fn int8_limit() -> f32 {
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("avx512vnni") && !is_x86_feature_detected!("avxvnni") {
        return 63.0;
    }
    127.0
}

/// The path of `graph` under `root`, with its weights from `checkpoint` beside it.
pub fn graph(graph: &str, checkpoint: &Checkpoint, root: &Path, progress: &Progress) -> Result<PathBuf> {
    let compiled = |ending: &str| {
        let file = GRAPHS.get_file(format!("{graph}.{ending}"));
        file.map(|file| file.contents()).ok_or_else(|| Error::failed(format!("there is no graph {graph}")))
    };
    let (model, recipe) = (compiled("onnx")?, compiled("json")?);
    let key =
        sha256_hex([model, recipe, checkpoint.identity().as_bytes(), &int8_limit().to_le_bytes()].concat());
    let folder = root.join(format!("{graph}-{}", &key[..16]));
    build_atomic(&folder, progress, |temporary| {
        let entries: Vec<Entry> = serde_json::from_slice(recipe).context("a graph's recipe is malformed")?;
        let cannot_write = || format!("cannot write in {}", root.display());
        fs::create_dir_all(temporary).with_context(cannot_write)?;
        fs::write(temporary.join("graph.onnx"), model).with_context(cannot_write)?;
        let mut file = File::create(temporary.join(format!("{graph}.weights"))).with_context(cannot_write)?;
        let mut stage = progress.stage(format!("preparing {graph}"), Unit::Items, entries.len() as u64);
        for entry in entries {
            let values = checkpoint.values(&entry.tensor, entry.shape.iter().product())?;
            let bytes = encode(&values, entry.shape[0], entry.form, int8_limit());
            file.seek(SeekFrom::Start(entry.offset))
                .and_then(|_| file.write_all(&bytes))
                .with_context(cannot_write)?;
            stage.advance(1)?;
        }
        Ok(file.sync_all().with_context(cannot_write)?)
    })?;
    Ok(folder.join("graph.onnx"))
}

/// How much room the prepared graphs under `root` take, if there are any.
pub fn prepared_use(root: &Path) -> Option<CacheUse> {
    let inside = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let sizes =
        |folder: &Path| inside(folder).filter_map(|file| Some(file.metadata().ok()?.len())).sum::<u64>();
    let graphs: Vec<u64> =
        inside(root).filter(|entry| entry.path().is_dir()).map(|folder| sizes(&folder.path())).collect();
    (!graphs.is_empty()).then(|| CacheUse {
        kind: "prepared-weights".into(),
        entries: graphs.len(),
        bytes: graphs.iter().sum(),
    })
}

fn encode(values: &[f32], rows: usize, form: Form, int8_limit: f32) -> Vec<u8> {
    let float_bytes =
        |floats: &[f32]| floats.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    match form {
        Form::Plain => float_bytes(values),
        Form::Transposed => float_bytes(&transposed(values, rows)),
        Form::Half => {
            transposed(values, rows).iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect()
        }
        Form::Int8 | Form::Filters => {
            let (levels, scales) = quantised(values, values.len() / rows, int8_limit);
            let levels = if matches!(form, Form::Int8) { transposed(&levels, rows) } else { levels };
            levels.iter().map(|level| level.cast_unsigned()).chain(float_bytes(&scales)).collect()
        }
        Form::Blocks => {
            let (levels, scales) = quantised(values, BLOCK, 127.0);
            levels.iter().map(|level| level.cast_unsigned() ^ 0x80).chain(float_bytes(&scales)).collect()
        }
    }
}

fn transposed<T: Copy>(values: &[T], rows: usize) -> Vec<T> {
    let columns = values.len() / rows;
    (0..columns).flat_map(|column| values[column..].iter().step_by(columns).copied()).collect()
}

/// Levels from `-limit` to `limit`, and the scale of each `group` of consecutive values.
fn quantised(values: &[f32], group: usize, limit: f32) -> (Vec<i8>, Vec<f32>) {
    let (mut levels, mut scales) = (Vec::with_capacity(values.len()), Vec::new());
    for values in values.chunks(group) {
        let scale = (values.iter().fold(0.0_f32, |most, value| most.max(value.abs())) / limit).max(1e-20);
        levels.extend(values.iter().map(|value| (value / scale).round() as i8));
        scales.push(scale);
    }
    (levels, scales)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn int8_is_transposed_and_scaled_by_output() {
        let bytes = encode(&[1.2, -2.0, 0.5, 0.0, 0.0, 8.0], 2, Form::Int8, 63.0);
        let levels: Vec<i8> = bytes[..6].iter().map(|byte| byte.cast_signed()).collect();
        assert_eq!(levels, [38, 0, -63, 0, 16, 63]);
        assert_eq!(bytes[6..], [(2.0_f32 / 63.0).to_le_bytes(), (8.0_f32 / 63.0).to_le_bytes()].concat());
    }

    #[test]
    fn a_block_of_zeros_stays_zero() {
        assert_eq!(encode(&[0.0; BLOCK], 1, Form::Blocks, 127.0)[..BLOCK], [128; BLOCK]);
    }
}
