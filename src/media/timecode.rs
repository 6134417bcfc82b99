//! The SMPTE timecode at which a movie starts, by which editors line it up with others.

use std::ffi::{CStr, CString};
use std::ptr;

use ffmpeg_next::{Rational, ffi};

use super::container::Container;

pub struct Timecode(ffi::AVTimecode);

impl Timecode {
    /// Containers keep it with the video track, with the whole file or in a track of its own.
    pub fn of(container: &Container, track: usize) -> Option<Self> {
        let (input, video) = (&container.input, container.stream(track).ok()?);
        let stated = |tags: ffmpeg_next::DictionaryRef| CString::new(tags.get("timecode")?).ok();
        let text = stated(video.metadata())
            .or_else(|| stated(input.metadata()))
            .or_else(|| input.streams().find_map(|stream| stated(stream.metadata())))?;
        let rate = [video.rate(), video.avg_frame_rate()]
            .into_iter()
            .find(|&rate| (1.0..1000.0).contains(&f64::from(rate)))?;
        // SAFETY: the structure holds only numbers, and the text outlives the call.
        unsafe {
            let mut timecode = std::mem::zeroed();
            let status = ffi::av_timecode_init_from_string(
                &raw mut timecode,
                rate.into(),
                text.as_ptr(),
                ptr::null_mut(),
            );
            (status >= 0).then_some(Self(timecode))
        }
    }

    pub fn rate(&self) -> Rational {
        self.0.rate.into()
    }

    /// As text, `time_s` after the first frame.
    pub fn at(&self, time_s: f64) -> String {
        let (frames, mut text) =
            ((time_s * f64::from(self.rate())).round() as i32, [0; ffi::AV_TIMECODE_STR_SIZE as usize]);
        // SAFETY: the buffer has the size that the call needs, and is left with a terminated string.
        unsafe { CStr::from_ptr(ffi::av_timecode_make_string(&raw const self.0, text.as_mut_ptr(), frames)) }
            .to_string_lossy()
            .into_owned()
    }
}
