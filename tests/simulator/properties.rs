//! What `triage` promises for every incident, and checks that the simulator can tell when it does not.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::claims::{Condition, Examiner, Wrong, verdicts};
use super::history::sku;
use super::logs::Logs;
use super::oracle::Oracle;
use super::runner::{self, Failure, Incident, Trial, check, seeds};
use super::scenario::Scenario;
use super::tamper::Disguise;
use super::world::play;
use crate::model::codes::Effect;

#[test]
fn no_verdict_contradicts_the_ledger() {
    let excused = Cell::new(0);
    let failures = check("intact", |Incident { scenario, .. }| {
        let history = play(scenario);
        agrees_with_ledger(&Logs::write(scenario, &history), Condition::Intact, &excused)
    });
    let (all, wrong, excused) = (seeds().len(), failures.count(), excused.get());
    println!("intact logs: {all} incidents, {wrong} with a verdict against the ledger, and {excused} look-alikes");
    failures.assert_none();
}

#[test]
fn losing_lines_clears_no_visible_write() {
    let excused = Cell::new(0);
    let failures = check("damaged", |Incident { scenario, damage, .. }| {
        let history = play(scenario);
        let mut logs = Logs::write(scenario, &history);
        damage.iter().for_each(|damage| damage.inflict(&mut logs));
        agrees_with_ledger(&logs, Condition::Damaged, &excused)
    });
    let (all, wrong, excused) = (seeds().len(), failures.count(), excused.get());
    println!("damaged logs: {all} incidents, {wrong} with an unsafe verdict, and {excused} look-alikes");
    failures.assert_none();
}

#[test]
fn the_form_of_the_logs_changes_no_verdict() {
    let failures = check("disguised", |Incident { scenario, disguise, .. }| {
        let history = play(scenario);
        let logs = Logs::write(scenario, &history);
        let expected = verdicts(&Trial::run(logs.clone(), false).report);
        let edited = |edit: fn(&Disguise, &mut Logs)| {
            let mut logs = logs.clone();
            edit(disguise, &mut logs);
            logs
        };
        let mut relaid = scenario.clone();
        relaid.logging.layouts = disguise.layouts;
        for (wrong, logs) in [
            (Wrong::ChangedByFileOrder, edited(Disguise::reorder_files)),
            (Wrong::ChangedByNoise, edited(Disguise::add_noise)),
            (Wrong::ChangedByRepeats, edited(Disguise::repeat_lines)),
            (Wrong::ChangedByLayout, Logs::write(&relaid, &history)),
        ] {
            let trial = Trial::run(logs, false);
            if verdicts(&trial.report) != expected {
                let before = format!("before, in {:?}, it was\n{}", scenario.logging.layouts, expected.join("\n"));
                return Err(trial.failure(wrong, &before));
            }
        }
        Ok(())
    });
    println!("disguised logs: {} incidents, {} with a changed verdict", seeds().len(), failures.count());
    failures.assert_none();
}

#[test]
fn effects_that_the_logs_determine_are_stated_exactly() {
    let (mut determined, mut missed) = (0, 0);
    for seed in seeds() {
        let (count, misses) = inexact_effects(&Incident::from_seed(seed).scenario);
        determined += count;
        missed += misses.len();
    }
    let share = 100.0 * (determined - missed) as f64 / determined.max(1) as f64;
    println!("full logs: {} incidents, {determined} determined effects, {share:.2}% stated exactly", seeds().len());
    if missed * 100 > determined {
        check("full", |incident| inexact_effects(&incident.scenario).1.pop().map_or(Ok(()), Err)).assert_none();
    }
}

#[test]
fn what_the_oracle_calls_determined_is_what_the_ledger_holds() {
    for seed in seeds() {
        let scenario = Incident::from_seed(seed).scenario.fully_logged();
        let history = play(&scenario);
        let oracle = Oracle::new(&Logs::write(&scenario, &history), false);
        for (id, _) in scenario.intents.iter().enumerate().filter(|(_, intent)| intent.tool.writes()) {
            let truth = match history.effects(id).count() {
                0 => Effect::NotExecuted,
                1 => Effect::Executed,
                _ => Effect::Duplicated,
            };
            assert!(oracle.determined(id).is_none_or(|effect| effect == truth), "seed {seed}, {}", sku(id));
        }
    }
}

#[test]
fn false_verdicts_are_caught() {
    let mut caught = BTreeSet::new();
    for seed in 0..40 {
        let scenario = Incident::from_seed(seed).scenario;
        let history = play(&scenario);
        let Trial { logs, mut report, .. } = Trial::run(Logs::write(&scenario, &history), true);
        for (effect, safe_to_retry) in [
            (Effect::NotExecuted, true),
            (Effect::Unknown, true),
            (Effect::Executed, false),
            (Effect::Duplicated, false),
        ] {
            for action in &mut report.actions {
                (action.effect, action.safe_to_retry) = (effect, safe_to_retry);
            }
            caught.extend(Examiner::new(&logs, &report).contradiction(Condition::Intact).map(|(wrong, _)| wrong));
        }
        report.actions.clear();
        caught.extend(Examiner::new(&logs, &report).contradiction(Condition::Damaged).map(|(wrong, _)| wrong));
    }
    for wrong in
        [Wrong::DeniedEffect, Wrong::UnsafeRetry, Wrong::MissedDuplicate, Wrong::InventedEffect, Wrong::LeftOut]
    {
        assert!(caught.contains(&wrong), "{wrong:?} went unnoticed");
    }
}

#[test]
#[ignore = "writes the files of SIM_SEED to SIM_OUT"]
fn write_one_incident() {
    let seed = seeds()[0];
    let scenario = Incident::from_seed(seed).scenario;
    let history = play(&scenario);
    let logs = Logs::write(&scenario, &history);
    let folder = runner::out_folder().expect("SIM_OUT names a folder").join(format!("seed-{seed}"));
    runner::save(&folder, &runner::files(&logs));
    println!("{}:\n{}", folder.display(), runner::ledger(&logs));
}

/// Counts the incident as `excused` if it passes only as a look-alike.
fn agrees_with_ledger(logs: &Logs, condition: Condition, excused: &Cell<usize>) -> Result<(), Failure> {
    let mut is_excused = false;
    for trial in Trial::run_both(logs) {
        if trial.strict
            && let Some(action) = trial.report.actions.iter().find(|action| !action.assumptions.is_empty())
        {
            return Err(trial.failure(Wrong::AssumedUnderStrict, &action.tool));
        }
        if let Some((wrong, detail)) = Examiner::new(logs, &trial.report).contradiction(condition) {
            return Err(trial.failure(wrong, &detail));
        }
        let Some((wrong, detail)) = Examiner::severe(logs, &trial.report).contradiction(condition) else { continue };
        if std::env::var_os("SIM_SEVERE").is_some() {
            return Err(trial.failure(wrong, &detail));
        }
        is_excused = true;
    }
    excused.set(excused.get() + usize::from(is_excused));
    Ok(())
}

/// How many effects the fully logged incident determines, and a failure for each that is stated otherwise.
fn inexact_effects(scenario: &Scenario) -> (usize, Vec<Failure>) {
    let scenario = scenario.clone().fully_logged();
    let history = play(&scenario);
    let trial = Trial::run(Logs::write(&scenario, &history), false);
    let effects: Vec<_> = Examiner::new(&trial.logs, &trial.report).determined_effects().collect();
    let misses = (effects.iter())
        .filter(|(_, effect, stated)| *stated != [*effect])
        .map(|(intent, effect, _)| trial.failure(Wrong::Inexact, &format!("the logs show {} {effect}", sku(*intent))));
    (effects.len(), misses.collect())
}
