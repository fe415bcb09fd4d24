//! Text goes in; the credentials that their shape or their place gives away come out.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::value::{is_random, mixes_letters_and_digits, pattern, place};
use crate::base::secrets::is_secret_name;
use crate::base::text::is_one_of;

/// Where a pattern has a group, the group is the secret.
static SHAPED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?x)
        ://([^\x00-\x20/?"']+)@
      | ://[A-Za-z0-9_.%-]*:([0-9]*[^\x00-\x20"'/0-9][^\x00-\x20"']*)@[A-Za-z0-9]    # a password with a slash
      | [A-Za-z0-9]:([^\x00-\x20"'/@]+)@(?:tcp\(|[A-Za-z0-9.-]+:[0-9]{2})            # with no scheme
      | (?-u:\b)[Bb](?:earer|EARER)(?:\x20+|%20)([A-Za-z0-9_.~+/=|:%-]{6,})
      | (?-u:\b)Basic\x20([A-Za-z0-9+/]{8,}=*)
      | [\x20"'](?:-u|-U|--user|--proxy-user)[\x20=,'"\\]*[A-Za-z0-9_.@-]+:([^\x00-\x20"'\\]+)
      | \x20-u\x20['"]?([^\x00-\x20"':]+):(?:[\x20'"]|$)                             # a key in the user's place
      | (?-u:\b)(?:mysql[a-z]*|mariadb|mongo[a-z]*|sshpass|login|htpasswd)(?-u:\b)[^\n|;&]*?[\x20"']-p[\x20,'"\\]*([^\x00-\x20"'\\]+)
      | (?:redis-cli[^\n|;&]*?\x20-a|sqlcmd[^\n|;&]*?\x20-P|(?-u:\b)(?:un)?zip\x20(?:[^\n|;&]*?\x20)?-P|ldap[a-z]+[^\n|;&]*?\x20-w)[\x20'"\\]*([^\x00-\x20"'\\]+)
      | echo\x20(?:-n\x20)?['"\\]*([^\x00-\x20"'\\]+)['"\\]*\x20*\|[^\n|;]*(?:-stdin|sudo\x20-S|--with-token|passwd)
      | (?i-u:identified\x20by|ConvertTo-SecureString)\x20\\*['"]([^'"\\]+)
      | :(?:5432|\*):[A-Za-z0-9_*-]+:[A-Za-z0-9_-]+:([^\x00-\x20"'\\]+)              # a line of .pgpass
      | kty\\*":[^}]*?"[kd]\\*":\x20?\\*"([A-Za-z0-9_-]{16,})                        # a JSON web key
      | snmp-server\x20community\x20([^\x00-\x20"'\\]+)
      | jdbc:oracle:[a-z]+:[A-Za-z0-9_]+/([^\x00-\x20"'@]+)@
      | \$(?:[156y]|2[aby]|argon2id?)\$[A-Za-z0-9./$=,+]{20,}                        # a password's hash
      | -----BEGIN[A-Z\x20]*PRIVATE\x20KEY[A-Z\x20]*-----([^-]+)
      | [0-9]{6,}:[A-Za-z0-9_-]{30,}
      | (?-u:\b)(?:
            (?: [sr]k_(?:live|test)_ | sk- | whsec_ | gh[pousr]_ | github_pat_ | glpat- | xox[a-z]- | xapp-
              | shp(?:at|ss|ca)_ | AIza | hvs\. | sq0[a-z]{3}- | do[por]_v1_ | glsa_ | pypi-Ag | gsk_ | xai- | AGE-SECRET-KEY-
              | [a-z]+_[A-Za-z0-9]+_secret_)
                [A-Za-z0-9_-]{10,}
          | (?:npm|hf)_[A-Za-z0-9]{30,}
          | (?:eyJ[A-Za-z0-9_-]{6,} | SG\.[A-Za-z0-9_-]{16,} | ya29) \.[A-Za-z0-9_.-]{8,}
          | A[KS]IA[A-Z0-9]{16}
        )"#,
    )
});

/// A URL from its host on, or a path that is plainly a request's.
static URL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:://|(?:GET|POST|PUT|PATCH|DELETE)\x20/|(?:path|ur[li]|route|endpoint)["\\]*[=:][\x20"\\]*/)[^\x00-\x20"'<>]+"#,
    )
});

static CARD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u)\b[2-6]\d{3}(?:\d{9,15}|[ -]\d{6}[ -]\d{4,5}|(?: \d{4}){3}|(?:-\d{4}){3})\b"));

/// What can be nothing but a credential.
pub fn certain(text: &str) -> Vec<Range<usize>> {
    // "Bearer authentication"
    let is_prose = |word| is_one_of(word, &["authentication", "authorization", "credentials", "scheme", "tokens"]);
    let secrets = SHAPED.captures_iter(text).filter_map(|groups| groups.iter().flatten().last());
    secrets.filter(|secret| !is_prose(secret.as_str())).map(|secret| secret.range()).collect()
}

/// Card numbers, chosen passwords and tokens in URLs, any of which could also be a reference or a receipt.
pub fn likely(text: &str) -> Vec<Range<usize>> {
    let cards = CARD.find_iter(text).filter(|found| passes_luhn(found.as_str())).map(|found| found.range());
    let tokens = URL.find_iter(text).flat_map(|url| tokens_in(url.as_str())).map(|token| place(text, token));
    cards.chain(tokens).chain(chosen_passwords(text)).collect()
}

/// Words with both cases, a sign and a last digit, as rules for passwords ask. Only that shape gives away one that is
/// passed by position.
fn chosen_passwords(text: &str) -> impl Iterator<Item = Range<usize>> {
    const SIGNS: [char; 4] = ['!', '#', '^', '*'];
    let is_password = |word: &&str| {
        let Some((start, end)) = word.split_once(SIGNS) else { return false };
        // `Order#4471`, and a spreadsheet's `Orders!A12`
        let is_a_place =
            !end.contains(char::is_lowercase) && (word.contains('#') || end.starts_with(char::is_alphabetic));
        (word.len() >= 8 && word.ends_with(|last: char| last.is_ascii_digit()) && !is_a_place)
            && (start.contains(char::is_lowercase) && word.contains(char::is_uppercase))
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || SIGNS.contains(&letter))
    };
    let searched = if text.contains(SIGNS) { text } else { &text[..0] };
    let words = searched.split(|letter: char| letter.is_whitespace() || "\"'\\,()=".contains(letter));
    words.filter(is_password).map(|word| place(text, word))
}

fn tokens_in(url: &str) -> Vec<&str> {
    let (path, query) = url.split_once(['?', '#']).unwrap_or((url, ""));
    let (mut tokens, mut is_hook, mut previous) = (Vec::new(), false, "");
    for part in path.split('/').map(|part| part.trim_end_matches(['\\', ',', '.', ')'])).filter(|it| !it.is_empty()) {
        // Whoever knows a webhook's address can post to it.
        let is_named = is_hook || is_secret_name(previous) || is_one_of(previous, &["key", "keys"]);
        let is_host = previous == ":";
        if !is_host && ((is_named && (mixes_letters_and_digits(part) || part.len() >= 24)) || is_random(part)) {
            tokens.push(part);
        }
        (is_hook, previous) = (is_hook || part.to_ascii_lowercase().contains("hook"), part);
    }
    let values = query.split(['&', '#']).map(|pair| pair.split_once('=').unwrap_or(("", pair)));
    let values = values.filter(|(name, value)| !name.to_ascii_lowercase().ends_with("_id") && is_random(value));
    tokens.extend(values.map(|(_, value)| value.trim_end_matches(['\\', ',', '.', ')'])));
    tokens
}

fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().rev().filter_map(|c| c.to_digit(10));
    let sum: u32 = digits.zip([1, 2].iter().cycle()).map(|(digit, by)| digit * by / 10 + digit * by % 10).sum();
    sum.is_multiple_of(10)
}
