//! What `triage` promises against the ledger, and checks that the simulator can tell when it breaks that promise.

use std::collections::{BTreeMap, BTreeSet};

use super::claims::{Condition, Examiner, Wrong};
use super::history::State;
use super::logs::Logs;
use super::look_alikes::LookAlike;
use super::oracle::Oracle;
use super::runner::{self, Failure, Incident, Trial, check, seeds, seeds_and_kept};
use super::scenario::Scenario;
use super::world::play;
use crate::model::codes::Effect;

const QUICK: u64 = 50;

#[test]
fn whole_logs_get_no_verdict_against_the_ledger() {
    check_closures("whole", Condition::Whole);
}

#[test]
fn damaged_logs_close_no_write_wrongly() {
    check_closures("damaged", Condition::Damaged);
}

#[test]
fn effects_that_the_logs_determine_are_stated_exactly() {
    let (seeds, mut determined, mut missed) = (seeds(QUICK), 0, 0);
    for &seed in &seeds {
        let (count, misses) = inexact_effects(&Incident::from_seed(seed).scenario);
        determined += count;
        missed += misses.len();
    }
    let share = 100.0 * (determined - missed) as f64 / determined.max(1) as f64;
    println!("every hop's log: {} incidents, {determined} determined effects, {share:.2}% exact", seeds.len());
    if missed * 100 > determined || runner::out_folder().is_some() {
        let property = |incident: &Incident| inexact_effects(&incident.scenario).1.pop().map_or(Ok(()), Err);
        let failures = check("exact", &seeds, property, drop);
        assert!(missed * 100 <= determined, "{} incidents have an inexact effect", failures.count());
    }
}

#[test]
fn what_the_oracle_calls_determined_is_what_the_ledger_holds() {
    for seed in seeds(QUICK) {
        let scenario = Incident::from_seed(seed).scenario.fully_logged();
        let history = play(&scenario);
        let oracle = Oracle::new(&Logs::write(&scenario, &history));
        for (id, _) in scenario.intents.iter().enumerate().filter(|(_, intent)| intent.tool.writes()) {
            // A record that is voided after its last line stood when that line was written.
            let stood = history.records(id).filter(|it| it.state == State::Stands || !oracle.shows_state(it));
            let truth = [Effect::NotExecuted, Effect::Executed, Effect::Duplicated][stood.count().min(2)];
            assert!(oracle.determined(id).is_none_or(|effect| effect == truth), "seed {seed}, intent {id}");
        }
    }
}

#[test]
fn false_verdicts_are_caught() {
    let mut caught = BTreeSet::new();
    for seed in 0..12 {
        let scenario = Incident::from_seed(seed).scenario;
        let history = play(&scenario);
        let Trial { logs, mut report } = Trial::run(Logs::write(&scenario, &history));
        let mut examine = |report: &_| {
            let found = Examiner::new(&logs, report).contradictions(Condition::Damaged);
            caught.extend(found.iter().filter(|it| it.look_alike.is_none()).map(|it| it.wrong));
        };
        for effect in [Effect::NotExecuted, Effect::Unknown, Effect::Executed, Effect::Duplicated] {
            for action in &mut report.actions {
                (action.effect, action.safe_to_retry) = (effect, effect == Effect::Unknown);
                action.reverse.clone_from(&action.receipts);
            }
            examine(&report);
        }
        (report.actions, report.unread) = Default::default();
        examine(&report);
    }
    let closures = [
        Wrong::DeniedEffect,
        Wrong::UnsafeRetry,
        Wrong::MissedDuplicate,
        Wrong::InventedEffect,
        Wrong::FalseReversal,
        Wrong::LeftOut,
    ];
    assert_eq!(caught, closures.into());
}

#[test]
#[ignore = "writes the files of SIM_SEED to SIM_OUT"]
fn write_one_incident() {
    let seed = seeds(1)[0];
    let scenario = Incident::from_seed(seed).scenario;
    let history = play(&scenario);
    let logs = Logs::write(&scenario, &history);
    let folder = runner::out_folder().expect("SIM_OUT names a folder").join(format!("seed-{seed}"));
    runner::save(&folder, &runner::files(&logs));
    println!("{}:\n{}", folder.display(), runner::ledger(&logs));
}

fn check_closures(name: &str, condition: Condition) {
    let property = |Incident { scenario, damage, .. }: &Incident| {
        let history = play(scenario);
        let mut logs = Logs::write(scenario, &history);
        damage.iter().filter(|_| condition == Condition::Damaged).for_each(|damage| damage.inflict(&mut logs));
        agrees_with_ledger(&Trial::run(logs), condition)
    };
    let (seeds, mut look_alikes) = (seeds_and_kept(QUICK), BTreeMap::<_, usize>::new());
    let failures =
        check(name, &seeds, property, |kind| kind.into_iter().for_each(|it| *look_alikes.entry(it).or_default() += 1));
    println!(
        "{name} logs: {} incidents, {} wrong, and these look-alikes: {look_alikes:?}",
        seeds.len(),
        failures.count()
    );
    failures.assert_none();
}

/// Gives the rarest kind of look-alike, if it agrees only as one.
pub fn agrees_with_ledger(trial: &Trial<'_>, condition: Condition) -> Result<Option<LookAlike>, Failure> {
    let found = Examiner::new(&trial.logs, &trial.report).contradictions(condition);
    match found.iter().filter(|it| it.look_alike.is_none()).min_by_key(|it| it.wrong) {
        Some(first) => Err(trial.failure(first.wrong, &format!("the verdict on intent {}", first.intent))),
        None => Ok(found.iter().filter_map(|it| it.look_alike).max()),
    }
}

/// How many effects the fully logged incident determines, and a failure for each that is stated otherwise.
fn inexact_effects(scenario: &Scenario) -> (usize, Vec<Failure>) {
    let scenario = scenario.clone().fully_logged();
    let history = play(&scenario);
    let trial = Trial::run(Logs::write(&scenario, &history));
    let effects: Vec<_> = Examiner::new(&trial.logs, &trial.report).determined_effects().collect();
    let misses = (effects.iter())
        .filter(|(_, effect, stated)| *stated != [*effect])
        .map(|(intent, effect, _)| trial.failure(Wrong::Inexact, &format!("the logs show intent {intent} {effect}")));
    (effects.len(), misses.collect())
}
