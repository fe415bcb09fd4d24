//! Finds the role of a field, the senses of a text and the parts of a name.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;

use super::meanings::{NamePart, Role, Sense};
use crate::base::memo::Memo;
use crate::base::text::{each_word, is_one_of, plain, singular, words};
use crate::model::codes::Hop;
use crate::model::event::{Standing, State};

/// The words that one parser file adds.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Additions {
    #[serde(default)]
    fields: BTreeMap<Role, Vec<String>>,
    #[serde(default)]
    phrases: BTreeMap<Sense, Vec<String>>,
    #[serde(default)]
    names: BTreeMap<NamePart, Vec<String>>,
    /// Each list holds the words for one kind of record.
    #[serde(default)]
    records: Vec<Vec<String>>,
    /// The words for the state of a record.
    #[serde(default)]
    states: BTreeMap<Standing, Vec<String>>,
}

#[derive(Debug, Default)]
pub struct Vocabulary {
    roles: HashMap<String, Role>,
    /// By first word, longest first.
    phrases: HashMap<String, Vec<(Vec<String>, Sense)>>,
    names: HashMap<NamePart, HashSet<String>>,
    /// A noun's kinds, each named by the first word of its list.
    records: HashMap<String, Vec<String>>,
    states: HashMap<String, Standing>,
    known_roles: Memo<Option<Role>>,
    known_roles_in_parts: Memo<Option<Role>>,
    known_senses: Memo<Senses>,
}

impl Vocabulary {
    pub fn add(&mut self, additions: &Additions) {
        self.known_roles.forget();
        self.known_roles_in_parts.forget();
        self.known_senses.forget();
        for (&role, names) in &additions.fields {
            names.iter().for_each(|name| self.add_field(name, role));
        }
        for (&sense, phrases) in &additions.phrases {
            for phrase in phrases {
                let phrase: Vec<String> = each_word(&phrase.replace('#', "0")).map(Cow::into_owned).collect();
                let Some(first) = phrase.first() else { continue };
                let rivals = self.phrases.entry(first.clone()).or_default();
                rivals.insert(rivals.partition_point(|(rival, _)| rival.len() > phrase.len()), (phrase, sense));
            }
        }
        for (&part, names) in &additions.names {
            self.names.entry(part).or_default().extend(names.iter().map(|name| plain(name)));
        }
        for (&standing, words) in &additions.states {
            self.states.extend(words.iter().map(|word| (plain(word), standing)));
        }
        for kind in &additions.records {
            kind.iter().for_each(|noun| self.records.entry(singular(noun).into()).or_default().push(kind[0].clone()));
        }
    }

    pub fn add_field(&mut self, name: &str, role: Role) {
        self.known_roles.forget();
        self.known_roles_in_parts.forget();
        self.roles.insert(plain(name), role);
    }

    pub fn role(&self, name: &str) -> Option<Role> {
        self.known_roles.answer(name, || {
            let plain = plain(name);
            self.roles.get(&plain).copied().or_else(|| self.role_by_ending(&plain)).or_else(|| self.role_by_words(name))
        })
    }

    /// Remembers what a name means within a history, where more names have a role than in a log line.
    pub fn role_in_a_part(&self, name: &str, work_out: impl FnOnce() -> Option<Role>) -> Option<Role> {
        self.known_roles_in_parts.answer(name, work_out)
    }

    /// Whether the name is listed, and not merely spelled like a reference or a key.
    pub fn lists(&self, name: &str) -> bool {
        self.roles.contains_key(&plain(name))
    }

    fn role_by_ending(&self, plain: &str) -> Option<Role> {
        let ends = |endings: &[&str]| endings.iter().any(|ending| plain.ends_with(ending));
        if plain.contains("idem") || plain.contains("dedup") {
            let about_the_key =
                ends(&["hint", "ttl", "window", "enabled", "status", "expiry", "expiresat", "supported"]);
            Some(match () {
                () if ends(&["replay", "replayed", "hit", "ed"]) => Role::Replayed,
                () if about_the_key || plain == "idempotent" => Role::Ambient,
                () => Role::Key,
            })
        } else if ends(&["ref", "reference", "referenceid"]) {
            (!self.is(plain, NamePart::NotRef) && !ends(&["preference", "preferenceid"])).then_some(Role::OurRef)
        } else if plain.contains("timeout")
            || plain.contains("backoff")
            || plain.starts_with("max") && ends(&["tries", "attempts"])
        {
            Some(Role::Ambient)
        } else {
            None
        }
    }

    /// `upstream_path`, `lambda_request_id`, `runtime_ms`.
    fn role_by_words(&self, name: &str) -> Option<Role> {
        use Role::*;
        let words = words(name);
        let (last, others) = words.split_last().filter(|(_, others)| !others.is_empty())?;
        let listed = |from: usize| self.roles.get(&words[from..].concat()).copied();
        let qualified = words.iter().take_while(|word| self.is(word, NamePart::Qualifier)).count();
        let is_strong = |role: &Role| {
            matches!(
                role,
                Method
                    | Url
                    | Status
                    | Arguments
                    | Result
                    | Payload
                    | Error
                    | Attempt
                    | Retries
                    | Millis
                    | Seconds
                    | CallId
                    | RetryAfter
            )
        };
        let unit = match &**last {
            "ms" | "millis" => Some(Millis),
            "s" | "sec" | "secs" | "seconds" => Some(Seconds),
            _ => None,
        };
        let is_wait = others.iter().any(|word| self.is(word, NamePart::Wait));
        let by_qualifier = (1..=qualified.min(others.len())).find_map(listed).filter(is_strong);
        // `x-stainless-retry-count` is one, and `max_retry_count` is not.
        let is_a_limit = || words[..words.len() - 2].iter().any(|word| self.is(word, NamePart::Wait));
        by_qualifier
            .or(listed(words.len() - 2).filter(|&role| role == CallId || (role == Retries && !is_a_limit())))
            .or(unit.map(|unit| if is_wait { Ambient } else { unit }))
    }

    /// Makes a field our reference, above any other on its line.
    pub fn add_reference_field(&mut self, name: &str) {
        self.add_field(name, Role::OurRef);
        self.names.entry(NamePart::Ours).or_default().insert(plain(name));
    }

    /// The hop that a file, a heading or a service is named after. The last word that says so decides.
    pub fn hop_named(&self, name: &str) -> Option<Hop> {
        let parts =
            [(NamePart::Client, Hop::Client), (NamePart::Server, Hop::Server), (NamePart::Supplier, Hop::Supplier)];
        let hops =
            each_word(name).flat_map(|word| parts.iter().find(|(part, _)| self.is(&word, *part)).map(|&(_, hop)| hop));
        hops.last().or(self.has(name, NamePart::WeakServer).then_some(Hop::Server))
    }

    pub fn is(&self, word: &str, part: NamePart) -> bool {
        self.names.get(&part).is_some_and(|names| names.contains(word))
    }

    /// Whether any word of the name is such a part.
    pub fn has(&self, name: &str, part: NamePart) -> bool {
        each_word(name).any(|word| self.is(&word, part))
    }

    /// All that are listed as such a part, to look for within a word.
    pub fn stems(&self, part: NamePart) -> impl Iterator<Item = &str> {
        self.names.get(&part).into_iter().flatten().map(String::as_str)
    }

    /// Whether its only verb, standing where a verb stands, is a plain read verb. In `get_order`, "order" is a noun.
    pub fn reads_by_name(&self, tool: &str) -> bool {
        let words = words(tool);
        let Some(read_at) = words.iter().position(|word| self.is(word, NamePart::ReadVerb)) else { return false };
        let is_another_verb = |(at, word): (usize, &Cow<'_, str>)| {
            let joined = at > 0 && matches!(&*words[at - 1], "and" | "or" | "then");
            let leads = at == 0 && words.len() > 2 && read_at > 1;
            // After a leading read verb, a word that can be a noun is one: `get_pay_run`, `list_top_offers`.
            let may_be_noun = read_at == 0 || (at > read_at && at + 1 < words.len());
            let is_verb = self.is(word, NamePart::WriteVerb)
                && (joined || leads || (!self.is_record(word) && (!may_be_noun || self.is(word, NamePart::OnlyVerb))));
            is_verb || (joined && at > read_at && !self.is(word, NamePart::ReadVerb) && !self.is_record(word))
        };
        // A `mailing_list` is a thing, though `billing.list` is not, and to list one item for sale is to offer it.
        let is_noun = words[..read_at].last().is_some_and(|before| {
            is_one_of(before, &["a", "the"])
                || (before.ends_with("ing")
                    && words[read_at] == "list"
                    && !self.is_record(before)
                    && !tool.contains(".list"))
        });
        let offers_one = matches!(&words[read_at..], [verb, .., object, place, _]
            if verb == "list" && ["for", "on"].contains(&&**place) && singular(object) == *object);
        // In `search_index_rebuild` the verb comes last. `get` and `find` are never nouns.
        let ends_in_a_verb = words[read_at + 1..].last().is_some_and(|last| {
            let is_verb =
                self.is(last, NamePart::WriteVerb) && !self.is(last, NamePart::CommonNoun) && !self.is_record(last);
            let is_built_as_one = (last.len() > 6 && last.ends_with("ize"))
                || last
                    .strip_prefix("re")
                    .is_some_and(|rest| self.is(rest, NamePart::WriteVerb) && !self.is(last, NamePart::CommonNoun));
            (is_verb || is_built_as_one) && is_one_of(&words[read_at], &["search", "list", "lookup", "read", "fetch"])
        });
        !is_noun && !ends_in_a_verb && !offers_one && !words.iter().enumerate().any(is_another_verb)
    }

    pub fn pays(&self, tool: &str) -> bool {
        self.makes(tool, "payment") == Some(true)
    }

    /// It is the state of a record that never took effect: `declined`.
    pub fn is_a_failed_state(&self, word: &str) -> bool {
        self.state(word).standing == Standing::NeverTookEffect
    }

    /// Its verb changes or removes a record. In `create_change_request` that word is none; in `issue_update` it is.
    pub fn changes_by_name(&self, tool: &str) -> bool {
        let makes = |word: &str| self.is(word, NamePart::MakingVerb) && !self.is_record(word);
        each_word(tool).take_while(|word| !makes(word)).any(|word| self.is(&word, NamePart::ChangingVerb))
    }

    /// Its verb makes the record that it names: `create_order`, and not `refund_order`.
    pub fn makes_by_name(&self, tool: &str) -> bool {
        // The service may come first, as in `shop_create_order`.
        let verbs = [NamePart::ReadVerb, NamePart::WriteVerb, NamePart::MakingVerb];
        let verb = each_word(tool).take(2).find(|word| verbs.iter().any(|&part| self.is(word, part)));
        verb.is_some_and(|verb| self.is(&verb, NamePart::MakingVerb)) && !self.changes_by_name(tool)
    }

    /// What a record's state means. A word that is not listed is not known, and never passes for one that stands.
    pub fn state(&self, word: &str) -> State {
        State { word: word.to_owned(), standing: self.states.get(&plain(word)).copied().unwrap_or(Standing::NotKnown) }
    }

    pub fn is_state(&self, word: &str) -> bool {
        self.states.contains_key(&plain(word))
    }

    pub fn is_record(&self, word: &str) -> bool {
        self.records.contains_key(&*singular(word))
    }

    /// Whether a tool makes the kind of record that `noun` names; `None` when the words do not say.
    pub fn makes(&self, tool: &str, noun: &str) -> Option<bool> {
        let (of_tool, of_noun) = (self.kinds(tool), self.kinds(noun));
        let is_in_tool = |noun: Cow<'_, str>| each_word(tool).any(|word| singular(&word) == singular(&noun));
        let same_word = each_word(noun).last().is_some_and(is_in_tool);
        if same_word || of_tool.iter().any(|kind| of_noun.contains(kind)) {
            Some(true)
        } else {
            (!of_tool.is_empty() && !of_noun.is_empty()).then_some(false)
        }
    }

    fn kinds(&self, name: &str) -> Vec<&String> {
        each_word(name).filter_map(|word| self.records.get(&*singular(&word))).flatten().collect()
    }

    /// The phrases in `text`. The longest phrase at each word wins, and uses up its words.
    pub fn senses(&self, text: &str) -> Senses {
        self.known_senses.answer(text, || self.find_senses(text))
    }

    fn find_senses(&self, text: &str) -> Senses {
        let words = words(text);
        let mut found: Vec<(Sense, usize)> = Vec::new();
        let mut at = 0;
        while at < words.len() {
            let Some((length, sense)) = self.phrase_at(&words[at..]) else {
                at += 1;
                continue;
            };
            let sense = match found.last().filter(|&&(_, last_at)| at - last_at <= 3) {
                Some((Sense::Not, _)) => sense.denied(),
                // "Created, and will be delivered" is a success all the same.
                Some((Sense::Future, _)) if matches!(sense, Sense::Succeeded | Sense::Created) => Sense::Future,
                _ => sense,
            };
            found.push((sense, at));
            at += length;
        }
        Senses(found)
    }

    /// The longest phrase that the words start with: its length and its sense.
    fn phrase_at(&self, words: &[Cow<'_, str>]) -> Option<(usize, Sense)> {
        let starts_here = |phrase: &[String]| words.get(..phrase.len()).is_some_and(|here| here == phrase);
        let (phrase, sense) = self.phrases.get(&*words[0])?.iter().find(|(phrase, _)| starts_here(phrase))?;
        Some((phrase.len(), *sense))
    }

    /// The words of `text` that are neither fillers nor part of a phrase whose sense is expected.
    pub fn other_words(&self, text: &str, is_expected: impl Fn(Sense) -> bool) -> Vec<String> {
        let (words, mut others, mut at) = (words(text), Vec::new(), 0);
        while let Some(word) = words.get(at) {
            let expected = self.phrase_at(&words[at..]).filter(|&(_, sense)| is_expected(sense));
            if expected.is_none() && word.contains(char::is_alphabetic) && !self.is(word, NamePart::Filler) {
                others.push(word.to_string());
            }
            at += expected.map_or(1, |(length, _)| length);
        }
        others
    }

    /// Whether a word is one that tools are named with: a verb that writes, or a kind of record.
    pub fn names_work(&self, word: &str) -> bool {
        self.is(word, NamePart::WriteVerb) || self.is_record(word)
    }
}

impl Sense {
    /// The sense after "not" or "no".
    fn denied(self) -> Self {
        match self {
            Self::Succeeded | Self::Finished | Self::Created | Self::Sent | Self::Received | Self::Forwarded => {
                Self::Failed
            }
            Self::Retrying | Self::Retried | Self::Replayed | Self::Partial | Self::Conflict => Self::Neutral,
            other => other,
        }
    }
}

/// The senses of a text, each with the number of the word at which it starts.
#[derive(Clone, Debug, Default)]
pub struct Senses(Vec<(Sense, usize)>);

impl Senses {
    pub fn has(&self, sense: Sense) -> bool {
        self.first(&[sense]).is_some()
    }

    pub fn any(&self, senses: &[Sense]) -> bool {
        self.first(senses).is_some()
    }

    pub fn first(&self, senses: &[Sense]) -> Option<usize> {
        self.0.iter().find(|(sense, _)| senses.contains(sense)).map(|&(_, at)| at)
    }

    pub fn last(&self, senses: &[Sense]) -> Option<usize> {
        self.0.iter().rfind(|(sense, _)| senses.contains(sense)).map(|&(_, at)| at)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Where each of these senses starts.
    pub fn places(&self, senses: &[Sense]) -> impl Iterator<Item = usize> {
        self.0.iter().filter(|(sense, _)| senses.contains(sense)).map(|&(_, at)| at)
    }

    pub fn first_failure(&self) -> Option<usize> {
        self.0.iter().find(|(sense, _)| sense.is_failure()).map(|&(_, at)| at)
    }

    /// Those within the first `count` words.
    pub fn within(&self, count: usize) -> Self {
        Self(self.0.iter().copied().filter(|&(_, at)| at < count).collect())
    }

    pub fn without(&self, unwanted: Sense) -> Self {
        Self(self.0.iter().copied().filter(|&(sense, _)| sense != unwanted).collect())
    }
}
