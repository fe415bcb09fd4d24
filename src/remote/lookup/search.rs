//! One search: a configured lookup, filled with one action's values.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::base::text::is_hidden;
use crate::config::{LiveLookup, Segment, Slot, Source, Template};
use crate::model::query::Item;
use crate::model::report::ActionReport;
use crate::report::mask;

/// All but the characters that RFC 3986 leaves unreserved.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Search<'a> {
    pub lookup: &'a LiveLookup,
    values: Vec<Value<'a>>,
    /// What a record must carry to count.
    sought: Vec<Value<'a>>,
}

#[derive(Clone, Copy)]
struct Value<'a> {
    slot: &'a Slot,
    /// `{args.NAME}` stands for our_ref or the key, if that is the argument's name.
    means: &'a Slot,
    /// The name that the logs gave it.
    field: Option<&'a str>,
    text: &'a str,
}

impl<'a> Search<'a> {
    /// One search, or one for each key when the lookup is by key. Fails when the logs lack a value.
    pub fn all_for(lookup: &'a LiveLookup, action: &'a ActionReport) -> Result<Vec<Self>, String> {
        let first = Self::new(lookup, action, action.keys.first())?;
        let later_keys = &action.keys[if first.is_by_key() { 1 } else { action.keys.len() }..];
        std::iter::once(Ok(first)).chain(later_keys.iter().map(|key| Self::new(lookup, action, Some(key)))).collect()
    }

    /// For a reference that no action carries. It fills every placeholder.
    pub fn of_reference(lookup: &'a LiveLookup, text: &'a str) -> Self {
        let value = |slot| Value { slot, means: &Slot::OurRef, field: None, text };
        Self { lookup, values: lookup.slots().map(value).collect(), sought: vec![value(&Slot::OurRef)] }
    }

    /// Every record counts.
    pub fn of_all(lookup: &'a LiveLookup) -> Self {
        Self { lookup, values: vec![], sought: vec![] }
    }

    fn new(lookup: &'a LiveLookup, action: &'a ActionReport, key: Option<&'a String>) -> Result<Self, String> {
        let value = |slot| Value::of(slot, action, key);
        let values = lookup.slots().map(value).collect::<Result<Vec<_>, _>>()?;
        let is_option =
            |value: &&Value| value.text.starts_with(['-', '+', '@']) || value.text.contains(char::is_control);
        if let (Source::Command(_), Some(value)) = (lookup.source(), values.iter().find(is_option)) {
            return Err(format!("a command could take {:?} for an option, so it is not run; use --answer", value.text));
        }
        let sought = match [Slot::OurRef, Slot::Key].iter().find_map(|own| values.iter().find(|it| it.means == own)) {
            Some(reference) => vec![*reference],
            None if values.is_empty() => {
                vec![value(&Slot::OurRef).or_else(|lack| value(&Slot::Key).map_err(|_| lack))?]
            }
            None => values.clone(),
        };
        Ok(Self { lookup, values, sought })
    }

    pub fn is_by_key(&self) -> bool {
        self.values.iter().any(|value| *value.means == Slot::Key)
    }

    /// The placeholders that stand for neither our_ref nor the key.
    pub fn other_slots(&self) -> impl Iterator<Item = &Slot> {
        self.values.iter().map(|value| value.means).filter(|slot| matches!(slot, Slot::Argument(_)))
    }

    /// What was asked for, for a message.
    pub fn subject(&self) -> String {
        self.sought.iter().map(|value| value.text).collect::<Vec<_>>().join(" and ")
    }

    /// Whether a record carries what was asked for: where the config says, else under the same name, else anywhere.
    pub fn counts(&self, item: &Item) -> bool {
        if let Some(pointer) = self.lookup.reference.as_ref().filter(|_| !self.sought.is_empty()) {
            let held = item.fields.get(&pointer.dotted());
            return self.sought.iter().any(|value| held.is_some_and(|held| held == value.text));
        }
        self.sought.iter().all(|value| match value.field.and_then(|name| item.fields.get(name)) {
            Some(held) => held == value.text,
            None => item.fields.values().any(|held| held == value.text),
        })
    }

    /// The template with the action's values and the environment's in place.
    pub fn fill(&self, template: &Template, in_url: bool) -> Result<String, String> {
        let filled = template.parts.iter().map(|part| match part {
            Segment::Text(text) => Ok(text.clone()),
            Segment::Variable(name) => variable(name),
            Segment::Slot(slot) => Ok(self.value(slot, in_url)),
        });
        filled.collect()
    }

    pub fn value(&self, slot: &Slot, in_url: bool) -> String {
        let text = self.values.iter().find(|value| value.slot == slot).map_or("", |value| value.text);
        if in_url { utf8_percent_encode(text, RESERVED).to_string() } else { text.into() }
    }
}

impl<'a> Value<'a> {
    fn of(slot: &'a Slot, action: &'a ActionReport, key: Option<&'a String>) -> Result<Self, String> {
        let means = match slot {
            Slot::Argument(name) if action.ref_field.as_ref() == Some(name) => &Slot::OurRef,
            Slot::Argument(name) if action.key_field.as_ref() == Some(name) => &Slot::Key,
            _ => slot,
        };
        let (name, field, text) = match means {
            Slot::OurRef => ("our_ref", action.ref_field.as_deref(), action.our_ref.as_ref()),
            Slot::Key => ("key", action.key_field.as_deref(), key),
            Slot::Argument(name) => (name.as_str(), Some(name.as_str()), action.arguments.get(name)),
        };
        let needs = format!("the lookup for {} needs {name}", action.tool);
        // Here a needless refusal costs only one answer, so crosses count wherever they stand.
        let may_be_hidden =
            |text: &str| is_hidden(text) || mask::is_altered(text) || text.to_lowercase().contains("xxxx");
        // In a path, "." and ".." would lead to another resource.
        match text.filter(|text| !text.trim_matches('.').is_empty()) {
            None => Err(format!("{needs}, which the logs do not show")),
            Some(text) if may_be_hidden(text) => Err(format!("{needs}, which the logs show masked or cut off")),
            Some(text) => Ok(Self { slot, means, field, text }),
        }
    }
}

fn variable(name: &str) -> Result<String, String> {
    let value = std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty());
    value.ok_or_else(|| format!("the environment variable {name} is not set"))
}
