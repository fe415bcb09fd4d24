//! The progress bar, on a real pseudo-terminal. A pipe that stays open makes a run slow on any machine.

use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use portable_pty::{PtySize, native_pty_system};

use crate::incidents::UNKNOWN;
use crate::support::{BINARY, Folder};

#[test]
fn a_terminal_shows_progress_after_a_second() {
    let (folder, pair) = (Folder::new(), native_pty_system().openpty(PtySize::default()).unwrap());
    let terminal = std::fs::OpenOptions::new().write(true).open(pair.master.tty_name().unwrap()).unwrap();
    let (mut screen, (sender, shown)) = (pair.master.try_clone_reader().unwrap(), channel());
    std::thread::spawn(move || {
        let mut block = [0; 256];
        while let Ok(size @ 1..) = screen.read(&mut block) {
            _ = sender.send(String::from_utf8_lossy(&block[..size]).into_owned());
        }
    });
    let spawn = |stderr: Stdio| {
        let mut command = Command::new(BINARY);
        command.current_dir(folder.path()).env("TERM", "xterm").stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(stderr).spawn().unwrap()
    };
    let began = Instant::now();
    let children = [spawn(Stdio::piped()), spawn(terminal.into())];
    let mut seen = String::new();
    while !seen.contains("Loading") {
        seen += &shown.recv_timeout(Duration::from_secs(60)).expect("the bar appears");
        assert!((1..60).contains(&began.elapsed().as_secs()), "too soon, or not the bar: {seen:?}");
    }
    let [piped, on_terminal] = children.map(|mut child| {
        child.stdin.take().unwrap().write_all(UNKNOWN.as_bytes()).unwrap();
        child.wait_with_output().unwrap()
    });
    assert!(piped.stderr.is_empty() && !piped.stdout.is_empty());
    assert_eq!(piped.stdout, on_terminal.stdout);
}
