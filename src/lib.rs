//! The code behind the `triage` command. `docs/architecture.md` is the map.

mod audit;
mod cli;
mod config;
mod event;
mod evidence;
mod http;
mod input;
mod inquiry;
mod lookup;
mod mask;
mod opensearch;
mod playbook;
mod redact;
mod parse;
mod render;
mod report;
mod review;
mod terms;
mod text;
mod time;

pub use cli::run;
