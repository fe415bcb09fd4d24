//! An incident amid many healthy calls must get the same report whether lines are skipped or not.

use super::claims::Wrong;
use super::logs::Logs;
use super::runner::{Incident, Trial, check, seeds};
use super::scenario::{Intent, MINUTE, Millis, SECOND, Scenario, Tool};
use super::world::play;
use crate::index::Mode;
use crate::model::query::Query;
use crate::model::report::Report;
use crate::testing::{Files, query};

const QUICK: u64 = 4;
const HEALTHY: Millis = 400;
/// Some of them then overlap the incident, and most lie beyond the reach of a retry.
const APART: Millis = 13 * SECOND;

#[test]
fn skipping_healthy_calls_changes_no_report() {
    let (seeds, mut skipping) = (seeds(QUICK), 0);
    let property = |Incident { scenario, damage, .. }: &Incident| {
        let scenario = busier(scenario);
        let history = play(&scenario);
        let mut logs = Logs::write(&scenario, &history);
        damage.iter().skip(1).for_each(|damage| damage.inflict(&mut logs));
        let failures = Query { selection: Default::default(), ..query(false) };
        let [(indexed, lines_read), (whole, _)] = [Mode::Always, Mode::Never].map(|mode| {
            let files = Files::read_as(&logs.texts(), &scenario.config(), mode).expect("some line is left");
            (files.judge(&failures), files.lines_read())
        });
        let (one, other) = (written(&indexed), written(&whole));
        match std::iter::zip(one.lines(), other.lines()).enumerate().find(|(_, (one, other))| one != other) {
            None => Ok(2 * lines_read < whole.summary.lines),
            Some((at, (one, other))) => {
                let detail = format!("line {at} of the JSON has {one}, and after a full read {other}");
                Err(Trial { logs, report: indexed }.failure(Wrong::Changed("skipping"), &detail))
            }
        }
    };
    let failures = check("skipping", &seeds, property, |has_skipped| skipping += usize::from(has_skipped));
    println!("{} incidents; in {skipping}, over half of the lines were skipped", seeds.len());
    failures.assert_none();
    assert!(skipping > 0 || seeds.len() == 1, "no run skipped lines, so nothing was compared");
}

fn busier(scenario: &Scenario) -> Scenario {
    let healthy = |number: Millis| {
        let tool = if number % 3 == 0 { Tool::GetStock } else { Tool::CreateOrder };
        Intent { tool, ..Intent::healthy(number * APART - 40 * MINUTE) }
    };
    let mut busier = scenario.clone();
    busier.intents.extend((0..HEALTHY).map(healthy));
    busier
}

fn written(report: &Report) -> String {
    serde_json::to_string_pretty(report).expect("a report can be written as JSON")
}
