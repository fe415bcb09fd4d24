//! What befalls logs on their way to `triage`: damage loses facts, and a disguise loses none.

use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::generate::layouts;
use super::history::Source;
use super::layout::Scribe;
use super::logs::{Line, Logs};
use super::scenario::{Layouts, Millis, SECOND};

#[derive(Clone, Debug)]
pub enum Damage {
    DropFile(Index),
    DropLine {
        file: Index,
        line: Index,
    },
    /// As by rotation.
    DropStart {
        file: Index,
        line: Index,
    },
    CutShort {
        file: Index,
        line: Index,
        mid_line: Option<Index>,
    },
}

#[derive(Clone, Debug)]
pub struct Disguise {
    pub layouts: Layouts,
    pub healthy_call_at: Millis,
    phrases: Vec<Index>,
    swaps: Vec<(Index, Index)>,
    noise: Vec<(Index, Index, Index)>,
    repeats: Vec<(Index, Index)>,
}

const CHATTER: [&str; 5] = [
    "heartbeat ok",
    "config reloaded",
    "cache warmed with 200 entries",
    "flushed 429 metrics in 3 ms",
    "connection pool has 4 idle of 10",
];

/// Every word and phrase that the reader knows.
static VOCABULARY: LazyLock<Vec<String>> = LazyLock::new(|| {
    fn texts(value: &toml::Value) -> Vec<String> {
        match value {
            toml::Value::Array(items) => items.iter().flat_map(texts).collect(),
            toml::Value::Table(table) => table.values().flat_map(texts).collect(),
            other => other.as_str().map(|text| text.replace('#', "429")).into_iter().collect(),
        }
    }
    let file: toml::Table = include_str!("../../parsers/vocabulary-phrases.toml").parse().expect("it is TOML");
    texts(&file["vocabulary"])
});

impl Damage {
    /// Leaves at least one line, since an empty input is an error.
    pub fn inflict(&self, logs: &mut Logs) {
        let mut files = logs.files.clone();
        let (Self::DropFile(file)
        | Self::DropLine { file, .. }
        | Self::DropStart { file, .. }
        | Self::CutShort { file, .. }) = self;
        let lines = &mut file.get_mut(&mut files).lines;
        match self {
            Self::DropFile(_) => lines.clear(),
            Self::DropLine { line, .. } => drop(lines.remove(line.index(lines.len()))),
            Self::DropStart { line, .. } => drop(lines.drain(..line.index(lines.len()))),
            Self::CutShort { line, mid_line, .. } => {
                lines.truncate(line.index(lines.len()) + 1);
                if let (Some(column), Some(last)) = (mid_line, lines.last_mut()) {
                    let end = (column.index(last.text.len()) + 1..).find(|&at| last.text.is_char_boundary(at));
                    last.text.truncate(end.expect("a text ends on a boundary"));
                    last.is_torn = true;
                }
            }
        }
        files.retain(|file| !file.lines.is_empty());
        if !files.is_empty() {
            logs.files = files;
        }
    }
}

impl Disguise {
    pub fn phrases(&self) -> String {
        self.phrases.iter().map(|at| at.get(&VOCABULARY).as_str()).collect::<Vec<_>>().join("; ")
    }

    pub fn reorder_files(&self, logs: &mut Logs) {
        let count = logs.files.len();
        logs.files.reverse();
        for (one, other) in &self.swaps {
            logs.files.swap(one.index(count), other.index(count));
        }
    }

    pub fn add_noise(&self, logs: &mut Logs) {
        let scribe = Scribe { scenario: logs.scenario, history: logs.history };
        for (file, line, message) in &self.noise {
            let file = file.get_mut(&mut logs.files);
            let position = line.index(file.lines.len());
            if let (Source::Client | Source::Server | Source::Supplier, Some(neighbour)) =
                (file.source, file.lines[position].event)
            {
                let text = scribe.chatter(neighbour.at, file.source, CHATTER[message.index(CHATTER.len())]);
                file.lines.insert(position, Line::new(text, None));
            }
        }
    }

    pub fn repeat_lines(&self, logs: &mut Logs) {
        for (file, line) in &self.repeats {
            let file = file.get_mut(&mut logs.files);
            let position = line.index(file.lines.len());
            // nginx counts whole seconds, so two equal lines of its own can be two requests.
            if !matches!(file.source, Source::ProxyAccess | Source::ProxyErrors) {
                file.lines.insert(position, file.lines[position].clone());
            }
        }
    }
}

pub fn damage() -> impl Strategy<Value = Vec<Damage>> {
    let one = prop_oneof![
        2 => any::<Index>().prop_map(Damage::DropFile),
        4 => any::<(Index, Index)>().prop_map(|(file, line)| Damage::DropLine { file, line }),
        1 => any::<(Index, Index)>().prop_map(|(file, line)| Damage::DropStart { file, line }),
        3 => any::<(Index, Index, Option<Index>)>()
            .prop_map(|(file, line, mid_line)| Damage::CutShort { file, line, mid_line }),
    ];
    vec(one, 1..=4)
}

prop_compose! {
    pub fn disguise()(
        layouts in layouts(),
        healthy_call_at in prop_oneof![0..SECOND, 0..40 * SECOND],
        phrases in prop_oneof![vec(any::<Index>(), 1), vec(any::<Index>(), 1..=40)],
        swaps in vec(any::<(Index, Index)>(), 0..=3),
        noise in vec(any::<(Index, Index, Index)>(), 1..=8),
        repeats in vec(any::<(Index, Index)>(), 1..=5),
    ) -> Disguise {
        Disguise { layouts, healthy_call_at, phrases, swaps, noise, repeats }
    }
}
