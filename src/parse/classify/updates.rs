//! Events go in. A line that gives a new state for a record which its own log made comes out as word of that record,
//! and no longer as a failed try: "shipment updated shipment_id=SHP-7 status=cancelled".

use foldhash::HashMap;

use crate::model::event::{Basis, Event, Named, Outcome, What};
use crate::model::place::FileId;

pub fn apply(events: &mut [Event]) {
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
