//! What judging gives: a verdict for each action, and what holds for the logs as a whole.

use std::cmp::Reverse;
use std::sync::Arc;

use super::attempts::Attempt;
use super::drift::Change;
use super::effect::Tally;
use super::findings::Finding;
use super::leaning::Lean;
use super::lookups::{Exports, Lookup};
use super::questions::Reason;
use super::step::Plan;
use crate::config::ToolConfig;
use crate::correlate::{Action, Correlation, Timeline};
use crate::model::codes::{Class, Effect, Kind, KindRule, Step};
use crate::model::report::Urgency;

pub struct Judgement<'a> {
    pub timeline: &'a Timeline<'a>,
    pub correlation: &'a Correlation<'a>,
    pub verdicts: Vec<Verdict<'a>>,
    /// Tools whose responses gained paths and lost none.
    pub grown: Vec<Arc<Change>>,
    pub exports: Exports<'a>,
}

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

impl Verdict<'_> {
    /// What it counts for when a filter leaves it out. So a large input's reads need not be matched with their retries.
    pub fn calls(&self) -> usize {
        if self.kind == Kind::Read { self.action.roots.len() } else { 1 }
    }

    /// Open or duplicated writes come before everything else, and those that lean one way after the plainly open.
    pub fn urgency(&self) -> Urgency {
        let by_effect = match self.effect {
            _ if self.plan.step == Step::None => 0,
            Effect::Duplicated => 5,
            Effect::MaybeDuplicated | Effect::Unknown if self.lean.is_none() => 4,
            Effect::MaybeDuplicated | Effect::Unknown => 3,
            Effect::Executed => 2,
            Effect::NotExecuted | Effect::None => 1,
        };
        let setting = self.lean.as_ref().map(|lean| Reverse(lean.setting));
        let (step, has_failed) = (Some(self.plan.step), self.class.is_some());
        Urgency { by_effect, step, setting, is_unconfirmed: self.is_unconfirmed, has_failed }
    }

    /// It takes its tool for a read, which nothing proves.
    pub fn assumes_read(&self) -> bool {
        self.kind == Kind::Read && matches!(self.kind_rule, KindRule::Name | KindRule::ReadOnlyHint)
    }
}
