//! A line in anyone's words goes in; what it says comes out, with the rule that read it and that rule's basis.
//!
//! `signals` gathers what the line shows. `ending` holds the table of outcomes, `answer` that of results, `messages`
//! that of libraries' errors, and `subject` that of what a line is about. `objection` finds what speaks against
//! a success, and `exit` a command's exit code. `general` applies them all.

pub mod answer;
mod body;
pub mod cause;
mod ending;
mod exit;
mod failed_line;
mod failed_result;
pub mod general;
mod messages;
pub mod new_state;
mod objection;
mod payload;
mod receipts;
pub mod remarks;
pub mod side_work;
pub mod signals;
mod signs;
mod subject;
mod topic;
pub mod undoing;
pub mod wording;
