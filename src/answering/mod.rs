//! Measures what a question asks, and weighs its possible answers.

mod compare;
mod count;
mod inspect;
mod order;
mod poll;
mod question;
mod state;

pub use compare::compare;
pub use count::count;
pub use inspect::inspect;
pub use order::locate;
pub use poll::Poll;
pub use question::{Approach, Query, Question};
pub use state::{Evidence, QuestionState};
