//! One action goes in; its proof, and its verdict with what to do, come out.

use colored::Colorize;

use super::parts::{notes, tinted, title, warning};
use super::screen::{Screen, padded};
use crate::base::text::shortened;
use crate::base::time::ReportTime;
use crate::model::codes::{Assumption, Coded, Happening, KindRule, LookupOrigin, Step};
use crate::model::report::{ActionReport, Answer, LookupReport, QUESTIONS, Question};
use crate::report::words::arguments;

/// A longer timeline shows its start and its end.
const TIMELINE_ROWS: usize = 16;

/// `in_full` leaves no row out of the timeline, and quotes each line.
pub fn proof(screen: &mut Screen, action: &ActionReport, in_full: bool) {
    screen.say("", &title(action));
    if action.class.is_some() {
        screen.heading("Questions");
        questions(screen, &action.questions);
    }
    timeline(screen, action, in_full);
    lookups(screen, action);
    findings(screen, action);
    notes(screen, "Notes", &action.notes, usize::MAX);
}

pub fn verdict(screen: &mut Screen, action: &ActionReport) {
    screen.say("", &title(action));
    screen.say("", &shortened(&action.headline, 600));
    let our_ref = action.our_ref.iter().map(|value| (action.ref_field.as_deref().unwrap_or("our_ref"), value));
    let identifiers = our_ref.chain(action.keys.iter().take(4).map(|key| ("key", key)));
    let mut words: Vec<_> = identifiers.map(|(name, value)| format!("{name}={}", shortened(value, 300))).collect();
    words.extend(Some(arguments(action, 150)).filter(|text| !text.is_empty()));
    if !words.is_empty() {
        screen.say("", &words.join(" "));
    }
    // What an error says may hint at whether the write ran. A timeout says nothing more.
    let met_an_error = action.timeline.iter().any(|entry| entry.happening == Happening::Failed);
    if let Some(error) = &action.error
        && met_an_error
        && matches!(action.step, Step::QueryOurRef | Step::Escalate | Step::Stop)
    {
        screen.quote("Error: ", &shortened(error, 140));
    }
    if action.lookups.iter().any(|lookup| lookup.origin == LookupOrigin::Person) {
        screen.say("Rests on ", "a person's answer about what the supplier holds.");
    }
    for &assumption in &action.assumptions {
        screen.say("Assumes ", &format!("{} ({assumption}).", assumed(assumption)));
    }
    if let Some(leaning) = &action.leaning_detail {
        screen.gap();
        screen.claim("", &shortened(&leaning.because, 300), &leaning.evidence);
        screen.say("", &leaning.settled_by);
    }
    if action.class.is_some() {
        advice(screen, action);
    }
}

pub fn assumed(assumption: Assumption) -> &'static str {
    match assumption {
        Assumption::ReadByName => "that this tool only reads",
        Assumption::SingleTry => "that the refusal was the call's only try and only write",
        Assumption::KeyForwarded => "that the key reached the supplier",
        Assumption::LookupSeesAll => "that the supplier stores our reference and shows a write within 2 minutes",
    }
}

fn advice(screen: &mut Screen, action: &ActionReport) {
    let advice = &action.advice;
    screen.gap();
    screen.say("", &format!("{} {}", "Next:".bold(), tinted(action.step.code(), action)));
    for (number, instruction) in (1..).zip(&advice.instructions) {
        screen.say(&format!("  {number}. "), instruction);
    }
    advice.do_not.iter().for_each(|text| warning(screen, text));
    advice.runbook.iter().for_each(|link| screen.say("  Runbook: ", link));
    if let Some(command) = &advice.command {
        screen.gap();
        screen.verbatim(&format!("  {command}"));
    }
}

/// Those that neither the hand-over note nor the timeline tells in full.
fn lookups(screen: &mut Screen, action: &ActionReport) {
    let is_told = |lookup: &&LookupReport| {
        action.advice.handover.is_some() || (lookup.origin == LookupOrigin::Logs && lookup.conclusive)
    };
    let untold: Vec<_> = action.lookups.iter().filter(|lookup| !is_told(lookup)).collect();
    if !untold.is_empty() {
        screen.heading("Lookups");
    }
    for lookup in untold.iter().rev().take(4).rev() {
        screen.claim("  ", &shortened(&lookup.text, 400), &lookup.evidence);
    }
}

/// Those that were asked, then one line for the rest.
fn questions(screen: &mut Screen, questions: &[Question]) {
    let (skipped, asked): (Vec<_>, Vec<_>) = questions.iter().partition(|question| question.answer == Answer::NotAsked);
    for (question, words) in asked.into_iter().zip(QUESTIONS) {
        screen.say(&format!("  {}. ", question.number), words);
        answer(screen, question);
    }
    match skipped.as_slice() {
        [] => {}
        [only] => screen.say("  ", &format!("{}. Not asked.", only.number)),
        [first, .., last] => screen.say("  ", &format!("{}-{}. Not asked.", first.number, last.number)),
    }
}

pub fn answer(screen: &mut Screen, question: &Question) {
    let answer = if question.answer == Answer::Yes { "Yes".bold() } else { "No".normal() };
    let because =
        question.because.as_deref().map(|because| format!(": {}", shortened(because, 400).trim_end_matches('.')));
    screen.claim("     ", &format!("{answer}{}.", because.unwrap_or_default()), &question.evidence);
}

fn timeline(screen: &mut Screen, action: &ActionReport, in_full: bool) {
    let entries = &action.timeline;
    screen.gap();
    screen.say("", &format!("{} of action {} ({})", "Timeline".bold(), action.id, kind(action)));
    let left_out = if in_full { 0 } else { entries.len().saturating_sub(TIMELINE_ROWS) };
    let left_out = TIMELINE_ROWS / 2..TIMELINE_ROWS / 2 + if left_out > 1 { left_out } else { 0 };
    let clock_width = entries.iter().filter_map(|it| Some(it.time?.clock().len() + 2)).max().unwrap_or(0);
    let mut day = entries.iter().find_map(|entry| entry.time?.date());
    for (index, entry) in entries.iter().enumerate() {
        if left_out.contains(&index) {
            if index == left_out.start {
                screen.say("  ", &format!("... {} more; --ref {} shows them", left_out.len(), action.id));
            }
            continue;
        }
        let clock = entry.time.map(ReportTime::clock).unwrap_or_default();
        if let Some(date) = entry.time.and_then(ReportTime::date).filter(|date| Some(date) != day.as_ref()) {
            screen.say("  ", &format!("on {date}:"));
            day = Some(date);
        }
        let lead = format!("  {}{:10}", padded(&clock, clock_width), entry.hop);
        screen.claim(&lead, &shortened(&entry.summary, 160), std::slice::from_ref(&entry.quote.at));
        if in_full {
            screen.quote("    | ", &shortened(&entry.quote.text, 400));
        }
    }
}

fn kind(action: &ActionReport) -> String {
    let rule = match action.kind_rule {
        KindRule::Config => "by the config",
        KindRule::HttpMethod => "by its HTTP method",
        KindRule::ReadOnlyHint => "by its readOnlyHint",
        KindRule::Record => "by the record that it made",
        KindRule::Key => "by its key",
        KindRule::Name => "by its name",
        KindRule::Default => "by default",
    };
    format!("a {}, {rule}", action.kind)
}

fn findings(screen: &mut Screen, action: &ActionReport) {
    let Some(width) = action.findings.iter().map(|finding| finding.code.code().len()).max() else { return };
    screen.heading("Why");
    for finding in &action.findings {
        let (text, fix) = (shortened(&finding.text, 600), format!("{} {}", "Fix:".dimmed(), finding.fix));
        screen.claims(&format!("  {:width$}  ", finding.code), &[&text, &fix], &finding.evidence);
    }
}

pub fn handover(screen: &mut Screen, action: &ActionReport) {
    let Some(note) = &action.advice.handover else { return };
    screen.heading("Hand-over note");
    for (label, text) in note.lines().filter_map(|line| line.split_once(": ")) {
        screen.say(&padded(&format!("  {label}:"), 14), &shortened(text, 1000));
    }
}
