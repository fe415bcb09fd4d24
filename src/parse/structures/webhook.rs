//! A line goes in. If it holds a supplier's event about a record, as a webhook delivers it, that record comes out.

use std::iter::once;

use serde_json::Value;

use super::row;
use crate::base::text::each_word;
use crate::base::time::Stamp;
use crate::model::event::{Claim, Outcome, RuleId, Standing, What};
use crate::parse::statement::Statement;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

pub const RULE: RuleId = "webhook";

/// `{"type": "refund.failed", "data": {...}}`, alone or within a log entry.
pub fn read(line: &Line, vocabulary: &Vocabulary) -> Option<Vec<Statement>> {
    let entries = line.structures.iter();
    let mut events = entries.clone().chain(entries.flat_map(members).flat_map(|it| once(it).chain(members(it))));
    let retold = retold_undoing(line, vocabulary);
    let whole = events.find_map(|event| Some((event, name(event)?, record(event)?)));
    let (event, name, record) = whole.or_else(|| retold.as_ref().map(|(name, record)| (record, *name, record)))?;
    // A CloudEvent's type begins with its sender's domain.
    let mut parts = name.rsplit('.').map(str::to_ascii_lowercase);
    let (change, noun) = (parts.next()?, parts.next()?);
    let mut facts = row::facts_of(record, &noun, vocabulary);
    // A program's own events look alike, so a record of an unknown kind must name a reference.
    let is_known = each_word(&noun).any(|word| vocabulary.is_record(&word));
    let is_the_agents = [NamePart::NotTool, NamePart::Qualifier].iter().any(|&part| vocabulary.has(&noun, part));
    let is_a_record = is_known || (facts.our_ref.is_some() && !is_the_agents);
    facts.state = facts.state.or_else(|| Some(vocabulary.state(&change)).filter(|_| change != "updated"));
    let stamp = line.stamp.or_else(|| Stamp::parse(&scalar(&event["created"])?));
    let claim = Claim::exact(What::Recorded(Outcome::Succeeded), RULE);
    (is_a_record && facts.receipt().is_some()).then(|| vec![Statement::new(claim, facts, stamp, &RULE)])
}

/// The event's name and its record, from a handler's own line: `webhook received type=order.voided order_id=PO-7`.
fn retold_undoing<'l>(line: &'l Line, vocabulary: &Vocabulary) -> Option<(&'l str, Value)> {
    let undoes = |name: &&str| {
        name.rsplit_once('.').is_some_and(|(_, change)| vocabulary.state(change).standing == Standing::Undone)
    };
    let mut said = line.prose.split(' ');
    // A logger's name may stand before it.
    if line.level >= Severity::Warning || !said.clone().take(2).any(|word| word.eq_ignore_ascii_case("webhook")) {
        return None;
    }
    let payload = line.value(Role::Payload).and_then(|event| Some((name(event).filter(undoes)?, event.clone())));
    let fields = || Value::from_iter(line.fields.iter().map(|field| (field.name.clone(), field.value.clone())));
    let is_only_received = vocabulary.senses(&line.prose).has(Sense::Received);
    payload.or_else(|| Some((said.find(undoes)?, fields()))).filter(|_| is_only_received)
}

fn members(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_object().into_iter().flat_map(|object| object.values())
}

fn name(event: &Value) -> Option<&str> {
    ["type", "event", "event_type"].iter().find_map(|field| event[field].as_str()).filter(|name| name.contains('.'))
}

/// Stripe wraps it once more.
fn record(event: &Value) -> Option<&Value> {
    let places = [&event["data"]["object"], &event["data"], &event["resource"], &event["payload"]];
    places.into_iter().find(|record| record.is_object())
}
