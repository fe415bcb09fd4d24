//! Logs go in, and are read whole or through an index, by their size and by `TRIAGE_SIEVE`.

use anyhow::{Result, bail};

use super::choice::Indexed;
use super::indexer::Indexer;

/// Less than this is read in full sooner than it could be indexed.
const SMALLEST_INDEXED: u64 = 512 << 10;

/// When lines are skipped.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    WhenLarge,
    Never,
    #[cfg(any(test, fuzzing))]
    Always,
    /// At any size, and says how much was read in full.
    Tell,
}

impl Mode {
    pub fn read(self, indexer: &Indexer<'_>) -> Result<Indexed> {
        let is_small = indexer.logs.iter().map(|log| log.size).sum::<u64>() < SMALLEST_INDEXED;
        match self == Self::Never || (self == Self::WhenLarge && is_small) {
            true => Ok(Indexed { evidence: indexer.read_all()?, index: None }),
            false => Indexed::of(indexer),
        }
    }

    pub fn chosen() -> Result<Self> {
        let setting = std::env::var_os("TRIAGE_SIEVE").filter(|value| !value.is_empty());
        match setting.map(|value| value.to_string_lossy().into_owned()).as_deref() {
            None | Some("on") => Ok(Self::WhenLarge),
            Some("off") => Ok(Self::Never),
            Some("tell") => Ok(Self::Tell),
            Some(value) => bail!("TRIAGE_SIEVE is {value:?}; set it to on, off or tell, or unset it"),
        }
    }
}
