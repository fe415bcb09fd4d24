//! All actions go in; the point at which each tool's responses changed shape comes out.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::kind::Kinds;
use crate::correlate::{Action, Forest, NodeId, Time};
use crate::model::event::{Cause, NUMERAL};
use crate::model::place::Place;

type PathTypes = BTreeMap<String, &'static str>;

#[derive(Debug)]
pub struct Change {
    pub tool: String,
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// The path, its old type and its new one.
    pub retyped: Vec<(String, &'static str, &'static str)>,
    pub first_seen: Option<Time>,
    /// The last response in the old shape, and the first in the new.
    pub lines: [Place; 2],
}

struct Response<'f> {
    root: NodeId,
    node: NodeId,
    shape: &'f PathTypes,
}

/// The calls that got a broken shape, and the tools whose shape only grew.
pub fn find(forest: &Forest<'_>, actions: &[Action]) -> (HashMap<NodeId, Arc<Change>>, Vec<Arc<Change>>) {
    let mut by_tool: BTreeMap<&str, Vec<Response<'_>>> = BTreeMap::new();
    for (tool, &root) in actions
        .iter()
        .filter_map(|action| Some((action.facts.tool.as_deref()?, &action.roots)))
        .flat_map(|(tool, roots)| roots.iter().map(move |root| (tool, root)))
    {
        let shaped = forest
            .tree(root)
            .into_iter()
            .filter_map(|node| Some((node, &forest[node].facts.body.as_ref().filter(|body| !body.empty)?.shape)));
        by_tool.entry(tool).or_default().extend(
            { shaped }.find(|(_, shape)| !shape.is_empty()).map(|(node, shape)| Response { root, node, shape }),
        );
    }
    let (mut drifted, mut grown) = (HashMap::default(), Vec::new());
    for (tool, mut responses) in by_tool {
        responses.sort_by_key(|response| (forest[response.node].last().moment(), forest[response.node].last().order));
        let Some((at, change)) = change_point(tool, &responses, forest) else { continue };
        let change = Arc::new(change);
        match change.removed.is_empty() && change.retyped.is_empty() {
            true => grown.push(change),
            false => drifted.extend(responses[at..].iter().map(|response| (response.root, Arc::clone(&change)))),
        }
    }
    (drifted, grown)
}

/// A field that merely comes and goes is optional. A change counts only if every later response has it.
fn change_point(tool: &str, responses: &[Response<'_>], forest: &Forest<'_>) -> Option<(usize, Change)> {
    let (mut always, mut ever) = (responses.first()?.shape.clone(), responses[0].shape.clone());
    let mut growth = None;
    for (at, response) in
        responses.iter().enumerate().skip(1).filter(|&(at, response)| response.shape != responses[at - 1].shape)
    {
        let all_later = |test: &dyn Fn(&PathTypes) -> bool| responses[at..].iter().all(|later| test(later.shape));
        let outermost = |paths: Vec<&String>| {
            let is_inner = |path: &String| paths.iter().any(|outer| is_under(path, outer));
            paths.iter().filter(|path| !is_inner(path)).map(|&path| path.clone()).collect::<Vec<_>>()
        };
        let retyped = always.iter().filter_map(|(path, &was)| {
            let now = *response
                .shape
                .get(path)
                .filter(|&&now| !may_be_one_type(now, was) && ![now, was].contains(&"null"))?;
            all_later(&|shape| shape.get(path) != Some(&was)).then(|| (path.clone(), was, now))
        });
        let node = &forest[response.node];
        let change = Change {
            tool: tool.to_owned(),
            removed: outermost(
                always
                    .keys()
                    .filter(|path| always[*path] != "null" && all_later(&|shape| lacks(shape, path)))
                    .collect(),
            ),
            added: outermost(response.shape.keys().filter(|path| lacks(&ever, path)).collect()),
            retyped: retyped.collect(),
            first_seen: node.last().time,
            lines: [forest[responses[at - 1].node].last().event.line.place, node.last().event.line.place],
        };
        let broke_a_caller =
            forest[response.root].cause().is_some_and(|cause| cause == Cause::BadReply || cause.is_vague());
        let is_removal = !change.removed.is_empty() && (at >= 2 || broke_a_caller || !change.added.is_empty());
        if is_removal || !change.retyped.is_empty() {
            return Some((at, change));
        } else if change.removed.is_empty()
            && !change.added.is_empty()
            && at >= 2
            && all_later(&|shape| shape.contains_key(&change.added[0]))
        {
            growth.get_or_insert((at, change));
        }
        always.retain(|path, kind| {
            response.shape.get(path).map_or(!lacks(response.shape, path), |now| may_be_one_type(now, kind))
        });
        ever.extend(response.shape.clone());
    }
    growth
}

fn may_be_one_type(one: &str, other: &str) -> bool {
    let are_within = |types: [&str; 2]| types.contains(&one) && types.contains(&other);
    one == other || [["array", "empty array"], [NUMERAL, "number"], [NUMERAL, "string"]].into_iter().any(are_within)
}

fn is_under(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', '[', '/']))
}

/// An empty list or a null says nothing about the paths under it.
fn lacks(shape: &PathTypes, path: &str) -> bool {
    let is_hollow = |(outer, kind): (&String, &&str)| {
        is_under(path, outer)
            && matches!(*kind, "empty array" | "null")
            && !shape.keys().any(|inner| is_under(inner, outer))
    };
    !shape.contains_key(path) && !shape.iter().any(is_hollow)
}

/// Repeats of a read that keeps getting the new shape are one action, though none of them raised an error.
pub fn gather(actions: Vec<Action>, drifted: &HashMap<NodeId, Arc<Change>>, kinds: &Kinds<'_>) -> Vec<Action> {
    let mut gathered: Vec<Action> = Vec::new();
    let mut latest: HashMap<Option<String>, usize> = HashMap::default();
    for action in actions {
        if drifted.contains_key(&action.roots[0])
            && action.facts.tool.as_deref().is_some_and(|tool| kinds.is_presumed_read(tool))
        {
            if let Some(&at) =
                latest.get(&action.facts.tool).filter(|&&at| gathered[at].facts.fits_intent(&action.facts))
            {
                gathered[at].absorb(&action);
                continue;
            }
            latest.insert(action.facts.tool.clone(), gathered.len());
        }
        gathered.push(action);
    }
    gathered
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Class;
    use crate::testing::example;

    #[test]
    fn a_lost_or_retyped_path_is_a_failure_and_an_added_one_is_not() {
        let usual = r#"{"sku":"A-1","stock":40}"#;
        for (last, class) in [
            (r#"{"sku":"A-1"}"#, Some(Class::Unrecoverable)),
            (r#"{"sku":"A-1","stock":"40"}"#, Some(Class::Unrecoverable)),
            (r#"{"sku":"A-1","stock":40,"bin":7}"#, None),
            (r#"{"sku":"A-1","stock":19.90}"#, None),
        ] {
            let mut logs = "agent.log\n".to_owned();
            for (minute, result) in [usual, usual, last].iter().enumerate() {
                logs += &format!("0{minute}:00.0 calling tool get_stock call_id=c81f{minute}\n");
                logs += &format!("0{minute}:01.0 tool get_stock succeeded call_id=c81f{minute} result={result}\n");
            }
            assert_eq!(example::actions(&logs, "")[0].class, class, "{last}");
        }
    }
}
