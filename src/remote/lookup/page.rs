//! Reads one page of a supplier's reply. Whatever is not plainly a list of records is a failure, never "empty".

use serde_json::Value;

use super::record::{self, receipt, scalar};
use super::source::reply::{Fetched, PagePosition};
use crate::config::LiveLookup;
use crate::model::caveat::{Caveat, HeaderHint};
use crate::model::listing::{self, Doubt, Extent, FieldHint};
use crate::model::query::Item;

pub struct Page {
    pub items: Vec<Item>,
    /// Why the search may have missed some records.
    pub shortfall: Option<String>,
    /// `None` on the last page.
    pub next: Result<Option<PagePosition>, String>,
}

impl Page {
    /// `before` is what the earlier pages held.
    pub fn read(fetched: &Fetched, lookup: &LiveLookup, before: Extent) -> Result<Self, String> {
        let no_records = Value::Array(vec![]);
        let (body, list) = match &fetched.body {
            Some(body) => (body, lookup.items.as_ref().map_or(Some(body), |items| items.find(body))),
            None => (&no_records, Some(&no_records)),
        };
        let records = match list {
            Some(Value::Array(records)) => records.as_slice(),
            Some(record) if receipt(record, lookup).is_some() => std::slice::from_ref(record),
            _ => return Err(no_list(body, lookup)),
        };
        let extent = Extent { records: before.records + records.len(), pages: before.pages + 1 };
        let field = lookup.items.as_ref().map(|items| items.dotted()).filter(|field| !field.is_empty());
        let mut doubts = field.map_or_else(Vec::new, |field| listing::doubts(body, &field, extent));
        doubts.retain(|doubt| !doubt.is_accepted(&lookup.accept) && !is_paging(doubt, lookup));
        if let Some(doubt) = doubts.first().filter(|doubt| doubt.sign == FieldHint::Failed && records.is_empty()) {
            return Err(doubt.to_string());
        }
        let next = if fetched.body.is_some() { next(fetched, body, records, lookup) } else { Ok(None) };
        // While pages follow, it is no fault that there are more.
        let is_last = matches!(next, Ok(None));
        let in_body = doubts.iter().find(|doubt| is_last || doubt.sign != FieldHint::More).map(Doubt::to_string);
        let shortfall = in_body.or_else(|| beside_the_body(fetched, lookup, extent, is_last));
        Ok(Self { items: records.iter().map(|record| record::item(record, lookup)).collect(), shortfall, next })
    }
}

/// A field that the config follows is judged by following it.
fn is_paging(doubt: &Doubt, lookup: &LiveLookup) -> bool {
    let mut followed = [&lookup.next, &lookup.cursor, &lookup.has_more].into_iter().flatten();
    followed.any(|pointer| pointer.dotted() == doubt.field)
}

fn beside_the_body(fetched: &Fetched, lookup: &LiveLookup, extent: Extent, is_last: bool) -> Option<String> {
    let is_accepted = |name: &str| lookup.accept.iter().any(|entry| entry.eq_ignore_ascii_case(name));
    let applies =
        |caveat: &&Caveat| !is_accepted(&caveat.name) && (is_last || matches!(caveat.claim, HeaderHint::Other(_)));
    fetched.caveats.iter().filter(applies).find_map(|caveat| caveat.objection(extent))
}

fn no_list(body: &Value, lookup: &LiveLookup) -> String {
    let mut fields = body.as_object().into_iter().flatten();
    let other = fields.find(|(_, value)| value.is_array()).map(|(name, _)| format!(" (it has one at /{name})"));
    let other = other.unwrap_or_default();
    match &lookup.items {
        Some(items) if body.is_array() => format!("the reply has no list at {items}: it is one, so leave out `items`"),
        Some(items) => format!("the reply has no list at {items}{other}"),
        None => format!("the reply is not a list{other}; set `items` in the lookup's config"),
    }
}

fn next(
    fetched: &Fetched,
    body: &Value,
    records: &[Value],
    lookup: &LiveLookup,
) -> Result<Option<PagePosition>, String> {
    let has_more = lookup.has_more.as_ref().map(|pointer| {
        pointer
            .find(body)
            .and_then(Value::as_bool)
            .ok_or_else(|| format!("the reply has no true or false at {pointer}"))
    });
    let has_more = has_more.transpose()?;
    if has_more == Some(false) {
        return Ok(None);
    }
    let pointed = lookup.next.as_ref().or(lookup.cursor.as_ref()).and_then(|pointer| pointer.find(body));
    let pointed = pointed.filter(|value| listing::is_set(value));
    let pointed = pointed.map(|value| scalar(value).ok_or("the place of the next page is not a text")).transpose()?;
    let last_receipt = || receipt(records.last()?, lookup).filter(|_| lookup.cursor.is_none());
    let (address, token) = if lookup.next.is_some() { (pointed, None) } else { (None, pointed.or_else(last_receipt)) };
    if let Some((address, base)) = address.as_ref().or(fetched.next_link.as_ref()).zip(fetched.url.as_ref()) {
        return Ok(Some(PagePosition::At(base.join(address).map_err(|_| "the next page's URL is not valid")?)));
    }
    match token.filter(|_| lookup.page_param.is_some()) {
        Some(token) => Ok(Some(PagePosition::After(token))),
        None if has_more.is_some() => Err("more pages follow, and nothing says how to reach them".into()),
        None => Ok(None),
    }
}
