//! Puts the terminal back as it was, however the guide ends.

use std::io;

use crate::cli::console;

/// Shows the cursor, and ends bracketed paste.
const RESET: &str = "\x1b[?25h\x1b[?2004l";

pub struct Terminal {
    #[cfg(unix)]
    original: rustix::termios::Termios,
}

#[cfg(unix)]
impl Terminal {
    /// From here on, a signal restores the terminal before it ends the process.
    pub fn remember() -> io::Result<Self> {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

        let original = rustix::termios::tcgetattr(io::stdin())?;
        let on_signal = Self { original: original.clone() };
        let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
        std::thread::spawn(move || {
            if let Some(signal) = signals.forever().next() {
                drop(on_signal);
                console::aside("\n");
                std::process::exit(128 + signal);
            }
        });
        Ok(Self { original })
    }

    /// Bytes arrive as they are, with no echo. In its usual mode, a terminal cuts a line at 4,095 bytes or fewer.
    pub fn take_raw_input(&self) -> io::Result<()> {
        use rustix::termios::{OptionalActions, tcsetattr};

        let mut raw = self.original.clone();
        raw.make_raw();
        raw.output_modes = self.original.output_modes;
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        console::aside("\x1b[?2004h");
        Ok(())
    }

    /// Also discards unread input, so that the tail of a paste cannot answer a prompt or reach the shell.
    pub fn restore(&self) {
        // With the terminal gone, there is nothing to restore.
        let _ = rustix::termios::tcsetattr(io::stdin(), rustix::termios::OptionalActions::Flush, &self.original);
        console::aside(RESET);
    }
}

#[cfg(not(unix))]
impl Terminal {
    pub fn remember() -> io::Result<Self> {
        Ok(Self {})
    }

    pub fn take_raw_input(&self) -> io::Result<()> {
        Ok(())
    }

    pub fn restore(&self) {
        console::aside(RESET);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.restore();
    }
}
