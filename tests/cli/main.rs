//! Drives the real binary. One test program keeps the build short.

mod answers;
mod config;
mod exit_codes;
mod formats;
mod guide;
mod incidents;
mod lookup;
mod masking;
mod playbooks;
mod runbook;
mod screen;
mod support;
