//! Containers, clocks and sound beyond the shared cases.

use super::*;
use crate::geometry::Size;

/// The frames are those that the `ffmpeg` command decodes, and seeking finds the same.
fn assert_reads_as_ffmpeg(path: &Path) -> Video {
    let video = open(path).unwrap();
    let raw = run(ffmpeg()
        .arg("-i")
        .arg(path)
        .args("-vf settb=1/25,setpts=N -r 25 -pix_fmt rgb24 -f rawvideo -".split(' ')));
    let expected = raw.chunks(3 * video.size().pixels());
    assert_eq!(video.frame_count(), expected.len(), "{}", path.display());
    for (frame, (image, expected)) in images(&video, 0..video.frame_count()).iter().zip(expected).enumerate()
    {
        assert!(mean_difference(image, expected) < 0.5, "{}: frame {frame}", path.display());
    }
    assert_seeks_exactly(&video);
    assert_eq!(video.first_damaged(0..video.frame_count()).unwrap(), None, "{}", path.display());
    video
}

#[test]
#[cfg_attr(not(has_shared), ignore = "needs ../shared")]
fn a_stream_of_an_old_x264_is_the_same_after_a_seek() {
    let path = shared("cases/field/mouse.mp4");
    let straight = open(&path).unwrap().read((0..=400).collect()).last().unwrap().unwrap().image;
    let video = open(&path).unwrap();
    assert!(images(&video, [400]) == [straight]);
    assert_eq!(video.first_damaged(396..408).unwrap(), None);
}

#[test]
fn a_palette_in_the_first_packet_holds_after_a_seek() {
    let workdir = Workdir::new();
    for name in ["a.avi", "a.mov"] {
        let path = workdir.make(&format!("{PATTERN} -c:v rawvideo -pix_fmt pal8"), name);
        assert_seeks_exactly(&open(&path).unwrap());
    }
}

#[test]
fn damage_is_told_for_the_frames_that_it_spoils_and_looks_the_same_after_a_seek() {
    let workdir = Workdir::new();
    let video = open(&damaged_at_frame_50(workdir.0.path())).unwrap();
    let damage = [0..50, 0..100, 60..70, 75..100].map(|frames| video.first_damaged(frames).unwrap());
    assert_eq!(damage, [None, Some(50), Some(50), None]);
    assert_seeks_exactly(&video);
}

#[test]
fn containers_of_every_kind_read_and_seek() {
    let workdir = Workdir::new();
    for (name, options) in [
        ("open_gop.mkv", "-c:v libx264 -x264-params open-gop=1"),
        ("refresh.ts", "-c:v libx264 -intra-refresh 1"),
        ("fragments.mp4", "-c:v libx264 -movflags frag_keyframe+empty_moov"),
        ("interlaced.ts", "-c:v libx264 -flags +ildct"),
        ("raw.h264", "-c:v libx264"),
        ("h264.avi", "-c:v libx264"),
        ("mpeg4.avi", "-c:v mpeg4 -bf 2"),
        ("program.mpg", "-c:v mpeg2video -bf 2"),
        ("a.flv", "-c:v libx264"),
        ("a.wmv", ""),
        ("a.webm", "-c:v libvpx -cpu-used 8"),
    ] {
        let video = assert_reads_as_ffmpeg(&workdir.make(&format!("{PATTERN} -g 15 {options}"), name));
        assert!((video.duration_s().unwrap() - 4.0).abs() < 0.05, "{name}: {:?}", video.duration_s());
    }
    // Copying a raw stream stamps its B-frames in decoding order.
    assert_reads_as_ffmpeg(&workdir.make("-i raw.h264 -c copy", "careless.mp4"));
}

#[test]
fn a_capture_that_starts_between_key_frames_begins_at_its_first_picture() {
    let workdir = Workdir::new();
    let bytes = std::fs::read(workdir.make(&format!("{PATTERN} -c:v libx264 -g 15"), "a.ts")).unwrap();
    assert_reads_as_ffmpeg(&workdir.write("late.ts", &bytes[bytes.len() / 188 / 3 * 188..]));
}

#[test]
fn a_joined_stream_keeps_its_first_size_and_runs_on() {
    let workdir = Workdir::new();
    let part = |picture: &str, sound: &str| {
        let inputs =
            format!("-f lavfi -i color={picture} -f lavfi -i {sound} -t 1 -c:v libx264 -g 5 -c:a mp2");
        std::fs::read(workdir.make(&inputs, "part.ts")).unwrap()
    };
    let parts = [
        part("red:160x96", "anullsrc=r=48000"),
        part("blue:320x192", "aevalsrc=sin(6000*t)*between(t\\,0.4\\,0.6)/2:s=32000"),
        part("white:96x160", "anullsrc=r=48000"),
    ];
    let video = open(&workdir.write("joined.ts", parts.concat())).unwrap();
    assert_eq!((video.frame_count(), video.size()), (75, Size::new(160, 96)));
    assert!((video.duration_s().unwrap() - 3.0).abs() < 0.01);
    let shown = images(&video, [24, 25, 74]);
    let looks = |image: &RgbImage, x| image[(x, 48)].0.map(|channel| channel > 128);
    assert_eq!([looks(&shown[0], 2), looks(&shown[1], 2)], [[true, false, false], [false, false, true]]);
    assert_eq!([looks(&shown[2], 2), looks(&shown[2], 80)], [[false; 3], [true; 3]]);
    assert_seeks_exactly(&video);
    write_overlay(&workdir.path("overlay.mp4"), &video, 0..75);
    assert_span(loud_spans(&workdir.path("overlay.mp4"))[0], (1.4, 1.6), "joined");
}

#[test]
fn sound_that_cannot_be_decoded_leaves_the_overlay() {
    let workdir = Workdir::new();
    let whole =
        std::fs::read(workdir.make(&format!("{PATTERN} -f lavfi -i sine -t 1 -c:a ac3"), "a.mkv")).unwrap();
    let at = whole.windows(5).position(|bytes| bytes == b"A_AC3").unwrap();
    for codec in [b"A_XYZ", b"A_DTS"] {
        let video = open(&workdir.write("b.mkv", [&whole[..at], codec, &whole[at + 5..]].concat())).unwrap();
        let warnings = write_overlay(&workdir.path("overlay.mp4"), &video, 0..25);
        assert!(matches!(&warnings[..], [warning] if warning.contains("sound")), "{warnings:?}");
        assert_eq!(open(&workdir.path("overlay.mp4")).unwrap().frame_count(), 25);
    }
}

#[test]
fn the_overlay_suits_browsers_and_keeps_colours() {
    let workdir = Workdir::new();
    let colour = [30, 200, 90];
    RgbImage::from_pixel(33, 17, image::Rgb(colour)).save(workdir.path("a.png")).unwrap();
    let (video, path) = (open(&workdir.path("a.png")).unwrap(), workdir.path("overlay.mp4"));
    write_overlay(&path, &video, 0..1);
    let fields = "stream=codec_name,width,height,pix_fmt,color_space";
    let probed = run(Command::new("ffprobe")
        .args(["-v", "error", "-of", "csv=p=0", "-show_entries", fields])
        .arg(&path));
    assert_eq!(String::from_utf8(probed).unwrap().trim(), "h264,34,18,yuv420p,bt709");
    let bytes = std::fs::read(&path).unwrap();
    let find = |name: &[u8]| bytes.windows(4).position(|bytes| bytes == name).unwrap();
    assert!(find(b"moov") < find(b"mdat"));
    assert!(mean_difference(&open(&path).unwrap().still(0).unwrap().image, &colour.repeat(34 * 18)) < 3.0);
    assert!(OverlayWriter::create(&workdir.path("missing/overlay.mp4"), &video, 0..1).is_err());
    assert!(OverlayWriter::create(&path, &video, 0..1).unwrap().finish().is_err());
}
