//! `doctor`: whether this machine, and the servers that it is set to use, can run a task.

use std::path::Path;
use std::time::Instant;

use serde::Serialize;
use serde_json::json;

use super::settings::EMBEDDED;
use super::{Engine, Machine, Servers, Settings};
use crate::llm::{Form, Model, Prompt, Role, Server, Turn};
use crate::progress::Progress;
use crate::runtime::fetch::ModelStore;
use crate::store::{self, FileContext};
use crate::{Error, Result, media};

const WAIT_S: u32 = 30;

#[derive(Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
}

fn writable(folder: &Path) -> Result<String> {
    tempfile::tempfile_in(folder.ancestors().find(|part| part.exists()).unwrap_or(Path::new(".")))
        .writing(folder)?;
    Ok(folder.display().to_string())
}

fn models(store: &ModelStore) -> String {
    let (all, folder) = (store.list(), store.folder().display());
    let missing: Vec<_> = all.iter().filter(|model| !model.present && !model.optional).collect();
    let gigabytes = missing.iter().map(|model| model.bytes).sum::<u64>() as f64 / 1e9;
    match Vec::from_iter(missing.iter().map(|model| model.name.as_str())).join(", ").as_str() {
        "" => format!("all that the defaults use are in {folder}"),
        names => format!("not yet in {folder}: {names} ({gigabytes:.1} GB, fetched when first needed)"),
    }
}

/// Asks a server's model one short question.
fn model(engine: &Engine, servers: &Servers, for_vision: bool) -> Result<String> {
    let name = if for_vision { engine.settings.vision_model() } else { &engine.settings.model };
    if name == EMBEDDED {
        return Ok("embedded, so no server is contacted".into());
    }
    let servers = Servers { timeout: servers.timeout.or(Some(WAIT_S)), ..servers.clone() };
    let mut settings = servers.settings(name, for_vision, &engine.settings)?;
    settings.deadline = settings.timeout;
    let key = if settings.api_key.is_some() { "with" } else { "without" };
    let question = Turn::text(Role::User, engine.prompts.render("checkup", json!({}))?);
    let (server, started) = (Server::new(settings, engine.progress.clone())?, Instant::now());
    server.reply(&Prompt::new(vec![question], Form::YesNo, 8))?;
    Ok(format!(
        "{name} at {} answers in {:.1} s, {key} a key",
        server.origin(),
        started.elapsed().as_secs_f64()
    ))
}

pub fn doctor(
    settings: Settings,
    servers: &Servers,
    machine: &Machine,
    progress: Progress,
) -> Result<Vec<Finding>> {
    let runtime = machine.runtime(settings.device, &progress)?;
    let engine = Engine::watched(settings, servers, machine, progress)?;
    let mut results = vec![
        ("referent", Ok(format!("{} on {}", env!("CARGO_PKG_VERSION"), std::env::consts::OS))),
        ("processor", Ok(runtime.about_processor())),
        ("ffmpeg", Ok(media::about_ffmpeg())),
        ("home", writable(&store::home()?)),
        ("onnxruntime", runtime.about_library()),
        ("models", Ok(models(&runtime.store))),
        ("planner", model(&engine, servers, false)),
    ];
    if engine.settings.vision_model.is_some() || servers.vision_base_url.is_some() {
        results.push(("vision", model(&engine, servers, true)));
    }
    let finding = |(name, result): (_, Result<String>)| match result {
        Err(Error::Interrupted) => Err(Error::Interrupted),
        _ => {
            Ok(Finding { name, ok: result.is_ok(), detail: result.unwrap_or_else(|error| error.to_string()) })
        }
    };
    results.into_iter().map(finding).collect()
}
