//! Pages are sent to other people, so they name files without the folders that those are in.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// The folders of an absolute path. Their names may hold spaces, but neither begin nor end with one.
static ABSOLUTE: LazyLock<Regex> = LazyLock::new(|| {
    let folder = r#"[^/\\:"\s](?:[^/\\:"\n]*[^/\\:"\s])?[/\\]+"#;
    Regex::new(&format!(r#"(^|[\s("'`=])(?:~?/|\\\\\?\\[A-Za-z]:\\|\\\\|[A-Za-z]:[/\\])(?:{folder})+"#))
        .expect("the pattern is valid")
});

/// The folders of a relative path, which is known by where a message has it: just before the cause.
static RELATIVE: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        r#"(^|: |\()((?:cannot (?:read|write) )?)[\w.][^:"(\n]*[/\\]([^/\\:\n]*\.\w{2,5}: )"#,
        r#"(^|[\s(])()[\w.][^\s:"]*[/\\]([^/\\:\n]*: )"#,
    ]
    .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
});

/// An error or a warning with each path cut down to its last name.
pub fn without_folders(message: &str) -> String {
    let message = ABSOLUTE.replace_all(message, "$1").into_owned();
    RELATIVE.iter().fold(message, |message, pattern| pattern.replace_all(&message, "$1$2$3").into_owned())
}

/// Takes the folders out of the messages, settings and observations in a page's data.
pub(super) fn hide_folders(data: &mut Value) {
    hide(data, "", false);
}

fn hide(value: &mut Value, key: &str, is_event: bool) {
    match (value, key) {
        // What the user asked stays as it was typed.
        (_, "query") => {}
        (Value::Array(all), _) => all.iter_mut().for_each(|one| hide(one, key, is_event || key == "events")),
        (Value::Object(all), _) => all.iter_mut().for_each(|(key, one)| hide(one, key, is_event)),
        (Value::String(text), "error" | "stopped" | "warnings" | "notices" | "notes") => {
            *text = without_folders(text);
        }
        (Value::String(text), "prompts" | "tracker" | "sound_tagger") => {
            *text = Path::new(text).file_name().unwrap_or_default().to_string_lossy().into_owned();
        }
        (Value::String(text), "text") if is_event => *text = ABSOLUTE.replace_all(text, "$1").into_owned(),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::without_folders;

    #[test]
    fn paths_lose_their_folders_and_other_words_stay() {
        for (message, expected) in [
            (
                "/a b/c/d e.mp4: is inside the output folder /f/g; choose",
                "d e.mp4: is inside the output folder g; choose",
            ),
            (r"cannot write C:\Users\Ann Lee\out: disk full", "cannot write out: disk full"),
            ("a frame cannot be read: my clips/yard/0.png: cut", "a frame cannot be read: 0.png: cut"),
            ("not shown (../clips/yard: no frames)", "not shown (yard: no frames)"),
        ] {
            assert_eq!(without_folders(message), expected);
        }
        for plain in ["http://localhost:80/v1/chat: refused", "3/4 frames, left / right", "bad: </b> and/or"]
        {
            assert_eq!(without_folders(plain), plain);
        }
    }
}
