//! Gathers an action's lookups from every origin, and weighs each.

use foldhash::HashMap;

use super::exports::Exports;
use super::logged::Reads;
use super::lookup::Lookup;
use super::{replied, weigh};
use crate::correlate::Action;
use crate::model::codes::Kind;
use crate::model::query::Reply;
use crate::verdict::attempts::Attempt;
use crate::verdict::view::{ActionView, Inputs};

/// What is worked out once, from all actions together.
pub struct LookupIndex<'c, 'a> {
    reads: Reads,
    /// Of live lookups and of people, by the action's id.
    replies: HashMap<&'c str, Vec<&'c Reply>>,
    pub exports: Exports<'a>,
}

impl<'c, 'a> LookupIndex<'c, 'a> {
    pub fn of(inputs: &Inputs<'c, 'a>, actions: &[Action]) -> Self {
        let mut replies: HashMap<&str, Vec<&Reply>> = HashMap::default();
        inputs.query.replies.iter().for_each(|reply| replies.entry(&reply.action).or_default().push(reply));
        Self { replies, reads: Reads::of(inputs.forest, actions, inputs.kinds), exports: Exports::of(inputs, actions) }
    }
}

/// The action's lookups: the export, then the others, oldest first. Attempts that they rule out are marked.
pub fn apply<'a>(
    view: &ActionView<'_, 'a>,
    index: &LookupIndex<'_, 'a>,
    id: &str,
    attempts: &mut [Attempt<'a>],
) -> Vec<Lookup<'a>> {
    if view.kind == Kind::Read {
        return vec![];
    }
    let LookupIndex { reads, replies, exports } = index;
    let replies = replies.get(id).into_iter().flatten().map(|reply| replied::lookup(view, reply, attempts));
    let mut lookups: Vec<Lookup<'a>> =
        exports.lookup(view, attempts).into_iter().chain(reads.lookups(view, attempts)).chain(replies).collect();
    let most_found = lookups.iter().map(|lookup| lookup.items.len()).max().unwrap_or(0);
    lookups.iter_mut().for_each(|lookup| weigh::weigh(view, lookup, attempts, most_found));
    lookups
}
