//! Where records begin and end. `tests/cli` checks the verdicts that follow from them.

use super::*;

/// Each record as `LINE FORM <STREAM> TEXT`, then each gap.
fn records(text: &str) -> Vec<String> {
    let input = Input { origin: Origin::Text { name: "paste".into(), text: text.into() }, hop: None };
    let mut seen = Vec::new();
    let describe =
        |record: Record| format!("{} {:?} <{}> {}", record.place.line, record.form, record.stream, record.text);
    let manifest = read(&[input], &mut |record| seen.push(describe(record))).unwrap();
    seen.extend(manifest.gaps.iter().map(|gap| format!("{} Gap {}", gap.place.line, gap.message)));
    seen
}

/// The same, without the text.
fn outline(text: &str) -> Vec<String> {
    records(text).iter().map(|record| record.split_inclusive('>').next().unwrap().to_owned()).collect()
}

#[test]
fn lines_that_resemble_prefixes_or_headers_stay_whole() {
    for line in [
        "10:14:02.114 call book_van",
        "9:14:02 call book_van",
        "12-03-2026 10:00:01 call book_van",
        "2026-03-02 10:00:01.120 | INFO     | app:run:12 - call book_van",
        "INFO | call book_van",
        "server.py:65: call book_van",
        "2026-03-02T09:00:01.120Z INFO worker[12]: call book_van",
        "2026-03-02T09:00:01.120Z tools/vans/book call book_van",
        "hello, the order failed, any idea",
        r#"{"msg":"found","line":"12","items":[{"id":"V-1"}]}"#,
        r#"{"jsonrpc":"2.0","id":1,"result":{"tools":[{"name":"book_van"}]}}"#,
        r#"{"tools":[{"name":"book_van"}]}"#,
        r#"{"orders":[]}"#,
        r#"{"note":"she said “now”: twice"}"#,
    ] {
        assert_eq!(records(&format!("{line}\n{line}\n")), [1, 2].map(|number| format!("{number} Entry <> {line}")));
    }
}

#[test]
fn a_sentence_with_a_comma_is_no_header_for_log_lines_with_one() {
    let paste = "status,order\n2026-03-02 10:00:01,120 INFO call book_van\n";
    assert_eq!(outline(paste), ["1 Entry <>", "2 Entry <>"]);
}

#[test]
fn headings_name_streams_and_programs_banners_do_not() {
    let paste =
        "# client\ncall a\n=== Function Output ===\nfailed\n# Vans Ltd\n201\n\nwhat the pod said\n==> b.log <==\nx\n";
    let streams = [
        "1 Entry <client>",
        "2 Entry <client>",
        "3 Entry <client>",
        "4 Entry <client>",
        "5 Entry <Vans Ltd>",
        "6 Entry <Vans Ltd>",
        "8 Entry <Vans Ltd>",
        "10 Entry <b.log>",
    ];
    assert_eq!(outline(paste), streams);
    assert_eq!(outline("mine\n```text\na\n```\nb\n"), ["1 Entry <>", "3 Entry <mine>", "5 Entry <>"]);
}

#[test]
fn an_indented_log_under_a_sentence_keeps_its_lines() {
    assert_eq!(outline("I get this\n    Invoking a\n    Invoking b\n"), ["1 Entry <>", "2 Entry <>", "3 Entry <>"]);
}

#[test]
fn rich_lines_are_unwrapped() {
    let log = "\
[03/02/26 10:00:01] INFO     Booking                                   vans.py:5
                    INFO     HTTP Request: POST                  _client.py:1740
                             https://api.vans.example/v1/booking
                             s \"HTTP/1.1 201 Created\"
                    ERROR    Failed                                    vans.py:9
                             Traceback (most recent call last):
                               File \"/srv/vans.py\", line 8, in
                             <module>
                             TimeoutError: the read operation
                             timed out
";
    let trace = "Traceback (most recent call last):\n  File \"/srv/vans.py\", line 8, in <module>\nTimeoutError: the read operation timed out";
    assert_eq!(
        records(log),
        [
            "1 Entry <> [03/02/26 10:00:01] INFO     Booking",
            "2 Entry <> [03/02/26 10:00:01] INFO     HTTP Request: POST https://api.vans.example/v1/bookings \"HTTP/1.1 201 Created\"",
            "5 Entry <> [03/02/26 10:00:01] ERROR    Failed",
            &format!("6 Trace <> {trace}"),
        ]
    );
}

#[test]
fn quoted_source_code_heads_no_table() {
    let frame = "  File \"vans.py\", line 8, in book";
    for (prefix, code) in [("", "return call(name, path, url)"), ("api-1  | ", "reply.raise_for_status()")] {
        let lines = ["Traceback (most recent call last):", frame, &format!("    {code}"), frame, "httpx.ReadTimeout"];
        let found = outline(&lines.map(|line| format!("{prefix}{line}\n")).concat());
        assert!(matches!(&found[..], [only] if only.starts_with("1 Trace")), "{found:?}");
    }
}

#[test]
fn a_drawn_exception_group_is_one_trace() {
    let log = "\
╭─ Traceback (most recent call last) ─╮
│ /srv/vans.py:8 in book              │
╰─────────────────────────────────────╯
ExceptionGroup: unhandled errors (1 sub-exception)

╭───────── Sub-exception #1 ──────────╮
│ ReadTimeout: no answer              │
╰─────────────────────────────────────╯
Invoking book_van
";
    assert_eq!(outline(log), ["1 Trace <>", "9 Entry <>"]);
    assert!(records(log)[0].ends_with("\n  | ReadTimeout: no answer"));
}

#[test]
fn interleaved_streams_keep_their_own_traces_in_order() {
    let log = "\
py-1  | Traceback (most recent call last):
js-1  | TypeError: fetch failed
py-1  |   File \"a.py\", line 1, in f
js-1  |     at run (/app/a.js:1:2) {
py-1  | OSError: reset
js-1  |   [cause]: Error: read ECONNRESET
py-1  |
js-1  | }
py-1  | During handling of the above exception, another exception occurred:
py-1  | Traceback (most recent call last):
py-1  |   File \"a.py\", line 3, in f
py-1  | httpx.ReadError
py-1  | Invoking book_van
";
    assert_eq!(outline(log), ["1 Trace <py-1>", "2 Trace <js-1>", "13 Entry <py-1>"]);
}

#[test]
fn java_and_go_frames_stay_with_their_exception() {
    let java =
        "java.io.IOException: x\n\tat a.B.c(B.java:1)\nCaused by: java.net.ConnectException\n\t... 3 more\nnext\n";
    assert_eq!(outline(java), ["1 Trace <>", "5 Entry <>"]);
    let go = "panic: closed\n\ngoroutine 1 [running]:\nmain.book(0x1)\n\t/app/main.go:9 +0x1d\nexit status 2\n";
    assert_eq!(outline(go), ["1 Trace <>", "6 Entry <>"]);
}

#[test]
fn a_gemini_box_holds_a_record_for_each_call() {
    let screen = "\
╭────────────────────────────────────────────────╮
│ x  book_van (vans MCP Server) {\"note\":\"by the  │
│    gate\"}                                      │
│                                                │
│    MCP error -32001: Request                   │
│    timed out                                   │
│ ✓  list_vans (vans MCP Server) {}              │
╰────────────────────────────────────────────────╯
";
    assert_eq!(
        records(screen),
        [
            "2 Entry <> x  book_van (vans MCP Server) {\"note\":\"by the gate\"}\nMCP error -32001: Request timed out",
            "7 Entry <> ✓  list_vans (vans MCP Server) {}",
        ]
    );
}

#[test]
fn a_list_in_a_langchain_message_is_its_result() {
    let screen = "==== Tool Message ====\nName: list_vans\n\n[{\"id\":\"V-1\"}]\n\nInvoking book_van\n";
    assert_eq!(outline(screen), ["1 Entry <>", "6 Entry <>"]);
}

#[test]
fn a_line_as_wide_as_a_screen_swallows_no_heading() {
    let paste = format!("{:x<80}\n# server\n10:00:01 INFO listening\n", "10:00:00 INFO timed out ");
    assert_eq!(outline(&paste).last().unwrap(), "3 Entry <server>");
}

#[test]
fn cut_json_swallows_nothing() {
    let cut = r#"read: {"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"book_v"#;
    let paste = format!("{cut}\nwrite: {{\"id\":3}}\n{{\"a\":1,\n{{\"b\":2}}\n");
    assert_eq!(outline(&paste), ["1 Entry <>", "2 Entry <>", "3 Entry <>", "4 Entry <>"]);
    assert_eq!(records(&format!("{cut}\nan\"}}}}\n")), [format!("1 Entry <> {cut}an\"}}}}")]);
}

#[test]
fn every_kind_of_table_gives_the_same_row() {
    for table in [
        "Id,Our Ref\nV-1,R 7\n",
        "Vans booked;\n;\nId;Our Ref\n;\n\"V-1\";\"R 7\"\n",
        "Order details,Values\nId,Our Ref\nV-1,R 7\nTotal,1\n",
        "sep=;\nId;Our Ref\nV-1;R 7\nGrand total:;1.250,00 EUR\n",
        "Id,Our Ref\nV-1,R 7\nTotal for March,-35.00\n",
        "\"Id,Our Ref\";;\n\"V-1,R 7\";;\n",
        "Id\tOur Ref\nV-1\tR 7\n",
        " Id  | Our Ref\n-----+--------\n V-1 | R 7\n(1 row)\n",
        "| Id | Our Ref |\n|---|:--|\n| V-1 | R 7 |\n",
        "┌─────┬─────────┐\n│ Id  │ Our Ref │\n├─────┼─────────┤\n│ V-1 │ R 7     │\n└─────┴─────────┘\n",
        r#"[{"Id":"V-1","Our Ref":"R 7"}]"#,
        "{\n \"vans\": [\n  {\"Id\": \"V-1\",\n   \"Our Ref\": \"R 7\"}\n ],\n \"next\": null\n}\n",
    ] {
        let rows: Vec<_> =
            records(table).iter().filter_map(|record| Some(record.split_once(" Row <> ")?.1.to_owned())).collect();
        assert_eq!(rows, [r#"{"Id":"V-1","Our Ref":"R 7"}"#], "{table}");
    }
}

#[test]
fn titles_captions_and_totals_are_no_rows() {
    let table = "Account name,Main,,,\nCurrency,EUR,,,\nName,Order ID,Date,Address 1,Amount\nMarch 2026,,,,\n\
                 Total Energies,V-1,,,5\nTotal,V-2,,,5\nSUBTOTAL,,,,10\n";
    let rows: Vec<_> = records(table).into_iter().filter(|record| record.contains(r#""Order ID":"#)).collect();
    assert!(matches!(&rows[..], [one, other] if one.contains("V-1") && other.contains("V-2")), "{rows:?}");
}

#[test]
fn a_traceback_stays_under_its_entry_in_a_newest_first_download() {
    let download = "2026-03-02 10:00:09.000\tINFO later\n2026-03-02 10:00:05.000\tERROR failed\n\
                    Traceback (most recent call last):\n  File \"a.py\", line 1, in f\nOSError: reset\n";
    assert_eq!(outline(download), ["1 Entry <>", "2 Entry <>", "3 Trace <>"]);
}

#[test]
fn a_record_with_a_time_in_its_notes_is_no_log_line() {
    for notes in ["2026-03-02 10:00:09 customer called", r#""{""time"":""10:00:09"",""message"":""thanks""}""#] {
        assert_eq!(outline(&format!("Id,Notes\nV-1,{notes}\n")), ["2 Row <>"]);
    }
}

#[test]
fn fields_beside_a_stored_message_are_kept() {
    let fields = r#"{"message":"booked","van":"V-1"}"#;
    for (export, record) in [
        (r#"{"_source":{"message":"booked","van":"V-1","host":{"name":"a"}}}"#, format!("1 Entry <a> {fields}")),
        (r#"{"jsonPayload":{"message":"booked","van":"V-1"}}"#, format!("1 Entry <> {fields}")),
        ("@timestamp,@message,van\n2026-03-02 09:00:00,booked,V-1\n", format!("2 Entry <> {fields}")),
    ] {
        assert_eq!(records(export), [record]);
    }
}

#[test]
fn both_spellings_of_a_span_flatten_alike() {
    let otlp = r#"{"resourceSpans":[{"resource":{"attributes":[{"key":"service.name","value":{"stringValue":"vans"}}]},
        "scopeSpans":[{"spans":[{"name":"POST","kind":3,"traceId":"AB","spanId":"0c","parentSpanId":"",
        "startTimeUnixNano":"1772442000000250000","endTimeUnixNano":1772442001000000000,"status":{"code":2,"message":"late"},
        "attributes":[{"key":"server.port","value":{"intValue":"443"}}],
        "events":[{"name":"exception","attributes":[{"key":"exception.type","value":{"stringValue":"ReadTimeout"}}]}]}]}]}]}"#;
    let console = r#"{"name":"POST","context":{"trace_id":"0xab","span_id":"0x0c"},"kind":"SpanKind.CLIENT","parent_id":null,
        "start_time":"2026-03-02T09:00:00.000250Z","end_time":"2026-03-02T09:00:01.000000Z",
        "status":{"status_code":"ERROR","description":"late"},"attributes":{"server.port":443},
        "events":[{"name":"exception","attributes":{"exception.type":"ReadTimeout"}}],
        "resource":{"attributes":{"service.name":"vans"}}}"#;
    let flat = concat!(
        r#"Span <vans> {"name":"POST","kind":"client","trace_id":"ab","span_id":"0c","#,
        r#""start":"2026-03-02T09:00:00.000250Z","end":"2026-03-02T09:00:01.000000Z","status":"error","#,
        r#""status_message":"late","service":"vans","exception":"ReadTimeout","attributes":{"server.port":443}}"#
    );
    assert_eq!(records(otlp), [format!("2 {flat}")]);
    assert_eq!(records(console), [format!("1 {flat}")]);
}
