//! Reads frames in any order, ahead of their use, in bounded memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};

use image::{DynamicImage, RgbImage};

use super::convert::Quality;
use super::image_file::is_deep;
use super::resize::{Filter, resize};
use super::video::Video;
use crate::geometry::Size;
use crate::ids::FrameIndex;
use crate::{Error, Result};
use image::RgbaImage;

const FRAMES_AHEAD: usize = 2;

pub struct Frame<I = RgbImage> {
    pub index: usize,
    pub image: I,
}

/// Frames in the order asked for. An error is the last item; dropping this stops the decoding.
pub struct Frames<I = RgbImage> {
    receiver: Receiver<Result<Frame<I>>>,
    remaining: usize,
    dropped: Arc<AtomicBool>,
}

impl Frames {
    pub(super) fn start(video: Video, frames: Vec<FrameIndex>, size: Size) -> Self {
        Self::with_quality(video, frames, size, Quality::Fast)
    }
}

impl<I: From<DynamicImage> + Send + 'static> Frames<I> {
    pub(super) fn with_quality(video: Video, frames: Vec<FrameIndex>, size: Size, quality: Quality) -> Self {
        let (sender, receiver) = sync_channel(FRAMES_AHEAD);
        let this = Self { receiver, remaining: frames.len(), dropped: Arc::default() };
        let dropped = Arc::clone(&this.dropped);
        // A thread that cannot start drops its sender, which `next` reports.
        let spawned = std::thread::Builder::new().name("decode".into()).spawn(move || {
            let check = || {
                if dropped.load(Ordering::Relaxed) {
                    Err(Error::Interrupted)
                } else {
                    video.progress().check()
                }
            };
            let send = |index, image| {
                sender.send(Ok(Frame { index, image: I::from(image) })).map_err(|_| Error::Interrupted)
            };
            if let Err(error) = decode(&video, &frames, (size, quality), &check, send) {
                sender.send(Err(error)).ok();
            }
        });
        drop(spawned);
        this
    }
}

impl<I> Iterator for Frames<I> {
    type Item = Result<Frame<I>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.remaining = self.remaining.checked_sub(1)?;
        let frame =
            self.receiver.recv().unwrap_or_else(|_| Err(Error::failed("the decoding thread stopped")));
        if frame.is_err() {
            self.remaining = 0;
        }
        Some(frame)
    }
}

impl<I> Drop for Frames<I> {
    fn drop(&mut self) {
        self.dropped.store(true, Ordering::Relaxed);
    }
}

fn decode(
    video: &Video,
    frames: &[FrameIndex],
    (size, quality): (Size, Quality),
    check: &dyn Fn() -> Result<()>,
    send: impl Fn(usize, DynamicImage) -> Result<()>,
) -> Result<()> {
    if let Some(frame) = frames.iter().find(|&&frame| frame >= video.frame_count()) {
        let last = video.frame_count() - 1;
        return Err(Error::in_file(video.path(), format!("there is no frame {frame}; the last is {last}")));
    }
    for (&frame, image) in
        frames.iter().zip(video.source().decode(frames, (size, quality), video.progress(), check)?)
    {
        let mut image = image?;
        if let Some(levels) = video.levels().filter(|_| is_deep(image.color())) {
            image = levels.apply(image).into();
        }
        if (image.width(), image.height()) != (size.width, size.height) {
            image = resize(&image.into_rgb8(), video.size().rect(), size, Filter::Bilinear).into();
        }
        send(frame, image)?;
    }
    Ok(())
}

impl Video {
    /// Decodes `frames` on another thread, in exactly that order.
    pub fn read(&self, frames: Vec<FrameIndex>) -> Frames {
        Frames::start(self.clone(), frames, self.size())
    }

    /// Like [`read`](Self::read), but with the source's transparency and exactly rounded colours, which is slower.
    pub fn read_exact(&self, frames: Vec<FrameIndex>) -> Frames<RgbaImage> {
        Frames::with_quality(self.clone(), frames, self.size(), Quality::Exact)
    }
}
