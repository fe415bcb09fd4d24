//! How a thing was read. A guess stays a guess, so it can open a write and never close one.

use std::fmt::{self, Display, Formatter};

/// What a reading rests on, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Basis {
    /// Words somewhere in an error, a result or a line.
    Guess,
    /// The program's own plain statement about this call. It can prove a success, and nothing else.
    Stated,
    /// A frame, a status field, a flag, a library's whole message, a parser file's rule or the config.
    Exact,
}

/// The name of the rule that read something, as `triage events` prints it.
pub type RuleId = &'static str;

/// A value, and how it was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Claim<T> {
    pub value: T,
    pub basis: Basis,
    pub rule: RuleId,
}

/// Shows that a success was read from more than a guess. Only [`Claim::confirmed`] makes one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Confirmed(());

impl<T> Claim<T> {
    pub fn new(value: T, basis: Basis, rule: RuleId) -> Self {
        Self { value, basis, rule }
    }

    pub fn guess(value: T, rule: RuleId) -> Self {
        Self::new(value, Basis::Guess, rule)
    }

    pub fn exact(value: T, rule: RuleId) -> Self {
        Self::new(value, Basis::Exact, rule)
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Claim<U> {
        Claim { value: change(self.value), basis: self.basis, rule: self.rule }
    }

    pub fn confirmed(&self) -> Option<Confirmed> {
        (self.basis >= Basis::Stated).then_some(Confirmed(()))
    }
}

impl Display for Basis {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Guess => "guess",
            Self::Stated => "stated",
            Self::Exact => "exact",
        })
    }
}
