//! Walks one record, and reads each object in it by a field rule, a known structure or the shared shape.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::found::{Found, History, Located, Source};
use super::part::{Fields, Kind, Part};
use super::{dspy, har, n8n, shape, span};
use crate::base::text::shortened;
use crate::base::time::{Span, Stamp};
use crate::parse::layouts::layout::{Forced, Rule, Ruling};
use crate::parse::layouts::parsers::Parsers;
use crate::parse::layouts::path::Node;
use crate::parse::statement::hash;
use crate::parse::syntax::value::{opens_structure, scalar, unpacked};
use crate::parse::vocabulary::Role;

const MAX_DEPTH: usize = 64;
const QUOTED_CHARS: usize = 4000;
/// Members whose text is a person's, a model's or a command's, even where it looks like JSON.
const PROSE: [&str; 6] = ["content", "text", "stdout", "stderr", "prompt", "thinking"];

/// A log line with none of these holds no history.
pub static CUES: LazyLock<AhoCorasick> =
    LazyLock::new(|| any_of(&["tool", "function_", "functionc", "functionr", "call_id", "callid"]));

pub fn any_of(cues: &[&str]) -> AhoCorasick {
    AhoCorasick::builder().ascii_case_insensitive(true).build(cues).expect("a few short words")
}

pub struct Walk<'a> {
    parsers: &'a Parsers,
    rules: Vec<(usize, &'a Rule)>,
    pub found: Found,
    names_a_tool: bool,
    pub has_ruled_part: bool,
    history: Option<History>,
    /// That of the latest span.
    trace: Option<String>,
    pub lists: u32,
    /// The line that the walk is at, if the record has one member a line.
    pub offset: u64,
}

impl<'a> Walk<'a> {
    pub fn new(parsers: &'a Parsers, rules: Vec<(usize, &'a Rule)>, found: Found, names_a_tool: bool) -> Self {
        Self {
            parsers,
            rules,
            found,
            names_a_tool,
            has_ruled_part: false,
            history: None,
            trace: None,
            lists: 0,
            offset: 0,
        }
    }

    pub fn visit_all(&mut self, structures: &[Value]) {
        for (at, structure) in structures.iter().enumerate() {
            // A line lists a structure again for each field that holds it.
            if !structures[at + 1..]
                .iter()
                .any(|outer| outer.as_object().is_some_and(|it| it.values().any(|inner| inner == structure)))
            {
                self.visit(&Node::top(structure), 0);
            }
        }
    }

    pub fn span(&mut self, span: &Value) {
        let node = Node::top(span);
        (self.found.is_known, self.has_ruled_part) = (true, true);
        let ruled = self.rules.iter().find_map(|&(layout, rule)| Some((layout, (rule.map(&node)?, rule.ruling()))));
        let (layout, ruled) = ruled.unzip();
        let mut part = span::read(span, ruled, &self.parsers.vocabulary);
        let kind = part.kind;
        self.open_result(&mut part);
        self.add(part, &node, layout, true);
        if kind == Kind::Other {
            self.visit(&Node::top(&span::with_lists(&span["attributes"])), 1);
            self.found.unread.clear();
        }
    }

    /// Leaves `offset` at the value's last line.
    pub fn visit(&mut self, node: &Node<'_>, depth: usize) {
        let last_line = self.offset + lines_after_first(node.value);
        match node.value {
            _ if depth > MAX_DEPTH => {}
            Value::Object(_) => self.object(node, depth),
            Value::Array(items) => {
                let outer = self.history;
                if let Some(opening) = opening(items) {
                    self.lists += 1;
                    self.history = Some(History { number: self.lists, opening });
                    self.found.is_known |= !self.found.is_log_line && !self.names_a_tool && depth <= 1;
                }
                self.children(node, items.iter().map(|item| (node.key, item)), depth);
                self.history = outer;
            }
            Value::String(text) if opens_structure(text) && !PROSE.contains(&node.key) && CUES.is_match(text) => {
                let (first, offset) = (self.found.parts.len(), self.offset);
                self.visit(&Node { value: &unpacked(node.value), ..*node }, depth + 1);
                self.found.parts[first..].iter_mut().for_each(|part| part.source.offset = offset);
            }
            _ => {}
        }
        self.offset = last_line;
    }

    fn children<'v>(&mut self, node: &Node<'_>, children: impl Iterator<Item = (&'v str, &'v Value)>, depth: usize) {
        for (key, value) in children {
            self.offset += 1;
            self.visit(&Node { value, key, parent: Some(node) }, depth + 1);
        }
    }

    fn object(&mut self, node: &Node<'_>, depth: usize) {
        let vocabulary = &self.parsers.vocabulary;
        let is_listed = node.outwards().any(|outer| outer.value.is_array());
        // A log line about one call is for the reader of log lines. Only what it lists is a history.
        let is_open = !self.found.is_log_line || (is_listed && !self.names_a_tool);
        if node.value.get("jsonrpc").is_some() || self.apply_rules(node, is_open, depth) {
            return;
        }
        let known = har::read(node, vocabulary).or_else(|| n8n::read(node, vocabulary));
        if let Some(parts) = known.or_else(|| dspy::read(node.value, vocabulary)) {
            (self.found.is_known, self.has_ruled_part) = (true, true);
            return parts.into_iter().for_each(|part| self.add(part, node, None, true));
        }
        self.found.is_known |= har::is_entry(node.value);
        let may_be_a_part = is_open && (node.parent.is_none() || !self.names_a_tool);
        let shape = may_be_a_part.then(|| shape::read(node, vocabulary)).flatten();
        let (first, unread, offset) = (self.found.parts.len(), self.found.unread.len(), self.offset);
        if shape.as_ref().is_none_or(|shape| shape.may_hold_parts || !shape.is_labelled) {
            let members = node.value.as_object().into_iter().flatten();
            self.children(node, members.map(|(name, value)| (name.as_str(), value)), depth);
        }
        self.offset = offset;
        if self.found.parts[first..].iter().any(|part| part.is_sure) {
            return self.end_step(node, first);
        }
        if let Some(shape) = shape {
            // A line that is one flat object may be a log's, with more lines about the same call in other words.
            let is_sure = shape.is_labelled && (node.parent.is_some() || node.value.get("role").is_some());
            let mut part =
                Part::of(shape.fields, &Ruling { event: Some(shape.event), ..Ruling::default() }, vocabulary);
            if is_sure && part.arguments.is_some() {
                self.open_result(&mut part);
            }
            if is_sure || node.parent.is_some() || part.end.is_some() || !self.names_a_tool {
                self.found.unread.truncate(unread);
                self.add(part, node, None, is_sure);
            }
        } else if is_open && self.found.unread.len() == unread && shape::claims_to_be_a_part(node) {
            self.found.unread.push(self.source(node, None));
        }
    }

    /// Says whether a rule has dealt with all that the object holds.
    fn apply_rules(&mut self, node: &Node<'_>, with_built_in: bool, depth: usize) -> bool {
        let vocabulary = &self.parsers.vocabulary;
        let mut mapped_by = None;
        for at in 0..self.rules.len() {
            let (layout, rule) = self.rules[at];
            let is_own = layout < self.parsers.own_files.len();
            let Some(mut fields) = (with_built_in || is_own).then(|| rule.map(node)).flatten() else { continue };
            let ruling = Ruling { hop: rule.ruling().hop.or(self.parsers.layouts[layout].hop), ..rule.ruling() };
            let is_noise = ruling.event == Some(Forced::Noise);
            if is_noise && !is_own && self.names_a_tool && node.parent.is_none() {
                continue;
            }
            if !is_noise {
                fields.extend(shape::identity(node.value, |name| rule.reads(name), vocabulary));
                fields.extend(shape::trouble(node.value, |name| rule.reads(name), vocabulary));
            }
            self.found.is_known |= node.parent.is_none();
            self.has_ruled_part |= !is_noise || node.parent.is_none();
            let mut part = Part::of(fields, &ruling, vocabulary);
            if part.span.is_some() {
                self.open_result(&mut part);
            }
            if !is_noise || part.span.is_some() {
                self.add(part, node, Some(layout), true);
            }
            if !ruling.read_on {
                return true;
            }
            mapped_by = mapped_by.or((!is_noise).then_some(rule));
        }
        let Some(rule) = mapped_by else { return false };
        // Arguments and results are data, but other members may hold further calls.
        for (key, value) in node.value.as_object().into_iter().flatten() {
            self.offset += 1;
            match rule.reads(key) {
                true => self.offset += lines_after_first(value),
                false => self.visit(&Node { value, key, parent: Some(node) }, depth + 1),
            }
        }
        true
    }

    /// A whole call may give as its output the message that went to the model, with the call's id and its flag.
    fn open_result(&self, part: &mut Part) {
        let Some(end) = part.end.as_mut().filter(|_| part.kind == Kind::Call) else { return };
        let Some(result) = &end.result else { return };
        let text = result.to_string();
        let read = |node: Node<'_>| {
            let mut rules =
                self.parsers.field_rules_for(&text).filter(|(_, rule)| rule.ruling().event == Some(Forced::CallEnded));
            let (mut fields, rule) = rules.find_map(|(_, rule)| Some((rule.map(&node)?, rule)))?;
            fields.extend(shape::trouble(node.value, |name| rule.reads(name), &self.parsers.vocabulary));
            Some(Part::of(fields, &rule.ruling(), &self.parsers.vocabulary)).filter(|inner| inner.span.is_none())
        };
        let sole = result.as_array().filter(|items| items.len() == 1).map_or(result, |items| &items[0]);
        let top = Node::top(sole);
        let members =
            sole.as_object().into_iter().flatten().map(|(key, value)| Node { value, key, parent: Some(&top) });
        let is_wrapped = |inner: &Node<'_>| {
            ["data", "kwargs"].contains(&inner.key) || sole.as_object().is_some_and(|it| it.len() == 1)
        };
        let members = members.filter(is_wrapped);
        let is_its_own = |inner: &Part| part.id.is_none() || inner.id == part.id;
        let Some(Part { id, end: Some(inner), .. }) =
            [top].into_iter().chain(members).find_map(read).filter(is_its_own)
        else {
            return;
        };
        (end.result, end.failed) = (inner.result, end.failed || inner.failed);
        end.error = end.error.take().or(inner.error);
        part.id = part.id.take().or(id);
    }

    /// Gives the calls of a step the outcome that stands beside them.
    fn end_step(&mut self, step: &Node<'_>, first: usize) {
        let Some(fields): Option<Fields> = shape::beside_the_call(step.value, &self.parsers.vocabulary) else { return };
        let mut open: Vec<Option<String>> = Vec::new();
        for Located { part, .. } in
            self.found.parts[first..].iter().filter(|it| it.history.is_none() && it.part.kind == Kind::Call)
        {
            open.retain(|id| *id != part.id);
            open.extend(part.end.is_none().then(|| part.id.clone()));
        }
        // One outcome for several calls does not say whose it is.
        if let [id] = &open[..] {
            let ruling = Ruling { event: Some(Forced::CallEnded), ..Ruling::default() };
            self.add(Part { id: id.clone(), ..Part::of(fields, &ruling, &self.parsers.vocabulary) }, step, None, true);
        }
    }

    fn add(&mut self, mut part: Part, node: &Node<'_>, layout: Option<usize>, is_sure: bool) {
        let in_utc = layout.is_some_and(|layout| self.parsers.layouts[layout].times_in_utc);
        for time in part.started.iter_mut().chain(part.end.iter_mut().filter_map(|end| end.time.as_mut())) {
            time.offset = time.offset.or(in_utc.then_some(Span::ZERO));
        }
        let time = part.end.as_mut().map_or(&mut part.started, |end| &mut end.time);
        let has_borrowed_time = time.is_none();
        *time =
            time.or_else(|| node.outwards().find_map(|outer| time_of(outer.value, self.parsers))).or(self.found.time);
        // A copy in a model's span belongs to that span's trace.
        match part.span {
            Some(_) => self.trace.clone_from(&part.trace),
            None => part.trace = part.trace.or_else(|| self.trace.clone()),
        }
        let mut source = self.source(node, layout);
        if part.kind == Kind::Other {
            source.text = String::new();
        }
        self.found.parts.push(Located { part, source, is_sure, has_borrowed_time, history: self.history });
    }

    fn source(&self, node: &Node<'_>, layout: Option<usize>) -> Source {
        let keys: Vec<&str> = node.outwards().map(|outer| outer.key).collect();
        let shape = hash(&(keys, shape::types(node.value).collect::<Vec<_>>()));
        Source { offset: self.offset, text: shortened(&node.value.to_string(), QUOTED_CHARS), layout, shape }
    }
}

pub fn time_of(object: &Value, parsers: &Parsers) -> Option<Stamp> {
    let times = object.as_object()?.iter().filter(|(name, _)| parsers.vocabulary.role(name) == Some(Role::Time));
    times.into_iter().find_map(|(_, time)| Stamp::parse(&scalar(time)?))
}

/// `None` if the items are no conversation; else a hash of what the user said first, if the list holds that.
fn opening(items: &[Value]) -> Option<Option<u64>> {
    fn said(item: &Value) -> Option<&Value> {
        ["content", "contents", "parts", "blocks"]
            .iter()
            .find_map(|name| item.get(name))
            .or(item["data"].get("content"))
    }
    let is_users = |item: &&Value| item["role"] == "user" || item["type"] == "human";
    let is_message = |item: &&Value| (item["role"].is_string() || item["type"] == "ai") && said(item).is_some();
    let first = items.iter().filter(is_users).find_map(said).map(|said| hash(&said.to_string()));
    (first.is_some() || items.iter().filter(is_message).count() > 1).then_some(first)
}

/// As `jq .` prints it.
fn lines_after_first(value: &Value) -> u64 {
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    let inside: u64 =
        members.chain(value.as_array().into_iter().flatten()).map(|inner| 1 + lines_after_first(inner)).sum();
    inside + u64::from(inside > 0)
}
