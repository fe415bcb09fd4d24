//! Finds the lines that say something of a record which is not understood, such as "the depot took PU-7 off the round".
//! Any of them may take the record back, so one that only one of two duplicates gets keeps a verdict from advising a reversal.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::wording::Wording;
use crate::base::text::each_word;
use crate::model::event::{Event, Outcome, What};
use crate::model::limits::NEIGHBOURS;
use crate::model::place::FileId;
use crate::parse::facts::record::flatten;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::names::{looks_like_id, tokens};
use crate::parse::vocabulary::{NamePart, Role, Sense, Senses, Vocabulary};

/// For each id, the log of each line that remarks on it.
#[derive(Default)]
pub struct Remarks(HashMap<String, Vec<FileId>>);

/// Those that may be a record's, on a line that tells of no try. `senses` are those of its prose.
pub fn ids(text: &str, line: &Line, senses: &Senses, vocabulary: &Vocabulary) -> Vec<String> {
    if senses.any(&[Sense::Unrelated, Sense::Startup, Sense::Progress])
        || vocabulary.has(&line.prose, NamePart::Equipment)
    {
        return vec![];
    }
    let is_spelled_so = |word: &&str| looks_like_id(word) && word.contains(|it: char| it.is_uppercase() || it == '_');
    let markup = text.find('<').map(|at| &text[at..]).filter(|rest| rest.contains("</"));
    let mut ids = Vec::from_iter(tokens(markup.unwrap_or(&line.prose)).filter(is_spelled_so).map(str::to_owned));
    let mut fields = Vec::new();
    for field in line.fields.iter().filter(|it| matches!(it.role, None | Some(Role::Payload))) {
        flatten(&field.name, &field.value, &mut fields);
    }
    let names_a_record = |name: &str| {
        let last = name.rsplit('.').next().unwrap_or(name);
        let is_its_subject = |word: &str| each_word(&line.prose).next().is_some_and(|first| first == word);
        each_word(last).any(|word| vocabulary.is_record(&word) || word == "reference" || is_its_subject(&word))
    };
    let named = fields.into_iter().filter_map(|(name, id)| id.filter(|id| looks_like_id(id) && names_a_record(&name)));
    ids.extend(named);
    let is_understood = || {
        let wording = Wording { vocabulary, tool: None, echoes: &[] };
        line.value(Role::Payload).is_none() && markup.is_none() && wording.is_plain(&line.prose)
    };
    if ids.is_empty() || is_understood() {
        return vec![];
    }
    markup.map(|markup| by_element(markup, &ids)).unwrap_or(ids)
}

/// Markup gives each record an element of its own. Two ids come out equally often only if their elements say the same.
fn by_element(markup: &str, ids: &[String]) -> Vec<String> {
    let ids = &ids[..ids.len().min(NEIGHBOURS)];
    let said_of = |id: &String| {
        let rest = markup.split_once(id.as_str())?.1;
        let end = ids.iter().filter_map(|other| rest.find(other.as_str())).min().unwrap_or(rest.len());
        let texts = rest[..end].split('>').skip(1).filter_map(|part| part.split('<').next());
        Some(Vec::from_iter(texts.flat_map(each_word)))
    };
    let mut wordings = IndexSet::new();
    ids.iter().flat_map(|id| vec![id.clone(); 1 + wordings.insert_full(said_of(id)).0]).collect()
}

impl Remarks {
    pub fn add(&mut self, file: FileId, ids: Vec<String>) {
        ids.into_iter().for_each(|id| self.0.entry(id).or_default().push(file));
    }

    /// A program that was given a receipt goes on to speak of it, and not of a twin that it never heard of.
    pub fn count(&self, events: &mut [Event]) {
        let returned = events.iter().filter(|event| event.what == What::CallEnded(Outcome::Succeeded));
        let held: HashSet<(&String, FileId)> = returned
            .filter_map(|event| Some((self.0.get_key_value(event.facts.receipt()?)?.0, event.line.place.file)))
            .collect();
        for Event { facts, .. } in events {
            let Some((id, files)) = facts.receipt().and_then(|receipt| self.0.get_key_value(receipt)) else { continue };
            let count = files.iter().filter(|&&file| !held.contains(&(id, file))).count();
            facts.remarks = count.try_into().unwrap_or(u8::MAX);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::example;

    fn reversed(agent: &str, supplier: &str) -> Vec<String> {
        let logs = format!(
            "agent.log
            00:00.0 calling tool create_order our_ref=REQ-7
            00:30.0 tool create_order timed out our_ref=REQ-7
            00:40.0 calling tool create_order our_ref=REQ-7
            00:41.0 tool create_order succeeded our_ref=REQ-7 order_id=PO-7712
            {agent}
            supplier.log
            00:31.0 order created order_id=PO-7711 our_ref=REQ-7
            00:40.5 order created order_id=PO-7712 our_ref=REQ-7
            {supplier}"
        );
        example::action(&logs, "").reverse
    }

    #[test]
    fn a_record_that_is_singled_out_in_unknown_words_is_not_reversed_and_nor_is_its_twin() {
        for id in ["PO-7711", "PO-7712"] {
            assert!(reversed("", &format!("09:00.0 the depot took {id} off the round")).is_empty(), "{id}");
        }
    }

    #[test]
    fn one_line_of_markup_singles_a_record_out_if_its_elements_differ() {
        let listed = |second: &str| {
            let item = |id: &str, remark: &str| format!(r#"<Order><Id No="{id}"/><Text>{remark}</Text></Order>"#);
            reversed(
                "",
                &format!("09:00.0 depot <List>{}{}</List>", item("PO-7711", "AT THE DOCK"), item("PO-7712", second)),
            )
        };
        assert_eq!(listed("AT THE DOCK"), ["PO-7711"]);
        assert!(listed("OFF THE ROUND").is_empty());
    }

    #[test]
    fn what_is_said_of_both_or_by_the_holder_changes_nothing() {
        assert_eq!(reversed("", "09:00.0 PO-7711 went to the dock\n09:01.0 PO-7712 went to the dock"), ["PO-7711"]);
        assert_eq!(reversed("00:45.0 told the buyer about PO-7712", ""), ["PO-7711"]);
    }
}
