//! Compiles in the default package index of this machine's pip, from which wheels are fetched.

use std::process::Command;

/// Prints pip's built-in index. A configured one is left for run time, as it may hold a password.
const ASK_PIP: &str = "from pip._internal.models.index import PyPI; print(PyPI.simple_url)";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed=prompts");
    println!("cargo::rerun-if-changed=models");
    match ["python3", "python"].into_iter().find_map(default_index) {
        Some(index) => println!("cargo::rustc-env=REFERENT_DEFAULT_INDEX={index}"),
        None => println!("cargo::rerun-if-env-changed=PATH"),
    }
}

fn default_index(python: &str) -> Option<String> {
    let output = Command::new(python).args(["-c", ASK_PIP]).output().ok()?;
    let index = String::from_utf8(output.stdout).ok()?.trim().to_owned();
    (output.status.success() && index.starts_with("https://")).then_some(index)
}
