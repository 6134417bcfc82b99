//! Pages carry their own hash, since they are written anywhere and at any time.

use std::path::Path;

use super::sha256_hex;

const DOCTYPE: &str = "<!doctype html>\n";

/// A whole page from all that follows its doctype.
pub fn signed_page(body: &str) -> String {
    format!("{DOCTYPE}<!-- sha256 {} -->\n{body}", sha256_hex(body))
}

/// Whether referent wrote the page at `path`, and nobody has changed it.
pub fn is_own_page(path: &Path) -> bool {
    let Ok(page) = std::fs::read_to_string(path) else { return false };
    let body = page.strip_prefix(DOCTYPE).and_then(|rest| rest.split_once('\n'));
    body.is_some_and(|(_, body)| page == signed_page(body))
}
