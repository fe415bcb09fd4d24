//! The code behind the `triage` command. `docs/architecture.md` is the map.

mod account;
mod audit;
mod cli;
mod config;
mod correlate;
mod event;
mod evidence;
// Tests compile it too, so that it keeps up with the rest.
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod http;
mod input;
mod inquiry;
mod lookup;
mod mask;
mod opensearch;
mod parse;
mod playbook;
mod progress;
mod redact;
mod render;
mod report;
mod review;
mod sieve;
mod terms;
#[cfg(test)]
mod testing;
mod text;
mod time;
mod verdict;
mod workers;

pub use cli::run;

#[cfg(test)]
#[path = "../tests/pinned/mod.rs"]
mod pinned;
#[cfg(test)]
#[path = "../tests/simulator/mod.rs"]
mod simulator;
