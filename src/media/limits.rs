//! The largest input that is accepted.

use std::path::Path;

use crate::geometry::Size;
use crate::{Error, Result};

pub const MAX_SIDE: u32 = 8192;
const MAX_HOURS: f64 = 24.0;

pub fn check_size(path: &Path, size: Size) -> Result<()> {
    if size.width.max(size.height) > MAX_SIDE {
        let cause = format!("the picture is too large: {size}, and the limit is {MAX_SIDE} pixels a side");
        return Err(Error::in_file(path, cause));
    }
    Ok(())
}

pub fn check_duration(path: &Path, seconds: f64) -> Result<()> {
    let hours = seconds / 3600.0;
    if hours > MAX_HOURS {
        return Err(Error::in_file(
            path,
            format!("too long: {hours:.1} hours, and the limit is {MAX_HOURS}"),
        ));
    }
    Ok(())
}
