//! Puts data, style and script together as one file.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::Value;
use sha2::{Digest, Sha256};

const COMMON: &str = concat!(include_str!("page/common.js"), include_str!("page/masks.js"));
pub const TASK: [&str; 2] = [
    include_str!("page/task.css"),
    concat!(
        include_str!("page/story.js"),
        include_str!("page/choice.js"),
        include_str!("page/player.js"),
        include_str!("page/timeline.js"),
        include_str!("page/fix.js"),
        include_str!("page/steps.js"),
        include_str!("page/task.js"),
    ),
];
pub const RUN: [&str; 2] = [include_str!("page/run.css"), include_str!("page/run.js")];

/// The page's policy lets this one script run, and lets nothing be fetched.
pub fn html([style, script]: [&str; 2], data: &Value) -> String {
    // Browsers hash a script after dropping the carriage returns that a checkout may have added.
    let script = [COMMON, script].concat().replace('\r', "");
    crate::store::signed_page(&format!(
        include_str!("page/page.html"),
        hash = BASE64_STANDARD.encode(Sha256::digest(&script)),
        style = [include_str!("page/common.css"), style].concat(),
        // Only a `<` can end the element that holds the data.
        data = data.to_string().replace('<', "\\u003c"),
        script = script,
    ))
}

pub fn jpeg_url(jpeg: &[u8]) -> String {
    format!("data:image/jpeg;base64,{}", BASE64_STANDARD.encode(jpeg))
}
