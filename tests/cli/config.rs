//! `triage.toml`, `--set` and `triage init`.

use serde_json::Value;

use crate::incidents::{READ_TIMEOUT, UNKNOWN};
use crate::support::{Folder, repo};

fn action(config: impl AsRef<[u8]>, flags: &[&str]) -> Value {
    let folder = Folder::new().with("a.log", UNKNOWN).with("triage.toml", config);
    folder.report(&[&["a.log"], flags].concat())["actions"][0].clone()
}

#[test]
fn each_field_comes_from_the_most_specific_table() {
    let config = "[tools.'*']\nowner = 'anyone'\nrunbook = 'wiki/any'\nlookup = false\n\
                  [tools.'book_*']\nowner = 'bookings'\nrunbook = 'wiki/book'\n[tools.book_freight]\nowner = 'freight'";
    let action = action(config, &[]);
    assert_eq!([&action["owner"], &action["advice"]["runbook"], &action["step"]], ["freight", "wiki/book", "escalate"]);
}

#[test]
fn set_outranks_the_file() {
    let config = "[tools.book_freight]\nowner = 'freight'\nlookup = false";
    for setting in ["book_freight.owner=night shift", "*.owner=night shift"] {
        let action = action(config, &["--set", setting]);
        assert_eq!([&action["owner"], &action["step"]], ["night shift", "escalate"]);
    }
}

#[test]
fn a_file_saved_on_windows_is_read() {
    let text = "\u{feff}[tools.book_freight]\r\nowner = \"équipe\"\r\n";
    assert_eq!(action(text, &[])["owner"], "équipe");
    assert_eq!(action(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(), &[])["owner"], "équipe");
}

#[test]
fn errors_name_the_place_and_the_fix() {
    let configs = [
        "[tool.a]",
        "[tools.a]\ndedupe = true",
        "[tools.a]\ndedupes = \"yes\"",
        "[tools.a]\nkind = \"wirte\"",
        "[tools.a]\nsettle = 120",
        "[tools.a]\nsettle = \"soon\"",
        "[tools.a]\nmax_attempts = 0",
        "[tools.a]\nowner = true",
        "[tools.a]\nowner = “ops”",
        "[tools.create_*]",
        "[tools.shop.refund]",
        "[tools.a]\nlookup = true",
        "[tools.a.lookup]\nitems = \"/a\"",
        "[tools.a.lookup]\nurl = \"s.example/{our_ref}\"",
        "[tools.a.lookup]\nurl = \"https://{args.host}/a\"",
        "[tools.a.lookup]\nurl = \"https://s.example/{ourref}\"",
        "[tools.a.lookup]\nurl = \"https://s.example/\"\nitems = \"data.orders\"",
        "[tools.a.lookup]\nurl = \"https://s.example/\"\ncursor = \"/c\"",
        "[tools.a.lookup]\nurl = \"https://s.example/\"\nheaders = { Authorization = \"Bearer hunter2 }",
    ];
    let settings = ["a.setle=2m", "a.settle=2", "a.lookup.items=/a"];
    let by_file = configs.map(|config| Folder::new().with("triage.toml", config).piped(UNKNOWN, &[]));
    let by_flag = settings.map(|setting| Folder::new().piped(UNKNOWN, &["--set", setting]));
    let runs: Vec<_> = by_file.into_iter().chain(by_flag).collect();
    assert!(runs.iter().all(|run| run.code == 1 && run.stdout.is_empty()), "{runs:#?}");
    insta::assert_snapshot!(runs.into_iter().map(|run| run.stderr).collect::<String>());
    Folder::new().piped(UNKNOWN, &["--config", "gone.toml"]).fails(1, "cannot read gone.toml");
}

#[test]
fn init_declares_only_what_is_proven() {
    let folder = Folder::new().with("more.log", [UNKNOWN, READ_TIMEOUT].concat());
    let example = repo("examples/double-refund");
    let logs = [example.to_str().unwrap(), "more.log"];
    let steps =
        |report: Value| report["actions"].as_array().unwrap().iter().map(|it| it["step"].clone()).collect::<Vec<_>>();
    let before = steps(folder.report(&logs));
    folder.triage(&[&["init"], &logs[..]].concat()).says("Drafted triage.toml with 4 tools");
    let draft = folder.read("triage.toml");
    let declared: Vec<_> = draft.lines().filter(|line| line.starts_with(char::is_alphabetic)).collect();
    assert!(matches!(declared[..], [only] if only.starts_with("kind = \"write\"")), "{draft}");
    assert_eq!(steps(folder.report(&logs)), before);
    insta::assert_snapshot!(draft);
}

#[test]
fn init_never_overwrites() {
    let folder = Folder::new().with("a.log", UNKNOWN).with("triage.toml", "# mine");
    folder.triage(&["init", "a.log"]).fails(1, "triage.toml exists");
    folder.triage(&["init", "a.log", "--output", "-"]).says("[tools.book_freight]");
    assert_eq!(folder.read("triage.toml"), "# mine");
}
