//! What the supplier said it holds, whether in the logs, live or through a person, and what that settles.

use foldhash::HashMap;

use super::{ActionView, Attempt, Ending, Kinds};
use crate::base::text::words;
use crate::base::time::Span;
use crate::correlate::{Action, Forest, Level, Node, Time, TimedEvent};
use crate::model::codes::{Kind, LookupOrigin, LookupOutcome};
use crate::model::event::{Facts, Named};
use crate::model::query::{Holdings, Item, Reply};
use crate::parse::NamePart;

const DEFAULT_SETTLE: Span = Span::minutes(2);
/// Only the latest lookups of one reference are weighed.
const MOST_LOOKUPS: usize = 64;

pub struct Lookup<'a> {
    pub origin: LookupOrigin,
    pub outcome: LookupOutcome,
    pub began: Option<Time>,
    /// Its first line in the logs, and the one that gives its result.
    pub start: Option<&'a TimedEvent<'a>>,
    pub line: Option<&'a TimedEvent<'a>>,
    /// The records that carry our reference.
    pub items: Vec<Facts>,
    pub receipts: Vec<String>,
    /// Why it failed or fell short.
    pub fault: Option<String>,
    pub is_conclusive: bool,
    /// The time between the last attempt and the lookup cannot be worked out.
    pub is_untimed: bool,
    /// No attempt began after it.
    pub is_current: bool,
}

/// The reads in the logs, by each value that they asked for.
pub struct Index(HashMap<String, Vec<usize>>);

impl Index {
    pub fn of(forest: &Forest<'_>, actions: &[Action], kinds: &Kinds<'_>) -> Self {
        let mut reads: HashMap<String, Vec<usize>> = HashMap::default();
        for action in actions {
            let is_read = action.facts.tool.as_deref().is_some_and(|tool| kinds.is_presumed_read(tool));
            let is_get = |id: usize| forest[id].level != Level::Call && forest[id].facts.writes() == Some(false);
            let is_outermost = |&id: &usize| match forest[id].parent {
                None => is_read || is_get(id),
                Some(parent) => !is_read && is_get(id) && forest[parent].level == Level::Call,
            };
            for id in action.roots.iter().flat_map(|&root| forest.tree(root)).filter(is_outermost) {
                let mut asked: Vec<&str> = forest.nodes(id).flat_map(|node| asked_for(&node.facts)).collect();
                asked.sort_unstable();
                asked.dedup();
                asked.into_iter().for_each(|value| reads.entry(value.to_owned()).or_default().push(id));
            }
        }
        Self(reads)
    }
}

fn asked_for(facts: &Facts) -> impl Iterator<Item = &str> {
    let in_path = facts.request.iter().filter_map(|request| request.path.rsplit('/').next());
    let named = facts.our_ref.iter().chain(&facts.arguments).map(|field| field.value.as_str());
    named.chain(facts.key.value()).chain(in_path)
}

pub fn settle(view: &ActionView<'_, '_>) -> Span {
    view.settings.settle.unwrap_or(DEFAULT_SETTLE)
}

/// The action's lookups, oldest first. Tries that they settle are marked in `tries`.
pub fn apply<'a>(view: &ActionView<'_, 'a>, id: &str, tries: &mut [Attempt<'a>]) -> Vec<Lookup<'a>> {
    if view.kind == Kind::Read {
        return vec![];
    }
    let mut ours: Vec<&str> =
        view.action.facts.reference().into_iter().chain(tries.iter().filter_map(|one| one.key)).collect();
    ours.dedup();
    let reads = ours.iter().filter_map(|&value| Some((value, view.context.lookups.0.get(value)?)));
    let mut reads: Vec<(&str, usize)> =
        reads.flat_map(|(value, reads)| reads.iter().rev().take(MOST_LOOKUPS).map(move |&id| (value, id))).collect();
    reads.sort_by_key(|&(_, id)| (view.forest[id].first().moment(), view.forest[id].first().order));
    reads.dedup_by_key(|&mut (_, id)| id);
    let is_after_the_write =
        |&(_, id): &(&str, usize)| view.forest[id].last().follows(view.first_line()) != Some(false);
    let in_logs = reads.into_iter().filter(is_after_the_write).filter_map(|(value, id)| view.in_logs(id, value));
    let replies = view.context.replies.get(id).into_iter().flatten().map(|reply| from_reply(reply, view, tries));
    let mut lookups: Vec<Lookup<'a>> = in_logs.chain(replies).collect();
    for lookup in &mut lookups {
        view.weigh(lookup, tries);
    }
    lookups
}

fn from_reply<'a>(reply: &Reply, view: &ActionView<'_, 'a>, tries: &[Attempt<'a>]) -> Lookup<'a> {
    let (items, outcome, fault) = match &reply.holdings {
        Holdings::Complete(items) => {
            (items, if items.is_empty() { LookupOutcome::Empty } else { LookupOutcome::Found }, None)
        }
        Holdings::Partial(items, reason) => (items, LookupOutcome::Partial, Some(reason.clone())),
        Holdings::CouldNotLook(items, reason) => (items, LookupOutcome::CouldNotLook, Some(reason.clone())),
    };
    let facts = |item: &Item| Facts {
        receipts: item.receipt.iter().map(|value| Named { name: "id".to_owned(), value: value.clone() }).collect(),
        arguments: item.fields.iter().map(|(name, value)| Named { name: name.clone(), value: value.clone() }).collect(),
        ..Facts::default()
    };
    let undated = (reply.began.is_none() && tries.len() > 1).then(|| "it does not say when; add @TIME".to_owned());
    let (began, fault) = (reply.began.unwrap_or(view.inputs.query.now), fault.or(undated));
    Lookup::new(reply.origin, outcome, Some(Time::utc(began)), items.iter().map(facts).collect(), fault)
}

impl Lookup<'_> {
    fn new(
        origin: LookupOrigin,
        outcome: LookupOutcome,
        began: Option<Time>,
        mut items: Vec<Facts>,
        fault: Option<String>,
    ) -> Self {
        let mut receipts = indexmap::IndexSet::new();
        items.retain(|item| item.receipt().is_none_or(|receipt| receipts.insert(receipt.to_owned())));
        let receipts = receipts.into_iter().collect();
        Self {
            origin,
            outcome,
            began,
            start: None,
            line: None,
            items,
            receipts,
            fault,
            is_conclusive: false,
            is_untimed: false,
            is_current: true,
        }
    }
}

impl<'a> ActionView<'_, 'a> {
    /// `None` if the read searched another kind of record, or its result is not shown.
    fn in_logs(&self, id: usize, asked: &str) -> Option<Lookup<'a>> {
        let (read, nodes) = (&self.forest[id], || self.forest.nodes(id).filter(|node| !node.is_implied));
        if !self.is_searched(&self.forest.identity(id)) {
            return None;
        }
        let innermost = nodes().filter(|node| node.outcome.is_some()).last();
        let answers = || nodes().filter(|node| node.succeeded());
        // One hop may have cut off the reply that another gives in full.
        let lists_ours =
            |node: &&Node<'_>| node.facts.body.iter().flat_map(|body| &body.items).any(|item| item.carries(asked));
        let answer = answers()
            .find(lists_ours)
            .or_else(|| answers().find(|node| node.facts.body.is_some() || node.facts.receipt().is_some()));
        let listed = answer.map(|answer| match answer.facts.body.as_ref().filter(|body| !body.items.is_empty()) {
            Some(body) => body.items.clone(),
            None if answer.facts.receipt().is_some() && !answer.found_nothing() && answer.facts.carries(asked) => {
                vec![Facts { arguments: vec![], ..answer.facts.clone() }]
            }
            None => vec![],
        });
        let listed = listed.unwrap_or_default();
        let items: Vec<Facts> = listed
            .iter()
            .filter(|item| item.carries(asked) || item.receipts.iter().any(|field| field.value == asked))
            .cloned()
            .collect();
        let is_cut = nodes().filter_map(|node| node.facts.body.as_ref()).any(|body| body.more_pages || body.partial);
        let supplier_answered = nodes().any(|node| node.level != Level::Call && node.succeeded());
        let failure = innermost
            .filter(|node| node.cause().is_some())
            .or(Some(read).filter(|read| read.cause().is_some() && answer.is_none()));
        let (outcome, fault) = match (failure.and_then(Node::cause), items.is_empty()) {
            (Some(cause), true) => (LookupOutcome::CouldNotLook, Some(format!("it {}", cause.phrase()))),
            (_, true) if !listed.is_empty() => {
                (LookupOutcome::CouldNotLook, Some("no record in the reply carries our reference".to_owned()))
            }
            _ if is_cut => (LookupOutcome::Partial, Some("not every page was read".to_owned())),
            (_, false) => (LookupOutcome::Found, None),
            _ if !nodes().any(Node::found_nothing) => return None,
            _ if !supplier_answered => {
                (LookupOutcome::Empty, Some("no line shows that the supplier itself answered".to_owned()))
            }
            _ => (LookupOutcome::Empty, None),
        };
        let line = Some(failure.or(answer).unwrap_or(read).last());
        Some(Lookup {
            start: Some(read.first()),
            line,
            ..Lookup::new(LookupOrigin::Logs, outcome, nodes().find_map(|node| node.earliest()), items, fault)
        })
    }

    /// Whether the read searched the kind of record that this write makes.
    fn is_searched(&self, read: &Facts) -> bool {
        let endpoint = |facts: &Facts| facts.request.as_ref()?.endpoint();
        let written =
            self.nodes().filter(|node| node.facts.writes() != Some(false)).find_map(|node| endpoint(&node.facts));
        // A record that is changed or removed was there before, so neither finding it nor missing it says anything.
        let is_change = self
            .nodes()
            .filter_map(|node| node.facts.request.as_ref()?.method.as_deref())
            .any(|method| matches!(method, "DELETE" | "PATCH"));
        let verb = self.action.facts.tool.as_deref().map(words).and_then(|words| words.into_iter().next());
        if is_change
            || (verb.is_some_and(|verb| self.inputs.vocabulary.is(&verb, NamePart::ChangingVerb))
                && (written.is_none() || self.writes_to_one_record()))
        {
            return false;
        }
        let searched_path = read.request.as_ref().map(|request| request.path.to_lowercase());
        if written
            .as_ref()
            .zip(searched_path)
            .is_some_and(|(written, path)| path.split('/').any(|part| crate::base::text::singular(part) == *written))
        {
            return true;
        }
        let makers = self.action.facts.tool.iter().cloned().chain(written);
        let searched: Vec<String> = endpoint(read).into_iter().chain(read.tool.clone()).collect();
        makers
            .into_iter()
            .any(|maker| searched.iter().any(|noun| self.inputs.vocabulary.makes(&maker, noun) == Some(true)))
    }

    /// The path holds an id, or goes on after the name of a collection.
    fn writes_to_one_record(&self) -> bool {
        let mut paths = self
            .nodes()
            .filter(|node| node.facts.writes() == Some(true))
            .filter_map(|node| node.facts.request.as_ref());
        let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
        let is_id = |part: &str| part.contains(|letter: char| letter.is_ascii_digit()) && !is_version(part);
        let is_collection = |part: &str| self.inputs.vocabulary.is_record(part);
        paths.any(|request| {
            let parts = || request.path.trim_end_matches('/').rsplit('/');
            parts().any(is_id) || parts().nth(1).is_some_and(is_collection)
        })
    }

    /// Rules out the tries that a conclusive lookup shows to have left nothing.
    fn weigh(&self, lookup: &mut Lookup<'a>, tries: &mut [Attempt<'a>]) {
        let is_before = |one: &Attempt<'a>| {
            let mut starts = self
                .forest
                .lineage(one.leaf)
                .filter(|node| node.facts.writes() != Some(false))
                .filter_map(|node| node.start);
            lookup.start.is_none_or(|line| starts.next().unwrap_or(one.line).follows(line) != Some(true))
        };
        let before = tries.iter().take_while(|one| is_before(one)).count();
        lookup.is_current = before == tries.len();
        let covered = &mut tries[..before];
        let last_seen =
            covered.iter().filter(|one| one.refusal().is_none() || lookup.is_current).map(|one| self.last_seen(one));
        let waits: Option<Vec<Span>> = last_seen.map(|seen| lookup.began?.at_least_since(seen?)).collect();
        lookup.is_untimed = waits.is_none();
        let has_waited = waits.is_some_and(|waits| waits.iter().all(|&wait| wait >= settle(self)));
        let known: Vec<&Attempt<'_>> =
            covered.iter().filter(|one| one.stage == 0 && one.ending == Ending::Succeeded).collect();
        let shows = |one: &&Attempt<'_>| {
            one.receipt.as_ref().is_none_or(|receipt| {
                lookup
                    .items
                    .iter()
                    .any(|item| item.receipts.is_empty() || item.receipts.iter().any(|field| field.value == *receipt))
            })
        };
        let sees_all = known.iter().all(shows) && (known.is_empty() || !lookup.items.is_empty());
        let may_rely = self.settings.settle.is_some() || !self.inputs.query.strict;
        let is_pending = covered.iter().any(|one| one.is_pending && one.is_open()) && lookup.items.is_empty();
        lookup.is_conclusive = lookup.fault.is_none() && has_waited && sees_all && may_rely && !is_pending;
        if lookup.fault.is_none() && has_waited && !lookup.is_conclusive {
            let reasons = [
                (is_pending, "an accepted write may finish at any time"),
                (!sees_all, "it lacks a record that is known to exist"),
            ];
            let reason = reasons
                .into_iter()
                .find(|(applies, _)| *applies)
                .map_or("--strict needs `settle` in the config", |(_, reason)| reason);
            lookup.fault = Some(reason.to_owned());
        }
        if lookup.is_conclusive {
            let named: foldhash::HashSet<_> = known.iter().map(|one| one.receipt.as_deref().ok_or(one.leaf)).collect();
            let unexplained = lookup.items.len().saturating_sub(named.len());
            let open = covered.iter_mut().filter(|one| one.is_open() && one.stage == 0);
            open.skip(unexplained).filter(|one| !one.is_pending).for_each(|one| one.ending = Ending::RuledOut);
        }
    }

    /// The last line about a try, at any hop. A lookup within its call is not about it.
    pub(super) fn last_seen(&self, one: &Attempt<'a>) -> Option<Time> {
        let is_sole = |node: &&Node<'_>| std::ptr::eq(*node, &self.forest[one.leaf]) || node.children.len() < 2;
        let lines = self.forest.lineage(one.leaf).take_while(is_sole).flat_map(|node| &node.lines).chain([&one.line]);
        lines.filter_map(|line| line.time).max_by_key(|time| (time.is_own(), time.at))
    }
}
