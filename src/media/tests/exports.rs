//! What editors need kept: colours, transparency, fields and the timecode.

use image::RgbaImage;

use super::*;
use crate::media::Coding;

const BT709: &str = "-colorspace bt709 -color_primaries bt709 -color_trc bt709";

fn exact(video: &Video, frame: usize) -> RgbaImage {
    video.read_exact(vec![frame]).next().unwrap().unwrap().image
}

/// Copies `frames` into a ProRes file, and gives what the `ffmpeg` command says of that.
fn export(video: &Video, frames: std::ops::Range<usize>, to: &Path) -> String {
    let mut writer = OverlayWriter::coded(to, video, frames.clone(), Coding::ProRes, true).unwrap();
    frames.for_each(|frame| writer.push(&exact(video, frame)).unwrap());
    writer.finish().unwrap();
    String::from_utf8(Command::new("ffmpeg").arg("-i").arg(to).output().unwrap().stderr).unwrap()
}

#[test]
fn colours_keep_their_mean_from_the_source_to_the_export() {
    let workdir = Workdir::new();
    let truth =
        RgbImage::from_fn(128, 96, |x, y| image::Rgb([40 + x, 60 + y, 200 - (x + y) / 2].map(|v| v as u8)));
    truth.save(workdir.path("truth.png")).unwrap();
    // This ProRes has its tags only in the container.
    for (format, codec) in [("yuv422p10le", "prores_ks"), ("yuv420p", "ffv1")] {
        let convert =
            format!("scale=out_color_matrix=bt709:flags=accurate_rnd+full_chroma_int,format={format}");
        let source =
            open(&workdir.make(&format!("-i truth.png -vf {convert} {BT709} -c:v {codec}"), "a.mkv"))
                .unwrap();
        export(&source, 0..1, &workdir.path("out.mov"));
        for image in [exact(&source, 0), exact(&open(&workdir.path("out.mov")).unwrap(), 0)] {
            for channel in 0..3 {
                let pairs = image.pixels().zip(truth.pixels());
                let sum: f64 =
                    pairs.map(|(ours, theirs)| f64::from(ours[channel]) - f64::from(theirs[channel])).sum();
                let shift = sum / f64::from(128 * 96);
                assert!(shift.abs() < 0.5, "{format}: channel {channel} is off by {shift}");
            }
        }
    }
}

#[test]
fn a_movies_transparency_is_read_and_its_lack_is_opaque() {
    let workdir = Workdir::new();
    for (options, alpha) in [
        ("-c:v png", 128),
        ("-c:v prores_ks -pix_fmt yuva444p10le", 128),
        ("-c:v prores_ks -vf format=yuva444p10le,setparams=color_trc=smpte2084 -color_trc smpte2084", 128),
        ("-pix_fmt yuv420p", 255),
    ] {
        let path = workdir
            .make(&format!("-f lavfi -i color=0x40608080:64x64:d=0.04,format=rgba {options}"), "a.mov");
        let found = exact(&open(&path).unwrap(), 0)[(9, 9)][3];
        assert!(found.abs_diff(alpha) <= u8::from(alpha < 255), "{options}: {found}");
    }
}

#[test]
fn interlaced_video_is_exported_with_its_field_order() {
    let workdir = Workdir::new();
    for (order, told) in [("tff", "top first"), ("bff", "bottom first"), ("prog", "progressive")] {
        let flags = if order == "prog" { "" } else { "-flags +ildct+ilme" };
        let source =
            open(&workdir.make(&format!("{PATTERN} -t 0.2 -vf setfield={order} {flags}"), "a.mp4")).unwrap();
        let about = export(&source, 0..2, &workdir.path("out.mov"));
        assert!(about.contains(told), "{about}");
        let copy = exact(&open(&workdir.path("out.mov")).unwrap(), 1);
        assert!(mean_difference(&copy, &exact(&source, 1)) < 2.0, "{order}");
    }
}

#[test]
fn an_export_starts_at_the_timecode_of_its_first_frame() {
    let workdir = Workdir::new();
    for (name, rate, start, first, wanted) in [
        ("a.mov", "24000/1001", "10:20:30:04", 0, "10:20:30:04"),
        ("a.mp4", "30000/1001", "00:00:59;28", 3, "00:01:00;03"),
        ("a.mxf", "25", "01:00:00:23", 3, "01:00:01:01"),
    ] {
        let made =
            workdir.make(&format!("-f lavfi -i testsrc2=s=160x96:r={rate}:d=0.4 -timecode {start}"), name);
        let about = export(&open(&made).unwrap(), first..5, &workdir.path("out.mov"));
        assert!(about.contains(wanted), "{name}: {about}");
    }
    assert!(
        !export(&open(&workdir.make(PATTERN, "b.mp4")).unwrap(), 0..1, &workdir.path("out.mov"))
            .contains("timecode")
    );
}
