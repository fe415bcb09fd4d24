//! Effect, the four questions, the step and the findings. Pure: no I/O and no clock.

mod attempts;
mod drift;
mod effect;
mod findings;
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

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub use attempts::{Attempt, Ending};
pub use drift::Change;
pub use effect::Tally;
pub use findings::Finding;
pub use lookups::{Control, Coverage, Exports, Lookup};
pub use questions::Reason;
pub use replan::USUAL;
pub use step::Plan;

use crate::config::{Config, ToolConfig};
use crate::correlate::{self, Action, Correlation, Forest, Node, NodeId, Timeline, Tools};
use crate::input::Intake;
use crate::model::codes::{Class, Effect, Hop, Kind, KindRule, Step};
use crate::model::event::Outcome;
use crate::model::query::{Query, Reply};
use crate::parse::{Parsed, Vocabulary};
use kind::Kinds;
pub use kind::tool_name;
pub use leaning::Lean;
use view::{ActionView, Inputs};

pub struct Verdict<'a> {
    pub id: String,
    pub action: Action,
    pub settings: Arc<ToolConfig>,
    pub kind: Kind,
    pub kind_rule: KindRule,
    pub tries: Vec<Attempt<'a>>,
    pub lookups: Vec<Lookup<'a>>,
    pub tally: Tally,
    pub effect: Effect,
    /// `None` when nothing failed.
    pub class: Option<Class>,
    /// Why each question that was asked has its answer.
    pub reasons: Vec<Reason<'a>>,
    pub plan: Plan,
    pub lean: Option<Lean<'a>>,
    pub findings: Vec<Finding>,
    /// It was answered, and no line says how.
    pub is_unconfirmed: bool,
    pub found_nothing: bool,
}

/// What is worked out once, from all actions together.
pub struct Context<'c, 'a> {
    settings: HashMap<String, Arc<ToolConfig>>,
    lookups: lookups::Index<'a>,
    usual_states: records::UsualStates,
    forwarding: key::Forwarding,
    replies: HashMap<&'c str, Vec<&'c Reply>>,
    drifted: HashMap<NodeId, Arc<Change>>,
    /// For each empty read that a later line missed, that line's order.
    missed: HashMap<NodeId, usize>,
}

pub struct Judgement<'a> {
    pub timeline: &'a Timeline<'a>,
    pub correlation: &'a Correlation<'a>,
    pub verdicts: Vec<Verdict<'a>>,
    /// Tools whose responses gained paths and lost none.
    pub grown: Vec<Arc<Change>>,
    pub exports: Exports<'a>,
}

impl<'c, 'a> Inputs<'c, 'a> {
    pub fn judge(&self, actions: Vec<Action>) -> Judgement<'a> {
        let (drifted, grown) = drift::find(self.forest, &actions);
        let actions = drift::gather(actions, &drifted, self.kinds);
        let mut context = Context {
            settings: HashMap::default(),
            lookups: lookups::Index::of(self, &actions),
            usual_states: records::UsualStates::of(self.forest, &actions),
            forwarding: key::Forwarding::of(self.forest, &actions),
            replies: HashMap::default(),
            drifted,
            missed: read::missed(self.timeline, self.forest, &actions),
        };
        self.query.replies.iter().for_each(|reply| context.replies.entry(&reply.action).or_default().push(reply));
        for tool in actions.iter().map(tool_name) {
            if !context.settings.contains_key(tool) {
                context.settings.insert(tool.to_owned(), Arc::new(self.config.tool(tool)));
            }
        }
        let any_call = actions.iter().any(|action| !action.is_bare);
        let mut ids = HashSet::default();
        let verdicts =
            actions.into_iter().map(|action| self.verdict(unique_id(self.forest, &action, &mut ids), action, &context));
        let counts = |verdict: &Verdict<'_>| {
            // Nothing is known of the intent behind records that no call made, so two of them are no duplicate.
            let is_ours = verdict.action.roots.iter().any(|&root| !self.forest[root].facts.exported);
            !verdict.action.is_bare
                || (verdict.class.is_some() && ((verdict.kind == Kind::Write && is_ours) || !any_call))
        };
        let verdicts = verdicts.filter(counts).collect();
        Judgement {
            timeline: self.timeline,
            correlation: self.correlation,
            verdicts: replan::review(verdicts, self.forest, self.vocabulary, &|id, action| {
                self.verdict(id, action, &context)
            }),
            grown,
            exports: context.lookups.exports,
        }
    }

    /// Under `--strict`, a tool that only looks like a read is judged both ways, and the more urgent verdict stands.
    fn verdict(&self, id: String, action: Action, context: &Context<'_, 'a>) -> Verdict<'a> {
        let by_method =
            (action.is_bare && action.facts.writes() == Some(false)).then_some((Kind::Read, KindRule::HttpMethod));
        let [presumed, feared] =
            [Kinds::presume, Kinds::of].map(|kind| by_method.unwrap_or_else(|| kind(self.kinds, tool_name(&action))));
        let as_write = (feared != presumed).then(|| self.verdict_as(feared, id.clone(), action.clone(), context));
        let verdict = self.verdict_as(presumed, id, action, context);
        as_write.filter(|as_write| as_write.urgency() >= verdict.urgency()).unwrap_or(verdict)
    }

    fn verdict_as(
        &self,
        (kind, kind_rule): (Kind, KindRule),
        id: String,
        action: Action,
        context: &Context<'_, 'a>,
    ) -> Verdict<'a> {
        let settings = Arc::clone(&context.settings[tool_name(&action)]);
        let view =
            ActionView { inputs: self, context, forest: self.forest, action: &action, settings: &settings, kind };
        let mut tries = attempts::of(&view);
        view.add_reissued(&id, &mut tries);
        let lookups = lookups::apply(&view, &id, &mut tries);
        let records = if kind == Kind::Write {
            records::of(&view, &lookups, &context.usual_states)
        } else {
            records::Records::default()
        };
        records::apply(&records, &mut tries);
        let key = key::Standing::of(&view, &tries, &context.forwarding);
        let tally = effect::tally(&view, &tries, &lookups, &records, &key);
        drop(records);
        let effect = tally.effect(kind);
        let reading = (kind == Kind::Read).then(|| read::Reading::of(&view));
        let is_unconfirmed = is_unconfirmed(&view, &tries);
        let (class, reasons) =
            if is_unconfirmed { (None, vec![]) } else { questions::ask(&view, &tries, &tally, reading.as_ref()) };
        let facts = Facts { tries: &tries, lookups: &lookups, key: &key, tally: &tally, reading: reading.as_ref() };
        let findings = if class.is_some() { findings::of(&view, &facts) } else { vec![] };
        let plan = step::plan(&view, &facts, class, &findings);
        let lean = class.and_then(|_| leaning::of(&view, &tries, &lookups, &key, &tally));
        let found_nothing = reading.is_some_and(|reading| reading.found_nothing);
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
}

/// What is established about an action before its step is chosen.
struct Facts<'f, 'a> {
    tries: &'f [Attempt<'a>],
    lookups: &'f [Lookup<'a>],
    key: &'f key::Standing<'a>,
    tally: &'f Tally,
    reading: Option<&'f read::Reading<'a>>,
}

/// Each call was answered with neither success nor failure. A server that logs only that some call arrived shows no more.
fn is_unconfirmed(view: &ActionView<'_, '_>, tries: &[Attempt<'_>]) -> bool {
    let shows_no_outcome = |root: &Node<'_>| match root.outcome {
        None => {
            let logs_only_arrivals =
                !root.writer.ends_calls && root.writer.hop != Hop::Client && root.children.is_empty();
            logs_only_arrivals && view.action.facts.tool.is_none() && !view.action.is_bare
        }
        Some(Outcome::Succeeded) => root.confirmed.is_none(),
        ref outcome => *outcome == Some(Outcome::Unconfirmed),
    };
    let is_bare = |one: &Attempt<'_>| one.ending == Ending::Open(None) && one.receipt.is_none() && !one.is_pending;
    view.roots().all(shows_no_outcome) && tries.len() == view.action.roots.len() && tries.iter().all(is_bare)
}

impl Verdict<'_> {
    /// Open or duplicated writes come before everything else, and those that lean one way after the plainly open.
    pub fn urgency(&self) -> impl Ord + use<> {
        let by_effect = match self.effect {
            _ if self.plan.step == Step::None => 0,
            Effect::Duplicated => 5,
            Effect::MaybeDuplicated | Effect::Unknown if self.lean.is_none() => 4,
            Effect::MaybeDuplicated | Effect::Unknown => 3,
            Effect::Executed => 2,
            Effect::NotExecuted | Effect::None => 1,
        };
        let setting = self.lean.as_ref().map(|lean| Reverse(lean.setting));
        (by_effect, self.plan.step, setting, self.is_unconfirmed, self.class.is_some())
    }

    /// It takes its tool for a read, which nothing proves.
    pub fn assumes_read(&self) -> bool {
        self.kind == Kind::Read && matches!(self.kind_rule, KindRule::Name | KindRule::ReadOnlyHint)
    }
}

/// From what stays the same when logs are added, reordered or renamed.
fn unique_id(forest: &Forest<'_>, action: &Action, taken: &mut HashSet<String>) -> String {
    let facts = &action.facts;
    let first = forest[action.roots[0]].first().event;
    let when = first.stamp.map(|stamp| stamp.since_midnight.0.to_string());
    let what = facts.reference().or(facts.key.value()).or(when.as_deref()).unwrap_or(&first.line.text);
    // FNV-1a, because the standard hasher may change between Rust releases.
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let mut hash = tool_name(action).bytes().chain(what.bytes()).fold(0xcbf2_9ce4_8422_2325, step);
    let mut collisions = 0_u64;
    loop {
        let id = format!("{:08x}", (hash ^ (hash >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32);
        if taken.insert(id.clone()) {
            return id;
        }
        collisions += 1;
        // After a few tries the count of ids so far breaks the tie, which keeps many equal calls linear.
        hash =
            (if collisions < 4 { collisions } else { taken.len() as u64 }).to_le_bytes().into_iter().fold(hash, step);
    }
}

/// Correlates and judges the events, and hands the outcome to `conclude`.
pub fn judge<T>(
    parsed: &Parsed,
    intake: &Intake,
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
        succeeds_with: &|tool, form| {
            is_taught && config.tool(tool).succeeds_with.iter().flatten().any(|taught| taught == form)
        },
    };
    loop {
        let timeline = Timeline::set(parsed, intake, query.zone, query.now, &tools);
        let (correlation, actions) = correlate::correlate(&timeline, &tools);
        // A tool that turns out to write had its lines linked as a read's, so they are linked again.
        if kinds.unmask_writes(&correlation.forest, &actions) {
            continue;
        }
        let forest = &correlation.forest;
        let inputs = Inputs {
            timeline: &timeline,
            correlation: &correlation,
            forest,
            intake,
            config,
            query,
            vocabulary,
            kinds: &kinds,
        };
        return conclude(inputs.judge(actions));
    }
}
