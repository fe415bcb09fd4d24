//! The code behind the `triage` command. `docs/architecture.md` is the map.

mod audit;
mod base;
mod cli;
mod config;
mod correlate;
// Tests compile it too, so that it keeps up with the rest.
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod index;
mod input;
mod journal;
mod model;
mod output;
mod parse;
mod pipeline;
mod remote;
mod report;
#[cfg(test)]
mod testing;
mod verdict;

pub use cli::run;

#[cfg(test)]
#[path = "../tests/simulator/mod.rs"]
mod simulator;
