//! Runs a lookup's command, with no shell and no input, and gives what it printed.

use std::io::Read;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use super::reply::{FetchError, Fetched};
use super::text;
use crate::config::CommandLine;
use crate::model::caveat::{Caveat, HeaderHint};
use crate::remote::lookup::search::Search;

const MOST_BYTES: u64 = 64 << 20;

pub fn fetch(line: &CommandLine, search: &Search, patience: Duration) -> Result<Fetched, FetchError> {
    let program = &line.program;
    let spawned = prepare(line, search)?.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| format!("cannot run {program}: {error}"))?;
    let Some((status, output, errors)) = finish(&mut child, Instant::now() + patience) else {
        _ = child.kill().and_then(|()| child.wait());
        return Err(FetchError::Passing(
            format!("{program} had not ended after {} s (timeout)", patience.as_secs()),
            None,
        ));
    };
    let complaint = text::complaint(&String::from_utf8_lossy(&errors), search.lookup);
    if output.len() as u64 > MOST_BYTES {
        return Err(format!("{program} printed over 64 MiB").into());
    }
    // psql exits with 0 after an error in a script.
    let only_complains = output.trim_ascii().is_empty() && !complaint.is_empty();
    if !status.success() || (only_complains && !search.lookup.accept.iter().any(|name| name == "stderr")) {
        return Err(FetchError::in_words(
            format!("{program} failed ({status}): {complaint}").trim_end_matches([':', ' ']).into(),
        ));
    }
    let caveat = Caveat { name: "stderr".into(), claim: HeaderHint::Other(format!("{program} warned: {complaint}")) };
    let caveats = Vec::from_iter((!complaint.is_empty()).then_some(caveat));
    Ok(Fetched { body: text::printed(&output, search.lookup)?, caveats, ..Fetched::default() })
}

/// The command with its arguments, its variables and its folder.
pub fn prepare(line: &CommandLine, search: &Search) -> Result<Command, String> {
    let folder = search.lookup.folder.as_ref().ok_or("a command runs only from a config that --config names")?;
    let is_path = line.program.contains(std::path::is_separator);
    let mut command = if is_path { Command::new(folder.join(&line.program)) } else { Command::new(&line.program) };
    for word in &line.arguments {
        command.arg(search.fill(&word.0, false)?);
    }
    for (name, word) in &search.lookup.env {
        command.env(name, search.fill(&word.0, false)?);
    }
    command.current_dir(folder);
    Ok(command)
}

/// Its status, output and errors, if it ends in time.
fn finish(child: &mut Child, deadline: Instant) -> Option<(ExitStatus, Vec<u8>, Vec<u8>)> {
    let streams = [drain(child.stdout.take()?), drain(child.stderr.take()?)];
    let [output, errors] =
        streams.map(|stream| stream.recv_timeout(deadline.saturating_duration_since(Instant::now())));
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait().ok()? {
            return Some((status, output.ok()?, errors.ok()?));
        }
        thread::sleep(Duration::from_millis(2));
    }
    None
}

/// The thread is not joined, since a process that the command started may hold the pipe open for ever.
fn drain(stream: impl Read + Send + 'static) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        if stream.take(MOST_BYTES + 1).read_to_end(&mut bytes).is_ok() {
            _ = sender.send(bytes);
        }
    });
    receiver
}
