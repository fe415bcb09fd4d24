//! Copies a pipe or a compressed file, decoded, and decides how much of a decompression bomb is read.

use std::io::{self, ErrorKind, Read, Write};
use std::rc::Rc;

use super::decode;
use crate::base::progress::Progress;

const BUFFER: usize = 256 << 10;
/// Reading a line takes about as long as reading this many more bytes of it.
const COST_OF_A_LINE: i64 = 64;
/// Several times what a packed byte of a real log comes to.
const CREDIT_PER_PACKED_BYTE: i64 = 100;
/// It takes well under a second to read.
const MOST_CREDIT: i64 = 8 << 20;

pub struct Copied {
    /// How much of the copy is to be read.
    pub size: u64,
    /// Why decoding stopped early.
    pub failure: Option<String>,
}

/// An error is one in writing.
pub fn copy_decoded(raw: Box<dyn Read + '_>, copy: &mut dyn Write, progress: &Progress) -> io::Result<Copied> {
    let packed = Rc::default();
    let mut bytes = match decode::decode(raw, &packed) {
        Ok(bytes) => bytes,
        Err(error) => return Ok(Copied { size: 0, failure: Some(error.to_string()) }),
    };
    let (mut buffer, mut growth) = (Vec::new(), Growth { credit: MOST_CREDIT, ..Growth::default() });
    loop {
        buffer.clear();
        let outcome = bytes.by_ref().take(BUFFER as u64).read_to_end(&mut buffer);
        copy.write_all(&buffer)?;
        progress.advance(buffer.len() as u64);
        let is_binary = growth.size == 0 && decode::why_not_text(&buffer).is_some();
        growth.add(&buffer, packed.get());
        if is_binary || !matches!(outcome, Ok(BUFFER)) {
            let is_bomb = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::FileTooLarge);
            let size = if is_bomb { growth.ordinary_size } else { growth.size };
            return Ok(Copied { size, failure: outcome.err().map(|error| error.to_string()) });
        }
    }
}

/// Finds where a file stops unpacking like a log. All that comes before the limit could take minutes to read.
#[derive(Default)]
struct Growth {
    size: u64,
    packed: u64,
    /// Packed bytes earn it, and what they unpack to spends it.
    credit: i64,
    /// Up to the end of the last buffer that began in credit, without its unfinished line.
    ordinary_size: u64,
}

impl Growth {
    fn add(&mut self, text: &[u8], packed: u64) {
        let earned = (packed - std::mem::replace(&mut self.packed, packed)) as i64 * CREDIT_PER_PACKED_BYTE;
        self.credit = MOST_CREDIT.min(self.credit + earned);
        if self.credit > 0 {
            self.ordinary_size = self.size + memchr::memrchr(b'\n', text).map_or(text.len(), |end| end + 1) as u64;
        }
        self.credit -= text.len() as i64 + COST_OF_A_LINE * memchr::memchr_iter(b'\n', text).count() as i64;
        self.size += text.len() as u64;
    }
}
