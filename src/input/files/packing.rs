//! The first bytes of a file go in. What comes out is how it is packed, or why it cannot be read.

use std::io::{self, Read};

use bzip2::read::MultiBzDecoder;
use flate2::read::MultiGzDecoder;
use lzma_rust2::XzReader;

/// Enough to tell a tar archive.
pub const HEAD: u64 = 512;
/// In KiB. `xz -9` needs a quarter of it.
const MOST_XZ_MEMORY: u32 = 256 << 10;

#[derive(Clone, Copy)]
pub enum Packing {
    Compressed(Compression),
    Tar,
    /// An archive or a workbook.
    Zip,
}

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Packing {
    pub fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            [0x1f, 0x8b, ..] => Self::Compressed(Compression::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Compressed(Compression::Zstd),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Compressed(Compression::Xz),
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..] => Self::Compressed(Compression::Bzip2),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Zip,
            _ if matches!(head.get(257..265), Some(b"ustar\x0000" | b"ustar  \0")) => Self::Tar,
            _ => return None,
        })
    }
}

impl Compression {
    pub fn undo<'a>(self, bytes: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(bytes)),
            Self::Zstd => Box::new(zstd::Decoder::new(bytes)?),
            Self::Xz => Box::new(XzReader::new_mem_limit(io::BufReader::new(bytes), true, MOST_XZ_MEMORY)),
            Self::Bzip2 => Box::new(MultiBzDecoder::new(bytes)),
        })
    }
}

/// Why a file that starts with `head` cannot be read as text, and what to do about it.
pub fn why_not_text(head: &[u8]) -> Option<String> {
    let (what, fix) = match head {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an .xls workbook, or one with a password", "save it as .xlsx or CSV"),
        [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', 0x1a, ..] => ("a 7z or RAR archive", "unpack it"),
        [b'%', b'P', b'D', b'F', b'-', ..] => ("a PDF", "export the records as CSV"),
        _ if is_binary(&head[..head.len().min(8192)]) => ("binary data", "export it as UTF-8 text"),
        _ => return None,
    };
    Some(format!("this is {what}, and was not read; {fix}"))
}

/// A run of NULs counts once: a log that was truncated under its writer starts with one.
pub fn is_binary(bytes: &[u8]) -> bool {
    // Without branches, so that many bytes are tested at once.
    let is_control = |byte: u8| (byte.wrapping_sub(1) < 6) | ((byte.wrapping_sub(14) < 18) & (byte != 0x1b));
    let pairs = std::iter::zip(bytes, bytes.get(1..).unwrap_or_default());
    let odd: u32 = pairs.map(|(&before, &byte)| u32::from(is_control(byte) | ((byte == 0) & (before != 0)))).sum();
    odd >= 3 && odd as usize * 25 > bytes.iter().filter(|byte| **byte != 0).count()
}
