//! Language models behind one trait: the embedded one, any OpenAI-compatible server, and a recording.

mod chat;
mod server;

pub use chat::{Form, LanguageModel, Message, Part, Picture, Reply, Request, Role, Tokens};
pub use server::{ApiKey, Prices, Server, ServerSettings, json_in};
