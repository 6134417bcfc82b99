mod challenges;
mod keeping;
mod layouts;
mod lists;
mod review;
mod runs;

use std::fs;

use serde_json::{Value, json};

use super::score;
use crate::Result;
use crate::datasets::Dataset;
use crate::datasets::tests::{Case, assert_refused, copy, corner};
use crate::geometry::{Rle, Size};
use crate::progress::Progress;
