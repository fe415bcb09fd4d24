//! What must stay the same, or get no less careful, when an incident is told in another way.

use std::collections::BTreeSet;

use super::claims::{Condition, Examiner, Wrong, verdicts};
use super::ledger::agrees_with_ledger;
use super::logs::Logs;
use super::runner::{Failure, Incident, Trial, check, seeds};
use super::scenario::{Intent, Scenario, Wording};
use super::tamper::Disguise;
use super::world::play;
use crate::model::codes::{Effect, Happening, Step};
use crate::model::report::{ActionReport, TimelineEntry};

const QUICK: u64 = 15;

#[test]
fn the_form_of_the_logs_changes_no_verdict() {
    holds("form", |Incident { scenario, disguise, .. }| {
        let history = play(scenario);
        let logs = Logs::write(scenario, &history);
        let before = Trial::run(logs.clone());
        let edited = |edit: fn(&Disguise, &mut Logs)| {
            let mut logs = logs.clone();
            edit(disguise, &mut logs);
            logs
        };
        same_verdicts(&before, edited(Disguise::reorder_files), "order")?;
        same_verdicts(&before, edited(Disguise::add_noise), "noise")?;
        same_verdicts(&before, edited(Disguise::repeat_lines), "repeats")?;
        same_verdicts(&before, logs.clone().newest_first(), "newest first")?;
        same_verdicts(&before, logs.clone().pasted(), "pasted")?;
        // How much of another language is understood depends on how much of a line is in fields.
        let mut relaid = scenario.clone();
        if scenario.logging.wording == Wording::English {
            relaid.logging.layouts = disguise.layouts;
        }
        same_verdicts(&before, Logs::write(&relaid, &history), "layout")
    });
}

#[test]
fn phrases_in_arguments_their_echo_and_a_commands_output_change_no_verdict() {
    holds("phrases", |Incident { scenario, disguise, .. }| {
        let history = play(scenario);
        let [harmless, loaded] = ["leave it at the gate".to_owned(), disguise.phrases()].map(|remark| {
            let mut scenario = scenario.clone();
            scenario.logging.remark = Some(remark);
            scenario
        });
        let logs = |scenario| Logs::write(scenario, &history).with_a_command();
        same_verdicts(&Trial::run(logs(&harmless)), logs(&loaded), "phrases")
    });
}

#[test]
fn an_unknown_outcome_word_closes_no_write() {
    holds("outcome", |Incident { scenario, .. }| {
        let history = play(scenario);
        let [known, unknown] = [Wording::English, Wording::UnknownOutcomes].map(|wording| {
            let mut scenario = scenario.clone();
            scenario.logging.wording = wording;
            scenario
        });
        let [before, after] = [&known, &unknown].map(|scenario| Trial::run(Logs::write(scenario, &history)));
        agrees_with_ledger(&after, Condition::Damaged)?;
        let is_closed =
            |action: &&ActionReport| action.safe_to_retry || (action.step == Step::None && !action.outcome_hidden);
        keeps(&before, &after, "outcome", |old, new| old.iter().all(is_closed) || !new.iter().all(is_closed))
    });
}

#[test]
fn a_healthy_call_or_an_unrelated_log_hides_no_failure_and_adds_no_receipt() {
    holds("additions", |Incident { scenario, disguise, .. }| {
        let mut busier: Scenario = scenario.clone();
        busier.intents.push(Intent::healthy(disguise.healthy_call_at));
        let (history, added) = (play(&busier), scenario.intents.len());
        let with_call = Logs::write(&busier, &history);
        let before = Trial::run(with_call.clone().without(added));
        let with_log = before.logs.clone().with_an_unrelated_log();
        let receipts = |trial: &Trial<'_>| -> BTreeSet<(usize, String)> {
            let examiner = Examiner::new(&trial.logs, &trial.report);
            let own = |intent| {
                examiner
                    .actions_on(intent)
                    .flat_map(move |it| it.receipts.iter().map(move |receipt| (intent, receipt.clone())))
            };
            (0..added).flat_map(own).collect()
        };
        // A proxy's failed connection names no call, so beside a second call it is no longer known whose it was.
        let has_failed = |action: &&ActionReport| {
            let is_calls_own =
                |entry: &TimelineEntry| entry.quote.at.file != "error.log" && entry.happening == Happening::Failed;
            action.class.is_some() && (action.step != Step::None || action.timeline.iter().any(is_calls_own))
        };
        for (name, logs) in [("call", with_call), ("log", with_log)] {
            let after = Trial::run(logs);
            let is_listed = |actions: &[&ActionReport]| actions.iter().any(|action| action.class.is_some());
            keeps(&before, &after, name, |old, new| !old.iter().any(has_failed) || is_listed(new))?;
            // Further lines can show a zone or break a tie, by which a write's own receipt is found.
            let is_own =
                |(intent, receipt): &(usize, String)| history.records(*intent).any(|it| it.receipt == *receipt);
            if !receipts(&after).difference(&receipts(&before)).all(is_own) {
                return Err(changed(&before, &after, "receipts"));
            }
        }
        Ok(())
    });
}

#[test]
fn strict_assumes_nothing_and_is_never_less_urgent() {
    holds("strict", |Incident { scenario, damage, .. }| {
        let history = play(scenario);
        let mut logs = Logs::write(scenario, &history);
        damage.iter().skip(1).for_each(|damage| damage.inflict(&mut logs));
        let [default, strict] = [false, true].map(|strict| Trial::run_as(logs.clone(), strict));
        if strict.report.actions.iter().any(|action| !action.assumptions.is_empty()) {
            return Err(changed(&default, &strict, "assumes"));
        }
        agrees_with_ledger(&strict, Condition::Damaged)?;
        let urgency = |action: &&ActionReport| match (action.effect, action.step) {
            (_, Step::None) => 0,
            (Effect::Unknown | Effect::MaybeDuplicated | Effect::Duplicated, _) => 2,
            _ => 1,
        };
        let most = |actions: &[&ActionReport]| actions.iter().map(urgency).max().unwrap_or(0);
        keeps(&default, &strict, "urgency", |old, new| most(new) >= most(old))
    });
}

fn holds(name: &str, property: impl Fn(&Incident) -> Result<(), Failure>) {
    check(name, &seeds(QUICK), property, drop).assert_none();
}

fn same_verdicts(before: &Trial<'_>, logs: Logs<'_>, change: &'static str) -> Result<(), Failure> {
    let after = Trial::run(logs);
    if verdicts(&after.report) == verdicts(&before.report) { Ok(()) } else { Err(changed(before, &after, change)) }
}

/// For each intent, its actions before and after pass the test.
fn keeps(
    before: &Trial<'_>,
    after: &Trial<'_>,
    change: &'static str,
    test: impl Fn(&[&ActionReport], &[&ActionReport]) -> bool,
) -> Result<(), Failure> {
    let [old, new] = [before, after].map(|trial| Examiner::new(&trial.logs, &trial.report));
    let passes = |intent| test(&Vec::from_iter(old.actions_on(intent)), &Vec::from_iter(new.actions_on(intent)));
    if (0..before.logs.scenario.intents.len()).all(passes) { Ok(()) } else { Err(changed(before, after, change)) }
}

fn changed(before: &Trial<'_>, after: &Trial<'_>, change: &'static str) -> Failure {
    let (layouts, verdicts) = (before.logs.scenario.logging.layouts, verdicts(&before.report).join("\n"));
    after.failure(Wrong::Changed(change), &format!("before, in {layouts:?}, it was\n{verdicts}"))
}
