//! What ties a node to the node above it, and how surely.

/// A node's place in its forest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) usize);

/// What two nodes have in common, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// Nothing but time, or the order of lines.
    Time,
    /// Equal arguments, a trace, or a JSON-RPC id.
    Arguments,
    /// A receipt, a key or our_ref.
    Reference,
    /// An id, or one line that tells of both.
    Id,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub to: NodeId,
    pub strength: Strength,
}

/// An action's least effect counts the nodes with a sure parent. Its most counts those that may be its own too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parent {
    None,
    Sure(Link),
    /// It fits under any of these, or under a node that no line shows, and so proves nothing about one.
    OneOf {
        links: Vec<Link>,
        /// The one that it hangs under for now, so that the deeper hops' lines can follow it.
        guess: Option<NodeId>,
    },
}

impl Parent {
    /// The node that it hangs under, if only by a guess.
    pub fn node(&self) -> Option<NodeId> {
        match self {
            Self::None => None,
            Self::Sure(link) => Some(link.to),
            Self::OneOf { guess, .. } => *guess,
        }
    }

    /// Of a sure link.
    pub fn strength(&self) -> Option<Strength> {
        if let Self::Sure(link) = self { Some(link.strength) } else { None }
    }

    pub fn is_ambiguous(&self) -> bool {
        matches!(self, Self::OneOf { .. })
    }

    /// The nodes that it could be, if it is ambiguous.
    pub fn candidates(&self) -> impl Iterator<Item = NodeId> {
        let links = if let Self::OneOf { links, .. } = self { &links[..] } else { &[] };
        links.iter().map(|link| link.to)
    }
}
