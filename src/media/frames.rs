//! Reads frames in any order, ahead of their use, in bounded memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};

use image::RgbImage;

use super::convert::Converter;
use super::decode::Cursor;
use super::resize::{Filter, resize};
use super::video::{Source, Video};
use crate::geometry::Size;
use crate::{Error, Result};

const FRAMES_AHEAD: usize = 2;
/// Going backwards, pictures are decoded forwards in chunks of at most this many pixels and frames.
const CHUNK_PIXELS: usize = 64 << 20;
const CHUNK_FRAMES: usize = 256;

pub struct Frame {
    pub index: usize,
    pub image: RgbImage,
}

/// Frames in the order asked for. An error is the last item; dropping this stops the decoding.
pub struct Frames {
    receiver: Receiver<Result<Frame>>,
    remaining: usize,
    dropped: Arc<AtomicBool>,
}

impl Frames {
    pub(super) fn start(video: Video, frames: Vec<usize>, size: Size) -> Self {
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
            let send = |index, image| sender.send(Ok(Frame { index, image })).map_err(|_| Error::Interrupted);
            if let Err(error) = decode(&video, &frames, size, &check, send) {
                sender.send(Err(error)).ok();
            }
        });
        drop(spawned);
        this
    }
}

impl Iterator for Frames {
    type Item = Result<Frame>;

    fn next(&mut self) -> Option<Result<Frame>> {
        self.remaining = self.remaining.checked_sub(1)?;
        let frame =
            self.receiver.recv().unwrap_or_else(|_| Err(Error::failed("the decoding thread stopped")));
        if frame.is_err() {
            self.remaining = 0;
        }
        Some(frame)
    }
}

impl Drop for Frames {
    fn drop(&mut self) {
        self.dropped.store(true, Ordering::Relaxed);
    }
}

fn decode(
    video: &Video,
    frames: &[usize],
    size: Size,
    check: &dyn Fn() -> Result<()>,
    send: impl Fn(usize, RgbImage) -> Result<()>,
) -> Result<()> {
    if let Some(frame) = frames.iter().find(|&&frame| frame >= video.frame_count()) {
        let last = video.frame_count() - 1;
        return Err(Error::in_file(video.path(), format!("there is no frame {frame}; the last is {last}")));
    }
    match video.source() {
        Source::Folder(folder) => frames.iter().try_for_each(|&frame| {
            check()?;
            let image = folder.read(frame)?;
            send(
                frame,
                if size == folder.size {
                    image
                } else {
                    resize(&image, folder.size.rect(), size, Filter::Bilinear)
                },
            )
        }),
        Source::Movie(movie) => {
            let mut cursor = Cursor::open(movie, video.progress(), check)?;
            let mut converter = Converter::new(movie.shape, size);
            let chunk_frames = (CHUNK_PIXELS / video.size().pixels()).clamp(1, CHUNK_FRAMES);
            for chunk in frames.chunk_by(|this, next| next <= this).flat_map(|run| run.chunks(chunk_frames)) {
                let ascending = BTreeSet::from_iter(chunk).into_iter();
                let pictures: BTreeMap<_, _> =
                    ascending.map(|&frame| Ok((frame, cursor.picture(frame)?))).collect::<Result<_>>()?;
                chunk.iter().try_for_each(|frame| send(*frame, converter.convert(&pictures[frame])?))?;
            }
            Ok(())
        }
    }
}
