//! A line goes in; the tool that it names comes out.

use crate::base::text::{each_word, is_one_of, words};
use crate::model::event::Basis;
use crate::parse::syntax::line::Line;
use crate::parse::syntax::names::is_compound;
use crate::parse::syntax::severity::Severity;
use crate::parse::syntax::token::{is_url, trimmed};
use crate::parse::syntax::tool_names::{
    Known, Mention, has_verb, in_prose, is_a_free_word, is_event, is_in_parts, is_verb_or_record, unqualified,
};
use crate::parse::syntax::value::{CUT, scalar};
use crate::parse::vocabulary::{NamePart, Role, Sense, Vocabulary};

pub fn find(line: &Line, vocabulary: &Vocabulary, known: &Known) -> Option<Mention> {
    let field = |name: &str, certain| Mention { in_prose: false, ..Mention::spoken(unqualified(name), certain) };
    let is_whole_name = |name: &str| !name.contains(' ') && !name.ends_with(CUT) && name != "true" && name != "false";
    // Beside a field that says "tool", an activity's or a function's name is only that of the code which ran.
    let named = line.all(Role::Tool).filter_map(|it| Some((it, scalar(&it.value).filter(|it| is_whole_name(it))?)));
    if let Some((_, name)) = named.min_by_key(|(field, _)| !each_word(&field.name).any(|word| word == "tool")) {
        return Some(Mention { basis: Basis::Exact, ..field(&name, true) });
    }
    // In an audit trail, `action` is what the actor did to the resource.
    let has_part = |part: &str| line.structures.last().is_some_and(|entry| entry[part].is_object());
    if has_part("actor") && (has_part("resource") || has_part("target")) && line.value(Role::Arguments).is_none() {
        return None;
    }
    let speaks_of_a_call = || vocabulary.senses(&line.prose).has(Sense::Call) || line.value(Role::Arguments).is_some();
    // Beside a level, `name` is more often the logger's, so it comes last.
    let (plain, others): (Vec<_>, Vec<_>) = line.all(Role::MaybeTool).partition(|field| field.name == "name");
    let names_logger = line.has_logger_in_name();
    let named = others.into_iter().chain(plain.into_iter().filter(|_| !names_logger)).find_map(|held| {
        let name = scalar(&held.value)?;
        let joined =
            if held.name == "name" && line.level != Severity::Unstated { name.clone() } else { name.replace('.', "_") };
        let certain = known.contains(&name) || (has_a_tools_form(&joined, vocabulary) && speaks_of_a_call());
        let is_program = words(&name).last().is_some_and(|last| vocabulary.is(last, NamePart::NotTool));
        // `billing.issue_refund`
        let is_in_a_group =
            held.name != "name" && is_in_parts(&name, vocabulary) && has_verb(last_part(&name), vocabulary);
        (certain && !is_program || is_in_a_group || has_verb(&joined, vocabulary)).then(|| field(&name, certain))
    });
    let unlabelled = line
        .fields
        .iter()
        .filter(|field| matches!(field.role, None | Some(Role::Method)))
        .filter_map(|field| field.value.as_str());
    let in_label = line.logger.split([' ', '.', ':', '/']).find(|name| known.contains(*name) && is_compound(name));
    let named =
        named.or_else(|| Some(field({ unlabelled }.find(|name| known.contains(*name) && is_compound(name))?, true)));
    // "tool call started", with the tool in a field of the team's own naming.
    let is_the_only_name = || {
        let values = line.fields.iter().filter(|field| field.role.is_none()).filter_map(|field| field.value.as_str());
        let mut names = values.filter(|name| name.contains('_') && is_compound(name) && !is_event(name, vocabulary));
        let says_so = line.prose.starts_with("tool call ") && vocabulary.senses(&line.prose).any(&Sense::STARTS);
        names.next().filter(|_| says_so && names.next().is_none()).map(|name| field(name, true))
    };
    let named = named.or_else(is_the_only_name);
    // `schedule_service(plate=...)`
    let opens_with_making =
        |name: &str| name.split_once('_').is_some_and(|(verb, _)| vocabulary.is(verb, NamePart::MakingVerb));
    let takes_arguments = |name: &&String| {
        is_compound(name)
            && !is_event(name, vocabulary)
            && vocabulary.role(name).is_none()
            && (!vocabulary.has(name, NamePart::NotTool) || opens_with_making(name))
            && words(name).last().is_none_or(|last| vocabulary.role(last) != Some(Role::Arguments))
    };
    let applied =
        line.applied.iter().find(takes_arguments).map(|name| Mention::spoken(unqualified(name), known.contains(name)));
    let spoken =
        in_prose(&line.prose, vocabulary, known).or(applied).or(in_label.map(|name| Mention::spoken(name, true)));
    let spoken = spoken.or_else(|| in_error(line, vocabulary).filter(|_| named.is_none()));
    match (named, spoken) {
        (Some(named), Some(spoken)) if spoken.certain && !named.certain => Some(spoken),
        // In "tool register_van name=blue_one", the field is an argument.
        (Some(named), Some(spoken)) if spoken.basis == Basis::Stated && !known.contains(&named.name) => Some(spoken),
        (named, spoken) => named.or(spoken),
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn has_a_tools_form(name: &str, vocabulary: &Vocabulary) -> bool {
    if is_compound(name) { !is_event(name, vocabulary) } else { is_verb_or_record(name, vocabulary) }
}

/// "Error calling tool refund: ...", in a field or in a result that is flagged as an error.
fn in_error(line: &Line, vocabulary: &Vocabulary) -> Option<Mention> {
    let flagged = line.all(Role::Result).filter(|result| result.value["isError"] == true);
    let told = line.all(Role::Error).filter_map(|error| scalar(error.value.get("message").unwrap_or(&error.value)));
    let mut errors = told.chain(flagged.filter_map(|result| scalar(&result.value["content"][0]["text"])));
    errors.find_map(|error| in_prose(&error, vocabulary, &Known::default()).filter(|tool| tool.basis == Basis::Stated))
}

/// A name at the head of a line that has the form of a tool's, though no word in it says so.
pub fn candidate(line: &Line, vocabulary: &Vocabulary) -> Option<String> {
    let has_the_form = |name: &str| {
        let is_spelled_so =
            name.contains('_') || (name.starts_with(char::is_lowercase) && name.contains(char::is_uppercase));
        let is_plumbing = || {
            [NamePart::NotTool, NamePart::Qualifier, NamePart::Client, NamePart::Server, NamePart::Supplier]
                .iter()
                .any(|&part| vocabulary.has(name, part))
        };
        is_spelled_so
            && is_compound(name)
            && !name.starts_with('_')
            && !is_event(name, vocabulary)
            && vocabulary.role(name).is_none()
            && !is_plumbing()
            && !vocabulary.senses(name).has(Sense::Unrelated)
    };
    let in_fields = line
        .fields
        .iter()
        .filter(|field| matches!(field.role, Some(Role::MaybeTool | Role::Method)))
        .filter_map(|field| field.value.as_str());
    let unlabelled = line
        .fields
        .iter()
        .filter(|field| field.role.is_none())
        .filter_map(|field| field.value.as_str())
        .filter(|name| has_verb(name, vocabulary));
    let heads = line.prose.split_whitespace().take(4).chain(line.logger.split_whitespace().next_back()).map(trimmed);
    let by_form = in_fields.chain(heads).chain(unlabelled).find(|name| has_the_form(name));
    by_form.or_else(|| called_with_a_reference(line, vocabulary)).map(str::to_owned)
}

/// Beside our reference and no request, less is asked of the name: `calling order`, `CALL | billing.charge`.
fn called_with_a_reference<'l>(line: &'l Line, vocabulary: &Vocabulary) -> Option<&'l str> {
    let is_of_a_request = || line.value(Role::Url).is_some() || line.prose.split(' ').any(is_url);
    line.value(Role::OurRef).filter(|_| !is_of_a_request())?;
    let tokens: Vec<&str> =
        line.prose.split_whitespace().map(trimmed).filter(|word| !word.is_empty()).take(8).collect();
    let is_the_name = |pair: &&[&str]| {
        let is_called = is_one_of(pair[0], &["calling", "invoking", "call"]);
        let is_kebab = pair[1].contains('-')
            && is_compound(pair[1])
            && pair[1].split('-').all(|it| is_a_free_word(it, vocabulary));
        is_in_parts(pair[1], vocabulary) || is_kebab || (is_called && is_verb_or_record(pair[1], vocabulary))
    };
    // A program's name stands first, so the last is taken.
    tokens.windows(2).rfind(is_the_name).map(|pair| pair[1])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::parse::vocabulary::tests::embedded;

    fn tool_of(text: &str) -> Option<String> {
        find(&Line::read(text, embedded()), embedded(), &Known::default()).map(|tool| tool.name)
    }

    #[test]
    fn a_service_or_a_group_may_stand_before_the_verb() {
        assert_eq!(tool_of("MCP tool call: depot_dispatch_courier").as_deref(), Some("depot_dispatch_courier"));
        assert_eq!(tool_of("msg=outbound fn=depot.book_van day=4").as_deref(), Some("depot.book_van"));
    }

    #[test]
    fn a_word_before_the_colon_is_not_the_tool_after_it() {
        for heading in ["request", "trigger", "order", "dispatch"] {
            assert_eq!(tool_of(&format!("MCP tool {heading}: book_van")).as_deref(), Some("book_van"), "{heading}");
        }
        assert_eq!(tool_of("Tool refund: insufficient_funds").as_deref(), Some("refund"));
    }
}
