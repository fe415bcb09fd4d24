//! `--format markdown`, `--format html` and `--redact`.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::json;

use crate::agent::{Agent, TIMED_OUT, assert_inert_markdown, assert_no_control_character, double_refund, hostile};
use crate::support::{Folder, Run};

const FORMATS: [&str; 4] = ["text", "json", "markdown", "html"];

fn review(folder: &Folder, format: &str, more: &[&str]) -> Run {
    folder.triage(&[&[".", "--now", "2026-03-17T11:00:00Z", "--format", format], more].concat())
}

fn snapshots(name: &str, folder: &Folder) {
    insta::assert_snapshot!(format!("{name}_markdown"), review(folder, "markdown", &[]).stdout);
    let html = review(folder, "html", &[]).stdout;
    insta::assert_snapshot!(format!("{name}_html"), html.split_once("</head>").unwrap().1);
}

fn payment(number: usize, amount: &str, currency: &str) -> serde_json::Value {
    json!({"our_ref": format!("INV-{number}"), "amount": amount, "currency": currency})
}

#[test]
fn a_duplicate_after_a_race() {
    snapshots("duplicate", &double_refund());
}

#[test]
fn a_write_in_doubt() {
    let arguments = json!({"our_ref": "INV-7", "idempotency_key": "pay-41c9", "amount": 25000, "currency": "usd"});
    let config = "[tools.send_payment]\nowner = 'treasury'\nlookup = false\n";
    snapshots(
        "in_doubt",
        &Agent::default().fails("send_payment", arguments, TIMED_OUT).folder().with("triage.toml", config),
    );
}

#[test]
fn a_changed_response_shape_shows_paths_and_no_values() {
    let agent = (0..2).fold(Agent::default(), |agent, page| {
        agent.succeeds("list_parts", json!({"shelf": page}), json!({"parts": [{"sku": "OLD-VALUE"}], "count": 1}))
    });
    let folder = agent
        .succeeds("list_parts", json!({"shelf": 2}), json!({"items": [{"sku": "NEW-VALUE"}], "count": "1"}))
        .folder();
    snapshots("drift", &folder);
    let markdown = review(&folder, "markdown", &[]).stdout;
    let section = markdown.split("\n## ").find(|section| section.starts_with("What changed")).unwrap();
    assert!(section.contains("removed") && section.contains("retyped") && section.contains("added"), "{section}");
    assert!(!section.contains("-VALUE"), "{section}");
}

#[test]
fn several_kinds_of_failure_at_once() {
    let agent = Agent::default()
        .duplicates("send_payment", payment(1, "19.99", "EUR"))
        .fails("get_balance", json!({"account": "main"}), "401 Unauthorized")
        .succeeds("send_payment", payment(2, "5.00", "EUR"), json!({"id": "TX-9"}));
    snapshots("several", &agent.folder());
}

#[test]
fn the_excess_is_exact_and_never_summed_across_currencies() {
    let payments =
        [payment(1, "0.10", "EUR"), payment(2, "0.20", "eur"), payment(3, "7000", "JPY"), json!({"our_ref": "INV-4"})];
    let agent = payments.into_iter().fold(Agent::default(), |agent, payment| agent.duplicates("send_payment", payment));
    review(&agent.folder(), "markdown", &[])
        .says("**4** extra effects proven")
        .says("**0.30 EUR** committed in excess")
        .says("**7,000 JPY** committed in excess")
        .says("No amount is known for 1 duplicate.");
}

#[test]
fn remedies_are_dismissed_only_where_the_incident_shows_it() {
    let passing = Agent::default().fails("get_balance", json!({}), "503 Service Unavailable").folder();
    assert!(!review(&passing, "markdown", &[]).says("Only reads failed").stdout.contains("would not have helped"));

    let open = Agent::default().fails("send_payment", json!({"idempotency_key": "pay-41c9"}), TIMED_OUT).folder();
    review(&open, "markdown", &[]).says("**More attempts**");
    let enforced =
        ["--set", "send_payment.dedupes=true", "--set", "send_payment.key_retention=24h", "--set=*.forwards_key=true"];
    assert!(!review(&open, "markdown", &enforced).says("may or may not").stdout.contains("More attempts"));
}

#[test]
fn a_teams_own_fix_reaches_the_checklist() {
    let playbooks = Folder::new().with("ours.toml", "format = 1\n[fixes]\nkey_changed = 'Use KeyVault.issue().'\n");
    review(&double_refund(), "markdown", &["--playbooks", playbooks.path().to_str().unwrap()])
        .says("- [ ] Use KeyVault.issue().");
}

#[test]
fn an_answer_from_a_person_enters_the_story() {
    let folder = Agent::default().fails("send_payment", payment(1, "9.00", "EUR"), TIMED_OUT).folder();
    review(&folder, "markdown", &["--answer", "INV-1=TX-77"])
        .says("lookup found TX-77")
        .says("**0** writes still in doubt");
}

#[test]
fn the_same_receipt_twice_is_told_as_a_replay() {
    let (arguments, receipt) = (json!({"our_ref": "INV-1", "idempotency_key": "pay-41c9"}), json!({"id": "TX-1"}));
    let agent = Agent::default()
        .fails("send_payment", arguments.clone(), TIMED_OUT)
        .succeeds("send_payment", arguments.clone(), receipt.clone())
        .succeeds("send_payment", arguments, receipt);
    review(&agent.folder(), "markdown", &[]).says("Attempt 3 got an earlier attempt's result back.");
}

#[test]
fn only_whole_and_healthy_logs_read_as_no_failure() {
    let healthy =
        || Agent::default().succeeds("send_payment", payment(1, "9.00", "EUR"), json!({"id": "TX-1"})).folder();
    review(&healthy(), "markdown", &[]).says("# No failure in 1 action");
    let cut_short = healthy().with("more.log.gz", [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 0xff]);
    review(&cut_short, "markdown", &[])
        .says("# The logs do not show every outcome")
        .says("The evidence is incomplete.");
    let noise = review(&Folder::new().with("app.log", "listening on port 8080\n"), "html", &[]);
    assert_eq!(noise.says("<h1>No tool call was recognised</h1>").code, 3);
}

#[test]
fn with_500_failures_every_key_is_listed_and_every_link_leads_somewhere() {
    let agent = (0..500).fold(Agent::default(), |agent, number| {
        let arguments =
            json!({"our_ref": format!("INV-{number}"), "idempotency_key": format!("pay-{number}-k"), "amount": number});
        agent.fails("send_payment", arguments, TIMED_OUT)
    });
    let folder = agent.folder();
    let markdown = review(&folder, "markdown", &[]).stdout;
    assert!((0..500).all(|number| markdown.contains(&format!("`pay-{number}-k`"))));
    assert_eq!(markdown.matches("```mermaid").count(), 10);

    assert_eq!(review(&folder, "html", &["--output", "review.html"]).stdout, "");
    let html = folder.read("review.html");
    assert_eq!((html.matches("<details").count(), html.matches("<details open").count()), (500, 3));
    assert_eq!(captures(r##"href="#(.*?)""##, &html), captures(r#" id="(.*?)""#, &html));
}

fn captures(pattern: &str, text: &str) -> BTreeSet<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn hostile_text_stays_text_in_markdown_and_mermaid() {
    let folder = hostile();
    for filter in [&[][..], &["--tool", "post_note"], &["--tool", "get_note"]] {
        assert_inert_markdown(&review(&folder, "markdown", filter).stdout);
    }
    let markdown = review(&folder, "markdown", &[]).stdout;
    let diagrams = captures(r"(?s)```mermaid\n(.*?)\n```", &markdown).into_iter().collect::<Vec<_>>().join("\n");
    assert!(diagrams.contains("EVIL"), "{diagrams}");
    let statement = Regex::new(
        r"^ *(sequenceDiagram|participant \w+|rect rgba\([\d., ]+\)|end|(\w+-+>>\w+|Note over \w+): ([\w .,/=+()'?\[\]-]|#\d+;|<br/>)+)$",
    );
    let statement = statement.unwrap();
    assert_eq!(diagrams.lines().find(|line| !statement.is_match(line)), None);
}

#[test]
fn hostile_text_stays_text_in_html_which_loads_nothing() {
    let html = review(&hostile(), "html", &[]).says("&lt;script&gt;alert(1)").stdout.clone();
    assert_no_control_character(&html);
    let tags = captures(r"<([a-zA-Z]\w*)", &html);
    assert!(
        tags.contains("svg") && ["script", "img", "i", "iframe"].iter().all(|tag| !tags.contains(*tag)),
        "{tags:?}"
    );
    assert_eq!(html.matches("<h1>").count(), 1);
    assert_eq!(captures(r"(<[^>]*EVIL[^>]*>)", &html), BTreeSet::new());
    assert_eq!(captures(r##"<[^>]* (?:href|src)="([^#].*?)""##, &html), BTreeSet::from(["data:,".into()]));
    let head = html.split_once("</head>").unwrap().0;
    assert!(head.contains("default-src 'none'") && !head.contains("url(") && !head.contains("@import"));
}

fn personal() -> Folder {
    let arguments = json!({
        "our_ref": "INV-7", "idempotency_key": "pay-41c9", "api_key": "hunter2-secret-4711",
        "payee": {"name": "Zoë Quist", "floor": 83}, "amount": "4317.25", "currency": "SEK",
    });
    let error = format!(
        "{TIMED_OUT} paying Zoë Quist (cc ops@corp.example) at /pay?to=Zo%C3%AB%20Quist&floor=83, Bearer abc123def456"
    );
    Agent::default().fails("send_payment", arguments, &error).folder()
}

#[test]
fn credentials_are_masked_in_every_format() {
    for format in FORMATS {
        let shown = review(&personal(), format, &["--ref", "INV-7"]).says("pay-41c9").says("Quist").stdout.clone();
        assert!(!shown.contains("hunter2") && !shown.contains("abc123def456"), "{shown}");
    }
}

#[test]
fn redact_masks_addresses_and_argument_values_and_keeps_the_handles() {
    let folder = personal().with("triage.toml", "[tools.send_payment]\nlookup = false\nowner = 'pay@corp.example'\n");
    let private = Regex::new(r"Quist|corp\.example|4,?317|SEK|floor\W{1,8}83|floor&quot;:83|hunter2").unwrap();
    for format in FORMATS {
        let run = review(&folder, format, &["--redact", "--ref", "INV-7"]);
        run.says("pay-41c9").says("INV-7").says("redacted");
        assert_eq!(private.find(&run.stdout), None, "{}", run.stdout);
    }
}
