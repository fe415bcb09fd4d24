//! A lookup's `mcp` table: a server, one of its tools, and that tool's arguments.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::program::{CommandLine, Word};
use super::template::Template;
use crate::model::codes::Kind;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Written")]
pub struct McpTool {
    pub server: McpServer,
    pub name: String,
    /// The `kind` that the config gives the tool.
    pub declared_kind: Option<Kind>,
    arguments: Value,
    /// Each single value among the arguments, by its JSON pointer.
    pub values: Vec<(String, Word)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum McpServer {
    Url(Template),
    Command(CommandLine),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: Option<Template>,
    command: Option<CommandLine>,
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl McpTool {
    /// The arguments, with every text as `fill` gives it.
    pub fn arguments_with(
        &self,
        fill: impl Fn(&Template) -> Result<String, String>,
    ) -> Result<Map<String, Value>, String> {
        let mut arguments = self.arguments.clone();
        for (pointer, Word(template)) in &self.values {
            if let Some(Value::String(text)) = arguments.pointer_mut(pointer) {
                *text = fill(template)?;
            }
        }
        Ok(arguments.as_object().cloned().unwrap_or_default())
    }
}

impl TryFrom<Written> for McpTool {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let server = match (written.url, written.command) {
            (Some(url), None) => url.check_as_url().map(|()| McpServer::Url(url))?,
            (None, Some(command)) => McpServer::Command(command),
            _ => return Err("reach the MCP server by `url` or by `command`".into()),
        };
        let (arguments, mut values) = (Value::Object(written.arguments), Vec::new());
        add_values("", &arguments, &mut values)?;
        Ok(Self { server, name: written.tool, declared_kind: None, arguments, values })
    }
}

fn add_values(pointer: &str, value: &Value, values: &mut Vec<(String, Word)>) -> Result<(), String> {
    let mut within = |name: &str, inner| {
        add_values(&format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")), inner, values)
    };
    match value {
        Value::Object(fields) => fields.iter().try_for_each(|(name, inner)| within(name, inner)),
        Value::Array(list) => (0..).zip(list).try_for_each(|(at, inner)| within(&at.to_string(), inner)),
        _ => {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            values.push((pointer.to_owned(), text.try_into()?));
            Ok(())
        }
    }
}
