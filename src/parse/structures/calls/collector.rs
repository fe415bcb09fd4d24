//! Gathers what the structures of all records hold, and puts their events among those of the log lines.

use foldhash::{HashMap, HashSet};

use super::call::{Call, Cited, ListId, RecordContext, is_unique_id};
use super::copies::UniqueCalls;
use super::events::{self, Placed};
use super::nesting;
use crate::base::threads;
use crate::input::Record;
use crate::model::event::{Event, Named, Outcome, What};
use crate::model::place::FileId;
use crate::parse::facts::identifiers::is_counter;
use crate::parse::structures::parts::found::Found;
use crate::parse::structures::parts::part::Kind;
use crate::parse::syntax::line::member_roles;
use crate::parse::syntax::value;
use crate::parse::vocabulary::{Role, Vocabulary};

#[derive(Default)]
pub struct Collector {
    calls: UniqueCalls,
    unread: Vec<Cited>,
}

impl Collector {
    /// `position` counts the records that the reader of log lines has kept so far.
    pub fn add(&mut self, record: &Record, found: Found, position: usize) {
        let origin = RecordContext::of(record, &found, position);
        self.unread.extend(found.unread.into_iter().map(|source| Cited { order: 0, origin: origin.clone(), source }));
        self.calls.add(&origin, found.parts);
    }

    /// `lines` gives the events of each kept record, in order.
    pub fn finish<E>(mut self, lines: impl Iterator<Item = E>, vocabulary: &Vocabulary, threads: usize) -> Vec<Event>
    where
        E: IntoIterator<Item = Event>,
    {
        if self.calls.all.is_empty() && self.unread.is_empty() {
            return lines.flatten().collect();
        }
        confirm(&mut self.calls.all);
        nesting::join(&mut self.calls.all);
        let is_told = |call: &&Call| !call.is_merged && call.part.kind != Kind::Other;
        let calls: Vec<&Call> = self.calls.all.iter().filter(is_told).collect();
        let streams = streams(&calls, &self.calls.same_lists);
        let mut ids = Ids::default();
        let named = calls.iter().zip(streams).map(|(call, stream)| (call, ids.unique(call), stream));
        let mut read =
            threads::map(named, threads, |(call, id, stream)| events::of_call(call, id, &stream, vocabulary));
        drop_idle_requests(&calls, &mut read);
        let mut placed: Vec<Placed> = read.into_iter().flatten().collect();
        let origins = || {
            calls
                .iter()
                .flat_map(|call| call.start.iter().chain(call.ends.iter().map(|(_, end)| end)))
                .map(|it| &it.origin)
        };
        let taken: HashSet<usize> = origins().filter(|origin| !origin.is_known).map(|origin| origin.position).collect();
        let mut keys: HashMap<FileId, HashSet<&str>> = HashMap::default();
        for origin in origins().filter(|origin| !origin.is_log_line) {
            keys.entry(origin.place.file).or_default().extend(origin.keys.iter().map(String::as_str));
        }
        let is_kept = |position: usize, event: &Event| {
            !taken.contains(&position)
                && !keys.get(&event.line.place.file).is_some_and(|keys| is_a_message(event, keys, vocabulary))
        };
        let lines: Vec<(usize, Event)> = (lines.enumerate())
            .flat_map(|(position, events)| events.into_iter().map(move |event| (position, event)))
            .filter(|(position, event)| is_kept(*position, event))
            .collect();
        let all = || placed.iter().map(|it| &it.event).chain(lines.iter().map(|(_, event)| event));
        let unread = worth_telling(&self.unread, all);
        placed.extend(unread.into_iter().map(events::unread));
        placed.sort_by_key(|placed| (placed.position, placed.order));
        let (mut events, mut placed) = (Vec::with_capacity(lines.len() + placed.len()), placed.into_iter().peekable());
        for (position, event) in lines {
            events
                .extend(std::iter::from_fn(|| placed.next_if(|next| next.position <= position)).map(|next| next.event));
            events.push(event);
        }
        events.extend(placed.map(|next| next.event));
        events
    }
}

/// An object that no label marks is a call if a result answers it or one of its shape, and its file marks no others.
fn confirm(calls: &mut [Call]) {
    let file = |call: &Call| call.first().origin.place.file;
    let is_answered = |call: &&Call| {
        call.start.as_ref().zip(call.ends.first()).is_some_and(|(start, (_, end))| start.order != end.order)
    };
    let answered: HashSet<(FileId, u64)> =
        calls.iter().filter(is_answered).map(|call| (file(call), call.shapes[0])).collect();
    let marked: HashSet<FileId> = calls.iter().filter(|call| call.is_sure && call.start.is_some()).map(file).collect();
    for call in calls {
        let is_confirmed =
            call.start.is_some() && answered.contains(&(file(call), call.shapes[0])) && !marked.contains(&file(call));
        // The end of a span that nothing says is a tool's, or a further try of something that is none.
        let is_nameless = call.part.tool.is_none()
            && call.part.kind == Kind::Call
            && (call.start.is_some() != call.part.span.is_some());
        if !(call.is_sure || is_confirmed) || is_nameless {
            call.part.kind = Kind::Other;
        }
    }
}

/// The stream of each call. Each conversation is a client of its own.
fn streams(calls: &[&Call], same_lists: &[(ListId, ListId)]) -> Vec<String> {
    let mut earlier: HashMap<ListId, ListId> = HashMap::default();
    let first_of = |earlier: &HashMap<ListId, ListId>, list| {
        std::iter::successors(Some(list), |list| earlier.get(list).copied()).last().unwrap_or(list)
    };
    for &(one, other) in same_lists {
        let (one, other) = (first_of(&earlier, one), first_of(&earlier, other));
        if one != other {
            earlier.insert(other, one);
        }
    }
    let list = |call: &Call| call.lists.map(|(list, _)| first_of(&earlier, list));
    let loose: HashSet<ListId> =
        calls.iter().filter(|call| call.is_loose || call.opening.is_none()).filter_map(|call| list(call)).collect();
    let mut numbers: HashMap<FileId, HashMap<_, usize>> = HashMap::default();
    let mut streams = Vec::with_capacity(calls.len());
    for call in calls {
        let (origin, list) = (&call.first().origin, list(call).filter(|list| !loose.contains(list)));
        let numbers = numbers.entry(origin.place.file).or_default();
        let next = numbers.len() + 1;
        let number = *numbers.entry((list, call.part.conversation.as_deref())).or_insert(next);
        // A history in a log line is apart from what the log's own lines say of the same calls.
        let is_apart = (number > 1 && (list.is_some() || call.part.conversation.is_some()))
            || (list.is_some() && origin.is_log_line);
        streams.push(if is_apart {
            format!("{} conversation {number}", origin.stream).trim().to_owned()
        } else {
            origin.stream.clone()
        });
    }
    streams
}

/// Gives each call an id of its own, since a counter's is used again and some formats have none.
#[derive(Default)]
struct Ids {
    /// The files and the shapes that have used each id.
    users: HashMap<String, Vec<(FileId, u64)>>,
    count: usize,
}

impl Ids {
    fn unique(&mut self, call: &Call) -> Option<Named> {
        let named = |name: &str, value| Some(Named { name: name.to_owned(), value });
        let (file, shape) = (call.first().origin.place.file, call.first().source.shape);
        if let Some(id) = call.part.id.as_ref().filter(|id| !is_counter(id)) {
            let users = self.users.entry(id.clone()).or_default();
            // A file in another shape is another view of the same calls.
            let is_taken = |user: &(FileId, u64)| user.0 == file || (user.1 == shape && !is_unique_id(id));
            if call.start.is_none() || call.part.span.is_some() || !users.iter().any(is_taken) {
                users.extend(call.start.as_ref().map(|_| (file, shape)));
                return named("call_id", id.clone());
            }
        }
        self.count += 1;
        (call.part.span.is_none() && call.start.is_some()).then(|| named("position", format!("#{}", self.count)))?
    }
}

/// A span in a protocol that is not read matters only where it keeps a refusal from clearing its call.
fn drop_idle_requests(calls: &[&Call], read: &mut [Vec<Placed>]) {
    let (mut failed, mut wrote) = (HashSet::default(), HashSet::default());
    for (call, events) in calls.iter().zip(&*read) {
        let Some(Placed { event, .. }) = events.last() else { continue };
        let has_failed = event.what.outcome().is_some_and(|outcome| outcome.cause().is_some());
        match call.part.kind {
            Kind::Call if has_failed || call.is_open() => failed.extend(&call.part.span),
            Kind::Request if has_failed => failed.extend(&call.part.parent),
            Kind::Request
                if event.what.outcome() == Some(&Outcome::Succeeded) && event.facts.writes() == Some(true) =>
            {
                wrote.extend(&call.part.parent)
            }
            _ => {}
        }
    }
    for (call, events) in calls.iter().zip(read).filter(|(call, _)| call.part.kind == Kind::UnknownRequest) {
        // One is enough to keep the write open, and more would pass for retries.
        if !call.part.parent.as_ref().is_some_and(|parent| failed.contains(parent) && wrote.insert(parent)) {
            events.clear();
        }
    }
}

/// Whether an event comes from a record like those that held its file's calls. Such a one is a message, and no row of a
/// supplier's or line of a log.
fn is_a_message(event: &Event, keys: &HashSet<&str>, vocabulary: &Vocabulary) -> bool {
    let record = value::read(&event.line.text).0;
    let Some(members) = record.as_object() else { return false };
    let is_of_a_call =
        member_roles(&record, vocabulary).any(|role| matches!(role, Role::Tool | Role::Url | Role::Level));
    let is_alike = 2 * members.keys().filter(|name| keys.contains(name.as_str())).count() > members.len();
    let ends_a_call =
        matches!(event.what, What::CallEnded(_)) && event.facts.tool.is_some() && !event.facts.ids.is_empty();
    is_alike && !is_of_a_call && !ends_a_call && !matches!(event.what, What::Declared(_)) && event.line.layout.is_none()
}

/// The first of each shape, unless its call was read elsewhere or its file's lines gave calls.
fn worth_telling<'a, 'e, I: Iterator<Item = &'e Event>>(unread: &'a [Cited], events: impl Fn() -> I) -> Vec<&'a Cited> {
    if unread.is_empty() {
        return vec![];
    }
    let calls = || events().filter(|event| matches!(event.what, What::CallSent | What::CallEnded(_) | What::Unread));
    let files: HashSet<FileId> = calls().map(|event| event.line.place.file).collect();
    let ids: HashSet<&str> = calls().flat_map(|event| &event.facts.ids).map(|id| id.value.as_str()).collect();
    let mut told = HashSet::default();
    let is_news = |cited: &&Cited| {
        let (file, mut words) = (cited.origin.place.file, cited.source.text.split('"'));
        (cited.origin.is_known || !files.contains(&file))
            && !words.any(|word| ids.contains(word))
            && told.insert((file, cited.source.shape))
    };
    unread.iter().filter(is_news).collect()
}
