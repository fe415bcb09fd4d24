//! One thing that a line says, before the other lines are taken into account.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::base::time::Stamp;
use crate::model::codes::Hop;
use crate::model::event::{Basis, Claim, Facts, RuleId, What};

#[derive(Clone, Debug)]
pub struct Statement {
    pub what: What,
    pub basis: Basis,
    pub rule: RuleId,
    pub facts: Facts,
    pub stamp: Option<Stamp>,
    pub hop: Option<Hop>,
    /// A hash of the log statement that wrote the line.
    pub format: u64,
    /// What shows that its tool is one.
    pub tool_basis: Basis,
    /// Its tool may be taken for one wherever else the name appears.
    pub names_tool: bool,
    /// It tells of an end with no failure, and no word or field of it says that this is a call's.
    pub is_unattributed_end: bool,
    /// It tells of an end, and speaks of neither a call nor the supplier.
    pub topic: Option<Box<Topic>>,
}

#[derive(Clone, Debug)]
pub struct Topic {
    /// Those that a plain statement about a call does not have.
    pub words: Vec<String>,
    /// Some of them say what has ended.
    pub has_subject: bool,
}

impl Statement {
    /// With no hop, and a tool that a structure or a field names.
    pub fn new(claim: Claim<What>, facts: Facts, stamp: Option<Stamp>, format: &impl Hash) -> Self {
        let Claim { value: what, basis, rule } = claim;
        Self {
            what,
            basis,
            rule,
            facts,
            stamp,
            hop: None,
            format: hash(format),
            tool_basis: Basis::Exact,
            names_tool: true,
            is_unattributed_end: false,
            topic: None,
        }
    }
}

pub fn hash(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
