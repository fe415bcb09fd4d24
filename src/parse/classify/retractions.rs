//! Events go in, with the lines that take work back and name no record. The records that they may mean come out in doubt.

use crate::model::event::{Event, What};
use crate::model::limits::SAME_RUN;
use crate::model::place::Place;
use crate::parse::syntax::names::tokens;

/// `rollbacks` has the place of each, and a transaction that it names.
pub fn mark_records(mut rollbacks: Vec<(Place, String)>, events: &mut [Event]) {
    let mut rehearsals = Vec::from_iter(events.iter().filter(|it| it.what == What::Rehearsal).map(|it| it.line.place));
    rehearsals.sort_unstable();
    rollbacks.sort_unstable();
    let is_logged_record = |event: &&mut Event| matches!(event.what, What::Recorded(_)) && !event.facts.exported;
    for Event { line, facts, .. } in events.iter_mut().filter(is_logged_record) {
        let is_near = |place: &Place| place.file == line.place.file && place.line.abs_diff(line.place.line) <= SAME_RUN;
        let is_rehearsed = rehearsals[..rehearsals.partition_point(|it| *it < line.place)].last().is_some_and(is_near);
        let below = &rollbacks[rollbacks.partition_point(|(place, _)| *place < line.place)..];
        let mut transactions = below.iter().take_while(|(place, _)| is_near(place));
        facts.may_be_undone |= is_rehearsed || transactions.any(|(_, id)| tokens(&line.text).any(|it| it == id));
    }
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect::{self, Executed, Unknown};
    use crate::testing::example;

    fn effect_between(above: &str, below: &str) -> Effect {
        let logs = format!(
            "agent.log
            00:00.0 calling tool create_order our_ref=REQ-7
            00:10.0 tool create_order timed out
            supplier.log
            00:01.0 INFO {above}
            00:11.0 INFO order created order_id=PO-7711 our_ref=REQ-7 tx=8812
            00:11.1 INFO order created order_id=PO-7712 our_ref=REQ-9 tx=8813
            00:11.2 INFO order created order_id=PO-7713 our_ref=REQ-4 tx=8814
            00:12.0 INFO {below}"
        );
        example::action(&logs, "").effect
    }

    #[test]
    fn a_rollback_means_the_records_of_its_own_transaction() {
        assert_eq!(effect_between("up", "ROLLBACK tx=8812"), Unknown);
        assert_eq!(effect_between("up", "transaction 8812 was backed out"), Unknown);
        assert_eq!(effect_between("up", "ROLLBACK tx=8813"), Executed);
    }

    #[test]
    fn a_rehearsal_means_the_records_below_it_unless_it_is_off_or_over() {
        assert_eq!(effect_between("*** TEST RUN: nothing is saved ***", "idle"), Unknown);
        assert_eq!(effect_between("starting in dry-run mode", "idle"), Unknown);
        assert_eq!(effect_between("dry run is disabled", "idle"), Executed);
        assert_eq!(effect_between("dry run passed", "idle"), Executed);
        assert_eq!(effect_between("up", "starting in dry-run mode"), Executed);
    }
}
