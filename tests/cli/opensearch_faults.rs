//! Faults that a healthy cluster cannot be made to show, from a stand-in on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::{Value, json};

use crate::incident::gaps;
use crate::support::{Folder, Run, command};

/// Answers each request, given its head, with a status and a body. Returns the URL.
fn cluster(answer: impl Fn(&str) -> (u16, String) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (status, body) = answer(&read_request(&stream));
            let _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    url
}

fn read_request(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
    reader.read_exact(&mut vec![0; length]).unwrap();
    head.join("\n")
}

/// One healthy call, with `changes` laid over the reply.
fn healthy(changes: &Value) -> (u16, String) {
    let frames = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "book_van", "arguments": {}}}),
        json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": "{\"id\":\"VAN-1\"}"}]}}),
    ];
    let hit = |at: usize| json!({"_index": "logs", "_id": at.to_string(), "sort": [at], "_source": {"message": frames[at].to_string()}});
    let mut reply = json!({
        "_scroll_id": "s", "timed_out": false, "_shards": {"total": 2, "successful": 2, "failed": 0},
        "hits": {"total": {"value": 2}, "hits": [hit(0), hit(1)]},
        "aggregations": {"each": {"buckets": [{"doc_count": 2}, {"doc_count": 0}]}},
    });
    for (pointer, value) in changes.as_object().unwrap() {
        *reply.pointer_mut(pointer).unwrap() = value.clone();
    }
    (200, reply.to_string())
}

fn triage(url: &str, login: &[(&str, &str)]) -> Run {
    let folder = Folder::new().with("triage.toml", "[opensearch]\ntimeout = \"2s\"");
    let mut command = command(folder.path());
    for name in ["OPENSEARCH_USERNAME", "OPENSEARCH_PASSWORD", "OPENSEARCH_TOKEN", "OPENSEARCH_API_KEY"] {
        command.env_remove(name);
    }
    Run::of(command.envs(login.iter().copied()).args([
        "--opensearch",
        url,
        "--index",
        "logs",
        "--exit-code",
        "--format",
        "json",
    ]))
}

#[test]
fn a_partial_answer_never_reads_as_nothing_failed() {
    assert_eq!(triage(&cluster(|_| healthy(&json!({}))), &[]).code, 0);
    let failures = json!({"total": 2, "successful": 1, "failed": 1, "failures": [{"reason": {"reason": "node left"}}]});
    for (changes, cause) in [
        (json!({"/timed_out": true}), "timed out in the cluster"),
        (json!({"/_shards": failures}), "1 of 2 shards failed (node left)"),
        (json!({"/hits/total/value": 5}), "scroll expired"),
    ] {
        let url = cluster(move |head| match head.starts_with("POST /_search/scroll") {
            true => (404, json!({"error": {"reason": "scroll expired"}}).to_string()),
            false => healthy(&changes),
        });
        let run = triage(&url, &[]);
        run.fails(3, cause);
        assert!(gaps(&run.json())[0].contains(cause));
    }
}

#[test]
fn a_search_that_gives_nothing_is_an_error() {
    let nothing = json!({"/timed_out": true, "/hits/hits": [], "/hits/total/value": 0});
    triage(&cluster(move |_| healthy(&nothing)), &[]).fails(1, "timed out in the cluster");
    triage(&cluster(|_| (200, "<html>Sign in</html>".into())), &[]).fails(1, "not a search result");
    triage(&cluster(|_| (302, String::new())), &[]).fails(1, "it redirects");
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    triage(&format!("http://{}", silent.local_addr().unwrap()), &[]).fails(1, "timed out");
}

#[test]
fn the_login_comes_from_the_environment_and_is_never_shown() {
    let url = cluster(|head| {
        match ["Basic b25jYWxsOnJpZ2h0", "Bearer good", "ApiKey aWQ6"].iter().any(|it| head.contains(it)) {
            true => healthy(&json!({})),
            false => (401, "Unauthorized".into()),
        }
    });
    let password = |password| [("OPENSEARCH_USERNAME", "oncall"), ("OPENSEARCH_PASSWORD", password)];
    assert_eq!(triage(&url, &password("right")).code, 0);
    assert_eq!(triage(&url, &[("OPENSEARCH_TOKEN", "good")]).code, 0);
    assert_eq!(triage(&url, &[("OPENSEARCH_API_KEY", "aWQ6")]).code, 0);
    triage(&url, &[]).fails(1, "it wants a login");
    for (run, cause) in [
        (triage(&url, &password("hunter2")), "the login was refused"),
        (triage(&url.replace("//", "//oncall:hunter2@"), &[]), "the OpenSearch URL holds a login"),
    ] {
        run.fails(1, cause);
        assert!(run.stdout.is_empty() && !run.stderr.contains("hunter2"), "{run:?}");
    }
}
