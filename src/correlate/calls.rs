//! Pairs the starts and the ends of calls within one writer's lines.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Forest, Level, Node, RETRY_WINDOW, Sighting, Tools, Writer};
use crate::event::{Cause, Facts, Outcome, What};
use crate::terms::Hop;
use crate::time::Span;

/// How many calls a line without an id is compared with. It keeps a storm linear.
const REACH: usize = 32;
const START_ECHO: Span = Span::seconds(5);
const AT_ONCE: Span = Span::millis(100);
const END_ECHO: Span = Span::seconds(1);

type Line<'a> = &'a Sighting<'a>;

pub fn pair<'a>(lines: &'a [Sighting<'a>], writer: &'a Writer, tools: &Tools<'_>, forest: &mut Forest<'a>) {
    let mut pairing = Pairing::new(lines, writer, forest);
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

/// A server that names its tool, a failure and a retry on one line has not ended the call: it repeats a request.
pub fn is_about_a_request(lines: &[Sighting<'_>], at: usize, writer: &Writer) -> bool {
    let line = &lines[at];
    let announces =
        lines.get(at + 1).is_some_and(|next| next.event.what == What::RetryAnnounced && next.shares_line(line));
    let is_like = |next: &&Sighting<'_>| {
        matches!(next.event.what, What::CallSent | What::CallEnded(_)) && may_be_one(line.facts(), next.facts())
    };
    let is_called_again =
        || lines[at + 1..].iter().take(REACH).find(is_like).is_some_and(|next| next.event.what == What::CallSent);
    let was_called =
        || lines[..at].iter().rev().take(4 * REACH).filter(is_like).any(|earlier| earlier.event.what == What::CallSent);
    announces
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
    /// The last end line that holds each value.
    named_ends: HashMap<&'a str, usize>,
    started_tools: HashSet<Option<&'a str>>,
    announced: Option<usize>,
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

fn differ<T: PartialEq>(one: &Option<T>, other: &Option<T>) -> bool {
    one.is_some() && other.is_some() && one != other
}

/// Whether nothing shown speaks against the two being one call.
fn may_be_one(call: &Facts, line: &Facts) -> bool {
    let ids_agree =
        !call.ids_differ(line) && !differ(&call.rpc_id, &line.rpc_id) && !differ(&call.connection, &line.connection);
    ids_agree
        && !call.tools_differ(line)
        && !call.references_differ(line)
        && !call.keys_differ(line)
        && !differ(&call.trace, &line.trace)
}

impl<'a, 'f> Pairing<'a, 'f> {
    fn new(lines: &'a [Sighting<'a>], writer: &'a Writer, forest: &'f mut Forest<'a>) -> Self {
        let ends = lines.iter().filter(|line| matches!(line.event.what, What::CallEnded(_)));
        let named = |line: Line<'a>| {
            let values =
                values(line.facts()).chain(line.owner.and_then(Facts::reference)).chain(line.facts().rpc_id.as_deref());
            values.map(move |value| (value, line.order))
        };
        let starts = lines.iter().filter(|line| line.event.what == What::CallSent);
        Self {
            forest,
            writer,
            calls: vec![],
            open: BTreeSet::new(),
            by_value: HashMap::new(),
            by_rpc: HashMap::new(),
            named_ends: ends.flat_map(named).collect(),
            started_tools: starts.map(|line| line.facts().tool.as_deref()).collect(),
            announced: None,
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
            values(facts).filter_map(|value| self.by_value.get(value)).flat_map(|calls| calls.iter().rev().take(REACH));
        let by_rpc = rpc(line.facts()).and_then(|rpc| self.by_rpc.get(&rpc)?.as_ref());
        let recent = self.calls.iter().rev().take(REACH);
        let open = self.open.iter().take(REACH).chain(self.open.iter().rev().take(REACH));
        let mut found: Vec<usize> = holders.chain(by_rpc).copied().collect();
        let is_named = |id: &usize| self.forest[*id].facts.shares_id(facts) || by_rpc == Some(id);
        let is_one = |id: &usize| {
            let call = &self.forest[*id].facts;
            may_be_one(call, facts)
                || (call.shares_id(facts) && !call.tools_differ(facts) && !call.references_differ(facts))
        };
        if found.iter().any(|id| is_named(id) && is_one(id)) {
            found.retain(is_named);
        } else {
            found.extend(recent.chain(open));
        }
        found.sort_unstable();
        found.dedup();
        found.retain(is_one);
        found
    }

    fn start(&mut self, line: Line<'a>) {
        let facts = line.facts();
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
                && !call.has_voice(line)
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
        let task = line.facts().parent.as_deref().and_then(|task| self.by_value.get(task)?.last().copied());
        if let Some(id) = task {
            self.forest[id].facts.rpc_id = None;
        }
        self.by_rpc.extend(rpc(line.facts()).map(|rpc| (rpc, task)));
    }

    fn end(&mut self, line: Line<'a>, outcome: &Outcome) {
        let facts = line.identified();
        if facts.tool.is_none() && rpc(line.facts()).is_some_and(|rpc| self.by_rpc.get(&rpc) == Some(&None)) {
            return;
        }
        let mut candidates = self.candidates(line, &facts);
        if !candidates.iter().any(|id| self.open.contains(id) && self.forest[*id].facts.our_ref.is_none())
            || candidates
                .iter()
                .any(|id| self.open.contains(id) && self.forest[*id].facts.shares_reference_or_key(&facts))
        {
            keep_preferred(&mut candidates, |&id| self.forest[id].facts.shares_reference_or_key(&facts));
        }
        let is_tagged = |id: &usize| !facts.tags.is_empty() && self.forest[*id].facts.tags == facts.tags;
        if candidates.iter().any(|id| is_tagged(id) && (self.open.contains(id) || facts.our_ref.is_none())) {
            candidates.retain(is_tagged);
        }
        keep_preferred(&mut candidates, |&id| !self.forest[id].facts.arguments_differ(&facts));
        keep_preferred(&mut candidates, |&id| !differ(&self.forest[id].facts.attempt, &facts.attempt));
        let (open, mut ended): (Vec<usize>, Vec<usize>) = candidates.into_iter().partition(|id| self.open.contains(id));
        ended.sort_by_key(|&id| self.forest[id].last().order);
        let echoed = ended.iter().rev().find(|&&id| self.is_echo(id, line, outcome, open.is_empty()));
        if let Some(&id) = echoed {
            self.hear(id, line);
        } else if !open.is_empty() {
            let id = self.likeliest(open, line, &facts);
            self.hear(id, line);
        } else if let Some(id) = self.overturned(&ended, line, outcome) {
            self.overturn(id, line, outcome);
        } else if facts.tool.is_some()
            || outcome.cause().is_some()
            || (!facts.receipts.is_empty() && self.started_tools.is_empty() && facts.rpc_id.is_some())
        {
            self.add(line);
        }
    }

    fn is_echo(&self, id: usize, line: Line<'a>, outcome: &Outcome, none_is_open: bool) -> bool {
        let (call, facts) = (&self.forest[id], line.facts());
        let Some(first_told) = &call.outcome else { return false };
        let is_named = call.facts.shares_id(facts) || (facts.rpc_id.is_some() && call.facts.rpc_id == facts.rpc_id);
        let window = if none_is_open && call.start.is_some() { RETRY_WINDOW } else { END_ECHO };
        let is_soon = line.since(call.last()).map_or(none_is_open, |gap| gap <= window);
        let both_failed = first_told.cause().is_some() && outcome.cause().is_some();
        let either_is_hidden =
            [first_told, outcome].contains(&&Outcome::Hidden) && (is_named || none_is_open) && !first_told.gave_up();
        let is_afterword = facts.only_ended
            && first_told.cause().is_some()
            && none_is_open
            && line.since(call.last()).is_none_or(|gap| gap <= AT_ONCE);
        let agrees = first_told.agrees_with(outcome)
            || either_is_hidden
            || is_afterword
            || (both_failed && none_is_open && call.start.is_some());
        let is_new_try = differ(&call.facts.attempt, &facts.attempt) && call.start.is_none();
        let is_told_anew =
            !call.has_voice(line) || (is_named && call.start.is_some() && none_is_open && facts.rpc_id.is_some());
        is_soon && agrees && is_told_anew && !is_new_try && !call.facts.receipts_differ(facts)
    }

    fn likeliest(&mut self, mut open: Vec<usize>, line: Line<'a>, facts: &Facts) -> usize {
        let forest = &*self.forest;
        keep_preferred(&mut open, |&id| forest[id].facts.arguments_match(facts));
        let misfit = |id: usize| Some((line.since(forest[id].first())? - facts.duration?).abs());
        let closest = open.iter().filter_map(|&id| misfit(id)).min();
        let slack = line.time.map_or(Span::ZERO, |time| time.precision) + Span::millis(2);
        keep_preferred(&mut open, |&id| {
            misfit(id).zip(closest).is_some_and(|(misfit, closest)| misfit <= closest + closest + slack)
        });
        keep_preferred(&mut open, |&id| {
            let call = &forest[id].facts;
            let own =
                call.ids.iter().chain(&call.our_ref).map(|field| field.value.as_str()).chain(call.rpc_id.as_deref());
            own.filter_map(|value| self.named_ends.get(value)).all(|&end| end <= line.order)
        });
        let is_one_intent = open.iter().all(|&id| forest[id].facts.fits_intent(&forest[open[0]].facts));
        let is_first = facts.in_order
            || line.outcome().is_some_and(Outcome::gave_up)
            || (self.writer.ends_calls && !is_one_intent);
        let chosen = open[if is_first { 0 } else { open.len() - 1 }];
        if !is_one_intent && !facts.in_order {
            self.confusable.push(open);
        }
        chosen
    }

    /// A call that has ended, and of which the line tells a different end: a late answer, or an unusable one.
    fn overturned(&self, ended: &[usize], line: Line<'a>, outcome: &Outcome) -> Option<usize> {
        ended.iter().rev().copied().find(|&id| {
            let (call, facts) = (&self.forest[id], line.facts());
            let is_named = call.facts.shares_id(facts) || (facts.rpc_id.is_some() && call.facts.rpc_id == facts.rpc_id);
            let is_retried = (self.announced > Some(call.last().order) && facts.rpc_id.is_none())
                || facts.attempt > call.facts.attempt.max(Some(1));
            let is_soon = line.since(call.last()).is_none_or(|gap| gap <= END_ECHO);
            call.children.is_empty()
                && match &call.outcome {
                    Some(Outcome::Pending) => true,
                    Some(first) if first.gave_up() => {
                        call.start.is_some() && !is_retried && (!call.has_voice(line) || outcome.cause().is_none())
                    }
                    Some(Outcome::Failed(_)) => {
                        outcome.succeeded()
                            && call.start.is_some()
                            && !is_retried
                            && self.writer.hop != Hop::Client
                            && (is_named || is_soon)
                    }
                    Some(first) => {
                        first.succeeded()
                            && outcome.cause().is_some()
                            && (is_named
                                || (is_soon
                                    && (call.start.is_some()
                                        || (facts.arguments.is_empty()
                                            && facts.our_ref.is_none()
                                            && (!call.facts.arguments.is_empty()
                                                || line.since(call.last()).is_some_and(|gap| gap <= AT_ONCE))))))
                    }
                    None => false,
                }
        })
    }

    fn overturn(&mut self, id: usize, line: Line<'a>, outcome: &Outcome) {
        let call = &mut self.forest[id];
        if call.outcome == Some(Outcome::Pending) {
            call.outcome = None;
            return self.hear(id, line);
        }
        let mut inner = Node::new(Level::Call, self.writer, line);
        // A server that fails and then answers has swallowed the failure of a request.
        let is_swallowed = self.writer.hop != Hop::Client
            && outcome.succeeded()
            && call.cause().is_some_and(|cause| {
                !cause.gave_up()
                    || line.facts().body.as_ref().is_some_and(|body| body.empty)
                    || (cause == Cause::TimedOut && line.since(call.last()).is_some_and(|gap| gap <= AT_ONCE))
            });
        if is_swallowed {
            inner = Node::new(Level::Answer, self.writer, call.last());
            call.outcome = None;
            call.hear(line);
        } else if call.succeeded() {
            inner = Node { announcements: vec![], ..call.clone() };
            (call.outcome, call.end) = (Some(outcome.clone()), Some(line));
            call.lines.push(line);
        }
        let inner = self.forest.add(inner);
        self.forest.attach(inner, id);
    }

    /// A failure that names no call ends one only if nothing else does. It may be about anything, so it refuses nothing.
    fn loose_end(&mut self, line: Line<'a>) {
        let before = self.calls.partition_point(|&id| self.forest[id].first().order < line.order);
        let fits = |&id: &usize| may_be_one(&self.forest[id].facts, line.facts());
        let recent = || self.calls[..before].iter().rev().take(REACH).copied().filter(fits);
        let is_linked = |id: usize| {
            self.forest[id].facts.shares_id(line.facts()) || self.forest[id].facts.shares_reference_or_key(line.facts())
        };
        let explains = |&id: &usize| {
            let call = &self.forest[id];
            call.cause().is_some_and(Cause::is_vague)
                && line
                    .since(call.last())
                    .map_or(line.order.abs_diff(call.last().order) == 1, |gap| gap.abs() <= END_ECHO)
        };
        let Some(id) = recent().find(|id| self.open.contains(id)).or_else(|| recent().find(explains)) else { return };
        let is_adjacent = line.event.line.place.line.abs_diff(self.forest[id].first().event.line.place.line) <= 3;
        let is_the_servers =
            line.outcome().and_then(Outcome::cause).is_some_and(Cause::stopped_before_handler) && is_adjacent;
        let is_trusted = is_linked(id) || is_the_servers || !self.open.contains(&id);
        self.hear(id, line);
        if let Some(Outcome::Failed(failure)) = &mut self.forest[id].outcome
            && failure.cause.did_not_run()
            && !is_trusted
        {
            failure.cause = Cause::Unexplained;
        }
    }

    /// Where writes ended differently and nothing says which was which, none is known to have ended either way.
    fn blur_confusable(self, tools: &Tools<'_>) {
        let verdict = |call: &Node<'_>| {
            call.outcome
                .as_ref()
                .map(|outcome| (outcome.cause().is_none(), outcome.cause().is_some_and(Cause::did_not_run)))
        };
        let mut groups: Vec<BTreeSet<usize>> = Vec::new();
        for calls in self.confusable {
            match groups.last_mut().filter(|group| calls.iter().any(|id| group.contains(id))) {
                Some(group) => group.extend(calls),
                None => groups.push(calls.into_iter().collect()),
            }
        }
        for group in groups {
            let verdicts: HashSet<_> = group.iter().map(|&id| verdict(&self.forest[id])).collect();
            for id in group {
                let call = &mut self.forest[id];
                let is_write = !call.facts.tool.as_deref().is_some_and(tools.is_read);
                call.facts.receipts.clear();
                if verdicts.len() > 1
                    && is_write
                    && verdict(call).is_some_and(|(answered, refused)| answered || refused)
                {
                    call.outcome = Some(Outcome::Unclear);
                }
            }
        }
    }
}

/// Narrows to those that pass the test, unless none does.
pub fn keep_preferred<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if items.len() > 1 && items.iter().any(&test) {
        items.retain(test);
    }
}
