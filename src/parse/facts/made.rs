//! A tool and the endpoint that it writes to go in. Out comes which of a line's many ids names what the tool made.

use crate::base::text::{each_word, is_one_of, singular, words};
use crate::model::event::Named;
use crate::parse::syntax::names::looks_like_id;
use crate::parse::vocabulary::{NamePart, Vocabulary};

/// The words that make a name an id's, as in `order_no` and `id_envio`.
pub const ID_WORDS: [&str; 15] = [
    "id",
    "number",
    "no",
    "num",
    "nr",
    "nbr",
    "uuid",
    "uid",
    "gid",
    "oid",
    "sid",
    "identifier",
    "key",
    "code",
    "locator",
];
/// A shorter number is likelier a count than an id.
pub const SHORTEST_NUMBER: usize = 5;

/// The words for a write's record.
pub struct Made<'v> {
    endpoint: Option<String>,
    /// `book` makes a booking, and `refund` a refund.
    verb: String,
    /// Of a verb that makes it: `ticket` in `create_event_ticket`, and not `order` in `refund_order`.
    object: Option<String>,
    vocabulary: &'v Vocabulary,
}

impl<'v> Made<'v> {
    pub fn by(tool: &str, endpoint: Option<&str>, vocabulary: &'v Vocabulary) -> Self {
        let head = each_word(tool).take_while(|word| !is_one_of(word, &["for", "to", "from", "with", "on"]));
        Self {
            endpoint: endpoint.and_then(|it| each_word(it).last()).map(|word| singular(&word).into_owned()),
            verb: each_word(tool).next().unwrap_or_default().into_owned(),
            object: head.last().filter(|_| vocabulary.makes_by_name(tool)).map(|word| singular(&word).into_owned()),
            vocabulary,
        }
    }

    /// The field that is most surely named for the record; of equals, the first.
    pub fn likeliest<'f>(&self, fields: impl Iterator<Item = &'f Named>) -> Option<&'f Named> {
        let ranked = fields.filter_map(|field| Some((self.rank(field)?, field)));
        ranked.min_by_key(|&(rank, _)| rank).map(|(_, field)| field)
    }

    /// Lower is likelier. `None` if the field is not named for the record, or holds no id.
    pub fn rank(&self, field: &Named) -> Option<usize> {
        let noun = noun_of(&field.name).filter(|_| may_be_an_id(field))?;
        // `place_id` and `file_id` are not what `place_order` and `file_claim` make.
        let is_the_verbs = self.verb.len() > 2
            && noun.starts_with(&self.verb)
            && (noun.ends_with("ing") || !self.vocabulary.is(&self.verb, NamePart::MakingVerb));
        let signs = [self.endpoint.as_ref() == Some(&noun), is_the_verbs, self.object.as_ref() == Some(&noun)];
        signs.iter().position(|&holds| holds).filter(|_| !self.vocabulary.has(&field.name, NamePart::Former))
    }
}

/// The thing that a field is the id of: `run` for `payment_run_id`. `None` for a bare `id`.
pub fn noun_of(name: &str) -> Option<String> {
    let is_generic = |word: &str| is_one_of(word, &ID_WORDS) || is_one_of(word, &["data", "result", "new", "created"]);
    words(name).iter().rfind(|word| !is_generic(word)).map(|word| singular(word).into_owned())
}

pub fn may_be_an_id(Named { name, value }: &Named) -> bool {
    let is_named_so = each_word(name).any(|word| is_one_of(&word, &ID_WORDS));
    let is_a_code =
        value.len() >= SHORTEST_NUMBER && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    looks_like_id(value) || (is_named_so && is_a_code && value.contains(char::is_numeric))
}
