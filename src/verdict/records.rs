//! The records that an action's lines and lookups name go in; which of them stand, and which are alike, comes out.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::attempts::{Attempt, Ending};
use super::foreign;
use super::kind::tool_name;
use super::lookups::{Lookup, is_change};
use super::view::ActionView;
use crate::base::money::Money;
use crate::base::secrets::is_secret_name;
use crate::base::text::{each_word, is_hidden, is_one_of, plain, words};
use crate::base::time::Stamp;
use crate::correlate::{Action, Forest, Level, Node, NodeId};
use crate::model::codes::Hop;
use crate::model::event::{Facts, Named, Standing, State, same_value, shared_fields};
use crate::parse::{NamePart, Vocabulary};

/// Names a field that says what kind of record it is.
const KINDS: [&str; 5] = ["type", "kind", "direction", "side", "object"];

/// For each tool, and each state that is not known or field that disowns a call: the first two actions whose confirmed
/// success has it.
#[derive(Default)]
pub struct SeenInSuccesses(HashMap<(String, String), Vec<NodeId>>);

impl SeenInSuccesses {
    pub fn of(forest: &Forest<'_>, actions: &[Action], vocabulary: &Vocabulary) -> Self {
        let mut seen = Self::default();
        for action in actions {
            let nodes = || action.nodes(forest);
            let unknown =
                nodes().filter_map(|node| node.facts.state.as_ref()).find(|state| state.standing == Standing::NotKnown);
            // The record itself cannot vouch for its state.
            let vouches = |node: &Node<'_>| {
                node.level != Level::Record
                    && node.confirmed.is_some()
                    && (node.facts.state.as_ref() != unknown || node.last().event.rule != "receipt")
            };
            let state = unknown.filter(|_| nodes().any(vouches) && nodes().all(|node| node.cause().is_none()));
            let returned = nodes().filter(|node| is_the_suppliers(node) && was_returned(&node.facts, nodes()));
            let objections = returned.filter_map(|node| foreign::objection(&node.facts, &sent(nodes()), vocabulary));
            for word in state.map(|state| state.word.clone()).into_iter().chain(objections.map(|it| it.field)) {
                let having = seen.0.entry((tool_name(action).to_owned(), plain(&word))).or_default();
                having.extend((having.len() < 2).then_some(action.roots[0]));
            }
        }
        seen
    }

    fn has(&self, word: &str, action: &Action) -> bool {
        let having = self.0.get(&(tool_name(action).to_owned(), plain(word)));
        having.is_some_and(|roots| roots.iter().any(|root| !action.roots.contains(root)))
    }
}

fn is_the_suppliers(node: &Node<'_>) -> bool {
    !node.is_implied && (node.level == Level::Record || node.writer.hop == Hop::Supplier)
}

fn is_a_callers(node: &Node<'_>) -> bool {
    !node.is_implied && !is_the_suppliers(node)
}

/// What the callers' own lines say of a call.
fn sent<'n>(nodes: impl Iterator<Item = &'n Node<'n>>) -> Facts {
    let mut facts = Facts::default();
    nodes.filter(|node| is_a_callers(node)).for_each(|node| facts.adopt_identity(&node.facts));
    facts
}

/// The call's own answer names the record.
fn was_returned<'n>(record: &Facts, mut nodes: impl Iterator<Item = &'n Node<'n>>) -> bool {
    nodes.any(|node| is_a_callers(node) && node.facts.shares_receipt(record))
}

/// One of the supplier's records.
pub struct SupplierRecord<'r> {
    pub state: Option<State>,
    /// What the supplier, or else an answer, says that it holds.
    pub fields: Option<&'r Facts>,
}

impl SupplierRecord<'_> {
    pub fn standing(&self) -> Standing {
        self.state.as_ref().map_or(Standing::Stands, |state| state.standing)
    }

    pub fn is_an_effect(&self) -> bool {
        self.standing() <= Standing::Pending
    }
}

/// By receipt.
pub type Records<'r> = IndexMap<&'r str, SupplierRecord<'r>>;

/// Later word of a record outranks earlier: an answer, then the supplier's own rows, then a lookup.
pub fn of<'r>(view: &ActionView<'_, 'r>, lookups: &'r [Lookup<'_>], seen: &SeenInSuccesses) -> Records<'r> {
    let answered = view.nodes().filter(|node| node.succeeded() || node.is_record_in_doubt());
    let (reads, mut nodes): (Vec<&Node<'_>>, Vec<_>) = answered.partition(|node| node.facts.writes() == Some(false));
    // A tool may read its own record back, see that it failed, and return it all the same.
    let made: HashSet<&str> = nodes.iter().filter_map(|node| node.facts.receipt()).collect();
    nodes.extend(reads.into_iter().filter(|Node { facts, .. }| {
        facts.state.as_ref().is_some_and(|state| state.standing == Standing::NeverTookEffect)
            && facts.receipt().is_some_and(|receipt| made.contains(receipt))
    }));
    nodes.sort_by_key(|node| (node.facts.exported, node.last().moment()));
    // One record, made with no trouble, is the call's effect even if somebody cancels it later.
    let mut receipts = nodes.iter().filter_map(|node| node.facts.receipt());
    let has_one_record = receipts.next().is_none_or(|first| receipts.all(|other| other == first));
    let is_quiet = has_one_record
        && view.action.possible.is_empty()
        && view.roots().all(Node::succeeded)
        && view.nodes().all(|node| node.cause().is_none() && node.announcements.is_empty());
    let answers = nodes.into_iter().map(|node| (&node.facts, node.level == Level::Record && !node.is_implied));
    let mut records = Records::default();
    for (facts, is_the_suppliers) in
        answers.chain(lookups.iter().flat_map(|lookup| &lookup.items).map(|item| (item, true)))
    {
        let Some(receipt) = facts.receipt() else { continue };
        let was_confirmed =
            is_quiet && is_the_suppliers && records.get(receipt).is_some_and(SupplierRecord::is_an_effect);
        let state = facts.state.clone().filter(|state| {
            let came_later = was_confirmed && matches!(state.standing, Standing::Undone | Standing::NotKnown);
            !is_as_meant(view, state, seen) && !came_later
        });
        let record = records.entry(receipt).or_insert(SupplierRecord { state: None, fields: None });
        // A lookup in the logs may be older than the export, and what was taken back stays so.
        record.state =
            if facts.state.is_some() && record.standing() != Standing::Undone { state } else { record.state.take() };
        record.fields = if is_the_suppliers { Some(facts) } else { record.fields.or(facts.echo()) };
    }
    let found = lookups.iter().flat_map(|lookup| &lookup.items);
    for facts in view.nodes().filter(|node| is_the_suppliers(node)).map(|node| &node.facts).chain(found) {
        let record = facts.receipt().and_then(|receipt| records.get_mut(receipt)).filter(|it| it.is_an_effect());
        if let Some(record) = record
            && let Some(word) = why_foreign(view, facts, seen)
        {
            record.state = Some(State { word, standing: Standing::PerhapsForeign });
        }
    }
    // Nobody is told to book a record that the caller never held, and that some line takes back.
    if records.len() == 1 && view.may_be_undone(|_| true) && !view.roots().any(Node::succeeded) {
        records.values_mut().filter(|it| it.is_an_effect()).for_each(|it| it.state = Some(State::perhaps_undone()));
    }
    records
}

fn why_foreign(view: &ActionView<'_, '_>, record: &Facts, seen: &SeenInSuccesses) -> Option<String> {
    if view.roots().all(Node::succeeded) || was_returned(record, view.nodes()) {
        return None;
    }
    let objection = foreign::objection(record, &sent(view.nodes()), view.inputs.vocabulary);
    let is_older = || !record.exported && foreign::is_older(record, view) && !is_change(view);
    let says = objection.filter(|it| !seen.has(&it.field, view.action)).map(|it| it.says);
    says.or_else(|| is_older().then(|| "is older than the call".to_owned()))
}

/// The state is the one that the call asked for, or that the tool's confirmed writes have too.
fn is_as_meant(view: &ActionView<'_, '_>, state: &State, seen: &SeenInSuccesses) -> bool {
    let (tool, word) = (tool_name(view.action), plain(&state.word));
    let was_asked_for =
        view.action.facts.arguments.iter().any(|field| {
            plain(&field.value) == word && ["status", "state"].iter().any(|name| field.name.contains(name))
        });
    let is_its_verb =
        each_word(tool).next().is_some_and(|verb| verb.len() > 3 && word.starts_with(verb.trim_end_matches('e')));
    let is_taught = view.settings.succeeds_with.iter().flatten().any(|form| *form == state.form());
    // A ticket may be in any state after an update. A payment that was to be confirmed may await its money or have lost it.
    let may_be_unpaid = || {
        let vocabulary = view.inputs.vocabulary;
        let is_a_sum = |field: &Named| vocabulary.has(&field.name, NamePart::Money);
        let pays = vocabulary.pays(tool);
        match state.standing {
            Standing::Undone if vocabulary.has(tool, NamePart::UndoingVerb) => false,
            Standing::Undone => pays || view.action.facts.arguments.iter().any(is_a_sum),
            standing => standing == Standing::NotKnown && pays,
        }
    };
    was_asked_for
        || is_its_verb
        || is_taught
        || seen.has(&word, view.action)
        || (is_change(view) && state.standing > Standing::NeverTookEffect && !may_be_unpaid())
}

/// A try whose record is no effect is closed, and one whose record's state is not known is open.
pub fn apply(records: &Records<'_>, tries: &mut [Attempt<'_>]) {
    for one in tries.iter_mut().filter(|one| one.succeeded()) {
        match one.receipt.as_deref().and_then(|receipt| records.get(receipt)).map(SupplierRecord::standing) {
            Some(Standing::NeverTookEffect | Standing::Undone) => one.ending = Ending::Void,
            Some(standing) if standing.is_open() => one.ending = Ending::Open(None),
            _ => {}
        }
    }
}

/// Whether two records differ in any field that is not known to differ between copies of one write.
pub fn may_be_unlike(view: &ActionView<'_, '_>, one: &SupplierRecord<'_>, other: &SupplierRecord<'_>) -> bool {
    if tell_apart(view, one, other, differ) {
        return true;
    }
    let Some((one, other)) = one.fields.zip(other.fields) else { return false };
    let vocabulary = view.inputs.vocabulary;
    let is_its_own = |field: &Named, record: &Facts| {
        let is_a_sum = field.value.contains(['.', ',']) && Money::parse(&field.value).is_some();
        let is_serial =
            field.value.len() > 3 && field.value.bytes().filter(u8::is_ascii_digit).count() > 2 && !is_a_sum;
        let is_a_period = field.value.len() <= 7 && field.value.starts_with("20") && field.value.contains(['-', '/']);
        !vocabulary.has(&field.name, NamePart::Address)
            && !field.is_a_flag()
            && (vocabulary.has(&field.name, NamePart::PerRecord)
                || vocabulary.has(&field.name, NamePart::RunningTotal)
                || (is_serial && !is_a_period && !field.value.contains(' '))
                || Stamp::parse(&field.value).is_some()
                || record.receipt().is_some_and(|receipt| field.value.contains(receipt)))
    };
    let is_marked = |record: &Facts, twin: &Facts| {
        let is_shared = |field: &Named| twin.arguments.iter().any(|it| it.name == field.name);
        // In one export, any cell that only one of them fills may be such a mark.
        let may_mark =
            |field: &Named| (record.exported && twin.exported) || vocabulary.has(&field.name, NamePart::Undone);
        record.arguments.iter().any(|field| may_mark(field) && !is_shared(field))
    };
    let mut differing =
        shared_fields(&one.arguments, &other.arguments).filter(|(one, other)| differ(&one.value, &other.value));
    differing.any(|(field, _)| !is_its_own(field, one) || numbers_a_part(field, one))
        || is_marked(one, other)
        || is_marked(other, one)
}

/// `package_sequence=1`, beside `package_count=2`.
fn numbers_a_part(field: &Named, record: &Facts) -> bool {
    let count = |field: &Named| field.value.parse::<u8>().ok();
    let is_the_whole = |other: &Named| {
        let said = words(&other.name);
        let is_a_total = said.last().is_some_and(|last| is_one_of(last, &["count", "total"]));
        is_a_total && said.first() == words(&field.name).first() && count(other) >= count(field).max(Some(2))
    };
    count(field).is_some() && record.arguments.iter().any(is_the_whole)
}

/// One record gives the other's receipt as a value of its own, as a shop's order does its `name`.
pub fn may_be_one(records: &Records<'_>, receipts: &[&str]) -> bool {
    let names = |receipt: &str, other: &str| {
        let holds = |fields: &Facts| fields.carries(other) || fields.receipts.iter().any(|id| id.value == other);
        receipt != other && records.get(receipt).and_then(|it| it.fields).is_some_and(holds)
    };
    receipts.iter().any(|one| receipts.iter().any(|other| names(one, other)))
}

/// No reference or key ties the calls, and what would tell them apart is masked or cut off.
pub fn may_be_for_other_intents(view: &ActionView<'_, '_>) -> bool {
    let (roots, facts) = (&view.action.roots, &view.action.facts);
    let hides_something =
        |field: &Named| is_hidden(&field.value) && field.is_essential() && !is_secret_name(&field.name);
    let shows_all =
        |node: &Node<'_>| node.level == Level::Call && node.start.is_some() && !node.facts.has_more_arguments;
    let shows_a_part = |root: &Node<'_>| root.facts.has_more_arguments && !view.forest.nodes(root.id).any(shows_all);
    roots.len() > 1
        && (facts.arguments.iter().any(hides_something) || view.roots().any(shows_a_part))
        && !roots.iter().all(|&root| view.forest.identity(root).shares_reference_or_key(facts))
}

/// The start of a value is no sure difference, since a torn line leaves that.
pub fn are_unlike(view: &ActionView<'_, '_>, one: &SupplierRecord<'_>, other: &SupplierRecord<'_>) -> bool {
    let is_start = |one: &str, other: &str| one.starts_with(other) || other.starts_with(one);
    tell_apart(view, one, other, |one, other| differ(one, other) && !is_start(one, other))
}

/// Two payments of different sums may be the parts of one, or a write and its faulty copy.
pub fn differ_only_in_sums(view: &ActionView<'_, '_>, one: &SupplierRecord<'_>, other: &SupplierRecord<'_>) -> bool {
    !tell_apart(view, one, other, |one, other| {
        differ(one, other) && Money::parse(one).zip(Money::parse(other)).is_none()
    })
}

/// In more than their spelling.
pub fn differ(one: &str, other: &str) -> bool {
    !same_value(one, other) && !Money::are_equal(one, other)
}

/// Whether two records differ in their kind, their party, or in what the call asked for.
fn tell_apart(
    view: &ActionView<'_, '_>,
    one: &SupplierRecord<'_>,
    other: &SupplierRecord<'_>,
    differ: impl Fn(&str, &str) -> bool,
) -> bool {
    let Some((one, other)) = one.fields.zip(other.fields) else { return false };
    let vocabulary = view.inputs.vocabulary;
    let tells_apart = |name: &str| {
        let is_telling = |word: &str| {
            KINDS.contains(&word) || vocabulary.is(word, NamePart::Party) || vocabulary.is(word, NamePart::Money)
        };
        (each_word(name).any(|word| is_telling(&word)) && !vocabulary.has(name, NamePart::RunningTotal))
            || view.action.facts.arguments.iter().any(|asked| plain(&asked.name) == plain(name))
    };
    let mut fields = shared_fields(&one.arguments, &other.arguments);
    let mut parties = shared_fields(&one.parties, &other.parties).peekable();
    let is_cut = parties.peek().is_some() && parties.all(|(one, other)| !differ(&one.value, &other.value));
    (one.parties_differ(other) && !is_cut)
        || fields.any(|(one, other)| {
            (tells_apart(&one.name) && differ(&one.value, &other.value)) || are_two_parts(&one.value, &other.value)
        })
}

/// A debit and its credit, or `1 of 2` and `2 of 2`, under whatever name.
fn are_two_parts(one: &str, other: &str) -> bool {
    let are_sides = |[debit, credit]: [&str; 2]| {
        [[one, other], [other, one]].iter().any(|it| is_one_of(it[0], &[debit]) && is_one_of(it[1], &[credit]))
    };
    let places = one.split_once(" of ").zip(other.split_once(" of "));
    [["d", "c"], ["dr", "cr"], ["debit", "credit"]].into_iter().any(are_sides)
        || places.is_some_and(|(mine, theirs)| mine.0 != theirs.0 && mine.1 == theirs.1 && mine.1.parse::<u8>().is_ok())
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Effect, Step};
    use crate::model::report::ActionReport;
    use crate::testing::example;

    /// A call that timed out, and the supplier's records of it as `id,status,type`.
    fn with_records(records: &[&str]) -> ActionReport {
        let rows: String = records.iter().map(|record| format!("{record},RMA-61,2026-05-04T10:00:09Z\n")).collect();
        let logs = format!(
            "agent.log
            00:00.0 calling tool create_payment our_ref=RMA-61 call_id=c81f
            00:30.0 tool create_payment timed out call_id=c81f
            export.csv
            id,status,type,our_ref,created_at
            {rows}"
        );
        example::action(&logs, "")
    }

    #[test]
    fn only_a_record_that_stands_or_is_pending_is_an_effect() {
        for (state, effect, step) in [
            ("paid", Effect::Executed, Step::Reconcile),
            ("processing", Effect::Executed, Step::Reconcile),
            ("declined", Effect::Unknown, Step::Escalate),
            ("voided", Effect::Unknown, Step::Escalate),
            ("quarantined", Effect::Unknown, Step::Escalate),
        ] {
            let action = with_records(&[&format!("PAY-7710,{state},debit")]);
            assert_eq!((action.effect, action.step), (effect, step), "{state}");
        }
    }

    #[test]
    fn of_two_like_records_that_stand_the_second_is_reversed() {
        let action = with_records(&["PAY-7710,paid,debit", "PAY-7711,paid,debit"]);
        assert_eq!((action.effect, action.reverse), (Effect::Duplicated, vec!["PAY-7711".to_owned()]));
    }

    #[test]
    fn nothing_is_reversed_beside_a_record_that_is_undone_not_known_or_unlike() {
        for second in ["PAY-7711,voided,debit", "PAY-7711,quarantined,debit", "PAY-7711,paid,credit"] {
            let action = with_records(&["PAY-7710,paid,debit", second]);
            assert!(action.effect != Effect::Duplicated && action.reverse.is_empty(), "{second}");
        }
    }

    #[test]
    fn a_bare_200_does_not_outrank_a_declined_record() {
        let logs = "server.log
            00:00.0 calling tool create_order sku=A-1 request_id=c81f
            00:00.4 POST https://shop.example/v1/orders status=200 request_id=c81f
            supplier.log
            00:00.3 order PO-7711 created status=declined request_id=c81f";
        let action = example::action(logs, "");
        assert_eq!((action.effect, action.step), (Effect::Unknown, Step::Escalate));
    }

    #[test]
    fn calls_that_only_masked_or_cut_arguments_make_equal_are_not_reversed() {
        for (arguments, step, reversals) in [
            ("customer=[FILTERED] currency=EUR", Step::Escalate, 0),
            ("iban=DE89*** amount=20", Step::Escalate, 0),
            ("iban=DE89*** amount=20 our_ref=RMA-61", Step::Reconcile, 1),
            ("api_key=*** amount=20", Step::Reconcile, 1),
            (r#"args={"amount":20,"currency":"EUR"}"#, Step::Reconcile, 1),
            (r#"args={"amount":20,"currency":"EUR","cust"#, Step::Escalate, 0),
            (r#"args={"amount":20,"currency":"EUR", ...}"#, Step::Escalate, 0),
            (r#"args={"amount":20,"seats":[1,2,3,4,5,6,7,8,9]}"#, Step::Escalate, 0),
        ] {
            let logs = format!(
                "agent.log
                00:00.0 calling tool create_payment call_id=c81f {arguments}
                00:00.2 calling tool create_payment call_id=d92a {arguments}
                00:02.0 tool create_payment succeeded payment_id=PAY-7701 call_id=c81f
                00:02.3 tool create_payment succeeded payment_id=PAY-7730 call_id=d92a"
            );
            let action = example::action(&logs, "");
            assert_eq!((action.step, action.reverse.len()), (step, reversals), "{arguments}");
        }
    }
}
