//! Runs a property over a range of seeds, and shrinks and prints what fails.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngAlgorithm, TestError, TestRng, TestRunner};

use super::claims::{Wrong, verdicts};
use super::generate::scenario;
use super::history::reference;
use super::logs::Logs;
use super::scenario::{Intent, Scenario};
use super::tamper::{Damage, Disguise, damage, disguise};
use crate::model::report::{ActionReport, AttemptReport, Report};
use crate::testing::{Files, query};

const SAVED_OF_EACH_KIND: usize = 50;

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
    /// With default settings.
    pub fn run(logs: Logs<'a>) -> Self {
        Self::run_as(logs, false)
    }

    pub fn run_as(logs: Logs<'a>, strict: bool) -> Self {
        let files = Files::read(&logs.texts(), &logs.scenario.config()).expect("some line is left");
        Self { report: files.judge(&query(strict)), logs }
    }

    pub fn failure(&self, wrong: Wrong, detail: &str) -> Failure {
        let (ledger, verdicts) = (ledger(&self.logs), verdicts(&self.report).join("\n"));
        let why = format!("{wrong:?}: {detail}\n\nLedger:\n{ledger}\nVerdicts:\n{verdicts}\n");
        let mut files = files(&self.logs);
        files.push(("ATTEMPTS".to_owned(), self.report.actions.iter().map(attempts).collect()));
        Failure { wrong, why, files }
    }
}

impl Failure {
    fn print(&self, property: &str, seed: u64) {
        println!("--- {property}, seed {seed}: {}", self.why);
        for (name, text) in &self.files {
            println!("==> {name} <==\n{text}");
        }
    }

    fn save(&self, out: &Path, property: &str, seed: u64) {
        let folder =
            out.join(format!("{property}-{}-{seed}", format!("{:?}", self.wrong).replace(['(', ')', '"'], "")));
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
        let kind = |(wrong, seeds): (&Wrong, &Vec<u64>)| {
            format!("{wrong:?} in {}, as in seeds {:?}", seeds.len(), &seeds[..seeds.len().min(SAVED_OF_EACH_KIND)])
        };
        assert!(self.0.is_empty(), "{}", self.0.iter().map(kind).collect::<Vec<_>>().join("\n"));
    }
}

/// The seeds that the environment names. Otherwise the first `quick`.
pub fn seeds(quick: u64) -> Vec<u64> {
    let number = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    match (number("SIM_SEED"), number("SIM_INCIDENTS")) {
        (None, None) => (0..quick).collect(),
        (first, count) => (first.unwrap_or(0)..).take(count.unwrap_or(1) as usize).collect(),
    }
}

/// [`seeds`], and in a quick run also those that once failed.
pub fn seeds_and_kept(quick: u64) -> Vec<u64> {
    let is_quick = env::var_os("SIM_SEED").or(env::var_os("SIM_INCIDENTS")).is_none();
    let lines = include_str!("seeds.txt").lines().filter(|line| is_quick && !line.starts_with('#'));
    let kept = lines.flat_map(str::split_whitespace).map(|seed| seed.parse::<u64>().expect("a seed"));
    seeds(quick).into_iter().chain(kept).collect()
}

pub fn out_folder() -> Option<PathBuf> {
    env::var_os("SIM_OUT").map(PathBuf::from)
}

/// Goes on after a failure, so that a long run still ends with its figures. `tally` gets what each seed gave.
pub fn check<T>(
    name: &str,
    seeds: &[u64],
    property: impl Fn(&Incident) -> Result<T, Failure>,
    mut tally: impl FnMut(T),
) -> Failures {
    let (mut failures, out) = (BTreeMap::<_, Vec<_>>::new(), out_folder());
    for &seed in seeds {
        let Err(failure) = property(&Incident::from_seed(seed)).map(&mut tally) else { continue };
        let seeds = failures.entry(failure.wrong).or_default();
        seeds.push(seed);
        match &out {
            Some(out) if seeds.len() <= SAVED_OF_EACH_KIND => shrink(seed, failure, &property).save(out, name, seed),
            None if seeds.len() == 1 => shrink(seed, failure, &property).print(name, seed),
            _ => {}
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

fn shrink<T>(seed: u64, failure: Failure, property: impl Fn(&Incident) -> Result<T, Failure>) -> Failure {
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

/// Each attempt's fate, and the lines that it cites.
fn attempts(action: &ActionReport) -> String {
    let row = |attempt: &AttemptReport| {
        let lines: Vec<String> = attempt.evidence.iter().map(ToString::to_string).collect();
        format!("  {} {:?} {}\n", attempt.fate, attempt.receipt, lines.join(" "))
    };
    format!("{} {}\n{}", action.tool, action.effect, action.attempts.iter().map(row).collect::<String>())
}

/// The logs and the config, by file name.
pub fn files(logs: &Logs) -> Vec<(String, String)> {
    let mut files = logs.texts();
    files.push(("triage.toml".to_owned(), logs.scenario.config()));
    files
}

pub fn ledger(logs: &Logs) -> String {
    let row = |(id, intent): (usize, &Intent)| {
        let records = logs.history.records(id).map(|record| format!("{} {:?}", record.receipt, record.state));
        let (tool, sku, records) = (intent.tool.name(), logs.scenario.sku(id), records.collect::<Vec<_>>());
        format!("{id}. {tool} {sku} {}: {records:?} after {:?}\n", reference(id), intent.faults)
    };
    logs.scenario.intents.iter().enumerate().map(row).collect()
}

pub fn save(folder: &Path, files: &[(String, String)]) {
    fs::create_dir_all(folder).expect("a writable SIM_OUT");
    for (name, text) in files {
        fs::write(folder.join(name), text).expect("a writable SIM_OUT");
    }
}
