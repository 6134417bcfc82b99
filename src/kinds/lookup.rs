//! Turns words into what pictures are compared with.

use std::sync::Arc;

use serde_json::json;

use super::Kind;
use super::looks::Looks;
use super::nouns::Nouns;
use super::part_names::{self, Part};
use crate::Result;
use crate::ids::CandidateId;
use crate::instances::{Instances, Networks};
use crate::prompts::Prompts;
use crate::runtime::Lazy;
use crate::vision::Embedding;

pub struct Kinds {
    pub(super) networks: Arc<Networks>,
    prompts: Arc<Prompts>,
    pub looks: Looks,
    nouns: Lazy<Nouns>,
    /// The parts, and a table of nouns with them and their rivals.
    parts: (Vec<Part>, String),
}

impl Kinds {
    pub fn new(networks: Arc<Networks>, prompts: Arc<Prompts>) -> Result<Self> {
        let parts = part_names::parse(prompts.source("parts.txt"))?;
        let looks = Looks::parse(prompts.source("looks.txt"))?;
        Ok(Self { networks, prompts, looks, nouns: Lazy::default(), parts })
    }

    fn caption(&self, thing: &str) -> Result<String> {
        let articles = ["a ", "an ", "the ", "A ", "An ", "The "];
        let bare = articles.iter().find_map(|article| thing.strip_prefix(article)).unwrap_or(thing);
        self.prompts.render("caption", json!({ "thing": bare.trim_end_matches('.') }))
    }

    /// The embedding of a caption for `thing`.
    pub fn describe(&self, thing: &str) -> Result<Embedding> {
        self.networks.progress().check()?;
        self.networks.siglip.text(&self.caption(thing)?)
    }

    /// What it takes to tell whether a picture shows a `subject`.
    pub fn kind(&self, subject: &str) -> Result<Kind> {
        let embed = |names: &[&str]| {
            self.networks
                .siglip
                .texts(&names.iter().map(|name| self.caption(name)).collect::<Result<Vec<_>>>()?)
        };
        let nouns = self
            .nouns
            .get(|| Nouns::new(self.prompts.source("nouns.txt"), &self.networks.detector.names(), embed))?;
        let (parts, table) = &self.parts;
        let Some((before, mut part)) =
            parts.iter().find_map(|part| Some((part.qualifier(subject)?, part.clone())))
        else {
            return Kind::new(nouns, subject, |name| self.describe(name));
        };
        // In "a goat's head" the words before the part name its whole.
        if let Some((_, whole)) = nouns.find(before.trim_end_matches("'s").trim_end_matches('\'')) {
            part.wholes = vec![whole];
        }
        // Its rivals get those words too, or any piece of the goat would look most like the goat's head.
        let rivals = Nouns::new(table, &[], |names| {
            names.iter().map(|name| self.describe(format!("{before} {name}").trim_start())).collect()
        })?;
        let mut kind = Kind::new(Arc::new(rivals), subject, |name| self.describe(name))?;
        kind.part = Some(part);
        Ok(kind)
    }

    /// The kind of a `subject` that belongs to a `whole`. A listed part is looked for within that whole.
    pub fn kind_within(&self, subject: &str, whole: &str) -> Result<Kind> {
        let whole = self.kind(whole)?;
        if whole.is_anything() || self.parts.0.iter().all(|part| part.qualifier(subject).is_none()) {
            return self.kind(subject);
        }
        self.kind(&format!("{}'s {subject}", whole.name))
    }

    /// The embedding of several things of a `kind` together.
    pub(super) fn group_of(&self, kind: &Kind) -> Result<Embedding> {
        self.describe(&self.prompts.render("group", json!({ "thing": kind.name }))?)
    }

    /// Changes whenever the nouns or their captions do.
    pub(super) fn identity(&self) -> [&str; 4] {
        ["nouns.txt", "parts.txt", "caption.txt", "group.txt"].map(|name| self.prompts.source(name))
    }

    /// The listed noun that suits a candidate best.
    pub fn name(&self, table: &Instances, candidate: CandidateId) -> Result<String> {
        let (kind, crops) = (self.kind("object")?, table.crop_embeddings(candidate, 1)?);
        Ok(crops.first().map_or("object", |(_, crop)| kind.likeliest(crop)).to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::Runtime;
    use crate::runtime::fetch::ModelStore;
    use crate::store::Cache;
    use crate::vision::{Preset, Weights};

    #[test]
    fn the_listed_nouns_parts_and_garments_need_no_model() {
        // No model can be kept inside a file.
        let (file, runtime) = (tempfile::NamedTempFile::new().unwrap(), Runtime::for_tests());
        let store = ModelStore::new(file.path().into(), runtime.progress.clone());
        let tracker = (Weights::named("tiny"), Preset::Fast);
        let networks = Networks::new(&Runtime { store, ..runtime }, &Cache::off(), tracker).unwrap();
        let kinds = Kinds::new(Arc::new(networks), Arc::new(Prompts::load(None).unwrap())).unwrap();
        for subject in ["goats", "wheel"] {
            assert!(kinds.kind(subject).is_ok(), "{subject}: run tools/bench/run captions");
        }
        assert!(kinds.describe("green scarf").is_ok() && kinds.describe("drowsy wombat").is_err());
    }
}
