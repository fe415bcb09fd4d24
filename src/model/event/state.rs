//! The state of a record at the supplier.

use serde::Deserialize;

/// What a state's word means for the effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Stands,
    /// An effect that must not be repeated, and is unfinished.
    Pending,
    NeverTookEffect,
    /// An effect that has been taken back.
    Undone,
    NotKnown,
    /// Its own state is an effect's, and some other line may take it back.
    #[serde(skip)]
    PerhapsUndone,
    /// It may be the effect of something other than the call.
    #[serde(skip)]
    PerhapsForeign,
}

impl Standing {
    /// It may be an effect or none, so only a person can tell.
    pub fn is_open(self) -> bool {
        matches!(self, Self::NotKnown | Self::PerhapsUndone | Self::PerhapsForeign)
    }
}

/// A record's state, in the supplier's own word. A record that gives none stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct State {
    pub word: String,
    pub standing: Standing,
}

impl State {
    pub fn perhaps_undone() -> Self {
        Self { word: "perhaps taken back".to_owned(), standing: Standing::PerhapsUndone }
    }

    /// How `succeeds_with` names it.
    pub fn form(&self) -> String {
        format!("status={}", self.word)
    }

    /// The record never took effect, or was taken back.
    pub fn is_no_effect(&self) -> bool {
        matches!(self.standing, Standing::NeverTookEffect | Standing::Undone)
    }
}
