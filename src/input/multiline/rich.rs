//! Lines that Python's rich handler wrapped between a column of times and one of sources go in; the message comes out.

use super::traceback::Traceback;
use super::wrapping::is_cut_in_word;
use crate::input::inspect;

const LEVELS: [&str; 5] = ["DEBUG    ", "INFO     ", "WARNING  ", "ERROR    ", "CRITICAL "];

pub struct Rich {
    /// With its brackets. Empty when it repeats the line above.
    time: String,
    level: &'static str,
    /// Where the message starts.
    column: usize,
    /// The room for the message, when a source column shows it.
    width: Option<usize>,
    pieces: Vec<String>,
}

impl Rich {
    pub fn start(line: &str) -> Option<Self> {
        let text = line.trim_start();
        let time = match text.strip_prefix('[') {
            Some(inside) => &text[..inspect::head(inside, 40).find(']')? + 2],
            None => "",
        };
        let levelled = text[time.len()..].trim_start();
        let level = LEVELS.into_iter().find(|level| levelled.starts_with(level))?;
        let message = &levelled[level.len()..];
        let beside_source =
            message.trim_end().rsplit_once(' ').filter(|(_, last)| is_source(last)).map(|(message, _)| message);
        let is_rich = if time.is_empty() {
            beside_source.is_some() || inspect::indent(line) > 8
        } else {
            inspect::starts_with_stamp(time)
        };
        is_rich.then(|| Self {
            time: time.to_owned(),
            level,
            column: line.len() - message.len(),
            width: beside_source.map(|message| message.chars().count()),
            pieces: vec![beside_source.unwrap_or(message).trim_end().to_owned()],
        })
    }

    /// Fills a blank time from `last`, or keeps this line's there.
    pub fn share_time(&mut self, last: &mut String) {
        if self.time.is_empty() { self.time.clone_from(last) } else { last.clone_from(&self.time) }
    }

    pub fn extend(&mut self, line: &str) -> bool {
        let continues = inspect::indent(line) >= self.column
            && !Traceback::starts(line.trim_start())
            && self.pieces.len() < 1 << 18;
        if continues {
            self.pieces.push(line.trim().to_owned());
        }
        continues
    }

    pub fn unwrapped(&self) -> String {
        let longest = || self.pieces.iter().map(|piece| piece.chars().count()).max().unwrap_or(0).max(20);
        let width = self.width.unwrap_or_else(longest);
        let mut text = format!("{} {}{}", self.time, self.level, self.pieces[0]).trim_start().to_owned();
        for pair in self.pieces.windows(2) {
            if !is_cut_in_word(&pair[0], &pair[1], width) {
                text.push(' ');
            }
            text.push_str(&pair[1]);
        }
        text
    }
}

fn is_source(word: &str) -> bool {
    word.rsplit_once(".py:").is_some_and(|(_, number)| number.parse::<u32>().is_ok())
}
