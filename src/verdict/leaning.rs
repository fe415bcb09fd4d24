//! An open write goes in. Where a guess points one way, what probably happened comes out, with what would settle it.

use super::attempts::{Attempt, Shortfall};
use super::effect::Tally;
use super::key::KeyStatus;
use super::lookups::Lookup;
use super::records;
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
        (Leaning::NotExecuted, "It probably did not run")
    } else {
        (Leaning::Executed, "It probably ran only once")
    };
    let lean = |towards, because: String, setting, line| Lean { towards, because, setting, form: None, line };

    if let Some(state) =
        tally.states.values().find(|state| state.standing == Standing::NotKnown).filter(|_| tally.least == 0)
    {
        let because = format!(
            "It probably went through: a record exists, but what its state \"{}\" means is not known.",
            state.word
        );
        return Some(Lean {
            form: Some(records::form_of(state)),
            ..lean(Leaning::Executed, because, Some(SettlingField::SucceedsWith), Some(last.line))
        });
    }
    if let Some((why, one)) = open().find_map(|one| Some((sign_of_an_effect(one.shortfall?)?, one))) {
        let because = format!("It probably went through, at least in part: {why}. No line proves it.");
        return (tally.least == 0).then(|| lean(Leaning::Executed, because, None, Some(one.line)));
    }
    if let Some(lookup) = lookups
        .iter()
        .rfind(|lookup| lookup.is_only_early && lookup.is_current && lookup.items.len() <= tally.least)
        .filter(|_| !open().any(|one| one.is_pending))
    {
        let setting = view.settings.settle.is_none().then_some(SettlingField::Settle);
        let found = if tally.least == 0 { "nothing" } else { "no second record" };
        return Some(lean(
            no_more,
            format!("{none}: a lookup found {found}, but the supplier may not show a write that soon."),
            setting,
            lookup.line,
        ));
    }
    if key.lacks_only_forwarding && tally.least == 1 {
        let because =
            format!("{none}: every attempt had one key, but no line shows that the key reached the supplier.");
        return Some(lean(no_more, because, Some(SettlingField::ForwardsKey), Some(last.line)));
    }
    let unproven: Vec<(&str, bool)> = open().map(|one| what_is_unproven(one.shortfall?)).collect::<Option<_>>()?;
    let is_declarable =
        view.settings.single_request.is_none() && unproven.iter().all(|&(_, is_declarable)| is_declarable);
    let refusal = tries.iter().rev().filter_map(Attempt::cause).find(|cause| cause.did_not_run())?;
    let because = format!("{none}: a request {}, but {}.", refusal.phrase(), unproven.last()?.0);
    Some(lean(no_more, because, is_declarable.then_some(SettlingField::SingleRequest), Some(last.line)))
}

fn sign_of_an_effect(shortfall: Shortfall) -> Option<&'static str> {
    match shortfall {
        Shortfall::NamesARecord => Some("the error names a record"),
        Shortfall::PointsToMore(Sign::Exists) => Some("the error says that it exists or is under way"),
        Shortfall::PointsToMore(Sign::EarlierStep) => Some("the error tells of a step that was done"),
        Shortfall::SideStep => Some("what was refused is only a notice"),
        _ => None,
    }
}

/// Also whether `single_request` would prove it.
fn what_is_unproven(shortfall: Shortfall) -> Option<(&'static str, bool)> {
    Some(match shortfall {
        Shortfall::NamesNoRequest => ("nothing shows that it was the tool's only request", true),
        Shortfall::Slow => ("the call took long enough for another try before it", true),
        Shortfall::CallGoesOn => ("nothing shows that the call stopped there", true),
        Shortfall::OnlyWords => ("only the error's wording says so", false),
        Shortfall::PointsToMore(Sign::SeveralTries) => ("that was the last of several tries", false),
        Shortfall::PointsToMore(Sign::UnreadLine) => ("another line of the call was not understood", false),
        Shortfall::PointsToMore(Sign::ForeignWords) => ("the rest of the error was not understood", false),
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
