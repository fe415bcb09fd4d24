//! Runs a property over a range of seeds, and shrinks and prints what fails.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestError, TestRng, TestRunner};

use super::claims::{Wrong, verdicts};
use super::history::sku;
use super::logs::Logs;
use super::scenario::{Intent, Scenario, scenario};
use super::tamper::{Damage, Disguise, damage, disguise};
use crate::model::report::Report;
use crate::testing::{Files, query};

const QUICK_INCIDENTS: u64 = 100;
const SAVED_OF_EACH_KIND: usize = 30;

/// All that one seed decides.
#[derive(Clone, Debug)]
pub struct Incident {
    pub scenario: Scenario,
    pub damage: Vec<Damage>,
    pub disguise: Disguise,
}

/// One run of `triage`.
pub struct Trial<'a> {
    pub logs: Logs<'a>,
    pub strict: bool,
    pub report: Report,
}

pub struct Failure {
    wrong: Wrong,
    why: String,
    files: Vec<(String, String)>,
}

/// The seeds that failed, by kind.
pub struct Failures(BTreeMap<Wrong, Vec<u64>>);

impl Incident {
    pub fn from_seed(seed: u64) -> Self {
        grow(seed).1.current()
    }
}

impl<'a> Trial<'a> {
    pub fn run(logs: Logs<'a>, strict: bool) -> Self {
        let report = read(&logs).map(|files| files.judge(&query(strict))).unwrap_or_default();
        Self { logs, strict, report }
    }

    /// With `--strict`, and then without.
    pub fn run_both(logs: &Logs<'a>) -> [Self; 2] {
        let files = read(logs);
        [true, false].map(|strict| {
            let report = files.as_ref().map(|files| files.judge(&query(strict))).unwrap_or_default();
            Self { logs: logs.clone(), strict, report }
        })
    }

    pub fn failure(&self, wrong: Wrong, detail: &str) -> Failure {
        let mode = if self.strict { "with --strict" } else { "without --strict" };
        let (ledger, verdicts) = (ledger(&self.logs), verdicts(&self.report).join("\n"));
        let why = format!("{wrong:?}, {mode}: {detail}\n\nLedger:\n{ledger}\nVerdicts:\n{verdicts}\n");
        Failure { wrong, why, files: files(&self.logs) }
    }
}

fn read(logs: &Logs) -> Option<Files> {
    Files::read(&logs.texts(), &logs.scenario.config())
}

impl Failure {
    fn print(&self, property: &str, seed: u64) {
        println!("--- {property}, seed {seed}: {}", self.why);
        for (name, text) in &self.files {
            println!("==> {name} <==\n{text}");
        }
    }

    fn save(&self, property: &str, seed: u64) {
        let Some(out) = out_folder() else { return };
        let folder = out.join(format!("{property}-{:?}-{seed}", self.wrong));
        save(&folder, &self.files);
        save(&folder, &[("WHY".to_owned(), format!("Seed {seed}: {}", self.why))]);
    }
}

impl Failures {
    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    #[track_caller]
    pub fn assert_none(&self) {
        let kinds = self.0.iter().map(|(wrong, seeds)| format!("{wrong:?} in {}, from seed {}", seeds.len(), seeds[0]));
        assert!(self.0.is_empty(), "{}", kinds.collect::<Vec<_>>().join("; "));
    }
}

/// The seeds that the environment names. Otherwise a quick range, and those that once failed.
pub fn seeds() -> Vec<u64> {
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    match (number("SIM_SEED"), number("SIM_INCIDENTS")) {
        (None, None) => (0..QUICK_INCIDENTS).chain(kept_seeds()).collect(),
        (first, count) => (first.unwrap_or(0)..).take(count.unwrap_or(1) as usize).collect(),
    }
}

/// The seeds that once broke a property.
pub fn kept_seeds() -> impl Iterator<Item = u64> {
    let text =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/simulator/seeds.txt")).expect("seeds.txt");
    let lines = text.lines().filter(|line| !line.starts_with('#'));
    let seeds: Vec<u64> = lines.flat_map(str::split_whitespace).map(|seed| seed.parse().expect("a seed")).collect();
    seeds.into_iter()
}

pub fn out_folder() -> Option<PathBuf> {
    env::var_os("SIM_OUT").map(PathBuf::from)
}

/// Goes on after a failure, so that a long run still ends with its figures.
pub fn check(name: &str, property: impl Fn(&Incident) -> Result<(), Failure>) -> Failures {
    let mut failures = BTreeMap::<_, Vec<_>>::new();
    for seed in seeds() {
        let Err(failure) = property(&Incident::from_seed(seed)) else { continue };
        let seeds = failures.entry(failure.wrong).or_default();
        seeds.push(seed);
        if seeds.len() == 1 {
            let smallest = shrink(seed, failure, &property);
            smallest.print(name, seed);
            smallest.save(name, seed);
        } else if seeds.len() <= SAVED_OF_EACH_KIND {
            failure.save(name, seed);
        }
    }
    Failures(failures)
}

fn grow(seed: u64) -> (TestRunner, impl ValueTree<Value = Incident>) {
    let config = Config { failure_persistence: None, ..Config::default() };
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4));
    let mut runner = TestRunner::new_with_rng(config, rng);
    let incidents = (scenario(), damage(), disguise());
    let incidents = incidents.prop_map(|(scenario, damage, disguise)| Incident { scenario, damage, disguise });
    let tree = incidents.new_tree(&mut runner).expect("no strategy rejects a value");
    (runner, tree)
}

fn shrink(seed: u64, failure: Failure, property: impl Fn(&Incident) -> Result<(), Failure>) -> Failure {
    let (mut runner, tree) = grow(seed);
    let fails_alike = |incident: Incident| match property(&incident) {
        Err(other) if other.wrong == failure.wrong => Err(TestCaseError::fail("still fails")),
        _ => Ok(()),
    };
    match runner.run_one(tree, fails_alike) {
        Err(TestError::Fail(_, smallest)) => property(&smallest).err().unwrap_or(failure),
        _ => failure,
    }
}

/// The logs and the config, by file name.
pub fn files(logs: &Logs) -> Vec<(String, String)> {
    let mut files = logs.texts();
    files.push(("triage.toml".to_owned(), logs.scenario.config()));
    files
}

pub fn ledger(logs: &Logs) -> String {
    let row = |(id, intent): (usize, &Intent)| {
        let receipts: Vec<_> = logs.history.effects(id).map(|record| &record.receipt).collect();
        format!("{} {}: {receipts:?} after {:?}\n", intent.tool.name(), sku(id), intent.faults)
    };
    logs.scenario.intents.iter().enumerate().map(row).collect()
}

pub fn save(folder: &Path, files: &[(String, String)]) {
    fs::create_dir_all(folder).expect("a writable SIM_OUT");
    for (name, text) in files {
        fs::write(folder.join(name), text).expect("a writable SIM_OUT");
    }
}
