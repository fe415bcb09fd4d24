//! Read or write.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::config::Config;
use crate::correlate::{Action, Forest};
use crate::model::codes::{Kind, KindRule};
use crate::model::event::{Declaration, Event, What};
use crate::parse::Vocabulary;

pub struct Kinds<'a> {
    config: &'a Config,
    vocabulary: &'a Vocabulary,
    declared: HashMap<&'a str, (&'a Declaration, &'a Event)>,
    presumed: RefCell<HashMap<String, (Kind, KindRule)>>,
    strict: bool,
}

impl<'a> Kinds<'a> {
    pub fn new(events: &'a [Event], config: &'a Config, vocabulary: &'a Vocabulary, strict: bool) -> Self {
        let mut declared: HashMap<&str, (&Declaration, &Event)> = HashMap::default();
        for event in events {
            let (What::Declared(declaration), Some(tool)) = (&event.what, &event.facts.tool) else { continue };
            // Where definitions disagree, the one that admits to writing stands.
            let kept = declared.entry(tool).or_insert((declaration, event));
            if declaration.read_only == Some(false) {
                *kept = (declaration, event);
            }
        }
        Self { config, vocabulary, declared, presumed: RefCell::default(), strict }
    }

    pub fn declaration(&self, tool: &str) -> Option<(&'a Declaration, &'a Event)> {
        self.declared.get(tool).copied()
    }

    /// Before any request is linked to it.
    pub fn is_presumed_read(&self, tool: &str) -> bool {
        self.presume(tool).0 == Kind::Read
    }

    pub fn may_write(&self, tool: &str) -> bool {
        self.of(tool).0 == Kind::Write
    }

    pub(super) fn of(&self, tool: &str) -> (Kind, KindRule) {
        match self.presume(tool) {
            (Kind::Read, rule) if self.strict && rule != KindRule::Config => (Kind::Write, KindRule::Default),
            presumed => presumed,
        }
    }

    fn presume(&self, tool: &str) -> (Kind, KindRule) {
        if let Some(&known) = self.presumed.borrow().get(tool) {
            return known;
        }
        let hint = self.declaration(tool).and_then(|(declaration, _)| declaration.read_only);
        let presumed = match (self.config.tool(tool).kind, hint) {
            (Some(kind), _) => (kind, KindRule::Config),
            (None, Some(read_only)) => (if read_only { Kind::Read } else { Kind::Write }, KindRule::ReadOnlyHint),
            (None, None) if self.vocabulary.reads_by_name(tool) => (Kind::Read, KindRule::Name),
            (None, None) => (Kind::Write, KindRule::Default),
        };
        self.presumed.borrow_mut().insert(tool.to_owned(), presumed);
        presumed
    }

    /// A tool that is seen to write in any call is a write in all. Returns whether one had passed for a read.
    pub fn unmask_writes(&self, forest: &Forest<'_>, actions: &[Action]) -> bool {
        let mut any_unmasked = false;
        for action in actions {
            let tool = super::tool_name(action);
            let (kind, rule) = self.presume(tool);
            let mut nodes = action.roots.iter().flat_map(|&root| forest.nodes(root));
            let is_settled = matches!(rule, KindRule::Config | KindRule::HttpMethod);
            if !is_settled && nodes.any(|node| node.facts.writes() == Some(true)) {
                self.presumed.borrow_mut().insert(tool.to_owned(), (Kind::Write, KindRule::HttpMethod));
                any_unmasked |= kind == Kind::Read;
            }
        }
        any_unmasked
    }
}
