//! The words of a recipe that change an incident. Lines and files count from 1, over the files in order of name.

use chrono::DateTime;
use regex::Regex;

use crate::base::time::{Moment, Span};
use crate::model::codes::LookupOrigin;
use crate::model::query::{Holdings, Item, Query, Reply};
use crate::model::report::Report;

thread_local! {
    static TIME: Regex = pattern(r"(\d{4}[-/]\d\d[-/]\d\d[T ]|\d\d/\w{3}/\d{4}:)?\d\d:\d\d:\d\d([.,]\d+)?(Z| ?[+-]\d\d:?\d\d)?");
    static DATE: Regex = pattern(r"(\d{4}-\d\d-\d\d[T ])(\d\d:\d\d:\d\d[.,\d]*)(?:Z|[+-]\d\d:\d\d)?");
    static FRACTION: Regex = pattern(r"(:\d\d:\d\d)[.,]\d+");
    static ID: Regex = pattern(r#"(,"|\b)(request_?|correlation_|rpc_|call_)[iI]d"?[=:]"?[\w-]+"?"#);
    static ARGUMENT: Regex = pattern(r#"\\?"(sku|qty)\\?":\\?"?[\w-]+\\?"?,?| sku=[\w-]+"#);
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).unwrap()
}

pub fn edit_files(change: &str, logs: &mut Vec<(String, String)>, config: &mut String) {
    let mut rewrite = |edit: &dyn Fn(&str) -> String| logs.iter_mut().for_each(|(_, text)| *text = edit(text));
    let mut declare = |settings: &str| *config = format!("[tools.\"*\"]\n{settings}\n");
    match change {
        "untimed" => TIME.with(|time| rewrite(&|text| time.replace_all(text, "").into())),
        "coarse" => FRACTION.with(|fraction| rewrite(&|text| fraction.replace_all(text, "$1").into())),
        "no-ids" => ID.with(|id| rewrite(&|text| id.replace_all(text, "").into())),
        "no-arguments" => ARGUMENT.with(|argument| rewrite(&|text| argument.replace_all(text, "").into())),
        "undated" => DATE.with(|date| rewrite(&|text| date.replace_all(text, "$2").into())),
        "local" => DATE.with(|date| rewrite(&|text| date.replace_all(text, "$1$2").into())),
        "twice" => rewrite(&|text| text.repeat(2)),
        "reversed" => rewrite(&|text| text.lines().rev().flat_map(|line| [line, "\n"]).collect()),
        "pasted" => *logs = vec![("paste".into(), logs.iter().map(|(_, text)| format!("{text}\n")).collect())],
        "dedupes" => declare("dedupes = true\nkey_retention = \"4m\"\nsettle = \"1m\""),
        "impatient" => declare("deadline = \"200s\"\nmax_attempts = 2\nrequired = true\ndedupes = false"),
        "ownerless" => declare("lookup = false\nowner = false"),
        _ => leave_out(change, logs),
    }
}

fn leave_out(change: &str, logs: &mut Vec<(String, String)>) {
    let Some((verb, Ok(number))) = change.split_once('-').map(|(verb, number)| (verb, number.parse::<usize>())) else {
        return;
    };
    let mut positions = 1..;
    let mut is_next = || positions.next() == Some(number);
    match verb {
        "only" => logs.retain(|_| is_next()),
        "omit" => logs.retain(|_| !is_next()),
        _ => logs.iter_mut().for_each(|(_, text)| *text = text.split_inclusive('\n').filter(|_| !is_next()).collect()),
    }
}

/// After the default `settle`, and before a key expires by default.
pub fn ask_soon_after(report: &Report, query: &mut Query) {
    if let Some(until) = report.evidence_until.as_deref().and_then(|time| DateTime::parse_from_rfc3339(time).ok()) {
        query.now = Moment(0) + Span::seconds(until.timestamp()) + Span::minutes(3);
    }
}

pub fn edit_inquiry(change: &str, report: &Report, query: &mut Query) {
    query.strict |= change == "strict";
    for action in &report.actions {
        let receipt = action.receipts.first().cloned().or(Some("FOUND-1".to_owned()));
        let holdings = match change {
            "found-none" => Holdings::Complete(vec![]),
            "found-one" => Holdings::Complete(vec![Item { receipt, ..Item::default() }]),
            "found-other" => {
                let fields = action.arguments.keys().map(|name| (name.clone(), "999".to_owned())).collect();
                Holdings::Complete(vec![Item { receipt, fields }])
            }
            "could-not-look" => Holdings::CouldNotLook(vec![], "it is down".to_owned()),
            _ => return,
        };
        query.replies.push(Reply { action: action.id.clone(), origin: LookupOrigin::Live, began: query.now, holdings });
    }
}
