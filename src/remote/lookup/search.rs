//! One search: a configured lookup, filled with one action's values.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::page::scalar;
use crate::config::{HttpLookup, Part, Slot, Template};
use crate::model::report::ActionReport;

/// All but the characters that RFC 3986 leaves unreserved.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Search<'a> {
    pub lookup: &'a HttpLookup,
    values: Vec<(&'a Slot, &'a str)>,
    /// What a record must carry to count, each with the name that the logs gave it.
    sought: Vec<(Option<&'a str>, &'a str)>,
}

impl<'a> Search<'a> {
    /// One query, or one for each key when the lookup is by key. Fails when the logs lack a value.
    pub fn all_for(lookup: &'a HttpLookup, action: &'a ActionReport) -> Result<Vec<Self>, String> {
        if slots(lookup).any(|slot| *slot == Slot::Key) && action.keys.len() > 1 {
            return action.keys.iter().map(|key| Self::new(lookup, action, Some(key))).collect();
        }
        Ok(vec![Self::new(lookup, action, action.keys.first())?])
    }

    pub fn probe(lookup: &'a HttpLookup, reference: &'a str) -> Self {
        Self { lookup, values: slots(lookup).map(|slot| (slot, reference)).collect(), sought: vec![(None, reference)] }
    }

    fn new(lookup: &'a HttpLookup, action: &'a ActionReport, key: Option<&'a String>) -> Result<Self, String> {
        let value = |slot: &'a Slot| {
            let (name, field, value) = match slot {
                Slot::OurRef => ("our_ref", action.ref_field.as_deref(), action.our_ref.as_ref()),
                Slot::Key => ("key", action.key_field.as_deref(), key),
                Slot::Argument(name) => (name.as_str(), Some(name.as_str()), argument(action, name, key)),
            };
            // In a path, "." and ".." would lead to another resource.
            let value = value.filter(|value| !value.trim_matches('.').is_empty());
            let lacking = || format!("the lookup for {} needs {name}, which the logs do not show", action.tool);
            value.map(|value| (field, value.as_str())).ok_or_else(lacking)
        };
        let values = slots(lookup).map(|slot| Ok((slot, value(slot)?.1))).collect::<Result<Vec<_>, String>>()?;
        let sought = match [&Slot::OurRef, &Slot::Key].into_iter().find(|own| slots(lookup).any(|slot| slot == *own)) {
            Some(reference) => vec![value(reference)?],
            None if values.is_empty() => vec![value(&Slot::OurRef)?],
            None => slots(lookup).map(value).collect::<Result<_, _>>()?,
        };
        Ok(Self { lookup, values, sought })
    }

    pub fn is_by_key(&self) -> bool {
        self.values.iter().any(|(slot, _)| **slot == Slot::Key)
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.values.iter().map(|(_, value)| *value)
    }

    /// What was asked for, for a message.
    pub fn subject(&self) -> String {
        self.sought.iter().map(|(_, value)| *value).collect::<Vec<_>>().join(" and ")
    }

    /// Whether a record carries what was asked for: where the config says, else under the same name, else anywhere.
    pub fn counts(&self, record: &Value, fields: &IndexMap<String, String>) -> bool {
        if let Some(pointer) = &self.lookup.reference {
            let held = pointer.find(record).and_then(scalar);
            return self.sought.iter().any(|(_, value)| held.as_deref() == Some(value));
        }
        self.sought.iter().all(|&(name, value)| match name.and_then(|name| fields.get(name)) {
            Some(held) => held == value,
            None => fields.values().any(|held| held == value),
        })
    }

    /// The template with the action's values in place. `variable` supplies each `${NAME}`.
    pub fn fill(
        &self,
        template: &Template,
        in_url: bool,
        variable: impl Fn(&str) -> Result<String, String>,
    ) -> Result<String, String> {
        let filled = template.parts.iter().map(|part| match part {
            Part::Text(text) => Ok(text.clone()),
            Part::Variable(name) => variable(name),
            Part::Slot(slot) => Ok(self.value(slot, in_url)),
        });
        filled.collect()
    }

    pub fn value(&self, slot: &Slot, in_url: bool) -> String {
        let value = self.values.iter().find(|(own, _)| *own == slot).map_or("", |(_, value)| value);
        if in_url { utf8_percent_encode(value, RESERVED).to_string() } else { value.into() }
    }
}

pub fn slots(lookup: &HttpLookup) -> impl Iterator<Item = &Slot> {
    lookup.url.slots().chain(lookup.headers.values().flat_map(Template::slots))
}

/// The report keeps our_ref and the key apart from the other arguments.
fn argument<'a>(action: &'a ActionReport, name: &str, key: Option<&'a String>) -> Option<&'a String> {
    let our_ref = action.our_ref.as_ref().filter(|_| action.ref_field.as_deref() == Some(name));
    action.arguments.get(name).or(our_ref).or(key.filter(|_| action.key_field.as_deref() == Some(name)))
}
