//! Pairs ends with starts, and tells a copy of a call from another call. A record's parts go in; each call is kept once.
//!
//! Where it cannot be told, they are two calls: that can only leave a write more open.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::call::{Call, Cited, ListId, RecordContext, is_unique_id};
use crate::model::limits::SAME_INSTANT;
use crate::model::place::FileId;
use crate::parse::structures::parts::found::Located;
use crate::parse::structures::parts::part::Kind;

/// How many calls with one id a part is compared with.
const REACH: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Name {
    Span(String),
    Id(String),
    /// Calls with no id, and open calls for the ends that have none.
    Unnamed,
}

#[derive(Default)]
pub struct UniqueCalls {
    pub all: Vec<Call>,
    /// Lists of messages that share a call, and so are one conversation.
    pub same_lists: Vec<(ListId, ListId)>,
    /// By file and stream.
    by_name: HashMap<(FileId, String, Name), Vec<usize>>,
    parts: usize,
    lists: usize,
}

impl UniqueCalls {
    pub fn add(&mut self, origin: &Arc<RecordContext>, parts: Vec<Located>) {
        let first_list = self.lists;
        let mut calls: Vec<Call> = Vec::new();
        let mut borrowed = HashSet::default();
        for Located { mut part, source, is_sure, has_borrowed_time, history } in parts {
            self.parts += 1;
            let cited = Cited { order: self.parts, origin: origin.clone(), source };
            let list = history.map(|history| ListId(first_list + history.number as usize));
            self.lists = self.lists.max(list.map_or(0, |list| list.0));
            let end = part.end.take();
            borrowed.extend(
                end.as_ref()
                    .map_or(part.started, |end| end.time)
                    .filter(|_| has_borrowed_time)
                    .map(|time| time.since_midnight),
            );
            let call = Call {
                start: (end.is_none() || part.started.is_some()).then(|| cited.clone()),
                shapes: vec![cited.source.shape],
                listed_shapes: list.map(|_| cited.source.shape).into_iter().collect(),
                ends: end.map(|end| (end, cited)).into_iter().collect(),
                lists: list.zip(list),
                opening: history.and_then(|history| history.opening),
                is_loose: list.is_none(),
                is_merged: false,
                is_sure,
                part,
            };
            let in_list = calls.iter().enumerate().rev().take(REACH).filter(|(_, open)| open.lists == call.lists);
            match start_of(&call, in_list) {
                Some(at) => end_with(&mut calls[at], call),
                None => calls.push(call),
            }
        }
        // A time that stands over both a call and its result is the document's, and neither's.
        let is_shared =
            |call: &&Call| call.start.is_some() && call.ends.iter().any(|(end, _)| end.time == call.part.started);
        let shared: HashSet<_> =
            calls.iter().filter(is_shared).filter_map(|call| Some(call.part.started?.since_midnight)).collect();
        for mut call in calls {
            for time in call.ends.iter_mut().map(|(end, _)| &mut end.time).chain([&mut call.part.started]) {
                time.take_if(|time| shared.contains(&time.since_midnight) && borrowed.contains(&time.since_midnight));
            }
            self.keep(origin, call);
        }
    }

    fn keep(&mut self, origin: &RecordContext, mut call: Call) {
        let name =
            call.part.span.clone().map(Name::Span).or(call.part.id.clone().map(Name::Id)).unwrap_or(Name::Unnamed);
        let key = |name: &Name| (origin.place.file, origin.stream.clone(), name.clone());
        let named = self.by_name.get(&key(&name)).map(Vec::as_slice).unwrap_or_default();
        let known: Vec<usize> = named.iter().rev().take(REACH).copied().filter(|&at| !self.all[at].is_merged).collect();
        let latest_first = || known.iter().map(|&at| (at, &self.all[at]));
        let recent = self
            .all
            .iter()
            .enumerate()
            .rev()
            .take(REACH)
            .filter(|(_, it)| it.first().origin.place.file == origin.place.file);
        let started = match name {
            Name::Span(_) => None,
            Name::Id(_) => start_of(&call, latest_first()),
            Name::Unnamed => start_of(&call, recent),
        };
        if let Some(at) = started {
            end_with(&mut self.all[at], call);
            return self.drop_if_repeated(at, &known);
        }
        if call.start.is_none() && call.part.arguments.is_some() {
            call.start = Some(call.ends[0].1.clone());
        }
        let copied = latest_first().rev().find(|(_, known)| matches!(name, Name::Span(_)) || is_copy(known, &call));
        if let Some((at, known)) = copied {
            self.same_lists.extend(known.lists.zip(call.lists).map(|(known, new)| (known.1, new.0)));
            return self.all[at].absorb(call);
        }
        // A further try under one id names no tool again.
        if let Some(&earlier) = known.first().filter(|_| call.start.is_some() && call.part.tool.is_none()) {
            call.part.adopt(&self.all[earlier].part);
            call.part.kind = self.all[earlier].part.kind;
        }
        self.by_name.entry(key(&name)).or_default().push(self.all.len());
        self.all.push(call);
    }

    /// A stream that starts a call again, and ends it in the same words at no other time, repeats itself.
    fn drop_if_repeated(&mut self, at: usize, known: &[usize]) {
        let call = &self.all[at];
        let is_repeated = |earlier: &Call| {
            earlier.part.arguments == call.part.arguments
                && earlier.part.fields == call.part.fields
                && earlier.ends.iter().any(|(end, _)| *end == call.ends[0].0)
        };
        self.all[at].is_merged = call.part.id.as_deref().is_some_and(is_unique_id)
            && known.iter().any(|&earlier| earlier < at && is_repeated(&self.all[earlier]));
    }
}

/// The open call that `end` ends, among `calls`, latest first. Ends with no id come in the order of their calls.
fn start_of<'a>(end: &Call, calls: impl Iterator<Item = (usize, &'a Call)>) -> Option<usize> {
    if end.start.is_some() || end.part.span.is_some() {
        return None;
    }
    let is_answered_by_it = |call: &Call| match &end.part.id {
        Some(_) => call.part.id == end.part.id,
        None => {
            let has_other_arguments = end.part.arguments.is_some() && end.part.arguments != call.part.arguments;
            call.part.may_be_tool_of(&end.part) && !has_other_arguments && call.part.kind == end.part.kind
        }
    };
    let open =
        calls.filter(|(_, call)| call.is_open() && call.part.span.is_none() && !is_another_conversation(call, end));
    let mut open = open.filter(|(_, call)| is_answered_by_it(call)).map(|(at, _)| at);
    if end.part.id.is_some() { open.next() } else { open.last() }
}

fn end_with(call: &mut Call, end: Call) {
    // Only the start says whether it is a call.
    let is_sure = call.is_sure;
    call.absorb(Call { shapes: vec![], listed_shapes: vec![], ..end });
    call.is_sure = is_sure;
}

fn is_another_conversation(one: &Call, other: &Call) -> bool {
    let differ = |one: Option<_>, other: Option<_>| one.is_some() && other.is_some() && one != other;
    differ(one.opening, other.opening)
        || one.part.conversation.as_ref().zip(other.part.conversation.as_ref()).is_some_and(|(one, other)| one != other)
}

/// Both have the same id, or none.
fn is_copy(known: &Call, new: &Call) -> bool {
    let is_unique_id = new.part.id.as_deref().is_some_and(is_unique_id);
    let is_same_record = Arc::ptr_eq(&known.first().origin, &new.first().origin);
    let ends_alike = |test: fn(&Cited, &Cited) -> bool, are_equal: bool| {
        let pairs = known.ends.iter().flat_map(|known| new.ends.iter().map(move |new| (known, new)));
        pairs.into_iter().any(|(known, new)| test(&known.1, &new.1) && known.0.says_the_same(&new.0) == are_equal)
    };
    let ends_agree = ends_alike(|_, _| true, true);
    let ends_conflict = !ends_agree && ends_alike(|one, other| one.source.shape == other.source.shape, false);
    if new.start.is_none() {
        return new.part.id.is_some() && !ends_conflict && !is_another_conversation(known, new);
    }
    let is_same_shape = known.shapes.contains(&new.shapes[0]);
    let is_same_list = known.lists.zip(new.lists).is_some_and(|(known, new)| known.1 == new.0)
        && known.listed_shapes.contains(&new.shapes[0]);
    // Another shape may give the arguments after defaults were filled in.
    let arguments_may_differ = !is_same_shape && new.part.id.is_some() && (is_unique_id || is_same_record);
    let arguments_differ = known.start.is_some() && known.part.arguments != new.part.arguments;
    let is_next_try = new.part.tool.is_none() && !known.is_open();
    if is_same_list
        || is_next_try
        || !known.part.may_be_tool_of(&new.part)
        || (arguments_differ && !arguments_may_differ && new.part.tool.is_some())
    {
        return false;
    }
    let was_asked_elsewhere = known.is_open() && !is_same_shape;
    let began_at_one_instant =
        new.part.started.is_some_and(|time| time.precision <= SAME_INSTANT && known.part.started == Some(time));
    match new.lists {
        _ if known.start.is_none() => true,
        None if new.part.id.is_some() && !is_same_record && began_at_one_instant => true,
        // A history that was trimmed opens with other words.
        Some(_) if is_another_conversation(known, new) => is_unique_id && (ends_agree || was_asked_elsewhere),
        // A client may clear old results from its history.
        Some(_) if is_unique_id => true,
        Some(_) => was_asked_elsewhere || (!known.is_open() && !new.is_open() && !ends_conflict),
        None if is_same_record => !is_same_shape || (is_unique_id && !ends_conflict),
        None if known.is_open() => {
            is_unique_id || (was_asked_elsewhere && new.part.id.is_some() && new.part.kind == Kind::Call)
        }
        None => is_unique_id && (!is_same_shape || ends_agree),
    }
}
