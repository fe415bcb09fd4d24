//! One verdict goes in; its entry in the report comes out.

use std::cmp::Reverse;

use super::{Builder, headline};
use crate::base::text::{counted, listed};
use crate::base::time::Span;
use crate::correlate::{Level, Node};
use crate::model::codes::{Assumption, Class, Effect, Fate, Hop, Kind, LookupOrigin, LookupOutcome, Todo};
use crate::model::event::{Cause, Key, Outcome};
use crate::model::report::{
    ActionReport, Advice, Answer, AttemptReport, Drift, Finding, LookupReport, Question, Rank, Retyped,
};
use crate::verdict::{self, Attempt, Ending, Lookup, Verdict, tool_name};

impl<'a> Builder<'a> {
    pub(super) fn nodes(&self, verdict: &Verdict<'a>) -> impl Iterator<Item = &'a Node<'a>> {
        verdict.action.nodes(&self.correlation.forest)
    }

    pub(super) fn action(&self, verdict: &Verdict<'a>) -> ActionReport {
        let (facts, plan, tally) = (&verdict.action.facts, &verdict.plan, &verdict.tally);
        let times = || self.nodes(verdict).flat_map(|node| &node.lines).filter_map(|line| line.time);
        let keys: indexmap::IndexSet<&str> = verdict.tries.iter().filter_map(|one| one.key).collect();
        let failures = self.nodes(verdict).filter_map(|node| match &node.outcome {
            Some(Outcome::Failed(failure)) if !failure.text.is_empty() => Some((node.last().moment(), failure)),
            _ => None,
        });
        let error = failures.max_by_key(|&(moment, failure)| (!failure.cause.is_vague(), moment));
        let is_reversed = verdict.effect == Effect::Duplicated && plan.escalation.is_none();
        let todo = Todo::of(plan.step, verdict.kind, verdict.effect);
        // Of several, the supplier is likeliest still to know the last.
        let last_key = verdict.tries.iter().rev().find_map(|one| one.key);
        let root = &self.correlation.forest[verdict.action.roots[0]];
        ActionReport {
            id: verdict.id.clone(),
            tool: tool_name(&verdict.action).to_owned(),
            kind: verdict.kind,
            kind_rule: verdict.kind_rule,
            our_ref: facts.reference().map(str::to_owned),
            ref_field: facts.our_ref.as_ref().map(|field| field.name.clone()),
            keys: keys.into_iter().map(str::to_owned).collect(),
            key_field: if let Key::Sent(key) = &facts.key { Some(key.name.clone()) } else { None },
            arguments: facts.arguments.iter().map(|field| (field.name.clone(), field.value.clone())).collect(),
            class: verdict.class,
            effect: verdict.effect,
            effects_at_least: tally.least,
            effects_at_most: tally.most,
            leaning: verdict.lean.as_ref().map(|lean| lean.towards),
            leaning_detail: verdict.lean.as_ref().map(|lean| self.leaning(lean, tool_name(&verdict.action))),
            step: plan.step,
            todo,
            is_done: false,
            reissue_key: last_key.filter(|_| todo == Todo::Reissue).map(str::to_owned),
            amount: None,
            currency: None,
            escalation: plan.escalation,
            safe_to_retry: plan.safe_to_retry,
            headline: headline::of(verdict, &self.parsers.vocabulary),
            outcome_hidden: verdict.is_unconfirmed,
            receipts: tally.receipts.clone(),
            keep: tally.keep.clone().filter(|_| is_reversed),
            reverse: if is_reversed { tally.reverse.clone() } else { vec![] },
            states: tally.states.iter().map(|(receipt, state)| (receipt.clone(), state.word.clone())).collect(),
            held_receipt: tally.held_receipt.clone(),
            found_nothing: verdict.found_nothing,
            error: error.map(|(_, failure)| failure.text.trim_start_matches("will retry: ").to_owned()),
            first_seen: times().min_by_key(|time| time.at).map(Into::into),
            last_seen: times().max_by_key(|time| time.at).map(Into::into),
            not_before: plan.not_before.map(Into::into),
            retry_after_ms: plan.retry_after.map(Span::as_millis),
            attempts_left: plan.attempts_left,
            replay_until: plan.replay_until.map(Into::into),
            owner: verdict.settings.owner_name().map(str::to_owned),
            attempts: (1..).zip(&verdict.tries).map(|(number, one)| self.attempt(number, one, verdict.kind)).collect(),
            lookups: verdict.lookups.iter().map(|lookup| self.lookup(lookup)).collect(),
            assumptions: verdict.assumes_read().then_some(Assumption::ReadByName).into_iter().collect(),
            questions: self.questions(verdict),
            findings: verdict.findings.iter().map(|finding| self.finding(finding)).collect(),
            timeline: self.timeline(verdict),
            notes: self.notes_on(verdict),
            advice: Advice::default(),
            rank: Rank {
                urgency: Reverse(verdict.urgency()),
                began: (root.earliest().map(|time| time.at), Some(root.first().event.line.place)),
                id_seed: verdict::id_seed(&self.correlation.forest, &verdict.action),
            },
        }
    }

    fn attempt(&self, number: usize, one: &Attempt<'a>, kind: Kind) -> AttemptReport {
        let mut lineage: Vec<&Node<'a>> =
            self.correlation.forest.lineage(one.leaf).filter(|_| !one.is_unseen).collect();
        lineage.reverse();
        let gave_up = lineage.iter().find(|node| {
            node.level == Level::Call && node.writer.hop == Hop::Client && node.cause().is_some_and(Cause::gave_up)
        });
        let began = lineage.iter().rev().find_map(|node| node.began());
        let took = began.zip(one.line.time).filter(|_| one.succeeded()).map(|(began, ended)| ended.at - began.at);
        AttemptReport {
            number,
            fate: match one.ending {
                Ending::Succeeded(_) => Fate::Succeeded,
                Ending::Void => Fate::Void,
                Ending::Replayed(_) => Fate::Replayed,
                Ending::DidNotRun(proof) if proof.cause().never_sent() => Fate::NeverSent,
                Ending::DidNotRun(_) => Fate::Refused,
                Ending::RuledOut => Fate::RuledOut,
                Ending::Open(Some(_)) if kind == Kind::Read => Fate::Failed,
                Ending::Open(_) => Fate::Unknown,
            },
            receipt: one.receipt.clone().filter(|_| kind == Kind::Write),
            key: one.key.map(str::to_owned),
            key_forwarded: one.key_forwarded(),
            request: one.request.map(ToString::to_string),
            host: one.request.map(|request| request.host.clone()).filter(|host| !host.is_empty()),
            gave_up_after_ms: gave_up.and_then(|node| node.facts.duration.or(node.took())).map(Span::as_millis),
            succeeded_after_ms: took.filter(|&took| took >= Span::ZERO).map(Span::as_millis),
            evidence: self
                .cite_all(lineage.iter().flat_map(|node| node.lines.iter().copied().take(8)).chain([one.line])),
        }
    }

    fn lookup(&self, lookup: &Lookup<'a>) -> LookupReport {
        LookupReport {
            origin: lookup.origin,
            outcome: lookup.outcome,
            conclusive: lookup.is_conclusive,
            time: lookup.began.map(Into::into),
            receipts: lookup.receipts.clone(),
            text: lookup_text(lookup),
            evidence: self.cite_all(lookup.line.into_iter().chain(lookup.evidence.iter().copied())),
        }
    }

    fn questions(&self, verdict: &Verdict<'a>) -> Vec<Question> {
        let is_yes = |number: usize| {
            number == verdict.reasons.len()
                && !(verdict.class == Some(Class::Unrecoverable) && verdict.settings.has_no_owner())
        };
        let question = |number: u8| match verdict.reasons.get(usize::from(number) - 1) {
            Some(reason) => Question {
                number,
                answer: if is_yes(number.into()) { Answer::Yes } else { Answer::No },
                because: Some(reason.because.clone()),
                evidence: self.cite_all(reason.line),
            },
            None => Question { number, answer: Answer::NotAsked, because: None, evidence: vec![] },
        };
        (1..=4).map(question).collect()
    }

    fn finding(&self, finding: &verdict::Finding) -> Finding {
        let drift = finding.drift.as_ref().map(|change| Drift {
            removed: change.removed.clone(),
            added: change.added.clone(),
            retyped: change
                .retyped
                .iter()
                .map(|(path, was, now)| Retyped { path: path.clone(), was: (*was).into(), now: (*now).into() })
                .collect(),
            first_seen: change.first_seen.map(Into::into),
        });
        let evidence = finding.lines.iter().map(|&place| self.cite(place)).collect();
        Finding { code: finding.code, text: finding.text.clone(), evidence, fix: String::new(), drift }
    }
}

pub(super) fn lookup_result(lookup: &Lookup<'_>) -> String {
    match (lookup.items.len(), lookup.outcome) {
        (0, LookupOutcome::CouldNotLook) => "could not look".to_owned(),
        (0, _) => "found nothing".to_owned(),
        (count, _) if count > lookup.receipts.len() => format!("found {}", counted(count, "record")),
        _ => format!("found {}", listed(&lookup.receipts)),
    }
}

fn lookup_text(lookup: &Lookup<'_>) -> String {
    let who = match lookup.origin {
        LookupOrigin::Logs => "A lookup in the logs",
        LookupOrigin::Live => "The live lookup",
        LookupOrigin::Person => "A person",
        LookupOrigin::Export => "A search of the export",
    };
    let caveat = match (&lookup.fault, lookup.outcome) {
        (Some(fault), LookupOutcome::CouldNotLook) if lookup.items.is_empty() => format!(": {fault}"),
        (Some(fault), _) => format!(", which is not conclusive: {fault}"),
        (None, _) if lookup.is_conclusive => String::new(),
        (None, _) if lookup.is_untimed => {
            ", which is not conclusive: the logs do not show how long after the last attempt that was".to_owned()
        }
        (None, _) if lookup.origin == LookupOrigin::Export => {
            ", but nothing shows that it reaches `settle` past the last attempt".to_owned()
        }
        (None, _) => ", too soon after the last attempt to show that there is no more".to_owned(),
    };
    format!("{who} {}{}.", lookup_result(lookup), caveat.trim_end_matches('.'))
}
