//! Events go in. A later line about a record that its own log made comes out as word of that record, and no further try.

use foldhash::{HashMap, HashSet};

use crate::model::event::{Basis, Event, Named, Outcome, What};
use crate::model::place::FileId;
use crate::parse::structures::webhook;

pub fn apply(events: &mut Vec<Event>) {
    respell_receipts(events);
    read_new_states(events);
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

/// "shipment updated shipment_id=SHP-7 status=cancelled"
fn read_new_states(events: &mut [Event]) {
    let is_an_update = |event: &Event| matches!(event.what, What::SomethingFailed(_)) && event.facts.state.is_some();
    if !events.iter().any(is_an_update) {
        return;
    }
    let mut made: HashMap<(FileId, String), (Named, Option<String>)> = HashMap::default();
    for event in events {
        let (file, facts) = (event.line.place.file, &event.facts);
        if let (What::Recorded(_), Some(receipt)) = (&event.what, facts.receipts.first()) {
            made.insert((file, receipt.value.clone()), (receipt.clone(), facts.noun.clone()));
        } else if is_an_update(event) {
            let record = facts.arguments.iter().find_map(|field| made.get(&(file, field.value.clone())));
            let Some((receipt, noun)) = record.cloned() else {
                event.facts.state = None;
                continue;
            };
            event.facts.arguments.retain(|field| field.value != receipt.value);
            (event.facts.receipts, event.facts.noun) = ([receipt].into_iter().collect(), noun);
            (event.what, event.basis, event.rule) = (What::Recorded(Outcome::Succeeded), Basis::Exact, "new_state");
        }
    }
}
