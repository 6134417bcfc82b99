//! Where words meet pictures: kinds of thing, and the candidates of a kind in a clip.

mod groups;
mod kinds;
mod looks;
mod motion_energy;
mod nouns;
#[cfg(test)]
mod parity;
mod part_names;
mod parts;
mod reader;
mod search;
mod similarity_map;

pub use kinds::Kinds;
pub use looks::{Alternative, Contrast};
pub use motion_energy::MotionEnergy;
pub use nouns::{Kind, head_words};
pub use reader::{MOST_WORDS, Reader};
pub use search::Wanted;
