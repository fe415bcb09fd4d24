//! The limits on what one input may unpack to. They count all the files of an archive together.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

/// Compressed input may always grow to this size...
pub const FREE_GROWTH: u64 = 256 << 20;
/// ...and beyond it, to this many times its own.
const MAX_RATIO: u64 = 250;
/// A `.tar.gz` is two.
pub const MAX_LAYERS: usize = 4;

/// Reading a line takes about as long as reading this many more bytes of it.
const COST_OF_A_LINE: i64 = 64;
/// Several times what a packed byte of a real log comes to.
const CREDIT_PER_PACKED_BYTE: i64 = 100;
/// It takes well under a second to read.
const MOST_CREDIT: i64 = 8 << 20;

/// How many bytes have been read under each number of layers. Under none, they are the input's own.
#[derive(Default)]
pub struct Sizes([Cell<u64>; MAX_LAYERS + 1]);

impl Sizes {
    pub fn packed(&self) -> u64 {
        self.0[0].get()
    }

    /// Takes back bytes that will be read, and counted, again.
    pub fn forget(&self, layers: usize, count: u64) {
        self.0[layers].update(|size| size - count);
    }

    /// Past the limit, reading fails with [`ErrorKind::FileTooLarge`].
    pub fn counting<R>(&self, layers: usize, bytes: R) -> Counted<'_, R> {
        Counted { bytes, sizes: self, layers }
    }

    pub fn check(&self) -> io::Result<()> {
        let limit = FREE_GROWTH.max(self.packed().saturating_mul(MAX_RATIO));
        if self.0.iter().all(|size| size.get() <= limit) {
            return Ok(());
        }
        let (size, advice) = (FREE_GROWTH >> 20, "if that is right, decompress it first");
        let reason = format!("it decompresses to over {size} MiB and over {MAX_RATIO} times its size; {advice}");
        Err(io::Error::new(ErrorKind::FileTooLarge, reason))
    }
}

pub struct Counted<'a, R> {
    bytes: R,
    sizes: &'a Sizes,
    layers: usize,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.sizes.check()?;
        let count = self.bytes.read(buffer)?;
        self.sizes.0[self.layers].update(|size| size + count as u64);
        Ok(count)
    }
}

impl<R: Seek> Seek for Counted<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}

/// Finds where an input stops unpacking like a log. All that comes before the limit could take minutes to read.
pub struct Growth {
    /// Of all the text so far.
    pub size: u64,
    packed: u64,
    /// Packed bytes earn it, and what they unpack to spends it.
    credit: i64,
    /// Up to the end of the last buffer that began in credit, without its unfinished line.
    pub ordinary_size: u64,
}

impl Growth {
    pub const START: Self = Self { size: 0, packed: 0, credit: MOST_CREDIT, ordinary_size: 0 };

    pub fn add(&mut self, text: &[u8], packed: u64) {
        let earned = packed.saturating_sub(std::mem::replace(&mut self.packed, packed));
        self.credit = MOST_CREDIT.min(self.credit + earned as i64 * CREDIT_PER_PACKED_BYTE);
        if self.credit > 0 {
            self.ordinary_size = self.size + memchr::memrchr(b'\n', text).map_or(text.len(), |end| end + 1) as u64;
        }
        self.credit -= text.len() as i64 + COST_OF_A_LINE * memchr::memchr_iter(b'\n', text).count() as i64;
        self.size += text.len() as u64;
    }
}
