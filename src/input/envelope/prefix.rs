//! A line goes in, and comes out without what grep, compose, kubectl, a container runtime, syslog or logcli put before
//! it.

use std::collections::HashSet;

use super::document;
use super::fragments::Fragment;
use crate::base::time::{Day, Stamp};
use crate::input::inspect;
use crate::input::line::StreamLine;

/// One prefix, and what it says about the text after it.
#[derive(Default)]
struct Prefix<'a> {
    rest: &'a str,
    stream: String,
    time: Option<Stamp>,
    fragment: Option<Fragment>,
    is_syslog: bool,
}

pub enum Stripped {
    Prefix,
    Fragment(Fragment),
}

/// Some prefixes are beyond doubt only on some lines, so what those showed is kept for the others.
#[derive(Default)]
pub struct Prefixes {
    names: HashSet<String>,
    numbered: bool,
    /// The depth of envelopes and the length of a timestamp that stands before every line.
    stamped: Option<(u8, usize)>,
    /// The last syslog prefix: `journalctl` indents the further lines of a message by its width.
    hanging: Option<(usize, String, Option<Stamp>)>,
}

impl Prefixes {
    /// Removes the outermost prefix, if there is one. `layer` counts those already removed.
    pub fn strip(&mut self, line: &mut StreamLine, layer: usize) -> Option<Stripped> {
        let text = line.text.as_str();
        if text.starts_with('{') {
            return None;
        }
        let prefix = if text.starts_with([' ', '\t']) {
            self.hanging(text).filter(|_| layer == 0).or_else(|| cat_number(text))
        } else {
            self.stamped(text, line.scope.depth, layer)
                .or_else(|| self.grep(text))
                .or_else(|| self.bar(text))
                .or_else(|| pod(text))
                .or_else(|| priority(text))
        }?;
        let Prefix { rest, stream, time, fragment, is_syslog } = prefix;
        let width = text.len() - rest.len();
        line.scope.enter(&stream);
        line.time = time.or(line.time);
        line.text.drain(..width);
        if is_syslog {
            self.hanging = Some((width, stream, time));
        }
        Some(fragment.map_or(Stripped::Prefix, Stripped::Fragment))
    }

    fn hanging<'a>(&self, text: &'a str) -> Option<Prefix<'a>> {
        let (width, stream, time) = self.hanging.as_ref().filter(|(width, ..)| inspect::indent(text) >= *width)?;
        Some(Prefix { rest: &text[*width..], stream: stream.clone(), time: *time, ..Prefix::default() })
    }

    fn stamped<'a>(&mut self, text: &'a str, depth: u8, layer: usize) -> Option<Prefix<'a>> {
        // Some versions of Grafana's text download give the time twice, first in milliseconds.
        let millis = text.split_at_checked(13).filter(|(millis, _)| millis.bytes().all(|byte| byte.is_ascii_digit()));
        let after_millis = millis.and_then(|(_, rest)| rest.strip_prefix('\t'));
        let text = after_millis.unwrap_or(text);
        let (time, after) = inspect::leading_stamp(text)?;
        let stamp = &text[..text.len() - after.len()];
        let rest = after.strip_prefix([' ', '\t']).or(after.is_empty().then_some(""))?;
        let is_iso = stamp.as_bytes().get(10) == Some(&b'T');
        // A logger that puts a tab after its time has more of them. Grafana has one.
        let is_download = stamp.len() == 23 && !is_iso && after.starts_with('\t') && !rest.trim_start().contains('\t');
        if is_download || after_millis.is_some() {
            return Some(Prefix { rest, time: Some(time), ..Prefix::default() });
        }
        let by_month = matches!(time.day, Day::NoYear { .. });
        let prefix = (is_iso || by_month).then(|| syslog(rest, by_month)).flatten().or_else(|| {
            let named = || runtime(rest).or_else(|| labels(rest)).or_else(|| self.log_stream(stamp, rest));
            is_iso.then(named)?.or_else(|| self.collector_time(stamp, rest, depth, layer))
        })?;
        Some(Prefix { time: Some(time), ..prefix })
    }

    /// A time that the writer did not put there: it has a collector's precision, or the writer's own follows.
    fn collector_time<'a>(&mut self, stamp: &str, rest: &'a str, depth: u8, layer: usize) -> Option<Prefix<'a>> {
        let fraction = stamp.split_once('.').map_or(0, |(_, end)| end.bytes().take_while(u8::is_ascii_digit).count());
        let doubled = inspect::starts_with_stamp(rest) || rest.starts_with("Traceback (");
        let seen = self.stamped == Some((depth, stamp.len())) && layer == 0;
        if doubled && layer == 0 {
            self.stamped = Some((depth, stamp.len()));
        }
        (fraction > 6 || doubled || seen).then(|| Prefix { rest, ..Prefix::default() })
    }

    /// `aws logs tail` puts the log stream between its time and the line.
    fn log_stream<'a>(&mut self, stamp: &str, text: &'a str) -> Option<Prefix<'a>> {
        let time = stamp.strip_suffix("+00:00")?;
        let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
        let is_path =
            name.starts_with(char::is_alphanumeric) && name.matches('/').count() >= 2 && !name.contains([':', '=']);
        let certain = is_path || (is_source_name(name) && inspect::starts_with_stamp(rest));
        let is_in_milliseconds = time.ends_with("000") || !time.contains('.');
        (is_in_milliseconds || is_path).then(|| self.named(name, rest, certain))?
    }

    /// `server.log:12:`, `server.log:`, `12:`, and the same with `-` on lines of context.
    fn grep<'a>(&mut self, text: &'a str) -> Option<Prefix<'a>> {
        if let Some(rest) = self.line_number(text) {
            return Some(Prefix { rest, ..Prefix::default() });
        }
        let word = inspect::head(text, 256).split([' ', '"']).next()?;
        let (at, _) = word.match_indices([':', '-']).rfind(|(at, _)| is_log_file(&word[..*at]))?;
        Some(Prefix { rest: &text[at + 1..], stream: word[..at].to_owned(), ..Prefix::default() })
    }

    fn line_number<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let after = text.strip_prefix(|c| matches!(c, '1'..='9'))?.trim_start_matches(|c: char| c.is_ascii_digit());
        let rest = after.strip_prefix([':', '-']).filter(|_| text.len() - after.len() < 10)?;
        let is_match = after.starts_with(':');
        let found = if rest.starts_with(|c: char| c.is_ascii_digit()) {
            // Otherwise the number is an hour, or part of a date.
            inspect::starts_entry(rest) && (is_match || inspect::leading_stamp(text).is_none())
        } else {
            is_match || self.numbered || inspect::starts_entry(rest) || rest.starts_with('{')
        };
        self.numbered |= found;
        found.then_some(rest)
    }

    /// `api-1  | ` from compose, and `0|api  | ` from pm2.
    fn bar<'a>(&mut self, text: &'a str) -> Option<Prefix<'a>> {
        let (name, after) = text.split_once(' ')?;
        let rest = after.trim_start_matches(' ').strip_prefix('|')?;
        let rest = rest.strip_prefix(' ').or(rest.is_empty().then_some(""))?;
        let name = name.split_once('|').filter(|(id, _)| id.parse::<u16>().is_ok()).map_or(name, |(_, name)| name);
        let is_replica = name.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(['-', '_', '.']);
        let certain = is_source_name(name) && (is_replica || inspect::starts_entry(rest) || !rest.contains(" | "));
        self.named(name, rest, certain)
    }

    fn named<'a>(&mut self, name: &str, rest: &'a str, certain: bool) -> Option<Prefix<'a>> {
        let known = self.names.contains(name);
        if certain && !known && self.names.len() < 4096 {
            self.names.insert(name.to_owned());
        }
        (certain || known).then(|| Prefix { rest, stream: name.to_owned(), ..Prefix::default() })
    }
}

/// The name of a host, a container or a program.
fn is_source_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.@/".contains(&byte))
        && !inspect::is_level(word)
}

fn is_log_file(path: &str) -> bool {
    let plain = path.strip_suffix(".gz").unwrap_or(path);
    let current = plain.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('.');
    [".log", ".txt", ".jsonl", ".ndjson", ".json", ".out", ".err", "/syslog"].iter().any(|end| current.ends_with(end))
        && !path.contains([':', '=', '[', '('])
}

/// `cat -n` and `nl`.
fn cat_number(text: &str) -> Option<Prefix<'_>> {
    let rest = text.get(6..)?.strip_prefix('\t')?;
    text[..6].trim_start().parse::<u32>().ok().map(|_| Prefix { rest, ..Prefix::default() })
}

/// `[pod/api-7d9/app] ` from kubectl, and `api-6c9f7d8b5-x2k4j app ` from stern.
fn pod(text: &str) -> Option<Prefix<'_>> {
    if let Some(named) = text.strip_prefix("[pod/") {
        let (name, rest) = named.split_once(']')?;
        return Some(Prefix {
            rest: rest.strip_prefix(' ').unwrap_or(rest),
            stream: name.to_owned(),
            ..Prefix::default()
        });
    }
    let (name, after) = text.split_once(' ')?;
    let mut parts = name.rsplit('-');
    // Kubernetes draws the generated parts of a name from these characters.
    let generated = |part: &str| part.bytes().all(|byte| b"bcdfghjklmnpqrstvwxz2456789".contains(&byte));
    parts.next().filter(|pod| pod.len() == 5 && generated(pod))?;
    parts.next().filter(|set| (8..=10).contains(&set.len()) && generated(set) && is_source_name(name))?;
    let (container, rest) = after.split_once(' ').unwrap_or((after, ""));
    Some(match is_source_name(container) {
        true => Prefix { rest, stream: format!("{name}/{container}"), ..Prefix::default() },
        false => Prefix { rest: after, stream: name.to_owned(), ..Prefix::default() },
    })
}

/// `stdout F `, after the time.
fn runtime(text: &str) -> Option<Prefix<'_>> {
    let tagged = text.strip_prefix("stdout ").or_else(|| text.strip_prefix("stderr "))?;
    let (tag, rest) = tagged.split_once(' ').unwrap_or((tagged, ""));
    let fragment = Fragment { is_stderr: text.starts_with("stderr"), is_last: tag == "F" };
    matches!(tag, "F" | "P").then(|| Prefix { rest, fragment: Some(fragment), ..Prefix::default() })
}

/// logcli's `{app="api"} `, after the time.
fn labels(text: &str) -> Option<Prefix<'_>> {
    let (inside, after) = text.strip_prefix('{')?.split_once('}')?;
    let pairs = inside.split(", ").filter(|pair| !pair.is_empty()).map(|pair| {
        let (name, value) = pair.split_once("=\"").filter(|(name, _)| !name.contains(['"', ' ']))?;
        Some((name.to_owned(), value.trim_end_matches('"').into()))
    });
    let stream = document::stream_of_labels(&pairs.collect::<Option<_>>()?);
    // The padding after short labels cannot be told from indentation, except before a new entry.
    let padded = after.trim_start_matches(' ');
    let rest = if inspect::starts_entry(padded) && inspect::indent(after) < 9 {
        padded
    } else {
        after.strip_prefix(' ').unwrap_or(after)
    };
    Some(Prefix { rest, stream, ..Prefix::default() })
}

/// `host api[812]: `, after the time. An ISO time is also a program's own, so more proof is needed after one.
fn syslog(text: &str, certain: bool) -> Option<Prefix<'_>> {
    let (first, after_first) = text.split_once(' ')?;
    let (host, tagged) = if first.ends_with("]:") { ("", text) } else { (first, after_first) };
    let (tag, rest) = tagged.split_once(' ').unwrap_or((tagged, ""));
    let tag = tag.strip_suffix(':')?;
    let (program, process) = tag.strip_suffix(']').and_then(|tag| tag.split_once('[')).unwrap_or((tag, ""));
    let has_pid = process.parse::<u32>().is_ok();
    let is_host = is_source_name(host) || host.parse::<std::net::IpAddr>().is_ok();
    let stream = match host {
        // Heroku's `app[web.1]:`.
        "" if has_pid || matches!(program, "app" | "heroku") => if has_pid { program } else { process }.to_owned(),
        _ if is_host && (certain || has_pid || inspect::starts_with_stamp(rest)) => format!("{host} {program}"),
        _ => return None,
    };
    is_source_name(program).then(|| Prefix { rest, stream, is_syslog: true, ..Prefix::default() })
}

/// `<134>`, and after it the header of RFC 5424 if there is one.
fn priority(text: &str) -> Option<Prefix<'_>> {
    let (number, after) = text.strip_prefix('<')?.split_once('>')?;
    number.parse::<u8>().ok()?;
    let Some(header) = after.strip_prefix("1 ") else { return Some(Prefix { rest: after, ..Prefix::default() }) };
    let [time, host, program, _process, _kind, data] = header.splitn(6, ' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    // Structured data stays with the message, since it may hold ids.
    let rest = data.strip_prefix("- ").or((data == "-").then_some("")).unwrap_or(data);
    Some(Prefix { rest, stream: format!("{host} {program}"), time: Stamp::parse(time), ..Prefix::default() })
}
