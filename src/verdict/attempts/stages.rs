//! One call may make several writes. Its tries go in, and come out numbered by the write that they belong to.

use super::attempt::{Attempt, Ending};
use crate::correlate::{Level, Node, NodeId};
use crate::model::codes::Kind;
use crate::model::event::{LISTED_ITEMS, Named, Request, series, shared_fields};
use crate::parse::NamePart;
use crate::verdict::view::ActionView;

impl<'a> ActionView<'_, 'a> {
    /// Where nothing but a notice or a sign-in succeeded, the write itself is not shown to have.
    pub(super) fn reopen_side_steps(&self, root: NodeId, tries: &mut [Attempt<'a>]) {
        let is_confirmed = self.forest.nodes(root).any(|node| node.level == Level::Call && node.confirmed.is_some());
        if self.kind == Kind::Write
            && !is_confirmed
            && tries.iter().filter(|one| one.succeeded()).all(|one| self.is_aside(one))
        {
            for one in tries.iter_mut().filter(|one| one.succeeded()) {
                (one.ending, one.receipt) = (Ending::Open(None), None);
            }
        }
    }

    /// Whether its request is [beside the write](Self::is_beside_the_write).
    pub(in crate::verdict) fn is_aside(&self, one: &Attempt<'_>) -> bool {
        one.request.is_some_and(|request| self.is_beside_the_write(request))
    }

    pub(super) fn number_stages(&self, tries: &mut [Attempt<'a>]) {
        let sent = |one: &Attempt<'a>| {
            self.forest.lineage(one.leaf).filter(|node| node.level == Level::Request).last().map(|node| &node.facts)
        };
        let record = |one: &Attempt<'a>| Some(&self.forest[one.leaf]).filter(|node| node.level == Level::Record);
        let is_for_each_item = self.writes_once_for_each_item(tries);
        // A request may have been put above a record by time alone, so like records outrank unlike requests.
        let is_made_again = |done: &Attempt<'a>, one: &Attempt<'a>| {
            let are_like = record(done).zip(record(one)).is_some_and(|(first, second)| {
                let id_name = |record: &'a Node<'a>| record.facts.receipts.first().map(|receipt| &receipt.name);
                let are_unlike = first.writer.id == second.writer.id && id_name(first) != id_name(second);
                first.facts.is_another_record_than(&second.facts)
                    && !are_unlike
                    && first.facts.noun == second.facts.noun
                    && first.facts.arguments_match(&second.facts)
            });
            // A mail makes no record, so the one under it is another of the write's.
            are_like
                || self.is_a_fallback(done, one)
                || (record(one).is_some() && self.is_aside(one) && done.receipt.is_some())
        };
        let is_next_write = |done: &Attempt<'a>, one: &Attempt<'a>| {
            let arguments_differ = sent(done).zip(sent(one)).is_some_and(|(one, other)| one.arguments_differ(other));
            arguments_differ
                || is_for_each_item
                || self.made_unlike_parts(done, one)
                || (is_another_write(done.request, one.request) && !is_made_again(done, one))
        };
        // For each stage, the try that finished it.
        let (mut stage, mut done) = (0, Vec::<usize>::new());
        for at in 0..tries.len() {
            let follows = |stage: usize| done.get(stage).map(|&last| is_next_write(&tries[last], &tries[at]));
            // A call that is run again starts over with its first write.
            if follows(0) == Some(false) && (tries[at].request.is_some() || is_made_again(&tries[done[0]], &tries[at]))
            {
                stage = 0;
            } else if follows(stage) == Some(true) {
                stage = done.len();
            }
            // A notice makes no record, so one that follows it is of the write before it, or of the first.
            let is_notice = |&last: &usize| self.is_aside(&tries[last]);
            let follows_a_notice = done.get(stage).map_or_else(|| done.iter().all(is_notice), is_notice);
            if follows_a_notice && tries[at].receipt.is_some() && !self.is_aside(&tries[at]) {
                stage = done[..stage].iter().rposition(|last| !is_notice(last)).unwrap_or(0);
            }
            tries[at].stage = stage;
            done.extend((stage == done.len() && tries[at].succeeded()).then_some(at));
        }
    }

    /// The tool never heard that `lost` succeeded, so what it then made elsewhere in the same series may be its twin.
    fn is_a_fallback(&self, lost: &Attempt<'a>, next: &Attempt<'a>) -> bool {
        let has_failed = |node: &Node<'_>| node.level != Level::Call && node.cause().is_some();
        let receipts = lost.receipt.as_deref().zip(next.receipt.as_deref());
        receipts.is_some_and(|(one, other)| series(one) == series(other))
            && self.forest.lineage(lost.leaf).any(has_failed)
    }

    /// A debit and its credit: a call that had no trouble got two records that differ in a word which is no record's own.
    fn made_unlike_parts(&self, one: &Attempt<'a>, other: &Attempt<'a>) -> bool {
        let root = &self.forest[self.forest.root(one.leaf)];
        let fields = |made: &Attempt<'a>| {
            let answer = Some(&self.forest[made.leaf]).filter(|it| it.level == Level::Answer && it.succeeded())?;
            Some(&answer.facts.echo().unwrap_or(&answer.facts).arguments)
        };
        let differ = |(mine, theirs): (&Named, &Named)| {
            let is_a_word = |value: &str| value.chars().all(char::is_alphabetic);
            (mine.value != theirs.value && is_a_word(&mine.value) && is_a_word(&theirs.value))
                && !(mine.is_a_flag() || self.inputs.vocabulary.has(&mine.name, NamePart::PerRecord))
        };
        let is_calm = |node: &Node<'_>| node.cause().is_none() && node.announcements.is_empty();
        fields(one).zip(fields(other)).is_some_and(|(mine, theirs)| shared_fields(mine, theirs).any(differ))
            && root.succeeded()
            && self.forest.nodes(root.id).all(is_calm)
    }

    /// One invitation for each guest: a list in the arguments has an item for each try, and no try left a doubt.
    fn writes_once_for_each_item(&self, tries: &[Attempt<'a>]) -> bool {
        let (Some(last), Some(first)) = (tries.len().checked_sub(1).filter(|&last| last > 0), tries.first()) else {
            return false;
        };
        let call = &self.forest[self.forest.root(first.leaf)];
        let has_item = |index: usize| {
            call.facts.arguments.iter().any(|field| field.name.split('.').any(|part| part.parse() == Ok(index)))
        };
        let is_plain_success = |one: &Attempt<'a>| {
            one.is_fresh_success()
                && self.forest.lineage(one.leaf).all(|node| node.level == Level::Call || node.cause().is_none())
        };
        has_item(last.min(LISTED_ITEMS - 1)) && tries[..last].iter().all(is_plain_success)
    }
}

pub fn is_another_write(one: Option<&Request>, other: Option<&Request>) -> bool {
    one.zip(other).is_some_and(|(one, other)| {
        !one.may_be(other)
            || (one.path != other.path
                && !one.path.ends_with(&other.path)
                && !other.path.ends_with(&one.path)
                && one.method.is_some()
                && other.method.is_some())
    })
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Effect, FindingCode, Step};
    use crate::testing::example;

    #[test]
    fn a_call_that_made_one_write_and_failed_on_the_next_is_partly_applied() {
        let logs = "server.log
            00:00.0 calling tool create_order call_id=c81f
            00:00.3 POST https://shop.example/orders status=201 order_id=PO-7711 call_id=c81f
            00:00.6 POST https://shop.example/labels status=422 call_id=c81f
            00:00.7 tool create_order failed status=422 call_id=c81f";
        let action = example::action(logs, "");
        assert_eq!((action.effect, action.step), (Effect::Executed, Step::Reconcile));
        assert!(action.has_finding(FindingCode::PartlyApplied));
    }

    #[test]
    fn a_fallback_after_a_write_that_landed_unheard_is_no_next_step() {
        let step = |records: &str| {
            let logs = format!(
                "server.log
                00:00.0 calling tool create_order sku=A-1 our_ref=REQ-881 call_id=c81f
                00:00.1 sending POST https://shop.example/v2/checkout our_ref=REQ-881 call_id=c81f
                00:04.1 POST https://shop.example/v2/checkout timed out call_id=c81f
                00:04.2 sending POST https://shop.example/v1/orders our_ref=REQ-881 call_id=c81f
                00:04.4 POST https://shop.example/v1/orders status=201 order_id=PO-7712 call_id=c81f
                00:04.5 tool create_order succeeded order_id=PO-7712 call_id=c81f
                supplier.log
                00:01.0 order created order_id=PO-7711 our_ref=REQ-881 sku=A-1
                {records}"
            );
            let action = example::action(&logs, "");
            assert!(!action.has_finding(FindingCode::LateSuccess), "the record came before the timeout");
            action.step
        };
        let second = "00:04.3 order created order_id=PO-7712 our_ref=REQ-881 sku=A-1";
        assert_eq!(["", second].map(step), [Step::Escalate, Step::Reconcile]);
    }

    #[test]
    fn two_answers_within_a_calm_call_are_two_writes_if_their_records_are_unlike() {
        let most_effects = |second: &str| {
            let logs = format!(
                "server.log
                00:00.0 calling tool post_accrual call_id=c81f
                00:00.3 POST https://books.example/entries status=201 entry_id=GL-7710 leg=debit call_id=c81f
                00:00.6 POST https://books.example/entries status=201 entry_id=GL-7711 leg={second} call_id=c81f
                00:00.7 tool post_accrual succeeded call_id=c81f"
            );
            example::action(&logs, "").effects_at_most
        };
        assert_eq!(["credit", "debit"].map(most_effects), [1, 2]);
    }

    #[test]
    fn another_request_between_two_like_records_makes_them_no_two_steps() {
        let logs = "agent.log
            00:00.0 calling tool create_label sku=A-1 call_id=c81f
            supplier.log
            00:00.1 label created label_id=LB-7710 sku=A-1 call_id=c81f
            00:00.3 POST /v1/labels status=500 call_id=c81f
            00:01.8 POST /v1/orders status=429 call_id=c81f
            00:15.0 label created label_id=LB-7711 sku=A-1";
        assert_eq!(example::action(logs, "").effects_at_least, 2);
    }

    #[test]
    fn a_first_write_that_comes_again_after_a_later_one_is_a_second_effect() {
        let logs = "server.log
            00:00.0 calling tool create_order call_id=c81f
            00:00.3 POST https://shop.example/orders status=201 order_id=PO-7710 call_id=c81f
            00:00.6 POST https://mail.example/emails status=200 call_id=c81f
            00:02.3 POST https://shop.example/orders status=201 order_id=PO-7711 call_id=c81f
            00:30.0 tool create_order timed out call_id=c81f";
        assert_eq!(example::action(logs, "").effects_at_most, 2);
    }
}
