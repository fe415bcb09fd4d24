//! Runs each incident under `tests/cases`, whose README describes `expect.json`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use crate::incidents::{READ_TIMEOUT, UNKNOWN};
use crate::support::{Folder, command, repo};

type Wanted = Map<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    about: String,
    #[serde(default)]
    args: Vec<String>,
    stdin: Option<PathBuf>,
    actions: Vec<Wanted>,
    #[serde(default, rename = "truth")]
    _truth: IgnoredAny,
}

fn cases_under(folder: &Path) -> Vec<PathBuf> {
    if folder.join("expect.json").is_file() {
        return vec![folder.to_owned()];
    }
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.is_dir()).flat_map(|path| cases_under(&path)).collect()
}

/// The strings of a list, or the codes of a list of findings.
fn codes(list: &Value) -> BTreeSet<&str> {
    list.as_array().unwrap().iter().map(|item| item.get("code").unwrap_or(item).as_str().unwrap()).collect()
}

fn differences(wanted: &Wanted, action: &Value) -> Vec<String> {
    let allows = |want: &Value, got: &Value| want.as_array().map_or(want == got, |any| any.contains(got));
    let difference = |(field, want): (&String, &Value)| {
        let got = match field.as_str() {
            "attempts" => json!(action[field].as_array().unwrap().len()),
            "findings" => json!(codes(&action[field])),
            _ => action[field].clone(),
        };
        let agrees = match field.as_str() {
            "tool" | "kind" | "our_ref" | "class" | "effect" | "step" | "safe_to_retry" | "leaning" | "attempts" => {
                allows(want, &got)
            }
            "receipts" | "keys" | "reverse" => codes(want) == codes(&got),
            "findings" | "assumptions" => codes(want).is_subset(&codes(&got)),
            _ => return Some(format!("{field} is no field of expect.json")),
        };
        (!agrees).then(|| format!("{field}: wanted {want}, got {got}"))
    };
    wanted.iter().filter_map(difference).collect()
}

/// Pairs the closest actions first, and tells how they differ.
fn compare(mut wanted: Vec<Wanted>, mut reported: Vec<Value>) -> Vec<String> {
    let mut faults = Vec::new();
    loop {
        let pairs = (0..wanted.len()).flat_map(|want| (0..reported.len()).map(move |got| (want, got)));
        let Some((want, got)) = pairs.min_by_key(|&(want, got)| differences(&wanted[want], &reported[got]).len())
        else {
            break;
        };
        let action = reported.remove(got);
        let found = differences(&wanted.remove(want), &action);
        faults.extend(found.iter().map(|fault| format!("{} {}: {fault}", action["tool"], action["our_ref"])));
    }
    faults.extend(wanted.iter().map(|action| format!("not reported: {}", json!(action))));
    faults.extend(reported.iter().map(|action| format!("not expected: {} {}", action["tool"], action["step"])));
    faults
}

/// What is wrong with the verdicts on one case.
fn judge(folder: &Path) -> Option<String> {
    let case: Case = serde_json::from_slice(&fs::read(folder.join("expect.json")).unwrap())
        .unwrap_or_else(|error| panic!("{}/expect.json: {error}", folder.display()));
    let stdin = case.stdin.map(|name| fs::read(folder.join(name)).unwrap()).unwrap_or_default();
    let mut triage = command(folder);
    triage.args(["--format", "json"]).args(&case.args).write_stdin(stdin).timeout(Duration::from_secs(120));
    let output = triage.output().unwrap();
    let faults = match serde_json::from_slice::<Value>(&output.stdout) {
        Ok(report) if output.status.success() => compare(case.actions, report["actions"].as_array().unwrap().clone()),
        _ => vec![format!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr))],
    };
    (!faults.is_empty()).then(|| format!("{}: {}\n  {}", folder.display(), case.about, faults.join("\n  ")))
}

#[test]
fn every_case_gets_its_verdicts() {
    let only = std::env::var("CASE").unwrap_or_default();
    let root = repo("tests/cases");
    let mut cases = cases_under(&root);
    cases.retain(|case| case.strip_prefix(&root).unwrap().to_string_lossy().contains(&only));
    assert!(!cases.is_empty(), "no case's path holds {only:?}");
    let (total, queue) = (cases.len(), Mutex::new(cases));
    let next = || queue.lock().unwrap().pop();
    let work = || std::iter::from_fn(next).filter_map(|case| judge(&case)).collect::<Vec<_>>();
    let mut wrong: Vec<String> = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    wrong.sort();
    assert!(wrong.is_empty(), "{} of {total} cases are wrong:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn the_runner_notices_each_kind_of_difference() {
    let judged = |actions: Value| {
        let case = json!({"about": "A write and a read time out.", "stdin": "a.log", "actions": actions});
        let folder = Folder::new().with("a.log", [UNKNOWN, READ_TIMEOUT].concat());
        judge(folder.with("expect.json", case.to_string()).path())
    };
    let read = json!({"tool": "list_rates"});
    assert_eq!(judged(json!([read, {"step": ["escalate", "query_our_ref"], "keys": ["bk-5e1c77a0"]}])), None);
    assert!(judged(json!([read])).unwrap().contains("not expected"));
    assert!(judged(json!([read, {}, {}])).unwrap().contains("not reported"));
    let wrong = json!({"effect": "not_executed", "keys": [], "attempts": 2, "findings": ["no_key"], "stepp": "none"});
    let faults = judged(json!([read, wrong])).unwrap();
    for fault in ["effect: wanted", "keys: wanted", "attempts: wanted", "findings: wanted", "stepp is no field"] {
        assert!(faults.contains(fault), "{faults}");
    }
}
