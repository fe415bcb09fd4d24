//! Makes one attempt of the spans that tell of one call, and of the copies that a model's span holds.

use foldhash::HashMap;

use super::call::Call;
use crate::model::codes::Hop;
use crate::model::place::FileId;
use crate::parse::structures::parts::part::Kind;

/// Past this many, a trace's parents run in a circle.
const MAX_ANCESTORS: usize = 256;
/// How many copies a span is compared with.
const REACH: usize = 1024;

pub fn join(calls: &mut [Call]) {
    let spans = || calls.iter().enumerate().filter_map(|(at, call)| Some((call.part.span.clone()?, at)));
    let by_span: HashMap<String, usize> = spans().collect();
    skip_passing_spans(calls, &by_span);
    join_nested_calls(calls, &by_span);
    skip_passing_spans(calls, &by_span);
    join_copies(calls);
}

/// Spans that are neither calls nor requests still join those that are.
fn skip_passing_spans(calls: &mut [Call], by_span: &HashMap<String, usize>) {
    for at in 0..calls.len() {
        for _ in 0..MAX_ANCESTORS {
            let parent = calls[at].part.parent.as_ref().and_then(|parent| by_span.get(parent)).map(|&it| &calls[it]);
            let is_passing =
                |parent: &&Call| parent.is_merged || matches!(parent.part.kind, Kind::Other | Kind::UnknownRequest);
            let Some(parent) = parent.filter(is_passing) else { break };
            calls[at].part.parent = parent.part.parent.clone();
        }
    }
}

/// A framework, an MCP client and its transport may each open a span for one call. Several within one are its tries.
fn join_nested_calls(calls: &mut [Call], by_span: &HashMap<String, usize>) {
    let mut inner: HashMap<usize, Vec<usize>> = HashMap::default();
    for (at, call) in calls.iter().enumerate().filter(|(_, call)| call.part.kind == Kind::Call) {
        let Some(&outer) = call.part.parent.as_ref().and_then(|parent| by_span.get(parent)) else { continue };
        let is_same_side = (call.part.hop == Some(Hop::Server)) == (calls[outer].part.hop == Some(Hop::Server));
        if outer != at
            && calls[outer].part.kind == Kind::Call
            && call.part.may_be_tool_of(&calls[outer].part)
            && is_same_side
        {
            inner.entry(outer).or_default().push(at);
        }
    }
    let depth = |at: &usize| {
        let parent = |at: &usize| by_span.get(calls[*at].part.parent.as_ref()?).copied();
        std::iter::successors(Some(*at), parent).take(MAX_ANCESTORS).count()
    };
    let mut outers: Vec<usize> = inner.keys().copied().collect();
    outers.sort_by_cached_key(|at| (std::cmp::Reverse(depth(at)), *at));
    for outer in outers {
        let mut tries = inner.remove(&outer).unwrap_or_default();
        tries.sort_by_key(|&at| calls[at].part.started.and_then(|time| time.wall()));
        // In a damaged trace, two spans may each be the other's parent.
        let Some(last) = tries.pop().filter(|_| !calls[outer].is_merged) else { continue };
        let has_failed = |at: usize| calls[at].end().is_some_and(|(end, _)| end.failed);
        let has_result = calls[last].end().is_some_and(|(end, _)| !end.failed && end.result.is_some());
        if has_failed(outer) && has_result {
            // The work went on after its caller had given up, so the inner spans are the view from the next hop.
            tries.iter().chain([&last]).for_each(|&at| calls[at].part.hop = Some(Hop::Server));
            continue;
        }
        let (outer_part, last_try) = (calls[outer].part.clone(), calls[last].clone());
        if !tries.is_empty() {
            calls[outer].part.started = last_try.part.started;
        }
        calls[outer].absorb(last_try);
        calls[last].is_merged = true;
        let (origin, hop) = (calls[outer].first().origin.clone(), outer_part.hop);
        for &at in &tries {
            let earlier = &mut calls[at];
            earlier.part.adopt(&outer_part);
            (earlier.part.parent, earlier.part.hop, earlier.part.id) = (outer_part.parent.clone(), hop, None);
            earlier
                .start
                .iter_mut()
                .chain(earlier.ends.iter_mut().map(|(_, it)| it))
                .for_each(|it| it.origin = origin.clone());
        }
        let around = outer_part.parent.as_ref().and_then(|parent| by_span.get(parent));
        around
            .and_then(|around| inner.get_mut(around))
            .filter(|it| it.contains(&outer))
            .into_iter()
            .for_each(|it| it.extend(&tries));
    }
}

/// Each tool span takes in one copy of its call from a history. A copy that is left over is a call whose span is missing.
fn join_copies(calls: &mut [Call]) {
    let mut groups: HashMap<(FileId, String), (Vec<usize>, Vec<usize>)> = HashMap::default();
    for (at, call) in calls.iter().enumerate().filter(|(_, call)| call.part.kind == Kind::Call && !call.is_merged) {
        let tool = call.part.tool.as_deref().and_then(|tool| tool.rsplit("__").next()).unwrap_or_default();
        let by_id = call.part.id.iter().map(|id| format!("id {id}"));
        for name in by_id.chain([format!("tool {tool}")]) {
            let (spans, copies) = groups.entry((call.first().origin.place.file, name)).or_default();
            if call.part.span.is_some() { spans.push(at) } else { copies.push(at) }
        }
    }
    type IsItsCopy = fn(&Call, &Call) -> bool;
    let tests: [(&str, IsItsCopy); 3] = [
        ("id ", |span, copy| span.part.may_be_tool_of(&copy.part)),
        ("tool ", |span, copy| span.part.id.is_none() && span.part.arguments == copy.part.arguments),
        ("tool ", |span, copy| {
            span.part.id.is_none() && span.part.trace.is_some() && span.part.trace == copy.part.trace
        }),
    ];
    let mut has_copy = vec![false; calls.len()];
    for (kind, is_its_copy) in tests {
        for (_, (spans, copies)) in groups.iter_mut().filter(|((_, name), _)| name.starts_with(kind)) {
            // A history reaches further back than the spans do, so they are matched from the latest.
            spans.sort_by_key(|&at| calls[at].part.started.and_then(|time| time.wall()));
            copies.retain(|&at| !calls[at].is_merged);
            for &span in spans.iter().rev() {
                let mut near = (0..copies.len()).rev().take(if has_copy[span] { 0 } else { REACH });
                let found = near.find(|&at| is_its_copy(&calls[span], &calls[copies[at]]));
                let Some(copy) = found.map(|at| copies.remove(at)) else { continue };
                let mut told = calls[copy].clone();
                // The span saw the end itself. Only a flag of failure adds to that.
                let is_told = calls[span].ends.iter().any(|(end, _)| end.result.is_some() || end.failed);
                told.ends.retain(|(end, _)| end.failed || !is_told);
                calls[span].absorb(Call { lists: None, opening: None, ..told });
                (calls[copy].is_merged, has_copy[span]) = (true, true);
            }
        }
    }
}
