//! Events go in. A later line about a record that its own log made comes out as word of that record, and no further try.

use foldhash::{HashMap, HashSet};

use crate::model::event::{Event, Facts, Named, Outcome, Standing, What};
use crate::model::place::FileId;
use crate::parse::rules::new_state;
use crate::parse::structures::webhook;

pub fn apply(events: &mut Vec<Event>) {
    respell_receipts(events);
    join_webhooks(events);
}

/// One record may be named by its id and by an address that ends in it, or by a UUID in either letter case.
fn respell_receipts(events: &mut [Event]) {
    let plainer = |receipt: &str| match receipt.rsplit_once('/').filter(|_| receipt.contains("://")) {
        Some((_, last)) => Some(last.to_owned()),
        None => (is_uuid(receipt) && receipt.contains(char::is_uppercase)).then(|| receipt.to_ascii_lowercase()),
    };
    let receipts = || events.iter().filter_map(|event| event.facts.receipt());
    let wanted: HashSet<String> = receipts().filter_map(plainer).collect();
    let shown: HashSet<String> = receipts().filter(|&receipt| wanted.contains(receipt)).map(str::to_owned).collect();
    for receipt in events.iter_mut().filter(|_| !shown.is_empty()).filter_map(|event| event.facts.receipts.first_mut())
    {
        if let Some(spelling) = plainer(&receipt.value).filter(|spelling| shown.contains(spelling)) {
            receipt.value = spelling;
        }
    }
}

fn is_uuid(id: &str) -> bool {
    id.len() == 36 && id.matches('-').count() == 4 && id.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}

/// A record that goes from pending to paid is announced at each step, and each step may be delivered twice.
fn join_webhooks(events: &mut Vec<Event>) {
    if events.iter().all(|event| event.rule != webhook::RULE) {
        return;
    }
    let mut first: HashMap<(FileId, String), usize> = HashMap::default();
    let mut is_kept = vec![true; events.len()];
    for at in 0..events.len() {
        let Event { facts, line, rule, .. } = &events[at];
        let stands = |at: usize| events[at].facts.is_an_effect();
        let Some(receipt) = facts.receipt().filter(|_| *rule == webhook::RULE) else { continue };
        let made_at = *first.entry((line.place.file, receipt.to_owned())).or_insert(at);
        if made_at < at && stands(made_at) && stands(at) {
            events[made_at].facts.state = events[at].facts.state.take();
            is_kept[at] = false;
        }
    }
    let mut is_kept = is_kept.into_iter();
    events.retain(|_| is_kept.next() == Some(true));
}

/// Of the lines that may give a record a new state, keeps those that name one which their log has made, or that
/// turn down one which any log's write was answered with. Such a line says nothing else: in
/// "shipment updated shipment_id=SHP-7 status=cancelled", no try has failed.
pub fn keep_new_states(events: &mut Vec<Event>) {
    if events.iter().all(|event| event.rule != new_state::RULE) {
        return;
    }
    let mut made: HashMap<(FileId, String), (Named, Option<String>)> = HashMap::default();
    let returned = returned_and_turned_down(events);
    let mut last_update = None;
    events.retain_mut(|Event { what, rule, facts, line, .. }| {
        let file = line.place.file;
        if *rule == new_state::RULE {
            let record = facts.receipts.iter().find_map(|id| made.get(&(file, id.value.clone())));
            let elsewhere =
                facts.receipts.iter().find_map(|id| returned.get(&id.value)).filter(|_| is_turned_down(facts));
            let (receipt, noun) = match (record, elsewhere) {
                (Some(record), _) => record.clone(),
                // Another program may mean its own work on that record.
                (None, Some(receipt)) => {
                    facts.state.iter_mut().for_each(|state| state.standing = Standing::PerhapsUndone);
                    (receipt.clone(), None)
                }
                (None, None) => return false,
            };
            (facts.receipts, facts.noun, last_update) = (vec![receipt], noun, Some(line.place));
            return true;
        }
        if let (What::Recorded(_), Some(receipt)) = (what, facts.receipts.first()) {
            made.insert((file, receipt.value.clone()), (receipt.clone(), facts.noun.clone()));
        }
        last_update != Some(line.place)
    });
}

fn is_turned_down(facts: &Facts) -> bool {
    facts.state.as_ref().is_some_and(|it| matches!(it.standing, Standing::NeverTookEffect | Standing::PerhapsUndone))
}

/// The receipts with which a call was answered, and that some line turns down.
fn returned_and_turned_down(events: &[Event]) -> HashMap<String, Named> {
    let lines = events.iter().filter(|event| event.rule == new_state::RULE && is_turned_down(&event.facts));
    let named: HashSet<&str> = lines.flat_map(|event| &event.facts.receipts).map(|id| &*id.value).collect();
    let answers = events.iter().filter(|event| event.what == What::CallEnded(Outcome::Succeeded));
    let returned = answers.filter_map(|event| event.facts.receipts.first()).filter(|id| named.contains(&*id.value));
    returned.map(|id| (id.value.clone(), id.clone())).collect()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    fn effect_after(later_lines: &str) -> Effect {
        let logs = format!(
            "agent.log
            00:00.0 calling tool create_order our_ref=REQ-7
            00:10.0 tool create_order timed out
            supplier.log
            00:11.0 INFO order created order_id=PO-7711 our_ref=REQ-7 status=processing
            {later_lines}"
        );
        example::action(&logs, "").effect
    }

    #[test]
    fn a_later_state_that_is_no_effects_or_is_not_known_leaves_the_write_open() {
        for line in [
            "order updated order_id=PO-7711 status=on_hold",
            "order quarantined order_id=PO-7711 status=quarantined",
            "status changed order_id=PO-7711 old_status=pending new_status=rejected",
            "transition order_id=PO-7711 from=processing to=held",
            "order PO-7711: processing -> frozen",
            r#"audit row_id=PO-7711 changes={"status":["open","cancelled"]}"#,
            r#"saved order_id=PO-7711 changes={"status":{"old":"open","new":"held"}}"#,
            r#"order_id=PO-7711 patch=[{"op":"replace","path":"/status","value":"cancelled"}]"#,
            "webhook order_id=PO-7711 status=declined",
            "order PO-7711 moved from processing to review",
            r#"order synced order={"id":"PO-7711","status":"paid","voided":true}"#,
        ] {
            assert_eq!(effect_after(&format!("00:40.0 INFO {line}")), Effect::Unknown, "{line}");
        }
    }

    #[test]
    fn a_state_that_is_over_or_is_not_the_records_changes_nothing() {
        for lines in [
            "00:40.0 INFO order updated order_id=PO-7711 status=review\n00:50.0 INFO order updated order_id=PO-7711 status=paid",
            "00:40.0 INFO status changed order_id=PO-7711 old_status=failed new_status=paid",
            "00:40.0 INFO order updated order_id=PO-9000 status=on_hold",
            "00:40.0 INFO email status updated order_id=PO-7711 status=deferred",
            "00:40.0 INFO order PO-7711 moved from=dock to=truck",
            "00:40.0 WARN order email bounced order_id=PO-7711 mail_id=M-9912 status=failed",
            "00:40.0 WARN sync job finished job_id=J-5512 order_id=PO-7711 status=failed",
        ] {
            assert_eq!(effect_after(lines), Effect::Executed, "{lines}");
        }
    }
}
