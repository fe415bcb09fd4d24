//! The code behind the `triage` command. `docs/architecture.md` is the map.

mod cli;
mod config;
mod evidence;
mod input;
mod inquiry;
mod report;
mod terms;
mod time;

pub use cli::run;
