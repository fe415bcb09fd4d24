//! Gathers the trees into actions: the tries of one intended thing.

use foldhash::{HashMap, HashSet};

use super::{Forest, Level, Node, TimedEvent, Tools, fragments, misfiled, orphans, unconfirmed};
use crate::base::time::Span;
use crate::model::codes::Hop;
use crate::model::event::{Facts, Outcome, Request, Standing, State};

/// A like call this soon after a failure is its retry.
pub const RETRY_WINDOW: Span = Span::minutes(10);
/// How many actions a call is compared with for each clue. It keeps a storm linear.
const REACH: usize = 32;

#[derive(Clone, Debug)]
pub struct Action {
    /// In the order in which they began.
    pub roots: Vec<usize>,
    pub facts: Facts,
    /// Calls that may be its retries, or another action's.
    pub doubts: Vec<usize>,
    /// No tool call stands behind it: it counts as a lookup or if it went wrong, and is otherwise other traffic.
    pub is_bare: bool,
}

impl Action {
    pub fn absorb(&mut self, other: &Self) {
        self.roots.extend(&other.roots);
        self.doubts.extend(&other.doubts);
        self.facts.ids.clear();
        self.facts.adopt_identity(&other.facts);
        self.is_bare &= other.is_bare;
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Clue {
    Value(String),
    Tool(Option<String>),
}

pub fn into_actions<'a>(forest: &Forest<'a>, tools: &Tools<'_>, unplaced: &mut Vec<&'a TimedEvent<'a>>) -> Vec<Action> {
    let mut roots: Vec<usize> =
        (0..forest.len()).filter(|&id| forest[id].parent.is_none() && forest[id].rivals.is_empty()).collect();
    roots.sort_by_key(|&id| (forest[id].earliest().map(|time| time.at), forest[id].first().order));
    let any_call = roots.iter().any(|&id| forest[id].level == Level::Call);
    let tool_of = tools_by_intent(forest, &roots, tools);
    let mut grouping = Grouping { forest, tools, actions: vec![], by_clue: HashMap::default() };
    for root in roots {
        let (node, mut facts) = (&forest[root], forest.identity(root));
        if facts.tool.is_none() && node.level != Level::Call && facts.writes() != Some(false) {
            let endpoint = facts.request.as_ref().and_then(Request::endpoint);
            let fits =
                |tool: &&str| endpoint.as_ref().is_none_or(|made| tools.vocabulary.makes(tool, made) != Some(false));
            let tool = intents(&facts).find_map(|value| tool_of.get(value).copied()).filter(fits);
            facts.tool = tool.map(str::to_owned);
        }
        let is_bare = node.level != Level::Call && facts.tool.is_none();
        let is_traceable = facts.our_ref.is_some() || facts.key.value().is_some();
        let is_lookup = facts.writes() == Some(false) && !node.is_loose;
        // The supplier's refusal of a request that no call made says nothing of the tries around it.
        let is_stray_refusal = any_call && node.is_bare_refusal() && node.children.is_empty();
        if is_bare && !is_lookup && (is_stray_refusal || (!is_traceable && (any_call || node.is_loose))) {
            let is_ours = node.writer.hop != Hop::Supplier && !node.is_loose;
            let is_worrying = !any_call || is_ours || facts.writes() == Some(true);
            unplaced.extend(forest.nodes(root).find(|node| node.cause().is_some() && is_worrying).map(Node::last));
        } else {
            grouping.add(Action { roots: vec![root], facts, doubts: vec![], is_bare });
        }
    }
    let actions = std::mem::take(&mut grouping.actions);
    let mut actions: Vec<Action> = actions.into_iter().flat_map(|action| grouping.split_recurring(action)).collect();
    unconfirmed::cast_doubt(&mut actions, forest, tools);
    orphans::cast_doubt(&mut actions, forest, tools);
    fragments::cast_doubt(&mut actions, forest);
    misfiled::cast_doubt(&mut actions, forest);
    actions
}

fn intents(facts: &Facts) -> impl Iterator<Item = &str> {
    facts.reference().into_iter().chain(facts.key.value())
}

/// The first tool to write under each reference or key. A request that fits under none of its calls is still its try.
fn tools_by_intent<'f>(forest: &'f Forest<'_>, roots: &[usize], tools: &Tools<'_>) -> HashMap<&'f str, &'f str> {
    let mut found = HashMap::default();
    for call in roots.iter().map(|&root| &forest[root].facts) {
        let Some(tool) = call.tool.as_deref().filter(|tool| (tools.may_write)(tool)) else { continue };
        intents(call).for_each(|value| _ = found.entry(value).or_insert(tool));
    }
    found
}

struct Grouping<'g, 'a> {
    forest: &'g Forest<'a>,
    tools: &'g Tools<'g>,
    actions: Vec<Action>,
    by_clue: HashMap<Clue, Vec<usize>>,
}

impl Grouping<'_, '_> {
    fn add(&mut self, call: Action) {
        let facts = &call.facts;
        let arguments = facts.arguments.iter().take(6).map(|field| field.value.as_str());
        let values = intents(facts).chain(arguments);
        let clues: Vec<Clue> =
            values.map(|value| Clue::Value(value.to_owned())).chain([Clue::Tool(facts.tool.clone())]).collect();
        let known = clues.iter().filter_map(|clue| self.by_clue.get(clue));
        let mut earlier: Vec<usize> = known.flat_map(|actions| actions.iter().rev().take(REACH)).copied().collect();
        earlier.sort_unstable();
        earlier.dedup();
        earlier.retain(|&at| self.is_same_work(&self.actions[at].facts, facts));
        let mut named: Vec<usize> =
            earlier.iter().copied().filter(|&at| self.is_named_alike(&self.actions[at], &call)).collect();
        super::calls::keep_preferred(&mut named, |&at| !self.actions[at].facts.arguments_differ(facts));
        earlier.retain(|&at| self.is_repeat(&self.actions[at], &call));
        super::calls::keep_preferred(&mut earlier, |&at| self.actions[at].facts.arguments_match(facts));
        let fits_all =
            |at: usize| earlier.iter().all(|&other| self.actions[other].facts.fits_intent(&self.actions[at].facts));
        let joined = named.last().or(earlier.last().filter(|&&at| fits_all(at))).copied();
        match joined {
            Some(at) => self.actions[at].absorb(&call),
            None => {
                earlier.iter().for_each(|&at| self.actions[at].doubts.push(call.roots[0]));
                self.actions.push(call);
            }
        }
        let at = joined.unwrap_or(self.actions.len() - 1);
        clues.into_iter().for_each(|clue| self.by_clue.entry(clue).or_default().push(at));
    }

    fn is_same_work(&self, one: &Facts, other: &Facts) -> bool {
        let requests_agree = || !one.requests_differ(other) && self.reads(one) == self.reads(other);
        one.tool == other.tool
            && !one.references_differ(other)
            && !one.parties_differ(other)
            && (one.tool.is_some() || requests_agree())
    }

    fn reads(&self, facts: &Facts) -> bool {
        let by_request = facts.writes() == Some(false);
        facts.writes() != Some(true)
            && facts.key.value().is_none()
            && facts.tool.as_deref().map_or(by_request, |tool| !(self.tools.may_write)(tool))
    }

    /// How the caller saw a tree end. A writer that logs no end of its own speaks through what is under it.
    fn ending(&self, root: usize) -> Option<&Outcome> {
        let node = &self.forest[root];
        let inner = || self.ending(self.forest.sure_children(root).next_back()?);
        match &node.outcome {
            None if node.writer.hop != Hop::Client => inner(),
            Some(Outcome::Unconfirmed) => inner().or(node.outcome.as_ref()),
            Some(_) if node.found_nothing() => {
                let innermost = self.forest.nodes(root).filter(|node| !node.is_implied).last();
                innermost.filter(|inner| inner.cause().is_some()).unwrap_or(node).outcome.as_ref()
            }
            outcome => outcome.as_ref(),
        }
    }

    fn failed(&self, root: usize) -> bool {
        let is_void = |state: &State| matches!(state.standing, Standing::NeverTookEffect | Standing::Undone);
        let call = &self.forest[root].facts;
        self.ending(root).is_none_or(|outcome| !outcome.succeeded() && *outcome != Outcome::Unconfirmed)
            || (!self.reads(call) && call.state.as_ref().is_some_and(is_void))
    }

    /// People pay the rent under one reference each month. Failed attempts stay with the success that is near them.
    fn split_recurring(&self, action: Action) -> Vec<Action> {
        let forest = self.forest;
        let keys = |roots: &[usize]| -> HashSet<&str> {
            roots.iter().flat_map(|&root| forest.nodes(root)).filter_map(|node| node.facts.key.value()).collect()
        };
        let is_near = |&one: &usize, &next: &usize| {
            let gap = forest[next].earliest().zip(forest[one].last().time);
            gap.is_none_or(|(next, last)| next.at - last.at <= Span::DAY)
        };
        let is_success = |&root: &usize| forest[root].level == Level::Call && forest.nodes(root).any(Node::succeeded);
        let mut parts: Vec<Vec<usize>> = Vec::new();
        for day in action.roots.chunk_by(is_near) {
            let is_another = |earlier: &[usize]| {
                let is_done = |&root: &usize| is_success(&root) && !self.failed(root);
                earlier.iter().any(is_done) && day.iter().any(is_success) && keys(earlier).is_disjoint(&keys(day))
            };
            match parts.last_mut().filter(|earlier| !is_another(earlier)) {
                Some(earlier) => earlier.extend(day),
                None => parts.push(day.to_vec()),
            }
        }
        if parts.len() == 1 {
            return vec![action];
        }
        let part = |roots: Vec<usize>| {
            let mut facts = forest.identity(roots[0]);
            facts.tool.clone_from(&action.facts.tool);
            Action { roots, facts, ..action.clone() }
        };
        parts.into_iter().map(part).collect()
    }

    fn is_named_alike(&self, action: &Action, call: &Action) -> bool {
        let last = action.roots[action.roots.len() - 1];
        let shares_key = || {
            action
                .roots
                .iter()
                .rev()
                .take(REACH)
                .any(|&root| self.forest[root].facts.shares_reference_or_key(&call.facts))
        };
        if !action.facts.shares_reference_or_key(&call.facts) && !shares_key() {
            return false;
        }
        let is_another_part = action.facts.arguments_differ(&call.facts);
        let never_ran =
            |root: usize| self.ending(root).and_then(Outcome::cause).is_some_and(|cause| cause.did_not_run());
        match self.reads(&call.facts) {
            true => self.failed(last) && !is_another_part,
            // The key may have come from a line that showed no arguments, and was put here by time alone.
            false
                if is_another_part
                    && self.forest[last].facts.keys_differ(&call.facts)
                    && call.facts.our_ref.is_none() =>
            {
                false
            }
            false => {
                !is_another_part
                    || self.failed(last)
                    || (self.failed(call.roots[0])
                        && !never_ran(call.roots[0])
                        && !action.facts.keys_differ(&call.facts)
                        && call.facts.key.value().is_some())
            }
        }
    }

    /// Where no line shows the call, two of its requests in quick succession are still one call's.
    fn is_next_write(&self, action: &Action, call: &Action) -> bool {
        let (previous, next) = (&self.forest[action.roots[action.roots.len() - 1]], &self.forest[call.roots[0]]);

        let is_tied = previous.facts.shares_id(&next.facts)
            || next.first().since(previous.last()).is_none_or(|gap| gap <= Span::seconds(5));
        previous.level != Level::Call
            && next.level != Level::Call
            && call.facts.tool.is_some()
            && previous.facts.requests_differ(&next.facts)
            && is_tied
            && !previous.facts.ids_differ(&next.facts)
    }

    fn is_repeat(&self, action: &Action, call: &Action) -> bool {
        if self.is_next_write(action, call) {
            return true;
        } else if action.facts.arguments_differ(&call.facts) {
            return false;
        }
        let (last, next) = (action.roots[action.roots.len() - 1], &self.forest[call.roots[0]]);
        let previous = &self.forest[last];
        let is_equal = action.facts.arguments_match(&call.facts);
        let is_write = !self.reads(&call.facts);
        let is_soon_after = |root: usize| {
            let gap = next.earliest().zip(self.forest[root].last().time);
            gap.is_none_or(|(next, failed)| next.at - failed.at <= RETRY_WINDOW)
        };
        let overlaps = previous.overlaps(next);
        let is_numbered = next.facts.attempt.is_some_and(|number| number > previous.facts.attempt.unwrap_or(1));
        let is_one_client =
            std::ptr::eq(previous.writer, next.writer) && previous.facts.connection == next.facts.connection;
        let restarts_count = next.facts.attempt == Some(1) && previous.facts.attempt.is_some() && !is_equal;
        if overlaps {
            is_numbered || (is_equal && is_write && (is_one_client || self.failed(last)))
        } else if self.failed(last) {
            is_numbered || (is_soon_after(last) && !restarts_count)
        } else if self.ending(last) == Some(&Outcome::Unconfirmed) {
            is_numbered || (is_write && is_soon_after(last) && self.failed(call.roots[0]) && call.facts.tool.is_some())
        } else {
            let follows_failure =
                action.roots.iter().rev().take(REACH).any(|&root| self.failed(root) && is_soon_after(root));
            is_write && is_equal && (follows_failure || is_numbered)
        }
    }
}
