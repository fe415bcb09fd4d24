//! What log stores give on "download": newest first, and among fields of their own that are no part of a call.

use serde_json::{Value, json};

use crate::incident::gaps;
use crate::support::Folder;

/// One stored entry.
struct Entry {
    number: usize,
    time: String,
    message: &'static str,
    fields: Value,
}

impl Entry {
    /// As the program wrote it.
    fn line(&self) -> String {
        let mut line = json!({"ts": self.time, "level": "info", "msg": self.message});
        line.as_object_mut().unwrap().extend(self.fields.as_object().unwrap().clone());
        line.to_string()
    }

    fn field(&self, name: &str) -> &str {
        self.fields[name].as_str().unwrap_or_default()
    }

    fn millis(&self) -> usize {
        1_774_256_400_000 + self.number * 10_000
    }
}

/// A write with no reference timed out and was repeated. Only equal arguments show that both calls are one action.
fn each(format: impl Fn(&Entry) -> String) -> String {
    let call = |id| json!({"tool": "book_van", "request_id": id, "town": "Lyon"});
    let entries = [
        ("calling tool", call("q1")),
        ("tool call failed", json!({"tool": "book_van", "request_id": "q1", "error": "Request timed out"})),
        ("calling tool", call("q2")),
        ("tool call succeeded", json!({"tool": "book_van", "request_id": "q2", "booking_id": "VAN-55120"})),
    ];
    let entry = |(number, (message, fields))| Entry {
        number,
        time: format!("2026-03-23T09:00:{number}0.000Z"),
        message,
        fields,
    };
    entries.into_iter().enumerate().rev().map(|item| format(&entry(item))).collect()
}

fn cell(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

fn csv(header: &str, cells: impl Fn(&Entry) -> Vec<String>) -> String {
    let rows = each(|entry| Vec::from_iter(cells(entry).iter().map(|text| cell(text))).join(",") + "\r\n");
    format!("{header}\r\n{rows}")
}

fn json_lines(document: impl Fn(&Entry) -> Value) -> String {
    each(|entry| format!("{}\n", document(entry)))
}

#[track_caller]
fn is_one_action(download: String) {
    let report = Folder::new().with("download", &download).report(&["download"]);
    let actions = report["actions"].as_array().unwrap().iter();
    let found = Vec::from_iter(actions.map(|action| json!([action["tool"], action["effect"], action["receipts"]])));
    assert_eq!(found, [json!(["book_van", "maybe_duplicated", ["VAN-55120"]])], "{download}");
    assert_eq!(gaps(&report), [""; 0], "{download}");
}

const FIELDS: [&str; 5] = ["tool", "request_id", "town", "error", "booking_id"];

#[test]
fn a_plain_log_newest_first_and_saved_by_a_spreadsheet() {
    is_one_action(each(|entry| entry.line() + "\n"));
    is_one_action(each(|entry| cell(&entry.line()) + "\r\n"));
    is_one_action(each(|entry| cell(&entry.line()) + ";;\r\n"));
    is_one_action(each(Entry::line));
}

#[test]
fn grafana() {
    let head = "Common labels: {\"app\":\"agent\"}\nLine limit: 1000 (4 returned)\n\n\n";
    is_one_action(head.to_owned() + &each(|e| format!("{}\t{}\n", e.time[..23].replace('T', " "), e.line())));
    is_one_action(head.to_owned() + &each(|e| format!("{}\t{}\t{}\n", e.millis(), e.time, e.line())));
    is_one_action(csv("labels,Time,Line,tsNs,id", |e| {
        vec![
            r#"{"app":"agent"}"#.into(),
            e.time.clone(),
            e.line(),
            format!("{}000000", e.millis()),
            format!("a{}", e.number),
        ]
    }));
}

#[test]
fn datadog() {
    let table = csv("Date,Host,Service,Content,@tool,@request_id,@town,@error,@booking_id", |e| {
        let quoted = ["n1", "agent"].map(|text| json!(text).to_string());
        let own = FIELDS.map(|name| e.fields.get(name).map(Value::to_string).unwrap_or_default());
        [&[e.time.clone()][..], &quoted, &[e.message.into()], &own].concat()
    });
    is_one_action(table.lines().map(|line| cell(line) + ";;\n").collect());
    is_one_action(table);
    is_one_action(json_lines(|e| {
        json!({"_id": e.number, "date": e.time, "service": "agent", "status": "info", "message": e.message,
            "attributes": e.fields, "tags": [format!("shard:{}", e.number)]})
    }));
}

#[test]
fn splunk() {
    is_one_action(csv(r#""_raw","_time","date_second",host,"items{}.sku",source,"tag::eventtype",timeendpos"#, |e| {
        let number = e.number.to_string();
        vec![e.line(), e.time.clone(), number.clone(), "n1".into(), "".into(), "agent.log".into(), "".into(), number]
    }));
}

#[test]
fn azure() {
    let time = |entry: &Entry| format!("3/23/2026, 9:00:{}0.000 AM", entry.number);
    is_one_action(csv("\u{feff}TimeGenerated [UTC],ContainerName,LogMessage", |e| {
        vec![time(e), "agent".into(), e.line()]
    }));
    is_one_action(csv("timestamp [UTC],message,customDimensions,operation_Id,itemId,cloud_RoleName", |e| {
        let id = format!("7f3a{}", e.number);
        vec![time(e), e.message.into(), e.fields.to_string(), id.clone(), id, "agent".into()]
    }));
    is_one_action(json_lines(|e| json!({"TimeGenerated": e.time, "Log_s": e.line(), "ContainerId_s": e.number})));
}

#[test]
fn google() {
    is_one_action(each(|e| {
        let fields = e.fields.as_object().unwrap().iter().map(|(name, value)| format!("  {name}: {value}\n"));
        let payload = format!("  message: {}\n{}", e.message, fields.collect::<String>());
        format!(
            "---\ninsertId: k{}\njsonPayload:\n{payload}logName: projects/p/logs/stdout\ntimestamp: '{}'\n",
            e.number, e.time
        )
    }));
    let columns = FIELDS.map(|name| format!("jsonPayload.{name}")).join(",");
    is_one_action(csv(
        &format!("insertId,timestamp,resource.labels.container_name,jsonPayload.message,{columns}"),
        |e| {
            let head = [&format!("k{}", e.number), &e.time, "agent", e.message];
            head.into_iter().chain(FIELDS.map(|name| e.field(name))).map(String::from).collect()
        },
    ));
}

#[test]
fn cloudwatch_subscriptions_joined_with_no_line_ends() {
    let delivery = |message: String, millis| {
        let event = json!({"id": millis, "timestamp": millis, "message": message});
        json!({"messageType": "DATA_MESSAGE", "logGroup": "/ecs/a", "logStream": "agent", "logEvents": [event]})
            .to_string()
    };
    let calls = each(|entry| delivery(entry.line(), entry.millis()));
    is_one_action(calls.clone());
    // Together they are over the limit on one line.
    is_one_action(delivery("-".repeat(100_000), 1_774_256_400_000).repeat(170) + &calls);
}

#[test]
fn a_store_that_is_not_known_by_name() {
    is_one_action(csv("ROWID,PAYLOAD", |e| vec![e.number.to_string(), e.line()]));
    is_one_action(csv("Timestamp,Service,Message,Shard,Received", |e| {
        vec![e.time.clone(), "agent".into(), e.line(), e.number.to_string(), e.millis().to_string()]
    }));
    is_one_action(json_lines(|e| {
        let mut source = json!({"@timestamp": e.time, "message": e.message, "event": {"ingested": e.time}});
        source.as_object_mut().unwrap().extend(e.fields.as_object().unwrap().clone());
        json!({"_index": "logs", "_source": source})
    }));
}

#[test]
fn a_download_with_no_rows_holds_no_call() {
    let folder = Folder::new().with("empty.csv", "Date,Host,Service,@tool,@error,Content\n");
    assert_eq!(folder.triage(&["empty.csv"]).says("No tool call was recognised").code, 3);
}
