//! The innermost nodes so far, what is known of each, and an index to find the likely ones.

use foldhash::HashMap;

use crate::base::id::id_type;
use crate::base::time::{Moment, Span};
use crate::correlate::timeline::Time;
use crate::correlate::tools::Tools;
use crate::correlate::tree::{Forest, Level, Link, Node, NodeId, Strength};
use crate::model::event::{Cause, Facts, LineId, Named, Outcome};
use crate::model::limits::{INDEXED_ARGUMENTS, NEIGHBOURS};

id_type! {
    /// A place among the open parents.
    pub struct ParentId;
}

pub struct OpenParent {
    pub node: NodeId,
    pub root: NodeId,
    pub position: ParentId,
    /// Its facts with its ancestors'.
    pub known: Facts,
    pub outcome: Option<Outcome>,
    pub from: Option<Time>,
    pub until: Option<Time>,
    /// Whether it is on behalf of a read, if anything says.
    pub reads: Option<bool>,
    /// It came back empty, and may be hiding a failure.
    pub was_empty: bool,
    /// A node hangs under it by a guess, and takes the lines that share nothing with it.
    pub has_guessed_child: bool,
    /// It may as well belong to another call.
    pub is_guess: bool,
    /// No line gives its arguments, so `known` has those that its answer repeats.
    pub is_echoed: bool,
}

impl OpenParent {
    /// Whether the two will be counted as tries of one action, so that a line proves the same under either.
    pub fn is_same_intent(&self, other: &Self, forest: &Forest<'_>) -> bool {
        let (mine, theirs) = (&self.known, &other.known);
        if self.node == other.node || self.is_guess || other.is_guess {
            return self.node == other.node;
        }
        let (one, another) = (&forest[self.root], &forest[other.root]);
        let are_equal = mine.arguments_match(theirs) && !self.is_echoed && !other.is_echoed;
        let lacks_start = |open: &Self| open.is_echoed && forest[open.root].start.is_none();
        let say_as_much = self.is_echoed == other.is_echoed || !(lacks_start(self) || lacks_start(other));
        let take_turns = !(one.overlaps(another) && another.overlaps(one));
        let is_numbered = mine.attempt.unwrap_or(1) != theirs.attempt.unwrap_or(1);
        // People do order twice.
        let are_two_orders = one.succeeded() && another.succeeded() && take_turns;
        if mine.parties_differ(theirs) {
            return self.root == other.root;
        }
        self.root == other.root
            || (mine.shares_reference_or_key(theirs) && !mine.tools_differ(theirs))
            || (mine.tool == theirs.tool
                && !are_two_orders
                && mine.fits_intent(theirs)
                && (are_equal || ((take_turns || is_numbered) && say_as_much)))
    }

    /// It got its answer, so nothing that it caused happened later.
    pub fn is_concluded(&self) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| {
            outcome.succeeded() || *outcome == Outcome::Unconfirmed || outcome.cause().is_some_and(Cause::did_not_run)
        })
    }
}

/// An open parent that a node could go under.
#[derive(Clone, Copy)]
pub struct Candidate<'p> {
    pub open: &'p OpenParent,
    pub strength: Strength,
    /// How far outside the parent's time the node lies.
    pub misfit: Span,
}

impl Candidate<'_> {
    pub fn link(&self) -> Link {
        Link { to: self.open.node, strength: self.strength }
    }

    pub fn is_on_time(&self) -> bool {
        self.misfit == Span::ZERO
    }
}

pub struct OpenParents {
    /// By the time at which they began.
    pub all: Vec<OpenParent>,
    unsettled: Vec<ParentId>,
    by_value: HashMap<String, Vec<ParentId>>,
    by_line: HashMap<LineId, ParentId>,
}

fn values(facts: &Facts) -> impl Iterator<Item = &str> {
    let named = facts
        .ids
        .iter()
        .chain(&facts.our_ref)
        .chain(&facts.receipts)
        .chain(facts.arguments.iter().take(INDEXED_ARGUMENTS));
    named
        .map(|field| field.value.as_str())
        .chain(facts.key.value())
        .chain(facts.tags.iter().map(String::as_str))
        .chain(facts.trace.as_deref())
        .chain(facts.parent.as_deref())
}

impl OpenParents {
    pub fn of(forest: &Forest<'_>, nodes: impl Iterator<Item = NodeId>, tools: &Tools<'_>) -> Self {
        let mut all: Vec<OpenParent> = nodes.map(|id| open(forest, id, tools)).collect();
        all.sort_by_key(|open| (began(open), forest[open.root].first().order));
        all.iter_mut().enumerate().for_each(|(at, open)| open.position = ParentId(at));
        let unsettled = all.iter().filter(|open| !open.is_concluded()).map(|open| open.position).collect();
        let (mut by_value, mut by_line) = (HashMap::<String, Vec<ParentId>>::default(), HashMap::default());
        for open in &all {
            let at = open.position;
            values(&open.known).for_each(|value| by_value.entry(value.to_owned()).or_default().push(at));
            // A call's line may be a request's as well, and a request's its answer's. No other line is shared.
            let own = &forest[open.node];
            let lines = forest
                .lineage(open.node)
                .filter(|node| node.id == own.id || own.level == Level::Call)
                .flat_map(|node| &node.lines);
            by_line.extend(lines.map(|line| (line.event.line_id(), at)));
        }
        Self { all, unsettled, by_value, by_line }
    }

    /// The parent that was read from the very line that the node was.
    pub fn on_same_line(&self, node: &Node<'_>) -> Option<&OpenParent> {
        self.by_line.get(&node.first().event.line_id()).map(|&at| &self.all[at])
    }

    /// The parents that share a value with the node. `share` is how far through its log the node stands.
    pub fn sharing(&self, node: &Node<'_>, share: f64) -> Vec<&OpenParent> {
        let here = self.position(node, share);
        let holders = values(&node.facts).filter_map(|value| self.by_value.get(value));
        self.each_once(holders.flat_map(|parents| around(parents, here)).copied())
    }

    /// Whether this id was given to a call by another program than the node's.
    pub fn is_handed_down(&self, id: &Named, node: &Node<'_>, forest: &Forest<'_>) -> bool {
        let mut roots =
            self.by_value.get(&id.value).into_iter().flatten().take(NEIGHBOURS).map(|&at| &forest[self.all[at].root]);
        roots.any(|root| root.writer.id != node.writer.id && root.facts.ids.contains(id))
    }

    /// The parents that began about when the node did, and those before it that are still unsettled.
    pub fn nearby(&self, node: &Node<'_>, share: f64) -> Vec<&OpenParent> {
        let here = self.position(node, share);
        let near = here.saturating_sub(2 * NEIGHBOURS)..self.all.len().min(here + NEIGHBOURS);
        self.each_once(near.map(ParentId).chain(around(&self.unsettled, here).iter().copied()))
    }

    fn each_once(&self, positions: impl Iterator<Item = ParentId>) -> Vec<&OpenParent> {
        let mut positions: Vec<ParentId> = positions.collect();
        positions.sort_unstable();
        positions.dedup();
        positions.into_iter().map(|at| &self.all[at]).collect()
    }

    fn position(&self, node: &Node<'_>, share: f64) -> usize {
        let time = node.earliest().filter(|_| self.all.last().is_some_and(|open| began(open).is_some()));
        match time {
            Some(time) => {
                self.all.partition_point(|open| began(open) <= Some(time.at + time.precision.min(Span::seconds(1))))
            }
            None => (self.all.len() as f64 * share) as usize,
        }
    }
}

fn began(open: &OpenParent) -> Option<Moment> {
    open.from.or(open.until).map(|time| time.at)
}

fn around(parents: &[ParentId], here: usize) -> &[ParentId] {
    let at = parents.partition_point(|&open| open.0 < here);
    &parents[at.saturating_sub(NEIGHBOURS)..parents.len().min(at + NEIGHBOURS / 4)]
}

fn open(forest: &Forest<'_>, id: NodeId, tools: &Tools<'_>) -> OpenParent {
    let mut known = forest[id].facts.clone();
    known.body = None;
    let surely_within = forest.lineage(id).take_while(|node| !node.parent.is_ambiguous()).count();
    for outer in forest.lineage(id).skip(1).take(surely_within) {
        known.adopt_identity(&outer.facts);
        known.rpc_id = known.rpc_id.take().or_else(|| outer.facts.rpc_id.clone());
        known.request = known.request.take().or_else(|| outer.facts.request.clone());
        known.attempt = known.attempt.or(outer.facts.attempt);
    }
    let (told, is_echoed) = (forest.outcome_source(id), known.arguments.is_empty());
    if let Some(told) = told {
        let mut successes = forest.lineage(id).filter(|node| node.succeeded() && told.succeeded());
        let is_sole = |node: &&Node<'_>| {
            let made_nothing = |&child: &NodeId| {
                forest[child].facts.writes() == Some(false) || !forest.nodes(child).any(Node::succeeded)
            };
            node.children.iter().rev().skip(1).take(NEIGHBOURS).all(made_nothing)
        };
        let receipts = successes
            .by_ref()
            .take_while(is_sole)
            .map(|node| &node.facts.receipts)
            .find(|receipts| !receipts.is_empty());
        known.receipts = receipts.unwrap_or(&told.facts.receipts).clone();
        known.status = told.facts.status;
        if is_echoed {
            let echo = forest.lineage(id).find_map(|node| node.facts.echo());
            known.arguments = echo.map(|echo| echo.arguments.clone()).unwrap_or_default();
        }
    }
    let by_request = forest.lineage(id).filter(|node| node.level != Level::Call).find_map(|node| node.facts.writes());
    let by_tool = || {
        let tool = known.tool.as_deref()?;
        Some((tools.is_read)(tool)).filter(|&is_read| is_read != (tools.may_write)(tool))
    };
    OpenParent {
        node: id,
        root: forest.root(id),
        position: ParentId(0),
        was_empty: forest.lineage(id).any(Node::found_nothing),
        outcome: told.and_then(|told| told.outcome.clone()),
        from: forest.lineage(id).find_map(Node::began),
        until: forest.lineage(id).find_map(|node| node.end?.time),
        reads: by_request.map(|writes| !writes).or_else(by_tool),
        is_guess: forest.lineage(id).any(|node| node.parent.is_ambiguous()),
        has_guessed_child: !forest[id].children.is_empty() && forest.is_leaf(id),
        is_echoed,
        known,
    }
}
