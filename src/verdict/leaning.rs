//! An open write goes in. Where a guess points one way, what probably happened comes out, with what would settle it.

use super::attempts::{Attempt, Shortfall};
use super::effect::Tally;
use super::key::KeyStatus;
use super::lookups::Lookup;
use super::view::ActionView;
use crate::correlate::TimedEvent;
use crate::model::codes::{Leaning, SettlingField};
use crate::model::event::{Sign, Standing};

pub struct Lean<'a> {
    pub towards: Leaning,
    /// What probably happened, and what is unproven.
    pub because: String,
    pub setting: Option<SettlingField>,
    /// For `succeeds_with`: the form to declare.
    pub form: Option<String>,
    pub line: Option<&'a TimedEvent<'a>>,
}

pub fn of<'a>(
    view: &ActionView<'_, 'a>,
    tries: &[Attempt<'a>],
    lookups: &[Lookup<'a>],
    key: &KeyStatus<'_>,
    tally: &Tally,
) -> Option<Lean<'a>> {
    if view.may_be_undone(|receipt| tally.states.contains_key(receipt)) {
        return None;
    }
    let open = || tries.iter().filter(|one| one.is_open());
    let last = open().next_back().filter(|_| tally.most > tally.least && tally.least < 2)?;
    // With one effect known, what leans is whether it was the only one.
    let (no_more, none) = if tally.least == 0 {
        (Leaning::NotExecuted, "Probably not run")
    } else {
        (Leaning::Executed, "Probably ran once")
    };
    let lean = |towards, because: String, setting, line| Lean { towards, because, setting, form: None, line };

    if let Some(state) =
        tally.states.values().find(|state| state.standing == Standing::NotKnown).filter(|_| tally.least == 0)
    {
        let because = format!("Probably ran, if a record that is \"{}\" stands.", state.word);
        return Some(Lean {
            form: Some(state.form()),
            ..lean(Leaning::Executed, because, Some(SettlingField::SucceedsWith), Some(last.line))
        });
    }
    if let Some((why, one)) = open().find_map(|one| Some((sign_of_an_effect(one.shortfall?)?, one))) {
        let because = format!("Probably ran, at least in part: {why}.");
        return (tally.least == 0).then(|| lean(Leaning::Executed, because, None, Some(one.line)));
    }
    if let Some(lookup) = lookups
        .iter()
        .rfind(|lookup| lookup.is_only_early && lookup.is_current && lookup.items.len() <= tally.least)
        .filter(|_| !open().any(|one| one.is_pending))
    {
        let setting = view.settings.settle.is_none().then_some(SettlingField::Settle);
        return Some(lean(no_more, format!("{none}, unless the lookup came too early."), setting, lookup.line));
    }
    if key.lacks_only_forwarding && tally.least == 1 {
        let because = format!("{none}, unless its key was not passed on.");
        return Some(lean(no_more, because, Some(SettlingField::ForwardsKey), Some(last.line)));
    }
    let unproven: Vec<(&str, bool)> = open().map(|one| what_is_unproven(one.shortfall?)).collect::<Option<_>>()?;
    let is_declarable =
        view.settings.single_request.is_none() && unproven.iter().all(|&(_, is_declarable)| is_declarable);
    tries.iter().filter_map(Attempt::cause).find(|cause| cause.did_not_run())?;
    let because = format!("{none}, unless {}.", unproven.last()?.0);
    Some(lean(no_more, because, is_declarable.then_some(SettlingField::SingleRequest), Some(last.line)))
}

fn sign_of_an_effect(shortfall: Shortfall) -> Option<&'static str> {
    match shortfall {
        Shortfall::NamesARecord => Some("the error names a record"),
        Shortfall::PointsToMore(Sign::Exists) => Some("the error says it exists"),
        Shortfall::PointsToMore(Sign::EarlierStep) => Some("an earlier step was done"),
        Shortfall::SideStep => Some("only a notice was refused"),
        _ => None,
    }
}

/// What may have happened besides the refusal, and whether `single_request` would rule that out.
fn what_is_unproven(shortfall: Shortfall) -> Option<(&'static str, bool)> {
    Some(match shortfall {
        Shortfall::NamesNoRequest => ("the tool sent another request", true),
        Shortfall::Slow => ("a try before the refusal ran", true),
        Shortfall::CallGoesOn => ("it went on after the refusal", true),
        Shortfall::OnlyWords => ("the error's wording misleads", false),
        Shortfall::PointsToMore(Sign::SeveralTries) => ("one of its earlier tries ran", false),
        Shortfall::PointsToMore(Sign::UnreadLine) => ("an unread line tells of more", false),
        Shortfall::PointsToMore(Sign::NearbyStep) => ("a line with no id is its earlier step", true),
        Shortfall::PointsToMore(Sign::ForeignWords) => ("the error's other words say so", false),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Effect, Leaning, SettlingField};
    use crate::testing::example;

    /// The leaning of a write that stays unknown, and the setting that would settle it.
    fn leaning(ending: &str) -> (Option<Leaning>, Option<SettlingField>) {
        let logs = format!(
            "agent.log
            00:00.0 calling tool create_order sku=A-1 call_id=c81f
            00:01.0 tool create_order {ending} call_id=c81f"
        );
        let action = example::action(&logs, "");
        assert_eq!(action.effect, Effect::Unknown);
        (action.leaning, action.leaning_detail.and_then(|detail| detail.setting))
    }

    #[test]
    fn a_refusal_that_names_no_request_leans_to_not_executed_and_names_its_setting() {
        assert_eq!(leaning("failed status=429"), (Some(Leaning::NotExecuted), Some(SettlingField::SingleRequest)));
    }

    #[test]
    fn a_refusal_after_an_earlier_step_leans_to_executed() {
        let ending = "failed status=429 error=\"order was created, but the receipt email failed\"";
        assert_eq!(leaning(ending), (Some(Leaning::Executed), None));
    }

    #[test]
    fn a_refusal_that_says_it_exists_leans_to_executed_and_a_bare_conflict_does_not() {
        assert_eq!(leaning("failed status=422 error=\"order already exists\""), (Some(Leaning::Executed), None));
        assert_eq!(leaning("failed status=409"), (None, None));
    }

    #[test]
    fn a_timeout_or_a_server_error_leans_neither_way() {
        assert_eq!(leaning("timed out"), (None, None));
        assert_eq!(leaning("failed status=500"), (None, None));
    }
}
