//! Undoes compression and UTF-16, going by content, and recognises what is not text.

use std::cell::Cell;
use std::io::{self, Cursor, ErrorKind, Read};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

/// Compressed input may always grow to this size...
const FREE_GROWTH: u64 = 256 << 20;
/// ...and beyond it, to this many times its own.
const MAX_RATIO: u64 = 250;
const MAX_LAYERS: usize = 4;

type Bytes<'a> = Box<dyn Read + 'a>;

pub enum Coding {
    Gzip,
    Zstd,
    ByteOrderMark,
}

/// What has to be undone in a file that starts with `magic`.
pub fn coding(magic: &[u8]) -> Option<Coding> {
    match magic {
        [0x1f, 0x8b, ..] => Some(Coding::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Coding::Zstd),
        [0xef, 0xbb, 0xbf, ..] | [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some(Coding::ByteOrderMark),
        _ => None,
    }
}

/// Counts in `packed` the raw bytes that have been read. Past the limit on growth, reading fails with
/// [`ErrorKind::FileTooLarge`].
pub fn decode<'a>(raw: Bytes<'a>, packed: &Rc<Cell<u64>>) -> io::Result<Bytes<'a>> {
    let mut bytes: Bytes<'a> = Box::new(Counted { bytes: raw, count: Rc::clone(packed) });
    for _ in 0..=MAX_LAYERS {
        let mut magic = Vec::new();
        bytes.by_ref().take(4).read_to_end(&mut magic)?;
        let whole = Cursor::new(magic.clone()).chain(bytes);
        let unpacked: Bytes<'a> = match coding(&magic) {
            Some(Coding::Gzip) => Box::new(MultiGzDecoder::new(whole)),
            Some(Coding::Zstd) => Box::new(zstd::Decoder::new(whole)?),
            Some(Coding::ByteOrderMark) => {
                return Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(whole)));
            }
            None => return Ok(Box::new(whole)),
        };
        bytes = Box::new(Unpacked { bytes: unpacked, size: 0, packed: Rc::clone(packed) });
    }
    Err(io::Error::other(format!("it is compressed more than {MAX_LAYERS} times over; decompress it first")))
}

/// Why a file that starts with `head` cannot be read as text, and what to do about it.
pub fn why_not_text(head: &[u8]) -> Option<String> {
    let archive = match head {
        [b'P', b'K', 3, 4, ..] => Some("a zip archive or a workbook"),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some("compressed with bzip2"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Some("compressed with xz"),
        _ => head.get(257..262).filter(|magic| magic == b"ustar").map(|_| "a tar archive"),
    };
    match archive {
        Some(kind) => Some(format!("this is {kind}, and was not read; unpack it or save it as text")),
        None => is_binary(&head[..head.len().min(8192)])
            .then(|| "this is binary data, and was not read; export it as UTF-8 text".to_owned()),
    }
}

/// A run of NULs counts once: a log that was truncated under its writer starts with one.
pub fn is_binary(bytes: &[u8]) -> bool {
    let odd = bytes.windows(2).filter(|pair| matches!(pair, [_, 1..=6 | 14..=26 | 28..=31] | [1..=255, 0])).count();
    odd >= 3 && odd * 25 > bytes.iter().filter(|byte| **byte != 0).count()
}

struct Counted<'a> {
    bytes: Bytes<'a>,
    count: Rc<Cell<u64>>,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.count.set(self.count.get() + count as u64);
        Ok(count)
    }
}

struct Unpacked<'a> {
    bytes: Bytes<'a>,
    size: u64,
    packed: Rc<Cell<u64>>,
}

impl Read for Unpacked<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.size > FREE_GROWTH.max(self.packed.get().saturating_mul(MAX_RATIO)) {
            let advice = "if that is right, decompress it first";
            let reason = format!(
                "it decompresses to over {} MiB and over {MAX_RATIO} times its size; {advice}",
                FREE_GROWTH >> 20
            );
            return Err(io::Error::new(ErrorKind::FileTooLarge, reason));
        }
        let count = self.bytes.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::Interrupted | ErrorKind::FileTooLarge => error,
            _ => io::Error::other(format!("the compressed data is cut short or damaged ({error}); fetch it again")),
        })?;
        self.size += count as u64;
        Ok(count)
    }
}
