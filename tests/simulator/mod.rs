//! Plays seeded incidents through a client, a server, a proxy and a supplier, and holds each verdict to the
//! supplier's ledger. It shares nothing with the verdict but the report's types. `docs/guarantee.md` says how to run it.
//!
//! A [`scenario`] is played by the [`world`] into a [`history`]. A [`layout`] words its lines, [`logs`] gathers them
//! into files, and [`tamper`] damages or disguises those. The [`oracle`] knows what the remaining lines show, and
//! [`claims`] compares a report with the ledger, setting [`look_alikes`] apart. The tests are in [`ledger`],
//! [`changes`] and [`busy`].

mod busy;
mod changes;
mod claims;
mod generate;
mod history;
mod layout;
mod ledger;
mod logs;
mod look_alikes;
mod oracle;
mod runner;
mod scenario;
mod tamper;
mod world;
