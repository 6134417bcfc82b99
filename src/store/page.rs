//! Pages carry their own hash, since they are written anywhere and at any time.

use std::path::Path;

use super::sha256_hex;

const DOCTYPE: &str = "<!doctype html>\n";
/// What each page of the first release has, which carries no hash.
const FIRST_RELEASE: [&str; 2] =
    ["<html lang=\"en\">", "<noscript>This page needs JavaScript. For plain text, run: referent view DIR"];

/// A whole page from all that follows its doctype.
pub fn signed_page(body: &str) -> String {
    format!("{DOCTYPE}<!-- sha256 {} -->\n{body}", sha256_hex(body))
}

/// Whether referent wrote the page at `path`, and nobody has changed it.
pub fn is_own_page(path: &Path) -> bool {
    let Ok(page) = std::fs::read_to_string(path) else { return false };
    let Some((first, body)) = page.strip_prefix(DOCTYPE).and_then(|rest| rest.split_once('\n')) else {
        return false;
    };
    page == signed_page(body)
        || first == FIRST_RELEASE[0] && body.contains(FIRST_RELEASE[1]) && body.ends_with("</script>\n")
}
