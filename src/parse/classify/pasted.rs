//! Lines go in, and come out with the log that each is from. `cat` and a paste put logs one under the other with no
//! heading: time steps back or is spelled anew, and other statements follow.

use std::mem::discriminant;

use foldhash::{HashMap, HashSet};

use crate::base::time::{Span, Stamp};
use crate::model::event::What;
use crate::model::limits::{AT_ONCE, MOST_PASTED_LOGS, NEIGHBOURS, TOLERATED_SKEW};
use crate::model::place::{FileId, Place};
use crate::parse::parsed_record::{ParsedRecord, PartId};
use crate::parse::statement::Statement;

/// For each file and stream that holds several logs, the lines on which a further one starts.
#[derive(Default)]
pub struct Restarts(HashMap<FileId, HashMap<String, Vec<u64>>>);

impl Restarts {
    /// How many of its stream's logs stand above the line.
    pub fn above(&self, place: Place, stream: &str) -> usize {
        let lines = self.0.get(&place.file).and_then(|streams| streams.get(stream));
        lines.map_or(0, |lines| lines.iter().filter(|&&line| line <= place.line).count())
    }
}

/// A line, and what it says.
#[derive(Clone, Copy)]
struct Said<'p> {
    line: u64,
    stamp: Option<Stamp>,
    statement: &'p Statement,
}

impl Said<'_> {
    fn opens_a_call(&self) -> bool {
        matches!(self.statement.what, What::CallSent | What::CallMentioned)
    }

    /// A proxy's line, or one as an access log has it: answered, and with no host.
    fn is_served(&self) -> bool {
        let Statement { what, facts, .. } = self.statement;
        let is_hostless = facts.request.as_ref().is_some_and(|request| request.host.is_empty());
        facts.proxied
            || matches!(what, What::ProxyTried(_))
            || (facts.status.is_some() && facts.tool.is_none() && is_hostless)
    }
}

pub fn split(kept: &mut [ParsedRecord]) -> Restarts {
    let mut streams: HashMap<(FileId, &str), Vec<Said<'_>>> = HashMap::default();
    for parsed in kept.iter() {
        let Some(statement) = parsed.statements().first().filter(|it| !it.facts.exported) else { continue };
        let said = Said { line: parsed.place().line, stamp: parsed.stamp, statement };
        streams.entry((parsed.file(), parsed.stream())).or_default().push(said);
    }
    let mut restarts = Restarts::default();
    for ((file, stream), lines) in streams {
        let firsts = first_lines(&lines);
        if !firsts.is_empty() {
            restarts.0.entry(file).or_default().insert(stream.to_owned(), firsts);
        }
    }
    let mut ids = HashMap::default();
    let id_of = |parsed| {
        let (key, next) = (key(parsed, &restarts), PartId(ids.len()));
        *ids.entry(key).or_insert(next)
    };
    let parts: Vec<PartId> = kept.iter().map(id_of).collect();
    let mut timed = HashSet::default();
    for (parsed, part) in std::iter::zip(kept, parts) {
        timed.extend(parsed.stamp.map(|_| part));
        // The time of another log's last line says nothing of this one.
        let is_pasted_below = restarts.above(parsed.place(), parsed.stream()) > 0;
        parsed.time_above.take_if(|_| is_pasted_below && !timed.contains(&part));
        parsed.part = part;
    }
    restarts
}

fn key<'p>(parsed: &'p ParsedRecord, restarts: &Restarts) -> (FileId, &'p str, usize) {
    (parsed.file(), parsed.stream(), restarts.above(parsed.place(), parsed.stream()))
}

/// Of each log but the first.
fn first_lines(mut lines: &[Said<'_>]) -> Vec<u64> {
    let mut found = Vec::new();
    for at in breaks(lines).into_iter().rev() {
        let (above, below) = lines.split_at(at);
        if start_in_other_words(above, below) || starts_a_call_again(above, below) || are_unrelated(above, below) {
            // A log that was turned round has its last line on top.
            found.push(below[0].line.max(above[at - 1].line));
            lines = above;
        }
    }
    found
}

/// Where time steps back, is spelled anew, or gives way to an access log with none. A log of several threads or loggers
/// has too many such places for them to count.
fn breaks(lines: &[Said<'_>]) -> Vec<usize> {
    let find = |is_a_break: fn(Stamp, Stamp) -> bool| {
        let timed = || lines.iter().enumerate().filter_map(|(at, said)| Some((at, said.stamp?)));
        let pairs = std::iter::zip(timed(), timed().skip(1)).filter(|((_, one), (_, next))| is_a_break(*one, *next));
        // A start with no time is followed by the rest of its call.
        let firsts =
            pairs.map(|((above, _), (at, _))| (above + 1..at).find(|&at| lines[at].opens_a_call()).unwrap_or(at));
        Some(firsts.take(MOST_PASTED_LOGS).collect::<Vec<_>>()).filter(|it| it.len() < MOST_PASTED_LOGS)
    };
    let mut found = find(|one, next| steps_back(one, next) || !are_spelled_alike(one, next))
        .or_else(|| find(steps_back))
        .unwrap_or_default();
    let is_untimed_access = |said: &&Said<'_>| said.stamp.is_none() && said.is_served();
    let top = lines.iter().take_while(is_untimed_access).count();
    let bottom = lines.len() - lines.iter().rev().take_while(is_untimed_access).count();
    if lines.iter().any(|said| said.stamp.is_some()) {
        found.extend([top, bottom].into_iter().filter(|at| (1..lines.len()).contains(at)));
    }
    found.sort_unstable();
    found.dedup();
    found
}

fn steps_back(one: Stamp, next: Stamp) -> bool {
    one.offset == next.offset && one.since(next) >= next.precision.max(Span(1))
}

fn are_spelled_alike(one: Stamp, other: Stamp) -> bool {
    let spelling = |it: Stamp| (discriminant(&it.day), it.offset, it.precision < Span::seconds(1));
    spelling(one) == spelling(other)
}

fn formats(lines: &[Said<'_>], is_wanted: fn(&What) -> bool) -> HashSet<u64> {
    lines.iter().map(|it| it.statement).filter(|it| is_wanted(&it.what)).map(|it| it.format).collect()
}

fn start_in_other_words(above: &[Said<'_>], below: &[Said<'_>]) -> bool {
    let [above, below] = [above, below].map(|lines| formats(lines, |what| *what == What::CallSent));
    !above.is_empty() && !below.is_empty() && above.is_disjoint(&below)
}

/// They share no statement, and no call can begin in one and end in the other. Where time only goes on, one program
/// may have two loggers, so one of the two must be an access log.
fn are_unrelated(above: &[Said<'_>], below: &[Said<'_>]) -> bool {
    let is_of_a_call = |what: &What| matches!(what, What::CallSent | What::CallEnded(_) | What::CallMentioned);
    let times = above.iter().rev().find_map(|it| it.stamp).zip(below.iter().find_map(|it| it.stamp));
    let restarts = times.is_some_and(|(last, next)| steps_back(last, next));
    let stands_alone =
        |lines: &[Said<'_>]| formats(lines, is_of_a_call).is_empty() && (restarts || lines.iter().all(Said::is_served));
    formats(above, |_| true).is_disjoint(&formats(below, |_| true)) && (stands_alone(above) || stands_alone(below))
}

/// Time goes back to a call's start, and tells of that start once more.
fn starts_a_call_again(above: &[Said<'_>], below: &[Said<'_>]) -> bool {
    let timed = |said: &Said<'_>| said.stamp.is_some();
    let (Some(last), Some(next)) = (above.iter().rfind(|it| timed(it)), below.iter().find(|it| timed(it))) else {
        return false;
    };
    let gap = |said: &Said<'_>| said.stamp.zip(next.stamp).map(|(one, next)| one.since(next) - next.precision);
    let is_its_start = |start: &Said<'_>| {
        start.opens_a_call()
            && start.statement.facts.fits_intent(&next.statement.facts)
            && gap(start).is_some_and(|gap| gap.abs() <= TOLERATED_SKEW)
    };
    next.opens_a_call() && gap(last) > Some(AT_ONCE) && above.iter().take(NEIGHBOURS).any(is_its_start)
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    const AGENT: &str = "00:00.0 calling tool create_order our_ref=REQ-881
        00:30.0 tool create_order timed out our_ref=REQ-881";
    const SERVER: &str = "00:00.1 handling tool call tool=create_order our_ref=REQ-881
        00:34.0 POST https://shop.example/v1/orders status=201 our_ref=REQ-881";
    const PROXY: &str = r#"10.0.0.5 - - [04/May/2026:10:00:33 +0000] "POST /v1/orders HTTP/1.1" 201 92 "-" "shop""#;

    fn pasted(logs: [&str; 3]) -> (Effect, usize) {
        let action = example::action(&format!("paste.log\n{}", logs.join("\n")), "");
        (action.effect, action.attempts.len())
    }

    #[test]
    fn each_hops_view_of_one_write_is_no_further_write_in_any_order() {
        for logs in [[AGENT, SERVER, PROXY], [PROXY, SERVER, AGENT], [SERVER, AGENT, PROXY], [PROXY, AGENT, SERVER]] {
            assert_eq!(pasted(logs), (Effect::Executed, 1), "{logs:#?}");
        }
    }

    #[test]
    fn two_hops_may_log_a_start_in_the_same_words() {
        let server = SERVER.replace("handling tool call tool=", "calling tool ");
        assert_eq!(pasted([AGENT, &server, ""]), (Effect::Executed, 1));
    }

    #[test]
    fn a_start_that_is_pasted_below_its_end_is_of_the_same_log() {
        let (start, end) = AGENT.split_once('\n').unwrap();
        assert_eq!(pasted([end, start, ""]), (Effect::Unknown, 1));
    }
}
