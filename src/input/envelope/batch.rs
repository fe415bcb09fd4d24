//! A collector's batch of OTLP spans goes in; where each span lies comes out, with the text that makes it a line.

use std::ops::Range;

use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value, json};

use super::spans;

const LIST: &[u8] = b"\"spans\":";

/// What follows a span on a line of its own.
pub const CLOSING: &[u8] = b"]}]}]}\n";

/// The spans of one service.
pub struct Spans {
    /// What stands before one of them on a line of its own.
    pub opening: String,
    pub places: Vec<Range<usize>>,
}

/// `None` if the line holds anything but spans.
pub fn split(line: &[u8]) -> Option<Vec<Spans>> {
    let (lists, frame) = take_out_spans(line)?;
    let resources = frame.as_object().filter(|members| members.len() == 1)?.get("resourceSpans")?.as_array()?;
    let (mut lists, mut found) = (lists.into_iter(), Vec::new());
    for resource in resources {
        let name = json!({"key": "service.name", "value": {"stringValue": spans::service(&resource["resource"])}});
        let opening = format!(r#"{{"resourceSpans":[{{"resource":{{"attributes":[{name}]}},"scopeSpans":[{{"spans":["#);
        let mut places = Vec::new();
        for scope in resource["scopeSpans"].as_array()? {
            scope.get("spans")?;
            places.extend(lists.next()?);
        }
        found.push(Spans { opening, places });
    }
    (lists.next().is_none() && found.iter().any(|spans| !spans.places.is_empty())).then_some(found)
}

/// Where the spans of each list lie, and the JSON that is left without them.
fn take_out_spans(line: &[u8]) -> Option<(Vec<Vec<Range<usize>>>, Value)> {
    let skip_spaces = |at: usize| line.len() - line[at..].trim_ascii_start().len();
    let (mut lists, mut frame, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(found) = memmem::find(&line[at..], LIST) {
        let mut mark = skip_spaces(at + found + LIST.len());
        frame.extend_from_slice(line.get(at..=mark).filter(|part| part.ends_with(b"["))?);
        let mut spans = Vec::new();
        while line.get(mark) != Some(&b']') {
            let start = skip_spaces(mark + 1);
            let mut values = Deserializer::from_slice(&line[start..]).into_iter::<IgnoredAny>();
            values.next()?.ok()?;
            spans.push(start..start + values.byte_offset());
            mark = skip_spaces(start + values.byte_offset());
            line.get(mark).filter(|byte| matches!(byte, b',' | b']'))?;
        }
        lists.push(spans);
        at = mark;
    }
    frame.extend_from_slice(&line[at..]);
    Some((lists, serde_json::from_slice(&frame).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(batch: &str) -> Option<Vec<String>> {
        let closing = String::from_utf8_lossy(CLOSING);
        let of_service = |Spans { opening, places }| {
            Vec::from_iter(places.into_iter().map(|place| format!("{opening}{}{closing}", &batch[place])))
        };
        Some(split(batch.as_bytes())?.into_iter().flat_map(of_service).collect())
    }

    #[test]
    fn each_span_keeps_its_service_wherever_that_is_named() {
        let service = |name| json!({"attributes": [{"key": "service.name", "value": {"stringValue": name}}]});
        let (one, two, three) = (json!({"name": "\"spans\":["}), json!({"name": "b"}), json!({"name": "c"}));
        let batch = json!({"resourceSpans": [
            {"resource": service("agent"), "scopeSpans": [{"spans": [one]}, {"spans": [two]}]},
            {"scopeSpans": [{"spans": [three]}], "resource": service("shop")},
        ]});
        let alone =
            |name, span| json!({"resourceSpans": [{"resource": service(name), "scopeSpans": [{"spans": [span]}]}]});
        let wanted = format!("{}\n{}\n{}\n", alone("agent", &one), alone("agent", &two), alone("shop", &three));
        assert_eq!(lines(&batch.to_string()).unwrap().concat(), wanted);
    }

    #[test]
    fn any_other_line_is_left_whole() {
        let spans = r#"[{"scopeSpans":[{"spans":[{"name":"a"},{"name":"b"}]}]}]"#;
        let whole = format!(r#"{{"resourceSpans":{spans}}}"#);
        assert_eq!(lines(&whole).map(|lines| lines.len()), Some(2));
        (0..whole.len()).for_each(|cut| assert_eq!(lines(&whole[..cut]), None));
        assert_eq!(lines(&format!(r#"{{"resourceSpans":{spans},"resourceLogs":[]}}"#)), None);
    }
}
