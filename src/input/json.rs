//! Cheap questions about JSON text, which may be cut or still arriving.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

use crate::base::time::Stamp;

pub type Object = Map<String, Value>;

/// The most levels that `serde_json` reads.
pub const MAX_NESTING: usize = 127;

/// The brackets that are open so far, outside strings.
#[derive(Clone, Debug, Default)]
pub struct Brackets {
    pub open: Vec<u8>,
    pub deepest: usize,
    pub in_string: bool,
    escaped: bool,
    /// The last byte outside a string that was not white space.
    pub last: u8,
}

impl Brackets {
    pub fn of(text: &str) -> Self {
        let mut brackets = Self::default();
        brackets.feed(text);
        brackets
    }

    pub fn feed(&mut self, text: &str) {
        text.bytes().for_each(|byte| self.step(byte));
    }

    /// Reads up to the bracket that closes the outermost one, and says how many bytes that took.
    pub fn close_in(&mut self, bytes: &[u8]) -> Option<usize> {
        let closes = |byte: &u8| {
            self.step(*byte);
            self.open.is_empty() && self.deepest > 0
        };
        bytes.iter().position(closes).map(|at| at + 1)
    }

    fn step(&mut self, byte: u8) {
        if self.in_string {
            self.in_string = self.escaped || byte != b'"';
            self.escaped = !self.escaped && byte == b'\\';
            return;
        }
        match byte {
            b' ' | b'\t' | b'\r' | b'\n' => return,
            b'"' => self.in_string = true,
            b'{' | b'[' => {
                self.open.push(byte);
                self.deepest = self.deepest.max(self.open.len());
            }
            b'}' | b']' => drop(self.open.pop()),
            _ => {}
        }
        self.last = byte;
    }
}

/// The whole objects with which `bytes` starts, where each directly follows the one before.
pub fn joined_objects(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = bytes.starts_with(b"{\"").then(|| Brackets::default().close_in(bytes))??;
        bytes.split_off(..length)
    })
}

/// [`joined_objects`] and what follows them, if a second object starts.
pub fn split_joined(text: &str) -> Option<Vec<&str>> {
    if !text.starts_with('{') || !text.contains("}{\"") {
        return None;
    }
    let mut rest = text;
    let mut objects = Vec::new();
    for object in joined_objects(text.as_bytes()) {
        objects.push(&rest[..object.len()]);
        rest = &rest[object.len()..];
    }
    let is_joined = objects.len() + usize::from(rest.starts_with('{')) > 1;
    objects.extend((!rest.is_empty()).then_some(rest));
    is_joined.then_some(objects)
}

#[derive(PartialEq, Eq)]
pub enum Parses {
    /// It starts with a whole value.
    Yes,
    SoFar,
    No,
}

pub fn parses(text: &str) -> Parses {
    match serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>().next() {
        Some(Ok(_)) => Parses::Yes,
        Some(Err(error)) if !error.is_eof() => Parses::No,
        _ => Parses::SoFar,
    }
}

/// What a cut value holds up to its last comma.
pub fn salvage(text: &str) -> Option<Value> {
    let mut brackets = Brackets::default();
    let mut comma = None;
    for (at, byte) in text.bytes().enumerate() {
        brackets.step(byte);
        if byte == b',' && !brackets.in_string {
            comma = Some(at);
        }
    }
    let mut whole = text[..comma?].to_owned();
    whole.extend(Brackets::of(&whole).open.iter().rev().map(|open| if *open == b'{' { '}' } else { ']' }));
    serde_json::from_str(&whole).ok()
}

/// An object's own keys, without the cost of building its values.
pub fn keys(text: &str) -> Option<Vec<&str>> {
    struct Keys;
    impl<'de> Visitor<'de> for Keys {
        type Value = Vec<&'de str>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut keys = Vec::with_capacity(16);
            while let Some((key, IgnoredAny)) = map.next_entry()? {
                keys.push(key);
            }
            Ok(keys)
        }
    }
    serde_json::Deserializer::from_str(text).deserialize_map(Keys).ok()
}

/// A string as it is, nothing for null, and anything else as JSON.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

pub fn stamp_of(value: &Value) -> Option<Stamp> {
    Stamp::parse(&text_of(value))
}

/// The items of a list; none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
