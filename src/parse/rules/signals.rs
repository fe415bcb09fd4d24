//! A line goes in; all that can be known before deciding what it says comes out.

use std::borrow::Cow;

use serde_json::Value;

use super::cause::{self, text_of};
use super::exit;
use super::wording::{Wording, without_values};
use crate::base::text::{each_word, is_one_of, singular, words};
use crate::model::event::{Basis, Facts};
use crate::parse::facts::tool;
use crate::parse::facts::{identifiers, record};
use crate::parse::layouts::layout::Ruling;
use crate::parse::syntax::http::{self, Exchange};
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::quantity;
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::token;
use crate::parse::syntax::tool_names::{Known, Mention};
use crate::parse::syntax::value;
use crate::parse::vocabulary::{NamePart, Role, Sense, Senses, Vocabulary};

pub struct Signals<'a> {
    pub line: &'a Line,
    pub ruling: &'a Ruling,
    pub vocabulary: &'a Vocabulary,
    pub tool: Option<Mention>,
    pub exchange: Option<Exchange>,
    /// The line's ids, reference, key, request and status, and then what its ending adds.
    pub facts: Facts,
    /// The prose and any words of status, without the tool's name.
    pub speech: String,
    pub senses: Senses,
    /// All that its error fields say.
    pub error: String,
    /// The arguments that it may repeat.
    echoes: Vec<String>,
}

impl<'a> Signals<'a> {
    pub fn of(line: &'a Line, ruling: &'a Ruling, vocabulary: &'a Vocabulary, known: &Known) -> Self {
        // A proxy's line ends in whatever its format adds, and no word there names a tool.
        let tool = tool::find(line, vocabulary, known).filter(|tool| !ruling.proxy || tool.basis == Basis::Exact);
        let name = tool.as_ref().map(|tool| tool.name.as_str());
        let mut echoes = line.echoes.clone();
        line.all(Role::Arguments).for_each(|field| echoes.extend(worded_values(&field.value, vocabulary)));
        echoes.dedup();
        let other_names =
            line.texts(Role::MaybeTool).chain(line.texts(Role::Method)).filter(|text| Some(text.as_str()) != name);
        let told =
            other_names.chain([with_arrow_as_answer(&line.prose, name, vocabulary)]).chain(line.texts(Role::Status));
        // Only what follows a colon or a quote can be a result or an error. The rest is the log statement itself.
        let told = told.collect::<Vec<_>>().join(" ");
        let (statement, rest) = told.split_at(told.find([':', '"', '\'']).unwrap_or(told.len()));
        let wording = Wording { vocabulary, tool: name, echoes: &echoes };
        let speech = Wording { echoes: &[], ..wording }.speech(&format!("{statement}{}", wording.without_echoes(rest)));
        let exchange = http::with_method(&line.prose, vocabulary).or_else(|| http::in_fields(line, vocabulary));
        let answered = || http::answer_status(&line.prose).and_then(|_| http::without_method(&line.prose, vocabulary));
        let exchange = exchange.or_else(answered);
        let mut facts = Facts { tool: name.map(str::to_owned), ..identifiers::identity(line, vocabulary) };
        if let Some(exchange) = exchange.as_ref().filter(|exchange| !exchange.incidental) {
            facts.request = Some(exchange.request.clone());
            let query = exchange.query.iter().map(|field| (field.name.clone(), Some(field.value.clone())));
            record::add_fields(&mut facts, query.collect(), vocabulary);
        }
        if !ruling.is_start() {
            facts.status = status(line, &facts, wording);
        }
        // A refund has a `reason` too.
        let is_argument = |field: &&Field| field.name == "reason" && echoes.iter().any(|echo| field.value == **echo);
        let errors = line.all(Role::Error).filter(|field| !is_argument(field));
        let error = cause::joined(errors.map(|field| text_of(&field.value, vocabulary)));
        let senses = vocabulary.senses(&speech);
        Self { line, ruling, vocabulary, tool, exchange, facts, speech, senses, error, echoes }
    }

    pub fn wording(&self) -> Wording<'_> {
        Wording {
            vocabulary: self.vocabulary,
            tool: self.tool.as_ref().map(|tool| tool.name.as_str()),
            echoes: &self.echoes,
        }
    }

    pub fn tool_basis(&self) -> Basis {
        self.tool.as_ref().map_or(Basis::Guess, |tool| tool.basis)
    }

    pub fn names_a_tool(&self) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.certain)
    }

    /// Its words are about a call: they say so, or name the tool.
    pub fn speaks_of_a_call(&self) -> bool {
        self.senses.has(Sense::Call) || self.tool.as_ref().is_some_and(|tool| tool.in_prose)
    }

    pub fn has_link(&self) -> bool {
        self.facts.links().next().is_some()
    }

    pub fn has_method(&self) -> bool {
        self.facts.request.as_ref().is_some_and(|request| request.method.is_some())
    }

    /// It is an HTTP client's line for an answer, and does not say to which request.
    pub fn is_unnamed_answer(&self) -> bool {
        // "book_van: depot answered 429"
        let is_relayed = || {
            let said = words(&self.speech);
            matches!(&said[..], [_, verb, code, ..] if is_one_of(verb, &["answered", "replied", "responded"]) && code == "#")
        };
        if self.exchange.is_none() && self.facts.status.is_some() && !self.senses.has(Sense::Call) && is_relayed() {
            return self.tool.is_some();
        }
        // A tool may tag each of its lines with its name.
        let is_tagged = self.tool.as_ref().is_some_and(|tool| self.line.prose.contains(&format!("[{}]", tool.name)));
        let is_named =
            self.exchange.is_some() || self.senses.has(Sense::Call) || (self.speaks_of_a_call() && !is_tagged);
        let is_of_http = self.facts.status.is_some() || self.line.prose.contains("HTTP");
        !is_named && is_of_http && http::after_answer_opening(&self.line.prose).is_some()
    }

    /// It is a record as an API gives it, and no entry of a log: `jq -c` prints a list so.
    pub fn is_only_a_record(&self) -> bool {
        let line = self.line;
        let is_dated = |record: &Value| {
            record.as_object().is_some_and(|fields| fields.keys().any(|name| name.starts_with("created")))
        };
        let has_id = || line.fields.first().is_some_and(|first| first.name.to_ascii_lowercase().ends_with("id"));
        (line.is_json && line.prose.is_empty() && line.level == Severity::Unstated && self.error.is_empty())
            && (self.tool.is_none()
                && self.exchange.is_none()
                && self.facts.our_ref.is_some()
                && self.facts.ids.is_empty())
            && has_id()
            && line.structures.last().is_some_and(is_dated)
    }

    pub fn has_arguments(&self) -> bool {
        self.line.value(Role::Arguments).or(self.line.value(Role::Payload)).is_some_and(Value::is_object)
    }

    pub fn has_result(&self) -> bool {
        self.line.value(Role::Result).is_some_and(|result| !result.is_null())
    }

    pub fn is_alarm(&self) -> bool {
        self.line.level >= Severity::Warning
    }

    /// What its flags say of failure, if it has any.
    pub fn flagged_failure(&self) -> Option<bool> {
        let line = self.line;
        let flags =
            [line.flag(Role::ErrorFlag), line.flag(Role::Error), line.flag(Role::SuccessFlag).map(|good| !good)];
        flags.into_iter().flatten().chain(self.exit_code().filter(|&code| code != 0).map(|_| true)).max()
    }

    /// Some programs call an HTTP status `rc`.
    pub fn exit_code(&self) -> Option<i64> {
        self.line.value(Role::ExitCode).and_then(exit::number).filter(|code| !(200..255).contains(code) && *code < 256)
    }

    /// The senses, without failure words that are not about the outcome.
    pub fn failure_words(&self) -> Senses {
        let senses = &self.senses;
        let is_calm = !self.is_alarm() && !senses.has(Sense::Failed);
        let may_name_a_limit = is_calm
            && senses.any(&Sense::STARTS)
            && !each_word(&self.speech).any(|word| word == "timed" || word == "no");
        // "Calling book_van (timeout 60s)"
        let sets_a_limit = || {
            let mut after = each_word(&self.speech).skip_while(|word| word != "timeout").skip(1);
            after.next().is_some_and(|word| word == "of" || word == "#") && !self.speech.contains("exceeded")
        };
        let follows_the_start = senses.first(&[Sense::TimedOut]) > senses.first(&Sense::STARTS);
        let names_a_limit = may_name_a_limit
            && ((follows_the_start && (!senses.has(Sense::Call) || sets_a_limit()))
                || (self.speech.contains("timeout ") && self.line.level <= Severity::Info));
        let is_replay = senses.has(Sense::Replayed) || (is_calm && senses.any(&Sense::ENDS));
        let tool_cancels = is_calm && self.wording().is_done("cancelled") && !senses.has(Sense::Call);
        // "SSL established"
        let names_a_protocol =
            is_calm && senses.has(Sense::Network) && each_word(&self.speech).any(|word| word == "ssl" || word == "tls");
        let unwanted = [
            (names_a_limit, Sense::TimedOut),
            (is_replay, Sense::Conflict),
            (tool_cancels, Sense::Cancelled),
            (names_a_protocol, Sense::Network),
            (is_calm && self.line.prose.trim_end_matches('.').ends_with(" code 0"), Sense::Broken),
        ];
        unwanted
            .iter()
            .filter(|(applies, _)| *applies)
            .fold(senses.clone(), |senses, &(_, sense)| senses.without(sense))
    }

    /// It says that something began, and nothing else about how it went. Its fields are then arguments, whatever their names.
    pub fn only_starts(&self) -> bool {
        let shows_an_end =
            self.facts.status.is_some() || self.facts.duration.is_some() || self.flagged_failure().is_some();
        let has_own_error = self.line.all(Role::Error).any(|field| !is_one_of(&field.name, &["reason"]));
        self.senses.any(&[Sense::Started, Sense::Sent])
            && !(self.senses.any(&Sense::ENDS)
                || self.senses.has(Sense::Retrying)
                || self.senses.first_failure().is_some())
            && !(shows_an_end || has_own_error || self.is_alarm() || self.ruling.event.is_some())
            && self.tool.is_some()
    }

    /// It has words that no rule accounts for, so it may tell of a step that wrote something.
    pub fn is_not_understood(&self) -> bool {
        let is_expected = |sense| {
            Sense::STARTS.contains(&sense)
                || matches!(sense, Sense::Call | Sense::Supplier | Sense::Finished | Sense::Neutral)
        };
        let is_aside = self.senses.any(&[Sense::Progress, Sense::Unrelated, Sense::Startup, Sense::Retrying]);
        quantity::counts_a_part(&self.line.prose)
            || (!is_aside && !self.vocabulary.other_words(&without_values(&self.speech), is_expected).is_empty())
    }

    /// Whether the line is about the request to the supplier, and not about the call that made it.
    pub fn is_about_the_supplier(&self) -> bool {
        let ends =
            self.senses.first_failure().into_iter().chain(self.senses.first(&[Sense::Finished, Sense::Succeeded]));
        let call_ends_at = ends.min();
        let leads = |at: usize| call_ends_at.is_none_or(|end| at <= end);
        let says_supplier = self.senses.first(&[Sense::Supplier, Sense::Forwarded, Sense::Lookup]).is_some_and(leads);
        let method = self.facts.request.as_ref().and_then(|request| request.method.as_ref());
        let method_at =
            method.and_then(|method| words(&self.speech).iter().position(|word| word.eq_ignore_ascii_case(method)));
        // A URL within a tool's error is relayed, and does not make the line a request's.
        let shows_request = self.facts.request.is_some() && (self.exchange.is_some() || self.tool.is_none());
        says_supplier || (!self.speaks_of_a_call() && shows_request) || method_at.is_some_and(leads)
    }

    /// The first kind of record that the line speaks of. An "event order" is an order.
    pub fn spoken_record(&self) -> Option<String> {
        let is_record = |word: &str| self.vocabulary.is_record(word) && word != "call" && word != "request";
        let records = each_word(&self.speech).filter(|word| is_record(word));
        records.min_by_key(|word| self.vocabulary.is(word, NamePart::Bookkeeping)).map(String::from)
    }

    /// What the line says was made, where that is only a step on the way to a record: "outbox entry stored".
    pub fn spoken_bookkeeping(&self) -> Option<String> {
        let speech = without_values(&self.speech);
        let verb = self.vocabulary.senses(&speech).first(&Sense::SUCCESSES).filter(|&at| at > 0).unwrap_or(usize::MAX);
        let is_telling = |word: &Cow<'_, str>| word != "#" && !self.vocabulary.is(word, NamePart::Filler);
        let subject: Vec<_> =
            each_word(&speech).take(verb).take_while(|word| word != "for").filter(is_telling).collect();
        let ends = subject.first().into_iter().chain(subject.last());
        ends.map(|word| singular(word)).find(|word| self.vocabulary.is(word, NamePart::Bookkeeping)).map(String::from)
    }

    /// The words for what was done: the endpoint, the message or the tool.
    pub fn subject(&self) -> String {
        let endpoint = self.facts.request.as_ref().and_then(|request| request.endpoint());
        endpoint.or_else(|| self.spoken_record()).or_else(|| self.facts.tool.clone()).unwrap_or_default()
    }

    /// Under a warning, a failure may be told only in a field of the team's own naming.
    pub fn has_failure_in_a_field(&self) -> bool {
        let tells = |field: &&Field| match field.role {
            Some(Role::Payload) => field.value.is_string(),
            None => {
                self.vocabulary.has(&field.name, NamePart::Detail)
                    || field.value.as_str().is_some_and(|value| !value.contains([' ', '-']))
            }
            _ => false,
        };
        let mut told = self.line.fields.iter().filter(tells).filter_map(|field| field.value.as_str());
        told.any(|text| self.wording().senses(text).first_failure().is_some())
    }
}

/// The texts within a value that hold words of the vocabulary or a status.
pub fn worded_values(value: &Value, vocabulary: &Vocabulary) -> Vec<String> {
    let mut fields = Vec::new();
    record::flatten("", value, &mut fields);
    fields.into_iter().filter_map(|(_, text)| text).filter(|text| is_worded(text, vocabulary)).collect()
}

pub fn is_worded(text: &str, vocabulary: &Vocabulary) -> bool {
    text.contains(char::is_alphabetic) && (!vocabulary.senses(text).is_empty() || text.contains(' '))
}

fn status(line: &Line, facts: &Facts, wording: Wording<'_>) -> Option<u16> {
    // Beside a request, a field that holds a well-known status is the status, whatever its name.
    let is_request = facts.request.as_ref().is_some_and(|request| request.method.is_some()) && facts.duration.is_some();
    let is_terse =
        |field: &&Field| is_request && matches!(field.role, None | Some(Role::ExitCode)) && field.name.len() <= 4;
    let mut unnamed = line.fields.iter().filter(is_terse).filter_map(|field| value::scalar(&field.value));
    // Gin sets its status apart with bars, and no name.
    let has_method = facts.request.as_ref().is_some_and(|request| request.method.is_some());
    let mut cells = line.prose.split('|').map(str::trim).filter(|_| has_method);
    http::status_in_fields(line)
        .or_else(|| http::answer_status(&line.prose))
        .or_else(|| http::statuses(&wording.without_echoes(&line.prose)).first().copied())
        .or_else(|| token::status_code(&unnamed.find(|text| token::is_common_status(text))?))
        .or_else(|| token::status_code(cells.find(|cell| token::is_common_status(cell))?))
}

/// An arrow before a tool's name is the call. One after it leads to the answer, unless it points at the next hop.
fn with_arrow_as_answer(prose: &str, tool: Option<&str>, vocabulary: &Vocabulary) -> String {
    let Some((before, after)) = tool.and_then(|tool| prose.split_once(tool)) else { return prose.to_owned() };
    let Some((between, rest)) = ["-->", "->", "=>", "→", "⇒"].iter().find_map(|arrow| after.split_once(arrow))
    else {
        return prose.to_owned();
    };
    let next = rest.split_whitespace().next().unwrap_or_default();
    let points_onward = http::with_method(rest, vocabulary).is_some()
        || token::is_url(next)
        || vocabulary.hop_named(next).is_some()
        || vocabulary.senses(next).any(&[Sense::Supplier, Sense::Forwarded, Sense::Started]);
    // Within brackets it only leads from a name to its value, in a structure that was not read as one.
    let is_in_brackets = rest.matches([')', ']', '}']).count() > rest.matches(['(', '[', '{']).count();
    if points_onward
        || is_in_brackets
        || vocabulary.senses(before).has(Sense::Started)
            && !value::opens_structure(rest.trim_start())
            && vocabulary.senses(rest).first_failure().is_none()
            && !vocabulary.senses(rest).any(&[Sense::Succeeded, Sense::Finished])
    {
        prose.to_owned()
    } else {
        format!("{before}{between} returned {rest}")
    }
}
