//! A record's text goes in. A parser file's rule, a known structure or the general rules read it into statements.

use serde_json::Value;

use super::{ParsedRecord, PossibleTool, StepClues, unread};
use crate::base::text::each_word;
use crate::base::time::Span;
use crate::input::Form;
use crate::model::codes::Hop;
use crate::model::event::{Basis, Claim, Facts, Outcome, What};
use crate::parse::facts::{identifiers, logger, speaker, tool};
use crate::parse::layouts::layout::{Forced, Ruling};
use crate::parse::layouts::parsers::Parsers;
use crate::parse::rules::side_work::{self, SideWork};
use crate::parse::rules::signals::is_worded;
use crate::parse::rules::{general, new_state, remarks, undoing};
use crate::parse::statement::{Statement, hash};
use crate::parse::structures::{audit, frame, row, webhook};
use crate::parse::syntax::dump;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::names::{is_compound, looks_like_id, tokens};
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::tool_names::Known;
use crate::parse::vocabulary::{Role, Sense, Senses, Vocabulary};

impl ParsedRecord {
    pub(super) fn read(&mut self, parsers: &Parsers, known: &Known) {
        let vocabulary = &parsers.vocabulary;
        self.statements.clear();
        for (index, rule) in parsers.rules_for(&self.record.text) {
            let lines = rule.apply(&self.record.text, vocabulary);
            if lines.is_empty() {
                continue;
            }
            let ruling = Ruling { proxy: parsers.layouts[index].proxy, ..rule.ruling() };
            (self.layout, self.hop_by_layout) = (Some(index), ruling.hop.or(parsers.layouts[index].hop));
            let before = self.statements.len();
            lines.into_iter().for_each(|line| self.read_line(line, &ruling, parsers, known));
            // A rule's groups leave no words by which to tell one program's statements from another's.
            for statement in &mut self.statements[before..] {
                let opening = (statement.what == What::CallSent).then(|| rule.cues());
                statement.format = hash(&(index, opening, statement.format));
            }
            if !ruling.read_on {
                return;
            }
        }
        if self.layout.is_none() {
            let ruling = Ruling { event: self.forced, ..Ruling::default() };
            let unquoted = dump::unquoted(&self.record.text);
            let mut line = Line::read(unquoted.as_deref().unwrap_or(&self.record.text), vocabulary);
            if self.record.form == Form::Entry {
                line.name_leading_fields();
                line.fields.extend(self.record.text.split_once('\n').into_iter().flat_map(|it| dump::caveats(it.1)));
                self.detail = dump::detail(&self.record.text, &line, vocabulary).map(Box::new);
            }
            let names_it = |word: &str| word == "body" || (word == "response" && line.value(Role::Tool).is_none());
            let says_body = self.detail.is_some() && each_word(&line.prose).any(|word| names_it(&word));
            self.read_line(line, &ruling, parsers, known);
            // A line that names a call or a request is no part of another, unless it says so.
            let stands_alone = |it: &Statement| {
                it.facts.tool.is_some()
                    || it.facts.request.is_some()
                    || it.facts.rpc_id.is_some()
                    || !it.facts.ids.is_empty() && matches!(it.what, What::CallEnded(_))
            };
            self.detail = self.detail.take().filter(|_| says_body || !self.statements.iter().any(stands_alone));
        }
    }

    fn read_line(&mut self, mut line: Line, ruling: &Ruling, parsers: &Parsers, known: &Known) {
        let vocabulary = &parsers.vocabulary;
        let is_timed_at_start = ruling.timed_at_start || line.stamp.is_none() && line.started.is_some();
        // A rule's line may give both ends of a try, and no duration.
        let ends = line.started.zip(line.stamp).filter(|_| self.layout.is_some() && !is_timed_at_start);
        let lasted = ends.and_then(|(start, end)| Some(end.absolute()? - start.absolute()?));
        line.stamp = line.stamp.or(line.started);
        self.stamp = line.stamp.or(self.stamp);
        if ruling.event == Some(Forced::Noise) || (ruling.event.is_none() && is_a_persons_question(&line, vocabulary)) {
            return;
        }
        line.echoes.clone_from(&self.echoes);
        line.fields.retain(|field| field.role.is_some() || !self.context.contains(&field.name));
        if let Some(trace) = &self.trace {
            line.push("exception", Some(Role::Error), Value::from(trace.as_str()));
        }
        line.fields.extend_from_slice(&self.details);
        self.note_writer(&line, vocabulary);
        let item = line.structures.first().filter(|_| self.record.form == Form::Row);
        let as_row = || row::read(item?, &line, vocabulary);
        let framed = if ruling.event.is_none() {
            frame::read(&line, vocabulary)
                .or_else(as_row)
                .or_else(|| webhook::read(&line, vocabulary))
                .or_else(|| audit::read(&line, vocabulary))
        } else {
            None
        };
        let is_framed = framed.is_some();
        let mut statements = framed.unwrap_or_else(|| general::read(&line, ruling, vocabulary, known));
        if !is_framed && item.is_some_and(|item| row::is_the_agents(item, vocabulary)) {
            statements.retain(|statement| !matches!(statement.what, What::Recorded(_)));
        }
        set_times(&mut statements, lasted, is_timed_at_start);
        let senses = vocabulary.senses(&line.prose);
        let is_general = !is_framed && ruling.event.is_none();
        statements.retain(|it| !(is_general && side_work::is_misread(it, &line, &senses, vocabulary, known)));
        let ends_nothing = statements.iter().all(|it| matches!(it.what, What::SomethingFailed(_) | What::RequestSent));
        if is_general && ends_nothing && undoing::announces_a_rehearsal(&line, vocabulary) {
            let (claim, facts) =
                (Claim::guess(What::Rehearsal, "rehearsal_words"), identifiers::identity(&line, vocabulary));
            statements.push(Statement::new(claim, facts, line.stamp, &()));
        }
        if statements.iter().any(|statement| statement.what == What::CallSent) {
            let arguments =
                statements.iter().flat_map(|statement| &statement.facts.arguments).map(|field| field.value.clone());
            self.echoes = arguments.chain(line.texts(Role::Error)).filter(|text| is_worded(text, vocabulary)).collect();
        }
        self.note_side_work(&line, &senses, (!is_framed).then_some(&statements), vocabulary, known);
        if is_framed && statements.is_empty() {
            self.step = line.structures.iter().find_map(frame::progress_token).map(StepClues::Progress);
        }
        self.speaker = (!is_framed && self.layout.is_none()).then(|| speaker::find(&line, vocabulary)).flatten();
        if !(is_framed && statements.is_empty()) {
            self.undone_ids = undoing::ids(&self.record.text, &line, &statements, vocabulary);
        }
        if is_general && statements.is_empty() && self.speaker.is_none() {
            self.remarked_ids = remarks::ids(&self.record.text, &line, &senses, vocabulary);
        }
        if !is_framed && statements.iter().all(|it| matches!(it.what, What::SomethingFailed(_))) {
            self.rolled_back = undoing::rolled_back_transactions(&self.record.text, vocabulary);
        }
        self.update = (!is_framed)
            .then(|| new_state::read(&self.record.text, &line, &statements, vocabulary))
            .flatten()
            .map(Box::new);
        self.has_named_arguments = line.value(Role::Arguments).is_some();
        let names_a_tool = statements.iter().any(|statement| statement.facts.tool.is_some());
        let may_name_a_tool = !is_framed && !names_a_tool && self.layout.is_none();
        self.candidate = may_name_a_tool.then(|| possible_tool(&line, &senses, &statements, vocabulary)).flatten();
        self.is_alarm = !is_framed
            && (any_failed(&statements) || line.level >= Severity::Warning || senses.first_failure().is_some());
        self.may_say_more = !is_framed
            && (self.is_alarm
                || !statements.is_empty()
                || self.candidate.is_some()
                || line.value(Role::Status).is_some()
                || senses.any(&Sense::STARTS)
                || senses.any(&[Sense::Finished, Sense::Succeeded]));
        let is_unread = match &statements[..] {
            [] => !is_framed && unread::looks_like_a_failed_call(&self.record.text, &line, vocabulary),
            read => is_general && unread::is_one_of_several_calls(read, &line, vocabulary),
        };
        if is_unread {
            statements.clear();
            statements.push(Statement::new(
                Claim::guess(What::Unread, "failure_words"),
                Facts::default(),
                line.stamp,
                &(),
            ));
        }
        // Most lines make one statement, and a list that grows by itself makes room for four.
        self.statements.reserve_exact(statements.len());
        self.statements.extend(statements);
    }

    /// What the line shows of the program that wrote it.
    fn note_writer(&mut self, line: &Line, vocabulary: &Vocabulary) {
        self.hop_named = line.texts(Role::Hop).find_map(|name| vocabulary.hop_named(&name));
        let names =
            line.all(Role::MaybeTool).filter(|field| field.name == "name").filter_map(|field| field.value.as_str());
        let logger = names.fold(line.logger.clone(), |all, name| all + " " + name);
        self.hop_by_logger = vocabulary.hop_named(&logger).filter(|&hop| hop != Hop::Supplier);
        (self.logger, self.level) = (logger::find(line, vocabulary), line.level);
        self.style = u8::from(line.is_json && self.layout.is_none() && line.stamp.is_some());
    }

    /// Work that no rule accounts for speaks against a refusal beside it. A known structure has no `statements` to doubt.
    fn note_side_work(
        &mut self,
        line: &Line,
        senses: &Senses,
        statements: Option<&[Statement]>,
        vocabulary: &Vocabulary,
        known: &Known,
    ) {
        let is_a_step = |it: &Statement| {
            it.what == What::CallEnded(Outcome::Unconfirmed) && it.basis == Basis::Stated && it.facts.tool.is_none()
        };
        let says_nothing =
            statements.is_some_and(|all| all.iter().all(|it| it.what == What::CallMentioned || is_a_step(it)));
        let side_work = says_nothing.then(|| side_work::of(line, senses, vocabulary)).flatten();
        let may_write = says_nothing && side_work != Some(SideWork::OnlyReads);
        let is_unexplained = || {
            may_write
                && (side_work == Some(SideWork::Writes) || general::is_not_understood(line, vocabulary, known))
                && !dump::lists_routine_headers(&self.record.text, line, vocabulary)
        };
        let has = |role| line.value(role).is_some();
        let ids = (has(Role::CallId) && is_unexplained()).then(|| identifiers::identity(line, vocabulary).ids);
        self.unexplained_ids = ids.into_iter().flatten().map(|id| id.value).collect();
        if !may_write || has(Role::CallId) {
            return self.step = None;
        }
        // A JSON-RPC id and a reference are used again, so only its place ties such a line to a call.
        let lost_an_answer = line.level == Severity::Info && senses.any(&[Sense::Broken, Sense::ReadTimedOut]);
        let tells_of_trouble =
            (line.level == Severity::Warning || lost_an_answer) && !self.logger.is_some_and(|it| it.is_infrastructure);
        let is_anyones = statements.is_some_and(<[_]>::is_empty)
            && !has(Role::OurRef)
            && (side_work == Some(SideWork::Writes) || has(Role::RpcId) || tells_of_trouble);
        let in_words = tokens(&line.prose).filter(|it| looks_like_id(it) && !it.contains(char::is_lowercase));
        let named = line.texts(Role::OurRef).chain(in_words.map(str::to_owned));
        let references = if is_anyones { vec![] } else { named.collect() };
        let may_be_a_step = (is_anyones || !references.is_empty()) && is_unexplained();
        self.step = may_be_a_step.then(|| StepClues::Line { tags: line.tags.clone(), references });
    }
}

/// Gives each end the duration that its line implies, and its own time where the line bears its start's.
fn set_times(statements: &mut [Statement], lasted: Option<Span>, is_timed_at_start: bool) {
    for Statement { what, facts, stamp, .. } in statements {
        if what.outcome().is_some() {
            facts.duration = facts.duration.or(lasted.filter(|lasted| *lasted >= Span::ZERO));
        }
        if let Some(stamp) = stamp.as_mut().filter(|_| is_timed_at_start && !what.is_start()) {
            stamp.since_midnight = stamp.since_midnight + facts.duration.unwrap_or_default();
        }
    }
}

fn any_failed(statements: &[Statement]) -> bool {
    statements.iter().any(|statement| statement.what.outcome().and_then(Outcome::cause).is_some())
}

fn possible_tool(
    line: &Line,
    senses: &Senses,
    statements: &[Statement],
    vocabulary: &Vocabulary,
) -> Option<PossibleTool> {
    let name = tool::candidate(line, vocabulary)?;
    let facts = identifiers::identity(line, vocabulary);
    let has_hung = any_failed(statements) && senses.any(&[Sense::TimedOut, Sense::Unanswered]);
    let is_at_work = statements.iter().any(|statement| statement.facts.request.is_some())
        || (senses.any(&Sense::STARTS) && !(line.fields.is_empty() && line.tags.is_empty()))
        || (has_hung && line.prose.starts_with(&name));
    let ids = facts.ids.iter().map(|id| id.value.clone()).collect();
    Some(PossibleTool { name, ids, links: facts.labels().map(str::to_owned).collect(), is_at_work })
}

/// "Why do my tools time out?", above a paste. One that spells a tool's name, or is an error's, may be all there is.
fn is_a_persons_question(line: &Line, vocabulary: &Vocabulary) -> bool {
    unread::is_chat(line)
        && line.prose.trim_end().ends_with('?')
        && !line.prose.contains(':')
        && tool::find(line, vocabulary, &Known::default()).is_none_or(|tool| !is_compound(&tool.name))
}
