//! Pieces of the screen that several of its views share.

use colored::{ColoredString, Colorize};

use super::screen::Screen;
use crate::base::text::shortened;
use crate::model::codes::{Coded, Effect, Step};
use crate::model::report::{ActionReport, Note};

pub fn notes(screen: &mut Screen, title: &str, notes: &[Note], most: usize) {
    if notes.is_empty() {
        return;
    }
    screen.heading(title);
    for note in notes.iter().take(most) {
        screen.claim("  - ", &shortened(&note.text, 600), &note.evidence);
    }
    more(screen, notes.len().saturating_sub(most));
}

pub fn more(screen: &mut Screen, left_out: usize) {
    if left_out > 0 {
        screen.say("  ", &format!("and {left_out} more; --all lists them"));
    }
}

/// `tool  class  effect`
pub fn title(action: &ActionReport) -> String {
    let class = match action.class {
        Some(class) => class.code(),
        None if action.outcome_hidden => "unconfirmed",
        None => "healthy",
    };
    let effect = if action.effect == Effect::None { "read" } else { action.effect.code() };
    let tool = if action.tool == "unknown" { "(tool not named)" } else { &action.tool };
    format!("{}  {class}  {}", shortened(tool, 78).bold(), tinted(effect, action))
}

/// Red for money that is or may be lost, green for nothing to do.
pub fn tinted(text: &str, action: &ActionReport) -> ColoredString {
    match (action.effect, action.step) {
        (Effect::Unknown | Effect::MaybeDuplicated | Effect::Duplicated, _) => text.red().bold(),
        (_, Step::None) => text.green().bold(),
        _ => text.yellow().bold(),
    }
}

pub fn warning(screen: &mut Screen, text: &str) {
    screen.say(&format!("  {}  ", "!".red().bold()), text);
}
