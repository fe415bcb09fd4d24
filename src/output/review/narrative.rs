//! Failed actions go in; a title and a paragraph on what happened come out. They speak of programs, never of people.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::document::{Text, code, strong, text};
use super::race;
use super::words::{clipped, listed, sentence};
use crate::base::text::counted;
use crate::base::time::ReportTime;
use crate::base::time::Span;
use crate::model::codes::{Class, Effect, Fate, FindingCode, Happening, Hop, Kind, Step, Todo};
use crate::model::report::{ActionReport, Report, TimelineEntry};
use crate::output::summary::{self, MOST_ONE_BY_ONE};
use crate::report::worklist::grouped;

/// With more attempts than this, they are counted instead of told one by one.
const MOST_ATTEMPTS_TOLD: usize = 3;

pub fn title(report: &Report, failed: &[&ActionReport]) -> Text {
    let summary = &report.summary;
    match failed {
        [] if summary.healthy + summary.hidden + summary.filtered_out == 0 => "No tool call was recognised".into(),
        [] if summary.healthy + summary.hidden == 0 => "No action matches the filters".into(),
        [] if summary.partial || summary.unread + summary.hidden > 0 => "The logs do not show every outcome".into(),
        [] => format!("No failure in {}", counted(summary.healthy, "action")).into(),
        [action] if action.tool == "unknown" => text!["A tool call ", outcome(action)],
        [action] => text![code(&action.tool), " ", outcome(action)],
        _ if failed.len() > MOST_ONE_BY_ONE => summary::headline(report, failed).into(),
        _ => text![format!("{} failed actions of ", failed.len()), tools(failed.iter().copied())],
    }
}

pub fn tools<'a>(actions: impl IntoIterator<Item = &'a ActionReport>) -> Text {
    let names: IndexSet<_> = actions.into_iter().map(|action| &action.tool).collect();
    listed(names.into_iter().map(code), 3)
}

/// Completes "the action ...".
fn outcome(action: &ActionReport) -> &'static str {
    match action.effect {
        Effect::Duplicated if action.effects_at_most == 2 => "took effect twice",
        Effect::Duplicated => "took effect more than once",
        Effect::MaybeDuplicated => "may have taken effect more than once",
        Effect::Unknown => "may or may not have taken effect",
        Effect::NotExecuted => "did not take effect",
        Effect::Executed if action.is_done || action.todo == Todo::Record => "took effect without the agent knowing",
        _ if action.step == Step::None => "failed and then recovered",
        Effect::Executed => "took effect and must be checked",
        Effect::None if action.class == Some(Class::MissingEvidence) => "found nothing",
        Effect::None if action.findings.iter().any(|finding| finding.drift.is_some()) => "met a changed response shape",
        Effect::None => "failed to read",
    }
}

/// The paragraph on many actions.
pub fn overview(report: &Report, failed: &[&ActionReport]) -> Text {
    let first = failed.iter().filter_map(|action| action.first_seen).min().map(ReportTime::readable);
    let last = failed.iter().filter_map(|action| action.last_seen).max().map(ReportTime::readable);
    let period = first.zip(last).map(|(first, last)| format!(" between {first} and {last}"));
    let total = failed.len() + report.summary.healthy + report.summary.hidden;
    let mut outcomes = IndexMap::<_, usize>::new();
    for action in failed {
        *outcomes.entry(outcome(action)).or_default() += 1;
    }
    let outcomes = outcomes.iter().map(|(outcome, number)| format!("{number} {outcome}").into());
    let (share, tools) =
        (format!("{} of {} actions failed", grouped(failed.len()), grouped(total)), tools(failed.to_vec()));
    text![share, period, ", in ", tools, ": ", listed(outcomes, 9), "."]
}

/// Whether it was repeated after a failure, and the repeat made a duplicate.
pub fn is_duplicated_by_retry(action: &ActionReport) -> bool {
    action.effect == Effect::Duplicated && action.has_finding(FindingCode::BlindRetry)
}

/// The timeouts left writes in doubt. What turned doubt into duplicates is told apart.
pub fn cause_of_duplicates(failed: &[&ActionReport]) -> Option<Text> {
    let duplicates = failed.iter().filter(|action| action.effect == Effect::Duplicated).count();
    let retried: Vec<_> = failed.iter().filter(|action| is_duplicated_by_retry(action)).collect();
    let share = match (retried.len(), duplicates) {
        (0, _) => return None,
        (1, 1) => "the one duplicate".to_owned(),
        (some, all) if some == all => format!("all {all} duplicates"),
        (some, all) => format!("{some} of the {all} duplicates"),
    };
    let all_have = |code| retried.iter().all(|action| action.has_finding(code));
    let keys = [(FindingCode::KeyChanged, ", under a new key"), (FindingCode::NoKey, ", with no key")];
    let key = keys.into_iter().find(|(code, _)| all_have(*code)).map(|(_, words)| words);
    let cause = " A write was sent again while its first attempt's outcome was unknown";
    Some(text![strong(format!("Retries made {share}.")), cause, key, "."])
}

/// The paragraph on one action.
pub fn of(action: &ActionReport) -> Text {
    let lookups = action.lookups.iter().map(|lookup| sentence(&lookup.text).into());
    let repeat = repeat(action);
    let (trouble, last_error) = trouble(action, !repeat.is_empty());
    let sentences = [opening(action), trouble, repeat, attempts(action), last_error]
        .into_iter()
        .chain(lookups)
        .chain([sentence(conclusion(action)).into(), belief(action)]);
    Text::join(sentences, " ")
}

/// The headline, without its list of receipts where the attempts have just named them.
fn conclusion(action: &ActionReport) -> &str {
    let is_told = |receipt: &String| {
        action.attempts.iter().any(|it| it.fate == Fate::Succeeded && it.receipt.as_ref() == Some(receipt))
    };
    let all_told = action.attempts.len() <= MOST_ATTEMPTS_TOLD && action.receipts.iter().all(is_told);
    let short = action.headline.strip_suffix(&format!(": {}", action.receipts.join(", ")));
    short.filter(|_| all_told).unwrap_or(&action.headline)
}

fn opening(action: &ActionReport) -> Text {
    let subject = action.first_seen.map_or("The".into(), |time| format!("At {} the", time.readable()));
    let reference = action.our_ref.as_ref().map(|our_ref| text![" for ", code(our_ref)]);
    let tool = if action.tool == "unknown" { "a tool that the logs do not name".into() } else { code(&action.tool) };
    text![subject, " agent called ", tool, reference, "."]
}

/// How it first went wrong, and the last error if that has to be told after the repeats.
fn trouble(action: &ActionReport, was_repeated: bool) -> (Text, Text) {
    let waited = action.attempts.iter().find_map(|attempt| attempt.gave_up_after_ms).map(Span::millis);
    match (waited, &action.error) {
        (Some(span), _) => (format!("It had no answer after {span}, and gave up.").into(), Text::default()),
        (None, Some(error)) if was_repeated => {
            ("The call failed.".into(), text!["The last error was ", code(clipped(error, 200)), "."])
        }
        (None, Some(error)) => (text!["It met an error: ", code(clipped(error, 200)), "."], Text::default()),
        (None, None) => Default::default(),
    }
}

/// The first repeat after a failure, and who made it.
fn repeat(action: &ActionReport) -> Text {
    let ends_badly = |entry: &&TimelineEntry| matches!(entry.happening, Happening::GaveUp | Happening::Failed);
    let mut later = action.timeline.iter().skip_while(|entry| !ends_badly(entry));
    let Some(failure) = later.next() else { return Text::default() };
    let repeat = later.find_map(|entry| match (entry.happening, entry.hop) {
        (Happening::CallSent, Hop::Client) => Some((entry, "The agent called again")),
        (Happening::RequestSent, Hop::Server) if entry.attempt > Some(1) => {
            Some((entry, "The server sent another request"))
        }
        _ => None,
    });
    let Some((entry, what)) = repeat.filter(|_| action.attempts.len() > 1) else { return Text::default() };
    let pause =
        entry.moment.zip(failure.moment).map(|(then, failed)| then - failed).filter(|span| span.as_millis() > 0);
    let key_of = |number| action.attempts.iter().find(|attempt| Some(attempt.number) == number)?.key.as_ref();
    let key = key_of(Some(1)).zip(key_of(entry.attempt.filter(|number| *number > 1)));
    let key = key.map(|(first, next)| if first == next { ", under the same key" } else { ", under a new key" });
    text![what, pause.map(|span| format!(" {span} later")), key, "."]
}

fn attempts(action: &ActionReport) -> Text {
    // The verdict that follows says all there is to say of it.
    if matches!(&action.attempts[..], [only] if only.fate != Fate::Succeeded) {
        return Text::default();
    }
    if action.attempts.len() > MOST_ATTEMPTS_TOLD {
        let mut fates = BTreeMap::<_, usize>::new();
        for attempt in &action.attempts {
            *fates.entry(attempt.fate).or_default() += 1;
        }
        let fates = fates.into_iter().map(|(each, number)| format!("{number} {}", fate(each, action.kind)).into());
        return text![format!("Of {} attempts, ", action.attempts.len()), listed(fates, 9), "."];
    }
    let landings = race::landings(action);
    let told = action.attempts.iter().map(|attempt| {
        let subject = match action.attempts.len() {
            1 => "The one attempt".into(),
            _ => format!("Attempt {}", attempt.number),
        };
        let is_replay = action.replays().any(|replay| replay.number == attempt.number);
        let own_fate = if is_replay { Fate::Replayed } else { attempt.fate };
        let receipt = attempt.receipt.as_ref().filter(|_| own_fate == Fate::Succeeded);
        let landing = landings.iter().find(|landing| action.timeline[landing.entry].attempt == Some(attempt.number));
        let late = landing.and_then(|landing| landing.late.as_ref()).map(|late| format!(", {late}"));
        let receipt = receipt.map(|receipt| text![" as ", code(receipt)]);
        text![subject, " ", fate(own_fate, action.kind), receipt, late, "."]
    });
    Text::join(told, " ")
}

/// Reads well after one attempt or several.
fn fate(fate: Fate, kind: Kind) -> &'static str {
    match fate {
        Fate::Succeeded if kind == Kind::Write => "landed",
        Fate::Succeeded => "completed",
        Fate::Replayed => "got an earlier attempt's result back",
        Fate::NeverSent => "never reached the supplier",
        Fate::Refused => "met a refusal",
        Fate::Void => "made a record that does not stand",
        Fate::RuledOut => "left nothing behind",
        Fate::Failed => "failed",
        Fate::Unknown => "ended with no known outcome",
    }
}

fn belief(action: &ActionReport) -> Text {
    let received = action.timeline.iter().filter(|entry| entry.hop == Hop::Client);
    let received: IndexSet<_> = received.filter_map(|entry| entry.receipt.as_ref()).collect();
    match (&action.held_receipt, action.effect) {
        (_, Effect::Duplicated) if received.len() > 1 => {
            text!["The agent was told of ", listed(received.into_iter().map(code), 5), "."]
        }
        (Some(receipt), Effect::Duplicated) => text!["The agent was told only of ", code(receipt), "."],
        (None, Effect::Duplicated) if !action.receipts.is_empty() => {
            "No line shows a receipt reaching the agent.".into()
        }
        _ => Text::default(),
    }
}
