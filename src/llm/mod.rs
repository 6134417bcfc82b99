//! Language models behind one trait: the embedded one, any OpenAI-compatible server, and a recording.

mod chat;

pub use chat::{Form, LanguageModel, Message, Part, Picture, Reply, Request, Role, Tokens};
