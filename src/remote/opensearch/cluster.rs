//! Talks to the cluster, and notices every way in which an answer can be less than whole.

use std::io::Read;
use std::time::Duration;
use std::{env, fmt};

use anyhow::{Context, Result, bail, ensure};
use reqwest::blocking::{Client, Response};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};

use crate::base::http;
use crate::config::OpenSearch;

const PAGE: usize = 2000;
/// How long the cluster keeps a scroll between two pages.
const KEEP: &str = "2m";
const MAX_REPLY: u64 = 256 << 20;

pub enum ClusterError {
    /// The cluster would take a simpler query.
    TooComplex(String),
    Other(String),
}

impl ClusterError {
    pub fn not_a_search() -> Self {
        Self::Other(
            "the reply is not a search result; give the cluster's own URL, not that of Dashboards or a login page"
                .into(),
        )
    }
}

impl fmt::Display for ClusterError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::TooComplex(cause) | Self::Other(cause)) = self;
        out.write_str(cause)
    }
}

enum Login {
    None,
    Password(String, Option<String>),
    Token(String),
    /// Elastic's, in its encoded form.
    ApiKey(String),
}

pub struct Cluster {
    client: Client,
    url: Url,
    index: String,
    login: Login,
    timeout: Duration,
    /// Why the answers so far may lack documents.
    pub gaps: Vec<String>,
}

impl Cluster {
    pub fn new(settings: &OpenSearch) -> Result<Self> {
        let url =
            settings.url.as_deref().context("no cluster is named; give --opensearch URL, or url under [opensearch]")?;
        let index = settings.index.clone().filter(|index| !index.is_empty());
        let index = index.context("no index is named; give --index PATTERN, or index under [opensearch]")?;
        let Some(url) = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
            bail!("the OpenSearch URL is not valid; write it like https://logs.example:9200");
        };
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the OpenSearch URL holds a login; put it in OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD instead"
        );
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let token = variable("OPENSEARCH_TOKEN");
        let key = variable("OPENSEARCH_API_KEY").or(token.clone().filter(|token| token.starts_with("ApiKey ")));
        let login = match (key, token, variable("OPENSEARCH_USERNAME")) {
            (Some(key), ..) => Login::ApiKey(key.trim_start_matches("ApiKey ").to_owned()),
            (_, Some(token), _) => Login::Token(token),
            (.., Some(user)) => Login::Password(user, variable("OPENSEARCH_PASSWORD")),
            (None, None, None) => Login::None,
        };
        let timeout = settings.timeout();
        Ok(Self {
            client: http::client(settings.ca_file.as_deref(), timeout)?,
            url,
            index,
            login,
            timeout,
            gaps: Vec::new(),
        })
    }

    pub fn name(&self) -> String {
        format!("{} at {}", self.index, self.url.origin().ascii_serialization())
    }

    /// How many documents within `scope` match each query.
    pub fn count(&mut self, scope: &Value, queries: &[Value]) -> Result<Vec<u64>, ClusterError> {
        let any = json!({"bool": {"filter": scope, "should": queries, "minimum_should_match": 1}});
        let reply =
            self.search(json!({"size": 0, "query": any, "aggs": {"each": {"filters": {"filters": queries}}}}), None)?;
        if reply["_shards"]["total"] == 0 {
            return Err(ClusterError::Other("no index has such a name; check --index".into()));
        }
        let count = |at: usize| reply["aggregations"]["each"]["buckets"][at]["doc_count"].as_u64();
        let counts: Option<Vec<_>> = (0..queries.len()).map(count).collect();
        counts.ok_or_else(|| self.gaps.last().cloned().map_or_else(ClusterError::not_a_search, ClusterError::Other))
    }

    /// Hands over every hit. A scroll reads one snapshot, so hits that share a time cannot fall between pages.
    pub fn scroll(
        &mut self,
        query: &Value,
        sort: &Value,
        each: &mut dyn FnMut(&Value) -> Result<(), ClusterError>,
    ) -> Result<(), ClusterError> {
        let body =
            json!({"size": PAGE, "query": query, "sort": sort, "seq_no_primary_term": true, "track_total_hits": true});
        let mut page = self.search(body, Some(KEEP))?;
        let outcome = self.read_pages(&mut page, each);
        if let Some(id) = page["_scroll_id"].as_str() {
            // If this fails, the scroll expires by itself.
            let _ = self.send(Method::DELETE, self.endpoint(&["_search", "scroll"]), &json!({"scroll_id": id}));
        }
        outcome
    }

    fn read_pages(
        &mut self,
        page: &mut Value,
        each: &mut dyn FnMut(&Value) -> Result<(), ClusterError>,
    ) -> Result<(), ClusterError> {
        let total = &page["hits"]["total"];
        let total = total["value"].as_u64().or(total.as_u64()).ok_or_else(ClusterError::not_a_search)?;
        let mut read = 0;
        loop {
            let hits = page["hits"]["hits"].as_array().ok_or_else(ClusterError::not_a_search)?;
            hits.iter().try_for_each(&mut *each)?;
            read += hits.len() as u64;
            if read >= total {
                return Ok(());
            }
            let Some(id) = page["_scroll_id"].as_str().filter(|_| !hits.is_empty()) else {
                return Err(ClusterError::Other(format!(
                    "the cluster returned only {read} of {total} documents; run it again"
                )));
            };
            let body = json!({"scroll": KEEP, "scroll_id": id});
            *page = self.ask(self.endpoint(&["_search", "scroll"]), &body)?;
        }
    }

    fn search(&mut self, mut body: Value, scroll: Option<&str>) -> Result<Value, ClusterError> {
        let mut url = self.endpoint(&[&self.index, "_search"]);
        if let Some(keep) = scroll {
            url.query_pairs_mut().append_pair("scroll", keep);
        }
        // The cluster gives up first, so that it can still send what it has.
        body["timeout"] = format!("{}ms", self.timeout.as_millis() * 9 / 10).into();
        self.ask(url, &body)
    }

    fn ask(&mut self, url: Url, body: &Value) -> Result<Value, ClusterError> {
        let response = self.send(Method::POST, url, body).map_err(|error| {
            let fix = if error.is_timeout() {
                "narrow the search, or raise timeout under [opensearch]"
            } else {
                "check the URL"
            };
            ClusterError::Other(format!("{}; {fix}", http::cause(&error)))
        })?;
        let status = response.status();
        let reply = read_json(response)?;
        if !status.is_success() {
            return Err(self.refusal(status, &reply));
        }
        if !reply["hits"].is_object() {
            return Err(ClusterError::not_a_search());
        }
        if is_too_complex(&reply["_shards"]["failures"]) {
            return Err(ClusterError::TooComplex(reason(&reply["_shards"]["failures"][0]["reason"])));
        }
        for gap in gaps(&reply) {
            if !self.gaps.contains(&gap) {
                self.gaps.push(gap);
            }
        }
        Ok(reply)
    }

    fn send(&self, method: Method, url: Url, body: &Value) -> reqwest::Result<Response> {
        let request = self.client.request(method, url).header(CONTENT_TYPE, "application/json").body(body.to_string());
        match &self.login {
            Login::None => request,
            Login::Password(user, password) => request.basic_auth(user, password.as_ref()),
            Login::Token(token) => request.bearer_auth(token),
            Login::ApiKey(key) => request.header(AUTHORIZATION, format!("ApiKey {key}")),
        }
        .send()
    }

    fn endpoint(&self, path: &[&str]) -> Url {
        let mut url = self.url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        url
    }

    fn refusal(&self, status: StatusCode, reply: &Value) -> ClusterError {
        let error = &reply["error"];
        let cause = reason(error["root_cause"].get(0).unwrap_or(error));
        ClusterError::Other(match (status.as_u16(), &self.login) {
            (401 | 403, Login::None) => {
                format!(
                    "it wants a login ({status}); set OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD, OPENSEARCH_TOKEN or OPENSEARCH_API_KEY"
                )
            }
            (401, Login::Token(_)) => {
                format!(
                    "the login was refused ({status}); check OPENSEARCH_TOKEN, or give an Elastic key as OPENSEARCH_API_KEY"
                )
            }
            (401, Login::ApiKey(_)) => format!("the login was refused ({status}); check OPENSEARCH_API_KEY"),
            (401, _) => format!("the login was refused ({status}); check OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD"),
            (403, _) => format!("the login was refused ({status}); it needs the read permission on these indices"),
            (429, _) => format!("it is overloaded ({status}); wait, then try again with --ref or a later --since"),
            (300..=399, _) => format!("it redirects ({status}); give the cluster's own URL"),
            _ if error["type"] == "index_not_found_exception" => format!("{cause}; check --index"),
            _ if is_too_complex(error) => return ClusterError::TooComplex(cause),
            _ => format!("{status}: {cause}"),
        })
    }
}

/// Null if the body is not JSON.
fn read_json(response: Response) -> Result<Value, ClusterError> {
    let mut body = Vec::new();
    match response.take(MAX_REPLY).read_to_end(&mut body) {
        Ok(size) if size as u64 == MAX_REPLY => {
            Err(ClusterError::Other(format!("a reply is over {} MiB", MAX_REPLY >> 20)))
        }
        Ok(_) => Ok(serde_json::from_slice(&body).unwrap_or_default()),
        Err(error) => Err(ClusterError::Other(format!("the reply broke off ({error})"))),
    }
}

fn reason(error: &Value) -> String {
    let text = error["reason"].as_str().or(error.as_str()).or(error["type"].as_str()).unwrap_or("no reason was given");
    text.chars().take(300).collect()
}

fn is_too_complex(error: &Value) -> bool {
    let error = error.to_string();
    ["too_many_clauses", "too_many_nested_clauses", "too many fields", "too_complex", "allow_expensive_queries"]
        .iter()
        .any(|sign| error.contains(sign))
}

fn gaps(reply: &Value) -> impl Iterator<Item = String> {
    let shards = &reply["_shards"];
    let number = |value: &Value| value.as_u64().unwrap_or(0);
    // A shard with no copy on any node is not counted as failed.
    let missing = number(&shards["failed"]).max(number(&shards["total"]).saturating_sub(number(&shards["successful"])));
    // `terminated_early` is no sign: the cluster sets it on a whole count, and no request here asks it to stop early.
    let stopped = reply["timed_out"] == true;
    [
        stopped
            .then(|| "the search timed out in the cluster; narrow it, or raise timeout under [opensearch]".to_owned()),
        (missing > 0).then(|| {
            let cause = reason(&shards["failures"][0]["reason"]);
            format!("{missing} of {} shards failed ({cause}); run it again once they are healthy", shards["total"])
        }),
        (number(&reply["_clusters"]["skipped"]) > 0)
            .then(|| "a remote cluster did not answer; run it again once it does".to_owned()),
    ]
    .into_iter()
    .flatten()
}
