//! What a cut-out keeps of the frames that it is cut from.

use sha2::{Digest, Sha256};

use super::*;

#[test]
fn cut_outs_keep_their_frames_names_and_transparency() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let mut frame = image::open(format!("{FRAMES}/0.png")).unwrap().to_rgba8();
    frame.pixels_mut().for_each(|pixel| pixel[3] = 128);
    std::fs::create_dir(at("frames")).unwrap();
    let names = ["=a,b.1001.png", "shot.1002.png"];
    names.iter().for_each(|name| frame.save(at("frames").join(name)).unwrap());
    answer(referent().arg("track").arg(at("frames")).args(["--box", "0:231,11,306,86", "-o"]).arg(at("out")));
    answer(referent().arg("export").arg(at("out")).args(["--format", "rgba", "-o"]).arg(at("cut")));

    for name in names {
        let cut = image::open(at("cut").join(name)).unwrap().to_rgba8();
        assert_eq!((cut[(268, 40)], cut[(20, 20)][3]), (frame[(268, 40)], 0));
    }
    assert_eq!(
        std::fs::read_to_string(at("cut/times.csv")).unwrap(),
        "file,time_s,duration_s\n\"./=a,b.1001.png\",0.000000,0.040000\nshot.1002.png,0.040000,0.040000\n"
    );
}

#[test]
fn a_result_for_the_first_picture_of_an_animation_is_still_exported() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    let key = || hex::encode(Sha256::digest(Sha256::digest(std::fs::read(at("a.png")).unwrap())));
    std::fs::copy(format!("{FRAMES}/0.png"), at("a.png")).unwrap();
    answer(referent().arg("track").arg(at("a.png")).args(["--box", "0:231,11,306,86", "-o"]).arg(at("out")));
    // As the first release left it: one frame, under the key of the whole file.
    let (still, trace) = (key(), std::fs::read_to_string(at("out/trace.jsonl")).unwrap());
    let animate = ["-v", "error", "-y", "-i", &format!("{FRAMES}/%d.png"), "-frames:v", "3", "-f", "apng"];
    assert!(Command::new("ffmpeg").args(animate).arg(at("a.png")).status().unwrap().success());
    let mut export = referent();
    export.arg("export").arg(at("out")).args(["--format", "rgba", "-o"]).arg(at("cut"));
    assert!(stderr(&export.output().unwrap()).contains("not the video that was recorded"));
    std::fs::write(at("out/trace.jsonl"), trace.replace(&still, &key())).unwrap();
    answer(&mut export);
    assert_eq!(files_under(&at("cut")).len(), 2);
    assert_eq!(image::open(at("cut/00000.png")).unwrap().to_rgba8()[(268, 40)][3], 255);
}
