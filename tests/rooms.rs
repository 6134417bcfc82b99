//! Each room of `src/` uses only the rooms below it.

use std::path::Path;

/// From the top down.
const ROOMS: &str = "cli mcp datasets tasks report tools agent llm perception instances vision runtime media draw metrics trace prompts selectors geometry store progress error";

fn sources(path: &Path) -> Vec<(String, String)> {
    if path.is_dir() {
        return path.read_dir().unwrap().flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    vec![(path.display().to_string(), std::fs::read_to_string(path).unwrap())]
}

#[test]
fn no_room_reaches_upwards() {
    let rooms: Vec<&str> = ROOMS.split(' ').collect();
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("src").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if name == "lib" || name == "main" {
            continue;
        }
        let level =
            rooms.iter().position(|room| *room == name).unwrap_or_else(|| panic!("{name} has no place"));
        for ((file, source), above) in
            sources(&path).iter().flat_map(|source| rooms[..level].iter().map(move |above| (source, above)))
        {
            assert!(!source.contains(&format!("crate::{above}::")), "{file} uses {above}");
        }
    }
}
