//! One incident through every prefix, envelope and export gives one verdict.

use serde_json::{Value, json};

use crate::incident::{CLIENT, Collected, SERVER, collected, expected, gaps, verdicts};
use crate::support::Folder;

fn lines(wrap: impl Fn(&Collected) -> String) -> String {
    collected(SERVER).iter().map(|line| wrap(line) + "\n").collect()
}

fn list(wrap: impl Fn(&Collected) -> Value) -> Value {
    collected(SERVER).iter().map(wrap).collect()
}

fn report(server: &str) -> Value {
    Folder::new().with("a.log", CLIENT).with("b.log", server).report(&["a.log", "b.log"])
}

#[track_caller]
fn gives_the_verdict(server: &str) {
    let report = report(server);
    assert_eq!(verdicts(&report), expected(), "{server}");
    assert_eq!(gaps(&report), [""; 0], "{server}");
}

fn cell(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn docker(line: &Collected, log: &str) -> String {
    json!({"log": log, "stream": "stderr", "time": line.iso_nanos()}).to_string()
}

fn cloudwatch_event(line: &Collected) -> Value {
    json!({"logStreamName": "moves/1", "timestamp": line.millis, "message": line.text, "ingestionTime": line.millis, "eventId": "38"})
}

fn cloudwatch() -> Value {
    json!({"events": list(cloudwatch_event), "searchedLogStreams": []})
}

fn insights() -> Value {
    let row = |line: &Collected| json!([{"field": "@timestamp", "value": format!("2026-03-23 {}", line.clock)}, {"field": "@message", "value": line.text}, {"field": "@ptr", "value": "Cm4K"}]);
    json!({"results": list(row), "statistics": {"recordsMatched": 8.0}, "status": "Complete"})
}

fn loki() -> Value {
    let stream = json!({"stream": {"app": "moves"}, "values": list(|line| json!([line.nanos(), line.text]))});
    json!({"status": "success", "data": {"resultType": "streams", "result": [stream], "stats": {}}})
}

fn search() -> Value {
    let source = |line: &Collected| json!({"@timestamp": line.iso(), "message": line.text, "host": {"name": "n1"}, "log": {"offset": 7, "file": {"path": "/var/log/moves.log"}}, "input": {"type": "log"}});
    let hits = list(|line| json!({"_index": "logs", "_id": "x", "_source": source(line)}));
    json!({"took": 3, "timed_out": false, "_shards": {"failed": 0}, "hits": {"total": {"value": 8}, "hits": hits}})
}

fn with(mut export: Value, pointer: &str, key: &str, value: Value) -> String {
    export.pointer_mut(pointer).unwrap()[key] = value;
    export.to_string()
}

#[test]
fn the_verdict_rests_on_the_wrapped_log() {
    gives_the_verdict(SERVER);
    let alone = verdicts(&Folder::new().with("a.log", CLIENT).report(&["a.log"]));
    assert_eq!([&alone[0]["effect"], &alone[1]["effect"]], ["unknown", "unknown"]);
}

#[test]
fn prefixes() {
    let prefixes: [fn(&Collected) -> String; 16] = [
        |_| "17:".into(),
        |_| "logs/moves.log.1:17:".into(),
        |_| "moves.log-17-".into(),
        |_| "    17\t".into(),
        |_| "moves-1  | ".into(),
        |line| format!("\u{1b}[36mmoves-1  | \u{1b}[0m{} ", line.iso_nanos()),
        |_| "0|moves    | ".into(),
        |line| format!("[pod/moves-7d9/app] {} ", line.iso_nanos()),
        |_| "moves-6c9f7d8b5-x2k4j app ".into(),
        |line| format!("{} stderr F ", line.iso_nanos()),
        |line| format!("Mar 23 {} n1 moves[812]: ", &line.clock[..8]),
        |line| format!("2026-03-23T{}+0000 n1 moves[812]: ", &line.clock[..8]),
        |line| format!("<134>1 {} n1 moves 812 - - ", line.iso()),
        |line| format!("2026-03-23T{}Z {{app=\"moves\"}} ", &line.clock[..8]),
        |line| format!("2026-03-23T{}000+00:00 ecs/moves/9f2 ", line.clock),
        |line| format!("> 4:moves-1  | {} stdout F ", line.iso_nanos()),
    ];
    for prefix in prefixes {
        gives_the_verdict(&lines(|line| prefix(line) + &line.text));
    }
}

#[test]
fn envelopes_of_one_line() {
    let envelopes: [fn(&Collected) -> Value; 8] = [
        |line| json!({"log": format!("{}\n", line.text), "stream": "stderr", "time": line.iso_nanos()}),
        |line| json!({"date": line.millis, "log": line.text, "kubernetes": {"pod_name": "moves-1"}}),
        |line| json!({"MESSAGE": line.text, "__REALTIME_TIMESTAMP": format!("{}000", line.millis), "_PID": "8", "PRIORITY": "6"}),
        |line| json!({"MESSAGE": line.text.as_bytes(), "__REALTIME_TIMESTAMP": format!("{}000", line.millis)}),
        |line| json!({"labels": {"app": "moves"}, "line": line.text, "timestamp": line.iso()}),
        |line| json!({"insertId": "a", "logName": "stderr", "severity": "ERROR", "textPayload": line.text, "timestamp": line.iso()}),
        |line| json!({"preview": false, "result": {"_raw": line.text, "_time": line.iso(), "host": "n1", "source": "moves", "index": "main"}}),
        cloudwatch_event,
    ];
    for envelope in envelopes {
        gives_the_verdict(&lines(|line| envelope(line).to_string()));
        gives_the_verdict(&lines(|line| format!("{:#}", envelope(line))));
        gives_the_verdict(&format!("{:#}", list(envelope)));
    }
}

#[test]
fn exports() {
    let record = |line: &Collected| json!({"timeUnixNano": "0", "observedTimeUnixNano": line.nanos(), "body": {"stringValue": line.text}});
    let fields =
        |line: &Collected| json!({"_index": "logs", "fields": {"@timestamp": [line.iso()], "message": [line.text]}});
    let datadog = |line: &Collected| json!({"type": "log", "attributes": {"timestamp": line.iso(), "service": "moves", "status": "info", "message": line.text}});
    for export in [
        cloudwatch(),
        insights(),
        loki(),
        search(),
        json!({"hits": {"total": 8, "hits": list(fields)}}),
        json!({"resourceLogs": [{"resource": {}, "scopeLogs": [{"logRecords": list(record)}]}]}),
        json!({"preview": false, "fields": [{"name": "_raw"}], "results": list(|line| json!({"_raw": line.text, "_time": line.iso()}))}),
        json!({"data": list(datadog), "meta": {}}),
        list(|line| json!({"@timestamp": line.iso(), "@message": line.text})),
    ] {
        gives_the_verdict(&export.to_string());
        gives_the_verdict(&format!("here is the export:\n```json\n{export:#}\n```\n"));
    }
}

#[test]
fn tables_of_log_lines() {
    let datadog = lines(|line| format!("{},\"n1\",\"moves\",{}", cell(&line.iso()), cell(&line.text)));
    gives_the_verdict(&format!("Date,Host,Service,Content\n{datadog}"));
    let entries = SERVER.split("2026-03-23T").skip(1);
    let rows: String = entries
        .map(|entry| format!("2026-03-23 {},{}\n", &entry[..12], cell(&format!("2026-03-23T{entry}"))))
        .collect();
    gives_the_verdict(&format!("@timestamp,@message\n{rows}"));
}

#[test]
fn a_traceback_survives_a_newest_first_export() {
    let reversed = |mut export: Value, pointer: &str| {
        export.pointer_mut(pointer).unwrap().as_array_mut().unwrap().reverse();
        export.to_string()
    };
    let bottom_up = |text: String| text.split_inclusive('\n').rev().collect::<String>();
    gives_the_verdict(&reversed(loki(), "/data/result/0/values"));
    gives_the_verdict(&reversed(insights(), "/results"));
    gives_the_verdict(&bottom_up(lines(|line| format!("{} {{app=\"moves\"}} {}", line.iso(), line.text))));
    let rows = bottom_up(lines(|line| format!("{},n1,moves,{}", line.iso(), cell(&line.text))));
    gives_the_verdict(&format!("Date,Host,Service,Content\n{rows}"));

    // A search that sorts by time leaves the lines of one moment as they were indexed.
    let mut sorted = search();
    let time = |hit: &Value| std::cmp::Reverse(hit["_source"]["@timestamp"].to_string());
    sorted["hits"]["hits"].as_array_mut().unwrap().sort_by_key(time);
    gives_the_verdict(&sorted.to_string());
}

#[test]
fn lines_that_a_runtime_cut_are_rejoined() {
    let health = "INFO:     10.0.0.1:4 - \"GET /health HTTP/1.1\" 200 OK";
    gives_the_verdict(&lines(|line| {
        let (time, (start, end)) = (line.iso_nanos(), line.text.split_at(30));
        format!("{time} stderr P {start}\n{time} stderr F {end}")
    }));
    let pieces = lines(|line| {
        let (start, end) = line.text.split_at(30);
        format!("{}\n{}", docker(line, start), docker(line, &format!("{end}\n")))
    });
    gives_the_verdict(&format!("{}\n{pieces}", docker(&collected(SERVER)[0], &format!("{health}\n"))));
}

#[test]
fn envelopes_nest() {
    let event = |line: &Collected| json!({"timestamp": line.millis, "message": docker(line, &format!("moves-1  | {}\n", line.text))});
    gives_the_verdict(&json!({"events": list(event)}).to_string());
}

#[test]
fn an_envelopes_time_serves_lines_that_have_none() {
    let server =
        lines(|line| docker(line, &format!("{}\n", line.text.trim_start_matches(&format!("{} ", line.iso())))));
    gives_the_verdict(&server);
    assert!(report(&server)["actions"][0]["last_seen"].as_str().unwrap().contains("09:00:38.500"));
}

#[test]
fn an_export_over_the_record_limit_is_streamed() {
    let noise = json!({"timestamp": 1_774_224_000_000_u64, "message": "-".repeat(100_000), "logStreamName": "other"});
    let mut export = cloudwatch();
    export["events"].as_array_mut().unwrap().splice(0..0, vec![noise; 180]);
    let report = report(&export.to_string());
    assert_eq!((verdicts(&report), gaps(&report).len()), (expected(), 0));
}

#[test]
fn an_export_that_is_cut_short_says_so_and_is_still_read() {
    let whole = format!("{:#}", cloudwatch());
    let mut hundred = loki();
    hundred["data"]["result"]
        .as_array_mut()
        .unwrap()
        .push(json!({"stream": {"app": "cron"}, "values": vec![["1774224000000000000", "tick"]; 92]}));
    for (export, cause) in [
        (with(cloudwatch(), "", "nextToken", json!("Bx")), "nextToken"),
        (with(insights(), "", "status", json!("Running")), "Running"),
        (with(insights(), "/statistics", "recordsMatched", json!(90.0)), "8 of 90"),
        (with(search(), "", "timed_out", json!(true)), "stopped early"),
        (with(search(), "/_shards", "failed", json!(2)), "2 of its shards"),
        (with(search(), "/hits/total", "value", json!(40)), "8 of 40"),
        (with(loki(), "", "warnings", json!(["too many series"])), "too many series"),
        (hundred.to_string(), "exactly 100 lines"),
        (whole[..whole.find("searchedLogStreams").unwrap()].to_owned(), "cut off"),
        (format!("{SERVER}{}\n", json!({"MESSAGE": null, "_PID": "8"})), "--all"),
    ] {
        let report = report(&export);
        assert!(gaps(&report).iter().any(|gap| gap.contains(cause)), "{cause}: {:?}", gaps(&report));
        assert_eq!(verdicts(&report)[0], expected()[0], "{cause}");
    }
}
