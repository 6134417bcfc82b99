//! Language models behind one trait: the embedded one, any OpenAI-compatible server, and a recording.

mod chat;
mod embedded;
mod replay;
mod server;

pub use chat::{Form, LanguageModel, Message, Part, Picture, Reply, Request, Role, Tokens};
pub use embedded::Embedded;
pub use replay::Replay;
pub use server::{ApiKey, Prices, Server, ServerSettings, json_in};
