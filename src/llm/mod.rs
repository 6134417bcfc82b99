//! Language models behind one trait: the embedded one, any OpenAI-compatible server, a caller's own, and a recording.

mod chat;
mod embedded;
pub mod own;
mod replay;
mod server;

pub use chat::{Form, LanguageModel, Message, Part, Picture, Reply, Request, Role, Tokens};
pub use embedded::Embedded;
pub use replay::Replay;
#[cfg(test)]
pub use server::read_response;
pub use server::{ApiKey, Prices, Server, ServerSettings, jpeg, json_in};
