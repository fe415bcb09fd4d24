//! The files that an engineer is left with. Each line remembers the event behind it, for the oracle.

use super::history::{Event, Fact, History, IntentId, Source};
use super::layout::Scribe;
use super::scenario::{Export, Scenario};

const UNRELATED: [&str; 7] = [
    "postgres[812]: LOG:  checkpoint complete: wrote 204 buffers log_id=5f2c81aa",
    "sshd[4471]: error: kex_exchange_identification: Connection closed by remote host",
    "backup[977]: snapshot SNP-20418 created snapshot_id=SNP-20418",
    "systemd[1]: rotate_logs.service: Failed with result 'timeout'.",
    "postgres[830]: ERROR:  duplicate key value violates unique constraint \"orders_pkey\"",
    "cron[1204]: job sync_inventory finished successfully id=88213",
    "kernel: TCP: request_sock_TCP: Possible SYN flooding on port 443. Sending cookies.",
];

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
        let is_logged = |event: &Event| match (event.source, &event.fact) {
            (Source::Server, Fact::RequestSent(_) | Fact::RequestEnded(..) | Fact::WillRetry(_)) => {
                scenario.logging.server_logs_requests
            }
            (Source::Export, fact) => fact.receipts().iter().any(|&record| match collected.export {
                Some(Export::RowsMissing(first)) => record % 3 != first,
                Some(Export::WrongFilter(intent)) => history.ledger[record].intent != intent,
                Some(Export::EndsAt(end)) => event.at <= end,
                Some(Export::Whole) | None => true,
            }),
            _ => true,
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
            ("orders.csv", Source::Export, collected.export.is_some()),
        ]
        .into_iter()
        .filter(|&(_, _, is_collected)| is_collected)
        .map(|(name, source, _)| file(name, source))
        .filter(|file| file.lines.iter().any(|line| line.event.is_some()))
        .collect();
        Self { scenario, history, files }
    }

    /// As if the agent had never had this intent.
    pub fn without(mut self, intent: IntentId) -> Self {
        let is_its = |event: &Event| event.fact.call().is_some_and(|call| self.history.calls[call].intent == intent);
        self.files.iter_mut().for_each(|file| file.lines.retain(|line| !line.event.is_some_and(is_its)));
        self.files.retain(|file| file.lines.iter().any(|line| line.event.is_some()));
        self
    }

    /// The client first runs a shell command, which prints the remark.
    pub fn with_a_command(mut self) -> Self {
        let scribe = Scribe { scenario: self.scenario, history: self.history };
        let lines = scribe.command(self.scenario.logging.remark.as_deref().unwrap_or_default());
        self.files[0].lines.splice(1..1, lines.map(|text| Line::new(text, None)));
        self
    }

    /// A host's own log from the time of the incident, which has ids, failures and records of its own.
    pub fn with_an_unrelated_log(mut self) -> Self {
        let scribe = Scribe { scenario: self.scenario, history: self.history };
        let moments = self.history.events.iter().filter(|event| event.source == Source::Client).map(|event| event.at);
        let line = |(at, text)| Line::new(format!("{} {text}", scribe.time(at, Source::Server).to_rfc3339()), None);
        let lines = moments.zip(UNRELATED.iter().cycle()).map(line).collect();
        self.files.push(File { name: "syslog", source: Source::Server, lines });
        self
    }

    /// As a log console lists them.
    pub fn newest_first(mut self) -> Self {
        self.files.iter_mut().for_each(|file| file.lines[usize::from(file.source == Source::Export)..].reverse());
        self
    }

    /// As `tail -n +1 *` prints them.
    pub fn pasted(mut self) -> Self {
        let headed = |file: File<'a>| [Line::new(format!("==> {} <==", file.name), None)].into_iter().chain(file.lines);
        let lines = self.files.drain(..).flat_map(headed).collect();
        self.files.push(File { name: "paste.txt", source: Source::Client, lines });
        self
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
