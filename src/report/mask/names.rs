//! Which names of fields, headers and parameters hold a credential.

/// Secret at the end of any name, whatever the case and separators.
const ENDINGS: &[&str] = &[
    "accesskey",
    "accountkey",
    "apikey",
    "appkey",
    "authheader",
    "authkey",
    "authorization",
    "bearer",
    "cardno",
    "cardnum",
    "cardnumber",
    "ccnumber",
    "cookie",
    "cookies",
    "credential",
    "credentials",
    "creditcard",
    "encryptionkey",
    "functionskey",
    "licensekey",
    "masterkey",
    "passcode",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "securitycode",
    "signature",
    "signingkey",
    "subscriptionkey",
    "token",
];

/// Secret only as a whole word: `db_pass` is, `bypass` is not.
const LAST_WORDS: &[&str] = &["auth", "cvc", "cvv", "cvv2", "jwt", "otp", "pan", "pass", "pin", "pw", "pwd", "sig"];

/// Tokens that grant nothing: keys, cursors and parser talk.
const HARMLESS: &[&str] = &["idem", "dedup", "page", "next", "cursor", "continuation", "progress", "unique"];

pub fn is_secret_name(name: &str) -> bool {
    let plain: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    if plain.ends_with("token") && HARMLESS.iter().any(|word| plain.contains(word)) {
        return false;
    }
    let last_word = last_word(name);
    let ends_in = |ending: &&str| plain.bytes().rev().take(ending.len()).eq(ending.bytes().rev());
    ENDINGS.iter().any(ends_in) || LAST_WORDS.iter().any(|word| word.eq_ignore_ascii_case(last_word))
}

fn last_word(name: &str) -> &str {
    let last = name.rsplit(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or(name);
    let hump =
        last.as_bytes().windows(2).rposition(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    &last[hump.map_or(0, |at| at + 1)..]
}
