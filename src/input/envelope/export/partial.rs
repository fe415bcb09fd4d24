//! An export goes in. If it says that it is not whole, the reason comes out.

use serde_json::Value;

use super::kind::Export;
use crate::input::json::{items, text_of};

/// Loki has no flag for a cut result. These are its default limit, Grafana's, and the server's.
const LOKI_LIMITS: [u64; 3] = [100, 1000, 5000];
const NEXT_PAGE: [&str; 11] = [
    "/nextToken",
    "/NextToken",
    "/nextPageToken",
    "/next_page_token",
    "/next_cursor",
    "/nextCursor",
    "/next_page",
    "/next",
    "/has_more",
    "/hasMore",
    "/meta/page/after",
];

/// `around` holds all of the export but its `count` items.
pub fn reason(export: &Export, around: &Value, count: u64) -> Option<String> {
    let short_of = |total: &Value| {
        let total = total.as_f64().filter(|total| *total > count as f64)?;
        Some(format!("it holds {count} of {total} matches; raise the limit or narrow the query"))
    };
    let stated = match export {
        Export::Search if around["timed_out"] == true || around["terminated_early"] == true => {
            Some("the search stopped early; run it again".to_owned())
        }
        Export::Search if around["_shards"]["failed"].as_u64() > Some(0) => {
            Some(format!("{} of its shards failed; run the search again", around["_shards"]["failed"]))
        }
        Export::Search => short_of(&around["total"]).or_else(|| short_of(&around["total"]["value"])),
        Export::Insights if around["status"].as_str().is_some_and(|status| status != "Complete") => {
            Some(format!("the query's status is {}; fetch its results once it is Complete", text_of(&around["status"])))
        }
        Export::Insights => short_of(&around["statistics"]["recordsMatched"]),
        Export::Loki if !items(&around["warnings"]).is_empty() => {
            Some(format!("Loki warns: {}", text_of(&around["warnings"][0])))
        }
        Export::Loki if LOKI_LIMITS.contains(&count) => {
            Some(format!("it holds exactly {count} lines, a usual limit of Loki; query again with a higher limit"))
        }
        _ => None,
    };
    let next_page = || {
        let is_set = |value: &Value| !matches!(text_of(value).as_str(), "" | "false");
        let pointer = NEXT_PAGE.iter().find(|pointer| around.pointer(pointer).is_some_and(is_set))?;
        Some(format!("{} says that more pages follow; export those too", &pointer[1..]))
    };
    stated.or_else(next_page).map(|reason| format!("this export is partial: {reason}"))
}

/// Grafana's text download starts with lines such as `Line limit: 1000 (10 returned)`.
pub fn grafana_limit(line: &str) -> Option<String> {
    let rest = line.strip_prefix("Line limit: ")?;
    let numbers: Vec<_> = rest.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty()).collect();
    let is_reached = rest.contains("reached") || matches!(numbers[..], [limit, returned] if limit == returned);
    is_reached.then(|| "this export is partial: it reached Grafana's line limit; narrow the time range".to_owned())
}
