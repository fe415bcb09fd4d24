//! A call's arguments go in; the money that it moves comes out, where that is beyond doubt.

use indexmap::IndexMap;
use rust_decimal::Decimal;

use crate::base::money::Money;
use crate::base::text::words;

/// Words that mark an argument as the call's whole amount, the surest first.
const AMOUNT_WORDS: [&str; 9] = ["total", "amount", "amt", "gross", "sum", "cents", "value", "cost", "price"];
/// Words that make it only a part, a bound, or no money at all.
const OTHER_WORDS: [&str; 15] = [
    "unit", "per", "each", "tax", "fee", "discount", "max", "min", "limit", "id", "count", "items", "quantity", "qty",
    "weight",
];
const CURRENCY_WORDS: [&str; 3] = ["currency", "ccy", "cur"];
/// Currencies with no minor unit, and those with a thousand to the major one.
const WHOLE_UNITS: &str = "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF";
const THOUSANDTHS: &str = "BHD IQD JOD KWD LYD OMR TND";

/// In major units if the argument's name says that it counts minor ones, and otherwise as written.
pub fn in_arguments(arguments: &IndexMap<String, String>) -> Option<Money> {
    let ranked = arguments.iter().filter_map(|(field, value)| Some((rank(field, arguments)?, field, value)));
    let (_, field, value) = ranked.min_by_key(|(rank, ..)| *rank)?;
    let Money { mut value, currency } = Money::parse(value)?;
    let is_code = |text: &&str| text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_alphabetic());
    // `$` is many currencies, so a code outranks a sign.
    let named = [currency.as_deref(), currency_beside(field, arguments), currency_in_name(field)];
    let currency = named.into_iter().flatten().find(is_code).map(str::to_uppercase).or_else(|| currency.clone());
    if has_any(field, &["cents", "minor", "pence"]) {
        let is_among = |codes: &str| codes.split(' ').any(|code| Some(code) == currency.as_deref());
        let decimals = if is_among(WHOLE_UNITS) { 0 } else { 2 + u32::from(is_among(THOUSANDTHS)) };
        value = Decimal::try_from_i128_with_scale(value.mantissa(), value.scale() + decimals).ok()?;
    }
    Some(Money { value, currency })
}

fn has_any(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_ref()))
}

/// `amount_eur`
fn currency_in_name(field: &str) -> Option<&'static str> {
    ["usd", "eur", "gbp", "chf", "jpy", "cad", "aud", "inr"].into_iter().find(|code| has_any(field, &[code]))
}

fn rank(field: &str, arguments: &IndexMap<String, String>) -> Option<(usize, usize)> {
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
    has_any(field, &CURRENCY_WORDS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(arguments: &str) -> Option<String> {
        let pairs = arguments.split(';').filter_map(|pair| pair.split_once('='));
        let money = in_arguments(&pairs.map(|(name, value)| (name.into(), value.into())).collect())?;
        Some(format!("{} {}", money.value, money.currency.as_deref().unwrap_or("?")))
    }

    #[test]
    fn finds_the_whole_amount_and_its_currency() {
        for (arguments, expected) in [
            ("amount=1200.50;currency=eur", "1200.50 EUR"),
            ("amount=$1,200.50", "1200.50 $"),
            ("amount=$5;currency=CAD", "5 CAD"),
            ("unit_price=4;qty=30;totalPrice=120 GBP", "120 GBP"),
            ("amount.value=999;amount.currency=JPY", "999 JPY"),
            ("target_currency=INR;source_amount=1000000;source_currency=USD", "1000000 USD"),
            ("amount=5;from_currency=USD;to_currency=INR", "5 ?"),
            ("amount_cents=4200;currency=usd", "42.00 USD"),
            ("amount_minor=4200;currency=JPY", "4200 JPY"),
            ("total_eur=9.90", "9.90 EUR"),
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
