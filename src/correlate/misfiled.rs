//! A line may be put in a tree by time alone, though it names another action's reference. That action must allow for it.

use foldhash::HashMap;

use super::{Action, Forest, Level};

pub fn cast_doubt(actions: &mut [Action], forest: &Forest<'_>) {
    let mut misfiled: HashMap<&str, usize> = HashMap::default();
    for action in &*actions {
        for id in action.roots.iter().flat_map(|&root| forest.tree(root)) {
            let node = &forest[id];
            let writes = node.level == Level::Record || node.facts.writes() == Some(true);
            if writes && !node.did_not_run() && node.facts.references_differ(&action.facts) {
                misfiled.extend(node.facts.reference().map(|reference| (reference, id)));
            }
        }
    }
    for action in actions.iter_mut().filter(|_| !misfiled.is_empty()) {
        let Some(&id) = action.facts.reference().and_then(|reference| misfiled.get(reference)) else { continue };
        let mut own = action.roots.iter().flat_map(|&root| forest.nodes(root));
        if !own.any(|node| node.facts.shares_receipt(&forest[id].facts)) {
            action.doubts.push(id);
        }
    }
}
