//! Decides when a request is sent again. A rate limit holds back every search at that supplier, and ends none.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::reply::FetchError;
use crate::base::progress::Progress;

const FIRST_WAIT: Duration = Duration::from_millis(500);
/// The waits double, so together these outlast a limit that counts by the minute and names no wait.
const MOST_WAITS_IN_A_ROW: u32 = 7;
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// After so many requests in a row have failed twice, the supplier is taken to be down.
const MOST_FAILURES_IN_A_ROW: u32 = 12;

pub struct Pace<'a> {
    progress: &'a Progress,
    state: Mutex<Backoff>,
}

#[derive(Default)]
struct Backoff {
    resume_at: Option<Instant>,
    waits: u32,
    failures: u32,
    /// Why nothing more is sent.
    given_up: Option<String>,
}

impl<'a> Pace<'a> {
    pub fn new(progress: &'a Progress) -> Self {
        Self { progress, state: Mutex::default() }
    }

    /// Any other failure that may pass is tried once more, if its wait is shorter than `patience`.
    pub fn send<T>(&self, patience: Duration, request: impl Fn() -> Result<T, FetchError>) -> Result<T, String> {
        let mut has_retried = false;
        loop {
            let sent_at = self.await_turn()?;
            match request() {
                Ok(reply) => {
                    let mut state = self.state();
                    (state.waits, state.failures) = (0, 0);
                    return Ok(reply);
                }
                Err(FetchError::Lasting(reason)) => return Err(reason),
                Err(FetchError::RateLimited(asked)) => self.hold_back(sent_at, asked),
                Err(FetchError::Passing(reason, Some(wait))) if wait > patience => {
                    return Err(self.failed(format!("{reason}, and asked for a wait of {} s", wait.as_secs())));
                }
                Err(FetchError::Passing(reason, _)) if has_retried => return Err(self.failed(reason)),
                Err(FetchError::Passing(_, wait)) => {
                    has_retried = true;
                    sleep(wait.unwrap_or(FIRST_WAIT));
                }
            }
        }
    }

    fn await_turn(&self) -> Result<Instant, String> {
        loop {
            let (state, now) = (self.state(), Instant::now());
            if let Some(reason) = &state.given_up {
                return Err(reason.clone());
            }
            let Some(resume_at) = state.resume_at.filter(|&at| at > now) else { return Ok(now) };
            drop(state);
            sleep(resume_at - now);
            self.progress.resume();
        }
    }

    fn hold_back(&self, sent_at: Instant, asked: Option<Duration>) {
        let mut state = self.state();
        // Requests that were under way together are refused together, and count once.
        if state.resume_at.is_some_and(|at| at > sent_at) {
            return;
        }
        let wait = asked.unwrap_or_default().max(FIRST_WAIT * 2_u32.pow(state.waits));
        if wait > LONGEST_WAIT {
            state.given_up = Some(format!("the supplier's rate limit (429) asked for a wait of {} s", wait.as_secs()));
        } else if state.waits == MOST_WAITS_IN_A_ROW {
            state.given_up = Some(format!("the supplier's rate limit (429) still held after {} waits", state.waits));
        } else {
            (state.resume_at, state.waits) = (Some(Instant::now() + wait), state.waits + 1);
            self.progress.pause(&format!("rate limited, waiting {} s", wait.as_secs().max(1)));
        }
    }

    fn failed(&self, reason: String) -> String {
        let mut state = self.state();
        state.failures += 1;
        if state.failures >= MOST_FAILURES_IN_A_ROW {
            state.given_up = Some(reason.clone());
        }
        reason
    }

    fn state(&self) -> MutexGuard<'_, Backoff> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
