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
pub mod runner;
mod scenario;
mod tamper;
mod world;

/// The logs, as names and texts, and the config of one seed's incident.
pub fn texts(seed: u64, is_damaged: bool) -> (Vec<(String, String)>, String) {
    let runner::Incident { scenario, damage, .. } = runner::Incident::from_seed(seed);
    let history = world::play(&scenario);
    let mut logs = logs::Logs::write(&scenario, &history);
    damage.iter().filter(|_| is_damaged).for_each(|damage| damage.inflict(&mut logs));
    (logs.texts(), scenario.config())
}
