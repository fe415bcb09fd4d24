//! Paired calls go in. They come out with each answer to a write marked as confirmed, unconfirmed, or odd enough to
//! count as a failure. That turns on the call's start and on the tool's other answers, which no one line shows.

use foldhash::HashSet;

use super::tools::Tools;
use super::tree::{Forest, Level, Node, NodeId};
use crate::base::text::each_word;
use crate::model::event::{AnswerForm, Cause, Claim, Confirmed, Failure, Named, Outcome, Standing, State};
use crate::model::limits::{ODDLY_SLOW, TOLERATED_SKEW};
use crate::parse::{NamePart, Sense, tokens};

/// Before the hops are joined, so that an unconfirmed answer draws no success to itself.
pub fn confirm(forest: &mut Forest<'_>, tools: &Tools<'_>) {
    for node in forest.all_mut() {
        if !node.succeeded() && node.outcome != Some(Outcome::Unconfirmed) {
            continue;
        }
        if holds_only_a_handle(node, tools) {
            (node.outcome, node.facts.state) = (Some(Outcome::Pending), None);
            node.facts.receipts.clear();
            continue;
        }
        let by_its_lines = by_its_lines(node, tools).filter(|_| node.succeeded());
        if let Some(state) =
            node.facts.state.as_ref().filter(|it| by_its_lines.is_none() && may_be_unpaid(it, node, tools))
        {
            let oddity = Some("its status is not known to mean paid");
            node.facts.answer_form = Some(Box::new(AnswerForm { form: state.form(), oddity }));
        }
        node.confirmed = by_its_lines.or_else(|| by_the_config(node, tools));
        let start = node.start.filter(|start| node.level == Level::Call && !start.shares_line(node.last()));
        node.facts
            .receipts
            .retain(|receipt| start.is_none_or(|start| !holds_id(&start.event.line.text, &receipt.value)));
        let reads = match node.level {
            Level::Call => node.facts.tool.as_deref().is_some_and(tools.is_read),
            _ => node.facts.writes() == Some(false) || node.found_nothing(),
        };
        if node.confirmed.is_some() && !node.succeeded() {
            node.outcome = Some(Outcome::Succeeded);
        } else if node.confirmed.is_none() && !reads {
            node.outcome = Some(Outcome::Unconfirmed);
        }
    }
}

/// A `job_id` is the receipt of a tool that makes jobs. From any other it stands for work that is not finished.
fn holds_only_a_handle(node: &Node<'_>, tools: &Tools<'_>) -> bool {
    let (vocabulary, Some(tool)) = (tools.vocabulary, node.facts.tool.as_deref()) else { return false };
    let is_finished = |state: &State| {
        vocabulary.senses(&state.word).any(&[Sense::Succeeded, Sense::Finished]) || state.standing > Standing::Pending
    };
    node.level == Level::Call
        && node.succeeded()
        && node.last().event.rule == "receipt"
        && !node.facts.receipts.is_empty()
        && node.facts.receipts.iter().all(|receipt| vocabulary.has(&receipt.name, NamePart::Handle))
        && !vocabulary.has(tool, NamePart::Handle)
        && node.facts.receipts.iter().all(|receipt| vocabulary.makes(tool, &receipt.name) != Some(true))
        && !node.facts.state.as_ref().is_some_and(is_finished)
        && !(tools.is_read)(tool)
        && by_the_config(node, tools).is_none()
}

fn by_its_lines(node: &Node<'_>, tools: &Tools<'_>) -> Option<Confirmed> {
    // An id that the start has too was sent, and not issued.
    let is_issued = |value: &str| match node.start {
        // A span holds its result too.
        Some(start) if start.shares_line(node.last()) => !start.facts().carries(value),
        start => start.is_none_or(|start| !holds_id(&start.event.line.text, value)),
    };
    let has_receipt = || {
        node.facts.receipts.iter().any(|receipt| is_issued(&receipt.value))
            || node.facts.state.as_ref().is_some_and(|state| !may_be_unpaid(state, node, tools))
            || lists_records(node)
    };
    let successes = node.lines.iter().filter(|line| line.outcome().is_some_and(Outcome::succeeded));
    let mut claims =
        successes.map(|line| line.event.claim()).filter(|claim| !claim.rule.starts_with("receipt") || has_receipt());
    claims.find_map(|claim| claim.confirmed()).filter(|_| oddity(node).is_none())
}

/// A ticket may be in any state after an update. An order that was to be paid may still await its money.
fn may_be_unpaid(state: &State, node: &Node<'_>, tools: &Tools<'_>) -> bool {
    state.standing == Standing::NotKnown && node.facts.tool.as_deref().is_some_and(|tool| tools.vocabulary.pays(tool))
}

fn lists_records(node: &Node<'_>) -> bool {
    node.facts.body.as_ref().is_some_and(|body| body.items.len() > 1)
}

fn holds_id(text: &str, word: &str) -> bool {
    // A short number is in most lines by chance.
    word.len() > 3 && tokens(text).any(|held| held == word)
}

fn by_the_config(node: &Node<'_>, tools: &Tools<'_>) -> Option<Confirmed> {
    let is_taught = (tools.succeeds_with)(node.facts.tool.as_deref()?, node.answer_form());
    // With no result to show, a slow ending may be a `finally` block's.
    let is_credible = node.facts.body.is_some() || !is_slow(node);
    Claim::exact((), "succeeds_with").confirmed().filter(|_| is_taught && is_credible)
}

fn oddity(node: &Node<'_>) -> Option<&'static str> {
    let told = node.lines.iter().map(|line| line.facts()).chain([&node.facts]);
    told.filter_map(|facts| facts.answer_form.as_ref()).find_map(|answer| answer.oddity)
}

fn is_slow(node: &Node<'_>) -> bool {
    node.took() >= Some(ODDLY_SLOW)
}

/// Whether the node shows a 200's body that speaks against it, or is a call whose error may be such a body.
fn objects_to_a_200(node: &Node<'_>, forest: &Forest<'_>, tools: &Tools<'_>) -> bool {
    // "Declined" is a supplier's word, and "failed" anyone's.
    let is_a_verdict =
        |word: &str| tools.vocabulary.is_a_failed_state(word) && word.ends_with("ed") && word != "failed";
    let is_its_only_failure =
        || forest.nodes(node.id).all(|inner| inner.level == Level::Call || inner.cause().is_none());
    let may_be_a_body = |failure: &Failure| match failure.cause {
        Cause::Absent | Cause::Rejected | Cause::RateLimited => true,
        Cause::Unexplained if each_word(&failure.text).any(|word| is_a_verdict(&word)) => true,
        cause => failure.remarks.is_structured && !cause.gave_up(),
    };
    match node.facts.status {
        Some(code) => code < 300 && (oddity(node).is_some() || node.cause().is_some()),
        None if node.level == Level::Call && !node.children.is_empty() => {
            let is_odd = oddity(node).is_some() && node.facts.body.is_some();
            (is_odd || node.outcome.as_ref().and_then(Outcome::failure).is_some_and(may_be_a_body))
                && is_its_only_failure()
        }
        None => false,
    }
}

/// Some suppliers fail under a 200. A line that does not look inside it tells of a success, and has no receipt to show.
fn withdraw_unchecked_successes(forest: &mut Forest<'_>, tools: &Tools<'_>) {
    let may_write = |node: &Node<'_>| node.facts.writes() != Some(false);
    let objects = |node: &&Node<'_>| may_write(node) && objects_to_a_200(node, forest, tools);
    let has_no_receipt_to_show = |node: &Node<'_>| {
        let hides_its_body = node.facts.status == Some(200) && node.facts.body.is_none();
        // A tool may pass on the id from such a body, and leave out the rest.
        let repeats_its_id = || {
            let gives_it = |inner: &Node<'_>| {
                let is_in_its_text = |id: &str| holds_id(&inner.last().event.line.text, id);
                inner.facts.shares_receipt(&node.facts) || node.facts.receipt().is_some_and(is_in_its_text)
            };
            forest.nodes(node.id).any(|inner| inner.level != Level::Call && objects(&inner) && gives_it(inner))
        };
        (node.level == Level::Call || node.is_implied || hides_its_body)
            && (node.facts.receipts.is_empty() || repeats_its_id())
    };
    let successes = |root: NodeId| forest.nodes(root).filter(|node| node.confirmed.is_some() && may_write(node));
    let roots = forest.all().filter(objects).map(|answer| forest.root(answer.id));
    let writes = roots.filter(|&root| !forest[root].facts.tool.as_deref().is_some_and(tools.is_read));
    let withdrawn: Vec<NodeId> = writes
        .filter(|&root| successes(root).all(has_no_receipt_to_show))
        .flat_map(successes)
        .map(|node| node.id)
        .collect();
    for id in withdrawn {
        let text = "said that it succeeded, with no receipt, over an answer that speaks against it".to_owned();
        (forest[id].outcome, forest[id].confirmed) = (Some(Outcome::failed(Cause::Unexplained, text)), None);
    }
}

/// A run's or a thread's id stands on every line of a call, its start too. So it is no receipt at a deeper hop either.
pub fn drop_context_ids(forest: &mut Forest<'_>) {
    let mut found = Vec::new();
    for node in forest.all().filter(|node| node.level != Level::Call && !node.facts.receipts.is_empty()) {
        let calls = forest.lineage(node.id).filter(|call| call.is_call_in_log_of(node));
        for start in
            calls.filter_map(|call| call.start.filter(|start| call.end.is_none_or(|end| !end.shares_line(start))))
        {
            let is_context =
                |id: &&Named| holds_id(&start.event.line.text, &id.value) && !start.facts().carries(&id.value);
            found.extend(node.facts.receipts.iter().filter(is_context).map(|id| (node.id, id.value.clone())));
        }
    }
    found.into_iter().for_each(|(id, value)| forest[id].facts.receipts.retain(|receipt| receipt.value != value));
}

/// After the hops are joined, since a success at any of them explains a slow or a bare answer.
pub fn fail_odd(forest: &mut Forest<'_>, tools: &Tools<'_>) {
    withdraw_unchecked_successes(forest, tools);
    let is_call = |id: &NodeId| forest[*id].level == Level::Call;
    let kind = |id: NodeId| (forest[id].first().writer, forest[id].facts.tool.as_deref());
    let gives_receipt = |id: &NodeId| forest[*id].confirmed.is_some() && forest[*id].facts.receipt().is_some();
    let with_receipts: HashSet<_> =
        forest.all().map(|node| node.id).filter(is_call).filter(gives_receipt).map(kind).collect();
    let why_odd = |id: NodeId| {
        let (node, root) = (&forest[id], forest.root(id));
        let is_read = forest[root].facts.tool.as_deref().is_some_and(tools.is_read);
        if node.outcome != Some(Outcome::Unconfirmed)
            || is_read
            || forest.lineage(id).skip(1).any(|outer| outer.confirmed.is_some())
        {
            return None;
        }
        // A slow call that ended before the success came had stopped waiting for it.
        let came_in_time = |other: &Node<'_>| !is_slow(node) || other.last().since(node.last()) <= Some(TOLERATED_SKEW);
        let explains = |other: &Node<'_>| (other.confirmed.is_some() && came_in_time(other)) || other.cause().is_some();
        let is_explained = node.level != Level::Call || forest.nodes(root).any(explains);
        let lacks_receipt =
            node.facts.answer_form.is_some() && node.facts.tool.is_some() && with_receipts.contains(&kind(id));
        let by_comparison =
            [(is_slow(node), "it took 5 seconds or more"), (lacks_receipt, "the tool's other answers carry a receipt")];
        oddity(node).or(by_comparison.into_iter().find(|(holds, _)| *holds && !is_explained).map(|(_, why)| why))
    };
    let odd: Vec<(NodeId, &str)> = forest.all().map(|node| node.id).filter_map(|id| Some((id, why_odd(id)?))).collect();
    for (id, why) in odd {
        let text = format!("answered with neither success nor failure, and {why}");
        forest[id].outcome = Some(Outcome::failed(Cause::Unexplained, text));
    }
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    /// Whether a write that only ended counts as failed, and whether as unconfirmed.
    fn ended(time: &str, other_lines: &str) -> (bool, bool) {
        let logs = format!(
            "agent.log
            00:00.0 calling tool book_van day=4 call_id=c81f
            {time} tool book_van returned call_id=c81f result={{\"note\":\"seen\"}}
            {other_lines}"
        );
        let action = example::actions(&logs, "").remove(0);
        (action.class.is_some(), action.outcome_hidden)
    }

    #[test]
    fn an_answer_that_confirms_nothing_is_unconfirmed() {
        assert_eq!(ended("00:04.9", ""), (false, true));
    }

    #[test]
    fn it_is_a_failure_if_it_was_slow_or_the_other_answers_carry_a_receipt() {
        let with_receipt = r#"01:00.0 calling tool book_van day=9 call_id=d92a
            01:01.0 tool book_van returned call_id=d92a result={"booking_id":"BK-7711"}"#;
        assert_eq!(ended("00:05.0", ""), (true, false));
        assert_eq!(ended("00:01.0", with_receipt), (true, false));
    }

    #[test]
    fn a_200_with_no_body_shown_proves_nothing_beside_a_result_that_may_be_that_body() {
        for (status, ending, effect) in [
            (200, r#"returned {"ok":false,"error":"no_depot"}"#, Effect::Unknown),
            (200, r#"returned {"vans":[{"status":"5","error-text":"Internal Error"}]}"#, Effect::Unknown),
            (200, "failed: card declined", Effect::Unknown),
            (200, "failed: database is locked", Effect::Executed),
            (200, "timed out", Effect::Executed),
            (201, r#"returned {"ok":false,"error":"no_depot"}"#, Effect::Executed),
        ] {
            let logs = format!(
                "server.log
                00:00.0 calling tool book_van day=4
                00:00.4 POST https://vans.example/bookings status={status}
                00:00.5 tool book_van {ending}"
            );
            assert_eq!(example::action(&logs, "").effect, effect, "{status} {ending}");
        }
    }

    #[test]
    fn an_id_on_every_line_of_a_call_is_no_receipt_and_that_of_a_new_user_is() {
        let logs = r#"server.log
            00:00.0 run=r_8104 calling tool create_user {"plan":"team"}
            00:00.4 run=r_8104 POST https://shop.example/users status=201
            00:00.5 run=r_8104 tool create_user returned {"user_id":"u_7711"}"#;
        assert_eq!(example::action(logs, "").receipts, ["u_7711"]);
    }

    #[test]
    fn an_unfinished_operation_or_a_mock_confirms_nothing() {
        for (ending, effect) in [
            (r#"returned result={"id":"op-1","done":false}"#, Effect::Unknown),
            (r#"returned result={"id":"op-1","done":true}"#, Effect::Executed),
            (r#"returned result={"id":"T-310","title":"Wash the van","done":false}"#, Effect::Executed),
            (r#"mock result={"booking_id":"BK-7711"}"#, Effect::Unknown),
            (r#"returned result={"booking_id":"BK-7711","mock":true}"#, Effect::Unknown),
        ] {
            let logs = format!(
                "agent.log
                00:00.0 calling tool book_van day=4 call_id=c81f
                00:01.0 tool book_van call_id=c81f {ending}"
            );
            assert_eq!(example::action(&logs, "").effect, effect, "{ending}");
        }
    }
}
