//! Which files were read, and what could not be.

use std::sync::Arc;

use super::files::origin::Stored;
use crate::base::id::id_type;
use crate::model::place::Place;

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub files: Vec<FileRead>,
    /// Each makes the input partial.
    pub gaps: Vec<InputGap>,
}

id_type! {
    /// A log, by the position of its oldest file. Only rotated files share one.
    pub struct LogId;
}

#[derive(Clone, Debug)]
pub struct FileRead {
    pub name: String,
    pub lines: u64,
    pub source: LogId,
    pub stored: Option<Arc<Stored>>,
    /// If its lines were split, the number of the first piece of each. A place then counts pieces.
    pub first_lines: Option<Arc<[u64]>>,
}

impl FileRead {
    /// The name and the line to cite. A stored document is cited as itself.
    pub fn cite(&self, line: u64) -> (&str, u64) {
        let line =
            self.first_lines.as_ref().map_or(line, |firsts| firsts.partition_point(|&first| first <= line) as u64);
        let document = self.stored.as_ref().and_then(|stored| stored.documents.get((line as usize).checked_sub(1)?));
        document.map_or((&self.name, line), |document| (document, 1))
    }
}

/// Input that was cut short or could not be read.
#[derive(Clone, Debug)]
pub struct InputGap {
    /// On line 0 when it concerns a search, and no one line.
    pub place: Place,
    /// The cause and the fix.
    pub message: String,
}
