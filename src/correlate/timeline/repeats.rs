//! Events go in, and come out without the lines that were pasted, saved or logged twice.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use crate::base::time::{Span, Stamp};
use crate::model::event::{Event, SourceLine};
use crate::model::limits::{NEIGHBOURS, ZONE_STEP};

/// The events of one line.
type Line<'e> = &'e [Event];

/// An event, with a line of the log that it counts as part of.
pub struct Told<'e> {
    pub event: &'e Event,
    pub log: &'e SourceLine,
}

/// How well a line tells its time, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timing {
    Fine,
    WholeSeconds,
    Untimed,
}

/// Equal lines are one event only if they cannot be two: a retry may be logged in the very same words.
pub fn told_once(events: &[Event]) -> Vec<Told<'_>> {
    let all: Vec<Line<'_>> = events.chunk_by(|one, other| one.shares_line(other)).collect();
    let mut files = Vec::from_iter(all.chunk_by(|one, other| is_one_file(one, other)).map(undoubled));
    // Copies go from the poorer file, so that the lines which are left stand together.
    files.sort_by_cached_key(|file| (file.iter().map(|line| timing(line)).min(), Reverse(file.len())));
    let lines = files.concat();
    let mut originals = originals(&lines);
    extend_runs(&lines, &mut originals);
    let places = places(&lines, &originals);
    let mut kept = Vec::from_iter((0..lines.len()).filter(|&at| originals[at].is_none()));
    kept.sort_by_key(|&at| (lines[places[at].0][0].line.place.file, places[at].1));
    let told = |at: usize| {
        let log = &*lines[places[at].0][0].line;
        lines[at].iter().map(move |event| Told { event, log })
    };
    kept.into_iter().flat_map(told).collect()
}

/// Two handlers of one logger write each line twice.
fn undoubled<'e>(file: &[Line<'e>]) -> Vec<Line<'e>> {
    let all_doubled = file.len() >= 4 && file.chunks(2).all(|pair| pair.len() == 2 && words(pair[0]) == words(pair[1]));
    file.iter().copied().step_by(if all_doubled { 2 } else { 1 }).collect()
}

/// For each line that shows by itself that it is a copy, where its original stands.
fn originals<'e>(lines: &[Line<'e>]) -> Vec<Option<usize>> {
    let (mut first_told, mut by_text) = (HashMap::default(), HashMap::<&str, Vec<usize>>::default());
    let poorest = lines.iter().map(|line| timing(line)).max();
    // Counts the changes of time and file, so that a return to an earlier second shows.
    let (mut tick, mut last) = (0_usize, None);
    let original = |(at, &line): (usize, &Line<'e>)| {
        let (time, file) = (own_time(&line[0]), line[0].line.place.file);
        if time.is_some() && last.replace((file, time)) != Some((file, time)) {
            tick += 1;
        }
        let is_apart = |first_tick: usize| timing(line) == Timing::Fine || (time.is_some() && first_tick != tick);
        let first = first_told.get(&words(line)).filter(|&&(_, first_tick)| is_apart(first_tick) || is_unique(line));
        let better_timed = || {
            let alike = by_text.get(words(line).0).filter(|_| time.is_some() || is_unique(line))?;
            alike.iter().take(NEIGHBOURS).copied().find(|&other| is_poorer_copy(line, lines[other]))
        };
        let original = first.map(|&(original, _)| original).or_else(better_timed);
        if original.is_none() {
            first_told.insert(words(line), (at, tick));
            if Some(timing(line)) < poorest {
                by_text.entry(words(line).0).or_default().push(at);
            }
        }
        original
    };
    lines.iter().enumerate().map(original).collect()
}

/// `kubectl logs` and `journalctl` print one line with a finer time, a coarser one in any zone, or none.
fn is_poorer_copy(line: Line<'_>, original: Line<'_>) -> bool {
    let times_agree = own_time(&line[0]).zip(own_time(&original[0])).is_none_or(|(coarse, fine)| {
        let ahead = fine.since_midnight - coarse.since_midnight;
        (Span::ZERO..coarse.precision).contains(&(ahead - ahead.rounded_to(ZONE_STEP)))
    });
    let ((text, _, id), (its_text, _, its_id)) = (words(line), words(original));
    (text, id) == (its_text, its_id) && timing(line) > timing(original) && !is_one_file(line, original) && times_agree
}

/// The lines with no time around a copy are copies too, as far as they go on as those around its original do.
fn extend_runs(lines: &[Line<'_>], originals: &mut [Option<usize>]) {
    let forwards = (1..lines.len()).map(|at| (at - 1, at));
    for (from, to) in forwards.clone().chain(forwards.rev().map(|(above, at)| (at, above))) {
        let beside = originals[from].filter(|&it| from - it > 1).and_then(|it| (it + to).checked_sub(from));
        let is_in_the_run = |&original: &usize| {
            is_one_file(lines[from], lines[to])
                && timing(lines[to]) == Timing::Untimed
                && (words(lines[to]) == words(lines[original]) || is_poorer_copy(lines[to], lines[original]))
        };
        originals[to] = originals[to].or(beside.filter(is_in_the_run));
    }
}

/// For each line, a line of the log that it belongs to, and how far before or after that log's own lines it comes.
/// A file that overlaps the start or the end of another, as a download or a rotated file may, is more of that log.
fn places(lines: &[Line<'_>], originals: &[Option<usize>]) -> Vec<(usize, isize)> {
    let mut places = Vec::from_iter((0..lines.len()).map(|at| (at, 0)));
    let is_edge = |at: usize, beyond: Option<usize>| beyond.is_none_or(|it| !is_one_file(lines[at], lines[it]));
    let mut file: Range<usize> = 0..0;
    for (number, own) in (1..).zip(lines.chunk_by(|one, other| is_one_file(one, other))) {
        file = file.end..file.end + own.len();
        let copies = || file.clone().filter_map(|at| Some((at, originals[at].filter(|&it| it < file.start)?)));
        let head = copies().next().filter(|&(_, it)| is_edge(it, it.checked_sub(1)));
        let tail = copies().next_back().filter(|&(_, it)| is_edge(it, Some(it + 1)));
        let head = head.map(|(copy, original)| (file.start..copy, copy, original, -number));
        let tail = tail.map(|(copy, original)| (copy + 1..file.end, copy, original, number));
        for (rest, copy, original, side) in head.into_iter().chain(tail) {
            let kind = |at: usize| (&lines[at][0].line.stream, lines[at][0].line.style);
            let place = (places[original].0, side);
            rest.filter(|&at| kind(at) == kind(copy)).for_each(|at| places[at] = place);
        }
    }
    places
}

fn is_one_file(one: Line<'_>, other: Line<'_>) -> bool {
    one[0].line.place.file == other[0].line.place.file
}

fn timing(line: Line<'_>) -> Timing {
    let by_precision =
        |time: Stamp| if time.precision < Span::seconds(1) { Timing::Fine } else { Timing::WholeSeconds };
    own_time(&line[0]).map_or(Timing::Untimed, by_precision)
}

fn own_time(event: &Event) -> Option<Stamp> {
    event.stamp.filter(|stamp| stamp.precision != Stamp::VAGUE)
}

/// Two calls of a history may be equal in all but the ids that their reader gave them.
fn words(line: Line<'_>) -> (&str, Option<Span>, Option<&str>) {
    let id = line[0].facts.ids.first().map(|id| id.value.as_str());
    (line[0].line.text.trim(), own_time(&line[0]).map(|stamp| stamp.since_midnight), id)
}

fn is_unique(line: Line<'_>) -> bool {
    line.iter()
        .any(|event| event.facts.receipt().is_some() || (!event.facts.ids.is_empty() && event.facts.tool.is_some()))
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn lines_with_no_time_are_pasted_twice_with_those_around_them() {
        let log = "Processing request of type CallToolRequest
            00:00.123 calling tool book_van day=4
            tool book_van timed out";
        assert_eq!(actions(&format!("server.log\n{log}\n{log}")), ["book_van unknown 1"]);
    }

    #[test]
    fn an_equal_line_is_a_repeat_only_if_its_time_is_too_fine_for_two() {
        let twice = |line: &str| actions(&format!("agent.log\n{line}\n{line}"));
        assert_eq!(twice("00:00.123 calling tool book_van day=4"), ["book_van unknown 1"]);
        assert_eq!(twice("2026-05-04T10:00:00Z calling tool book_van day=4"), ["book_van unknown 2"]);
    }

    #[test]
    fn a_file_that_overlaps_another_is_more_of_the_same_log() {
        let refusal = r#"00:00.280 tool book_van failed error="Unknown tool: book_van" call_id=c81f"#;
        let download = format!("download.log\n00:00.123 calling tool book_van day=4 call_id=c81f\n{refusal}");
        assert_eq!(actions(&download), ["book_van not_executed 1"]);
        let live = format!("agent.log\n{refusal}\n00:00.283 will retry in 20s tool=book_van call_id=c81f");
        assert_eq!(actions(&format!("{download}\n{live}")), ["book_van unknown 2"]);
    }
}
