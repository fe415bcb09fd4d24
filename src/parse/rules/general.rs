//! The general reader: what a line in anyone's words says about a call or a request.

use serde_json::Value;

use crate::base::text::words;
use crate::model::codes::Hop;
use crate::model::event::{Cause, Facts, Named, Outcome, What};
use crate::parse::Statement;
use crate::parse::facts::identifiers;
use crate::parse::facts::record;
use crate::parse::facts::tool::{self, Known, Mention};
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::rules::ending;
use crate::parse::syntax::http::{self, Exchange};
use crate::parse::syntax::line::{Line, Severity};
use crate::parse::vocabulary::{Role, Sense, Senses, Vocabulary};

pub const STARTS: [Sense; 4] = [Sense::Started, Sense::Sent, Sense::Received, Sense::Forwarded];

/// A line, with all that can be known before deciding what it says.
pub struct Reading<'a> {
    pub line: &'a Line,
    pub vocabulary: &'a Vocabulary,
    pub tool: Option<Mention>,
    pub exchange: Option<Exchange>,
    /// The prose and any words of status, without the tool's name.
    pub speech: String,
    pub senses: Senses,
}

pub fn read(line: &Line, ruling: &Ruling, vocabulary: &Vocabulary, known: &Known) -> Vec<Statement> {
    let reading = Reading::of(line, vocabulary, known);
    let mut facts = identifiers::identity(line, vocabulary);
    facts.tool = reading.tool.as_ref().map(|tool| tool.name.clone());
    if let Some(exchange) = reading.exchange.as_ref().filter(|exchange| !exchange.incidental) {
        facts.request = Some(exchange.request.clone());
        let query = exchange.query.iter().map(|field| (field.name.clone(), Some(field.value.clone())));
        record::add_fields(&mut facts, query.collect(), vocabulary);
    }
    let outcome = ending::read(&reading, ruling, &mut facts);
    reading.place_id(&mut facts, outcome.as_ref());
    if outcome.is_none() {
        identifiers::add_arguments(&mut facts, line, true, vocabulary);
    }
    let whats = match ruling.event {
        Some(forced) => forced.what(outcome).into_iter().collect(),
        None if reading.is_beside_the_point(&facts) => reading.aside(outcome.as_ref(), &facts),
        None => match outcome {
            Some(outcome) => reading.ended(outcome, &facts),
            None => reading.began(&facts),
        },
    };
    reading.statements(
        whats,
        facts,
        ruling.event.is_some_and(|forced| forced != Forced::CallEnded) && line.flag(Role::WillRetry).is_none(),
    )
}

/// A calm line that says nothing we know, as the record that it may name.
pub fn as_record(line: &Line, vocabulary: &Vocabulary, known: &Known) -> Option<Statement> {
    let reading = Reading::of(line, vocabulary, known);
    let is_calm = line.level < Severity::Warning && reading.senses.first_failure().is_none();
    if !is_calm
        || reading.senses.any(&STARTS)
        || reading.senses.any(&[Sense::Unrelated, Sense::Progress, Sense::Retrying])
    {
        return None;
    }
    let mut facts = Facts { is_unworded: true, ..identifiers::identity(line, vocabulary) };
    ending::add_receipts(&reading, &mut facts);
    facts.noun = None;
    let has_receipt = !facts.receipts.is_empty();
    has_receipt.then(|| reading.statements(vec![What::Recorded(Outcome::Succeeded)], facts, true).remove(0))
}

impl<'a> Reading<'a> {
    fn of(line: &'a Line, vocabulary: &'a Vocabulary, known: &Known) -> Self {
        let tool = tool::find(line, vocabulary, known);
        let name = tool.as_ref().map(|tool| tool.name.as_str());
        let other_names =
            line.texts(Role::MaybeTool).chain(line.texts(Role::Method)).filter(|text| Some(text.as_str()) != name);
        let told: Vec<String> = other_names
            .chain([with_arrow_as_answer(&line.prose, name, vocabulary)])
            .chain(line.texts(Role::Status))
            .collect();
        let speech = crate::parse::rules::cause::speech(&told.join(" "), name);
        let exchange = http::with_method(&line.prose, vocabulary).or_else(|| http::in_fields(line, vocabulary));
        Self { line, vocabulary, tool, exchange, senses: vocabulary.senses(&speech), speech }
    }

    fn names_a_tool(&self) -> bool {
        self.tool.as_ref().is_some_and(|tool| tool.certain)
    }

    /// A bare `id` is the call's, unless the line is about a record.
    fn place_id(&self, facts: &mut Facts, outcome: Option<&Outcome>) {
        let Some(id) = self.line.text(Role::Id) else { return };
        let is_call = self.senses.has(Sense::Call) || self.tool.is_some();
        let names_record = outcome.is_some_and(Outcome::succeeded) && self.line.value(Role::Result).is_none();
        let is_counter = identifiers::is_counter(&id) && (is_call || !names_record);
        let id = Named { name: "id".to_owned(), value: id };
        if is_counter {
            facts.rpc_id = facts.rpc_id.take().or(Some(id.value));
        } else if names_record {
            facts.receipts.insert(usize::from(is_call && !facts.receipts.is_empty()), id);
        } else if facts.ids.is_empty() && is_call {
            facts.ids.push(id);
        }
    }

    /// Start-up, housekeeping, and the HTTP that only carries MCP.
    fn is_beside_the_point(&self, facts: &Facts) -> bool {
        let logger = self.vocabulary.senses(&self.line.logger);
        let is_linked = facts.our_ref.is_some() || facts.key.value().is_some();
        let is_call = self.names_a_tool() || (self.tool.is_some() && is_linked);
        let incidental = self.exchange.as_ref().is_some_and(|exchange| exchange.incidental);
        let unrelated = self.senses.any(&[Sense::Unrelated, Sense::Startup]) || logger.has(Sense::Unrelated);
        let about_a_request = facts.request.as_ref().is_some_and(|request| request.method.is_some());
        match is_call {
            true => {
                (incidental || unrelated)
                    && !self.senses.has(Sense::Call)
                    && !self.tool.as_ref().is_some_and(|tool| tool.in_prose)
            }
            false => {
                (incidental && !self.line.prose.contains("tools/call")) || (unrelated && !is_linked && !about_a_request)
            }
        }
    }

    fn aside(&self, outcome: Option<&Outcome>, facts: &Facts) -> Vec<What> {
        let failed = outcome.and_then(Outcome::cause).is_some();
        match (failed, self.names_a_tool()) {
            (true, true) if facts.status.is_none() => outcome.cloned().map(What::SomethingFailed).into_iter().collect(),
            (true, false) if self.senses.has(Sense::Startup) => vec![What::StartupFailed],
            _ => vec![],
        }
    }

    /// Whether the line is about the request to the supplier, and not about the call that made it.
    fn is_about_the_supplier(&self, facts: &Facts) -> bool {
        let call_ends_at = self
            .senses
            .first_failure()
            .into_iter()
            .chain(self.senses.first(&[Sense::Finished, Sense::Succeeded]))
            .min();
        let leads = |at: usize| call_ends_at.is_none_or(|end| at <= end);
        let says_supplier = self.senses.first(&[Sense::Supplier, Sense::Forwarded, Sense::Lookup]).is_some_and(leads);
        let method_at = facts
            .request
            .as_ref()
            .and_then(|request| request.method.as_ref())
            .map(|method| words(&self.speech).iter().position(|word| word.eq_ignore_ascii_case(method)));
        let is_call = self.senses.has(Sense::Call) || self.tool.as_ref().is_some_and(|tool| tool.in_prose);
        // A URL within a tool's error is relayed, and does not make the line a request's.
        let shows_request = facts.request.is_some() && (self.exchange.is_some() || self.tool.is_none());
        says_supplier || (!is_call && shows_request) || method_at.flatten().is_some_and(leads)
    }

    fn ended(&self, outcome: Outcome, facts: &Facts) -> Vec<What> {
        let has_link = !facts.ids.is_empty() || facts.our_ref.is_some() || facts.key.value().is_some();
        let is_call = self.tool.is_some() || self.senses.has(Sense::Call);
        let says_call = self.senses.has(Sense::Call) || self.tool.as_ref().is_some_and(|tool| tool.in_prose);
        let made_a_record = self.senses.any(&[Sense::Created, Sense::Replayed]) && outcome.succeeded();
        let has_result = self.line.value(Role::Result).is_some();
        // `#31 << ok {...}`
        let is_bare_answer = facts.body.is_some()
            && facts.status.is_none()
            && !made_a_record
            && self.senses.first(&[Sense::Finished]).is_some_and(|at| at < 3);
        let is_bare_answer = is_bare_answer || (has_result && self.line.flag(Role::ErrorFlag).is_some());
        let what = if self.senses.has(Sense::EvidenceMissed) && !self.names_a_tool() && facts.request.is_none() {
            What::EvidenceMissed
        } else if made_a_record && !says_call && facts.status.is_none() && (has_link || facts.receipt().is_some()) {
            What::Recorded(outcome)
        } else if self.is_about_the_supplier(facts) && self.tells_of_a_request(&outcome, facts, has_link) {
            What::RequestEnded(outcome)
        } else if is_call || (has_result && (!facts.ids.is_empty() || facts.rpc_id.is_some())) || is_bare_answer {
            What::CallEnded(outcome)
        } else if facts.status.is_some()
            && (has_link || facts.receipt().is_some() || facts.body.is_some() || self.line.prose.contains("HTTP"))
        {
            What::RequestEnded(outcome)
        } else if let Some(cause) = outcome.cause() {
            let stands_out = self.line.level >= Severity::Warning
                || self.senses.has(Sense::Failed)
                || self.line.level == Severity::Unstated;
            match has_link || facts.rpc_id.is_some() || (stands_out && cause != Cause::Unexplained) {
                true => What::SomethingFailed(outcome),
                false => return vec![],
            }
        } else if !facts.ids.is_empty() && self.senses.any(&[Sense::Finished, Sense::Succeeded]) {
            What::CallEnded(if facts.only_ended && facts.receipts.is_empty() { Outcome::Unconfirmed } else { outcome })
        } else if has_link && facts.receipt().is_some() {
            What::Recorded(outcome)
        } else {
            return vec![];
        };
        vec![what]
    }

    /// "Supplier catalogue loaded" ends no request.
    fn tells_of_a_request(&self, outcome: &Outcome, facts: &Facts, has_link: bool) -> bool {
        let has_method = facts.request.as_ref().is_some_and(|request| request.method.is_some());
        let shows_result = facts.receipt().is_some() || facts.body.is_some();
        facts.status.is_some()
            || has_method
            || outcome.cause().is_some()
            || shows_result
            || has_link
            || self.tool.is_some()
    }

    fn began(&self, facts: &Facts) -> Vec<What> {
        let starts = self.senses.any(&STARTS) || self.senses.has(Sense::Created);
        let has_arguments =
            self.line.value(Role::Arguments).or(self.line.value(Role::Payload)).is_some_and(Value::is_object);
        let has_method = facts.request.as_ref().is_some_and(|request| request.method.is_some());
        let has_link = !facts.ids.is_empty() || facts.our_ref.is_some() || facts.key.value().is_some();
        let to_supplier = self.senses.has(Sense::Forwarded)
            || (self.senses.has(Sense::Supplier) && starts && !self.ends_in_the_tool());
        let sends_request = has_method || (to_supplier && (self.tool.is_some() || has_link || facts.request.is_some()));
        let says_call = self.senses.has(Sense::Call);
        if self.senses.has(Sense::EvidenceMissed) {
            return vec![What::EvidenceMissed];
        }
        if self.senses.has(Sense::Progress)
            || (self.senses.has(Sense::Retrying) && !sends_request && !self.starts_after_retry())
        {
            return vec![];
        }
        let call = match &self.tool {
            Some(_) if sends_request => ((says_call && !self.senses.has(Sense::Supplier))
                || self.senses.first(&[Sense::Received]).is_some_and(|at| at < 3)
                || self.line.prose.contains("tools/call"))
            .then_some(What::CallSent),
            Some(tool)
                if tool.certain
                    && (starts
                        || has_arguments
                        || (says_call
                            && (has_link
                                || !facts.arguments.is_empty()
                                || self.speech.to_ascii_lowercase().contains("call")))) =>
            {
                Some(What::CallSent)
            }
            Some(_) if has_arguments || (starts && (has_link || !facts.arguments.is_empty() || says_call)) => {
                Some(What::CallSent)
            }
            Some(tool) if tool.certain || has_link || starts || !facts.arguments.is_empty() => {
                Some(What::CallMentioned)
            }
            None if says_call && starts && self.speech.contains("tools/call") => Some(What::CallSent),
            _ => None,
        };
        call.into_iter().chain(sends_request.then_some(What::RequestSent)).collect()
    }

    /// In "asking the carrier bridge to run book_van", the tool is what is asked for.
    fn ends_in_the_tool(&self) -> bool {
        let after = self
            .tool
            .as_ref()
            .filter(|tool| tool.in_prose && tool.certain)
            .and_then(|tool| self.line.prose.split_once(&tool.name));
        after.is_some_and(|(_, after)| !self.vocabulary.senses(after).has(Sense::Supplier))
    }

    /// "Retry: calling X" is the retry itself.
    fn starts_after_retry(&self) -> bool {
        self.tool.is_some() && (self.senses.any(&STARTS) || self.line.value(Role::Arguments).is_some())
    }

    fn statements(&self, mut whats: Vec<What>, facts: Facts, is_ruled: bool) -> Vec<Statement> {
        let succeeded = whats.iter().any(|what| what.outcome().is_some_and(|outcome| outcome.cause().is_none()));
        let announces = self.senses.has(Sense::Retrying) || self.line.flag(Role::WillRetry) == Some(true);
        let is_retry = announces && (succeeded || whats.iter().any(What::is_start));
        if announces && !is_retry && !is_ruled && !self.is_beside_the_point(&facts) {
            whats.push(What::RetryAnnounced);
        }
        let statement = |what: What| {
            let mut facts = facts.clone();
            let numbers_the_next = self.senses.first(&[Sense::Retrying]) < self.senses.first_failure();
            if is_retry && !matches!(what, What::Recorded(_)) {
                facts.attempt = facts.attempt.max(Some(2));
            } else if announces && numbers_the_next && what != What::RetryAnnounced {
                facts.attempt = None;
            }
            Statement {
                hop: self.hop(&what),
                format: self.format(&what),
                what,
                facts,
                stamp: self.line.stamp,
                tool_is_certain: self.names_a_tool(),
            }
        };
        let tries = self
            .earlier_proxy_tries()
            .into_iter()
            .filter(|_| whats.iter().any(|what| matches!(what, What::RequestEnded(_))));
        let tries: Vec<Statement> = tries
            .map(|(outcome, status)| {
                let mut earlier = statement(What::ProxyTried(outcome));
                (earlier.facts.status, earlier.facts.body) = (Some(status), None);
                earlier.facts.receipts.clear();
                earlier
            })
            .collect();
        tries.into_iter().chain(whats.into_iter().map(statement)).collect()
    }

    /// `504, 200` is two tries.
    fn earlier_proxy_tries(&self) -> Vec<(Outcome, u16)> {
        let listed = self.line.text(Role::UpstreamStatus).unwrap_or_default();
        let mut statuses: Vec<&str> = listed.split([',', ':']).map(str::trim).collect();
        statuses.pop();
        let tried = |status| (crate::parse::rules::cause::failure("", Some(status), None, self.vocabulary).0, status);
        statuses.into_iter().filter_map(http::status_code).map(tried).collect()
    }

    fn hop(&self, what: &What) -> Option<Hop> {
        match what {
            What::CallSent if self.senses.any(&[Sense::Received, Sense::Forwarded]) => Some(Hop::Server),
            What::CallSent if self.senses.has(Sense::Sent) => Some(Hop::Client),
            What::RequestSent | What::RequestEnded(_) if self.senses.has(Sense::Supplier) => Some(Hop::Server),
            _ => None,
        }
    }

    fn format(&self, what: &What) -> u64 {
        let is_word = |token: &&str| !token.contains(|letter: char| letter.is_ascii_digit());
        let template: Vec<&str> = self.speech.split(' ').filter(is_word).filter(|token| !token.is_empty()).collect();
        // Two ends from one statement may go on in different words, so only the opening counts.
        let opening = &template[..template.len().min(if what.is_start() { 3 } else { 2 })];
        let logger: String = self.line.logger.chars().filter(|letter| letter.is_alphabetic()).take(24).collect();
        let logger = if self.line.logger.contains(|letter: char| letter.is_ascii_digit()) { "" } else { &logger };
        crate::parse::hash(&(
            logger,
            opening,
            self.line.is_json,
            STARTS.map(|sense| what.is_start() && self.senses.has(sense)),
        ))
    }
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
        || http::is_url(next)
        || vocabulary.hop_named(next).is_some()
        || vocabulary.senses(next).any(&[Sense::Supplier, Sense::Forwarded, Sense::Started]);
    if points_onward
        || vocabulary.senses(before).has(Sense::Started)
            && !crate::parse::syntax::value::opens_structure(rest.trim_start())
            && vocabulary.senses(rest).first_failure().is_none()
            && !vocabulary.senses(rest).any(&[Sense::Succeeded, Sense::Finished])
    {
        prose.to_owned()
    } else {
        format!("{before}{between} returned {rest}")
    }
}
