//! Parser files: the embedded ones, a team's own, and the commands that test them.

use serde_json::json;

use crate::support::{Folder, repo};

const LOG: &str = "\
2026-05-04T10:00:00Z ~A1~ hire_trailer
2026-05-04T10:00:45Z ~X2~ hire_trailer
";

const PARSER: &str = r#"format = 1
name = "yard"
about = "The yard's dispatcher"
hop = "client"

[[rules]]
contains = "~A1~"
pattern = '~A1~ (?<tool>\w+)'
event = "call_sent"

[[rules]]
contains = "~X2~"
pattern = '~X2~ (?<tool>\w+)'
event = "call_ended"
cause = "timed_out"

[[samples]]
line = "2026-05-04T10:00:45Z ~X2~ hire_trailer"
gives = ["call_ended timed_out tool=hire_trailer"]
"#;

fn with_parser(text: &str) -> Folder {
    Folder::new().with("own/yard.toml", text).with("a.log", LOG)
}

/// The name and the text of each file in `parsers/`.
pub fn embedded() -> Vec<(String, String)> {
    let paths = repo("parsers").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = paths
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), std::fs::read_to_string(path).unwrap()))
        .collect();
    files.sort();
    files
}

#[test]
fn every_embedded_sample_gives_its_events() {
    let total: usize = embedded().iter().map(|(_, text)| text.matches("[[samples]]").count()).sum();
    // Named as a team's own, the files also have their format and their patterns checked.
    for args in [&["parsers", "test"][..], &["parsers", "test", repo("parsers").to_str().unwrap()]] {
        let run = Folder::new().triage(args);
        assert_eq!(run.says(&format!("{total} samples passed, 0 failed")).code, 0);
    }
}

#[test]
fn every_embedded_file_is_listed_and_has_a_sample_with_an_event() {
    let listing = Folder::new().triage(&["parsers"]).stdout;
    let listed: Vec<_> = listing.lines().map(|line| line.split(' ').next().unwrap()).collect();
    for (name, text) in embedded() {
        assert!(listed.contains(&name.as_str()), "{name}.toml has another `name`");
        assert!(text.matches("gives = []").count() < text.matches("gives = [").count(), "{name} needs a sample");
    }
}

#[test]
fn a_teams_own_files_are_listed_first_with_their_paths() {
    let run = with_parser(PARSER).triage(&["parsers", "--parsers", "own"]);
    assert!(run.stdout.starts_with("yard "), "{run:#?}");
    run.says("yard The yard's dispatcher (own/yard.toml)").says("nginx");
}

#[test]
fn only_the_named_files_samples_run_and_each_runs_once() {
    let folder = with_parser(PARSER).with("own/other.toml", PARSER.replace("timed_out tool", "broken tool"));
    for args in [&["parsers", "test", "own/yard.toml"][..], &["parsers", "test", "own/yard.toml", "--parsers", "own"]] {
        let run = folder.triage(args);
        assert_eq!((run.code, run.stdout.as_str()), (0, "1 sample passed, 0 failed\n"));
    }
}

#[test]
fn a_failing_sample_shows_its_place_and_both_readings() {
    let run = with_parser(&PARSER.replace("timed_out tool", "broken tool")).triage(&["parsers", "test", "own"]);
    assert_eq!(run.code, 1);
    run.says("own/yard.toml, sample 1: 2026-05-04T10:00:45Z ~X2~ hire_trailer")
        .says(r#"expected ["call_ended broken tool=hire_trailer"] got ["call_ended timed_out tool=hire_trailer"]"#)
        .says("0 samples passed, 1 failed");
}

#[test]
fn a_file_with_no_sample_does_not_pass() {
    let folder = with_parser(PARSER.split("[[samples]]").next().unwrap());
    folder.triage(&["parsers", "test", "own/yard.toml"]).fails(1, "there is no sample to run");
}

#[test]
fn a_faulty_file_stops_every_command_and_names_the_place() {
    for (right, wrong, error) in [
        (r"~X2~ (?<tool>\w+)", r"~X2~ (?<tool>\w+", "own/yard.toml: rule 2: its pattern is not a regular expression"),
        ("cause =", "cuase =", "own/yard.toml:15: unknown field `cuase`; did you mean `cause`?"),
        (
            r#""call_sent""#,
            r#""call_send""#,
            "own/yard.toml:9: event: unknown value `call_send`; did you mean `call_sent`?",
        ),
        ("format = 1", "format = 3", "own/yard.toml: this triage reads parser formats 1 to 2, not 3"),
        (
            r#"contains = "~A1~""#,
            "",
            "own/yard.toml: rule 1: it needs `contains` to read text, or `when` to read fields",
        ),
        (r#"contains = "~A1~""#, "when = { code = 1 }", "own/yard.toml: rule 1: `pattern` reads text"),
        (
            r"pattern = '~A1~ (?<tool>\w+)'",
            "when = { code = 1 }",
            "own/yard.toml: rule 1 reads fields; write `format = 2`",
        ),
        (
            r"pattern = '~A1~ (?<tool>\w+)'",
            "when = { code = { matchs = 'A' } }",
            "own/yard.toml:8: when: a test is a value",
        ),
    ] {
        let folder = with_parser(&PARSER.replace(right, wrong));
        folder.triage(&["parsers", "test", "own/yard.toml"]).fails(1, error);
        folder.triage(&["a.log", "--parsers", "own"]).fails(1, error);
    }
    with_parser(PARSER).triage(&["a.log", "--parsers", "onw"]).fails(1, "cannot read parsers from onw");
}

#[test]
fn the_flag_or_the_config_teaches_a_layout() {
    let folder = with_parser(PARSER).with("team/triage.toml", r#"parsers = "../own""#);
    assert_eq!(folder.triage(&["a.log"]).code, 3);
    let by_flag = folder.report(&["a.log", "--parsers", "own"]);
    let by_named_config = folder.report(&["a.log", "--config", "team/triage.toml"]);
    let by_default_config = folder.with("triage.toml", r#"parsers = ["own"]"#).report(&["a.log"]);
    for report in [by_flag, by_named_config, by_default_config] {
        let action = &report["actions"][0];
        assert_eq!(
            json!([action["tool"], action["effect"], action["step"]]),
            json!(["hire_trailer", "unknown", "query_our_ref"])
        );
    }
}

#[test]
fn events_accounts_for_every_line() {
    let log = format!(
        "{LOG}\
         2026-05-04T10:01:00Z INFO calling list_rates lane=RTM password=hunter2hunter2\n\
         2026-05-04T10:01:01Z INFO cache \x07warmed\n"
    );
    let run = with_parser(PARSER).with("a.log", log).triage(&["events", "a.log", "--parsers", "own"]);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!(lines.len(), 4, "{run:#?}");
    assert_eq!(lines[0], "a.log:1  call_sent tool=hire_trailer [exact: parser_rule, yard]");
    assert_eq!(lines[1], "a.log:2  call_ended timed_out tool=hire_trailer [exact: parser_rule, yard]");
    assert!(lines[2].starts_with("a.log:3  call_sent tool=list_rates args.lane=RTM"), "{run:#?}");
    assert!(lines[3].starts_with("a.log:4  no event: 2026-05-04T10:01:01Z INFO cache"), "{run:#?}");
    assert!(!run.stdout.contains("hunter2") && !run.stdout.contains('\x07'), "{run:#?}");
}

#[test]
fn a_parser_file_of_the_first_format_still_loads() {
    let run = Folder::new().triage(&["parsers", "test", repo("tests/formats/v1/parser.toml").to_str().unwrap()]);
    assert_eq!(run.says("3 samples passed, 0 failed").code, 0);
}

#[test]
fn a_parser_file_of_the_second_format_still_loads() {
    let run = Folder::new().triage(&["parsers", "test", repo("tests/formats/v2/parser.toml").to_str().unwrap()]);
    assert_eq!(run.says("4 samples passed, 0 failed").code, 0);
}
