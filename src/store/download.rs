//! Downloading a known file, carrying on from wherever an earlier try stopped.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::anyhow;

use super::atomic::install;
use super::http::{Fault, host};
use super::{FileContext, Fingerprint, Http, Request, beside, remove};
use crate::progress::{Progress, Unit};
use crate::{Error, Result};

/// Replaces `path` with the wanted file, once all of it has arrived and its hash is right.
///
/// The caller holds a lock that covers `path`.
pub fn download(
    http: &Http,
    request: &Request,
    wanted: &Fingerprint,
    path: &Path,
    label: &str,
    progress: &Progress,
) -> Result<()> {
    let part = beside(path, "part");
    let mut transfer =
        Transfer { http, request, part: &part, size: wanted.size, label, progress, furthest: 0 };
    // Bytes left by an earlier run may be the damaged ones, which earns a second go without them.
    for _ in 0..=usize::from(part.exists()) {
        transfer.furthest = 0;
        http.retry(progress, |advanced| transfer.resume(advanced))?;
        if wanted.matches(&part, label, progress)? {
            return install(&part, path);
        }
        remove(&part)?;
    }
    Err(Error::failed(format!("{} sent a file with the wrong sha256", host(&request.url))))
}

struct Transfer<'a> {
    http: &'a Http,
    request: &'a Request,
    part: &'a Path,
    size: u64,
    label: &'a str,
    progress: &'a Progress,
    furthest: u64,
}

impl Transfer<'_> {
    fn resume(&mut self, advanced: &mut bool) -> Result<(), Fault> {
        let Self { part, size, progress, .. } = *self;
        let mut file = File::options().create(true).truncate(false).write(true).open(part).writing(part)?;
        let mut have = file.seek(SeekFrom::End(0)).writing(part)?;
        if have >= size {
            return Ok(());
        }
        let reply = self.http.get(self.request, have, progress)?;
        if !reply.resumed {
            file.set_len(0).and_then(|()| file.rewind()).writing(part)?;
            have = 0;
        }
        let mut stage = progress.stage(format!("fetching {}", self.label), Unit::Bytes, size);
        stage.advance(have)?;
        while have < size {
            let Some(chunk) = reply.next_chunk(progress)? else {
                let host = host(&self.request.url);
                return Err(Fault::Passing(anyhow!("{host} sent only {have} of {size} bytes")));
            };
            file.write_all(&chunk).writing(part)?;
            have += chunk.len() as u64;
            *advanced |= have > self.furthest;
            self.furthest = self.furthest.max(have);
            stage.advance(chunk.len() as u64)?;
        }
        Ok(())
    }
}
