//! A report goes in; the post-incident review comes out, as one document for Markdown and HTML alike.

mod action;
pub mod chart;
pub mod document;
mod drift;
mod impact;
mod lessons;
mod narrative;
mod race;
pub mod sequence;
mod sources;
mod tone;
pub mod words;
mod work;

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::base::text::counted;
use crate::base::time::ReportTime;
use crate::config::Config;
use crate::model::codes::Todo;
use crate::model::report::{ActionReport, Report};
use crate::output::summary::{self, MOST_ONE_BY_ONE};
use crate::report::words::shared_folder;
use document::{Block, Document, Inline, Table, Text, Tone, badge, code, text};
use words::{claim, effect_badge, step_badge};

/// The most urgent actions start unfolded, and so are printed in full.
const OPEN_FOLDS: usize = 3;

/// `most_in_full` bounds the actions that get their own section. Every open one is listed regardless.
pub fn write(report: &Report, config: &Config, most_in_full: usize) -> Document {
    let failed: Vec<_> = summary::failed(report);
    let (verdict, sections) = match (&failed[..], report.actions.len()) {
        ([action], 1) => (action::verdict(action), of_one(report, config, action)),
        _ => (Text::default(), of_many(report, config, &failed, most_in_full)),
    };
    let began = failed.iter().filter_map(|action| action.first_seen).min().map(ReportTime::readable);
    let blocks = [sources::warning(report)].into_iter().chain(sections);
    let mut blocks: Vec<_> = blocks.chain([Block::section("Evidence", sources::blocks(report))]).flatten().collect();
    blocks.iter_mut().for_each(|block| block.cite_within(shared_folder(&report.files)));
    Document {
        title: narrative::title(report, &failed),
        subtitle: Text::join(["Incident review".into(), began.into(), verdict], " · "),
        blocks,
    }
}

fn of_one(report: &Report, config: &Config, action: &ActionReport) -> Vec<Option<Block>> {
    let failed = &[action];
    let open = match action.todo {
        Todo::Nothing if action.is_done => Block::Paragraph("Nothing: the journal shows the work done.".into()),
        Todo::Nothing => Block::Paragraph("Nothing: the agent recovered by itself.".into()),
        _ => work::table(failed, |action| code(&action.id)),
    };
    vec![
        Block::section("What happened", action::what_happened(action)),
        Block::section("Impact", impact::blocks(failed)),
        Block::section("Still open", [open].into_iter().chain(action::instructions(action))),
        Block::section("Why it happened", action::findings(action)),
        Block::section("What changed in the responses", drift::blocks(failed)),
        Block::section("Lasting fixes", lessons::checklist(failed, config)),
        Block::section("What would not have helped", lessons::would_not_have_helped(report, failed)),
        Block::section("The four questions", action::reasoning(action)),
        Block::section("Timeline", action::timeline(action)),
    ]
}

/// The long lists come last, so that the first pages hold the whole story.
fn of_many(report: &Report, config: &Config, failed: &[&ActionReport], most_in_full: usize) -> Vec<Option<Block>> {
    let in_full = chosen(&report.actions, most_in_full);
    let name = |action: &ActionReport| {
        let id = if in_full.contains(&*action.id) { Inline::Link(action.id.clone()).into() } else { code(&action.id) };
        text![code(&action.tool), " ", id]
    };
    let details = Block::section("Actions in full", folds(&report.actions, &in_full));
    if failed.is_empty() {
        return vec![details];
    }
    let is_outage = failed.len() > MOST_ONE_BY_ONE;
    let picture =
        if is_outage { chart::Chart::of(report, failed).map(Block::Chart) } else { Some(kinds(failed, name)) };
    vec![
        Block::section(
            "What happened",
            [Block::Paragraph(narrative::overview(report, failed))].into_iter().chain(picture),
        ),
        Block::section("Impact", if is_outage { vec![] } else { impact::blocks(failed) }),
        Block::section("The work", work::overview(report, failed)),
        Block::section(
            "Why it happened",
            narrative::cause_of_duplicates(failed).map(Block::Paragraph).into_iter().chain(causes(failed)),
        ),
        Block::section("What changed in the responses", drift::blocks(failed)),
        Block::section("Lasting fixes", lessons::checklist(failed, config)),
        Block::section("What would not have helped", lessons::would_not_have_helped(report, failed)),
        Block::section("Still open", work::still_open(failed, name)),
        details,
    ]
}

/// Actions that failed alike, the most urgent kind first.
fn grouped<'a>(actions: impl IntoIterator<Item = &'a ActionReport>) -> Vec<Vec<&'a ActionReport>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for action in actions {
        groups.entry((&action.tool, action.class, action.effect, action.step)).or_default().push(action);
    }
    groups.into_values().collect()
}

/// The ids of one action of each kind, and then of the most urgent of the rest.
fn chosen(actions: &[ActionReport], limit: usize) -> HashSet<&str> {
    let mut ids = HashSet::new();
    for action in grouped(actions).iter().map(|group| group[0]).chain(actions) {
        if ids.len() < limit {
            ids.insert(&*action.id);
        }
    }
    ids
}

fn kinds(failed: &[&ActionReport], name: impl Fn(&ActionReport) -> Text) -> Block {
    let rows = grouped(failed.iter().copied()).into_iter().map(|group| {
        let first = group[0];
        let class = first.class.map(|class| badge(class, Tone::Neutral));
        [group.len().to_string().into(), name(first), class.into(), effect_badge(first.effect), step_badge(first.step)]
    });
    Block::Table(Table::new(["Actions", "Such as", "Class", "Effect", "Next"], rows))
}

fn causes(failed: &[&ActionReport]) -> Option<Block> {
    let mut causes = IndexMap::new();
    for action in failed {
        for finding in &action.findings {
            causes.entry(finding.code).or_insert_with(|| (finding, HashSet::new())).1.insert(&action.id);
        }
    }
    causes.sort_by(|_, one, _, other| other.1.len().cmp(&one.1.len()));
    let items = causes.into_values().map(|(first, actions)| {
        let reach =
            format!(", in {}{} ", counted(actions.len(), "action"), if actions.len() > 1 { ". In one:" } else { ":" });
        claim(text![code(first.code), reach, &*first.text], &first.evidence)
    });
    Block::list(Block::Bullets, items)
}

fn folds(actions: &[ActionReport], in_full: &HashSet<&str>) -> Vec<Block> {
    let shown = actions.iter().filter(|action| in_full.contains(&*action.id)).enumerate().map(|(rank, action)| {
        let name = code(action.our_ref.as_ref().unwrap_or(&action.id));
        let title = Text::join([code(&action.tool), name, effect_badge(action.effect)], " ");
        Block::Fold { anchor: action.id.clone(), title, open: rank < OPEN_FOLDS, blocks: action::in_full(action) }
    });
    let rest = (actions.len() > in_full.len()).then(|| {
        let share = format!("Here are {} of {}. For any other, add ", in_full.len(), actions.len());
        Block::Paragraph(text![share, code("--ref"), " and its id."])
    });
    rest.into_iter().chain(shown).collect()
}
