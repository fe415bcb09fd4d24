//! A report and an edit go in; the edit is applied to every string of the report.
//!
//! It goes through JSON, so that a field added to the report later cannot be forgotten.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::Result;
use foldhash::HashSet;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::threads;
use crate::model::report::{ActionReport, Report};

/// Fields that hold one of the report's own codes, or a time.
const FIXED: &str = "kind kind_rule class effect leaning setting step todo escalation fate origin outcome assumptions \
    answer code hop hops happening time first_seen last_seen not_before replay_until evidence_until";
static FIXED_NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| FIXED.split(' ').collect());

/// What holds a string.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder<'a> {
    Field(&'a str),
    /// A log line, as written.
    Quote,
    ArgumentName,
    ArgumentValue,
}

pub trait Edit: Sync {
    fn edit<'t>(&self, holder: Holder<'_>, text: &'t str) -> Cow<'t, str>;
}

pub fn edit(report: &mut Report, editor: &impl Edit) -> Result<()> {
    // Serialising skips the moments.
    let (mut actions, starts) = (std::mem::take(&mut report.actions), std::mem::take(&mut report.starts));
    let edit_action = |action: &mut ActionReport| {
        let moments: Vec<_> = action.timeline.iter().map(|entry| entry.moment).collect();
        edit_all(action, editor)?;
        action.timeline.iter_mut().zip(moments).for_each(|(entry, moment)| entry.moment = moment);
        Ok(())
    };
    threads::map(&mut actions, threads::threads()?, edit_action).into_iter().collect::<Result<()>>()?;
    let samples = std::mem::take(&mut report.samples);
    edit_all(report, editor)?;
    (report.actions, report.starts, report.samples) = (actions, starts, samples);
    Ok(())
}

fn edit_all<T: Serialize + DeserializeOwned>(item: &mut T, editor: &impl Edit) -> Result<()> {
    let mut tree = serde_json::to_value(&*item)?;
    if visit(&mut tree, Holder::Field(""), editor) {
        *item = serde_json::from_value(tree)?;
    }
    Ok(())
}

/// True if anything changed.
fn visit(value: &mut Value, holder: Holder<'_>, editor: &impl Edit) -> bool {
    let mut changed = false;
    match (value, holder) {
        (Value::String(_), Holder::Field(name)) if FIXED_NAMES.contains(name) => {}
        (Value::String(text), _) => {
            if let Cow::Owned(edited) = editor.edit(holder, text) {
                (*text, changed) = (edited, true);
            }
        }
        (Value::Array(items), _) => items.iter_mut().for_each(|item| changed |= visit(item, holder, editor)),
        // The names in these came from a log.
        (Value::Object(fields), Holder::Field(map @ ("arguments" | "states"))) => {
            let (of_name, of_value) = match map {
                "states" => (Holder::Field("receipt"), holder),
                _ => (Holder::ArgumentName, Holder::ArgumentValue),
            };
            for (name, mut value) in std::mem::take(fields) {
                let edited = editor.edit(of_name, &name);
                changed |= visit(&mut value, of_value, editor) || edited != name;
                fields.insert(edited.into_owned(), value);
            }
        }
        (Value::Object(fields), _) => {
            let is_quote = fields.contains_key("line");
            for (name, value) in fields {
                let holder = if is_quote && name == "text" { Holder::Quote } else { Holder::Field(name) };
                changed |= visit(value, holder, editor);
            }
        }
        _ => {}
    }
    changed
}
