//! `models` and `cache`: what is kept on this machine.

use clap::{Args, ValueEnum};
use indicatif::HumanBytes;
use serde_json::json;

use super::Printout;
use crate::Result;
use crate::progress::Progress;
use crate::runtime::Device;
use crate::runtime::fetch::{ModelStatus, ModelStore};
use crate::tasks::Folders;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ModelsAction {
    List,
    /// Fetch the named models, or all that the defaults use
    Pull,
}

#[derive(Args)]
pub struct Models {
    #[arg(value_enum, default_value = "list")]
    action: ModelsAction,
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// With cuda, the defaults include the runtime for an NVIDIA GPU. This machine needs none
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    device: Device,
    #[command(flatten)]
    folders: super::flags::FolderFlags,
}

impl Models {
    pub fn run(self, progress: Progress) -> Result<Printout> {
        let store = ModelStore::new(Folders::from(self.folders).models()?, progress);
        if self.action == ModelsAction::Pull {
            if self.names.is_empty() {
                store.pull_defaults(self.device == Device::Cuda)?;
            }
            store.expect(&self.names);
            self.names.iter().try_for_each(|name| store.pull(name))?;
        }
        let row = |ModelStatus { name, job, licence, bytes, present, optional, .. }: &ModelStatus| {
            let state = if *present {
                "here"
            } else if *optional {
                "optional"
            } else {
                "not yet"
            };
            format!("{name:17} {state:9} {:>11}  {licence:11} {job}\n", HumanBytes(*bytes).to_string())
        };
        let (models, folder) = (store.list(), store.folder().to_string_lossy());
        Printout::new(
            format!("{}in {folder}", models.iter().map(row).collect::<String>()),
            json!({ "folder": folder, "models": models }),
        )
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum CacheAction {
    List,
    /// Delete computed values and prepared weights; downloads stay
    Clear,
}

#[derive(Args)]
pub struct Cache {
    #[arg(value_enum, default_value = "list")]
    action: CacheAction,
    #[command(flatten)]
    folders: super::flags::FolderFlags,
}

impl Cache {
    pub fn run(self) -> Result<Printout> {
        let folders = Folders::from(self.folders);
        let (cache, prepared) = (folders.cache()?, folders.prepared()?);
        if self.action == CacheAction::Clear {
            cache.clear()?;
            crate::store::clear_prepared(&prepared)?;
        }
        let kinds: Vec<_> =
            cache.list()?.into_iter().chain(crate::runtime::prepared_use(&prepared)).collect();
        let rows = kinds.iter().map(|used| {
            format!("{:18} {:>7} {:>11}\n", used.kind, used.entries, HumanBytes(used.bytes).to_string())
        });
        let bytes: u64 = kinds.iter().map(|used| used.bytes).sum();
        Printout::new(
            format!("{}{} in all", rows.collect::<String>(), HumanBytes(bytes)),
            json!({ "bytes": bytes, "kinds": kinds }),
        )
    }
}
