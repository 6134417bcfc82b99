//! Each room of `src/` uses only the rooms below it, and no files import each other in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the top down.
const ROOMS: &str = "cli mcp runs datasets tasks report tools agent answers moments masks judges sight context llm kinds instances \
    tracking vision audio runtime media draw metrics trace prompts query geometry store progress calibration ids error";

/// What a room must know nothing of, beyond the rooms above it.
const UNKNOWN: [(&str, &[&str]); 7] = [
    ("runs", &["crate::vision::", "crate::llm::"]),
    ("tools", &["crate::vision::", ".logit("]),
    ("agent", &["ffmpeg_next", "ort::session", "reqwest"]),
    ("llm", &["crate::media::"]),
    ("instances", &["crate::query::", "Detr"]),
    ("tracking", &["crate::query::", "Detr", "Siglip", "Dino"]),
    ("query", &["crate::runtime::"]),
];

/// Each file's source without its tests.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if path.file_stem().is_some_and(|name| name == "tests" || name == "parity") {
        return Vec::new();
    } else if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let source = std::fs::read_to_string(path).unwrap();
    vec![(path.to_owned(), source.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())]
}

fn rooms() -> impl Iterator<Item = (String, Vec<(PathBuf, String)>)> {
    let paths = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("src")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let named = paths.map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), sources(&path)));
    named.filter(|(name, _)| name != "lib" && name != "main")
}

#[test]
fn no_room_reaches_upwards_or_knows_what_it_should_not() {
    let order: Vec<&str> = ROOMS.split(' ').collect();
    for (name, files) in rooms() {
        let level =
            order.iter().position(|room| *room == name).unwrap_or_else(|| panic!("{name} has no place"));
        let mut banned: Vec<String> =
            order[..level].iter().map(|above| format!("crate::{above}::")).collect();
        banned.extend(
            UNKNOWN
                .iter()
                .filter(|(room, _)| *room == name)
                .flat_map(|(_, words)| *words)
                .map(|word| word.to_string()),
        );
        banned.extend((name != "cli").then(|| "clap::".to_owned()));
        for (file, source) in files {
            banned.iter().for_each(|word| assert!(!source.contains(word), "{} uses {word}", file.display()));
        }
    }
}

/// A file imports another if it uses a type that only the other defines in their room, or names it as `super::other::`.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let definition = Regex::new(r"(?m)^(?:pub\S* )?(?:struct|enum|trait|type) (\w+)").unwrap();
    let word = Regex::new(r"\w+").unwrap();
    for (name, files) in rooms() {
        let mut homes = BTreeMap::<&str, Vec<usize>>::new();
        for (at, (_, source)) in files.iter().enumerate() {
            definition
                .captures_iter(source)
                .for_each(|found| homes.entry(found.get(1).unwrap().as_str()).or_default().push(at));
        }
        let import = Regex::new(&format!(r"(?m)^use (?:super|self|crate::{name})::[^;]*;")).unwrap();
        let imports = |at: usize| {
            let (path, source) = &files[at];
            let words = import
                .find_iter(source)
                .flat_map(|line| word.find_iter(line.as_str()))
                .map(|word| word.as_str());
            let sibling = |word: &str| {
                let file = path.with_file_name(format!("{word}.rs"));
                files.iter().position(|(other, _)| *other == file && source.contains(&format!("::{word}::")))
            };
            let home = |word: &str| homes.get(word).filter(|homes| homes.len() == 1).map(|homes| homes[0]);
            words
                .filter_map(|word| home(word).or_else(|| sibling(word)))
                .filter(|other| *other != at)
                .collect()
        };
        let mut left: BTreeMap<usize, BTreeSet<usize>> =
            (0..files.len()).map(|at| (at, imports(at))).collect();
        let is_outside = |left: &BTreeMap<usize, BTreeSet<usize>>, at: &usize| {
            !left[at].iter().any(|other| left.contains_key(other))
                || !left.values().any(|used| used.contains(at))
        };
        while let Some(at) = left.keys().copied().find(|at| is_outside(&left, at)) {
            left.remove(&at);
        }
        assert!(left.is_empty(), "{:#?}", Vec::from_iter(left.keys().map(|at| &files[*at].0)));
    }
}
