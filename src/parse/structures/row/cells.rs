//! Takes a row of a table or an item of a list, and gives its cells if it is one of the supplier's records.

use serde_json::Value;

use super::{columns, state};
use crate::base::money;
use crate::base::text::{is_one_of, plain};
use crate::base::time::Stamp;
use crate::model::codes::Hop;
use crate::model::event::{Claim, Facts, Named, Outcome, What};
use crate::parse::facts::record;
use crate::parse::statement::Statement;
use crate::parse::syntax::line::Line;
use crate::parse::vocabulary::{Role, Vocabulary};

const SPEAKERS: [&str; 9] = ["user", "assistant", "system", "developer", "tool", "function", "human", "ai", "model"];
/// Fields that only a message, a span or a run has. Names are as [`plain`] gives them.
const AGENT_FIELDS: [&str; 9] = [
    "toolcalls",
    "toolcallid",
    "tooluseid",
    "functioncall",
    "spanid",
    "parentspanid",
    "spankind",
    "runtype",
    "parentrunid",
];

/// DynamoDB, MongoDB and Firestore wrap each value in an object that names its type.
const TYPE_MARKS: [&str; 10] = [
    "S",
    "N",
    "BOOL",
    "$oid",
    "$date",
    "$numberDecimal",
    "$numberLong",
    "stringValue",
    "integerValue",
    "timestampValue",
];

/// `None` when the row is a log entry, a message, a span or a run, for the other readers.
pub(in crate::parse) fn read(row: &Value, line: &Line, vocabulary: &Vocabulary) -> Option<Vec<Statement>> {
    let is_request = line.text(Role::Method).is_some() && line.text(Role::Url).is_some();
    if line.text(Role::Tool).is_some() || is_request || is_the_agents(row, vocabulary) {
        return None;
    }
    let cells = cells(row);
    let stamp = columns::time_of_row(&cells);
    let named = columns::by_name(&cells, "", vocabulary);
    let is_identified = !named.receipts.is_empty() || named.our_ref.is_some() || named.key.value().is_some();
    let is_booked = stamp.is_some() && cells.iter().any(|cell| money::names_a_sum(&cell.name));
    (is_identified || is_booked)
        .then(|| vec![statement(What::Recorded(Outcome::Succeeded), cells, stamp.or(line.stamp))])
}

/// For a record that is no part of an export.
pub(in crate::parse) fn facts_of(record: &Value, noun: &str, vocabulary: &Vocabulary) -> Facts {
    let cells = cells(record);
    let mut facts = columns::by_name(&cells, noun, vocabulary);
    facts.arguments.retain(|cell| !columns::has_word(&cell.name, &["status", "state"]));
    facts.arguments.extend(cells.iter().find(|cell| columns::has_word(&cell.name, &["created"])).cloned());
    Facts { state: state::of(&cells, vocabulary), noun: Some(noun.to_owned()), ..facts }
}

fn cells(row: &Value) -> Vec<Named> {
    let mut fields = Vec::new();
    record::flatten("", row, &mut fields);
    let cell = |(name, value): (String, Option<String>)| {
        let untyped = TYPE_MARKS.iter().find_map(|mark| name.strip_suffix(mark)?.strip_suffix('.'));
        Some(Named { name: untyped.unwrap_or(&name).to_owned(), value: unguarded(&value?)?.to_owned() })
    };
    fields.into_iter().filter_map(cell).collect()
}

/// A line among an export's rows that could not be read as one.
pub(in crate::parse) fn broken(text: &str) -> Statement {
    statement(What::Listed, vec![Named { name: "note".to_owned(), value: text.to_owned() }], None)
}

fn statement(what: What, cells: Vec<Named>, stamp: Option<Stamp>) -> Statement {
    let facts = Facts { exported: true, arguments: cells, ..Facts::default() };
    Statement { hop: Some(Hop::Supplier), ..Statement::new(Claim::exact(what, "row"), facts, stamp, &"row") }
}

/// It is a message, a span or a run, whose id is no receipt.
pub(in crate::parse) fn is_the_agents(row: &Value, vocabulary: &Vocabulary) -> bool {
    let fields = || row.as_object().into_iter().flatten();
    let has = |names: &[&str]| fields().any(|(name, _)| is_one_of(&plain(name), names));
    let has_role = |role| fields().any(|(name, _)| vocabulary.role(name) == Some(role));
    let has_speaker = ["role", "type"].iter().filter_map(|name| row[name].as_str()).any(|it| is_one_of(it, &SPEAKERS));
    has(&AGENT_FIELDS)
        || has(&["parts"]) && row["parts"].is_array()
        || has_speaker && has(&["content", "data", "text"])
        || has_role(Role::Arguments) && [Role::Result, Role::Error, Role::CallId].into_iter().any(has_role)
        || has_role(Role::CallId) && has(&["output"])
        || has_role(Role::Trace) && has(&["name", "operationname"]) && has(&["duration", "starttime", "parentid"])
}

/// Without the `="..."` or the `'` that keeps a spreadsheet from reading it as a number or a formula.
fn unguarded(cell: &str) -> Option<&str> {
    let cell = cell.trim();
    let in_formula = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    let after_mark = cell.strip_prefix('\'').map(|rest| rest.strip_suffix('\'').unwrap_or(rest));
    Some(in_formula.or(after_mark).unwrap_or(cell).trim()).filter(|cell| !cell.is_empty())
}
