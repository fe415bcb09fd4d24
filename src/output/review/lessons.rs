//! Failed actions go in; the lasting fixes come out, and the tempting changes that would have fixed nothing.

use indexmap::{IndexMap, IndexSet};

use super::document::{Block, strong, text};
use super::narrative::{is_duplicated_by_retry, tools};
use crate::base::text::counted;
use crate::config::{Config, ToolConfig};
use crate::model::codes::{Class, Effect, FindingCode};
use crate::model::report::{ActionReport, Finding, Report};
use crate::report::playbook::Playbook;
use crate::report::words::{ASK_ABOUT_KEYS, DESCRIBE_LOOKUP, KEY_RULE};

const LOOK_FIRST: &str = "Where the supplier cannot deduplicate, have the server look before it repeats: search for \
    our reference, and send again only after a complete and late enough search finds nothing.";

const NO_BLIND_RETRY: &str = "Until a repeat is safe, turn off automatic retries of a write that got no answer.";

/// One box for each fix, however many actions call for it.
pub fn checklist(failed: &[&ActionReport], config: &Config) -> Option<Block> {
    let built_in = Playbook::load(&[]).ok();
    let mut fixes = IndexMap::<_, Vec<&ActionReport>>::new();
    for action in failed {
        let rules = rules_for(action, &config.tool(&action.tool));
        // A rule says more than the built-in fixes that it covers. A team's own wording always stays.
        let is_covered = |finding: &&Finding| {
            rules.iter().any(|(_, covered)| covered.contains(&finding.code))
                && built_in.as_ref().is_some_and(|playbook| playbook.fix(finding.code) == finding.fix)
        };
        let own = action.findings.iter().filter(|finding| !is_covered(finding)).map(|finding| &*finding.fix);
        for fix in rules.iter().map(|(rule, _)| *rule).chain(own).filter(|fix| !fix.is_empty()) {
            fixes.entry(fix).or_default().push(action);
        }
    }
    let all_tools = tool_count(failed);
    let items = fixes
        .into_iter()
        .map(|(fix, actions)| text![(tool_count(&actions) < all_tools).then(|| text![tools(actions), ": "]), fix]);
    Block::list(Block::Checklist, items)
}

fn tool_count(actions: &[&ActionReport]) -> usize {
    actions.iter().map(|action| &action.tool).collect::<IndexSet<_>>().len()
}

/// The standing rules that this action shows a need for, each with the findings that it answers.
fn rules_for(action: &ActionReport, tool: &ToolConfig) -> Vec<(&'static str, &'static [FindingCode])> {
    use FindingCode::{BlindRetry, KeyChanged, KeyIgnored, KeyNotForwarded, NoKey};
    const ABOUT_KEYS: &[FindingCode] = &[NoKey, KeyChanged, KeyNotForwarded];
    if !is_unprotected_write(action) {
        return Vec::new();
    }
    let key_was_sound = action.attempts.iter().any(|attempt| attempt.key_forwarded == Some(true))
        && !ABOUT_KEYS.iter().any(|code| action.has_finding(*code));
    let rules = [
        is_duplicated_by_retry(action).then_some((NO_BLIND_RETRY, &[][..])),
        (!key_was_sound).then_some((KEY_RULE, ABOUT_KEYS)),
        (tool.dedupes.is_none() && !action.has_finding(KeyIgnored)).then_some((ASK_ABOUT_KEYS, &[][..])),
        (tool.dedupes != Some(true) || action.has_finding(KeyIgnored))
            .then_some((LOOK_FIRST, &[BlindRetry, KeyIgnored][..])),
        tool.lookup.is_none().then_some((DESCRIBE_LOOKUP, &[][..])),
    ];
    rules.into_iter().flatten().collect()
}

pub fn would_not_have_helped(report: &Report, failed: &[&ActionReport]) -> Option<Block> {
    let mut reasons = IndexMap::<_, Vec<&ActionReport>>::new();
    for remedy in [Remedy::MoreAttempts, Remedy::LongerBackoff, Remedy::IdempotentHint, Remedy::NoRetries] {
        if failed.iter().any(|action| remedy.would_have_helped(action)) {
            continue;
        }
        for action in failed {
            if let Some(reason) = remedy.fails_because(action, report) {
                reasons.entry((remedy.name(), reason)).or_default().push(action);
            }
        }
    }
    let items = reasons.into_iter().map(|((remedy, reason), actions)| {
        let scope = (actions.len() < failed.len())
            .then(|| text![" (", counted(actions.len(), "action"), " of ", tools(actions), ")"]);
        text![strong(remedy), scope, ". ", reason]
    });
    Block::list(Block::Bullets, items)
}

#[derive(Clone, Copy)]
enum Remedy {
    MoreAttempts,
    LongerBackoff,
    IdempotentHint,
    NoRetries,
}

impl Remedy {
    fn name(self) -> &'static str {
        match self {
            Self::MoreAttempts => "More attempts",
            Self::LongerBackoff => "Longer backoff",
            Self::IdempotentHint => "Setting idempotentHint",
            Self::NoRetries => "Turning retries off",
        }
    }

    /// One such action is enough for the review not to dismiss it.
    fn would_have_helped(self, action: &ActionReport) -> bool {
        let is_repeated = action.class == Some(Class::UncertainAction) && action.attempts.len() > 1;
        matches!(self, Self::NoRetries)
            && is_repeated
            && matches!(action.effect, Effect::Duplicated | Effect::MaybeDuplicated)
    }

    /// Nothing, where the remedy might have helped or is beside the point.
    fn fails_because(self, action: &ActionReport, report: &Report) -> Option<&'static str> {
        match (self, action.class?) {
            _ if is_unprotected_write(action) => self.fails_a_write_because(action, report),
            (Self::MoreAttempts, Class::Unrecoverable) => Some("The same call fails in the same way each time."),
            (Self::LongerBackoff, Class::Unrecoverable) => Some("The cause does not pass with time."),
            (Self::MoreAttempts, Class::MissingEvidence) => Some("The read completed. What it sought is not there."),
            (Self::MoreAttempts, _) if action.has_finding(FindingCode::RetryAmplification) => {
                Some("Several layers already retried, and their attempts multiplied the load.")
            }
            (Self::MoreAttempts, _) if action.has_finding(FindingCode::FailureReportedAsEmpty) => {
                Some("The caller was handed a success, so it had no reason to try again.")
            }
            (Self::NoRetries, _) if was_replayed(action) => {
                Some("The repeat under the same key is what fetched the result, and it did no harm.")
            }
            _ => None,
        }
    }

    fn fails_a_write_because(self, action: &ActionReport, report: &Report) -> Option<&'static str> {
        let repeated = action.attempts.len() > 1;
        let followed_no_failure = action.class == Some(Class::PolicyConflict);
        let is_hinted =
            || report.tools.iter().any(|tool| tool.name == action.tool && tool.idempotent_hint == Some(true));
        Some(match self {
            Self::MoreAttempts => "Nothing is known to stop a repeat from landing, so each one risks another effect.",
            Self::LongerBackoff | Self::NoRetries if followed_no_failure => {
                "The second call followed no failure, so no retry policy governed it."
            }
            Self::LongerBackoff if action.has_finding(FindingCode::KeyExpired) => "The key had already expired.",
            Self::LongerBackoff => "Waiting moves a repeat later. It does not tell whether the first attempt landed.",
            Self::IdempotentHint if is_hinted() => "The tool already declares it, and a hint enforces nothing.",
            Self::IdempotentHint => "It is a declaration that invites clients to repeat a call, and enforces nothing.",
            Self::NoRetries if !repeated => "No repeat is seen. One lost answer is enough to leave a write in doubt.",
            // Without the repeat, the action might not have happened at all, or might have been the better for it.
            Self::NoRetries if action.effect != Effect::Unknown => return None,
            Self::NoRetries => "The first attempt's outcome would be just as unknown.",
        })
    }
}

/// A write that may have run, and that no key is known to guard.
fn is_unprotected_write(action: &ActionReport) -> bool {
    let may_have_run = matches!(action.class, Some(Class::UncertainAction | Class::PolicyConflict));
    let guarded = action.replay_until.is_some()
        || (action.effect == Effect::Unknown && action.safe_to_retry)
        || (action.effect == Effect::Executed && was_replayed(action));
    may_have_run && !guarded
}

fn was_replayed(action: &ActionReport) -> bool {
    action.replays().next().is_some()
}
