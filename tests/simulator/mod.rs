//! Plays seeded incidents through a client, a server, a proxy and a supplier, and holds each verdict to the
//! supplier's ledger. It shares nothing with the verdict but the report's types.
//!
//! A [`scenario`] is played by the [`world`] into a [`history`]. A [`layout`] words its lines, [`logs`] gathers them
//! into files, and [`tamper`] damages or disguises those. The [`oracle`] knows what the remaining lines show, and
//! which losses leave [`look_alikes`].
//!
//! ```sh
//! cargo test --lib simulator
//! SIM_INCIDENTS=100000 cargo test --release --lib simulator -- --nocapture
//! SIM_SEED=42 SIM_OUT=out cargo test --lib simulator -- --include-ignored
//! ```
//!
//! `SIM_SEED` is the first seed. `SIM_OUT` gets the files of the first seed, and of the first failures of each kind.
//! `SIM_SEVERE=1` fails on look-alikes too.

mod claims;
mod history;
mod layout;
mod logs;
mod look_alikes;
mod oracle;
mod properties;
mod runner;
mod scenario;
mod tamper;
mod world;
