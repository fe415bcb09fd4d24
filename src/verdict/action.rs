//! One action goes in; its verdict comes out. The other files of this folder are called from here, in order.

use std::sync::Arc;

use super::attempts::{self, Attempt, Ending};
use super::context::Context;
use super::established::Established;
use super::judgement::Verdict;
use super::kind::{Kinds, tool_name};
use super::view::ActionView;
use super::{effect, findings, key, leaning, lookups, questions, read, records, step};
use crate::correlate::{Action, Node};
use crate::model::codes::{Hop, Kind, KindRule};
use crate::model::event::Outcome;

/// Under `--strict`, a tool that only looks like a read is judged both ways, and the more urgent verdict stands.
pub fn verdict<'a>(context: &Context<'_, 'a>, id: String, action: Action) -> Verdict<'a> {
    let by_method =
        (action.has_no_call && action.facts.writes() == Some(false)).then_some((Kind::Read, KindRule::HttpMethod));
    let [presumed, feared] = [Kinds::presume, Kinds::of]
        .map(|kind| by_method.unwrap_or_else(|| kind(context.inputs.kinds, tool_name(&action))));
    let as_write = (feared != presumed).then(|| verdict_as(context, feared, id.clone(), action.clone()));
    let verdict = verdict_as(context, presumed, id, action);
    as_write.filter(|as_write| as_write.urgency() >= verdict.urgency()).unwrap_or(verdict)
}

fn verdict_as<'a>(
    context: &Context<'_, 'a>,
    (kind, kind_rule): (Kind, KindRule),
    id: String,
    action: Action,
) -> Verdict<'a> {
    let settings = Arc::clone(&context.settings[tool_name(&action)]);
    let view = context.view(&action, kind);
    let mut tries = attempts::of(&view);
    view.add_reissued(&id, &mut tries);
    let lookups = lookups::apply(&view, &context.lookups, &id, &mut tries);
    let records = if kind == Kind::Write {
        records::of(&view, &lookups, &context.seen_in_successes)
    } else {
        records::Records::default()
    };
    records::apply(&records, &mut tries);
    let key = key::KeyStatus::of(&view, &tries, &context.forwarding, context.ignores_keys.contains(tool_name(&action)));
    let tally = effect::tally(&view, &tries, &lookups, &records, &key);
    drop(records);
    let effect = tally.effect(kind);
    let read_result = (kind == Kind::Read).then(|| read::ReadResult::of(&view));
    let is_unconfirmed = is_unconfirmed(&view, &tries);
    let (class, reasons) =
        if is_unconfirmed { (None, vec![]) } else { questions::ask(&view, &tries, &tally, read_result.as_ref()) };
    let established =
        Established { tries: &tries, lookups: &lookups, key: &key, tally: &tally, read_result: read_result.as_ref() };
    let findings = if class.is_some() { findings::of(&view, &established) } else { vec![] };
    let plan = step::plan(&view, &established, class, &findings);
    let lean = class.and_then(|_| leaning::of(&view, &tries, &lookups, &key, &tally));
    let found_nothing = read_result.is_some_and(|read_result| read_result.found_nothing);
    Verdict {
        id,
        kind,
        kind_rule,
        tries,
        lookups,
        tally,
        effect,
        class,
        reasons,
        plan,
        lean,
        findings,
        is_unconfirmed,
        found_nothing,
        action,
        settings,
    }
}

/// Each call was answered with neither success nor failure. A server that logs only that some call arrived shows no more.
fn is_unconfirmed(view: &ActionView<'_, '_>, tries: &[Attempt<'_>]) -> bool {
    let shows_no_outcome = |root: &Node<'_>| match root.outcome {
        None => {
            let logs_only_arrivals =
                !root.writer.ends_calls && root.writer.hop != Hop::Client && root.children.is_empty();
            logs_only_arrivals && view.action.facts.tool.is_none() && !view.action.has_no_call
        }
        Some(Outcome::Succeeded) => root.confirmed.is_none(),
        ref outcome => *outcome == Some(Outcome::Unconfirmed),
    };
    let only_returned =
        |one: &Attempt<'_>| one.ending == Ending::Open(None) && one.receipt.is_none() && !one.is_pending;
    view.roots().all(shows_no_outcome) && tries.len() == view.action.roots.len() && tries.iter().all(only_returned)
}
