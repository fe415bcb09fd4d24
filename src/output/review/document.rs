//! A document with no markup in it. Each format decides how a block looks, and escapes every string.

use super::chart::Chart;
use super::sequence::Sequence;
pub use super::tone::Tone;

pub struct Document {
    pub title: Text,
    pub subtitle: Text,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Section(Text, Vec<Block>),
    /// A section that a screen may show closed. Links reach it by its anchor.
    Fold {
        anchor: String,
        title: Text,
        open: bool,
        blocks: Vec<Block>,
    },
    Paragraph(Text),
    Warning(Text),
    Figures(Vec<Figure>),
    Bullets(Vec<Text>),
    Steps(Vec<Text>),
    Checklist(Vec<Text>),
    Table(Table),
    Diagram(Sequence),
    Chart(Chart),
    Timeline(Vec<TimelineRow>),
    Verbatim(String),
}

impl Block {
    /// A heading over `blocks`, or nothing when there are none.
    pub fn section(title: &str, blocks: impl IntoIterator<Item = Self>) -> Option<Self> {
        let blocks: Vec<_> = blocks.into_iter().collect();
        (!blocks.is_empty()).then(|| Self::Section(title.into(), blocks))
    }

    /// A list of the given kind, or nothing when it would be empty.
    pub fn list<T>(kind: fn(Vec<T>) -> Self, items: impl IntoIterator<Item = T>) -> Option<Self> {
        let items: Vec<_> = items.into_iter().collect();
        (!items.is_empty()).then(|| kind(items))
    }

    /// Takes `folder` off the front of every citation.
    pub fn cite_within(&mut self, folder: &str) {
        let shorten = |place: &mut String| *place = place.strip_prefix(folder).unwrap_or(place).to_owned();
        let in_text = |text: &mut Text| {
            for inline in &mut text.0 {
                if let Inline::Citation(place) = inline {
                    shorten(place);
                }
            }
        };
        match self {
            Self::Section(_, blocks) | Self::Fold { blocks, .. } => {
                blocks.iter_mut().for_each(|block| block.cite_within(folder));
            }
            Self::Paragraph(text) | Self::Warning(text) => in_text(text),
            Self::Bullets(items) | Self::Steps(items) | Self::Checklist(items) => items.iter_mut().for_each(in_text),
            Self::Table(table) => table.rows.iter_mut().flatten().for_each(in_text),
            Self::Timeline(rows) => rows.iter_mut().for_each(|row| shorten(&mut row.citation)),
            Self::Figures(_) | Self::Diagram(_) | Self::Chart(_) | Self::Verbatim(_) => {}
        }
    }
}

/// A number that deserves to be seen first.
pub struct Figure {
    pub value: String,
    pub label: Text,
    pub tone: Tone,
}

pub struct Table {
    pub headings: Vec<&'static str>,
    pub rows: Vec<Vec<Text>>,
}

impl Table {
    /// Leaves out the columns in which every cell is empty.
    pub fn new<const N: usize>(headings: [&'static str; N], rows: impl IntoIterator<Item = [Text; N]>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let used: [bool; N] = std::array::from_fn(|column| rows.iter().any(|row| !row[column].is_empty()));
        fn keep<T>(cells: impl IntoIterator<Item = T>, used: &[bool]) -> Vec<T> {
            cells.into_iter().zip(used).filter_map(|(cell, used)| used.then_some(cell)).collect()
        }
        Self { headings: keep(headings, &used), rows: rows.into_iter().map(|row| keep(row, &used)).collect() }
    }
}

pub struct TimelineRow {
    pub time: String,
    pub hop: &'static str,
    pub summary: String,
    pub tone: Tone,
    pub citation: String,
    pub original: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text(pub Vec<Inline>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Inline {
    Plain(String),
    Code(String),
    Strong(String),
    Badge(String, Tone),
    /// A `file:line`.
    Citation(String),
    /// An action's id, which leads to its fold.
    Link(String),
}

/// Joins strings and texts into one `Text`.
macro_rules! text {
    ($($part:expr),* $(,)?) => {
        $crate::output::review::document::Text::join([$($crate::output::review::document::Text::from($part)),*], "")
    };
}
pub(crate) use text;

pub fn code(value: impl ToString) -> Text {
    Inline::Code(value.to_string()).into()
}

pub fn strong(value: impl ToString) -> Text {
    Inline::Strong(value.to_string()).into()
}

pub fn badge(value: impl ToString, tone: Tone) -> Text {
    Inline::Badge(value.to_string(), tone).into()
}

impl Text {
    /// Empty parts are skipped.
    pub fn join(parts: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let mut joined = Self::default();
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            if !joined.is_empty() && !separator.is_empty() {
                joined.push(Inline::Plain(separator.into()));
            }
            part.0.into_iter().for_each(|inline| joined.push(inline));
        }
        joined
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The words alone.
    pub fn unstyled(&self) -> String {
        let words = self.0.iter().map(|inline| match inline {
            Inline::Plain(words)
            | Inline::Code(words)
            | Inline::Strong(words)
            | Inline::Badge(words, _)
            | Inline::Citation(words)
            | Inline::Link(words) => words.as_str(),
        });
        words.collect()
    }

    /// Neighbouring plain runs become one, so that escaping sees whole words.
    fn push(&mut self, inline: Inline) {
        match (self.0.last_mut(), inline) {
            (Some(Inline::Plain(last)), Inline::Plain(next)) => last.push_str(&next),
            (_, inline) => self.0.push(inline),
        }
    }
}

impl From<Inline> for Text {
    fn from(inline: Inline) -> Self {
        Self(vec![inline])
    }
}

impl From<String> for Text {
    fn from(words: String) -> Self {
        if words.is_empty() { Self::default() } else { Inline::Plain(words).into() }
    }
}

impl From<&str> for Text {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl<T: Into<Text>> From<Option<T>> for Text {
    fn from(part: Option<T>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}
