//! Whether an idempotency key makes a repeat harmless.

use super::{ActionView, Attempt};
use crate::base::text::cut_start;
use crate::base::time::Span;
use crate::correlate::Time;
use crate::model::codes::Kind;

const DEFAULT_RETENTION: Span = Span::minutes(5);

pub fn retention(view: &ActionView<'_, '_>) -> Span {
    view.settings.key_retention.unwrap_or(DEFAULT_RETENTION)
}

#[derive(Default)]
pub struct Standing<'a> {
    /// Every key that the action shows, in the order first seen.
    pub keys: Vec<&'a str>,
    /// Every try that may have run reached a supplier that enforces keys with one key, in time.
    pub is_enforced: bool,
    /// No line shows that the key was forwarded.
    pub is_assumed: bool,
    pub expires: Option<Time>,
    pub expired_at_retry: bool,
    /// `None` if the logs' times cannot be set against the clock.
    pub is_expired: Option<bool>,
}

impl<'a> Standing<'a> {
    pub fn of(view: &ActionView<'_, 'a>, tries: &[Attempt<'a>]) -> Self {
        let keys: indexmap::IndexSet<&str> = tries.iter().filter_map(|one| one.key).collect();
        let mut standing = Self { keys: keys.into_iter().collect(), ..Self::default() };
        if view.kind == Kind::Read || view.settings.dedupes != Some(true) || standing.keys.is_empty() {
            return standing;
        }
        let live: Vec<&Attempt<'_>> = tries.iter().filter(|one| one.refusal().is_none()).collect();
        let Some(first) = live.first() else { return standing };
        let retention = retention(view);
        let root = &view.forest[view.forest.root(first.leaf)];
        let born = root.earliest();
        standing.expires = born.map(|born| Time { at: born.at + retention, ..born });
        let is_past_expiry = |time: Option<Time>| {
            let (time, expires) = time.zip(standing.expires)?;
            (time.frame == expires.frame)
                .then_some(time.at > expires.at)
                .or_else(|| (time.at_least_since(expires)? > Span::ZERO).then_some(true))
        };
        let retries: Vec<Option<bool>> = live[1..].iter().map(|one| is_past_expiry(one.began)).collect();
        standing.expired_at_retry = retries.contains(&Some(true));
        standing.is_expired = [Some(Time::utc(view.inputs.query.now)), view.inputs.timeline.until]
            .map(is_past_expiry)
            .into_iter()
            .reduce(|by_clock, by_logs| by_logs.filter(|&is_past| is_past).or(by_clock))
            .flatten();
        let one_key =
            live.iter().all(|one| one.key.is_some() && one.key == first.key && one.key_forwarded() != Some(false));
        standing.is_assumed = live.iter().any(|one| one.key_forwarded().is_none());
        // The repeat must carry the whole key, which a log that cut it off cannot give.
        let is_whole = first.key.is_some_and(|key| cut_start(key).is_none());
        standing.is_enforced = one_key
            && is_whole
            && retries.iter().all(|&is_late| is_late == Some(false))
            && !(standing.is_assumed && view.inputs.query.strict);
        standing
    }
}
