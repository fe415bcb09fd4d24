//! Streams the items at one path of a JSON document, holding one at a time.

use std::cell::Cell;
use std::fmt;
use std::io::{self, Read};
use std::ops::Range;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::input::json::Object;
use crate::input::record::MAX_RECORD;

/// Takes an item's lines, the item, and the fields met so far in the objects around it.
type Each<'a> = dyn FnMut(Range<u64>, Value, &Value) + 'a;

pub enum Document<'a> {
    Bytes(&'a mut dyn Read),
    /// It stood on one line.
    Parsed(Value),
}

/// Returns the fields around the items, or the line at which reading failed and why.
pub fn walk(document: Document<'_>, path: &[&str], each: &mut Each<'_>) -> Result<Value, (u64, String)> {
    let position = Position::default();
    let mut around = Value::Object(Object::new());
    let top = OnPath { path, around: &mut around, position: &position, each };
    let walked = match document {
        Document::Bytes(bytes) => {
            top.deserialize(&mut serde_json::Deserializer::from_reader(Watched { bytes, position: &position }))
        }
        Document::Parsed(value) => top.deserialize(value),
    };
    walked.map(|()| around).map_err(|error| (position.line.get(), unreadable(&error)))
}

fn unreadable(error: &serde_json::Error) -> String {
    if error.is_eof() {
        return "the export is cut off here; fetch it again".to_owned();
    }
    // The position that the parser appends counts from the export, not from the file.
    let error = error.to_string();
    let cause = error.split(" at line ").next().unwrap_or_default();
    format!("the export cannot be read past here ({cause}); fetch it again")
}

#[derive(Default)]
struct Position {
    line: Cell<u64>,
    since_item: Cell<usize>,
}

struct Watched<'a> {
    bytes: &'a mut dyn Read,
    position: &'a Position,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Position { line, since_item } = self.position;
        if since_item.get() > MAX_RECORD {
            return Err(io::Error::other(format!("an item is over {} MiB", MAX_RECORD >> 20)));
        }
        let count = self.bytes.read(buffer)?;
        since_item.set(since_item.get() + count);
        line.set(line.get() + buffer[..count].iter().filter(|byte| **byte == b'\n').count() as u64);
        Ok(count)
    }
}

/// A value on the way to the items. Lists on that way are looked through.
struct OnPath<'a, 'b> {
    path: &'a [&'a str],
    around: &'a mut Value,
    position: &'a Position,
    each: &'a mut Each<'b>,
}

impl<'b> OnPath<'_, 'b> {
    fn below(&mut self, keys: usize) -> OnPath<'_, 'b> {
        OnPath { path: &self.path[keys..], around: self.around, position: self.position, each: self.each }
    }
}

impl<'de> DeserializeSeed<'de> for OnPath<'_, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for OnPath<'_, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list or an object")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if self.path.first() == Some(&key.as_str()) {
                map.next_value_seed(self.below(1))?;
            } else {
                self.around[key] = map.next_value()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        if self.path.is_empty() {
            while let Some((line, item)) = list.next_element_seed(ItemSeed(self.position))? {
                (self.each)(line..self.position.line.get() + 1, item, self.around);
            }
            return Ok(());
        }
        // One group's labels must not pass to the next.
        let outside = self.around.clone();
        while list.next_element_seed(self.below(0))?.is_some() {
            self.around.clone_from(&outside);
        }
        Ok(())
    }
}

struct ItemSeed<'a>(&'a Position);

impl<'de> DeserializeSeed<'de> for ItemSeed<'_> {
    type Value = (u64, Value);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        self.0.since_item.set(0);
        Ok((self.0.line.get(), Value::deserialize(deserializer)?))
    }
}
