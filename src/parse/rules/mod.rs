//! A line in anyone's words goes in; what it says comes out, with the rule that read it.

pub mod answer;
pub mod cause;
pub mod ending;
pub mod general;
