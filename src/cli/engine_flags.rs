//! The flags that make an engine.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::config;
use super::flags::{MachineFlags, ServerFlags, SettingsFlags};
use crate::Result;
use crate::progress::Progress;
use crate::tasks::{Engine, Machine, Servers, Settings};

pub struct EngineFlags {
    pub settings: Settings,
    pub servers: Servers,
    pub machine: Machine,
}

impl EngineFlags {
    pub fn engine(self, progress: Progress) -> Result<Engine> {
        Engine::watched(self.settings, &self.servers, &self.machine, progress)
    }
}

impl FromArgMatches for EngineFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let (settings, mut servers) = (
            Settings::from(SettingsFlags::from_arg_matches(matches)?),
            Servers::from(ServerFlags::from_arg_matches(matches)?),
        );
        // An address with no model is a mistake, which the engine reports. Beside `--model embedded` it is unused.
        let is_chosen =
            matches.value_source("model") != Some(ValueSource::DefaultValue) || config::sets("model");
        if is_chosen && settings.uses_no_server() {
            servers.base_url = None;
        }
        Ok(Self { settings, servers, machine: MachineFlags::from_arg_matches(matches)?.into() })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl Args for EngineFlags {
    fn augment_args(command: Command) -> Command {
        MachineFlags::augment_args(ServerFlags::augment_args(SettingsFlags::augment_args(command)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
