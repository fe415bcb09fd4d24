//! Settles what one line cannot say alone: which of its values are ours, and which are the supplier's.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::pasted::Restarts;
use super::unnamed_ids;
use crate::base::text::{is_one_of, words};
use crate::base::threads;
use crate::model::event::{AnswerForm, Basis, Event, Facts, Key, Named, Outcome, Sign, Standing, State, What, series};
use crate::parse::facts::record::is_ours;
use crate::parse::rules::wording::Wording;
use crate::parse::syntax::names::tokens;
use crate::parse::vocabulary::{NamePart, Vocabulary};

pub fn apply(events: &mut Vec<Event>, restarts: &Restarts, vocabulary: &Vocabulary, threads: usize) {
    drop_tool_prefixes(events, vocabulary);
    let also_arguments = unnamed_ids::apply(events, vocabulary);
    let sent = Sent::of(events);
    let ids = ids(events, restarts);
    threads::map(events.iter_mut(), threads, |event| {
        let facts = &mut event.facts;
        if event.what.outcome().is_some_and(|outcome| outcome.succeeded()) {
            sent.claim_their_reference(facts, vocabulary);
        }
        if !event.what.is_start() || facts.tool.is_none() {
            sent.find_ours_in(&event.line.text, facts);
        }
        if matches!(event.what, What::Recorded(_)) && facts.our_ref.is_none() && !facts.exported {
            facts.our_ref = sent.anothers_reference_in(&event.line.text, facts);
        }
        let names_only_the_call =
            !facts.receipts.is_empty() && facts.receipts.iter().all(|receipt| sent.ids.contains(&receipt.value));
        find_ids_in(&event.line.text, &ids, &also_arguments, facts);
        sent.drop_false_receipts(facts);
        if names_only_the_call {
            read_state_as_outcome(facts, vocabulary);
        }
    });
    let names_our_call =
        |facts: &Facts| !facts.receipts.is_empty() && (facts.our_ref.is_some() || !facts.ids.is_empty());
    events.retain(|event| !event.facts.is_unworded || names_our_call(&event.facts));
}

/// Beside the call's own id, a status is no record's. It tells how the call ended, and may do so in an unknown word.
fn read_state_as_outcome(facts: &mut Facts, vocabulary: &Vocabulary) {
    let wording = Wording { vocabulary, tool: facts.tool.as_deref(), echoes: &[] };
    let is_odd = |state: &mut State| {
        state.standing != Standing::Stands && !wording.is_done(&state.word) && !wording.is_its_verb_done(&state.word)
    };
    if let Some(state) = facts.state.take_if(is_odd) {
        let (form, oddity) = (state.form(), Some("its outcome is not one of success"));
        facts.answer_form = Some(Box::new(AnswerForm { form, oddity }));
    }
}

/// A refusal does not clear a call that has a line which was not understood, or which sounds like a step that is done.
pub fn mark_refusals_beside(mut unexplained_ids: HashSet<String>, events: &mut [Event]) {
    let steps = events.iter().filter(|it| it.what == What::Recorded(Outcome::Succeeded) && it.basis == Basis::Guess);
    let steps =
        steps.filter(|it| it.facts.state.as_ref().is_none_or(|state| state.standing != Standing::NeverTookEffect));
    unexplained_ids.extend(steps.flat_map(|step| &step.facts.ids).map(|id| id.value.clone()));
    for Event { what, facts, .. } in events {
        if let What::CallEnded(Outcome::Failed(failure)) | What::RequestEnded(Outcome::Failed(failure)) = what
            && facts.links().any(|link| unexplained_ids.contains(link))
        {
            failure.remarks.sign.get_or_insert(Sign::UnreadLine);
        }
    }
}

/// A known id is one wherever it stands, and then neither an argument nor a receipt.
fn find_ids_in(text: &str, ids: &HashSet<String>, also_arguments: &HashSet<Named>, facts: &mut Facts) {
    let is_sought = facts.ids.is_empty() && facts.parent.is_none() && facts.body.is_none() && !ids.is_empty();
    let in_text = tokens(text).take(if is_sought { 200 } else { 0 }).filter(|word| word.len() >= 8);
    let in_fields =
        facts.arguments.iter().chain(&facts.receipts).filter(|_| is_sought).map(|field| field.value.as_str());
    let found = facts.tags.iter().map(String::as_str).chain(in_text).chain(in_fields).find(|word| ids.contains(*word));
    let found = found.filter(|id| !facts.ids.iter().any(|held| held.value == *id) && facts.reference() != Some(id));
    facts.ids.extend(found.map(|id| Named { name: "tag".to_owned(), value: id.to_owned() }));
    let is_id = |field: &Named| facts.ids.iter().any(|id| id.value == field.value);
    facts.arguments.retain(|field| !is_id(field) || also_arguments.contains(field));
    facts.receipts.retain(|field| !is_id(field));
}

/// Every id, and every tag that is one by its use: it appears in two files, or it starts one call and is random or
/// appears in two logs of a file.
fn ids(events: &[Event], restarts: &Restarts) -> HashSet<String> {
    struct TagUse<L> {
        first_log: L,
        is_in_two_files: bool,
        is_in_two_logs: bool,
    }
    let (mut uses, mut starts) = (HashMap::new(), HashMap::<(&String, u64), usize>::new());
    for Event { what, facts, format, line, .. } in events {
        for tag in facts.tags.iter().filter(|tag| tag.len() >= 5 && tag.parse::<u32>().is_err()) {
            let log = (line.place.file, &line.stream, restarts.above(line.place, &line.stream));
            let used =
                uses.entry(tag).or_insert(TagUse { first_log: log, is_in_two_files: false, is_in_two_logs: false });
            used.is_in_two_files |= used.first_log.0 != log.0;
            used.is_in_two_logs |= used.first_log != log;
            *starts.entry((tag, *format)).or_default() += usize::from(*what == What::CallSent);
        }
    }
    let is_random = |tag: &str| {
        tag.len() >= 8 && tag.chars().all(|letter| letter.is_ascii_hexdigit()) && tag.contains(char::is_alphabetic)
    };
    let is_thread = |tag: &str| {
        ["thread", "worker", "pool", "exec", "main", "pod", "node"]
            .iter()
            .any(|word| tag.to_ascii_lowercase().contains(word))
    };
    let of_one_call = starts.into_iter().filter(|&(_, count)| count == 1).map(|((tag, _), _)| tag);
    let by_call = of_one_call.filter(|tag| is_random(tag) || (uses[tag].is_in_two_logs && !is_thread(tag)));
    let by_files = uses.iter().filter(|(tag, used)| used.is_in_two_files && !is_thread(tag)).map(|(&tag, _)| tag);
    let named = events.iter().flat_map(|event| &event.facts.ids).map(|id| &id.value);
    named.chain(by_call).chain(by_files).cloned().collect()
}

/// A host may put the server's name before a tool's: `shop_mcp_getPrice` at one hop is `getPrice` at the next.
fn drop_tool_prefixes(events: &mut [Event], vocabulary: &Vocabulary) {
    let tools: HashSet<&String> = events.iter().filter_map(|event| event.facts.tool.as_ref()).collect();
    let is_server_name = |prefix: &str| {
        let is_verb = [NamePart::ReadVerb, NamePart::WriteVerb].iter().any(|&part| vocabulary.has(prefix, part));
        !is_verb && !["bulk", "batch", "re", "un", "undo", "dry", "preview", "async"].contains(&prefix)
    };
    let unprefixed = |&tool: &&String| {
        let splits =
            tool.match_indices(['_', '-', '.', ':', '/']).map(|(at, _)| (&tool[..at], tool[at + 1..].to_owned()));
        let (_, name) = { splits }
            .find(|(prefix, name)| tools.contains(name) && words(name).len() > 1 && is_server_name(prefix))?;
        // A dot is part of a tool's own name more often than a host's doing.
        Some(if tool[..tool.len() - name.len()].ends_with('.') { (name, tool.clone()) } else { (tool.clone(), name) })
    };
    let renamed: HashMap<String, String> = tools.iter().filter_map(unprefixed).collect();
    for tool in events.iter_mut().filter_map(|event| event.facts.tool.as_mut()) {
        renamed.get(tool).into_iter().for_each(|name| tool.clone_from(name));
    }
}

/// `A-9` for `WEB-2041`.
fn pattern(id: &str) -> Vec<char> {
    let class = |letter: char| match letter {
        'A'..='Z' => 'A',
        'a'..='z' => 'a',
        '0'..='9' => '9',
        mark => mark,
    };
    let mut pattern = Vec::from_iter(id.chars().map(class));
    pattern.dedup();
    pattern
}

/// What calls carried on their way out.
#[derive(Default)]
struct Sent {
    references: HashMap<String, Named>,
    reference_names: HashSet<String>,
    /// The lengths of the references of each series.
    reference_lengths: HashMap<String, HashSet<usize>>,
    reference_patterns: HashSet<Vec<char>>,
    keys: HashMap<String, Named>,
    ids: HashSet<String>,
    /// Each argument's value, with the tools that took it.
    arguments: HashMap<String, HashSet<String>>,
}

impl Sent {
    fn of(events: &[Event]) -> Self {
        let mut sent = Self::default();
        for facts in events
            .iter()
            .filter(|event| {
                matches!(event.what, What::CallSent | What::CallMentioned)
                    || matches!(&event.what, What::CallEnded(end) if end.cause().is_some())
            })
            .map(|event| &event.facts)
        {
            sent.references.extend(facts.our_ref.clone().map(|field| (field.value.clone(), field)));
            if let Key::Sent(key) = &facts.key {
                sent.keys.insert(key.value.clone(), key.clone());
            }
            sent.ids.extend(facts.ids.iter().map(|id| id.value.clone()));
            for argument in &facts.arguments {
                sent.arguments.entry(argument.value.clone()).or_default().extend(facts.tool.clone());
            }
        }
        for reference in sent.references.keys().filter(|it| series(it).contains(char::is_alphabetic)) {
            sent.reference_lengths.entry(series(reference).to_owned()).or_default().insert(reference.len());
            sent.reference_patterns.insert(pattern(reference));
        }
        sent.reference_names = sent.references.values().map(|field| field.name.clone()).collect();
        sent
    }

    /// A `booking_ref` that first appears in the answer is the receipt.
    fn claim_their_reference(&self, facts: &mut Facts, vocabulary: &Vocabulary) {
        let saw_calls = !self.references.is_empty() || !self.arguments.is_empty();
        let is_theirs = |field: &mut Named| {
            let name_was_sent = self.reference_names.contains(&field.name);
            let value_was_sent =
                self.references.contains_key(&field.value) || self.arguments.contains_key(&field.value);
            saw_calls && !name_was_sent && !value_was_sent && !is_ours(&field.name, vocabulary)
        };
        let has_receipt = facts.receipts.iter().any(|receipt| !self.arguments.contains_key(&receipt.value));
        let theirs = if has_receipt && facts.body.is_none() { None } else { facts.our_ref.take_if(is_theirs) };
        facts.receipts.extend(theirs.filter(|_| !facts.exported));
    }

    /// A reference or key that the line mentions under any name, or none.
    fn find_ours_in(&self, text: &str, facts: &mut Facts) {
        let sole = |known: &HashMap<String, Named>| {
            let distinctive = |word: &&str| {
                word.len() > 3 && word.bytes().any(|byte| byte.is_ascii_digit()) && word.parse::<u32>().is_err()
            };
            let mut found = tokens(text).filter(distinctive).filter_map(|word| known.get(word));
            let first = found.next()?;
            found.all(|other| other == first).then(|| first.clone())
        };
        if facts.our_ref.is_none() && facts.body.is_none() && !self.references.is_empty() {
            facts.our_ref = sole(&self.references);
        }
        if facts.key == Key::NotShown && !self.keys.is_empty() {
            facts.key = sole(&self.keys).map_or(Key::NotShown, Key::Sent);
        }
    }

    /// "Reservation RS-8 created, WEB-2088" or "created for SHOP-77", where our calls carry `WEB-2041`.
    fn anothers_reference_in(&self, text: &str, record: &Facts) -> Option<Named> {
        let is_like_ours = |&(before, word): &(&str, &str)| {
            let is_of_our_series = self.reference_lengths.get(series(word)).is_some_and(|it| it.contains(&word.len()))
                && !record.receipts.iter().any(|field| field.value == word);
            let is_asked_for = || {
                is_one_of(before, &["for", "request"])
                    && self.reference_patterns.contains(&pattern(word))
                    && !(record.receipt() == Some(word) || self.arguments.contains_key(word) || self.ids.contains(word))
            };
            (is_of_our_series || is_asked_for()) && !record.arguments.iter().any(|field| field.value == word)
        };
        let mut found = std::iter::zip([""].into_iter().chain(tokens(text)), tokens(text)).filter(is_like_ours);
        let (_, sole) = found.next().filter(|_| found.next().is_none())?;
        Some(Named { name: "reference".to_owned(), value: sole.to_owned() })
    }

    /// What we sent is not what the supplier issued.
    fn drop_false_receipts(&self, facts: &mut Facts) {
        let (ids, receipts) =
            std::mem::take(&mut facts.receipts).into_iter().partition(|field| self.ids.contains(&field.value));
        facts.ids.extend::<Vec<Named>>(ids);
        let takers = |receipt: &Named| self.arguments.get(&receipt.value);
        let is_ours = |receipt: &Named| {
            self.references.contains_key(&receipt.value)
                || self.keys.contains_key(&receipt.value)
                || facts.reference() == Some(&receipt.value)
                || facts.tool.as_ref().is_some_and(|tool| takers(receipt).is_some_and(|tools| tools.contains(tool)))
        };
        let mut receipts: Vec<Named> = receipts;
        receipts.retain(|receipt| !is_ours(receipt));
        receipts.sort_by_key(|receipt| takers(receipt).is_some());
        facts.receipts = receipts;
    }
}
