//! Lines in words that the vocabulary lacks go in. Each format's lines vote by where they stand, and all of them come
//! out as starts, as ends, or as they were.

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::model::event::{Basis, Facts, Outcome, What};
use crate::model::limits::AT_ONCE;
use crate::parse::layouts::layout::Forced;
use crate::parse::layouts::parsers::Parsers;
use crate::parse::parsed_record::{ParsedRecord, PartId};
use crate::parse::statement::Statement;
use crate::parse::syntax::tool_names::Known;
use crate::parse::vocabulary::Vocabulary;

/// A log, and a log statement within it.
type FormatKey = (PartId, u64);

/// For each line whose role is a guess: whether it behaves like the other role.
type Votes = Vec<(usize, bool)>;

/// Says whether a format's lines disagree, so that more lines of other calls might decide it otherwise.
pub fn apply(kept: &mut [ParsedRecord], known: &mut Known, parsers: &Parsers) -> bool {
    known.extend(unworded_tools(kept, &parsers.vocabulary));
    kept.iter_mut().for_each(|parsed| parsed.look_again(parsers, known));
    let starts = votes_for_start(kept);
    let is_split = decide(&starts, Forced::CallSent, kept, known, parsers);
    let ends = votes_for_end(kept, known, parsers);
    decide(&ends, Forced::CallEnded, kept, known, parsers) || is_split
}

fn decide(votes: &Votes, role: Forced, kept: &mut [ParsedRecord], known: &Known, parsers: &Parsers) -> bool {
    let format = |parsed: &ParsedRecord| (parsed.part, parsed.statements()[0].format);
    let mut counts: HashMap<FormatKey, [usize; 2]> = HashMap::new();
    votes.iter().for_each(|&(at, is_for)| counts.entry(format(&kept[at])).or_default()[usize::from(is_for)] += 1);
    for &(at, _) in votes {
        let [against, in_favour] = counts[&format(&kept[at])];
        if in_favour >= against {
            kept[at].read_as(role, parsers, known);
        }
    }
    counts.values().any(|count| !count.contains(&0))
}

/// A name with no verb that we know is a tool if it heads lines about calls or requests that no other tool claims.
fn unworded_tools(kept: &[ParsedRecord], vocabulary: &Vocabulary) -> Vec<String> {
    let named = || kept.iter().flat_map(ParsedRecord::statements).filter(|statement| statement.facts.tool.is_some());
    // A lookup names the reference of another tool's write.
    let is_a_lookup = |facts: &Facts| facts.tool.as_ref().is_some_and(|tool| vocabulary.reads_by_name(tool));
    let links = named()
        .flat_map(|it| it.facts.links().filter(|&link| !is_a_lookup(&it.facts) || it.facts.reference() != Some(link)));
    let claimed: HashSet<&str> = links.collect();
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

/// The one thing that a line says about a tool, if no parser file or frame has decided it.
fn sole(parsed: &ParsedRecord) -> Option<&Statement> {
    let [statement] = parsed.statements() else { return None };
    (parsed.is_general() && statement.facts.tool.is_some()).then_some(statement)
}

/// `book_van accepted` and `book_van <- {...}` sound like ends. A start comes first for its call, and work follows it.
fn votes_for_start(kept: &[ParsedRecord]) -> Votes {
    let sounds_like_an_end = |Statement { what, facts, basis, .. }: &Statement| {
        let names_receipt = facts.receipts.iter().any(|receipt| receipt.name.to_ascii_lowercase().ends_with("id"));
        let has_only_words =
            facts.status.is_none() && facts.duration.is_none() && (!names_receipt || *basis == Basis::Guess);
        has_only_words && matches!(what, What::CallEnded(Outcome::Succeeded) | What::Recorded(Outcome::Succeeded))
    };
    let candidates = || {
        kept.iter().enumerate().filter_map(|(at, parsed)| Some((at, sole(parsed).filter(|it| sounds_like_an_end(it))?)))
    };
    if candidates().next().is_none() {
        return vec![];
    }
    let (mut has_starts, mut first_lines, mut last_work) = (HashSet::default(), HashMap::new(), HashMap::new());
    for (at, parsed) in kept.iter().enumerate() {
        for statement in parsed.statements() {
            has_starts
                .extend((statement.what == What::CallSent && statement.facts.tool.is_some()).then_some(parsed.part));
            let is_work = matches!(statement.what, What::RequestSent | What::RequestEnded(_) | What::CallEnded(_));
            for link in statement.facts.links().map(|link| (parsed.part, link)) {
                first_lines.entry(link).or_insert(at);
                last_work.extend((is_work && !sounds_like_an_end(statement)).then_some((link, at)));
            }
        }
    }
    let opens_its_call = |at: usize, statement: &Statement| {
        let is_one_call = !statement.facts.ids.is_empty() || statement.basis == Basis::Guess;
        let link = statement
            .facts
            .links()
            .next()
            .map(|link| (kept[at].part, link))
            .filter(|_| is_one_call && statement.facts.body.is_none());
        link.is_some_and(|link| first_lines[&link] == at && last_work.get(&link) > Some(&at))
    };
    let precedes_a_request = |at: usize| {
        let next = kept[at + 1..]
            .iter()
            .take(3)
            .filter(|next| kept[at].is_just_above(next))
            .flat_map(ParsedRecord::statements)
            .next();
        let is_prompt = |next: &Statement| {
            next.stamp
                .zip(kept[at].stamp)
                .is_none_or(|(next, own)| (next.since_midnight - own.since_midnight).abs() <= AT_ONCE)
        };
        !has_starts.contains(&kept[at].part)
            && next.is_some_and(|next| next.what == What::RequestSent && is_prompt(next))
    };
    candidates().map(|(at, statement)| (at, opens_its_call(at, statement) || precedes_a_request(at))).collect()
}

/// An end follows a start in another format, and brings a receipt or a value that is not the arguments.
fn votes_for_end(kept: &[ParsedRecord], known: &Known, parsers: &Parsers) -> Votes {
    let mut latest_starts: HashMap<(PartId, &str), &Statement> = HashMap::new();
    let (mut opening_formats, mut votes) = (HashSet::default(), Votes::new());
    for (at, parsed) in kept.iter().enumerate() {
        let [statement @ Statement { what: What::CallSent | What::CallMentioned, .. }] = parsed.statements() else {
            continue;
        };
        let Some(tool) = statement.facts.tool.as_deref().map(|tool| (parsed.part, tool)) else { continue };
        let start = latest_starts.get(&tool);
        opening_formats.extend(start.is_none().then_some(statement.format));
        let may_end = |start: &&&Statement| {
            start.format != statement.format && !opening_formats.contains(&statement.format) && parsed.is_general()
        };
        let start = start.filter(may_end);
        let vote = start.filter(|_| !parsed.has_named_arguments).map(|start| {
            let mut as_end = parsed.clone();
            as_end.read_as(Forced::CallEnded, parsers, known);
            let answer = as_end.statements().first().filter(|it| it.what.outcome().is_some_and(Outcome::succeeded));
            answer.is_some_and(|answer| answers(&start.facts, &statement.facts, &answer.facts, parsers))
        });
        votes.extend(vote.map(|vote| (at, vote)));
        if start.is_none() || (statement.what == What::CallSent && vote != Some(true)) {
            latest_starts.insert(tool, statement);
        }
    }
    votes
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
    let is_list = as_end.body.as_ref().is_some_and(|body| body.shape.is_empty());
    (is_list || (start.states_intent() && (has_receipt || is_other_value))) && as_start.attempt <= start.attempt
}

/// The ids on lines that no rule accounts for. A mention that comes first for its id is the call's start, and is none.
pub fn unexplained_ids(kept: &[ParsedRecord]) -> Vec<String> {
    let (mut seen, mut found) = (HashSet::default(), Vec::new());
    for parsed in kept {
        let is_start = |id: &&String| !parsed.statements().is_empty() && !seen.contains(&(parsed.part, id.as_str()));
        found.extend(parsed.unexplained_ids.iter().filter(|id| !is_start(id)).cloned());
        seen.extend(
            parsed
                .statements()
                .iter()
                .flat_map(|statement| &statement.facts.ids)
                .map(|id| (parsed.part, id.value.as_str())),
        );
    }
    found
}
