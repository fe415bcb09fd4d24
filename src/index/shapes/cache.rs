//! Says what a line means: from its shape where that has been learned, and else by asking the parser.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Arc, Mutex};

use fearless_simd::Level;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::learn::{self, Extract, Learned, Lesson, OwnValue, Sibling, Template};
use super::masks::{ByteMask, ByteMasks, MaskChoice};
use super::minute::Minute;
use super::newlines::PaddedLine;
use super::slots::{self, Slot, SlotType};
use super::split::{Breadth, split};
use super::summary::{Lane, LineParser, Meaning, Values};
use crate::base::threads::lock;
use crate::index::store::{EventTypes, Recorder};
use crate::input::{self, LineStart};
use crate::parse::{Cue, tokens};

/// Learning takes about so many parses, so a shape must first be seen this often.
const SIGHTINGS: usize = 12;
/// While the shapes are so few, one that comes back is common, unless it has many slots that can take a rare form.
const FEW_SHAPES: usize = 512;
const SLOTS_PER_SIGHTING: usize = 4;
/// Once so many different names have left a shape's meaning as it was, no further one is put to the parser.
const NAMES_TRIED: isize = 32;
const MASK_EVERY: u64 = 7;
const ESCAPE: u8 = 0x1b;
const TALLIES: usize = 1 << 14;
const MOST_SHAPE_BYTES: usize = 16 << 20;

/// What the choice of lines to keep needs of a [`Meaning`]. It fits a register.
#[derive(Clone, Copy, PartialEq)]
pub struct LineClass {
    pub treatment: Treatment,
    pub lane: u32,
    pub cue: Cue,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    Noise,
    Step,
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
    /// The first shape that was learned of each header and wording.
    siblings: HashMap<(Option<String>, Vec<String>), Sibling>,
}

impl Catalogue {
    /// With the number of its type, if it is a compact event.
    fn class(&mut self, meaning: Meaning) -> (LineClass, Option<u32>) {
        let (treatment, lane, event_type) = match meaning {
            Meaning::Dependent => return (LineClass::DEPENDENT, None),
            Meaning::Noise(lane) => (Treatment::Noise, lane, None),
            Meaning::Step(lane) => (Treatment::Step, lane, None),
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
        /// If those values are names, and none that was tried changed the meaning.
        usual: Option<Usual>,
    },
    Known {
        class: LineClass,
        event: Option<EventLayout>,
    },
    Opaque,
}

/// What a shape's lines mean whatever names they hold, as far as is known.
struct Usual {
    shape: Arc<Shape>,
    /// How many different names have borne that out. It is far below zero once any has not.
    agreed: Arc<AtomicIsize>,
}

impl Usual {
    /// Takes in what the parser `found` in a line with new names, whose narrower shape is `key`.
    fn compare(&self, found: (LineClass, Option<u32>), key: ShapeKey, catalogue: &Mutex<Catalogue>) {
        if found != self.shape.class() {
            return self.agreed.store(isize::MIN, Ordering::Relaxed);
        }
        let mut catalogue = lock(catalogue);
        catalogue.shape_bytes += key.1.len();
        let is_new = catalogue.shapes.insert(key, Some(Arc::clone(&self.shape))).is_none();
        self.agreed.fetch_add(is_new.into(), Ordering::Relaxed);
    }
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
    /// As [`Catalogue::class`].
    fn class(&self) -> (LineClass, Option<u32>) {
        let Self::Known { class, event } = self else { return (LineClass::DEPENDENT, None) };
        (*class, event.as_ref().map(|event| event.event_type))
    }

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
        let (masks, minute) = (ByteMasks::new(), Minute::new(parser.dates));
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
        let Shape::Pinned { telling, number, .. } = &**shape else { return self.ask(line, at, recorder).0 };
        slots[..].clone_into(&mut self.slots);
        slots::pin(&mut self.shape, *number, telling.iter().map(|&slot| &line[slots[slot].range()]));
        self.pinned.clone_from(telling);
        let read = self.read_by_shape(line, false, at, recorder);
        read.map_or_else(|| self.ask(line, at, recorder).0, |(class, _)| class)
    }

    #[inline(never)]
    fn read_unmasked(&mut self, line: &[u8], fit: MaskChoice, at: LineStart, recorder: &mut Recorder) -> LineClass {
        // The digits of a colour's code would run into the value after it.
        let coloured = memchr::memchr(ESCAPE, line).and_then(|_| std::str::from_utf8(line).ok()).map(input::clean);
        let line = coloured.as_deref().map_or(line, str::as_bytes);
        // Making one costs more than it saves if it is soon pushed out, or pushes out a commoner one.
        let wants_mask = (at.number.is_multiple_of(MASK_EVERY) && coloured.is_none())
            && (at.number.is_multiple_of(MASK_EVERY.pow(2)) || !self.masks.is_taken(fit));
        let mut breadth = match self.parser.header {
            // A team's own rule may match any words.
            _ if !self.parser.parsers.own_files.is_empty() => Breadth::None,
            Some(_) => Breadth::Cells,
            None => Breadth::Texts,
        };
        loop {
            split(line, breadth, &mut self.shape, &mut self.slots);
            self.pinned.clear();
            if let Some((class, shape)) = self.read_by_shape(line, wants_mask, at, recorder) {
                shape.into_iter().for_each(|shape| self.consider_mask(line, fit, shape));
                return class;
            } else if !self.slots.iter().any(|slot| slot.form == SlotType::Text) {
                return self.ask(line, at, recorder).0;
            }
            breadth = Breadth::Names;
        }
    }

    /// A mask holds for one set of names, so those must have been seen before.
    fn consider_mask(&mut self, line: &[u8], fit: MaskChoice, shape: Arc<Shape>) {
        let names = self.slots.iter().filter(|slot| slot.form.is_worded()).map(|slot| &line[slot.range()]);
        let names = names.fold(0, |hash, name| FixedState::with_seed(hash).hash_one(name));
        if tally(&mut self.tallies, (Arc::as_ptr(&shape), names)) > 1 {
            self.masks.insert(line, fit, &self.slots, Masked { class: shape.class().0, shape });
        }
    }

    /// Goes from the current shape to ever narrower ones. `None` if the parser must be asked.
    /// For a mask, it also gives the narrowest shape that holds whatever the line's digits are.
    #[inline(never)]
    fn read_by_shape(
        &mut self,
        line: &[u8],
        mut wants_mask: bool,
        at: LineStart,
        recorder: &mut Recorder,
    ) -> Option<(LineClass, Option<Arc<Shape>>)> {
        let mut for_mask = None;
        loop {
            let (mut next, mut wider) = (self.known.get(&self.shape), None);
            while let Some(shape) = next {
                let Shape::Pinned { telling, number, usual } = &**shape else {
                    let class = shape.read(line, &self.slots, at, &mut self.minute, recorder)?;
                    return Some((class, wants_mask.then(|| Arc::clone(shape)).or(for_mask)));
                };
                if let Some(usual) = usual.as_ref().filter(|it| it.agreed.load(Ordering::Relaxed) >= NAMES_TRIED) {
                    next = Some(&usual.shape);
                    continue;
                }
                let values = telling.iter().map(|&slot| &line[self.slots[slot].range()]);
                if wants_mask && values.clone().flatten().any(u8::is_ascii_digit) {
                    (wants_mask, for_mask) = (false, Some(Arc::clone(shape)));
                }
                slots::pin(&mut self.shape, *number, values);
                self.pinned.extend(telling);
                (next, wider) = (self.known.get(&self.shape), Some(shape));
            }
            match self.meet(line, wider.cloned().as_deref(), at, recorder) {
                Meeting::Learned => {}
                Meeting::Read(class) => return Some((class, None)),
                Meeting::NotYet => return None,
            }
        }
    }

    pub fn is_idle(&self, line: &[u8]) -> bool {
        std::str::from_utf8(line).is_ok_and(|line| self.parser.is_idle(line))
    }

    fn ask(&self, line: &[u8], at: LineStart, recorder: &mut Recorder) -> (LineClass, Option<u32>) {
        let Ok(line) = std::str::from_utf8(line) else { return (LineClass::DEPENDENT, None) };
        let summary = self.parser.summary(line);
        let names = argument_hashes(&summary.meaning);
        let reads_words = !summary.is_structure && self.parser.header.is_none();
        let mut catalogue = lock(self.catalogue);
        if summary.tools.is_empty() && summary.meaning != Meaning::Dependent && reads_words {
            for word in tokens(line).filter(|word| word.bytes().filter(u8::is_ascii_digit).count() < 3) {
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
        (class, event_type)
    }

    /// Deals with the current shape, which this thread does not know.
    fn meet(&mut self, line: &[u8], wider: Option<&Shape>, at: LineStart, recorder: &mut Recorder) -> Meeting {
        let sightings = tally(&mut self.tallies, &self.shape);
        let key = (self.parser.header.map(str::to_owned), self.shape.clone());
        let mut catalogue = lock(self.catalogue);
        if let Some(shape) = catalogue.shapes.get(&key) {
            let Some(shape) = shape else { return Meeting::NotYet };
            self.known.insert(key.1, Arc::clone(shape));
            return Meeting::Learned;
        }
        let if_few = (self.slots.len() / SLOTS_PER_SIGHTING).clamp(2, SIGHTINGS);
        let is_common = sightings > if self.known.len() < FEW_SHAPES { if_few } else { SIGHTINGS };
        let text = std::str::from_utf8(line).ok().filter(|_| catalogue.shape_bytes < MOST_SHAPE_BYTES);
        match (text, wider) {
            (Some(text), _) if is_common => {
                catalogue.shape_bytes += line.len();
                catalogue.shapes.insert(key.clone(), None);
                let number = catalogue.shapes.len();
                drop(catalogue);
                let shape = Arc::new(self.learn(text, number));
                lock(self.catalogue).shapes.insert(key, Some(shape));
                Meeting::Learned
            }
            (Some(_), Some(Shape::Pinned { usual: Some(usual), .. })) => {
                drop(catalogue);
                let found = self.ask(line, at, recorder);
                usual.compare(found, key, self.catalogue);
                Meeting::Read(found.0)
            }
            _ => Meeting::NotYet,
        }
    }

    /// The current shape, by experiments on one of its lines. `number` is its own among all shapes.
    fn learn(&self, line: &str, number: usize) -> Shape {
        let wording = (self.parser.header.map(str::to_owned), learn::wording(line, &self.slots, &self.pinned));
        let sibling = lock(self.catalogue).siblings.get(&wording).cloned();
        let learned = learn::learn(line, &self.slots, &self.pinned, sibling.clone(), self.own_values, self.parser);
        let forms = self.slots.iter().map(|slot| slot.form).collect();
        let pass_on = |lesson| _ = lock(self.catalogue).siblings.entry(wording).or_insert(Sibling { forms, lesson });
        let Template { meaning, times, values, equal } = match learned {
            Learned::Pinned(telling) => {
                pass_on(Lesson::Pinned(telling.clone()));
                return Shape::Pinned { telling, number, usual: None };
            }
            Learned::Opaque => return Shape::Opaque,
            Learned::Template(template) => *template,
        };
        let agreed = sibling.and_then(|sibling| sibling.names_tried(&meaning, &self.slots)).unwrap_or_default();
        pass_on(Lesson::Means(meaning.clone(), Arc::clone(&agreed)));
        let (names, (class, event_type)) = (argument_hashes(&meaning), lock(self.catalogue).class(meaning));
        let event = event_type.map(|event_type| EventLayout { event_type, times, values, names, equal });
        let is_name = |at: &usize| self.slots[*at].form.is_name() && !self.pinned.contains(at);
        match (Vec::from_iter((0..self.slots.len()).filter(is_name)), Shape::Known { class, event }) {
            (telling, shape) if telling.is_empty() => shape,
            (telling, shape) => {
                let usual = Some(Usual { shape: Arc::new(shape), agreed });
                Shape::Pinned { telling, number, usual }
            }
        }
    }
}

/// What came of a shape that a thread did not know.
enum Meeting {
    Learned,
    /// The parser read the line, to try its names.
    Read(LineClass),
    /// It is too rare, or another thread is learning it.
    NotYet,
}

/// Counts a sighting, and says how many there have been.
fn tally(tallies: &mut [(u64, usize)], seen: impl Hash) -> usize {
    let hash = FixedState::default().hash_one(seen);
    let tally = &mut tallies[hash as usize % TALLIES];
    *tally = (hash, if tally.0 == hash { tally.1 + 1 } else { 1 });
    tally.1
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
