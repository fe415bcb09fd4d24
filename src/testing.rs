//! Runs the pipeline in process, for tests that need more runs than a process each allows.

use crate::config::{Config, file};
use crate::evidence;
use crate::input::{Input, Origin};
use crate::inquiry::{Inquiry, Selection};
use crate::parse::Library;
use crate::time::Moment;

thread_local! {
    static EMBEDDED: Library = Library::load(&[], &Config::default()).expect("the embedded parsers load");
}

/// The report that `--format json --all` prints for these files, given as names and texts, without advice.
pub fn triage(files: &[(String, String)], config_toml: &str, strict: bool) -> serde_json::Value {
    let config: Config = file::parse("triage.toml", config_toml).expect("the config is valid");
    let input = |(name, text): &(String, String)| Input {
        origin: Origin::Text { name: name.clone(), text: text.clone() },
        hop: None,
    };
    let inputs: Vec<Input> = files.iter().map(input).collect();
    let selection = Selection { all: true, ..Selection::default() };
    let inquiry = Inquiry { now: Moment::now(), zone: None, strict, selection, replies: vec![] };
    let run = |library: &Library| match evidence::parse(&inputs, library) {
        Ok((intake, parsed)) => serde_json::json!(evidence::judge(&parsed, &intake, library, &config, &inquiry)),
        Err(_empty_input) => serde_json::json!({ "actions": [] }),
    };
    let names_fields = config.tools.values().any(|tool| tool.ref_field.is_some() || tool.key_field.is_some());
    if names_fields {
        run(&Library::load(&[], &config).expect("the embedded parsers load"))
    } else {
        EMBEDDED.with(run)
    }
}
