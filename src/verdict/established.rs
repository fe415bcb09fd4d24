//! What is established about an action before its findings and its step are chosen.

use super::attempts::Attempt;
use super::effect::Tally;
use super::lookups::Lookup;
use super::{key, read};

pub struct Established<'f, 'a> {
    pub tries: &'f [Attempt<'a>],
    pub lookups: &'f [Lookup<'a>],
    pub key: &'f key::KeyStatus<'a>,
    pub tally: &'f Tally,
    pub read_result: Option<&'f read::ReadResult<'a>>,
}
