//! A sequence goes in; Mermaid source comes out.

use crate::model::codes::{Coded, Hop};
use crate::output::review::document::Tone;
use crate::output::review::sequence::{DiagramRow, Sequence, Symbol};
use crate::report::mask::printable;

pub fn render(sequence: &Sequence) -> String {
    let mut lines = vec!["sequenceDiagram".to_owned()];
    lines.extend(Hop::ALL.iter().map(|hop| format!("    participant {hop}")));
    for run in sequence.rows.chunk_by(|one, next| one.in_race == next.in_race) {
        if run[0].in_race {
            // Translucent, so that it suits light and dark pages.
            lines.push("    rect rgba(245, 166, 35, 0.15)".into());
            lines.extend(run.iter().map(|row| format!("        {}", statement(row))));
            lines.push("    end".into());
        } else {
            lines.extend(run.iter().map(|row| format!("    {}", statement(row))));
        }
    }
    lines.join("\n")
}

fn statement(row: &DiagramRow) -> String {
    let offset = row.offset.as_ref().filter(|offset| *offset != "0").map(|offset| format!("[{offset}] "));
    let remark = row.remark.as_ref().map(|remark| format!("<br/>{}", escaped(remark)));
    let label = offset.unwrap_or_default() + &escaped(&row.label) + &remark.unwrap_or_default();
    match row.symbol {
        Symbol::Request { from, to } => format!("{from}->>{to}: {label}"),
        Symbol::Reply { from, to } if row.tone == Tone::Doubt => format!("{from}--x{to}: {label}"),
        Symbol::Reply { from, to } => format!("{from}-->>{to}: {label}"),
        Symbol::Note(hop) => format!("Note over {hop}: {label}"),
    }
}

/// Mermaid has no quoting, so all but the plainest characters become its numbered entities.
fn escaped(label: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(&label.replace('\n', " ")).chars() {
        if letter.is_ascii_alphanumeric() || " .,-_/=+()'?".contains(letter) {
            escaped.push(letter);
        } else {
            escaped += &format!("#{};", u32::from(letter));
        }
    }
    escaped
}
