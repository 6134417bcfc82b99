//! Measures what a question asks, and weighs its possible answers.

mod colour;
mod compare;
mod count;
mod hidden;
mod inspect;
mod numbers;
mod order;
mod poll;
mod premise;
mod question;
mod state;
mod timing;
mod views;

pub use compare::{CAMERA, compare};
pub use count::count;
pub use inspect::{Sight, inspect};
pub use numbers::number;
pub use order::locate;
pub use poll::Poll;
pub use question::{Approach, Moment, Query, Question};
pub use state::{Evidence, QuestionState};
pub use timing::HEARING;
