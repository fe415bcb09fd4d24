//! Against a real OpenSearch: `.ci/with-opensearch cargo test --test cli opensearch -- --include-ignored`.

use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::incident::{CLIENT, Collected, SERVER, collected, expected, gaps, verdicts};
use crate::support::{Folder, Run};

/// 2026-03-23T08:00:00Z, an hour before the incident.
const EARLIER: u64 = 1_774_252_800_000;
const SINCE: [&str; 4] = ["--now", "2026-03-23T09:30:00Z", "--since", "2h"];

/// Indices that share a prefix, so that tests can share a cluster.
struct Indices {
    url: String,
    prefix: &'static str,
}

impl Indices {
    fn new(prefix: &'static str) -> Self {
        let url = std::env::var("TRIAGE_TEST_OPENSEARCH").expect("run this under .ci/with-opensearch");
        let indices = Self { url, prefix };
        indices.send(Method::DELETE, "*", String::new());
        indices
    }

    /// The incident, as a shipper stores it.
    fn with_incident(self) -> Self {
        let shipped = |line: &Collected| json!({"@timestamp": line.iso(), "message": line.text});
        self.with("agent", collected(CLIENT).iter().map(shipped)).with("moves", collected(SERVER).iter().map(shipped))
    }

    fn with_noise(self) -> Self {
        self.with(
            "noise",
            (0..3000).map(
                |n| json!({"@timestamp": iso(EARLIER + n * 100), "message": format!("cache warm, MOVE shard {n}")}),
            ),
        )
    }

    /// Each document's id is its position, from 1.
    fn with(self, index: &str, documents: impl Iterator<Item = Value>) -> Self {
        let body = (1..)
            .zip(documents)
            .map(|(id, document)| format!("{}\n{document}\n", json!({"index": {"_id": id.to_string()}})));
        let reply = self.send(Method::POST, &format!("{index}/_bulk?refresh=true"), body.collect());
        assert_eq!(reply["errors"], false);
        self
    }

    fn create(self, index: &str, settings: Value) -> Self {
        self.send(Method::PUT, index, settings.to_string());
        self
    }

    fn send(&self, method: Method, path: &str, body: String) -> Value {
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let request = Client::builder()
            .no_proxy()
            .timeout(None)
            .build()
            .unwrap()
            .request(method, format!("{}/{}-{path}", self.url, self.prefix));
        let response = request.header("content-type", "application/json").body(body).send().unwrap();
        let (status, text) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{text}");
        serde_json::from_str(&text).unwrap()
    }

    fn triage(&self, table: &str, args: &[&str]) -> Run {
        let index = format!("{}-*", self.prefix);
        let folder = Folder::new().with("triage.toml", format!("[opensearch]\n{table}"));
        folder.triage(&[&["--opensearch", &self.url, "--index", &index, "--format", "json"], args].concat())
    }
}

fn iso(millis: u64) -> String {
    let of_day = millis % 86_400_000;
    format!(
        "2026-03-23T{:02}:{:02}:{:02}.{:03}Z",
        of_day / 3_600_000,
        of_day / 60_000 % 60,
        of_day / 1000 % 60,
        of_day % 1000
    )
}

#[test]
#[ignore = "needs OpenSearch"]
fn the_cluster_filters_and_the_verdicts_equal_those_from_files() {
    let report = Indices::new("filter").with_incident().with_noise().triage("", &SINCE).json();
    assert_eq!((verdicts(&report), gaps(&report).len()), (expected(), 0));
    assert_eq!(report["summary"]["lines"], CLIENT.lines().count() + SERVER.lines().count());
    let from_files =
        Folder::new().with("a.log", CLIENT).with("b.log", SERVER).report(&[&["a.log", "b.log"], &SINCE[..]].concat());
    for field in ["id", "class", "safe_to_retry", "assumptions", "headline"] {
        assert_eq!([0, 1].map(|at| &report["actions"][at][field]), [0, 1].map(|at| &from_files["actions"][at][field]));
    }
    let landed =
        report["actions"][0]["timeline"].as_array().unwrap().iter().find(|entry| entry["receipt"] == "VAN-55120");
    assert_eq!(landed.unwrap()["file"], "filter-moves/2");
}

#[test]
#[ignore = "needs OpenSearch"]
fn a_reference_is_matched_exactly_and_followed_out_of_the_window() {
    let near_misses = ["MOVE-73010", "move 7301", "LOAD-7301"];
    let near_misses =
        near_misses.iter().map(|text| json!({"@timestamp": iso(EARLIER), "message": format!("label {text}")}));
    let old = json!({"@timestamp": "2026-03-20T00:00:00Z", "message": "quote drawn up for ref:MOVE-7301"});
    let indices =
        Indices::new("exact").with_incident().with_noise().with("near", near_misses).with("old", [old].into_iter());
    let report = indices.triage("", &[&SINCE[..], &["--ref", "MOVE-7301"]].concat()).json();
    assert_eq!(verdicts(&report), json!([expected()[0]]));
    let files: Vec<_> = report["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|file| (file["name"].as_str().unwrap(), file["lines"].as_u64().unwrap()))
        .collect();
    assert_eq!(files, [("exact-agent", 2), ("exact-moves", 2), ("exact-old", 1)]);
}

#[test]
#[ignore = "needs OpenSearch"]
fn over_ten_thousand_hits_on_one_timestamp_are_all_read() {
    let same_time = (0..10_500).map(|n| json!({"@timestamp": iso(EARLIER), "message": format!("http pool {n}")}));
    let indices = Indices::new("paging")
        .create("pool", json!({"settings": {"number_of_shards": 3}}))
        .with("pool", same_time)
        .with_incident();
    let report = indices.triage("", &SINCE).json();
    assert_eq!((verdicts(&report), &report["summary"]["lines"]), (expected(), &json!(10_512)));
    let capped = indices.triage("max_documents = 100", &[&SINCE[..], &["--exit-code", "--ref", "MOVE-7302"]].concat());
    assert_eq!(capped.code, 10, "a reference needs few documents: {capped:?}");
    let capped = indices.triage("max_documents = 100", &SINCE).json();
    assert!(gaps(&capped)[0].contains("more than 100 documents"), "{:?}", gaps(&capped));
}

#[test]
#[ignore = "needs OpenSearch"]
fn structured_documents_in_a_wide_keyword_mapping_are_followed() {
    let keywords = json!({"mappings": {"dynamic_templates": [{"all": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}]}});
    let wide: Value = (0..300)
        .map(|n| (format!("f{n}"), json!("x")))
        .chain([("@timestamp".into(), json!(iso(EARLIER))), ("msg".into(), json!("sample"))])
        .collect();
    let events = [
        json!({"@timestamp": "2026-03-23T09:00:01Z", "msg": "Tool call started", "tool": "book_van", "request_id": "req-4f2a91", "our_ref": "MOVE-7301"}),
        json!({"@timestamp": "2026-03-23T09:00:31Z", "msg": "Tool call timed out", "tool": "book_van", "request_id": "req-4f2a91"}),
        json!({"@timestamp": "2026-03-23T09:04:00Z", "msg": "supplier responded", "status": 201, "booking_id": "VAN-55120", "request_id": "req-4f2a91"}),
        wide,
    ];
    let report = Indices::new("wide")
        .create("app", keywords)
        .with("app", events.into_iter())
        .with_noise()
        .triage("", &SINCE)
        .json();
    assert_eq!(verdicts(&report), json!([expected()[0]]));
    assert_eq!(report["summary"]["lines"], 3);
}

#[test]
#[ignore = "needs OpenSearch"]
fn a_message_under_an_unusual_name_is_not_filtered_out() {
    let refund = ["calling tool refund_deposit our_ref=DEP-1188", "tool refund_deposit timed out our_ref=DEP-1188"];
    let refund = (0..)
        .zip(refund)
        .map(|(n, line)| json!({"@timestamp": iso(EARLIER + n * 30_000), "line": line, "log": {"offset": n}}));
    let report = Indices::new("unusual").with_incident().with_noise().with("desk", refund).triage("", &SINCE).json();
    assert_eq!(
        report["actions"].as_array().unwrap().iter().filter(|action| action["our_ref"] == "DEP-1188").count(),
        1
    );
}

#[test]
#[ignore = "needs OpenSearch"]
fn the_config_alone_can_name_the_cluster_and_a_pipe_outranks_it() {
    let indices = Indices::new("config").with_incident();
    let table = format!("[opensearch]\nurl = {:?}\nindex = \"config-*\"\nsince = \"2h\"\n", indices.url);
    let folder = Folder::new().with("triage.toml", table);
    assert_eq!(verdicts(&folder.report(&SINCE[..2])), expected());
    assert_eq!(folder.piped(CLIENT, &["--format", "json"]).json()["files"][0]["name"], "stdin");
    folder.triage(&["--now", "2026-04-01T00:00:00Z"]).fails(1, "holds no documents since 2026-03-31T21:45");
    folder.triage(&["--index", "config-none-*"]).fails(1, "no index has such a name");
    folder.triage(&["--index", "config-none"]).fails(1, "no such index [config-none]; check --index");
}

#[test]
#[ignore = "needs OpenSearch"]
fn documents_that_the_search_cannot_reach_make_it_partial() {
    let indices = Indices::new("unreached")
        .with_incident()
        .with("other", [json!({"ts": iso(EARLIER), "message": "x"})].into_iter());
    let report = indices.triage("", &SINCE).json();
    assert!(gaps(&report)[0].contains("no @timestamp"), "{:?}", gaps(&report));
    indices.triage("time_field = \"when\"", &SINCE).fails(1, "set time_field");

    let indices = Indices::new("unreached").with_incident();
    let nowhere = json!({"settings": {"routing.allocation.require._name": "no-such-node"}});
    let report = indices.create("lost?wait_for_active_shards=0", nowhere).triage("", &SINCE).json();
    assert!(gaps(&report)[0].contains("1 of 3 shards failed"), "{:?}", gaps(&report));
}
