//! Tells the code which FFmpeg it is compiled against and what its own digests are, and Cargo which folders are
//! compiled in.

use std::collections::BTreeMap;
use std::path::Path;

use sha2::{Digest, Sha256};

/// The source under `path` in the order of its names, without files of tests.
fn source(path: &Path) -> std::io::Result<Vec<u8>> {
    if path.file_stem().is_some_and(|stem| stem == "tests") {
        return Ok(Vec::new());
    } else if path.is_file() {
        return std::fs::read(path);
    }
    let mut inside = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    inside.sort();
    Ok(inside.iter().map(|path| source(path)).collect::<std::io::Result<Vec<_>>>()?.concat())
}

fn hex(hash: impl IntoIterator<Item = u8>) -> String {
    hash.into_iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Changes with the libraries, the `used` rooms, and any room that those name.
fn digest<'a>(rooms: &'a BTreeMap<String, String>, mut used: Vec<&'a str>) -> String {
    let (mut hasher, mut done) =
        (Sha256::new_with_prefix(std::fs::read("Cargo.lock").unwrap_or_default()), 0);
    while let Some(&room) = used.get(done) {
        hasher.update(&rooms[room]);
        let named = rooms.keys().filter(|other| rooms[room].contains(&format!("crate::{other}::")));
        used.extend(Vec::from_iter(named.map(String::as_str).filter(|other| !used.contains(other))));
        done += 1;
    }
    hex(hasher.finalize())
}

fn main() -> std::io::Result<()> {
    let mut rooms = BTreeMap::new();
    for entry in Path::new("src").read_dir()? {
        let path = entry?.path();
        rooms.insert(
            path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            String::from_utf8_lossy(&source(&path)?).into_owned(),
        );
    }
    println!("cargo::rustc-env=REFERENT_CODE={}", digest(&rooms, rooms.keys().map(String::as_str).collect()));
    // What these rooms compute is dear, and outlasts changes to those above them. They hold their own numbers, and
    // what the rooms below take from the calibration is in their keys.
    rooms.remove("calibration");
    for room in ["kinds", "instances", "tracking", "llm"] {
        println!("cargo::rustc-env=REFERENT_CODE_{}={}", room.to_uppercase(), digest(&rooms, vec![room]));
    }
    let graphs = [source(Path::new("models/graphs"))?, source(Path::new("models/captions.safetensors"))?];
    println!("cargo::rustc-env=REFERENT_GRAPHS={}", hex(Sha256::digest(graphs.concat())));
    // Tests that need the shared material are reported as ignored without it.
    println!("cargo::rustc-check-cfg=cfg(has_shared)");
    if Path::new("../shared/goldens").exists() {
        println!("cargo::rustc-cfg=has_shared");
    }
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=Cargo.lock");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=prompts");
    println!("cargo::rerun-if-changed=models");
    // Each holds for that release and all later ones.
    for release in ["ffmpeg_5_0", "ffmpeg_5_1", "ffmpeg_6_1"] {
        println!("cargo::rustc-check-cfg=cfg({release})");
        if std::env::var(format!("DEP_FFMPEG_{}", release.to_uppercase())).is_ok_and(|flag| flag == "true") {
            println!("cargo::rustc-cfg={release}");
        }
    }
    Ok(())
}
