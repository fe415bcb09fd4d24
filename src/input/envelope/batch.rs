//! A line with a collector's batch of OTLP spans goes in; a line for each span comes out, so that each can be read apart.

use std::ops::Range;

use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value, json};

use super::spans;

const LIST: &[u8] = b"\"spans\":";

/// The lines, each with its end, and how many they are. `None` if the line holds anything but spans.
pub fn split(line: &[u8]) -> Option<(Vec<u8>, u64)> {
    let (lists, frame) = take_out_spans(line)?;
    let resources = frame.as_object().filter(|members| members.len() == 1)?.get("resourceSpans")?.as_array()?;
    let (mut lists, mut lines, mut count) = (lists.into_iter(), Vec::with_capacity(2 * line.len()), 0);
    for resource in resources {
        let name = json!({"key": "service.name", "value": {"stringValue": spans::service(&resource["resource"])}});
        let opening = format!(r#"{{"resourceSpans":[{{"resource":{{"attributes":[{name}]}},"scopeSpans":[{{"spans":["#);
        for scope in resource["scopeSpans"].as_array()? {
            scope.get("spans")?;
            for span in lists.next()? {
                [opening.as_bytes(), &line[span], b"]}]}]}\n"].iter().for_each(|part| lines.extend_from_slice(part));
                count += 1;
            }
        }
    }
    (lists.next().is_none() && count > 0).then_some((lines, count))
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
        assert_eq!(split(batch.to_string().as_bytes()), Some((wanted.into_bytes(), 3)));
    }

    #[test]
    fn any_other_line_is_left_whole() {
        let spans = r#"[{"scopeSpans":[{"spans":[{"name":"a"},{"name":"b"}]}]}]"#;
        let whole = format!(r#"{{"resourceSpans":{spans}}}"#);
        assert_eq!(split(whole.as_bytes()).map(|(_, count)| count), Some(2));
        (0..whole.len()).for_each(|cut| assert_eq!(split(&whole.as_bytes()[..cut]), None));
        assert_eq!(split(format!(r#"{{"resourceSpans":{spans},"resourceLogs":[]}}"#).as_bytes()), None);
    }
}
