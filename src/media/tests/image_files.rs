//! TIFF, animated images and samples of more than 8 bits.

use std::fs::File;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::webp::WebPEncoder;
use image::{ImageBuffer, Luma, Rgb};
use tiff::encoder::colortype::{self, ColorType};
use tiff::encoder::{TiffEncoder, TiffValue};
use tiff::tags::Tag;

use super::*;

const WIDTH: u32 = 64;
const HEIGHT: u32 = 48;

fn picture(frame: u32) -> RgbImage {
    RgbImage::from_fn(WIDTH, HEIGHT, |x, y| Rgb([4 * x, 5 * y, 40 * frame].map(|value| value as u8)))
}

fn pictures() -> Vec<RgbImage> {
    (0..4).map(picture).collect()
}

fn write_tiff<C: ColorType>(path: &Path, pages: impl IntoIterator<Item = Vec<C::Inner>>)
where
    [C::Inner]: TiffValue,
{
    let mut encoder = TiffEncoder::new(File::create(path).unwrap()).unwrap();
    pages.into_iter().for_each(|page| encoder.write_image::<C>(WIDTH, HEIGHT, &page).unwrap());
}

/// The pictures, of which the first lasts 0.04 s and each later one 0.04 s more.
fn animated_png() -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, WIDTH, HEIGHT);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_animated(4, 0).unwrap();
    let mut writer = encoder.write_header().unwrap();
    for (count, picture) in (1..).zip(pictures()) {
        writer.set_frame_delay(count, 25).and_then(|()| writer.write_image_data(&picture)).unwrap();
    }
    writer.finish().unwrap();
    bytes
}

/// The same, put together from still files, since not every FFmpeg writes WebP.
fn animated_webp() -> Vec<u8> {
    let chunk = |name: &[u8], data: &[u8]| [name, &(data.len() as u32).to_le_bytes(), data].concat();
    let numbers = |numbers: &[u32]| {
        Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes().into_iter().take(3)))
    };
    let header = chunk(b"VP8X", &[vec![2, 0, 0, 0], numbers(&[WIDTH - 1, HEIGHT - 1])].concat());
    let mut body = [b"WEBP".to_vec(), header, chunk(b"ANIM", &[0; 6])].concat();
    for (count, picture) in (1..).zip(pictures()) {
        let mut still = Vec::new();
        picture.write_with_encoder(WebPEncoder::new_lossless(&mut still)).unwrap();
        let place = numbers(&[0, 0, WIDTH - 1, HEIGHT - 1, 40 * count]);
        body.extend(chunk(b"ANMF", &[&place[..], &[2], &still[12..]].concat()));
    }
    chunk(b"RIFF", &body)
}

fn folder(workdir: &Workdir, name: &str) -> PathBuf {
    std::fs::create_dir(workdir.path(name)).unwrap();
    workdir.path(name)
}

#[test]
fn every_page_of_a_tiff_is_a_frame_but_a_thumbnail_is_none() {
    let workdir = Workdir::new();
    let mut encoder = TiffEncoder::new_big(File::create(workdir.path("big")).unwrap()).unwrap();
    for picture in pictures() {
        encoder.write_image::<colortype::RGB8>(WIDTH, HEIGHT, &picture).unwrap();
        let mut thumbnail = encoder.new_image::<colortype::Gray8>(2, 2).unwrap();
        thumbnail.encoder().write_tag(Tag::NewSubfileType, 1_u32).unwrap();
        thumbnail.write_data(&[0; 4]).unwrap();
    }
    write_tiff::<colortype::RGB8>(&workdir.path("a.TIF"), pictures().into_iter().map(RgbImage::into_raw));
    for name in ["a.TIF", "big"] {
        let video = open(&workdir.path(name)).unwrap();
        assert!(images(&video, 0..video.frame_count()) == pictures(), "{name}");
        assert_eq!(
            (video.frame_name(3).as_str(), video.frame_file(3), video.duration_s()),
            ("00003", None, None)
        );
        assert_seeks_exactly(&video);
    }
    encoder.write_image::<colortype::Gray8>(2, 2, &[0; 4]).unwrap();
    assert!(refusal(open(&workdir.path("big"))).contains("page 9 is 2x2"));
}

#[test]
fn a_tiff_compressed_as_jpeg_keeps_its_colours() {
    let (workdir, mut jpeg) = (Workdir::new(), Vec::new());
    picture(1).write_with_encoder(JpegEncoder::new_with_quality(&mut jpeg, 95)).unwrap();
    let mut encoder = TiffEncoder::new(File::create(workdir.path("a.tif")).unwrap()).unwrap();
    let mut page = encoder.image_directory().unwrap();
    let offset = page.write_data(&jpeg[..]).unwrap() as u32;
    for (tag, value) in [
        (Tag::ImageWidth, WIDTH),
        (Tag::ImageLength, HEIGHT),
        (Tag::RowsPerStrip, HEIGHT),
        (Tag::StripOffsets, offset),
        (Tag::StripByteCounts, jpeg.len() as u32),
    ] {
        page.write_tag(tag, value).unwrap();
    }
    for (tag, value) in
        [(Tag::Compression, 7_u16), (Tag::PhotometricInterpretation, 6), (Tag::SamplesPerPixel, 3)]
    {
        page.write_tag(tag, value).unwrap();
    }
    page.write_tag(Tag::BitsPerSample, &[8_u16; 3][..]).and_then(|()| page.finish()).unwrap();
    assert!(
        mean_difference(&open(&workdir.path("a.tif")).unwrap().still(0).unwrap().image, &picture(1)) < 2.0
    );
}

#[test]
fn a_stack_with_fewer_pages_than_it_states_is_refused() {
    let workdir = Workdir::new();
    let mut encoder = TiffEncoder::new(File::create(workdir.path("a.tif")).unwrap()).unwrap();
    let mut page = encoder.new_image::<colortype::Gray8>(2, 2).unwrap();
    page.encoder().write_tag(Tag::ImageDescription, "ImageJ=1.54\nimages=900\n").unwrap();
    page.write_data(&[0; 4]).unwrap();
    assert!(refusal(open(&workdir.path("a.tif"))).contains("1 of its 900"));
}

#[test]
fn a_folder_of_tiffs_in_any_colours_reads_as_one_of_pngs() {
    let workdir = Workdir::new();
    let frames = folder(&workdir, "frames");
    let formats = [
        "rgb24",
        "rgba -compression_algo lzw",
        "rgb48le -compression_algo deflate",
        "pal8",
        "gray",
        "ya8",
        "monob",
    ];
    for (frame, format) in formats.iter().enumerate() {
        workdir.make(&format!("{PATTERN} -frames:v 1 -pix_fmt {format}"), &format!("frames/{frame}.tiff"));
    }
    let video = open(&frames).unwrap();
    assert_eq!(video.frame_count(), formats.len());
    for (frame, image) in images(&video, 0..formats.len()).iter().enumerate() {
        let png =
            image::open(workdir.make(&format!("-i frames/{frame}.tiff"), "same.png")).unwrap().into_rgb8();
        assert!(mean_difference(image, &png) < 0.5, "{}", formats[frame]);
    }
}

#[test]
fn animated_images_give_every_frame_at_its_time_and_are_refused_when_cut() {
    let workdir = Workdir::new();
    for (name, bytes) in [("a.png", animated_png()), ("a.webp", animated_webp())] {
        let video = open(&workdir.write(name, &bytes)).unwrap();
        assert!(images(&video, 0..video.frame_count()) == pictures(), "{name}");
        let times = Vec::from_iter((0..=4).map(|frame| (video.time_s(frame) * 1000.0).round()));
        assert_eq!(times, [0.0, 40.0, 120.0, 240.0, 400.0], "{name}");
        assert_seeks_exactly(&video);
        refusal(open(&workdir.write(name, &bytes[..bytes.len() * 6 / 10])));
    }
}

#[test]
fn a_file_of_several_pictures_is_no_frame_of_a_folder() {
    let workdir = Workdir::new();
    write_tiff::<colortype::RGB8>(&workdir.path("stack"), pictures().into_iter().map(RgbImage::into_raw));
    let stack = std::fs::read(workdir.path("stack")).unwrap();
    for (name, bytes) in [("1.png", animated_png()), ("1.webp", animated_webp()), ("1.tif", stack)] {
        let frames = folder(&workdir, name);
        picture(0).save(frames.join("0.png")).unwrap();
        std::fs::write(frames.join(name), bytes).unwrap();
        assert!(refusal(open(&frames)).contains(&format!("{name}: holds several pictures")));
    }
}

#[test]
fn damaged_images_never_panic() {
    let (workdir, mut random) = (Workdir::new(), fastrand::Rng::with_seed(1));
    write_tiff::<colortype::Gray8>(&workdir.path("a.tif"), [vec![9; 3072], vec![99; 3072]]);
    for whole in [animated_png(), animated_webp(), std::fs::read(workdir.path("a.tif")).unwrap()] {
        for _ in 0..60 {
            let mut bytes = whole.clone();
            // Headers are at the start or, in a TIFF, at the end.
            let at = (whole.len() + random.usize(..300) - 180) % whole.len();
            bytes[at] = random.u8(..);
            let read = open(&workdir.write("damaged.png", bytes)).and_then(|video| {
                video.read((0..video.frame_count()).collect()).try_for_each(|frame| frame.map(drop))
            });
            assert!(matches!(read, Ok(()) | Err(Error::Input(_))), "byte {at}: {read:?}");
        }
    }
}

/// Counts that rise from left to right and from frame to frame, over 500 levels, with one hot pixel.
fn counts(frame: u32) -> ImageBuffer<Luma<u16>, Vec<u16>> {
    let count = |x: u32, y: u32| if (x, y) == (1, 1) { 60_000 } else { 7400 + 6 * x + 40 * frame };
    ImageBuffer::from_fn(WIDTH, HEIGHT, |x, y| Luma([count(x, y) as u16]))
}

#[test]
fn a_narrow_range_is_stretched_alike_on_all_frames() {
    let workdir = Workdir::new();
    let frames = folder(&workdir, "frames");
    (0..4).for_each(|frame| counts(frame).save(frames.join(format!("{frame}.png"))).unwrap());
    let pages = || (0..4).map(|frame| counts(frame).into_raw());
    write_tiff::<colortype::Gray16>(&workdir.path("counts.tif"), pages());
    let signed = |page: Vec<u16>| page.into_iter().map(|count| (i32::from(count) - 30_000) as i16).collect();
    write_tiff::<colortype::GrayI16>(&workdir.path("signed.tif"), pages().map(signed));
    let degrees = |page: Vec<u16>| page.into_iter().map(|count| f32::from(count) / 25.0 - 273.0).collect();
    write_tiff::<colortype::Gray32Float>(&workdir.path("degrees.tif"), pages().map(degrees));
    workdir.make("-i frames/%d.png -c:v ffv1", "counts.mkv");
    for name in ["frames", "counts.tif", "signed.tif", "degrees.tif", "counts.mkv"] {
        let read = images(&open(&workdir.path(name)).unwrap(), 0..4);
        let level = |frame: usize, x: u32| read[frame][(x, 20)][0];
        assert!(level(0, 0) < 5 && level(3, 63) > 140, "{name}: {} to {}", level(0, 0), level(3, 63));
        assert_eq!(level(3, 10), level(0, 30), "{name}: the same count");
    }
}

#[test]
fn deep_pictures_that_use_their_range_or_are_merely_dark_keep_their_levels() {
    let workdir = Workdir::new();
    let grey = ImageBuffer::from_fn(WIDTH, HEIGHT, |x, _| Luma([257 * (60 + 2 * x as u16)]));
    let dark = ImageBuffer::from_fn(WIDTH, HEIGHT, |x, _| Rgb([257 * (x as u16 / 2), 0, 257]));
    grey.save(workdir.path("grey.png")).and_then(|()| dark.save(workdir.path("dark.png"))).unwrap();
    let pixel = |name: &str| open(&workdir.path(name)).unwrap().still(0).unwrap().image[(10, 0)].0;
    workdir.make("-i grey.png -c:v ffv1", "grey.mkv");
    assert_eq!([pixel("grey.png"), pixel("grey.mkv"), pixel("dark.png")], [[80; 3], [80; 3], [5, 0, 1]]);
}
