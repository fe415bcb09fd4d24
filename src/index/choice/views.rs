//! Where each hop gives a read an id of its own, each hop's view of it is a group. Such groups go in, and come out
//! paired by when they ended.
//!
//! All of them are healthy, so a wrong pair changes no count. A view that is left over is read with the calls around it.

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashSet;

use super::index::{Health, Index};
use crate::base::time::Span;
use crate::correlate::Level;
use crate::index::groups::Group;
use crate::model::codes::Hop;
use crate::model::limits::{NEIGHBOURS, PROMPT};

pub type Layers = BTreeSet<(Hop, Level)>;

/// What the groups of one pattern show of a read.
pub struct View {
    pub layers: Layers,
    pub tool: Option<String>,
}

/// The views of one read so far.
struct Read<'a> {
    latest: &'a Group,
    /// A bit for each.
    layers: u32,
    tool: Option<&'a String>,
}

/// `views` are by pattern. Returns the ids of the groups to join, and their tools.
pub fn pair(index: &Index, views: &[Option<View>]) -> (Vec<(u32, u32)>, HashSet<String>) {
    if !std::iter::zip(views, &index.health).any(|(view, &health)| view.is_some() && health == Health::Doubtful) {
        return Default::default();
    }
    let bit = |&(hop, level): &(Hop, Level)| 1 << (hop as u32 * u8::BITS + level as u32);
    let layers = Vec::from_iter(views.iter().map(|it| it.iter().flat_map(|it| &it.layers).map(bit).sum()));
    let view_of = |group: &Group| views[group.pattern as usize].as_ref();
    let mut groups = Vec::from_iter(index.groups.all.iter().filter_map(|group| Some((group, view_of(group)?))));
    groups.sort_by_key(|(group, _)| group.last);
    let (mut reads, mut pairs, mut tools) = (VecDeque::<Read<'_>>::new(), Vec::new(), HashSet::default());
    for (group, View { tool, .. }) in groups {
        let own = Read { latest: group, layers: layers[group.pattern as usize], tool: tool.as_ref() };
        reads.drain(..reads.iter().take_while(|read| group.last - read.latest.last > PROMPT).count());
        let recent = reads.iter_mut().rev().take(NEIGHBOURS);
        match recent.filter_map(|read| Some((read.distance(&own)?, read))).min_by_key(|(distance, _)| *distance) {
            Some((_, read)) => {
                pairs.push((read.latest.id, group.id));
                *read = Read { layers: read.layers | own.layers, tool: own.tool.or(read.tool), ..own };
                tools.extend(read.tool);
            }
            None => reads.push_back(own),
        }
    }
    (pairs, tools.into_iter().cloned().collect())
}

impl Read<'_> {
    /// `None` unless a view that ended later can be of this read too. A call is nearer than any bare request.
    fn distance(&self, later: &Self) -> Option<(bool, Span)> {
        let (mine, theirs) = (self.latest, later.latest);
        let tools = self.tool.zip(later.tool);
        // A line that names no tool is a request's, and may not show when that began.
        let starts = tools.map_or(Span::ZERO, |_| (theirs.first - mine.first).abs());
        let ends = theirs.last - mine.last;
        let fits = self.layers & later.layers == 0 && tools.is_none_or(|(mine, theirs)| mine == theirs);
        (fits && starts.max(ends) <= PROMPT).then_some((later.tool.is_some() && self.tool.is_none(), starts + ends))
    }
}
