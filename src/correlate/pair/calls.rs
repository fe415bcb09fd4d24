//! One writer's calls so far, indexed so that a line finds those that it could be about.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::same_call::may_be_one;
use super::timing::{Starts, Timing};
use crate::correlate::timeline::{EventId, TimedEvent, Writer};
use crate::correlate::tree::{Forest, Level, Node, NodeId};
use crate::model::codes::Hop;
use crate::model::event::{Facts, What};
use crate::model::limits::{INDEXED_ARGUMENTS, NEIGHBOURS};

/// The requests that a server sends. It numbers them by itself, so their ids collide with the client's.
const SERVER_METHODS: [&str; 4] = ["sampling/", "elicitation/", "roots/", "ping"];

/// A connection, and a JSON-RPC id within it.
type Rpc<'a> = (Option<&'a str>, &'a str);

pub struct Calls<'a, 'f> {
    pub forest: &'f mut Forest<'a>,
    pub writer: &'a Writer,
    pub all: Vec<NodeId>,
    pub open: BTreeSet<NodeId>,
    /// The calls that hold each id, reference, key or argument.
    by_value: HashMap<&'a str, Vec<NodeId>>,
    /// The client's latest request under each id; `None` if it called no tool.
    pub by_rpc: HashMap<Rpc<'a>, Option<NodeId>>,
    /// The server's own requests that the client has yet to answer.
    pub asked_by_server: HashSet<Rpc<'a>>,
    /// Where each connection last began anew.
    restarts: HashMap<Option<&'a str>, EventId>,
    pub last_ends: HashMap<&'a str, LastEnd>,
    /// For each JSON-RPC id, where the last answer stands that follows another end with no request between them.
    spare_answers: HashMap<&'a str, EventId>,
    pub started_tools: HashSet<Option<&'a str>>,
    /// Where a retry was last announced.
    pub announced: Option<EventId>,
    pub timing: Timing<'a, 'f>,
    /// Calls whose ends may have been swapped.
    pub confusable: Vec<Vec<NodeId>>,
}

/// Where the last end that holds some value stands, and the last start with that value before it.
pub struct LastEnd {
    pub at: EventId,
    pub start: Option<EventId>,
}

fn last_ends<'a>(lines: &'a [TimedEvent<'a>]) -> HashMap<&'a str, LastEnd> {
    let (mut starts, mut ends) = (HashMap::default(), HashMap::default());
    for line in lines {
        let named =
            values(line.facts()).chain(line.owner.and_then(Facts::reference)).chain(line.facts().rpc_id.as_deref());
        match line.event.what {
            What::CallSent => starts.extend(named.map(|value| (value, line.order))),
            What::CallEnded(_) => {
                ends.extend(named.map(|value| (value, LastEnd { at: line.order, start: starts.get(value).copied() })));
            }
            _ => {}
        }
    }
    ends
}

pub fn values(facts: &Facts) -> impl Iterator<Item = &str> {
    let named = facts.ids.iter().chain(&facts.our_ref).chain(facts.arguments.iter().take(INDEXED_ARGUMENTS));
    named.map(|field| field.value.as_str()).chain(facts.key.value()).chain(facts.parent.as_deref())
}

pub fn rpc(facts: &Facts) -> Option<Rpc<'_>> {
    Some((facts.connection.as_deref(), facts.rpc_id.as_deref()?))
}

fn spare_answers<'a>(lines: &'a [TimedEvent<'a>]) -> HashMap<&'a str, EventId> {
    let (mut awaited, mut spare) = (HashSet::default(), HashMap::default());
    for (line, id) in lines.iter().filter_map(|line| Some((line, line.facts().rpc_id.as_deref()?))) {
        match line.event.what {
            What::CallSent | What::OtherRpcSent => _ = awaited.insert(id),
            What::CallEnded(_) if !awaited.remove(id) => _ = spare.insert(id, line.order),
            _ => {}
        }
    }
    spare
}

impl<'a, 'f> Calls<'a, 'f> {
    pub fn new(
        lines: &'a [TimedEvent<'a>],
        writer: &'a Writer,
        starts: &'f Starts<'a>,
        forest: &'f mut Forest<'a>,
    ) -> Self {
        let sent = lines.iter().filter(|line| line.event.what == What::CallSent);
        Self {
            forest,
            writer,
            all: vec![],
            open: BTreeSet::new(),
            by_value: HashMap::default(),
            by_rpc: HashMap::default(),
            asked_by_server: HashSet::default(),
            restarts: HashMap::default(),
            last_ends: last_ends(lines),
            spare_answers: spare_answers(lines),
            started_tools: sent.map(|line| line.facts().tool.as_deref()).collect(),
            announced: None,
            timing: Timing::of(lines, starts),
            confusable: vec![],
        }
    }

    pub fn add_call(&mut self, line: &'a TimedEvent<'a>) {
        let id = self.forest.add(Level::Call, self.writer, line).id;
        self.all.push(id);
        self.index(id, line);
    }

    pub fn add_line(&mut self, id: NodeId, line: &'a TimedEvent<'a>) {
        self.forest[id].add_line(line);
        self.index(id, line);
    }

    fn index(&mut self, id: NodeId, line: &'a TimedEvent<'a>) {
        values(line.facts()).for_each(|value| self.by_value.entry(value).or_default().push(id));
        self.by_rpc.extend(rpc(line.facts()).map(|rpc| (rpc, Some(id))));
        match self.forest[id].outcome {
            None => self.open.insert(id),
            Some(_) => self.open.remove(&id),
        };
    }

    /// The calls that a line could be about, oldest first.
    pub fn candidates(&self, line: &'a TimedEvent<'a>, facts: &Facts) -> Vec<NodeId> {
        let holders =
            |value: &str| self.by_value.get(value).into_iter().flat_map(|calls| calls.iter().rev().take(NEIGHBOURS));
        let open = || self.open.iter().take(NEIGHBOURS).chain(self.open.iter().rev().take(NEIGHBOURS));
        let by_rpc = rpc(line.facts()).and_then(|rpc| self.by_rpc.get(&rpc)?.as_ref());
        // A client that restarts counts from 1 again, while the server may still be working on the old call.
        let reuses_rpc_id = |id: &&NodeId| {
            let call = &self.forest[**id];
            by_rpc.is_some() && rpc(&call.facts) == rpc(line.facts()) && !self.is_abandoned(call, line)
        };
        let is_one = |id: &NodeId| {
            let call = &self.forest[*id].facts;
            may_be_one(call, facts)
                || (call.shares_id(facts) && !call.tools_differ(facts) && !call.references_differ(line.facts()))
        };
        let by_id = facts.ids.iter().flat_map(|id| holders(&id.value));
        let by_id = by_id.filter(|id| self.forest[**id].facts.shares_id(facts));
        let named = by_id.chain(by_rpc).chain(open().filter(reuses_rpc_id));
        let mut found: Vec<NodeId> = named.copied().filter(is_one).collect();
        if found.is_empty() {
            let recent = self.all.iter().rev().take(NEIGHBOURS);
            found.extend(values(facts).flat_map(holders).chain(recent).chain(open()));
        }
        found.sort_unstable();
        found.dedup();
        found.retain(is_one);
        found
    }

    /// A client hears no answer from before its restart. A spare answer under the id shows that clients share the log.
    fn is_abandoned(&self, call: &Node<'_>, line: &'a TimedEvent<'a>) -> bool {
        let restart = self.restarts.get(&line.facts().connection.as_deref());
        let spare_answer = line.facts().rpc_id.as_deref().and_then(|id| self.spare_answers.get(id));
        self.writer.hop == Hop::Client && restart > Some(&call.first().order) && spare_answer <= Some(&line.order)
    }

    /// Takes in a JSON-RPC request that calls no tool, so that its answer is not taken for a call's.
    pub fn other_rpc(&mut self, line: &'a TimedEvent<'a>) {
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

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    const CALL: &str = r#"
        wire.log
        00:00.1 --> {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"book_van","arguments":{"day":4}}}
        00:00.2 <-- {"jsonrpc":"2.0","id":1,"method":"roots/list"}
        00:00.3 --> {"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"Method not found"}}
    "#;

    #[test]
    fn a_reply_to_the_servers_own_request_does_not_end_the_call_with_its_id() {
        assert_eq!(actions(CALL), ["book_van unknown 1"]);
        let answer = r#"00:00.5 <-- {"jsonrpc":"2.0","id":1,"result":{"structuredContent":{"booking_id":"BK-7710"}}}"#;
        assert_eq!(actions(&format!("{CALL}{answer}")), ["book_van executed 1 BK-7710"]);
    }

    #[test]
    fn a_row_with_another_reference_does_not_part_an_end_from_the_start_with_its_id() {
        let logs = "agent.log
            00:00.0 calling tool book_van our_ref=V-2041 call_id=c81f
            00:00.5 tool book_van succeeded booking_id=BK-7710 call_id=c81f
            export.csv
            booking_id,our_ref,created_at
            BK-7710,V-204,2026-05-04T10:00:00Z";
        assert_eq!(actions(logs), ["book_van executed 1 BK-7710"]);
    }

    #[test]
    fn an_id_from_before_a_restart_is_not_answered_after_it() {
        let logs = r#"
            client.log
            00:01.0 --> {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"book_van","arguments":{"day":4}}}
            00:20.0 --> {"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}
            00:21.0 --> {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"book_van","arguments":{"day":9}}}
            00:21.5 <-- {"jsonrpc":"2.0","id":2,"result":{"structuredContent":{"booking_id":"BK-7710"}}}
        "#;
        assert_eq!(actions(logs), ["book_van executed 1 BK-7710", "book_van unknown 1"]);
    }
}
