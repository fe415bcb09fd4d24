//! A request to the supplier, as a line names it.

use crate::base::text::{cut_start, is_one_of, singular};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// In capitals. Some libraries leave it out.
    pub method: Option<String>,
    /// Empty if the line shows none.
    pub host: String,
    /// Without the origin and the query.
    pub path: String,
    /// Whether the method and the path make it a write, if they say.
    pub writes: Option<bool>,
    /// Its status says nothing of how the call that it carries ended.
    pub is_rpc: bool,
}

impl Request {
    /// The parts of the path, without a verb that only repeats the method, as in `/quotes/create`.
    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.path.split('/').filter(|part| !part.is_empty() && !is_one_of(part, &["create", "add", "new"]))
    }

    /// The last part of the path that is not an id, in the singular: `order` for `/v2/orders/17`.
    pub fn endpoint(&self) -> Option<String> {
        let last =
            self.parts().rfind(|part| !part.contains(|letter: char| letter.is_ascii_digit() || letter == '{'))?;
        Some(singular(&last.trim_end_matches(".json").to_ascii_lowercase()).into_owned())
    }

    /// `/orders/17` lies under `/orders`.
    pub fn lies_under(&self, other: &Self) -> bool {
        let (inner, outer) = (self.path.trim_end_matches('/'), other.path.trim_end_matches('/'));
        !outer.is_empty() && inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
    }

    /// `/v1/ord` may be what is left of `/v1/orders`.
    pub fn may_be_cut_from(&self, whole: &Self) -> bool {
        whole.path.starts_with(cut_start(&self.path).unwrap_or(&self.path))
            && (self.endpoint().is_none() || !whole.lies_under(self))
    }

    /// Whether the two can be one request. A proxy may rewrite the start of a path.
    pub fn may_be(&self, other: &Self) -> bool {
        let methods_agree = self.method.is_none() || other.method.is_none() || self.method == other.method;
        let is_blank = |request: &Self| request.path.trim_matches('/').is_empty();
        let paths_agree = is_blank(self) || is_blank(other) || self.path == other.path;
        methods_agree && (paths_agree || self.endpoint() == other.endpoint())
    }
}

impl std::fmt::Display for Request {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}", format!("{} {}", self.method.as_deref().unwrap_or_default(), self.path).trim())
    }
}
