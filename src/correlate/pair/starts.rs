//! A start line goes in, and begins a call or joins one that has begun.

use super::calls::{Calls, rpc, values};
use crate::correlate::choose::keep_preferred;
use crate::correlate::timeline::TimedEvent;
use crate::correlate::tree::{Node, NodeId};
use crate::model::codes::Hop;
use crate::model::event::Outcome;
use crate::model::limits::{AT_ONCE, NEIGHBOURS, NEXT_STEP};

impl<'a> Calls<'a, '_> {
    pub fn start(&mut self, line: &'a TimedEvent<'a>) {
        let facts = line.facts();
        rpc(facts).inspect(|rpc| _ = self.asked_by_server.remove(rpc));
        let continues = |call: &Node<'_>| call.outcome == Some(Outcome::NeedsInput) && call.facts.fits_intent(facts);
        if let Some(&id) = self.all.iter().rev().take(NEIGHBOURS).find(|&&id| continues(&self.forest[id])) {
            let call = &mut self.forest[id];
            (call.outcome, call.end, call.facts.rpc_id, call.facts.duration) = (None, None, None, None);
            return self.add_line(id, line);
        }
        if facts.ends_earlier_calls {
            std::mem::take(&mut self.open)
                .into_iter()
                .for_each(|id| self.forest[id].outcome = Some(Outcome::Unconfirmed));
        }
        let mut begun: Vec<NodeId> = self.candidates(line, facts);
        begun.retain(|&id| self.repeats_its_start(&self.forest[id], line));
        keep_preferred(&mut begun, |&id| self.forest[id].facts.shares_reference_or_key(facts));
        keep_preferred(&mut begun, |&id| self.forest[id].facts.arguments_match(facts));
        keep_preferred(&mut begun, |&id| line.since(self.forest[id].first()).is_some_and(|gap| gap <= AT_ONCE));
        match if line.time.is_some() { begun.first() } else { begun.last() } {
            Some(&id) => self.add_line(id, line),
            None => self.add_call(line),
        }
    }

    fn repeats_its_start(&self, call: &Node<'_>, line: &TimedEvent<'_>) -> bool {
        let facts = line.facts();
        // "Call X forwarded POST /b", after "call X forwarded POST /a" under the same id, is the same call going on.
        let goes_on = call.facts.shares_id(facts) && facts.request.is_some() && call.facts.request.is_some();
        let is_soon = line.since(call.first()).is_none_or(|gap| gap <= NEXT_STEP) || call.facts.shares_id(facts);
        let is_renumbered = facts.attempt.is_some_and(|number| number > call.facts.attempt.unwrap_or(1));
        let is_announced = self.announced > Some(call.first().order);
        let is_open = call.outcome.is_none() || (line.time.is_none() && is_servers(line) && !is_servers(call.first()));
        let is_another = is_renumbered || is_announced || call.has_format(line) || call.facts.arguments_differ(facts);
        (goes_on && call.outcome.is_none()) || (is_open && is_soon && !is_another)
    }

    /// Where a writer has no plainer start line for a tool, a mention is the start.
    pub fn mention(&mut self, line: &'a TimedEvent<'a>) {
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
}

fn is_servers(line: &TimedEvent<'_>) -> bool {
    line.event.line.hop.by_layout.or(line.event.line.hop.by_wording) == Some(Hop::Server)
}

#[cfg(test)]
mod tests {
    use crate::correlate::examples::actions;

    #[test]
    fn two_loggers_tell_of_one_start_and_one_logger_of_two() {
        let start = "agent.log\n00:00.0 calling tool book_van day=4\n";
        assert_eq!(actions(&format!("{start}00:00.01 sending tools/call book_van day=4")), ["book_van unknown 1"]);
        assert_eq!(actions(&format!("{start}00:00.01 calling tool book_van day=4")), ["book_van unknown 2"]);
    }
}
