//! Things with a time go in, and are found again by a time near theirs.

use crate::base::time::{Moment, Span};

pub struct ByTime<T>(Vec<(Moment, T)>);

impl<T: Copy> ByTime<T> {
    /// Those that lie at most `margin` from `at`, earliest first.
    pub fn around(&self, at: Moment, margin: Span) -> impl Iterator<Item = T> {
        let later = &self.0[self.0.partition_point(|&(time, _)| time < at - margin)..];
        later.iter().take_while(move |&&(time, _)| time <= at + margin).map(|&(_, item)| item)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl<T> FromIterator<(Moment, T)> for ByTime<T> {
    fn from_iter<I: IntoIterator<Item = (Moment, T)>>(items: I) -> Self {
        let mut items = Vec::from_iter(items);
        items.sort_by_key(|&(time, _)| time);
        Self(items)
    }
}
