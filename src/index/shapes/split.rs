//! A line goes in. Its slots come out, and its shape, which is the text without them.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::slots::{self, LONGEST_LINE, SHORTEST_ID, Slot, SlotType};

/// A shorter string with a digit is likelier to be a message.
const SHORTEST_TEXT: usize = 48;
/// More than a name in camel case has.
const FEWEST_CAPITALS: usize = 5;
const CODE_LENGTH: usize = 3;
const WINDOW: usize = 64;
/// Windows overlap, so that one holds enough of any id to show it.
const STRIDE: usize = WINDOW - SHORTEST_ID;

// What a byte says of the value that it is in.
const SPACE: u8 = 1;
const DIGIT: u8 = 2;
const SYNTAX: u8 = 4;
const CELL_END: u8 = 8;
const JOINT: u8 = 16;

static KINDS: [u8; 256] = {
    let (mut kinds, mut byte) = ([0; 256], 0);
    while byte < 128 {
        kinds[byte] = match byte as u8 {
            b' ' => SPACE,
            b'-' | b'_' => JOINT,
            b'0'..=b'9' => DIGIT,
            b'\\' | b':' | b'=' | b'{' => SYNTAX,
            b',' | b';' | b'\t' | b'|' | b'"' => CELL_END,
            _ => 0,
        };
        byte += 1;
    }
    kinds
};

/// Which words are slots, beside those with a digit.
#[derive(Clone, Copy, PartialEq)]
pub enum Breadth {
    None,
    /// Random ids, and the names and codes that fill a row's cell.
    Cells,
    /// Random ids, mail addresses, and names and codes in quotes.
    Names,
    /// Long texts too.
    Texts,
}

/// A bit for each byte of a window at which a slot may start.
struct Marks {
    digits: u64,
    /// At the quote or separator before a value.
    values: u64,
    letters: u64,
    /// At the `@` of an address.
    mails: u64,
}

/// The shape alone, with no word for a slot.
pub fn shape_of(text: &str) -> Vec<u8> {
    let mut shape = Vec::new();
    split(&text.as_bytes()[..text.len().min(LONGEST_LINE)], Breadth::None, &mut shape, &mut Vec::new());
    shape
}

pub fn split(line: &[u8], breadth: Breadth, shape: &mut Vec<u8>, slots: &mut Vec<Slot>) {
    dispatch!(Level::new(), simd => split_with(simd, line, breadth, shape, slots));
}

#[inline(always)]
fn split_with<S: Simd>(simd: S, line: &[u8], breadth: Breadth, shape: &mut Vec<u8>, slots: &mut Vec<Slot>) {
    shape.clear();
    slots.clear();
    let (mut copied, mut window) = (0, 0);
    if let Some(slot) = (breadth == Breadth::Cells).then(|| cell(line, 0)).flatten() {
        slots::add_slot(slot, 0, shape, slots);
        (copied, window) = (slot.end, slot.end);
    }
    while window < line.len() {
        let Marks { digits, values, letters, mails } = Marks::of(simd, line, window, breadth);
        let mut marks = (digits | values | letters | mails) & ((1 << STRIDE) - 1);
        while marks != 0 {
            let (mark, at) = (marks & marks.wrapping_neg(), window + marks.trailing_zeros() as usize);
            marks ^= mark;
            let (slot, variety) = if digits & mark != 0 {
                let before = line[copied..at].iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
                slots::slot_at(simd, line, at - before)
            } else {
                let found = match breadth {
                    _ if letters & mark != 0 => random_id(line, at),
                    _ if mails & mark != 0 => mail(line, copied, at),
                    Breadth::Cells => cell(line, at + 1),
                    _ => quoted(line, at, breadth == Breadth::Texts),
                };
                let Some(slot) = found else { continue };
                (slot, 0)
            };
            shape.extend_from_slice(&line[copied..slot.start]);
            slots::add_slot(slot, variety, shape, slots);
            copied = slot.end;
            marks &= u64::MAX << (copied - window).min(STRIDE);
        }
        window = copied.max(window + STRIDE);
    }
    shape.extend_from_slice(&line[copied..]);
}

impl Marks {
    #[inline(always)]
    fn of<S: Simd>(simd: S, line: &[u8], window: usize, breadth: Breadth) -> Self {
        // The last window is taken from the line's end, which saves copying it.
        let (bytes, unused) = match (line[window..].first_chunk(), line.last_chunk()) {
            (Some(bytes), _) => (u8x64::load_array_ref(simd, bytes), 0),
            (_, Some(bytes)) => (u8x64::load_array_ref(simd, bytes), window + WINDOW - line.len()),
            _ => (u8x64::load_array_ref(simd, &std::array::from_fn(|at| *line.get(at).unwrap_or(&0))), window),
        };
        let is = |byte: u8| bytes.simd_eq(byte).to_bitmask() >> unused;
        let digits = (bytes - b'0').simd_le(9).to_bitmask() >> unused;
        let letters = ((bytes | 0x20) - b'a').simd_le(25).to_bitmask() >> unused;
        let (opens, ends, gaps) = match breadth {
            Breadth::None => return Self { digits, values: 0, letters: 0, mails: 0 },
            Breadth::Cells => {
                let ends = is(b',') | is(b';') | is(b'\t') | is(b'|') | is(b'"');
                (ends, ends, is(b' ') | is(b'@'))
            }
            Breadth::Names | Breadth::Texts => {
                let (quotes, spaces, escapes) = (is(b'"') | is(b'\''), is(b' '), is(b'\\'));
                // What stands before the window is not known.
                let leads = (is(b':') | is(b'=') | spaces) << 1 | 1;
                (quotes & (leads | (leads & escapes) << 1), is(b'"'), spaces)
            }
        };
        // Read backwards, a carry runs from each gap, and from the window's end, to the end that comes before it.
        let (inner, gaps) = (!ends.reverse_bits(), gaps.reverse_bits() | 1);
        let before_gap = (inner.wrapping_add(gaps & inner) ^ inner | gaps).reverse_bits();
        let codes = letters >> 1 & letters >> 2 & letters >> 3 & !(letters >> (CODE_LENGTH + 1));
        let runs = [1, 2, 4, SHORTEST_ID - 8].into_iter().fold(letters, |runs, length| runs & runs >> length);
        let mails = if breadth == Breadth::Cells { 0 } else { is(b'@') };
        Self { digits, values: opens & (before_gap | codes), letters: runs & !(letters << 1), mails }
    }
}

/// A field's value that is a code, a name or a text. The reader opens JSON within a string, so none has a brace.
fn quoted(line: &[u8], quote: usize, takes_texts: bool) -> Option<Slot> {
    let before = line[..quote].strip_suffix(b"\\").unwrap_or(&line[..quote]);
    let (start, rest) = (quote + 1, &line[quote + 1..]);
    (matches!(before, [.., b':' | b'='] | [.., b':', b' ']) && !rest.starts_with(b"{")).then_some(())?;
    let is_escaped = |at: usize| rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
    let is_outermost = line[quote] == b'"' && before.len() == quote;
    let length = match is_outermost {
        true => memchr::memchr_iter(b'"', rest).find(|&at| !is_escaped(at))?,
        false => memchr::memchr3(line[quote], b'"', b'\\', rest)?,
    };
    let text = &rest[..length];
    let form = match length >= SHORTEST_TEXT && is_outermost {
        _ if is_code(text) => SlotType::Code,
        true if takes_texts && text.contains(&b' ') && memchr::memchr(b'{', text).is_none() => SlotType::Text,
        false
            if text.iter().fold(0, |kinds, &byte| kinds | KINDS[usize::from(byte)]) & (SPACE | DIGIT | SYNTAX)
                == SPACE =>
        {
            SlotType::Name
        }
        _ => return None,
    };
    Some(Slot { start, end: start + length, form })
}

/// A cell that is a code, a name or a mail address. One with a digit or a joint may hold our reference.
fn cell(line: &[u8], start: usize) -> Option<Slot> {
    let ends = |byte: &u8| KINDS[usize::from(*byte)] & (DIGIT | JOINT | CELL_END) != 0;
    let end = line[start..].iter().position(ends).map_or(line.len(), |length| start + length);
    let form = match &line[start..end] {
        _ if line.get(end).is_some_and(|&byte| KINDS[usize::from(byte)] != CELL_END) => return None,
        text if is_code(text) => SlotType::Code,
        text if text.trim_ascii().iter().any(|byte| matches!(byte, b' ' | b'@')) => SlotType::Name,
        _ => return None,
    };
    Some(Slot { start, end, form })
}

/// The address around an `@`, as far back as the last slot, which ends at `from`.
fn mail(line: &[u8], from: usize, at: usize) -> Option<Slot> {
    let is_a_part = |byte: &&u8| byte.is_ascii_lowercase() || matches!(byte, b'.' | b'-' | b'_' | b'+');
    let start = at - line[from..at].iter().rev().take_while(is_a_part).count();
    let host = &line[at + 1..][..line[at + 1..].iter().take_while(is_a_part).count()];
    let end = at + 1 + host.iter().rposition(u8::is_ascii_lowercase)? + 1;
    let is_apart = !line[..start].last().into_iter().chain(line.get(end)).any(u8::is_ascii_alphanumeric);
    (start < at && is_apart && line[at..end].contains(&b'.')).then_some(Slot { start, end, form: SlotType::Mail })
}

fn is_code(value: &[u8]) -> bool {
    value.len() == CODE_LENGTH && value.iter().all(u8::is_ascii_uppercase)
}

/// One that happens to have no digit.
fn random_id(line: &[u8], start: usize) -> Option<Slot> {
    let end = start + line[start..].iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let capitals = line[start..end].iter().fold(0, |count, &byte| count + usize::from(byte < b'a'));
    let is_apart = !line[..start].last().into_iter().chain(line.get(end)).any(u8::is_ascii_alphanumeric);
    (is_apart && (FEWEST_CAPITALS..end - start).contains(&capitals)).then_some(Slot {
        start,
        end,
        form: SlotType::Letters,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split_text(line: &str) -> (Vec<u8>, Vec<(&str, SlotType)>) {
        let (mut shape, mut slots) = (Vec::new(), Vec::new());
        split(line.as_bytes(), Breadth::None, &mut shape, &mut slots);
        (shape, slots.iter().map(|slot| (&line[slot.range()], slot.form)).collect())
    }

    #[test]
    fn each_value_is_one_slot() {
        let line =
            "2026-03-02T10:00:01.120Z é po-ab12cd34 in 1.5ms n=7 1234567 0a1b2c3d-beef-4abc-8def-0123456789ab v2";
        let wanted = [
            ("2026-03-02T10:00:01.120Z", SlotType::Figure),
            ("ab12cd34", SlotType::Hex),
            ("1.5", SlotType::Decimal),
            ("7", SlotType::Small),
            ("1234567", SlotType::Long),
            ("0a1b2c3d-beef-4abc-8def-0123456789ab", SlotType::Uuid),
            ("v2", SlotType::Word),
        ];
        assert_eq!(split_text(line).1, wanted);
    }

    #[test]
    fn words_are_part_of_the_shape() {
        assert_eq!(split_text("call 17 ok in 3s").0, split_text("call 90210 ok in 41s").0);
        assert_ne!(split_text("call 17 ok").0, split_text("call 17 ko").0);
    }

    fn slots_of(line: &str) -> Vec<(&str, SlotType)> {
        let mut slots = Vec::new();
        let breadth = if line.starts_with("row,") { Breadth::Cells } else { Breadth::Texts };
        split(line.as_bytes(), breadth, &mut Vec::new(), &mut slots);
        slots.iter().map(|slot| (&line[slot.range()], slot.form)).collect()
    }

    #[test]
    fn names_are_slots_in_cells_and_in_any_quotes() {
        assert_eq!(slots_of("row,Ames & Co,paid,EUR"), [("Ames & Co", SlotType::Name), ("EUR", SlotType::Code)]);
        for line in [r#"{"to":"Ames & Co"}"#, "args {'to': 'Ames & Co'}", r#"{"args":"{\"to\":\"Ames & Co\"}"}"#] {
            assert_eq!(slots_of(line), [("Ames & Co", SlotType::Name)], "{line}");
        }
    }

    #[test]
    fn a_mail_address_is_a_slot_and_a_fields_name_is_none() {
        let line = r#"{"@timestamp":"x","user":"ann.lee@vans.example"} sent to bo@vans.example."#;
        assert_eq!(slots_of(line), [("ann.lee@vans.example", SlotType::Mail), ("bo@vans.example", SlotType::Mail)]);
    }

    #[test]
    fn a_long_text_is_one_slot_unless_it_holds_json() {
        let text = r#"I will \"check\" the 2 depots first, and then place the order for you"#;
        assert_eq!(slots_of(&format!(r#"{{"text":"{text}"}}"#)), [(text, SlotType::Text)]);
        assert_eq!(slots_of(r#"{"text":"The tool said {\"ok\": false}, so there is nothing that I can order"}"#), []);
    }

    #[test]
    fn a_slot_is_found_wherever_it_stands() {
        let fields = r#" {"a":"Ames & Co","b":"{\"c\":\"EUR\",\"d\":\"Wolfeschlegelsteinhausen Ltd\"}","e":"WhBDWVtNvKNDyG",'f': 'A B',"g":"ab","h":7}"#;
        for indent in 0..2 * WINDOW {
            let line = "-".repeat(indent) + fields;
            let found = Vec::from_iter(slots_of(&line).into_iter().map(|(text, _)| text));
            assert_eq!(
                found,
                ["Ames & Co", "EUR", "Wolfeschlegelsteinhausen Ltd", "WhBDWVtNvKNDyG", "A B", "7"],
                "{line}"
            );
        }
    }

    #[test]
    fn a_random_id_is_a_slot_and_a_class_name_is_none() {
        let slots = slots_of("ConnectionResetError for inv_WhBDWVtNvKNDyGLq in 3ms");
        assert_eq!(slots, [("WhBDWVtNvKNDyGLq", SlotType::Letters), ("3", SlotType::Small)]);
    }
}
