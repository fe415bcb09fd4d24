//! Says what a line means: from its shape where that has been learned, and else by asking the parser.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;

use super::gist::{self, Cue, Kind, Lane, Meaning, Oracle, Values};
use super::minute::{Minute, moment};
use super::slots::{self, Form, Slot};
use super::stencils::{Fit, Stencil, Stencils};
use super::tape::Recorder;
use super::template::{self, Lesson, Source};
use crate::input::LineStart;
use crate::workers::lock;

/// Learning takes a few parses for each slot, so a shape must first be seen about as often.
const SIGHTINGS_PER_SLOT: usize = 2;
const STENCIL_EVERY: u64 = 7;
const TALLIES: usize = 1 << 14;
const MOST_SHAPE_BYTES: usize = 16 << 20;

/// A [`Meaning`], with its lane and kind by number.
#[derive(Clone, Copy)]
pub enum Sense {
    Dependent,
    Noise { lane: LaneId },
    Notable { lane: LaneId },
    Step { lane: LaneId, kind: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LaneId {
    number: u32,
    pub cue: Cue,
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
    fn sense(&mut self, meaning: Meaning) -> Sense {
        let mut number = |lane: Lane| LaneId { cue: lane.cue, number: self.lanes.insert_full(lane).0 as u32 };
        match meaning {
            Meaning::Dependent => Sense::Dependent,
            Meaning::Noise(lane) => Sense::Noise { lane: number(lane) },
            Meaning::Notable(lane) => Sense::Notable { lane: number(lane) },
            Meaning::Step(lane, kind) => {
                Sense::Step { lane: number(lane), kind: self.kinds.insert_full(kind).0 as u32 }
            }
        }
    }
}

enum Shape {
    Pinned(Vec<usize>),
    Learned { sense: Sense, time: Option<Source>, values: Values<Source>, names: Vec<u32> },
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
        let Self::Learned { sense, time, values, names } = self else { return None };
        if let Sense::Step { kind, .. } = *sense {
            let time = minute.read(time.as_ref()?.read(line, slots))?;
            record(recorder, values, names, |source| source.read(line, slots));
            recorder.step(at, kind, time);
        }
        Some(*sense)
    }
}

/// The shape that a stencil stands for.
struct Stencilled {
    /// Most lines are noise, so that answer is kept at hand.
    noise: Option<LaneId>,
    key: Vec<u8>,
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
    stencils: Stencils<Stencilled>,
    minute: Minute,
    shape: Vec<u8>,
    slots: Vec<Slot>,
    pinned: Vec<usize>,
}

impl<'a> Shapes<'a> {
    pub fn new(oracle: Oracle<'a>, loaded: &'a [(String, Form)], findings: &'a Mutex<Findings>) -> Self {
        let (known, tallies) = (HashMap::default(), vec![(0, 0); TALLIES]);
        let (stencils, minute) = (Stencils::new(), Minute::default());
        Self {
            oracle,
            loaded,
            findings,
            known,
            tallies,
            stencils,
            minute,
            shape: vec![],
            slots: vec![],
            pinned: vec![],
        }
    }

    pub fn fit_all<'l>(&self, lines: impl Iterator<Item = &'l [u8]> + Clone, fits: &mut Vec<Fit>) {
        self.stencils.fit_all(lines, fits);
    }

    /// Records the line if it is a step.
    #[inline]
    pub fn read(&mut self, line: &[u8], fit: Fit, at: LineStart, recorder: &mut Recorder) -> Sense {
        match self.stencils.get(line, fit).and_then(|stencil| stencil.value.noise) {
            Some(lane) => Sense::Noise { lane },
            None => self.read_with_values(line, fit, at, recorder),
        }
    }

    #[inline(never)]
    fn read_with_values(&mut self, line: &[u8], fit: Fit, at: LineStart, recorder: &mut Recorder) -> Sense {
        if let Some(Stencil { slots, value: Stencilled { key, shape, .. }, .. }) = self.stencils.get(line, fit) {
            if let Some(sense) = shape.read(line, slots, at, &mut self.minute, recorder) {
                return sense;
            }
            self.shape.clone_from(key);
            slots[..].clone_into(&mut self.slots);
        } else {
            slots::split(line, &mut self.shape, &mut self.slots);
            self.consider_stencil(line, at);
        }
        self.read_by_shape(line, at, recorder)
    }

    /// Making one costs more than it saves if it is soon pushed out, or pushes out a commoner one.
    fn consider_stencil(&mut self, line: &[u8], at: LineStart) {
        let is_due = at.number.is_multiple_of(STENCIL_EVERY)
            && (at.number.is_multiple_of(STENCIL_EVERY.pow(2)) || !self.stencils.is_taken(line));
        let Some(shape) = is_due.then(|| self.known.get(&self.shape)).flatten() else { return };
        let noise = if let Shape::Learned { sense: Sense::Noise { lane }, .. } = **shape { Some(lane) } else { None };
        self.stencils.insert(line, &self.slots, || Stencilled {
            noise,
            key: self.shape.clone(),
            shape: Arc::clone(shape),
        });
    }

    #[inline(never)]
    fn read_by_shape(&mut self, line: &[u8], at: LineStart, recorder: &mut Recorder) -> Sense {
        self.pinned.clear();
        loop {
            match self.known.get(&self.shape).map(|shape| &**shape) {
                Some(Shape::Pinned(telling)) => {
                    telling.iter().for_each(|&slot| slots::pin(&mut self.shape, &line[self.slots[slot].range()]));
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
        let Ok(line) = std::str::from_utf8(line) else { return Sense::Dependent };
        let gist = self.oracle.gist(line);
        let names = argument_names(&gist.meaning);
        let mut findings = lock(self.findings);
        if gist.tools.is_empty() && gist.meaning != Meaning::Dependent {
            for word in gist::words(line).filter(|word| word.bytes().filter(u8::is_ascii_digit).count() < 3) {
                if !findings.loose_words.contains(word) {
                    findings.loose_words.insert(word.to_owned());
                }
            }
        }
        findings.tools.extend(gist.tools);
        let sense = findings.sense(gist.meaning);
        drop(findings);
        if let (Sense::Step { kind, .. }, Some(time)) = (sense, gist.stamp.and_then(moment)) {
            record(recorder, &gist.values, &names, |value| value.as_bytes());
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
                findings.shape_bytes += self.shape.len();
                findings.shapes.insert(self.shape.clone(), None);
                drop(findings);
                let lesson = template::learn(line, &self.slots, &self.pinned, self.loaded, self.oracle);
                let mut findings = lock(self.findings);
                let shape = Arc::new(match lesson {
                    Lesson::Pinned(telling) => Shape::Pinned(telling),
                    Lesson::Opaque => Shape::Opaque,
                    Lesson::Learned(template) => {
                        let template::Template { meaning, time, values } = *template;
                        Shape::Learned { names: argument_names(&meaning), sense: findings.sense(meaning), time, values }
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

pub fn record<'v, T>(recorder: &mut Recorder, values: &'v Values<T>, names: &[u32], read: impl Fn(&'v T) -> &'v [u8]) {
    values.links.iter().for_each(|link| recorder.link(read(link)));
    std::iter::zip(names, &values.arguments).for_each(|(&name, argument)| recorder.detail(name, read(argument)));
    values.settings.iter().for_each(|setting| recorder.detail(0, read(setting)));
    values.arguments.iter().chain(&values.mentions).for_each(|value| recorder.mention(read(value)));
}
