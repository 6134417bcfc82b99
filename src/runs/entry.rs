//! One item of a run, before it is done.

use crate::tasks::{Job, Request};

/// One task on one video.
pub struct Entry {
    /// Unique in the run, and safe as one folder's name.
    pub id: String,
    /// Entries with the same video are done one after another, by one shard.
    pub video: String,
    pub request: Request,
    /// Its folder and outputs are the run's to set.
    pub job: Job,
}
