//! Language models behind one trait: the embedded one, any OpenAI-compatible server, a caller's own, and a recording.

mod budget;
mod chat;
mod client;
mod embedded;
mod own;
mod planner;
mod replay;
mod server;

pub use budget::Budget;
pub use chat::{Content, Form, Model, Prompt, Response, Role, Turn, jpeg};
pub use client::{ATTEMPTS, ModelClient, schema_of};
pub use embedded::Embedded;
pub use own::Own;
pub use planner::{PlannerModel, Reading, Text};
pub use replay::Replay;
#[cfg(test)]
pub use server::read_response;
pub use server::{
    ApiKey, LocalServer, Prices, RECOMMENDED, Server, ServerSettings, json_in, points_in_pixels,
};
