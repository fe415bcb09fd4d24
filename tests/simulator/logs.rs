//! The files that an engineer is left with. Each line remembers the event behind it, for the oracle.

use super::history::{Event, Fact, History, Source};
use super::layout::Scribe;
use super::scenario::Scenario;

#[derive(Clone)]
pub struct Logs<'a> {
    pub scenario: &'a Scenario,
    pub history: &'a History,
    pub files: Vec<File<'a>>,
}

#[derive(Clone)]
pub struct File<'a> {
    pub name: &'static str,
    pub source: Source,
    pub lines: Vec<Line<'a>>,
}

#[derive(Clone)]
pub struct Line<'a> {
    pub text: String,
    pub event: Option<&'a Event>,
    pub is_torn: bool,
}

impl<'a> Logs<'a> {
    pub fn write(scenario: &'a Scenario, history: &'a History) -> Self {
        let scribe = Scribe { scenario, history };
        let collected = scenario.logging.collected;
        let is_logged = |event: &Event| {
            let is_about_request = event.fact.request().is_some() || matches!(event.fact, Fact::WillRetry(_));
            event.source != Source::Server || !is_about_request || scenario.logging.server_logs_requests
        };
        let file = |name, source| {
            let events = history.events.iter().filter(|event| event.source == source && is_logged(event));
            let mut lines: Vec<_> = events.map(|event| Line::new(scribe.line(event), Some(event))).collect();
            if source == Source::Export {
                lines.insert(0, Line::new(scribe.export_header(), None));
            }
            File { name, source, lines }
        };
        let files = [
            ("agent.log", Source::Client, true),
            ("mcp-server.log", Source::Server, collected.server),
            ("access.log", Source::ProxyAccess, collected.proxy),
            ("error.log", Source::ProxyErrors, collected.proxy),
            ("supplier.log", Source::Supplier, collected.supplier),
            ("orders.csv", Source::Export, collected.export),
        ]
        .into_iter()
        .filter(|&(_, _, is_collected)| is_collected)
        .map(|(name, source, _)| file(name, source))
        .filter(|file| file.lines.iter().any(|line| line.event.is_some()))
        .collect();
        Self { scenario, history, files }
    }

    pub fn lines(&self) -> impl Iterator<Item = &Line<'a>> {
        self.files.iter().flat_map(|file| &file.lines)
    }

    pub fn line_at(&self, name: &str, line: u64) -> Option<&Line<'a>> {
        self.files.iter().find(|file| file.name == name)?.lines.get(line.checked_sub(1)? as usize)
    }

    /// Each file's name and text.
    pub fn texts(&self) -> Vec<(String, String)> {
        let text = |file: &File| {
            file.lines.iter().flat_map(|line| [line.text.as_str(), if line.is_torn { "" } else { "\n" }]).collect()
        };
        self.files.iter().map(|file| (file.name.to_owned(), text(file))).collect()
    }
}

impl<'a> Line<'a> {
    pub fn new(text: String, event: Option<&'a Event>) -> Self {
        Self { text, event, is_torn: false }
    }
}
