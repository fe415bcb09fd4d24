//! Joins the events that share no value with the rest of their call: by a JSON-RPC id, or else by their order in time.
//!
//! It may join too much, or cut a call in two. Either makes a group unlike those of healthy calls, which is read in full.

use foldhash::HashMap;

use super::blocks::StoreBuilder;
use super::event_type::{EventType, EventTypes, Phase};
use crate::base::time::Moment;
use crate::input::Log;

/// Where fewer than one event in this many has only its time, each is simply read with the calls around it.
const FEWEST_TIED_BY_TIME: usize = 16;

#[derive(Clone, Copy)]
struct Ordered {
    time: Moment,
    source: u32,
    event_type: u32,
    group: u32,
    rpc_id: u32,
}

/// Returns the groups with an answer that may be that of an earlier call, which was left unanswered.
pub fn join_by_order(store: &mut StoreBuilder, types: &EventTypes, logs: &[Log]) -> Vec<u32> {
    let types: Vec<&EventType> = types.iter().collect();
    if types.iter().any(|it| it.rpc_details > 0 && !it.is_named) {
        let mut frames = gather(store, &types, logs, |it| it.rpc_details > 0);
        frames.sort_by_key(|frame| (frame.source, frame.time));
        frames.chunk_by(|one, next| one.source == next.source).for_each(|log| pair_frames(store, &types, log));
    }
    if types.iter().any(|it| it.is_tied_by_time()) && many_have_only_their_time(store, &types) {
        let mut events = gather(store, &types, logs, |it| it.row.is_none());
        events.sort_by_key(|event| event.time);
        return cut_at_quiet_moments(store, &types, &events);
    }
    vec![]
}

fn gather(store: &StoreBuilder, types: &[&EventType], logs: &[Log], is_wanted: fn(&EventType) -> bool) -> Vec<Ordered> {
    let mut found = Vec::with_capacity(store.events());
    for block in &store.blocks {
        let source = logs[block.log].source() as u32;
        for at in 0..block.events() {
            let event = block.columns.event(at);
            let own_type = types[event.event_type as usize];
            if is_wanted(own_type) {
                let rpc_details = event.details.iter().rev().take(own_type.rpc_details);
                let rpc_id = rpc_details.fold(own_type.stream as u32, |id, detail| id.rotate_left(7) ^ detail);
                let (time, event_type) = (event.time, event.event_type);
                found.push(Ordered { time, source, event_type, group: block.group(at), rpc_id });
            }
        }
    }
    found
}

/// An id is used again once it is answered, so an answer goes with the latest request under it.
fn pair_frames(store: &mut StoreBuilder, types: &[&EventType], frames: &[Ordered]) {
    // For each id, its latest group and how many calls in that are unanswered.
    let mut latest: HashMap<u32, (u32, usize)> = HashMap::default();
    let mut other_rpc = None;
    for frame in frames {
        let phase = types[frame.event_type as usize].phase;
        let (group, open) = latest.entry(frame.rpc_id).or_insert((frame.group, 0));
        if *open == 0 && matches!(phase, Phase::Opens | Phase::OtherRpc) {
            *group = frame.group;
        }
        store.join(*group, frame.group);
        match phase {
            Phase::Opens => {
                // Whether the unanswered call can still be answered turns on a restart in between.
                other_rpc.filter(|_| *open > 0).into_iter().for_each(|restart| store.join(restart, frame.group));
                *open += 1;
            }
            Phase::Closes => *open = open.saturating_sub(1),
            Phase::OtherRpc => other_rpc = Some(frame.group),
            Phase::Neither => {}
        }
    }
}

/// An event whose receipt joins it to a named one is not counted.
fn many_have_only_their_time(store: &mut StoreBuilder, types: &[&EventType]) -> bool {
    let is_tied_by_time: Vec<bool> = types.iter().map(|it| it.is_tied_by_time()).collect();
    let all = || store.blocks.iter().flat_map(|block| (0..block.events()).map(move |at| (block, at)));
    let loose = || all().filter(|&(block, at)| is_tied_by_time[block.columns.event_type(at) as usize]);
    if loose().count() * FEWEST_TIED_BY_TIME < store.events() {
        return false;
    }
    let earliest = store.earliest_groups();
    let mut is_named = vec![false; earliest.len()];
    for (block, at) in all().filter(|&(block, at)| !is_tied_by_time[block.columns.event_type(at) as usize]) {
        is_named[earliest[block.group(at) as usize] as usize] = true;
    }
    let unnamed = loose().filter(|&(block, at)| !is_named[earliest[block.group(at) as usize] as usize]);
    unnamed.count() * FEWEST_TIED_BY_TIME >= store.events()
}

/// The unanswered starts of one type in one writer's log.
struct OpenCalls {
    writer: (u32, u64),
    event_type: u32,
    count: usize,
    group: u32,
    /// Its writer has ended no call since.
    is_latest: bool,
}

/// A start begins a new group if no writer is in the middle of a call. Returns the groups that end a call while
/// one of its tool from an earlier group is open.
fn cut_at_quiet_moments(store: &mut StoreBuilder, types: &[&EventType], events: &[Ordered]) -> Vec<u32> {
    let mut held = Vec::new();
    let writer_of = |event: &Ordered| (event.source, types[event.event_type as usize].stream);
    let ends = events.iter().filter(|event| types[event.event_type as usize].phase == Phase::Closes);
    let ends_calls: foldhash::HashSet<u32> = ends.map(|event| event.source).collect();
    let (mut open, mut current): (Vec<OpenCalls>, Option<u32>) = (vec![], None);
    for event in events {
        let (EventType { phase, tool, .. }, writer) = (types[event.event_type as usize], writer_of(event));
        if *phase == Phase::Opens && !open.iter().any(|calls| calls.is_latest) {
            current = None;
        }
        store.join(*current.get_or_insert(event.group), event.group);
        for calls in open.iter_mut().filter(|calls| calls.writer.0 == writer.0) {
            let own_tool = &types[calls.event_type as usize].tool;
            let is_same_writer = calls.writer == writer || calls.writer.1 == 0 || writer.1 == 0;
            let may_be_theirs = is_same_writer && (own_tool == tool || own_tool.is_none() || tool.is_none());
            if *phase == Phase::Closes && may_be_theirs && current != Some(calls.group) {
                held.push(event.group);
            }
            if *phase == Phase::Closes && is_same_writer {
                (calls.is_latest, calls.count) =
                    (false, if own_tool.is_none() { 0 } else { calls.count - usize::from(may_be_theirs) });
            }
        }
        open.retain(|calls| calls.count > 0);
        if *phase == Phase::Opens && ends_calls.contains(&event.source) {
            match open.iter_mut().find(|calls| (calls.writer, calls.event_type) == (writer, event.event_type)) {
                Some(calls) => (calls.count, calls.is_latest) = (calls.count + 1, true),
                None => {
                    let (event_type, group) = (event.event_type, current.unwrap_or(event.group));
                    open.push(OpenCalls { writer, event_type, count: 1, group, is_latest: true });
                }
            }
        }
    }
    held
}
