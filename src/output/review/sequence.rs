//! An action goes in; its sequence diagram comes out, as data. It draws only what a line or a lookup shows.

use super::race::{self, Landing};
use super::tone::Tone;
use crate::base::text::counted;
use crate::base::time::Span;
use crate::model::codes::{Effect, Happening, Hop, LookupOrigin, LookupOutcome};
use crate::model::report::{ActionReport, LookupReport, TimelineEntry};

/// Beyond this, the middle is left to the timeline.
const MOST_ROWS: usize = 30;
const LONGEST_LABEL: usize = 70;

pub struct Sequence {
    pub rows: Vec<DiagramRow>,
}

pub struct DiagramRow {
    pub symbol: Symbol,
    pub label: String,
    /// A second, quieter line.
    pub remark: Option<String>,
    /// Since the first line: `+30 s`.
    pub offset: Option<String>,
    pub tone: Tone,
    /// A caller has stopped waiting, and its write has yet to land.
    pub in_race: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Symbol {
    Request { from: Hop, to: Hop },
    Reply { from: Hop, to: Hop },
    Note(Hop),
}

impl Sequence {
    pub const RACE_LEGEND: &str = "Shaded: the caller had stopped waiting, and its write was still on its way.";

    pub fn of(action: &ActionReport) -> Option<Self> {
        let landings = race::landings(action);
        let start = action.timeline.iter().find_map(|entry| entry.moment);
        let all_landed = !landings.is_empty() && landings.len() >= action.effects_at_least;
        let mut rows = Vec::new();
        for (index, entry) in action.timeline.iter().enumerate() {
            let mut row = match landings.iter().position(|landing| landing.entry == index) {
                Some(rank) => landed(action, &landings[rank]),
                None if is_echo(&action.timeline[..index], entry) => continue,
                None if all_landed && entry.hop == Hop::Supplier && is_plain_success(action, entry) => continue,
                None => DiagramRow::new(symbol(entry), &label(entry), tone(entry.happening)),
            };
            row.offset = entry.moment.zip(start).map(|(moment, start)| offset(moment - start));
            row.in_race = landings.iter().any(|landing| {
                landing.late.as_ref().is_some_and(|late| (late.gave_up..=landing.entry).contains(&index))
            });
            rows.push(row);
        }
        rows.extend(action.lookups.iter().filter(|lookup| lookup.origin != LookupOrigin::Logs).map(looked_up));
        rows.extend(open_question(action.effect));
        (!action.timeline.is_empty()).then(|| Self { rows: abridged(rows) })
    }

    pub fn has_race(&self) -> bool {
        self.rows.iter().any(|row| row.in_race)
    }
}

impl DiagramRow {
    fn new(symbol: Symbol, label: &str, tone: Tone) -> Self {
        let mut letters = label.chars();
        let mut label: String = letters.by_ref().take(LONGEST_LABEL).collect();
        label.extend(letters.next().map(|_| '…'));
        Self { symbol, label, remark: None, offset: None, tone, in_race: false }
    }
}

/// The screen sets an attempt's number apart with spaces, which a page would collapse.
pub fn label(entry: &TimelineEntry) -> String {
    entry.summary.replacen("  ", ", ", 1)
}

pub fn tone(happening: Happening) -> Tone {
    match happening {
        Happening::GaveUp => Tone::Doubt,
        Happening::Failed => Tone::Bad,
        Happening::Succeeded => Tone::Good,
        _ => Tone::Neutral,
    }
}

fn symbol(entry: &TimelineEntry) -> Symbol {
    use {Happening::*, Hop::*};
    match (entry.happening, entry.hop) {
        (CallSent | CallReceived, _) => Symbol::Request { from: Client, to: Server },
        (RequestSent, _) => Symbol::Request { from: Server, to: Supplier },
        (Succeeded | Answered, Client) => Symbol::Reply { from: Server, to: Client },
        (Succeeded | Answered | Failed, Supplier) => Symbol::Reply { from: Supplier, to: Server },
        (_, hop) => Symbol::Note(hop),
    }
}

fn is_plain_success(action: &ActionReport, entry: &TimelineEntry) -> bool {
    entry.happening == Happening::Succeeded && !race::is_replay(action, entry)
}

/// A deeper hop's line about a message that is already drawn.
fn is_echo(earlier: &[TimelineEntry], entry: &TimelineEntry) -> bool {
    earlier.last().is_some_and(|last| {
        let same_attempt = last.attempt.zip(entry.attempt).is_none_or(|(last, this)| last == this);
        let same_request = matches!(symbol(entry), Symbol::Request { .. }) && symbol(last) == symbol(entry);
        let same_success = [last, entry].iter().all(|line| line.happening == Happening::Succeeded)
            && entry.hop != Hop::Client
            && entry.attempt.is_some();
        same_attempt && (same_request && last.hop < entry.hop || same_success)
    })
}

fn landed(action: &ActionReport, landing: &Landing) -> DiagramRow {
    let entry = &action.timeline[landing.entry];
    let is_extra = race::receipt(action, entry).is_some_and(|receipt| action.reverse.iter().any(|it| it == receipt));
    let subject = entry.attempt.map_or("write".into(), |number| format!("attempt {number}"));
    let receipt = race::receipt(action, entry).map(|receipt| format!(" as {receipt}")).unwrap_or_default();
    let tone = if is_extra { Tone::Bad } else { Tone::Good };
    let row = DiagramRow::new(symbol(entry), &format!("{subject} landed{receipt}"), tone);
    DiagramRow { remark: landing.late.as_ref().map(ToString::to_string), ..row }
}

fn looked_up(lookup: &LookupReport) -> DiagramRow {
    let (label, tone) = match lookup.outcome {
        LookupOutcome::Found => (format!("lookup found {}", lookup.receipts.join(", ")), Tone::Good),
        LookupOutcome::Empty => ("lookup found nothing".into(), Tone::Neutral),
        LookupOutcome::Partial => ("lookup was cut short".into(), Tone::Doubt),
        LookupOutcome::CouldNotLook => ("lookup failed".into(), Tone::Bad),
    };
    DiagramRow::new(Symbol::Note(Hop::Supplier), &label, tone)
}

fn open_question(effect: Effect) -> Option<DiagramRow> {
    let label = match effect {
        Effect::Unknown => "nothing shows whether it landed",
        Effect::MaybeDuplicated => "another attempt may have landed too",
        _ => return None,
    };
    Some(DiagramRow::new(Symbol::Note(Hop::Supplier), label, Tone::Doubt))
}

fn offset(span: Span) -> String {
    match span.as_millis() {
        0 => "0".into(),
        1.. => format!("+{span}"),
        _ => format!("-{span}"),
    }
}

fn abridged(mut rows: Vec<DiagramRow>) -> Vec<DiagramRow> {
    if rows.len() > MOST_ROWS {
        let middle = MOST_ROWS / 2..rows.len() - MOST_ROWS / 2 + 1;
        let label = format!("{} left out", counted(middle.len(), "step"));
        rows.splice(middle, [DiagramRow::new(Symbol::Note(Hop::Server), &label, Tone::Neutral)]);
    }
    rows
}
