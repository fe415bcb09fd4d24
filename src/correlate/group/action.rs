//! One intended thing, as the trees of its attempts.

use foldhash::HashMap;

use crate::base::id::id_type;
use crate::correlate::tree::{Forest, Node, NodeId};
use crate::model::event::{Facts, Named};
use crate::model::limits::NEIGHBOURS;

id_type! {
    /// A place in the list of actions, or of their verdicts.
    pub struct ActionId;
}

/// For each root, its action.
pub(super) type Owners = HashMap<NodeId, ActionId>;

#[derive(Clone, Debug)]
pub struct Action {
    /// The trees that surely are its own, in the order in which they began. They give its least effect.
    pub roots: Vec<NodeId>,
    pub facts: Facts,
    /// The trees that may be its own or another's, and so prove nothing about it.
    pub ambiguous: Vec<NodeId>,
    /// Those of them with a try that may have run, and that no other line accounts for. They add to its most effect.
    pub possible: Vec<NodeId>,
    /// No tool call stands behind it: it counts as a lookup or if it went wrong, and is otherwise other traffic.
    pub has_no_call: bool,
}

impl Action {
    /// Every node of the trees that surely are its own.
    pub fn nodes<'f, 'a>(&self, forest: &'f Forest<'a>) -> impl Iterator<Item = &'f Node<'a>> {
        self.roots.iter().flat_map(|&root| forest.nodes(root))
    }

    pub fn absorb(&mut self, other: &Self) {
        self.roots.extend(&other.roots);
        self.ambiguous.extend(&other.ambiguous);
        self.possible.extend(&other.possible);
        self.facts.ids.clear();
        self.facts.drop_parties_cut_from(&other.facts);
        self.facts.adopt_identity(&other.facts);
        // A call whose start is lost may show other fields than its arguments.
        let is_new = |field: &Named| self.facts.arguments.iter().all(|held| held.name != field.name);
        if other.facts.arguments.iter().all(is_new) && self.roots.len() <= NEIGHBOURS {
            self.facts.arguments.extend_from_slice(&other.facts.arguments);
        }
        self.has_no_call &= other.has_no_call;
    }

    pub(super) fn add_possible(&mut self, tree: NodeId) {
        self.ambiguous.push(tree);
        self.possible.push(tree);
    }

    pub(super) fn last_root(&self) -> NodeId {
        self.roots[self.roots.len() - 1]
    }
}
