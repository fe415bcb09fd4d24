//! Work on all cores whose results are taken in order, so that the number of threads changes nothing.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;

/// More would only wait for their results to be taken.
const MOST_THREADS: usize = 16;

pub fn default_threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS)
}

pub fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

type Take<'a, J, R> = &'a mut (dyn FnMut(&J, R) + Send);

/// Each thread makes one worker, and gives it one job after another.
pub fn in_order<J: Sync, R: Send, W: FnMut(&J) -> R>(
    jobs: &[J],
    threads: usize,
    worker: impl Fn() -> W + Sync,
    mut take: impl FnMut(&J, R) + Send,
) {
    let take: Take<'_, J, R> = &mut take;
    let (next_job, done, taker) = (AtomicUsize::new(0), Mutex::new(BTreeMap::new()), Mutex::new((0, take)));
    let take_ready = |(next, take): &mut (usize, Take<'_, J, R>)| {
        while let Some(result) = { lock(&done).remove(&*next) } {
            take(&jobs[*next], result);
            *next += 1;
        }
    };
    let run = || {
        let mut work = worker();
        loop {
            let at = next_job.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(at) else { break };
            let result = work(job);
            let waiting = {
                let mut done = lock(&done);
                done.insert(at, result);
                done.len()
            };
            // Waiting for the taker keeps results from piling up.
            let taker = if waiting > 4 * threads { Some(lock(&taker)) } else { taker.try_lock().ok() };
            taker.into_iter().for_each(|mut taker| take_ready(&mut taker));
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(jobs.len()) {
            // If no thread can be had, this one does the work.
            _ = thread::Builder::new().stack_size(8 << 20).spawn_scoped(scope, run);
        }
        run();
    });
    take_ready(&mut lock(&taker));
}
