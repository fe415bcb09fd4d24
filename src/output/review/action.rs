//! One action goes in; the review's sections on it come out.

use super::document::{Block, Table, Text, TimelineRow, Tone, badge, code, strong, text};
use super::narrative;
use super::sequence::{self, Sequence};
use super::words::{cited, claim, clipped, codes, effect_badge, sentence, step_badge};
use crate::base::text::counted;
use crate::base::time::ReportTime;
use crate::model::codes::{Coded, Step};
use crate::model::report::{ActionReport, Answer, QUESTIONS};
use crate::output::text::assumed;

pub const LONGEST_QUOTE: usize = 1000;
const MOST_TIMELINE_ROWS: usize = 200;

/// Its class, effect and step.
pub fn verdict(action: &ActionReport) -> Text {
    let class = action.class.map(|class| badge(class, Tone::Neutral));
    Text::join([class.into(), effect_badge(action.effect), step_badge(action.step)], " ")
}

pub fn what_happened(action: &ActionReport) -> Vec<Block> {
    let arguments = action.arguments.iter().map(|(name, value)| format!("{name}={}", clipped(value, 120)));
    let arguments = (!action.arguments.is_empty()).then(|| Block::Paragraph(text!["Arguments: ", codes(arguments)]));
    [Some(Block::Paragraph(narrative::of(action))), arguments, Sequence::of(action).map(Block::Diagram)]
        .into_iter()
        .flatten()
        .collect()
}

pub fn instructions(action: &ActionReport) -> Vec<Block> {
    if action.step == Step::None {
        return Vec::new();
    }
    let advice = &action.advice;
    let steps = Block::list(Block::Steps, advice.instructions.iter().map(|step| text![&**step]));
    let warnings = Text::join(advice.do_not.iter().map(|warning| text![&**warning]), " ");
    // The hand-over note holds the warnings and the runbook.
    let warnings = (!warnings.is_empty() && advice.handover.is_none()).then_some(Block::Warning(warnings));
    let runbook = advice
        .runbook
        .as_ref()
        .filter(|_| advice.handover.is_none())
        .map(|link| Block::Paragraph(text!["Runbook: ", code(link)]));
    let to_copy = advice.command.iter().chain(&advice.handover).cloned().map(Block::Verbatim);
    let leaning = action.leaning_detail.iter().map(|it| text![claim(&*it.because, &it.evidence), " ", &*it.settled_by]);
    leaning.map(Block::Paragraph).chain(steps).chain(to_copy).chain(warnings).chain(runbook).collect()
}

pub fn findings(action: &ActionReport) -> Option<Block> {
    let items = action.findings.iter().map(|found| claim(text![code(found.code), ": ", &*found.text], &found.evidence));
    Block::list(Block::Bullets, items)
}

/// The four questions, and what their answers take on trust.
pub fn reasoning(action: &ActionReport) -> Vec<Block> {
    let rows = action.questions.iter().zip(QUESTIONS).map(|(question, words)| {
        let answer = match question.answer {
            Answer::Yes => strong("Yes"),
            Answer::No => "No".into(),
            Answer::NotAsked => "Not asked".into(),
        };
        let because = question.because.as_deref().map(sentence);
        [
            format!("{}. {words}", question.number).into(),
            Text::join([answer, because.into()], ": "),
            cited(&question.evidence),
        ]
    });
    let table = Table::new(["Question", "Answer", "Evidence"], rows);
    let assumptions = action.assumptions.iter().map(|each| text!["Assumes ", assumed(*each), " (", code(each), ")."]);
    let notes = action.notes.iter().map(|note| claim(&*note.text, &note.evidence));
    let table = (!table.rows.is_empty()).then_some(Block::Table(table));
    table.into_iter().chain(Block::list(Block::Bullets, assumptions.chain(notes))).collect()
}

pub fn timeline(action: &ActionReport) -> Vec<Block> {
    let rows = action.timeline.iter().take(MOST_TIMELINE_ROWS).map(|entry| TimelineRow {
        time: entry.time.map(ReportTime::clock).unwrap_or_default(),
        hop: entry.hop.code(),
        summary: sequence::label(entry),
        tone: sequence::tone(entry.happening),
        citation: entry.quote.at.to_string(),
        original: clipped(&entry.quote.text, LONGEST_QUOTE),
    });
    let rest = action.timeline.len().checked_sub(MOST_TIMELINE_ROWS).filter(|rest| *rest > 0).map(|rest| {
        let command = code(format!("--ref {} --format json", action.id));
        Block::Paragraph(text![format!("And {}, which ", counted(rest, "later line")), command, " lists."])
    });
    Block::list(Block::Timeline, rows).into_iter().chain(rest).collect()
}

/// All of it, for a review of many actions.
pub fn in_full(action: &ActionReport) -> Vec<Block> {
    let sections = [
        Block::section("Next", instructions(action)),
        Block::section("Why", findings(action)),
        Block::section("The four questions", reasoning(action)),
        Block::section("Timeline", timeline(action)),
    ];
    what_happened(action).into_iter().chain(sections.into_iter().flatten()).collect()
}
