//! An action goes in; its class comes out, with the answers to the four questions. The first yes names the class.

use super::attempts::{Attempt, Ending};
use super::effect::Tally;
use super::read::{Fault, ReadResult};
use super::view::ActionView;
use crate::correlate::{Level, Node, NodeId, TimedEvent};
use crate::model::codes::{Class, Hop};
use crate::model::event::{Cause, Outcome};

/// Why a question has its answer. The last one asked is the yes.
pub struct Reason<'a> {
    pub because: String,
    pub line: Option<&'a TimedEvent<'a>>,
}

fn reason<'a>(because: impl Into<String>, line: impl Into<Option<&'a TimedEvent<'a>>>) -> Reason<'a> {
    Reason { because: because.into(), line: line.into() }
}

pub fn ask<'a>(
    view: &ActionView<'_, 'a>,
    tries: &[Attempt<'a>],
    tally: &Tally,
    read_result: Option<&ReadResult<'a>>,
) -> (Option<Class>, Vec<Reason<'a>>) {
    let answered = match read_result {
        Some(read_result) => read_result.fault.map(|(fault, line)| of_read(view, fault, line)),
        None => of_write(view, tries, tally),
    };
    answered.map_or((None, vec![]), |(class, reasons)| (Some(class), reasons))
}

fn of_write<'a>(view: &ActionView<'_, 'a>, tries: &[Attempt<'a>], tally: &Tally) -> Option<(Class, Vec<Reason<'a>>)> {
    if let Some(doubt) = uncertainty(view, tries, tally) {
        return Some((Class::UncertainAction, vec![doubt]));
    }
    if tally.most > 1 {
        let line = tries.iter().rfind(|one| one.succeeded()).map(|one| one.line);
        return Some((
            Class::PolicyConflict,
            vec![reason("the write was issued again after it had been sent once", line)],
        ));
    }
    if let Some(void) = tries.iter().find(|one| one.ending == Ending::Void) {
        return Some((Class::UncertainAction, vec![reason("an attempt made a record that does not stand", void.line)]));
    }
    let refused = tries.iter().rfind(|one| one.refusal().is_some())?;
    let (cause, line) = (refused.refusal()?, refused.line);
    let no_effect = if tally.least == 0 { "no attempt ran" } else { "the attempts that failed did not run" };
    let mut reasons = vec![reason(no_effect, line), reason("a write looks for no evidence", None)];
    Some((
        passing_or_lasting(view, !cause.is_permanent(), format!("the write {}", cause.phrase()), line, &mut reasons),
        reasons,
    ))
}

/// The yes to question 1, if a write's outcome was ever in doubt.
fn uncertainty<'a>(view: &ActionView<'_, 'a>, tries: &[Attempt<'a>], tally: &Tally) -> Option<Reason<'a>> {
    let may_have_run: foldhash::HashSet<NodeId> =
        tries.iter().filter(|one| one.refusal().is_none()).map(|one| view.forest.root(one.leaf)).collect();
    let is_write = |node: &&Node<'_>| node.level == Level::Call || node.facts.writes() != Some(false);
    let in_doubt = |root: NodeId| {
        let is_doubt = |node: &Node<'_>, cause: Cause| {
            let is_the_calls_end = node.level == Level::Call || !cause.did_not_run();
            let is_explained = node.level != Level::Call
                && tries.iter().any(|one| {
                    one.refusal().is_some() && view.forest.lineage(one.leaf).any(|outer| outer.id == node.id)
                });
            cause.gave_up() || (is_the_calls_end && !is_explained && may_have_run.contains(&root))
        };
        view.forest.nodes(root).filter(is_write).find_map(|node| {
            let cause = node.cause().filter(|&cause| is_doubt(node, cause))?;
            Some(reason(
                if cause == Cause::TimedOut {
                    "the write got no answer in time".to_owned()
                } else if cause.did_not_run() {
                    format!("a request {}, but that does not prove that nothing ran", cause.phrase())
                } else {
                    format!("the write {}", cause.phrase())
                },
                node.last(),
            ))
        })
    };
    let unanswered = || {
        let is_waiting = |root: &&Node<'_>| match root.outcome {
            None => root.level == Level::Call && (root.writer.hop == Hop::Client || root.writer.ends_calls),
            ref outcome => *outcome == Some(Outcome::Unclear),
        };
        view.roots().find(is_waiting).map(|root| reason("no line shows that the write was answered", root.last()))
    };
    let open = || {
        let one = tries.iter().find(|one| one.is_open() || one.ending == Ending::RuledOut)?;
        let because = match (one.is_unseen, one.is_pending) {
            _ if one.receipt.is_some() => "its record is in a state that is not known",
            (true, _) => "the logs point to an attempt whose end they do not show",
            (_, true) => "the write was accepted, and no result followed",
            _ => "no line shows how the write ended",
        };
        Some(reason(because, one.line))
    };
    let partly = || {
        tries
            .last()
            .filter(|_| tally.is_partly_applied)
            .map(|one| reason("one write went through, and a later one failed", one.line))
    };
    let not_delivered = || {
        tries
            .iter()
            .find(|one| one.succeeded() && !tally.is_held && !view.action.has_no_call)
            .map(|one| reason("the write went through, and no line shows the caller learning so", one.line))
    };
    view.action
        .roots
        .iter()
        .find_map(|&root| in_doubt(root))
        .or_else(unanswered)
        .or_else(open)
        .or_else(partly)
        .or_else(|| not_delivered().filter(|_| view.roots().any(|root| root.writer.hop == Hop::Client)))
}

fn of_read<'a>(view: &ActionView<'_, 'a>, fault: Fault, line: &'a TimedEvent<'a>) -> (Class, Vec<Reason<'a>>) {
    let mut reasons = vec![reason("this tool only reads", None)];
    let (passes, what) = match fault {
        Fault::Absent => {
            reasons.push(reason("the read completed, and what was needed is not there", line));
            return (Class::MissingEvidence, reasons);
        }
        Fault::Failed(cause) => {
            (!cause.is_permanent() && cause != Cause::Unexplained, format!("the read {}", cause.phrase()))
        }
        Fault::ShownAsEmpty(cause) => {
            (!cause.is_permanent(), format!("the read {}, and the client was handed an empty result", cause.phrase()))
        }
        Fault::Unanswered => (true, "the read got no answer".to_owned()),
        Fault::Partial => (true, "the read was cut short".to_owned()),
        Fault::Drifted => (false, "the response changed its shape".to_owned()),
    };
    reasons.push(reason("a read that fails shows nothing to be absent", None));
    (passing_or_lasting(view, passes, what, line, &mut reasons), reasons)
}

/// Questions 3 and 4.
fn passing_or_lasting<'a>(
    view: &ActionView<'_, 'a>,
    passes: bool,
    what: String,
    line: &'a TimedEvent<'a>,
    reasons: &mut Vec<Reason<'a>>,
) -> Class {
    if passes {
        reasons.push(reason(what, line));
        return Class::TemporaryFailure;
    }
    reasons.push(reason(format!("{what}, which waiting does not mend"), line));
    reasons.push(match (view.settings.owner_name(), view.settings.has_no_owner()) {
        (Some(owner), _) => reason(format!("{owner} owns this tool"), None),
        (None, true) => reason("the config says that nobody owns this tool", None),
        (None, false) => reason("it needs the tool's owner, whom the config does not name", None),
    });
    Class::Unrecoverable
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Class;
    use crate::testing::example;

    #[test]
    fn the_first_yes_names_the_class() {
        let again = "succeeded order_id=PO-7710
            00:05.0 calling tool create_order our_ref=REQ-881 call_id=d92a
            00:06.0 tool create_order succeeded order_id=PO-7711 call_id=d92a";
        for (tool, ending, class) in [
            ("create_order", "timed out", Some(Class::UncertainAction)),
            ("create_order", "failed status=503", Some(Class::UncertainAction)),
            ("create_order", again, Some(Class::PolicyConflict)),
            ("get_order", "failed status=404", Some(Class::MissingEvidence)),
            ("get_order", "failed status=503", Some(Class::TemporaryFailure)),
            ("create_order", "failed status=429", Some(Class::TemporaryFailure)),
            ("create_order", "failed status=422", Some(Class::Unrecoverable)),
            ("get_order", "failed status=401", Some(Class::Unrecoverable)),
            ("create_order", "succeeded order_id=PO-7710", None),
        ] {
            let start = format!("agent.log\n00:00.0 calling tool {tool} our_ref=REQ-881 call_id=c81f");
            let logs = format!("{start}\n00:01.0 tool {tool} call_id=c81f {ending}");
            assert_eq!(example::action(&logs, "single_request = true").class, class, "{tool} {ending}");
        }
    }
}
