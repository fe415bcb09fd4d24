//! An answer in XML goes in, and comes out as the structure that it would be in JSON.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde_json::{Map, Value};

use super::value::bare;

const MAX_DEPTH: usize = 48;

/// From an opening tag at the start of `text` to the last closing one.
pub fn at_start(text: &str) -> Option<&str> {
    text.strip_prefix('<')
        .filter(|name| name.starts_with(|letter: char| letter.is_ascii_alphabetic() || letter == '?'))?;
    let last_tag = text.rfind("</")?;
    Some(&text[..=last_tag + text[last_tag..].find('>')?])
}

/// What its root holds, or a SOAP envelope's body. `None` if it is cut off, or is one element around a text.
pub fn read(text: &str) -> Option<Value> {
    let root = content(&mut Reader::from_str(at_start(text).filter(|&xml| xml == text)?), Map::new(), 0)?;
    let within = root.pointer("/Envelope/Body").unwrap_or(&root).as_object()?;
    match within.iter().next().filter(|_| within.len() == 1)? {
        (_, inner) if !inner.is_object() => None,
        // Its name is all that tells of the failure.
        (name, _) if name.ends_with("Fault") => Some(within.clone().into()),
        (_, inner) => Some(inner.clone()),
    }
}

fn content(reader: &mut Reader<&[u8]>, mut members: Map<String, Value>, depth: usize) -> Option<Value> {
    let mut text = String::new();
    loop {
        match reader.read_event().ok().filter(|_| depth < MAX_DEPTH)? {
            Event::Start(tag) => add(&mut members, &tag, content(reader, attributes(&tag), depth + 1)?),
            Event::Empty(tag) => add(&mut members, &tag, attributes(&tag).into()),
            Event::Text(part) => text += &part.decode().ok()?,
            Event::CData(part) => text += &part.decode().ok()?,
            Event::Eof if depth > 0 => return None,
            Event::End(_) | Event::Eof if members.is_empty() => return Some(bare(text.trim())),
            Event::End(_) | Event::Eof => break,
            _ => {}
        }
    }
    members.extend((!text.trim().is_empty()).then(|| ("message".to_owned(), text.trim().into())));
    Some(members.into())
}

/// An element that is repeated makes a list.
fn add(members: &mut Map<String, Value>, tag: &BytesStart<'_>, value: Value) {
    let name = String::from_utf8_lossy(tag.local_name().into_inner());
    match members.get_mut(&*name) {
        Some(Value::Array(items)) => items.push(value),
        Some(first) => *first = vec![first.take(), value].into(),
        None => _ = members.insert(name.into(), value),
    }
}

fn attributes(tag: &BytesStart<'_>) -> Map<String, Value> {
    let own =
        tag.attributes().flatten().filter(|it| it.key.prefix().is_none() && it.key.as_namespace_binding().is_none());
    own.map(|it| (String::from_utf8_lossy(it.key.into_inner()).into(), bare(&String::from_utf8_lossy(&it.value))))
        .collect()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect::{Executed, Unknown};
    use crate::testing::example;

    #[test]
    fn a_200_is_judged_by_what_its_xml_holds() {
        let in_soap = |body: &str| format!(r#"<s:Envelope xmlns:s="urn:s"><s:Body>{body}</s:Body></s:Envelope>"#);
        for (body, effect, receipts) in [
            (in_soap("<s:Fault><faultstring>ORA-03113</faultstring></s:Fault>"), Unknown, &[][..]),
            (in_soap("<BookResponse><BookingId>BK-7710</BookingId></BookResponse>"), Executed, &["BK-7710"]),
            (r#"<?xml version="1.0"?><Reply status="rejected"><Code>X7</Code></Reply>"#.to_owned(), Unknown, &[]),
            ("<ErrorResponse><Code>X7</Code><Text>No van</Text></ErrorResponse>".to_owned(), Unknown, &[]),
        ] {
            let logs = format!(
                "server.log
                00:00.0 handling tool call tool=book_van day=4
                00:00.4 POST https://vans.example/BookingService status=200 body={body}
                00:00.5 tool book_van returned: {body}"
            );
            let action = example::action(&logs, "");
            assert_eq!(
                (action.effect, Vec::from_iter(action.receipts.iter().map(String::as_str))),
                (effect, receipts.into()),
                "{body}"
            );
        }
    }
}
