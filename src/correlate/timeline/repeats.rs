//! Events go in, and come out without the lines that were pasted or logged twice.

use foldhash::{HashMap, HashSet};

use crate::base::time::{Span, Stamp};
use crate::model::event::Event;

/// Equal lines are one event only if they cannot be two: a retry may be logged in the very same words.
pub fn told_once(events: &[Event]) -> Vec<&Event> {
    let lines: Vec<&[Event]> = events.chunk_by(|one, other| one.shares_line(other)).collect();
    let mut first_told = HashMap::default();
    // Each line without a time, with the timed line that it came after.
    let mut told_after = HashSet::default();
    let mut kept = Vec::new();
    for file in lines.chunk_by(|one, other| one[0].line.place.file == other[0].line.place.file) {
        let all_doubled =
            file.len() >= 4 && file.chunks(2).all(|pair| pair.len() == 2 && words(pair[0]) == words(pair[1]));
        // Counts the changes of time, so that a return to an earlier second shows.
        let (mut tick, mut last_time) = (0_usize, None);
        let (mut last_timed, mut is_replaying) = (None, false);
        for &line in file.iter().step_by(if all_doubled { 2 } else { 1 }) {
            let time = own_time(&line[0]);
            tick += usize::from(time.is_some() && time != last_time);
            last_time = time.or(last_time);
            let here = (line[0].line.place.file, tick);
            let is_told_again = time.is_none() && !told_after.insert((last_timed, words(line))) && is_replaying;
            let is_repeat = first_told.get(&words(line)).is_some_and(|&first| match time {
                Some(stamp) => stamp.precision < Span::seconds(1) || first != here || is_unique(line),
                None => is_told_again || is_unique(line),
            });
            if time.is_some() {
                (last_timed, is_replaying) = (Some(words(line)), is_repeat);
            }
            if !is_repeat {
                first_told.insert(words(line), here);
                kept.extend(line);
            }
        }
    }
    kept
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
    fn an_equal_line_is_a_repeat_only_if_its_time_is_too_fine_for_two() {
        let twice = |line: &str| actions(&format!("agent.log\n{line}\n{line}"));
        assert_eq!(twice("00:00.123 calling tool book_van day=4"), ["book_van unknown 1"]);
        assert_eq!(twice("2026-05-04T10:00:00Z calling tool book_van day=4"), ["book_van unknown 2"]);
    }
}
