//! What every other folder uses, and that knows nothing of tool calls.

pub mod encoding;
pub mod http;
pub mod id;
pub mod memo;
pub mod memory;
pub mod money;
pub mod progress;
pub mod secrets;
pub mod text;
pub mod threads;
pub mod time;
