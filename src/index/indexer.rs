//! What every pass of the index is given.

use crate::base::progress::Progress;
use crate::config::Config;
use crate::input::Log;
use crate::parse::Parsers;

#[derive(Clone, Copy)]
pub struct Indexer<'a> {
    pub logs: &'a [Log],
    pub parsers: &'a Parsers,
    pub config: &'a Config,
    pub threads: usize,
    pub progress: &'a Progress,
}
