//! An incident goes in, and comes out with a person's answers to whichever of the four questions the logs leave open.

use std::collections::BTreeSet;

use anyhow::Result;
use colored::Colorize;

use super::prompt::{ask, choose, say};
use crate::base::text::counted;
use crate::base::time::{Moment, Span};
use crate::cli::args::TriageArgs;
use crate::cli::console;
use crate::cli::incident::Incident;
use crate::config::Setting;
use crate::model::codes::{Kind, KindRule, SettlingField, Step};
use crate::model::query::Selection;
use crate::model::report::{ActionReport, Answer, QUESTIONS, Report};
use crate::output::text::{self, Screen};
use crate::remote::lookup::{self, SearchResult};
use crate::report::words::arguments;
use crate::report::{mask, worklist};

/// Nobody answers prompts about more at 3 a.m. The report still lists them all.
const MOST_WALKED: usize = 5;

#[derive(Clone, Copy)]
enum PortalAnswer {
    Records,
    Nothing,
    Unreadable,
}

pub struct Interview<'a> {
    incident: &'a mut Incident,
    args: &'a mut TriageArgs,
    /// The answers so far, as flags.
    flags: Vec<String>,
    /// Each tool is asked about once for each field.
    asked: BTreeSet<(String, String)>,
    /// The person did not know the answer to the question at hand.
    is_unsure: bool,
}

impl<'a> Interview<'a> {
    pub fn new(incident: &'a mut Incident, args: &'a mut TriageArgs) -> Self {
        Self { incident, args, flags: Vec::new(), asked: BTreeSet::new(), is_unsure: false }
    }

    /// Adds the answers to the case, and returns the flags that would do the same.
    pub fn run(mut self) -> Result<Vec<String>> {
        self.ask_forms()?;
        let ids = self.worth_walking()?;
        for (number, id) in (1..).zip(ids.iter().take(MOST_WALKED)) {
            let place = if ids.len() > 1 { format!(" ({number} of {})", ids.len()) } else { String::new() };
            self.walk(id, &place)?;
        }
        if ids.len() > MOST_WALKED {
            say(
                "",
                &format!("Not walked: {}. Choose with --ref.", counted(ids.len() - MOST_WALKED, "less urgent action")),
            );
        }
        // Run later, an answer that came too early would pass for a conclusive one.
        if self.args.judging.now.is_none() && self.flags.iter().any(|flag| flag == "--answer") {
            self.flags.extend(["--now".into(), self.incident.query.now.rfc3339()]);
        }
        Ok(self.flags)
    }

    /// The failed actions. With none, an empty read may be what went wrong.
    fn worth_walking(&self) -> Result<Vec<String>> {
        let mut actions = self.incident.judge()?.actions;
        actions.retain(|action| action.step != Step::None);
        if actions.is_empty() {
            actions =
                self.incident.judge_only(Selection { all: true, ..self.incident.query.selection.clone() })?.actions;
            actions.retain(|action| action.found_nothing);
        }
        Ok(actions.into_iter().map(|action| action.id).collect())
    }

    fn walk(&mut self, id: &str, place: &str) -> Result<()> {
        let Some((_, action)) = self.current(id)? else { return Ok(()) };
        let reference = action.our_ref.as_deref().unwrap_or_default();
        console::aside(&format!("\n{}{place}\n", crate::report::words::one_line(&action.tool).bold()));
        say("", format!("{reference} {}", arguments(&action, 150)).trim());
        for number in 1..=4 {
            self.is_unsure = false;
            say(&format!("  {number}. "), QUESTIONS[usize::from(number) - 1]);
            self.with_current(id, |walk, action| match number {
                1 => walk.ask_kind(action),
                2 => walk.ask_required(action),
                _ => Ok(()),
            })?;
            if self.show_answer(id, number)? {
                break;
            }
        }
        // An empty search may leave a leaning of its own.
        self.with_current(id, Self::ask_setting)?;
        self.with_current(id, Self::ask_portal)?;
        self.with_current(id, Self::ask_setting)?;
        self.with_current(id, Self::ask_owner)
    }

    /// The verdict on one action after the answers so far, masked.
    fn current(&self, id: &str) -> Result<Option<(Report, ActionReport)>> {
        let mut report = self.incident.judge_only(Selection { refs: vec![id.into()], ..Selection::default() })?;
        mask::report(&mut report)?;
        worklist::add_totals(&mut report);
        let action = report.actions.iter().find(|action| action.id == id).cloned();
        Ok(action.map(|action| (report, action)))
    }

    fn with_current(&mut self, id: &str, ask: impl FnOnce(&mut Self, &ActionReport) -> Result<()>) -> Result<()> {
        self.current(id)?.map_or(Ok(()), |(_, action)| ask(self, &action))
    }

    /// True when the answer is yes, which decides the class.
    fn show_answer(&mut self, id: &str, number: u8) -> Result<bool> {
        let Some((report, action)) = self.current(id)? else { return Ok(true) };
        let Some(question) = action.questions.iter().find(|it| it.number == number && it.answer != Answer::NotAsked)
        else {
            say("     ", "No.");
            return Ok(false);
        };
        if std::mem::take(&mut self.is_unsure) && question.answer == Answer::Yes {
            say("     ", "Then it cannot be ruled out, so the safe branch is taken.");
            return Ok(true);
        }
        let mut screen = Screen::citing(&report.files);
        text::answer(&mut screen, question);
        console::aside(&screen.finish());
        Ok(question.answer == Answer::Yes)
    }

    fn ask_kind(&mut self, action: &ActionReport) -> Result<()> {
        let is_shown = !matches!(action.kind_rule, KindRule::Name | KindRule::Default)
            || !action.receipts.is_empty()
            || !action.keys.is_empty()
            || action.amount.is_some();
        if is_shown || action.class.is_none() || !self.is_first_time(action, "kind") {
            return Ok(());
        }
        let options =
            [("Yes: it creates, sends, pays or changes something", Kind::Write), ("No: it only reads", Kind::Read)];
        let kind = choose(&format!("Is {} a write?", action.tool), &options)?;
        self.is_unsure = kind.is_none();
        match kind {
            None if action.kind == Kind::Write => Ok(()),
            kind => self.set(&action.tool, "kind", &kind.unwrap_or(Kind::Write).to_string()),
        }
    }

    fn ask_required(&mut self, action: &ActionReport) -> Result<()> {
        let is_open = action.found_nothing
            && action.class.is_none()
            && self.incident.config.tool(&action.tool).required.is_none();
        if !is_open || !self.is_first_time(action, "required") {
            return Ok(());
        }
        let question = format!("{} found nothing. Does the task need what it looked for?", action.tool);
        let required = choose(&question, &[("Yes", true), ("No: nothing is a fine answer", false)])?;
        self.is_unsure = required.is_none();
        self.set(&action.tool, "required", &required.unwrap_or(true).to_string())
    }

    /// The one setting that would turn the action's leaning into proof.
    fn ask_setting(&mut self, action: &ActionReport) -> Result<()> {
        let Some((leaning, field)) = action.leaning_detail.as_ref().and_then(|it| Some((it, it.setting?))) else {
            return Ok(());
        };
        let (tool, name) = (&action.tool, field.to_string());
        if tool == "unknown" || !self.is_first_time(action, &name) {
            return Ok(());
        }
        say("     ", &leaning.because);
        let value = match field {
            SettlingField::SingleRequest => {
                yes_or_no(&format!("Does {tool} send one request, once, and do nothing else? An SDK's retries count."))?
            }
            SettlingField::ForwardsKey => yes_or_no("Does the server pass the caller's key on to the supplier?")?,
            SettlingField::Settle => {
                let question = "At most how long does the supplier take to show a write (90s, 10m, 2h)?";
                ask(question, |text| text.parse::<Span>().map(|_| text.to_owned()))?
            }
            SettlingField::SucceedsWith => {
                let form = leaning.form.as_deref().unwrap_or_default();
                return self.ask_form(tool, form, &format!("Does a record with {form} stand?"));
            }
        };
        value.map_or(Ok(()), |value| self.set(tool, &name, &value))
    }

    /// The answers that confirm nothing, form by form.
    fn ask_forms(&mut self) -> Result<()> {
        let mut report = self.incident.judge()?;
        mask::report(&mut report)?;
        for form in report.unconfirmed.iter().filter(|form| form.config.contains("succeeds_with")).take(MOST_WALKED) {
            let (tool, calls) = (&form.tool, counted(form.calls, "call"));
            let question = format!("{tool} answered {calls} with {} ({}). Is that a success?", form.form, form.example);
            self.ask_form(tool, &form.form, &question)?;
        }
        Ok(())
    }

    fn ask_form(&mut self, tool: &str, form: &str, question: &str) -> Result<()> {
        if choose(question, &[("Yes, always", true), ("No, or not always", false)])? != Some(true) {
            return Ok(());
        }
        let mut forms = self.incident.config.tool(tool).succeeds_with.unwrap_or_default();
        forms.push(form.into());
        self.set(tool, "succeeds_with", &toml::Value::from(forms).to_string())
    }

    fn ask_portal(&mut self, action: &ActionReport) -> Result<()> {
        if !action.is_unsettled() || !matches!(action.step, Step::QueryOurRef | Step::Escalate) {
            return Ok(());
        }
        if let Some(command) = lookup::curl(&self.incident.config.tool(&action.tool), action) {
            console::aside(&format!("     This asks the supplier:\n     {command}\n"));
        }
        let options = [
            ("One record or more", PortalAnswer::Records),
            ("Nothing, and the search completed", PortalAnswer::Nothing),
            ("The portal is down, or I have no access", PortalAnswer::Unreadable),
        ];
        let found = match choose(&format!("What does the supplier's portal show for {}?", subject(action)), &options)? {
            Some(PortalAnswer::Records) => ask("Their ids, between commas?", str::parse)?,
            Some(PortalAnswer::Nothing) => Some(SearchResult::Nothing),
            Some(PortalAnswer::Unreadable) => Some(SearchResult::Unreadable),
            None => None,
        };
        found
            .map_or(Ok(()), |found| self.record(lookup::PersonAnswer { reference: action.id.clone(), found, at: None }))
    }

    fn ask_owner(&mut self, action: &ActionReport) -> Result<()> {
        if action.step != Step::Escalate || action.owner.is_some() || !self.is_first_time(action, "owner") {
            return Ok(());
        }
        let owner = ask(&format!("Who owns {}? Give a team or a person, or \"nobody\".", action.tool), |name| {
            Ok(if ["nobody", "none", "no one", "false"].contains(&name.to_lowercase().as_str()) {
                "false"
            } else {
                name
            }
            .to_owned())
        })?;
        owner.filter(|name| name != "true").map_or(Ok(()), |owner| self.set(&action.tool, "owner", &owner))
    }

    fn is_first_time(&mut self, action: &ActionReport, field: &str) -> bool {
        self.asked.insert((action.tool.clone(), field.into()))
    }

    fn set(&mut self, tool: &str, field: &str, value: &str) -> Result<()> {
        let setting = Setting { tool: tool.into(), field: field.into(), value: value.into() };
        self.flags.extend(["--set".into(), setting.to_string()]);
        self.args.sources.set.push(setting);
        self.incident.config = self.args.sources.config()?;
        Ok(())
    }

    /// Every answer counts as of the first, since one `--now` has to reproduce them all, and earlier is safer.
    fn record(&mut self, answer: lookup::PersonAnswer) -> Result<()> {
        if self.args.judging.now.is_none() && !self.incident.query.is_now_stated {
            self.incident.query.now = Moment(Moment::now().0 / 1000 * 1000);
            self.incident.query.is_now_stated = true;
        }
        self.flags.extend(["--answer".into(), answer.to_string()]);
        self.incident.add_spoken(answer)
    }
}

fn yes_or_no(question: &str) -> Result<Option<String>> {
    Ok(choose(question, &[("Yes", true), ("No", false)])?.map(|answer| answer.to_string()))
}

/// What to search the portal for.
fn subject(action: &ActionReport) -> String {
    let since = action.first_seen.map(|time| format!(", from {} on", time.readable())).unwrap_or_default();
    match (&action.our_ref, arguments(action, 150)) {
        (Some(our_ref), _) => our_ref.clone(),
        (None, arguments) if arguments.is_empty() => format!("this call{since}"),
        (None, arguments) => format!("{arguments}{since}"),
    }
}
