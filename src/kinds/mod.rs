//! Where words meet pictures: kinds of thing, and the candidates of a kind in a clip.

mod groups;
mod looks;
mod lookup;
mod motion_energy;
mod nouns;
#[cfg(test)]
mod parity;
mod part_names;
mod parts;
mod search;
mod sentences;
mod similarity_map;

pub use looks::{Alternative, Contrast};
pub use lookup::Kinds;
pub use motion_energy::MotionEnergy;
pub use nouns::{Kind, head_words};
pub use search::Wanted;
pub use sentences::Sentences;
