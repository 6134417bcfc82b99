//! Finding a pinned wheel where pip would look for it: in folders, pages and indexes (PEP 503).

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use reqwest::Url;

use super::pins::WheelPin;
use super::settings::Pip;
use crate::progress::Progress;
use crate::store::{self, Request, expand_home};
use crate::{Error, Result};

impl Pip {
    /// The path of a sound copy of the wheel: one that was on disk, or a download to `spare`.
    pub fn fetch(&self, wheel: &WheelPin, spare: &Path, progress: &Progress) -> Result<PathBuf> {
        let project = wheel.project();
        let pages = self.indexes.iter().map(|index| format!("{}/{project}/", index.trim_end_matches('/')));
        let mut failure = Error::failed("no package index is set");
        for source in self.find_links.iter().cloned().chain(pages) {
            match self.fetch_from(&source, wheel, spare, progress) {
                Ok(Some(path)) => return Ok(path),
                Ok(None) => {}
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => failure = error,
            }
        }
        Err(failure)
    }

    fn fetch_from(
        &self,
        source: &str,
        wheel: &WheelPin,
        spare: &Path,
        progress: &Progress,
    ) -> Result<Option<PathBuf>> {
        if !source.contains("://") {
            return in_folder(&expand_home(source), wheel, progress);
        }
        let url = Url::parse(source).map_err(|_| Error::failed("a package index's address is not valid"))?;
        if url.scheme() == "file" {
            return url.to_file_path().map_or(Ok(None), |folder| in_folder(&folder, wheel, progress));
        }
        let (page, address) = self.http.page(&Request { url: url.clone(), token: None }, progress)?;
        let mut link = find_link(&page, &address, &wheel.file).ok_or_else(|| {
            Error::failed(format!("{} does not list it", url.host_str().unwrap_or("the index")))
        })?;
        if link.origin() == url.origin() && link.username().is_empty() {
            link.set_username(url.username()).and_then(|()| link.set_password(url.password())).ok();
        }
        let request = Request { url: link, token: None };
        store::download(&self.http, &request, &wheel.fingerprint, spare, &wheel.release(), progress)?;
        Ok(Some(spare.into()))
    }
}

fn in_folder(folder: &Path, wheel: &WheelPin, progress: &Progress) -> Result<Option<PathBuf>> {
    let path = folder.join(&wheel.file);
    if !path.exists() {
        Ok(None)
    } else if wheel.fingerprint.matches(&path, &wheel.release(), progress)? {
        Ok(Some(path))
    } else {
        Err(Error::failed(format!("{} has the wrong sha256", path.display())))
    }
}

/// The link to `file` in the page at `address`.
fn find_link(page: &str, address: &Url, file: &str) -> Option<Url> {
    static HREF: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)\shref\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"'>]+))"#).expect("the pattern is valid")
    });
    HREF.captures_iter(page).find_map(|found| {
        let (_, [href]) = found.extract();
        let link = address.join(&html_escape::decode_html_entities(href)).ok()?;
        let is_ours = percent_decode_str(link.path_segments()?.next_back()?).eq(file.bytes());
        is_ours.then_some(link)
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn link_in(page: &str) -> Option<String> {
        find_link(page, &Url::parse("http://index.test/simple/a/").unwrap(), "a-1+x.whl").map(String::from)
    }

    #[test]
    fn links_may_be_relative_escaped_or_unquoted() {
        let page = r#"<a href="a-1+x.whl.metadata"><A HREF='../../f/a-1%2Bx.whl?k=1&amp;s=2#sha256=0'>"#;
        assert_eq!(link_in(page).unwrap(), "http://index.test/f/a-1%2Bx.whl?k=1&s=2#sha256=0");
        assert_eq!(link_in("<a href=//files.test/a-1+x.whl>").unwrap(), "http://files.test/a-1+x.whl");
        assert_eq!(link_in(r#"<a href="extra-1+x.whl">a-1+x.whl</a>"#), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn other_links_never_hide_ours(others in prop::collection::vec("[^\"]{0,20}", 0..5)) {
            let page: String = others.iter().map(|href| format!("<a href=\"{href}\">")).collect();
            let link = link_in(&(page + "<a href=\"a-1+x.whl\">"));
            prop_assert_eq!(link.as_deref(), Some("http://index.test/simple/a/a-1+x.whl"));
        }
    }
}
