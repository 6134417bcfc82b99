//! Defaults for flags from the environment and the configuration file.

use std::any::TypeId;
use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PathBufValueParser, StringValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Command};

use crate::store::expand_home;
use crate::{Error, Result};

/// Flags that say what to work on, which no standing setting should.
const PER_TASK: &str = "output box point option ground audio from to frames video shard limit split pick add drop include exclude objects force label invert images every with-absent with-close-calls";
const NAME_OR_FOLDER: [&str; 2] = ["tracker", "sound-tagger"];
const WINDOWS_PATH: &str = r"write a path with backslashes in single quotes, as in 'C:\models', or with /";

fn flag(argument: &Arg) -> Option<&str> {
    argument.get_long().filter(|flag| !PER_TASK.split(' ').any(|other| other == *flag))
}

fn file() -> Result<(PathBuf, toml::Table)> {
    let named = std::env::var_os("REFERENT_CONFIG").filter(|path| !path.is_empty()).map(expand_home);
    let usual =
        || dirs::config_dir().map(|folder| folder.join("referent/config.toml")).filter(|path| path.exists());
    let Some(path) = named.or_else(usual) else { return Ok(Default::default()) };
    let bytes = std::fs::read(&path).map_err(|cause| Error::in_file(&path, cause))?;
    let table = parse(&bytes).map_err(|cause| Error::in_file(&path, cause))?;
    Ok((path, table))
}

/// No message quotes the text, which might hold a key.
fn parse(bytes: &[u8]) -> Result<toml::Table, String> {
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
    if is_damaged {
        return Err("not valid UTF-8; save it as that".into());
    }
    let table: toml::Table = text.parse().map_err(|cause: toml::de::Error| {
        let line = text[..cause.span().map_or(0, |span| span.start)].matches('\n').count();
        let has_backslash = text.lines().nth(line).is_some_and(|line| line.contains('\\'));
        format!("line {}: {}", line + 1, if has_backslash { WINDOWS_PATH } else { cause.message() })
    })?;
    // "C:\temp\new" is valid TOML, with a tab and a line break in it.
    let is_garbled = |value: &toml::Value| texts(value).iter().any(|text| text.contains(char::is_control));
    if let Some((key, _)) = table.iter().find(|(_, value)| is_garbled(value)) {
        return Err(format!("{key} holds a control character; {WINDOWS_PATH}"));
    }
    Ok(table.into_iter().map(|(key, value)| (key.to_lowercase().replace('_', "-"), value)).collect())
}

/// Whether the file gives `flag` a value.
pub fn sets(flag: &str) -> bool {
    file().is_ok_and(|(_, table)| table.contains_key(flag))
}

/// No shell reads the `~` of a path in the file, in a quoted variable or after `--flag=`.
fn expanding_home(argument: Arg) -> Arg {
    if argument.get_value_parser().type_id() == TypeId::of::<PathBuf>() {
        argument.value_parser(PathBufValueParser::new().map(expand_home))
    } else if argument.get_long().is_some_and(|flag| NAME_OR_FOLDER.contains(&flag)) {
        argument.value_parser(
            StringValueParser::new().map(|text| expand_home(text).to_string_lossy().into_owned()),
        )
    } else {
        argument
    }
}

fn texts(value: &toml::Value) -> Vec<String> {
    match value {
        toml::Value::String(text) => vec![text.clone()],
        toml::Value::Array(values) => values.iter().flat_map(texts).collect(),
        other => vec![other.to_string()],
    }
}

/// Lets `--base-url` come from `REFERENT_BASE_URL`, or else from `base-url` in the file; and so for each flag.
pub fn with_defaults(command: Command) -> Result<Command> {
    let (path, table) = file()?;
    let is_flag = |key: &str| {
        command.get_subcommands().flat_map(Command::get_arguments).any(|argument| flag(argument) == Some(key))
    };
    if let Some(key) = table.keys().find(|key| !is_flag(key)) {
        return Err(Error::in_file(&path, format!("{key} is no flag that can be set here")));
    }
    let with_default = |argument: Arg| {
        let Some(flag) = flag(&argument).map(str::to_owned) else { return argument };
        let mut argument =
            argument.env(format!("REFERENT_{}", flag.to_uppercase().replace('-', "_"))).hide_env(true);
        if !argument.get_action().takes_values() {
            argument = argument.value_parser(BoolishValueParser::new());
        }
        match table.get(&flag) {
            Some(value) => argument.default_values(texts(value)).hide_default_value(true),
            None => argument,
        }
    };
    Ok(command.mut_subcommands(|command| command.mut_args(expanding_home).mut_args(with_default)))
}

/// Prints help and exits if that was asked for; a mistake becomes one line.
pub fn usage_error(error: clap::Error) -> Error {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let message = error.to_string();
    let lines = message
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more"));
    Error::input(
        lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join(" ").trim_start_matches("error: "),
    )
}
