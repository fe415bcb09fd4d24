//! Turns mutants on and off within one process. `mutants/run` adds this module to its copy of the crate.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::pinned::{self, Incident};
use crate::simulator::runner::kept_seeds;

const MOST_MUTANTS: usize = 8192;
/// A mutant that makes this many times the calls of the original is taken to loop for ever.
const PATIENCE: u32 = 20;
/// Most mutants change nothing in most incidents, so a search tries this many at once.
const GROUP: usize = 48;

static IS_ON: [AtomicBool; MOST_MUTANTS] = [const { AtomicBool::new(false) }; MOST_MUTANTS];
static IS_REACHED: [AtomicBool; MOST_MUTANTS] = [const { AtomicBool::new(false) }; MOST_MUTANTS];
static STEPS: AtomicU32 = AtomicU32::new(0);
static MOST_STEPS: AtomicU32 = AtomicU32::new(u32::MAX);

/// Called at the start of each function, and at each switch.
pub fn step() {
    let steps = STEPS.load(Relaxed);
    assert!(steps < MOST_STEPS.load(Relaxed));
    STEPS.store(steps + 1, Relaxed);
}

pub fn is_on(mutant: usize) -> bool {
    step();
    IS_REACHED[mutant].store(true, Relaxed);
    IS_ON[mutant].load(Relaxed)
}

/// `None` if they panic or hang.
fn verdicts_under(mutants: &[usize], incident: &Incident) -> Option<String> {
    STEPS.store(0, Relaxed);
    mutants.iter().for_each(|&mutant| IS_ON[mutant].store(true, Relaxed));
    let verdicts = panic::catch_unwind(AssertUnwindSafe(|| incident.verdicts())).ok();
    mutants.iter().for_each(|&mutant| IS_ON[mutant].store(false, Relaxed));
    verdicts
}

/// Those of `group` that change the verdicts on their own.
fn culprits(group: &[usize], incident: &Incident, right: &str) -> Vec<usize> {
    match group {
        _ if verdicts_under(group, incident).as_deref() == Some(right) => vec![],
        [one] => vec![*one],
        _ => group.chunks(group.len().div_ceil(2)).flat_map(|half| culprits(half, incident, right)).collect(),
    }
}

fn chosen() -> BTreeSet<usize> {
    std::env::var("MUTANTS").unwrap().split_whitespace().map(|number| number.parse().unwrap()).collect()
}

/// The incident and its right verdicts. It notes which mutants they reach, and how long a mutant may take.
fn prepare(recipe: &str) -> Option<(Incident, String)> {
    MOST_STEPS.store(u32::MAX, Relaxed);
    let incident = Incident::make(recipe)?;
    IS_REACHED.iter().for_each(|flag| flag.store(false, Relaxed));
    let right = verdicts_under(&[], &incident).expect(recipe);
    MOST_STEPS.store(PATIENCE * (1000 + STEPS.load(Relaxed)), Relaxed);
    Some((incident, right))
}

fn patiently(run: impl FnOnce() + Send + 'static) {
    let report = panic::take_hook();
    let is_expected = || IS_ON.iter().any(|flag| flag.load(Relaxed));
    panic::set_hook(Box::new(move |panic| _ = (!is_expected()).then(|| report(panic))));
    // Endless recursion must run out of patience before it runs out of stack.
    std::thread::Builder::new().stack_size(1 << 30).spawn(run).unwrap().join().unwrap();
}

/// Prints each mutant of `MUTANTS` with the first of the recipes that catches it.
fn catch(recipes: Vec<String>, group: usize) {
    let mut alive = chosen();
    patiently(move || {
        for recipe in recipes {
            let Some((incident, right)) = prepare(&recipe) else { continue };
            let reached: Vec<usize> = alive.iter().copied().filter(|&mutant| IS_REACHED[mutant].load(Relaxed)).collect();
            for mutant in reached.chunks(group).flat_map(|group| culprits(group, &incident, &right)) {
                println!("\ncaught\t{mutant}\t{recipe}");
                alive.remove(&mutant);
            }
        }
    });
}

fn cases() -> Vec<String> {
    let names = |folder: &str| {
        let entries = std::fs::read_dir(format!("tests/cases/{folder}")).unwrap();
        entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().display())).collect::<BTreeSet<_>>()
    };
    ["rules", "edges", "wording", "field", "captured"].into_iter().flat_map(names).collect()
}

/// Prints the verdicts on the recipes in `RECIPES`, and what each mutant makes of them.
#[test]
fn compare() {
    let recipes = std::env::var("RECIPES").unwrap();
    patiently(move || {
        for recipe in recipes.lines() {
            let (incident, right) = prepare(recipe).expect("the recipe leaves something to read");
            print!("\n{recipe}\n{right}");
            for mutant in chosen() {
                match verdicts_under(&[mutant], &incident) {
                    Some(verdicts) if verdicts == right => {}
                    verdicts => print!("mutant {mutant}\n{}", verdicts.as_deref().unwrap_or("  panics or hangs\n")),
                }
            }
        }
    });
}

#[test]
fn check() {
    catch(pinned::recipes(), 1);
}

#[test]
fn search() {
    let changes = ["strict", "untimed", "undated", "local", "coarse", "pasted", "twice", "reversed", "no-ids", "no-arguments"];
    let additions = ["dedupes", "impatient", "ownerless", "found-none", "found-one", "found-other", "could-not-look"];
    let (mut recipes, cases) = (Vec::new(), cases());
    recipes.extend(cases.iter().map(|case| format!("case {case}")));
    for seed in kept_seeds() {
        recipes.extend(["seed", "damaged"].map(|state| format!("{state} {seed}")));
    }
    for case in &cases {
        recipes.extend(changes.iter().chain(&additions).map(|change| format!("case {case} {change}")));
        recipes.extend((1..=16).map(|line| format!("case {case} without-{line}")));
        recipes.extend((1..=3).flat_map(|file| ["only", "omit"].map(|verb| format!("case {case} {verb}-{file}"))));
    }
    let seeds: usize = std::env::var("SEARCH_SEEDS").map_or(3000, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let change = changes.iter().chain(&additions).cycle().nth(seed % (changes.len() + additions.len())).unwrap();
        recipes.extend([format!("seed {seed}"), format!("damaged {seed}"), format!("seed {seed} {change}")]);
        let [one, other] = [seed, seed / changes.len()].map(|at| changes[at % changes.len()]);
        recipes.push(format!("damaged {seed} {one} {other}"));
    }
    catch(recipes, GROUP);
}
