//! Calls a read-only MCP tool, over HTTP or over a command's standard input and output, and gives its result.

use std::error::Error;
use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ClientCapabilities, ClientConfig, Implementation,
    ProtocolVersion,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use serde_json::Value;
use tokio::process::{Child, Command};
use tokio::runtime::{self, Runtime};

use super::reply::{FetchError, Fetched, PagePosition};
use super::{command, http, text};
use crate::config::{LiveLookup, McpServer, McpTool};
use crate::model::caveat::{Caveat, HeaderHint};
use crate::model::codes::Kind;
use crate::remote::lookup::search::Search;

/// How long a server gets to end its session.
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);

type Client = RunningService<RoleClient, ClientConfig>;

pub struct Session<'a> {
    tool: &'a McpTool,
    client: Client,
    /// Killed when it is dropped.
    _process: Option<Child>,
    runtime: Runtime,
}

impl<'a> Session<'a> {
    /// Fails unless the tool is known to be a read.
    pub fn open(tool: &'a McpTool, lookup: &LiveLookup, patience: Duration) -> Result<Self, FetchError> {
        let runtime = runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| format!("cannot start the MCP client: {error}"))?;
        let (client, process, tools) = within(&runtime, patience, async {
            // Most servers begin with `initialize`. One that knows only the newest protocol refuses that.
            let newest = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] };
            let (client, process) = match connect(&tool.server, lookup, ClientLifecycleMode::Initialize).await {
                Err(first @ FetchError::Lasting(_)) => {
                    connect(&tool.server, lookup, newest).await.map_err(|_| first)?
                }
                outcome => outcome?,
            };
            let tools = client.list_all_tools().await.map_err(|error| failure(&error, lookup))?;
            Ok((client, process, tools))
        })?;
        let (session, name) = (Self { tool, client, _process: process, runtime }, &tool.name);
        let listed = tools.iter().find(|it| it.name == *name).ok_or(format!("the MCP server has no tool {name}"))?;
        let hint = listed.annotations.as_ref().and_then(|hints| hints.read_only_hint);
        if !tool.declared_kind.map_or(hint == Some(true), |kind| kind == Kind::Read) {
            let fix = format!("if it only reads, set kind = \"read\" under [tools.{name}]");
            return Err(format!("{name} is not known to be read-only, so it is not called; {fix}").into());
        }
        Ok(session)
    }

    pub fn fetch(&self, search: &Search, position: &PagePosition, patience: Duration) -> Result<Fetched, FetchError> {
        let mut arguments = self.tool.arguments_with(|template| search.fill(template, false))?;
        if let (PagePosition::After(cursor), Some(name)) = (position, &search.lookup.page_param) {
            arguments.insert(name.clone(), cursor.as_str().into());
        }
        let call =
            self.client.call_tool_once(CallToolRequestParams::new(self.tool.name.clone()).with_arguments(arguments));
        match within(&self.runtime, patience, async { call.await.map_err(|error| failure(&error, search.lookup)) })? {
            CallToolResponse::Complete(result) => read(result, &self.tool.name, search.lookup),
            _ => Err(format!("{} asked for input or began a task, and gave no result", self.tool.name).into()),
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        _ = self.runtime.block_on(self.client.close_with_timeout(TIME_TO_CLOSE));
    }
}

fn within<T>(
    runtime: &Runtime,
    patience: Duration,
    work: impl Future<Output = Result<T, FetchError>>,
) -> Result<T, FetchError> {
    let late = || {
        FetchError::Passing(format!("the MCP server had not answered after {} s (timeout)", patience.as_secs()), None)
    };
    runtime.block_on(async { tokio::time::timeout(patience, work).await.map_err(|_| late())? })
}

async fn connect(
    server: &McpServer,
    lookup: &LiveLookup,
    mode: ClientLifecycleMode,
) -> Result<(Client, Option<Child>), FetchError> {
    let mut us =
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("triage", env!("CARGO_PKG_VERSION")));
    us.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
    let search = Search::of_all(lookup);
    match server {
        McpServer::Url(address) => {
            let headers =
                http::request_headers(&search)?.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
            let settings = StreamableHttpClientTransportConfig::with_uri(http::url(address, &search)?.as_str());
            let client = crate::base::http::builder(lookup.ca_file.as_deref()).and_then(|it| Ok(it.build()?));
            let client = client.map_err(|error| format!("{error:#}"))?;
            let transport = StreamableHttpClientTransport::with_client(client, settings.custom_headers(headers));
            Ok((us.serve_with_lifecycle(transport, mode).await.map_err(|error| failure(&error, lookup))?, None))
        }
        McpServer::Command(line) => {
            let cannot_run = |error: std::io::Error| format!("cannot run {}: {error}", line.program);
            // Servers log freely to standard error. It is read only to say why one did not start.
            let errors = tempfile::NamedTempFile::new().map_err(cannot_run)?;
            let mut process = Command::from(command::prepare(line, &search)?);
            process.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors.reopen().map_err(cannot_run)?);
            let mut process = process.kill_on_drop(true).spawn().map_err(cannot_run)?;
            let pipes = process.stdout.take().zip(process.stdin.take()).expect("both were asked for as pipes");
            let client = us.serve_with_lifecycle(pipes, mode).await.map_err(|error| {
                let mut said = String::new();
                _ = errors.as_file().take(1 << 20).read_to_string(&mut said);
                let cause = if said.trim().is_empty() { error.to_string() } else { said };
                format!("the MCP server did not start: {}", text::complaint(&cause, lookup))
            })?;
            Ok((client, Some(process)))
        }
    }
}

fn failure(error: &(dyn Error + 'static), lookup: &LiveLookup) -> FetchError {
    let transport = match error.downcast_ref() {
        Some(rmcp::service::ClientInitializeError::TransportError { error, .. }) => error.error.downcast_ref(),
        _ => std::iter::successors(Some(error), |&cause| cause.source()).find_map(|cause| cause.downcast_ref()),
    };
    match transport {
        Some(StreamableHttpError::<reqwest::Error>::HttpStatus(reply)) => {
            FetchError::of_status(reply.status, reply.retry_after.as_deref())
        }
        Some(StreamableHttpError::Client(cause)) => {
            FetchError::Passing(format!("no reply from the MCP server: {}", crate::base::http::cause(cause)), None)
        }
        cause => {
            let said = cause.map_or_else(|| error.to_string(), ToString::to_string);
            FetchError::in_words(format!("the MCP server failed: {}", text::complaint(&said, lookup)))
        }
    }
}

fn read(result: CallToolResult, tool: &str, lookup: &LiveLookup) -> Result<Fetched, FetchError> {
    let texts: Option<Vec<&str>> = result.content.iter().map(|block| Some(block.as_text()?.text.as_str())).collect();
    let said = texts.ok_or(format!("{tool} answered with something other than text"))?.join("\n");
    if result.is_error == Some(true) {
        return Err(FetchError::in_words(format!("{tool} failed: {}", text::complaint(&said, lookup))));
    }
    let printed = text::printed(said.as_bytes(), lookup);
    let Some(structured) = result.structured_content else {
        return Ok(Fetched { body: printed?, ..Fetched::default() });
    };
    // The SDKs wrap a list or a text as `result`, since structured content had to be an object.
    let is_wrapped = structured.as_object().is_some_and(|fields| fields.keys().eq(["result"]))
        && lookup.items.as_ref().is_none_or(|items| items.find(&structured).is_none());
    let (body, prose) = match &structured["result"] {
        Value::String(inner) if is_wrapped => (text::printed(inner.as_bytes(), lookup)?, None),
        inner if is_wrapped => (Some(inner.clone()), printed.err()),
        _ => (Some(structured), printed.err()),
    };
    let reason = format!(
        "{tool} also said {:?}; if that is harmless, add accept = [\"content\"]",
        text::complaint(&said, lookup)
    );
    let caveats = Vec::from_iter(prose.map(|_| Caveat { name: "content".into(), claim: HeaderHint::Other(reason) }));
    Ok(Fetched { body, caveats, ..Fetched::default() })
}
