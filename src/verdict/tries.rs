//! Folds each tree of views into the tries that it shows, and how each one ended.

use super::Matter;
use crate::correlate::{Level, Node, Sighting};
use crate::event::{Cause, Facts, Key, Outcome, Request};
use crate::terms::{Hop, Kind};
use crate::time::Span;

/// A call that took longer than this may have made a try that no line shows.
const SINGLE_TRY: Span = Span::seconds(5);
const SINGLE_CONNECT: Span = Span::seconds(15);
/// A log may number more attempts than are worth listing.
const MOST_UNSEEN: usize = 50;

/// What stands behind "did not run". Only this module can make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Proof {
    pub cause: Cause,
    assumes_single_try: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Succeeded,
    Replayed,
    DidNotRun(Proof),
    /// A conclusive lookup shows that it left nothing behind.
    RuledOut,
    /// It may have run. With no cause, it went unanswered or its answer is hidden.
    Open(Option<Cause>),
}

#[derive(Clone, Debug)]
pub struct Try<'a> {
    pub ending: Ending,
    /// The innermost node that shows it, or that proves that it was made.
    pub leaf: usize,
    /// The line that says how it ended, or else its last.
    pub line: &'a Sighting<'a>,
    /// A call may make several writes, one after another. This is the number of those before it.
    pub stage: usize,
    pub receipt: Option<String>,
    pub key: Option<&'a str>,
    /// The key as the request to the supplier shows it.
    pub key_sent: &'a Key,
    pub request: Option<&'a Request>,
    /// No line shows it. Another line proves it, or leaves room for it.
    pub is_unseen: bool,
    /// Accepted and unfinished, so it may take effect at any time.
    pub is_pending: bool,
}

impl Try<'_> {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Succeeded | Ending::Replayed)
    }

    pub fn is_open(&self) -> bool {
        matches!(self.ending, Ending::Open(_))
    }

    pub fn refusal(&self) -> Option<Cause> {
        if let Ending::DidNotRun(proof) = self.ending { Some(proof.cause) } else { None }
    }

    pub fn cause(&self) -> Option<Cause> {
        if let Ending::Open(cause) = self.ending { cause } else { self.refusal() }
    }

    pub fn is_assumed(&self) -> bool {
        matches!(self.ending, Ending::DidNotRun(Proof { assumes_single_try: true, .. }))
    }

    /// Whether the call's key reached the supplier, if a line shows it.
    pub fn key_forwarded(&self) -> Option<bool> {
        Some(self.key_sent.value() == Some(self.key?)).filter(|_| *self.key_sent != Key::NotShown)
    }

    /// The key by which the supplier could know it again.
    pub fn effective_key(&self) -> Option<&str> {
        if *self.key_sent == Key::NotShown { self.key } else { self.key_sent.value() }
    }
}

pub fn of<'a>(matter: &Matter<'_, 'a>) -> Vec<Try<'a>> {
    let mut tries = Vec::new();
    for &root in &matter.action.roots {
        let mut own = matter.fold(root, None);
        matter.number_stages(&mut own);
        tries.extend(own);
    }
    if matter.roots().all(|root| root.level != Level::Call) {
        matter.number_stages(&mut tries);
    }
    matter.add_numbered(&mut tries);
    matter.add_announced(&mut tries);
    if matter.kind == Kind::Write {
        let doubts = matter.nodes().flat_map(|node| &node.doubts).chain(&matter.action.doubts);
        tries.extend(doubts.take(MOST_UNSEEN).map(|&doubt| matter.unseen(doubt, matter.forest[doubt].last())));
    }
    tries
}

impl<'a> Matter<'_, 'a> {
    /// A write's own lookups are not tries of it.
    fn inner_tries(&self, id: usize) -> Vec<usize> {
        let node = &self.forest[id];
        let is_lookup = |child: &Node<'_>| {
            self.kind == Kind::Write
                && node.level == Level::Call
                && child.level != Level::Call
                && child.facts.writes() == Some(false)
        };
        let hides_failure = |child: &Node<'_>| child.is_implied && child.found_nothing();
        let mut children: Vec<usize> = self.forest.sure_children(id).collect();
        // A crash while handling an answer is no further try.
        let answered = children
            .iter()
            .find(|&&child| self.forest.nodes(child).any(Node::succeeded))
            .map(|&child| self.forest[child].first());
        let is_aftermath = |child: &Node<'_>| {
            child.is_loose
                && child.cause().is_some_and(|cause| cause == Cause::BadReply || cause.is_vague())
                && answered.is_some_and(|answer| child.first().follows(answer) == Some(true))
        };
        children.retain(|&child| {
            !is_aftermath(&self.forest[child]) && !is_lookup(&self.forest[child]) && !hides_failure(&self.forest[child])
        });
        children
    }

    /// `told` is the outer node whose ending is this node's too, unless it has a better one of its own.
    fn fold(&self, id: usize, told: Option<&'a Node<'a>>) -> Vec<Try<'a>> {
        let node = &self.forest[id];
        let teller = match (&node.outcome, told) {
            (None | Some(Outcome::Hidden), Some(told))
                if told.outcome.is_some() && !(node.outcome.is_some() && told.cause().is_some()) =>
            {
                told
            }
            (Some(Outcome::Unclear), Some(told)) if node.level == Level::Call && told.outcome.is_some() => told,
            (Some(Outcome::Failed(own)), Some(told))
                if own.cause.is_vague() && told.cause().is_some_and(Cause::did_not_run) =>
            {
                told
            }
            _ => node,
        };
        let children = self.inner_tries(id);
        let Some((&last, earlier)) = children.split_last() else { return vec![self.leaf(id, teller)] };
        let mut tries: Vec<Try<'a>> = earlier.iter().flat_map(|&child| self.fold(child, None)).collect();
        let repeats_a_success =
            |one: &Try<'_>| one.succeeded() && !is_another_write(one.request, self.forest[last].facts.request.as_ref());
        let is_told = !(teller.succeeded() && tries.iter().any(repeats_a_success));
        tries.extend(self.fold(last, is_told.then_some(teller)));
        // The retry that the last request announced is the one with which the call failed.
        let announced = self.forest.nodes(last).flat_map(|inner| &inner.announcements).max_by_key(|line| line.order);
        let is_unanswered = |line: &Sighting<'_>| {
            !self
                .forest
                .nodes(last)
                .any(|inner| inner.last().follows(line) == Some(true) && inner.last().writer == line.writer)
        };
        if node.level == Level::Call
            && teller.cause().is_some()
            && announced.is_some_and(|line| self.forest[last].level != Level::Call && is_unanswered(line))
        {
            let is_own_end = teller.end.zip(announced).is_some_and(|(end, line)| end.writer == line.writer);
            let ending = teller
                .cause()
                .filter(|cause| is_own_end && cause.did_not_run())
                .map(|cause| Ending::DidNotRun(Proof { cause, assumes_single_try: false }));
            let further = self.leaf(id, teller);
            tries.push(Try { ending: ending.unwrap_or(further.ending), ..further });
        }
        if node.succeeded() && !node.found_nothing() {
            self.credit_success(id, &mut tries);
        } else if tries.iter().all(|one| one.refusal().is_some()) && self.kind == Kind::Write {
            self.check_whole_call(id, teller, &mut tries);
        }
        tries
    }

    fn leaf(&self, id: usize, teller: &'a Node<'a>) -> Try<'a> {
        let looked_first = || {
            self.forest
                .nodes(id)
                .any(|inner| inner.facts.writes() == Some(false) && inner.facts.shares_receipt(&teller.facts))
        };
        let ending = match &teller.outcome {
            Some(Outcome::Succeeded) if self.kind == Kind::Read || !looked_first() => Ending::Succeeded,
            Some(Outcome::Succeeded | Outcome::Replayed) => Ending::Replayed,
            Some(Outcome::Failed(failure)) => {
                self.proof(id, teller, failure.cause).map_or(Ending::Open(Some(failure.cause)), Ending::DidNotRun)
            }
            _ => Ending::Open(None),
        };
        let lineage = || self.forest.lineage(id);
        let is_sent =
            |node: &&Node<'_>| node.level != Level::Call && node.facts.key != Key::NotShown && !node.is_implied;
        let is_replay =
            lineage().take_while(|node| node.children.len() < 2).any(|node| node.outcome == Some(Outcome::Replayed));
        Try {
            ending: if ending == Ending::Succeeded && is_replay { Ending::Replayed } else { ending },
            leaf: id,
            line: teller.end.unwrap_or(self.forest[id].last()),
            stage: 0,
            receipt: teller.facts.receipt().filter(|_| teller.succeeded()).map(str::to_owned),
            key: lineage().filter_map(|node| node.facts.key.value()).last(),
            key_sent: lineage().find(is_sent).map_or(&Key::NotShown, |node| &node.facts.key),
            request: lineage()
                .filter(|node| node.level != Level::Call)
                .filter_map(|node| node.facts.request.as_ref())
                .last(),
            is_unseen: false,
            is_pending: lineage().any(|node| node.outcome == Some(Outcome::Pending)),
        }
    }

    fn proof(&self, id: usize, teller: &Node<'_>, cause: Cause) -> Option<Proof> {
        let leaf = &self.forest[id];
        let is_about_one_request = match teller.level {
            Level::Call => leaf.level == Level::Request && std::ptr::eq(leaf.writer, teller.writer),
            _ => !teller.is_loose,
        };
        let is_shown = is_about_one_request || cause.stopped_before_handler() || self.kind == Kind::Read;
        let calls = || self.forest.lineage(id).filter(|node| node.level == Level::Call);
        let took = calls().find_map(Node::took).or_else(|| teller.end?.since(calls().last()?.start?));
        let is_quick =
            took.is_some_and(|took| took <= if cause == Cause::ConnectTimedOut { SINGLE_CONNECT } else { SINGLE_TRY });
        let may_assume = is_quick && !self.court.inquiry.strict;
        (cause.did_not_run() && (is_shown || may_assume)).then_some(Proof { cause, assumes_single_try: !is_shown })
    }

    /// A success outranks whatever was seen further in.
    fn credit_success(&self, id: usize, tries: &mut Vec<Try<'a>>) {
        let node = &self.forest[id];
        if !tries.iter().any(Try::succeeded) {
            match tries.iter().rposition(|one| one.ending == Ending::Open(None)) {
                Some(at) => tries[at] = self.leaf(tries[at].leaf, node),
                None => tries.push(self.leaf(id, node)),
            }
        }
        let is_named = |receipt: &str| tries.iter().any(|one| one.receipt.as_deref() == Some(receipt));
        if !node.facts.receipts.iter().any(|receipt| is_named(&receipt.value)) {
            let is_this_write = |one: &&mut Try<'_>| one.succeeded() && one.receipt.is_none();
            let is_several_writes = tries.windows(2).any(|pair| is_another_write(pair[0].request, pair[1].request));
            let unnamed = if is_several_writes {
                tries.iter_mut().find(is_this_write)
            } else {
                tries.iter_mut().rfind(is_this_write)
            };
            unnamed.into_iter().for_each(|one| one.receipt = node.facts.receipt().map(str::to_owned));
        }
    }

    /// Every try that is seen was refused. That covers the call only if nothing points to one more.
    fn check_whole_call(&self, id: usize, teller: &'a Node<'a>, tries: &mut Vec<Try<'a>>) {
        let node = &self.forest[id];
        if node.level != Level::Call {
            return;
        }
        let inner = || self.forest.nodes(id).skip(1);
        let inner_call_ended = inner().any(|inner| inner.level == Level::Call && inner.cause().is_some());
        let is_relayed = |cause: Cause| {
            inner().any(|inner| {
                inner.cause() == Some(cause)
                    || (cause == Cause::TimedOut
                        && inner.cause() == Some(Cause::ConnectTimedOut)
                        && std::ptr::eq(inner.writer, node.writer))
            })
        };
        let is_closed = match node.cause() {
            _ if inner_call_ended => true,
            Some(cause) if cause.did_not_run() || cause.is_vague() => true,
            Some(cause) => {
                is_relayed(cause)
                    || (node.facts.status.is_some() && inner().any(|inner| inner.facts.status == node.facts.status))
            }
            None => {
                node.outcome.is_some()
                    || teller.outcome.is_some()
                    || (node.writer.hop != Hop::Client && !node.writer.ends_calls)
            }
        };
        let Some(last) = tries.last_mut() else { return };
        let explains_the_wait =
            node.end.is_some_and(|end| last.line.follows(end) == Some(true)) && !self.forest[last.leaf].is_loose;
        if let (false, true, Ending::DidNotRun(proof)) =
            (is_closed, explains_the_wait && !self.court.inquiry.strict, &mut last.ending)
        {
            proof.assumes_single_try = true;
        } else if !is_closed || self.has_silent_gap(id) {
            tries.push(Try { ending: Ending::Open(node.cause()), ..self.unseen(id, node.last()) });
        }
    }

    /// Many HTTP clients log answers and not timeouts, so a long silence before the first line may be a try.
    fn has_silent_gap(&self, id: usize) -> bool {
        let first = self
            .forest
            .sure_children(id)
            .next()
            .map(|child| &self.forest[child])
            .filter(|child| child.level != Level::Call);
        let Some((call, first)) = self.forest[id].began().zip(first) else { return false };
        let is_past = |time: crate::correlate::Time, limit| {
            time.is_own() && time.frame == call.frame && time.at - call.at > limit
        };
        match first.began() {
            Some(began) => is_past(began, SINGLE_TRY),
            None => {
                first.cause() != Some(Cause::ConnectTimedOut)
                    && first.first().time.is_some_and(|ended| is_past(ended, SINGLE_CONNECT))
            }
        }
    }

    fn unseen(&self, leaf: usize, line: &'a Sighting<'a>) -> Try<'a> {
        let (ending, key_sent) = (Ending::Open(None), &Key::NotShown);
        Try {
            ending,
            leaf,
            line,
            stage: 0,
            receipt: None,
            key: None,
            key_sent,
            request: None,
            is_unseen: true,
            is_pending: false,
        }
    }

    fn number_stages(&self, tries: &mut [Try<'a>]) {
        let sent = |one: &Try<'a>| {
            self.forest.lineage(one.leaf).filter(|node| node.level == Level::Request).last().map(|node| &node.facts)
        };
        let mut done: Option<(Option<&Request>, Option<&Facts>)> = None;
        let mut stage = 0;
        for one in tries {
            let differs = |(request, facts): (Option<&Request>, Option<&Facts>)| {
                is_another_write(request, one.request)
                    || facts.zip(sent(one)).is_some_and(|(one, other)| one.arguments_differ(other))
            };
            if done.is_some_and(differs) {
                (stage, done) = (stage + 1, None);
            }
            one.stage = stage;
            done = done.or(one.succeeded().then(|| (one.request, sent(one))));
        }
    }

    /// "Attempt 2" proves an attempt 1.
    fn add_numbered(&self, tries: &mut Vec<Try<'a>>) {
        let from_zero = usize::from(self.nodes().any(|node| node.facts.attempt == Some(0)));
        let seen = |&root: &usize| self.forest[root].start.map_or(tries.len(), |_| self.action.roots.len());
        let numbered =
            self.action.roots.iter().flat_map(|root| self.forest.tree(*root).into_iter().map(move |id| (root, id)));
        let shortfalls = numbered.filter_map(|(root, id)| {
            let node = &self.forest[id];
            let is_outermost = id == *root
                && node.start.is_some_and(|start| start.facts().attempt.is_some())
                && node.writer.hop == Hop::Client;
            let number = if is_outermost { node.first().facts().attempt? } else { node.facts.attempt? };
            Some(((number + from_zero).checked_sub(if is_outermost { seen(root) } else { tries.len() })?, id))
        });
        if let Some((missing, id)) = shortfalls.max() {
            tries.splice(0..0, vec![self.unseen(id, self.forest[id].first()); missing.min(MOST_UNSEEN)]);
        }
    }

    /// "Will retry" proves a further attempt.
    fn add_announced(&self, tries: &mut Vec<Try<'a>>) {
        let announced = self
            .action
            .roots
            .iter()
            .flat_map(|&root| self.forest.tree(root))
            .flat_map(|id| self.forest[id].announcements.iter().map(move |&line| (id, line)));
        let mut last_by_writer: Vec<(usize, &Sighting<'_>)> = announced.collect();
        let count = last_by_writer.len();
        last_by_writer.sort_by_key(|(_, line)| std::cmp::Reverse(line.order));
        last_by_writer.dedup_by_key(|(_, line)| line.writer);
        for (id, announcement) in last_by_writer {
            let is_after =
                |line: &Sighting<'_>| line.follows(announcement) == Some(true) && !line.shares_line(announcement);
            let is_further = |node: &Node<'_>| {
                let is_new = !std::ptr::eq(node, &self.forest[id]) && node.start.is_some_and(is_after);
                is_new
                    || node.end.is_some_and(|end| {
                        end.writer == announcement.writer && is_after(end) && !node.cause().is_some_and(Cause::is_vague)
                    })
            };
            // A retry within a request that is answered only once: the first try's end is not shown.
            let is_within = self.forest[id].outcome.is_none() && self.forest[id].level == Level::Request
                || self.forest[id].end.is_some_and(is_after);
            let failed_before = self.nodes().any(|node| {
                node.cause().is_some() && !is_after(node.last()) && node.last().follows(announcement).is_some()
            });
            if tries.len() <= count && is_within && !failed_before {
                let key = tries.first().and_then(|one| one.key).filter(|_| self.forest[id].level == Level::Request);
                tries.insert(0, Try { key, ..self.unseen(id, announcement) });
            } else if tries.len() <= count && !self.nodes().any(is_further) {
                tries.push(self.unseen(id, announcement));
            }
        }
    }
}

fn is_another_write(one: Option<&Request>, other: Option<&Request>) -> bool {
    one.zip(other).is_some_and(|(one, other)| {
        !one.may_be(other)
            || (one.path != other.path
                && !one.path.ends_with(&other.path)
                && !other.path.ends_with(&one.path)
                && one.method.is_some()
                && other.method.is_some())
    })
}
