//! The one place where bytes become text: UTF-8, UTF-16 with a byte-order mark, or Latin-1 as Windows writes it.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

/// One line, or a small file. Each is decoded by itself, since several programs can write to one log.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    let encoding = if Encoding::utf8_valid_up_to(bytes) == bytes.len() { UTF_8 } else { WINDOWS_1252 };
    encoding.decode(bytes).0
}

pub fn has_byte_order_mark(start: &[u8]) -> bool {
    Encoding::for_bom(start).is_some()
}

/// Bytes that can be split at `\n`, and then given to [`text`].
pub fn without_byte_order_mark(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}
