//! The events of the lines that are read in any case go into the store, which makes suspects of all that they link to.

use std::sync::Arc;

use super::related::Window;
use crate::base::time::Span;
use crate::index::scan::KeptByLog;
use crate::index::shapes::{self, Dates};
use crate::index::store::{self, EventType, EventTypes, Phase, Recorder, StoreBuilder};
use crate::input::LineStart;
use crate::model::event::{Event, What};
use crate::model::limits::{RETRY_WINDOW, WIDEST_ZONE};

/// Returns the times at which they need other calls whatever their links; `None` if they may need any call.
pub fn enter(
    events: &[Event],
    kept: &KeptByLog,
    store: &mut StoreBuilder,
    types: &mut EventTypes,
    dates: Dates,
) -> Option<Vec<Window>> {
    let is_inert = |event: &&Event| matches!(event.what, What::Declared(_) | What::StartupFailed | What::Unread);
    let is_timeless = |event: &Event| event.stamp.is_none() && !is_inert(&event);
    // An event with no time stands at both ends, so that a like call at any time may be its retry.
    let ends = if events.iter().any(is_timeless) { Some(store.first_and_last_time()?) } else { None };
    let mut windows = Vec::new();
    for file in events.chunk_by(|one, other| one.line.place.file == other.line.place.file) {
        let (log, mut recorder, mut scanned) = (file[0].line.place.file, Recorder::default(), Vec::new());
        if kept[log].as_ref().is_none_or(|kept| kept.header.is_none()) {
            windows.extend(span_of_export(file, types, dates)?);
        }
        for line in file.chunk_by(|one, other| Arc::ptr_eq(&one.line, &other.line)) {
            let (place, (own_type, values)) = (line[0].line.place, shapes::take_apart(line, &line[0].line.text));
            let is_on_any_clock = line.iter().any(is_timeless);
            let own_type = EventType { outline: Some(0), is_in_utc: own_type.is_in_utc || is_on_any_clock, ..own_type };
            let (names, scanned_group) = (own_type.argument_hashes(), store::group_at(&store.blocks, place));
            // A line opens or closes one call, however often it is recorded.
            let passive = types.insert_full(EventType { phase: Phase::Neither, ..own_type.clone() }).0 as u32;
            let mut active = scanned_group.is_none().then(|| types.insert_full(own_type).0 as u32);
            for event in line.iter().filter(|event| !is_inert(event)) {
                let (from, until) = match event.stamp {
                    Some(stamp) => dates.moment(stamp).map(|time| (time, time))?,
                    None => ends.filter(|_| !event.facts.exported || event.facts.links().next().is_some())?,
                };
                let start = event.facts.duration.map(|took| from - took).or((from < until).then_some(from));
                for time in [until].into_iter().chain(start) {
                    shapes::record(&mut recorder, &values, &names, |value| value.as_bytes());
                    let at = LineStart { number: place.line, offset: 0 };
                    recorder.event(at, active.take().unwrap_or(passive), (time, time));
                    scanned.push(scanned_group);
                }
                if event.what == What::EvidenceMissed {
                    windows.push(from - RETRY_WINDOW..=until);
                } else if event.facts.body.as_ref().is_some_and(|body| body.more_pages) {
                    windows.push(from..=until);
                }
            }
        }
        store.add(log, None, recorder.finish());
        for (at, scanned_group) in
            scanned.into_iter().enumerate().filter_map(|(at, scanned_group)| Some((at, scanned_group?)))
        {
            store.join(scanned_group, store.blocks[store.blocks.len() - 1].group(at));
        }
    }
    Some(windows)
}

/// Any call within the span of an export that could not be scanned may have a row there. `None` if a row's day is unknown.
fn span_of_export(events: &[Event], types: &EventTypes, dates: Dates) -> Option<Option<Window>> {
    let logs_are_in_utc = types.iter().filter(|it| it.starts_call).all(|it| it.is_in_utc);
    let mut span: Option<Window> = None;
    for stamp in events.iter().filter(|event| event.facts.exported).filter_map(|row| row.stamp) {
        let made = dates.moment(stamp)?;
        let zones = if logs_are_in_utc && stamp.offset.is_some() { Span::ZERO } else { WIDEST_ZONE + WIDEST_ZONE };
        let (from, until) = (made - zones - RETRY_WINDOW, made + stamp.precision + zones + RETRY_WINDOW);
        span = Some(span.map_or(from..=until, |span| from.min(*span.start())..=until.max(*span.end())));
    }
    Some(span)
}
