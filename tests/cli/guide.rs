//! The guided walk, through a real pseudo-terminal.
#![cfg(unix)]

use std::io::{Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::incidents::{LATER, NOISE, READ_TIMEOUT, UNKNOWN};
use crate::support::{AMBIENT, BINARY, Folder};

const DOWN: &str = "\x1b[B";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const PATIENCE: Duration = Duration::from_secs(60);

struct Terminal {
    master: Box<dyn MasterPty + Send>,
    child: Box<dyn Child + Send + Sync>,
    keyboard: Box<dyn Write + Send>,
    output: Receiver<Vec<u8>>,
    shown: String,
    /// How much of `shown` has been matched.
    seen: usize,
    modes_at_start: String,
}

impl Terminal {
    fn run(folder: &Folder, args: &[&str], variables: &[(&str, &str)]) -> Self {
        let pair = native_pty_system().openpty(PtySize::default()).unwrap();
        let modes_at_start = format!("{:?}", pair.master.get_termios());
        let mut command = CommandBuilder::new(BINARY);
        command.args(args);
        command.cwd(folder.path());
        AMBIENT.iter().for_each(|name| command.env_remove(name));
        command.env("TERM", "xterm");
        command.env("TMPDIR", folder.path());
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let child = pair.slave.spawn_command(command).unwrap();
        let (mut screen, (sender, output)) = (pair.master.try_clone_reader().unwrap(), channel());
        std::thread::spawn(move || {
            let mut block = [0; 4096];
            while let Ok(size @ 1..) = screen.read(&mut block) {
                let _ = sender.send(block[..size].to_vec());
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self { master: pair.master, child, keyboard, output, shown: String::new(), seen: 0, modes_at_start }
    }

    fn guide(folder: &Folder, args: &[&str]) -> Self {
        Self::run(folder, args, &[("NO_COLOR", "1")])
    }

    /// Waits for `prompt`, and for the program to listen, then types.
    #[track_caller]
    fn on(&mut self, prompt: &str, keys: &str) -> &mut Self {
        while !self.shown[self.seen..].contains(prompt) {
            assert!(self.receive(), "no {prompt:?} in:\n{}", self.shown);
        }
        self.seen += self.shown[self.seen..].find(prompt).unwrap() + prompt.len();
        let start = Instant::now();
        while self.modes() == self.modes_at_start && start.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(5));
        }
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    fn receive(&mut self) -> bool {
        self.output.recv_timeout(PATIENCE).map(|block| self.shown += &String::from_utf8_lossy(&block)).is_ok()
    }

    fn modes(&self) -> String {
        format!("{:?}", self.master.get_termios())
    }

    /// All that was shown. The terminal must be as it was found.
    #[track_caller]
    fn ends_with(&mut self, status: u32) -> String {
        while self.receive() {}
        let _ = self.child.kill();
        assert_eq!(self.child.wait().unwrap().exit_code(), status, "{}", self.shown);
        assert_eq!(self.modes(), self.modes_at_start);
        for (changed, restored) in [("\x1b[?25l", "\x1b[?25h"), ("\x1b[?2004h", "\x1b[?2004l")] {
            assert!(self.shown.rfind(changed) <= self.shown.rfind(restored), "{changed:?} was not undone");
        }
        self.shown.replace("\r\n", "\n")
    }
}

/// Runs the command that the walk ended with, and checks that it gives the report that the walk showed.
#[track_caller]
fn assert_reproduces(folder: &Folder, shown: &str) -> String {
    let command = shown.split_once("without prompts:\n  triage ").expect(shown).1.lines().next().unwrap();
    let mut shell = assert_cmd::Command::new("sh");
    shell.current_dir(folder.path()).args(["-c", &format!("\"$0\" {command}"), BINARY]);
    let report = crate::support::Run::of(&mut shell).stdout;
    assert!(report.contains("Next: ") && shown.contains(&report), "{report}\nis not in\n{shown}");
    report
}

#[test]
fn a_paste_is_walked_to_a_settled_answer() {
    let folder = Folder::new();
    let shown = Terminal::guide(&folder, &[])
        .on("Ctrl-D", &format!("\x1b[200~{}\x1b[201~{CTRL_D}", UNKNOWN.replace('\n', "\r")))
        .on("portal show for SHIP-204?", &format!("{DOWN}\r"))
        .on("Their ids", "unknown\r")
        .on("is not a receipt", "BK-1,BK-2\r")
        .ends_with(0);
    assert!(assert_reproduces(&folder, &shown).starts_with("book_freight  uncertain_action  duplicated"));
}

#[test]
fn a_huge_paste_arrives_whole() {
    let folder = Folder::new();
    let paste = format!("{}INFO {}\n{UNKNOWN}", NOISE.repeat(5000), "long ".repeat(20_000));
    let shown = Terminal::guide(&folder, &[]).on("Ctrl-D", &(paste.clone() + CTRL_D)).on("portal", "\r").ends_with(0);
    let saved = shown.split_whitespace().find(|word| word.starts_with('/') && word.ends_with("paste.log")).unwrap();
    assert!(std::fs::read_to_string(saved).unwrap() == paste);
    assert!(assert_reproduces(&folder, &shown).contains("Next: query_our_ref"));
}

#[test]
fn not_knowing_takes_the_safe_branch() {
    let folder = Folder::new().with("a.log", READ_TIMEOUT);
    let shown = Terminal::guide(&folder, &["a.log", "--interactive", "--exit-code"])
        .on("Is list_rates a write?", "\r")
        .on("portal", "\r")
        .ends_with(12);
    assert!(assert_reproduces(&folder, &shown).starts_with("list_rates  uncertain_action  unknown"));
}

#[test]
fn a_read_goes_through_the_questions_in_order() {
    let folder = Folder::new().with("a.log", READ_TIMEOUT);
    let shown = Terminal::guide(&folder, &["-i", "a.log"]).on("a write?", &format!("{DOWN}{DOWN}\r")).ends_with(0);
    let places =
        ["1. Could an action", "2. Is required evidence", "3. Is a dependency", "Next: retry"].map(|it| shown.find(it));
    assert!(places[0].is_some() && places.is_sorted(), "{shown}");
    assert_reproduces(&folder, &shown);
}

#[test]
fn under_a_journal_an_answer_is_saved_with_its_time() {
    let folder = Folder::new().with("a.log", UNKNOWN).with("triage.toml", "tools.book_freight.kind = 'write'");
    let flags = ["a.log", "--journal", "j.jsonl", "--settle", "2m"];
    Terminal::guide(&folder, &[&flags[..], &["-i", "--now", LATER]].concat())
        .on("portal", &format!("{DOWN}{DOWN}\r"))
        .ends_with(0);
    assert!(folder.read("j.jsonl").contains("2026-05-04T10:30:00.000Z"));
    assert_eq!(folder.report(&flags)["actions"][0]["todo"], "reissue");
}

#[test]
fn what_the_config_answers_is_not_asked() {
    let folder = Folder::new().with("a.log", UNKNOWN).with("triage.toml", "tools.book_freight.kind = 'write'");
    let shown = Terminal::guide(&folder, &["-i", "a.log", "--now", LATER])
        .on("portal", &format!("{DOWN}{DOWN}{DOWN}\r"))
        .on("Who owns book_freight?", "Sam's team\r")
        .ends_with(0);
    assert!(!shown.contains("a write?"));
    assert!(assert_reproduces(&folder, &shown).contains("Send the hand-over note to Sam's team."));
}

#[test]
fn it_works_with_no_logs_and_an_early_answer_stays_early() {
    let folder = Folder::new();
    let shown = Terminal::guide(&folder, &[])
        .on("Ctrl-D", CTRL_D)
        .on("Which tool", "pay_vendor\r")
        .on("What did the caller see?", "\r")
        .on("Which reference", "BILL-7\r")
        .on("Which idempotency key", "\r")
        .on("How long ago", "10s\r")
        .on("a write?", "\r")
        .on("portal show for BILL-7?", &format!("{DOWN}{DOWN}\r"))
        .on("how long does the supplier take", "\r")
        .ends_with(0);
    assert!(assert_reproduces(&folder, &shown).starts_with("pay_vendor  uncertain_action  unknown"));
    assert!(shown.contains("=none --now 20"), "{shown}");
    assert!(!shown.split_once("without prompts").unwrap().0.contains("Yes: the write"), "{shown}");
}

#[test]
fn with_no_logs_a_refusal_of_the_only_request_clears_the_write() {
    for choice in 3..=6 {
        let folder = Folder::new();
        let mut terminal = Terminal::guide(&folder, &[]);
        terminal
            .on("Ctrl-D", CTRL_D)
            .on("Which tool", "pay_vendor\r")
            .on("What did the caller see?", &(DOWN.repeat(choice) + "\r"))
            .on("Which reference", "BILL-7\r")
            .on("Which idempotency key", "k-77\r")
            .on("How long ago", "\r");
        if choice > 4 {
            terminal.on("Who owns", "\r");
        }
        let report = assert_reproduces(&folder, &terminal.ends_with(0));
        assert!(report.lines().next().unwrap().ends_with("not_executed"), "{report}");
    }
}

#[test]
fn a_leaning_is_settled_by_asking_for_its_setting() {
    let log = UNKNOWN
        .replace("10:00:20", "10:00:01")
        .replace("no response after 20000 ms", "failed: HTTP 429 Too Many Requests");
    let folder = Folder::new().with("a.log", log);
    let shown = Terminal::guide(&folder, &["-i", "a.log"]).on("send one request", &format!("{DOWN}\r")).ends_with(0);
    assert!(assert_reproduces(&folder, &shown).contains("Next: retry"));
}

#[test]
fn ctrl_c_leaves_the_terminal_as_it_was() {
    let folder = Folder::new().with("a.log", UNKNOWN);
    Terminal::guide(&folder, &[]).on("Ctrl-D", CTRL_C).ends_with(130);
    Terminal::guide(&folder, &["-i", "a.log"]).on("no access", CTRL_C).ends_with(130);
    Terminal::guide(&folder, &[]).on("Ctrl-D", CTRL_D).on("Which tool", CTRL_C).ends_with(130);
}

#[test]
fn with_no_terminal_it_never_prompts() {
    Folder::new().piped(UNKNOWN, &["--interactive"]).says("Next: query_our_ref").fails(0, "needs a terminal");
}

#[test]
fn colour_is_for_a_terminal_only() {
    let folder = Folder::new();
    assert!(Terminal::run(&folder, &["demo"], &[]).ends_with(0).contains("\x1b[1;31mduplicated"));
    for variable in [("NO_COLOR", "1"), ("TERM", "dumb")] {
        assert_eq!(Terminal::run(&folder, &["demo"], &[variable]).ends_with(0), folder.triage(&["demo"]).stdout);
    }
    Terminal::run(&folder, &["demo", "--output", "report.txt"], &[]).ends_with(0);
    assert!(!folder.read("report.txt").contains('\x1b'));
}
