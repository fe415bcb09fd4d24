//! Lookups by a command.
#![cfg(unix)]

use super::*;

const NAMED: [&str; 2] = ["--config", "triage.toml"];

pub fn with_lookup(log: &str, lookup: &str) -> Folder {
    let config = format!("[tools.book_freight]\nsettle = \"2m\"\n[tools.book_freight.lookup]\n{lookup}");
    Folder::new().with("agent.log", log).with("triage.toml", config)
}

/// The script gets the reference as `$1`.
fn scripted(log: &str, script: &str) -> Folder {
    with_lookup(log, "command = ['sh', 'find.sh', '{our_ref}']").with("find.sh", script)
}

pub fn ask(folder: &Folder) -> Value {
    verdict(lookup_command(folder).args(NAMED))
}

#[test]
fn it_may_print_json_or_csv() {
    for script in [
        r#"echo "[{\"id\": \"BK-1\", \"ref\": \"$1\"}, {\"id\": \"BK-2\", \"ref\": \"$1\"}]""#,
        r#"for id in BK-1 BK-2; do echo "{\"id\": \"$id\", \"ref\": \"$1\"}"; done"#,
        r#"printf 'ID,Ref\r\nBK-1,%s\r\nBK-2,%s\r\n' "$1" "$1""#,
        r#"printf 'id;ref\nBK-1;%s\n\nBK-2;%s\n' "$1" "$1""#,
    ] {
        assert_eq!(ask(&scripted(UNKNOWN, script))["receipts"], json!(["BK-1", "BK-2"]), "{script}");
    }
    for script in ["echo '[]'", "echo id,ref"] {
        assert_is(&ask(&scripted(UNKNOWN, script)), "empty", "not_executed", "retry");
    }
}

#[test]
fn a_failed_command_could_not_look() {
    for (script, reason) in [
        ("echo '[]'; echo \"bad login $FREIGHT_TOKEN\" >&2; exit 2", "bad login [masked]"),
        ("echo 'ERROR: no such table' >&2", "no such table"),
        ("echo 'The database is down, try later'", "neither JSON nor CSV"),
        ("echo '[{\"id\": '", "not whole JSON"),
    ] {
        assert_could_not_look(&ask(&scripted(UNKNOWN, script)), reason);
    }
    assert_could_not_look(&ask(&with_lookup(UNKNOWN, "command = ['./missing', '{our_ref}']")), "cannot run ./missing");
    let hung = with_lookup(UNKNOWN, "command = ['sh', '-c', 'exec sleep 60', '{our_ref}']\ntimeout = '1s'");
    assert_could_not_look(&ask(&hung), "had not ended");
}

#[test]
fn silence_or_a_warning_proves_nothing_by_itself() {
    for script in ["true", "echo '[]'; echo 'replica is 3 h behind' >&2"] {
        assert_is(&ask(&scripted(UNKNOWN, script)), "partial", "unknown", "query_our_ref");
    }
    let silent_for_none = r#"case $1 in OK-1001) printf 'id,ref\nBK-1001,OK-1001\n';; esac"#;
    assert_is(&ask(&scripted(&(confirmed_writes(1) + UNKNOWN), silent_for_none)), "empty", "not_executed", "retry");
}

#[test]
fn it_runs_only_under_the_flag_and_from_a_named_config() {
    let folder = scripted(UNKNOWN, "touch ran; echo '[]'");
    folder.report(&["agent.log", NAMED[0], NAMED[1]]);
    assert_could_not_look(&verdict(&mut lookup_command(&folder)), "--config");
    assert!(!folder.path().join("ran").exists());
    ask(&folder);
    assert!(folder.path().join("ran").exists());
}

#[test]
fn a_value_from_the_logs_is_a_whole_word_and_never_an_option() {
    let log = |reference: &str| {
        json!({"ts": "2026-05-04T10:00:00Z", "msg": "tool call failed", "tool": "book_freight", "our_ref": reference,
               "error": "request timed out"})
        .to_string()
    };
    let (lookup, script) = (
        "command = ['sh', 'find.sh', '{our_ref}', '{id: .id}']\nenv = { REF = '{our_ref}' }",
        r#"printf '%s\n' "$@" "$REF" > got; echo '[]'"#,
    );
    let folder = with_lookup(&log("O'Brien $HOME 7"), lookup).with("find.sh", script);
    ask(&folder);
    assert_eq!(folder.read("got"), "O'Brien $HOME 7\n{id: .id}\nO'Brien $HOME 7\n");

    let folder = with_lookup(&log("--help"), lookup).with("find.sh", script);
    Run::of(lookup_command(&folder).args(NAMED)).fails(0, "for an option");
    assert!(!folder.path().join("got").exists());

    for (lookup, problem) in [
        ("command = ['sqlite3', 'l.db', \"select 1 where ref = '{our_ref}'\"]", "whole argument"),
        ("command = ['find']\nenv = { Q = 'ref={our_ref}' }", "whole argument"),
        ("command = ['{our_ref}']", "cannot name the program"),
        ("command = 'sqlite3 l.db'", "list of words"),
    ] {
        with_lookup(UNKNOWN, lookup).triage(&["agent.log"]).fails(1, problem);
    }
}

const LEDGER: &str = "create table bookings (id text, reference text); \
                      insert into bookings values ('BK-1001', 'OK-1001'), ('BK-7', 'SHIP-1');";

pub fn effects(folder: &Folder) -> Vec<String> {
    let report = Run::of(lookup_command(folder).args(NAMED)).json();
    let actions = report["actions"].as_array().unwrap().iter();
    let mut effects: Vec<_> =
        actions.map(|it| format!("{} {}", it["our_ref"], it["effect"]).replace('"', "")).collect();
    effects.sort();
    effects
}

#[test]
#[ignore = "needs sqlite3"]
fn sqlite3_lists_a_table() {
    let log = confirmed_writes(1) + &unknown_writes(2);
    let folder =
        with_lookup(&log, "command = ['sqlite3', '-readonly', '-json', 'ledger.db', 'select * from bookings']");
    assert_could_not_look(&ask(&folder), "unable to open");
    assert_cmd::Command::new("sqlite3").current_dir(folder.path()).args(["ledger.db", LEDGER]).assert().success();
    // No later write shows that the table is up to date.
    assert_eq!(effects(&folder), ["SHIP-1 executed", "SHIP-2 unknown"]);
}

#[test]
#[ignore = "needs PostgreSQL: .ci/with-lookups starts it"]
fn psql_searches_by_a_variable() {
    assert_cmd::Command::new("psql")
        .args(["-X", "-c", &format!("drop table if exists bookings; {LEDGER}")])
        .assert()
        .success();
    let page = std::fs::read_to_string(crate::support::repo("docs/lookup.md")).unwrap();
    let block = |start: &str| page.split("```").find(|it| it.contains(start)).unwrap().split_once('\n').unwrap().1;
    let lookup = block("\"psql\"").split_once('\n').unwrap().1;
    let query = block("\\getenv").replace("refunds", "bookings");
    let folder = with_lookup(&(confirmed_writes(1) + &unknown_writes(2)), lookup).with("find.sql", &query);
    assert_eq!(effects(&folder), ["SHIP-1 executed", "SHIP-2 not_executed"]);
    assert_could_not_look(&ask(&folder.with("find.sql", query.replace("bookings", "missing"))), "does not exist");
}
