//! Fields or prose go in; the HTTP request and the status that they name come out.

use percent_encoding::percent_decode_str;

use super::token::METHODS;
use crate::base::text::{each_word, is_one_of, plain_name};
use crate::model::event::{Named, Request};
use crate::parse::syntax::line::{Field, Line};
use crate::parse::syntax::quantity;
use crate::parse::syntax::token::{is_common_status, is_url, status_code, trimmed};
use crate::parse::syntax::value::scalar;
use crate::parse::vocabulary::{NamePart, Role, Vocabulary};

const ANSWER_LABELS: [&str; 7] = ["response", "resp", "rx", "antwort", "réponse", "respuesta", "resposta"];

#[derive(Clone, Debug)]
pub struct Exchange {
    pub request: Request,
    pub query: Vec<Named>,
    /// It carries MCP, fetches a token or calls a model, so it is not the supplier's.
    pub incidental: bool,
    pub carries_mcp: bool,
}

pub fn in_fields(line: &Line, vocabulary: &Vocabulary) -> Option<Exchange> {
    let urls = || line.texts(Role::Url).chain(line.texts(Role::Payload)).chain(line.texts(Role::Arguments));
    if let Some(whole) = urls()
        .chain(line.texts(Role::MaybeTool))
        .chain(line.logger.contains(" /").then(|| line.logger.clone()))
        .find_map(|text| with_method(&text, vocabulary))
    {
        return Some(whole);
    }
    // Whatever its name, a field that holds POST is the method, and one beside it that holds a path is the URL.
    let unnamed = || {
        line.fields
            .iter()
            .filter(|field| matches!(field.role, None | Some(Role::MaybeTool)))
            .filter_map(|field| scalar(&field.value))
    };
    let method = line
        .texts(Role::Method)
        .find_map(|text| method(&text.to_ascii_uppercase()))
        .or_else(|| unnamed().find_map(|text| method(&text)));
    let url = line
        .texts(Role::Url)
        .filter(|url| url.contains('/'))
        .max_by_key(|url| (is_url(url), url.len()))
        .or_else(|| method.and(unnamed().find(|text| is_url(text))));
    let url = url.or_else(|| {
        method.and_then(|_| line.prose.split(' ').map(trimmed).find(|word| is_url(word)).map(str::to_owned))
    });
    (method.is_some() || url.is_some()).then(|| exchange(method, &url.unwrap_or_default(), vocabulary))
}

/// `POST /v1/orders`, anywhere in the text.
pub fn with_method(text: &str, vocabulary: &Vocabulary) -> Option<Exchange> {
    if !text.contains('/') {
        return None;
    }
    let tokens: Vec<&str> = text
        .split([' ', '\n', '\t', '|', '('])
        .map(trimmed)
        .filter(|word| !matches!(*word, "" | "->" | "→" | "to" | "request" | "Request" | "for" | "on"))
        .collect();
    tokens.windows(2).enumerate().find_map(|(at, pair)| {
        let method = method(&pair[0].to_ascii_uppercase())?;
        let is_hostless = pair[0] == method && pair[1].contains('/') && !pair[1].starts_with("HTTP");
        // urllib3 puts the origin before the method.
        let is_origin = |word: &&&str| word.split_once("://").is_some_and(|(_, host)| !host.contains('/'));
        let origin = tokens[..at].last().filter(is_origin).filter(|_| pair[1].starts_with('/'));
        let origin = origin.map_or("", |origin| origin.trim_end_matches(":443"));
        (is_url(pair[1]) || is_hostless).then(|| exchange(Some(method), &format!("{origin}{}", pair[1]), vocabulary))
    })
}

/// The other words of a line that opens as an HTTP client's report of an answer: `<-- 201 Created`, `Got response`.
pub fn after_answer_opening(prose: &str) -> Option<impl Iterator<Item = &str>> {
    let is_arrow =
        |word: &str| word == "←" || (word.starts_with('<') && word.bytes().all(|mark| b"<-".contains(&mark)));
    let is_lead = |word: &&str| {
        let is_a_mark = !word.contains(char::is_alphanumeric) && !word.contains(['<', '>', '→', '←']);
        let is_a_tag = word.starts_with('[') && word.ends_with(']');
        is_a_mark
            || is_a_tag
            || is_one_of(word, &["received", "got", "completed", "http", "outbound", "outgoing", "incoming"])
    };
    let words = prose.split_whitespace().skip_while(is_lead);
    let (opening, next) = (words.clone().next()?, words.clone().nth(1).unwrap_or_default());
    let is_labelled = is_arrow(opening)
        || opening.starts_with("HTTP/")
        || is_one_of(trimmed(opening).trim_start_matches('<'), &ANSWER_LABELS);
    let has_reason = is_common_status(opening) && next.starts_with(char::is_uppercase) && method(next).is_none();
    (is_labelled || has_reason)
        .then(|| words.skip(usize::from(is_labelled)).map(|word| trimmed(word.trim_end_matches('>'))))
}

/// The status that such a line goes on with.
pub fn answer_status(prose: &str) -> Option<u16> {
    let is_passed = |word: &str| {
        let is_label =
            word.starts_with("HTTP/") || is_one_of(word, &["http", "status", "code", "headers", "after", "-", ""]);
        is_label || (word.ends_with('s') && quantity::span(word).is_some())
    };
    status_code(after_answer_opening(prose)?.find(|word| !is_passed(word))?)
}

/// A URL with no method before it.
pub fn without_method(text: &str, vocabulary: &Vocabulary) -> Option<Exchange> {
    let words = || text.split_whitespace().map(|word| trimmed(word.strip_prefix("url=").unwrap_or(word)));
    // urllib3 gives the path alone.
    let labelled = || words().skip_while(|word| *word != "url").nth(1).filter(|word| is_url(word));
    let is_advice = |before: &str| is_one_of(before, &["see", "check", "visit", "type"]);
    let mut addresses = std::iter::once("").chain(words()).zip(words());
    let named = addresses.find(|(before, word)| word.starts_with("http") && is_url(word) && !is_advice(before));
    let url = named.map(|(_, url)| url).or_else(labelled)?;
    Some(exchange(None, url, vocabulary))
}

/// The request to the supplier that an error's text names.
pub fn named_in(error: &str, vocabulary: &Vocabulary) -> Option<Request> {
    let exchange = with_method(error, vocabulary).or_else(|| without_method(error, vocabulary))?;
    (!exchange.incidental).then_some(exchange.request)
}

fn method(word: &str) -> Option<&'static str> {
    METHODS.into_iter().find(|method| *method == word)
}

fn exchange(method: Option<&str>, url: &str, vocabulary: &Vocabulary) -> Exchange {
    // A language may print it as an object: `URL('https://vans.example/bookings')`.
    let url = url.split_once("('").map_or(url, |(_, inside)| inside).trim_end_matches("')");
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    // What follows a `#` is never sent.
    let query = query.split('#').next().unwrap_or_default();
    let address = address.split_once("://").map_or(address, |(_, address)| address);
    let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let query: Vec<Named> = (query.split('&').filter_map(|pair| pair.split_once('=')))
        .map(|(name, value)| Named { name: decoded(name), value: decoded(value) })
        .collect();
    let last = path.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    let last: String = plain_name(last).collect();
    let has_segment = |names: &[&str]| path.split(['/', '-', '_']).any(|segment| names.contains(&segment));
    let carries_mcp = last == "sse"
        || has_segment(&["mcp"])
        || (last.starts_with("message") && query.iter().any(|field| plain_name(&field.name).eq("sessionid".chars())));
    let incidental = carries_mcp
        || vocabulary.is(&last, NamePart::OtherPath)
        || has_segment(&[".well", "oauth", "oauth2"])
        || host.split(['.', '-', ':']).any(|label| vocabulary.is(label, NamePart::OtherHost));
    // gRPC names a service and a method. Like JSON-RPC and GraphQL, it fails under a 200.
    // PostgREST's `/rpc/create_order` does not.
    let is_rpc = last == "rpc"
        || path.split(['/', '.']).any(|part| is_one_of(part, &["jsonrpc", "xmlrpc", "graphql", "gql"]))
        || path.trim_start_matches('/').split_once('/').is_some_and(|(service, call)| {
            service.contains('.') && call.starts_with(char::is_uppercase) && !call.contains('/')
        });
    let writes = method.map(|method| {
        METHODS[3..].contains(&method) && !(method == "POST" && vocabulary.is(&last, NamePart::SearchPath))
    });
    Exchange {
        request: Request {
            method: method.map(str::to_owned),
            host: host.to_owned(),
            path: path.to_owned(),
            writes,
            is_rpc,
        },
        query,
        incidental,
        carries_mcp,
    }
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().replace('+', " ")
}

pub fn status_in_fields(line: &Line) -> Option<u16> {
    let is_named_status = |field: &&Field| {
        field.role.is_none()
            && each_word(&field.name).last().is_some_and(|last| last == "status" || last == "http" || last == "sc")
    };
    let fields = line.all(Role::Status).chain(line.fields.iter().filter(is_named_status));
    let last_upstream =
        line.text(Role::UpstreamStatus).and_then(|tries| Some(tries.rsplit([',', ':']).next()?.trim().to_owned()));
    let upstream = last_upstream.and_then(|text| status_code(&text));
    let own = fields.filter_map(|field| scalar(&field.value)).find_map(|text| status_code(&text));
    // A proxy's error page, found or missing, takes the place of the supplier's 5xx.
    upstream.filter(|&code| code >= 500 && own.is_some_and(|own| own < 499)).or(own).or(upstream)
}

/// Every three-digit number that its neighbours mark as a status.
pub fn statuses(text: &str) -> Vec<u16> {
    if !text.contains(|letter: char| letter.is_ascii_digit()) {
        return vec![];
    }
    let text = text.replace("=>", "->");
    let stands_alone = |word: &str| {
        is_common_status(word)
            && [format!("({word})"), format!("[{word}]"), format!(": {word},")].iter().any(|form| text.contains(form))
            || is_common_status(word) && text.starts_with(&format!("{word},"))
    };
    let tokens: Vec<&str> = text
        .split_whitespace()
        .map(|word| if is_url(trimmed(word)) { "/" } else { word })
        .flat_map(|word| word.split(['(', '[', '=', ',']))
        .map(trimmed)
        // An arrow or a sign may stand between an address and its status.
        .filter(|word| {
            !matches!(*word, "" | "-") && (word.contains(char::is_alphanumeric) || word.is_ascii() || *word == "→")
        })
        .collect();
    let is_status = |at: usize| {
        let word = tokens[at].strip_prefix("HTTP_").or_else(|| tokens[at].strip_prefix("http_")).unwrap_or(tokens[at]);
        let code = status_code(word)?;
        let before = at.checked_sub(1).map_or("", |at| tokens[at]);
        let after = tokens.get(at + 1).copied().unwrap_or_default();
        let announced = before.starts_with("HTTP")
            || is_url(before)
            || word != tokens[at]
            || each_word(before).last().is_some_and(|word| BEFORE_STATUS.contains(&&*word));
        let explained = each_word(after).next().is_some_and(|word| AFTER_STATUS.contains(&&*word));
        let counts = (after.starts_with(char::is_alphabetic) && quantity::span(&format!("{code}{after}")).is_some())
            || COUNTED.contains(&after);
        (explained || stands_alone(word) || (announced && !counts) || (tokens.len() == 1 && code >= 400))
            .then_some(code)
    };
    (0..tokens.len()).filter_map(is_status).collect()
}

#[rustfmt::skip]
const BEFORE_STATUS: [&str; 29] = [
    "says", "answers", "returns", "back",
    "http", "status", "code", "responded", "response", "returned", "answered", "replied", "got", "received", "with", "error", "failed",
    "exception", "said", "gave", "upstream", "supplier", "rejected", "limited", "completed", "ok", "->", "<-", "refused",
];
#[rustfmt::skip]
const AFTER_STATUS: [&str; 28] = [
    "ok", "created", "accepted", "no", "see", "bad", "unauthorized", "payment", "forbidden", "not", "method", "conflict", "gone", "precondition",
    "payload", "unsupported", "unprocessable", "too", "internal", "service", "gateway", "client", "server", "status", "validation", "rate",
    "request", "from",
];
const COUNTED: [&str; 9] = ["bytes", "rows", "items", "results", "records", "chars", "tools", "tokens", "matches"];
