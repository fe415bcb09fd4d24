//! A line in anyone's words goes in; what it says comes out, with the rule that read it and that rule's basis.
//!
//! `signals` gathers what the line shows. `ending` holds the table of outcomes, `answer` that of results, `messages`
//! that of libraries' errors, and `subject` that of what a line is about. `general` applies them.

pub mod answer;
mod body;
pub mod cause;
mod ending;
pub mod general;
mod messages;
pub mod signals;
mod subject;
pub mod wording;
