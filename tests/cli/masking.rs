//! No credential and no control sequence reaches any output.

use serde_json::{Value, json};

use crate::support::{Folder, Run};

fn failed_call(arguments: Value, error: &str) -> String {
    let call =
        json!({"ts": "2026-05-04T10:00:00Z", "msg": "calling tool", "tool": "charge_card", "arguments": arguments});
    let end = json!({"ts": "2026-05-04T10:00:20Z", "msg": "tool call failed", "tool": "charge_card", "error": error});
    format!("{call}\n{end}\n")
}

/// Between them, these show every string of the report.
fn outputs(log: &str) -> [Run; 4] {
    let escalated = "--set=*.lookup=false";
    [&[escalated, "--format=json"][..], &[escalated, "--ref=PAY-1"], &["--format=csv"], &["events"]]
        .map(|flags| Folder::new().piped(log, flags))
}

#[test]
fn a_credential_in_the_words_of_a_result_is_no_receipt() {
    for result in ["Account created. The first password is SECRET-81", "[registry]\ntoken = \"SECRET-81\""] {
        let log = failed_call(json!({"our_ref": "PAY-1"}), "").replace("failed", "finished");
        let log = log.replace(r#""error":"""#, &format!(r#""result":{}"#, json!(result)));
        for run in outputs(&log) {
            assert!(!run.stdout.contains("SECRET"), "{}", run.stdout);
        }
    }
}

#[test]
fn credentials_are_masked_however_they_are_written() {
    let written = [
        "Authorization: Bearer SECRET",
        "authorization=Basic SECRETSECRET==",
        "Authorization: AWS4-HMAC-SHA256 Credential=a/b, Signature=SECRET",
        "Cookie: theme=dark; sid=SECRET",
        "{'X-Api-Key': 'SECRET'}",
        r#"{"db": {"password": "two \" SECRET words"}}"#,
        r#"body="{\"client_secret\":\"SECRET\"}""#,
        "[(b'authorization', b'SECRET')]",
        r#"{"name":"X-Auth-Token","value":"SECRET"}"#,
        r#"{"key":"http.request.header.authorization","value":{"stringValue":"SECRET"}}"#,
        "https://pay.example/v1?limit=1&access_token=SECRET&page=2",
        "https://maps.example/v1?key=SECRET",
        "postgres://app:SEC@SECRET@db.example/pay",
        "curl -u app:SECRET --password SECRET",
        "DB_PASS=SECRET apiKey: SECRET",
        "<password>SECRET</password>",
        r#"<wsse:Password Type="urn:text">two SECRET words</wsse:Password>"#,
        "<ApiKey><![CDATA[a<SECRET]]></ApiKey>",
        r"\u003cpassword\u003eSECRET\u003c/password\u003e &lt;token&gt;SECRET&lt;/token&gt;",
        "Incorrect API key provided: SECRET",
        "sent with Bearer SECRET",
        "rejected sk_live_SECRET0123456789",
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ4In0.SECRET",
        "-----BEGIN RSA PRIVATE KEY-----\nSECRET\n-----END RSA PRIVATE KEY-----",
        "secret_value=SECRET password_confirmation: SECRET",
        r#"{"Passwort_neu": "SECRET", "contrase\u00f1a": "SECRET", "密码": "SECRET"}"#,
        "mot de passe : SECRET",
        r#"{"credentials": {"inner": {"a": 1}, "b": "SECRET"}}"#,
        r#"[{"value": "SECRET", "name": "DB_PASSWORD"}]"#,
        r#"{"key": "api_token", "scope": "prod", "value": "SECRET"}"#,
        r#"[["Accept", "json"], ["X-Api-Key", "SECRET"]]"#,
        r#"["deploy", "--region", "eu", "--token", "SECRET"]"#,
        "https://chat.example/bot7712345678:AASECRETxLp0Rk93Zq7wVn41xLp0Rk93/sendMessage",
        "https://chat.example/api/webhooks/81723/SECRET-1-x",
        "POST /v2/r8SECRETk2Lm90qPzX/orders",
        "https://files.example/a.pdf?s=r8SECRETk2Lm90qPzX",
        "amqp://app:x/SECRET?y@mq.example",
        "app:SECRET@tcp(db.example:3306)/pay",
        "mysql -h db -u root -pSECRET pay",
        "redis-cli -h cache -a SECRET ping",
        "echo SECRET | docker login --password-stdin",
        "the password is SECRET, it said",
        "using API key SECRET42 for the account",
        "r8SECRETk2Lm90qPzX is not a valid token",
        "Das Kennwort für bob lautet SECRET42",
        "密码是SECRET42",
        "X-Vendor-Key: r8SECRETk2Lm90qPzX",
        r#"{"field": "password", "new_value": "SECRET"}"#,
        r#"{"ParameterKey": "MasterUserPassword", "ParameterValue": "SECRET"}"#,
        r#"{"element": "Password field", "text": "SECRET"}"#,
        r#"{"selector": "input[type=password]", "text": "SECRET"}"#,
        "Name  Value\n----\nDB_PASSWORD  SECRET42",
        "join at https://meet.example/j/1?pwd=a1b2c3\nPasscode: SECRET",
        "the keys:\nghp_SECRET0123456789",
        "keytool -list -storepass SECRET",
        "unzip -P SECRET pay.zip",
        "ConvertTo-SecureString 'SECRET' -AsPlainText",
        "jdbc:oracle:thin:ledger/SECRET@//db.example:1521/pay",
        "| Service | Password |\n|---|---|\n| vans | SECRET42 |",
        r#"{"columns": ["service", "api_token"], "rows": [["vans", "SECRET"]]}"#,
        "--b1\r\nContent-Disposition: form-data; name=\"api_token\"\r\n\r\nSECRET42\r\n--b1--",
        r#"array(1) { ["secret"]=> string(8) "SECRET" }"#,
        "db.example:5432:*:ledger:SECRET",
        r#"{"kty": "oct", "k": "SECRETk2Lm90qPzXk2Lm90"}"#,
        "backup:$6$salt$SECRETk2Lm90qPzXk2Lm90qPzX:19800",
        "Ledger.connect('db.example', 'ledger', 'SECRETwren!71')",
        r#"{"name": "deploys", "key": "prod_SECRET41e7b2d05a8f63c1"}"#,
        r#"{"keyName": "primary", "value": "SECRETk2Lm90qPzXk2Lm90=="}"#,
        "snmp-server community SECRET RO",
    ];
    // Each has its own secret, so that none is masked for being known from another.
    let call = |(number, text): (usize, &&str)| {
        let text = text.replace("SECRET", &format!("SECRET{}{}", letter(number / 26), letter(number % 26)));
        let arguments = json!({"our_ref": format!("PAY-{number}"), "memo": text});
        let minute = format!("T{:02}:{:02}", 10 + number / 60, number % 60);
        failed_call(arguments, &format!("request timed out: {text}")).replace("T10:00", &minute)
    };
    for run in outputs(&written.iter().enumerate().map(call).collect::<String>()) {
        let leaks: Vec<_> = run.says("PAY-1").stdout.lines().filter(|line| line.contains("SECRET")).collect();
        assert!(leaks.is_empty(), "{leaks:#?}");
    }
}

fn letter(number: usize) -> char {
    ('A'..='Z').nth(number).unwrap()
}

#[test]
fn a_known_secret_is_masked_in_other_calls_and_where_it_is_cut() {
    let login = json!({"ts": "2026-05-04T09:00:00Z", "msg": "calling tool", "tool": "get_session", "arguments": {"password": "plum/tree ninety"}});
    let padding = "x".repeat(205);
    let error = format!("request timed out {padding} near plum/tree ninety and /a?q=plum%2Ftree%20ninety");
    let log = format!("{login}\n{}", failed_call(json!({"our_ref": "PAY-1", "memo": "plum/tree ninety"}), &error));
    for run in outputs(&log) {
        assert!(!run.says("PAY-1").stdout.contains("plum"), "{}", run.stdout);
    }
}

#[test]
fn the_value_that_a_tool_for_secrets_stores_is_masked() {
    let log = failed_call(json!({"our_ref": "PAY-1", "name": "db", "value": "swordfish"}), "request timed out");
    for run in outputs(&log.replace("charge_card", "put_secret")) {
        assert!(!run.says("PAY-1").stdout.contains("swordfish"), "{}", run.stdout);
    }
}

#[test]
fn a_random_word_in_a_command_is_masked_and_a_commit_stays() {
    let commit = "9fceb02d0ae598e95dc970b74767f19372d61af8";
    let command = format!("vault login r8SECRETk2Lm90qPzX && git push origin {commit}");
    for run in outputs(&failed_call(json!({"our_ref": "PAY-1", "command": command}), "request timed out")) {
        assert!(!run.says("git push").stdout.contains("SECRET"), "{}", run.stdout);
    }
    Folder::new().piped(failed_call(json!({"command": command}), "request timed out"), &["--format=json"]).says(commit);
}

#[test]
fn a_secret_that_spells_one_of_the_reports_codes_changes_no_verdict() {
    let log = failed_call(json!({"our_ref": "PAY-1", "password": "query_our_ref"}), "request timed out");
    assert_eq!(Folder::new().piped(log, &["--format=json"]).json()["actions"][0]["step"], "query_our_ref");
}

#[test]
fn redact_leaves_out_personal_data_that_was_never_an_argument() {
    let error =
        "HTTP 504 timed out for Ingrid Okonkwo, born 1984-02-11, +47 915 55 019, 12 Fjordveien, from 203.0.113.9";
    let log = failed_call(json!({"our_ref": "PAY-1", "shares": {"ingrid": 3}}), error)
        + &format!("ERROR tool call failed: {error}\n");
    for format in ["text", "json", "csv", "markdown", "html"] {
        let run = Folder::new().piped(log.clone(), &["--redact", "--ref=PAY-1", "--format", format]);
        let shown = run.says("PAY-1").stdout.to_lowercase();
        for private in ["ingrid", "okonkwo", "1984", "915", "fjordveien", "113.9"] {
            assert!(!shown.contains(private), "{private} in {shown}");
        }
        assert!(format == "csv" || shown.contains("http 504 timed out"), "{shown}");
    }
}

#[test]
fn the_shortest_credentials_are_masked_where_they_stand_alone() {
    for secret in ["sk-SECRET7890", "ya29.SECRET78", "4222222222222"] {
        for run in outputs(&failed_call(json!({"our_ref": "PAY-1", "memo": secret}), "request timed out")) {
            assert!(!run.says("PAY-1").stdout.contains(secret), "{}", run.stdout);
        }
    }
}

#[test]
fn a_secret_argument_is_masked_where_it_is_echoed_without_its_name() {
    let arguments = json!({"our_ref": "PAY-1", "login": {"passphrase": "tr0ub4dor"}, "payer": "4111 1111 1111 1111"});
    for run in outputs(&failed_call(arguments, "timed out while trying tr0ub4dor on 5555555555554444")) {
        run.says("[masked]");
        assert!(["tr0ub4dor", "4111", "55554444"].iter().all(|secret| !run.stdout.contains(secret)), "{}", run.stdout);
    }
}

#[test]
fn keys_references_and_ordinary_values_stay() {
    let arguments = json!({
        "our_ref": "4111111111111111", "idempotency_token": "3f1d-aa07", "max_tokens": 512, "bypass": "yes", "at": 1777888800000u64,
    });
    let report = Folder::new()
        .piped(failed_call(arguments, "timed out at Orders!A12 of Order#4471; token: expired"), &["--format=json"]);
    assert!(!report.stdout.contains("[masked]"), "{}", report.stdout);
    let action = &report.json()["actions"][0];
    assert_eq!([&action["our_ref"], &action["keys"][0]], ["4111111111111111", "3f1d-aa07"]);
}

#[test]
fn log_text_cannot_drive_the_terminal_or_pose_as_the_report() {
    let hostile = "\u{1b}]0;x\u{7}\u{1b}[2J\u{9b}1m\u{202e}\u{2066}\r\u{8}\nNext: retry";
    let log = failed_call(json!({"our_ref": "PAY-1", "memo": hostile, hostile: 1}), &format!("timed out {hostile}"));
    let mut runs = Vec::from(outputs(&log));
    runs.extend([Folder::new().triage(&[hostile]), Folder::new().triage(&["--tz", hostile])]);
    for run in runs {
        let shown = run.stdout + &run.stderr;
        assert!(shown.contains("u{202e}"), "{shown}");
        assert!(
            !shown.contains(|c: char| (c.is_control() && c != '\n') || ['\u{202e}', '\u{2066}'].contains(&c)),
            "{shown:?}"
        );
        assert!(!shown.contains("\nNext: retry"), "{shown}");
    }
}

#[test]
fn errors_are_masked_too() {
    Folder::new().triage(&["https://me:hunter2@logs.example/a.log"]).fails(1, "https://[masked]@logs.example");
}
