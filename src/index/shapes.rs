//! Says what a line means: from its shape where that has been learned, and else by asking the parser.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use fearless_simd::Level;
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::columns::Recorder;
use super::masks::{ByteMask, ByteMasks, Fit};
use super::minute::{Minute, moment};
use super::newlines::Line;
use super::slots::{self, Form, Slot};
use super::summary::{self, Cue, Kind, Lane, Meaning, Oracle, Values};
use super::template::{self, Lesson, Source};
use crate::base::threads::lock;
use crate::input::LineStart;

/// Learning takes a few parses for each slot, so a shape must first be seen about as often.
const SIGHTINGS_PER_SLOT: usize = 2;
const STENCIL_EVERY: u64 = 7;
const TALLIES: usize = 1 << 14;
const MOST_SHAPE_BYTES: usize = 16 << 20;

/// What the survey needs of a [`Meaning`]. It fits a register.
#[derive(Clone, Copy)]
pub struct Sense {
    pub role: Role,
    pub lane: u32,
    pub cue: Cue,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Noise,
    Step,
    Notable,
    /// It has no lane.
    Dependent,
    /// One of many copies of a dependent line that says nothing.
    Idle,
}

impl Sense {
    pub const DEPENDENT: Self = Self { role: Role::Dependent, lane: 0, cue: Cue::None };
    pub const IDLE: Self = Self { role: Role::Idle, ..Self::DEPENDENT };
}

/// What all threads have found out.
#[derive(Default)]
pub struct Findings {
    lanes: IndexSet<Lane>,
    pub kinds: IndexSet<Kind>,
    pub tools: HashSet<String>,
    /// The words of lines that name no tool beyond doubt. Such a line may say more once a word is known to be a tool.
    pub loose_words: HashSet<String>,
    /// `None` while a thread is learning it.
    shapes: HashMap<Vec<u8>, Option<Arc<Shape>>>,
    shape_bytes: usize,
}

impl Findings {
    /// With the number of its kind, if it is a step.
    fn sense(&mut self, meaning: Meaning) -> (Sense, Option<u32>) {
        let (role, lane, kind) = match meaning {
            Meaning::Dependent => return (Sense::DEPENDENT, None),
            Meaning::Noise(lane) => (Role::Noise, lane, None),
            Meaning::Notable(lane) => (Role::Notable, lane, None),
            Meaning::Step(lane, kind) => (Role::Step, lane, Some(self.kinds.insert_full(kind).0 as u32)),
        };
        (Sense { role, cue: lane.cue, lane: self.lanes.insert_full(lane).0 as u32 }, kind)
    }
}

enum Shape {
    /// The values in some slots, with a number that stands for the rest, make a narrower shape.
    Pinned {
        telling: Vec<usize>,
        number: usize,
    },
    Learned {
        sense: Sense,
        kind: Option<u32>,
        time: Option<Source>,
        values: Values<Source>,
        names: Vec<u32>,
    },
    Opaque,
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
    ) -> Option<Sense> {
        let Self::Learned { sense, kind, time, values, names } = self else { return None };
        if let Some(kind) = *kind {
            let time = minute.read(time.as_ref()?.read(line, slots))?;
            record(recorder, values, names, |source| source.read(line, slots));
            recorder.step(at, kind, time);
        }
        Some(*sense)
    }
}

/// The shape that a stencil stands for.
struct Stencilled {
    /// It is all that noise needs, so it is kept at hand.
    sense: Sense,
    shape: Arc<Shape>,
}

/// One thread's view.
pub struct Shapes<'a> {
    oracle: Oracle<'a>,
    loaded: &'a [(String, Form)],
    findings: &'a Mutex<Findings>,
    known: HashMap<Vec<u8>, Arc<Shape>>,
    /// A hash of an unknown shape, and how often it was seen. One that is seen once is soon pushed out.
    tallies: Vec<(u64, usize)>,
    masks: ByteMasks<Stencilled>,
    minute: Minute,
    shape: Vec<u8>,
    slots: Vec<Slot>,
    pinned: Vec<usize>,
}

impl<'a> Shapes<'a> {
    pub fn new(oracle: Oracle<'a>, loaded: &'a [(String, Form)], findings: &'a Mutex<Findings>) -> Self {
        let (known, tallies) = (HashMap::default(), vec![(0, 0); TALLIES]);
        let (masks, minute) = (ByteMasks::new(), Minute::default());
        Self { oracle, loaded, findings, known, tallies, masks, minute, shape: vec![], slots: vec![], pinned: vec![] }
    }

    /// Finds each line's stencil, and the sense of those that are noise. Returns a bit for each of the others.
    pub fn skim(&mut self, lines: &[Line<'_>], fits: &mut [Fit], senses: &mut [Sense]) -> u64 {
        self.masks.fit_all(Level::new(), lines, fits);
        std::iter::zip(fits, senses).rfold(0, |unsettled, (fit, sense)| {
            *sense = self.masks.get(*fit).map_or(Sense::DEPENDENT, |mask| mask.value.sense);
            unsettled << 1 | u64::from(sense.role != Role::Noise)
        })
    }

    /// Records the line if it is a step.
    #[inline(always)]
    pub fn read(&mut self, line: &[u8], fit: Fit, at: LineStart, recorder: &mut Recorder) -> Sense {
        self.pinned.clear();
        let Some(ByteMask { slots, value: Stencilled { shape, .. }, .. }) = self.masks.get(fit) else {
            slots::split(line, &mut self.shape, &mut self.slots);
            self.consider_stencil(line, fit, at);
            return self.read_by_shape(line, at, recorder);
        };
        if let Some(sense) = shape.read(line, slots, at, &mut self.minute, recorder) {
            return sense;
        }
        let Shape::Pinned { telling, number } = &**shape else { return self.ask(line, at, recorder) };
        slots[..].clone_into(&mut self.slots);
        slots::pin(&mut self.shape, *number, telling.iter().map(|&slot| &line[slots[slot].range()]));
        self.pinned.extend(telling);
        self.read_by_shape(line, at, recorder)
    }

    /// Making one costs more than it saves if it is soon pushed out, or pushes out a commoner one.
    fn consider_stencil(&mut self, line: &[u8], fit: Fit, at: LineStart) {
        let is_due = at.number.is_multiple_of(STENCIL_EVERY)
            && (at.number.is_multiple_of(STENCIL_EVERY.pow(2)) || !self.masks.is_taken(fit));
        let Some(shape) = is_due.then(|| self.known.get(&self.shape)).flatten() else { return };
        let sense = if let Shape::Learned { sense, .. } = **shape { sense } else { Sense::DEPENDENT };
        self.masks.insert(line, fit, &self.slots, Stencilled { sense, shape: Arc::clone(shape) });
    }

    #[inline(never)]
    fn read_by_shape(&mut self, line: &[u8], at: LineStart, recorder: &mut Recorder) -> Sense {
        loop {
            match self.known.get(&self.shape).map(|shape| &**shape) {
                Some(Shape::Pinned { telling, number }) => {
                    slots::pin(&mut self.shape, *number, telling.iter().map(|&slot| &line[self.slots[slot].range()]));
                    self.pinned.extend(telling);
                }
                Some(shape) => match shape.read(line, &self.slots, at, &mut self.minute, recorder) {
                    Some(sense) => return sense,
                    None => break,
                },
                None => {
                    if !self.learn(line) {
                        break;
                    }
                }
            }
        }
        self.ask(line, at, recorder)
    }

    pub fn is_idle(&self, line: &[u8]) -> bool {
        std::str::from_utf8(line).is_ok_and(|line| self.oracle.is_idle(line))
    }

    fn ask(&self, line: &[u8], at: LineStart, recorder: &mut Recorder) -> Sense {
        let Ok(line) = std::str::from_utf8(line) else { return Sense::DEPENDENT };
        let summary = self.oracle.summary(line);
        let names = argument_names(&summary.meaning);
        let mut findings = lock(self.findings);
        if summary.tools.is_empty() && summary.meaning != Meaning::Dependent {
            for word in summary::words(line).filter(|word| word.bytes().filter(u8::is_ascii_digit).count() < 3) {
                if !findings.loose_words.contains(word) {
                    findings.loose_words.insert(word.to_owned());
                }
            }
        }
        findings.tools.extend(summary.tools);
        let (sense, kind) = findings.sense(summary.meaning);
        drop(findings);
        if let Some((kind, time)) = kind.zip(summary.stamp.and_then(moment)) {
            record(recorder, &summary.values, &names, |value| value.as_bytes());
            recorder.step(at, kind, time);
        }
        sense
    }

    /// Whether the current shape is known now.
    fn learn(&mut self, line: &[u8]) -> bool {
        let hash = FixedState::default().hash_one(&self.shape);
        let tally = &mut self.tallies[hash as usize % TALLIES];
        *tally = (hash, if tally.0 == hash { tally.1 + 1 } else { 1 });
        let is_common = tally.1 > SIGHTINGS_PER_SLOT * (1 + self.slots.len());
        let mut findings = lock(self.findings);
        let shape = match (findings.shapes.get(&self.shape), std::str::from_utf8(line)) {
            (Some(Some(shape)), _) => Arc::clone(shape),
            (None, Ok(line)) if is_common && findings.shape_bytes < MOST_SHAPE_BYTES => {
                findings.shape_bytes += line.len();
                findings.shapes.insert(self.shape.clone(), None);
                let number = findings.shapes.len();
                drop(findings);
                let lesson = template::learn(line, &self.slots, &self.pinned, self.loaded, self.oracle);
                let mut findings = lock(self.findings);
                let shape = Arc::new(match lesson {
                    Lesson::Pinned(telling) => Shape::Pinned { telling, number },
                    Lesson::Opaque => Shape::Opaque,
                    Lesson::Learned(template) => {
                        let template::Template { meaning, time, values } = *template;
                        let (names, (sense, kind)) = (argument_names(&meaning), findings.sense(meaning));
                        Shape::Learned { sense, kind, time, values, names }
                    }
                });
                findings.shapes.insert(self.shape.clone(), Some(Arc::clone(&shape)));
                shape
            }
            _ => return false,
        };
        self.known.insert(self.shape.clone(), shape);
        true
    }
}

fn argument_names(meaning: &Meaning) -> Vec<u32> {
    if let Meaning::Step(_, kind) = meaning { name_hashes(kind) } else { vec![] }
}

pub fn name_hashes(kind: &Kind) -> Vec<u32> {
    kind.arguments.iter().map(|name| FixedState::default().hash_one(name) as u32).collect()
}

#[inline(always)]
pub fn record<'v, T>(recorder: &mut Recorder, values: &'v Values<T>, names: &[u32], read: impl Fn(&'v T) -> &'v [u8]) {
    values.links.iter().for_each(|link| recorder.link(read(link)));
    std::iter::zip(names, &values.arguments).for_each(|(&name, argument)| recorder.detail(name, read(argument)));
    values.settings.iter().for_each(|setting| recorder.detail(0, read(setting)));
    values.arguments.iter().chain(&values.mentions).for_each(|value| recorder.mention(read(value)));
}
