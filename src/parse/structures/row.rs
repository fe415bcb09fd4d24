//! A row of the supplier's records.

use serde_json::Value;

use crate::base::text::words;
use crate::base::time::Stamp;
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome, What};
use crate::parse::Statement;
use crate::parse::facts::record;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{Role, Sense, Vocabulary};

/// `None` when the row is a log entry or a ledger's, for the general reader.
pub fn read(row: &Value, line: &Line, vocabulary: &Vocabulary) -> Option<Vec<Statement>> {
    if line.text(Role::Tool).is_some() || line.text(Role::Method).is_some() && line.text(Role::Url).is_some() {
        return None;
    }
    let state = vocabulary.senses(&line.texts(Role::Status).collect::<Vec<_>>().join(" "));
    // A record that was later cancelled was still made. One that was declined was not.
    if state.without(Sense::Cancelled).without(Sense::Conflict).first_failure().is_some() {
        return Some(vec![]);
    }
    let mut facts = Facts { exported: true, ..Facts::default() };
    record::add_value(&mut facts, row, vocabulary);
    let first_column = facts.arguments.first().cloned();
    let noun = first_column
        .as_ref()
        .and_then(|column| words(&column.name).into_iter().find(|word| vocabulary.is_record(word)))
        .map(String::from);
    record::lift_receipts(&mut facts, noun.as_deref().unwrap_or_default(), vocabulary);
    facts.noun = noun;
    let is_time = |name: &str| {
        words(name).iter().any(|word| ["created", "at", "date", "time", "timestamp", "placed"].contains(&word.as_ref()))
    };
    let time_column =
        row.as_object()?.iter().filter(|(name, _)| is_time(name)).find_map(|(_, value)| Stamp::parse(&scalar(value)?));
    facts.arguments.retain(|field| !is_time(&field.name) && vocabulary.role(&field.name) != Some(Role::Status));
    if facts.receipts.is_empty() && facts.our_ref.is_none() && facts.key.value().is_none() {
        return None;
    }
    let what = What::Recorded(Outcome::Succeeded);
    Some(vec![Statement {
        what,
        facts,
        hop: Some(Hop::Supplier),
        format: 0,
        stamp: line.stamp.or(time_column),
        tool_is_certain: false,
    }])
}
