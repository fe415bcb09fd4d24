//! Takes a paste of any size from the terminal.

use std::io::{self, ErrorKind, Read};

use anyhow::Result;

use super::prompt::Cancelled;
use super::terminal::Terminal;
use crate::base::text::counted;
use crate::cli::console;

const INVITATION: &str = "\
Paste the logs: the agent's, the MCP server's, the supplier's, in any order.
Then press Ctrl-D. With no logs, press Ctrl-D now. Ctrl-C leaves.
";

// A terminal puts these around a paste, so that its bytes are not taken for keys.
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;
const BACKSPACE: u8 = 127;

pub fn read(terminal: &Terminal) -> Result<Vec<u8>> {
    terminal.take_raw_input()?;
    console::aside(INVITATION);
    let (mut paste, mut block) = (Paste::default(), vec![0; 1 << 16]);
    while !paste.is_over {
        match io::stdin().read(&mut block) {
            Ok(0) => break,
            Ok(size) => block[..size].iter().try_for_each(|&byte| paste.take(byte))?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
        console::aside(&format!("\r\x1b[K{} received", counted(paste.lines(), "line")));
    }
    terminal.restore();
    console::aside("\n");
    Ok(paste.text)
}

#[derive(Default)]
struct Paste {
    text: Vec<u8>,
    line_breaks: usize,
    previous: u8,
    is_bracketed: bool,
    is_over: bool,
}

impl Paste {
    fn take(&mut self, byte: u8) -> Result<(), Cancelled> {
        match (byte, std::mem::replace(&mut self.previous, byte)) {
            _ if self.is_over => {}
            (CTRL_C, _) if !self.is_bracketed => return Err(Cancelled),
            (CTRL_D, _) if !self.is_bracketed => self.is_over = true,
            (BACKSPACE, _) if !self.is_bracketed => drop(self.text.pop_if(|last| *last != b'\n')),
            (b'\n', b'\r') => {}
            (b'\r' | b'\n', _) => self.end_line(),
            _ => self.text.push(byte),
        }
        if let Some(marker) = [PASTE_START, PASTE_END].into_iter().find(|marker| self.text.ends_with(marker)) {
            self.text.truncate(self.text.len() - marker.len());
            self.is_bracketed = marker == PASTE_START;
            // The next paste is another log, and must not continue this one's last line.
            if !self.is_bracketed && self.lines() > self.line_breaks {
                self.end_line();
            }
        }
        Ok(())
    }

    fn end_line(&mut self) {
        self.text.push(b'\n');
        self.line_breaks += 1;
    }

    fn lines(&self) -> usize {
        self.line_breaks + usize::from(self.text.last().is_some_and(|last| *last != b'\n'))
    }
}
