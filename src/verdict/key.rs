//! An action's tries go in; whether an idempotency key makes a repeat harmless comes out.

use foldhash::{HashMap, HashSet};

use super::attempts::Attempt;
use super::kind::tool_name;
use super::lookups::write_requests;
use super::view::{ActionView, Inputs};
use crate::base::text::cut_start;
use crate::base::time::Span;
use crate::correlate::{Action, Forest, Level, Node, Time};
use crate::model::codes::Kind;
use crate::model::event::{Cause, Key, Outcome, same_value};
use crate::model::limits::DEFAULT_RETENTION;
use crate::parse::{Role, tokens};

pub fn retention(view: &ActionView<'_, '_>) -> Span {
    view.settings.key_retention.unwrap_or(DEFAULT_RETENTION)
}

/// For each tool whose requests show it: whether all of them carry the key of their call.
#[derive(Default)]
pub struct Forwarding(HashMap<String, bool>);

impl Forwarding {
    pub fn of(forest: &Forest<'_>, actions: &[Action]) -> Self {
        let mut forwarding = Self::default();
        for (action, &root) in actions.iter().flat_map(|action| action.roots.iter().map(move |root| (action, root))) {
            let shows_key = |node: &Node<'_>| {
                node.level != Level::Call
                    && !node.is_implied
                    && node.facts.key != Key::NotShown
                    && node.facts.writes() != Some(false)
            };
            for id in forest.tree(root).into_iter().filter(|&id| shows_key(&forest[id])) {
                let calls = forest.lineage(id).filter(|node| node.level == Level::Call);
                let of_the_call = calls.filter_map(|node| node.facts.key.value()).last();
                let sent = forest[id].facts.key.value();
                // A call that had no key to pass on says nothing of those that have one.
                let Some(key) = of_the_call else { continue };
                *forwarding.0.entry(tool_name(action).to_owned()).or_insert(true) &=
                    sent.is_some_and(|sent| same_value(sent, key));
            }
        }
        forwarding
    }
}

/// The tools whose supplier answered two calls under one key, within its retention, with two records that stand.
pub fn tools_that_ignore_keys(inputs: &Inputs<'_, '_>, actions: &[Action]) -> HashSet<String> {
    let (forest, mut tools) = (inputs.forest, HashSet::default());
    for action in actions.iter().filter(|action| action.roots.len() > 1 && action.facts.key.value().is_some()) {
        let stands =
            |node: &&Node<'_>| node.confirmed.is_some() && node.facts.receipt().is_some() && node.facts.is_an_effect();
        let under_its_key = action.roots.iter().filter(|&&root| forest[root].facts.key == action.facts.key);
        let made: Vec<&Node<'_>> = under_its_key.filter_map(|&root| forest.nodes(root).find(stands)).collect();
        let retention = || inputs.config.tool(tool_name(action)).key_retention.unwrap_or(DEFAULT_RETENTION);
        let is_ignored = |pair: &[&Node<'_>]| {
            pair[0].facts.is_another_record_than(&pair[1].facts)
                && pair[1].last().since(forest[action.roots[0]].first()).is_none_or(|gap| gap <= retention())
        };
        if made.windows(2).any(is_ignored) {
            tools.insert(tool_name(action).to_owned());
        }
    }
    tools
}

#[derive(Default)]
pub struct KeyStatus<'a> {
    /// Every key that the action shows, in the order first seen.
    pub keys: Vec<&'a str>,
    /// Every try that may have run reached a supplier that enforces keys with one key, in time.
    pub is_enforced: bool,
    /// It would be, but nothing shows or declares that the server passes the key on.
    pub lacks_only_forwarding: bool,
    pub expires: Option<Time>,
    pub expired_at_retry: bool,
    /// `None` if the logs' times cannot be set against the clock.
    pub is_expired: Option<bool>,
}

impl<'a> KeyStatus<'a> {
    pub fn of(view: &ActionView<'_, 'a>, tries: &[Attempt<'a>], forwarding: &Forwarding, is_ignored: bool) -> Self {
        let keys: indexmap::IndexSet<&str> = tries.iter().filter_map(|one| one.key).collect();
        let mut status = Self { keys: keys.into_iter().collect(), ..Self::default() };
        if view.kind == Kind::Read || view.settings.dedupes != Some(true) || status.keys.is_empty() {
            return status;
        }
        let live: Vec<&Attempt<'_>> = tries.iter().filter(|one| one.refusal().is_none()).collect();
        let Some(first) = live.first() else { return status };
        let retention = retention(view);
        let root = &view.forest[view.forest.root(first.leaf)];
        let born = root.earliest();
        status.expires = born.map(|born| Time { at: born.at + retention, ..born });
        let is_past_expiry = |time: Option<Time>| {
            let (time, expires) = time.zip(status.expires)?;
            (time.axis == expires.axis)
                .then_some(time.at > expires.at)
                .or_else(|| (time.at_least_since(expires)? > Span::ZERO).then_some(true))
        };
        let retries: Vec<Option<bool>> = live[1..].iter().map(|one| is_past_expiry(one.began)).collect();
        status.expired_at_retry = retries.contains(&Some(true));
        status.is_expired = [Some(Time::utc(view.inputs.query.now)), view.inputs.timeline.until]
            .map(is_past_expiry)
            .into_iter()
            .reduce(|by_clock, by_logs| by_logs.filter(|&is_past| is_past).or(by_clock))
            .flatten();
        let one_key =
            live.iter().all(|one| one.key.is_some() && one.key == first.key && one.key_forwarded() != Some(false));
        // The repeat must carry the whole key, which a log that cut it off cannot give.
        let is_whole = first.key.is_some_and(|key| cut_start(key).is_none());
        let is_in_time = retries.iter().all(|&is_late| is_late == Some(false));
        let is_honoured = has_one_supplier(view) && !is_ignored && !is_remarked_on(view, &status.keys);
        let would_hold = one_key && is_whole && is_in_time && is_honoured;
        let is_seen = live.iter().all(|one| one.key_forwarded() == Some(true)).then_some(true);
        let is_forwarded = forwarding.0.get(tool_name(view.action)).copied().or(is_seen).or(view.settings.forwards_key);
        status.is_enforced = would_hold && is_forwarded == Some(true);
        status.lacks_only_forwarding = would_hold && is_forwarded.is_none();
        status
    }
}

/// A supplier knows nothing of the keys that another has seen, nor one account of another's. Each log names them in its
/// own way.
fn has_one_supplier(view: &ActionView<'_, '_>) -> bool {
    let mut first = HashMap::default();
    let mut named =
        write_requests(view).filter(|(_, request)| !request.host.is_empty() && !view.is_beside_the_write(request));
    named.all(|(node, request)| {
        let (facts, host) = first.entry(node.writer.id).or_insert((&node.facts, &request.host));
        host.eq_ignore_ascii_case(&request.host) && !facts.parties_differ(&node.facts)
    })
}

/// An answer speaks of the key's header and does not show the key, as a gateway that drops it or a `Warning` does. A
/// conflict and a replay speak of it because it works.
fn is_remarked_on(view: &ActionView<'_, '_>, keys: &[&str]) -> bool {
    let honours_it = |node: &Node<'_>| node.cause() == Some(Cause::Conflict) || node.outcome == Some(Outcome::Replayed);
    let answers = view.nodes().filter(|node| node.level != Level::Call && !honours_it(node));
    let mut lines = answers.flat_map(|node| &node.lines).filter(|line| line.facts().key == Key::NotShown);
    lines.any(|line| {
        let text = &line.event.line.text;
        let is_its_header = |name: &str| name.contains('-') && view.inputs.vocabulary.role(name) == Some(Role::Key);
        let lists_allowed_headers = || text.to_ascii_lowercase().contains("access-control-");
        tokens(text).any(is_its_header) && !lists_allowed_headers() && !keys.iter().any(|&key| text.contains(key))
    })
}

#[cfg(test)]
mod tests {
    use crate::model::codes::{Effect, Step};
    use crate::testing::example;

    const TIMED_OUT: &str = "server.log
        00:00.0 calling tool create_order sku=A-1 idempotency_key=k-5e1c77 call_id=c81f
        00:30.0 tool create_order timed out call_id=c81f";
    const ENFORCED: &str = "dedupes = true\nforwards_key = true\nkey_retention = '24h'";

    #[test]
    fn an_enforced_key_makes_a_repeat_safe_and_leaves_the_write_unknown() {
        let action = example::action(TIMED_OUT, ENFORCED);
        assert_eq!((action.effect, action.step, action.safe_to_retry), (Effect::Unknown, Step::QueryOurRef, true));
    }

    #[test]
    fn the_key_must_be_enforced_forwarded_and_still_kept() {
        for needed in ENFORCED.lines() {
            assert!(!example::action(TIMED_OUT, &ENFORCED.replace(needed, "")).safe_to_retry, "without {needed}");
        }
    }

    #[test]
    fn what_a_request_shows_outranks_what_is_declared() {
        for (key, forwards, is_safe) in [("k-5e1c77", "", true), ("k-90ab12", "forwards_key = true", false)] {
            let request =
                format!("00:00.1 sending POST https://shop.example/orders idempotency_key={key} call_id=c81f");
            let logs = TIMED_OUT.replace("00:30.0", &format!("{request}\n00:30.0"));
            let settings = format!("dedupes = true\nkey_retention = '24h'\n{forwards}");
            assert_eq!(example::action(&logs, &settings).safe_to_retry, is_safe, "{key}");
        }
    }

    #[test]
    fn so_does_an_answer_that_speaks_of_the_keys_header() {
        for (fields, is_safe) in [
            (r#"status=504 left_out=["Idempotency-Key"]"#, false),
            (r#"status=500 warning="299 - X-Idempotency-Key is of no use here""#, false),
            (r#"status=504 access-control-allow-headers="Accept, Idempotency-Key""#, true),
            (r#"status=409 detail="a request with this Idempotency-Key is still running""#, true),
            ("status=504", true),
        ] {
            let answer = format!("00:29.0 POST https://shop.example/orders {fields} call_id=c81f");
            let logs = TIMED_OUT.replace("00:30.0", &format!("{answer}\n00:30.0"));
            assert_eq!(example::action(&logs, ENFORCED).safe_to_retry, is_safe, "{fields}");
        }
    }

    #[test]
    fn a_mail_to_another_host_is_no_second_supplier() {
        let effect = |second_host: &str| {
            let logs = format!(
                "server.log
                00:00.0 calling tool create_order sku=A-1 idempotency_key=k-5e1c77 call_id=c81f
                00:00.1 POST https://shop.example/orders status=504 idempotency_key=k-5e1c77 call_id=c81f
                00:01.1 POST https://{second_host}/orders status=201 idempotency_key=k-5e1c77 call_id=c81f
                00:01.3 POST https://mail.example/emails status=200 call_id=c81f
                00:01.4 tool create_order succeeded order_id=PO-7711 call_id=c81f"
            );
            example::action(&logs, ENFORCED).effect
        };
        assert_eq!(["shop.example", "backup.example"].map(effect), [Effect::Executed, Effect::MaybeDuplicated]);
    }

    #[test]
    fn one_success_under_an_enforced_key_is_the_only_effect() {
        let logs = format!(
            "{TIMED_OUT}
            08:00.0 calling tool create_order sku=A-1 idempotency_key=k-5e1c77 call_id=d92a
            08:01.0 tool create_order succeeded call_id=d92a order_id=PO-7711"
        );
        assert_eq!(example::action(&logs, ENFORCED).effect, Effect::Executed);
        assert_eq!(example::action(&logs, "").effect, Effect::MaybeDuplicated);
        assert_eq!(example::action(&logs, &ENFORCED.replace("24h", "5m")).effect, Effect::MaybeDuplicated);
    }
}
