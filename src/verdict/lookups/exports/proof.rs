//! Takes the rows of all exports and all actions. Gives each open write the export's answer, as a lookup.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::altered::AlteredRows;
use super::coverage::{Control, Coverage};
use crate::base::text::{is_one_of, plain};
use crate::base::time::Span;
use crate::correlate::{Action, Forest, Node, Time, TimedEvent};
use crate::model::codes::{Kind, LookupOrigin, LookupOutcome};
use crate::model::event::{Named, Request};
use crate::model::place::FileId;
use crate::parse::NamePart;
use crate::verdict::attempts::Attempt;
use crate::verdict::lookups::lookup::Lookup;
use crate::verdict::view::{ActionView, Inputs};

type ExportLine<'a> = &'a TimedEvent<'a>;

#[derive(Default)]
pub struct Exports<'a> {
    /// For each tool whose records they list.
    pub coverage: Vec<Coverage<'a>>,
    /// Records that were made while the logs ran, and that no call explains.
    pub unexplained: Vec<ExportLine<'a>>,
    /// The time of `--complete-until`.
    pub declared: Option<Time>,
    /// The rows that carry or mention each reference.
    naming: HashMap<&'a str, Vec<ExportLine<'a>>>,
    /// The receipts that the logs confirm.
    confirmed: HashSet<&'a str>,
    altered: AlteredRows<'a>,
}

/// One tool's writes that carry a reference.
#[derive(Default)]
struct Writes<'w, 'a> {
    references: HashSet<&'w str>,
    field: &'w str,
    /// The kinds of record that its requests write.
    endpoints: HashSet<String>,
    controls: Vec<Control<'a>>,
}

impl<'a> Exports<'a> {
    pub fn of(inputs: &Inputs<'_, 'a>, actions: &[Action]) -> Self {
        let declared = inputs.query.complete_until.map(|until| Time::utc(until.min(inputs.query.now)));
        let mut exports = Self { declared, ..Self::default() };
        let mut files: BTreeMap<(FileId, &str), Vec<ExportLine<'a>>> = BTreeMap::new();
        for row in inputs.timeline.events.iter().filter(|line| line.facts().exported) {
            files.entry((row.event.line.place.file, &row.event.line.stream)).or_default().push(row);
            let names = row.facts().mentions.iter().map(String::as_str).chain(row.facts().reference());
            names.for_each(|reference| exports.naming.entry(reference).or_default().push(row));
        }
        if files.is_empty() {
            return exports;
        }
        let mut tools: BTreeMap<&str, Writes<'_, 'a>> = BTreeMap::new();
        for action in actions {
            let (Some(tool), Some(our_ref)) = (&action.facts.tool, &action.facts.our_ref) else { continue };
            if inputs.kinds.of(tool).0 == Kind::Write {
                let writes = tools.entry(tool).or_default();
                writes.field = &our_ref.name;
                writes.references.insert(&our_ref.value);
                let sent = action.facts.request.iter().filter(|request| request.writes == Some(true));
                writes.endpoints.extend(sent.filter_map(Request::endpoint));
                writes.controls.extend(Control::all_of(action, inputs.forest));
            }
        }
        for (tool, writes) in &tools {
            exports.confirmed.extend(writes.controls.iter().filter_map(|control| control.receipt));
            let carries_one =
                |row: &ExportLine<'_>| row.facts().reference().is_some_and(|it| writes.references.contains(it));
            let lists_it = |rows: &&Vec<ExportLine<'a>>| {
                rows.iter().any(carries_one) || (declared.is_some() && would_list(inputs, rows, tool, &tools))
            };
            let rows: Vec<ExportLine<'a>> = files.values().filter(lists_it).flatten().copied().collect();
            if !rows.is_empty() {
                exports.coverage.push(Coverage::new(tool, &rows, writes.controls.clone(), declared));
            }
        }
        exports.unexplained = unexplained(inputs, actions, files.into_values().flatten());
        exports.altered = AlteredRows::of(&exports.unexplained);
        exports
    }

    /// `None` unless an attempt is open and an export lists the tool's records.
    pub(in crate::verdict::lookups) fn lookup(
        &self,
        view: &ActionView<'_, 'a>,
        attempts: &[Attempt<'a>],
    ) -> Option<Lookup<'a>> {
        let facts = &view.action.facts;
        let coverage = self.coverage.iter().find(|coverage| Some(&coverage.tool) == facts.tool.as_ref())?;
        let (reference, first_open) = (facts.reference()?, attempts.iter().find(|one| one.is_open())?);
        let is_before = |control: &&Control<'_>| {
            let lead = first_open.began.zip(control.line.time).and_then(|(sent, made)| sent.at_least_since(made));
            lead >= Some(Span::ZERO)
        };
        let (before, last) = (coverage.held.iter().find(is_before), coverage.held.last());
        let against_declaration = coverage.later.first().or(coverage.earlier.first().filter(|_| before.is_none()));
        let declared = self.declared.filter(|_| against_declaration.is_none());
        let until = [before.and(last).and_then(|control| control.began), declared];
        let until = until.into_iter().flatten().max_by_key(|time| time.at);

        let own = own_rows(view);
        let mut lookup = Lookup::new(LookupOrigin::Export, until, own.iter().map(|row| row.facts().clone()).collect());
        let is_stray = |row: &&ExportLine<'a>| {
            !own.iter().any(|own| own.order == row.order)
                && row.facts().receipt().is_none_or(|receipt| !self.confirmed.contains(receipt))
        };
        let lacking = coverage.missing.first().or(against_declaration.filter(|_| before.is_none()));
        let fault = if let Some(row) = self.naming.get(reference).into_iter().flatten().find(is_stray) {
            lookup.evidence.push(row);
            "a row names the reference, and cannot be tied to this call".to_owned()
        } else if let Some(row) = self.altered.find(facts, first_open.began) {
            lookup.evidence.push(row);
            "a row that no call explains may be this write's, with its reference altered or left out".to_owned()
        } else if let Some(row) = coverage.rounded {
            lookup.evidence.push(row);
            "a spreadsheet has rounded its references; give the file as it was downloaded".to_owned()
        } else if let Some(control) = lacking {
            lookup.evidence.push(control.line);
            format!("it lacks {}, which the logs confirm", control.reference)
        } else if view.inputs.manifest.gaps.iter().any(|gap| coverage.files.contains(&gap.place.file)) {
            "it was not read to its end".to_owned()
        } else if until.is_none() {
            "it holds no confirmed write from before this one; if it is complete, pass --complete-until".to_owned()
        } else {
            lookup.evidence.extend(last.into_iter().chain(before).map(|control| control.line));
            return Some(lookup);
        };
        Some(lookup.falls_short(LookupOutcome::Partial, fault))
    }
}

/// The rows that are the action's, even if it is not known of which attempt.
fn own_rows<'a>(view: &ActionView<'_, 'a>) -> Vec<ExportLine<'a>> {
    let forest = view.forest;
    let is_own = |node: &&Node<'_>| {
        (node.parent.is_ambiguous() && !node.facts.references_differ(&view.action.facts))
            && node.parent.candidates().all(|id| view.action.roots.contains(&forest.root(id)))
    };
    let claimed = view.action.ambiguous.iter().map(|&id| &forest[id]).filter(is_own);
    let mut rows: Vec<ExportLine<'a>> = view.nodes().chain(claimed).map(|node| node.first()).collect();
    rows.retain(|row| row.facts().exported);
    rows.sort_by_key(|row| row.order);
    rows.dedup_by_key(|row| row.order);
    rows
}

/// Whether a file with none of the tool's references would show one: it has a column for them, and is of their kind.
fn would_list(
    inputs: &Inputs<'_, '_>,
    rows: &[ExportLine<'_>],
    tool: &str,
    tools: &BTreeMap<&str, Writes<'_, '_>>,
) -> bool {
    let is_for_ours = |column: &Named| {
        let name = plain(&column.name);
        name == plain(tools[tool].field)
            || is_one_of(&name, &["ref", "reference"])
            || inputs.vocabulary.has(&column.name, NamePart::Ours)
    };
    let is_of_another = |row: &&ExportLine<'_>| {
        row.facts().reference().is_some_and(|it| tools.values().any(|writes| writes.references.contains(it)))
    };
    let nouns = rows.iter().filter(|row| !is_of_another(row)).filter_map(|row| row.facts().noun.as_deref());
    let is_written_to = |noun: &str| tools[tool].endpoints.len() == 1 && tools[tool].endpoints.contains(noun);
    let is_its_kind =
        nouns.filter_map(|it| is_written_to(it).then_some(true).or(inputs.vocabulary.makes(tool, it))).max();
    rows.iter().filter_map(|row| row.facts().our_ref.as_ref()).any(is_for_ours)
        && is_its_kind.unwrap_or(tools.len() == 1)
}

fn unexplained<'a>(
    inputs: &Inputs<'_, 'a>,
    actions: &[Action],
    rows: impl Iterator<Item = ExportLine<'a>>,
) -> Vec<ExportLine<'a>> {
    let forest: &Forest<'a> = inputs.forest;
    let called = actions.iter().filter(|action| !action.has_no_call);
    let tied = called.flat_map(|action| action.roots.iter().chain(&action.ambiguous)).flat_map(|&id| forest.nodes(id));
    let tied: HashSet<_> = tied.map(|node| node.first().order).collect();
    let logged = || inputs.timeline.events.iter().filter(|line| !line.facts().exported);
    let receipts: HashSet<&str> = logged().filter_map(|line| line.facts().receipt()).collect();
    let times = || logged().filter_map(|line| line.time);
    let (first, last) = (times().min_by_key(|time| time.at), times().max_by_key(|time| time.at));
    let is_meanwhile = |made: Time| {
        first.zip(last).is_some_and(|(first, last)| {
            made.axis == first.axis && made.precision < Span::DAY && (first.at..=last.at).contains(&made.at)
        })
    };
    let is_explained = |row: &ExportLine<'_>| {
        tied.contains(&row.order) || row.facts().receipt().is_some_and(|it| receipts.contains(it))
    };
    rows.filter(|row| row.time.is_some_and(is_meanwhile) && !is_explained(row)).collect()
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::example;

    /// The effect of a write that timed out at minute 10, beside an export of the confirmed writes of these minutes.
    fn effect(exported: &[u8], settle: &str) -> Effect {
        effect_of("REQ-810", exported, "", settle)
    }

    /// The same, where the log shows the write's reference as `shown`, and the export has one more `row`.
    fn effect_of(shown: &str, exported: &[u8], row: &str, settle: &str) -> Effect {
        let mut logs = "agent.log\n".to_owned();
        for minute in [1, 10, 20, 30] {
            let ending = if minute == 10 { "timed out".into() } else { format!("succeeded order_id=PO-77{minute:02}") };
            logs += &format!(
                "{minute:02}:00.0 calling tool create_order our_ref=REQ-8{minute:02} qty={minute} call_id=c81f{minute}\n"
            );
            logs += &format!("{minute:02}:02.0 tool create_order {ending} call_id=c81f{minute}\n");
        }
        logs = logs.replace("REQ-810", shown);
        logs += "export.csv\nid,our_ref,status,created_at,qty\n";
        for minute in exported {
            logs += &format!("PO-77{minute:02},REQ-8{minute:02},open,2026-05-04T10:{minute:02}:01Z,{minute}\n");
        }
        let actions = example::actions(&(logs + row), &format!("settle = '{settle}'"));
        actions.iter().find(|action| action.class.is_some()).unwrap().effect
    }

    #[test]
    fn an_export_that_holds_every_control_proves_what_it_lacks() {
        assert_eq!(effect(&[1, 20, 30], "2m"), Effect::NotExecuted);
    }

    #[test]
    fn it_needs_every_control_in_its_span_one_from_before_and_one_from_settle_after() {
        assert_eq!(effect(&[1, 30], "2m"), Effect::Unknown);
        assert_eq!(effect(&[20, 30], "2m"), Effect::Unknown);
        assert_eq!(effect(&[1, 20, 30], "25m"), Effect::Unknown);
    }

    #[test]
    fn it_clears_no_write_whose_reference_is_masked_or_cut_off() {
        for shown in ["RMA-9...", "RMA-9…", "REQ-***", "REQ-XXXX0", "[REDACTED]"] {
            assert_eq!(effect_of(shown, &[1, 20, 30], "", "2m"), Effect::Unknown, "{shown}");
        }
    }

    #[test]
    fn a_row_that_may_hold_a_part_of_the_reference_keeps_the_write_open() {
        for (stored, minute, effect) in [
            ("REQ-910-AMENDED-20", 10, Effect::Unknown),
            ("REQ-9...", 10, Effect::Unknown),
            ("REQ-***", 10, Effect::Unknown),
            ("[REDACTED]", 10, Effect::Unknown),
            ("REQ-910-AMENDED-20", 2, Effect::NotExecuted),
            ("REQ-91", 10, Effect::NotExecuted),
            ("WEB-***", 10, Effect::NotExecuted),
        ] {
            let row = format!("PO-7790,{stored},open,2026-05-04T10:{minute:02}:01Z,10");
            assert_eq!(effect_of("REQ-910-AMENDED-2026-05", &[1, 20, 30], &row, "2m"), effect, "{stored} {minute}");
        }
    }

    #[test]
    fn so_does_one_with_the_reference_in_other_characters() {
        for (sent, stored, effect) in [
            ("RÉF-910", "REF-910", Effect::Unknown),
            ("RÉF-910", "RÃ‰F-910", Effect::Unknown),
            ("MÜL-910", "MUEL-910", Effect::Unknown),
            ("R&D-910", "R&amp;D-910", Effect::Unknown),
            ("R&D-910", "R&#38;D-910", Effect::Unknown),
            ("EU/910", "EU%2F910", Effect::Unknown),
            ("RÉF-910", "REF-911", Effect::NotExecuted),
            ("RÉF-910", "WEB-910", Effect::NotExecuted),
        ] {
            let row = format!("PO-7790,{stored},open,2026-05-04T10:10:01Z,10");
            assert_eq!(effect_of(sent, &[1, 20, 30], &row, "2m"), effect, "{sent} {stored}");
        }
    }

    #[test]
    fn so_does_one_with_no_reference_if_it_has_the_writes_time_and_arguments() {
        for (minute, quantity, effect) in
            [(10, 10, Effect::Unknown), (10, 11, Effect::NotExecuted), (2, 10, Effect::NotExecuted)]
        {
            let row = format!("PO-7790,,open,2026-05-04T10:{minute:02}:01Z,{quantity}");
            assert_eq!(effect_of("REQ-810", &[1, 20, 30], &row, "2m"), effect, "{minute} {quantity}");
        }
    }

    #[test]
    fn it_rules_out_no_attempt_that_went_without_the_reference_of_its_retry() {
        for (first, effect) in [
            ("our_ref=REQ-810", Effect::Executed),
            ("our_ref=***", Effect::MaybeDuplicated),
            ("", Effect::MaybeDuplicated),
        ] {
            let mut logs = "agent.log\n".to_owned();
            let mut rows = "export.csv\nid,our_ref,created_at\n".to_owned();
            for minute in [1, 10, 20] {
                if minute == 10 {
                    logs += &format!("09:00.0 calling tool create_order {first} sku=A-1 call_id=b70e\n");
                    logs += "09:30.0 tool create_order timed out call_id=b70e\n";
                }
                let (reference, id) = (format!("REQ-8{minute:02}"), format!("call_id=c81f{minute}"));
                logs += &format!("{minute:02}:00.0 calling tool create_order our_ref={reference} sku=A-1 {id}\n");
                logs += &format!("{minute:02}:02.0 tool create_order succeeded order_id=PO-77{minute:02} {id}\n");
                rows += &format!("PO-77{minute:02},{reference},2026-05-04T10:{minute:02}:01Z\n");
            }
            assert_eq!(example::actions(&(logs + &rows), "settle = '2m'")[0].effect, effect, "{first}");
        }
    }
}
