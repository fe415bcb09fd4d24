//! Says why an export may be trusted or what it lacks, and which of its records no call explains.

use indexmap::IndexMap;

use super::Builder;
use crate::base::text::{counted, listed};
use crate::base::time::ReportTime;
use crate::correlate::TimedEvent;
use crate::model::codes::LookupOrigin;
use crate::model::report::{ExportCheck, Note, NoteCode, RecordCitation};
use crate::report::worklist::grouped;
use crate::verdict::{Control, Coverage, Exports, Verdict, tool_name};

/// How many records a note names. The JSON report lists all.
const MOST_NAMED: usize = 3;

impl<'a> Builder<'a> {
    pub(super) fn export_checks(&self, exports: &Exports<'a>) -> Vec<ExportCheck> {
        let cite = |control: &Control<'a>| self.record(Some(control.reference), control.receipt, control.line);
        let check = |coverage: &Coverage<'a>| ExportCheck {
            tool: coverage.tool.clone(),
            files: self.file_names(coverage),
            holds: coverage.holds(),
            lacks: coverage.lacking().map(cite).collect(),
        };
        exports.coverage.iter().map(check).collect()
    }

    pub(super) fn unexplained(&self, exports: &Exports<'a>) -> Vec<RecordCitation> {
        exports.unexplained.iter().map(|row| self.record(row.facts().reference(), row.facts().receipt(), row)).collect()
    }

    pub(super) fn notes_on_exports(&self, exports: &Exports<'a>, verdicts: &[Verdict<'a>]) -> Vec<Note> {
        let mut groups: IndexMap<(String, bool), Vec<&Coverage<'a>>> = IndexMap::new();
        for coverage in &exports.coverage {
            let is_whole = coverage.lacking().next().is_none();
            groups.entry((listed(&self.file_names(coverage)), is_whole)).or_default().push(coverage);
        }
        let of_group = |((files, is_whole), tools): (&(String, bool), &Vec<&Coverage<'a>>)| match is_whole {
            true => self.complete(files, tools, exports, verdicts),
            false => Some(self.incomplete(files, tools)),
        };
        let unused = (exports.declared.is_some() && exports.coverage.is_empty()).then(|| Note {
            code: NoteCode::ExportIncomplete,
            text: "--complete-until settles nothing: no export has rows of these writes' kind with a column for our reference.".to_owned(),
            evidence: vec![],
        });
        groups.iter().filter_map(of_group).chain(unused).chain(self.not_explained(&exports.unexplained)).collect()
    }

    /// `None` if no write was looked for in it.
    fn complete(
        &self,
        files: &str,
        tools: &[&Coverage<'a>],
        exports: &Exports<'a>,
        verdicts: &[Verdict<'a>],
    ) -> Option<Note> {
        let own = verdicts.iter().filter(|verdict| tools.iter().any(|it| it.tool == tool_name(&verdict.action)));
        let searches: Vec<_> = own.flat_map(|it| &it.lookups).filter(|it| it.origin == LookupOrigin::Export).collect();
        let held = tools.iter().map(|coverage| coverage.holds()).sum::<usize>();
        let of_tools =
            if tools.len() < exports.coverage.len() { format!(" of {}", tool_names(tools)) } else { String::new() };
        let holds = match held {
            0 => None,
            1 => Some(format!("holds the one confirmed write{of_tools} in its span")),
            _ => Some(format!("holds all {} confirmed writes{of_tools} in its span", grouped(held))),
        };
        let declared = exports.declared.map(|until| format!("is declared complete until {}", ReportTime::from(until)));
        let grounds: Vec<String> = holds.into_iter().chain(declared).collect();
        let consequence = match searches.iter().filter(|lookup| !lookup.is_conclusive).count() {
            _ if searches.is_empty() || grounds.is_empty() => return None,
            0 => ", so what it lacks did not land".to_owned(),
            open if searches.iter().any(|lookup| lookup.is_only_early) => format!(
                ", but leaves {} open: it must reach `settle` past a write's last attempt (--settle, default 24h)",
                counted(open, "write")
            ),
            open => format!(", but leaves {} open", counted(open, "write")),
        };
        Some(Note {
            code: NoteCode::ExportComplete,
            text: format!("{files} {}{consequence}.", listed(&grounds)),
            evidence: vec![],
        })
    }

    fn incomplete(&self, files: &str, tools: &[&Coverage<'a>]) -> Note {
        let lacking: Vec<&Control<'a>> = tools.iter().flat_map(|coverage| coverage.lacking()).collect();
        let consequence = match tools.iter().all(|coverage| coverage.missing.is_empty()) {
            true => "it is not complete until the time declared",
            false => "it cannot show that a write did not land",
        };
        let text = format!(
            "{files} lacks {} of {} ({}), so {consequence}. Export it again, with no filter.",
            counted(lacking.len(), "confirmed write"),
            tool_names(tools),
            first_few(lacking.iter().map(|control| control.reference)),
        );
        let evidence = self.cite_all(lacking.iter().take(MOST_NAMED).map(|control| control.line));
        Note { code: NoteCode::ExportIncomplete, text, evidence }
    }

    fn not_explained(&self, rows: &[&'a TimedEvent<'a>]) -> Option<Note> {
        let names =
            first_few(rows.iter().map(|row| row.facts().receipt().or(row.facts().reference()).unwrap_or("no id")));
        let text =
            format!("No call explains {} that the supplier made meanwhile ({names}).", counted(rows.len(), "record"));
        let evidence = self.cite_all(rows.iter().take(MOST_NAMED).copied());
        (!rows.is_empty()).then_some(Note { code: NoteCode::UnexplainedRecords, text, evidence })
    }

    fn record(&self, our_ref: Option<&str>, receipt: Option<&str>, line: &TimedEvent<'_>) -> RecordCitation {
        let evidence = self.cite(line.event.line.place);
        RecordCitation { our_ref: our_ref.map(str::to_owned), receipt: receipt.map(str::to_owned), evidence }
    }

    fn file_names(&self, coverage: &Coverage<'a>) -> Vec<String> {
        coverage.files.iter().map(|&file| self.manifest.files[file].name.clone()).collect()
    }
}

fn tool_names(tools: &[&Coverage<'_>]) -> String {
    listed(&tools.iter().map(|coverage| coverage.tool.clone()).collect::<Vec<_>>())
}

fn first_few<'n>(names: impl Iterator<Item = &'n str>) -> String {
    let mut names: Vec<&str> = names.take(MOST_NAMED + 1).collect();
    names.iter_mut().skip(MOST_NAMED).for_each(|further| *further = "...");
    names.join(", ")
}
