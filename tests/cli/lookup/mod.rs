//! `--lookup`, against a real HTTP server.

mod command;
mod list;
mod mcp;
mod paging;
mod proof;
mod results;
pub mod supplier;
mod transport;

use serde_json::{Value, json};

use crate::incidents::{LATER, UNKNOWN, unknown_writes};
use crate::support::{Folder, Run, command};
use supplier::{Response, Supplier};

const TOKEN: &str = "plain-words-that-no-pattern-would-mask";

/// A folder with `log`, and a lookup at `base` with `more` settings.
pub fn folder(base: &str, log: &str, more: &str) -> Folder {
    let config = format!(
        "[tools.book_freight]\nsettle = \"2m\"\n\
         [tools.book_freight.lookup]\nurl = \"{base}/bookings?ref={{our_ref}}\"\nitems = \"/bookings\"\n\
         headers = {{ Authorization = \"Bearer ${{FREIGHT_TOKEN}}\" }}\n{more}"
    );
    Folder::new().with("agent.log", log).with("triage.toml", config)
}

fn lookup_command(folder: &Folder) -> assert_cmd::Command {
    let mut command = command(folder.path());
    command.args(["agent.log", "--lookup", "--format", "json", "--now", LATER]).env("FREIGHT_TOKEN", TOKEN);
    command
}

/// The first action's verdict. No run may print the secret.
fn verdict(command: &mut assert_cmd::Command) -> Value {
    let run = Run::of(command);
    assert!(!run.stdout.contains(TOKEN) && !run.stderr.contains(TOKEN), "{run:#?}");
    run.json()["actions"][0].clone()
}

fn look_up(supplier: &Supplier, more: &str) -> Value {
    verdict(&mut lookup_command(&folder(&supplier.url, UNKNOWN, more)))
}

fn given(responses: Vec<Response>, more: &str) -> Value {
    look_up(&Supplier::answering(responses), more)
}

/// So many bookings that the supplier confirmed, a second apart from 09:00: OK-1001 as BK-1001, and so on.
fn confirmed_writes(count: usize) -> String {
    let write = |number: usize| {
        let call = format!("Z call book_freight our_ref=OK-{}", 1000 + number);
        let time = format!("2026-05-04T09:{:02}:{:02}", number / 60, number % 60);
        format!("{time}.100{call} pallets=9\n{time}.400{call} 201 Created id=BK-{}\n", 1000 + number)
    };
    (1..=count).map(write).collect()
}

fn booking(id: &str) -> Value {
    json!({"id": id, "our_ref": "SHIP-204", "pallets": 6})
}

pub fn bookings(ids: &[&str]) -> Response {
    Response::json(json!({"bookings": ids.iter().map(|id| booking(id)).collect::<Vec<_>>()}))
}

#[track_caller]
fn assert_is(action: &Value, outcome: &str, effect: &str, step: &str) {
    let got = [&action["lookups"][0]["outcome"], &action["effect"], &action["step"]];
    assert_eq!(got, [outcome, effect, step], "{:#}", action["lookups"]);
}

#[track_caller]
fn assert_could_not_look(action: &Value, reason: &str) {
    assert_is(action, "could_not_look", "unknown", "escalate");
    assert_eq!(action["safe_to_retry"], false);
    assert!(action["lookups"][0]["text"].as_str().unwrap().contains(reason), "{:#}", action["lookups"]);
}
