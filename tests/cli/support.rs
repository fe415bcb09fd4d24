//! Runs the binary in a scratch folder.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

/// A path within the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub const BINARY: &str = env!("CARGO_BIN_EXE_triage");

/// What could make a run differ from one machine to the next.
pub const AMBIENT: [&str; 12] = [
    "NO_COLOR",
    "CLICOLOR",
    "CLICOLOR_FORCE",
    "COLUMNS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
];

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn triage(&self, args: &[&str]) -> Run {
        Run::of(command(self.path()).args(args))
    }

    pub fn piped(&self, stdin: impl Into<Vec<u8>>, args: &[&str]) -> Run {
        Run::of(command(self.path()).args(args).write_stdin(stdin))
    }

    /// The JSON report.
    pub fn report(&self, args: &[&str]) -> Value {
        Run::of(command(self.path()).args(args).args(["--format", "json"])).json()
    }
}

/// The binary, ready to run in `folder`.
pub fn command(folder: &Path) -> assert_cmd::Command {
    let mut command = assert_cmd::Command::new(BINARY);
    command.current_dir(folder).env("TZ", "UTC");
    for name in AMBIENT {
        command.env_remove(name);
    }
    command
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut assert_cmd::Command) -> Self {
        let output = command.output().unwrap();
        Self {
            code: output.status.code().expect("it was not killed by a signal"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// Asserts that standard output holds `text`, however it is wrapped.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let unwrapped = self.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(unwrapped.contains(text), "no {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts the exit status, and that standard error holds `text`.
    #[track_caller]
    pub fn fails(&self, code: i32, text: &str) {
        assert!(self.code == code && self.stderr.contains(text), "wanted {code} and {text:?}: {self:#?}");
    }
}
