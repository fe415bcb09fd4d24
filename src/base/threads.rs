//! Work on all cores whose results are taken in order, so that the number of threads changes nothing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use anyhow::{Context, Result};

/// More would only wait for their results to be taken.
const MOST_THREADS: usize = 16;
/// So many results may wait to be taken.
const WAITING_PER_THREAD: usize = 8;
const ITEMS_PER_JOB: usize = 32;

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

/// `work` on each item, a few dozen to a job.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    threads: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let mut items = items.into_iter();
    let mut results = Vec::with_capacity(items.size_hint().0);
    let job = || Some(Vec::from_iter(items.by_ref().take(ITEMS_PER_JOB))).filter(|job| !job.is_empty());
    let jobs: Vec<Mutex<Vec<T>>> = std::iter::from_fn(job).map(Mutex::new).collect();
    let worker = || |job: &Mutex<Vec<T>>| lock(job).drain(..).map(&work).collect::<Vec<R>>();
    in_order(&jobs, threads, worker, |_, done| results.extend(done));
    results
}

/// Each thread makes one worker, and gives it one job after another.
/// Only the calling thread takes results, so what it builds from them stays in one core's cache.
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
                .stack_size(8 << 20)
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
