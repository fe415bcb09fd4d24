//! An incident's journal: what people and lookups found, and what people did. `docs/journal.md` gives the format.

mod entry;
mod evidence;
mod file;
mod work;

pub use entry::{Entry, EntryKind, user};
pub use evidence::{add_evidence, references};
pub use file::Journal;
pub use work::mark_done;
