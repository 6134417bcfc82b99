//! Tells the code which FFmpeg it is compiled against, and Cargo which folders are compiled in.

fn main() {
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
}
