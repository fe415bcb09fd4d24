//! The calls that write, by time, so that a line finds those that could have caused it.

use crate::base::time::Span;
use crate::correlate::group::action::{Action, Owners};
use crate::correlate::group::trees::Trees;
use crate::correlate::timeline::{Time, TimedEvent};
use crate::correlate::tree::{Level, Node};
use crate::model::event::Facts;
use crate::model::limits::{AFTERMATH, NEIGHBOURS, TOLERATED_SKEW};

pub(super) struct Writes<'w, 'a> {
    /// The roots of all actions that write, in the order of their starts.
    pub calls: Vec<&'w Node<'a>>,
    pub actions: &'w [Action],
    pub owners: &'w Owners,
    pub trees: Trees<'w, 'a>,
}

impl<'w, 'a> Writes<'w, 'a> {
    pub fn of(actions: &'w [Action], owners: &'w Owners, trees: Trees<'w, 'a>) -> Self {
        let writes = actions.iter().filter(|action| !trees.reads(&action.facts));
        let mut calls: Vec<_> = writes.flat_map(|action| &action.roots).map(|&root| &trees.forest[root]).collect();
        calls.sort_by_key(|call| call.moment());
        Self { calls, actions, owners, trees }
    }

    pub(super) fn near(&self, node: &Node<'_>) -> impl Iterator<Item = &'w Node<'a>> {
        let here = self.calls.partition_point(|call| call.moment() <= node.moment());
        self.calls[here.saturating_sub(NEIGHBOURS)..self.calls.len().min(here + NEIGHBOURS)].iter().copied()
    }

    pub(super) fn intent(&self, call: &Node<'_>) -> &'w Facts {
        &self.actions[self.owners[&call.id]].facts
    }

    /// It is a record of what the call asked for or, where no line says that, of its tool's kind. Or it is like the
    /// one that the call made.
    pub(super) fn is_like_record(&self, record: &Node<'_>, call: &Node<'_>) -> bool {
        let is_like = |made: &Node<'_>| made.level == Level::Record && record.facts.arguments_match(&made.facts);
        let intent = self.intent(call);
        let is_its_kind =
            |(tool, noun): (&String, &String)| self.trees.tools.vocabulary.makes(tool, noun) == Some(true);
        let may_be_asked_for = match intent.states_intent() {
            true => record.facts.arguments_match(intent),
            false => {
                call.start.is_none() && intent.tool.as_ref().zip(record.facts.noun.as_ref()).is_some_and(is_its_kind)
            }
        };
        record.level == Level::Record
            && record.facts.fits_intent(intent)
            && (may_be_asked_for || self.trees.forest.nodes(call.id).any(is_like))
    }
}

pub(super) fn is_after(later: &Node<'_>, earlier: &TimedEvent<'_>) -> bool {
    later.last().since(earlier) > Some(Span::ZERO)
}

/// The call was under way when the line was written, or had lasted long enough to give up a try that ended only then.
pub(super) fn has_room_for(call: &Node<'_>, line: &Node<'_>) -> bool {
    let was_slow = call.end.is_none() || call.took() > Some(TOLERATED_SKEW);
    let times = line.last().time.filter(Time::is_own).zip(call.earliest().filter(Time::is_own));
    times.is_some_and(|(written, began)| written.at + written.precision > began.at)
        && (is_after(call, line.last()) || (was_slow && line.last().since(call.last()) <= Some(AFTERMATH)))
}
