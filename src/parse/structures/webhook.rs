//! A line goes in. If it holds a supplier's event about a record, as a webhook delivers it, that record comes out.

use serde_json::Value;

use super::row;
use crate::base::time::Stamp;
use crate::model::event::{Claim, Outcome, RuleId, What};
use crate::parse::statement::Statement;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::Vocabulary;

pub const RULE: RuleId = "webhook";

/// `{"type": "refund.failed", "data": {...}}`, alone or as a member of a log entry.
pub fn read(line: &Line, vocabulary: &Vocabulary) -> Option<Vec<Statement>> {
    let members = line.structures.iter().flat_map(|entry| entry.as_object().into_iter().flat_map(|it| it.values()));
    let (event, record) = line.structures.iter().chain(members).find_map(|event| Some((event, record(event)?)))?;
    let name = event["type"].as_str().or(event["event"].as_str())?;
    // A CloudEvent's type begins with its sender's domain.
    let mut parts = name.rsplit('.');
    let (change, noun) = (parts.next()?, parts.next().filter(|noun| vocabulary.is_record(noun))?);
    let mut facts = row::facts_of(record, noun, vocabulary);
    facts.state = facts.state.or_else(|| Some(vocabulary.state(change)).filter(|_| change != "updated"));
    let stamp = line.stamp.or_else(|| Stamp::parse(&scalar(&event["created"])?));
    let claim = Claim::exact(What::Recorded(Outcome::Succeeded), RULE);
    facts.receipt().is_some().then(|| vec![Statement::new(claim, facts, stamp, &RULE)])
}

/// Stripe wraps it once more.
fn record(event: &Value) -> Option<&Value> {
    [&event["data"]["object"], &event["data"], &event["payload"]].into_iter().find(|record| record["id"].is_string())
}
