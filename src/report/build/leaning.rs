//! A leaning or an unconfirmed answer goes in; what would turn it into proof comes out, as a sentence and as config.

use indexmap::IndexMap;
use toml::Value;
use toml_writer::ToTomlKey;

use super::Builder;
use crate::model::codes::{Kind, KindRule, SettlingField};
use crate::model::report::{LeaningReport, UnconfirmedForm};
use crate::verdict::{Lean, Verdict, tool_name};

impl<'a> Builder<'a> {
    pub(super) fn leaning(&self, lean: &Lean<'a>, tool: &str) -> LeaningReport {
        let settled_by = match lean.setting {
            Some(SettlingField::SingleRequest) => {
                format!("If one request is all it ever does: --set {tool}.single_request=true")
            }
            Some(SettlingField::Settle) => {
                "If the supplier shows every write within, say, 2 minutes: --settle 2m".to_owned()
            }
            Some(SettlingField::ForwardsKey) => {
                format!("If the server passes the key on: --set {tool}.forwards_key=true")
            }
            Some(SettlingField::SucceedsWith) => {
                format!("If so, add to the tool in triage.toml: {}", succeeds_with(lean.form.as_deref()))
            }
            None => "Only the supplier's records can settle it.".to_owned(),
        };
        LeaningReport {
            because: lean.because.clone(),
            settled_by,
            setting: lean.setting,
            form: lean.form.clone(),
            evidence: self.cite_all(lean.line),
        }
    }

    pub(super) fn unconfirmed(&self, verdicts: &[Verdict<'a>]) -> Vec<UnconfirmedForm> {
        let mut forms: IndexMap<(&str, &str), UnconfirmedForm> = IndexMap::new();
        for verdict in verdicts.iter().filter(|verdict| verdict.is_unconfirmed && verdict.kind == Kind::Write) {
            let (call, tool) = (&self.correlation.forest[verdict.action.roots[0]], tool_name(&verdict.action));
            let form = call.answer_form();
            let first = || UnconfirmedForm {
                tool: tool.to_owned(),
                form: form.to_owned(),
                calls: 0,
                example: self.cite(call.last().event.line.place),
                config: match verdict.action.facts.tool {
                    None => String::new(),
                    Some(_) if self.looks_like_a_read(verdict) => {
                        format!("[tools.{}]\nkind = \"read\"", tool.to_toml_key())
                    }
                    Some(_) => format!("[tools.{}]\n{}", tool.to_toml_key(), succeeds_with(Some(form))),
                },
            };
            forms.entry((tool, form)).or_insert_with(first).calls += 1;
        }
        forms.into_values().collect()
    }

    fn looks_like_a_read(&self, verdict: &Verdict<'a>) -> bool {
        self.parsers.vocabulary.reads_by_name(tool_name(&verdict.action)) && verdict.kind_rule == KindRule::Default
    }
}

fn succeeds_with(form: Option<&str>) -> String {
    format!("succeeds_with = [{}]", Value::from(form.unwrap_or_default()))
}
