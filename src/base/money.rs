//! Sums of money as programs and people write them: text in, an exact number and its currency out.

use std::sync::LazyLock;

use regex::Regex;
use rust_decimal::Decimal;

use super::text::each_word;

/// `12.50`, `-$1,200.50`, `1.200,50 €`, `CHF 1'200.50`, `(40.00)`.
static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    let currency = r"[A-Za-z]{3}|[A-Z]{0,2}\p{Sc}|kr\.?|zł|Kč";
    let digits = r"[0-9](?:[0-9.,'’\s]*[0-9])?";
    let pattern =
        format!(r"^[-−+(]?\s?(?<before>{currency})?\s?[-−(]?(?<digits>{digits})\)?\s?(?<after>{currency})?[-)]?$");
    Regex::new(&pattern).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Money {
    /// With as many decimals as were written.
    pub value: Decimal,
    /// The code in capitals, or the sign, if one stands beside the number.
    pub currency: Option<String>,
}

impl Money {
    /// `None` if it is no sum, or if it is `1,200`, whose comma may be a decimal mark. `1.200` has three decimals.
    pub fn parse(text: &str) -> Option<Self> {
        let mut readings = Self::readings(text);
        (readings.len() == 1 || text.contains('.')).then(|| readings.drain(..).next())?
    }

    /// Whether two texts can be one sum, as a call and the supplier's record give it. A ledger shows a payment as
    /// negative, and an API may count in cents where its export does not. `None` unless both are sums.
    pub fn may_be_same(one: &str, other: &str) -> Option<bool> {
        let (ones, others) = (Self::readings(one), Self::readings(other));
        let in_minor_units = |minor: &Self, major: &Self| {
            let usual = if major.value.scale() == 3 { 3 } else { 2 };
            minor.value.scale() == 0 && major.value.scale() > 0 && minor.shift(major) == Some(usual)
        };
        let agree = |one: &Self, other: &Self| {
            one.shift(other) == Some(0) || in_minor_units(one, other) || in_minor_units(other, one)
        };
        let is_same = ones.iter().any(|one| others.iter().any(|other| agree(one, other)));
        (!ones.is_empty() && !others.is_empty()).then_some(is_same)
    }

    /// Whether two texts spell one sum, in one unit and with one sign.
    pub fn are_equal(one: &str, other: &str) -> bool {
        let others = Self::readings(other);
        let is_equal = |one: &Self, other: &Self| {
            one.value == other.value
                && one.currency.as_ref().zip(other.currency.as_ref()).is_none_or(|(one, other)| one == other)
        };
        Self::readings(one).iter().any(|one| others.iter().any(|other| is_equal(one, other)))
    }

    /// The powers of ten that could turn `other` into `one`, nearest first: 2 if `one` is in cents.
    pub fn shifts(one: &str, other: &str) -> Vec<i8> {
        let (ones, others) = (Self::readings(one), Self::readings(other));
        let mut shifts: Vec<i8> = ones.iter().flat_map(|one| others.iter().filter_map(|it| one.shift(it))).collect();
        shifts.sort_by_key(|shift| shift.abs());
        shifts
    }

    fn shift(&self, other: &Self) -> Option<i8> {
        let code = |money: &Self| money.currency.clone().filter(|it| it.bytes().all(|byte| byte.is_ascii_uppercase()));
        let is_one_currency = code(self).zip(code(other)).is_none_or(|(one, other)| one == other);
        let fits = |&shift: &i8| {
            let (large, small) = if shift < 0 { (other, self) } else { (self, other) };
            small.value.abs().checked_mul(10_u32.pow(shift.unsigned_abs().into()).into()) == Some(large.value.abs())
        };
        [0, 2, -2, 3, -3].into_iter().find(fits).filter(|_| is_one_currency)
    }

    /// With a decimal point, then with a decimal comma, where each fits.
    fn readings(text: &str) -> Vec<Self> {
        let Some(parts) = WRITTEN.captures(text.trim()) else { return vec![] };
        let currency = parts.name("before").or(parts.name("after")).map(|it| it.as_str().to_uppercase());
        let is_negative = text.contains(['-', '−', '(']);
        let values = ['.', ','].into_iter().filter_map(|mark| number(&parts["digits"], mark));
        let mut readings: Vec<Self> = values
            .map(|value| Self { value: if is_negative { -value } else { value }, currency: currency.clone() })
            .collect();
        readings.dedup();
        readings
    }
}

/// Whether a field of this name holds money that a write moves.
pub fn names_a_sum(name: &str) -> bool {
    let has = |list: &[&str]| each_word(name).any(|word| list.contains(&&*word));
    has(&["amount", "amt", "total", "gross", "price", "cost", "sum", "value"]) && !has(&["currency", "id", "count"])
}

/// `amount` and `amount_in_cents`.
pub fn differ_in_unit_only(one: &str, other: &str) -> bool {
    let is_unit = |word: &str| ["in", "cents", "pence", "minor", "unit", "units"].contains(&word);
    let without_unit = |name| each_word(name).filter(|word| !is_unit(word));
    !each_word(one).eq(each_word(other)) && without_unit(one).eq(without_unit(other))
}

/// `None` unless the digits before `mark` are grouped in threes, or in twos and a last three as in India.
fn number(digits: &str, mark: char) -> Option<Decimal> {
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let groups: Vec<&str> = whole.split(|letter: char| !letter.is_ascii_digit()).collect();
    let is_grouped = match groups[..] {
        [first, ref middle @ .., last] => {
            first.len() <= 3
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|it| matches!(it.len(), 2 | 3))
        }
        _ => true,
    };
    let plain = format!("{}.{fraction}", groups.concat());
    is_grouped.then(|| Decimal::from_str_exact(plain.trim_end_matches('.')).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_sum_agrees() {
        for text in ["2350.50", "2350,50", "€2,350.50", "2.350,50 €", "2\u{a0}350,50 EUR", "CHF 2'350.50", "+2350.50"]
        {
            assert_eq!(Money::parse(text).map(|money| money.value.to_string()).as_deref(), Some("2350.50"), "{text}");
        }
        for text in ["-35.00", "-$35.00", "$-35.00", "($35.00)", "35,00-"] {
            assert_eq!(Money::parse(text).map(|money| money.value.to_string()).as_deref(), Some("-35.00"), "{text}");
        }
        assert_eq!(Money::parse("40 eur").and_then(|money| money.currency).as_deref(), Some("EUR"));
    }

    #[test]
    fn what_is_no_sum_or_could_be_two_is_not_read() {
        for text in ["1,200", "", "n/a", "10.0.0.1", "2026-05-12", "12.05.2026", "1,2,3"] {
            assert_eq!(Money::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_record_may_give_the_sum_in_other_units_or_as_a_debit() {
        for (call, record) in
            [("4200", "42.00"), ("42.5", "4250"), ("35", "-35.00"), ("1200", "1,200"), ("1200", "1.200")]
        {
            assert_eq!(Money::may_be_same(call, record), Some(true), "{call} {record}");
        }
        for (call, record) in [("4200", "420.00"), ("42.00", "4200.00"), ("42", "4200"), ("5 EUR", "5 USD")] {
            assert_eq!(Money::may_be_same(call, record), Some(false), "{call} {record}");
        }
    }
}
