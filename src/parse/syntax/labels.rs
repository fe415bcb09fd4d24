//! A token at the head of a line goes in; whether it only names a logger, a thread, a process or a host comes out.
//!
//! Such a name may hold any word, as `OrderCreatedListener` does, and says nothing of the call. An event's name looks
//! the same, and does. So the form decides where it can, and else whether the message after it speaks for itself.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::names::looks_like_id;
use super::severity::Severity;
use super::token::trimmed;
use super::tool_names::{self, Known};
use crate::base::text::each_word;
use crate::parse::vocabulary::{Role, Sense, Senses, Vocabulary};

/// A message shows what it is about within so many words.
const OPENING_WORDS: usize = 10;

/// Forms that only a logger's layout gives. The group is the name.
static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // A source file, after a process's id in klog: `812 orders.go:73]`
        r"(?:\d+ +)?([\w./-]+\.(?:go|py|rs|rb|js|ts|php|java|kt|cs|ex)):\d+[\]:]?(?: +>)?\s",
        // A Rust module, after the spans that it is in: `with_timeout: shop::tools:`
        r"(?:[a-z_:]+: )?([a-z]\w*(?:::[a-z_]\w*)+)[\]:]\s",
        // .NET's category and event: `Shop.Orders[201]`
        r"([A-Z]\w*(?:\.\w+)+)\[\d+\]",
        // Apple's program, process and thread: `Shop[812:40190]`
        r"([\w.-]*)\[\d+:[[:xdigit:]]+\]\s",
        // pino's program, process and host: `(shop/812 on web-1):`
        r"\(([\w.-]*?)/?\d+(?: on [\w.-]+)?\):",
        // A process in Spring and in Apache, a thread in Python, and a job in Rails
        r"()(?:\d+ --- |\[pid \d+(?::tid \d+)?\]|\[Thread-\d+ \(\w+\)\]|\[ActiveJob\] \[[\w:]+\])",
    ];
    Regex::new(&format!("(?-u)^(?:{})", forms.join("|"))).expect("the pattern is valid")
});

static TRAILING_LOGGER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u) (\[[a-z_]\w*(?:\.\w+)+\])(?: \w+=| *$)").expect("the pattern is valid"));

/// The name in such a form at the start of `text`, and the text after it.
pub fn origin<'t>(text: &'t str, vocabulary: &Vocabulary) -> Option<(&'t str, &'t str)> {
    let found = ORIGIN.is_match(text).then(|| ORIGIN.captures(text))??;
    let name = found.iter().skip(1).flatten().next()?.as_str();
    (!names_a_tool(name, vocabulary)).then(|| (name, &text[found.get_match().end()..]))
}

/// Where a logger's name stands in brackets between a message and its fields.
pub fn after_message(text: &str) -> Option<Range<usize>> {
    Some(TRAILING_LOGGER.captures(text)?.get(1)?.range())
}

fn names_a_tool(word: &str, vocabulary: &Vocabulary) -> bool {
    tool_names::in_prose(word, vocabulary, &Known::default()).is_some()
}

pub struct Token<'t> {
    pub text: &'t str,
    /// The rest of the line.
    pub after: &'t str,
    /// As far as the tokens before it say.
    pub level: Severity,
}

impl Token<'_> {
    pub fn is_label(&self, vocabulary: &Vocabulary) -> bool {
        let (token, word) = (self.text, trimmed(self.text).trim());
        if !word.contains(char::is_alphabetic) {
            let is_status = word.len() == 3 && word.parse::<u16>().is_ok() && !self.precedes_the_level();
            return word.chars().all(|letter| letter.is_ascii_digit() || "-.:#| ".contains(letter)) && !is_status;
        }
        // `module:function:21`
        if word.starts_with(['_', ':']) || token.starts_with(':') {
            return !names_a_tool(word, vocabulary) || word.ends_with(|letter: char| letter.is_ascii_digit());
        }
        let is_set_apart = token.ends_with(':') || token.starts_with('[') || self.precedes_a_dash();
        let is_dotted = word.contains(['.', ':']) && !word.contains('/');
        // A pool numbers its threads: `[nio-8080-exec-3]`, `(executor-thread-1)`.
        let is_thread = token.starts_with(['[', '('])
            && !word.contains(' ')
            && word.rsplit_once('-').is_some_and(|(pool, number)| pool.contains('-') && number.parse::<u16>().is_ok());
        if !(is_set_apart || is_dotted || is_thread) {
            return false;
        }
        let senses = vocabulary.senses(word.rsplit(['.', ':']).next().unwrap_or(word));
        let labels_a_value =
            token.ends_with(':') && vocabulary.role(word).is_some_and(|it| (Role::Tool..=Role::Payload).contains(&it));
        let is_a_named_id =
            token.starts_with('[') && looks_like_id(word) && vocabulary.senses(word).has(Sense::Neutral);
        let is_only_a_name = is_thread
            || word == "uvicorn.error"
            || !speaks(&senses)
            || self.names_a_class(word, &senses, vocabulary)
            || self.yields_to_the_message(word, &senses, vocabulary);
        is_only_a_name && !(labels_a_value || is_a_named_id || names_a_tool(word, vocabulary))
    }

    /// Logback has one dash or two.
    fn precedes_a_dash(&self) -> bool {
        ["- ", "-- "].iter().any(|dash| self.after.trim_start().starts_with(dash))
    }

    fn precedes_the_level(&self) -> bool {
        let next = self.after.split_whitespace().find(|next| next.contains(char::is_alphanumeric));
        let is_a_level = |next: &str| {
            next.contains(char::is_alphabetic) && trimmed(next) != "Error" && Severity::named(trimmed(next)).is_some()
        };
        let is_set_apart = self.text.starts_with('[') || self.precedes_a_dash();
        self.level == Severity::Unstated && is_set_apart && next.is_some_and(is_a_level)
    }

    fn names_a_class(&self, word: &str, senses: &Senses, vocabulary: &Vocabulary) -> bool {
        let (is_dotted, is_calm) = (word.contains('.'), senses.first_failure().is_none());
        // Spring sets its logger apart with a colon that stands alone.
        (is_dotted && ["Manager", "Session", "Transport", "Handler"].iter().any(|end| word.ends_with(end)))
            || (is_dotted && self.after.trim_start().starts_with(": ") && is_calm)
            || (is_dotted && self.text.ends_with(':') && ends_in_a_noun(word, vocabulary) && is_calm)
            || (self.precedes_a_dash() && ends_in_a_noun(word, vocabulary) && (is_dotted || is_calm))
    }

    /// It is a name of several words, and the message tells of a call or a request by itself. Where the name may be
    /// all that tells of trouble, something else must show it to be a logger's.
    fn yields_to_the_message(&self, word: &str, senses: &Senses, vocabulary: &Vocabulary) -> bool {
        let said = self.after.split(['{', '"', '\'']).next().unwrap_or_default();
        let opening = Vec::from_iter(said.split_whitespace().take(OPENING_WORDS));
        let speaks_for_itself = || {
            opening.iter().any(|word| matches!(*word, "POST" | "PUT" | "PATCH" | "DELETE" | "GET"))
                || vocabulary.senses(&opening.join(" ")).any(&[Sense::Call, Sense::Supplier])
        };
        let tells_of_trouble = senses.first_failure().is_some() || senses.has(Sense::Retrying);
        let is_an_exception = self.text.ends_with(':') && word.contains(char::is_uppercase);
        let is_a_logger = ends_in_a_noun(word, vocabulary)
            || self.precedes_the_level()
            || (self.level <= Severity::Info && !is_an_exception && !senses.has(Sense::Retrying));
        each_word(word).nth(1).is_some()
            && !word.contains(' ')
            && !vocabulary.senses(word).has(Sense::Call)
            && (is_a_logger || !tells_of_trouble)
            && speaks_for_itself()
    }
}

fn speaks(senses: &Senses) -> bool {
    use Sense::{Call, Created, Finished, Forwarded, Lookup, Received, Replayed, Retrying, Sent, Started, Succeeded};
    senses.first_failure().is_some()
        || senses.any(&[Started, Sent, Received, Finished, Succeeded, Created])
        || senses.any(&[Call, Retrying, Lookup, Replayed, Forwarded])
}

/// A class's name does, as `OkHttpClient`. An event's or an exception's ends in what it tells.
fn ends_in_a_noun(word: &str, vocabulary: &Vocabulary) -> bool {
    let name = word.rsplit('.').next().unwrap_or(word);
    let is_a_noun = |last: &str| last.ends_with("er") || vocabulary.senses(last).is_empty();
    name.starts_with(char::is_uppercase) && each_word(name).skip(1).last().is_some_and(|last| is_a_noun(&last))
}

#[cfg(test)]
mod tests {
    use crate::parse::syntax::line::Line;
    use crate::parse::vocabulary::tests::embedded;

    fn message(line: &str) -> String {
        Line::read(line, embedded()).prose.trim().to_owned()
    }

    #[test]
    fn the_names_and_numbers_of_a_layout_are_no_part_of_the_message() {
        for head in [
            "10:00:01.120 [main] INFO com.vans.BookingCreatedListener --",
            "10:00:01.120 INFO okhttp3.OkHttpClient -",
            "10:00:01.120 INFO 429 --- [nio-8080-exec-7] c.v.web.BadRequestAdvice :",
            "10:00:01,120 [202] INFO Vans.AcceptedHandler -",
            "10:00:01,120 WARN [org.van.TimeoutInterceptor] (executor-thread-1)",
            "10:00:01,120 - bookings.failed - ERROR -",
            "10:00:01,120 INFO [Thread-3 (on_success)] agent:",
            "INFO:app.error_reporter:",
            "I0504 10:00:01.120000 201 created.go:200]",
            "[10:00:01.120] INFO (vans/200 on ok-prod-1):",
            "[2026-05-04 10:00:01] paid.INFO:",
            "[2026-05-04T10:00:01Z INFO vans::error::timeout]",
            "2026-05-04T10:00:01Z WARN with_timeout: vans::http:",
            "info: Vans.Events.BookingCreated[201]",
            "[Mon May 04 10:00:01.120000 2026] [proxy:error] [pid 214:tid 260]",
        ] {
            assert_eq!(message(&format!("{head} POST /v1/bookings")), "POST /v1/bookings", "{head}");
        }
    }

    #[test]
    fn the_name_of_an_event_or_of_an_exception_is() {
        for line in [
            "booking.created: VAN-310",
            "httpx.ReadTimeout: POST /v1/bookings",
            "booking.failed: POST /v1/bookings",
            "[OK] POST /v1/bookings",
            "BookingCreated - VAN-310",
        ] {
            assert_eq!(message(&format!("10:00:01.120 WARN {line}")), line);
        }
    }
}
