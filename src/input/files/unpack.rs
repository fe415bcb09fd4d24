//! A pipe, a compressed file, an archive or a workbook goes in. The text of each file in it is written to one spool.
//!
//! A name in an archive is only ever printed. Nothing is created under it.

use std::fmt::Display;
use std::io::{self, Cursor, ErrorKind, Read, Seek, Write};
use std::ops::Range;

use tempfile::SpooledTempFile;
use zip::ZipArchive;

use super::growth::{Growth, MAX_LAYERS, Sizes};
use super::packing::{self, HEAD, Packing};
use super::{list, workbook};
use crate::base::encoding;
use crate::base::progress::Progress;
use crate::input::inspect;

/// A spool stays in memory up to this size.
pub const SMALL_SPOOL: usize = 8 << 20;
const BUFFER: usize = 256 << 10;
const MAX_FILES: usize = 10_000;
const MAX_NAME: usize = 512;

pub struct Unpacked {
    /// The input's name, then the path within it: `logs.zip/agent.log`.
    pub name: String,
    /// Its place among the bytes that were written.
    pub range: Range<u64>,
    /// Why unpacking stopped early.
    pub failure: Option<String>,
}

/// Gives at least one file. An error is one in writing.
pub fn unpack(name: &str, raw: impl Read, spool: &mut dyn Write, progress: &Progress) -> io::Result<Vec<Unpacked>> {
    let sizes = Sizes::default();
    let mut unpacker = Unpacker { spool, progress, sizes: &sizes, growth: Growth::START, files: Vec::new(), seen: 0 };
    let outcome = unpacker.file(name, &mut sizes.counting(0, raw), 0);
    let Unpacker { mut files, growth, .. } = unpacker;
    match outcome {
        Ok(()) => {}
        Err(Stop::Spool(error)) => return Err(error),
        Err(Stop::Damage(reason) | Stop::Limit(reason)) => {
            let end = growth.ordinary_size;
            files.retain(|file| file.range.start < end);
            files.iter_mut().for_each(|file| file.range.end = file.range.end.min(end));
            match files.last_mut().filter(|file| file.name == name) {
                Some(whole) => whole.failure = Some(reason),
                None => files.push(Unpacked { name: name.to_owned(), range: 0..0, failure: Some(reason) }),
            }
        }
    }
    Ok(files)
}

enum Stop {
    /// It ends one file.
    Damage(String),
    /// It ends the whole input.
    Limit(String),
    Spool(io::Error),
}

struct Unpacker<'a> {
    spool: &'a mut dyn Write,
    progress: &'a Progress,
    sizes: &'a Sizes,
    growth: Growth,
    files: Vec<Unpacked>,
    /// How many files and sheets were met in archives and workbooks.
    seen: usize,
}

impl Unpacker<'_> {
    /// Takes a file from under so many layers, and notes any damage to it.
    fn file(&mut self, name: &str, bytes: &mut dyn Read, layers: usize) -> Result<(), Stop> {
        let before = self.files.len();
        let failure = match self.open(name, bytes, layers) {
            Ok(()) if self.files.len() == before => "this archive holds no log files".to_owned(),
            Err(Stop::Damage(reason)) => reason,
            other => return other,
        };
        // A library may pass off the limit as damage.
        self.sizes.check().map_err(|error| Stop::Limit(error.to_string()))?;
        match self.files[before..].last_mut().filter(|file| file.name == name) {
            Some(file) => file.failure = Some(failure),
            None => self.files.push(Unpacked { name: name.to_owned(), range: 0..0, failure: Some(failure) }),
        }
        Ok(())
    }

    fn open(&mut self, name: &str, bytes: &mut dyn Read, layers: usize) -> Result<(), Stop> {
        let mut head = Vec::new();
        let outcome = bytes.take(HEAD).read_to_end(&mut head);
        let packing = Packing::of(&head);
        if let Err(error) = outcome {
            return self.copy(name, &mut &head[..], layers).and(Err(stop(error, layers)));
        }
        let mut bytes = Cursor::new(head).chain(bytes);
        match packing {
            None => self.copy(name, &mut encoding::without_byte_order_mark(bytes), layers),
            Some(_) if layers == MAX_LAYERS => {
                Err(Stop::Damage(format!("it is compressed more than {MAX_LAYERS} times over; decompress it first")))
            }
            Some(Packing::Compressed(compression)) => {
                let mut inside = self.sizes.counting(layers + 1, compression.undo(bytes).map_err(damaged)?);
                self.open(name, &mut inside, layers + 1)
            }
            Some(Packing::Tar) => self.tar(name, &mut bytes, layers),
            Some(Packing::Zip) => self.zip(name, &mut bytes, layers),
        }
    }

    fn tar(&mut self, name: &str, bytes: &mut dyn Read, layers: usize) -> Result<(), Stop> {
        let mut archive = tar::Archive::new(bytes);
        // Archives can be joined end to end. Reading on also reaches the checksum of the compression around them.
        archive.set_ignore_zeros(true);
        for entry in archive.entries().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            let kind = entry.header().entry_type();
            if kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous() {
                let path = encoding::text(&entry.path_bytes()).into_owned();
                self.member(name, &path, Ok(entry), layers)?;
            }
        }
        Ok(())
    }

    fn zip(&mut self, name: &str, bytes: &mut dyn Read, layers: usize) -> Result<(), Stop> {
        // Its table of contents is at its end.
        let (mut copy, mut buffer) = (SpooledTempFile::new(SMALL_SPOOL), Vec::new());
        while bytes.take(BUFFER as u64).read_to_end(&mut buffer).map_err(|error| stop(error, layers))? > 0 {
            copy.write_all(&std::mem::take(&mut buffer)).map_err(Stop::Spool)?;
        }
        self.sizes.forget(layers, copy.stream_position().map_err(Stop::Spool)?);
        let mut archive = ZipArchive::new(self.sizes.counting(layers, copy)).map_err(damaged)?;
        if archive.len() > MAX_FILES {
            return Err(too_many_files());
        }
        if archive.has_overlapping_files().unwrap_or(false) {
            return Err(damaged("its files overlap"));
        }
        if workbook::is_document(&archive) {
            return self.workbook(name, archive, layers);
        }
        for index in 0..archive.len() {
            let path = archive.name_for_index(index).unwrap_or_default().to_owned();
            let entry = archive.by_index(index).map_err(|error| format!("{error}; unpack the archive first"));
            if !path.ends_with(['/', '\\']) && !entry.as_ref().is_ok_and(|entry| entry.is_symlink()) {
                self.member(name, &path, entry, layers)?;
            }
        }
        Ok(())
    }

    fn workbook(&mut self, name: &str, archive: ZipArchive<impl Read + Seek>, layers: usize) -> Result<(), Stop> {
        let mut book = workbook::open(archive, self.sizes).map_err(Stop::Damage)?;
        let sheets = workbook::sheets(&book);
        for sheet in &sheets {
            self.count_file()?;
            let name = if sheets.len() == 1 { name.to_owned() } else { within(name, sheet) };
            let csv = workbook::csv(&mut book, sheet).map_err(damaged)?;
            self.copy(&name, &mut self.sizes.counting(layers + 1, csv), layers + 1)?;
        }
        Ok(())
    }

    /// Takes one file of an archive that lies under so many layers.
    fn member(
        &mut self,
        archive: &str,
        path: &str,
        bytes: Result<impl Read, String>,
        layers: usize,
    ) -> Result<(), Stop> {
        self.count_file()?;
        let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "." | "..")).collect();
        let name = within(archive, &parts.join("/"));
        match bytes {
            _ if parts.iter().any(|part| list::is_passed_over(part)) => {}
            Ok(bytes) => self.file(&name, &mut self.sizes.counting(layers + 1, bytes), layers + 1)?,
            Err(reason) => self.files.push(Unpacked { name, range: 0..0, failure: Some(reason) }),
        }
        Ok(())
    }

    fn count_file(&mut self) -> Result<(), Stop> {
        self.seen += 1;
        if self.seen > MAX_FILES { Err(too_many_files()) } else { Ok(()) }
    }

    fn copy(&mut self, name: &str, text: &mut dyn Read, layers: usize) -> Result<(), Stop> {
        let (start, mut buffer) = (self.growth.size, Vec::new());
        loop {
            buffer.clear();
            let outcome = text.take(BUFFER as u64).read_to_end(&mut buffer);
            self.spool.write_all(&buffer).map_err(Stop::Spool)?;
            self.progress.advance(buffer.len() as u64);
            let is_binary = self.growth.size == start && packing::why_not_text(&buffer).is_some();
            self.growth.add(&buffer, self.sizes.packed());
            if is_binary || !matches!(outcome, Ok(BUFFER)) {
                self.files.push(Unpacked { name: name.to_owned(), range: start..self.growth.size, failure: None });
                return outcome.map(drop).map_err(|error| stop(error, layers));
            }
        }
    }
}

fn within(archive: &str, path: &str) -> String {
    format!("{archive}/{}", inspect::head(path, MAX_NAME))
}

/// What an error in reading from under so many layers means.
fn stop(error: io::Error, layers: usize) -> Stop {
    match error.kind() {
        ErrorKind::FileTooLarge => Stop::Limit(error.to_string()),
        _ if layers == 0 => Stop::Damage(error.to_string()),
        _ => damaged(error),
    }
}

fn damaged(error: impl Display) -> Stop {
    Stop::Damage(format!("the packed data is cut short or damaged ({error}); fetch it again"))
}

fn too_many_files() -> Stop {
    Stop::Limit(format!("it holds over {MAX_FILES} files; unpack it, and name the folder"))
}
