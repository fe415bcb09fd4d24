//! What is sent, where it may go, and how long it may take.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use super::*;

const AWKWARD_REF: &str = r#"{"ts":"2026-05-04T10:00:00Z","msg":"tool call failed","tool":"book_freight","our_ref":"A&b=1/#'$(id)","error":"request timed out"}"#;
const AWKWARD_TARGET: &str = "/bookings?ref=A%26b%3D1%2F%23%27%24%28id%29";

#[test]
fn it_sends_a_get_with_encoded_values_and_the_secret() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    verdict(&mut lookup_command(&folder(&supplier.url, AWKWARD_REF, "")));
    let request = &supplier.requests()[0];
    assert!(request.starts_with(&format!("GET {AWKWARD_TARGET} ")), "{request}");
    assert!(request.contains("cache-control: no-cache"), "{request}");
    assert!(request.contains(&format!("authorization: Bearer {TOKEN}")), "{request}");
}

#[test]
#[ignore = "needs curl"]
fn the_curl_command_sends_the_same_request() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    let folder = folder(&supplier.url, AWKWARD_REF, "");
    let screen = Run::of(command(folder.path()).arg("agent.log").env("FREIGHT_TOKEN", TOKEN)).stdout;
    let curl = screen.lines().find(|line| line.starts_with("  curl ")).unwrap();
    assert!(curl.contains("\"Authorization: Bearer ${FREIGHT_TOKEN}\"") && !screen.contains(TOKEN), "{screen}");
    let mut shell = assert_cmd::Command::new("sh");
    shell.args(["-c", curl]).env("FREIGHT_TOKEN", TOKEN).env("no_proxy", "*").assert().success();
    assert_eq!(supplier.targets(), [AWKWARD_TARGET]);
    assert!(supplier.requests()[0].contains(&format!("Authorization: Bearer {TOKEN}")));
}

#[test]
fn a_secret_written_into_the_config_is_not_printed() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    let config = "[tools.book_freight.lookup]\nurl = 'BASE/b?api_key=pw-two&r={our_ref}'\n\
                  headers = { X-Shop-Key = 'pw-three', Accept = 'text/json' }"
        .replace("BASE", &supplier.url.replace("//", "//me:pw-one@"));
    let run = Folder::new().with("triage.toml", config).piped(UNKNOWN, &[]);
    run.says("-H 'Accept: text/json'").says("&r=SHIP-204'");
    assert!(!run.stdout.contains("pw-"), "{}", run.stdout);
}

#[test]
fn an_unset_secret_is_named_and_nothing_is_sent() {
    let supplier = Supplier::answering(vec![bookings(&[])]);
    let folder = folder(&supplier.url, UNKNOWN, "");
    assert_could_not_look(&verdict(lookup_command(&folder).env_remove("FREIGHT_TOKEN")), "FREIGHT_TOKEN is not set");
    assert!(supplier.requests().is_empty());
}

#[test]
fn redirects_and_pages_stay_on_the_origin() {
    let moved = |to: &str| Response::new(307, "").header("location", to);
    assert_is(&given(vec![moved("/v2"), bookings(&["BK-1"])], ""), "found", "executed", "reconcile");
    assert_could_not_look(&given(vec![moved("/again")], ""), "redirects do not end");

    let elsewhere = Supplier::answering(vec![bookings(&[])]);
    assert_could_not_look(&given(vec![moved(&elsewhere.url)], ""), "another origin");
    let page = Response::json(json!({"bookings": [], "next": elsewhere.url}));
    assert_could_not_look(&given(vec![page], "next = \"/next\""), "another origin");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_passing_failure_is_retried_once_after_retry_after() {
    let start = Instant::now();
    let busy = Response::new(503, "").header("retry-after", "2");
    assert_is(&given(vec![busy, bookings(&["BK-1"])], ""), "found", "executed", "reconcile");
    assert!(start.elapsed() >= Duration::from_secs(2));

    for (response, requests, reason) in [
        (Response::new(503, ""), 2, "503"),
        (Response::new(403, ""), 1, "403"),
        (Response::new(429, "").header("retry-after", "3600"), 1, "wait of 3600 s"),
        (Response::new(503, "").header("retry-after", "3600"), 1, "wait of 3600 s"),
        (Response::new(503, "").header("retry-after", "Fri, 01 Jan 2094 00:00:00 GMT"), 1, "asked for a wait"),
    ] {
        let supplier = Supplier::answering(vec![response]);
        assert_could_not_look(&look_up(&supplier, ""), reason);
        assert_eq!(supplier.requests().len(), requests, "{reason}");
    }
}

#[test]
fn a_rate_limit_slows_the_run_and_does_not_end_it() {
    let window = std::sync::Mutex::new((Instant::now(), 0));
    // Four requests a second, and a wait that is longer than the lookup's own timeout.
    let supplier = Supplier::start(move |_| {
        let (opened, served) = &mut *window.lock().unwrap();
        if opened.elapsed() > Duration::from_secs(1) {
            (*opened, *served) = (Instant::now(), 0);
        }
        *served += 1;
        if *served > 4 { Response::new(429, "").header("retry-after", "3") } else { bookings(&[]) }
    });
    let run = Run::of(&mut lookup_command(&folder(&supplier.url, &unknown_writes(12), "timeout = \"2s\"")));
    run.fails(0, "of 12 done: rate limited, waiting 3 s");
    let effects: Vec<_> = run.json()["actions"].as_array().unwrap().iter().map(|it| it["effect"].clone()).collect();
    assert_eq!(effects, ["not_executed"; 12]);
}

#[test]
fn a_supplier_that_is_down_is_not_asked_about_every_write() {
    let supplier = Supplier::answering(vec![Response::new(503, "")]);
    let report = Run::of(&mut lookup_command(&folder(&supplier.url, &unknown_writes(60), ""))).json();
    report["actions"].as_array().unwrap().iter().for_each(|action| assert_could_not_look(action, "503"));
    assert!(supplier.requests().len() < 60);
}

#[test]
fn time_and_size_are_bounded() {
    let start = Instant::now();
    let endless = Response::new(200, " ".repeat(600)).dripping(Duration::from_millis(100));
    assert_could_not_look(&given(vec![endless], "timeout = \"2s\""), "");
    assert!(start.elapsed() < Duration::from_secs(30));
    assert_could_not_look(&given(vec![Response::new(200, " ".repeat(9 << 20))], ""), "over 8 MiB");
}

#[test]
fn four_lookups_run_at_once_and_no_more() {
    let gauges = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let shared = Arc::clone(&gauges);
    let supplier = Supplier::start(move |_| {
        let [running, peak] = &*shared;
        peak.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(500));
        running.fetch_sub(1, SeqCst);
        bookings(&[])
    });
    verdict(&mut lookup_command(&folder(&supplier.url, &unknown_writes(9), "")));
    assert_eq!(supplier.requests().len(), 9);
    assert!((2..=4).contains(&gauges[1].load(SeqCst)), "{gauges:?}");
}

#[test]
fn https_trusts_a_private_ca_only_when_told_to() {
    let (supplier, authority) = Supplier::with_tls(bookings(&["BK-1"]));
    let folder = folder(&supplier.url, UNKNOWN, "").with("ca.pem", authority);
    assert_could_not_look(&verdict(&mut lookup_command(&folder)), "certificate");
    let configured = verdict(lookup_command(&folder).args(["--set", "book_freight.lookup.ca_file=ca.pem"]));
    assert_is(&configured, "found", "executed", "reconcile");
    if cfg!(target_os = "linux") {
        let as_system_root = verdict(lookup_command(&folder).env("SSL_CERT_FILE", "ca.pem"));
        assert_is(&as_system_root, "found", "executed", "reconcile");
    }
}

#[test]
fn a_self_signed_certificate_can_be_its_own_ca_file() {
    let own = |host, until_year| Supplier::self_signed(host, until_year, bookings(&["BK-1"]));
    let ask = |supplier: &Supplier, trusted: &str| {
        verdict(&mut lookup_command(&folder(&supplier.url, UNKNOWN, "ca_file = 'ca.pem'").with("ca.pem", trusted)))
    };
    let (supplier, certificate) = own("127.0.0.1", 2999);
    assert_eq!(ask(&supplier, &certificate)["effect"], "executed");
    assert_could_not_look(&ask(&own("127.0.0.1", 2999).0, &certificate), "not trusted");
    for ((supplier, certificate), reason) in [(own("other.example", 2999), "name"), (own("127.0.0.1", 2001), "expired")]
    {
        assert_could_not_look(&ask(&supplier, &certificate), reason);
    }
}

#[test]
fn plain_http_needs_no_system_roots() {
    let supplier = Supplier::answering(vec![bookings(&["BK-1"])]);
    let folder = folder(&supplier.url, UNKNOWN, "");
    let action = verdict(lookup_command(&folder).env("SSL_CERT_FILE", "none").env("SSL_CERT_DIR", "none"));
    assert_eq!(action["effect"], "executed");
}

/// A proxy that takes one connection, shakes hands as `greet` does, and then joins it to `supplier`.
fn tunnel(supplier: &Supplier, greet: fn(&mut TcpStream)) -> SocketAddr {
    let (listener, target) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), supplier.url.rsplit('/').next().unwrap().to_owned());
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut near, far) = (listener.accept().unwrap().0, TcpStream::connect(target).unwrap());
        greet(&mut near);
        std::thread::scope(|threads| {
            threads.spawn(|| std::io::copy(&mut &near, &mut &far));
            _ = std::io::copy(&mut &far, &mut &near);
        });
    });
    address
}

#[test]
fn a_tunnel_may_be_http_or_socks() {
    fn answer(client: &mut TcpStream, reply: &[u8]) {
        assert!(client.read(&mut [0; 1024]).unwrap() > 0);
        client.write_all(reply).unwrap();
    }
    let (supplier, authority) = Supplier::with_tls(bookings(&["BK-1"]));
    let connect = tunnel(&supplier, |client| answer(client, b"HTTP/1.1 200 OK\r\n\r\n"));
    let socks = tunnel(&supplier, |client| {
        answer(client, &[5, 0]);
        answer(client, &[5, 0, 0, 1, 127, 0, 0, 1, 0, 0]);
    });
    // Only a proxy can turn this address into the supplier's.
    let other = Supplier::answering(vec![Response::new(500, "")]);
    let folder = folder(&other.url.replace("http", "https"), UNKNOWN, "ca_file = 'ca.pem'").with("ca.pem", authority);
    for (name, proxy) in [("HTTPS_PROXY", format!("http://{connect}")), ("ALL_PROXY", format!("socks5h://{socks}"))] {
        assert_eq!(verdict(lookup_command(&folder).env(name, proxy))["effect"], "executed", "{name}");
    }
}

#[test]
fn the_proxy_variables_apply() {
    let (supplier, proxy) = (Supplier::answering(vec![bookings(&[])]), Supplier::answering(vec![bookings(&["BK-1"])]));
    let folder = folder(&supplier.url, UNKNOWN, "");
    assert_eq!(verdict(lookup_command(&folder).env("HTTP_PROXY", &proxy.url))["effect"], "executed");
    assert_eq!(proxy.targets(), [format!("{}/bookings?ref=SHIP-204", supplier.url)]);
    let direct = verdict(lookup_command(&folder).env("HTTP_PROXY", &proxy.url).env("NO_PROXY", "127.0.0.1"));
    assert_eq!(direct["effect"], "not_executed");
}
