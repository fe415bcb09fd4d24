//! Says what a line means: from its shape where that has been learned, and else by asking the parser.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use fearless_simd::Level;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::broad;
use super::learn::{self, Extract, Learned, OwnValue, Template};
use super::masks::{ByteMask, ByteMasks, MaskChoice};
use super::minute::Minute;
use super::newlines::PaddedLine;
use super::slots::{self, Slot};
use super::summary::{self, Cue, Lane, LineParser, Meaning, Values};
use crate::base::threads::lock;
use crate::index::store::{EventTypes, Recorder};
use crate::input::LineStart;

/// Learning takes about twice so many parses, so a shape must first be seen this often.
const SIGHTINGS: usize = 12;
/// Where its broad shape is known, learning it saves far less.
const SIGHTINGS_IF_BROAD: usize = 4096;
const MASK_EVERY: u64 = 7;
const TALLIES: usize = 1 << 14;
const MOST_SHAPE_BYTES: usize = 16 << 20;

/// What the choice of lines to keep needs of a [`Meaning`]. It fits a register.
#[derive(Clone, Copy)]
pub struct LineClass {
    pub treatment: Treatment,
    pub lane: u32,
    pub cue: Cue,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Noise,
    Compact,
    Notable,
    /// It has no lane.
    Dependent,
    /// One of many copies of a dependent line that says nothing.
    Idle,
}

impl LineClass {
    pub const DEPENDENT: Self = Self { treatment: Treatment::Dependent, lane: 0, cue: Cue::None };
    pub const IDLE: Self = Self { treatment: Treatment::Idle, ..Self::DEPENDENT };
}

/// The header that a shape is under, if any, and the shape.
type ShapeKey = (Option<String>, Vec<u8>);

/// What all threads have found out.
#[derive(Default)]
pub struct Catalogue {
    lanes: IndexSet<Lane>,
    pub types: EventTypes,
    pub tools: HashSet<String>,
    /// The words of lines that name no tool beyond doubt. Such a line may say more once a word is known to be a tool.
    pub loose_words: HashSet<String>,
    /// `None` while a thread is learning it.
    shapes: HashMap<ShapeKey, Option<Arc<Shape>>>,
    shape_bytes: usize,
}

impl Catalogue {
    /// With the number of its type, if it is a compact event.
    fn class(&mut self, meaning: Meaning) -> (LineClass, Option<u32>) {
        let (treatment, lane, event_type) = match meaning {
            Meaning::Dependent => return (LineClass::DEPENDENT, None),
            Meaning::Noise(lane) => (Treatment::Noise, lane, None),
            Meaning::Notable(lane) => (Treatment::Notable, lane, None),
            Meaning::Compact(lane, it) => (Treatment::Compact, lane, Some(self.types.insert_full(it).0 as u32)),
        };
        (LineClass { treatment, cue: lane.cue, lane: self.lanes.insert_full(lane).0 as u32 }, event_type)
    }
}

enum Shape {
    /// The values in some slots, with a number that stands for the rest, make a narrower shape.
    Pinned {
        telling: Vec<usize>,
        number: usize,
    },
    Known {
        class: LineClass,
        event: Option<EventLayout>,
    },
    Opaque,
}

/// Where the lines of a shape hold their compact event.
struct EventLayout {
    event_type: u32,
    times: Vec<Extract>,
    values: Values<Extract>,
    names: Vec<u32>,
    equal: Vec<(usize, usize)>,
}

impl Shape {
    /// `None` if the shape alone does not tell.
    #[inline(always)]
    fn read(
        &self,
        line: &[u8],
        slots: &[Slot],
        at: LineStart,
        minute: &mut Minute,
        recorder: &mut Recorder,
    ) -> Option<LineClass> {
        let Self::Known { class, event } = self else { return None };
        if let Some(EventLayout { event_type, times, values, names, equal }) = event {
            let (first, others) = times.split_first()?;
            let mut span = minute.read(first.read(line, slots)).map(|time| (time, time))?;
            for other in others {
                let time = minute.read(other.read(line, slots))?;
                span = (span.0.min(time), span.1.max(time));
            }
            if equal.iter().any(|&(one, other)| line[slots[one].range()] != line[slots[other].range()]) {
                return None;
            }
            record(recorder, values, names, |extract| extract.read(line, slots));
            recorder.event(at, *event_type, span);
        }
        Some(*class)
    }
}

/// The shape that a mask stands for.
struct Masked {
    /// It is all that noise needs, so it is kept at hand.
    class: LineClass,
    shape: Arc<Shape>,
}

/// One thread's view of the lines under one header, or under none.
pub struct Shapes<'a> {
    parser: LineParser<'a>,
    own_values: &'a [OwnValue],
    catalogue: &'a Mutex<Catalogue>,
    known: HashMap<Vec<u8>, Arc<Shape>>,
    /// A hash of an unknown shape, and how often it was seen. One that is seen once is soon pushed out.
    tallies: Vec<(u64, usize)>,
    masks: ByteMasks<Masked>,
    minute: Minute,
    shape: Vec<u8>,
    slots: Vec<Slot>,
    pinned: Vec<usize>,
}

impl<'a> Shapes<'a> {
    pub fn new(parser: LineParser<'a>, own_values: &'a [OwnValue], catalogue: &'a Mutex<Catalogue>) -> Self {
        let (known, tallies) = (HashMap::default(), vec![(0, 0); TALLIES]);
        let (masks, minute) = (ByteMasks::new(), Minute::default());
        let (shape, slots, pinned) = Default::default();
        Self { parser, own_values, catalogue, known, tallies, masks, minute, shape, slots, pinned }
    }

    /// Finds each line's mask, and the class of those that are noise. Returns a bit for each of the others.
    pub fn skim(&mut self, lines: &[PaddedLine<'_>], fits: &mut [MaskChoice], classes: &mut [LineClass]) -> u64 {
        self.masks.fit_all(Level::new(), lines, fits);
        std::iter::zip(fits, classes).rfold(0, |unsettled, (fit, class)| {
            *class = self.masks.get(*fit).map_or(LineClass::DEPENDENT, |mask| mask.value.class);
            unsettled << 1 | u64::from(class.treatment != Treatment::Noise)
        })
    }

    /// Records the line if it is a compact event.
    #[inline(always)]
    pub fn read(&mut self, line: &[u8], fit: MaskChoice, at: LineStart, recorder: &mut Recorder) -> LineClass {
        let Some(ByteMask { slots, value: Masked { shape, .. }, .. }) = self.masks.get(fit) else {
            return self.read_unmasked(line, fit, at, recorder);
        };
        if let Some(class) = shape.read(line, slots, at, &mut self.minute, recorder) {
            return class;
        }
        let Shape::Pinned { telling, number } = &**shape else { return self.ask(line, at, recorder) };
        slots[..].clone_into(&mut self.slots);
        slots::pin(&mut self.shape, *number, telling.iter().map(|&slot| &line[slots[slot].range()]));
        self.pinned.clone_from(telling);
        self.read_by_shape(line, Some(SIGHTINGS), at, recorder).unwrap_or_else(|| self.ask(line, at, recorder))
    }

    /// A broad shape is slower to read by, so it serves only where the narrow ones are too many to learn.
    #[inline(never)]
    fn read_unmasked(&mut self, line: &[u8], fit: MaskChoice, at: LineStart, recorder: &mut Recorder) -> LineClass {
        let is_wordy = broad::is_wordy(line);
        if let Some(class) = is_wordy.then(|| self.read_broadly(line, Some(SIGHTINGS), at, recorder)).flatten() {
            return class;
        }
        self.pinned.clear();
        slots::split(line, &mut self.shape, &mut self.slots);
        self.consider_mask(line, fit, at);
        if !is_wordy && !self.known.contains_key(&self.shape) {
            let sightings = self.tally();
            let narrow = (sightings < SIGHTINGS_IF_BROAD).then(|| (self.shape.clone(), self.slots.clone()));
            if let Some(narrow) = narrow {
                if let Some(class) = self.read_broadly(line, (sightings == 1).then_some(SIGHTINGS), at, recorder) {
                    return class;
                }
                self.pinned.clear();
                (self.shape, self.slots) = narrow;
            }
            if sightings <= SIGHTINGS || self.learn(line, Some(0)).is_none() {
                return self.ask(line, at, recorder);
            }
        }
        self.read_by_shape(line, Some(SIGHTINGS), at, recorder).unwrap_or_else(|| self.ask(line, at, recorder))
    }

    fn read_broadly(
        &mut self,
        line: &[u8],
        needed: Option<usize>,
        at: LineStart,
        recorder: &mut Recorder,
    ) -> Option<LineClass> {
        self.pinned.clear();
        // A team's own rule may match any words.
        let differs = self.parser.parsers.own_files.is_empty()
            && broad::split(line, self.parser.header.is_some(), &mut self.shape, &mut self.slots);
        differs.then(|| self.read_by_shape(line, needed, at, recorder))?
    }

    /// Making one costs more than it saves if it is soon pushed out, or pushes out a commoner one.
    fn consider_mask(&mut self, line: &[u8], fit: MaskChoice, at: LineStart) {
        let is_due = at.number.is_multiple_of(MASK_EVERY)
            && (at.number.is_multiple_of(MASK_EVERY.pow(2)) || !self.masks.is_taken(fit));
        let Some(shape) = is_due.then(|| self.known.get(&self.shape)).flatten() else { return };
        let class = if let Shape::Known { class, .. } = **shape { class } else { LineClass::DEPENDENT };
        self.masks.insert(line, fit, &self.slots, Masked { class, shape: Arc::clone(shape) });
    }

    /// See [`Self::learn`] for `needed`.
    #[inline(never)]
    fn read_by_shape(
        &mut self,
        line: &[u8],
        needed: Option<usize>,
        at: LineStart,
        recorder: &mut Recorder,
    ) -> Option<LineClass> {
        loop {
            match self.known.get(&self.shape).map(|shape| &**shape) {
                Some(Shape::Pinned { telling, number }) => {
                    slots::pin(&mut self.shape, *number, telling.iter().map(|&slot| &line[self.slots[slot].range()]));
                    self.pinned.extend(telling);
                }
                Some(shape) => return shape.read(line, &self.slots, at, &mut self.minute, recorder),
                None => self.learn(line, needed)?,
            }
        }
    }

    pub fn is_idle(&self, line: &[u8]) -> bool {
        std::str::from_utf8(line).is_ok_and(|line| self.parser.is_idle(line))
    }

    fn ask(&self, line: &[u8], at: LineStart, recorder: &mut Recorder) -> LineClass {
        let Ok(line) = std::str::from_utf8(line) else { return LineClass::DEPENDENT };
        let summary = self.parser.summary(line);
        let names = argument_hashes(&summary.meaning);
        let reads_words = !summary.is_structure && self.parser.header.is_none();
        let mut catalogue = lock(self.catalogue);
        if summary.tools.is_empty() && summary.meaning != Meaning::Dependent && reads_words {
            for word in summary::words(line).filter(|word| word.bytes().filter(u8::is_ascii_digit).count() < 3) {
                if !catalogue.loose_words.contains(word) {
                    catalogue.loose_words.insert(word.to_owned());
                }
            }
        }
        catalogue.tools.extend(summary.tools);
        let (class, event_type) = catalogue.class(summary.meaning);
        drop(catalogue);
        let times = || summary.times.iter().copied();
        if let Some((event_type, span)) = event_type.zip(times().min().zip(times().max())) {
            record(recorder, &summary.values, &names, |value| value.as_bytes());
            recorder.event(at, event_type, span);
        }
        class
    }

    /// Counts a sighting of the current shape, and says how many there have been.
    fn tally(&mut self) -> usize {
        let hash = FixedState::default().hash_one(&self.shape);
        let tally = &mut self.tallies[hash as usize % TALLIES];
        *tally = (hash, if tally.0 == hash { tally.1 + 1 } else { 1 });
        tally.1
    }

    /// `None` unless the current shape is known now. It is learned after the sightings that are `needed`, and without
    /// those this one does not count.
    fn learn(&mut self, line: &[u8], needed: Option<usize>) -> Option<()> {
        let is_common = needed.is_some_and(|needed| self.tally() > needed);
        let key = (self.parser.header.map(str::to_owned), self.shape.clone());
        let mut catalogue = lock(self.catalogue);
        let shape = match (catalogue.shapes.get(&key), std::str::from_utf8(line)) {
            (Some(Some(shape)), _) => Arc::clone(shape),
            (None, Ok(line)) if is_common && catalogue.shape_bytes < MOST_SHAPE_BYTES => {
                catalogue.shape_bytes += line.len();
                catalogue.shapes.insert(key.clone(), None);
                let number = catalogue.shapes.len();
                drop(catalogue);
                let learned = learn::learn(line, &self.slots, &self.pinned, self.own_values, self.parser);
                let mut catalogue = lock(self.catalogue);
                let shape = Arc::new(match learned {
                    Learned::Pinned(telling) => Shape::Pinned { telling, number },
                    Learned::Opaque => Shape::Opaque,
                    Learned::Template(template) => {
                        let Template { meaning, times, values, equal } = *template;
                        let (names, (class, event_type)) = (argument_hashes(&meaning), catalogue.class(meaning));
                        let event =
                            event_type.map(|event_type| EventLayout { event_type, times, values, names, equal });
                        Shape::Known { class, event }
                    }
                });
                catalogue.shapes.insert(key.clone(), Some(Arc::clone(&shape)));
                shape
            }
            _ => return None,
        };
        self.known.insert(key.1, shape);
        Some(())
    }
}

fn argument_hashes(meaning: &Meaning) -> Vec<u32> {
    if let Meaning::Compact(_, event_type) = meaning { event_type.argument_hashes() } else { vec![] }
}

#[inline(always)]
pub fn record<'v, T>(recorder: &mut Recorder, values: &'v Values<T>, names: &[u32], read: impl Fn(&'v T) -> &'v [u8]) {
    values.links.iter().for_each(|link| recorder.link(read(link)));
    std::iter::zip(names, &values.arguments).for_each(|(&name, argument)| recorder.detail(name, read(argument)));
    values.settings.iter().for_each(|setting| recorder.detail(0, read(setting)));
    values.arguments.iter().chain(&values.mentions).for_each(|value| recorder.mention(read(value)));
}
