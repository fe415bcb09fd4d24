//! Decides which groups are read in full, and which are only counted.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::builder::{Chosen, Index, IndexBuilder};
use super::columns::Recorder;
use super::excerpts::Indexed;
use super::indexer::Indexer;
use super::patterns::{Census, Group, Pattern};
use super::related::{self, Fate, Window};
use super::samples::{self, Samples, Standing};
use super::skipped::{Skipped, SkippedCalls};
use super::summary::{self, Kind};
use super::survey::Surveys;
use super::{minute, shapes};
use crate::base::time::{Moment, Span};
use crate::input::LineStart;
use crate::model::event::{Event, What};
use crate::model::limits::RETRY_WINDOW;
use crate::model::place::Place;
use crate::model::query::Query;
use crate::verdict;

/// Correlation takes more liberties when there are only a few calls, so a large input must still look large.
const FEWEST_KEPT: usize = 24;

/// The source and the kind of the steps with which healthy calls begin.
type Openings = HashSet<(usize, u32)>;

/// The start and the kind of some lines.
type Steps = HashMap<Place, (LineStart, u32)>;

pub fn choose(
    indexer: &Indexer<'_>,
    surveys: &mut Surveys,
    mut builder: IndexBuilder,
    mut kinds: IndexSet<Kind>,
    sought: &[String],
) -> Result<(Chosen, Skipped)> {
    let notable = indexer.read_kept(surveys, &vec![vec![]; indexer.logs.len()])?.parsed;
    let windows = enter(&notable.events, &mut builder, &mut kinds);
    drop(notable);
    indexer.progress.begin("Linking", None);
    let index = builder.close(sought, indexer.threads);
    // The allocator keeps freed memory for some seconds, in which the next stage would take as much again.
    let release_memory = if index.is_large() { || mimalloc::collect(true) } else { || {} };
    release_memory();
    let Some(mut windows) = windows else { return Ok((index.lines(indexer, |_| true), Skipped::default())) };
    let census = Census::take(indexer, &index, &kinds, surveys);
    let tried = samples::choose(&census);
    let (mut samples, steps) = lines_of(&index, &census, &tried);
    let (standings, mut trusted, openings) = try_samples(indexer, &census, &tried, &samples, &steps)?;
    let is_no_call = |pattern: &Pattern| pattern.steps.iter().all(|&(_, kind)| kinds[kind as usize].outline.is_empty());
    let no_calls: Vec<bool> = census.patterns.values().map(is_no_call).collect();
    std::iter::zip(&mut trusted, &no_calls).for_each(|(is_trusted, is_no_call)| *is_trusted |= is_no_call);

    let fate = |group: &Group| if trusted[group.pattern as usize] { Fate::Skipped } else { Fate::Suspect };
    let mut fates: Vec<Fate> = census.groups.iter().map(fate).collect();
    windows.extend(loose_windows(&census, &trusted, &openings, &kinds));
    related::suspect_neighbours(&census, windows, &mut fates);
    related::keep_look_alikes(&census, &mut fates);

    let calls = |pattern: &Pattern| SkippedCalls {
        is_in_utc: pattern.steps.iter().all(|&(_, kind)| kinds[kind as usize].is_in_utc),
        ..SkippedCalls::default()
    };
    let mut patterns: Vec<SkippedCalls> = census.patterns.values().map(calls).collect();
    let (mut later_tried, mut is_skipping) = (tried.iter().peekable(), vec![false; census.patterns.len()]);
    let mut is_kept = vec![false; index.groups as usize];
    for (at, group) in census.groups.iter().enumerate() {
        is_kept[group.id as usize] = true;
        let is_tried = later_tried.next_if_eq(&&at).is_some();
        if no_calls[group.pattern as usize] {
            is_kept[group.id as usize] = fates[at] != Fate::Skipped;
            continue;
        } else if fates[at] != Fate::Skipped || (is_tried && !standings.get(&at).is_some_and(Standing::is_healthy)) {
            continue;
        }
        let calls = &mut patterns[group.pattern as usize];
        if is_tried || calls.samples.is_empty() {
            calls.samples.push(at);
        } else if at >= FEWEST_KEPT {
            is_skipping[group.pattern as usize] = true;
            is_kept[group.id as usize] = false;
        }
    }
    let skipping = std::iter::zip(&patterns, is_skipping).filter(|&(_, is_skipping)| is_skipping);
    let models: BTreeSet<usize> = skipping.flat_map(|(calls, _)| &calls.samples).copied().collect();
    samples.retain(|_, at| models.contains(at));
    samples.extend(lines_of(&index, &census, models.difference(&tried)).0);
    let chosen = index.lines(indexer, |group| is_kept[group as usize]);
    drop(index);
    release_memory();
    let patterns = with_spans(patterns, census, &is_kept);
    release_memory();
    Ok((chosen, Skipped { patterns, samples, sought: sought.to_vec() }))
}

/// Gives each pattern the times of its groups that are not kept, and drops the patterns that skip no call.
fn with_spans(mut patterns: Vec<SkippedCalls>, census: Census, is_kept: &[bool]) -> Vec<SkippedCalls> {
    for group in census.groups.iter().filter(|group| !is_kept[group.id as usize]) {
        let spans = &mut patterns[group.pattern as usize].spans;
        if spans.is_empty() {
            spans.reserve_exact(census.pattern(group).count);
        }
        spans.push((group.first, group.last));
    }
    patterns.retain(|calls| !calls.spans.is_empty() && !calls.samples.is_empty());
    patterns
}

/// Adds the events of the kept lines, which makes suspects of all that they are linked to.
/// Returns the times at which they need other calls whatever their links; `None` if one of them has no date.
fn enter(events: &[Event], builder: &mut IndexBuilder, kinds: &mut IndexSet<Kind>) -> Option<Vec<Window>> {
    let is_inert = |event: &Event| {
        matches!(event.what, What::Declared(_) | What::StartupFailed | What::Unread | What::OtherRpcSent)
    };
    let mut windows = Vec::new();
    for file in events.chunk_by(|one, other| one.line.place.file == other.line.place.file) {
        let mut recorder = Recorder::default();
        windows.extend(span_of_export(file, kinds)?);
        for line in file.chunk_by(|one, other| Arc::ptr_eq(&one.line, &other.line)) {
            let (kind, values) = summary::take_apart(line, &line[0].line.text);
            let names = shapes::name_hashes(&kind);
            let kind = kinds.insert_full(kind).0 as u32;
            for event in line.iter().filter(|event| !is_inert(event)) {
                let time = minute::moment(event.stamp?)?;
                for time in [time].into_iter().chain(event.facts.duration.map(|took| time - took)) {
                    shapes::record(&mut recorder, &values, &names, |value| value.as_bytes());
                    recorder.step(LineStart { number: 0, offset: 0 }, kind, time);
                }
                if event.what == What::EvidenceMissed {
                    windows.push(time - RETRY_WINDOW..=time);
                } else if event.facts.body.as_ref().is_some_and(|body| body.more_pages) {
                    windows.push(time..=time);
                }
            }
        }
        builder.add(file[0].line.place.file, None, recorder.finish());
    }
    Some(windows)
}

/// The healthy calls within an export's span are its controls. `None` if one of its rows has no date.
fn span_of_export(events: &[Event], kinds: &IndexSet<Kind>) -> Option<Option<Window>> {
    let logs_are_in_utc = kinds.iter().filter(|kind| kind.starts_call).all(|kind| kind.is_in_utc);
    let mut span: Option<Window> = None;
    for row in events.iter().filter(|event| event.facts.exported) {
        let (stamp, made) = (row.stamp?, minute::moment(row.stamp?)?);
        let zones = if logs_are_in_utc && stamp.offset.is_some() { Span::ZERO } else { Span::minutes(26 * 60) };
        let (from, until) = (made - zones - RETRY_WINDOW, made + stamp.precision + zones + RETRY_WINDOW);
        span = Some(span.map_or(from..=until, |span| from.min(*span.start())..=until.max(*span.end())));
    }
    Some(span)
}

/// How each sample fared, which patterns can be trusted, and how their calls begin.
fn try_samples(
    indexer: &Indexer<'_>,
    census: &Census,
    tried: &BTreeSet<usize>,
    samples: &Samples,
    steps: &Steps,
) -> Result<(HashMap<usize, Standing>, Vec<bool>, Openings)> {
    let mut chosen = vec![vec![]; indexer.logs.len()];
    steps.iter().for_each(|(place, &(line, _))| chosen[place.file].push(line));
    chosen.iter_mut().for_each(|lines| lines.sort_unstable());
    let Indexed { manifest, parsed, .. } = indexer.read_only(chosen)?;
    let query = Query::at(Moment::now());
    let standings =
        verdict::judge(&parsed, &manifest, &indexer.parsers.vocabulary, indexer.config, &query, |judgement| {
            samples::assess(samples, &judgement.verdicts, &judgement.correlation.forest)
        });
    let trusted = samples::trusted(census, tried, &standings);
    let models = standings.iter().filter(|&(&at, it)| it.is_healthy() && trusted[census.groups[at].pattern as usize]);
    let opening = |place: &Place| Some((indexer.logs[place.file].source(), steps.get(place)?.1));
    let openings = models.flat_map(|(_, standing)| &standing.openings).filter_map(opening).collect();
    Ok((standings, trusted, openings))
}

/// For the lines of the groups at these positions: whose each is, and what it is.
fn lines_of<'a>(index: &Index, census: &Census, positions: impl IntoIterator<Item = &'a usize>) -> (Samples, Steps) {
    let positions: HashMap<u32, usize> = positions.into_iter().map(|&at| (census.groups[at].id, at)).collect();
    let (mut samples, mut steps) = (Samples::default(), HashMap::default());
    for page in index.pages.iter().filter(|page| positions.keys().any(|group| page.spread().contains(group))) {
        for (at, group) in page.steps_of(|group| positions.contains_key(&group)) {
            let Some(line) = page.line(at) else { continue };
            let place = Place { file: page.log, line: line.number };
            samples.insert(place, positions[&group]);
            steps.insert(place, (line, page.columns.step(at).kind));
        }
    }
    (samples, steps)
}

/// The times of the suspects that lack a call's usual first line, and so may be part of any call.
fn loose_windows(census: &Census, trusted: &[bool], openings: &Openings, kinds: &IndexSet<Kind>) -> Vec<Window> {
    let clock = |&(source, kind): &(usize, u32)| (source, kinds[kind as usize].is_in_utc);
    let healthy = std::iter::zip(census.patterns.values(), trusted).filter(|(_, is_trusted)| **is_trusted);
    let clocks: HashSet<(usize, bool)> = healthy.flat_map(|(pattern, _)| &pattern.steps).map(clock).collect();
    let all_in_utc = clocks.iter().all(|&(_, is_in_utc)| is_in_utc);
    let window = |group: &Group| {
        let steps = &census.pattern(group).steps;
        let is_comparable = steps.iter().map(clock).any(|clock| clocks.contains(&clock) || (clock.1 && all_in_utc));
        let always = Moment(i64::MIN / 2)..=Moment(i64::MAX / 2);
        let is_loose = !steps.iter().any(|step| openings.contains(step));
        is_loose.then_some(if is_comparable { group.first..=group.last } else { always })
    };
    census.groups.iter().filter(|group| !trusted[group.pattern as usize]).filter_map(window).collect()
}
