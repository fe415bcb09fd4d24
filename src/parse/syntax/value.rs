//! Reads a structure as any language prints it, such as JSON, Python, Java, Go, Elixir or Rust, whole or cut off.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::angled;
use crate::base::text::{is_one_of, yes_or_no};

const MAX_DEPTH: usize = 48;
const USUAL_MEMBERS: usize = 7;
const BLANKS: [&str; 10] = ["", "-", "none", "null", "nil", "<nil>", "<none>", "(none)", "undefined", "n/a"];
/// Marks an object whose end is missing, so that nothing is concluded from what it lacks.
pub const CUT: &str = "…";

/// The value at the start of `text`, and its length.
pub fn read(text: &str) -> (Value, usize) {
    Cursor { rest: text, depth: 0, keeps_types: false }.read()
}

/// As [`read`], with each constructor's name as a `type`. That may be all that an error says: `AlreadyExists { id: 7 }`.
pub fn read_with_types(text: &str) -> (Value, usize) {
    Cursor { rest: text, depth: 0, keeps_types: true }.read()
}

/// A string that holds an object, a list or a constructor call, as that structure.
pub fn unpacked(value: &Value) -> Value {
    match value.as_str().map(str::trim) {
        Some(text) if opens_structure(text) || angled::plain(text).is_some() => read(text).0,
        // `Pool(host='a'): Read timed out` is a sentence.
        Some(text) if opens_constructor(text) => match read(text) {
            (structure, length) if !text[length..].contains(char::is_alphabetic) => structure,
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

/// `[INFO]` is not a list.
pub fn opens_structure(text: &str) -> bool {
    let list = text.strip_prefix('[').map(str::trim_start);
    let opens_items = |list: &str| without_sigil(list).starts_with(['{', '"', '\'', ']']) || opens_constructor(list);
    without_sigil(text).starts_with('{') || list.is_some_and(opens_items)
}

/// From the brace of Elixir's `%{` and `%Order{`, Erlang's `#{`, PowerShell's `@{` and Go's `&{` and `&shop.Order{`.
pub fn without_sigil(text: &str) -> &str {
    let after_name = text.strip_prefix(['%', '#', '@', '&']).map(|named| split_name(named).1);
    after_name.filter(|rest| rest.starts_with('{')).unwrap_or(text)
}

/// `Name(field=`, `Name[field=`, `Name { field:`, `Name(Inner(`, or PHP's `array ('field' =>`.
pub fn opens_constructor(text: &str) -> bool {
    let after_type = text.strip_prefix("array").or_else(|| text.strip_prefix("Array"));
    if let Some(members) =
        after_type.filter(|it| it.starts_with([' ', '\n'])).and_then(|it| it.trim_start().strip_prefix('('))
    {
        return members.trim_start().starts_with(['\'', '[']);
    } else if !text.starts_with(char::is_uppercase) && !text.starts_with("map") {
        return false;
    }
    let (name, rest) = split_name(text);
    let is_error = ["Error", "Exception", "Timeout"].iter().any(|ending| name.ends_with(ending));
    let inner = rest.strip_prefix(['(', '[']).or_else(|| rest.strip_prefix(" {"));
    (name.starts_with(char::is_uppercase) || name == "map") && !is_error && inner.is_some_and(opens_members)
}

/// Whether the text after an opening bracket holds fields.
pub fn opens_members(text: &str) -> bool {
    let text = text.trim_start();
    let (name, rest) = split_name(text);
    let wraps = name.starts_with(char::is_uppercase) && (rest.starts_with('(') || rest.starts_with(" {"));
    let has_value = (rest.starts_with(['=', ':']) && !rest.starts_with("://")) || rest.starts_with(" -> ");
    text.starts_with('{') || (!name.is_empty() && (wraps || has_value))
}

pub fn split_name(text: &str) -> (&str, &str) {
    let in_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.' | '@' | '$');
    text.split_at(text.find(|letter| !in_name(letter)).unwrap_or(text.len()))
}

/// An unquoted word as the value that it spells.
pub fn bare(text: &str) -> Value {
    match text {
        "true" | "True" => Value::Bool(true),
        "false" | "False" => Value::Bool(false),
        "null" | "None" | "nil" | "<nil>" | "undefined" => Value::Null,
        _ if !text.starts_with(|letter: char| letter.is_ascii_digit() || letter == '-') => text.into(),
        _ => match text.parse::<serde_json::Number>() {
            Ok(number) if number.to_string() == text => Value::Number(number),
            _ => Value::String(text.to_owned()),
        },
    }
}

/// A scalar as text. Null, an empty string and a dash all mean that there is none.
pub fn scalar(value: &Value) -> Option<String> {
    scalar_text(value).map(Cow::into_owned)
}

/// [`scalar`], without a copy of a string.
pub fn scalar_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.trim()).filter(|text| !is_one_of(text, &BLANKS)).map(Cow::from),
        Value::Number(number) => Some(number.to_string().into()),
        Value::Bool(flag) => Some(flag.to_string().into()),
        _ => None,
    }
}

pub fn flag(value: &Value) -> Option<bool> {
    match scalar(value)?.as_str() {
        "1" => Some(true),
        "0" => Some(false),
        word => yes_or_no(word),
    }
}

struct Cursor<'a> {
    rest: &'a str,
    depth: usize,
    keeps_types: bool,
}

impl Cursor<'_> {
    fn read(mut self) -> (Value, usize) {
        let length = self.rest.len();
        (self.value(), length - self.rest.len())
    }

    fn value(&mut self) -> Value {
        self.rest = without_sigil(self.rest.trim_start());
        if self.rest.starts_with("b'") || self.rest.starts_with("b\"") {
            self.rest = &self.rest[1..];
        }
        if let Some((plain, length)) = angled::plain(self.rest).filter(|_| self.depth < MAX_DEPTH) {
            self.rest = &self.rest[length..];
            return Cursor { rest: &plain, depth: self.depth + 1, ..*self }.value();
        }
        let (name, after) = split_name(self.rest);
        if name == "Optional" && after.starts_with('[') {
            self.rest = after;
            return self.members('(');
        }
        let wrapper = matches!(name, "Some" | "Optional" | "String" | "Number" | "Bool" | "Object" | "Array" | "Ok");
        if opens_constructor(self.rest) || (wrapper && after.trim_start().starts_with(['(', '{', '['])) {
            self.rest = after.trim_start();
        }
        match self.rest.chars().next() {
            Some(open @ ('{' | '[' | '(')) if self.depth < MAX_DEPTH => {
                let mut value = self.members(open);
                if let Some(members) = value.as_object_mut().filter(|_| self.keeps_types && !name.is_empty()) {
                    members.entry("type").or_insert(name.into());
                }
                value
            }
            _ => self.quoted().map_or_else(|| bare(without_colon(self.unquoted())), Value::String),
        }
    }

    /// A string, which Erlang puts between `<<` and `>>`.
    fn quoted(&mut self) -> Option<String> {
        let binary = self.rest.strip_prefix("<<").filter(|inside| inside.starts_with('"'));
        let quote = binary.unwrap_or(self.rest).chars().next().filter(|mark| matches!(mark, '"' | '\'' | '`'))?;
        self.rest = binary.unwrap_or(self.rest);
        let text = self.string(quote);
        self.rest = binary.and(self.rest.strip_prefix(">>")).unwrap_or(self.rest);
        Some(text)
    }

    fn members(&mut self, open: char) -> Value {
        self.rest = &self.rest[1..];
        self.depth += 1;
        let (mut object, mut list) = (Map::with_capacity(if open == '{' { USUAL_MEMBERS } else { 0 }), Vec::new());
        let closed = loop {
            self.rest =
                self.rest.trim_start_matches(|letter: char| letter.is_whitespace() || matches!(letter, ',' | ';'));
            if self.rest.is_empty() {
                break false;
            }
            if let Some(rest) = self.rest.strip_prefix(['}', ']', ')']) {
                self.rest = rest;
                break true;
            }
            match self.key() {
                Some(key) if self.rest.strip_prefix(' ').is_some_and(starts_go_field) && is_go_name(&key) => {
                    drop(object.insert(key, Value::Null));
                }
                Some(key) => drop(object.insert(key, self.value())),
                None => list.push(self.value()),
            }
        };
        self.depth -= 1;
        if let ('{', true, [Value::String(tag), value, more @ ..]) = (open, closed && object.is_empty(), &mut list[..])
            && (more.is_empty() || tag == "error")
        {
            // A tagged pair of Elixir or Erlang: `{:ok, order}`, `{error, timeout}`.
            if tag == "ok" { value.take() } else { Value::Object(Map::from_iter([(tag.clone(), value.take())])) }
        } else if open == '{' || !object.is_empty() {
            if !closed || !list.is_empty() {
                object.insert(CUT.to_owned(), Value::Null);
            }
            Value::Object(object)
        } else if open == '(' && list.len() == 1 {
            list.remove(0)
        } else {
            // A list that was cut off is not known to be empty.
            list.extend((!closed).then(|| Value::String(CUT.to_owned())));
            Value::Array(list)
        }
    }

    fn key(&mut self) -> Option<String> {
        let start = self.rest;
        // PHP and Lua put a key in brackets.
        self.rest = start.strip_prefix('[').unwrap_or(start);
        let key = self.quoted().unwrap_or_else(|| {
            let (name, rest) = split_name(self.rest.strip_prefix(':').unwrap_or(self.rest));
            self.rest = rest;
            name.to_owned()
        });
        let after = if start.starts_with('[') { self.rest.strip_prefix(']').unwrap_or_default() } else { self.rest };
        let rest = after.trim_start();
        let value = match rest.strip_prefix("=>").or_else(|| after.strip_prefix(" -> ")) {
            None if is_keyword(start) && !rest.starts_with('=') => Some(rest),
            value => value.or_else(|| rest.strip_prefix([':', '='])),
        };
        let value = value.filter(|value| !key.is_empty() && !value.starts_with("//"));
        self.rest = value.unwrap_or(start);
        value.map(|_| key)
    }

    fn string(&mut self, quote: char) -> String {
        let inside = &self.rest[1..];
        let unescaped = memchr::memchr2(quote as u8, b'\\', inside.as_bytes()).unwrap_or(inside.len());
        let (mut text, mut letters) = (inside[..unescaped].to_owned(), inside[unescaped..].chars());
        let closed = loop {
            match letters.next() {
                None => break false,
                Some(letter) if letter == quote => break true,
                Some('\\') => text.extend(escaped(&mut letters)),
                Some(letter) => text.push(letter),
            }
        };
        self.rest = letters.as_str();
        if !closed && !text.ends_with("...") {
            text.push_str(CUT);
        }
        text
    }

    /// Up to a comma, a closing bracket or the next `name=`, outside any brackets of its own.
    fn unquoted(&mut self) -> &str {
        let mut open = 0_usize;
        let ends = |&(at, letter): &(usize, char)| {
            match letter {
                '(' | '[' | '{' => open += 1,
                ')' | ']' | '}' if open > 0 => open -= 1,
                ')' | ']' | '}' | ',' | '\n' => return open == 0,
                ' ' if open == 0 => return starts_member(&self.rest[at + 1..]),
                ';' if open == 0 => return starts_field(self.rest[at + 1..].trim_start()),
                _ => {}
            }
            false
        };
        let end = self.rest.char_indices().find(ends).map_or(self.rest.len(), |(at, _)| at);
        let (text, rest) = self.rest.split_at(end);
        self.rest = rest;
        text.trim()
    }
}

/// `name=`, or Go's `name:value`.
pub fn starts_field(text: &str) -> bool {
    let (name, rest) = split_name(text);
    let is_value = |value: &str| value.starts_with(char::is_alphanumeric) || value.starts_with("<nil>");
    let go_style = rest.strip_prefix(':').is_some_and(is_value);
    name.starts_with(char::is_alphabetic) && (rest.starts_with('=') || (go_style && !name.contains('.')))
}

fn starts_member(text: &str) -> bool {
    let is_bracketed = || text.strip_prefix('[').is_some_and(|key| split_name(key).1.starts_with("] => "));
    starts_field(text) || starts_go_field(text) || is_keyword(text) || is_bracketed()
}

/// Go prints an empty string as nothing: `{Code: Reversed:false Note:}`.
fn starts_go_field(mut text: &str) -> bool {
    loop {
        let (name, rest) = split_name(text);
        match rest.strip_prefix(':').filter(|_| is_go_name(name)).map(|value| (value, value.strip_prefix(' '))) {
            Some((_, Some(next))) => text = next,
            found => return found.is_some_and(|(value, _)| !value.is_empty() && !value.starts_with([':', '/'])),
        }
    }
}

fn is_go_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphanumeric)
}

/// Clojure's `:name `, with its value after it.
fn is_keyword(text: &str) -> bool {
    let Some((name, rest)) = text.strip_prefix(':').map(split_name) else { return false };
    name.starts_with(char::is_alphabetic) && rest.strip_prefix(' ').is_some_and(|it| !it.starts_with(['}', ']', ')']))
}

/// A symbol or an atom as its name.
fn without_colon(word: &str) -> &str {
    word.strip_prefix(':').filter(|name| name.starts_with(char::is_alphabetic)).unwrap_or(word)
}

fn escaped(letters: &mut std::str::Chars<'_>) -> Option<char> {
    Some(match letters.next()? {
        'n' => '\n',
        't' | 'r' => ' ',
        'u' => {
            let code: String = letters.take(4).collect();
            u32::from_str_radix(&code, 16).ok().and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER)
        }
        other => other,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_language_prints_the_same_structure() {
        for text in [
            r#"{"sku": "A 1", "qty": 2, "rush": true}"#,
            "{'sku': 'A 1', 'qty': 2, 'rush': True}",
            "{ sku: 'A 1', qty: 2, rush: true }",
            "{sku=A 1, qty=2, rush=true}",
            "Order[sku=A 1, qty=2, rush=true]",
            "(sku='A 1' qty=2 rush=True)",
            "map[sku:A 1 qty:2 rush:true]",
            r#"Some({"sku": String("A 1"), "qty": Number(2), "rush": Bool(true)})"#,
            r#"{:sku=>"A 1", :qty=>2, :rush=>true}"#,
            r#"%{"sku" => "A 1", "qty" => 2, "rush" => true}"#,
            r#"%Shop.Order{sku: "A 1", qty: 2, rush: true}"#,
            r##"#{sku => "A 1",qty => 2,rush => true}"##,
            "&{sku:A 1 qty:2 rush:true}",
            "@{sku=A 1; qty=2; rush=True}",
            r##"#{<<"sku">> => <<"A 1">>,qty => 2,rush => true}"##,
            r#"{:ok, %{sku: "A 1", qty: 2, rush: true}}"#,
            r#"{:sku "A 1", :qty 2 :rush true}"#,
            "Map(sku -> A 1, qty -> 2, rush -> true)",
            r#"Order(sku: Optional("A 1"), qty: 2, rush: true)"#,
            "Order[sku=Optional[A 1], qty=2, rush=true]",
            "array ( 'sku' => 'A 1', 'qty' => 2, 'rush' => true, )",
            "Array ( [sku] => A 1 [qty] => 2 [rush] => true )",
            r#"{["sku"] = "A 1", ["qty"] = 2, rush = true}"#,
        ] {
            assert_eq!(read(text), (json!({"sku": "A 1", "qty": 2, "rush": true}), text.len()), "{text}");
        }
    }

    #[test]
    fn a_tagged_pair_is_a_field() {
        assert_eq!(read("{:error, :timeout}").0, json!({"error": "timeout"}));
        assert_eq!(read("{:error, :closed, %{id: 7}}").0, json!({"error": "closed"}));
        assert_eq!(read(r#"[{reference,<<"A-1">>},{amount,15}]"#).0, json!([{"reference": "A-1"}, {"amount": 15}]));
    }

    #[test]
    fn a_cut_structure_says_so() {
        assert_eq!(read(r#"{"items": ["#).0, json!({"items": [CUT], CUT: null}));
    }
}
