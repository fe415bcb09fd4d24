//! The bar that a terminal shows once a run has taken a second.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const PATIENCE: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(100);

/// Dropping it clears the bar.
pub struct Progress {
    bar: ProgressBar,
    /// The thread that draws, which ends when the sender is dropped.
    painter: Option<(Sender<()>, JoinHandle<()>)>,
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
        Self { bar, painter: painter.map(|painter| (stop, painter)) }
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

    pub fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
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
