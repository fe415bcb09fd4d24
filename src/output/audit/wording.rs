//! An audit goes in; its words come out, for the screen and for Markdown alike.

use crate::audit::{Assessment, Assurance, Audit, Counts, Declared, Observed, Recovery, WriteTool};
use crate::base::text::counted;
use crate::base::time::Span;
use crate::model::report::Citation;
use crate::output::review::document::{Block, Document, Table, Text, Tone, badge, code, strong, text};
use crate::output::review::words::claim;

pub const WRITE_HEADINGS: [&str; 4] = ["Write tool", "Can find out", "Can repeat", "After a timeout"];
pub const READ_QUESTION: &str = "Reads: can a caller tell \"nothing there\" from \"could not look\"?";

pub struct CitedText<'a> {
    pub words: Text,
    pub evidence: &'a [Citation],
}

pub fn headline(audit: &Audit) -> String {
    let summary = &audit.summary;
    match (summary.write_tools, summary.without_recovery) {
        (0, _) if summary.read_tools == 0 => "No tool was recognised".into(),
        (0, _) => "No write tool was found".into(),
        (_, 0) if summary.failed_probes > 0 => {
            format!("The probe failed for {}", counted(summary.failed_probes, "lookup"))
        }
        (all, 0) => format!("A recovery exists for {all} of {}", counted(all, "write tool")),
        (all, without) => format!("No recovery from a timeout for {without} of {}", counted(all, "write tool")),
    }
}

pub fn footer(audit: &Audit) -> String {
    let summary = &audit.summary;
    let lines = counted(summary.lines, "line");
    let unread = if summary.unread == 0 { "none".into() } else { summary.unread.to_string() };
    let partial = if summary.partial { " Some input was cut short, so tools may be missing." } else { "" };
    format!("Read {lines}; {unread} unread.{partial}")
}

pub fn answer(assessment: &Assessment) -> (&'static str, Tone) {
    match assessment.answer {
        Assurance::Observed => ("yes, observed", Tone::Good),
        Assurance::Declared => ("yes, declared", Tone::Neutral),
        Assurance::No => ("no", Tone::Bad),
        Assurance::Unknown => ("unknown", Tone::Doubt),
    }
}

/// Under the last three of `WRITE_HEADINGS`.
pub fn row(tool: &WriteTool) -> [(&'static str, Tone); 3] {
    let recovery = match tool.recovery {
        Some(Recovery::QueryOurRef) => ("query_our_ref", Tone::Good),
        Some(Recovery::ReplayKey) => ("replay_key", Tone::Good),
        None => ("no recovery", Tone::Bad),
    };
    [answer(&tool.can_find_out), answer(&tool.can_repeat), recovery]
}

/// Labelled lists of what lies behind a row.
pub fn details(tool: &WriteTool) -> Vec<(&'static str, Vec<CitedText<'_>>)> {
    let gaps = tool
        .gaps
        .iter()
        .map(|gap| CitedText { words: text![code(gap.code), ": ", &*gap.fix], evidence: &gap.evidence });
    let mut details = vec![
        ("Find out", vec![uncited(&*tool.can_find_out.because)]),
        ("Repeat", vec![uncited(&*tool.can_repeat.because)]),
        ("Declared", vec![uncited(declared(&tool.declared))]),
        ("Observed", observed(&tool.observed)),
        ("Probe", tool.probe.iter().map(|probe| uncited(&*probe.text)).collect()),
        ("Gaps", gaps.collect()),
    ];
    details.retain(|(_, claims)| !claims.is_empty());
    details
}

fn uncited(words: impl Into<Text>) -> CitedText<'static> {
    CitedText { words: words.into(), evidence: &[] }
}

fn declared(declared: &Declared) -> Text {
    let facts = [
        declared.lookup.map(|exists| if exists { "a lookup".into() } else { code("lookup = false") }),
        declared.dedupes.map(|dedupes| code(format!("dedupes = {dedupes}"))),
        declared.forwards_key.map(|forwards| code(format!("forwards_key = {forwards}"))),
        declared.single_request.map(|single| code(format!("single_request = {single}"))),
        declared.unique_ref.map(|unique| code(format!("unique_ref = {unique}"))),
        declared.settle_ms.map(|ms| format!("writes show within {}", Span::millis(ms)).into()),
        declared.key_retention_ms.map(|ms| format!("keys kept for {}", Span::millis(ms)).into()),
        declared.idempotent_hint.map(|hint| code(format!("idempotentHint: {hint}"))),
        declared.ref_parameter.as_ref().map(|name| text!["a reference in ", code(name)]),
        declared.key_parameter.as_ref().map(|name| text!["a key in ", code(name)]),
        declared.owner.as_deref().map(|owner| text!["owner ", owner]),
    ];
    Some(Text::join(facts.map(Text::from), ", ")).filter(|facts| !facts.is_empty()).unwrap_or("nothing".into())
}

fn observed<'a>(observed: &'a Observed) -> Vec<CitedText<'a>> {
    if observed.actions == 0 {
        return vec![uncited("no call")];
    }
    let tally = |name: &str, tally: &'a Counts| match tally.yes + tally.no {
        0 => uncited(format!("{name}: not seen")),
        seen => CitedText { words: format!("{name}: {} of {seen}", tally.yes).into(), evidence: &tally.evidence },
    };
    let mut facts = vec![
        uncited(format!("{}, {} duplicated", counted(observed.actions, "action"), observed.duplicated)),
        tally("reference sent", &observed.ref_sent),
        tally("key sent", &observed.key_sent),
    ];
    if observed.key_sent.yes > 0 {
        facts.push(tally("key stable across attempts", &observed.key_stable));
        facts.push(tally("key forwarded", &observed.key_forwarded));
        facts.push(tally("key honoured", &observed.key_honoured));
    }
    if observed.found_by_lookup.yes > 0 {
        facts.push(tally("found by a lookup", &observed.found_by_lookup));
    }
    facts
}

pub fn document(audit: &Audit) -> Document {
    let toned = |(words, tone)| badge(words, tone);
    let rows = audit.writes.iter().map(|tool| {
        let [find_out, repeat, recovery] = row(tool).map(toned);
        [code(&tool.tool), find_out, repeat, recovery]
    });
    let overview = (!audit.writes.is_empty()).then(|| Block::Table(Table::new(WRITE_HEADINGS, rows)));
    let writes = audit.writes.iter().map(|tool| {
        let lists = details(tool).into_iter().flat_map(|(label, claims)| {
            let label = strong(format!("{label}:"));
            let items: Vec<_> = claims.into_iter().map(|each| claim(each.words, each.evidence)).collect();
            match &items[..] {
                [only] => vec![Block::Paragraph(text![label, " ", only.clone()])],
                _ => vec![Block::Paragraph(label), Block::Bullets(items)],
            }
        });
        Block::Section(code(&tool.tool), lists.collect())
    });
    let reads = audit.reads.iter().map(|tool| {
        let assessment = &tool.can_tell_empty_from_failed;
        [code(&tool.tool), toned(answer(assessment)), claim(&*assessment.because, &tool.failure_surfaced.evidence)]
    });
    let reads = (!audit.reads.is_empty()).then(|| Block::Table(Table::new(["Read tool", "Answer", "Because"], reads)));
    Document {
        title: headline(audit).into(),
        subtitle: text!["Tool audit. ", footer(audit)],
        blocks: overview.into_iter().chain(writes).chain(Block::section(READ_QUESTION, reads)).collect(),
    }
}
