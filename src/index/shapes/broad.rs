//! A line goes in, and its broad shape comes out: one in which names, currencies, prose and ids with no digit are slots
//! too.

use super::slots::{self, Slot, SlotType};

/// A shorter string with a digit is likelier to be a message.
const SHORTEST_TEXT: usize = 48;
const SHORTEST_ID: usize = 14;
/// More than a name in camel case has.
const FEWEST_CAPITALS: usize = 5;
/// A line with more is mostly prose.
const MOST_SPACES: usize = 32;

/// Whether its narrow shape is hardly worth a look.
pub fn is_wordy(line: &[u8]) -> bool {
    line.starts_with(b"{") && memchr::memchr_iter(b' ', line).count() > MOST_SPACES
}

/// Says whether the broad shape differs from the narrow one.
pub fn split(line: &[u8], is_row: bool, shape: &mut Vec<u8>, slots: &mut Vec<Slot>) -> bool {
    shape.clear();
    slots.clear();
    let (mut copied, mut searched) = (0, 0);
    loop {
        let worded = if is_row { next_cell(line, searched) } else { next_quoted(line, searched) };
        while let Some(slot) = next_letters(&line[..worded.map_or(line.len(), |slot| slot.start)], searched) {
            slots::add_rest(&line[..slot.start], copied, shape, slots);
            slots::add_slot(slot, 0, shape, slots);
            (copied, searched) = (slot.end, slot.end);
        }
        let Some(slot) = worded else { break };
        slots::add_rest(&line[..slot.start], copied, shape, slots);
        slots::add_slot(slot, 0, shape, slots);
        (copied, searched) = (slot.end, slot.end + 1);
    }
    if copied > 0 {
        slots::add_rest(line, copied, shape, slots);
    }
    copied > 0
}

/// The next value of a field that is a code, a name or a text. The reader opens JSON within a string, so neither has a brace.
fn next_quoted(line: &[u8], from: usize) -> Option<Slot> {
    let value_after = |quote: usize| {
        let before = line[..quote].strip_suffix(b"\\").unwrap_or(&line[..quote]);
        matches!(before, [.., b':' | b'='] | [.., b':', b' ']).then_some(())?;
        let (start, rest) = (quote + 1, &line[quote + 1..]);
        let is_escaped = |at: usize| rest[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1;
        let is_outermost = line[quote] == b'"' && before.len() == quote;
        let length = match is_outermost {
            true => memchr::memchr_iter(b'"', rest).find(|&at| !is_escaped(at))?,
            false => memchr::memchr3(line[quote], b'"', b'\\', rest)?,
        };
        let text = &rest[..length];
        let form = match length >= SHORTEST_TEXT && is_outermost {
            _ if is_code(text) => SlotType::Code,
            _ if memchr::memchr(b' ', text).is_none() || memchr::memchr(b'{', text).is_some() => return None,
            true => SlotType::Text,
            false if text.iter().any(|byte| byte.is_ascii_digit() || b"\\:=".contains(byte)) => return None,
            false => SlotType::Name,
        };
        Some(Slot { start, end: start + length, form })
    };
    memchr::memchr2_iter(b'"', b'\'', line.get(from..)?).find_map(|at| value_after(from + at))
}

/// The next cell of a row that is a code, a name or a mail address.
fn next_cell(line: &[u8], mut start: usize) -> Option<Slot> {
    line.get(start..)?.split(|byte| b",;\t|\"".contains(byte)).find_map(|cell| {
        let slot =
            Slot { start, end: start + cell.len(), form: if is_code(cell) { SlotType::Code } else { SlotType::Name } };
        start = slot.end + 1;
        let is_worded = cell.trim_ascii().iter().any(|byte| matches!(byte, b' ' | b'@'));
        (is_code(cell) || (is_worded && !cell.iter().any(u8::is_ascii_digit))).then_some(slot)
    })
}

fn is_code(value: &[u8]) -> bool {
    value.len() == 3 && value.iter().all(u8::is_ascii_uppercase)
}

fn next_letters(line: &[u8], mut from: usize) -> Option<Slot> {
    // Any long enough run holds one of the bytes that are looked at.
    while let Some(&byte) = line.get(from + SHORTEST_ID - 1) {
        let probed = from + SHORTEST_ID - 1;
        if !byte.is_ascii_alphanumeric() {
            from = probed + 1;
            continue;
        }
        let start = probed - line[from..probed].iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let end = probed + line[probed..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let run = &line[start..end];
        let capitals = || run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        if run.len() >= SHORTEST_ID
            && run.iter().all(u8::is_ascii_alphabetic)
            && (FEWEST_CAPITALS..run.len()).contains(&capitals())
        {
            return Some(Slot { start, end, form: SlotType::Letters });
        }
        from = end + 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn broad_slots(line: &str) -> Vec<(&str, SlotType)> {
        let mut slots = Vec::new();
        split(line.as_bytes(), line.starts_with("row,"), &mut Vec::new(), &mut slots);
        slots.iter().map(|slot| (&line[slot.range()], slot.form)).collect()
    }

    #[test]
    fn names_are_slots_in_cells_and_in_any_quotes() {
        assert_eq!(broad_slots("row,Ames & Co,paid,EUR"), [("Ames & Co", SlotType::Name), ("EUR", SlotType::Code)]);
        for line in [r#"{"to":"Ames & Co"}"#, "args {'to': 'Ames & Co'}", r#"{"args":"{\"to\":\"Ames & Co\"}"}"#] {
            assert_eq!(broad_slots(line), [("Ames & Co", SlotType::Name)], "{line}");
        }
    }

    #[test]
    fn a_long_text_is_one_slot_unless_it_holds_json() {
        let text = r#"I will \"check\" the 2 depots first, and then place the order for you"#;
        assert_eq!(broad_slots(&format!(r#"{{"text":"{text}"}}"#)), [(text, SlotType::Text)]);
        assert_eq!(
            broad_slots(r#"{"text":"The tool said {\"ok\": false}, so there is nothing that I can order"}"#),
            []
        );
    }

    #[test]
    fn a_random_id_is_a_slot_and_a_class_name_is_none() {
        let slots = broad_slots("ConnectionResetError for inv_WhBDWVtNvKNDyGLq in 3ms");
        assert_eq!(slots, [("WhBDWVtNvKNDyGLq", SlotType::Letters), ("3", SlotType::Small)]);
    }
}
