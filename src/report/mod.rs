//! Verdicts go in; a worded, masked `Report` with its playbook's advice comes out.

pub mod build;
pub mod mask;
pub mod merge;
pub mod playbook;
pub mod redact;
mod strings;
pub mod words;
pub mod worklist;
