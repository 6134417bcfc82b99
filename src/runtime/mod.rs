//! runtime

pub mod fetch;
