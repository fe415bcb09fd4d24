//! Files and pastes as people have them, and input that cannot be read.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::incident::{CLIENT, SERVER, expected, gaps, verdicts};
use crate::support::Folder;

pub const HEALTHY: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"book_van","arguments":{}}}
{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"{\"id\":\"VAN-1\"}"}]}}
"#;

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn bzip2(text: &str) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

fn each_line(log: &str, change: impl Fn(&str) -> String) -> String {
    log.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn every_file_form_gives_one_verdict() {
    let (start, end) = SERVER.split_at(40);
    for (form, bytes) in [
        ("CRLF", SERVER.replace('\n', "\r\n").into_bytes()),
        ("CR", SERVER.replace('\n', "\r").into_bytes()),
        ("no last line end", SERVER.trim_end().into()),
        ("BOM", format!("\u{feff}{SERVER}").into_bytes()),
        ("UTF-16LE", utf16(SERVER, u16::to_le_bytes)),
        ("UTF-16BE", utf16(SERVER, u16::to_be_bytes)),
        ("Latin-1", SERVER.chars().map(|c| c as u8).collect()),
        ("truncated under its writer", [vec![0; 9000], SERVER.into()].concat()),
        ("gzip", gzip(SERVER)),
        ("gzip in two members", [gzip(start), gzip(end)].concat()),
        ("zstd", zstd::encode_all(SERVER.as_bytes(), 1).unwrap()),
        ("bzip2", bzip2(SERVER)),
        ("xz", include_bytes!("../files/server.log.xz").into()),
        ("gzip of UTF-16", gzip(utf16(SERVER, u16::to_le_bytes))),
    ] {
        let folder = Folder::new().with("a.log", CLIENT).with("b.log", &bytes);
        for report in
            [folder.report(&["a.log", "b.log"]), folder.piped(bytes, &["a.log", "-", "--format", "json"]).json()]
        {
            assert_eq!((verdicts(&report), gaps(&report).len()), (expected(), 0), "{form}");
        }
    }
}

#[test]
fn every_paste_gives_one_verdict() {
    let both = format!("# client\n{CLIENT}\n# server\n{SERVER}");
    let wrapped =
        |line: &str| line.chars().collect::<Vec<_>>().chunks(80).map(String::from_iter).collect::<Vec<_>>().join("\n");
    for paste in [
        both.clone(),
        format!("{both}\n{both}"),
        format!("what the agent said:\n```\n{CLIENT}```\nand the pod\n```text\n{SERVER}```\nthoughts?"),
        format!("```{}```\n```{}```", CLIENT.trim_end(), SERVER.trim_end()),
        format!("==> agent.log <==\n{CLIENT}\n==> moves.log <==\n{SERVER}"),
        format!("--- client ---\n{CLIENT}--- server ---\n{SERVER}"),
        each_line(&both, |line| format!("> {line}")),
        each_line(&both, |line| format!("    {line}")),
        each_line(&both, |line| format!("│ {line:120} │")),
        each_line(&both, |line| format!("\u{1b}[2m{}\u{1b}[0m", line.replace("ERROR", "\u{1b}[1;31mERROR\u{1b}[22m"))),
        each_line(&both, wrapped),
        both.replace(' ', "\u{a0}"),
        both.replace("{\"", "{“").replace(":\"", ":“").replace(",\"", ",“").replace('"', "”"),
    ] {
        let report = Folder::new().piped(paste.clone(), &["--format", "json"]).json();
        assert_eq!(verdicts(&report), expected(), "{paste}");
    }
}

#[test]
fn a_rotated_log_is_one_log_oldest_first() {
    let lines: Vec<_> = SERVER.split_inclusive('\n').collect();
    for [oldest, older, current] in [
        ["moves.log.10.gz", "moves.log.2", "moves.log"],
        ["moves.log-20260321.gz", "moves.log-20260322", "moves.log"],
        ["moves.log.old.gz", "moves.log.1", "moves.log"],
        ["moves-previous.log.gz", "moves.log.1774256438", "moves.log"],
        ["moves2.log.gz", "moves1.log", "moves.log"],
        ["moves-2026-03-09.log.gz", "moves-2026-03-10.log", "moves.log"],
    ] {
        let [oldest, older, current] = [oldest, older, current].map(|name| format!("logs/pod/{name}"));
        let folder = Folder::new()
            .with("logs/agent.log", CLIENT)
            .with(&oldest, gzip(lines[0]))
            .with(&older, lines[1..3].concat())
            .with(&current, lines[3..].concat())
            .with("logs/.agent.log.swp", [1; 64])
            .with("logs/triage.toml", "");
        let report = folder.report(&["logs", "logs/agent.log"]);
        let names: Vec<_> =
            report["files"].as_array().unwrap().iter().map(|file| file["name"].as_str().unwrap()).collect();
        assert_eq!(names, ["logs/agent.log", &oldest, &older, &current]);
        assert_eq!(verdicts(&report), expected());
    }
}

#[test]
fn a_suppliers_records_settle_a_write_in_any_table() {
    for table in [
        "booking_id,our_ref,status,created_at\nVAN-55120,MOVE-7301,confirmed,2026-03-23T09:00:38Z\n",
        "Bookings in March;;;\r\n;;;\r\nBOOKING ID;OUR REF;STATUS;CREATED\r\n;;;\r\nVAN-55120;MOVE-7301;confirmed;23.03.2026 09:00:38\r\n",
        "Booking Id\tOur Ref\tStatus\nVAN-55120\tMOVE-7301\tconfirmed\n",
        " booking_id |  our_ref\n------------+-----------\n VAN-55120  | MOVE-7301\n(1 row)\n",
        r#"{"bookings": [{"id": "VAN-55120", "our_ref": "MOVE-7301"}], "next": null}"#,
    ] {
        let report = Folder::new().with("a.log", CLIENT).with("export", table).report(&[
            "a.log",
            "export",
            "--ref",
            "MOVE-7301",
        ]);
        assert_eq!(verdicts(&report)[0], expected()[0], "{table}");
    }
}

#[test]
fn nothing_to_read_is_an_error_that_names_the_place() {
    let folder = Folder::new().with("blank.log", "\n \n").with("logs/.keep", "");
    folder.triage(&["gone.log"]).fails(1, "cannot read gone.log: no such file");
    folder.triage(&["blank.log"]).fails(1, "blank.log is empty");
    folder.triage(&["logs"]).fails(1, "the folder logs holds no log files");
    folder.piped("", &["-"]).fails(1, "stdin is empty");
}

#[test]
fn what_cannot_be_read_is_named_and_never_passes_for_healthy() {
    let healthy = Folder::new().with("a.log", HEALTHY);
    assert_eq!(healthy.triage(&["a.log", "--exit-code"]).code, 0);
    let packed = gzip("tick\n".repeat(1000));
    let megabyte = zstd::encode_all(&vec![b'a'; 1 << 20][..], 1).unwrap();
    for (bytes, cause) in [
        ((0..=255).cycle().take(4096).collect(), "binary data"),
        (b"PK\x03\x04 sheet".to_vec(), "cut short or damaged"),
        (b"\xd0\xcf\x11\xe0".to_vec(), "save it as .xlsx"),
        (format!("{}{{}}{}", "{\"_source\":".repeat(20), "}".repeat(20)).into_bytes(), "more than 16 envelopes"),
        (b"Line limit: 1000 (1000 returned)\n".to_vec(), "line limit"),
        (b"---\ninsertId: a\ntextPayload: 'cut\n".to_vec(), "YAML entry"),
        (packed[..packed.len() - 12].to_vec(), "cut short or damaged"),
        (br#"{"msg":"tick","n":"#.to_vec(), "ends in the middle"),
        (vec![b'a'; 17 << 20], "over 16 MiB"),
        (megabyte.repeat(300), "decompresses to over 256 MiB"),
        ((0..6).fold(b"tick".to_vec(), |bytes, _| gzip(bytes)), "compressed more than"),
        (format!("{}1{}\n", "{\"a\":".repeat(5000), "}".repeat(5000)).into_bytes(), "nested more than"),
        (b"id,status\n1,\"open\n".to_vec(), "quoted cell"),
    ] {
        let run = Folder::new().with("a.log", HEALTHY).with("bad", bytes).triage(&[
            "bad",
            "a.log",
            "--exit-code",
            "--format",
            "json",
        ]);
        run.fails(3, cause);
        run.fails(3, "bad:");
        assert_eq!(run.json()["summary"]["healthy"], 1, "{cause}");
    }
}

#[test]
fn of_a_decompression_bomb_only_the_ordinary_start_is_read() {
    let noise: String =
        (0..50_000_u64).map(|n| format!("INFO idle span={:x}\n", n.wrapping_mul(u64::MAX / 7919))).collect();
    let start = zstd::encode_all(format!("{noise}{HEALTHY}").as_bytes(), 1).unwrap();
    for filler in ["tick tock\n", "tick\ntock\n", "\n", " ", "{\"a\":1}\n", "{\n"] {
        let megabyte = zstd::encode_all(filler.repeat((1 << 20) / filler.len()).as_bytes(), 1).unwrap();
        let folder = Folder::new().with("bomb", [start.clone(), megabyte.repeat(3000)].concat());
        let run = folder.triage(&["bomb", "--exit-code", "--format", "json"]);
        run.fails(3, "decompresses to over 256 MiB");
        let summary = &run.json()["summary"];
        assert!(summary["healthy"] == 1 && summary["lines"].as_u64() < Some(1_000_000), "{filler:?}: {summary}");
    }
}

#[test]
fn a_warning_names_a_file_whose_name_is_among_its_words() {
    Folder::new().with("data", [1; 64]).triage(&["data"]).fails(3, "data:1: this is binary data");
}

#[test]
fn lines_after_one_that_is_too_long_keep_their_numbers() {
    let server = format!("{}\n{SERVER}", "a".repeat(17 << 20));
    let report = Folder::new().with("a.log", CLIENT).with("b.log", server).report(&["a.log", "b.log"]);
    let timeline = report["actions"][0]["timeline"].as_array().unwrap();
    let landed = timeline.iter().find(|entry| entry["receipt"] == "VAN-55120").unwrap();
    assert_eq!((&landed["file"], &landed["line"]), (&"b.log".into(), &3.into()));
}
