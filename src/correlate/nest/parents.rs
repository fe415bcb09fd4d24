//! The innermost nodes so far, what is known of each, and an index to find the likely ones.

use foldhash::HashMap;

use crate::base::time::{Moment, Span};
use crate::correlate::{Forest, Level, Node, Time, Tools};
use crate::model::event::{Cause, Facts, Named, Outcome};

/// How many tips a node is compared with for each clue. It keeps a storm linear.
const REACH: usize = 24;

pub struct OpenParent {
    pub node: usize,
    pub root: usize,
    /// Its facts with its ancestors'.
    pub known: Facts,
    pub outcome: Option<Outcome>,
    pub from: Option<Time>,
    pub until: Option<Time>,
    /// Whether it is on behalf of a read, if anything says.
    pub reads: Option<bool>,
    /// A guess stands in for it, and takes the lines that share nothing with it.
    pub has_stand_in: bool,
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
        let is_orphan = |open: &Self| open.is_echoed && forest[open.root].start.is_none();
        let say_as_much = self.is_echoed == other.is_echoed || !(is_orphan(self) || is_orphan(other));
        let take_turns = !(one.overlaps(another) && another.overlaps(one));
        let is_numbered = mine.attempt.unwrap_or(1) != theirs.attempt.unwrap_or(1);
        if mine.parties_differ(theirs) {
            return self.root == other.root;
        }
        self.root == other.root
            || (mine.shares_reference_or_key(theirs) && !mine.tools_differ(theirs))
            || (mine.tool == theirs.tool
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

/// The nearest node, from `id` outwards, that tells how this try ended. An earlier sibling ended on its own.
pub fn answered<'f, 'a>(forest: &'f Forest<'a>, id: usize) -> Option<&'f Node<'a>> {
    let node = &forest[id];
    let outer = || answered(forest, node.parent.filter(|&parent| forest[parent].children.last() == Some(&id))?);
    match node.outcome {
        None => outer(),
        Some(Outcome::Unconfirmed) => outer().filter(|outer| outer.succeeded()).or(Some(node)),
        Some(Outcome::Unclear) if node.level == Level::Call => outer().or(Some(node)),
        Some(_) => Some(node),
    }
}

pub struct OpenParents {
    /// By the time at which they began.
    pub all: Vec<OpenParent>,
    unsettled: Vec<usize>,
    by_value: HashMap<String, Vec<usize>>,
    by_line: HashMap<usize, usize>,
}

fn values(facts: &Facts) -> impl Iterator<Item = &str> {
    let named = facts.ids.iter().chain(&facts.our_ref).chain(&facts.receipts).chain(facts.arguments.iter().take(6));
    named
        .map(|field| field.value.as_str())
        .chain(facts.key.value())
        .chain(facts.tags.iter().map(String::as_str))
        .chain(facts.trace.as_deref())
        .chain(facts.parent.as_deref())
}

fn line_address(node: &crate::correlate::TimedEvent<'_>) -> usize {
    std::sync::Arc::as_ptr(&node.event.line).addr()
}

impl OpenParents {
    pub fn of(forest: &Forest<'_>, nodes: impl Iterator<Item = usize>, tools: &Tools<'_>) -> Self {
        let mut all: Vec<OpenParent> = nodes.map(|id| open(forest, id, tools)).collect();
        all.sort_by_key(|open| (began(open), forest[open.root].first().order));
        let unsettled = (0..all.len()).filter(|&at| !all[at].is_concluded()).collect();
        let (mut by_value, mut by_line) = (HashMap::<String, Vec<usize>>::default(), HashMap::default());
        for (at, open) in all.iter().enumerate() {
            values(&open.known).for_each(|value| by_value.entry(value.to_owned()).or_default().push(at));
            // A call's line may be a request's as well, and a request's its answer's. No other line is shared.
            let own = &forest[open.node];
            let lines = forest
                .lineage(open.node)
                .filter(|node| std::ptr::eq(*node, own) || own.level == Level::Call)
                .flat_map(|node| &node.lines);
            by_line.extend(lines.map(|line| (line_address(line), at)));
        }
        Self { all, unsettled, by_value, by_line }
    }

    /// The tip that was read from the very line that the node was.
    pub fn on_same_line(&self, node: &Node<'_>) -> Option<usize> {
        self.by_line.get(&line_address(node.first())).copied()
    }

    /// The tips that share a value with the node. `share` is how far through its log the node stands.
    pub fn sharing(&self, node: &Node<'_>, share: f64) -> Vec<usize> {
        let here = self.position(node, share);
        let holders = values(&node.facts).filter_map(|value| self.by_value.get(value));
        holders.flat_map(|parents| around(parents, here)).copied().collect()
    }

    /// Whether this id was given to a call by another program than the node's.
    pub fn is_handed_down(&self, id: &Named, node: &Node<'_>, forest: &Forest<'_>) -> bool {
        let mut roots =
            self.by_value.get(&id.value).into_iter().flatten().take(REACH).map(|&at| &forest[self.all[at].root]);
        roots.any(|root| !std::ptr::eq(root.writer, node.writer) && root.facts.ids.contains(id))
    }

    /// The tips that began about when the node did.
    pub fn nearby(&self, node: &Node<'_>, share: f64) -> impl Iterator<Item = usize> {
        let here = self.position(node, share);
        (here.saturating_sub(3 * REACH)..self.all.len().min(here + REACH))
            .chain(around(&self.unsettled, here).iter().copied())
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

fn around(parents: &[usize], here: usize) -> &[usize] {
    let at = parents.partition_point(|&open| open < here);
    &parents[at.saturating_sub(REACH)..parents.len().min(at + REACH / 3)]
}

fn open(forest: &Forest<'_>, id: usize, tools: &Tools<'_>) -> OpenParent {
    let mut known = forest[id].facts.clone();
    known.body = None;
    let surely_within = forest.lineage(id).take_while(|node| node.rivals.is_empty()).count();
    for outer in forest.lineage(id).skip(1).take(surely_within) {
        known.adopt_identity(&outer.facts);
        known.rpc_id = known.rpc_id.take().or_else(|| outer.facts.rpc_id.clone());
        known.request = known.request.take().or_else(|| outer.facts.request.clone());
        known.attempt = known.attempt.or(outer.facts.attempt);
    }
    let (told, is_echoed) = (answered(forest, id), known.arguments.is_empty());
    if let Some(told) = told {
        let mut successes = forest.lineage(id).filter(|node| node.succeeded() && told.succeeded());
        let is_sole = |node: &&Node<'_>| {
            let has_failed = |&child: &usize| !forest.nodes(child).any(Node::succeeded);
            node.children.iter().rev().skip(1).take(REACH).all(has_failed)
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
        outcome: told.and_then(|told| told.outcome.clone()),
        from: forest.lineage(id).find_map(Node::began),
        until: forest.lineage(id).find_map(|node| node.end?.time),
        reads: by_request.map(|writes| !writes).or_else(by_tool),
        is_guess: forest.lineage(id).any(|node| !node.rivals.is_empty()),
        has_stand_in: !forest[id].children.is_empty() && forest.sure_children(id).next().is_none(),
        is_echoed,
        known,
    }
}
