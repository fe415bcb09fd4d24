//! Reads lines again once their neighbours are known, for logs in words that the vocabulary lacks.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use crate::base::time::Span;
use crate::model::event::{Facts, Named, Outcome, What};
use crate::parse::Parsers;
use crate::parse::Statement;
use crate::parse::facts::tool::Known;
use crate::parse::layouts::layout::Forced;
use crate::parse::statements::ParsedRecord;

/// Says whether a line might read otherwise among more lines of other calls.
pub fn apply(kept: &mut [ParsedRecord], known: &mut Known, parsers: &Parsers) -> bool {
    known.extend(unworded_tools(kept));
    kept.iter_mut().for_each(|parsed| parsed.look_again(parsers, known));
    find_starts(kept, known, parsers);
    let echoes_lean = find_echoed_arguments(kept, known, parsers);
    let answers_lean = find_answers(kept, known, parsers);
    echoes_lean || answers_lean
}

/// A name with no verb that we know is a tool if it heads lines about calls or requests that no other tool claims.
fn unworded_tools(kept: &[ParsedRecord]) -> Vec<String> {
    let named = || kept.iter().flat_map(ParsedRecord::statements).filter(|statement| statement.facts.tool.is_some());
    let claimed: HashSet<&str> = named().flat_map(|statement| statement.facts.links()).collect();
    let any_tool = named().next().is_some();
    let mut verdicts: HashMap<&str, Option<bool>> = HashMap::new();
    for candidate in kept.iter().filter_map(|parsed| parsed.candidate.as_ref()) {
        let verdict = verdicts.entry(&candidate.name).or_default();
        if candidate.links.iter().chain(&candidate.ids).any(|link| claimed.contains(link.as_str())) {
            *verdict = Some(false);
        } else if !candidate.links.is_empty() || (candidate.is_at_work && !any_tool) {
            *verdict = verdict.or(Some(true));
        }
    }
    verdicts.into_iter().filter(|&(_, verdict)| verdict == Some(true)).map(|(name, _)| name.to_owned()).collect()
}

/// "Accepted" sounds like an end. It is the start if it is a call's first line, and an end follows.
/// Only lines that share a link are compared, and the sieve keeps or skips those together.
fn find_starts(kept: &mut [ParsedRecord], known: &Known, parsers: &Parsers) {
    let mut first_lines: HashMap<(usize, String), Option<usize>> = HashMap::new();
    for at in 0..kept.len() {
        let Some(Statement { what, facts, .. }) = kept[at].statements().first() else { continue };
        let Some(link) = facts.links().next().filter(|_| facts.tool.is_some()) else { continue };
        let is_bare = facts.status.is_none() && facts.duration.is_none() && facts.body.is_none();
        let may_start =
            is_bare && matches!(what, What::Recorded(Outcome::Succeeded) | What::CallEnded(Outcome::Succeeded));
        let goes_on = matches!(what, What::RequestSent | What::RequestEnded(_) | What::CallEnded(_)) && !may_start;
        let is_one_call = !facts.ids.is_empty();
        let first = first_lines.entry((kept[at].file(), link.to_owned())).or_insert(Some(at).filter(|_| may_start));
        if let Some(first) = first.take_if(|first| goes_on && (is_one_call || kept[*first].says_accepted())) {
            kept[first].read_as(Forced::CallSent, parsers, known);
        }
    }
}

/// `book_van <- {...}` may be the answer or the arguments. If the log has no other start, and a request follows, it starts.
/// All such lines vote, so this says whether any vote could have been for a start.
fn find_echoed_arguments(kept: &mut [ParsedRecord], known: &Known, parsers: &Parsers) -> bool {
    let is_start = |parsed: &&ParsedRecord| {
        parsed.statements().iter().any(|it| it.what == What::CallSent && it.facts.tool.is_some())
    };
    let has_starts: HashSet<usize> = kept.iter().filter(is_start).map(ParsedRecord::file).collect();
    let format = |parsed: &ParsedRecord| {
        let [Statement { what: What::CallEnded(Outcome::Succeeded), facts, format, .. }] = parsed.statements() else {
            return None;
        };
        let names_receipt = facts.receipts.iter().any(|receipt| receipt.name.to_ascii_lowercase().ends_with("id"));
        let is_bare = facts.status.is_none() && facts.duration.is_none() && !names_receipt && parsed.is_general();
        (is_bare && !has_starts.contains(&parsed.file())).then_some((parsed.file(), *format))
    };
    let mut balance: HashMap<(usize, u64), isize> = HashMap::new();
    for (at, parsed) in kept.iter().enumerate() {
        let Some(format) = format(parsed) else { continue };
        let next = kept[at + 1..]
            .iter()
            .take(3)
            .filter(|next| parsed.is_just_above(next))
            .flat_map(ParsedRecord::statements)
            .next();
        let is_prompt = |next: &Statement| {
            next.stamp
                .zip(parsed.stamp)
                .is_none_or(|(next, mine)| (next.since_midnight - mine.since_midnight).abs() <= Span::millis(100))
        };
        *balance.entry(format).or_default() +=
            if next.is_some_and(|next| next.what == What::RequestSent && is_prompt(next)) { 1 } else { -1 };
    }
    let voting_files: HashSet<usize> = balance.keys().map(|&(file, _)| file).collect();
    let sends_request = |parsed: &ParsedRecord| parsed.statements().iter().any(|it| it.what == What::RequestSent);
    let is_contested = kept.iter().any(|parsed| voting_files.contains(&parsed.file()) && sends_request(parsed));
    for parsed in kept {
        if format(parsed).is_some_and(|format| balance[&format] > 0) {
            parsed.read_as(Forced::CallSent, parsers, known);
        }
    }
    is_contested
}

/// A second line about an open call is its answer if it brings a receipt, or a value that is not the arguments.
/// The latest start of its tool stands for that call, so this says whether any start could have made a line an answer.
fn find_answers(kept: &mut [ParsedRecord], known: &Known, parsers: &Parsers) -> bool {
    let constant_arguments = constant_arguments(kept);
    let mut latest_starts: HashMap<Caller, Statement> = HashMap::new();
    let (mut start_formats, mut is_contested) = (HashSet::new(), false);
    for parsed in kept {
        let Some((caller, statement)) = opening(parsed) else { continue };
        let statement = statement.clone();
        let start = latest_starts.get(&caller).filter(|start| {
            start.format != statement.format && !start_formats.contains(&statement.format) && parsed.is_general()
        });
        if !latest_starts.contains_key(&caller) {
            start_formats.insert(statement.format);
        }
        if let Some(start) = start.filter(|_| !parsed.has_named_arguments) {
            let mut trial = parsed.clone();
            trial.read_as(Forced::CallEnded, parsers, known);
            let answer = trial.statements().first().filter(|it| it.what.outcome().is_some_and(Outcome::succeeded));
            if let Some(answer) = answer {
                is_contested |= may_answer(&constant_arguments[&caller], &statement.facts, &answer.facts);
                if answers(&start.facts, &statement.facts, &answer.facts, parsers) {
                    *parsed = trial;
                    continue;
                }
            }
        }
        if start.is_none() || statement.what == What::CallSent {
            latest_starts.insert(caller, statement);
        }
    }
    is_contested
}

/// A file and a tool.
type Caller = (usize, String);

/// A line's only statement, if it starts or mentions a call of some tool.
fn opening(parsed: &ParsedRecord) -> Option<(Caller, &Statement)> {
    let [statement @ Statement { what: What::CallSent | What::CallMentioned, .. }] = parsed.statements() else {
        return None;
    };
    Some(((parsed.file(), statement.facts.tool.clone()?), statement))
}

/// The names of the arguments that every opening shows.
fn constant_arguments(kept: &[ParsedRecord]) -> HashMap<Caller, Vec<String>> {
    let mut constant: HashMap<Caller, Vec<String>> = HashMap::new();
    for (caller, statement) in kept.iter().filter_map(opening) {
        let names = || statement.facts.arguments.iter().map(|field| &field.name);
        let shared = constant.entry(caller).or_insert_with(|| names().cloned().collect());
        shared.retain(|name| names().any(|shown| shown == name));
    }
    constant
}

/// `as_start` and `as_end` are two readings of one line.
fn answers(start: &Facts, as_start: &Facts, as_end: &Facts, parsers: &Parsers) -> bool {
    let is_new = |name: &str| !start.arguments.iter().any(|field| field.name == name);
    let has_receipt = (as_end.receipts.iter())
        .any(|receipt| is_new(&receipt.name) && !start.carries(&receipt.value) && !start.tags.contains(&receipt.value));
    let new_fields = as_start.arguments.iter().filter(|field| is_new(&field.name)).count();
    let is_read = start.tool.as_ref().is_some_and(|tool| parsers.vocabulary.reads_by_name(tool));
    let is_other_value =
        as_end.body.is_some() && (new_fields == as_start.arguments.len() || (is_read && new_fields > 0));
    (is_list(as_end) || (start.states_intent() && (has_receipt || is_other_value))) && as_start.attempt <= start.attempt
}

/// Whether [`answers`] could hold for some start that has these arguments.
fn may_answer(arguments: &[String], as_start: &Facts, as_end: &Facts) -> bool {
    let has_new = |fields: &[Named]| fields.iter().any(|field| !arguments.contains(&field.name));
    let may_be_other_value = as_end.body.is_some() && (as_start.arguments.is_empty() || has_new(&as_start.arguments));
    is_list(as_end) || has_new(&as_end.receipts) || may_be_other_value
}

fn is_list(facts: &Facts) -> bool {
    facts.body.as_ref().is_some_and(|body| body.shape.is_empty())
}
