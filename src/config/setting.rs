//! `--set TOOL.FIELD=VALUE`: one field of the config, given on the command line.

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use toml::{Table, Value};
use wildmatch::WildMatch;

use super::file;
use super::tool::{ToolConfig, matching};

#[derive(Clone, Debug)]
pub struct Setting {
    /// A name or a glob.
    pub tool: String,
    /// Dotted within a lookup: `lookup.headers.Accept`.
    pub field: String,
    pub value: String,
}

impl FromStr for Setting {
    type Err = String;

    /// A tool's name may hold dots, so the field is what follows the last one, or starts at `lookup.`.
    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('=').and_then(|(path, value)| {
            let dot = path.find(".lookup.").or_else(|| path.rfind('.'))?;
            Some((path[..dot].trim(), path[dot + 1..].trim(), value.trim()))
        });
        match parts {
            Some((tool, field, value)) if !tool.is_empty() && !field.is_empty() => {
                Ok(Self { tool: tool.into(), field: field.into(), value: value.into() })
            }
            _ => Err("write TOOL.FIELD=VALUE, as in create_order.dedupes=true".into()),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}={}", self.tool, self.field, self.value)
    }
}

impl Setting {
    /// Text needs no quotes here, except to keep `false` or a number as text.
    fn typed_value(&self) -> Value {
        match self.value.parse() {
            Ok(Value::Integer(_)) if !self.field.contains("max_") => self.value.as_str().into(),
            Ok(Value::Boolean(_)) if self.field.starts_with("lookup.headers.") => self.value.as_str().into(),
            Ok(value @ (Value::Boolean(_) | Value::Integer(_) | Value::String(_) | Value::Table(_))) => value,
            Ok(list @ Value::Array(_)) => list,
            _ => self.value.as_str().into(),
        }
    }

    /// A flag outranks the file, so a glob also changes every table that it covers.
    fn write_to(&self, tools: &mut Table) {
        let inherited = matching(tools.iter(), &self.tool).into_iter().find_map(|tool| tool.get("lookup")).cloned();
        let own = table_at(tools, &self.tool);
        if let Some(lookup) = inherited {
            own.insert("lookup".into(), lookup);
        }
        let glob = WildMatch::new(&self.tool);
        let path: Vec<&str> = self.field.splitn(3, '.').collect();
        let Some((field, parents)) = path.split_last() else { return };
        for tool in tools.iter_mut().filter(|(name, _)| glob.matches(name)).filter_map(|(_, tool)| tool.as_table_mut())
        {
            parents.iter().fold(tool, |table, name| table_at(table, name)).insert((*field).into(), self.typed_value());
        }
    }
}

/// The tools of `document`, with the settings written over them.
pub fn apply(mut document: Table, settings: &[Setting]) -> Result<IndexMap<String, ToolConfig>> {
    let tools = table_at(&mut document, "tools");
    settings.iter().for_each(|setting| setting.write_to(tools));
    let mut configured = IndexMap::new();
    for (name, tool) in std::mem::take(tools) {
        let tool = tool.try_into().map_err(|error: toml::de::Error| {
            let field = error.to_string().rsplit_once("\nin `").map(|(_, field)| field.replace(['`', '\n'], ""));
            let field = field.map(|field| format!(".{field}")).unwrap_or_default();
            anyhow!("--set {name}{field}: {}", file::reworded(error.message()))
        })?;
        configured.insert(name, tool);
    }
    Ok(configured)
}

fn table_at<'a>(table: &'a mut Table, name: &str) -> &'a mut Table {
    let value = table.entry(name).or_insert(Value::Boolean(false));
    if !value.is_table() {
        *value = Table::new().into();
    }
    value.as_table_mut().expect("it was just made a table")
}
