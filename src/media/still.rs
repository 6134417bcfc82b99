//! One frame of a video, asked for by a user's own number.

use super::{Frame, Video};
use crate::ids::FrameIndex;
use crate::{Error, Result};

impl Video {
    pub fn still(&self, frame: FrameIndex) -> Result<Frame> {
        let last = self.frame_count() - 1;
        if frame > last {
            return Err(Error::input(format!("there is no frame {frame}; the last is {last}")));
        }
        self.read(vec![frame]).next().ok_or_else(|| Error::failed("no frame was decoded"))?
    }
}
