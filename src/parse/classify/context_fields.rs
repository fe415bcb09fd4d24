//! Lines go in, and come out without the fields that their logger puts on every line.
//!
//! A `deployment_id` looks like a receipt, and a `team` like a filter of a lookup. Only the rest of the log shows that
//! neither is about a call.

use foldhash::HashMap;

use crate::base::text::each_word;
use crate::model::event::{Facts, Named, What};
use crate::parse::layouts::parsers::Parsers;
use crate::parse::parsed_record::{ParsedRecord, PartId};
use crate::parse::syntax::tool_names::Known;
use crate::parse::vocabulary::{Role, Vocabulary};

/// On fewer lines, a field may be the same by chance.
const FEWEST_LINES: usize = 3;

pub fn drop(kept: &mut [ParsedRecord], known: &Known, parsers: &Parsers) {
    let mut logs: HashMap<PartId, Vec<&ParsedRecord>> = HashMap::default();
    for parsed in kept.iter().filter(|parsed| parsed.is_general() && !parsed.statements().is_empty()) {
        logs.entry(parsed.part).or_default().push(parsed);
    }
    let logs = logs.into_iter().filter(|(_, log)| log.len() >= FEWEST_LINES);
    let contexts: HashMap<PartId, Vec<Named>> =
        logs.map(|(part, log)| (part, context(&log, &parsers.vocabulary))).collect();
    for parsed in kept.iter_mut().filter(|parsed| parsed.is_general()) {
        if let Some(context) = contexts.get(&parsed.part).filter(|context| !context.is_empty()) {
            parsed.leave_out(context, parsers, known);
        }
    }
}

/// The fields that stand on every line, and that no call was given.
fn context(log: &[&ParsedRecord], vocabulary: &Vocabulary) -> Vec<Named> {
    let statements = || log.iter().flat_map(|parsed| parsed.statements());
    let starts = || statements().filter(|it| it.what == What::CallSent).map(|start| &start.facts);
    // A log of one record has that record's fields on every line too. Several may have one amount, but not one id.
    let is_every_records_id = |field: &Named| {
        let mut references = statements().filter_map(|it| it.facts.reference());
        references.next().is_some_and(|first| references.any(|other| other != first))
            && statements().any(|it| it.facts.receipts.contains(field))
    };
    // Loose arguments run on into the logger's own fields. There a `node_id` is where the call ran, unless it is for one.
    let was_given = |field: &Named, start: &Facts| {
        let place = each_word(&field.name).next().filter(|noun| vocabulary.role(noun) == Some(Role::Ambient));
        let is_for = |noun: &str| start.tool.as_deref().is_some_and(|tool| vocabulary.makes(tool, noun) == Some(true));
        start.arguments.iter().any(|given| given.value == field.value) && place.is_none_or(|noun| is_for(&noun))
    };
    let is_context = |field: &&Named| {
        log.iter().all(|parsed| parsed.text().contains(&field.name) && parsed.text().contains(&field.value))
            && match starts().next() {
                Some(_) => !starts().any(|start| was_given(field, start)),
                None => is_every_records_id(field),
            }
    };
    let first = statements().filter(|it| it.what != What::CallSent).take(FEWEST_LINES).map(|it| &it.facts);
    first.flat_map(|facts| facts.arguments.iter().chain(&facts.receipts)).filter(is_context).cloned().collect()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    #[test]
    fn a_field_on_every_line_is_no_receipt_and_no_filter_of_a_lookup() {
        let lines = [
            r#"00:00.0 calling tool create_order args={"our_ref":"REQ-881"} call_id=c81f"#,
            "00:30.0 tool create_order timed out call_id=c81f",
            r#"09:00.0 calling tool find_orders args={"our_ref":"REQ-881"} call_id=d92a"#,
            "09:00.1 GET https://shop.example/orders?our_ref=REQ-881 status=200 call_id=d92a",
            r#"09:00.2 tool find_orders succeeded result={"orders":[]} call_id=d92a"#,
        ];
        let logs = lines.map(|line| format!("{line} deployment_id=dep-88213 team=payments\n")).concat();
        let action = example::actions(&format!("server.log\n{logs}"), "settle = '2m'").remove(0);
        assert_eq!((action.effect, action.receipts.len()), (Effect::NotExecuted, 0));
    }

    #[test]
    fn nor_does_it_make_a_record_of_a_line() {
        let lines = [
            "00:00.0 calling tool create_order ARGUMENTS call_id=c81f",
            "00:00.1 DEBUG limiter token acquired call_id=c81f",
            "00:00.2 POST https://shop.example/orders status=429 call_id=c81f",
            "00:00.3 tool create_order failed status=429 call_id=c81f",
        ];
        for (arguments, field) in
            [(r#"args={"sku":"A-1"}"#, "deployment_id=dep-88213"), ("sku=A-1", "node_id=nd-40021")]
        {
            let logs = lines.map(|line| format!("{line} {field}\n")).concat().replace("ARGUMENTS", arguments);
            assert_eq!(example::action(&format!("server.log\n{logs}"), "").effect, Effect::NotExecuted, "{field}");
        }
    }
}
