//! Events go in, with the lines that take work back and name no record. The records that they may mean come out in doubt.

use crate::model::event::{Event, What};
use crate::model::limits::SAME_RUN;
use crate::model::place::Place;
use crate::parse::rules::undoing::Retraction;
use crate::parse::syntax::names::tokens;

pub fn mark_records(mut retractions: Vec<(Place, Retraction)>, events: &mut [Event]) {
    retractions.sort_by_key(|(place, _)| *place);
    let is_logged_record = |event: &&mut Event| matches!(event.what, What::Recorded(_)) && !event.facts.exported;
    for Event { line, facts, .. } in events.iter_mut().filter(|_| !retractions.is_empty()).filter(is_logged_record) {
        let (above, below) = retractions.split_at(retractions.partition_point(|(place, _)| *place < line.place));
        let is_near = |(place, _): &&(Place, Retraction)| {
            place.file == line.place.file && place.line.abs_diff(line.place.line) <= SAME_RUN
        };
        let is_rehearsed = above.iter().rev().take_while(is_near).any(|(_, it)| *it == Retraction::Rehearsal);
        let is_rolled_back = below.iter().take_while(is_near).any(|(_, it)| match it {
            Retraction::Rollback { transactions } => {
                tokens(&line.text).any(|it| transactions.iter().any(|id| id == it))
            }
            Retraction::Rehearsal => false,
        });
        facts.may_be_undone |= is_rehearsed || is_rolled_back;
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
