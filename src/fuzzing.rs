//! What the targets in `fuzz/` call. An error is a right answer to bad input; a panic, a hang or runaway memory is not.

use std::io::{Cursor, Write};
use std::sync::Arc;

use anyhow::Result;
use tempfile::NamedTempFile;
use zip::CompressionMethod;
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::base::time::{Moment, Span};
use crate::config::{Config, Setting, file};
use crate::index::Mode;
use crate::input::{self, Input, Origin};
use crate::journal::{self, Journal};
use crate::model::query::{Query, Selection};
use crate::output::review;
use crate::output::{html, json, markdown, text};
use crate::parse::{Layout, Parsers, sample};
use crate::pipeline::Pipeline;
use crate::report::mask;
use crate::report::playbook::Playbook;
use crate::report::redact;

/// A write with a key and a reference that got no answer, so that a config's every field has something to act on.
const INCIDENT: &str = "\
2026-05-04T10:00:00Z call book_freight our_ref=SHIP-204 idem_key=bk-5e1c77a0 pallets=6
2026-05-04T10:00:20Z call book_freight our_ref=SHIP-204 no response after 20000 ms
2026-05-04T10:04:00Z call get_customs_form form=CN-23
2026-05-04T10:04:01Z call get_customs_form 404 Not Found
";

/// Fixed, so that a find can be repeated: 5 May 2026.
const NOW: Moment = Moment(Span::seconds(1_777_939_200).0);

thread_local! {
    static EMBEDDED: Arc<Parsers> = Parsers::load(&[], &Config::default()).expect("the embedded parsers load").into();
    static PLAYBOOK: Playbook = Playbook::load(&[]).expect("the embedded playbooks load");
}

/// Reads `bytes` as a log file, and renders the report in every format.
pub fn logs(bytes: &[u8]) {
    let log = saved(bytes);
    _ = EMBEDDED.with(|parsers| report(Origin::Path(log.path().into()), parsers, &Config::default()));
}

/// Reads `bytes` as a history or a trace, down to its verdicts. Every other input goes through the index.
pub fn structures(bytes: &[u8]) {
    let (config, mode) = (Config::default(), if bytes.len().is_multiple_of(2) { Mode::Never } else { Mode::Always });
    let inputs = [Input { origin: pasted(&String::from_utf8_lossy(bytes)), hop: None }];
    let pipeline = EMBEDDED.with(|parsers| Pipeline::read_with(&inputs, &config, Arc::clone(parsers), mode));
    _ = pipeline.and_then(|pipeline| pipeline.judge(&config, &Query::at(NOW)));
}

/// Reads `bytes` as an archive or a compressed file, down to its records.
pub fn archive(bytes: &[u8]) {
    let file = saved(bytes);
    _ = input::read(&[Input { origin: Origin::Path(file.path().into()), hop: None }], &mut drop);
}

/// Reads `bytes` as the parts of a workbook: each is a name, a line end and XML, and a NUL ends it. They are zipped
/// here, since a changed zip file hardly ever passes its checksums.
pub fn workbook(bytes: &[u8]) {
    let mut book = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for part in bytes.split(|byte| *byte == 0) {
        let (name, xml) = part.split_at(memchr::memchr(b'\n', part).unwrap_or(0));
        if book.start_file(String::from_utf8_lossy(name), stored).is_ok() {
            book.write_all(xml).expect("memory can be written");
        }
    }
    book.finish().into_iter().for_each(|book| archive(book.get_ref()));
}

/// Loads `bytes` as `triage.toml`, and judges an incident by it. Each comment `# --set X` is given as that flag.
pub fn config(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let settings: Vec<Setting> = text.lines().filter_map(|line| line.strip_prefix("# --set ")?.parse().ok()).collect();
    if let Ok(config) = Config::load(Some(saved(bytes).path()), &settings) {
        _ = EMBEDDED.with(|parsers| report(pasted(INCIDENT), parsers, &config));
    }
}

/// Loads `bytes` as a parser file, and triages its samples with it.
pub fn parser(bytes: &[u8]) {
    let own = saved(bytes);
    // Most inputs fail here, which spares them the load of the embedded files.
    if file::read(own.path()).and_then(|text| file::parse::<Layout>("own", &text)).is_err() {
        return;
    }
    let config = Config::default();
    let Ok(parsers) = Parsers::load(&[own.path().into()], &config) else { return };
    let samples = &parsers.layouts[0].samples;
    samples.iter().for_each(|sample| _ = sample::events_of(sample, &parsers));
    let lines: Vec<_> = samples.iter().map(|sample| sample.line.as_str()).chain([INCIDENT]).collect();
    _ = report(pasted(&lines.join("\n")), &Arc::new(parsers), &config);
}

/// Reads `bytes` as a journal, and judges an incident with it.
pub fn journal(bytes: &[u8]) {
    let Ok(journal) = Journal::read(saved(bytes).path()) else { return };
    let (config, inputs) = (Config::default(), [Input { origin: pasted(INCIDENT), hop: None }]);
    let pipeline = EMBEDDED.with(|parsers| Pipeline::read_with(&inputs, &config, Arc::clone(parsers), Mode::WhenLarge));
    let (pipeline, mut query) = (pipeline.expect("the incident can be read"), Query::at(NOW));
    let judge = |query: &Query| pipeline.judge(&config, query).expect("the incident can be judged");
    journal::add_evidence(&journal, &judge(&query).actions, &mut query);
    let mut report = judge(&query);
    journal::mark_done(&journal, &mut report);
    for action in &report.actions {
        assert!(action.keep.iter().all(|keep| !action.reverse.contains(keep)), "the record to keep is to be reversed");
    }
}

fn saved(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().expect("a temporary file can be made");
    file.write_all(bytes).expect("a temporary file can be written");
    file
}

fn pasted(text: &str) -> Origin {
    Origin::Text { name: "paste".into(), text: text.into() }
}

fn report(origin: Origin, parsers: &Arc<Parsers>, config: &Config) -> Result<()> {
    let pipeline = Pipeline::read_with(&[Input { origin, hop: None }], config, Arc::clone(parsers), Mode::WhenLarge)?;
    let selection = Selection { all: true, ..Selection::default() };
    let query = Query { selection, ..Query::at(NOW) };
    let mut report = pipeline.judge(config, &query)?;
    mask::report(&mut report).expect("a report can be masked");
    // Half of the inputs take each way.
    if report.summary.lines % 2 == 1 {
        redact::report(&mut report).expect("a report can be redacted");
    }
    crate::report::worklist::add_totals(&mut report);
    PLAYBOOK.with(|playbook| playbook.advise(&mut report, config, NOW, crate::remote::lookup::curl));

    colored::control::set_override(false);
    let review = review::write(&report, config, html::MOST_ACTIONS_IN_FULL);
    let page = html::render(&review);
    assert!(!page.contains("<script"), "markup from the input reached the page");
    let mut json = Vec::new();
    json::write(&mut json, &report).expect("a report can be written as JSON");
    let json = String::from_utf8(json).expect("JSON is text");
    for output in [text::render(&report, &query.selection), markdown::render(&review), page, json] {
        assert!(!output.contains('\u{1b}'), "a control sequence from the input reached the output: {output:?}");
    }
    Ok(())
}
