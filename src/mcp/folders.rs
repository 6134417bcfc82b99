//! Keeps a client's paths under the folders that the server was given.

use std::path::{Component, Path, PathBuf};

use crate::{Error, Result};

/// At least one, each without links.
pub struct Folders(Vec<PathBuf>);

impl std::fmt::Display for Folders {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&Vec::from_iter(self.0.iter().map(|root| root.to_string_lossy())).join(", "))
    }
}

/// `path` without links or `..`. Its last parts need not exist, but must then be plain names.
fn real(path: &Path) -> Option<PathBuf> {
    let known = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
    let mut rest = path.strip_prefix(known).ok()?.components();
    rest.try_fold(known.canonicalize().ok()?, |real, part| {
        matches!(part, Component::Normal(_)).then(|| real.join(part))
    })
}

impl Folders {
    pub fn new(roots: &[PathBuf]) -> Result<Self> {
        let root = |path: &PathBuf| {
            path.canonicalize()
                .ok()
                .filter(|real| real.is_dir())
                .ok_or_else(|| Error::in_file(path, "is not a folder"))
        };
        roots.iter().map(root).collect::<Result<_>>().map(Self)
    }

    /// The real place of `path`, if that is inside. So must a folder's entries be, since they are opened too.
    pub fn admit(&self, path: &Path) -> Result<PathBuf> {
        let inside = |path: &Path| {
            let real =
                real(&self.0[0].join(path)).filter(|real| self.0.iter().any(|root| real.starts_with(root)));
            real.ok_or_else(|| Error::in_file(path, format!("leads outside this server's folders: {self}")))
        };
        let real = inside(path)?;
        let entries = real.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        entries.filter(|entry| entry.is_symlink()).try_for_each(|link| inside(&link).map(drop))?;
        Ok(real)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_what_is_really_inside_is_admitted() {
        let top = tempfile::tempdir().unwrap();
        let at = |name: &str| top.path().canonicalize().unwrap().join(name);
        for folder in ["given/frames", "given/own", "given-too", "second"] {
            std::fs::create_dir_all(at(folder)).unwrap();
        }
        std::fs::write(at("given-too/a.png"), "").unwrap();
        for (link, target) in [
            ("given/door", "given-too"),
            ("given/dangling", "given-too/new"),
            ("given/frames/0.png", "given-too/a.png"),
            ("given/shortcut", "second"),
        ] {
            symlink(at(target), at(link)).unwrap();
        }
        let folders = Folders::new(&[at("given"), at("second")]).unwrap();
        for (path, real) in
            [("own", "given/own"), ("own/../new/out/", "given/new/out"), ("shortcut/a", "second/a")]
        {
            assert_eq!(folders.admit(Path::new(path)).unwrap(), at(real));
        }
        assert_eq!(folders.admit(&at("second/a")).unwrap(), at("second/a"));
        for path in [
            "..",
            "../given-too/a.png",
            "new/../../x",
            "door/a.png",
            "door/new",
            "dangling",
            "dangling/x",
            "frames",
        ] {
            assert!(matches!(folders.admit(Path::new(path)), Err(Error::Input(_))), "{path}");
        }
        assert!(folders.admit(&at("given-too")).is_err() && Folders::new(&[at("gone")]).is_err());
    }
}
