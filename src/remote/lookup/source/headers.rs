//! Takes a reply's headers, and gives what they say about further pages and about caches.

use reqwest::header::{HeaderMap, LINK};

use crate::model::caveat::Caveat;

pub fn caveats(headers: &HeaderMap) -> Vec<Caveat> {
    let caveats = headers
        .iter()
        .map(|(name, value)| Caveat::of_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes())));
    caveats.flatten().collect()
}

/// The target of `Link: <...>; rel="next"`.
pub fn next_link(headers: &HeaderMap) -> Option<String> {
    let is_next = |parameters: &str| {
        let relations = parameters
            .split(';')
            .filter_map(|it| it.split_once('='))
            .filter(|it| it.0.trim().eq_ignore_ascii_case("rel"));
        relations.flat_map(|(_, names)| names.split(['"', ' ', ','])).any(|name| name.eq_ignore_ascii_case("next"))
    };
    headers.get_all(LINK).iter().find_map(|links| {
        let links = String::from_utf8_lossy(links.as_bytes());
        links.split('<').filter_map(|link| link.split_once('>')).find(|link| is_next(link.1)).map(|link| link.0.into())
    })
}
