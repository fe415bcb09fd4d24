//! Nodes go in, and come out linked into trees: each hop's view of a try under the view of the hop before it.
//!
//! A *layer* is one kind of line from one program, such as the proxy's access log. Layers are taken outermost first,
//! and each one's nodes go under the *open parents*, which are the innermost nodes of the trees built so far.

mod candidates;
mod fit;
mod implied;
mod layers;
mod matching;
mod parents;
mod refusals;
mod strays;
mod ties;
mod whole_layer;

pub use fit::{ends_with, is_passed_on_as, timing_error};

use super::tools::Tools;
use super::tree::{Forest, NodeId};
use parents::OpenParents;

pub fn into_trees(forest: &mut Forest<'_>, tools: &Tools<'_>) {
    let mut placed: Vec<NodeId> = Vec::new();
    for layer in layers::of(forest) {
        let open = OpenParents::of(forest, placed.iter().copied().filter(|&id| forest.is_leaf(id)), tools);
        let mut parents = matching::place(forest, &open, &strays::leave_out(forest, &open, &layer), tools);
        parents.extend(strays::place(forest, &placed, &layer, tools));
        placed.extend(layer.iter().flat_map(|&id| forest.tree(id)));
        for parent in parents {
            let mut children = std::mem::take(&mut forest[parent].children);
            children.sort_by_key(|&id| (forest[id].first().moment(), forest[id].first().order));
            forest[parent].children = children;
            placed.extend(implied::add_last_try(forest, parent));
        }
    }
}
