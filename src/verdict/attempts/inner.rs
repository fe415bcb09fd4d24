//! A node goes in; those of its children that are tries of it come out.

use crate::correlate::{Level, Node, NodeId};
use crate::model::codes::{Hop, Kind};
use crate::model::event::Cause;
use crate::verdict::view::ActionView;

impl ActionView<'_, '_> {
    /// A write's own lookups are not tries of it.
    pub(super) fn inner_tries(&self, id: NodeId) -> Vec<NodeId> {
        let node = &self.forest[id];
        let is_lookup = |child: &Node<'_>| {
            self.kind == Kind::Write
                && node.level == Level::Call
                && child.level != Level::Call
                && child.facts.writes() == Some(false)
        };
        let hides_failure = |child: &Node<'_>| child.is_implied && child.found_nothing();
        let mut children: Vec<NodeId> = self.forest.sure_children(id).collect();
        // A crash while handling an answer is no further try, nor is finding that the caller has gone.
        let answered = children.iter().copied().find(|&child| self.forest.nodes(child).any(Node::succeeded));
        let is_aftermath = |child: &Node<'_>| {
            let Some(answered) = answered.map(|id| &self.forest[id]) else { return false };
            // In a log that shows requests going out, what broke was no request if none is shown.
            let would_be_shown =
                [node, answered].iter().any(|it| it.level == Level::Request && it.writer.id == child.writer.id);
            let needs_no_request = |cause: Cause| match cause {
                Cause::BadReply | Cause::Cancelled => true,
                Cause::Broken => would_be_shown,
                _ => cause.is_vague() || cause.refused(),
            };
            child.is_loose
                && child.cause().is_some_and(needs_no_request)
                && child.first().follows(answered.first()) == Some(true)
        };
        let last = children.last().copied();
        children.retain(|&child| Some(child) == last || !self.leads_to_the_next(child, node));
        children.retain(|&child| {
            !is_aftermath(&self.forest[child]) && !is_lookup(&self.forest[child]) && !hides_failure(&self.forest[child])
        });
        children
    }

    /// A 307 or a 308 only says where to send the request. And one call's queries and its mutation share an RPC address,
    /// where nothing but a failure is a reason to send the same again.
    fn leads_to_the_next(&self, request: NodeId, call: &Node<'_>) -> bool {
        let parts = || self.forest.nodes(request);
        let is_calm = |node: &Node<'_>| {
            let is_odd = node.facts.answer_form.as_ref().is_some_and(|answer| answer.oddity.is_some());
            node.cause().is_none() && node.announcements.is_empty() && node.confirmed.is_none() && !is_odd
        };
        let has_status =
            |statuses: &[u16]| parts().any(|it| it.facts.status.is_some_and(|code| statuses.contains(&code)));
        let Node { facts, writer, .. } = &self.forest[request];
        let is_a_step = facts.request.as_ref().is_some_and(|it| it.is_rpc)
            && has_status(&[200])
            && writer.hop != Hop::Supplier
            && self.forest.lineage(call.id).any(|outer| outer.confirmed.is_some());
        parts().all(is_calm) && (has_status(&[307, 308]) || is_a_step)
    }
}
