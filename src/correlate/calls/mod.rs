//! Pairs the starts and the ends of calls within one writer's lines.

mod ends;
mod timing;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::{Forest, Level, Node, TimedEvent, Tools, Writer};
use crate::base::time::Span;
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome, What};
pub use timing::Starts;
use timing::Timing;

/// How many calls a line without an id is compared with. It keeps a storm linear.
const REACH: usize = 32;
const START_ECHO: Span = Span::seconds(5);
const AT_ONCE: Span = Span::millis(100);

/// The requests that a server sends. It numbers them by itself, so their ids collide with the client's.
const SERVER_METHODS: [&str; 4] = ["sampling/", "elicitation/", "roots/", "ping"];

type Line<'a> = &'a TimedEvent<'a>;

pub fn pair<'a>(
    lines: &'a [TimedEvent<'a>],
    writer: &'a Writer,
    starts: &Starts,
    tools: &Tools<'_>,
    forest: &mut Forest<'a>,
) {
    let mut pairing = Pairing::new(lines, writer, starts, forest);
    for (at, line) in lines.iter().enumerate() {
        match &line.event.what {
            What::CallSent => pairing.start(line),
            What::CallMentioned => pairing.mention(line),
            What::CallEnded(outcome) if !is_about_a_request(lines, at, writer) => pairing.end(line, outcome),
            What::OtherRpcSent => pairing.other_rpc(line),
            What::RetryAnnounced => pairing.announced = Some(line.order),
            _ => {}
        }
    }
    if writer.hop == Hop::Client {
        lines
            .iter()
            .filter(|line| matches!(line.event.what, What::SomethingFailed(_)))
            .for_each(|line| pairing.loose_end(line));
    }
    pairing.blur_confusable(tools);
}

/// Whether the line that gave this event announces a retry too.
pub fn announces_retry(lines: &[TimedEvent<'_>], at: usize) -> bool {
    lines.get(at + 1).is_some_and(|next| next.event.what == What::RetryAnnounced && next.shares_line(&lines[at]))
}

/// A server that names its tool, a failure and a retry on one line has not ended the call: it repeats a request.
pub fn is_about_a_request(lines: &[TimedEvent<'_>], at: usize, writer: &Writer) -> bool {
    let line = &lines[at];

    let is_like = |next: &&TimedEvent<'_>| {
        matches!(next.event.what, What::CallSent | What::CallEnded(_)) && may_be_one(line.facts(), next.facts())
    };
    let is_called_again =
        || lines[at + 1..].iter().take(REACH).find(is_like).is_some_and(|next| next.event.what == What::CallSent);
    let was_called =
        || lines[..at].iter().rev().take(4 * REACH).filter(is_like).any(|earlier| earlier.event.what == What::CallSent);
    announces_retry(lines, at)
        && line.outcome().and_then(Outcome::cause).is_some()
        && writer.hop != Hop::Client
        && !is_called_again()
        && was_called()
}

struct Pairing<'a, 'f> {
    forest: &'f mut Forest<'a>,
    writer: &'a Writer,
    calls: Vec<usize>,
    open: BTreeSet<usize>,
    /// The calls that hold each id, reference, key or argument.
    by_value: HashMap<&'a str, Vec<usize>>,
    /// The latest request under each connection and JSON-RPC id; `None` if it called no tool.
    by_rpc: HashMap<(Option<&'a str>, &'a str), Option<usize>>,
    /// The ids of the server's own requests that the client has yet to answer.
    asked_by_server: HashSet<(Option<&'a str>, &'a str)>,
    /// Where each connection last began anew.
    restarts: HashMap<Option<&'a str>, usize>,
    /// The last end line that holds each value.
    named_ends: HashMap<&'a str, usize>,
    started_tools: HashSet<Option<&'a str>>,
    announced: Option<usize>,
    timing: Timing<'a, 'f>,
    /// Calls whose ends may have been swapped.
    confusable: Vec<Vec<usize>>,
}

fn values(facts: &Facts) -> impl Iterator<Item = &str> {
    let named = facts.ids.iter().chain(&facts.our_ref).chain(facts.arguments.iter().take(8));
    named.map(|field| field.value.as_str()).chain(facts.key.value()).chain(facts.parent.as_deref())
}

fn rpc(facts: &Facts) -> Option<(Option<&str>, &str)> {
    Some((facts.connection.as_deref(), facts.rpc_id.as_deref()?))
}

pub fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

/// Whether nothing shown speaks against the two being one call.
fn may_be_one(call: &Facts, line: &Facts) -> bool {
    !call.tools_differ(line)
        && !call.keys_differ(line)
        && !call.references_differ(line)
        && !call.parties_differ(line)
        && !differ(&call.rpc_id, &line.rpc_id)
        && !differ(&call.connection, &line.connection)
        && !differ(&call.trace, &line.trace)
        && !call.ids_differ(line)
}

impl<'a, 'f> Pairing<'a, 'f> {
    fn new(lines: &'a [TimedEvent<'a>], writer: &'a Writer, starts: &'f Starts, forest: &'f mut Forest<'a>) -> Self {
        let ends = lines.iter().filter(|line| matches!(line.event.what, What::CallEnded(_)));
        let named = |line: Line<'a>| {
            let values =
                values(line.facts()).chain(line.owner.and_then(Facts::reference)).chain(line.facts().rpc_id.as_deref());
            values.map(move |value| (value, line.order))
        };
        let sent = lines.iter().filter(|line| line.event.what == What::CallSent);
        Self {
            forest,
            writer,
            calls: vec![],
            open: BTreeSet::new(),
            by_value: HashMap::default(),
            by_rpc: HashMap::default(),
            asked_by_server: HashSet::default(),
            restarts: HashMap::default(),
            named_ends: ends.flat_map(named).collect(),
            started_tools: sent.map(|line| line.facts().tool.as_deref()).collect(),
            announced: None,
            timing: Timing::of(lines, starts),
            confusable: vec![],
        }
    }

    fn add(&mut self, line: Line<'a>) {
        let id = self.forest.add(Node::new(Level::Call, self.writer, line));
        self.calls.push(id);
        self.index(id, line);
    }

    fn hear(&mut self, id: usize, line: Line<'a>) {
        self.forest[id].hear(line);
        self.index(id, line);
    }

    fn index(&mut self, id: usize, line: Line<'a>) {
        values(line.facts()).for_each(|value| self.by_value.entry(value).or_default().push(id));
        self.by_rpc.extend(rpc(line.facts()).map(|rpc| (rpc, Some(id))));
        match self.forest[id].outcome {
            None => self.open.insert(id),
            Some(_) => self.open.remove(&id),
        };
    }

    /// The calls that a line could be about, oldest first.
    fn candidates(&self, line: Line<'a>, facts: &Facts) -> Vec<usize> {
        let holders =
            |value: &str| self.by_value.get(value).into_iter().flat_map(|calls| calls.iter().rev().take(REACH));
        let open = || self.open.iter().take(REACH).chain(self.open.iter().rev().take(REACH));
        let by_rpc = rpc(line.facts()).and_then(|rpc| self.by_rpc.get(&rpc)?.as_ref());
        // A client that restarts counts from 1 again, while the server may still be working on the old call.
        let reuses_rpc_id = |id: &&usize| {
            let call = &self.forest[**id];
            by_rpc.is_some() && rpc(&call.facts) == rpc(line.facts()) && !self.is_abandoned(call, line)
        };
        let is_one = |id: &usize| {
            let call = &self.forest[*id].facts;
            may_be_one(call, facts)
                || (call.shares_id(facts) && !call.tools_differ(facts) && !call.references_differ(facts))
        };
        let by_id = facts.ids.iter().flat_map(|id| holders(&id.value));
        let by_id = by_id.filter(|id| self.forest[**id].facts.shares_id(facts));
        let named = by_id.chain(by_rpc).chain(open().filter(reuses_rpc_id));
        let mut found: Vec<usize> = named.copied().filter(is_one).collect();
        if found.is_empty() {
            let recent = self.calls.iter().rev().take(REACH);
            found.extend(values(facts).flat_map(holders).chain(recent).chain(open()));
        }
        found.sort_unstable();
        found.dedup();
        found.retain(is_one);
        found
    }

    /// A client hears no answer from before its restart. A later answer under the id shows that clients share the log.
    fn is_abandoned(&self, call: &Node<'_>, line: Line<'a>) -> bool {
        let restart = self.restarts.get(&line.facts().connection.as_deref());
        let last_answer = line.facts().rpc_id.as_deref().and_then(|id| self.named_ends.get(id));
        self.writer.hop == Hop::Client && restart > Some(&call.first().order) && last_answer <= Some(&line.order)
    }

    fn start(&mut self, line: Line<'a>) {
        let facts = line.facts();
        rpc(facts).inspect(|rpc| _ = self.asked_by_server.remove(rpc));
        let continues = |call: &Node<'_>| call.outcome == Some(Outcome::NeedsInput) && call.facts.fits_intent(facts);
        if let Some(&id) = self.calls.iter().rev().take(REACH).find(|&&id| continues(&self.forest[id])) {
            let call = &mut self.forest[id];
            (call.outcome, call.end, call.facts.rpc_id, call.facts.duration) = (None, None, None, None);
            return self.hear(id, line);
        }
        let is_echo = |&id: &usize| {
            let call = &self.forest[id];
            let is_soon = line.since(call.first()).is_none_or(|gap| gap <= START_ECHO) || call.facts.shares_id(facts);
            // "Call X forwarded POST /b", after "call X forwarded POST /a" under the same id, is the same call going on.
            let goes_on = call.facts.shares_id(facts) && facts.request.is_some() && call.facts.request.is_some();
            if goes_on && call.outcome.is_none() {
                return true;
            }
            let is_renumbered = facts.attempt.is_some_and(|number| number > call.facts.attempt.unwrap_or(1));
            let is_announced = self.announced > Some(call.first().order);
            let is_open = call.outcome.is_none() || (line.time.is_none() && self.is_from_another_hop(call, line));
            is_open
                && is_soon
                && !is_renumbered
                && !is_announced
                && !call.has_format(line)
                && !call.facts.arguments_differ(facts)
        };
        let mut echoed: Vec<usize> = self.candidates(line, facts).into_iter().filter(is_echo).collect();
        keep_preferred(&mut echoed, |&id| self.forest[id].facts.shares_reference_or_key(facts));
        keep_preferred(&mut echoed, |&id| self.forest[id].facts.arguments_match(facts));
        keep_preferred(&mut echoed, |&id| line.since(self.forest[id].first()).is_some_and(|gap| gap <= AT_ONCE));
        match if line.time.is_some() { echoed.first() } else { echoed.last() } {
            Some(&id) => self.hear(id, line),
            None => self.add(line),
        }
    }

    fn is_from_another_hop(&self, call: &Node<'_>, line: Line<'a>) -> bool {
        let hop = |line: Line<'_>| line.event.line.hop.by_layout.or(line.event.line.hop.by_wording);
        hop(line) == Some(Hop::Server) && hop(call.first()) != Some(Hop::Server)
    }

    /// Where a writer has no plainer start line for a tool, a mention is the start.
    fn mention(&mut self, line: Line<'a>) {
        let facts = line.facts();
        let is_linked = values(facts).next().is_some();
        let has_starts =
            self.started_tools.iter().any(|&tool| tool == facts.tool.as_deref() || (tool.is_some() && !is_linked));
        if !has_starts {
            self.start(line);
        } else if let [id] = self.candidates(line, facts)[..] {
            self.forest[id].facts.adopt_identity(facts);
        }
    }

    fn other_rpc(&mut self, line: Line<'a>) {
        let method = line.facts().noun.as_deref().unwrap_or_default();
        if SERVER_METHODS.iter().any(|start| method.starts_with(start)) {
            return self.asked_by_server.extend(rpc(line.facts()));
        } else if method == "initialize" {
            self.restarts.insert(line.facts().connection.as_deref(), line.order);
        }
        let task = line.facts().parent.as_deref().and_then(|task| self.by_value.get(task)?.last().copied());
        if let Some(id) = task {
            self.forest[id].facts.rpc_id = None;
        }
        self.by_rpc.extend(rpc(line.facts()).map(|rpc| (rpc, task)));
    }
}

/// Narrows to those that pass the test, unless none does.
pub fn keep_preferred<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if items.len() > 1 && items.iter().any(&test) {
        items.retain(test);
    }
}
