//! A tool's name, definition, calls and config go in; whether it reads or writes comes out, with the rule that decided.

use std::cell::RefCell;

use foldhash::{HashMap, HashSet};

use crate::base::money::Money;
use crate::base::text::{each_word, is_one_of, words};
use crate::config::Config;
use crate::correlate::{Action, Forest, Level, Node};
use crate::model::codes::{Kind, KindRule};
use crate::model::event::Facts;
use crate::model::event::{Declaration, Event, Named, Outcome, What};
use crate::parse::{NamePart, Vocabulary};

/// With one of these in its name, a sum is what a search goes by.
const BOUNDS: [&str; 12] =
    ["min", "max", "minimum", "maximum", "lt", "lte", "gt", "gte", "from", "to", "filter", "filters"];
const UNKNOWN_TOOL: &str = "unknown";

pub fn tool_name(action: &Action) -> &str {
    action.facts.tool.as_deref().unwrap_or(UNKNOWN_TOOL)
}

pub struct Kinds<'a> {
    config: &'a Config,
    vocabulary: &'a Vocabulary,
    declared: HashMap<&'a str, (&'a Declaration, &'a Event)>,
    presumed: RefCell<HashMap<String, (Kind, KindRule)>>,
    /// The tools that some call gave a sum of money.
    carry_money: HashSet<&'a str>,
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
        let is_money = |field: &Named| {
            let mut name = words(&field.name);
            // A unit or a currency may follow.
            name.pop_if(|last| {
                matches!(&**last, "minor" | "value") || (last.len() == 3 && !vocabulary.is(last, NamePart::Money))
            });
            let is_a_bound = each_word(&field.name).any(|word| is_one_of(&word, &BOUNDS));
            let is_a_sum = |word: &str| vocabulary.is(word, NamePart::Money) && (word != "total" || name.len() == 1);
            name.last().is_some_and(|last| is_a_sum(last)) && !is_a_bound && Money::parse(&field.value).is_some()
        };
        let calls =
            events.iter().filter(|event| event.what == What::CallSent && event.facts.arguments.iter().any(is_money));
        let carry_money = calls.filter_map(|event| event.facts.tool.as_deref()).collect();
        Self { config, vocabulary, declared, carry_money, presumed: RefCell::default(), strict }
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

    pub(super) fn presume(&self, tool: &str) -> (Kind, KindRule) {
        if let Some(&known) = self.presumed.borrow().get(tool) {
            return known;
        }
        let hint = self.declaration(tool).and_then(|(declaration, _)| declaration.read_only);
        let presumed = match (self.config.tool(tool).kind, hint) {
            (Some(kind), _) => (kind, KindRule::Config),
            (None, Some(read_only)) => (if read_only { Kind::Read } else { Kind::Write }, KindRule::ReadOnlyHint),
            (None, None) if self.vocabulary.reads_by_name(tool) && !self.carry_money.contains(tool) => {
                (Kind::Read, KindRule::Name)
            }
            (None, None) => (Kind::Write, KindRule::Default),
        };
        self.presumed.borrow_mut().insert(tool.to_owned(), presumed);
        presumed
    }

    /// A tool that is seen to write in any call is a write in all. Returns whether one had passed for a read.
    pub fn find_writes_named_as_reads(&self, forest: &Forest<'_>, actions: &[Action]) -> bool {
        let is_write = |action: &&Action| !self.is_presumed_read(tool_name(action));
        // A search may ask by the key of a write.
        let written_keys: HashSet<&str> =
            actions.iter().filter(is_write).filter_map(|action| action.facts.key.value()).collect();
        let records = forest.all().filter(|node| node.level == Level::Record && !node.facts.exported);
        let made_under: HashMap<&str, &Node<'_>> = records
            .filter(|record| record.outcome == Some(Outcome::Succeeded))
            .filter_map(|record| Some((record.facts.key.value()?, record)))
            .collect();
        let mut any_found = false;
        for action in actions {
            let tool = tool_name(action);
            let (kind, rule) = self.presume(tool);
            let any = |test: &dyn Fn(&Node<'_>) -> bool| action.nodes(forest).any(test);
            let only_looks = || any(&|node| node.facts.writes() == Some(false));
            let searches = || {
                let names_the_key = |facts: &Facts| {
                    let path = facts.request.as_ref().map_or("", |request| &request.path);
                    action.facts.labels().any(|label| facts.carries(label) || path.contains(label))
                };
                any(&|node| node.facts.writes() == Some(false) && names_the_key(node.first().facts()))
            };
            let is_own = |facts: &Facts| facts.key.value().is_some_and(|key| !written_keys.contains(key));
            let has_own_key = || any(&|node| is_own(&node.facts)) && !tool.contains("key");
            let has_record = || {
                // "Served from cache" names none.
                let is_cached =
                    |node: &Node<'_>| node.outcome == Some(Outcome::Replayed) && node.facts.receipts.is_empty();
                let is_logged =
                    |node: &Node<'_>| node.level == Level::Record && !node.facts.exported && !is_cached(node);
                any(&|node| is_logged(node) && node.facts.shares_id(&action.facts))
            };
            // A search asks for a record that was there before it.
            let made_a_record = |call: &Node<'_>| {
                let record = call.facts.key.value().and_then(|key| made_under.get(key));
                call.level == Level::Call && record.is_some_and(|it| it.first().follows(call.first()) == Some(true))
            };
            let shown_by = match () {
                () if matches!(rule, KindRule::Config | KindRule::HttpMethod) => continue,
                () if any(&|node| node.facts.writes() == Some(true)) => KindRule::HttpMethod,
                () if rule == KindRule::Default && action.facts.key.value().is_some() => KindRule::Key,
                () if kind == Kind::Write => continue,
                () if any(&|node| node.facts.status == Some(201)) || (has_record() && !only_looks()) => {
                    KindRule::Record
                }
                () if has_own_key() && (!only_looks() || (has_record() && !searches()) || any(&made_a_record)) => {
                    KindRule::Key
                }
                () => continue,
            };
            self.presumed.borrow_mut().insert(tool.to_owned(), (Kind::Write, shown_by));
            any_found |= kind == Kind::Read;
        }
        any_found
    }
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Kind, KindRule};
    use crate::testing::{example, query};

    /// A call that times out. `more` is its arguments, and any further lines.
    fn call(tool: &str, more: &str) -> String {
        format!(
            "server.log\n00:00.0 calling tool {tool} call_id=c81f {more}\n00:30.0 tool {tool} timed out call_id=c81f"
        )
    }

    fn kind(tool: &str, more: &str, settings: &str) -> (Kind, KindRule) {
        let action = example::action(&call(tool, more), settings);
        (action.kind, action.kind_rule)
    }

    #[test]
    fn a_name_is_a_read_only_if_its_one_verb_reads() {
        assert_eq!(kind("get_order", "", ""), (Kind::Read, KindRule::Name));
        for tool in ["get_or_create_customer", "reading_list_checkout", "list_item_for_sale", "frobnicate_order"] {
            assert_eq!(kind(tool, "", ""), (Kind::Write, KindRule::Default), "{tool}");
        }
    }

    #[test]
    fn a_key_or_a_sum_of_money_outranks_the_name() {
        assert_eq!(kind("get_ticket", "idempotency_key=k-5e1c77", ""), (Kind::Write, KindRule::Key));
        assert_eq!(kind("get_ticket", "amount=42.00", "").0, Kind::Write);
    }

    #[test]
    fn a_record_under_its_key_outranks_a_get_that_asks_for_something_else() {
        let lines = "idempotency_key=k-5e1c77
            00:00.1 GET https://shop.example/account status=200 call_id=c81f
            00:00.2 ticket created ticket_id=TK-7710 call_id=c81f";
        assert_eq!(kind("get_ticket", lines, "").0, Kind::Write);
        assert_eq!(kind("get_ticket", &lines.replace("account", "tickets/k-5e1c77"), "").0, Kind::Read);
    }

    #[test]
    fn a_post_outranks_the_name_unless_it_searches_and_the_config_outranks_both() {
        let post = |path: &str| format!("\n00:00.1 sending POST https://shop.example/{path} call_id=c81f");
        assert_eq!(kind("get_ticket", &post("tickets"), ""), (Kind::Write, KindRule::HttpMethod));
        assert_eq!(kind("get_ticket", &post("tickets/search"), ""), (Kind::Read, KindRule::Name));
        assert_eq!(kind("get_ticket", &post("tickets"), "kind = 'read'"), (Kind::Read, KindRule::Config));
    }

    #[test]
    fn strict_trusts_only_the_config() {
        let strictly = |settings| example::read(&call("get_order", ""), settings).judge(&query(true)).actions[0].kind;
        assert_eq!(strictly(""), Kind::Write);
        assert_eq!(strictly("kind = 'read'"), Kind::Read);
    }
}
