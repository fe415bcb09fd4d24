//! Where a line stands in the input.

use crate::base::id::id_type;

id_type! {
    /// A file that was read, by its position in the manifest.
    pub struct FileId;
}

/// A line of one of the files that were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: FileId,
    /// From 1.
    pub line: u64,
}
