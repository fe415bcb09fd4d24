//! The first stage: bytes become numbered lines, in bounded memory.

use std::borrow::Cow;
use std::io::{self, Read};

use super::packing;
use crate::base::encoding;
use crate::input::envelope::export::Export;
use crate::input::json::{self, Brackets};
use crate::input::record::MAX_RECORD;

/// How much is read at once. A JSON export that is longer is streamed.
const BLOCK: usize = 1 << 20;

pub enum Piece<'a> {
    Text(u64, Cow<'a, str>),
    /// A long JSON export, to be read from here to its closing bracket.
    Export(u64, Export, &'a mut dyn Read),
    Gap(u64, String),
}

pub struct Lines<'a> {
    /// `None` once it has ended or failed.
    bytes: Option<Box<dyn Read + 'a>>,
    buffer: Vec<u8>,
    /// How much of the buffer has been handed out.
    used: usize,
    line_end: u8,
    ended_lines: u64,
    in_line: bool,
    export_may_follow: bool,
    /// Reported once all that came before it has been handed out.
    failure: Option<String>,
}

impl<'a> Lines<'a> {
    /// For bytes that are known to be lines of text.
    pub fn of_text(bytes: Box<dyn Read + 'a>) -> Self {
        Self {
            bytes: Some(bytes),
            buffer: Vec::new(),
            used: 0,
            line_end: b'\n',
            ended_lines: 0,
            in_line: false,
            export_may_follow: false,
            failure: None,
        }
    }

    /// For a whole file that is no longer packed.
    pub fn of_decoded(bytes: Box<dyn Read + 'a>) -> Self {
        let mut lines = Self { export_may_follow: true, ..Self::of_text(bytes) };
        lines.fill();
        if let Some(reason) = packing::why_not_text(&lines.buffer) {
            (lines.bytes, lines.buffer, lines.failure) = (None, Vec::new(), Some(reason));
        } else if !lines.buffer.contains(&b'\n') && lines.buffer.contains(&b'\r') {
            lines.line_end = b'\r';
        }
        lines
    }

    /// A quick test that passes most files for which [`Self::is_plain`] holds, and no others.
    pub fn starts_plainly(head: &[u8]) -> bool {
        let text = head.trim_ascii_start();
        let is_open = matches!(text.first(), Some(b'{' | b'[')) && Brackets::default().close_in(text).is_none();
        head.contains(&b'\n') && !head.starts_with(b"---") && !is_open && packing::why_not_text(head).is_none()
    }

    /// Whether [`Self::of_text`] would give the same lines.
    pub fn is_plain(&mut self) -> bool {
        let is_yaml = self.buffer.starts_with(b"---\n") || self.buffer.starts_with(b"---\r\n");
        !self.buffer.is_empty() && self.line_end == b'\n' && !is_yaml && self.long_export().is_none()
    }

    /// How many lines have been read.
    pub fn count(&self) -> u64 {
        self.ended_lines + u64::from(self.in_line)
    }

    pub fn next_piece(&mut self) -> Option<Piece<'_>> {
        let number = self.ended_lines + 1;
        if self.export_may_follow {
            match self.long_export() {
                Some(export) => return Some(Piece::Export(number, export, self)),
                None => self.export_may_follow = false,
            }
        }
        let (length, ended) = match self.find_line() {
            Some(found) => found,
            None => {
                // JSON objects that are joined with no line ends are handed out some at a time.
                let length: usize =
                    json::joined_objects(&self.buffer[self.used..][..MAX_RECORD]).map(<[u8]>::len).sum();
                if length > 0 {
                    self.used += length;
                    return Some(Piece::Text(number, encoding::text(&self.buffer[self.used - length..self.used])));
                }
                self.skip_line();
                let limit = MAX_RECORD >> 20;
                return Some(Piece::Gap(number, format!("this line is over {limit} MiB and was not read; split it")));
            }
        };
        if length == 0 && !ended {
            return self.failure.take().map(|failure| Piece::Gap(self.count().max(1), failure));
        }
        let line = &self.buffer[self.used..self.used + length];
        self.used += length + usize::from(ended);
        self.ended_lines += u64::from(ended);
        self.in_line = !ended;
        if !ended && self.failure.is_none() && is_cut_json(line) {
            self.failure = Some("the input ends in the middle of a JSON record; fetch the rest of it".to_owned());
        }
        let length = line.iter().rposition(|byte| *byte != b'\r').map_or(0, |last| last + 1);
        Some(match encoding::text(&line[..length]) {
            Cow::Owned(_) if packing::is_binary(line) => Piece::Gap(number, "binary data was not read".to_owned()),
            text => Piece::Text(number, text),
        })
    }

    fn long_export(&mut self) -> Option<Export> {
        self.fill();
        let head = self.buffer[self.used..].trim_ascii_start();
        let is_long = self.bytes.is_some() && matches!(head.first(), Some(b'{' | b'['));
        (is_long && Brackets::default().close_in(head).is_none())
            .then(|| Export::of_cut(&String::from_utf8_lossy(head)))?
    }

    /// The next line's length, and whether a line end follows it. `None` if it is too long.
    fn find_line(&mut self) -> Option<(usize, bool)> {
        let mut searched = 0;
        loop {
            let rest = &self.buffer[self.used..];
            if let Some(at) = memchr::memchr(self.line_end, &rest[searched..]) {
                return (searched + at <= MAX_RECORD).then_some((searched + at, true));
            }
            searched = rest.len();
            if searched > MAX_RECORD {
                return None;
            }
            if !self.fill() {
                return Some((searched, false));
            }
        }
    }

    fn skip_line(&mut self) {
        self.ended_lines += 1;
        self.in_line = false;
        loop {
            if let Some(at) = memchr::memchr(self.line_end, &self.buffer[self.used..]) {
                self.used += at + 1;
                return;
            }
            self.used = self.buffer.len();
            if !self.fill() {
                return;
            }
        }
    }

    /// Reads one more block, and says whether there was anything in it.
    fn fill(&mut self) -> bool {
        let Some(bytes) = &mut self.bytes else { return false };
        self.buffer.drain(..self.used);
        self.used = 0;
        let before = self.buffer.len();
        let outcome = bytes.take(BLOCK as u64).read_to_end(&mut self.buffer);
        if !matches!(outcome, Ok(BLOCK)) {
            self.failure = outcome.as_ref().err().map(stopped);
            self.bytes = None;
        }
        self.buffer.len() > before
    }
}

impl Read for Lines<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.used == self.buffer.len() {
            self.fill();
        }
        let count = (&self.buffer[self.used..]).read(out)?;
        self.used += count;
        for byte in &out[..count] {
            self.in_line = *byte != self.line_end;
            self.ended_lines += u64::from(!self.in_line);
        }
        Ok(count)
    }
}

fn stopped(error: &io::Error) -> String {
    format!("reading stopped here: {error}")
}

fn is_cut_json(line: &[u8]) -> bool {
    line[json::joined_objects(line).map(<[u8]>::len).sum()..].starts_with(b"{\"")
}
