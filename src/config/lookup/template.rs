//! A lookup's URL or header, with places for the action's values and for secrets from the environment.

use crate::base::text::is_identifier;

use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Template {
    pub written: String,
    pub parts: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Segment {
    Text(String),
    /// `${NAME}`
    Variable(String),
    Slot(Slot),
}

/// A value of the action.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Slot {
    /// `{our_ref}`
    OurRef,
    /// `{key}`
    Key,
    /// `{args.NAME}`
    Argument(String),
}

impl Template {
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.parts.iter().filter_map(|part| if let Segment::Slot(slot) = part { Some(slot) } else { None })
    }

    /// Log text must never choose the host that the secrets go to.
    pub fn check_as_url(&self) -> Result<(), String> {
        let has_scheme = ["http://", "https://", "${"].iter().any(|start| self.written.starts_with(start));
        if !has_scheme {
            return Err("start the url with https:// or http://".into());
        }
        let mut before_slots = self.parts.iter().take_while(|part| !matches!(part, Segment::Slot(_)));
        let ends_host =
            |part: &Segment| matches!(part, Segment::Text(text) if text.replace("://", "").contains(['/', '?']));
        if self.slots().next().is_some() && !before_slots.any(ends_host) {
            return Err(
                "a value from the logs cannot be part of the url's host; put it in the path or the query".into()
            );
        }
        Ok(())
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let (mut parts, mut rest) = (Vec::new(), written.as_str());
        while let Some((before, after)) = rest.split_once('{') {
            let (name, after) =
                after.split_once('}').ok_or("a { is never closed; in a url, write a plain one as %7B")?;
            parts.extend(match before.strip_suffix('$') {
                Some(before) => [Segment::Text(before.into()), variable(name)?],
                None => [Segment::Text(before.into()), Segment::Slot(slot(name)?)],
            });
            rest = after;
        }
        parts.push(Segment::Text(rest.into()));
        parts.retain(|part| *part != Segment::Text(String::new()));
        Ok(Self { written, parts })
    }
}

fn variable(name: &str) -> Result<Segment, String> {
    let is_valid = name.starts_with(|c: char| !c.is_ascii_digit()) && is_identifier(name);
    is_valid.then(|| Segment::Variable(name.into())).ok_or("write an environment variable as ${NAME}".into())
}

fn slot(name: &str) -> Result<Slot, String> {
    match (name, name.strip_prefix("args.")) {
        ("our_ref", _) => Ok(Slot::OurRef),
        ("key", _) => Ok(Slot::Key),
        (_, Some(argument)) if !argument.is_empty() => Ok(Slot::Argument(argument.into())),
        _ => Err(format!("unknown placeholder {{{name}}}; use {{our_ref}}, {{key}}, {{args.NAME}} or ${{VARIABLE}}")),
    }
}
