//! A record's cells go in; when it was made, its kind and its ids come out, by the names of their columns.

use foldhash::HashSet;

use crate::base::money;
use crate::base::text::{each_word, is_one_of, plain, words};
use crate::base::time::{Day, Moment, Span, Stamp};
use crate::model::event::{Facts, Named};
use crate::parse::facts::{receipt, record};
use crate::parse::syntax::names::looks_like_id;
use crate::parse::vocabulary::Vocabulary;

const TIME_WORDS: [&str; 9] = ["date", "time", "datetime", "timestamp", "ts", "at", "on", "datum", "fecha"];
const MAKING_WORDS: [&str; 19] = [
    "created",
    "createdon",
    "creation",
    "create",
    "placed",
    "submitted",
    "initiated",
    "inserted",
    "opened",
    "erstellt",
    "erfasst",
    "angelegt",
    "créé",
    "créée",
    "création",
    "creado",
    "creación",
    "creacion",
    "alta",
];
/// An `Order Date` is when the order was made, as a `Booking Date` need not be.
const DATED_WHEN_MADE: [&str; 6] = ["transaction", "order", "purchase", "sale", "entry", "request"];
/// A record is made no later than any of these.
const LATER_WORDS: [&str; 8] = ["updated", "modified", "paid", "posted", "processed", "completed", "sent", "booked"];
/// These tell of what is yet to happen.
const PLANNING_WORDS: [&str; 8] =
    ["scheduled", "expected", "estimated", "planned", "promised", "requested", "required", "needed"];
const OTHER_NAMES: [(&str, &[&str]); 2] = [
    ("amount", &["betrag", "montant", "importe", "importo", "bedrag", "amount.value"]),
    ("currency", &["währung", "devise", "moneda", "valuta", "ccy", "amount.currency"]),
];
/// The column holds the id of another record.
const POINTER_WORDS: [&str; 6] = ["reference", "parent", "original", "related", "linked", "source"];

pub fn has_word(name: &str, list: &[&str]) -> bool {
    each_word(name).any(|word| list.contains(&&*word))
}

/// Gives a sum and a currency the usual names under which the calls sent them, so that the two are compared.
pub fn name_as_sent(cells: &mut [Named], sent: &HashSet<String>) {
    for cell in cells {
        let usual = OTHER_NAMES.iter().find(|(_, others)| others.contains(&&*cell.name.to_lowercase()));
        if let Some((name, _)) = usual.filter(|(name, _)| sent.contains(*name)) {
            (*name).clone_into(&mut cell.name);
        }
    }
}

pub fn is_time(name: &str) -> bool {
    has_word(name, &TIME_WORDS) || has_word(name, &MAKING_WORDS)
}

pub fn is_pointer(name: &str) -> bool {
    has_word(name, &POINTER_WORDS)
}

/// When the record was made. A due date or a day of delivery says nothing of that, nor does a part's own time.
pub fn made_at(cells: &[Named]) -> Option<Stamp> {
    let rank = |name: &str| {
        let is_plain = |word: &str| {
            TIME_WORDS.contains(&word) || is_one_of(word, &["utc", "gmt", "local"]) || DATED_WHEN_MADE.contains(&word)
        };
        let kinds =
            [has_word(name, &MAKING_WORDS), each_word(name).all(|it| is_plain(&it)), has_word(name, &LATER_WORDS)];
        let is_of_a_part =
            name.split('.').any(|part| part.parse::<usize>().is_ok() || is_one_of(part, &["customer", "user"]));
        kinds.iter().position(|&is| is && !is_of_a_part).map(|rank| (rank, name.matches('.').count()))
    };
    let stamps = cells.iter().filter_map(|cell| Some((rank(&cell.name)?, dated(cell)?, cell)));
    let (_, mut stamp, cell) = stamps.min_by_key(|&(rank, stamp, _)| (stamp.day == Day::Unstated, rank))?;
    if stamp.precision == Span::DAY {
        let times = cells.iter().filter(|it| has_word(&it.name, &["time"]) && rank(&it.name).is_some());
        stamp = { times }.find_map(|time| Stamp::typed(&format!("{} {}", cell.value, time.value))).unwrap_or(stamp);
    }
    let zone = cells.iter().find(|cell| is_one_of(&plain(&cell.name), &["timezone", "tz"]));
    let is_utc = [&cell.name]
        .into_iter()
        .chain(zone.map(|cell| &cell.value))
        .any(|text| has_word(text, &["utc", "gmt"]) && !text.contains(|letter: char| letter.is_ascii_digit()));
    Some(Stamp { offset: stamp.offset.or(is_utc.then_some(Span::ZERO)), ..stamp })
}

/// When it was made, or else a time of day under a heading such as `Keyed` or `Raised On`, by which it was there.
pub fn time_of_row(cells: &[Named]) -> Option<Stamp> {
    let has_happened = |name: &str| {
        let mut said = each_word(name).filter(|word| !TIME_WORDS.contains(&&**word));
        said.next().is_some_and(|word| word.ends_with("ed") && !PLANNING_WORDS.contains(&&*word))
            && said.next().is_none()
    };
    let mut stamps = cells.iter().filter(|cell| has_happened(&cell.name)).filter_map(dated);
    made_at(cells).or_else(|| stamps.find(|stamp| stamp.day != Day::Unstated && stamp.precision < Span::DAY))
}

/// The days in a row that do not tell of its making, such as when it is due or was stopped. Copies agree in those.
pub fn other_days(cells: &[Named]) -> Option<String> {
    let made = time_of_row(cells);
    let is_the_making =
        |stamp: Stamp| made.is_some_and(|it| (it.day, it.since_midnight) == (stamp.day, stamp.since_midnight));
    let is_other = |cell: &&Named| {
        let stamp = Stamp::parse(&cell.value).or_else(|| Stamp::typed(&cell.value));
        stamp.is_some_and(|it| it.day != Day::Unstated && !is_the_making(it))
            && cell.value.contains(['-', '/', '.'])
            && !has_word(&cell.name, &LATER_WORDS)
    };
    let day = |cell: &Named| format!("{} {}", cell.name, cell.value.split([' ', 'T']).next().unwrap_or_default());
    Some(Vec::from_iter(cells.iter().filter(is_other).map(day)).join(", ")).filter(|days| !days.is_empty())
}

fn dated(cell: &Named) -> Option<Stamp> {
    let text = &cell.value;
    Stamp::parse(text).or_else(|| Stamp::typed(text)).or_else(|| serial(text)).or_else(|| odata(text))
}

/// `/Date(1770028797160+0000)/`
fn odata(text: &str) -> Option<Stamp> {
    Stamp::parse(text.split_once("Date(")?.1.split(['+', ')']).next()?)
}

/// A spreadsheet's days since the end of 1899, for the years 2000 to 2099.
fn serial(text: &str) -> Option<Stamp> {
    let days = text.replace(',', ".").parse::<f64>().ok().filter(|days| (36_526.0..73_051.0).contains(days))?;
    let made = Moment::midnight(1899, 12, 30)? + Span::seconds((days * 86_400.0).round() as i64);
    let precision = if days.fract() == 0.0 { Span::DAY } else { Span::seconds(1) };
    Some(Stamp { offset: None, ..Stamp::utc(made, precision) })
}

/// The cell that says what kind of record it is.
pub fn kind<'c>(cells: &'c [Named], vocabulary: &Vocabulary) -> Option<&'c Named> {
    cells.iter().find(|cell| {
        let mut name = words(&cell.name);
        name.pop().is_some_and(|last| is_one_of(&last, &["type", "kind", "object"]))
            && name.iter().all(|word| word == "record" || vocabulary.is_record(word))
    })
}

/// The record that some words name: `refund` for "Payment Refund", and `deposit` for "Deposit to account".
pub fn noun(text: &str, vocabulary: &Vocabulary) -> Option<String> {
    let head = each_word(text).take_while(|word| !is_one_of(word, &["to", "for", "from", "of", "on"]));
    head.filter(|word| vocabulary.is_record(word)).last().map(String::from)
}

/// It takes money out: its sum is negative, or a cell says so.
pub fn is_debit(cells: &[Named]) -> bool {
    let sum =
        cells.iter().find(|cell| money::names_a_sum(&cell.name)).and_then(|cell| money::Money::parse(&cell.value));
    sum.is_some_and(|sum| sum.value.is_sign_negative())
        || cells.iter().any(|cell| is_one_of(&cell.value, &["debit", "dr"]))
}

/// The reference, the key and the likely receipts. `subject` is the word for the kind of record.
pub fn by_name(cells: &[Named], subject: &str, vocabulary: &Vocabulary) -> Facts {
    let mut facts = Facts::default();
    let fields = cells
        .iter()
        .filter(|cell| !is_time(&cell.name) || cell.is_a_flag())
        .map(|it| (it.name.clone(), Some(it.value.clone())));
    record::add_fields(&mut facts, fields.collect(), vocabulary);
    receipt::lift(&mut facts, subject, vocabulary);
    // In a history of changes, this column says which record each row is about.
    facts
        .receipts
        .extend(facts.arguments.extract_if(.., |it| is_one_of(&it.name, &["record"]) && looks_like_id(&it.value)));
    facts
}
