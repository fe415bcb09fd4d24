//! Inputs go in; logs that can be read again, from any offset, come out. Pipes and packed files are copied for that.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

use super::batches::Split;
use super::lines::Lines;
use super::listed::{self, Listed};
use super::origin::{Input, Origin};
use super::packing::{HEAD, Packing};
use super::unpack::{self, SMALL_SPOOL, Unpacked};
use super::{list, rotation};
use crate::base::encoding;
use crate::base::progress::Progress;
use crate::base::threads::{self, lock};
use crate::base::time::{Moment, Stamp};
use crate::input::inspect;
use crate::model::codes::Hop;

/// An open file outlasts the rotation of its log, but a process may hold only so many.
const MOST_OPEN_FILES: usize = 128;
/// In bytes. A line that is read apart from the rest should not bring much else with it.
const A_FEW_LINES: usize = 1024;

/// In bytes. A shorter list is soon read in full, and a longer one is not held in memory to be split.
const LISTS_TO_SPLIT: Range<u64> = 64 << 10..512 << 20;

/// How much of an end of a file is searched for a time or a header.
const AN_END: u64 = 16 << 10;

/// One file, decoded, as long as it was when it was opened.
pub struct Log {
    pub name: String,
    /// The input that it is, or that it was packed in.
    pub(in crate::input) input: Arc<Input>,
    source: usize,
    pub size: u64,
    store: Store,
    /// If there is one, all offsets and the size are those of the split log.
    split: Option<Split>,
    /// Why decoding stopped early.
    failure: Option<String>,
    /// See [`crate::input::FileRead::first_lines`].
    pub(in crate::input) first_lines: Option<Arc<[u64]>>,
}

type Spool = Arc<Mutex<SpooledTempFile>>;

enum Store {
    Open(File),
    Closed(PathBuf),
    /// With the offset at which the log starts.
    Spooled(Spool, u64),
}

/// Some of a log's lines.
pub struct Excerpt {
    /// In order.
    pub lines: Vec<LineStart>,
    /// How many the whole log has.
    pub of_lines: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LineStart {
    pub number: u64,
    pub offset: u64,
}

impl LineStart {
    /// Its place in the log, given that it was counted from `origin`.
    pub fn after(self, origin: Self) -> Self {
        Self { number: origin.number + self.number, offset: origin.offset + self.offset }
    }
}

impl Excerpt {
    pub(in crate::input) fn skipped_before(&self, number_here: u64) -> u64 {
        let above = if number_here > 1 { self.number_in_file(number_here - 1) } else { 0 };
        self.number_in_file(number_here).saturating_sub(above + 1)
    }

    pub(in crate::input) fn number_in_file(&self, number_here: u64) -> u64 {
        self.lines.get(number_here as usize - 1).map_or(self.of_lines, |line| line.number)
    }
}

impl Log {
    /// The files of a rotated log come together, oldest first.
    pub fn open_all(inputs: &[Input], progress: &Progress) -> Result<Vec<Self>> {
        let inputs: Vec<_> = list::list(inputs)?.into_iter().map(Arc::new).enumerate().collect();
        let worker = || {
            let spool = Arc::new(Mutex::new(SpooledTempFile::new(SMALL_SPOOL)));
            move |(position, input): &(usize, Arc<Input>)| {
                Self::open(input, *position < MOST_OPEN_FILES, &spool, progress)
            }
        };
        // Pipes are read in the order given, since one program may feed several.
        let are_files = inputs.iter().all(|(_, it)| matches!(&it.origin, Origin::Path(path) if path.is_file()));
        let mut opened = Vec::new();
        threads::in_order(&inputs, if are_files { threads::threads()? } else { 1 }, worker, |_, logs| {
            opened.push(logs)
        });
        let files: Vec<Self> = opened.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        let paths: Vec<_> = files.iter().map(Self::path).collect();
        let logs = rotation::logs(&paths, |file| files[file].first_and_last_time());
        let (mut files, mut arranged) = (Vec::from_iter(files.into_iter().map(Some)), Vec::new());
        for log in logs {
            let source = arranged.len();
            arranged.extend(log.into_iter().filter_map(|file| Some(Self { source, ..files[file].take()? })));
        }
        Ok(arranged)
    }

    fn open(input: &Arc<Input>, stays_open: bool, spool: &Spool, progress: &Progress) -> Result<Vec<Self>> {
        let log = |name, size, store, failure| Self {
            name,
            input: Arc::clone(input),
            source: 0,
            size,
            store,
            split: None,
            failure,
            first_lines: None,
        };
        let name = input.origin.name();
        let raw: Box<dyn Read> = match &input.origin {
            Origin::Path(path) => match in_place(path).map_err(|error| list::unreadable(path, &error))? {
                Some((file, size)) if stays_open => return Ok(vec![log(name, size, Store::Open(file), None)]),
                Some((_, size)) => return Ok(vec![log(name, size, Store::Closed(path.clone()), None)]),
                None => Box::new(File::open(path).map_err(|error| list::unreadable(path, &error))?),
            },
            Origin::Stdin => Box::new(io::stdin()),
            Origin::Text { text, .. } => Box::new(text.as_bytes()),
            Origin::Stored(stored) => Box::new(stored.text.as_bytes()),
        };
        let mut copy = lock(spool);
        let start = copy.stream_position()?;
        let files = unpack::unpack(&name, raw, &mut *copy, progress).with_context(|| no_room(&name))?;
        let spooled = |Unpacked { name, range, failure }| {
            log(name, range.end - range.start, Store::Spooled(Arc::clone(spool), start + range.start), failure)
        };
        Ok(files.into_iter().map(spooled).collect())
    }

    /// If it is a list of records or batches of spans, gives each a line, so that those of healthy calls can be skipped.
    pub fn split_batches(&mut self, threads: usize) -> Result<()> {
        if self.failure.is_none() && LISTS_TO_SPLIT.contains(&self.size) && listed::may_be(&self.head()) {
            return self.split_list(threads);
        }
        let split = Split::of(|offset| self.from(offset), self.size, threads);
        if let Some(mut split) = split.with_context(|| format!("cannot read {}", self.name))? {
            (self.size, self.first_lines) = (split.size, Some(std::mem::take(&mut split.first_lines).into()));
            self.split = Some(split);
        }
        Ok(())
    }

    fn split_list(&mut self, threads: usize) -> Result<()> {
        let mut whole = vec![0; self.size as usize];
        self.read_at(0, &mut whole)?;
        let Some(Listed { lines, first_lines }) = listed::split(&encoding::text(&whole), threads) else {
            return Ok(());
        };
        let mut copy = BufWriter::new(SpooledTempFile::new(SMALL_SPOOL));
        let written = lines.iter().try_for_each(|line| writeln!(copy, "{line}")).and_then(|()| copy.stream_position());
        self.size = written.with_context(|| no_room(&self.name))?;
        self.store = Store::Spooled(Arc::new(Mutex::new(copy.into_parts().0)), 0);
        self.first_lines = Some(first_lines.into());
        Ok(())
    }

    /// On disk or within an archive.
    fn path(&self) -> Option<&Path> {
        let origin = &self.input.origin;
        (matches!(origin, Origin::Path(_)) || self.name != origin.name()).then(|| Path::new(&self.name))
    }

    fn first_and_last_time(&self) -> Option<(Moment, Moment)> {
        let times = Vec::from_iter(self.times_at_ends().into_iter().filter_map(inspect::moment));
        Some((*times.iter().min()?, *times.iter().max()?))
    }

    /// The first time on each of its first and last lines.
    pub fn times_at_ends(&self) -> Vec<Stamp> {
        let times = |offset: u64| {
            let mut end = Vec::new();
            self.from(offset).take(AN_END).read_to_end(&mut end).ok()?;
            let text = encoding::text(&end);
            let whole_lines = text.lines().skip(usize::from(offset > 0));
            Some(Vec::from_iter(whole_lines.filter_map(|line| Some(Stamp::find(line)?.0))))
        };
        [0, self.size.saturating_sub(AN_END)].into_iter().filter_map(times).flatten().collect()
    }

    /// For a log that was opened apart from `earlier` others, and joins them.
    pub fn after(mut self, earlier: usize) -> Self {
        self.source += earlier;
        self
    }

    /// See [`crate::input::FileRead::source`].
    pub fn source(&self) -> usize {
        self.source
    }

    /// The hop that the user stated for it.
    pub fn stated_hop(&self) -> Option<Hop> {
        self.input.hop
    }

    /// Whether it is lines of text, any of which can be read without the others.
    pub fn is_plain(&self) -> bool {
        !matches!(self.input.origin, Origin::Stored(_))
            && (Lines::starts_plainly(&self.head()) || Lines::of_decoded(Box::new(self.from(0))).is_plain())
    }

    /// Empty if it cannot be read. Whoever reads on will say why.
    pub(in crate::input) fn head(&self) -> Vec<u8> {
        let mut head = vec![0; self.size.min(AN_END) as usize];
        if self.fill(0, &mut head).is_ok() { head } else { vec![] }
    }

    /// Fills `buffer`, which must not reach past [`Self::size`].
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.fill(offset, buffer).with_context(|| format!("cannot read {}", self.name))
    }

    /// The line that starts at `offset`.
    pub fn line_at(&self, offset: u64) -> Result<String> {
        let mut line = Vec::new();
        let outcome = BufReader::with_capacity(A_FEW_LINES, self.from(offset)).read_until(b'\n', &mut line);
        outcome.with_context(|| format!("cannot read {}", self.name))?;
        Ok(encoding::text(&line).trim_end_matches(['\n', '\r']).to_owned())
    }

    pub(in crate::input) fn lines<'a>(
        &'a self,
        excerpt: Option<&'a Excerpt>,
        progress: &'a Progress,
    ) -> Result<Lines<'a>> {
        if let Store::Closed(path) = &self.store {
            File::open(path).map_err(|error| list::unreadable(path, &error))?;
        }
        let bytes = LogReader { progress: Some(progress), ..self.from(0) };
        let ending = DecodeFailure(self.failure.as_deref());
        Ok(match excerpt {
            None => Lines::of_decoded(Box::new(bytes.chain(ending))),
            Some(excerpt) => {
                let bytes = BufReader::with_capacity(A_FEW_LINES, bytes);
                let picked = Picked { bytes, offset: 0, lines: &excerpt.lines, in_line: false };
                Lines::of_text(Box::new(picked.chain(ending)))
            }
        })
    }

    fn from(&self, offset: u64) -> LogReader<'_> {
        LogReader { log: self, offset, progress: None }
    }

    fn fill(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        match &self.split {
            Some(split) => split.fill(offset, buffer, |offset, buffer| self.fill_as_stored(offset, buffer)),
            None => self.fill_as_stored(offset, buffer),
        }
    }

    fn fill_as_stored(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let outcome = match &self.store {
            Store::Open(file) => read_shared(file, offset, buffer),
            Store::Closed(path) => read_from(&mut File::open(path)?, offset, buffer),
            Store::Spooled(spool, start) => read_from(&mut *lock(spool), start + offset, buffer),
        };
        outcome.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("it shrank while it was read; run again, or on a copy"),
            _ => error,
        })
    }
}

fn no_room(name: &str) -> String {
    format!("cannot copy {name} to {}; set TMPDIR to a folder with room for it", std::env::temp_dir().display())
}

/// The file and its size, if its bytes can be used where they lie.
fn in_place(path: &Path) -> io::Result<Option<(File, u64)>> {
    // A named pipe can be opened only once, and the kernel's own files claim to be empty.
    if fs::metadata(path).map(|about| !about.is_file() || about.len() == 0)? {
        return Ok(None);
    }
    let file = File::open(path)?;
    let mut magic = Vec::new();
    (&file).take(HEAD).read_to_end(&mut magic)?;
    let size = file.metadata()?.len();
    Ok((Packing::of(&magic).is_none() && !encoding::has_byte_order_mark(&magic)).then_some((file, size)))
}

fn read_from(file: &mut (impl Read + Seek), offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(buffer)
}

#[cfg(unix)]
fn read_shared(file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset)
}

#[cfg(not(unix))]
fn read_shared(mut file: &File, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
    static POSITION: Mutex<()> = Mutex::new(());
    let _held = POSITION.lock();
    read_from(&mut file, offset, buffer)
}

struct LogReader<'a> {
    log: &'a Log,
    offset: u64,
    progress: Option<&'a Progress>,
}

impl LogReader<'_> {
    fn pass(&mut self, count: u64) {
        self.offset += count;
        self.progress.inspect(|progress| progress.advance(count));
    }
}

impl Read for LogReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.log.size.saturating_sub(self.offset).min(buffer.len() as u64);
        self.log.fill(self.offset, &mut buffer[..count as usize])?;
        self.pass(count);
        Ok(count as usize)
    }
}

/// The bytes of some lines, one after the other.
struct Picked<'a> {
    bytes: BufReader<LogReader<'a>>,
    offset: u64,
    lines: &'a [LineStart],
    in_line: bool,
}

impl Read for Picked<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if !self.in_line {
            let Some((next, later)) = self.lines.split_first() else { return Ok(0) };
            let skipped = next.offset.saturating_sub(self.offset);
            let buffered = skipped.min(self.bytes.buffer().len() as u64);
            self.bytes.consume(buffered as usize);
            self.bytes.get_mut().pass(skipped - buffered);
            (self.offset, self.lines) = (self.offset + skipped, later);
        }
        let ahead = self.bytes.fill_buf()?;
        let ahead = &ahead[..ahead.len().min(out.len())];
        let line_end = memchr::memchr(b'\n', ahead);
        let count = line_end.map_or(ahead.len(), |at| at + 1);
        out[..count].copy_from_slice(&ahead[..count]);
        self.bytes.consume(count);
        (self.offset, self.in_line) = (self.offset + count as u64, line_end.is_none());
        Ok(count)
    }
}

/// Fails as decoding did.
struct DecodeFailure<'a>(Option<&'a str>);

impl Read for DecodeFailure<'_> {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.map_or(Ok(0), |failure| Err(io::Error::other(failure)))
    }
}
