//! All events go in, and those of logs that have nothing to do with tool calls are dropped. Any program's log has words
//! like `register_bridge failed`, so a guessed tool counts only where it behaves like one.

use foldhash::{HashMap, HashSet};

use crate::base::text::each_word;
use crate::model::event::{Basis, Event, Outcome, Request, What};
use crate::model::place::{FileId, Place};
use crate::parse::syntax::tool_names::holds_word;
use crate::parse::vocabulary::{NamePart, Vocabulary};

/// Someone chose the lines of a log this short, so they count for more than those of a whole day.
const LONGEST_EXCERPT: u64 = 60;

/// A file, and a stream within it.
type LogKey<'e> = (FileId, &'e str);

/// The last line of each file.
#[derive(Default)]
pub struct LineCounts(HashMap<FileId, u64>);

impl LineCounts {
    pub fn note(&mut self, place: Place) {
        self.0.entry(place.file).and_modify(|last| *last = place.line.max(*last)).or_insert(place.line);
    }
}

/// How a guessed tool's name is used in one log.
#[derive(Default)]
struct NameUsage {
    /// With a reference or a key.
    is_traceable: bool,
    /// With arguments, or an id.
    has_details: bool,
    starts: bool,
    ends: bool,
}

pub fn drop_unrelated(events: &mut Vec<Event>, sizes: &LineCounts, vocabulary: &Vocabulary) {
    let of_calls: HashSet<LogKey<'_>> = events.iter().filter(|event| shows_tool_calls(event)).map(log).collect();
    let (sure, unsure): (Vec<&Event>, Vec<&Event>) = events.iter().partition(|event| of_calls.contains(&log(event)));
    let lines = |event: &Event| sizes.0.get(&event.line.place.file).copied().unwrap_or(0);
    // With no call to join, a request that got its answer is ordinary traffic.
    let is_traffic = |event: &Event| {
        let is_answered = event.facts.status.is_some_and(|status| (100..=498).contains(&status) && status != 408);
        sure.is_empty() && lines(event) > LONGEST_EXCERPT && is_answered
    };
    if unsure.iter().all(|event| is_of_a_request(event) && !is_traffic(event)) {
        return;
    }
    let tools: HashSet<&str> = sure.iter().filter_map(|event| event.facts.tool.as_deref()).collect();
    let writes = events.iter().filter_map(|event| event.facts.request.as_ref().filter(|it| it.writes == Some(true)));
    let endpoints: HashSet<String> = writes.filter_map(Request::endpoint).collect();
    let is_what_a_write_makes = |event: &Event| {
        let noun = event
            .facts
            .noun
            .as_deref()
            .filter(|_| matches!(event.what, What::Recorded(_)) && event.facts.receipt().is_some());
        noun.is_some_and(|noun| {
            endpoints.contains(noun) || tools.iter().any(|tool| vocabulary.makes(tool, noun) == Some(true))
        })
    };
    let shared: HashSet<&str> = sure.iter().copied().flat_map(values).collect();
    let mut uses: HashMap<(LogKey<'_>, &str), NameUsage> = HashMap::default();
    for &event in &unsure {
        let (facts, Some(tool)) = (&event.facts, &event.facts.tool) else { continue };
        let used = uses.entry((log(event), tool)).or_default();
        used.is_traceable |= facts.our_ref.is_some() || facts.key.value().is_some() || is_of_a_request(event);
        used.has_details |= !facts.arguments.is_empty() || !facts.ids.is_empty();
        used.starts |= event.what == What::CallSent;
        used.starts |= event.what == What::CallMentioned && lines(event) <= LONGEST_EXCERPT;
        used.ends |= event.what.outcome().is_some();
    }
    let behaves_like_a_call = |event: &Event| {
        let used = event.facts.tool.as_deref().and_then(|tool| uses.get(&(log(event), tool)));
        used.is_some_and(|used| {
            let signs = [used.has_details, used.starts, used.ends, lines(event) <= LONGEST_EXCERPT, lines(event) <= 1];
            used.is_traceable || signs.into_iter().filter(|&sign| sign).count() >= 3
        })
    };
    let is_related = |event: &Event| behaves_like_a_call(event) || values(event).any(|value| shared.contains(value));
    let related: HashSet<LogKey<'_>> =
        unsure.iter().filter(|event| is_related(event)).map(|event| log(event)).collect();
    let is_kept_request = |event: &Event| is_of_a_request(event) && !is_traffic(event);
    let with_requests: HashSet<LogKey<'_>> =
        unsure.iter().filter(|event| is_kept_request(event)).map(|event| log(event)).collect();
    let fate = |event: &Event| {
        let is_named_failure = event.what.outcome().and_then(Outcome::cause).is_some_and(|cause| !cause.is_vague());
        let is_traceable = event.facts.our_ref.is_some() || event.facts.key.value().is_some();
        let is_call = matches!(event.what, What::CallSent | What::CallEnded(_) | What::CallMentioned);
        match () {
            () if of_calls.contains(&log(event)) || related.contains(&log(event)) => Disposition::Kept,
            // It keeps an export from clearing the write that it names.
            () if !event.facts.mentions.is_empty() => Disposition::Kept,
            () if is_kept_request(event) || is_traceable || is_what_a_write_makes(event) => Disposition::Kept,
            () if !is_call && with_requests.contains(&log(event)) => Disposition::Kept,
            () if lines(event) > LONGEST_EXCERPT => Disposition::Dropped,
            () if is_named_failure && (is_call || names_some_work(&event.line.text, vocabulary)) => Disposition::Unread,
            () if is_call || matches!(event.what, What::Recorded(_)) => Disposition::Dropped,
            () => Disposition::Kept,
        }
    };
    let mut fates = events.iter().map(fate).collect::<Vec<_>>().into_iter();
    events.retain_mut(|event| {
        let fate = fates.next();
        if fate == Some(Disposition::Unread) {
            event.what = What::Unread;
        }
        fate != Some(Disposition::Dropped)
    });
}

#[derive(Clone, Copy, PartialEq)]
enum Disposition {
    Kept,
    /// It may be a failed call, so it is shown, and no verdict rests on it.
    Unread,
    Dropped,
}

/// It has a word such as `book_tee_time`, which was not taken for a tool's name and may be one.
fn names_some_work(line: &str, vocabulary: &Vocabulary) -> bool {
    let mut names = line.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    names.any(|name| {
        name.split_once('_')
            .is_some_and(|(verb, _)| vocabulary.is(verb, NamePart::WriteVerb) && vocabulary.role(name).is_none())
    })
}

/// What would tie it to another log's calls.
fn values(event: &Event) -> impl Iterator<Item = &str> {
    event.facts.links().chain(event.facts.receipt()).chain(event.facts.tool.as_deref())
}

fn log(event: &Event) -> LogKey<'_> {
    (event.line.place.file, &event.line.stream)
}

/// The user, a parser file, a field or the line's own words say so.
fn shows_tool_calls(event: &Event) -> bool {
    let is_of_a_call = matches!(event.what, What::CallSent | What::CallEnded(_) | What::Unread | What::StartupFailed);
    let says_so = || event.line.text.split_whitespace().any(speaks_of_tools);
    event.line.hop.stated.is_some()
        || event.line.layout.is_some()
        || (event.tool_basis > Basis::Guess && event.what != What::Unread)
        || (is_of_a_call && says_so())
}

/// `tool`, `ToolNode` and `event=tool_call` do. An address, or a setting such as `type=TOOL_TYPE_PEN`, does not.
fn speaks_of_tools(token: &str) -> bool {
    let value = token.split_once('=').map(|(_, value)| value);
    let is_setting = value.is_some_and(|value| !value.contains(char::is_lowercase) && each_word(value).count() > 2);
    !is_setting && !token.contains("://") && holds_word(token, &["tool", "tools", "mcp", "jsonrpc"])
}

/// It has a method and a path, or a status.
fn is_of_a_request(event: &Event) -> bool {
    let has_method = event.facts.request.as_ref().is_some_and(|request| request.method.is_some());
    matches!(event.what, What::RequestSent | What::RequestEnded(_) | What::ProxyTried(_))
        && (has_method || event.facts.status.is_some())
}

#[cfg(test)]
mod tests {
    use crate::testing::{example, query};

    #[test]
    fn a_failure_in_a_log_whose_calls_are_not_understood_is_unread_beside_a_healthy_call() {
        for (line, unread) in [
            ("ERROR book_tee_time hung for 20s", 1),
            ("INFO Sende POST https://books.example/rechnungen", 1),
            ("ERROR nightly vacuum timed out", 0),
        ] {
            let logs = format!(
                "agent.log
                00:00.0 calling tool get_stock sku=A-1
                00:00.2 tool get_stock succeeded
                app.log
                30:00.0 {line}"
            );
            assert_eq!(example::read(&logs, "").judge(&query(false)).unread.len(), unread, "{line}");
        }
    }
}
