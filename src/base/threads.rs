//! Work on all cores whose results are taken in order, so that the number of threads changes nothing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::thread;

use anyhow::{Context, Result};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// More would only wait for their results to be taken.
const MOST_THREADS: usize = 16;
/// So many results may wait to be taken.
const WAITING_PER_THREAD: usize = 8;
const ITEMS_PER_JOB: usize = 32;
const STACK: usize = 8 << 20;

pub fn threads() -> Result<usize> {
    let Some(value) = std::env::var_os("TRIAGE_THREADS").filter(|value| !value.is_empty()) else {
        return Ok(thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS));
    };
    let threads = value.to_str().and_then(|value| value.parse().ok()).filter(|threads| (1..=256).contains(threads));
    threads.with_context(|| format!("TRIAGE_THREADS is {value:?}; set it to a number from 1 to 256, or unset it"))
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `work` on each item.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    threads: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items);
    // Threads that stay keep their heaps and their caches.
    static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();
    let pool = || POOL.get_or_init(|| ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK).build().ok());
    match (threads > 1 && items.len() > ITEMS_PER_JOB).then(pool) {
        Some(Some(pool)) => pool.install(|| items.into_par_iter().with_max_len(ITEMS_PER_JOB).map(&work).collect()),
        _ => items.into_iter().map(work).collect(),
    }
}

/// Each thread makes one worker, and gives it one job after another.
/// Only the calling thread takes results, so what it builds from them stays in one core's cache. rayon has no such
/// ordered stream with a bound on what waits.
pub fn in_order<J: Sync, R: Send, W: FnMut(&J) -> R>(
    jobs: &[J],
    threads: usize,
    worker: impl Fn() -> W + Sync,
    mut take: impl FnMut(&J, R),
) {
    let next_job = AtomicUsize::new(0);
    let results = || {
        let (mut work, next_job) = (worker(), &next_job);
        std::iter::from_fn(move || {
            let at = next_job.fetch_add(1, Ordering::Relaxed);
            Some((at, work(jobs.get(at)?)))
        })
    };
    let (mut early, mut taken) = (BTreeMap::new(), 0);
    let mut accept = |(at, result)| {
        early.insert(at, result);
        while let Some(result) = early.remove(&taken) {
            take(&jobs[taken], result);
            taken += 1;
        }
    };
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel(WAITING_PER_THREAD * threads);
        for _ in 1..threads.min(jobs.len()) {
            let (sender, results) = (sender.clone(), &results);
            // If no thread can be had, this one does the work.
            _ = thread::Builder::new()
                .stack_size(STACK)
                .spawn_scoped(scope, move || results().try_for_each(|result| sender.send(result)).is_ok());
        }
        drop(sender);
        for result in results() {
            accept(result);
            receiver.try_iter().for_each(&mut accept);
        }
        receiver.into_iter().for_each(accept);
    });
}
