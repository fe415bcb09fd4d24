//! The ids and values that a line gives, by which it is tied to other lines.

use std::collections::BTreeMap;

use super::named::{Named, same_id, same_value, shared_fields};
use super::request::Request;
use super::state::{Standing, State};
use crate::base::text::{cut_start, is_of_one_series};
use crate::base::time::Span;
use crate::model::caveat::Caveat;
use crate::model::listing::Doubt;

/// How many items of a list are kept among the arguments.
pub const LISTED_ITEMS: usize = 8;

/// Names and values in the order written. Nested names are joined with dots.
pub type Fields = Vec<Named>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Key {
    #[default]
    NotShown,
    /// The line has a place for the key, and it is empty.
    Absent,
    Sent(Named),
}

impl Key {
    pub fn value(&self) -> Option<&str> {
        match self {
            Self::Sent(key) => Some(&key.value),
            _ => None,
        }
    }
}

/// In a [`Body::shape`], the type of a value that may be a number or a string.
pub const NUMERAL: &str = "numeral";

/// What a successful answer held.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    /// The records of a list, or the one record.
    pub items: Vec<Facts>,
    /// It states that nothing was found.
    pub empty: bool,
    /// It is `{}` or `null`, which a tool that swallows an error returns too.
    pub is_blank: bool,
    pub more_pages: bool,
    /// It states that its coverage is incomplete.
    pub partial: bool,
    /// The fields beside the list that are not known to be harmless, so the list may not be whole.
    pub doubts: Vec<Doubt>,
    /// Each path of a whole JSON object, with its type.
    pub shape: BTreeMap<String, &'static str>,
}

/// An answer that confirms nothing, as the report describes it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AnswerForm {
    /// Its words or its fields, with the values left out.
    pub form: String,
    /// Why it may be a failure in other words.
    pub oddity: Option<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    pub tool: Option<String>,
    /// Call, request and span ids.
    pub ids: Vec<Named>,
    /// The id of the enclosing span, or of the task whose result this is.
    pub parent: Option<String>,
    /// Labels that may tie lines together, and never set them apart: a step's number, a thread.
    pub tags: Vec<String>,
    pub trace: Option<String>,
    /// Holds only within `connection`.
    pub rpc_id: Option<String>,
    pub connection: Option<String>,
    pub our_ref: Option<Named>,
    pub key: Key,
    pub arguments: Fields,
    /// The log cut the arguments off, or they are more than are kept.
    pub has_more_arguments: bool,
    /// Fields that may hold the supplier's id, likeliest first.
    pub receipts: Vec<Named>,
    /// The state of the record that the receipt names.
    pub state: Option<State>,
    /// Another line may take that record back.
    pub may_be_undone: bool,
    /// How many lines say something of that record which is not understood.
    pub remarks: u8,
    /// The user, tenant or account that the line names outside the arguments.
    pub parties: Fields,
    /// Whether its writer runs in production or in a test system, if it says.
    pub is_live: Option<bool>,
    /// The kind of record that the line is about: `order`.
    pub noun: Option<String>,
    pub request: Option<Request>,
    pub status: Option<u16>,
    pub attempt: Option<usize>,
    /// How many tries its answer says that it took, if more than one.
    pub tries_taken: Option<usize>,
    pub duration: Option<Span>,
    pub retry_after: Option<Span>,
    pub body: Option<Box<Body>>,
    /// What the reply's headers say against its being whole and fresh.
    pub caveats: Vec<Caveat>,
    pub answer_form: Option<Box<AnswerForm>>,
    /// It continues a call that asked for input.
    pub continues: bool,
    /// Its layout answers parallel calls in the order in which they were made.
    pub in_order: bool,
    /// Its layout prints no answers, and starts a call only when those before it are over.
    pub ends_earlier_calls: bool,
    /// It says that the call is over and no more, as a `finally` block does after a failure too.
    pub only_ended: bool,
    /// Only its place after a success makes it a record, so it counts only if it names our call.
    pub is_unworded: bool,
    /// It is an answer in words that may be about other work of its service.
    pub is_off_topic: bool,
    /// It is a proxy's line.
    pub proxied: bool,
    /// It is a row of an export.
    pub exported: bool,
    /// For such a row, the references of calls that it names without being theirs.
    pub mentions: Vec<String>,
}

impl Facts {
    pub fn receipt(&self) -> Option<&str> {
        self.receipts.first().map(|receipt| receipt.value.as_str())
    }

    pub fn reference(&self) -> Option<&str> {
        self.our_ref.as_ref().map(|our_ref| our_ref.value.as_str())
    }

    /// The one record that an answer holds, which often repeats the call's arguments.
    pub fn echo(&self) -> Option<&Self> {
        if let [item] = &self.body.as_ref()?.items[..] { Some(item) } else { None }
    }

    /// Whether it is a request that writes, if it says.
    pub fn writes(&self) -> Option<bool> {
        self.request.as_ref()?.writes
    }

    /// Its reference and its key.
    pub fn labels(&self) -> impl Iterator<Item = &str> {
        self.reference().into_iter().chain(self.key.value())
    }

    /// Its ids, its reference and its key.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        self.ids.iter().map(|id| id.value.as_str()).chain(self.labels())
    }

    /// Whether the two differ in more than a time, a free text or the order of a list, which a model makes anew each time.
    pub fn essentials_differ(&self, other: &Self) -> bool {
        let has_moved =
            |mine: &Named| other.arguments.iter().any(|it| mine.is_listed_with(it) && !mine.differs_from(it));
        shared_fields(&self.arguments, &other.arguments).any(|(mine, theirs)| {
            self.is_essential(mine) && other.is_essential(theirs) && mine.differs_from(theirs) && !has_moved(mine)
        })
    }

    pub fn essentials(&self) -> impl Iterator<Item = &Named> {
        self.arguments.iter().filter(|argument| self.is_essential(argument))
    }

    /// One that may be the call's id is new with each try.
    fn is_essential(&self, argument: &Named) -> bool {
        argument.is_essential() && !self.ids.contains(argument)
    }

    /// It is a record whose state is no effect's, and it has no receipt by which a verdict could say so.
    pub fn is_nameless_and_in_doubt(&self) -> bool {
        self.receipts.is_empty() && self.state.as_ref().is_some_and(|state| state.standing > Standing::Pending)
    }

    pub fn states_intent(&self) -> bool {
        !self.arguments.is_empty() || self.our_ref.is_some()
    }

    /// Whether `value` is its reference, its key or one of its arguments.
    pub fn carries(&self, value: &str) -> bool {
        self.reference() == Some(value)
            || self.key.value() == Some(value)
            || self.arguments.iter().any(|argument| argument.value == value)
    }

    pub fn tools_differ(&self, other: &Self) -> bool {
        matches!((&self.tool, &other.tool), (Some(one), Some(other)) if one != other)
    }

    /// A call with two references may be logged under either, so those do not differ. One that was cut off is among the
    /// arguments, and differs from any that starts otherwise.
    pub fn references_differ(&self, other: &Self) -> bool {
        let starts_otherwise = |cut: &Self, whole: &Named| {
            let namesakes = cut.arguments.iter().filter(|field| field.name == whole.name);
            namesakes.filter_map(|field| cut_start(&field.value)).any(|start| !whole.value.starts_with(start))
        };
        match (&self.our_ref, &other.our_ref) {
            (Some(mine), Some(theirs)) => !other.carries(&mine.value) && !self.carries(&theirs.value),
            (None, Some(theirs)) => starts_otherwise(self, theirs),
            (Some(mine), None) => starts_otherwise(other, mine),
            (None, None) => false,
        }
    }

    pub fn requests_differ(&self, other: &Self) -> bool {
        matches!((&self.request, &other.request), (Some(one), Some(other)) if !one.may_be(other))
    }

    pub fn keys_differ(&self, other: &Self) -> bool {
        matches!((self.key.value(), other.key.value()), (Some(one), Some(other)) if one != other)
    }

    pub fn receipts_differ(&self, other: &Self) -> bool {
        !self.receipts.is_empty() && !other.receipts.is_empty() && !self.shares_receipt(other)
    }

    /// Both hold receipts of one series, and different ones. `PO-1` and `req_7` may be two names for one record.
    pub fn is_another_record_than(&self, other: &Self) -> bool {
        let is_same_series =
            self.receipt().zip(other.receipt()).is_some_and(|(one, other)| series(one) == series(other));
        is_same_series && !self.shares_receipt(other)
    }

    pub fn has_lettered_receipt(&self) -> bool {
        self.receipt().is_some_and(|receipt| !series(receipt).is_empty())
    }

    pub fn shares_receipt(&self, other: &Self) -> bool {
        let holds = |facts: &Self, receipt| facts.receipts.iter().any(|held| Some(held.value.as_str()) == receipt);
        holds(self, other.receipt()) || holds(other, self.receipt())
    }

    pub fn arguments_differ(&self, other: &Self) -> bool {
        shared_fields(&self.arguments, &other.arguments).any(|(one, other)| one.differs_from(other))
    }

    /// They name different users, tenants or accounts, at least one of them outside the arguments.
    pub fn parties_differ(&self, other: &Self) -> bool {
        let differ = |mine, theirs| shared_fields(mine, theirs).any(|(one, other)| !same_id(&one.value, &other.value));
        differ(&self.parties, &other.parties)
            || differ(&self.parties, &other.arguments)
            || differ(&self.arguments, &other.parties)
    }

    /// Its record stands or is pending, as one with no state is taken to.
    pub fn is_an_effect(&self) -> bool {
        self.state.as_ref().is_none_or(|state| state.standing <= Standing::Pending)
    }

    /// Some arguments are shown on both, and all of those are equal.
    pub fn arguments_match(&self, other: &Self) -> bool {
        shared_fields(&self.arguments, &other.arguments).next().is_some() && !self.arguments_differ(other)
    }

    /// Whether nothing shown speaks against the two being one intended thing.
    pub fn fits_intent(&self, other: &Self) -> bool {
        !self.tools_differ(other)
            && !self.references_differ(other)
            && !self.arguments_differ(other)
            && !self.parties_differ(other)
    }

    pub fn shares_id(&self, other: &Self) -> bool {
        self.ids.iter().any(|id| other.ids.iter().any(|theirs| theirs.value == id.value))
    }

    /// Both hold an id of one name, and none in common.
    pub fn ids_differ(&self, other: &Self) -> bool {
        !self.may_share_id(other) && shared_fields(&self.ids, &other.ids).next().is_some()
    }

    /// Their ids differ, or their JSON-RPC ids do.
    pub fn names_another_call_than(&self, other: &Self) -> bool {
        self.ids_differ(other) || matches!((&self.rpc_id, &other.rpc_id), (Some(one), Some(other)) if one != other)
    }

    /// The record in this answer has other arguments than the call.
    pub fn answers_other_arguments_than(&self, call: &Self) -> bool {
        self.echo().is_some_and(|echo| call.arguments_differ(echo))
    }

    /// All that this answer repeats of the call is another thing's id, such as `SKU-5333` for `SKU-5946`.
    pub fn answers_about_another(&self, call: &Self) -> bool {
        let is_another_id = |(asked, told): (&Named, &Named)| {
            let is_an_id = asked.value.contains(char::is_alphabetic) && asked.value.contains(char::is_numeric);
            is_an_id && !same_value(&asked.value, &told.value) && is_of_one_series(&asked.value, &told.value)
        };
        self.answers_other_arguments_than(call)
            && self.echo().is_some_and(|echo| shared_fields(&call.arguments, &echo.arguments).all(is_another_id))
    }

    /// They share an id, or one holds the start of the other's long id, as a line that was cut off does.
    pub fn may_share_id(&self, other: &Self) -> bool {
        let is_cut = |cut: &str, whole: &str| whole.len() >= 32 && whole.starts_with(cut);
        let may_be = |one: &str, other: &str| one == other || is_cut(one, other) || is_cut(other, one);
        self.ids.iter().any(|id| other.ids.iter().any(|theirs| may_be(&id.value, &theirs.value)))
    }

    pub fn shares_reference_or_key(&self, other: &Self) -> bool {
        let same = |one: Option<&str>, other| one.is_some() && one == other;
        same(self.reference(), other.reference()) || same(self.key.value(), other.key.value())
    }

    /// A line that was cut off holds only the start of a party's name, which fits other parties too.
    pub fn drop_parties_cut_from(&mut self, other: &Self) {
        let is_cut = |(mine, theirs): (&Named, &Named)| {
            mine != theirs && theirs.value.starts_with(cut_start(&mine.value).unwrap_or(&mine.value))
        };
        if shared_fields(&self.parties, &other.parties).any(is_cut) {
            self.parties.clear();
        }
    }

    /// Fills in, from `other`, whatever says which call this is.
    pub fn adopt_identity(&mut self, other: &Self) {
        fill(&mut self.tool, &other.tool);
        fill(&mut self.trace, &other.trace);
        fill(&mut self.is_live, &other.is_live);
        fill(&mut self.our_ref, &other.our_ref);
        if self.key.value().is_none() && other.key != Key::NotShown {
            self.key = other.key.clone();
        }
        if self.arguments.is_empty() {
            (self.arguments, self.has_more_arguments) = (other.arguments.clone(), other.has_more_arguments);
        }
        if self.parties.is_empty() {
            self.parties.clone_from(&other.parties);
        }
        if self.tags.is_empty() {
            self.tags.clone_from(&other.tags);
        }
        for id in &other.ids {
            if !self.ids.contains(id) {
                self.ids.push(id.clone());
            }
        }
    }

    /// Fills in, from another line about the same try, whatever this one lacks.
    pub fn adopt(&mut self, other: &Self) {
        self.adopt_identity(other);
        fill(&mut self.parent, &other.parent);
        fill(&mut self.rpc_id, &other.rpc_id);
        fill(&mut self.connection, &other.connection);
        fill(&mut self.noun, &other.noun);
        fill(&mut self.request, &other.request);
        fill(&mut self.status, &other.status);
        fill(&mut self.attempt, &other.attempt);
        fill(&mut self.tries_taken, &other.tries_taken);
        fill(&mut self.duration, &other.duration);
        fill(&mut self.retry_after, &other.retry_after);
        fill(&mut self.body, &other.body);
        fill(&mut self.state, &other.state);
        fill(&mut self.answer_form, &other.answer_form);
        if self.receipts.is_empty() {
            self.receipts = other.receipts.clone();
        }
    }
}

/// The letters that a receipt starts with, up to a separator.
pub fn series(receipt: &str) -> &str {
    let prefix = receipt.split_once(['-', '_']).map_or("", |(prefix, _)| prefix);
    if prefix.bytes().all(|byte| byte.is_ascii_alphabetic()) { prefix } else { "" }
}

fn fill<T: Clone>(slot: &mut Option<T>, from: &Option<T>) {
    if slot.is_none() {
        slot.clone_from(from);
    }
}
