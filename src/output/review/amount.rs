//! Finds the money in a call's arguments.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use rust_decimal::Decimal;

/// Words that mark an argument as the call's whole amount, the surest first.
const AMOUNT_WORDS: [&str; 6] = ["total", "amount", "amt", "value", "cost", "price"];
/// Words that make it only a part, a bound, or no money at all.
const OTHER_WORDS: [&str; 15] = [
    "unit", "per", "each", "tax", "fee", "discount", "max", "min", "limit", "id", "count", "items", "quantity", "qty",
    "weight",
];
const CURRENCY_WORDS: [&str; 3] = ["currency", "ccy", "cur"];

/// `12.50`, `$1,200.50`, `40 EUR`. A lone comma could be a decimal mark, so `1,200` is not read.
static MONEY: LazyLock<Regex> = LazyLock::new(|| {
    let currency = r"[A-Za-z]{3}|[A-Z]{0,2}\p{Sc}";
    let number = r"[0-9]+(?:\.[0-9]+)?|[0-9]{1,3}(?:(?:,[0-9]{3})+\.[0-9]+|(?:,[0-9]{3}){2,})";
    Regex::new(&format!(r"^(?<before>{currency})? ?(?<number>{number}) ?(?<after>{currency})?$"))
        .expect("the pattern is valid")
});

pub struct Amount {
    pub value: Decimal,
    /// The argument that holds it.
    pub field: String,
    pub currency: Option<String>,
}

impl Amount {
    pub fn in_arguments(arguments: &IndexMap<String, String>) -> Option<Self> {
        let ranked = arguments.iter().filter_map(|(field, value)| Some((rank(field, arguments)?, field, value)));
        let (_, field, value) = ranked.min_by_key(|(rank, ..)| *rank)?;
        let money = MONEY.captures(value.trim())?;
        let attached = money.name("before").or(money.name("after")).map(|currency| currency.as_str());
        let currency = attached.or_else(|| currency_beside(field, arguments)).map(str::to_uppercase);
        let value = Decimal::from_str_exact(&money["number"].replace(',', "")).ok()?;
        Some(Self { value, field: field.clone(), currency })
    }
}

/// `1,200.50`
pub fn grouped(value: Decimal) -> String {
    let mut digits = value.to_string();
    let whole = digits.find('.').unwrap_or(digits.len());
    for at in (1..whole).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}

fn rank(field: &str, arguments: &IndexMap<String, String>) -> Option<(usize, usize)> {
    let has_any = |name: &str, wanted: &[&str]| words(name).iter().any(|word| wanted.contains(&word.as_str()));
    let in_a_list = field.contains('[') || field.split('.').any(|part| part.parse::<usize>().is_ok());
    if in_a_list || has_any(field, &OTHER_WORDS) || is_currency(field) {
        return None;
    }
    let surety = AMOUNT_WORDS.iter().position(|word| has_any(field, &[word]))?;
    let beside = |wanted: &[&str]| arguments.keys().any(|name| has_any(name, wanted));
    let doubtful = match AMOUNT_WORDS[surety] {
        // Beside a quantity, it may be the price of one.
        "price" | "cost" => beside(&["quantity", "qty", "count"]),
        // A setting has a value too.
        "value" => !beside(&CURRENCY_WORDS) && !beside(&["quantity", "qty", "sku"]) && words(field).len() == 1,
        _ => false,
    };
    (!doubtful).then(|| (surety, field.matches('.').count()))
}

/// The currency argument whose name is nearest the amount's. Of two that fit equally, neither is taken.
fn currency_beside<'a>(field: &str, arguments: &'a IndexMap<String, String>) -> Option<&'a str> {
    let amount_words = words(field);
    let distance = |name: &str| {
        let (shared, other): (Vec<_>, Vec<_>) = words(name).into_iter().partition(|word| amount_words.contains(word));
        (std::cmp::Reverse(shared.len()), other.len())
    };
    let mut candidates: Vec<_> =
        arguments.iter().filter(|(name, _)| is_currency(name)).map(|(name, value)| (distance(name), value)).collect();
    candidates.sort();
    match candidates[..] {
        [(near, one), (far, another), ..] if near == far && one != another => None,
        [(_, currency), ..] => Some(currency),
        [] => None,
    }
}

fn is_currency(field: &str) -> bool {
    words(field).iter().any(|word| CURRENCY_WORDS.contains(&word.as_str()))
}

/// `order.totalAmount` gives `order`, `total`, `amount`.
fn words(name: &str) -> Vec<String> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Z]?[a-z]+|[A-Z]+").expect("the pattern is valid"));
    WORD.find_iter(name).map(|word| word.as_str().to_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(arguments: &str) -> Option<String> {
        let pairs = arguments.split(';').filter_map(|pair| pair.split_once('='));
        let amount = Amount::in_arguments(&pairs.map(|(name, value)| (name.into(), value.into())).collect())?;
        Some(format!("{} {} {}", amount.field, grouped(amount.value), amount.currency.as_deref().unwrap_or("?")))
    }

    #[test]
    fn finds_the_whole_amount_and_its_currency() {
        for (arguments, expected) in [
            ("amount=1200.50;currency=eur", "amount 1,200.50 EUR"),
            ("amount=$1,200.50", "amount 1,200.50 $"),
            ("unit_price=4;qty=30;totalPrice=120 GBP", "totalPrice 120 GBP"),
            ("amount.value=999;amount.currency=JPY", "amount.value 999 JPY"),
            ("target_currency=INR;source_amount=1000000;source_currency=USD", "source_amount 1,000,000 USD"),
            ("amount=5;from_currency=USD;to_currency=INR", "amount 5 ?"),
        ] {
            assert_eq!(found(arguments).as_deref(), Some(expected), "{arguments}");
        }
    }

    #[test]
    fn reads_no_amount_where_it_could_be_wrong() {
        for arguments in
            ["price=4;quantity=30", "key=retries;value=5", "amount=1,200", "lines.0.amount=9", "total=n/a;amount=3"]
        {
            assert_eq!(found(arguments), None, "{arguments}");
        }
    }
}
