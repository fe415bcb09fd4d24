//! Nested calls go in. A success that may be of another step than the write comes out unconfirmed, or is set aside.
//!
//! On the way to an order, programs save drafts, reserve stock and fill outboxes, all under the order's reference.

use foldhash::{HashMap, HashSet};

use super::side_requests;
use super::timeline::{EventId, WriterId};
use super::tools::Tools;
use super::tree::{Forest, Level, Node, NodeId, Parent, Strength};
use crate::base::text::each_word;
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome};
use crate::parse::NamePart;

/// How well a logged record stands for the write, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// The words say that the tool makes its kind, or some call was answered with one.
    Own,
    /// A supplier has its own words, such as a waybill for `ship_parcel`.
    Unknown,
    OtherKind,
    /// Its line gives no id.
    Nameless,
    /// Programs make such things beside any write, so it proves none.
    Bookkeeping,
}

pub fn doubt(forest: &mut Forest<'_>, tools: &Tools<'_>) {
    let ranked = rank_records(forest, tools);
    let steps = ranked.iter().filter(|(_, rank)| *rank == Rank::Bookkeeping).map(|&(id, _)| id);
    let requests = side_requests::find(forest, tools);
    let doubted: Vec<NodeId> = steps.chain(requests.doubted).collect();
    let aside = [beside_the_write(&ranked, forest), requests.unrelated].concat();
    for id in doubted {
        (forest[id].outcome, forest[id].confirmed) = (Some(Outcome::Unconfirmed), None);
        forest[id].facts.receipts.clear();
    }
    // With nothing left that ties it to a call, it is other traffic.
    for id in aside {
        forest.set_parent(id, Parent::None);
        forest[id].facts = Facts::default();
    }
}

fn rank_records(forest: &Forest<'_>, tools: &Tools<'_>) -> Vec<(NodeId, Rank)> {
    let records = || forest.all().filter(|node| node.level == Level::Record && !node.facts.exported);
    let was_returned =
        |record: &&Node<'_>| forest.lineage(record.id).skip(1).any(|outer| outer.facts.shares_receipt(&record.facts));
    let usual: HashSet<_> = records().filter(was_returned).map(|record| kind(record, forest)).collect();
    let first_writes = first_writes(forest);
    let calls = forest.all().filter_map(|call| call.facts.reference().zip(call.facts.tool.as_deref()));
    let writers_of: HashMap<&str, &str> = calls.filter(|(_, tool)| (tools.may_write)(tool)).collect();
    let rank = |record: &Node<'_>| {
        let (vocabulary, kind @ [tool, noun, id_name]) = (tools.vocabulary, kind(record, forest));
        let tool = tool.or_else(|| writers_of.get(record.facts.reference()?).copied());
        let is_made = |name: &str| vocabulary.makes(tool?, name);
        let id_noun = id_name.and_then(|name| each_word(name).filter(|word| word != "id").last());
        let is_bookkeeping = |word: &str| vocabulary.is(word, NamePart::Bookkeeping) && is_made(word) != Some(true);
        let is_a_step = tool.is_some() && noun.into_iter().chain(id_noun.as_deref()).any(is_bookkeeping);
        let is_the_callers = forest.lineage(record.id).any(|call| call.is_call_in_log_of(record));
        // A request's answer vouches for a record that nothing but time ties to the call.
        let vouches = |it: &Node<'_>| it.level == Level::Answer && (it.writer.hop == Hop::Supplier || it.succeeded());
        let is_answered = forest.lineage(record.id).any(vouches);
        match [noun, id_name].into_iter().flatten().filter_map(is_made).max() {
            _ if usual.contains(&kind) => Rank::Own,
            _ if is_a_step || precedes_the_request(record, &first_writes) => Rank::Bookkeeping,
            _ if record.facts.receipts.is_empty() && is_the_callers && noun.and_then(is_made) != Some(true) => {
                Rank::Bookkeeping
            }
            _ if record.facts.receipts.is_empty() => Rank::Nameless,
            Some(true) => Rank::Own,
            // The caller's own log tells of its tickets and checkpoints too.
            Some(false) if is_the_callers && !is_answered => Rank::Bookkeeping,
            _ if tool.is_some() && record.parent.strength() == Some(Strength::Time) && !is_answered => {
                Rank::Bookkeeping
            }
            Some(false) => Rank::OtherKind,
            None => Rank::Unknown,
        }
    };
    records().filter(|record| record.cause().is_none()).map(|record| (record.id, rank(record))).collect()
}

/// The records that are no try of their own, since their call shows the write, or their log names its record.
fn beside_the_write(ranked: &[(NodeId, Rank)], forest: &Forest<'_>) -> Vec<NodeId> {
    let intent = |id: NodeId| {
        let reference = forest.lineage(id).find_map(|outer| outer.facts.reference());
        (forest[id].writer.id, reference.ok_or(forest.root(id)))
    };
    let mut best: HashMap<_, (Rank, NodeId)> = HashMap::default();
    for &(id, rank) in ranked.iter().filter(|&&(id, rank)| rank < Rank::Nameless && forest[id].confirmed.is_some()) {
        best.entry(intent(id)).and_modify(|held| *held = (rank, id).min(*held)).or_insert((rank, id));
    }
    let is_aside = |&&(id, rank): &&(NodeId, Rank)| {
        let shows_the_write = |node: &Node<'_>| {
            node.level != Level::Record && node.confirmed.is_some() && node.facts.writes() != Some(false)
        };
        let (record, Some(&(best_rank, main))) = (&forest[id], best.get(&intent(id))) else {
            return rank == Rank::Bookkeeping
                && forest.is_leaf(id)
                && forest.nodes(forest.root(id)).any(shows_the_write);
        };
        let is_outranked = rank >= Rank::Nameless || (rank, best_rank) == (Rank::OtherKind, Rank::Own);
        let is_like_it =
            forest[main].has_format(record.first()) || record.facts.is_another_record_than(&forest[main].facts);
        is_outranked && !is_like_it && forest.is_leaf(id)
    };
    ranked.iter().filter(is_aside).map(|&(id, _)| id).collect()
}

fn tool<'n>(node: &'n Node<'_>, forest: &'n Forest<'_>) -> Option<&'n str> {
    forest.lineage(node.id).find_map(|outer| outer.facts.tool.as_deref())
}

/// Its call's tool, its noun and the name of its id.
fn kind<'n>(record: &'n Node<'_>, forest: &'n Forest<'_>) -> [Option<&'n str>; 3] {
    // A node takes in the lines that follow it at once, and those may be about other things.
    let own =
        record.lines.iter().map(|line| line.facts()).find(|facts| facts.receipt().is_some()).unwrap_or(&record.facts);
    [tool(record, forest), own.noun.as_deref(), own.receipts.first().map(|id| id.name.as_str())]
}

/// For a writer and an id, a reference or a key: where it first sent a write with that.
type FirstWrites<'f> = HashMap<(WriterId, &'f str), EventId>;

fn first_writes<'f>(forest: &'f Forest<'_>) -> FirstWrites<'f> {
    let requests = forest.all().filter(|node| node.level == Level::Request && node.facts.writes() == Some(true));
    let each = |node: &'f Node<'_>| node.facts.links().map(|link| ((node.writer.id, link), node.first().order));
    requests.rev().filter(|node| node.writer.hop != Hop::Supplier).flat_map(each).collect()
}

/// A program learns of the supplier's record only after it has sent the write.
fn precedes_the_request(record: &Node<'_>, first_writes: &FirstWrites<'_>) -> bool {
    let sent = record.facts.links().filter_map(|link| first_writes.get(&(record.writer.id, link))).min();
    sent > Some(&record.first().order)
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    fn timed_out(later: &str) -> Vec<String> {
        actions(&format!(
            "agent.log
            00:00.0 calling tool create_order our_ref=W-204
            00:30.0 tool create_order timed out our_ref=W-204
            {later}"
        ))
    }

    #[test]
    fn a_record_of_another_kind_neither_closes_a_write_nor_doubles_it() {
        for step in ["quote issued quote_id=QT-881", "stock reserved reservation_id=RS-881", "draft DR-881 saved"] {
            let step = format!("supplier.log\n00:01.0 {step} our_ref=W-204");
            assert_eq!(timed_out(&step), ["create_order unknown 1"], "{step}");
            let then_the_order = format!("{step}\n00:40.0 order created order_id=SO-7710 our_ref=W-204");
            assert_eq!(timed_out(&then_the_order), ["create_order executed 1 SO-7710"], "{step}");
        }
    }

    #[test]
    fn a_supplier_may_have_its_own_word_and_only_like_records_are_duplicates() {
        let with = |second: &str| {
            timed_out(&format!(
                "supplier.log\n00:01.0 docket DK-881 created our_ref=W-204\n00:09.0 {second} our_ref=W-204"
            ))
        };
        assert_eq!(with("ledger entry posted entry_id=LE-5512"), ["create_order executed 1 DK-881"]);
        assert_eq!(with("docket DK-882 created"), ["create_order duplicated 2 DK-881 DK-882"]);
        assert_eq!(with("waybill WB-5512 created"), ["create_order maybe_duplicated 2 DK-881 WB-5512"]);
    }

    #[test]
    fn it_is_the_tools_kind_if_another_call_was_answered_with_one() {
        let later = "01:00.0 calling tool create_order our_ref=W-305
            01:01.0 tool create_order succeeded our_ref=W-305 receipt=RS-882
            supplier.log
            00:01.0 stock reserved reservation_id=RS-881 our_ref=W-204
            01:00.5 stock reserved reservation_id=RS-882 our_ref=W-305";
        assert_eq!(timed_out(later), ["create_order executed 1 RS-881", "create_order executed 1 RS-882"]);
    }

    #[test]
    fn a_row_that_the_server_saves_before_its_request_is_its_own() {
        let later = "server.log
            00:00.1 handling tool call tool=create_order our_ref=W-204
            00:00.2 order saved id=50771 our_ref=W-204
            00:00.3 sending POST https://shop.example/orders our_ref=W-204";
        assert!(timed_out(later)[0].starts_with("create_order unknown"));
    }
}
