//! A result or an error may repeat an argument, and an argument's words say nothing of the outcome. Lines that do so go
//! in, and come out read again without those words.

use foldhash::{HashMap, HashMapExt};

use crate::model::event::{Facts, What};
use crate::model::place::FileId;
use crate::parse::layouts::parsers::Parsers;
use crate::parse::parsed_record::ParsedRecord;
use crate::parse::syntax::tool_names::Known;

/// What ties an end to its start. All but a link hold within one file.
#[derive(PartialEq, Eq, Hash)]
enum Tie {
    Link(String),
    RpcId(FileId, String),
    Tool(FileId, String),
    File(FileId),
}

/// Strongest first.
fn ties(file: FileId, facts: &Facts) -> impl Iterator<Item = Tie> {
    let links = facts.links().map(|link| Tie::Link(link.to_owned()));
    let rpc_id = facts.rpc_id.clone().map(|id| Tie::RpcId(file, id));
    links.chain(rpc_id).chain(facts.tool.clone().map(|tool| Tie::Tool(file, tool))).chain([Tie::File(file)])
}

pub fn apply(kept: &mut [ParsedRecord], known: &Known, parsers: &Parsers) {
    if kept.iter().all(|parsed| parsed.echoes.is_empty()) {
        return;
    }
    // Links hold across files, whichever comes first.
    let mut starts: HashMap<Tie, usize> = HashMap::new();
    for (at, parsed) in kept.iter().enumerate().filter(|(_, parsed)| !parsed.echoes.is_empty()) {
        let links = parsed.statements().iter().flat_map(|statement| statement.facts.links());
        starts.extend(links.map(|link| (Tie::Link(link.to_owned()), at)));
    }
    for at in 0..kept.len() {
        let parsed = &kept[at];
        let Some(first) = parsed.statements().first() else { continue };
        let mut ties = ties(parsed.file(), &first.facts).collect::<Vec<_>>().into_iter();
        if first.what == What::CallSent {
            starts.extend(
                ties.filter(|tie| !matches!(tie, Tie::Link(_)) || !parsed.echoes.is_empty()).map(|tie| (tie, at)),
            );
        } else if let Some(&start) = ties.find_map(|tie| starts.get(&tie)) {
            // A line may escape the quotes within an argument.
            let is_repeated = |echo: &&String| echo.split(['"', '\'', '\n']).all(|part| parsed.text().contains(part));
            let repeated: Vec<String> = kept[start].echoes.iter().filter(is_repeated).cloned().collect();
            if !repeated.is_empty() {
                kept[at].read_with_echoes(repeated, parsers, known);
            }
        }
    }
}
