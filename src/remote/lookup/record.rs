//! Takes one of the supplier's records as JSON, and gives its receipt and its fields.

use indexmap::IndexMap;
use serde_json::Value;

use crate::config::LiveLookup;
use crate::model::query::Item;

pub fn item(record: &Value, lookup: &LiveLookup) -> Item {
    let mut fields = IndexMap::new();
    flatten("", record, &mut fields);
    Item { receipt: receipt(record, lookup), fields }
}

pub fn receipt(record: &Value, lookup: &LiveLookup) -> Option<String> {
    let by_name = || Some(record.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case("id"))?.1);
    lookup.id.as_ref().map_or_else(by_name, |id| id.find(record)).and_then(scalar)
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn flatten(path: &str, value: &Value, fields: &mut IndexMap<String, String>) {
    let within = |name: &str| if path.is_empty() { name.into() } else { format!("{path}.{name}") };
    match value {
        Value::Object(inner) => inner.iter().for_each(|(name, value)| flatten(&within(name), value, fields)),
        Value::Array(list) => (0..).zip(list).for_each(|(at, value)| flatten(&within(&at.to_string()), value, fields)),
        _ => fields.extend(scalar(value).map(|text| (path.into(), text))),
    }
}
