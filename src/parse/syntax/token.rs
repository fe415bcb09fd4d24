//! A word of a line, as whitespace sets it apart.

pub const METHODS: [&str; 7] = ["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"];

/// A token without the punctuation around it.
pub fn trimmed(token: &str) -> &str {
    let is_quote = |letter| matches!(letter, '"' | '\'' | '`' | '‘' | '’' | '“' | '”' | '„' | '«' | '»' | '「' | '」');
    let is_bracket = |letter| matches!(letter, '(' | ')' | '[' | ']' | '{' | '}');
    let is_stop = |letter| matches!(letter, ',' | ';' | ':' | '.' | '!' | '|' | '*' | '\\');
    token.trim_matches(|letter| is_quote(letter) || is_bracket(letter) || is_stop(letter))
}

pub fn is_url(word: &str) -> bool {
    word.starts_with('/') || word.starts_with("http://") || word.starts_with("https://")
}

/// `504`, or `504 Gateway Timeout`.
pub fn status_code(text: &str) -> Option<u16> {
    let word = text.split([' ', '_']).next()?;
    word.parse().ok().filter(|code| word.len() == 3 && matches!(code, 100..=103 | 200..600))
}

pub fn is_common_status(text: &str) -> bool {
    matches!(
        status_code(text),
        Some(200..=202 | 204 | 400 | 401 | 403 | 404 | 408 | 409 | 422 | 429 | 499 | 500 | 502..=504)
    )
}

/// `pay-ok.vans.example:443`. An event's name, such as `order.failed`, does not end so.
pub fn is_host(word: &str) -> bool {
    let name = word.split_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(word, |(name, _)| name);
    let ending = name.rsplit_once('.').map(|(_, ending)| ending);
    ending.is_some_and(|it| ["com", "net", "org", "io", "dev", "example", "local"].contains(&it))
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b".-".contains(&byte))
}
