//! A parser file: what is peculiar to one program's logs. `docs/parsers.md` describes the format.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;

use crate::base::time::{Span, Stamp};
use crate::model::codes::Hop;
use crate::model::event::{Cause, Outcome, What};
use crate::parse::layouts::path::{Node, Paths, Test};
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::value;
use crate::parse::vocabulary::{Additions, Role, Vocabulary};

/// The newest format. Format 1 is the same, without field rules.
pub const FORMAT: u32 = 2;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub format: u32,
    pub name: String,
    pub about: String,
    pub hop: Option<Hop>,
    /// Where the program keeps this log.
    pub kept_in: Option<String>,
    #[serde(default)]
    pub proxy: bool,
    /// Parallel calls are answered in the order in which they were made.
    #[serde(default)]
    pub answers_in_order: bool,
    /// Nothing is printed when a call is answered, so the next call shows that the one before it was.
    #[serde(default)]
    pub prints_only_failures: bool,
    /// A time that a field rule maps is in UTC, though it may not say so.
    #[serde(default)]
    pub times_in_utc: bool,
    #[serde(default)]
    pub timers: Vec<Timer>,
    #[serde(default)]
    pub vocabulary: Additions,
    #[serde(default)]
    pub rules: Vec<Rule>,
    #[serde(default)]
    pub samples: Vec<Sample>,
}

/// A default timeout.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timer {
    pub after: Span,
    pub hop: Hop,
    pub name: String,
    /// Words of the error that it raises.
    pub error: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    pub line: String,
    /// Each event, as `triage events` prints it.
    pub gives: Vec<String>,
}

/// A text rule has `contains`, and reads an entry's text. A field rule has `when` or `each`, and reads an object in it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// Tested first, because it is cheap.
    contains: Option<String>,
    pattern: Option<String>,
    each: Option<Paths>,
    #[serde(default)]
    when: IndexMap<String, Test>,
    /// No one of these may hold.
    #[serde(default)]
    unless: IndexMap<String, Test>,
    #[serde(default)]
    fields: IndexMap<String, Paths>,
    event: Option<Forced>,
    cause: Option<Cause>,
    /// An answer that the line does not show to be a failure may still be one.
    #[serde(default)]
    hides_outcome: bool,
    /// The line's time is the start, though it is written at the end.
    #[serde(default)]
    timed_at_start: bool,
    /// Later rules read the record too.
    #[serde(default)]
    read_on: bool,
    /// Fields with fixed values, in which `$name` stands for a group.
    #[serde(default)]
    set: BTreeMap<String, String>,
    hop: Option<Hop>,
    #[serde(skip)]
    regex: OnceLock<Option<Regex>>,
    #[serde(skip)]
    ascii_regex: OnceLock<Option<Regex>>,
}

/// The event that a rule's lines give, whatever their words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Forced {
    CallSent,
    CallEnded,
    RequestSent,
    RequestEnded,
    ProxyTried,
    RetryAnnounced,
    OtherRpcSent,
    StartupFailed,
    Noise,
}

impl Forced {
    pub fn what(self, outcome: Option<Outcome>) -> Option<What> {
        match self {
            Self::CallSent => Some(What::CallSent),
            Self::CallEnded => outcome.map(What::CallEnded),
            Self::RequestSent => Some(What::RequestSent),
            Self::RequestEnded => outcome.map(What::RequestEnded),
            Self::ProxyTried => outcome.map(What::ProxyTried),
            Self::RetryAnnounced => Some(What::RetryAnnounced),
            Self::OtherRpcSent => Some(What::OtherRpcSent),
            Self::StartupFailed => Some(What::StartupFailed),
            Self::Noise => None,
        }
    }
}

/// What a rule settles for the general reader.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ruling {
    pub event: Option<Forced>,
    pub cause: Option<Cause>,
    pub hidden: bool,
    /// Its author matched the words of an ending, and says that they hide no failure.
    pub vouches: bool,
    pub timed_at_start: bool,
    pub read_on: bool,
    pub hop: Option<Hop>,
    /// Its file reads a proxy's log.
    pub proxy: bool,
}

impl Ruling {
    /// The line cannot be an ending, whatever its words.
    pub fn is_start(&self) -> bool {
        matches!(
            self.event,
            Some(Forced::CallSent | Forced::RequestSent | Forced::RetryAnnounced | Forced::OtherRpcSent)
        )
    }
}

impl Rule {
    pub fn reads_fields(&self) -> bool {
        self.each.is_some() || !self.when.is_empty()
    }

    pub fn check(&self) -> Result<()> {
        if let Some(pattern) = &self.pattern {
            regex::Regex::new(pattern).context("its pattern is not a regular expression")?;
        }
        for (path, test) in self.when.iter().chain(&self.unless) {
            if let Test::Matches(pattern) = test {
                let fault = || format!("the pattern for `{path}` is not a regular expression");
                pattern.regex().clone().with_context(fault)?;
            }
        }
        if !self.reads_fields() {
            ensure!(self.contains.is_some(), "it needs `contains` to read text, or `when` to read fields");
            ensure!(self.fields.is_empty() && self.unless.is_empty(), "`fields` and `unless` need `when` or `each`");
            return Ok(());
        }
        use Forced::{CallEnded, CallSent, Noise, OtherRpcSent, RequestEnded, RequestSent};
        ensure!(self.pattern.is_none(), "`pattern` reads text; to test a field, write {{ matches = '...' }} in `when`");
        ensure!(
            matches!(self.event, Some(CallSent | CallEnded | RequestSent | RequestEnded | OtherRpcSent | Noise)),
            "a rule that reads fields needs an `event`: call_sent, call_ended, request_sent, request_ended, \
             other_rpc_sent or noise"
        );
        Ok(())
    }

    /// A record that the rule applies to holds one of these.
    pub fn cues(&self) -> Vec<&str> {
        if let Some(contains) = &self.contains {
            return vec![contains];
        }
        // A list's name may be gone from the record, but an object's is there.
        let names = self.each.iter().map(|each| each.all().iter().filter_map(|each| each.rsplit('.').next()).collect());
        let sets = self.when.iter().flat_map(|(path, test)| test.cues(path)).chain(names);
        let is_never_escaped =
            |cue: &&str| cue.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
        let sets = sets.filter(|set| !set.is_empty() && set.iter().all(is_never_escaped));
        let longest = sets.max_by_key(|set| set.iter().map(|cue| cue.len()).min());
        longest.filter(|set| !set.contains(&"")).unwrap_or(vec!["{"])
    }

    /// The fields that it maps and sets, if it applies to the object at `node`.
    pub fn map(&self, node: &Node<'_>) -> Option<Vec<(String, Value)>> {
        let holds = |(path, test): (&String, &Test)| test.passes(node.get(path).as_deref());
        let is_in_place = self.each.as_ref().is_none_or(|each| each.all().iter().any(|each| node.is_at(each)));
        if !is_in_place || !self.when.iter().all(holds) || self.unless.iter().any(holds) {
            return None;
        }
        let mapped = self.fields.iter().filter_map(|(name, paths)| {
            let mut found = paths.all().iter().filter_map(|path| node.get(path));
            Some((name.clone(), found.find(|value| **value != "").map(Cow::into_owned)?))
        });
        let mut fields: Vec<_> = mapped.collect();
        if self.when.is_empty() && fields.is_empty() && !self.fields.is_empty() {
            return None;
        }
        fields.extend(self.when.iter().flat_map(|(path, test)| test.groups(node.get(path).as_deref())));
        fields.extend(self.set.iter().map(|(name, value)| (name.clone(), value::bare(value))));
        Some(fields)
    }

    /// Whether it tests or maps the member with this name, or something within it.
    pub fn reads(&self, member: &str) -> bool {
        let is_within = |path: &String| {
            path.strip_prefix(member).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[', '|']))
        };
        self.fields.values().flat_map(Paths::all).chain(self.when.keys()).any(is_within)
    }

    pub fn ruling(&self) -> Ruling {
        let Self { event, cause, hides_outcome: hidden, timed_at_start, read_on, hop, .. } = *self;
        let vouches = self.pattern.is_some() && event.is_some() && !hidden;
        Ruling { event, cause, hidden, vouches, timed_at_start, read_on, hop, proxy: false }
    }

    /// For a text rule whose `contains` is in `text`: a line for each match.
    /// A pattern with no named groups only selects: the whole record is read.
    pub fn apply(&self, text: &str, vocabulary: &Vocabulary) -> Vec<Line> {
        match self.regex_for(text) {
            Some(regex) if regex.capture_names().flatten().next().is_some() => {
                let stamp = || Line::read(text, vocabulary).stamp;
                let lines = regex
                    .captures_iter(text.as_bytes())
                    .map(|groups| self.line_of(regex, &groups, text.starts_with('{'), vocabulary));
                lines
                    .map(|line| with_its_call(Line { stamp: line.stamp.or_else(stamp), ..line }, text, vocabulary))
                    .collect()
            }
            Some(regex) if !regex.is_match(text.as_bytes()) => vec![],
            _ => {
                let mut line = Line::read(text, vocabulary);
                self.set.iter().for_each(|(name, value)| line.add_field(name, value::bare(value), vocabulary, 0));
                vec![line]
            }
        }
    }

    /// Compiled on first use. Unicode's classes are slow to compile, and change nothing on ASCII text.
    fn regex_for(&self, text: &str) -> Option<&Regex> {
        let compile = |unicode| RegexBuilder::new(self.pattern.as_deref()?).unicode(unicode).build().ok();
        let ascii = text.is_ascii().then(|| self.ascii_regex.get_or_init(|| compile(false)).as_ref());
        ascii.flatten().or_else(|| self.regex.get_or_init(|| compile(true)).as_ref())
    }

    fn line_of(&self, regex: &Regex, groups: &Captures<'_>, is_json: bool, vocabulary: &Vocabulary) -> Line {
        let mut line = Line::default();
        let named = regex.capture_names().flatten().filter(|name| !name.starts_with('_'));
        let captured = named.filter_map(|name| Some((name, groups.name(name)?.as_bytes().to_owned())));
        let fixed = self.set.iter().map(|(name, template)| {
            let mut value = Vec::new();
            groups.expand(template.as_bytes(), &mut value);
            (name.as_str(), value)
        });
        for (name, bytes) in captured.chain(fixed) {
            let text = String::from_utf8_lossy(&bytes);
            match vocabulary.role(name) {
                Some(Role::Time) => line.stamp = Stamp::parse(&text),
                Some(Role::Message) => line.add_entry(&text, vocabulary),
                Some(Role::Arguments) if !text.trim_start().starts_with('{') => {
                    line.add_field(name, value::read(&format!("{{{text}}}")).0, vocabulary, 0);
                }
                // A group may be cut out of a JSON string.
                Some(Role::Error) if is_json => {
                    let unescaped = serde_json::from_str(&format!("\"{text}\"")).unwrap_or(Value::from(text));
                    line.add_field(name, unescaped, vocabulary, 0);
                }
                _ => line.add_field(name, Value::from(text), vocabulary, 0),
            }
        }
        line
    }
}

/// A rule may know only a library's error, which a team logs beside its own fields for the call.
fn with_its_call(mut line: Line, text: &str, vocabulary: &Vocabulary) -> Line {
    let is_only_an_error = line.value(Role::Error).is_some()
        && line.fields.iter().all(|field| matches!(field.role, Some(Role::Error | Role::Millis)));
    if is_only_an_error {
        let names_the_call = |field: &Field| matches!(field.role, Some(Role::Tool | Role::CallId | Role::OurRef));
        line.fields.extend(Line::read(text, vocabulary).fields.into_iter().filter(names_the_call));
    }
    line
}
