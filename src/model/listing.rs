//! Takes a reply that holds a list, and gives the fields beside the list that are not known to be harmless.
//! It does the same for the parameters of a search.
//!
//! This is an allow-list, for live lookups and for those in the logs: a name or a value that is missing here is a doubt.

use std::fmt;

use serde_json::Value;

use crate::base::text::{is_one_of, plain};

/// A field that keeps a list from being taken as whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Doubt {
    /// Nested names are joined with dots.
    pub field: String,
    pub sign: FieldHint,
}

/// What a field seems to say, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FieldHint {
    Failed,
    Incomplete,
    /// There are other pages, or more records than were read.
    More,
    Unknown,
}

/// How much has been read, this page included.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub records: usize,
    pub pages: usize,
}

// Names are in lower case and without separators.
/// Whatever they hold, they say nothing about what the list lacks.
const NEUTRAL: &str = "apiversion version requestid reqid traceid correlationid etag resourceversion timestamp \
    generatedat took tookms elapsed elapsedms durationms latencyms responsetime querytime processingtimems maxscore \
    url uri self selflink href context schemas limit pagesize perpage itemsperpage maxresults size sort sortby order \
    orderby pageable ratelimit query q search reference ref ourref externalid empty first firstpage firstpageuri";
const ERRORS: &str = "error errors errormessage errorcode fault";
const SUCCESSES: &str = "ok success succeeded";
const SHORTFALLS: &str = "partial ispartial incomplete incompleteresults incompletesearch timedout degraded \
    unreachable warning warnings stale cached failed";
const COMPLETIONS: &str = "complete iscomplete done exhaustive livemode";
const MORE: &str = "hasmore more moreresults hasnext hasnextpage truncated istruncated continue continuationtoken \
    cursor after pagetoken lastevaluatedkey remainingitemcount";
/// Some APIs give these on the last page too.
const EDGES: &str = "startcursor endcursor firstid lastid";
const EARLIER: &str = "offset skip start startat before hasprev hasprevious haspreviouspage";
const TOTALS: &str = "total totalcount totalitems totalresults totalrecords totalsize totalelements count resultcount \
    numfound numberofelements rowcount found matches";
const PAGES: &str = "page pages pagenumber currentpage totalpages pagecount lastpage";
const OUTCOMES: &str = "status statuscode code message msg result coverage";
const GOOD: &[&str] = &["ok", "success", "succeeded", "complete", "completed", "full", "200", "0"];
const BAD: &[&str] = &["error", "fail", "failed", "failure", "unavailable"];

/// `list` is the field that holds the records, named as a [`Doubt`] names one. The worst doubt comes first.
pub fn doubts(reply: &Value, list: &str, extent: Extent) -> Vec<Doubt> {
    let mut fields = Vec::new();
    add_fields("", reply, list, &mut fields);
    let says_last = fields.iter().any(|(_, name, value)| is_in(MORE, name) && *value == false);
    let doubt = |(field, name, value): (String, String, &Value)| {
        let sign = sign(&name, value, extent).filter(|_| !(says_last && is_in(EDGES, &name)))?;
        Some(Doubt { field, sign })
    };
    let mut doubts: Vec<Doubt> = fields.into_iter().filter_map(doubt).collect();
    doubts.sort_by_key(|doubt| doubt.sign);
    doubts
}

impl Doubt {
    /// Whether an entry of `accept` names it. An object's name covers those of its fields that are merely unknown.
    pub fn is_accepted(&self, accept: &[String]) -> bool {
        let is_covered = |rest: &str| rest.is_empty() || (rest.starts_with('.') && self.sign == FieldHint::Unknown);
        accept.iter().any(|entry| {
            let entry = entry.trim_start_matches('/').replace('/', ".").to_lowercase();
            self.field.to_lowercase().strip_prefix(&entry).is_some_and(is_covered)
        })
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field = &self.field;
        match self.sign {
            FieldHint::Failed => write!(out, "the reply reports an error in `{field}`"),
            FieldHint::Incomplete => write!(out, "the reply marks itself incomplete in `{field}`"),
            FieldHint::More => write!(out, "`{field}` in the reply tells of more than was read"),
            FieldHint::Unknown => write!(
                out,
                "`{field}` in the reply is not known to be harmless; if it is, add accept = [\"{field}\"] to the lookup"
            ),
        }
    }
}

/// Whether a search's parameter may leave records out. One that only sizes, sorts or shapes the reply does not.
pub fn is_filter(name: &str, value: &str) -> bool {
    let is_harmless = match plain(name).as_str() {
        name if is_in("limit perpage pagesize maxresults top", name) => value.parse::<u32>().is_ok_and(|size| size > 0),
        name if is_in("sort sortby order orderby direction", name) => !value.contains(|it: char| it.is_ascii_digit()),
        name if is_in("offset skip startat", name) => value == "0",
        name if is_in("format fields select expand include pretty apiversion apikey accesstoken", name) => true,
        "page" => value == "1",
        name => is_one_of(value, &["all", "any"]) || (name.starts_with("include") && value == "true"),
    };
    !is_harmless
}

/// Whether it is anything but null, false, zero or empty.
pub fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(truth) => *truth,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(list) => !list.is_empty(),
        Value::Object(fields) => fields.values().any(is_set),
    }
}

/// Adds each field's path, plain name and value. An object is opened, unless its own name decides.
fn add_fields<'a>(path: &str, object: &'a Value, list: &str, fields: &mut Vec<(String, String, &'a Value)>) {
    for (written, value) in object.as_object().into_iter().flatten() {
        let path = if path.is_empty() { written.clone() } else { format!("{path}.{written}") };
        let name = plain(written.rsplit('.').next().unwrap_or_default());
        let decides = ["sort pageable ratelimit shards", ERRORS, MORE].iter().any(|names| is_in(names, &name));
        match value {
            _ if path == list => {}
            Value::Object(_) if !decides && !name.starts_with("next") => add_fields(&path, value, list, fields),
            _ => fields.push((path, name, value)),
        }
    }
}

fn sign(name: &str, value: &Value, extent: Extent) -> Option<FieldHint> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let at_most = |most: usize| !is_set(value) || text.parse::<usize>().is_ok_and(|number| number <= most);
    let is_next = |link: &Value| link["rel"] == "next";
    let (is_harmless, sign) = match name {
        _ if is_in(NEUTRAL, name) => (true, FieldHint::Unknown),
        _ if is_in(ERRORS, name) => (!is_set(value), FieldHint::Failed),
        _ if is_in(SUCCESSES, name) => {
            (value == true, if value == false { FieldHint::Failed } else { FieldHint::Unknown })
        }
        _ if is_in(SHORTFALLS, name) => (!is_set(value), FieldHint::Incomplete),
        _ if is_in(COMPLETIONS, name) => (value == true, FieldHint::Incomplete),
        _ if name.starts_with("next") || is_in(MORE, name) || is_in(EDGES, name) => (!is_set(value), FieldHint::More),
        _ if name.starts_with("prev") || is_in(EARLIER, name) => (!is_set(value) || extent.pages > 1, FieldHint::More),
        _ if is_in(TOTALS, name) => (at_most(extent.records) || (value == true && extent.records > 0), FieldHint::More),
        _ if is_in(PAGES, name) => (at_most(extent.pages), FieldHint::More),
        _ if is_in(OUTCOMES, name) && is_one_of(&text, BAD) => (false, FieldHint::Failed),
        _ if is_in(OUTCOMES, name) => {
            (value.is_null() || text.is_empty() || is_one_of(&text, GOOD), FieldHint::Unknown)
        }
        "object" | "kind" | "type" => (
            ["list", "collection", "page", "searchresult"].iter().any(|it| plain(&text).ends_with(it)),
            FieldHint::Unknown,
        ),
        "links" => (value.as_array().map_or(value.is_null(), |links| !links.iter().any(is_next)), FieldHint::More),
        "last" | "islast" => (value != false, FieldHint::More),
        // One that was down counts as neither.
        "shards" => (value["failed"] == 0 && value["successful"] == value["total"], FieldHint::Incomplete),
        "value" => (at_most(extent.records), FieldHint::More),
        "relation" => (text == "eq", FieldHint::More),
        "meta" | "metadata" | "paging" | "pagination" => (!is_set(value), FieldHint::Unknown),
        _ => (false, FieldHint::Unknown),
    };
    (!is_harmless).then_some(sign)
}

fn is_in(names: &str, name: &str) -> bool {
    names.split_ascii_whitespace().any(|listed| listed == name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn doubted(mut reply: Value) -> Vec<String> {
        reply["orders"] = json!([]);
        let doubts = doubts(&reply, "orders", Extent { records: 0, pages: 1 });
        doubts.into_iter().map(|doubt| doubt.field).collect()
    }

    #[test]
    fn the_usual_envelopes_are_harmless() {
        for reply in [
            json!({"object": "list", "url": "/v1/orders", "has_more": false}),
            json!({"kind": "OrderList", "apiVersion": "v1", "metadata": {"resourceVersion": "7", "continue": ""}}),
            json!({"count": 0, "next": null, "previous": null}),
            json!({"code": 200, "message": "OK", "meta": {"page": 1, "per_page": 50, "total": "0"}, "errors": []}),
            json!({"@odata.context": "https://x.example/$metadata", "totalSize": 0, "done": true}),
        ] {
            assert_eq!(doubted(reply.clone()), [""; 0], "{reply}");
        }
    }

    #[test]
    fn a_name_or_a_value_that_is_not_known_is_a_doubt() {
        for (reply, field) in [
            (json!({"code": 500}), "code"),
            (json!({"metadata": {"continue": "eyJ2"}}), "metadata.continue"),
            (json!({"unreachable": ["europe-west1"]}), "unreachable"),
            (json!({"regions_searched": []}), "regions_searched"),
            (json!({"vollstaendig": false}), "vollstaendig"),
            (json!({"status": "rebuilding"}), "status"),
            (json!({"object": "error"}), "object"),
            (json!({"filter": {"state": "open"}}), "filter.state"),
            (json!({"page": 2}), "page"),
            (json!({"total": "3"}), "total"),
        ] {
            assert_eq!(doubted(reply), [field]);
        }
    }

    #[test]
    fn an_accepted_object_covers_only_its_unknown_fields() {
        let accept = ["meta".to_owned(), "/page/region".to_owned()];
        let is_accepted = |field: &str, sign| Doubt { field: field.into(), sign }.is_accepted(&accept);
        assert!(is_accepted("meta.shard", FieldHint::Unknown) && is_accepted("page.region", FieldHint::Unknown));
        assert!(!is_accepted("meta.next", FieldHint::More) && !is_accepted("metadata.shard", FieldHint::Unknown));
    }
}
