//! Logs go in, and are read whole or through an index, by their size and by `TRIAGE_SIEVE`.

use anyhow::{Result, bail};

use super::choice::Indexed;
use super::indexer::Indexer;
use crate::input::Log;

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
        if self.skips(indexer.logs) {
            Indexed::of(indexer)
        } else {
            Ok(Indexed { evidence: indexer.read_all()?, index: None })
        }
    }

    /// Gives the logs the form in which the most can be skipped.
    pub fn prepare(self, logs: &mut [Log], threads: usize) -> Result<()> {
        if self.skips(logs) { logs.iter_mut().try_for_each(|log| log.split_batches(threads)) } else { Ok(()) }
    }

    fn skips(self, logs: &[Log]) -> bool {
        match self {
            Self::WhenLarge => logs.iter().map(|log| log.size).sum::<u64>() >= SMALLEST_INDEXED,
            mode => mode != Self::Never,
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
