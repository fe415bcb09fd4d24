//! Adds the attempts that a journal tells of, and that no log shows. Each may have run.

use foldhash::HashSet;

use super::attempt::Attempt;
use crate::base::time::Span;
use crate::correlate::Time;
use crate::model::limits::NOTE_TO_CALL;
use crate::verdict::view::ActionView;

impl<'a> ActionView<'_, 'a> {
    /// Each call in the logs accounts for one note at most. `attempts` stay in the order of time.
    pub(in crate::verdict) fn add_reissued(&self, id: &str, attempts: &mut Vec<Attempt<'a>>) {
        // The first call is the one that is being repeated.
        let mut accounted = HashSet::from_iter([self.action.roots[0]]);
        for reissue in self.inputs.query.reissues.iter().filter(|reissue| reissue.action == id) {
            let noted = Time::utc(reissue.at);
            let is_within = |began: Time| {
                // A log that gives whole seconds may date the call just before its note.
                began
                    .at_least_since(noted)
                    .is_some_and(|after| after > -began.precision.clamp(Span(1), Span::seconds(1)))
                    && noted.at_least_since(began).is_some_and(|before| before >= -NOTE_TO_CALL)
            };
            let mut calls = attempts.iter().filter(|one| !one.is_unseen).map(|one| self.forest.root(one.leaf));
            if calls.any(|call| self.forest[call].earliest().is_some_and(is_within) && accounted.insert(call)) {
                continue;
            }
            let is_later =
                |one: &Attempt<'_>| one.began.and_then(|began| began.at_least_since(noted)) > Some(Span::ZERO);
            let position = attempts.iter().position(is_later).unwrap_or(attempts.len());
            let root = self.action.roots[self.action.roots.len() - 1];
            let unseen = self.unseen(root, self.forest[root].last());
            attempts.insert(position, Attempt { began: Some(noted), is_noted: true, ..unseen });
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::base::time::Stamp;
    use crate::model::codes::Effect;
    use crate::model::query::Reissue;
    use crate::testing::{example, query};

    #[test]
    fn a_reissue_is_unknown_until_a_log_shows_it() {
        let shown = "06:00.0 calling tool create_order our_ref=REQ-881 call_id=d92a
            06:01.0 tool create_order succeeded order_id=PO-7711 call_id=d92a";
        for (later, effect) in [("", Effect::Unknown), (shown, Effect::Executed)] {
            let logs = format!(
                "agent.log
                00:00.0 calling tool create_order our_ref=REQ-881 call_id=c81f
                00:01.0 tool create_order failed status=429 call_id=c81f
                {later}"
            );
            let (files, mut query) = (example::read(&logs, "single_request = true"), query(false));
            let at = Stamp::parse("2026-05-04T10:05:00Z").and_then(Stamp::absolute).unwrap();
            query.reissues.push(Reissue { action: files.judge(&query).actions.remove(0).id, at });
            assert_eq!(files.judge(&query).actions[0].effect, effect);
        }
    }
}
