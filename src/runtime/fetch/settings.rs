//! Where downloads come from, read from the settings of Hugging Face's clients and of pip.
//!
//! Nothing here implements `Debug`, since addresses may hold passwords.

use std::path::{Path, PathBuf};

use configparser::ini::Ini;

use crate::store::{Http, expand_home};

const DEFAULT_INDEX: &str = "https://pypi.org/simple";

/// Looks up an environment variable that is set and not empty.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Settings {
    pub hub: Hub,
    pub pip: Pip,
    /// ONNX Runtime's library, if the user has their own.
    pub own_runtime: Option<PathBuf>,
    pub cuda_major: String,
}

pub struct Hub {
    pub endpoint: String,
    pub token: Option<String>,
    pub offline: bool,
    pub cache: Option<PathBuf>,
    pub http: Http,
}

pub struct Pip {
    /// Folders and pages of wheels, tried first.
    pub find_links: Vec<String>,
    pub indexes: Vec<String>,
    pub http: Http,
}

impl Settings {
    pub fn from_environment() -> Self {
        let variables = |name: &str| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        Self::read(&variables, &pip_files(&variables))
    }

    pub fn read(variables: Variables, pip_files: &[PathBuf]) -> Self {
        Self {
            hub: Hub::read(variables),
            pip: Pip::read(variables, pip_files),
            own_runtime: variables("ORT_DYLIB_PATH").map(expand_home),
            cuda_major: variables("REFERENT_CUDA").unwrap_or_else(|| "13".into()),
        }
    }
}

impl Hub {
    fn read(variables: Variables) -> Self {
        let under = |name, rest| variables(name).map(|folder| expand_home(folder).join(rest));
        let cache = under("HF_HUB_CACHE", "")
            .or_else(|| under("HF_HOME", "hub"))
            .or_else(|| under("XDG_CACHE_HOME", "huggingface/hub"))
            .or_else(|| dirs::home_dir().map(|home| home.join(".cache/huggingface/hub")));
        Self {
            endpoint: variables("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variables("HF_TOKEN").map(|token| token.trim().into()),
            offline: variables("HF_HUB_OFFLINE").is_some_and(is_yes),
            cache,
            http: Http::default(),
        }
    }
}

impl Pip {
    fn read(variables: Variables, files: &[PathBuf]) -> Self {
        let files: Vec<Ini> = files.iter().filter_map(|path| read_ini(path)).collect();
        let option = |name: &str| {
            let underscored = name.replace('-', "_");
            let in_section = |section| {
                files
                    .iter()
                    .rev()
                    .find_map(|ini| ini.get(section, name).or_else(|| ini.get(section, &underscored)))
            };
            variables(&format!("PIP_{}", underscored.to_uppercase()))
                .or_else(|| ["download", "install", "global"].into_iter().find_map(in_section))
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let list =
            |name| option(name).unwrap_or_default().split_whitespace().map(String::from).collect::<Vec<_>>();
        let mut indexes = Vec::new();
        if !option("no-index").is_some_and(is_yes) {
            indexes.push(option("index-url").unwrap_or_else(|| DEFAULT_INDEX.into()));
            indexes.extend(list("extra-index-url"));
        }
        let certificates = option("cert").map(expand_home);
        let http = Http { certificates, proxy: option("proxy"), ..Http::default() };
        Self { find_links: list("find-links"), indexes, http }
    }
}

/// Pip's configuration files, each overriding those before it.
fn pip_files(variables: Variables) -> Vec<PathBuf> {
    let named = variables("PIP_CONFIG_FILE").map(PathBuf::from);
    if named.as_ref().is_some_and(|path| path == Path::new("/dev/null") || path == Path::new("nul")) {
        return Vec::new();
    }
    let under = |name, rest| variables(name).map(|folder| Path::new(&folder).join(rest));
    let mut folders = vec![under("ProgramData", "pip")];
    folders
        .extend(["/etc/xdg/pip", "/etc", "/Library/Application Support/pip"].map(|path| Some(path.into())));
    if !named.as_ref().is_some_and(|path| path.exists()) {
        folders
            .extend([".pip", "pip", ".config/pip"].map(|rest| dirs::home_dir().map(|home| home.join(rest))));
        folders.push(dirs::config_dir().map(|config| config.join("pip")));
    }
    folders.extend([under("CONDA_PREFIX", ""), under("VIRTUAL_ENV", "")]);
    let name = if cfg!(windows) { "pip.ini" } else { "pip.conf" };
    folders.into_iter().flatten().map(|folder| folder.join(name)).chain(named).collect()
}

fn read_ini(path: &Path) -> Option<Ini> {
    let text = std::fs::read_to_string(path).ok()?;
    let mut ini = Ini::new();
    ini.set_multiline(true);
    ini.set_inline_comment_symbols(Some(&[]));
    // The parser's own message could quote a password.
    ini.read(text).inspect_err(|_| tracing::warn!("ignoring {}, which is not valid", path.display())).ok()?;
    Some(ini)
}

fn is_yes(value: String) -> bool {
    ["1", "y", "yes", "t", "true", "on"].contains(&value.trim().to_lowercase().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_beat_later_files_which_beat_earlier_ones() {
        let root = tempfile::tempdir().unwrap();
        let files = ["system", "user", "missing"].map(|name| root.path().join(name));
        let system = "[global]\nindex-url = http://system.test\ncert = a.pem\nfind-links =\n  /a\n  /b\n";
        std::fs::write(&files[0], system).unwrap();
        std::fs::write(&files[1], "# mine\r\n[global]\r\nindex_url: http://me:p;w@user.test/?a=b\r\n")
            .unwrap();
        let with = |set: &str, to: &str| Pip::read(&|name| (name == set).then(|| to.into()), &files);

        let pip = with("", "");
        assert_eq!(pip.indexes, ["http://me:p;w@user.test/?a=b"]);
        assert_eq!(pip.find_links, ["/a", "/b"]);
        assert_eq!(pip.http.certificates, Some("a.pem".into()));
        assert_eq!(with("PIP_INDEX_URL", "http://set.test").indexes, ["http://set.test"]);
        assert!(with("PIP_NO_INDEX", "True").indexes.is_empty());
        assert_eq!(with("PIP_NO_INDEX", "0").indexes.len(), 1);
    }

    #[test]
    fn with_nothing_configured_wheels_come_from_the_public_index() {
        assert_eq!(Settings::read(&|_| None, &[]).pip.indexes, ["https://pypi.org/simple"]);
    }
}
