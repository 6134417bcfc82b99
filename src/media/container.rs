//! Opens one media file with FFmpeg, and nothing else that the file may name.

use std::ffi::CStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::ptr;
use std::sync::Once;

use anyhow::Context as _;
use ffmpeg_next::format::context::{Input, StreamIo};
use ffmpeg_next::format::stream::{Disposition, Stream};
use ffmpeg_next::{self as av, Packet, color, ffi, media};

use super::limits::{self, MAX_SIDE};
use crate::geometry::Size;
use crate::{Error, Result};

/// Demuxers that read only their own file. Some others open addresses despite the protocol whitelist.
const SELF_CONTAINED: &str = "aac ac3 aiff amr ape apng asf au av1 avi bmp_pipe caf dhav dts dv eac3 flac flv \
    gif h263 h264 hevc ivf jpeg_pipe live_flv m4v matroska mjpeg mov mp3 mpeg mpegts mpegvideo mpjpeg mxf nut obu \
    ogg png_pipe ppm_pipe rm swf tiff_pipe vvc w64 wav webp_pipe wtv wv yuv4mpegpipe";
const PLAYLISTS: [&str; 5] = ["concat", "dash", "hls", "imf", "sdp"];
/// A forward step of a broadcast clock beyond this many seconds is a splice, not a pause.
pub const CLOCK_JUMP_S: f64 = 10.0;

#[cfg(ffmpeg_5_0)]
type InputFormat = *const ffi::AVInputFormat;
#[cfg(not(ffmpeg_5_0))]
type InputFormat = *mut ffi::AVInputFormat;

/// Sets FFmpeg up, silenced: what matters of its log reaches the user as an [`Error`].
pub fn start_ffmpeg() {
    static START: Once = Once::new();
    START.call_once(|| {
        av::log::set_level(av::log::Level::Quiet);
        // This only fills the table of error messages, and cannot fail.
        av::init().ok();
    });
}

pub struct Container {
    pub input: Input,
    pub path: PathBuf,
    colours: Vec<Colours>,
}

/// A container's tags for a track's colours, which hold where its pictures have none.
#[derive(Clone, Copy)]
pub struct Colours {
    pub space: color::Space,
    pub transfer: color::TransferCharacteristic,
}

impl Colours {
    fn of(stream: &Stream) -> Self {
        // SAFETY: every stream has parameters.
        let parameters = unsafe { &*(*stream.as_ptr()).codecpar };
        Self { space: parameters.color_space.into(), transfer: parameters.color_trc.into() }
    }
}

impl Container {
    pub fn open(path: &Path) -> Result<Self> {
        Self::open_with(path, 0)
    }

    /// Gives packets as they are stored, which need not be one frame each.
    pub fn open_unparsed(path: &Path) -> Result<Self> {
        Self::open_with(path, ffi::AVFMT_FLAG_NOPARSE | ffi::AVFMT_FLAG_NOFILLIN)
    }

    fn open_with(path: &Path, flags: i32) -> Result<Self> {
        start_ffmpeg();
        let mut io = StreamIo::from_read_seek(open_regular(path)?).context("starting FFmpeg")?;
        let format = probe(path, &mut io)?;
        // SAFETY: `open_input` frees the context when it fails; otherwise `Input` owns it and its `io`.
        let input = unsafe {
            let mut context = ffi::avformat_alloc_context();
            if context.is_null() {
                return Err(Error::failed("out of memory"));
            }
            (*context).pb = io.as_mut_ptr();
            (*context).flags |= ffi::AVFMT_FLAG_CUSTOM_IO | flags;
            (*context).protocol_whitelist = ffi::av_strdup(c"none".as_ptr());
            if ffi::avformat_open_input(&mut context, c"".as_ptr(), format, ptr::null_mut()) < 0 {
                return Err(damaged(path));
            }
            Input::wrap_with_custom_io(context, io)
        };
        let mut container = Self { input, path: path.to_owned(), colours: Vec::new() };
        container.check_declared_sizes()?;
        // Read now, since probing replaces them with the decoder's, even where it has none.
        container.colours = container.input.streams().map(|stream| Colours::of(&stream)).collect();
        container.find_stream_info()?;
        container.check_declared_sizes()?;
        Ok(container)
    }

    /// The track that a player would choose: one marked as default, else the largest picture, else the first.
    pub fn track(&self, kind: media::Type) -> Option<usize> {
        let rank = |stream: &Stream| {
            let preferred = stream.disposition().contains(Disposition::DEFAULT);
            std::cmp::Reverse((stream.frames() != 1, preferred, declared_size(stream).pixels()))
        };
        self.tracks(kind).min_by_key(rank).map(|stream| stream.index())
    }

    pub fn stream(&self, track: usize) -> Result<Stream<'_>> {
        self.input.stream(track).ok_or_else(|| Error::in_file(&self.path, "the file changed while in use"))
    }

    /// `None` for a track that the header does not list.
    pub fn colours(&self, track: usize) -> Option<Colours> {
        self.colours.get(track).copied()
    }

    /// Whether timestamps may jump, as where broadcast streams are joined.
    pub fn clock_may_jump(&self) -> bool {
        // SAFETY: an open input has a format.
        unsafe { (*(*self.input.as_ptr()).iformat).flags & ffi::AVFMT_TS_DISCONT != 0 }
    }

    /// Lets the demuxer pass over every other track's data.
    pub fn keep_only(&mut self, track: usize) {
        for mut stream in self.input.streams_mut().filter(|stream| stream.index() != track) {
            // SAFETY: the stream belongs to the open input.
            unsafe { (*stream.as_mut_ptr()).discard = ffi::AVDiscard::AVDISCARD_ALL };
        }
    }

    /// The next packet of any track. Empty ones are left out, since a decoder takes them for the end.
    pub fn next_packet(&mut self) -> Result<Option<Packet>> {
        loop {
            let mut packet = Packet::empty();
            match packet.read(&mut self.input) {
                Ok(()) if packet.size() > 0 => return Ok(Some(packet)),
                Ok(()) | Err(av::Error::Other { errno: av::error::EAGAIN }) => {}
                Err(av::Error::Eof) => return Ok(None),
                Err(_) => return Err(damaged(&self.path)),
            }
        }
    }

    pub fn next_packet_of(&mut self, track: usize) -> Result<Option<Packet>> {
        loop {
            match self.next_packet()? {
                Some(packet) if packet.stream() != track => {}
                packet => return Ok(packet),
            }
        }
    }

    /// A single-threaded decoder for `track` that will not allocate a picture past the limit.
    pub fn decoder(&self, track: usize) -> Result<av::decoder::Opened> {
        let stream = self.stream(track)?;
        let id = stream.parameters().id();
        let open = || {
            let mut decoder = av::codec::Context::from_parameters(stream.parameters())?.decoder();
            decoder.set_packet_time_base(stream.time_base());
            decoder.open_as_with(av::decoder::find(id), decoder_options())
        };
        open().map_err(|cause| Error::in_file(&self.path, format!("cannot decode {}: {cause}", id.name())))
    }

    fn tracks(&self, kind: media::Type) -> impl Iterator<Item = Stream<'_>> {
        self.input.streams().filter(move |stream| {
            stream.parameters().medium() == kind && !stream.disposition().contains(Disposition::ATTACHED_PIC)
        })
    }

    fn check_declared_sizes(&self) -> Result<()> {
        self.tracks(media::Type::Video)
            .try_for_each(|stream| limits::check_size(&self.path, declared_size(&stream)))
    }

    /// FFmpeg decodes a little here, so the decoders get their limit.
    fn find_stream_info(&mut self) -> Result<()> {
        // SAFETY: there is one dictionary for each stream, and each is taken back and freed.
        let status = unsafe {
            let mut options: Vec<_> = self.input.streams().map(|_| decoder_options().disown()).collect();
            let list = if options.is_empty() { ptr::null_mut() } else { options.as_mut_ptr() };
            let status = ffi::avformat_find_stream_info(self.input.as_mut_ptr(), list);
            options.into_iter().for_each(|dictionary| drop(av::Dictionary::own(dictionary)));
            status
        };
        if status < 0 { Err(damaged(&self.path)) } else { Ok(()) }
    }
}

pub fn damaged(path: &Path) -> Error {
    Error::in_file(path, "the file is truncated or damaged")
}

/// Refuses pipes and devices, which could block for ever and cannot be read twice.
pub fn open_regular(path: &Path) -> Result<File> {
    let metadata = path.metadata().map_err(|cause| Error::in_file(path, cause))?;
    if !metadata.is_file() {
        return Err(Error::in_file(path, "not a regular file"));
    }
    if metadata.len() == 0 {
        return Err(Error::in_file(path, "the file is empty"));
    }
    File::open(path).map_err(|cause| Error::in_file(path, cause))
}

/// Tells the format from the content alone: FFmpeg never sees the name, so it cannot read a meaning into it.
fn probe(path: &Path, io: &mut StreamIo) -> Result<InputFormat> {
    let mut format: InputFormat = ptr::null_mut();
    // SAFETY: `io` is open for reading, and a format that was found is static.
    let names = unsafe {
        match ffi::av_probe_input_buffer2(io.as_mut_ptr(), &mut format, c"".as_ptr(), ptr::null_mut(), 0, 0) {
            0.. => CStr::from_ptr((*format).name).to_string_lossy(),
            _ => "".into(),
        }
    };
    let name = names.split(',').next().unwrap_or_default();
    if SELF_CONTAINED.split(' ').any(|known| known == name) {
        Ok(format)
    } else if PLAYLISTS.contains(&name) {
        Err(Error::in_file(path, "not a video but a playlist, and playlists are not followed"))
    } else {
        Err(Error::in_file(path, "not a video or sound file of a known format"))
    }
}

fn decoder_options() -> av::Dictionary<'static> {
    let mut options = av::Dictionary::new();
    options.set("threads", "1");
    options.set("max_pixels", &Size::square(MAX_SIDE).pixels().to_string());
    options
}

fn declared_size(stream: &Stream) -> Size {
    // SAFETY: every stream has parameters.
    let parameters = unsafe { &*(*stream.as_ptr()).codecpar };
    Size::new(parameters.width.max(0) as u32, parameters.height.max(0) as u32)
}

pub fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::input(format!("a frame cannot be read: {}: {}", path.display(), cause.to_string().trim_end()))
}
