//! One record goes in. Out come the starts and the ends of calls that its structure holds, mapped and not judged.

mod dspy;
pub mod find;
pub mod found;
mod har;
mod n8n;
pub mod part;
mod shape;
mod span;
mod walk;
