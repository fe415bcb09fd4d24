//! One file for each subcommand.

pub mod audit;
pub mod demo;
pub mod init;
pub mod note;
pub mod parsers;
pub mod reference;
pub mod triage;
