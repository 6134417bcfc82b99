//! Limits, playlists, odd names and bad arguments.

use std::io::ErrorKind;
use std::net::TcpListener;

use super::*;

#[test]
fn playlists_open_neither_addresses_nor_files() {
    let workdir = Workdir::new();
    workdir.make(PATTERN, "other.ts");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let url = format!("http://{}/other.ts", listener.local_addr().unwrap());
    for target in [&url, "other.ts", workdir.path("other.ts").to_str().unwrap()] {
        let hls = format!("#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{target}\n#EXT-X-ENDLIST\n");
        let concat = format!("ffconcat version 1.0\nfile '{target}'\n");
        let dash = format!(
            r#"<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011" type="static"><Period>
            <AdaptationSet contentType="video"><Representation id="0"><BaseURL>{target}</BaseURL>
            </Representation></AdaptationSet></Period></MPD>"#
        );
        for (name, text) in [("a.m3u8", &hls), ("a.mp4", &hls), ("a.ffconcat", &concat), ("a.mpd", &dash)] {
            assert!(refusal(open(&workdir.write(name, text))).contains("not a video"));
        }
    }
    refusal(open(Path::new(&url)));
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_name_is_only_a_name() {
    let workdir = Workdir::new();
    let bytes = std::fs::read(workdir.make(PATTERN, "plain.mp4")).unwrap();
    let key = open(&workdir.path("plain.mp4")).unwrap().content_key().unwrap();
    for name in ["concat:a|b.mp4", "12:30 %03d.mp4", "list.m3u8", "no extension"] {
        let video = open(&workdir.write(name, &bytes)).unwrap();
        assert_eq!((video.frame_count(), video.content_key().unwrap()), (100, key.clone()));
    }
    assert_ne!(open(&workdir.make(PATTERN, "other.mkv")).unwrap().content_key().unwrap(), key);
}

#[test]
fn input_past_the_limits_is_refused() {
    let workdir = Workdir::new();
    for name in ["wide.mp4", "wide.ts", "wide.png"] {
        let path = workdir.make("-f lavfi -i color=s=8200x16 -frames:v 1", name);
        assert!(refusal(open(&path)).contains("too large"), "{name}");
    }
    let stretched = workdir.make("-f lavfi -i color=s=4200x16:d=0.1 -vf setsar=2", "stretched.mp4");
    assert!(refusal(open(&stretched)).contains("too large"));
    let long = workdir.make("-f lavfi -i color=s=16x16:r=1/3600 -frames:v 26", "long.mkv");
    assert!(refusal(open(&long)).contains("too long"));
}

#[test]
fn a_cut_download_does_not_pass_as_whole() {
    let workdir = Workdir::new();
    for (name, options) in [("a.mkv", ""), ("a.avi", ""), ("a.flv", ""), ("a.mp4", "-movflags +faststart")] {
        let bytes = std::fs::read(workdir.make(&format!("{PATTERN} {options}"), name)).unwrap();
        assert!(
            refusal(open(&workdir.write(name, &bytes[..bytes.len() / 2]))).contains("truncated"),
            "{name}"
        );
    }
}

#[test]
fn damaged_files_never_panic() {
    let (workdir, mut random) = (Workdir::new(), fastrand::Rng::with_seed(1));
    for name in ["a.mp4", "a.mkv", "a.ts", "a.avi", "a.gif"] {
        let whole = std::fs::read(workdir.make(&format!("{PATTERN} -f lavfi -i sine -t 0.5"), name)).unwrap();
        for _ in 0..20 {
            let mut bytes = whole.clone();
            (0..12).for_each(|_| bytes[random.usize(..whole.len())] = random.u8(..));
            let read = open(&workdir.write(name, bytes)).and_then(|video| {
                video.read((0..video.frame_count()).rev().collect()).try_for_each(|frame| frame.map(drop))
            });
            assert!(matches!(read, Ok(()) | Err(Error::Input(_))), "{name}: {read:?}");
        }
    }
}

#[test]
fn folders_keep_their_names_order_and_rate() {
    let workdir = Workdir::new();
    for name in ["f010.png", "F9.png", "f2.jpg", "f100.bmp"] {
        RgbImage::new(8, 8).save(workdir.path(name)).unwrap();
    }
    let names =
        |video: &Video| (0..video.frame_count()).map(|frame| video.frame_name(frame)).collect::<Vec<_>>();
    assert_eq!(names(&open(workdir.0.path()).unwrap()), ["f2", "F9", "f010", "f100"]);
    assert_eq!(names(&open(&workdir.path("f2.jpg")).unwrap()), ["00000"]);
    let listed = |stems: &[&str], fps| {
        let stems: Vec<_> = stems.iter().map(|stem| stem.to_string()).collect();
        Video::open_frames(workdir.0.path(), &stems, &VideoOptions { fps, audio: None }, &Progress::default())
    };
    let video = listed(&["f100", "f2"], Some(4.0)).unwrap();
    assert_eq!((names(&video), video.time_s(2)), (vec!["f100".into(), "f2".into()], 0.5));
    assert!(refusal(listed(&["f3"], None)).contains("f3"));
    for fps in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-9] {
        refusal(listed(&["f2"], Some(fps)));
    }
    RgbImage::new(8, 8).save(workdir.path("f2.png")).unwrap();
    assert!(refusal(open(workdir.0.path())).contains("f2.jpg and f2.png"));
}

#[test]
fn ranges_hold_the_frames_on_show() {
    let workdir = Workdir::new();
    let progress = Progress::default();
    let video = Video::open(&workdir.make(PATTERN, "a.mp4"), &VideoOptions::default(), &progress).unwrap();
    assert_eq!(video.frames_between(None, None).unwrap(), 0..100);
    assert_eq!(video.frames_between(Some(0.12), Some(0.28)).unwrap(), 3..7);
    assert_eq!(video.frames_between(Some(0.13), Some(99.0)).unwrap(), 3..100);
    for (from_s, to_s) in [(1.01, 1.01), (2.0, 1.0), (4.0, 5.0), (-1.0, 1.0), (f64::NAN, 1.0), (0.0, 0.0)] {
        refusal(video.frames_between(Some(from_s), Some(to_s)));
    }
    assert!(refusal(video.still(100).map(drop)).contains("the last is 99"));
    progress.cancel();
    assert!(matches!(video.still(50), Err(Error::Interrupted)));
}
