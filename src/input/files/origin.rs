//! What the user asked to have read.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use crate::model::codes::Hop;

/// Something to read, and its hop if the user stated one.
#[derive(Clone, Debug)]
pub struct Input {
    pub origin: Origin,
    pub hop: Option<Hop>,
}

impl Input {
    pub fn is_typed(&self) -> bool {
        matches!(self.origin, Origin::Stdin) && std::io::stdin().is_terminal()
    }
}

#[derive(Clone, Debug)]
pub enum Origin {
    /// A file, or a folder of files.
    Path(PathBuf),
    Stdin,
    Text {
        name: String,
        text: String,
    },
    Stored(Arc<Stored>),
}

impl Origin {
    pub fn name(&self) -> String {
        match self {
            Self::Path(path) => path.display().to_string(),
            Self::Stdin => "stdin".to_owned(),
            Self::Text { name, .. } => name.clone(),
            Self::Stored(stored) => stored.name.clone(),
        }
    }
}

/// Documents that were fetched from a log store.
#[derive(Debug)]
pub struct Stored {
    pub name: String,
    /// One document a line.
    pub text: String,
    /// What to cite for each line.
    pub documents: Vec<String>,
    /// Why some may be missing.
    pub gaps: Vec<String>,
}
