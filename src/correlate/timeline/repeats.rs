//! Events go in, and come out without the lines that were pasted or logged twice.

use foldhash::HashMap;

use crate::base::time::{Span, Stamp};
use crate::model::event::Event;

/// Equal lines are one event only if they cannot be two: a retry may be logged in the very same words.
pub fn told_once(events: &[Event]) -> Vec<&Event> {
    let mut lines: Vec<&[Event]> = Vec::new();
    let all: Vec<&[Event]> = events.chunk_by(|one, other| one.shares_line(other)).collect();
    for file in all.chunk_by(|one, other| one[0].line.place.file == other[0].line.place.file) {
        let all_doubled =
            file.len() >= 4 && file.chunks(2).all(|pair| pair.len() == 2 && words(pair[0]) == words(pair[1]));
        lines.extend(file.iter().step_by(if all_doubled { 2 } else { 1 }));
    }
    let mut copied = copied_lines(&lines);
    // The lines around a copy are copies too, as far as they go on as those around its original do.
    let is_copy = |at: usize, distance: usize| at >= distance && words(lines[at]) == words(lines[at - distance]);
    let forwards = (1..lines.len()).map(|at| (at - 1, at));
    for (from, to) in forwards.clone().chain(forwards.rev().map(|(above, at)| (at, above))) {
        let is_in_the_run = |distance: &usize| {
            let is_one_file = lines[from][0].line.place.file == lines[to][0].line.place.file;
            is_one_file && *distance > 1 && own_time(&lines[to][0]).is_none() && is_copy(to, *distance)
        };
        copied[to] = copied[to].or(copied[from].filter(is_in_the_run));
    }
    std::iter::zip(lines, copied).filter(|(_, copied)| copied.is_none()).flat_map(|(line, _)| line).collect()
}

/// For each line that shows by itself that it is a copy, how far above it its original stands.
fn copied_lines<'e>(lines: &[&'e [Event]]) -> Vec<Option<usize>> {
    let mut first_told = HashMap::default();
    // Counts the changes of time and file, so that a return to an earlier second shows.
    let (mut tick, mut last) = (0_usize, None);
    let distance = |(at, &line): (usize, &&'e [Event])| {
        let (time, file) = (own_time(&line[0]), line[0].line.place.file);
        if time.is_some() && last.replace((file, time)) != Some((file, time)) {
            tick += 1;
        }
        let is_apart = |first_tick: usize| time.is_some_and(|it| it.precision < Span::seconds(1) || first_tick != tick);
        let first = first_told.get(&words(line)).filter(|&&(_, first_tick)| is_apart(first_tick) || is_unique(line));
        let distance = first.map(|&(original, _)| at - original);
        first_told.extend(distance.is_none().then_some((words(line), (at, tick))));
        distance
    };
    lines.iter().enumerate().map(distance).collect()
}

fn own_time(event: &Event) -> Option<Stamp> {
    event.stamp.filter(|stamp| stamp.precision != Stamp::VAGUE)
}

/// Two calls of a history may be equal in all but the ids that their reader gave them.
fn words(line: &[Event]) -> (&str, Option<Span>, Option<&str>) {
    let id = line[0].facts.ids.first().map(|id| id.value.as_str());
    (line[0].line.text.trim(), own_time(&line[0]).map(|stamp| stamp.since_midnight), id)
}

fn is_unique(line: &[Event]) -> bool {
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
}
