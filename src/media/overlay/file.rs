//! The movie file that pictures and sound are written to.

use crate::Result;
use ffmpeg_next::format::context::Output;
use ffmpeg_next::{self as av, Packet, ffi};
use std::ffi::CString;
use std::path::Path;
use std::ptr;

/// How a movie is stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Coding {
    /// Takes RGB frames.
    Mp4,
    /// ProRes 4444 in a MOV. Takes RGBA frames.
    ProRes,
}

pub(super) fn writing(path: &Path) -> String {
    format!("writing {}", path.display())
}

/// Unlike the wrapper's own call, this takes any path, and as a path only.
pub(super) fn create_file(path: &Path, coding: Coding) -> anyhow::Result<Output> {
    let url = CString::new([b"file:", path.as_os_str().as_encoded_bytes()].concat())?;
    let checked = |status: i32| if status < 0 { Err(av::Error::from(status)) } else { Ok(()) };
    let mut context = ptr::null_mut();
    // SAFETY: `Output` owns the context from its allocation on, and closes the file if it was opened.
    unsafe {
        checked(ffi::avformat_alloc_output_context2(
            &mut context,
            ptr::null_mut(),
            if coding == Coding::ProRes { c"mov" } else { c"mp4" }.as_ptr(),
            url.as_ptr(),
        ))?;
        let output = Output::wrap(context);
        checked(ffi::avio_open(&raw mut (*context).pb, url.as_ptr(), ffi::AVIO_FLAG_WRITE))?;
        Ok(output)
    }
}

/// Adds a track for an open encoder, and returns its number.
pub(super) fn add_track(output: &mut Output, encoder: &av::codec::Context) -> Result<usize, av::Error> {
    let mut stream = output.add_stream_with(encoder)?;
    stream.set_time_base(encoder.time_base());
    Ok(stream.index())
}

/// Moves the encoder's finished packets into `track`, each after `adjust` has seen it.
pub(super) fn write_packets(
    encoder: &mut av::encoder::Encoder,
    output: &mut Output,
    track: usize,
    mut adjust: impl FnMut(&mut Packet),
) -> Result<(), av::Error> {
    let time_base = output.stream(track).ok_or(av::Error::StreamNotFound)?.time_base();
    loop {
        let mut packet = Packet::empty();
        match encoder.receive_packet(&mut packet) {
            Err(av::Error::Eof | av::Error::Other { errno: av::error::EAGAIN }) => return Ok(()),
            received => received?,
        }
        adjust(&mut packet);
        packet.set_stream(track);
        packet.rescale_ts(encoder.time_base(), time_base);
        packet.write_interleaved(output)?;
    }
}
