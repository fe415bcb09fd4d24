//! The ways to reach a supplier. Each takes a search and a place in its pages, and gives one reply as JSON.

mod command;
pub mod connection;
mod headers;
mod http;
mod mcp;
mod pace;
pub mod reply;
mod text;
