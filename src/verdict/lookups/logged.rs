//! Finds the reads in the logs that asked the supplier about a write, and what keeps each from being conclusive.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::lookup::Lookup;
use super::{replied, write};
use crate::base::text::{each_word, is_hidden, is_one_of, plain, singular};
use crate::correlate::{Action, Forest, Level, Node, NodeId, TimedEvent};
use crate::model::codes::{LookupOrigin, LookupOutcome};
use crate::model::event::{Facts, Named, Outcome, Request, shared_fields};
use crate::model::listing::{self, Extent};
use crate::parse::NamePart;
use crate::verdict::attempts::Attempt;
use crate::verdict::kind::Kinds;
use crate::verdict::view::ActionView;

/// Only the latest lookups of one reference are weighed.
const MOST_LOOKUPS: usize = 64;
/// From a part of a path that starts so, the rest says how to search and not where.
const SEARCHES: [&str; 9] = ["search", "query", "lookup", "list", "find", "by", "ref", "reference", "external"];
/// Parameters that search every field.
const FREE_TEXT: [&str; 3] = ["q", "query", "search"];

/// The reads in the logs, by each value that they asked for. Where the question is lost, the answer stands for it.
pub struct Reads(HashMap<String, Vec<NodeId>>);

impl Reads {
    pub fn of(forest: &Forest<'_>, actions: &[Action], kinds: &Kinds<'_>) -> Self {
        let mut reads: HashMap<String, Vec<NodeId>> = HashMap::default();
        for action in actions {
            let is_read = action.facts.tool.as_deref().is_some_and(|tool| kinds.is_presumed_read(tool));
            let is_get = |id: NodeId| forest[id].level != Level::Call && forest[id].facts.writes() == Some(false);
            let is_outermost = |&id: &NodeId| match forest[id].parent.node() {
                None => is_read || is_get(id),
                Some(parent) => !is_read && is_get(id) && forest[parent].level == Level::Call,
            };
            for id in action.roots.iter().flat_map(|&root| forest.tree(root)).filter(is_outermost) {
                let mut asked: Vec<&str> = forest.nodes(id).flat_map(|node| asked_for(&node.facts)).collect();
                if asked.is_empty() && forest[id].start.is_none() {
                    let items = forest[id].facts.body.iter().flat_map(|body| &body.items);
                    asked.extend(items.filter_map(Facts::reference));
                }
                asked.sort_unstable();
                asked.dedup();
                asked.into_iter().for_each(|value| reads.entry(value.to_owned()).or_default().push(id));
            }
        }
        Self(reads)
    }

    /// Those that asked for the action's reference or for one of its keys, oldest first.
    pub fn lookups<'a>(&self, view: &ActionView<'_, 'a>, attempts: &[Attempt<'a>]) -> Vec<Lookup<'a>> {
        let mut ours: Vec<&str> =
            view.action.facts.reference().into_iter().chain(attempts.iter().filter_map(|one| one.key)).collect();
        ours.dedup();
        let of_value = |asked| {
            let latest = self.0.get(asked).into_iter().flatten().rev().take(MOST_LOOKUPS);
            latest.map(move |&id| LoggedRead { view, id, asked })
        };
        let mut reads: Vec<LoggedRead<'_, 'a>> = ours.into_iter().flat_map(of_value).collect();
        reads.sort_by_key(|read| (read.root().first().moment(), read.root().first().order));
        reads.dedup_by_key(|read| read.id);
        // A call with no start line began when its duration says.
        let began = view.roots().next().filter(|call| call.start.is_none()).and_then(Node::began);
        let is_within = |end: &TimedEvent<'_>| began.zip(end.moment()).is_some_and(|(began, end)| began.at < end);
        reads.retain(|read| {
            let end = read.end_beside(view.first_line());
            is_within(end) || end.follows(view.first_line()) != Some(false)
        });
        // What a call reads before its first write is no effect of that write.
        let is_too_soon = |read: &LoggedRead<'_, '_>, one: &Attempt<'_>| {
            let mut sent = view.forest.lineage(one.leaf).filter(|node| node.level == Level::Request);
            !one.is_unseen
                && sent.any(|request| request.first().follows(read.end_beside(request.first())) == Some(true))
        };
        reads.retain(|read| !attempts.iter().all(|one| is_too_soon(read, one)));
        let searches = reads.iter().filter(|read| !write::is_change(view) && read.is_of_the_kind_written());
        searches.filter_map(|read| read.lookup(attempts)).collect()
    }
}

fn asked_for(facts: &Facts) -> impl Iterator<Item = &str> {
    let in_path = facts.request.iter().filter_map(|request| request.path.rsplit('/').next());
    let named = facts.our_ref.iter().chain(&facts.arguments).map(|field| field.value.as_str());
    named.chain(facts.key.value()).chain(in_path)
}

/// A read that names a write's reference or key.
struct LoggedRead<'v, 'a> {
    view: &'v ActionView<'v, 'a>,
    id: NodeId,
    asked: &'v str,
}

impl<'a> LoggedRead<'_, 'a> {
    fn root(&self) -> &'a Node<'a> {
        &self.view.forest[self.id]
    }

    fn nodes(&self) -> impl Iterator<Item = &'a Node<'a>> {
        self.view.forest.nodes(self.id).filter(|node| !node.is_implied)
    }

    /// Its end in the log of this line, if that shows it. Two hops' clocks may disagree unnoticed.
    fn end_beside(&self, line: &TimedEvent<'_>) -> &'a TimedEvent<'a> {
        self.nodes().find(|node| node.last().writer == line.writer).unwrap_or(self.root()).last()
    }

    /// `None` if its result is not shown.
    fn lookup(&self, attempts: &[Attempt<'a>]) -> Option<Lookup<'a>> {
        let answer = self.answer();
        let listed = answer.map(|answer| self.listed(answer)).unwrap_or_default();
        let is_ours =
            |item: &&Facts| item.carries(self.asked) || item.receipts.iter().any(|field| field.value == self.asked);
        let items: Vec<Facts> = listed.iter().filter(is_ours).filter(|_| !self.asks_a_test_system()).cloned().collect();
        let found_none = items.is_empty();
        let innermost = self.nodes().filter(|node| node.outcome.is_some()).last();
        let failure = (innermost.filter(|node| node.cause().is_some()))
            .or(Some(self.root()).filter(|read| read.cause().is_some() && answer.is_none()));
        let began = self.nodes().find_map(Node::earliest);
        let lookup = Lookup {
            start: Some(self.root().first()),
            line: Some(failure.or(answer).unwrap_or(self.root()).last()),
            ..replied::with_items(self.view, LookupOrigin::Logs, began, items)
        };
        if let Some(cause) = failure.and_then(Node::cause).filter(|_| found_none) {
            Some(lookup.falls_short(LookupOutcome::CouldNotLook, format!("it {}", cause.phrase())))
        } else if found_none && !listed.iter().any(|item| is_ours(&item)) && !listed.is_empty() {
            Some(lookup.falls_short(LookupOutcome::CouldNotLook, "no record in the reply carries our reference"))
        } else if let Some(shortfall) = self.shortfall() {
            Some(lookup.falls_short(LookupOutcome::Partial, shortfall))
        } else if listed.is_empty() && !self.nodes().any(Node::found_nothing) {
            None
        } else {
            Some(lookup.doubted(self.other_question(attempts)).doubted(self.other_supplier()))
        }
    }

    /// One hop may have cut off the reply that another gives in full.
    fn answer(&self) -> Option<&'a Node<'a>> {
        let answers = || self.nodes().filter(|node| node.succeeded());
        let ours = |node: &Node<'_>| {
            node.facts.body.iter().flat_map(|body| &body.items).filter(|item| item.carries(self.asked)).count()
        };
        let shows_any = |node: &&Node<'_>| node.facts.body.is_some() || node.facts.receipt().is_some();
        let fullest = answers().filter(|node| ours(node) > 0).min_by_key(|node| Reverse(ours(node)));
        fullest.or_else(|| answers().find(shows_any))
    }

    fn listed(&self, answer: &Node<'_>) -> Vec<Facts> {
        match answer.facts.body.as_ref().filter(|body| !body.items.is_empty()) {
            Some(body) => body.items.clone(),
            None if answer.facts.receipt().is_some() && !answer.found_nothing() && answer.facts.carries(self.asked) => {
                vec![Facts { arguments: vec![], ..answer.facts.clone() }]
            }
            None => vec![],
        }
    }

    /// Why the answer may not be whole.
    fn shortfall(&self) -> Option<String> {
        let mut bodies = self.nodes().filter_map(|node| node.facts.body.as_deref());
        let accepted = self.view.settings.accepted_fields();
        let in_body = bodies.find_map(|body| match body.doubts.iter().find(|doubt| !doubt.is_accepted(accepted)) {
            _ if body.more_pages || body.partial => Some("not every page was read".to_owned()),
            _ if body.is_blank => Some("its reply is blank, and not an empty list".to_owned()),
            doubt => doubt.map(ToString::to_string),
        });
        let extent = Extent { records: self.answer().map_or(0, |answer| self.listed(answer).len()), pages: 1 };
        let caveats = self.nodes().flat_map(|node| &node.lines).flat_map(|line| &line.facts().caveats);
        let mut caveats =
            caveats.filter(|caveat| !accepted.iter().any(|entry| entry.eq_ignore_ascii_case(&caveat.name)));
        in_body.or_else(|| caveats.find_map(|caveat| caveat.objection(extent)))
    }

    /// Why it may have asked for less than every record of the write.
    fn other_question(&self, attempts: &[Attempt<'_>]) -> Option<String> {
        let (asked, ours) = (self.asked, &self.view.action.facts);
        // The loose fields of an answer are no part of the question.
        let questions = || {
            let lines = self.nodes().flat_map(|node| &node.lines).map(|line| (line.outcome(), line.facts()));
            lines.filter(|(outcome, facts)| outcome.is_none() || facts.request.is_some() || facts.body.is_some())
        };
        let fields = || questions().flat_map(|(_, facts)| facts.our_ref.iter().chain(&facts.arguments));
        let narrows = |field: &&Named| {
            let name = plain(&field.name);
            let is_accepted = self.view.settings.accepted_fields().iter().any(|entry| plain(entry) == name);
            field.value != asked && !is_accepted && listing::is_filter(&name, &field.value)
        };
        let is_other_field = |field: &&Named| {
            let is_ours = ours.our_ref.as_ref().is_some_and(|own| plain(&own.name) == plain(&field.name));
            field.value == asked && !is_ours && !is_one_of(&field.name, &FREE_TEXT)
        };
        let arrived_with_it = |one: &Attempt<'_>| {
            one.key_sent.value() == Some(asked)
                || (one.effective_key() == Some(asked) && self.view.settings.forwards_key == Some(true))
        };
        if is_hidden(asked) {
            Some("the logs do not show the whole reference".to_owned())
        } else if !self.nodes().any(|node| asked_for(&node.facts).any(|value| value == asked)) {
            Some("the logs do not show what it asked for".to_owned())
        } else if let Some(field) = fields().find(narrows) {
            Some(format!(
                "it also asked by `{0}`; if that hides no record, add accept = [\"{0}\"] to the lookup",
                field.name
            ))
        } else if let Some(field) = questions().flat_map(|(_, facts)| &facts.arguments).find(is_other_field) {
            Some(format!("it gave our reference as {}, which may be another field", field.name))
        } else if ours.reference() != Some(asked) && !attempts.iter().filter(|one| one.is_open()).all(arrived_with_it) {
            Some("it searched by key, and an attempt may have arrived without that key".to_owned())
        } else {
            None
        }
    }

    fn is_a_test_system(&self, request: &Request) -> bool {
        request.host.rsplit('.').skip(1).any(|label| self.view.inputs.vocabulary.has(label, NamePart::TestSystem))
    }

    /// It asks a test system, and the write was seen to go to a real one.
    fn asks_a_test_system(&self) -> bool {
        let written = || write::requests(self.view).map(|(_, request)| request).filter(|it| !it.host.is_empty());
        self.nodes().filter_map(|node| node.facts.request.as_ref()).any(|it| self.is_a_test_system(it))
            && written().next().is_some()
            && !written().any(|it| self.is_a_test_system(it))
    }

    /// Why the answer may not come from where the write went.
    fn other_supplier(&self) -> Option<String> {
        let reads = || self.nodes().filter_map(|node| Some((node, node.facts.request.as_ref()?)));
        let elsewhere = reads().find(|&(read, asked)| {
            let mut alike =
                write::requests(self.view).filter(|(write, _)| write.writer.hop == read.writer.hop).peekable();
            match alike.peek() {
                Some(_) => alike.all(|(_, written)| lie_apart(written, asked)),
                None => {
                    self.is_a_test_system(asked) && !write::requests(self.view).any(|(_, it)| self.is_a_test_system(it))
                }
            }
        });
        let is_fresh_answer = |node: &Node<'_>| {
            node.level != Level::Call
                && node.outcome == Some(Outcome::Succeeded)
                && node.facts.status.is_none_or(|status| status == 200)
        };
        if let Some((_, request)) = elsewhere.or_else(|| reads().find(|(_, asked)| self.lists_something_else(asked))) {
            Some(format!("it asked {}{}, and the write was not seen to go there", request.host, request.path))
        } else if self
            .nodes()
            .any(|node| self.view.nodes().any(|write| is_for_another_party(write, node, self.view.forest)))
        {
            Some("it asked for another user or account".to_owned())
        } else {
            (!self.nodes().any(is_fresh_answer)).then(|| "no line shows that the supplier itself answered".to_owned())
        }
    }

    /// Whatever its tool is called, `/refunds` and `/payments/archived` do not list every payment.
    fn lists_something_else(&self, read: &Request) -> bool {
        let is_a_search =
            |part: &str| each_word(part).next().is_some_and(|word| is_one_of(&word, &SEARCHES)) || part == self.asked;
        let parts = read.path.split('/').take_while(|part| !is_a_search(part));
        let Some(listed) = Request { path: parts.collect::<Vec<_>>().join("/"), ..read.clone() }.endpoint() else {
            return false;
        };
        let written = write::requests(self.view).filter_map(|(_, request)| request.endpoint()).collect::<Vec<_>>();
        let head = each_word(&listed).last().unwrap_or_default();
        let is_its_kind = |maker: &String| self.view.inputs.vocabulary.makes(maker, &head) == Some(true);
        // `/orders` does not list `/draft_orders`.
        let is_kept_apart = |made: &String| made.strip_suffix(&listed).is_some_and(|kind| kind.ends_with(['_', '-']));
        !written.is_empty()
            && !written.contains(&listed)
            && (written.iter().all(is_kept_apart)
                || !written.iter().chain(&self.view.action.facts.tool).any(is_its_kind))
            && listed != "api"
    }

    fn is_of_the_kind_written(&self) -> bool {
        let read = self.view.forest.identity(self.id);
        let written = write::requests(self.view).find_map(|(_, request)| request.endpoint());
        let is_in_path = (written.as_ref().zip(read.request.as_ref()))
            .is_some_and(|(written, read)| read.path.to_lowercase().split('/').any(|part| singular(part) == *written));
        let searched: Vec<String> = read.request.iter().filter_map(Request::endpoint).chain(read.tool).collect();
        let makes =
            |maker: &String| searched.iter().any(|noun| self.view.inputs.vocabulary.makes(maker, noun) == Some(true));
        // Where no line names the tool, its records say what it makes.
        let Facts { tool, noun, .. } = &self.view.action.facts;
        is_in_path || tool.as_ref().or(noun.as_ref()).into_iter().chain(&written).any(makes)
    }
}

/// They name two hosts, or two places for the same collection, as `/shops/4/orders` and `/shops/5/orders` do.
fn lie_apart(write: &Request, read: &Request) -> bool {
    let is_version = |part: &String| part.strip_prefix('v').is_some_and(|number| number.parse::<f32>().is_ok());
    let above = |request: &Request| {
        let parts = request.path.split('/').map(|part| singular(&part.trim_end_matches(".json").to_lowercase()).into());
        let mut parts: Vec<String> = parts.filter(|part| !is_version(part) && part != "search").collect();
        parts.truncate(parts.iter().position(|part| Some(part) == write.endpoint().as_ref())?);
        Some(parts)
    };
    let hosts_differ = !write.host.is_empty() && !read.host.is_empty() && !write.host.eq_ignore_ascii_case(&read.host);
    hosts_differ || above(write).zip(above(read)).is_some_and(|(one, other)| one != other)
}

/// The read names another party than the write, or its request leaves out the account that the write's went to.
fn is_for_another_party(write: &Node<'_>, read: &Node<'_>, forest: &Forest<'_>) -> bool {
    let is_under_a_request = read.parent.node().is_some_and(|parent| forest[parent].level == Level::Request);
    let (written, asked) = (&write.facts.parties, &read.facts.parties);
    // An answer under a request's own line need not repeat what that sent.
    let is_all_of_it = read.level == Level::Request || (read.level == Level::Answer && !is_under_a_request);
    let are_requests = write.level == Level::Request && is_all_of_it && write.writer.id == read.writer.id;
    shared_fields(written, asked).any(|(one, other)| one.value != other.value)
        || (are_requests && shared_fields(written, asked).count() < written.len())
}

#[cfg(test)]
mod tests {
    use crate::model::codes::Effect;
    use crate::testing::{self, Files};

    const LOG: &str = r#"2026-05-04T10:00:00.000Z INFO tool call started tool=create_order call_id=c-1 our_ref=REQ-881 idempotency_key=k-5510
2026-05-04T10:00:00.020Z INFO sending POST https://shop.example/v1/stores/4/orders call_id=c-1
2026-05-04T10:00:30.000Z ERROR tool call failed tool=create_order call_id=c-1 error="read timed out"
2026-05-04T10:08:00.000Z INFO tool call started tool=list_orders call_id=c-2 our_ref=REQ-881 limit=50
2026-05-04T10:08:00.300Z INFO GET https://shop.example/v1/stores/4/orders?our_ref=REQ-881 status=200 call_id=c-2
2026-05-04T10:08:00.310Z INFO tool call succeeded tool=list_orders call_id=c-2 result={"data":[],"has_more":false}
"#;

    fn effect(log: String) -> Effect {
        let config = "[tools.'*']\nsettle = '2m'\nlookup.accept = ['shard', 'locale']";
        let files = Files::read(&[("server.log".into(), log)], config).unwrap();
        let actions = files.judge(&testing::query(false)).actions;
        actions.iter().find(|action| action.tool == "create_order").unwrap().effect
    }

    #[test]
    fn an_empty_answer_to_the_plain_question_is_conclusive() {
        assert_eq!(effect(LOG.into()), Effect::NotExecuted);
        assert_eq!(effect(LOG.replace("881 status", "881&page=1&sort=created status")), Effect::NotExecuted);
    }

    #[test]
    fn the_config_accepts_only_the_fields_that_it_names() {
        let log = LOG.replace("881 status", "881&locale=de status");
        assert_eq!(effect(log.replace("\"has_more\":false", "\"shard\":4")), Effect::NotExecuted);
        assert_eq!(effect(log.replace("\"has_more\":false", "\"shard\":4,\"weiter\":2")), Effect::Unknown);
    }

    #[test]
    fn each_condition_alone_keeps_the_write_open() {
        for (sound, faulty) in [
            ("881 status", "881&state=shipped status"),
            ("881 status", "881&page=2 status"),
            ("limit=50", "warehouse=north"),
            ("orders?our_ref", "orders?customer"),
            ("REQ-881", "REQ-8***"),
            ("GET https://shop.", "GET https://sandbox.shop."),
            ("4/orders?", "5/orders?"),
            ("status=200", "status=304"),
            ("status=200", r#"status=200 headers={"Age": "1450"}"#),
            ("status=200", r#"status=200 response_headers={"link": "</orders?page=2>; rel=next"}"#),
            ("status=200", "status=200 x_cache=HIT"),
            ("\"has_more\":false", "\"has_more\":true"),
            (r#"{"data":[],"has_more":false}"#, "{}"),
            (r#"{"data":[],"has_more":false}"#, r#"{"result":null}"#),
            ("\"has_more\":false", "\"code\":500"),
            ("\"has_more\":false", "\"weiter\":\"eyJy\""),
            ("INFO GET https://shop.example/v1/stores/4/orders?our_ref=REQ-881 status=200", "DEBUG pool ready"),
        ] {
            assert_eq!(effect(LOG.replace(sound, faulty)), Effect::Unknown, "{faulty}");
        }
        let of_refunds = LOG.replace("list_orders", "list_refunds").replace("orders?", "refunds?");
        assert_eq!(effect(of_refunds), Effect::Unknown);
    }

    #[test]
    fn the_config_can_accept_fields_one_by_one() {
        let log = LOG.replace("\"has_more\":false", "\"region\":\"eu\",\"shard\":4");
        for (accept, effect) in [("['region']", Effect::Unknown), ("['region', 'shard']", Effect::NotExecuted)] {
            let config = format!("[tools.create_order]\nsettle = '2m'\nlookup.accept = {accept}");
            let files = Files::read(&[("server.log".into(), log.clone())], &config).unwrap();
            assert_eq!(files.judge(&testing::query(false)).actions[0].effect, effect, "{accept}");
        }
    }

    #[test]
    fn a_search_by_key_needs_the_key_to_have_arrived() {
        let by_key =
            (LOG.replace("our_ref=REQ-881 limit", "limit")).replace("?our_ref=REQ-881", "?idempotency_key=k-5510");
        assert_eq!(effect(by_key.clone()), Effect::Unknown);
        assert_eq!(
            effect(by_key.replace("orders call_id", "orders idempotency_key=k-5510 call_id")),
            Effect::NotExecuted
        );
    }
}
