//! Drives the real binary. One test program keeps the build short.

mod agent;
mod answers;
mod audit;
mod cases;
mod config;
mod docs;
mod envelopes;
mod exit_codes;
mod formats;
mod guide;
mod incident;
mod incidents;
mod input;
mod lookup;
mod masking;
mod opensearch;
mod opensearch_faults;
mod parsers;
mod playbooks;
mod review;
mod runbook;
mod scale;
mod screen;
mod support;
