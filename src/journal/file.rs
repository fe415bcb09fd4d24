//! The journal on disk: one entry a line, only ever appended to, under a lock.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::entry::{Entry, VERSION};

const LONGEST_LINE: u64 = 64 << 20;

pub struct Journal {
    path: PathBuf,
    /// In the order written, each with the number of its line.
    entries: Vec<(usize, Entry)>,
    pub warnings: Vec<String>,
}

impl Journal {
    /// A journal that does not exist yet is empty, and reading it does not create it.
    pub fn read(path: &Path) -> Result<Self> {
        match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let warning = format!("the journal {} does not exist yet, so it adds nothing", path.display());
                Ok(Self { path: path.to_owned(), entries: vec![], warnings: vec![warning] })
            }
            opened => {
                let locked = opened.and_then(|file| file.lock_shared().map(|()| file));
                Self::parse(path, &locked.with_context(|| format!("cannot read the journal {}", path.display()))?)
            }
        }
    }

    /// Appends a person's note. With `since_line`, only if no later line names the same write: the test and the
    /// append are one step, so of two who read the same journal, one is refused.
    pub fn note(path: &Path, entry: &Entry, since_line: Option<usize>) -> Result<()> {
        let file = locked_for_writing(path)?;
        // This also keeps a note out of a file that is no journal.
        let journal = Self::parse(path, &file)?;
        let is_news = |(line, other): &&(usize, Entry)| {
            since_line.is_some_and(|since| *line > since) && other.reference == entry.reference
        };
        if let Some((line, other)) = journal.entries.iter().find(is_news) {
            bail!(
                "{}:{line}: {} noted something about {} meanwhile; nothing was added",
                path.display(),
                other.by,
                other.reference
            );
        }
        append(&file, entry).with_context(|| cannot_write(path))
    }

    pub fn save(&self, entry: &Entry) -> Result<()> {
        append(&locked_for_writing(&self.path)?, entry).with_context(|| cannot_write(&self.path))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map(|(_, entry)| entry)
    }

    fn parse(path: &Path, file: &File) -> Result<Self> {
        let mut journal = Self { path: path.to_owned(), entries: vec![], warnings: vec![] };
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        for number in 1.. {
            let place = || format!("{}:{number}", path.display());
            line.clear();
            let size = (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).with_context(place)?;
            if size == 0 {
                break;
            }
            ensure!((size as u64) < LONGEST_LINE, "{}: the line is over 64 MiB; is this file a journal?", place());
            match read_line(&line).with_context(place)? {
                JournalLine::Whole(entry) => journal.entries.push((number, *entry)),
                JournalLine::Cut if number == 1 && !is_start_of_entry(&line) => bail!("{}: {NO_ENTRY}", place()),
                JournalLine::Cut => journal.warnings.push(format!(
                    "{}: this line was cut short, as by a crash, and does not count; note it again if it was true",
                    place()
                )),
                JournalLine::Blank => {}
            }
        }
        Ok(journal)
    }
}

const NO_ENTRY: &str = "this is not an entry of a journal; name another file with --journal, or remove the line";

enum JournalLine {
    Whole(Box<Entry>),
    Cut,
    Blank,
}

fn read_line(line: &[u8]) -> Result<JournalLine> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    // After a power cut, a file system may fill the unwritten end with zeros.
    let written = line.split(|&byte| byte == 0).next().unwrap_or_default();
    let value: Value = match serde_json::from_slice(written) {
        _ if line.is_empty() => return Ok(JournalLine::Blank),
        Ok(value) if line[written.len()..].iter().all(|&byte| byte == 0) => value,
        Err(error) if error.is_eof() => return Ok(JournalLine::Cut),
        _ => bail!(NO_ENTRY),
    };
    let version = value["triage_journal"].as_u64().context(NO_ENTRY)?;
    ensure!(version == VERSION, "this entry has format {version}, and this triage reads format {VERSION}; upgrade it");
    Ok(JournalLine::Whole(serde_json::from_value(value).context("this entry is damaged; mend or remove the line")?))
}

/// A file that opens with half of some other JSON value is no journal.
fn is_start_of_entry(line: &[u8]) -> bool {
    let (line, start) = (line.trim_ascii(), br#"{"triage_journal""#);
    line.iter().zip(start).all(|(byte, expected)| byte == expected || *byte == 0)
}

fn locked_for_writing(path: &Path) -> Result<File> {
    let file = File::options().read(true).append(true).create(true).open(path);
    file.and_then(|file| file.lock().map(|()| file)).with_context(|| cannot_write(path))
}

/// A line that a crash cut short is ended first, so that it spoils no other.
fn append(mut file: &File, entry: &Entry) -> io::Result<()> {
    let mut last = [b'\n'];
    if file.metadata()?.len() > 0 {
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
    }
    let line = format!("{}{}\n", if last == *b"\n" { "" } else { "\n" }, serde_json::to_string(entry)?);
    file.write_all(line.as_bytes())?;
    file.sync_data()
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write to the journal {}", path.display())
}
