//! Effect, the four questions, the step and the findings. Pure: no I/O and no clock.

mod attempts;
mod drift;
mod effect;
mod findings;
mod key;
mod kind;
mod lookups;
mod questions;
mod range;
mod read;
mod replan;
mod selection;
mod step;

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

pub use attempts::{Attempt, Ending};
pub use drift::Change;
pub use effect::Tally;
pub use findings::Finding;
pub use lookups::{Control, Coverage, Exports, Lookup};
pub use questions::Reason;
pub use step::Plan;

use crate::config::{Config, ToolConfig};
use crate::correlate::{self, Action, Correlation, Forest, Node, TimedEvent, Timeline, Tools};
use crate::input::Intake;
use crate::model::codes::{Assumption, Class, Effect, Kind, KindRule};
use crate::model::event::Outcome;
use crate::model::query::{Query, Reply};
use crate::parse::{Parsed, Vocabulary};
pub use kind::Kinds;

pub const UNKNOWN_TOOL: &str = "unknown";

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
    pub assumptions: BTreeSet<Assumption>,
    pub findings: Vec<Finding>,
    /// It was answered, and no line says how.
    pub is_unconfirmed: bool,
    pub found_nothing: bool,
}

/// All that a verdict may rest on.
pub struct Inputs<'c, 'a> {
    pub timeline: &'a Timeline<'a>,
    pub correlation: &'a Correlation<'a>,
    pub forest: &'a Forest<'a>,
    pub intake: &'c Intake,
    pub config: &'c Config,
    pub query: &'c Query,
    pub vocabulary: &'c Vocabulary,
    pub kinds: &'c Kinds<'c>,
}

/// What is worked out once, from all actions together.
struct Context<'c, 'a> {
    settings: HashMap<String, Arc<ToolConfig>>,
    lookups: lookups::Index<'a>,
    replies: HashMap<&'c str, Vec<&'c Reply>>,
    drifted: HashMap<usize, Arc<Change>>,
    /// For each empty read that a later line missed, that line's order.
    missed: HashMap<usize, usize>,
}

/// One action, as each part of the verdict sees it.
struct ActionView<'m, 'a> {
    inputs: &'m Inputs<'m, 'a>,
    context: &'m Context<'m, 'a>,
    forest: &'a Forest<'a>,
    action: &'m Action,
    settings: &'m ToolConfig,
    kind: Kind,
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
            !verdict.action.is_bare || (verdict.class.is_some() && (verdict.kind == Kind::Write || !any_call))
        };
        let verdicts = verdicts.filter(counts).collect();
        Judgement {
            timeline: self.timeline,
            correlation: self.correlation,
            verdicts: replan::review(verdicts, self.forest, &|id, action| self.verdict(id, action, &context)),
            grown,
            exports: context.lookups.exports,
        }
    }

    fn verdict(&self, id: String, action: Action, context: &Context<'_, 'a>) -> Verdict<'a> {
        let settings = Arc::clone(&context.settings[tool_name(&action)]);
        let by_method =
            (action.is_bare && action.facts.writes() == Some(false)).then_some((Kind::Read, KindRule::HttpMethod));
        let (kind, kind_rule) = by_method.unwrap_or_else(|| self.kinds.of(tool_name(&action)));
        let view =
            ActionView { inputs: self, context, forest: self.forest, action: &action, settings: &settings, kind };
        let mut tries = attempts::of(&view);
        let lookups = lookups::apply(&view, &id, &mut tries);
        let key = key::Standing::of(&view, &tries);
        let tally = effect::tally(&view, &tries, &lookups, &key);
        let effect = tally.effect(kind);
        let reading = (kind == Kind::Read).then(|| read::Reading::of(&view));
        let is_unconfirmed = view.is_unconfirmed(&tries);
        let (class, reasons) =
            if is_unconfirmed { (None, vec![]) } else { questions::ask(&view, &tries, &tally, reading.as_ref()) };
        let facts = Facts { tries: &tries, lookups: &lookups, key: &key, tally: &tally, reading: reading.as_ref() };
        let findings = if class.is_some() { findings::of(&view, &facts) } else { vec![] };
        let plan = step::plan(&view, &facts, class, &findings);
        let assumptions = [
            (
                kind == Kind::Read && matches!(kind_rule, KindRule::Name | KindRule::ReadOnlyHint),
                Assumption::ReadByName,
            ),
            (tries.iter().any(Attempt::is_assumed), Assumption::SingleTry),
            (key.is_assumed && (tally.rests_on_key || plan.replay_until.is_some()), Assumption::KeyForwarded),
        ];
        let assumptions =
            assumptions.into_iter().filter_map(|(is_made, assumption)| is_made.then_some(assumption)).collect();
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
            assumptions,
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

impl<'a> ActionView<'_, 'a> {
    fn roots(&self) -> impl DoubleEndedIterator<Item = &'a Node<'a>> {
        self.action.roots.iter().map(|&root| &self.forest[root])
    }

    fn nodes(&self) -> impl Iterator<Item = &'a Node<'a>> {
        self.action.roots.iter().flat_map(|&root| self.forest.nodes(root))
    }

    fn first_line(&self) -> &'a TimedEvent<'a> {
        self.forest[self.action.roots[0]].first()
    }

    /// A server that logs only that some call arrived hides its outcome as well.
    fn is_unconfirmed(&self, tries: &[Attempt<'_>]) -> bool {
        let hides = |root: &Node<'_>| match root.outcome {
            None => {
                self.action.facts.tool.is_none()
                    && !root.writer.ends_calls
                    && root.writer.hop != crate::model::codes::Hop::Client
                    && root.children.is_empty()
                    && !self.action.is_bare
            }
            ref outcome => *outcome == Some(Outcome::Unconfirmed),
        };
        self.roots().all(hides)
            && tries.len() == self.action.roots.len()
            && tries.iter().all(|one| one.ending == Ending::Open(None))
    }
}

pub fn tool_name(action: &Action) -> &str {
    action.facts.tool.as_deref().unwrap_or(UNKNOWN_TOOL)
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
    let tools =
        Tools { vocabulary, is_read: &|tool| kinds.is_presumed_read(tool), may_write: &|tool| kinds.may_write(tool) };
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
