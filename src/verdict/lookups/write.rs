//! An action goes in; its write requests come out, and whether it changes a record. These decide what a lookup can
//! show.

use crate::correlate::{Level, Node};
use crate::model::event::Request;
use crate::verdict::view::ActionView;

/// The write's own requests, without the reads that its tool made on the way.
pub fn requests<'a>(view: &ActionView<'_, 'a>) -> impl Iterator<Item = (&'a Node<'a>, &'a Request)> {
    let sent = view.nodes().filter(|node| node.facts.writes() != Some(false) && node.level != Level::Record);
    sent.filter_map(|node| Some((node, node.facts.request.as_ref()?)))
}

/// It changes or removes a record that was there before, so neither finding that nor missing it says anything.
pub fn is_change(view: &ActionView<'_, '_>) -> bool {
    let vocabulary = view.inputs.vocabulary;
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
    let is_id = |part: &str| part.contains(|letter: char| letter.is_ascii_digit()) && !is_version(part);
    // Whatever its tool is called, a POST to a collection adds to it.
    let adds = |request: &Request| {
        let parts = || request.path.trim_end_matches('/').rsplit('/');
        request.method.as_deref() == Some("POST")
            && request.endpoint().is_some_and(|made| vocabulary.is_record(&made))
            && !parts().any(is_id)
    };
    let is_named_so = view.action.facts.tool.as_deref().is_some_and(|tool| vocabulary.changes_by_name(tool));
    let changes = |request: &Request| match request.method.as_deref() {
        // To the address of a record that the call was given, of another kind than the tool makes.
        Some("POST") => {
            let (facts, mut parts) = (&view.action.facts, request.path.rsplit('/'));
            let is_given = |id: &str| is_id(id) && facts.arguments.iter().any(|argument| argument.value == id);
            let is_made = |part: &str| facts.tool.as_ref().is_none_or(|it| vocabulary.makes(it, part) == Some(true));
            parts.next().is_some_and(is_given)
                && parts.clone().next().is_some_and(|kind| vocabulary.is_record(kind))
                && !parts.any(is_made)
        }
        method => matches!(method, Some("DELETE" | "PATCH")),
    };
    requests(view).any(|(_, request)| changes(request))
        || (is_named_so && !requests(view).any(|(_, request)| adds(request)))
}
