//! The decoder's key-value cache: what it has read so far.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Result;
use crate::runtime::Network;
use crate::store::Floats;

pub const WIDTH: usize = 960;
/// Keys and values for each of 32 layers.
const TABLES: usize = 64;
const HEADS: usize = 5;
const HEAD: usize = 64;

type Table = Arc<dyn std::ops::Deref<Target = [f32]> + Send + Sync>;

#[derive(Clone)]
pub struct Context(Vec<Table>);

impl Default for Context {
    fn default() -> Self {
        Self((0..TABLES).map(|_| Arc::new(Vec::new()) as Table).collect())
    }
}

impl Context {
    pub fn len(&self) -> usize {
        self.0[0].len() / (HEADS * HEAD)
    }

    /// Reads more tokens, given as embeddings, and returns the logits of the one after them.
    pub fn read(&mut self, decoder: &Network, embeddings: &[f32]) -> Result<Vec<f32>> {
        let (past, new) = (self.len(), embeddings.len() / WIDTH);
        let length = [(past + new) as i32];
        let mut call = decoder.call().shaped("tokens", &[1, new, WIDTH], embeddings).list("length", &length);
        for (index, table) in self.0.iter().enumerate() {
            call = call.shaped(format!("past_{index}"), &[1, HEADS, past, HEAD], table);
        }
        let mut outputs = call.run()?;
        for (index, table) in self.0.iter_mut().enumerate() {
            *table = Arc::new(outputs.take(&format!("cache_{index}"))?);
        }
        Ok(outputs.take("logits")?.to_vec())
    }
}

impl Serialize for Context {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|table| Floats(table.to_vec())))
    }
}

impl<'de> Deserialize<'de> for Context {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let tables = Vec::<Floats>::deserialize(deserializer)?;
        Ok(Self(tables.into_iter().map(|table| Arc::new(table) as Table).collect()))
    }
}
