//! Every word shown to a model: the templates in `prompts/`, any of which a user may replace.

use std::collections::BTreeMap;
use std::path::Path;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use crate::store::sha256_hex;
use crate::{Error, Result};

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/prompts");

pub struct Prompts {
    sources: BTreeMap<String, String>,
    templates: Environment<'static>,
}

fn built_in(folder: &Dir, sources: &mut BTreeMap<String, String>) {
    for file in folder.files() {
        let name = file.path().to_string_lossy().replace('\\', "/");
        sources.insert(name, String::from_utf8_lossy(file.contents()).into_owned());
    }
    folder.dirs().for_each(|inner| built_in(inner, sources));
}

/// Replaces each source that has a file in `folder`. A file that replaces nothing is a misspelling.
fn replace(root: &Path, folder: &Path, sources: &mut BTreeMap<String, String>) -> Result<()> {
    for entry in folder.read_dir().map_err(|cause| Error::in_file(folder, cause))? {
        let path = entry.map_err(|cause| Error::in_file(folder, cause))?.path();
        let name = path.strip_prefix(root).unwrap_or(&path).to_string_lossy().replace('\\', "/");
        if path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            continue;
        } else if path.is_dir() {
            replace(root, &path, sources)?;
        } else {
            let source =
                sources.get_mut(&name).ok_or_else(|| Error::in_file(&path, "no prompt has this name"))?;
            *source = std::fs::read_to_string(&path).map_err(|cause| Error::in_file(&path, cause))?;
        }
    }
    Ok(())
}

fn fault(cause: minijinja::Error) -> Error {
    Error::input(format!("a prompt is at fault: {cause}"))
}

impl Prompts {
    pub fn load(replacements: Option<&Path>) -> Result<Self> {
        let mut sources = BTreeMap::new();
        built_in(&BUILT_IN, &mut sources);
        if let Some(folder) = replacements {
            replace(folder, folder, &mut sources)?;
        }
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).build().map_err(fault)?);
        for (name, source) in sources.iter().filter(|(name, _)| name.ends_with(".txt")) {
            templates.add_template_owned(name.clone(), source.clone()).map_err(fault)?;
        }
        Ok(Self { sources, templates })
    }

    /// A file as it is written, for those that are tables rather than templates.
    pub fn source(&self, file: &str) -> &str {
        self.sources.get(file).map_or("", String::as_str)
    }

    pub fn render(&self, name: &str, values: impl Serialize) -> Result<String> {
        let template = self.templates.get_template(&format!("{name}.txt")).map_err(fault)?;
        Ok(template.render(Serde(values)).map_err(fault)?.trim().to_owned())
    }

    /// Changes whenever any prompt does.
    pub fn digest(&self) -> String {
        sha256_hex(
            self.sources
                .iter()
                .map(|(name, source)| sha256_hex(format!("{name}\0{source}")))
                .collect::<String>(),
        )
    }
}
