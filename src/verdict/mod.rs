//! Events go in; a verdict for each action comes out: its effect, its class, the next step and the findings.
//!
//! Pure: no I/O and no clock.

mod action;
mod attempts;
mod context;
mod drift;
mod effect;
mod established;
mod findings;
mod foreign;
mod id;
mod judgement;
mod key;
mod kind;
mod leaning;
mod lookups;
mod questions;
mod range;
mod read;
mod records;
mod replan;
mod selection;
mod step;
mod view;

use foldhash::HashSet;

pub use attempts::{Attempt, Ending};
pub use drift::Change;
pub use findings::Finding;
pub use id::{id_seed, unique_id};
pub use judgement::{Judgement, Verdict};
pub use kind::tool_name;
pub use leaning::Lean;
pub use lookups::{Control, Coverage, Exports, Lookup};
pub use replan::USUAL;

use self::context::Context;
use self::kind::Kinds;
use self::view::Inputs;
use crate::config::Config;
use crate::correlate::{self, Action, Timeline, Tools};
use crate::input::Manifest;
use crate::model::codes::Kind;
use crate::model::query::Query;
use crate::parse::{Parsed, Vocabulary};

/// Correlates and judges the events, and hands the outcome to `conclude`.
pub fn judge<T>(
    parsed: &Parsed,
    manifest: &Manifest,
    vocabulary: &Vocabulary,
    config: &Config,
    query: &Query,
    conclude: impl for<'a> FnOnce(Judgement<'a>) -> T,
) -> T {
    let kinds = Kinds::new(&parsed.events, config, vocabulary, query.strict);
    let is_taught = config.tools.values().any(|tool| tool.succeeds_with.is_some());
    let tools = Tools {
        vocabulary,
        is_read: &|tool| kinds.is_presumed_read(tool),
        may_write: &|tool| kinds.may_write(tool),
        sends_one_request: &|tool| config.tool(tool).single_request == Some(true),
        succeeds_with: &|tool, form| {
            is_taught && config.tool(tool).succeeds_with.iter().flatten().any(|taught| taught == form)
        },
    };
    loop {
        let timeline = Timeline::build(parsed, manifest, query.zone, query.now, &tools);
        let (correlation, actions) = correlate::correlate(&timeline, &tools);
        // A tool that turns out to write had its lines linked as a read's, so they are linked again.
        if kinds.find_writes_named_as_reads(&correlation.forest, &actions) {
            continue;
        }
        let forest = &correlation.forest;
        let inputs = Inputs {
            timeline: &timeline,
            correlation: &correlation,
            forest,
            manifest,
            config,
            query,
            vocabulary,
            kinds: &kinds,
        };
        return conclude(judge_actions(&inputs, actions));
    }
}

fn judge_actions<'a>(inputs: &Inputs<'_, 'a>, actions: Vec<Action>) -> Judgement<'a> {
    let forest = inputs.forest;
    let (drifted, grown) = drift::find(forest, &actions);
    let actions = drift::gather(actions, &drifted, inputs.kinds);
    let context = Context::of(inputs, &actions, drifted);
    let decide = |id, action| action::verdict(&context, id, action);
    let any_call = actions.iter().any(|action| !action.has_no_call);
    let mut ids = HashSet::default();
    let verdicts = actions.into_iter().map(|action| decide(unique_id(id_seed(forest, &action), &mut ids), action));
    let counts = |verdict: &Verdict<'_>| {
        // Nothing is known of the intent behind records that no call made, so two of them are no duplicate.
        let is_ours = verdict.action.roots.iter().any(|&root| !forest[root].facts.exported);
        !verdict.action.has_no_call
            || (verdict.class.is_some() && ((verdict.kind == Kind::Write && is_ours) || !any_call))
    };
    let verdicts = verdicts.filter(counts).collect();
    Judgement {
        timeline: inputs.timeline,
        correlation: inputs.correlation,
        verdicts: replan::review(verdicts, forest, inputs.vocabulary, &decide),
        grown,
        exports: context.lookups.exports,
    }
}
