//! A try as one writer saw it, and the trees that such views form: call, request, proxy, record.

use std::ops::{Index, IndexMut};

use super::{Time, TimedEvent, Writer};
use crate::base::text::cut_start;
use crate::base::time::Span;
use crate::model::codes::Hop;
use crate::model::event::{Cause, Confirmed, Facts, Named, Outcome};

/// What a node is a view of, outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Call,
    /// A request on its way out. Its answer is its child.
    Request,
    Answer,
    ProxyTry,
    Record,
}

#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub level: Level,
    pub writer: &'a Writer,
    /// What its own lines say.
    pub facts: Facts,
    pub outcome: Option<Outcome>,
    /// Its success rests on more than a guess.
    pub confirmed: Option<Confirmed>,
    pub start: Option<&'a TimedEvent<'a>>,
    pub end: Option<&'a TimedEvent<'a>>,
    /// Never empty.
    pub lines: Vec<&'a TimedEvent<'a>>,
    /// Lines that promise another try.
    pub announcements: Vec<&'a TimedEvent<'a>>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// Its line names neither a call nor a request, so it may be about something else.
    pub is_loose: bool,
    /// No line shows it, but no sibling can have given its parent's answer.
    pub is_implied: bool,
    /// It could belong under any of these, and so proves nothing about one.
    pub rivals: Vec<usize>,
    /// Nodes that list it among their rivals.
    pub claims: Vec<usize>,
    /// Nodes that may have run, that nothing accounts for, and that could be its tries.
    pub doubts: Vec<usize>,
}

impl<'a> Node<'a> {
    pub fn new(level: Level, writer: &'a Writer, line: &'a TimedEvent<'a>) -> Self {
        let outcome = line.outcome().cloned();
        let (start, end) = if outcome.is_some() { (None, Some(line)) } else { (Some(line), None) };
        Self {
            level,
            writer,
            facts: line.identified(),
            outcome,
            confirmed: None,
            start,
            end,
            lines: vec![line],
            announcements: vec![],
            parent: None,
            children: vec![],
            is_loose: false,
            is_implied: false,
            rivals: vec![],
            claims: vec![],
            doubts: vec![],
        }
    }

    /// Takes in another line about the same try.
    pub fn hear(&mut self, line: &'a TimedEvent<'a>) {
        self.facts.adopt(&line.identified());
        self.lines.push(line);
        match (&mut self.outcome, line.outcome()) {
            (Some(mine), Some(told)) => mine.refine(told),
            (None, Some(told)) => (self.outcome, self.end) = (Some(told.clone()), Some(line)),
            (_, None) if self.start.is_some_and(|start| start.time.is_none_or(|time| !time.is_own())) => {
                self.start = Some(line)
            }
            (_, None) => {}
        }
    }

    pub fn has_format(&self, line: &TimedEvent<'_>) -> bool {
        let is_alike = |mine: &&TimedEvent<'_>| {
            mine.event.format == line.event.format && mine.outcome().is_some() == line.outcome().is_some()
        };
        self.lines.iter().rev().take(16).any(is_alike)
    }

    pub fn first(&self) -> &'a TimedEvent<'a> {
        self.lines[0]
    }

    pub fn last(&self) -> &'a TimedEvent<'a> {
        self.end.unwrap_or(self.lines[0])
    }

    pub fn cause(&self) -> Option<Cause> {
        self.outcome.as_ref()?.cause()
    }

    /// It ended in a way that proves that no work ran.
    pub fn did_not_run(&self) -> bool {
        self.cause().is_some_and(Cause::did_not_run)
    }

    pub fn succeeded(&self) -> bool {
        self.outcome.as_ref().is_some_and(Outcome::succeeded)
    }

    pub fn took(&self) -> Option<Span> {
        self.end?.since(self.start.unwrap_or(self.end?)).filter(|_| self.start.is_some()).max(self.facts.duration)
    }

    /// By its start line, or by its end less its duration.
    pub fn began(&self) -> Option<Time> {
        let worked_back = || self.end?.time.and_then(|end| Some(Time { at: end.at - self.facts.duration?, ..end }));
        self.start.and_then(|start| start.time).or_else(worked_back)
    }

    /// When it began, or else the time of its first line.
    pub fn earliest(&self) -> Option<Time> {
        self.began().or(self.first().time)
    }

    /// Whether `next` began before this one had ended.
    pub fn overlaps(&self, next: &Self) -> bool {
        let by_times = || Some(self.end?.time.filter(|end| end.precision < Span::seconds(1))?.at > next.began()?.at);
        self.end.zip(next.start).map_or_else(by_times, |(end, start)| end.follows(start)) == Some(true)
    }

    /// The supplier turned a request down, and does not say when that request came.
    pub fn is_bare_refusal(&self) -> bool {
        self.writer.hop == Hop::Supplier && self.cause().is_some_and(Cause::refused) && self.began().is_none()
    }

    /// How the report and `succeeds_with` name an answer that confirms nothing.
    pub fn answer_form(&self) -> &str {
        self.facts.answer_form.as_ref().map_or("", |answer| &answer.form)
    }

    pub fn found_nothing(&self) -> bool {
        self.facts.body.as_ref().is_some_and(|body| body.empty)
    }
}

#[derive(Default)]
pub struct Forest<'a> {
    nodes: Vec<Node<'a>>,
}

impl<'a> Forest<'a> {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn add(&mut self, node: Node<'a>) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn attach(&mut self, child: usize, parent: usize) {
        self[child].parent = Some(parent);
        self[parent].children.push(child);
    }

    /// The node, then each of its ancestors.
    pub fn lineage(&self, id: usize) -> impl Iterator<Item = &Node<'a>> {
        std::iter::successors(Some(&self[id]), |node| Some(&self[node.parent?]))
    }

    pub fn root(&self, id: usize) -> usize {
        self[id].parent.map_or(id, |parent| self.root(parent))
    }

    /// The children that are known to be its own.
    pub fn sure_children(&self, id: usize) -> impl DoubleEndedIterator<Item = usize> {
        self[id].children.iter().copied().filter(|&child| self[child].rivals.is_empty())
    }

    /// The node, and all that is known to be under it, parents first.
    pub fn tree(&self, id: usize) -> Vec<usize> {
        let (mut found, mut waiting) = (Vec::new(), vec![id]);
        while let Some(id) = waiting.pop() {
            found.push(id);
            waiting.extend(self.sure_children(id).rev());
        }
        found
    }

    pub fn nodes(&self, root: usize) -> impl Iterator<Item = &Node<'a>> {
        self.tree(root).into_iter().map(|id| &self[id])
    }

    /// Which call a tree is, by all of its lines. What the supplier says it holds is not the intent.
    pub fn identity(&self, root: usize) -> Facts {
        let mut facts = self[root].facts.clone();
        for node in self.nodes(root).skip(1) {
            let arguments = std::mem::take(&mut facts.arguments);
            facts.adopt_identity(&node.facts);
            let is_cut = |field: &Named| cut_start(&field.value).is_some();
            let is_fuller = node.level == Level::Call
                && arguments.iter().any(is_cut)
                && !facts.arguments.is_empty()
                && !facts.arguments.iter().any(is_cut);
            if !(arguments.is_empty() || is_fuller) || node.level > Level::Request {
                facts.arguments = arguments;
            }
            // Lines that time alone put under one failure are no read if any of them writes.
            let outranks = self[root].level != Level::Call
                && self[root].facts.request.is_none()
                && (facts.writes(), node.facts.writes()) == (Some(false), Some(true));
            facts.request = facts.request.take().filter(|_| !outranks).or_else(|| node.facts.request.clone());
        }
        facts
    }
}

impl<'a> Index<usize> for Forest<'a> {
    type Output = Node<'a>;

    fn index(&self, id: usize) -> &Node<'a> {
        &self.nodes[id]
    }
}

impl<'a> IndexMut<usize> for Forest<'a> {
    fn index_mut(&mut self, id: usize) -> &mut Node<'a> {
        &mut self.nodes[id]
    }
}
