//! Answers as reductions over picks and their spans. A fitted weighing joins what bears on the same choices.

mod claims;
mod count;
mod describe;
mod hidden;
mod inspect;
mod numbers;
mod order;
mod poll;
mod question;
mod state;
mod timing;
mod views;
mod weights;

pub use count::count;
pub use describe::describe;
pub use inspect::{View, inspect};
pub use poll::Poll;
pub use question::{Counted, Evidence, Question};
pub use state::QuestionState;
pub use timing::locate;
pub use weights::Weights;
