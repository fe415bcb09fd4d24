//! `--lookup`: takes the open writes, and gives all that their suppliers say about them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::each;
use super::list::List;
use crate::base::progress::Progress;
use crate::base::time::Moment;
use crate::config::{Config, LiveLookup};
use crate::input::Input;
use crate::model::codes::LookupOrigin;
use crate::model::query::{Holdings, Reply};
use crate::model::report::ActionReport;

#[derive(Default)]
pub struct Asked {
    pub replies: Vec<Reply>,
    /// The lists that were read whole.
    pub exports: Vec<Input>,
    /// What those lists hold for each write. It proves nothing until the export has been judged.
    pub listed: Vec<Reply>,
    pub warnings: BTreeSet<String>,
}

/// `examples` gives the actions of some tools, healthy ones too, from which controls are chosen.
/// `save` gets each reply as it arrives.
pub fn ask(
    open: &[&ActionReport],
    config: &Config,
    now: Moment,
    examples: &dyn Fn(Vec<String>) -> Vec<ActionReport>,
    save: &(dyn Fn(&ActionReport, &Reply) -> anyhow::Result<()> + Sync),
) -> Asked {
    let mut by_tool: BTreeMap<&str, Vec<&ActionReport>> = BTreeMap::new();
    open.iter().for_each(|action| by_tool.entry(&action.tool).or_default().push(action));
    let tools: Vec<_> = by_tool.into_iter().map(|(name, open)| (name, config.tool(name), open)).collect();
    let searched = tools.iter().filter(|(_, tool, _)| tool.live_lookup().is_some_and(|lookup| !lookup.is_list()));
    let searched: Vec<String> = searched.map(|(name, ..)| (*name).to_owned()).collect();
    let examples = if searched.is_empty() { vec![] } else { examples(searched) };

    let asked = Mutex::new(Asked::default());
    let reply = |action: &ActionReport, holdings| Reply {
        action: action.id.clone(),
        origin: LookupOrigin::Live,
        began: Some(now),
        holdings,
    };
    let take = |action: &ActionReport, holdings: Result<Holdings, String>| {
        let reply = holdings.map(|holdings| reply(action, holdings));
        let unsaved = reply.as_ref().ok().and_then(|reply| save(action, reply).err());
        let mut asked = asked.lock().unwrap_or_else(PoisonError::into_inner);
        asked.warnings.extend(warning(action, &reply).into_iter().chain(unsaved.map(|error| format!("{error:#}"))));
        asked.replies.extend(reply);
    };
    let progress = Progress::start(Some(Duration::ZERO));
    let (mut lists, mut exports, mut listed): (Vec<(&LiveLookup, List)>, _, _) = (vec![], vec![], vec![]);
    for (name, tool, open) in &tools {
        match tool.live_lookup() {
            None if tool.has_no_lookup() => {}
            None => take(open[0], Err(format!("the config describes no lookup for {name}; add one, or use --answer"))),
            Some(lookup) if lookup.is_list() => {
                // Tools that share a list, as under a glob, share one fetch.
                let at = lists.iter().position(|(known, _)| *known == lookup).unwrap_or_else(|| {
                    let list = List::fetch(lookup, &progress);
                    exports.extend(list.as_export(format!("lookup-{}.csv", lists.len() + 1)));
                    lists.push((lookup, list));
                    lists.len() - 1
                });
                let list = &lists[at].1;
                for action in open {
                    match list.holdings_for(action) {
                        holdings if list.is_whole() => listed.extend(holdings.map(|holdings| reply(action, holdings))),
                        holdings => take(action, holdings),
                    }
                }
            }
            Some(lookup) => {
                let others: Vec<_> = examples.iter().filter(|action| action.tool == *name).collect();
                each::about_each(lookup, open, &others, &progress, &take);
            }
        }
    }
    Asked { exports, listed, ..asked.into_inner().unwrap_or_else(PoisonError::into_inner) }
}

fn warning(action: &ActionReport, reply: &Result<Reply, String>) -> Option<String> {
    match reply.as_ref().map(|reply| &reply.holdings) {
        Err(reason) => Some(format!("not looked up: {reason}")),
        Ok(Holdings::CouldNotLook(_, reason)) => Some(format!("the lookup for {} failed: {reason}", action.tool)),
        Ok(Holdings::Partial(_, reason)) => Some(format!("the lookup for {} is partial: {reason}", action.tool)),
        Ok(Holdings::Complete(_)) => None,
    }
}
