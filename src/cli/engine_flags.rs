//! The flags that make an engine.

use std::sync::Arc;

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::config;
use super::flags::{MachineFlags, ServerFlags, SettingsFlags};
use crate::Result;
use crate::llm::{LocalServer, RECOMMENDED};
use crate::progress::Progress;
use crate::store::expand_home;
use crate::tasks::{Engine, Machine, Servers, Settings};

/// A model on this machine's processor can take many minutes over one reply.
const LOCAL_TIMEOUT_S: u32 = 3600;

pub struct EngineFlags {
    pub settings: Settings,
    pub servers: Servers,
    pub machine: Machine,
}

impl EngineFlags {
    pub fn engine(self, progress: Progress) -> Result<Engine> {
        if let Some(local) = &self.servers.local {
            local.command_line()?;
        }
        Engine::watched(self.settings, &self.servers, &self.machine, progress)
    }

    /// Points the flags at a server of our own for `model`, unless the command line names another in its place.
    fn serve(&mut self, model: &str, matches: &ArgMatches) -> Result<(), clap::Error> {
        let is_typed = |flag: &str| matches.value_source(flag) == Some(ValueSource::CommandLine);
        if is_typed("model") || is_typed("base_url") {
            let conflict = "--serve takes the place of --model and --base-url; give one or the other";
            return if is_typed("serve") {
                Err(clap::Error::raw(ErrorKind::ArgumentConflict, conflict))
            } else {
                Ok(())
            };
        }
        // A setting says `serve = true` for the flag alone.
        let model = match model {
            "false" | "0" | "" => return Ok(()),
            "true" | "1" => RECOMMENDED.into(),
            model => expand_home(model).to_string_lossy().into_owned(),
        };
        let local = LocalServer::reserve(&model, self.machine.threads)?;
        (self.settings.model, self.servers.base_url) = (local.name(), Some(local.base_url()));
        self.servers.timeout.get_or_insert(LOCAL_TIMEOUT_S);
        self.servers.local = Some(Arc::new(local));
        Ok(())
    }
}

impl FromArgMatches for EngineFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut server_flags = ServerFlags::from_arg_matches(matches)?;
        let served = server_flags.serve.take();
        let (settings, mut servers) =
            (Settings::from(SettingsFlags::from_arg_matches(matches)?), Servers::from(server_flags));
        // An address with no model is a mistake, which the engine reports. Beside `--model embedded` it is unused.
        let is_chosen =
            matches.value_source("model") != Some(ValueSource::DefaultValue) || config::sets("model");
        if is_chosen && settings.uses_no_server() {
            servers.base_url = None;
        }
        let mut flags = Self { settings, servers, machine: MachineFlags::from_arg_matches(matches)?.into() };
        served.map_or(Ok(()), |model| flags.serve(&model, matches))?;
        Ok(flags)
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
