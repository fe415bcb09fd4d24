//! The bar that a terminal shows once a run has taken a second.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);
const BETWEEN_LINES: Duration = Duration::from_secs(10);

/// Dropping it clears the bar.
pub struct Progress {
    bar: ProgressBar,
    /// The thread that draws, which ends when the sender is dropped.
    painter: Option<(Sender<()>, JoinHandle<()>)>,
    last_told: Mutex<Option<Instant>>,
}

impl Progress {
    /// `waited` is how long the user has waited already. Without it, nothing is shown.
    pub fn start(waited: Option<Duration>) -> Self {
        let bar = ProgressBar::hidden();
        let (stop, stopped) = mpsc::channel();
        let shown = bar.clone();
        let paint = move || {
            let waits = |time| stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
            if waits(PATIENCE.saturating_sub(waited.unwrap_or_default())) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                shown.tick();
                while waits(REDRAW) {
                    shown.tick();
                }
                shown.finish_and_clear();
            }
        };
        let is_shown = waited.is_some() && io::stderr().is_terminal();
        let painter = is_shown.then(|| thread::Builder::new().spawn(paint).ok()).flatten();
        Self { bar, painter: painter.map(|painter| (stop, painter)), last_told: Mutex::default() }
    }

    /// Begins a stage, which goes through `bytes` if their number is known.
    pub fn begin(&self, stage: &'static str, bytes: Option<u64>) {
        let template = match bytes {
            Some(_) => "{msg} {bar:30} {decimal_bytes} of {decimal_total_bytes}",
            None => "{msg} {spinner}",
        };
        self.bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        self.bar.set_length(bytes.unwrap_or(u64::MAX));
        self.bar.set_position(0);
        self.bar.set_message(stage);
    }

    /// Begins a stage that asks another system so many questions, if their number is known.
    pub fn count(&self, stage: &'static str, questions: Option<usize>) {
        self.begin(stage, questions.map(|count| count as u64));
        let template =
            if questions.is_some() { "{msg} {bar:20} {pos} of {len} {prefix}" } else { "{msg} {spinner} {prefix}" };
        self.bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
    }

    /// Says why the stage stands still, until it resumes. With no terminal, it prints a line now and then.
    pub fn pause(&self, reason: &str) {
        self.bar.set_prefix(format!("({reason})"));
        let mut last_told = self.last_told.lock().unwrap_or_else(PoisonError::into_inner);
        if self.painter.is_none() && last_told.is_none_or(|then| then.elapsed() >= BETWEEN_LINES) {
            let all = self.bar.length().filter(|&all| all < u64::MAX);
            let done = all.map(|all| format!(", {} of {all} done", self.bar.position())).unwrap_or_default();
            _ = writeln!(io::stderr(), "{}{done}: {reason}", self.bar.message());
            *last_told = Some(Instant::now());
        }
    }

    /// Ends a pause.
    pub fn resume(&self) {
        self.bar.set_prefix("");
    }

    pub fn advance(&self, steps: u64) {
        self.bar.inc(steps);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, painter)) = self.painter.take() {
            drop(stop);
            _ = painter.join();
        }
    }
}
