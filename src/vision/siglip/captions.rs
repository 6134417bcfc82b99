//! The embeddings of the captions that the default prompts give, which `tools/bench/captions.py` makes.

use std::sync::LazyLock;

use half::f16;
use safetensors::SafeTensors;

use crate::store::Floats;
use crate::vision::Embedding;

static BYTES: &[u8] = include_bytes!("../../../models/captions.safetensors");
static TABLE: LazyLock<SafeTensors> =
    LazyLock::new(|| SafeTensors::deserialize(BYTES).expect("the table that is compiled in is whole"));

pub fn embedding(caption: &str) -> Option<Embedding> {
    let row = TABLE.tensor(caption).ok()?;
    let values = row.data().as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).to_f32());
    Some(Embedding(Floats(values.collect())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Runtime;
    use crate::store::Cache;
    use crate::vision::Siglip;

    #[test]
    fn the_table_is_what_the_text_tower_gives() {
        let (siglip, mut captions) = (Siglip::new(&Runtime::for_tests(), &Cache::off()), TABLE.names());
        captions.sort();
        assert!(captions.len() > 500);
        for caption in captions.into_iter().step_by(100) {
            let cosine = siglip.read(caption).unwrap().cosine(&embedding(caption).unwrap());
            assert!(cosine > 0.995, "{caption}: {cosine}");
        }
    }
}
