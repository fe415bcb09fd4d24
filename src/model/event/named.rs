//! A field with its value, and when two values count as the same.

use crate::base::text::{cut_start, is_one_of, plain_name, words, yes_or_no};
use crate::base::time::Stamp;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Named {
    pub name: String,
    pub value: String,
}

impl Named {
    pub fn is_a_flag(&self) -> bool {
        yes_or_no(&self.value).is_some()
    }

    /// It is neither a time nor a free text.
    pub fn is_essential(&self) -> bool {
        let is_remark = |word: &str| {
            is_one_of(word, &["note", "notes", "memo", "comment", "description", "reason", "remark", "timestamp"])
        };
        let is_time = || self.value.contains(':') && Stamp::parse(&self.value).is_some();
        !self.value.contains(' ') && !is_time() && !words(&self.name).last().is_some_and(|word| is_remark(word))
    }

    /// The two are the same field of any items of one list, as `lines.0.sku` and `lines.2.sku` are.
    pub(super) fn is_listed_with(&self, other: &Self) -> bool {
        let is_named = |part: &&str| part.parse::<usize>().is_err();
        self.name.split('.').filter(is_named).eq(other.name.split('.').filter(is_named))
    }

    /// Ids are compared exactly: `cus_aB1` and `cus_Ab1` are two customers, and so are `007` and `7`.
    pub(super) fn differs_from(&self, other: &Self) -> bool {
        let is_id = || words(&self.name).last().is_some_and(|word| is_one_of(word, &["id", "ids", "uuid"]));
        !same_id(&self.value, &other.value) && (!same_value(&self.value, &other.value) || is_id())
    }
}

/// The pairs of fields that have one name, whatever its case and separators.
pub fn shared_fields<'a>(one: &'a [Named], other: &'a [Named]) -> impl Iterator<Item = (&'a Named, &'a Named)> {
    one.iter().filter_map(|field| {
        let is_twin =
            |theirs: &&Named| theirs.name == field.name || plain_name(&theirs.name).eq(plain_name(&field.name));
        let twin = other.iter().find(is_twin)?;
        Some((field, twin))
    })
}

/// Equal but for case, the spelling of a number, or a cut-off end.
pub fn same_value(one: &str, other: &str) -> bool {
    let number = |text: &str| text.replace(',', "").parse::<f64>().ok().filter(|_| text.len() < 16);
    one.eq_ignore_ascii_case(other)
        || number(one).is_some_and(|value| Some(value) == number(other))
        || is_cut_from(one, other)
        || is_cut_from(other, one)
}

/// Equal but for a cut-off end.
pub(super) fn same_id(one: &str, other: &str) -> bool {
    one == other || is_cut_from(one, other) || is_cut_from(other, one)
}

fn is_cut_from(cut: &str, whole: &str) -> bool {
    cut_start(cut).is_some_and(|start| whole.starts_with(start))
}
